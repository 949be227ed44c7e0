//! Navigation meshes for flat worlds and planets.

#[cfg(feature = "build")]
pub mod build;
mod coarse;
mod corridor;
mod crowd;
#[cfg(feature = "detour")]
pub mod detour;
#[cfg(feature = "draw")]
pub mod draw;
mod error;
mod gravity;
mod mesh;
mod query;
mod shelf;
mod space;
pub mod tile;

pub use coarse::{CoarseGraph, CoarseRoute, TileSummary};
pub use corridor::{Corner, Corridor};
pub use crowd::{Activity, Agent, AgentId, Crowd, Walker};
pub use error::NavError;
pub use gravity::Gravity;
pub use mesh::{Location, NavMesh, PolygonInfo, PolygonRef};
pub use openacre_mesh_core::stored::StoredError;
pub use query::{Filter, Hit, LinkCrossing, Outcome, Path, PathOptions, Scratch, Walk, Wall};
pub use tile::{Tile, TileId};
