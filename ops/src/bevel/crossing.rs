//! Whether a triangle passes through another. Touching does not count.

use glam::DVec3;
use openacre_mesh_core::Bounds;

use crate::{Mesh, TriangleId};

/// As a share of a triangle's size. It is above the rounding of models saved in `f32`.
const MARGIN: f64 = 1e-5;

pub(super) fn is_crossed(mesh: &Mesh, triangle: TriangleId) -> bool {
    let own = mesh.triangle_positions(triangle);
    let mut crossed = false;
    if let Some(bounds) = Bounds::of_points(own) {
        mesh.for_each_in_box(&bounds, |other| {
            let [own, other] = [own, mesh.triangle_positions(other)].map(|of| of.map(DVec3::from));
            crossed = crossed || cross(own, other);
        });
    }
    crossed
}

/// Each triangle cuts a stretch out of the line where the planes meet; they cross if those overlap.
fn cross(first: [DVec3; 3], second: [DVec3; 3]) -> bool {
    let normal = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a).normalize_or_zero();
    let size = |[a, b, c]: [DVec3; 3]| a.distance_squared(b).max(a.distance_squared(c));
    let margin = MARGIN * size(first).max(size(second)).sqrt();
    let line = normal(first).cross(normal(second)).normalize_or_zero();
    let stretch = |own: [DVec3; 3], other: [DVec3; 3]| {
        let up = normal(other);
        let heights = own.map(|at| (at - other[0]).dot(up));
        if !(heights.iter().any(|&height| height > margin)
            && heights.iter().any(|&height| height < -margin))
        {
            return None;
        }
        let cuts = [(0, 1), (1, 2), (2, 0)]
            .into_iter()
            .filter(|&(a, b)| (heights[a] > 0.0) != (heights[b] > 0.0));
        let places = cuts.map(|(a, b)| {
            (own[a].lerp(own[b], heights[a] / (heights[a] - heights[b])) - first[0]).dot(line)
        });
        Some(
            places.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), at| {
                (low.min(at), high.max(at))
            }),
        )
    };
    stretch(first, second).is_some_and(|a| {
        stretch(second, first).is_some_and(|b| a.1.min(b.1) - a.0.max(b.0) > margin)
    })
}
