//! What stands behind a client: a socket to a daemon, or the daemon's logic in this process.

#[cfg(feature = "in-process")]
pub(crate) mod in_process;
#[cfg(feature = "remote")]
pub(crate) mod remote;

use std::time::Duration;

use openacre_protocol::{ClientMessage, ServerMessage, Welcome};

/// What a link tells its client. Loads and assets always have their `data` filled in.
pub(crate) enum Incoming {
    Connected(Welcome),
    Message(ServerMessage),
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    Lost(String),
}

/// One poll's messages.
pub(crate) struct Batch {
    /// The session that they are for, counted from 1.
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    pub(crate) session: u64,
    pub(crate) messages: Vec<ClientMessage>,
}

pub(crate) trait Link: Send {
    fn send(&mut self, batch: Batch);

    /// A link with no thread does a bounded amount of its work here.
    fn work(&mut self) {}

    fn work_due_in(&self) -> Option<Duration> {
        None
    }
}
