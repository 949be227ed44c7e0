//! What stands behind a client: a socket to a daemon, or the daemon's logic in this process.

#[cfg(feature = "in-process")]
pub(crate) mod in_process;
#[cfg(feature = "remote")]
pub(crate) mod remote;

use std::time::Duration;

use openacre_protocol::{ClientMessage, ErrorCode, Fault, ServerMessage, Welcome};
use openacre_worldpart::{Blob, Channels, Extent, World, WorldError, unpack, unpack_asset};

/// What a link tells its client. Loads and assets have their `data` filled in, or else an error has
/// come just before them.
pub(crate) enum Incoming {
    Connected(Welcome),
    Message(ServerMessage),
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    Lost(ErrorCode, String),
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

    /// Returns whether this link is one that can be given a world.
    fn set_world(&mut self, _world: World) -> bool {
        false
    }

    /// A link with no thread does a bounded amount of its work here.
    fn work(&mut self) {}

    fn work_due_in(&self) -> Option<Duration> {
        None
    }
}

/// Gives a load or an asset its bytes, decoded. On a failure it is left with none.
pub(crate) fn fetch_data(
    message: &mut ServerMessage,
    channels: Channels,
    fetch: impl FnOnce(Extent) -> Result<Blob, WorldError>,
) -> Result<(), Fault> {
    let (extent, data, hash, cell) = match message {
        ServerMessage::Load(load) => (load.extent(), &mut load.data, load.hash, Some(&load.cell)),
        ServerMessage::Asset(asset) => (asset.extent(), &mut asset.data, asset.hash, None),
        _ => return Ok(()),
    };
    let stored = match (data.take(), extent) {
        (Some(stored), _) => stored,
        (None, Some(extent)) => fetch(extent)?,
        (None, None) => {
            let message = "the daemon named a file that is no part of its world";
            return Err(Fault::new(ErrorCode::BadMessage, message));
        }
    };
    *data = Some(match cell {
        Some(id) => unpack(stored, channels)
            .map_err(|cause| Fault::new(ErrorCode::Damaged, format!("cell {id}: {cause}")))?,
        None => unpack_asset(stored, hash)
            .map_err(|cause| Fault::new(ErrorCode::Damaged, format!("asset {hash}: {cause}")))?,
    });
    Ok(())
}
