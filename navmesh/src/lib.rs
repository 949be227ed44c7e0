//! Navigation meshes for flat worlds and planets.

mod gravity;
mod space;
pub mod tile;

pub use gravity::Gravity;
pub use openacre_mesh_core::stored::StoredError;
pub use tile::{Tile, TileId};
