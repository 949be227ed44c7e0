//! The Stanford polygon format, as text and in both byte orders.

mod header;
mod points;
mod reader;
mod rows;
mod writer;

pub use points::read_ply_vertices;
pub(super) use reader::read;
pub(super) use writer::write;
