//! Bakes terrain, props and foliage into cells that a game can stream, and looks into the result.
//!
//! A [`WorldSource`] describes a world; read it from a world file, or build it in code. [`bake`](bake())
//! turns it into a folder, and [`bake_in_memory`] needs no file at all. Either gives a [`World`] to
//! [`inspect`], [`verify`](World::verify), [`export`] or stream.
//!
//! ```
//! use openacre::mesh_core::{Heightfield, Samples};
//! use openacre::source::{Entity, Grid, Input, Terrain};
//! use openacre::{BakeSettings, MemoryStorage, WorldSource};
//!
//! let slope = (0..65 * 65).map(|sample| sample % 65).collect();
//! let mut terrain = Terrain::new(Input::memory(Heightfield::new(65, 65, Samples::U16(slope))?));
//! terrain.spacing = Some([2.0, 2.0]);
//! let mut start = Entity::new("start", "spawn", [20.0, 0.0, 90.0]);
//! start.on_ground = true;
//!
//! let mut source = WorldSource::default();
//! source.grids.push(Grid::new("near", 64.0, 256.0));
//! source.terrain = Some(terrain);
//! source.entities.push(start);
//!
//! let storage = MemoryStorage::default();
//! let world = openacre::bake_in_memory(&source, &storage, &BakeSettings::default())?.world;
//! assert_eq!(world.cell_count(), 4);
//! let (start, cell) = world.find_entity("start")?.expect("it was baked");
//! assert_eq!((start.position[1], world.cell_id(cell).as_str()), (10.0, "near.0.1"));
//!
//! // Only what changed is built again.
//! source.entities[0].position[0] += 1.0;
//! assert_eq!(openacre::bake_in_memory(&source, &storage, &BakeSettings::default())?.rebuilt, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An [`Error`] names the file, the line and the key. Each field of [`source`] states its own limits.
//! [`live`] edits a world while it is served, and [`baker::cell::Content`] adds a game's own data to cells.
//!
//! The default feature `cli` builds the `openacre` command. Turn it off to use only the library.

mod bake;
pub mod bench;
pub mod budget;
pub mod demo;
pub mod export;
pub mod inspect;
pub mod navigation;
mod picture;
mod resting;
mod starter;

pub use bake::{bake, bake_in_memory, bake_shard, with_foliage};
pub use openacre_baker as baker;
pub use openacre_baker::{
    BakeSettings, Baked, CacheLocation, CacheUse, Error, Place, Progress, Shard, WorldSource,
    merge, source,
};
pub use openacre_foliage as foliage;
pub use openacre_live as live;
pub use openacre_mesh_core as mesh_core;
pub use openacre_navmesh as navmesh;
pub use openacre_ops as ops;
pub use openacre_protocol::edit;
pub use openacre_worldpart as worldpart;
pub use openacre_worldpart::{MemoryStorage, World};
pub use starter::write_starter;
