//! The cache spares work, and never changes a world's bytes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use openacre::baker::Cache;
use openacre::live::{self, Live};
use openacre::mesh_core::{formats, heightmap};
use openacre::{BakeSettings, Baked, CacheLocation, WorldSource, ops};
use tempfile::TempDir;

use crate::samples::bake as fresh_bake;

const SIDE: usize = 97;
const WORLD: &str = r##"
grid = [{ name = "near", cell_size = 16, loading_range = 64, hlod_levels = 2 }]
material = [{ name = "road", color = "#808080" }, { name = "moss", color = "#208020" }]
placements = [{ file = "rings.csv", mesh = "ring.obj", collision = "hull", on_ground = true }]
prop = [{ mesh = "ring.obj", pipeline = "grow.toml", variables = { by = 2 }, position = [70, 3, 20], material = "moss" }, { asset = "tower", position = [30, 3, 60] }]
asset = [{ name = "tower", stand_in = "ring.obj" }]
foliage = [{ name = "pine", mesh = "ring.obj", spacing = 9, collision_radius = 0.3, avoid = ["road"] }]
grass = [{ name = "tuft", mesh = "ring.obj", spacing = 1, material = "moss", avoid = ["road"] }]
navmesh = { areas = { road = 3 } }

[terrain]
heightmap = "heights.png"
spacing = 1
height_scale = 0.01
paint = [{ name = "road", weights = "road.png" }]
"##;
const PIPELINE: &str = "[variables]\nby = 1\n[[step]]\nop = 'transform'\nscale = ['= by', 1, 1]\n";

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("world.toml", WORLD);
        project.write("grow.toml", PIPELINE);
        project.write("rings.csv", "x,z,yaw\n20,20,0\n50,70,30\n");
        project.write_heights(0);
        project.write_road(10);
        let ring = ops::torus(&Default::default()).unwrap().to_indexed();
        let model = formats::encode(&ring.into(), "ring.obj").unwrap().bytes;
        project.write(
            "ring.obj",
            [b"mtllib ring.mtl\nusemtl gold\n", &model[..]].concat(),
        );
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A file that is there keeps its time.
    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let time = self.path(name).metadata().and_then(|it| it.modified());
        fs::write(self.path(name), bytes).unwrap();
        if let Ok(time) = time {
            let file = File::options().write(true).open(self.path(name));
            file.unwrap().set_modified(time).unwrap();
        }
    }

    fn replace(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "{name} has no {old}");
        self.write(name, text.replacen(old, new, 1));
    }

    /// Of one length for any bump: a PNG may have bytes after its end.
    fn write_heights(&self, bump: u16) {
        let mut heights = Vec::from_iter((0..SIDE * SIDE).map(|at| (at % SIDE * 3) as u16));
        heights[SIDE * 40 + 40] += bump;
        let mut bytes = heightmap::encode_png16(SIDE, SIDE, &heights).unwrap();
        bytes.resize(30_000, 0);
        self.write("heights.png", bytes);
    }

    fn write_road(&self, width: usize) {
        let levels = Vec::from_iter((0..SIDE * SIDE).map(|at| u8::from(at % SIDE < width) * 255));
        self.write(
            "road.png",
            heightmap::encode_png8(SIDE, SIDE, &levels).unwrap(),
        );
    }

    fn source(&self) -> WorldSource {
        WorldSource::read(self.path("world.toml")).unwrap()
    }

    fn bake_with(&self, output: &str, settings: &BakeSettings) -> Baked {
        let baked = openacre::bake(&self.source(), self.path(output), settings).unwrap();
        // A bake into memory has no cache.
        assert_eq!(baked.world.hash(), fresh_bake(&self.source()).hash());
        baked
    }

    fn bake(&self, output: &str) -> Baked {
        self.bake_with(output, &BakeSettings::default())
    }

    fn entries(&self) -> Vec<PathBuf> {
        let kinds = children(&self.path(Cache::FOLDER_NAME)).filter(|it| it.is_dir());
        kinds.flat_map(|it| children(&it)).collect()
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|it| it.unwrap().path())
}

#[test]
fn later_bakes_shards_and_servers_work_nothing_out_again() {
    let project = Project::new();
    let first = project.bake("out");
    for kind in [
        "foliage",
        "impostors",
        "maps",
        "meshes",
        "models",
        "navigation",
        "pipelines",
        "proxy-props",
        "proxy-terrain",
        "shapes",
    ] {
        assert!(
            project.path(Cache::FOLDER_NAME).join(kind).is_dir(),
            "{kind}"
        );
    }
    let again = project.bake("out");
    assert_eq!((again.rebuilt, again.cache.made), (0, 0));
    assert_eq!(
        (&again.files, &again.warnings),
        (&first.files, &first.warnings)
    );

    let elsewhere = project.bake("elsewhere");
    assert_eq!(
        (elsewhere.rebuilt, elsewhere.cache.made),
        (first.rebuilt, 0)
    );
    let (part, settings) = ("1/1".parse().unwrap(), BakeSettings::default());
    let shard = openacre::bake_shard(&project.source(), part, project.path("shard"), &settings);
    let shard = shard.unwrap();
    assert!(shard.rebuilt > 0 && shard.cache.made == 0);
    let (_server, started) = Live::start(
        project.source(),
        project.path("live"),
        &live::Settings::default(),
    )
    .unwrap();
    assert!(started.cache.reused > 0 && started.cache.made == 0);
}

