//! One operation of one edit. An edit has one, a batch has several, and an undo or a switch has none.

use bytemuck::{Pod, Zeroable};
use openacre_protocol::edit::{Op, Surfaces};
use openacre_worldpart::{Bounds, ContentHash};
use serde::{Deserialize, Serialize};

use super::{Outcome, Record};
use crate::tool;

pub(crate) const MOST_IN_A_BATCH: usize = 256;

static NO_OUTCOME: Outcome = Outcome {
    shifts: None,
    plants: Vec::new(),
};

/// A record's position among those of all of a world's journals, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct RecordNumber(pub(crate) usize);

/// Operations apply in the order of these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub(crate) struct OperationId(pub(crate) u64);

#[derive(Clone, Copy)]
pub(crate) struct Operation<'a> {
    pub(crate) id: OperationId,
    edit_id: &'a str,
    pub(crate) op: &'a Op,
    pub(crate) outcome: &'a Outcome,
}

impl RecordNumber {
    /// Users count edits from 1.
    pub(crate) fn for_users(self) -> u64 {
        self.0 as u64 + 1
    }
}

impl OperationId {
    pub(crate) const FIRST: Self = Self(0);
    pub(crate) const END: Self = Self(u64::MAX);

    pub(crate) fn new(record: RecordNumber, index_in_batch: usize) -> Self {
        Self(record.0 as u64 * MOST_IN_A_BATCH as u64 + index_in_batch as u64)
    }

    pub(crate) fn record(self) -> RecordNumber {
        RecordNumber((self.0 / MOST_IN_A_BATCH as u64) as usize)
    }

    fn index_in_batch(self) -> usize {
        (self.0 % MOST_IN_A_BATCH as u64) as usize
    }
}

/// The operations of an edit, in order.
pub(crate) fn ops_of(op: &Op) -> &[Op] {
    match op {
        Op::Batch { edits } => edits,
        Op::Undo { .. } | Op::SwitchLayer { .. } => &[],
        _ => std::slice::from_ref(op),
    }
}

impl Record {
    pub(crate) fn operation(&self, id: OperationId) -> Operation<'_> {
        Operation {
            id,
            edit_id: &self.edit.id,
            op: &ops_of(&self.edit.op)[id.index_in_batch()],
            outcome: self
                .outcomes
                .get(id.index_in_batch())
                .unwrap_or(&NO_OUTCOME),
        }
    }

    /// Only for a record that is within the limits. `number` is its own.
    pub(crate) fn operations(&self, number: RecordNumber) -> impl Iterator<Item = Operation<'_>> {
        let indices = 0..ops_of(&self.edit.op).len();
        indices.map(move |index| self.operation(OperationId::new(number, index)))
    }
}

impl<'a> Operation<'a> {
    /// Covers all that it says, but not its position in the log.
    pub(crate) fn hash(&self) -> ContentHash {
        let all = (
            self.edit_id,
            self.id.index_in_batch(),
            self.op,
            self.outcome,
        );
        ContentHash::of(&serde_json::to_vec(&all).expect("edits are plain data"))
    }

    /// The prop that it names.
    pub(crate) fn prop_name(&self) -> Option<&'a str> {
        match self.op {
            Op::Subtract(carve) | Op::Add(carve) => carve.prop.as_deref(),
            Op::Place(place) => Some(&place.prop),
            Op::Move(to) => Some(&to.prop),
            Op::Remove { prop } => Some(prop),
            Op::Fracture(asked) => Some(&asked.prop),
            _ => None,
        }
    }

    /// The bounds of its shape, if it is an *area cut*: a subtraction that names no prop, and so cuts
    /// whichever it touches.
    pub(crate) fn area_cut(&self) -> Option<Bounds> {
        match self.op {
            Op::Subtract(carve)
                if carve.prop.is_none() && carve.only != Some(Surfaces::Terrain) =>
            {
                tool::bounds_of(&carve.shape)
            }
            _ => None,
        }
    }
}
