//! Terrain, area types and links.

use std::sync::Arc;

use glam::DVec3;
use openacre_mesh_core::{Heightfield, IndexedMesh, Material, Samples, Scene, matrix};
use openacre_navmesh::build::{
    DROP, Geometry, JUMP, Link, Model, Settings, Shape, Terrain, UNWALKABLE, build,
};
use openacre_navmesh::{Filter, NavMesh};

use crate::level::{Level, area_of, edge_points, length, route, settings, surface, yaw};

fn area_at(mesh: &NavMesh, point: [f64; 3]) -> Option<u8> {
    mesh.nearest(point, 0.3, &Filter::default())
        .map(|found| mesh.polygon(found.polygon).unwrap().area)
}

fn hills(x: f64, z: f64) -> f64 {
    3.0 * (x / 9.0).sin() * (z / 7.0).cos() + 0.4 * (x / 2.5).sin()
}

fn hill_field() -> Heightfield {
    let samples = (0..81 * 81).map(|at| hills(f64::from(at % 81), f64::from(at / 81)) as f32);
    Heightfield::new(81, 81, Samples::F32(samples.collect())).unwrap()
}

#[test]
fn the_surface_follows_a_heightfield() {
    let (field, mut geometry) = (hill_field(), Geometry::new());
    geometry
        .add_terrain(Terrain::new(&field, [-30.0, 100.0, 5.0], [1.0; 2]))
        .unwrap();
    for up in [[0.0, 1.0, 0.0], [0.05, 1.0, 0.0]] {
        let mesh = build(&geometry, &settings(|settings| settings.up = up)).unwrap();
        let errors: Vec<_> = edge_points(&mesh)
            .iter()
            .map(|at| (at.y - 100.0 - hills(at.x + 30.0, at.z - 5.0)).abs())
            .collect();
        let (mean, worst) = (
            errors.iter().sum::<f64>() / errors.len() as f64,
            errors.iter().copied().fold(0.0, f64::max),
        );
        assert!(mean < 0.1 && worst < 0.6, "{mean}, {worst}");
        let path = route(
            &mesh,
            [-28.0, 100.0 + hills(2.0, 2.0), 7.0],
            [48.0, 100.0 + hills(78.0, 78.0), 83.0],
        )
        .unwrap();
        assert!(length(&path) < 76.1 * 2f64.sqrt() + 0.3);
    }
}

#[test]
fn terrain_has_holes_and_painted_areas_and_bears_props() {
    let (mut field, wall) = (
        hill_field(),
        Level::block([10.0, -5.0, 60.0], [30.0, 9.0, 61.0]),
    );
    field.punch_hole(40, 40);
    let (paint, cave) = (
        |column: usize, _| if column >= 60 { 7 } else { 0 },
        |column, row| (column, row) == (20, 20),
    );
    let (mut terrain, mut geometry) = (Terrain::new(&field, [0.0; 3], [1.0; 2]), wall.geometry());
    terrain.areas = Some(&paint);
    terrain.holes = Some(&cave);
    geometry.add_terrain(terrain).unwrap();
    let mesh = build(&geometry, &Settings::default()).unwrap();
    let places = [
        [59.0, 9.0],
        [61.0, 9.0],
        [40.0, 40.0],
        [43.0, 40.0],
        [20.5, 20.5],
        [20.0, 60.5],
    ];
    assert_eq!(
        places.map(|[x, z]| area_at(&mesh, [x, hills(x, z), z])),
        [Some(0), Some(7), None, Some(0), None, None]
    );
}

