//! The triangles of least area that span a loop in space (Barequet and Sharir, "Filling Gaps in the
//! Boundary of a Polyhedron", 1995). Time grows with the cube of the loop's length.

use glam::DVec3;
use openacre_mesh_core::polygon::triangulate;

use crate::patch::shadow;

/// Triangles that wind as the loop does, or `None` if the `allowed` diagonals cannot span it.
pub(crate) fn span(
    points: &[DVec3],
    allowed: impl Fn(usize, usize) -> bool,
) -> Option<Vec<[usize; 3]>> {
    let count = points.len();
    let cost = |corners: [usize; 3]| {
        let [a, b, c] = corners.map(|at| points[at]);
        let area = (b - a).cross(c - a).length();
        let sides = a.distance_squared(b) + b.distance_squared(c) + c.distance_squared(a);
        // All ways to span a flat loop have one area: prefer short sides, and shun slivers.
        area + sides * if area < 1e-7 * sides { 1e-3 } else { 1e-7 }
    };
    let mut best = vec![(0.0, 0); count * count];
    for gap in 2..count {
        for (from, to) in (0..count - gap).map(|from| (from, from + gap)) {
            let mut choice = (f64::INFINITY, 0);
            if gap == count - 1 || allowed(from, to) {
                for tip in from + 1..to {
                    let rest = best[from * count + tip].0 + best[to * count + tip].0;
                    if rest < choice.0 {
                        let total = rest + cost([from, tip, to]);
                        if total < choice.0 {
                            choice = (total, tip);
                        }
                    }
                }
            }
            (best[from * count + to], best[to * count + from]) = (choice, choice);
        }
    }
    let (mut triangles, mut open) = (Vec::new(), vec![(0, count.checked_sub(1)?)]);
    while let Some((from, to)) = open.pop() {
        if to - from > 1 {
            let (total, tip) = best[from * count + to];
            if !total.is_finite() {
                return None;
            }
            triangles.push([from, tip, to]);
            open.extend([(from, tip), (tip, to)]);
        }
    }
    Some(triangles)
}

/// The normal of a loop's mean plane, with twice the area of its shadow there as length.
pub(crate) fn loop_normal(points: &[DVec3]) -> DVec3 {
    points
        .windows(2)
        .map(|side| (side[0] - points[0]).cross(side[1] - points[0]))
        .sum()
}

/// Cuts the loop's shadow on its mean plane into triangles.
pub(crate) fn flattened(points: &[DVec3]) -> Option<Vec<[usize; 3]>> {
    let shadow = shadow(points, loop_normal(points).try_normalize()?);
    let ring: Vec<_> = (0..points.len() as u32).collect();
    let faces = triangulate(&shadow, &[ring], 0.0).ok()?;
    Some(
        faces
            .iter()
            .map(|face| face.map(|at| at as usize))
            .collect(),
    )
}
