//! One operation of one edit: its place in the history, and what it is about.

use bytemuck::{Pod, Zeroable};
use openacre_mesh_core::Bounds;
use openacre_protocol::edit::{Op, Surfaces};
use openacre_worldpart::ContentHash;
use serde::{Deserialize, Serialize};

use super::journal::{Outcome, Record};
use super::tool;

pub(super) const MOST_IN_A_BATCH: usize = 256;

static NO_OUTCOME: Outcome = Outcome {
    shifts: None,
    plants: Vec::new(),
};

/// Parts apply in the order of these numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub(super) struct PartId(pub(super) u64);

#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub(super) id: PartId,
    edit: &'a str,
    pub(super) op: &'a Op,
    pub(super) outcome: &'a Outcome,
}

impl PartId {
    pub(super) const END: Self = Self(u64::MAX);

    pub(super) fn new(place: usize, index: usize) -> Self {
        Self(place as u64 * MOST_IN_A_BATCH as u64 + index as u64)
    }

    /// Its edit's place in the history, from 0.
    pub(super) fn place(self) -> usize {
        (self.0 / MOST_IN_A_BATCH as u64) as usize
    }

    fn index(self) -> usize {
        (self.0 % MOST_IN_A_BATCH as u64) as usize
    }
}

/// The operations of an edit, in order; none for an undo or a switch.
pub(super) fn operations_of(op: &Op) -> &[Op] {
    match op {
        Op::Batch { edits } => edits,
        Op::Undo { .. } | Op::SwitchLayer { .. } => &[],
        _ => std::slice::from_ref(op),
    }
}

impl Record {
    pub(super) fn part(&self, id: PartId) -> Part<'_> {
        Part {
            id,
            edit: &self.edit.id,
            op: &operations_of(&self.edit.op)[id.index()],
            outcome: self.outcomes.get(id.index()).unwrap_or(&NO_OUTCOME),
        }
    }

    /// Only for a record that is within the limits.
    pub(super) fn parts(&self, place: usize) -> impl Iterator<Item = Part<'_>> {
        let indices = 0..operations_of(&self.edit.op).len();
        indices.map(move |index| self.part(PartId::new(place, index)))
    }
}

impl<'a> Part<'a> {
    /// Covers all that it says, but not its place in the history.
    pub(super) fn hash(&self) -> ContentHash {
        let all = (self.edit, self.id.index(), self.op, self.outcome);
        ContentHash::of(&serde_json::to_vec(&all).expect("edits are plain data"))
    }

    /// The prop that it names.
    pub(super) fn prop(&self) -> Option<&'a str> {
        match self.op {
            Op::Subtract(carve) | Op::Add(carve) => carve.prop.as_deref(),
            Op::Place(place) => Some(&place.prop),
            Op::Move(to) => Some(&to.prop),
            Op::Remove { prop } => Some(prop),
            Op::Fracture(asked) => Some(&asked.prop),
            _ => None,
        }
    }

    /// Round its shape, if it cuts whichever props it touches.
    pub(super) fn blast(&self) -> Option<Bounds> {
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
