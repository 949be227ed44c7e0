//! The Stanford polygon format, as text and in both byte orders.

mod header;
mod reader;
mod writer;

pub(super) use reader::read;
pub(super) use writer::write;
