//! The editable mesh, through the public API.

mod building;
mod editing;
mod output;
mod queries;
mod shapes;
