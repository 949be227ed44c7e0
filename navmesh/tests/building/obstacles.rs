//! Temporary obstacles.

use glam::{DVec2, Vec3Swizzles};
use openacre_navmesh::NavMesh;
use openacre_navmesh::build::{Builder, Obstacles, Shape};

use crate::level::{Level, bytes, edge_points, length, route, settings};

fn post(x: f64, z: f64, radius: f64) -> Shape {
    Shape::Cylinder {
        base: [x, 0.0, z],
        radius,
        height: 2.0,
    }
}

fn prepare(level: &Level) -> (NavMesh, Obstacles<'_>) {
    let builder = Builder::new(&settings(|settings| settings.tile_size = Some(9.6))).unwrap();
    (
        builder.build(&level.geometry()).unwrap(),
        Obstacles::new(builder, level.geometry()).unwrap(),
    )
}

#[test]
fn obstacles_keep_the_radius_in_every_tile_and_removal_restores_the_bytes() {
    let level = Level::floor(40.0, 0.0);
    let (mut mesh, mut obstacles) = prepare(&level);
    let (before, posts) = (
        bytes(&mesh),
        [(-30.9, 0.0, 0.5), (-29.1, 0.0, 0.5), (10.0, 3.0, 15.0)],
    );
    let ids = posts.map(|(x, z, radius)| obstacles.add(&post(x, z, radius)).unwrap());
    assert_eq!(obstacles.update(&mut mesh, usize::MAX).unwrap(), 0);

    assert!(length(&route(&mesh, [-30.0, 0.0, -3.0], [-30.0, 0.0, 3.0]).unwrap()) > 7.0);
    let points = edge_points(&mesh);
    for (x, z, radius) in posts {
        let gap = points
            .iter()
            .map(|at| at.xz().distance(DVec2::new(x, z)) - radius)
            .fold(9.0, f64::min);
        assert!((0.55..0.9).contains(&gap), "{gap}");
    }
    assert!(mesh.tile_count() < before.len());

    assert!(ids.iter().all(|&id| obstacles.remove(id)) && !obstacles.remove(ids[0]));
    while obstacles.update(&mut mesh, 3).unwrap() > 0 {}
    assert_eq!(bytes(&mesh), before);
}

#[test]
fn an_obstacle_rebuilds_only_its_own_tile_and_blocks_only_its_own_storey() {
    let level = Level::floor(20.0, 0.0).and(Level::floor(20.0, 4.0));
    let (mut mesh, mut obstacles) = prepare(&level);
    let far = mesh
        .nearest([-15.0, 0.0, -15.0], 1.0, &Default::default())
        .unwrap();
    obstacles
        .add(&Shape::Box {
            center: [4.8, 1.0, 4.8],
            half_extents: [1.0; 3],
            yaw: 10.0,
        })
        .unwrap();
    obstacles.add(&post(1e6, 0.0, 1.0)).unwrap();
    assert_eq!(
        obstacles.stale_tiles(),
        [openacre_navmesh::TileId::new(0, 0)]
    );
    obstacles.update(&mut mesh, 1).unwrap();
    assert!(mesh.polygon(far.polygon).is_ok());
    let [below, above] =
        [0.0, 4.0].map(|y| length(&route(&mesh, [0.0, y, 4.8], [10.0, y, 4.8]).unwrap()));
    assert!(below > 10.5 && above < 10.001, "{below}, {above}");
}
