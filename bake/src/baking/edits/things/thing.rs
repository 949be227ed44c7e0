//! What edits have made of one prop or body: where it stands, and the cuts that it has had.

use std::collections::BTreeMap;

use openacre_foliage::Area;
use openacre_mesh_core::{Matrix, matrix};
use openacre_worldpart::{Bounds, CellKey, ContentHash};
use serde::{Deserialize, Serialize};

use super::item::{Item, spread};
use crate::baking::edits::history::History;
use crate::baking::edits::part::{Part, PartId};
use crate::baking::fingerprint::Fingerprint;

/// All about a thing that decides whether an edit can apply to it, and which blasts reach it.
#[derive(Clone)]
pub(in super::super) struct Stance<'a> {
    pub(super) item: Item<'a>,
    changes: Changes,
}

/// All that it takes to get a stance from the item as it first stood.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Changes {
    /// The transform, the cell's key and the anchor that its last move gave.
    moved_to: Option<(Matrix, [u32; 7], [f64; 3])>,
    /// Round all that was added to it, in its own space.
    growth: Option<[[f64; 3]; 2]>,
}

pub(super) struct Thing<'a> {
    pub(super) stance: Stance<'a>,
    pub(super) past: Past,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Past {
    /// The last part that named it.
    pub(super) named_by: Option<PartId>,
    pub(super) cuts: History,
    /// For each cut, the transform that took its tool into the item's own space.
    pub(super) inwards: BTreeMap<PartId, Matrix>,
    /// Only the world file's things are kept once they are removed.
    pub(super) is_removed: bool,
}

#[derive(Serialize, Deserialize)]
pub(in super::super) struct StoredThing(Changes, Past);

impl<'a> Stance<'a> {
    pub(super) fn new(item: Item<'a>) -> Self {
        Self {
            item,
            changes: Changes::default(),
        }
    }

    pub(super) fn is_moved(&self) -> bool {
        self.changes.moved_to.is_some()
    }

    pub(super) fn move_to(&mut self, transform: Matrix, cell: CellKey, anchor: [f64; 3]) {
        self.changes.moved_to = Some((transform, bytemuck::cast(cell), anchor));
        self.item = self.item.at(transform, cell);
        if let Item::Prop(prop) = &mut self.item {
            prop.anchor = anchor;
        }
    }

    /// Makes room for a shape with these bounds.
    pub(super) fn grow(&mut self, shape: openacre_mesh_core::Bounds) {
        if let Some(inward) = matrix::inverse(&self.item.transform()) {
            let added = shape.transformed(&inward);
            let all = self.growth().map_or(added, |it| it.union(added));
            self.changes.growth = Some([all.min, all.max]);
        }
    }

    fn growth(&self) -> Option<openacre_mesh_core::Bounds> {
        (self.changes.growth).map(|[min, max]| openacre_mesh_core::Bounds { min, max })
    }

    /// Round all that it can have become.
    pub(super) fn reach(&self) -> Bounds {
        let (own, transform) = (self.item.bounds(), self.item.transform());
        let grown = self.growth().map(|it| it.transformed(&transform));
        grown.map_or(own, |it| {
            own.union(&Bounds {
                min: it.min,
                max: it.max,
            })
        })
    }

    pub(super) fn area(&self) -> Area {
        spread(self.reach())
    }

    pub(super) fn is_hit_by(&self, blast: openacre_mesh_core::Bounds) -> bool {
        let reach = self.reach();
        self.item.can_be_cut()
            && (0..3).all(|it| reach.min[it] <= blast.max[it] && blast.min[it] <= reach.max[it])
    }
}

impl<'a> Thing<'a> {
    pub(super) fn new(item: Item<'a>) -> Self {
        let past = Past {
            named_by: None,
            cuts: History::new(item.hash()),
            inwards: BTreeMap::new(),
            is_removed: false,
        };
        Self {
            stance: Stance::new(item),
            past,
        }
    }

    pub(super) fn stored(&self) -> StoredThing {
        StoredThing(self.stance.changes.clone(), self.past.clone())
    }

    /// `item` is as it first stood.
    pub(super) fn restored(item: Item<'a>, StoredThing(changes, past): StoredThing) -> Self {
        let mut stance = Stance::new(item);
        if let Some((transform, cell, anchor)) = changes.moved_to {
            stance.move_to(transform, bytemuck::cast(cell), anchor);
        }
        stance.changes = changes;
        Self { stance, past }
    }

    /// Covers all that cells take from it, once its cuts are sealed.
    pub(super) fn signature(&self) -> ContentHash {
        let flags = [self.stance.is_moved(), self.past.is_removed].map(u8::from);
        Fingerprint::new()
            .value([self.stance.item.hash(), self.past.cuts.chain()])
            .value(flags)
            .finish()
    }

    /// Only for a part that came while it stood as it does now.
    pub(super) fn cut(&mut self, part: Part<'_>) {
        if let Some(inward) = matrix::inverse(&self.stance.item.transform()) {
            let hash = Fingerprint::new().value(part.hash()).value(inward).finish();
            self.past.cuts.set(part.id, Some(hash));
            self.past.inwards.insert(part.id, inward);
        }
    }

    pub(super) fn uncut(&mut self, part: PartId) {
        self.past.cuts.set(part, None);
        self.past.inwards.remove(&part);
    }
}
