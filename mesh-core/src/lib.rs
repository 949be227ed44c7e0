//! Meshes, heightfields and their file formats.

pub mod stored;
