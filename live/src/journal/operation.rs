//! One operation of one edit. An edit has one, a batch has several, and an undo or a switch has none.

use openacre_protocol::edit::{Op, Surfaces};
use openacre_worldpart::{Bounds, ContentHash};
use serde::{Deserialize, Serialize};

use super::{Outcome, Part, PlantChange, Record};
use crate::tool;

pub(crate) const MOST_IN_A_BATCH: usize = 256;

static NO_OUTCOME: Outcome = Outcome {
    shifts: None,
    plants: Vec::new(),
    plant_at: None,
    tolerance: None,
    props: Vec::new(),
    lifts: Vec::new(),
    seed: None,
};

/// A record's position among those of all of a world's journals, from 0.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct RecordNumber(pub(crate) usize);

/// Operations apply in the order of these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct OperationId(pub(crate) u64);

#[derive(Clone, Copy)]
pub(crate) struct Operation<'a> {
    pub(crate) id: OperationId,
    edit_id: &'a str,
    pub(crate) op: &'a Op,
    pub(crate) outcome: &'a Outcome,
    /// With one, `op` is an empty batch.
    pub(crate) part: Option<&'a Part>,
}

/// What an operation names. Only operations that give the same name decide whether each other apply.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Name {
    Prop(String),
    Entity(String),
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

    pub(crate) fn index_in_batch(self) -> usize {
        (self.0 % MOST_IN_A_BATCH as u64) as usize
    }
}

pub(crate) fn seed_of(edit_id: &str) -> u64 {
    u128::from_be_bytes(ContentHash::of(edit_id.as_bytes()).to_bytes()) as u64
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
            op: (ops_of(&self.edit.op).get(id.index_in_batch())).unwrap_or(&self.edit.op),
            part: self.part.as_ref(),
            outcome: self
                .outcomes
                .get(id.index_in_batch())
                .unwrap_or(&NO_OUTCOME),
        }
    }

    /// Only for a record that is within the limits. `number` is its own.
    pub(crate) fn operations(&self, number: RecordNumber) -> impl Iterator<Item = Operation<'_>> {
        let indices = 0..ops_of(&self.edit.op).len() + usize::from(self.part.is_some());
        indices.map(move |index| self.operation(OperationId::new(number, index)))
    }
}

impl<'a> Operation<'a> {
    /// One that is in no record, and has no outcome yet.
    pub(crate) fn proposed(op: &'a Op) -> Self {
        Self {
            id: OperationId::END,
            edit_id: "",
            op,
            outcome: &NO_OUTCOME,
            part: None,
        }
    }

    /// Covers all that it says, but not its position in the log.
    pub(crate) fn hash(&self) -> ContentHash {
        let all = (
            self.edit_id,
            self.id.index_in_batch(),
            self.op,
            self.outcome,
            self.part,
        );
        ContentHash::of(&serde_json::to_vec(&all).expect("edits are plain data"))
    }

    /// Chooses the plants that it paints or erases.
    pub(crate) fn seed(&self) -> u64 {
        self.outcome.seed.unwrap_or_else(|| seed_of(self.edit_id))
    }

    /// The prop that it names.
    pub(crate) fn prop_name(&self) -> Option<&'a str> {
        match self.op {
            Op::Subtract(carve) | Op::Add(carve) => carve.prop.as_deref(),
            Op::Place(place) => Some(&place.prop),
            Op::Move(to) => Some(&to.prop),
            Op::Remove { prop } | Op::ChangeProp { prop, .. } => Some(prop),
            Op::Fracture(asked) => Some(&asked.prop),
            _ => match self.part? {
                Part::Poses { prop, .. } => Some(prop),
                _ => None,
            },
        }
    }

    /// The entity that it names.
    pub(crate) fn entity_id(&self) -> Option<&'a str> {
        match self.op {
            Op::AddEntity(asked) => Some(&asked.entity),
            Op::MoveEntity(asked) => Some(&asked.entity),
            Op::ChangeEntity(asked) => Some(&asked.entity),
            Op::RemoveEntity { entity } => Some(entity),
            _ => None,
        }
    }

    pub(crate) fn name(&self) -> Option<Name> {
        let prop = self.prop_name().map(|it| Name::Prop(it.to_owned()));
        prop.or_else(|| Some(Name::Entity(self.entity_id()?.to_owned())))
    }

    /// The entries of the foliage layers that it changes.
    pub(crate) fn plants(&self) -> &'a [PlantChange] {
        match self.part {
            Some(Part::Plants(plants)) => plants,
            _ => &self.outcome.plants,
        }
    }

    /// The bounds of its shape, if it is an *area cut*: a subtraction that names no prop, and so cuts
    /// whichever it touches. A snapshot's mesh counts as one, since its prop need have no name.
    pub(crate) fn area_cut(&self) -> Option<Bounds> {
        match self.op {
            Op::Subtract(carve)
                if carve.prop.is_none() && carve.only != Some(Surfaces::Terrain) =>
            {
                tool::bounds_of(&carve.shape)
            }
            _ => match self.part? {
                Part::Mesh(mesh) => Bounds::of_points(mesh.bounds),
                _ => None,
            },
        }
    }
}
