//! Levels made of floors and boxes, and paths through them.

use glam::{DQuat, DVec2, DVec3, Vec3Swizzles};
use openacre_navmesh::build::{Geometry, Settings, build};
use openacre_navmesh::mesh_core::Bounds;
use openacre_navmesh::{Filter, NavMesh, PathOptions, Scratch};

#[derive(Clone, Default)]
pub(crate) struct Level {
    pub(crate) positions: Vec<[f64; 3]>,
    pub(crate) triangles: Vec<[u32; 3]>,
}

pub(crate) fn yaw(degrees: f64) -> DQuat {
    DQuat::from_rotation_y(degrees.to_radians())
}

impl Level {
    pub(crate) fn floor(half: f64, y: f64) -> Self {
        Self::ramp([-half, half], [[-half, y], [half, y]])
    }

    /// A strip between two x, through points that are each a z and a height.
    pub(crate) fn ramp(xs: [f64; 2], profile: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let positions: Vec<_> = profile
            .into_iter()
            .flat_map(|[z, y]| xs.map(|x| [x, y, z]))
            .collect();
        let rungs = (0..positions.len() as u32 - 2).step_by(2);
        Self {
            triangles: rungs
                .flat_map(|at| [[at, at + 2, at + 3], [at, at + 3, at + 1]])
                .collect(),
            positions,
        }
    }

    pub(crate) fn block(min: [f64; 3], max: [f64; 3]) -> Self {
        let mesh = Bounds { min, max }.to_mesh();
        Self {
            positions: mesh.positions,
            triangles: mesh.triangles,
        }
    }

    /// A cube whose faces are cut into squares, and pushed out to a sphere. They share no indices.
    pub(crate) fn sphere(radius: f64, squares: u32) -> Self {
        let mut level = Self::default();
        for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
            let [up, x, z] = [
                DVec3::AXES[axis] * sign,
                DVec3::AXES[(axis + 2) % 3] * sign,
                DVec3::AXES[(axis + 1) % 3],
            ];
            let at = |step: u32| f64::from(2 * step as i32 - squares as i32) / f64::from(squares);
            for (column, row) in
                (0..squares).flat_map(|row| (0..squares).map(move |column| (column, row)))
            {
                let mut square = Self::ramp(
                    [at(column), at(column + 1)],
                    [[at(row), 1.0], [at(row + 1), 1.0]],
                );
                square
                    .positions
                    .iter_mut()
                    .for_each(|p| *p = ((x * p[0] + up + z * p[2]).normalize() * radius).into());
                level = level.and(square);
            }
        }
        level
    }

    pub(crate) fn and(mut self, other: Self) -> Self {
        let first = self.positions.len() as u32;
        self.triangles.extend(
            other
                .triangles
                .iter()
                .map(|corners| corners.map(|at| at + first)),
        );
        self.positions.extend(other.positions);
        self
    }

    pub(crate) fn moved(mut self, turn: DQuat, shift: impl Into<DVec3>) -> Self {
        let shift = shift.into();
        self.positions
            .iter_mut()
            .for_each(|at| *at = (turn * DVec3::from(*at) + shift).into());
        self
    }

    pub(crate) fn geometry(&self) -> Geometry<'_> {
        let mut geometry = Geometry::new();
        geometry
            .add_triangles(&self.positions, &self.triangles)
            .unwrap();
        geometry
    }

    pub(crate) fn build(&self, change: impl FnOnce(&mut Settings)) -> NavMesh {
        build(&self.geometry(), &settings(change)).unwrap()
    }

    /// Decks, ramps and posts thrown together at any angle.
    pub(crate) fn jumble(seed: u64) -> Self {
        let (mut random, mut level) = (fastrand::Rng::with_seed(seed), Self::floor(15.0, 0.0));
        let mut between = move |low: f64, high: f64| low + (high - low) * random.f64();
        for at in 0..30 {
            let (x, z) = (between(0.1, 4.0), between(0.1, 6.0));
            let piece = match at % 3 {
                0 => Self::block(
                    [-x / 2.0, -1.0, -z / 2.0],
                    [x / 2.0, between(0.2, 4.0), z / 2.0],
                ),
                1 => Self::ramp(
                    [-x, x],
                    [[-z, 0.0], [0.0, z * 0.7], [z * 1.5, z * between(0.4, 1.2)]],
                ),
                _ => Self::block([-x, 0.0, -z], [x, 0.3, z])
                    .moved(yaw(0.0), [0.0, between(0.0, 6.0), 0.0]),
            };
            let turn = if at % 4 == 0 {
                0.0
            } else {
                between(0.0, 360.0)
            };
            level = level
                .and(piece.moved(yaw(turn), [between(-14.0, 14.0), 0.0, between(-14.0, 14.0)]));
        }
        level
    }
}

