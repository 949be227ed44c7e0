//! What edits have made of one object: where it is, and the cuts that it has had.

use std::collections::BTreeMap;

use openacre_baker::Fingerprint;
use openacre_baker::props::affected_area;
use openacre_foliage::Area;
use openacre_mesh_core::{Matrix, matrix};
use openacre_worldpart::{Bounds, CellKey, ContentHash};
use serde::{Deserialize, Serialize};

use super::object::Object;
use crate::history::History;
use crate::journal::{Operation, OperationId};

/// Where an object is, and how large it can be. That alone decides whether an edit can apply to it and
/// which area cuts hit it, so neither needs its geometry.
#[derive(Clone)]
pub(crate) struct Placement<'a> {
    pub(super) object: Object<'a>,
    delta: PlacementDelta,
}

/// All that it takes to get a placement from the object as it first was.
#[derive(Clone, Default, Serialize, Deserialize)]
struct PlacementDelta {
    /// The transform, the cell's key as plain numbers, and the anchor that its last move gave.
    moved_to: Option<(Matrix, [u32; 7], [f64; 3])>,
    /// The corners of the box round all the shapes that were added to it, in its own space.
    added: Option<[[f64; 3]; 2]>,
}

pub(super) struct EditedObject<'a> {
    pub(super) placement: Placement<'a>,
    pub(super) edits: ObjectEdits,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ObjectEdits {
    pub(super) last_named_by: Option<OperationId>,
    /// The shapes that were subtracted from it or added to it.
    pub(super) cuts: History,
    /// For each cut, from the world into the object's own space as it then was.
    pub(super) tool_transforms: BTreeMap<OperationId, Matrix>,
    /// Only the world file's objects are kept once they are removed.
    pub(super) is_removed: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedObject(PlacementDelta, ObjectEdits);

impl<'a> Placement<'a> {
    pub(super) fn new(object: Object<'a>) -> Self {
        Self {
            object,
            delta: PlacementDelta::default(),
        }
    }

    pub(super) fn is_moved(&self) -> bool {
        self.delta.moved_to.is_some()
    }

    pub(super) fn move_to(&mut self, transform: Matrix, cell: CellKey, anchor: [f64; 3]) {
        self.delta.moved_to = Some((transform, bytemuck::cast(cell), anchor));
        self.object = self.object.moved(transform, cell);
        if let Object::Prop(prop) = &mut self.object {
            prop.anchor = anchor;
        }
    }

    /// Makes room for a shape with these bounds in the world.
    pub(super) fn grow(&mut self, shape: Bounds) {
        if let Some(to_own_space) = matrix::inverse(&self.object.transform()) {
            let new = shape.transformed(&to_own_space);
            let all = self.added().map_or(new, |it| it.union(new));
            self.delta.added = Some([all.min, all.max]);
        }
    }

    fn added(&self) -> Option<Bounds> {
        self.delta.added.map(|[min, max]| Bounds { min, max })
    }

    /// Round the object and all that was added to it, whatever has been cut away.
    pub(super) fn largest_bounds(&self) -> Bounds {
        let own = self.object.bounds();
        let added = self
            .added()
            .map(|it| it.transformed(&self.object.transform()));
        added.map_or(own, |it| own.union(it))
    }

    pub(super) fn area(&self) -> Area {
        affected_area(self.largest_bounds())
    }

    pub(super) fn is_hit_by(&self, area_cut: Bounds) -> bool {
        self.object.can_be_cut() && touch(self.largest_bounds(), area_cut)
    }
}

pub(super) fn touch(a: Bounds, b: Bounds) -> bool {
    (0..3).all(|it| a.min[it] <= b.max[it] && b.min[it] <= a.max[it])
}

impl<'a> EditedObject<'a> {
    pub(super) fn new(object: Object<'a>) -> Self {
        let edits = ObjectEdits {
            last_named_by: None,
            cuts: History::new(object.hash()),
            tool_transforms: BTreeMap::new(),
            is_removed: false,
        };
        Self {
            placement: Placement::new(object),
            edits,
        }
    }

    pub(super) fn removed(object: Object<'a>, by: OperationId) -> Self {
        let mut removed = Self::new(object);
        removed.edits.last_named_by = Some(by);
        removed.edits.is_removed = true;
        removed
    }

    pub(super) fn saved(&self) -> SavedObject {
        SavedObject(self.placement.delta.clone(), self.edits.clone())
    }

    /// `object` is as it first was.
    pub(super) fn restored(object: Object<'a>, SavedObject(delta, edits): SavedObject) -> Self {
        let mut placement = Placement::new(object);
        if let Some((transform, cell, anchor)) = delta.moved_to {
            placement.move_to(transform, bytemuck::cast(cell), anchor);
        }
        placement.delta = delta;
        Self { placement, edits }
    }

    /// Covers all that cells take from it. Its cuts must be [rehashed](History::rehash).
    pub(super) fn hash(&self) -> ContentHash {
        let flags = [self.placement.is_moved(), self.edits.is_removed].map(u8::from);
        Fingerprint::new()
            .value([self.placement.object.hash(), self.edits.cuts.chain()])
            .value(flags)
            .finish()
    }

    /// Only for an operation that came while the object was where it is now.
    pub(super) fn add_cut(&mut self, operation: Operation<'_>) {
        if let Some(to_own_space) = matrix::inverse(&self.placement.object.transform()) {
            let hash = (Fingerprint::new()
                .value(operation.hash())
                .value(to_own_space))
            .finish();
            self.edits.cuts.set_step(operation.id, Some(hash));
            self.edits
                .tool_transforms
                .insert(operation.id, to_own_space);
        }
    }

    pub(super) fn remove_cut(&mut self, operation: OperationId) {
        self.edits.cuts.set_step(operation, None);
        self.edits.tool_transforms.remove(&operation);
    }
}
