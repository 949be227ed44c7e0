//! Golden bytes and damage, for the tile, the file, the summary and the coarse graph.

use std::sync::Arc;

use openacre_navmesh::tile::{Edge, TileData};
use openacre_navmesh::{CoarseGraph, NavMesh, Scratch, Tile, TileId, TileSummary};
use openacre_sections::Form;

use crate::levels::*;
use crate::paths::link;

fn sample() -> NavMesh {
    let mut first = flat_data(
        0,
        0,
        &[
            rectangle([0.0; 2], [2.0, 4.0], 0.0),
            rectangle([2.0, 0.0], [4.0; 2], 0.0),
        ],
    );
    first
        .links
        .push(link([1.0, 0.0, 1.0], [7.0, 0.0, 3.0], true));
    let mut second = flat_data(1, 0, &[]);
    second.origin = [4.0, 0.0, 0.0];
    second.vertices = vec![[0.0; 3], [0.0, 0.0, 4.0], [4.0, 0.0, 4.0], [0.0, 0.5, 2.0]];
    second.add_polygon(
        [(0, Edge::Border), (1, Edge::Wall), (2, Edge::Wall)],
        [[0, 3, 2], [3, 1, 2]],
        7,
        0x8001,
    );
    NavMesh::from_tiles([first, second].map(|data| data.to_tile().unwrap())).unwrap()
}

