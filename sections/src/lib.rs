//! The stored forms of what a cell draws and collides with. Each has a writer, for a baker, and a
//! view that reads it in place, for a game.
//!
//! ```
//! use openacre_sections::{TerrainPatch, TerrainView};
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
//! # Ok::<(), openacre_sections::StoredError>(())
//! ```
//!
//! | Form | Stored as | Writer | View |
//! |---|---|---|---|
//! | Terrain patch | cell section | [`TerrainPatch`] | [`TerrainView`] |
//! | Prop instances | cell section | [`write_props`] | [`PropsView`] |
//! | Impostors | cell section | [`write_impostors`] | [`ImpostorsView`] |
//! | Material table | cell section | [`write_materials`] | [`MaterialsView`] |
//! | Mesh | asset | [`MeshAsset`] | [`MeshView`] |
//! | Heightfield and bodies | cell section | [`write_collision`] | [`CollisionView`] |
//! | A body's shapes | asset | [`write_shapes`] | [`ShapesView`] |
//!
//! A baker adds the bytes to a cell under the view's `TAG` and `VERSION`. A [`Form`] is the frame
//! that all of these share, and frames a section of your own too.
//!
//! [`Drawing`] opens all of a cell's drawing sections at once. Opening takes the same time at any size and
//! copies nothing. Malformed bytes give a [`StoredError`], never a panic. The bytes must start at
//! an address that is a multiple of 4, as cell sections and assets do.
//!
//! The feature `serde` adds `Serialize` and `Deserialize` for [`Bounds`], and `codec` adds the module
//! that compresses the forms.

mod bounds;
#[cfg(feature = "codec")]
pub mod codec;
mod collision;
mod drawing;
mod frame;
mod hash;
mod impostor;
pub mod lattice;
mod materials;
mod mesh;
mod prefetch;
mod props;
mod sampler;
mod shapes;
mod terrain;

pub use bounds::{Bounds, BoxMesh};
pub use collision::{Body, CollisionView, Ground, write_collision};
pub use drawing::Drawing;
pub use frame::{Form, Span, StoredError};
pub use hash::{ContentHash, ContentHasher, ParseHashError};
pub use impostor::{
    Frame, Impostor, ImpostorEntry, ImpostorShader, ImpostorsView, Language, write_impostors,
};
pub use materials::{
    AlphaMode, MaterialEntry, MaterialsView, TextureEntry, TextureRole, write_materials,
};
pub use mesh::{MeshAsset, MeshLod, MeshPart, MeshView, PIXEL_ANGLE};
pub use prefetch::prefetch;
pub use props::{Prop, PropModel, PropsView, write_props};
pub use sampler::{Filter, Sampler, UvTransform, Wrap};
pub use shapes::{Shape, ShapeKind, ShapesView, write_shapes};
pub use terrain::{FreeTriangles, PaintLayer, Surface, TerrainPatch, TerrainView};

#[cfg(target_endian = "big")]
compile_error!("stored forms are little-endian and are read in place");
