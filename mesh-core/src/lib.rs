//! Meshes, heightfields and their file formats.

mod attribute;
mod bounds;
mod error;
mod heightfield;
mod indexed_mesh;
mod material;
mod normals;
mod raster;
mod render_mesh;
mod scene;
#[cfg(any(feature = "formats", feature = "preview"))]
mod srgb;
pub mod stored;

#[cfg(feature = "files")]
pub mod files;
#[cfg(feature = "formats")]
pub mod formats;
#[cfg(feature = "heightmaps")]
pub mod heightmap;
pub mod matrix;
#[cfg(feature = "preview")]
pub mod preview;

pub use attribute::Attribute;
pub use bounds::Bounds;
pub use error::{Error, ErrorKind};
pub use heightfield::{Heightfield, Samples};
pub use indexed_mesh::IndexedMesh;
pub use material::{AlphaMode, Filter, Image, Material, Sampler, Texture, UvTransform, Wrap};
pub use matrix::Matrix;
pub use raster::Raster;
pub use render_mesh::{RenderMesh, RenderPart};
pub use scene::{Node, Scene};
