//! What edits have made of one object: where it is, and the cuts that it has had.

use openacre_baker::Fingerprint;
use openacre_baker::props::affected_area;
use openacre_foliage::Area;
use openacre_mesh_core::{Matrix, matrix};
use openacre_worldpart::{Bounds, CellKey, ContentHash};
use serde::{Deserialize, Serialize};

use super::object::Object;
use super::{ObjectId, Table};
use crate::history::History;
use crate::journal::{FoldedPose, Operation, OperationId, Part};
use crate::store::Store;

/// Where an object is, and how large it can be. That alone decides whether an edit can apply to it and
/// which area cuts hit it, so neither needs its geometry.
#[derive(Clone)]
pub(crate) struct Placement<'a> {
    pub(super) object: Object<'a>,
    pub(super) pose: FoldedPose,
    /// Whether it is of the world file's one prop with its name, so that a cut which recorded that is its own.
    pub(super) has_own_name: bool,
}

#[derive(Clone)]
pub(super) struct EditedObject<'a> {
    pub(super) placement: Placement<'a>,
    pub(super) edits: ObjectEdits,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ObjectEdits {
    id: ObjectId,
    pub(super) last_named_by: Option<OperationId>,
    /// The shapes that were subtracted from it or added to it.
    pub(super) cuts: History,
    /// Only the world file's objects are kept once they are removed.
    pub(super) is_removed: bool,
}

/// With its cell's key as plain numbers.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedObject(FoldedPose, [u32; 7], ObjectEdits);

impl<'a> Placement<'a> {
    pub(super) fn new(object: Object<'a>) -> Self {
        Self {
            object,
            pose: FoldedPose::default(),
            has_own_name: false,
        }
    }

    pub(super) fn is_moved(&self) -> bool {
        self.pose.moved_to.is_some()
    }

    pub(super) fn move_to(&mut self, transform: Matrix, cell: CellKey, anchor: [f64; 3]) {
        self.pose.moved_to = Some((transform, anchor));
        self.object = self.object.moved(transform, cell);
        if let Object::Prop(prop) = &mut self.object {
            prop.anchor = anchor;
        }
    }

    /// Only for one that is where it first was. It goes to `cell` if the pose has moved it.
    pub(super) fn set_pose(&mut self, pose: FoldedPose, cell: CellKey) {
        if let Some((transform, anchor)) = pose.moved_to {
            self.move_to(transform, cell, anchor);
        }
        self.pose = pose;
    }

    /// Makes room for an operation's shape, which has these bounds in the world.
    pub(super) fn grow(&mut self, shape: Bounds, operation: Operation<'_>) {
        if let Some(to_own_space) = matrix::inverse(&self.at_time_of(operation).object.transform())
        {
            let new = shape.transformed(&to_own_space);
            let all = self.added().map_or(new, |it| it.union(new));
            self.pose.added = Some([all.min, all.max]);
        }
    }

    fn added(&self) -> Option<Bounds> {
        self.pose.added.map(|[min, max]| Bounds { min, max })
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

    pub(super) fn is_hit_by(&self, area_cut: Operation<'_>) -> bool {
        self.object.can_be_cut()
            && match area_cut.part {
                Some(Part::Mesh(folded)) => self.object.is_origin_of(folded),
                _ => (area_cut.area_cut())
                    .is_some_and(|it| touch(self.at_time_of(area_cut).largest_bounds(), it)),
            }
    }
}

pub(super) fn touch(a: Bounds, b: Bounds) -> bool {
    (0..3).all(|it| a.min[it] <= b.max[it] && b.min[it] <= a.max[it])
}

impl<'a> EditedObject<'a> {
    pub(super) fn new(id: ObjectId, placement: Placement<'a>) -> Self {
        let edits = ObjectEdits {
            id,
            last_named_by: None,
            cuts: History::new(Table::Cuts.of(id.0), placement.object.hash()),
            is_removed: false,
        };
        Self { placement, edits }
    }

    pub(super) fn removed(id: ObjectId, object: Object<'a>, by: OperationId) -> Self {
        let mut removed = Self::new(id, Placement::new(object));
        removed.edits.last_named_by = Some(by);
        removed.edits.is_removed = true;
        removed
    }

    pub(super) fn saved(&self) -> SavedObject {
        let cell = bytemuck::cast(self.placement.object.cell());
        SavedObject(self.placement.pose.clone(), cell, self.edits.clone())
    }

    /// `placement` is as it first was.
    pub(super) fn restored(
        mut placement: Placement<'a>,
        SavedObject(pose, cell, edits): SavedObject,
    ) -> Self {
        placement.set_pose(pose, bytemuck::cast(cell));
        Self { placement, edits }
    }

    /// Covers all that cells take from it. Its cuts must be [rehashed](History::rehash).
    pub(super) fn hash(&self) -> ContentHash {
        let flags = [self.placement.is_moved(), self.edits.is_removed].map(u8::from);
        Fingerprint::new()
            .value([self.placement.object.hash(), self.edits.cuts.chain()])
            .value(flags)
            .text(&self.placement.pose.properties)
            .finish()
    }

    /// Where the store has the columns of a cut's transform.
    fn columns(cut: OperationId) -> [u64; 4] {
        [0, 1, 2, 3].map(|column| 4 * cut.0 + column)
    }

    /// From the world into the object's own space, as it was at the time of a cut.
    pub(super) fn tool_transform(&self, store: &Store, cut: OperationId) -> Matrix {
        let column = |at| store.get(Table::ToolTransforms.of(self.edits.id.0), at);
        Self::columns(cut).map(|at| column(at).unwrap_or_default().map(f64::from_bits))
    }

    /// Only for an operation that came while the object was where it is now.
    pub(super) fn add_cut(&mut self, store: &mut Store, operation: Operation<'_>) {
        let then = self.placement.at_time_of(operation);
        if let Some(to_own_space) = matrix::inverse(&then.object.transform()) {
            let hash = (Fingerprint::new()
                .value(operation.hash())
                .value(to_own_space))
            .finish();
            self.edits.cuts.set_step(store, operation.id, Some(hash));
            for (at, column) in Self::columns(operation.id).into_iter().zip(to_own_space) {
                store.set(
                    Table::ToolTransforms.of(self.edits.id.0),
                    at,
                    column.map(f64::to_bits),
                );
            }
        }
    }

    pub(super) fn remove_cut(&mut self, store: &mut Store, cut: OperationId) {
        self.edits.cuts.set_step(store, cut, None);
        for at in Self::columns(cut) {
            store.remove(Table::ToolTransforms.of(self.edits.id.0), at);
        }
    }
}