fn forms() -> [(&'static str, Vec<u8>); 4] {
    let mesh = sample();
    let graph = CoarseGraph::new(mesh.tiles().map(TileSummary::of)).unwrap();
    [
        ("tile", mesh.tiles().next().unwrap().bytes().to_vec()),
        ("navmesh", mesh.to_bytes().unwrap()),
        ("summary-v2", graph.summaries()[1].to_bytes().unwrap()),
        ("coarse-v2", graph.to_bytes().unwrap()),
    ]
}

/// Reads a form, puts it to work, and writes it again.
fn use_form(name: &str, bytes: &[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let (from, to, mut scratch) = ([0.5, 0.0, 0.5], [6.0, 0.0, 3.0], Scratch::new());
    let mut route = |graph: &CoarseGraph| {
        graph
            .route(from, to, 2.0, &NavMesh::new(), &mut scratch)
            .map(|_| ())
    };
    let query = |mesh: &NavMesh| {
        let (options, mut scratch) = (partial(), Scratch::new());
        mesh.tiles().for_each(|tile| drop(TileSummary::of(tile)));
        if let [Some(start), Some(end)] =
            [from, to].map(|p| mesh.nearest(p, f64::INFINITY, &options.filter))
        {
            mesh.raycast(start, to, &options.filter, &mut scratch)?;
            mesh.nearest_wall(start, 9.0, &options.filter, &mut scratch)?;
            mesh.follow_surface(
                mesh.find_path(start, end, &options, &mut scratch)?,
                &mut Vec::new(),
            )?;
        }
        Ok::<_, openacre_navmesh::NavError>(())
    };
    Ok(match name {
        "tile" => {
            let (mut mesh, tile) = (sample(), Tile::new(bytes.to_vec())?);
            mesh.attach(tile.clone())?;
            query(&mesh)?;
            tile.bytes().to_vec()
        }
        "navmesh" => {
            let mesh = NavMesh::from_bytes(bytes.to_vec())?;
            query(&mesh)?;
            mesh.to_bytes()?
        }
        "summary" | "summary-v2" => {
            let summary = TileSummary::from_bytes(bytes)?;
            route(&CoarseGraph::new([summary.clone()])?)?;
            summary.to_bytes()?
        }
        _ => {
            let graph = CoarseGraph::from_bytes(bytes)?;
            route(&graph)?;
            graph.to_bytes()?
        }
    })
}

fn golden(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/querying/golden/{name}.bin"))
}

#[test]
fn a_coarse_graph_of_version_1_still_answers_and_takes_new_summaries() {
    let bytes = std::fs::read(golden("coarse")).unwrap();
    assert_eq!(use_form("coarse", &bytes).unwrap(), bytes);
    let (mut graph, mesh) = (CoarseGraph::from_bytes(&bytes).unwrap(), sample());
    let check = |graph: &CoarseGraph| {
        for loaded in [&NavMesh::new(), &mesh] {
            let (from, to, mut scratch) = ([3.0, 0.0, 3.0], [5.0, 0.0, 3.5], Scratch::new());
            let route = graph
                .route(from, to, 0.5, loaded, &mut scratch)
                .unwrap()
                .unwrap();
            assert_eq!(route.tiles().last(), Some(&TileId::new(1, 0)));
            assert!((1.5..3.0).contains(&route.length()));
        }
    };
    check(&graph);
    for tile in mesh.tiles() {
        graph.insert(TileSummary::of(tile)).unwrap();
        check(&graph);
    }
}

/// A change here breaks shipped worlds: raise the form's version, then run with `OPENACRE_WRITE_GOLDEN=1`.
#[test]
fn every_form_matches_its_golden_bytes_and_reads_them_back() {
    for (name, bytes) in forms() {
        let path = golden(name);
        if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
            std::fs::write(&path, &bytes).unwrap();
        }
        let golden = std::fs::read(&path).unwrap();
        assert_eq!(golden, bytes, "{name}");
        assert_eq!(use_form(name, &golden).unwrap(), bytes, "{name}");
    }
}

/// The form of `N` columns as a later release would write it, with one more.
fn with_a_later_column<const N: usize>(bytes: &[u8]) -> Vec<u8> {
    let form = Form {
        name: "golden form",
        tag: bytes[..4].try_into().unwrap(),
        version: bytes[4].into(),
    };
    assert_eq!(usize::from(bytes[8]), N);
    let columns: [_; N] = form.open(bytes).unwrap();
    form.write(&[&columns[..], &[b"later"]].concat()).unwrap()
}

#[test]
fn a_column_from_a_later_release_is_skipped() {
    let [(_, tile), (_, navmesh), (_, summary), (_, coarse)] = forms();
    for (name, old, new) in [
        ("navmesh", &navmesh, with_a_later_column::<2>(&navmesh)),
        ("summary", &summary, with_a_later_column::<12>(&summary)),
        ("coarse", &coarse, with_a_later_column::<2>(&coarse)),
    ] {
        assert_eq!(&use_form(name, &new).unwrap(), old, "{name}");
    }
    let [old, new] =
        [tile.clone(), with_a_later_column::<7>(&tile)].map(|bytes| Tile::new(bytes).unwrap());
    assert_eq!(format!("{:?}", new.view()), format!("{:?}", old.view()));
}

#[test]
fn damaged_bytes_give_an_error_or_an_answer_but_never_a_panic() {
    let released = ["summary", "coarse"].map(|name| (name, std::fs::read(golden(name)).unwrap()));
    for (name, bytes) in forms().into_iter().chain(released) {
        for length in 0..bytes.len() {
            assert!(
                use_form(name, &bytes[..length]).is_err(),
                "{name} cut to {length}"
            );
        }
        let words = [
            0,
            1,
            2,
            u32::MAX,
            u32::MAX - 1,
            1 << 31,
            f32::NAN.to_bits(),
            9e5_f32.to_bits(),
            4_f32.to_bits(),
        ];
        for (place, word) in (0..bytes.len() / 4).flat_map(|place| words.map(|word| (place, word)))
        {
            let mut damaged = bytes.clone();
            damaged[4 * place..][..4].copy_from_slice(&word.to_le_bytes());
            drop(use_form(name, &damaged));
        }
        let mut newer = bytes.clone();
        newer[4] = 3;
        assert!(
            use_form(name, &newer)
                .unwrap_err()
                .to_string()
                .contains("has version 3")
        );
    }
}

#[test]
fn the_writer_says_which_rule_a_tile_breaks() {
    let cause = |corners: &[(u32, Edge)], x: f32| {
        let mut data = TileData::default();
        data.vertices = vec![[0.0; 3], [0.0, 0.0, 1.0], [x, 0.0, 0.0]];
        data.add_polygon(corners.iter().copied(), [], 0, 0);
        data.to_tile().unwrap_err().to_string()
    };
    let walls = [0, 1, 2].map(|vertex| (vertex, Edge::Wall));
    assert!(cause(&walls, -1.0).contains("counter-clockwise"));
    assert!(cause(&walls, f32::NAN).contains("not a number"));
    assert!(cause(&walls[..2], 1.0).contains("under 3 corners"));
    assert!(cause(&[walls[0], walls[1], (9, Edge::Wall)], 1.0).contains("not there"));
    assert!(cause(&[walls[0], walls[1], (2, Edge::Polygon(4))], 1.0).contains("neighbour"));
}

#[test]
fn a_file_is_read_in_place() {
    let bytes: Arc<[u8]> = sample().to_bytes().unwrap().into();
    let mesh = NavMesh::from_bytes(bytes.clone()).unwrap();
    let is_borrowed = |tile: &Tile| {
        bytes
            .as_ptr_range()
            .contains(&tile.view().vertices().as_ptr().cast())
    };
    assert_eq!(mesh.tiles().filter(|tile| is_borrowed(tile)).count(), 2);
}
