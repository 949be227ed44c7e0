//! Single polygons: their outlines and triangles.

mod ears;

pub use ears::Triangulator;

/// The convex outline of some points, counter-clockwise, by Andrew's monotone chain. `side` is positive
/// if its third point lies to the left of the line through the other two, and is as exact as the caller needs.
pub fn convex_outline<P: Copy + Into<[f64; 2]>>(
    mut points: Vec<P>,
    side: impl Fn(P, P, P) -> f64,
) -> Vec<P> {
    points.sort_by(|&a, &b| by_x_then_y(a.into(), b.into()));
    let mut outline = Vec::new();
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

#[inline]
fn by_x_then_y(a: [f64; 2], b: [f64; 2]) -> std::cmp::Ordering {
    a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1]))
}
