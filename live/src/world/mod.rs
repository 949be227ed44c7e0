//! A world with its edits applied over what the world file describes.
//!
//! An edit takes two steps. It is *indexed*: each of its operations is added to the history of every
//! cell of terrain and every prop that it reaches, which takes microseconds. Later, the geometry of
//! those whose histories have changed is *rebuilt*. An undo is the same two steps, with operations
//! taken out. The index and the geometry are both saved as checkpoints.

mod estimate;
mod folding;
mod indexing;
mod outcomes;
mod overlaps;
mod reach;
mod saved_index;
#[cfg(test)]
mod tests;

use openacre_baker::foliage::FoliagePlan;
use openacre_baker::terrain::Terrain;
use openacre_baker::{Error, Inputs, Place, WorldState};
use openacre_protocol::edit::{Edit, EditError, EditState, ErrorCode, Piece};
use openacre_worldpart::ContentHash;

pub(crate) use estimate::MAX_RESULT_BYTES;
pub(crate) use reach::Reach;

use crate::changes::{Changes, Scope};
use crate::checkpoints::Checkpoints;
use crate::entities::EntityEdits;
use crate::foliage::FoliageEdits;
use crate::journal::{
    Journal, Operation, OperationId, Outcome, Part, RecordNumber, Scrutiny, ops_of,
};
use crate::log::{EditLog, Tail};
use crate::props::PropEdits;
use crate::terrain::{self, TerrainEdits};
use reach::check_within;

/// What a copy of the world has worked out for one edit.
pub(crate) struct Rehearsed<'a> {
    outcomes: Vec<Outcome>,
    pieces: Vec<Piece>,
    warnings: Vec<String>,
    terrain_edits: TerrainEdits,
    prop_edits: PropEdits<'a>,
}

#[derive(Clone)]
pub(crate) struct EditedWorld<'a> {
    pub(crate) inputs: Inputs<'a>,
    /// As of the last rebuild.
    pub(crate) terrain: Option<Terrain<'a>>,
    pub(crate) log: EditLog,
    terrain_edits: TerrainEdits,
    prop_edits: PropEdits<'a>,
    entity_edits: EntityEdits<'a>,
    /// `None` in a world with no foliage.
    foliage_edits: Option<FoliageEdits>,
    /// How far from a change plants can be altered, or their trunks reach.
    pub(crate) plant_reach: f64,
    checkpoints: Checkpoints,
    /// Covers all that indexing reads of the world file, so that the index of another is not used.
    inputs_hash: ContentHash,
    /// The first record that the saved index does not cover.
    saved_end: RecordNumber,
    pub(crate) changes: Changes,
    /// Whether the terrain has been sculpted since the last rebuild.
    has_stale_heights: bool,
    /// The memory that accepted edits' outcomes and pieces hold. The editor resets it.
    pub(crate) result_bytes: usize,
}

impl<'a> EditedWorld<'a> {
    /// Applies all the records of `journals`, and returns any warnings about them too.
    pub(crate) fn open(
        inputs: Inputs<'a>,
        terrain: Option<Terrain<'a>>,
        journals: Vec<Journal>,
        checkpoints: Checkpoints,
        scrutiny: Scrutiny,
    ) -> Result<(Self, Vec<String>), Error> {
        let _span = tracing::info_span!("replay_edits").entered();
        let no_props = Default::default();
        let foliage = FoliagePlan::new(inputs, terrain.as_ref(), [&no_props; 2], None)?;
        let plant_reach = foliage.as_ref().map_or(0.0, FoliagePlan::change_reach);
        let foliage_edits = foliage.map(|it| FoliageEdits::new(&it));
        let mut world = Self {
            inputs,
            terrain,
            log: EditLog::new(journals),
            terrain_edits: TerrainEdits::default(),
            prop_edits: PropEdits::new(inputs),
            entity_edits: EntityEdits::new(inputs),
            foliage_edits,
            plant_reach,
            checkpoints,
            inputs_hash: ContentHash::default(),
            saved_end: RecordNumber(0),
            changes: Changes::default(),
            has_stale_heights: false,
            result_bytes: 0,
        };
        world.inputs_hash = world.hash_inputs();
        let unread = world.clone();
        world.restore_index(scrutiny);
        if world.log.journals.iter().any(Journal::is_merged) {
            world = unread;
            for journal in world.log.journals.iter_mut().filter(|it| it.is_merged()) {
                *journal = journal.in_order()?;
            }
            world.restore_index(scrutiny);
        } else {
            // It would keep the terrain's heights shared, and so have them copied.
            drop(unread);
        }

        let mut warnings = Vec::new();
        while let Some(records) = world.log.read_some(&mut warnings)? {
            world.index_stored(records);
            world.spill();
        }
        world.check_snapshot_fits()?;
        world.rebuild();
        world.spill();
        world.check_damage()?;
        warnings.extend(world.log.stranded().filter_map(|it| world.log.warning(it)));
        warnings.extend(world.overlaps());
        warnings.extend(std::mem::take(&mut world.changes).warnings);
        Ok((world, warnings))
    }

