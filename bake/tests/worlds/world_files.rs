//! World files read the same however they were saved, and a bad one is explained.

use std::fs;
use std::path::Path;

use openacre::mesh_core::heightmap;
use openacre::{WorldSource, inspect};
use tempfile::TempDir;

use crate::samples::*;

const GOLDEN: &str = include_str!("../golden/world.toml");

/// A folder with the files that the golden world names.
fn project() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let heights: Vec<u16> = (0..17 * 17).map(|at| at * 211 % 700).collect();
    let wedge = "o wedge\nv 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n";
    fs::create_dir(folder.path().join("models")).unwrap();
    for (name, bytes) in [
        (
            "heights.png",
            heightmap::encode_png16(17, 17, &heights).unwrap(),
        ),
        (
            "mask.png",
            heightmap::encode_png8(3, 2, &[0, 90, 0, 20, 0, 255]).unwrap(),
        ),
        ("models/box.obj", wedge.into()),
        (
            "models/rows.csv",
            "name,mesh,x,z,yaw\nstone,box.obj,-4.5,7,45\n".into(),
        ),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

fn bake_file(folder: &TempDir, bytes: impl AsRef<[u8]>) -> Result<openacre::World, String> {
    let path = folder.path().join("w.toml");
    fs::write(&path, bytes).unwrap();
    try_bake(&WorldSource::read(path).map_err(|error| error.to_string())?)
}

fn assert_current(path: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        fs::write(&path, text).unwrap();
    }
    let committed = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    assert_eq!(
        committed, text,
        "if the change is meant, run again with OPENACRE_WRITE_GOLDEN=1"
    );
}

/// If only hashes change, raise `ALGORITHM_VERSION`, or rebakes will keep cells of the old kind.
#[test]
fn the_golden_world_bakes_to_its_golden_cells() {
    let world = bake_file(&project(), GOLDEN).unwrap();
    let lines = cells(&world).into_iter().map(|cell| {
        format!(
            "{} {} {:?} {:?}\n",
            cell.id, cell.hash, cell.props, cell.entities
        )
    });
    assert_current("tests/golden/cells.txt", &lines.collect::<String>());
    let properties = inspect::entity(&world, "start")
        .unwrap()
        .unwrap()
        .properties;
    assert_eq!(
        properties.to_string(),
        r#"{"since":"2024-05-01","team":"blue","wave":{"sizes":[1,2.5]}}"#
    );
}

#[test]
fn the_committed_schema_is_current() {
    assert_current("../docs/world.schema.json", &WorldSource::json_schema());
}

#[test]
fn a_file_saved_on_windows_in_another_folder_gives_the_same_world() {
    let expected = bake_file(&project(), GOLDEN).unwrap().hash();
    let windows = format!(
        "\u{feff}{}",
        GOLDEN.replace("\r\n", "\n").replace('\n', "\r\n")
    );
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let escaped = windows.replace("models/", r"models\\").into_bytes();
    for bytes in [utf16, escaped] {
        assert_eq!(bake_file(&project(), bytes).unwrap().hash(), expected);
    }
}

#[test]
fn a_backslash_that_toml_reads_as_an_escape_is_refused_with_what_to_write() {
    for (text, place) in [
        ("[[prop]]\nmesh = \"models\\tree.obj\"", ":2: prop[0].mesh"),
        ("\nedits = \"saves\\new.edits\"", ":2: edits"),
        (
            "[terrain]\ntiles = [[\n\"a.png\",\n\"maps\\b.png\"]]",
            ":4: terrain.tiles[0][1]",
        ),
    ] {
        let message = bake_file(&project(), text).err().unwrap().to_string();
        for part in [place, "control character", "write the path with `/`"] {
            assert!(message.contains(part), "{message}");
        }
    }
}

#[test]
fn utf_16_with_no_byte_order_mark_is_refused_by_name() {
    let bytes = Vec::from_iter(GOLDEN.encode_utf16().flat_map(u16::to_le_bytes));
    let message = bake_file(&project(), bytes).err().unwrap().to_string();
    assert!(message.contains("save the file as UTF-8"), "{message}");
}

