//! A world with its edits applied over what the world file describes.
//!
//! An edit takes two steps. It is *indexed*: each of its operations is added to the history of every
//! cell of terrain and every prop that it reaches, which takes microseconds. Later, the geometry of
//! those whose histories have changed is *rebuilt*. An undo is the same two steps, with operations
//! taken out. The index and the geometry are both saved as checkpoints.

mod estimate;
mod indexing;
mod outcomes;
mod snapshot;
#[cfg(test)]
mod tests;

use openacre_baker::foliage::FoliagePlan;
use openacre_baker::props::range_in_cell;
use openacre_baker::terrain::Terrain;
use openacre_baker::{Error, Inputs, WorldState};
use openacre_protocol::edit::{Edit, EditError, EditState, ErrorCode, Piece};
use openacre_worldpart::ContentHash;

pub(crate) use estimate::MAX_RESULT_BYTES;

use crate::changes::{Changes, Scope};
use crate::checkpoints::Checkpoints;
use crate::foliage::FoliageEdits;
use crate::journal::{Journal, OperationId, RecordNumber, ops_of};
use crate::log::{EditLog, Tail};
use crate::props::PropEdits;
use crate::terrain::{self, TerrainEdits};

pub(crate) struct EditedWorld<'a> {
    pub(crate) inputs: Inputs<'a>,
    /// As of the last rebuild.
    pub(crate) terrain: Option<Terrain<'a>>,
    pub(crate) log: EditLog,
    terrain_edits: TerrainEdits,
    prop_edits: PropEdits<'a>,
    /// `None` in a world with no foliage.
    foliage_edits: Option<FoliageEdits>,
    /// How far from a change plants can be altered, or their trunks reach.
    pub(crate) plant_reach: f64,
    checkpoints: Checkpoints,
    /// Covers all that indexing reads of the world file, so that a snapshot of another is not used.
    inputs_hash: ContentHash,
    /// The first record that the last snapshot does not cover.
    snapshot_end: RecordNumber,
    pub(crate) changes: Changes,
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
    ) -> Result<(Self, Vec<String>), Error> {
        let _span = tracing::info_span!("replay_edits").entered();
        let no_props = Default::default();
        let foliage = FoliagePlan::new(inputs, terrain.as_ref(), &no_props, None)?;
        let plant_reach = foliage.as_ref().map_or(0.0, FoliagePlan::change_reach);
        let foliage_edits = foliage.map(|it| FoliageEdits::new(&it));
        let mut world = Self {
            inputs,
            terrain,
            log: EditLog::new(journals),
            terrain_edits: TerrainEdits::default(),
            prop_edits: PropEdits::new(inputs),
            foliage_edits,
            plant_reach,
            checkpoints,
            inputs_hash: ContentHash::default(),
            snapshot_end: RecordNumber(0),
            changes: Changes::default(),
            result_bytes: 0,
        };
        world.inputs_hash = world.hash_inputs();
        world.restore_snapshot();

        let mut warnings = Vec::new();
        let records = world.log.read_rest(&mut warnings)?;
        world.index_stored(records);
        world.rebuild();
        warnings.extend(world.log.stranded().filter_map(|it| world.log.warning(it)));
        warnings.extend(std::mem::take(&mut world.changes).warnings);
        Ok((world, warnings))
    }

    /// Adds a new edit to the log and indexes it. Returns the pieces of any prop that it broke. If it is
    /// refused, nothing changes.
    pub(crate) fn accept(&mut self, edit: &Edit) -> Result<Vec<Piece>, EditError> {
        self.log.check(edit)?;
        let number = self.log.push_new(edit.clone());
        (self.check_estimates(number)).inspect_err(|_| self.log.truncate(number))?;
        let count = ops_of(&edit.op).len();
        if count == 0 {
            // An undo or a switch, which changes the states of other edits.
            let stranded = self.reindex(Tail::Added(number)).into_iter();
            (self.changes.warnings).extend(stranded.filter_map(|it| self.log.warning(it)));
            return Ok(Vec::new());
        }
        self.log.set_state(number, EditState::Applied);
        let (mut pieces, mut result_bytes) = (Vec::new(), 0);
        for index in 0..count {
            let accepted = self.accept_operation(edit, number, index, &mut result_bytes);
            match accepted {
                Ok(new) => pieces.extend(new),
                Err(mut refusal) => {
                    match index {
                        0 => self.log.truncate(number),
                        _ => self.withdraw(number),
                    }
                    if count > 1 {
                        refusal.message.insert_str(0, &format!("edits[{index}]: "));
                    }
                    return Err(refusal);
                }
            }
        }
        self.result_bytes += result_bytes;
        Ok(pieces)
    }

    /// `result_bytes` adds up over the edit's operations.
    fn accept_operation(
        &mut self,
        edit: &Edit,
        number: RecordNumber,
        index: usize,
        result_bytes: &mut usize,
    ) -> Result<Vec<Piece>, EditError> {
        let ops = ops_of(&edit.op);
        let (outcome, pieces) = self.outcome_of(&ops[index], &edit.id)?;
        *result_bytes += estimate::result_bytes(&outcome, &pieces);
        if *result_bytes > MAX_RESULT_BYTES {
            return Err(EditError::new(
                ErrorCode::TooLarge,
                "its results pass 64 MiB; make it smaller, or split it",
            ));
        }
        self.log.set_outcome(index, ops.len(), outcome);
        let record = self.log.record(number);
        self.index_latest(record.operation(OperationId::new(number, index)))?;
        Ok(pieces)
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
        self.reindex(Tail::Withdrawn(first));
        self.log.truncate(first);
    }

    /// Brings the geometry of terrain, props and plants up to date with the index.
    pub(crate) fn rebuild(&mut self) {
        let _span = tracing::debug_span!("rebuild_edits").entered();
        let (log, checkpoints, changes) = (&self.log, &self.checkpoints, &mut self.changes);
        if let Some(terrain) = &mut self.terrain {
            self.terrain_edits
                .rebuild(terrain, log, checkpoints, changes);
        }
        self.prop_edits.rebuild(log, checkpoints, changes);
        if let Some(foliage) = &mut self.foliage_edits {
            foliage.rebuild(log, changes);
        }
    }

    /// Saves the rebuilt geometry, and the index if that is due. No edit may be pending.
    pub(crate) fn save(&mut self) {
        self.terrain_edits.save(&self.checkpoints);
        self.prop_edits.save(&self.checkpoints);
        if self.is_snapshot_due() {
            self.take_snapshot();
        }
        self.log.clear_cache();
    }

    /// As [`EditedWorld::save`], but always takes a snapshot.
    pub(crate) fn save_all(&mut self) {
        self.save();
        self.take_snapshot();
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
        let entities = &self.inputs.objects.entities;
        objects.entities = match scope {
            Some(scope) => (scope.cells.iter())
                .flat_map(|&cell| &entities[range_in_cell(entities, cell, |it| it.cell)])
                .cloned()
                .collect(),
            None => entities.clone(),
        };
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
