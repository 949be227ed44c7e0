//! Wavefront OBJ, with its MTL material libraries.

mod definition;
mod library_reader;
mod library_writer;
pub(super) mod map;
mod objects;
mod reader;
mod smoothing;
pub(super) mod textures;
mod writer;

pub(super) use reader::read;
pub(super) use writer::write;
