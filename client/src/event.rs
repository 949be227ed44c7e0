//! What a game is told.

use crossbeam::channel::Sender;
use openacre_protocol::{
    EntityAnswer, Explained, Fault, ObserverState, Proposal,
    edit::{EditList, Edited},
};
use openacre_worldpart::{ContentHash, Swap};

use crate::{Asset, Cell};

/// Something for the game to do or know. Act on events in order.
///
/// Each cell goes `Load`, `Activate`, `Deactivate`, `Unload`, skipping the middle two if it leaves
/// early, and repeating them if it is hidden for a while. That holds across reconnections too.
/// A swap of revisions, or of a proxy and its cells, always comes whole within one poll.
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
    /// Take this finer level of the asset [`Asset::level_of`], such as a texture's next mip. An asset's
    /// levels come in order, from 1 up.
    Level(Asset),
    /// Free this level, which is its asset's finest. It no longer counts against the budget.
    DropLevel(Asset),
    /// The answer to [`Client::find_entity`](crate::Client::find_entity).
    Entity(EntityAnswer),
    /// The answer to [`Client::explain`](crate::Client::explain).
    Explained(Explained),
    /// An edit is durable. One that is refused gives an [`Event::Error`] that names it.
    Edited(Edited),
    /// The answer to [`Client::list_edits`](crate::Client::list_edits).
    Edits(EditList),
    /// A player's edit waits for [`Client::give_verdict`](crate::Client::give_verdict).
    Proposal(Proposal),
    /// An observer has become ready or blocked, or is no longer. For one that only loads, `ready`
    /// says that the teleport can go ahead.
    Observer(ObserverState),
    /// The world has a new revision, with this hash. The cells that changed follow.
    Revised(ContentHash),
    /// The world is not the one in [`Settings::world`](crate::Settings::world). Streaming goes on.
    #[non_exhaustive]
    WorldMismatch {
        /// What the game asked for.
        expected: ContentHash,
        /// What is served.
        found: ContentHash,
    },
    /// A session has begun. Cells that are still wanted stay as they are.
    Connected,
    /// There is no session, for this reason. Loaded cells stay, and the client keeps trying.
    /// [`Client::disconnect_code`](crate::Client::disconnect_code) gives the reason to a program.
    Disconnected(String),
    /// A wanted cell is damaged, or a request was refused. Its `code` tells which, and why.
    Error(Fault),
}

/// Drop it when the step is done. To finish a step over several frames, or on another thread, keep it.
///
/// A daemon drops a client that keeps one past its ack timeout, 60 s by default.
#[derive(Debug)]
pub struct Receipt {
    pub(crate) number: u64,
    pub(crate) swap: Option<Swap>,
    pub(crate) failure: Option<String>,
    pub(crate) done: Sender<Done>,
}

/// A receipt's number, and why its step failed, if it did.
pub(crate) type Done = (u64, Option<String>);

impl Receipt {
    /// The swap that this step is part of.
    pub fn swap(&self) -> Option<Swap> {
        self.swap
    }

    /// Says that a load could not be carried out. The cell is unloaded, and offered again after a
    /// wait that doubles each time. For any other step it is the same as dropping the receipt.
    pub fn fail(mut self, reason: impl Into<String>) {
        self.failure = Some(reason.into());
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        // With the client gone, there is no one to tell.
        _ = self.done.send((self.number, self.failure.take()));
    }
}
