//! The stored forms of what a cell draws and collides with: a view for each, which reads it in place.
//! A bake writes them. [`TerrainPatch`] writes ground without one, for grass to grow on.
//!
//! | Form | Stored as | View |
//! |---|---|---|
//! | Terrain patch | cell section | [`TerrainView`] |
//! | Prop instances | cell section | [`PropsView`] |
//! | Material table | cell section | [`MaterialsView`] |
//! | Mesh | asset | [`MeshView`] |
//! | Heightfield and bodies | cell section | [`CollisionView`] |
//! | A body's shapes | asset | [`ShapesView`] |
//!
//! [`Drawing`] opens all of a cell's drawing sections at once. Opening takes the same time at any size and
//! copies nothing. Malformed bytes give a [`StoredError`], never a panic. The bytes must start at
//! an address that is a multiple of 4, as cell sections and assets do.
//!
//! ```
//! use openacre_mesh_core::stored::{TerrainPatch, TerrainView};
//!
//! let bytes = TerrainPatch {
//!     xs: &[0.0, 10.0],
//!     zs: &[0.0, 10.0],
//!     us: &[0.0, 1.0],
//!     vs: &[0.0, 1.0],
//!     heights: &[0.0, 2.0, 0.0, 2.0],
//!     normals: &[TerrainPatch::pack_normal([-0.196, 0.981, 0.0]); 4],
//!     ..TerrainPatch::default()
//! }
//! .to_bytes()?;
//!
//! let terrain = TerrainView::open(&bytes)?;
//! assert_eq!(terrain.height_at(5.0, 3.0), Some(1.0));
//! # Ok::<(), openacre_mesh_core::stored::StoredError>(())
//! ```

mod collision;
pub(crate) mod columns;
mod drawing;
mod materials;
mod mesh;
mod props;
mod shapes;
mod terrain;
#[cfg(test)]
mod tests;

pub use collision::{Body, CollisionView, Ground};
pub use columns::StoredError;
pub use drawing::Drawing;
pub use materials::{MaterialEntry, MaterialsView, TextureEntry, TextureRole};
pub use mesh::{MeshPart, MeshView};
pub use props::{Prop, PropModel, PropsView};
pub use shapes::{Shape, ShapeKind, ShapesView};
pub use terrain::{FreeTriangles, PaintLayer, Surface, TerrainPatch, TerrainView};

// These serve the baker and the stored forms of Openacre's other crates.
#[doc(hidden)]
pub use {
    collision::write_collision,
    columns::{Form, Span},
    materials::write_materials,
    mesh::MeshAsset,
    props::write_props,
    shapes::write_shapes,
};

/// The name of an asset: the hash of its bytes.
pub type AssetHash = [u8; 16];

#[cfg(target_endian = "big")]
compile_error!("stored forms are little-endian and are read in place");
