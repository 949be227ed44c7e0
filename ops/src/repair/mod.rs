//! Mending meshes: welding, degenerate triangles, winding, holes, normals and tangents.

mod degenerates;
mod fairing;
mod holes;
pub(crate) mod normals;
mod orient;
mod pairing;
pub(crate) mod span;
mod tangents;
mod weld;

pub use degenerates::{RemoveDegenerates, RemoveDegeneratesReport, remove_degenerates};
pub use holes::{FillHoles, FillHolesReport, fill_holes};
pub use normals::{Normals, NormalsReport, recompute_normals};
pub use orient::{Orient, OrientReport, orient};
pub(crate) use pairing::manifold_anew;
pub use tangents::{Tangents, TangentsReport, recompute_tangents};
pub(crate) use weld::join_seams;
pub use weld::{Weld, WeldReport, weld};
