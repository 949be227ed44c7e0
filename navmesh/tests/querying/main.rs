//! Queries, on tiles made from polygons that the tests lay out themselves.

mod levels;
mod oracle;
mod paths;
