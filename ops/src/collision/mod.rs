//! Simple shapes that stand in for a mesh in a physics engine. The mesh may be open, or in many parts.

mod decompose;
mod fit;
mod fragment;
mod hull;

use glam::DVec3;
use openacre_mesh_core::Bounds;

pub use decompose::{Decompose, decompose};
pub use fit::{FittedBox, FittedCapsule, FittedSphere, fit_box, fit_capsule, fit_sphere};

use crate::{Error, Mesh, patch};

/// Wraps a mesh in the smallest convex solid.
#[derive(Clone, Debug, PartialEq, Default)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ConvexHull {
    /// At most this many vertices; 4 or more. Those that stick out least are left out, so the hull
    /// then cuts a little into the mesh. Default: no limit.
    pub max_vertices: Option<usize>,
}

/// The convex hull, as a closed mesh with no layers. It is exact. A flat mesh is given a thickness
/// of a thousandth of its size, and an empty one is refused.
///
/// # Errors
/// If a setting is out of range, or the mesh has no triangles.
pub fn convex_hull(mesh: &Mesh, settings: &ConvexHull) -> Result<Mesh, Error> {
    let most = check_vertices(settings.max_vertices.unwrap_or(usize::MAX))?;
    hull::Hull::solid(&points_of(mesh)?, most).to_mesh()
}

fn check_vertices(most: usize) -> Result<usize, Error> {
    Error::check_setting(most >= 4, "max_vertices", most, "4 or more").map(|()| most)
}

fn points_of(mesh: &Mesh) -> Result<Vec<DVec3>, Error> {
    if mesh.triangle_count() == 0 {
        return Err(Error::unsuitable(
            "make a collision shape",
            "the mesh has no triangles",
        ));
    }
    let used = mesh.vertices().filter(|&vertex| !mesh.is_isolated(vertex));
    Ok(used.map(|vertex| patch::point(mesh, vertex)).collect())
}

/// The lowest and the highest corner of the box round the points.
fn span(points: impl IntoIterator<Item = DVec3>) -> [DVec3; 2] {
    let bounds = Bounds::of_points(points.into_iter().map(Into::into));
    bounds.map_or([DVec3::INFINITY, DVec3::NEG_INFINITY], |it| {
        [it.min.into(), it.max.into()]
    })
}

/// The first of the items with the greatest measure, and that measure.
fn greatest<T: Copy>(
    items: impl IntoIterator<Item = T>,
    measure: impl Fn(T) -> f64,
) -> Option<(T, f64)> {
    let measured = items.into_iter().map(|item| (item, measure(item)));
    measured.reduce(|best, next| if next.1 > best.1 { next } else { best })
}
