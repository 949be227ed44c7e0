//! Adds each operation to the histories of the terrain, props and plants that it reaches, and takes it
//! out again.
//!
//! Only edits that name the same prop or entity can decide whether each other apply. So an undo or a switch
//! reads those, and the edits that it is about, and no others.

use std::collections::{BTreeMap, BTreeSet};

use openacre_foliage::{Area, Region};
use openacre_protocol::edit::{EditError, EditState, ErrorCode, Op};

use super::EditedWorld;
use crate::entities::EditedEntity;
use crate::foliage::region_of;
use crate::journal::{Extent, Name, Operation, Part, Record, RecordNumber};
use crate::limits;
use crate::log::{OldStates, Tail};
use crate::props::NamedObjects;
use crate::terrain::{self, CellAreas, Stroke};

/// Where an operation changes terrain and plants.
struct Footprint {
    terrain: CellAreas,
    foliage: Option<Region>,
}

/// A copy of what has one name.
#[derive(Clone)]
enum Named<'a> {
    Props(NamedObjects<'a>),
    Entity(Option<Box<EditedEntity>>),
}

fn names_in(record: &Record, number: RecordNumber) -> impl Iterator<Item = Name> {
    record.operations(number).filter_map(|it| it.name())
}

impl<'a> EditedWorld<'a> {
    /// It reads nothing that edits change, so for one operation it always fails or never does.
    fn footprint(&self, operation: Operation<'_>) -> Result<Footprint, EditError> {
        let terrain = self.terrain.as_ref();
        if let Some(Part::Terrain(folded)) = operation.part {
            let fits = terrain::check_fit(folded, terrain);
            fits.map_err(|cause| EditError::new(ErrorCode::NotApplicable, cause))?;
            let terrain = [(folded.cell, Area::ALL)].into();
            return Ok(Footprint {
                terrain,
                foliage: None,
            });
        }
        let stroke = Stroke::of(operation, terrain)?.zip(terrain);
        let cells = stroke.map(|(stroke, terrain)| stroke.cell_areas(terrain));
        let foliage = region_of(operation)?;
        let needs_foliage = (foliage.is_some() || !operation.plants().is_empty())
            && !matches!(operation.op, Op::Road(_));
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
            self.has_stale_heights |= !matches!(operation.op, Op::Subtract(_) | Op::Add(_));
            (self.terrain_edits).index(operation, is_applied, footprint.terrain, terrain);
        }
        if let Some(foliage) = &mut self.foliage_edits {
            foliage.index(operation, is_applied, footprint.foliage);
        }
    }

    /// Indexes an operation that follows all others. If it cannot apply, nothing changes.
    pub(super) fn index_latest(&mut self, operation: Operation<'_>) -> Result<(), EditError> {
        let footprint = self.footprint(operation)?;
        self.prop_edits.index_named(operation)?;
        self.entity_edits.index(operation)?;
        self.prop_edits.index_area_cut(operation, true);
        self.index_footprint(operation, true, footprint);
        Ok(())
    }

    /// Indexes the next of the journals' records.
    pub(super) fn index_stored(&mut self, records: Vec<(Record, Extent)>) {
        // Those that a crash leaves are indexed as when they were made, which reads none of their
        // props' past. More are quicker all at once, since each undo or switch is then resolved once.
        let (first, saved) = (self.log.end(), self.saved_end.0);
        let one_by_one = saved > 0 && first.0 + records.len() - saved <= 2 * self.saving_interval();
        for (record, extent) in records {
            let number = self.log.push_stored(record, extent);
            if one_by_one && !self.try_index_last_record(number) {
                self.reindex(Tail::Added(number), &mut None);
            }
        }
        if !one_by_one {
            self.reindex(Tail::Added(first), &mut None);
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
            self.reindex(Tail::Withdrawn(number), &mut None);
        }
        applies
    }

    /// Brings the states of all edits, and the index, up to date with a change at the end of the log.
    /// Returns the edits that this has stranded. If `touched` is a list, the areas that change are added.
    pub(super) fn reindex(
        &mut self,
        tail: Tail,
        touched: &mut Option<Vec<Area>>,
    ) -> Vec<RecordNumber> {
        let old_states = self.log.resolve_undos(tail);
        self.index_new_states(old_states, touched)
    }

    /// As [`EditedWorld::reindex`], once some edits have been given other states.
    pub(super) fn index_new_states(
        &mut self,
        mut old_states: OldStates,
        touched: &mut Option<Vec<Area>>,
    ) -> Vec<RecordNumber> {
        self.add_edits_of_the_same_names(&mut old_states);
        self.validate(&old_states);

        let (mut names, mut stranded, mut meshes) = (BTreeSet::new(), Vec::new(), Vec::new());
        for (number, old_state) in old_states {
            let (record, state) = (self.log.record(number), self.log.state(number));
            if state == EditState::Stranded && old_state != state {
                stranded.push(number);
            }
            let is_applied = state == EditState::Applied;
            let was_applied = old_state == EditState::Applied;
            if (is_applied && was_applied) || record.check_limits().is_err() {
                continue;
            }
            // An area cut that is not applied is indexed too, so that it finds its props if it ever is.
            for operation in record.operations(number) {
                let props = self.prop_edits.index_area_cut(operation, is_applied);
                names.extend(props.into_iter().map(Name::Prop));
                if let Some(Part::Mesh(mesh)) = operation.part {
                    meshes.push((operation.id, mesh.name.clone()));
                }
            }
            for operation in record
                .operations(number)
                .filter(|_| is_applied != was_applied)
            {
                names.extend(operation.name());
                if let Some(touched) = touched {
                    touched.extend(self.areas_of(operation));
                    touched.extend(self.prop_edits.areas_of_moved_targets(operation.id));
                }
                if let Ok(footprint) = self.footprint(operation) {
                    self.index_footprint(operation, is_applied, footprint);
                }
            }
        }
        for name in names {
            touched
                .iter_mut()
                .for_each(|it| it.extend(self.areas_named(&name)));
            match &name {
                Name::Prop(name) => self.prop_edits.reindex_name(name, &self.log),
                Name::Entity(id) => self.entity_edits.reindex(id, &self.log),
            }
            touched
                .iter_mut()
                .for_each(|it| it.extend(self.areas_named(&name)));
        }
        for (id, name) in meshes
            .into_iter()
            .filter(|it| self.prop_edits.targets_of(it.0).next().is_none())
        {
            let problem =
                format!("it has the cuts of {name:?}, which is no longer where or as it was");
            self.log.strand(id.record(), problem);
        }
        stranded
    }

    /// Adds the enabled edits that give a name which one of `edits` gives, and so on from those.
    /// Undoing a `place`, for one, strands every later `move` of that prop.
    fn add_edits_of_the_same_names(&self, edits: &mut OldStates) {
        let mut unvisited: Vec<_> = edits.keys().copied().collect();
        let mut names = BTreeSet::new();
        while let Some(number) = unvisited.pop() {
            let record = self.log.record(number);
            if record.check_limits().is_err() {
                continue;
            }
            for name in names_in(&record, number).filter(|it| names.insert(it.clone())) {
                for other in (self.log.naming(&name)).filter(|&it| self.log.is_enabled(it)) {
                    edits.entry(other).or_insert_with(|| {
                        unvisited.push(other);
                        self.log.state(other)
                    });
                }
            }
        }
    }

    /// As the world file has it.
    fn original_named(&self, name: &Name) -> Named<'a> {
        match name {
            Name::Prop(name) => Named::Props(self.prop_edits.originals_named(name)),
            Name::Entity(id) => Named::Entity(self.entity_edits.original(id).map(Box::new)),
        }
    }

    /// Runs through the enabled ones of `edits` in order, on copies of what they name, and marks each as
    /// applied or stranded.
    fn validate(&mut self, edits: &OldStates) {
        let mut named = BTreeMap::<Name, Named<'_>>::new();
        for &number in edits.keys() {
            if !self.log.is_enabled(number) {
                continue;
            }
            // A batch applies whole or not at all, so its changes are kept apart until it has passed.
            let (record, mut changed) = (self.log.record(number), BTreeMap::new());
            let try_operation = |operation: Operation<'_>| {
                self.footprint(operation)?;
                let Some(name) = operation.name() else {
                    return Ok(());
                };
                let before = |name: &Name| {
                    (named.get(name).cloned()).unwrap_or_else(|| self.original_named(name))
                };
                match changed.entry(name).or_insert_with_key(before) {
                    Named::Props(objects) => self.prop_edits.apply_named(operation, objects),
                    Named::Entity(entity) => {
                        let after = self
                            .entity_edits
                            .apply(operation, entity.take().map(|it| *it));
                        after.map(|it| *entity = it.map(Box::new))
                    }
                }
            };
            let within_limits = record.check_limits().map_err(limits::refuse);
            match within_limits.and_then(|()| record.operations(number).try_for_each(try_operation))
            {
                Ok(()) => {
                    named.extend(changed);
                    self.log.set_state(number, EditState::Applied);
                }
                Err(refusal) => self.log.strand(number, refusal.to_string()),
            }
        }
    }
}
