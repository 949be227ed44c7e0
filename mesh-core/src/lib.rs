//! Meshes, heightfields and their file formats.
