//! Polygons in a plane: their triangles, and convex outlines.
//!
//! ```
//! use openacre_mesh_core::polygon::triangulate;
//!
//! let wall = [[0.0, 0.0], [4.0, 0.0], [4.0, 3.0], [0.0, 3.0]];
//! let window = [[1.0, 1.0], [1.0, 2.0], [2.0, 2.0], [2.0, 1.0]];
//! let triangles = triangulate(&[wall, window].concat(), &[[0, 1, 2, 3], [4, 5, 6, 7]], 0.0)?;
//! assert_eq!(triangles.len(), 8);
//! # Ok::<(), openacre_mesh_core::Error>(())
//! ```
//!
//! All triangulation here bridges holes to their outline and clips ears, by one of two rules:
//!
//! | Rule | For | Loops that cross |
//! |---|---|---|
//! | [`triangulate`] and [`Triangulator`] | Rounded points, such as a model's faces or a cut | Give triangles that overlap |
//! | [`ExactTriangulator`] | Points on a lattice, such as outlines traced from voxels | Can make it fail |
//!
//! The rules choose different diagonals, so to swap one for the other changes baked bytes.

mod ears;
mod exact;
mod holes;
mod nearest;
mod ring;

pub use ears::Triangulator;
pub use exact::ExactTriangulator;
pub use holes::triangulate;
pub(crate) use nearest::nearest;
pub use nearest::nearest_to_origin;
use ring::by_x_then_y;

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
