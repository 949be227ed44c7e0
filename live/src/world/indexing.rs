//! Adds each operation to the histories of the terrain, props and plants that it reaches, and takes it
//! out again.
//!
//! Only edits that name the same prop can decide whether each other apply. So an undo or a switch
//! reads those, and the edits that it is about, and no others.

use std::collections::{BTreeMap, BTreeSet};

use openacre_foliage::Region;
use openacre_protocol::edit::{EditError, EditState, ErrorCode, Op};

use super::EditedWorld;
use crate::foliage::region_of;
use crate::journal::{Operation, Record, RecordNumber};
use crate::limits;
use crate::log::{OldStates, Tail};
use crate::props::NamedObjects;
use crate::terrain::{CellAreas, Stroke};

/// Where an operation changes terrain and plants.
struct Footprint {
    terrain: CellAreas,
    foliage: Option<Region>,
}

fn props_named_by(record: &Record, number: RecordNumber) -> impl Iterator<Item = String> {
    (record.operations(number)).filter_map(|it| it.prop_name().map(str::to_owned))
}

impl EditedWorld<'_> {
    /// It reads nothing that edits change, so for one operation it always fails or never does.
    fn footprint(&self, operation: Operation<'_>) -> Result<Footprint, EditError> {
        let terrain = self.terrain.as_ref();
        let stroke = Stroke::of(operation, terrain)?.zip(terrain);
        let cells = stroke.map(|(stroke, terrain)| stroke.cell_areas(terrain));
        let foliage = region_of(operation.op)?;
        let needs_foliage = foliage.is_some() && !matches!(operation.op, Op::Road(_));
        if needs_foliage && self.foliage_edits.is_none() {
            return Err(EditError::new(
                ErrorCode::NotApplicable,
                "the world has no [[foliage]]",
            ));
        }
        Ok(Footprint {
            terrain: cells.transpose()?.unwrap_or_default(),
            foliage,
        })
    }

    /// Adds an operation to the terrain and the foliage, or if it is not applied takes it out.
    fn index_footprint(
        &mut self,
        operation: Operation<'_>,
        is_applied: bool,
        footprint: Footprint,
    ) {
        if let Some(terrain) = (self.terrain.as_ref()).filter(|_| !footprint.terrain.is_empty()) {
            (self.terrain_edits).index(operation, is_applied, footprint.terrain, terrain);
        }
        if let Some((foliage, region)) = self.foliage_edits.as_mut().zip(footprint.foliage) {
            foliage.index(operation, is_applied, region);
        }
    }

    /// Indexes an operation that follows all others. If it cannot apply, nothing changes.
    pub(super) fn index_latest(&mut self, operation: Operation<'_>) -> Result<(), EditError> {
        let footprint = self.footprint(operation)?;
        self.prop_edits.index_named(operation)?;
        self.prop_edits.index_area_cut(operation, true);
        self.index_footprint(operation, true, footprint);
        Ok(())
    }

    /// Indexes the journals' records that follow the snapshot.
    pub(super) fn index_stored(&mut self, records: Vec<Record>) {
        // The few that a crash leaves are indexed as when they were made, which reads none of their
        // props' past. More are quicker all at once, since each undo or switch is then resolved once.
        let one_by_one = self.snapshot_end.0 > 0 && records.len() <= 2 * self.snapshot_interval();
        for record in records {
            let number = self.log.push_stored(record);
            if one_by_one && !self.try_index_last_record(number) {
                self.reindex(Tail::Added(number));
            }
        }
        if !one_by_one {
            self.reindex(Tail::Added(self.snapshot_end));
        }
    }

    /// The quick way, for an edit that is no undo or switch and that applies. If it is not such an
    /// edit, this returns false and leaves it with no effect.
    fn try_index_last_record(&mut self, number: RecordNumber) -> bool {
        let record = self.log.record(number);
        if record.operations(number).next().is_none() || self.log.check(&record.edit).is_err() {
            return false;
        }
        self.log.set_state(number, EditState::Applied);
        let applies = (record.operations(number)).all(|it| self.index_latest(it).is_ok());
        if !applies {
            self.reindex(Tail::Withdrawn(number));
        }
        applies
    }

    /// Brings the states of all edits, and the index, up to date with a change at the end of the log.
    /// Returns the edits that this has stranded.
    pub(super) fn reindex(&mut self, tail: Tail) -> Vec<RecordNumber> {
        let mut old_states = self.log.resolve_undos(tail);
        self.add_edits_of_the_same_props(&mut old_states);
        self.validate(&old_states);

        let (mut changed_props, mut stranded) = (BTreeSet::new(), Vec::new());
        for (number, old_state) in old_states {
            let (record, state) = (self.log.record(number), self.log.state(number));
            if state == EditState::Stranded && old_state != state {
                stranded.push(number);
            }
            let is_applied = state == EditState::Applied;
            let was_applied = old_state == EditState::Applied;
            if (is_applied && was_applied) || limits::check(&record.edit.op).is_err() {
                continue;
            }
            // An area cut that is not applied is indexed too, so that it finds its props if it ever is.
            for operation in record.operations(number) {
                changed_props.extend(self.prop_edits.index_area_cut(operation, is_applied));
            }
            if is_applied != was_applied {
                changed_props.extend(props_named_by(&record, number));
                for operation in record.operations(number) {
                    if let Ok(footprint) = self.footprint(operation) {
                        self.index_footprint(operation, is_applied, footprint);
                    }
                }
            }
        }
        for name in changed_props {
            self.prop_edits.reindex_name(&name, &self.log);
        }
        stranded
    }

    /// Adds the enabled edits that name a prop which one of `edits` names, and so on from those.
    /// Undoing a `place`, for one, strands every later `move` of that prop.
    fn add_edits_of_the_same_props(&self, edits: &mut OldStates) {
        let mut unvisited: Vec<_> = edits.keys().copied().collect();
        let mut names = BTreeSet::new();
        while let Some(number) = unvisited.pop() {
            let record = self.log.record(number);
            if limits::check(&record.edit.op).is_err() {
                continue;
            }
            for name in props_named_by(&record, number) {
                if !names.insert(name.clone()) {
                    continue;
                }
                for other in (self.log.naming_prop(&name)).filter(|&it| self.log.is_enabled(it)) {
                    edits.entry(other).or_insert_with(|| {
                        unvisited.push(other);
                        self.log.state(other)
                    });
                }
            }
        }
    }

    /// Runs through the enabled ones of `edits` in order, on copies of their props, and marks each as
    /// applied or stranded.
    fn validate(&mut self, edits: &OldStates) {
        let mut props = BTreeMap::<String, NamedObjects<'_>>::new();
        for &number in edits.keys() {
            if !self.log.is_enabled(number) {
                continue;
            }
            // A batch applies whole or not at all, so its changes are kept apart until it has passed.
            let (record, mut changed) = (self.log.record(number), BTreeMap::new());
            let try_operation = |operation: Operation<'_>| {
                self.footprint(operation)?;
                let Some(name) = operation.prop_name() else {
                    return Ok(());
                };
                let objects = changed.entry(name.to_owned()).or_insert_with(|| {
                    (props.get(name).cloned())
                        .unwrap_or_else(|| self.prop_edits.originals_named(name))
                });
                self.prop_edits.apply_named(operation, objects)
            };
            let within_limits = limits::check(&record.edit.op).map_err(limits::refuse);
            match within_limits.and_then(|()| record.operations(number).try_for_each(try_operation))
            {
                Ok(()) => {
                    props.extend(changed);
                    self.log.set_state(number, EditState::Applied);
                }
                Err(refusal) => self.log.strand(number, refusal.to_string()),
            }
        }
    }
}
