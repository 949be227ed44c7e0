//! World partition: grids, baked cells and the streaming scheduler.

#[cfg(target_endian = "big")]
compile_error!("baked worlds are little-endian, and are read in place");

mod asset;
mod blob;
mod bounds;
mod cell;
#[cfg(feature = "write")]
mod cell_builder;
mod entity;
mod error;
mod grid;
mod hash;
mod index;
mod key;
mod records;
#[cfg(feature = "stream")]
pub mod schedule;
mod storage;
#[cfg(feature = "stream")]
pub mod stream;
mod verify;
mod world;
#[cfg(feature = "write")]
mod writer;

pub use asset::AssetRef;
pub use blob::Blob;
pub use bounds::Bounds;
pub use cell::{CellView, Channel, Section, Tag};
#[cfg(feature = "write")]
pub use cell_builder::{BuiltCell, CellBuilder};
pub use entity::{EntitiesView, Entity};
pub use error::{FormatError, WorldError};
pub use grid::{Grid, GridError};
pub use hash::ContentHash;
pub use index::{Block, BlockId, CellRef};
pub use key::{BlockKey, CellKey, NameId};
pub use storage::{Extent, FolderStorage, MemoryStorage, Storage};
pub use verify::Verification;
pub use world::World;
#[cfg(feature = "write")]
pub use writer::{Commit, WorldWriter};
