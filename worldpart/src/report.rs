//! What a client is told about its cells, beside their steps.

use serde::{Deserialize, Serialize};

use crate::LayerState;

/// Marks deactivations and activations that belong together, so that a game applies them in one
/// frame. They come one after another, the deactivations first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Swap {
    /// Counts up from 1 for each client.
    pub id: u64,
    /// How many decisions it has.
    pub size: u64,
}

impl Swap {
    /// The swap with this id, of `size` decisions.
    pub fn new(id: u64, size: u64) -> Self {
        Self { id, size }
    }
}

/// The one thing that decides where a cell stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// It is active, since an observer wants it or its grid is always loaded.
    InRange,
    /// It is active, since it replaced a proxy together with a sibling that is in range.
    Sibling,
    /// It has left the range, and stays until its delay has passed or its proxy has come.
    Leaving,
    /// It is a proxy, held but hidden, and its children are shown.
    Replaced,
    /// It is loaded, and only observers that do not activate want it.
    Preloaded,
    /// Its layer is loaded but not active.
    LayerInactive,
    /// Its layer is unloaded.
    LayerUnloaded,
    /// It has nothing in the client's channels, or is a proxy and the client does not render.
    Channels,
    /// No observer is near enough.
    OutOfRange,
    /// The resident budget is spent on better cells.
    Budget,
    /// It is damaged, or larger than a limit on bytes in flight or per tick.
    Refused,
    /// The client failed to load it, and the next try is not yet due.
    Failed,
    /// It waits for the disk, behind any better cells.
    Disk,
    /// It waits for a limit on loads in flight or per tick, or for unloads to be acked.
    Throttled,
    /// It has been sent, and the client has not acked that.
    Client,
    /// It is loaded, and waits for its siblings, or for the rest of a new revision.
    Swap,
    /// The world has no such cell.
    Absent,
    /// The part of the index that lists it cannot be read.
    Index,
    /// A cause that a later release has sent.
    #[serde(other)]
    Unknown,
}

/// Where one cell stands with one client.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The cell's id.
    pub cell: String,
    /// Whether the client holds it, and whether it is active.
    pub state: LayerState,
    /// Why, for a program.
    pub cause: Cause,
    /// Why, for a person.
    pub reason: String,
    /// What would change that.
    pub remedy: String,
}

impl Explanation {
    /// With no reason or remedy yet.
    pub fn new(cell: impl Into<String>, state: LayerState, cause: Cause) -> Self {
        Self {
            cell: cell.into(),
            state,
            cause,
            reason: String::new(),
            remedy: String::new(),
        }
    }
}