    /// Without a cell of the snapshot's terrain, its neighbours would not meet the ground round them.
    fn check_snapshot_fits(&self) -> Result<(), Error> {
        for number in self.log.stranded() {
            if let Some(Part::Terrain(cell)) = &self.log.record(number).part
                && let Err(cause) = terrain::check_fit(cell, self.terrain.as_ref())
            {
                let place = self
                    .log
                    .path_of(number)
                    .map(Place::file)
                    .unwrap_or_default();
                let message = format!("its snapshot does not fit the world: {cause}");
                return Err(Error::input(place, message));
            }
        }
        Ok(())
    }

    /// Fails once a record has turned out to be damaged.
    pub(crate) fn check_damage(&self) -> Result<(), Error> {
        (self.log.check_damage()).inspect_err(|_| self.forget_saved_index())
    }

    /// One that shares all that is large, and writes no file. No edit may be pending.
    pub(crate) fn copy(&self) -> Self {
        Self {
            checkpoints: self.checkpoints.read_only(),
            ..self.clone()
        }
    }

    /// For a copy that has accepted one edit, and been rebuilt.
    pub(crate) fn into_rehearsed(self, pieces: Vec<Piece>) -> Rehearsed<'a> {
        Rehearsed {
            outcomes: (self.log.record(RecordNumber(self.log.end().0 - 1)).outcomes).clone(),
            pieces,
            warnings: self.changes.warnings,
            terrain_edits: self.terrain_edits,
            prop_edits: self.prop_edits,
        }
    }

    pub(crate) fn forget_rehearsal(&mut self) {
        self.terrain_edits.take_from_rehearsal(None);
        self.prop_edits.take_from_rehearsal(None);
    }

    /// Adds a new edit to the log and indexes it. Returns the pieces of any prop that it broke. If it is
    /// refused, nothing changes.
    pub(crate) fn accept(
        &mut self,
        edit: &Edit,
        rehearsed: Option<Rehearsed<'a>>,
    ) -> Result<Vec<Piece>, EditError> {
        self.log.check(edit)?;
        let number = self.log.push_new(edit);
        (self.check_estimates(number)).inspect_err(|_| self.log.truncate(number))?;
        let (mut pieces, mut warnings, mut outcomes) = (Vec::new(), Vec::new(), None);
        if let Some(it) = rehearsed {
            (pieces, warnings, outcomes) = (it.pieces, it.warnings, Some(it.outcomes.into_iter()));
            self.terrain_edits
                .take_from_rehearsal(Some(it.terrain_edits));
            self.prop_edits.take_from_rehearsal(Some(it.prop_edits));
        }
        let count = ops_of(&edit.op).len();
        if count == 0 {
            self.accept_undo_or_switch(edit, number)?;
        }
        let mut result_bytes = 0;
        for index in 0..count {
            self.log.set_state(number, EditState::Applied);
            let known = outcomes.as_mut().map(|it| it.next().unwrap_or_default());
            let id = OperationId::new(number, index);
            let accepted = self.accept_operation(edit, id, known, &mut result_bytes);
            pieces.extend(accepted.map_err(|mut refusal| {
                if count > 1 {
                    refusal.message.insert_str(0, &format!("edits[{index}]: "));
                }
                refusal
            })?);
        }
        self.result_bytes += result_bytes;
        self.changes.warnings.extend(warnings);
        Ok(pieces)
    }

    /// Those change the states of other edits.
    fn accept_undo_or_switch(
        &mut self,
        edit: &Edit,
        number: RecordNumber,
    ) -> Result<(), EditError> {
        let mut touched = edit.within.as_ref().map(|_| Vec::new());
        let stranded = self.reindex(Tail::Added(number), &mut touched);
        let allowed = match self.log.folded_layer_that_is_off() {
            Some(layer) => Err(EditError::new(
                ErrorCode::NotApplicable,
                format!(
                    "edits of the layer {layer:?} lie behind a snapshot, so it cannot be switched off"
                ),
            )),
            None => check_within(edit, || touched.unwrap_or_default()),
        };
        allowed.inspect_err(|_| self.withdraw(number))?;
        (self.changes.warnings).extend(stranded.into_iter().filter_map(|it| self.log.warning(it)));
        Ok(())
    }

    /// If it is refused, the whole edit is taken back. `result_bytes` adds up over the edit's operations.
    fn accept_operation(
        &mut self,
        edit: &Edit,
        id: OperationId,
        outcome: Option<Outcome>,
        result_bytes: &mut usize,
    ) -> Result<Vec<Piece>, EditError> {
        let (ops, number, index) = (ops_of(&edit.op), id.record(), id.index_in_batch());
        let mut has_effect = index > 0;
        let mut attempt = || {
            check_within(edit, || {
                self.areas_with_named(Operation::proposed(&ops[index]))
            })?;
            let (outcome, pieces) = match outcome.clone() {
                Some(known) => (known, Vec::new()),
                None => self.outcome_of(&ops[index], &edit.id)?,
            };
            *result_bytes += estimate::result_bytes(&outcome, &pieces);
            if *result_bytes > MAX_RESULT_BYTES {
                let message = "its results pass 64 MiB; make it smaller, or split it";
                return Err(EditError::new(ErrorCode::TooLarge, message));
            }
            self.log.set_outcome(index, ops.len(), outcome);
            let record = self.log.record(number);
            self.index_latest(record.operation(id))?;
            has_effect = true;
            check_within(edit, || self.areas_with_named(record.operation(id))).map(|()| pieces)
        };
        let accepted = attempt();
        match accepted {
            Err(_) if has_effect => self.withdraw(number),
            Err(_) => self.log.truncate(number),
            Ok(_) => {}
        }
        accepted
    }

    /// Refuses an edit that would take too much memory, before any of it is done.
    fn check_estimates(&self, number: RecordNumber) -> Result<(), EditError> {
        let record = self.log.record(number);
        if let Some(foliage) = &self.foliage_edits {
            estimate::check_plants(ops_of(&record.edit.op), &foliage.species)?;
        }
        (self.terrain.iter())
            .try_for_each(|it| estimate::check_terrain(record.operations(number), it))
    }

    /// Takes back the edits from `first` on, which are in no journal yet.
    pub(crate) fn withdraw(&mut self, first: RecordNumber) {
        self.reindex(Tail::Withdrawn(first), &mut None);
        self.log.truncate(first);
    }

    /// Brings the geometry of terrain, props and plants up to date with the index.
    pub(crate) fn rebuild(&mut self) {
        let _span = tracing::debug_span!("rebuild_edits").entered();
        let (log, checkpoints, changes) = (&self.log, &self.checkpoints, &mut self.changes);
        if let Some(terrain) = &mut self.terrain {
            let known = changes.areas.len();
            self.terrain_edits
                .rebuild(terrain, log, checkpoints, changes);
            let areas = changes.areas[known..].to_vec();
            self.prop_edits.follow_ground(terrain, &areas, changes);
            self.entity_edits.follow_ground(terrain, &areas, changes);
            self.has_stale_heights = false;
        }
        self.prop_edits.rebuild(log, checkpoints, changes);
        if let Some(foliage) = &mut self.foliage_edits {
            foliage.rebuild(log, changes);
        }
        self.entity_edits.rebuild(changes);
    }

    /// Saves the rebuilt geometry, and the index if that is due. No edit may be pending.
    pub(crate) fn save(&mut self) {
        self.save_with_index(self.is_saving_due());
    }

    /// As [`EditedWorld::save`], but always saves the index.
    pub(crate) fn save_all(&mut self) {
        self.save_with_index(true);
    }

    fn save_with_index(&mut self, has_index: bool) {
        self.rebuild();
        if self.check_damage().is_ok() {
            self.terrain_edits.save(&self.checkpoints);
            self.prop_edits.save(&self.checkpoints);
            if has_index {
                self.save_index();
            }
        }
        self.log.clear_cache();
    }

    /// Runs `work` on the world as it was last rebuilt: all of it, or at least all that the cells of
    /// `scope` are built from.
    pub(crate) fn with_state<T>(
        &self,
        scope: Option<&Scope>,
        work: impl FnOnce(WorldState<'_>) -> T,
    ) -> T {
        let areas = scope.map(|it| &it.areas[..]);
        let mut objects = self.prop_edits.objects(scope);
        let cuts = (self.terrain.iter()).flat_map(|it| terrain::bodies_of_cuts(it, areas));
        cuts.for_each(|it| objects.bodies.push(it));
        objects.entities = self.entity_edits.in_cells(scope.map(|it| &it.cells));
        objects.sort();
        let avoided_props = match &self.foliage_edits {
            Some(_) => self.prop_edits.avoided_by_plants(scope),
            None => Default::default(),
        };

        let mut state = WorldState::new(self.inputs, self.terrain.as_ref());
        state.objects = &objects;
        state.avoided_props = &avoided_props;
        state.foliage_files = self.foliage_edits.as_ref().map(|it| it.files(areas));
        work(state)
    }
}
