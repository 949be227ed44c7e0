//! Reading, writing and drawing assets through the public API, on inputs that the tests make.

mod conversion;
mod damage;
#[cfg(feature = "draco")]
mod draco;
mod elevation;
#[cfg(feature = "fbx")]
mod fbx;
#[cfg(feature = "fbx")]
mod fbx_file;
mod files;
mod geotiff;
mod gltf;
mod gltf_fidelity;
mod heightmaps;
mod meshes;
#[cfg(feature = "meshopt")]
mod meshopt;
mod mtl;
mod obj;
#[cfg(feature = "exr")]
mod openexr;
mod ply_and_stl;
mod polygons;
mod preview;
mod samples;
mod side_files;
mod tiff_file;
mod weights;
#[cfg(feature = "zstd")]
mod zstd;
