//! Bakes a world's terrain, props, foliage and navigation into grid cells.
//!
//! A [`WorldSource`] describes the world, and [`bake`] turns it into a [`World`](worldpart::World).
//! Each kind of content implements [`cell::Content`], and so can a game's own data. The same inputs
//! give the same bytes at any thread count, in any folder, and after any earlier bakes.
//!
//! ```
//! use openacre_baker::source::{Entity, Grid};
//! use openacre_baker::worldpart::MemoryStorage;
//! use openacre_baker::{BakeSettings, NoEdits, Output, WorldSource, bake};
//!
//! let mut source = WorldSource::default();
//! source.grids.push(Grid::new("near", 64.0, 256.0));
//! source.entities.push(Entity::new("start", "spawn", [20.0, 0.0, 90.0]));
//! source.entities.push(Entity::new("exit", "trigger", [200.0, 0.0, 90.0]));
//!
//! let (storage, settings) = (MemoryStorage::default(), BakeSettings::default());
//! assert_eq!(bake(&source, Output::Memory(&storage), &settings, &NoEdits)?.rebuilt, 2);
//!
//! source.entities[0].position[0] += 1.0;
//! assert_eq!(bake(&source, Output::Memory(&storage), &settings, &NoEdits)?.rebuilt, 1);
//! # Ok::<(), openacre_baker::Error>(())
//! ```
//!
//! This crate knows nothing of journals. `openacre-live` implements [`Edits`] on top of the modules
//! [`terrain`], [`props`] and [`foliage`], and `openacre::bake` joins the two.

pub mod assets;
mod bake;
mod cache;
pub mod cell;
mod error;
mod fingerprint;
pub mod foliage;
pub mod grids;
pub mod hlod;
mod inputs;
pub mod navigation;
mod parallel;
pub mod props;
mod settings;
mod shards;
pub mod source;
pub mod spatial_hash;
pub mod spill;
mod splines;
pub mod terrain;
mod warnings;

pub use bake::{Baked, Edits, NoEdits, WorldState, bake, with_foliage};
pub use cache::{Cache, CacheLocation, CacheUse};
pub use error::{Error, Fault, Place};
pub use fingerprint::Fingerprint;
pub use inputs::{Inputs, Output};
pub use openacre_worldpart as worldpart;
pub use settings::{BakeSettings, Progress};
pub use shards::{Shard, bake_shard, merge};
pub use source::WorldSource;
