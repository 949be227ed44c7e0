//! The coarse graph, held to the navmesh that it sums up.

use openacre_navmesh::{CoarseGraph, Filter, NavMesh, PathOptions, Scratch, TileSummary};

use crate::attaching::linked_tiles;
use crate::levels::*;
use crate::paths::{roof_and_ground, seeds};

fn graph_of(mesh: &NavMesh) -> CoarseGraph {
    CoarseGraph::new(mesh.tiles().map(TileSummary::of)).unwrap()
}

#[test]
fn loading_what_a_route_asks_for_gives_a_path_exactly_when_there_is_one() {
    let (mut scratch, mut refused) = (Scratch::new(), 0);
    for seed in seeds(20) {
        let (level, mut random) = (Level::random(seed, 20), fastrand::Rng::with_seed(seed));
        let whole = level.mesh(random.usize(2..7));
        let graph = CoarseGraph::from_bytes(&graph_of(&whole).to_bytes().unwrap()).unwrap();
        for _ in 0..30 {
            let [from, to] = [(); 2].map(|()| level.world(level.random_point(&mut random)));
            let (shortest, mut loaded) = (path(&whole, from, to, &exact()), NavMesh::new());
            let has_way = loop {
                let Some(route) = graph.route(from, to, 0.01, &loaded, &mut scratch).unwrap()
                else {
                    break false;
                };
                let missing: Vec<_> = route.missing(&loaded).collect();
                if missing.is_empty() {
                    break true;
                }
                for id in missing {
                    loaded.attach(whole.tile(id).unwrap().clone()).unwrap();
                }
            };
            assert_eq!(has_way, shortest.is_complete(), "seed {seed}");
            refused += usize::from(!has_way);
            if has_way {
                let found = path(&loaded, from, to, &exact());
                assert!(found.is_complete(), "seed {seed}");
                assert!(
                    found.length() < 1.3 * shortest.length() + 6.0,
                    "seed {seed}"
                );
            }
        }
    }
    assert!(refused > 0);
}

#[test]
fn a_route_through_links_is_never_missed() {
    let mut scratch = Scratch::new();
    for seed in seeds(20) {
        let (mut level, mut random) = (Level::random(seed, 16), fastrand::Rng::with_seed(seed));
        level.cells[8 * 16..9 * 16].fill(None);
        let mesh = NavMesh::from_tiles(linked_tiles(&level, 4, &mut random)).unwrap();
        let graph = graph_of(&mesh);
        for _ in 0..30 {
            let [from, to] = [(); 2].map(|()| level.world(level.random_point(&mut random)));
            let reachable = mesh.is_reachable(
                at(&mesh, from),
                at(&mesh, to),
                &Filter::default(),
                &mut scratch,
            );
            let has_route = graph
                .route(from, to, 1.0, &mesh, &mut scratch)
                .unwrap()
                .is_some();
            assert!(has_route || reachable == Ok(false), "seed {seed}");
            assert_eq!(
                reachable,
                Ok(path(&mesh, from, to, &PathOptions::default()).is_complete())
            );
        }
    }
}

#[test]
fn a_route_takes_a_drop_only_downward() {
    let (graph, mut scratch) = (graph_of(&roof_and_ground(false)), Scratch::new());
    let (high, low, nothing) = ([1.0, 5.0, 8.0], [19.0, 0.0, 8.0], NavMesh::new());
    let route = graph
        .route(high, low, 1.0, &nothing, &mut scratch)
        .unwrap()
        .unwrap();
    assert_eq!(
        route.points(),
        [high, [10.0, 5.0, 2.0], [12.0, 0.0, 2.0], low]
    );
    assert_eq!(
        graph.route(low, high, 1.0, &nothing, &mut scratch),
        Ok(None)
    );
}

#[test]
fn a_route_over_open_ground_asks_for_a_thin_band_of_tiles() {
    let mesh = Level::drawn(80, 5.0, |_| Some(0)).mesh(2);
    let (graph, mut scratch) = (graph_of(&mesh), Scratch::new());
    let (from, to) = ([3.0, 0.0, 7.0], [396.0, 0.0, 251.0]);
    let route = graph
        .route(from, to, 1.0, &NavMesh::new(), &mut scratch)
        .unwrap()
        .unwrap();
    assert!((40..=1 + 39 + 25).contains(&route.tiles().len()));
    // A route crosses borders only at nodes. The path through its tiles does not have to.
    let tiles = route
        .tiles()
        .iter()
        .map(|&id| mesh.tile(id).unwrap().clone());
    let walked = path(&NavMesh::from_tiles(tiles).unwrap(), from, to, &exact()).length();
    assert!(route.length() < gap(from, to) * 1.003 && walked < gap(from, to) * 1.001);
}

#[test]
fn a_route_crosses_the_faces_of_a_planet() {
    let mesh = NavMesh::from_tiles(planet([0.0; 3], 30.0, 8, |_| true)).unwrap();
    let (graph, mut scratch) = (graph_of(&mesh), Scratch::new());
    let route = graph
        .route(
            [0.0, 30.0, 0.0],
            [3.0, -29.8, 0.0],
            1.0,
            &mesh,
            &mut scratch,
        )
        .unwrap()
        .unwrap();
    assert_eq!(
        route.tiles().iter().map(|id| id.face).collect::<Vec<_>>(),
        [3, 1, 2]
    );
}
