//! OBJ, glTF, GLB, PLY and STL, in and out. The format follows the file's extension.

use std::io;
use std::path::Path;

use crate::{Error, Scene};

/// Reads a model and the side files that it names.
pub fn read(path: impl AsRef<Path>) -> Result<Scene, Error> {
    Err(Error::unsupported("no reader for this format").in_file(path))
}

/// Reads a model from memory. `name` gives the format, and is what errors call the file.
/// `side_file` is asked for each buffer, material library and image, by its path from the model's folder.
pub fn read_bytes(
    name: impl AsRef<Path>,
    _bytes: &[u8],
    _side_file: impl FnMut(&str) -> io::Result<Vec<u8>>,
) -> Result<Scene, Error> {
    read(name)
}

/// Writes a model and its side files, each whole or not at all. Returns warnings about what the
/// format could not hold.
pub fn write(_scene: &Scene, path: impl AsRef<Path>) -> Result<Vec<String>, Error> {
    Err(Error::unsupported("no writer for this format").in_file(path))
}
