//! The Openacre streaming daemon, as a library.
//!
//! A [`Server`] listens on TCP and local sockets, and tells each client which cells of a baked
//! [`World`] to load and unload. Only its inspector reads their geometry.
//!
//! ```
//! use openacre_streamd::{Server, Settings, World};
//!
//! # use openacre_streamd::worldpart::{Grid, MemoryStorage, WorldWriter};
//! # let grids = [Grid::new("near", 64.0, 256.0)];
//! # let baked = WorldWriter::in_memory(&MemoryStorage::new(), &grids)?.commit()?.world;
//! let world: World = baked; // such as `World::open("baked")?`
//! let mut settings = Settings::default();
//! settings.per_client.resident_bytes = Some(512 << 20);
//! let server = Server::bind(world, &["127.0.0.1:0".parse()?], &settings)?;
//! println!("listening on {}", server.addresses()[0]);
//! let running = server.spawn()?;
//! // ... play ...
//! running.stop()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Only starting and waiting can fail, with a [`ServerError`]. What a client does wrong is answered on
//! its own connection, and [`Settings`] has the limits. The default feature `cli` builds the `streamd`
//! program, and adds `Flags`, which gives a program of your own the same command line. Turn it off to
//! use only the library.

mod capacity;
mod error;
#[cfg(feature = "cli")]
mod flags;
mod follower;
mod handle;
mod history;
mod http;
mod inspector;
mod listener;
mod metrics;
mod pace;
mod peer;
mod server;
mod settings;
mod site;
mod supplement;
#[cfg(feature = "cli")]
mod tokens;

pub use error::ServerError;
#[cfg(feature = "cli")]
pub use flags::{EditFlags, Flags, TicketKeyFlag, TraceFlag};
pub use handle::Handle;
pub use openacre_protocol::{Address, edit, ticket};
pub use openacre_worldpart::{self as worldpart, World};
pub use server::{Running, Server};
pub use settings::Settings;
pub use supplement::{Answer, Question, Supplement};
