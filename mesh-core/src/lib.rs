//! Meshes, heightfields and their file formats.
//!
//! A model file reads as a [`Scene`]: [`IndexedMesh`]es, [`Material`]s, [`Image`]s, and the [`Node`]s
//! that place them. A heightmap reads as a [`Heightfield`], and a weight map as a [`Raster`]. All are
//! plain data. Space is right-handed, +Y up, in metres. [`stored`] is `openacre-sections`, which has the
//! forms that baked cells hold.
//!
//! ```
//! # #[cfg(feature = "formats")] {
//! use openacre_mesh_core::formats;
//!
//! // One concave face, shaped like an L.
//! let obj = "v 2 0 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nf 1 2 3 4 5 6\n";
//! let no_side_files = |_: &str| Err(std::io::ErrorKind::NotFound.into());
//! let scene = formats::read_bytes("floor.obj", obj.as_bytes(), no_side_files)?;
//!
//! let mesh = scene.flatten()?;
//! assert_eq!((mesh.triangles.len(), mesh.polygon_count(), mesh.area()), (4, 1, 3.0));
//!
//! let glb = formats::encode(&scene, "floor.glb")?;
//! assert!(glb.bytes.starts_with(b"glTF"));
//! # }
//! # Ok::<(), openacre_mesh_core::Error>(())
//! ```
//!
//! | Feature | Module | Adds |
//! |---|---|---|
//! | `formats` | `formats` | OBJ, glTF, GLB, PLY and STL, in and out |
//! | `heightmaps` | `heightmap` | PNG, RAW, SRTM and GeoTIFF heights; weight maps and masks |
//! | `preview` | `preview` | Pictures of models, drawn by `openacre-render` |
//! | `draco`, `meshopt` | `formats` | Reading glTF with that compression |
//! | `fbx` | `formats` | Reading FBX; it needs a C compiler |
//! | `exr`, `zstd` | `heightmap` | OpenEXR; TIFF with ZSTD compression |
//!
//! The first three are on by default. A game that only reads baked cells needs none of them.
//!
//! Files and arrays fail with an [`Error`], which names the file, the place and the cause. An edit
//! fails with a [`MeshError`], and a stored form with a [`stored::StoredError`]. A mesh has at most
//! [`IndexedMesh::MAX_ELEMENTS`] triangles, and a heightfield [`Heightfield::MAX_SAMPLES`] samples.

mod attribute;
mod curve;
mod disjoint_sets;
mod error;
#[cfg(feature = "formats")]
pub mod formats;
#[cfg(feature = "formats")]
mod glass;
mod heightfield;
mod heightfield_edits;
#[cfg(feature = "heightmaps")]
pub mod heightmap;
mod indexed_mesh;
mod material;
pub mod matrix;
pub mod mesh;
mod motion;
mod normals;
#[cfg(any(feature = "formats", feature = "preview"))]
mod pixels;
pub mod polygon;
#[cfg(feature = "preview")]
pub mod preview;
mod raster;
mod render_mesh;
mod scene;

pub use attribute::Attribute;
pub use curve::{curve_point, curve_through};
pub use disjoint_sets::DisjointSets;
pub use error::{Error, ErrorKind, write_error_location};
pub use heightfield::{Heightfield, Samples};
pub use indexed_mesh::{IndexedMesh, Shading};
pub use material::{Image, Material, MaterialExtension, Texture};
pub use matrix::Matrix;
pub use mesh::{CornerId, EdgeId, Mesh, MeshError, TriangleId, VertexId};
pub use motion::{
    AnimatedProperty, Animation, AnimationChannel, Interpolation, JointWeights, MorphTarget, Skin,
    heaviest_joints,
};
pub use openacre_sections::{
    self as stored, AlphaMode, Bounds, Filter, Sampler, UvTransform, Wrap,
};
pub use raster::Raster;
pub use render_mesh::{RenderMesh, RenderPart};
pub use scene::{Collider, Metadata, Node, Scene};