#[test]
fn a_new_paint_colour_rebuilds_only_the_cells_that_show_it_and_none_of_their_plants_or_navigation()
{
    let project = Project::new();
    project.bake("out");
    project.replace("world.toml", "#808080", "#ff0000");
    let baked = project.bake("out");
    // The road is in one column of six cells, under three proxies, and those under two.
    assert_eq!((baked.rebuilt, baked.cache.made), (6 + 3 + 2, 0));
}

#[test]
fn a_change_to_any_input_is_noticed_though_the_file_keeps_its_time() {
    let project = Project::new();
    let changes: [&dyn Fn(&Project); _] = [
        &|it| it.write_heights(90),
        &|it| it.write_road(30),
        &|it| it.write("ring.mtl", "newmtl gold\nKd 1 1 0\n"),
        &|it| it.replace("ring.mtl", "1 1 0", "1 0 0"),
        &|it| it.replace("ring.obj", "\nv 0", "\nv 2"),
        &|it| it.replace("rings.csv", "20,20", "30,20"),
        &|it| it.replace("grow.toml", "scale", "translate"),
        &|it| it.replace("world.toml", "by = 2", "by = 3"),
        &|it| it.replace("world.toml", "#208020", "#2080ff"),
        &|it| it.replace("world.toml", "\"hull\"", "\"box\""),
        &|it| it.replace("world.toml", "spacing = 9", "spacing = 7"),
        &|it| it.replace("world.toml", "radius = 0.3", "radius = 0.9"),
        &|it| {
            it.replace(
                "world.toml",
                "foliage = [",
                "foliage = [{ name = 'urn', mesh = 'ring.obj' }, ",
            )
        },
        &|it| it.replace("world.toml", "spacing = 1,", "spacing = 1, resolution = 2,"),
        &|it| it.replace("world.toml", "road = 3", "road = 4"),
        &|it| {
            it.replace(
                "world.toml",
                "height_scale",
                "flip_rows = true\nheight_scale",
            )
        },
        &|it| {
            it.replace(
                "world.toml",
                "height_scale",
                "nodata = 30\nvoids = 'holes'\nheight_scale",
            )
        },
        &|it| {
            it.replace(
                "world.toml",
                "height_scale = 0.01",
                "window = [2, 2, 60, 60]\nheight_scale = 0.02",
            )
        },
        &|it| it.write("heights.png.aux.xml", AUX),
        &|it| fs::remove_file(it.path("heights.png.aux.xml")).unwrap(),
    ];
    const AUX: &str =
        "<PAMDataset><PAMRasterBand band='1'><Offset>7</Offset></PAMRasterBand></PAMDataset>";
    project.replace("rings.csv", "50,70", "50,50");
    let mut before = project.bake("out").world.hash();
    for (step, change) in changes.into_iter().enumerate() {
        change(&project);
        let after = project.bake("out").world.hash();
        assert_ne!(before, after, "step {step}");
        assert_eq!(project.bake("out").cache.made, 0, "step {step}");
        before = after;
    }
}

#[test]
fn damaged_entries_are_made_again_and_a_forced_bake_trusts_none() {
    let project = Project::new();
    project.bake("first");
    let entries = project.entries();
    for (number, path) in entries.iter().enumerate() {
        let mut bytes = fs::read(path).unwrap();
        let middle = bytes.len() / 2;
        match number % 2 {
            0 => bytes[middle] ^= 1,
            _ => bytes.truncate(middle),
        }
        fs::write(path, bytes).unwrap();
    }
    assert!(project.bake("second").cache.made >= entries.len() as u64);
    assert_eq!(project.bake("third").cache.made, 0);

    let mut settings = BakeSettings::default();
    settings.force = true;
    assert!(project.bake_with("third", &settings).cache.made >= entries.len() as u64);
}

#[test]
fn two_bakes_at_once_share_a_cache_that_is_too_small_for_either() {
    const LIMIT: u64 = 200_000;
    let (project, mut settings) = (Project::new(), BakeSettings::default());
    settings.cache_limit = Some(LIMIT);
    std::thread::scope(|scope| {
        for output in ["one", "two"] {
            scope.spawn(|| project.bake_with(output, &settings));
        }
    });
    assert!(project.bake_with("three", &settings).cache.made > 0);
    let lengths = project
        .entries()
        .into_iter()
        .map(|it| it.metadata().unwrap().len());
    assert!((1..=LIMIT).contains(&lengths.sum()));
}

#[test]
fn the_cache_can_be_moved_or_turned_off_and_falls_back_on_the_output() {
    let (project, mut settings) = (Project::new(), BakeSettings::default());
    settings.cache = CacheLocation::Off;
    assert_eq!(
        project.bake_with("out", &settings).cache,
        Default::default()
    );
    settings.cache = CacheLocation::Folder(project.path("team/cache"));
    assert!(project.bake_with("out", &settings).cache.made > 0);
    assert!(
        project.path("team/cache/shapes").is_dir() && !project.path(Cache::FOLDER_NAME).exists()
    );

    project.write(Cache::FOLDER_NAME, "a file is in the way");
    project.bake("out");
    assert!(project.path("out").join(Cache::FOLDER_NAME).is_dir());
    assert_eq!(project.bake("out").cache.made, 0);
}