pub(crate) fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

/// The shortest path on the surface, between the points within 2 m of the ends.
pub(crate) fn route(
    mesh: &NavMesh,
    start: impl Into<[f64; 3]>,
    end: impl Into<[f64; 3]>,
) -> Option<Vec<DVec3>> {
    let [start, end] =
        [start.into(), end.into()].map(|at| mesh.nearest(at, 2.0, &Filter::default()));
    let (mut options, mut scratch, mut points) =
        (PathOptions::default(), Scratch::new(), Vec::new());
    options.exact = mesh.tiles().all(|tile| tile.view().links().len() == 0);
    let path = mesh
        .find_path(start?, end?, &options, &mut scratch)
        .unwrap();
    mesh.follow_surface(path, &mut points).unwrap();
    path.is_complete()
        .then(|| points.into_iter().map(DVec3::from).collect())
}

/// Seen from above.
pub(crate) fn length(points: &[DVec3]) -> f64 {
    points
        .windows(2)
        .map(|pair| pair[0].xz().distance(pair[1].xz()))
        .sum()
}

pub(crate) fn every(step: f64, points: &[DVec3]) -> impl Iterator<Item = DVec3> {
    points.windows(2).flat_map(move |pair| {
        let count = (pair[0].distance(pair[1]) / step).ceil().max(1.0);
        (0..=count as u32).map(move |at| pair[0].lerp(pair[1], f64::from(at) / count))
    })
}

/// The corners of every triangle of the surface, with its area type.
pub(crate) fn surface(mesh: &NavMesh) -> Vec<([DVec3; 3], u8)> {
    let mut triangles = Vec::new();
    for view in mesh.tiles().map(|tile| tile.view()) {
        let point =
            |vertex: u32| DVec3::from(view.local_to_world()(view.vertices()[vertex as usize]));
        triangles.extend(view.polygons().flat_map(|polygon| {
            polygon
                .triangles()
                .map(move |at| (at.map(point), polygon.area))
        }));
    }
    triangles
}

/// Points close together on all the edges of the surface.
pub(crate) fn edge_points(mesh: &NavMesh) -> Vec<DVec3> {
    surface(mesh)
        .iter()
        .flat_map(|&([a, b, c], _)| every(0.05, &[a, b, c, a]).collect::<Vec<_>>())
        .collect()
}

/// Seen from above; negative if it is clockwise.
pub(crate) fn area_of([a, b, c]: [DVec3; 3]) -> f64 {
    (b - a).cross(c - a).y / 2.0
}

pub(crate) fn distance_to_rectangle(point: DVec3, half: DVec2) -> f64 {
    (point.xz().abs() - half).max(DVec2::ZERO).length()
}

pub(crate) fn bytes(mesh: &NavMesh) -> Vec<Vec<u8>> {
    let mut tiles: Vec<_> = mesh.tiles().collect();
    tiles.sort_by_key(|tile| tile.id());
    tiles.iter().map(|tile| tile.bytes().to_vec()).collect()
}
