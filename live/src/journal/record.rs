//! One record of a journal: an edit, or a part of a snapshot.

use openacre_baker::Fault;
use openacre_protocol::edit::{Edit, Op};
use serde::{Deserialize, Serialize};

use super::{Outcome, Part};
use crate::limits;

/// An edit, with its outcomes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    /// In a snapshot it has no id. With a `part`, it is an empty batch.
    #[serde(flatten)]
    pub(crate) edit: Edit,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) author: Option<String>,
    /// In milliseconds since 1970 began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) time: Option<u64>,
    /// One for each of its operations; or none, if they would all be empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) outcomes: Vec<Outcome>,
    #[serde(skip)]
    pub(crate) part: Option<Part>,
}

/// How a record with a part is stored.
#[derive(Serialize, Deserialize)]
struct Stored<P> {
    snapshot: P,
}

impl Record {
    /// An operation that a snapshot keeps.
    pub(crate) fn folded(op: Op) -> Self {
        Self {
            edit: Edit::new("", op),
            author: None,
            time: None,
            outcomes: Vec::new(),
            part: None,
        }
    }

    /// With `None`, a record that does nothing.
    pub(crate) fn of_part(part: impl Into<Option<Part>>) -> Self {
        Self {
            part: part.into(),
            ..Self::folded(Op::Batch { edits: Vec::new() })
        }
    }

    /// Whether it belongs to a snapshot, so that no undo or switch reaches it.
    pub(crate) fn is_folded(&self) -> bool {
        self.edit.id.is_empty()
    }

    pub(crate) fn check_limits(&self) -> Result<(), Fault> {
        match &self.part {
            Some(part) => limits::check_part(part),
            None => limits::check(&self.edit.op),
        }
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        let json = match &self.part {
            Some(snapshot) => serde_json::to_vec(&Stored { snapshot }),
            None => serde_json::to_vec(self),
        };
        json.expect("a record is plain data")
    }

    pub(super) fn from_json(json: &[u8]) -> Result<Self, String> {
        let record = if json.starts_with(br#"{"snapshot":"#) {
            serde_json::from_slice(json).map(|it: Stored<Part>| Self::of_part(it.snapshot))
        } else {
            serde_json::from_slice(json)
        };
        record.map_err(|cause| format!("{cause}; a later release may have written it"))
    }
}
