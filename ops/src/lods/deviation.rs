//! How far a level lies from the original, measured at points spread evenly over both.

use glam::DVec3;

use crate::Mesh;

const SAMPLES: usize = 1024;

pub(super) struct Original<'a> {
    mesh: &'a Mesh,
    points: Vec<DVec3>,
}

impl<'a> Original<'a> {
    pub(super) fn new(mesh: &'a Mesh) -> Self {
        let points = points_on(mesh);
        Self { mesh, points }
    }

    /// Fourth powers let a small part that has moved far count, as it does for the eye.
    pub(super) fn deviation(&self, level: &Mesh) -> f64 {
        let one_way = |points: &[DVec3], mesh: &Mesh| {
            let hits = (points.iter()).filter_map(|&at| mesh.nearest_point(at.into(), f64::MAX));
            let squares = hits.map(|hit| hit.distance * hit.distance);
            squares.map(|square| square * square).sum::<f64>() / SAMPLES as f64
        };
        let worse = one_way(&self.points, level).max(one_way(&points_on(level), self.mesh));
        worse.sqrt().sqrt()
    }
}

fn points_on(mesh: &Mesh) -> Vec<DVec3> {
    let mut random = fastrand::Rng::with_seed(0);
    let share = mesh.area() / SAMPLES as f64;
    let (mut points, mut area) = (Vec::new(), 0.0);
    for triangle in mesh.triangles() {
        area += mesh.triangle_area(triangle);
        while points.len() < SAMPLES && area > (points.len() as f64 + 0.5) * share {
            let [a, b, c] = mesh.triangle_positions(triangle).map(DVec3::from);
            points.push(a.lerp(b.lerp(c, random.f64()), random.f64().sqrt()));
        }
    }
    points
}