#[test]
fn an_empty_file_is_an_empty_world() {
    assert_eq!(bake_file(&project(), "").unwrap().cell_count(), 0);
}

#[test]
fn an_error_names_the_file_the_line_the_key_and_the_value() {
    let folder = project();
    for (good, bad, expected) in [
        (
            "version = 1",
            "version = 2\nanother_key = 1",
            "version: version 2 is not supported",
        ),
        (
            "unload_delay = 1.5",
            "unlaod = 1.5",
            "grid[0].unlaod: unknown key `unlaod`",
        ),
        (
            "cell_size = 128",
            "cell_size = nan",
            "grid[1].cell_size: NaN is not from 1",
        ),
        (
            "cell_size = 128",
            "cell_size = \"big\"",
            "grid[1].cell_size: invalid type: string \"big\"",
        ),
        (
            "loading_range = 512",
            "loading_range = -1",
            "grid[1].loading_range: -1 is not from 0",
        ),
        (
            "name = \"far\"",
            "name = \"near\"",
            "grid[1].name: \"near\" is not distinct",
        ),
        (
            "hlod_levels = 0",
            "hlod_levels = 13",
            "grid[0].hlod_levels: 13 is not from 0 to 12",
        ),
        ("priority = 3", "layers = \"night\"", "unknown key `layers`"),
        (
            "color = \"#6a9440\"",
            "color = \"#6a944\"",
            "material[0].color: invalid value: string \"#6a944\"",
        ),
        (
            "color = [0.4, 0.3, 0.2]",
            "color = [104, 77, 51]",
            "material[1].color: 104 is not from 0 to 1",
        ),
        (
            "roughness = 0.9",
            "color_texture = \"models/rows.csv\"",
            "rows.csv: it is not an image",
        ),
        (
            "spacing = [2.5, 3]",
            "spacing = [2.5, 0]",
            "terrain.spacing: 0 is not from 0.001",
        ),
        (
            "height_offset = -3",
            "height_offset = inf",
            "terrain.height_offset: inf is not",
        ),
        (
            "material = \"grass\"",
            "material = \"gras\"",
            "terrain.material: no [[material]] is named \"gras\"",
        ),
        (
            "weights = \"mask.png\"",
            "weights = \"gone.png\"",
            "gone.png",
        ),
        (
            "position = [5, 0.5, 5]",
            "position = [5, 0,5, 5]",
            "prop[0].position: expected 3 numbers, found 4",
        ),
        (
            "scale = [1, 2, -1]",
            "scale = [1, 0, 1]",
            "prop[0].scale: 0 would flatten",
        ),
        (
            "rotation = [0, 0.6, 0, 0.8]",
            "rotation = [0, 1, 0, 90]",
            "prop[1].rotation: [0.0, 1.0, 0.0, 90.0]",
        ),
        (
            "asset = \"/Game/Tower\"",
            "asset = \"Tower\"",
            "prop[1].asset: no [[asset]] is named \"Tower\"",
        ),
        (
            "grid = \"far\"",
            "grid = \"distant\"",
            "prop[1].grid: no [[grid]] is named \"distant\"",
        ),
        (
            "mesh = \"models/box.obj\"",
            "mesh = \"models/gone.obj\"",
            "gone.obj",
        ),
        (
            "mesh = \"models/box.obj\"",
            r#"mesh = "models\wall.obj""#,
            "single quotes",
        ),
        (
            "file = \"models/rows.csv\"",
            "file = \"rows.csv\"",
            "rows.csv: cannot read it",
        ),
        ("[[scene]]", "[scene]", "expected a list"),
        (
            "properties = {",
            "properties = { speed = nan,",
            "entity[0].properties: speed: NaN",
        ),
    ] {
        let line = GOLDEN
            .lines()
            .position(|line| line.starts_with(good))
            .unwrap()
            + 1;
        let error = bake_file(&folder, GOLDEN.replacen(good, bad, 1)).unwrap_err();
        assert!(
            error.contains(&format!("w.toml:{line}: ")) && error.contains(expected),
            "{bad} gave {error}"
        );
    }
}
