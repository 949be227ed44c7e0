//! The nearest point of a triangle.

use glam::DVec3;

/// The squared distance to the point of a triangle that is nearest to the origin, and its
/// barycentric weights.
#[inline]
pub fn nearest_to_origin(corners: [[f64; 3]; 3]) -> (f64, [f64; 3]) {
    let (squared, weights) = nearest(corners.map(DVec3::from));
    (squared, weights.into())
}

#[inline]
pub(crate) fn nearest(corners @ [a, b, c]: [DVec3; 3]) -> (f64, DVec3) {
    let normal = (b - a).cross(c - a);
    let areas = DVec3::new(
        normal.dot(b.cross(c - b)),
        normal.dot(c.cross(a - c)),
        normal.dot(a.cross(b - a)),
    );
    if areas.min_element() > 0.0 {
        let weights = areas / areas.element_sum();
        return (
            (a + (b - a) * weights.y + (c - a) * weights.z).length_squared(),
            weights,
        );
    }
    let mut best = (a.length_squared(), DVec3::X);
    for (from, to) in [(0, 1), (1, 2), (2, 0)] {
        let side = corners[to] - corners[from];
        let t = (-corners[from].dot(side) / side.length_squared()).clamp(0.0, 1.0);
        let gap = (corners[from] + side * t).length_squared();
        if gap < best.0 {
            best = (gap, DVec3::AXES[from] * (1.0 - t) + DVec3::AXES[to] * t);
        }
    }
    best
}
