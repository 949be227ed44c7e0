//! What the daemon says.

use openacre_worldpart::{
    Blob, Bounds, CellView, ContentHash, Explanation, Extent, Grid, Layer, Swap,
};
use serde::{Deserialize, Serialize};

use crate::{
    Fault,
    edit::{EditList, EditRequest, Edited},
    fields::data,
    form::messages,
    records,
};

messages! {
    /// A message from the daemon.
    // The limit leaves room for the largest cell in base64.
    ServerMessage, at most CellView::MAX_BYTES / 2 * 3; {
        /// The answer to [`Hello`](crate::Hello).
        1 "welcome" Welcome(Welcome),
        /// Take a cell's bytes, then ack.
        2 "load" Load(Load),
        /// Show a loaded cell, then ack.
        3 "activate" Activate(Change),
        /// Hide a cell, then ack.
        4 "deactivate" Deactivate(Change),
        /// Free a cell, then ack. Before the load's ack, it cancels the load.
        5 "unload" Unload(Change),
        /// Take an asset that the next load needs, or a finer level of one.
        6 "asset" Asset(Asset),
        /// Free an asset, or a finer level of one.
        7 "drop_asset" DropAsset(DropAsset),
        /// The answer to a sync.
        8 "synced" Synced(Synced),
        /// Something was refused, or is damaged.
        9 "error" Error(Fault),
        /// The answer to a search for an entity.
        10 "entity" Entity(EntityAnswer),
        /// The world has a new revision. The cells that changed follow.
        11 "world" World(Welcome),
        /// An observer has become ready or blocked, or is no longer.
        12 "observer_state" ObserverState(ObserverState),
        /// The answer to a request to explain.
        13 "explained" Explained(Explained),
        /// An edit is durable.
        14 "edited" Edited(Edited),
        /// The answer to a request for the world's history.
        15 "edits" Edits(EditList),
        /// The answer to a fetch.
        16 "data" Data(Data),
        /// For the operator that reviews edits: a player's edit waits for its verdict.
        17 "proposal" Proposal(Proposal),
    }
}

impl crate::form::sealed::Data for ServerMessage {
    fn without_data(&self, least: usize) -> Option<(Self, Blob)> {
        let (Self::Load(Load { data, .. })
        | Self::Asset(Asset { data, .. })
        | Self::Data(Data { data, .. })) = self
        else {
            return None;
        };
        let data = data.clone().filter(|data| data.len() >= least)?;
        let mut rest = self.clone();
        if let Self::Load(Load { data, .. })
        | Self::Asset(Asset { data, .. })
        | Self::Data(Data { data, .. }) = &mut rest
        {
            *data = None;
        }
        Some((rest, data))
    }
}

/// Describes the world and the session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Welcome {
    /// The protocol that the daemon speaks.
    pub version: u32,
    /// Changes whenever anything in the world does.
    pub world: ContentHash,
    /// With mapped delivery, the absolute path that each `file` is relative to.
    pub folder: Option<String>,
    /// The world's grids.
    #[serde(with = "records")]
    pub grids: Vec<Grid>,
    /// The number of cells.
    pub cells: u64,
    /// The box round all content, unless there is none.
    #[serde(default, with = "records")]
    pub bounds: Option<Bounds>,
    /// This client's budget: the tighter of its own and the daemon's for each client.
    pub resident_bytes: Option<u64>,
    /// The world's data layers.
    #[serde(with = "records")]
    pub layers: Vec<Layer>,
    /// This client's number, in logs and explanations; 0 for a player with a ticket.
    pub client: u64,
    /// Whether it may edit the world.
    #[serde(default)]
    pub may_edit: bool,
}

/// Offers a verified cell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Load {
    /// What to ack.
    pub ticket: u64,
    /// The cell's id.
    pub cell: String,
    /// Its revision.
    pub hash: ContentHash,
    /// What it counts for in the budget.
    pub bytes: u64,
    /// The file that holds it.
    pub file: String,
    /// Where in that file it starts.
    pub offset: u64,
    /// Its stored length.
    pub length: u32,
    /// With inline delivery, its stored bytes, less the channels that the client does not take.
    #[serde(default, with = "data")]
    pub data: Option<Blob>,
}

impl Load {
    /// Where it lies; `None` if `file` is not one of a world's own.
    pub fn extent(&self) -> Option<Extent> {
        Extent::new(&self.file, self.offset, self.length, self.hash)
    }
}