#[test]
fn materials_give_area_types_and_can_forbid_walking() {
    let mut scene = Scene::default();
    for (at, (name, level)) in [
        ("grass", Level::floor(20.0, 0.0)),
        (
            "road",
            Level::ramp([-2.0, 2.0], [[-20.0, 0.0], [20.0, 0.0]]),
        ),
        (
            "water",
            Level::ramp([8.0, 12.0], [[-20.0, 0.3], [20.0, 0.3]]),
        ),
    ]
    .into_iter()
    .enumerate()
    {
        let (mut mesh, mut material) = (
            IndexedMesh::new(level.positions, level.triangles),
            Material::default(),
        );
        (mesh.materials, material.name) = (vec![Some(at as u32); 2], name.into());
        scene.materials.push(material);
        scene.add_mesh(mesh);
    }
    let mut geometry = Geometry::new();
    let area = |material: Option<&Material>| match material.map(|material| &*material.name) {
        Some("road") => 2,
        Some("water") => UNWALKABLE,
        _ => 1,
    };
    geometry.add_scene(&scene, area).unwrap();
    let mesh = build(&geometry, &Settings::default()).unwrap();
    assert_eq!(
        [-5.0, 0.0, 10.0].map(|x| area_at(&mesh, [x, 0.1, 0.0])),
        [Some(1), Some(2), None]
    );
    assert!(
        route(&mesh, [-5.0, 0.0, 0.0], [5.0, 0.0, 0.0]).is_some()
            && route(&mesh, [5.0, 0.0, 0.0], [16.0, 0.0, 0.0]).is_none()
    );
}

#[test]
fn a_model_can_be_placed_again_and_mirrored() {
    let (ground, block) = (
        Level::floor(20.0, 0.0),
        Level::block([4.0, -1.0, -4.0], [12.0, 4.0, 4.0]),
    );
    let (model, mut geometry) = (
        Arc::new(Model::new(block.positions, block.triangles).unwrap()),
        ground.geometry(),
    );
    for x in [1.0, -1.0] {
        geometry
            .add_model(
                Arc::clone(&model),
                &matrix::compose([0.0; 3], [0.0, 0.0, 0.0, 1.0], [x, 1.0, 1.0]),
            )
            .unwrap();
    }
    let mesh = build(&geometry, &Settings::default()).unwrap();
    for x in [8.0, -8.0] {
        assert_eq!(
            [0.0, 4.0].map(|y| area_at(&mesh, [x, y, 0.0])),
            [None, Some(0)]
        );
    }
}

#[test]
fn a_model_that_keeps_its_voxels_gives_the_same_mesh_wherever_and_however_it_is_built_again() {
    for seed in 0..3 {
        let level = Level::jumble(seed);
        let plain = Model::new(level.positions, level.triangles).unwrap();
        let models = [plain.clone(), plain.keeping_voxels()].map(Arc::new);
        for (x, slope) in [(0.0, 45.0), (0.0, 45.0), (0.4, 45.0), (0.4, 20.0)] {
            let [expected, kept] = models.clone().map(|model| {
                let (mut geometry, place) = (Geometry::new(), [x, 0.0, 0.0]);
                let transform = matrix::compose(place, matrix::NO_ROTATION, [1.0; 3]);
                geometry.add_model(model, &transform).unwrap();
                let settings = settings(|it| (it.max_slope, it.tile_size) = (slope, Some(24.0)));
                build(&geometry, &settings).unwrap().to_bytes().unwrap()
            });
            assert!(
                kept == expected,
                "seed {seed}, at {x}, up to {slope} degrees"
            );
        }
    }
}

#[test]
fn volumes_mark_their_own_area_on_their_own_storey() {
    let level = Level::floor(30.0, 0.0).and(Level::floor(30.0, 5.0));
    let mut geometry = level.geometry();
    let points = vec![
        [10.0, 0.0, 10.0],
        [22.0, 0.0, 10.0],
        [12.0, 0.0, 12.0],
        [10.0, 0.0, 22.0],
    ];
    let shapes = [
        (
            Shape::Box {
                center: [-15.0, 0.0, -15.0],
                half_extents: [9.0, 1.0, 2.0],
                yaw: 30.0,
            },
            72.0,
        ),
        (
            Shape::Cylinder {
                base: [0.0, -1.0, 0.0],
                radius: 5.0,
                height: 2.0,
            },
            78.5,
        ),
        (
            Shape::Convex {
                points,
                height: 1.0,
            },
            72.0,
        ),
    ];
    for ((shape, _), area) in shapes.iter().zip(1..) {
        geometry.add_volume(shape.clone(), area).unwrap();
    }
    let mesh = build(&geometry, &Settings::default()).unwrap();
    for ((_, expected), area) in shapes.iter().zip(1..) {
        let marked: f64 = surface(&mesh)
            .into_iter()
            .filter(|&(_, own)| own == area)
            .map(|(corners, _)| area_of(corners))
            .sum();
        assert!(
            (marked / expected - 1.0).abs() < 0.1,
            "area {area}: {marked}"
        );
    }
    assert_eq!(
        area_at(
            &mesh,
            (yaw(30.0) * DVec3::X * 8.0 - DVec3::new(15.0, 0.0, 15.0)).into()
        ),
        Some(1)
    );
    assert!(length(&route(&mesh, [-25.0, 0.0, -25.0], [25.0, 0.0, 25.0]).unwrap()) < 70.72);
}

