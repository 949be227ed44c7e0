//! As much of HTTP and WebSocket as the daemon needs.

mod acceptor;
mod message;
pub(crate) mod websocket;

use std::time::Duration;

pub(crate) use acceptor::Acceptor;
pub(crate) use message::{Request, Response};
pub(crate) use websocket::SocketBuffers;

/// For a whole request to arrive, for the server to answer, and for each write.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(3);
