//! Grounds, forests and comparisons that the tests share.

use std::path::Path;

use openacre_foliage::{Area, Band, Ground, Instance, Noise, Species};

pub(crate) fn flat(_: [f64; 2]) -> Option<Ground> {
    Some(Ground::new(10.0, [0.0, 1.0, 0.0]))
}

/// Ground with the heights of a function, and normals by its differences.
pub(crate) fn ground_of(
    height: impl Fn(f64, f64) -> f64 + Sync,
) -> impl Fn([f64; 2]) -> Option<Ground> + Sync {
    move |[x, z]| {
        let [east, south] = [(1e-3, 0.0), (0.0, 1e-3)]
            .map(|(dx, dz)| (height(x - dx, z - dz) - height(x + dx, z + dz)) / 2e-3);
        let length = (east * east + 1.0 + south * south).sqrt();
        Some(Ground::new(
            height(x, z),
            [east, 1.0, south].map(|part| (part / length) as f32),
        ))
    }
}

pub(crate) fn hills(x: f64, z: f64) -> f64 {
    50.0 + 25.0 * libm::sin(x / 60.0) * libm::cos(z / 80.0) + 4.0 * libm::sin(x / 17.0 + z / 23.0)
}

pub(crate) fn square(side: f64) -> Area {
    Area::new([0.0; 2], [side; 2])
}

pub(crate) fn with(mut species: Species, change: impl FnOnce(&mut Species)) -> Species {
    change(&mut species);
    species
}

/// Four types that between them use every rule that reads beyond a point.
pub(crate) fn mixed() -> Vec<Species> {
    let tree = |name, spacing| {
        with(Species::new(name, spacing), |it| {
            (it.group, it.shade_radius, it.stand_depth) = (Some("canopy".into()), 3.0, 12.0);
            (it.scale, it.tilt, it.collision_radius) =
                (Band::new(0.8, 1.2), Band::new(0.0, 5.0), 0.3);
        })
    };
    vec![
        with(tree("oak", 7.0), |it| {
            (it.flow, it.flow_reach, it.viability) =
                (Some(Band::new(0.15, 1.0).soft(0.1)), 30.0, 1.5)
        }),
        with(tree("pine", 5.0), |it| {
            (it.noise, it.slope) = (
                Some(Noise::new(60.0, 0.7)),
                Some(Band::new(0.0, 20.0).soft(8.0)),
            )
        }),
        with(Species::new("bush", 4.0), |it| {
            (it.shade_radius, it.curvature) = (1.5, Some(Band::new(-9.0, 0.0).soft(0.2)))
        }),
        with(Species::new("fern", 2.5), |it| {
            (it.in_shade, it.in_open, it.align, it.sink) = (0.9, 0.1, 0.7, 0.05)
        }),
    ]
}

pub(crate) fn by_id(mut plants: Vec<Instance>) -> Vec<Instance> {
    plants.sort_by_key(|plant| plant.id);
    plants
}

pub(crate) fn apart(a: &Instance, b: &Instance) -> f64 {
    (a.position[0] - b.position[0]).hypot(a.position[2] - b.position[2])
}

/// Where a plant's model puts one of its axes.
pub(crate) fn axis_of(plant: &Instance, axis: usize) -> [f64; 3] {
    let [x, y, z, _] = plant.matrix()[axis];
    [x, y, z]
}

pub(crate) fn is_near<const N: usize>(a: [f64; N], b: [f64; N], tolerance: f64) -> bool {
    a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance)
}

/// The committed bytes, after checking that they are `made`.
pub(crate) fn golden(name: &str, made: &[u8]) -> Vec<u8> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/suite/golden")
        .join(name);
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        std::fs::write(&path, made).unwrap();
    }
    let committed = std::fs::read(&path).unwrap();
    assert!(
        committed == made,
        "{name} has changed: raise its version, or set OPENACRE_WRITE_GOLDEN=1"
    );
    committed
}
