//! What comes back from editing.

use openacre_worldpart::ContentHash;
use serde::{Deserialize, Serialize};

use super::EditRequest;
use crate::binary::is_default;

/// An edit is durable, and its cells are on their way to clients.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edited {
    /// The edit's id.
    pub id: String,
    /// Its place in the world's history, counted from 1.
    pub number: u64,
    /// Whether an edit with this id had been made already, so that nothing was done.
    pub repeated: bool,
    /// The hash of a revision of the world that shows it.
    pub world: ContentHash,
    /// How long syncing the journal took, in microseconds.
    pub sync_micros: u32,
    /// What a fracture left.
    pub pieces: Vec<Piece>,
    /// What could not be done, such as writing cells to a full disk. The edit stands.
    pub warnings: Vec<String>,
}

/// One piece of a broken prop. Points are in metres from `center`, along the world's axes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Piece {
    /// The middle of its bounds.
    pub center: [f64; 3],
    /// In cubic metres.
    pub volume: f64,
    /// At most 64 points of its convex hull.
    pub hull: Vec<[f32; 3]>,
    /// Its vertices.
    pub positions: Vec<[f32; 3]>,
    /// Their normals.
    pub normals: Vec<[f32; 3]>,
    /// Their texture coordinates; empty if the prop had none.
    pub uvs: Vec<[f32; 2]>,
    /// Counter-clockwise from outside.
    pub triangles: Vec<[u32; 3]>,
    /// For each triangle, the part of the prop's mesh whose material it has.
    pub parts: Vec<u32>,
}

/// A run of a world's history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EditList {
    /// How many edits there are in all.
    pub total: u64,
    /// Oldest first.
    pub edits: Vec<EditEntry>,
    /// How many of the first edits a snapshot stands for. Those are not listed, and cannot be undone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub folded: u64,
}

/// One edit of a world's history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EditEntry {
    /// Its place, counted from 1.
    pub number: u64,
    /// Its id.
    pub id: String,
    /// Its edit layer.
    pub layer: String,
    /// Its operation's name.
    pub op: String,
    /// Whether the world shows it.
    pub state: EditState,
    /// Why it is stranded.
    pub problem: Option<String>,
    /// The whole edit, as it was sent. A daemon of 0.1.0 gives none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<EditRequest>,
    /// Who made it, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// When it was made, in milliseconds since 1970 began in UTC, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<u64>,
}

/// Whether the world shows an edit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EditState {
    /// It does.
    #[default]
    Applied,
    /// A later edit undid it.
    Undone,
    /// Its layer is switched off.
    SwitchedOff,
    /// Something that it names is no longer there. It is kept, and applies again when that is back.
    Stranded,
    /// A state that a later release has sent.
    #[serde(other)]
    Unknown,
}
