//! What can stop a server.

use std::io;

use openacre_protocol::Address;

/// A server could not start, or could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// The address is taken, not this machine's, or not allowed.
    #[error("cannot listen on {address}: {cause}")]
    #[non_exhaustive]
    Listen {
        /// As it was given.
        address: Address,
        /// What the system said.
        cause: io::Error,
    },
    /// Other machines could connect, and no token is set.
    #[error(
        "{address} is not a loopback address, so it needs a token; set OPENACRE_TOKEN or pass --token-file"
    )]
    #[non_exhaustive]
    NeedsToken {
        /// As it was given.
        address: Address,
    },
    /// The system refused a thread, a poll or a signal handler.
    #[error("the server failed: {0}")]
    System(#[from] io::Error),
    /// A token is empty, and so would let everyone in; or the operator's is also the players'.
    #[error("{0}")]
    BadToken(&'static str),
}
