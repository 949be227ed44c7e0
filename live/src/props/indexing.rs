//! Adds operations to the histories of objects: those that name a prop, and area cuts, which cut
//! whatever they touch.
//!
//! Whether an area cut hits an object depends on where that was at the time, and so on the named
//! operations before it. For an object that has not been named since the cut, that is where it is now.
//! Any other is indexed afresh from its first edit.

use std::collections::BTreeSet;
use std::ops::Range;

use openacre_baker::props::area_under;
use openacre_foliage::Area;
use openacre_protocol::edit::{EditError, Op};

use super::edited::EditedObject;
use super::{ObjectId, PropEdits, Table};
use crate::journal::{Name, Operation, OperationId};
use crate::log::EditLog;
use crate::store::Store;

impl PropEdits<'_> {
    /// Indexes an operation that follows all others that name its prop. If it cannot apply, or names
    /// no prop, nothing changes.
    pub(crate) fn index_named(&mut self, operation: Operation<'_>) -> Result<(), EditError> {
        let Some(name) = operation.prop_name() else {
            return Ok(());
        };
        let mut objects = self.objects_named(name);
        let before: Vec<_> = objects.iter().map(|it| it.0).collect();
        self.apply_named(operation, &mut objects)?;
        if objects.is_empty() {
            // One of the world file's needs an entry to say that it is gone. A placed one just goes.
            for id in before {
                self.reset(id);
                let removed =
                    (self.original(id)).map(|it| EditedObject::removed(id, it, operation.id));
                self.put(id, removed);
            }
        }
        for (id, placement) in objects {
            let new = || EditedObject::new(id, placement.clone());
            let mut edited = self.take(id).unwrap_or_else(new);
            edited.placement = placement;
            edited.edits.last_named_by = Some(operation.id);
            if matches!(operation.op, Op::Subtract(_) | Op::Add(_)) {
                edited.add_cut(&mut self.store, operation);
            }
            self.put(id, Some(edited));
        }
        Ok(())
    }

    /// If this is an area cut, adds it to the objects in its way, or if it is not applied takes it out.
    /// Returns the names that need [`PropEdits::reindex_name`] for that.
    pub(crate) fn index_area_cut(
        &mut self,
        operation: Operation<'_>,
        is_applied: bool,
    ) -> Vec<String> {
        let Some(bounds) = operation.area_cut() else {
            return Vec::new();
        };
        let targets: BTreeSet<_> = self.targets_of(operation.id).collect();
        let mut ids = targets.clone();
        ids.extend(self.ids_over(area_under(bounds)));
        ids.extend((operation.outcome.props.iter()).flat_map(|it| self.ids_named(&it.name)));
        let mut names = Vec::new();
        for id in ids {
            let Some(placement) = self.placement(id) else {
                continue;
            };
            let last_named_by = self.edited(id).and_then(|it| it.edits.last_named_by);
            let is_where_it_was = last_named_by < Some(operation.id);
            if is_where_it_was {
                if placement.is_hit_by(operation) {
                    self.index_hit(id, operation, is_applied);
                }
            } else if !is_applied {
                self.change_cuts(id, |edited, store| edited.remove_cut(store, operation.id));
            } else if targets.contains(&id) {
                names.push(placement.object.name().to_owned());
            }
        }
        names
    }

    /// For an area cut, applied or not, at least the objects that were in its way.
    pub(crate) fn targets_of(&self, area_cut: OperationId) -> impl Iterator<Item = ObjectId> {
        (self.store.positions(Table::Targets.of(area_cut.0))).map(ObjectId)
    }

    /// Where the objects now are that have been moved since an area cut hit them.
    pub(crate) fn areas_of_moved_targets(
        &self,
        area_cut: OperationId,
    ) -> impl Iterator<Item = Area> {
        let targets = self.targets_of(area_cut).filter_map(|id| self.edited(id));
        let moved = targets
            .filter(move |it| it.edits.last_named_by > Some(area_cut) && it.placement.is_moved());
        moved.map(|it| area_under(it.placement.largest_bounds()))
    }

    /// Makes an object as the world file has it, or not exist.
    fn reset(&mut self, id: ObjectId) {
        if let Some(mut edited) = self.take(id) {
            for cut in edited.edits.cuts.operations(&self.store) {
                edited.remove_cut(&mut self.store, cut);
            }
        }
    }

    fn index_hit(&mut self, id: ObjectId, area_cut: Operation<'_>, is_applied: bool) {
        self.store.add(Table::Targets.of(area_cut.id.0), id.0);
        if is_applied {
            self.change_cuts(id, |edited, store| edited.add_cut(store, area_cut));
        } else {
            self.change_cuts(id, |edited, store| edited.remove_cut(store, area_cut.id));
        }
    }

    /// Only for an object that exists.
    fn change_cuts(
        &mut self,
        id: ObjectId,
        change: impl FnOnce(&mut EditedObject<'_>, &mut Store),
    ) {
        let mut edited = self.take(id).expect("it exists");
        change(&mut edited, &mut self.store);
        let is_edited = edited.edits.last_named_by.is_some() || !edited.edits.cuts.is_empty();
        self.put(id, is_edited.then_some(edited));
    }

    /// Indexes the objects with this name afresh: each applied operation that names them, and between
    /// those the area cuts in their way.
    pub(crate) fn reindex_name(&mut self, name: &str, log: &EditLog) {
        for id in self.ids_named(name) {
            self.reset(id);
        }
        let mut from = OperationId::FIRST;
        for number in log
            .naming(&Name::Prop(name.to_owned()))
            .filter(|&it| log.is_applied(it))
        {
            let record = log.record(number);
            for operation in (record.operations(number)).filter(|it| it.prop_name() == Some(name)) {
                self.index_area_cuts_in(from..operation.id, name, log);
                // It was validated.
                _ = self.index_named(operation);
                from = operation.id;
            }
        }
        self.index_area_cuts_in(from..OperationId::END, name, log);
    }

    /// Through all of `span`, the objects with this name were where they are now.
    fn index_area_cuts_in(&mut self, span: Range<OperationId>, name: &str, log: &EditLog) {
        for (id, placement) in self.objects_named(name) {
            for cut in log.area_cuts(name, area_under(placement.largest_bounds()), span.clone()) {
                let record = log.record(cut.record());
                let operation = record.operation(cut);
                if placement.is_hit_by(operation) {
                    self.index_hit(id, operation, log.is_applied(cut.record()));
                }
            }
        }
    }
}