/// Names a revision of a cell that was loaded earlier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// What to ack.
    pub ticket: u64,
    /// The cell's id.
    pub cell: String,
    /// Its revision.
    pub hash: ContentHash,
    /// The swap that it is part of, all of which is to be applied in one frame.
    #[serde(default, with = "records")]
    pub swap: Option<Swap>,
}

/// Offers a verified mesh or image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Asset {
    /// Its name in cells.
    pub hash: ContentHash,
    /// Four letters that say what its bytes are.
    pub kind: String,
    /// What it counts for in the budget.
    pub bytes: u64,
    /// The file that holds it.
    pub file: String,
    /// Where in that file it starts.
    pub offset: u64,
    /// Its stored length.
    pub length: u32,
    /// With inline delivery, its bytes.
    #[serde(default, with = "data")]
    pub data: Option<Blob>,
    /// For a finer level, the asset that it adds to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<ContentHash>,
    /// For a finer level, its number. They count up from 1 as detail grows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<u32>,
}

impl Asset {
    /// Where it lies; `None` if `file` is not one of a world's own.
    pub fn extent(&self) -> Option<Extent> {
        Extent::new(&self.file, self.offset, self.length, self.hash)
    }
}

/// The bytes that a client asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Data {
    /// As in the request.
    pub hash: ContentHash,
    /// A delta if the request had a base, and otherwise as for inline delivery. `None` if it is no longer
    /// offered, or it or the base cannot be read.
    #[serde(default, with = "data")]
    pub data: Option<Blob>,
}

/// A player's edit, which is refused unless a [`Verdict`](crate::Verdict) approves it within 10 s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proposal {
    /// What the verdict names.
    pub request: u64,
    /// As in their ticket.
    pub player: String,
    /// Its id starts with the player's name and a colon.
    pub edit: EditRequest,
}

/// Names an asset that no held cell needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DropAsset {
    /// Its name in cells.
    pub hash: ContentHash,
}

/// Where a client stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Synced {
    /// It has acked the activation of every cell in range.
    pub ready: bool,
    /// It owes no ack, and nothing more will be sent until something changes.
    pub idle: bool,
    /// Its observers want more than its budget, or its share, can hold.
    pub over_budget: bool,
    /// The cells that its observers want: those in range, and a margin.
    pub wanted_cells: u64,
    /// How many of those have come, and are acked. The ratio makes a progress bar.
    pub active_cells: u64,
    /// What is charged against its budget.
    pub resident_bytes: u64,
    /// A cell within some observer's must-have radius is not active.
    pub blocked: bool,
}

/// Where one observer stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ObserverState {
    /// The observer's id.
    pub id: String,
    /// Every cell in its range is active and acked; or, if it only loads, is loaded.
    pub ready: bool,
    /// A cell within its must-have radius is not active, so the game should wait.
    pub blocked: bool,
    /// How many of the client's `observer` messages had been read, so that a state from before a
    /// teleport can be told from one after it.
    pub seen: u64,
}

impl ObserverState {
    /// The state to assume until the daemon has answered.
    pub fn unready(id: impl Into<String>, blocked: bool) -> Self {
        Self {
            id: id.into(),
            ready: false,
            blocked,
            seen: 0,
        }
    }
}

/// Why cells are, or are not, loaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explained {
    /// One for each client that was asked about, in the order in which they connected.
    pub clients: Vec<ClientFindings>,
}

/// What was found for one client.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClientFindings {
    /// Its number.
    pub client: u64,
    /// The name in its hello.
    pub name: Option<String>,
    /// One for each cell.
    #[serde(with = "records")]
    pub cells: Vec<Explanation>,
}

/// The result of a search for an entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EntityAnswer {
    /// The id that was asked for.
    pub id: String,
    /// `None` if the world has no such entity, or it could not be read; an error then comes first.
    pub found: Option<FoundEntity>,
}

/// An entity, and where it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FoundEntity {
    /// The id of its cell.
    pub cell: String,
    /// What sort of thing it is.
    pub class: String,
    /// In world space, in metres.
    pub position: [f64; 3],
    /// A quaternion, `[x, y, z, w]`.
    pub rotation: [f64; 4],
    /// On each axis.
    pub scale: [f64; 3],
    /// The text of a JSON object.
    pub properties: String,
}
