//! The Openacre streaming daemon, as a library.
//!
//! A [`Server`] listens on TCP and local sockets, and tells each client which cells of a baked
//! [`World`](openacre_worldpart::World) to load and unload. It knows no geometry.
//!
//! ```no_run
//! use openacre_streamd::{Server, Settings};
//! use openacre_worldpart::World;
//!
//! let mut settings = Settings::default();
//! settings.per_client.resident_bytes = Some(512 << 20);
//! let server = Server::bind(World::open("baked")?, &["127.0.0.1:0".parse()?], &settings)?;
//! println!("listening on {}", server.addresses()[0]);
//! let running = server.spawn()?;
//! // ... play ...
//! running.stop()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
mod peer;
mod server;
mod settings;

pub use error::ServerError;
#[cfg(feature = "cli")]
pub use flags::{EditFlags, Flags, TraceFlag};
pub use handle::Handle;
pub use inspector::{Answer, Question, Supplement};
pub use openacre_protocol::Address;
pub use server::{Running, Server};
pub use settings::Settings;
