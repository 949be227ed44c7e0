//! A town 300 m square, with roads and mud, as both Recast and Openacre build it.

use openacre_mesh_core::Bounds;
use openacre_navmesh::NavMesh;
use openacre_navmesh::build::{Geometry, Settings, Shape, build};

use crate::levels::Level;

/// The area type of a road.
pub const ROAD: u8 = 1;
/// The area type of mud.
pub const MUD: u8 = 2;
/// The length of the town's side, in metres.
pub const SIDE: f64 = 300.0;

/// A level, and convex outlines that give its ground area types.
#[derive(Clone, Debug)]
pub struct Painted {
    /// The ground and what stands on it.
    pub level: Level,
    /// Each from 1 m below the ground to 1 m above it. The later wins.
    pub patches: Vec<(Vec<[f64; 3]>, u8)>,
}

impl Painted {
    /// Level ground `side` metres square, with boxes on it.
    pub fn ground_with(side: f64, boxes: impl IntoIterator<Item = Bounds>) -> Self {
        let mut positions = Vec::from(
            [[0.0, 0.0], [0.0, side], [side, side], [side, 0.0]].map(|[x, z]| [x, 0.0, z]),
        );
        let mut triangles = vec![[0, 1, 2], [0, 2, 3]];
        for mesh in boxes.into_iter().map(|it| it.to_mesh()) {
            let first = positions.len() as u32;
            positions.extend(mesh.positions);
            triangles.extend(mesh.triangles.iter().map(|it| it.map(|at| first + at)));
        }
        let level = Level {
            positions,
            triangles,
            recast_tile_cells: Some(128),
            settings: Settings::default(),
        };
        Self {
            level,
            patches: Vec::new(),
        }
    }

    /// Blocks of 50 m with up to nine houses each. `areas` says which of [`ROAD`] and [`MUD`] it has.
    pub fn town(areas: &[u8]) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let mut within = |least: f64, most: f64| least + (most - least) * random.f64();
        let mut houses = Vec::new();
        for lot in 0..18 * 18 {
            let [x, z] = [lot % 18, lot / 18].map(|at| f64::from(at / 3 * 50 + at % 3 * 14) + 14.0);
            let [width, depth] = [within(3.0, 5.2), within(3.0, 5.2)];
            if within(0.0, 1.0) < 0.85 {
                houses.push(Bounds {
                    min: [x - width, -1.0, z - depth],
                    max: [x + width, within(4.0, 9.0), z + depth],
                });
            }
        }
        let mut town = Self::ground_with(SIDE, houses);
        for _ in 0..40 {
            let [x, z, radius] = [within(0.0, SIDE), within(0.0, SIDE), within(6.0, 16.0)];
            let turn = within(0.0, 1.0);
            let corner = |at: u8| {
                let (sin, cos) = (turn + f64::from(at) * std::f64::consts::TAU / 6.0).sin_cos();
                [x + radius * cos, -1.0, z + radius * sin]
            };
            town.patches.push(((0..6).map(corner).collect(), MUD));
        }
        for near in (0..6).map(|block| f64::from(block * 50)) {
            let strip = [
                [near, 0.0],
                [near, SIDE],
                [near + 6.0, SIDE],
                [near + 6.0, 0.0],
            ];
            town.patches
                .push((strip.map(|[x, z]| [x, -1.0, z]).into(), ROAD));
            town.patches
                .push((strip.map(|[z, x]| [x, -1.0, z]).into(), ROAD));
        }
        town.patches.retain(|patch| areas.contains(&patch.1));
        town
    }

    /// Our navmesh.
    pub fn build(&self) -> NavMesh {
        let mut geometry = Geometry::new();
        (geometry.add_triangles(&self.level.positions, &self.level.triangles)).unwrap();
        for (points, area) in self.patches.iter().cloned() {
            let height = 2.0;
            (geometry.add_volume(Shape::Convex { points, height }, area)).unwrap();
        }
        build(&geometry, &self.level.settings).unwrap()
    }
}
