//! Single polygons: their outlines and triangles.

mod ears;

use glam::DVec2;

pub use ears::Triangulator;

/// The convex outline of some points, counter-clockwise, by Andrew's monotone chain. `side` is positive
/// if its third point lies to the left of the line through the other two, and is as exact as the caller needs.
pub fn convex_outline(
    mut points: Vec<DVec2>,
    side: impl Fn(DVec2, DVec2, DVec2) -> f64,
) -> Vec<DVec2> {
    points.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let mut outline: Vec<DVec2> = Vec::new();
    for _ in 0..2 {
        let start = outline.len();
        for &point in &points {
            while matches!(outline[start..], [.., a, b] if side(a, b, point) <= 0.0) {
                outline.pop();
            }
            outline.push(point);
        }
        outline.pop();
        points.reverse();
    }
    outline
}