#[test]
fn a_link_placed_by_hand_joins_two_decks_in_different_tiles() {
    let level =
        Level::floor(10.0, 0.0).and(Level::floor(10.0, 6.0).moved(yaw(0.0), [100.0, 0.0, 0.0]));
    let (mut geometry, mut link) = (
        level.geometry(),
        Link::new([5.0, 0.0, 5.0], [95.0, 6.0, 5.0]),
    );
    link.two_way = false;
    geometry.add_link(link).unwrap();
    let mesh = build(&geometry, &Settings::default()).unwrap();
    assert!(
        route(&mesh, [0.0; 3], [100.0, 6.0, 0.0]).is_some()
            && route(&mesh, [100.0, 6.0, 0.0], [0.0; 3]).is_none()
    );
}

fn flags_of_links(mesh: &NavMesh) -> u16 {
    mesh.tiles()
        .flat_map(|tile| tile.view().links())
        .fold(0, |flags, link| flags | link.flags)
}

#[test]
fn drops_are_found_down_to_their_limit_but_not_through_a_railing() {
    let deck = Level::floor(15.0, 0.0).and(Level::block([-4.0, -1.0, -4.0], [4.0, 3.0, 4.0]));
    let rail = |side: i32| {
        Level::block([-4.0, 3.0, 3.9], [4.0, 4.2, 4.0]).moved(yaw(90.0 * f64::from(side)), [0.0; 3])
    };
    let railed = (0..4).map(rail).fold(deck.clone(), Level::and);
    for degrees in [0.0, 20.0, 45.0] {
        for (level, max_drop, passes) in [
            (&deck, 3.0, true),
            (&deck, 2.8, false),
            (&railed, 5.0, false),
        ] {
            let mesh = level
                .clone()
                .moved(yaw(degrees), [0.0; 3])
                .build(|settings| settings.max_drop = max_drop);
            assert_eq!(
                route(&mesh, [0.0, 3.0, 0.0], [10.0, 0.0, 0.0]).is_some(),
                passes,
                "{max_drop} at {degrees}"
            );
            assert!(route(&mesh, [10.0, 0.0, 0.0], [0.0, 3.0, 0.0]).is_none());
            assert_eq!(flags_of_links(&mesh), if passes { DROP } else { 0 });
        }
    }
}

#[test]
fn jumps_are_found_across_gaps_up_to_their_limit_but_not_through_a_wall() {
    let bank = |z: f64, y: f64| Level::ramp([-6.0, 6.0], [[z, y], [z + 8.0, y]]);
    let banks = bank(-9.0, 0.0).and(bank(1.0, 0.4));
    let walled = banks
        .clone()
        .and(Level::block([-20.0, -5.0, -0.1], [20.0, 5.0, 0.1]));
    for degrees in [0.0, 20.0, 45.0] {
        for (level, max_jump, passes) in [
            (&banks, 2.5, true),
            (&banks, 1.2, false),
            (&walled, 2.5, false),
        ] {
            let mesh = level
                .clone()
                .moved(yaw(degrees), [0.0; 3])
                .build(|settings| settings.max_jump = max_jump);
            let [near, far] = [-5.0, 5.0].map(|z| yaw(degrees) * DVec3::Z * z);
            assert_eq!(
                [
                    route(&mesh, near, far).is_some(),
                    route(&mesh, far, near).is_some()
                ],
                [passes; 2],
                "{max_jump} at {degrees}"
            );
            assert_eq!(flags_of_links(&mesh), if passes { JUMP } else { 0 });
        }
    }
}
