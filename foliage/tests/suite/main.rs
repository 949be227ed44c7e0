//! The crate's tests, as one program.

#[cfg(feature = "blosc")]
mod compressed;
mod drawing;
mod editing;
mod errors;
mod files;
mod gltf_ids;
mod packed;
mod queries;
mod rules;
mod samples;
mod scattering;
