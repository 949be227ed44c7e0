//! Wavefront OBJ, with its MTL material libraries.

mod library;
mod objects;
mod reader;
mod writer;

pub(super) use reader::read;
pub(super) use writer::write;
