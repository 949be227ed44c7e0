//! World partition: grids, baked cells and the streaming scheduler. It knows no geometry.
//!
//! - A cell is a run of tagged sections. [`CellBuilder`] lays one out, and [`CellView`] reads it in place.
//! - [`WorldWriter`] stores cells and shared assets, incrementally and atomically. [`World`] reads
//!   them from a folder, from memory, or from your own [`Storage`].
//! - [`delta`] sends one revision of a cell as its difference from another.
//! - [`schedule::Scheduler`] decides what each client loads, under hard budgets.
//!   [`stream::Streamer`] adds reading ahead and verifying.
//!
//! ```
//! use openacre_worldpart::*;
//!
//! let grid = Grid::new("near", 64.0, 256.0);
//! let key = grid.key_at([70.0, 0.0, 10.0]).unwrap();
//! let writer = WorldWriter::in_memory(&MemoryStorage::new(), &[grid])?;
//! writer.write_block(&[(key, ContentHash::of(b"inputs"))], |_stale| {
//!     let bounds = Bounds { min: [64.0, 0.0, 0.0], max: [128.0, 5.0, 64.0] };
//!     let mut cell = CellBuilder::new(key, bounds.min, bounds);
//!     cell.section(*b"loot", 1, Channel::GAME, b"a sword".to_vec());
//!     cell.finish().map(|cell| vec![cell])
//! })?;
//! let world = writer.commit()?.world;
//!
//! assert_eq!(world.cell_id(key), "near.1.0");
//! let bytes = world.read_cell(world.find_cell(key)?.unwrap())?;
//! assert_eq!(CellView::new(&bytes)?.section(*b"loot").unwrap().bytes, b"a sword");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Reading and writing fail with a [`WorldError`], which names the file and the byte. The scheduler
//! refuses an input with an [`InputError`]. The limits are constants of [`Grid`], [`Layer`] and [`CellView`].
//!
//! | Feature | Adds |
//! |---|---|
//! | `write` | Building cells, and writing worlds and patches |
//! | `stream` | The `schedule`, `stream` and `worst_case` modules |
//!
//! Both are on by default. A game that only reads cells needs neither.

#[cfg(target_endian = "big")]
compile_error!("baked worlds are little-endian, and are read in place");

mod asset;
mod blob;
mod cell;
#[cfg(feature = "write")]
mod cell_builder;
mod channel;
mod codec;
mod completeness;
pub mod delta;
mod entity;
mod error;
pub mod file_names;
mod grid;
mod index;
mod key;
mod layer;
mod layout;
mod lock;
mod observer;
mod packed_asset;
mod records;
mod report;
#[cfg(feature = "stream")]
pub mod schedule;
mod storage;
#[cfg(feature = "stream")]
pub mod stream;
mod verify;
mod world;
#[cfg(feature = "stream")]
pub mod worst_case;
#[cfg(feature = "write")]
mod writer;

pub use asset::{AssetRef, FinerLevel};
pub use blob::{Blob, WeakBlob};
pub use cell::{CellView, Section, Tag};
#[cfg(feature = "write")]
pub use cell_builder::{BuiltCell, CellBuilder};
pub use channel::{Channel, Channels, UnknownChannel};
pub use completeness::Completeness;
pub use entity::{EntitiesView, Entity};
pub use error::{FormatError, InputError, WorldError};
pub use grid::{Grid, GridError};
pub use index::{Block, BlockId, CellRef};
pub use key::{BlockKey, CellKey, NameId};
pub use layer::{Layer, LayerState};
pub use layout::{StoredSection, select_channels, stored_sections, unpack};
pub use lock::HeldLock;
pub use observer::{Observer, Shape, Target};
pub use openacre_sections::{Bounds, ContentHash};
pub use packed_asset::unpack_asset;
pub use report::{Cause, Explanation, Swap};
pub use storage::{Extent, FolderStorage, MemoryStorage, Storage};
pub use verify::Verification;
pub use world::World;
#[cfg(feature = "write")]
pub use writer::{Collector, Commit, PatchSummary, WorldWriter, apply_patch, write_patch};
