//! What a game is told.

use crossbeam::channel::Sender;
use openacre_protocol::{EntityAnswer, Fault};

use crate::{Asset, Cell};

/// Something for the game to do or know. Act on events in order.
///
/// Each cell goes `Load`, `Activate`, `Deactivate`, `Unload`, skipping the middle two if it leaves
/// early. That holds across reconnections too.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// Take this mesh or image; a load that needs it follows.
    Asset(Asset),
    /// Prepare this cell. It is not activated until the receipt is dropped.
    Load(Cell, Receipt),
    /// Show this cell.
    Activate(Cell, Receipt),
    /// Hide this cell.
    Deactivate(Cell, Receipt),
    /// Free this cell. It counts against the budget until the receipt is dropped.
    Unload(Cell, Receipt),
    /// Free this asset; no loaded cell needs it.
    DropAsset(Asset),
    /// The answer to [`Client::find_entity`](crate::Client::find_entity).
    Entity(EntityAnswer),
    /// A session has begun. Cells that are still wanted stay as they are.
    Connected,
    /// There is no session, for this reason. Loaded cells stay, and the client keeps trying.
    Disconnected(String),
    /// A wanted cell is damaged, or a request was refused.
    Error(Fault),
}

/// Drop it when the step is done. To finish a step over several frames, or on another thread, keep it.
///
/// A daemon drops a client that keeps one past its ack timeout, 60 s by default.
#[derive(Debug)]
pub struct Receipt {
    pub(crate) number: u64,
    pub(crate) done: Sender<u64>,
}

impl Drop for Receipt {
    fn drop(&mut self) {
        // With the client gone, there is no one to tell.
        _ = self.done.send(self.number);
    }
}
