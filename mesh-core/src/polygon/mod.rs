//! Single polygons: their outlines, heights and triangles.

mod ears;

use glam::DVec2;

pub use ears::Triangulator;

/// The y of a triangle at an x and z; `None` outside it, or unless it faces up.
pub fn height_in([a, b, c]: [[f64; 3]; 3], [x, z]: [f64; 2]) -> Option<f64> {
    let side = |p: [f64; 3], q: [f64; 3]| (p[2] - z) * (q[0] - x) - (p[0] - x) * (q[2] - z);
    let shares = [side(b, c), side(c, a), side(a, b)];
    let sum: f64 = shares.iter().sum();
    (sum > 0.0 && shares.iter().all(|&it| it >= 0.0))
        .then(|| (a[1] * shares[0] + b[1] * shares[1] + c[1] * shares[2]) / sum)
}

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
