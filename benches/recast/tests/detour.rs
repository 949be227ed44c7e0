//! Real Detour loads what we export, and finds the same ways through it.

use openacre_benches_recast::levels::Level;
use openacre_benches_recast::recast::Detour;
use openacre_navmesh::build::Settings;
use openacre_navmesh::detour::DetourMesh;
use openacre_navmesh::{Filter, NavMesh, PathOptions, Scratch};
use recastnavigation_rs::demo::load_nav_mesh;

fn load(mesh: &NavMesh, shift: [f64; 3]) -> Detour {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tiles.bin");
    std::fs::write(&file, DetourMesh::new(mesh, shift).unwrap().to_bytes()).unwrap();
    Detour::new(load_nav_mesh(file.to_str().unwrap()).unwrap())
}

/// The middles of the surface's triangles, slivers aside.
fn points(mesh: &NavMesh) -> Vec<[f64; 3]> {
    let mut points = Vec::new();
    for view in mesh.tiles().map(|tile| tile.view()) {
        for corners in view.polygons().flat_map(|polygon| polygon.triangles()) {
            let [a, b, c] = corners.map(|at| view.vertices()[at as usize]);
            if (b[2] - a[2]) * (c[0] - a[0]) - (b[0] - a[0]) * (c[2] - a[2]) > 1.0 {
                points.push(view.local_to_world()(
                    [0, 1, 2].map(|axis| (a[axis] + b[axis] + c[axis]) / 3.0),
                ));
            }
        }
    }
    points
}

/// Returns how many of the paths took a link.
fn assert_same_ways(name: &str, settings: &Settings, shift: [f64; 3]) -> usize {
    let mesh = Level::named(name).build(settings);
    let (mut detour, points) = (load(&mesh, shift), points(&mesh));
    assert_eq!(detour.polygons().count(), mesh.polygon_count());
    let places: Vec<_> = (points.iter())
        .map(|&point| {
            let shifted = [0, 1, 2].map(|axis| point[axis] + shift[axis]);
            let place = detour
                .nearest(shifted, [0.2, 0.5, 0.2])
                .unwrap_or_else(|| panic!("{name}: nothing at {point:?}"));
            assert!(
                (0..3).all(|axis| (f64::from(place.1[axis]) - shifted[axis]).abs() < 0.01),
                "{name}: {place:?} for {point:?}"
            );
            (
                mesh.nearest(point, 0.01, &Filter::default()).unwrap(),
                place,
            )
        })
        .collect();
    let (mut random, mut scratch) = (fastrand::Rng::with_seed(1), Scratch::new());
    let (mut our_total, mut their_total, mut linked) = (0.0, 0.0, 0);
    for _ in 0..300 {
        let [start, end] = [0; 2].map(|_| places[random.usize(..places.len())]);
        let ours = mesh
            .find_path(start.0, end.0, &PathOptions::default(), &mut scratch)
            .unwrap();
        let theirs = detour.path(start.1, end.1);
        assert_eq!(
            ours.is_complete(),
            theirs.is_some(),
            "{name}: {start:?} to {end:?}"
        );
        if let Some(corners) = theirs {
            let across =
                |leg: &[[f32; 3]]| f64::from((leg[0][0] - leg[1][0]).hypot(leg[0][2] - leg[1][2]));
            their_total += corners.windows(2).map(across).sum::<f64>();
            our_total += ours.length();
            linked += usize::from(!ours.links().is_empty());
        }
    }
    assert!(
        (0.9..1.15).contains(&(their_total / our_total)),
        "{name}: {their_total} m against {our_total}"
    );
    linked
}

#[test]
fn detour_finds_our_heights_and_our_ways_in_one_tile_or_many() {
    for name in ["nav_test", "dungeon", "undulating"] {
        for tile_size in [None, Some(9.6), Some(0.0)] {
            let mut settings = Settings::default();
            settings.tile_size = tile_size;
            assert_same_ways(name, &settings, [0.0; 3]);
        }
    }
}

#[test]
fn detour_takes_our_links() {
    let mut settings = Settings::default();
    (settings.tile_size, settings.max_drop, settings.max_jump) = (Some(19.2), 8.0, 3.0);
    assert!(assert_same_ways("nav_test", &settings, [0.0; 3]) > 20);
}

#[test]
fn a_shift_moves_everything() {
    assert_same_ways("undulating", &Settings::default(), [-5003.0, 7.0, -5000.5]);
}
