//! The editable mesh, through the public API.

mod building;
mod editing;
mod queries;
mod shapes;
