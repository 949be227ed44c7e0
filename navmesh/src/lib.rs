//! Navigation meshes for flat worlds and planets.

#[cfg(feature = "build")]
pub mod build;
mod error;
mod gravity;
mod mesh;
mod query;
mod space;
pub mod tile;

pub use error::NavError;
pub use gravity::Gravity;
pub use mesh::{Location, NavMesh, PolygonInfo, PolygonRef};
pub use openacre_mesh_core::stored::StoredError;
pub use query::{Filter, Hit, LinkCrossing, Outcome, Path, PathOptions, Scratch, Walk, Wall};
pub use tile::{Tile, TileId};
