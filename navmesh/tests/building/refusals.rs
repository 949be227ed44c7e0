//! Bad settings and bad input.

use openacre_navmesh::TileId;
use openacre_navmesh::build::{
    BuildError, Builder, Geometry, Link, Scratch, Settings, Shape, build, build_each,
};

use crate::level::{Level, route, settings};

#[test]
fn a_bad_setting_is_named() {
    type Change = fn(&mut Settings);
    let cases: [(&str, Change); 12] = [
        ("cell_size", |s| s.cell_size = 0.0),
        ("cell_height", |s| s.cell_height = f64::NAN),
        ("agent_radius", |s| s.agent_radius = -1.0),
        ("agent_radius", |s| s.agent_radius = 500.0),
        ("agent_climb", |s| s.agent_climb = 2.0),
        ("max_slope", |s| s.max_slope = 90.0),
        ("tile_size", |s| s.tile_size = Some(0.01)),
        ("tile_size", |s| s.tile_size = Some(1e5)),
        ("up", |s| s.up = [0.0; 3]),
        ("gravity_center", |s| {
            s.gravity_center = Some([f64::INFINITY; 3])
        }),
        ("planet_radius", |s| {
            (s.gravity_center, s.planet_radius) = (Some([0.0; 3]), Some(1.0))
        }),
        ("max_polygon_corners", |s| s.max_polygon_corners = 2),
    ];
    for (name, change) in cases {
        let message = build(&Level::floor(10.0, 0.0).geometry(), &settings(change))
            .unwrap_err()
            .to_string();
        assert!(message.contains(&format!("`{name}`")), "{message}");
    }
    assert!(Builder::new(&settings(|s| s.tile_size = Some(0.0))).is_err());
    assert!(Builder::new(&settings(|s| s.gravity_center = Some([0.0; 3]))).is_err());
    assert!(
        build_each(
            &Level::floor(10.0, 0.0).geometry(),
            &[Settings::default(), settings(|s| s.cell_size = 0.2)]
        )
        .is_err()
    );
}

#[test]
fn bad_input_is_named_by_its_place() {
    let (points, mut geometry) = ([[0.0; 3], [1.0; 3], [0.0, f64::NAN, 0.0]], Geometry::new());
    let errors = [
        geometry.add_triangles(&points, &[[0, 1, 2]]),
        geometry.add_triangles(&points[..2], &[[0, 1, 1], [0, 1, 2]]),
        geometry.add_volume(
            Shape::Cylinder {
                base: [0.0; 3],
                radius: -1.0,
                height: 1.0,
            },
            1,
        ),
        geometry.add_volume(
            Shape::Cylinder {
                base: [0.0; 3],
                radius: 1.0,
                height: 1.0,
            },
            64,
        ),
        geometry.add_link(Link::new(points[0], points[2])),
    ];
    for (error, place) in errors.into_iter().zip([
        "vertex 2: ",
        "triangle 1: ",
        "volume 0: ",
        "volume 0: ",
        "link 0: ",
    ]) {
        assert!(error.unwrap_err().to_string().starts_with(place));
    }
}

#[test]
fn what_is_too_large_is_refused_with_the_setting_to_change() {
    for (half, tile_size) in [(1000.0, Some(0.0)), (1e6, None), (1e10, None)] {
        let error = build(
            &Level::floor(half, 0.0).geometry(),
            &settings(|s| s.tile_size = tile_size),
        )
        .unwrap_err();
        assert!(
            matches!(error, BuildError::TooLarge { .. })
                && error.to_string().contains("`tile_size`"),
            "{error}"
        );
    }
}

#[test]
fn an_empty_tile_is_no_error_but_an_empty_navmesh_is() {
    let (builder, speck) = (
        Builder::new(&Settings::default()).unwrap(),
        Level::floor(0.5, 0.0),
    );
    for geometry in [Geometry::new(), speck.geometry()] {
        assert!(
            builder
                .build_tile(TileId::new(0, 0), &geometry, &mut Scratch::default())
                .unwrap()
                .is_none()
        );
        assert!(matches!(
            builder.build(&geometry),
            Err(BuildError::NothingWalkable)
        ));
    }
}

#[test]
fn a_build_reports_progress_and_can_be_cancelled() {
    let (builder, level) = (
        Builder::new(&Settings::default()).unwrap(),
        Level::floor(60.0, 0.0),
    );
    assert_eq!(
        builder
            .build_tiles(&level.geometry(), |done, total| done <= total
                && total == 16)
            .unwrap()
            .len(),
        16
    );
    assert!(matches!(
        builder.build_tiles(&level.geometry(), |done, _| done < 3),
        Err(BuildError::Cancelled)
    ));
}

#[test]
fn one_tile_of_an_enormous_triangle_is_exact() {
    let (builder, level) = (
        Builder::new(&Settings::default()).unwrap(),
        Level::floor(1e9, 2.5),
    );
    let tile = builder
        .build_tile(
            TileId::new(3, 3),
            &level.geometry(),
            &mut Scratch::default(),
        )
        .unwrap()
        .unwrap();
    assert_eq!(
        (
            tile.view().polygon_count(),
            tile.view().bounds().unwrap().max[1]
        ),
        (1, 2.5)
    );
}

#[test]
fn slivers_and_points_of_any_size_do_no_harm() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..60 {
        let mut value = || {
            [
                0.0,
                0.3,
                1e-300,
                1e-7,
                0.6 + 1e-12,
                9.6,
                -9.6,
                random.f64() * 20.0,
            ][random.usize(..8)]
        };
        let positions: Vec<_> = (0..30).map(|_| [value(), value(), value()]).collect();
        let triangles = (0..80).map(|_| [0; 3].map(|_| random.u32(..30))).collect();
        let mesh = Level::floor(30.0, 0.0)
            .and(Level {
                positions,
                triangles,
            })
            .build(|settings| {
                settings.agent_radius = f64::from(round % 3) * 0.3;
                settings.max_drop = f64::from(round % 2);
                settings.gravity_center = (round % 5 == 0).then_some([0.0, -70.0, 0.0]);
            });
        assert!(
            route(&mesh, [-25.0, 0.0, -25.0], [25.0, 0.0, 25.0]).is_some(),
            "round {round}"
        );
    }
}
