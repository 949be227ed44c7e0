//! Streams an Openacre world into a game, from a daemon or in-process.
//!
//! Place observers with [`Client::set_observer`], and once a frame act on the [`Event`]s that
//! [`Client::poll`] returns. Neither ever blocks. A loaded [`Cell`] is read in place, with no copy.
//!
//! ```
//! use openacre_client::{Client, Event, Settings, World};
//!
//! # use openacre_client::worldpart::{Grid, MemoryStorage, WorldWriter};
//! # let grids = [Grid::new("near", 64.0, 256.0)];
//! # let baked = WorldWriter::in_memory(&MemoryStorage::new(), &grids)?.commit()?.world;
//! let world: World = baked; // such as `World::open("baked")?`
//! let mut client = Client::in_process(world, &Settings::default())?;
//! loop {
//!     client.set_observer("player", [100.0, 0.0, 250.0])?;
//!     for event in client.poll() {
//!         match event {
//!             Event::Activate(cell, _) => println!("draw {} props", cell.drawing()?.props.len()),
//!             Event::Deactivate(cell, _) => println!("hide {}", cell.id()),
//!             _ => {}
//!         }
//!     }
//!     if client.is_ready() {
//!         break;
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Client::in_process`] needs no daemon: it works over a folder, over your own [`Storage`], and if you
//! wish with no threads. [`Client::connect`] gives the same client from a daemon's [`Address`].
//!
//! A lost connection, a damaged cell or a refused request arrives as an [`Event`], and streaming goes
//! on. [`Settings`] has the budgets.
//!
//! | Feature | Adds |
//! |---|---|
//! | `remote` | `Client::connect`, to a daemon |
//! | `in-process` | `Client::in_process`, with no daemon |
//! | `mesh` | Views of a cell's terrain, props, materials and collision, and of meshes and textures |
//! | `foliage` | Views of its plants, grass and trunks, `drawing`: what a camera should draw, and `collision`: rays and sweeps |
//! | `navigation` | `Navigation`: a navmesh that follows the active cells |
//!
//! All are on by default.

// With neither way to make a client, only the types are of use.
#![cfg_attr(not(any(feature = "remote", feature = "in-process")), allow(dead_code))]

mod cell;
mod client;
#[cfg(feature = "foliage")]
pub mod collision;
#[cfg(feature = "foliage")]
pub mod drawing;
mod event;
mod link;
mod mirror;
#[cfg(feature = "navigation")]
mod navigation;
mod observers;
mod readiness;
mod resumption;
mod settings;

pub use cell::{Asset, Cell};
pub use client::Client;
pub use event::{Event, Receipt};
#[cfg(feature = "navigation")]
pub use navigation::Navigation;
pub use observers::ObserverError;
#[cfg(feature = "foliage")]
pub use openacre_foliage as foliage;
#[cfg(feature = "mesh")]
pub use openacre_mesh_core::{self as mesh_core, stored};
#[cfg(feature = "navigation")]
pub use openacre_navmesh as navmesh;
pub use openacre_protocol::{
    Address, ClientFindings, EntityAnswer, ErrorCode, Explain, Explained, Fault, FoundEntity,
    ObserverState, Proposal, Synced, Welcome, edit,
};
#[cfg(feature = "mesh")]
pub use openacre_textures as textures;
pub use openacre_worldpart::{
    self as worldpart, Blob, Bounds, Cause, CellView, Channel, Channels, ContentHash, EntitiesView,
    Entity, Explanation, LayerState, Observer, Shape, Storage, Swap, Target, World,
};
pub use settings::{Delivery, Settings};
