//! The terrain under edits: the history of each of its cells, and bringing it up to date with those.

mod cell;
mod chunk;
mod cut;
mod folded;
mod samples;
mod spilling;
mod stroke;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use openacre_baker::Fingerprint;
use openacre_baker::assets::PlacedBody;
use openacre_baker::terrain::{EditedCell, Terrain};
use openacre_foliage::Area;
use openacre_mesh_core::matrix;
use openacre_worldpart::{CellKey, ContentHash};
use rayon::prelude::*;

pub(crate) use folded::check_fit;
pub(crate) use samples::{CellAreas, GridSquare, cells_under, samples_in, squares_round_samples};
pub(crate) use spilling::MOST_ON_HEAP;
pub(crate) use stroke::{RoadPath, Stroke, area_of_disk, smoothing};

use crate::changes::Changes;
use crate::checkpoints::Checkpoints;
use crate::history::{History, RecentStates, Sources, State};
use crate::journal::{FoldedCell, Operation, OperationId, Part};
use crate::log::EditLog;
use crate::store::Store;
use cell::CellState;
use samples::{CellSamples, widen};
use spilling::OnHeap;

/// A start replays this many cells at a time, and spills them before it goes on.
const CELLS_AT_ONCE: usize = 64;

/// Only cells that have an applied operation are listed.
pub(crate) type Histories = BTreeMap<GridSquare, History>;

#[derive(Clone, Default)]
pub(crate) struct TerrainEdits {
    histories: Histories,
    pub(crate) steps: Store,
    /// What the terrain now shows.
    built: BTreeMap<GridSquare, Built>,
    recent: RecentStates<CellState>,
    /// What a rehearsal has built, which the next rebuild may take.
    rehearsed: BTreeMap<GridSquare, Built>,
    /// Where `built` may be out of date.
    dirty: CellAreas,
    /// Cells whose checkpoints are out of date.
    unsaved: BTreeSet<GridSquare>,
    on_heap: OnHeap,
}

/// One cell's terrain after all its operations.
#[derive(Clone)]
struct Built {
    state: State<CellState>,
    cell: Arc<EditedCell>,
}

/// Covers a cell's terrain before any edit.
fn hash_original(square: GridSquare, terrain: &Terrain<'_>) -> ContentHash {
    let samples = CellSamples::of(terrain, square);
    Fingerprint::new()
        .value(terrain.hash)
        .list(&samples.lines[0])
        .list(&samples.lines[1])
        .list(&samples.original_heights())
        .finish()
}

/// The collision of the cut cells that touch `areas`, or of all of them.
pub(crate) fn bodies_of_cuts<'a>(
    terrain: &'a Terrain<'_>,
    areas: Option<&[Area]>,
) -> Vec<PlacedBody<'a>> {
    let squares: BTreeSet<_> = match areas {
        Some(areas) => (areas.iter().flat_map(|&it| cells_under(terrain, it))).collect(),
        None => terrain.edits.0.keys().copied().collect(),
    };
    let bodies = |square @ [x, z]: GridSquare| {
        let cut = terrain.edits.0.get(&square).and_then(|it| it.cut.as_ref());
        let cell = CellKey::new(terrain.grid, x, z);
        (cut.into_iter().flat_map(|it| &it.bodies))
            .map(move |(_, body)| body.place(cell, "terrain".into(), &matrix::IDENTITY))
    };
    squares.into_iter().flat_map(bodies).collect()
}

impl TerrainEdits {
    pub(crate) fn histories(&self) -> &Histories {
        &self.histories
    }

    /// Takes up a saved index's. The heightmap's samples may have changed since.
    pub(crate) fn restore(&mut self, histories: Histories, steps: Store, terrain: &Terrain<'_>) {
        (self.histories, self.steps) = (histories, steps);
        for (&square, history) in &mut self.histories {
            history.set_original(hash_original(square, terrain));
            self.dirty.insert(square, Area::ALL);
        }
    }

    /// Adds an operation to the histories of `cells`, or if it is not applied takes it out.
    pub(crate) fn index(
        &mut self,
        operation: Operation<'_>,
        is_applied: bool,
        cells: CellAreas,
        terrain: &Terrain<'_>,
    ) {
        let hash = is_applied.then(|| operation.hash());
        for (square, area) in cells {
            let list = square.map(|it| it as u64);
            let unedited = || History::new(list, hash_original(square, terrain));
            let history = self.histories.entry(square).or_insert_with(unedited);
            history.set_step(&mut self.steps, operation.id, hash);
            if history.is_empty() {
                self.histories.remove(&square);
            }
            widen(&mut self.dirty, square, area);
        }
    }

    /// With `None`, forgets the last one's.
    pub(crate) fn take_from_rehearsal(&mut self, rehearsal: Option<Self>) {
        self.rehearsed = rehearsal.map(|it| it.built).unwrap_or_default();
    }

    /// Replays the cells whose histories have changed, in parallel, and writes them into `terrain`.
    pub(crate) fn rebuild(
        &mut self,
        terrain: &mut Terrain<'_>,
        log: &EditLog,
        checkpoints: &Checkpoints,
        changes: &mut Changes,
    ) {
        let mut dirty = Vec::from_iter(std::mem::take(&mut self.dirty));
        dirty.retain(|(square, _)| {
            let wanted = self.histories.get_mut(square).map(|history| {
                history.rehash(&mut self.steps);
                history.chain()
            });
            wanted != self.built.get(square).map(|it| it.state.chain())
        });
        for (index, cells) in dirty.chunks(CELLS_AT_ONCE).enumerate() {
            if index > 0 {
                self.spill(terrain, checkpoints, MOST_ON_HEAP);
            }
            self.rebuild_cells(cells, terrain, log, checkpoints, changes);
        }
    }

    fn rebuild_cells(
        &mut self,
        dirty: &[(GridSquare, Area)],
        terrain: &mut Terrain<'_>,
        log: &EditLog,
        checkpoints: &Checkpoints,
        changes: &mut Changes,
    ) {
        let replay = |&(square, area): &_| {
            let mut warnings = Vec::new();
            (
                self.replay(square, area, terrain, log, checkpoints, &mut warnings),
                warnings,
            )
        };
        let replayed: Vec<_> = dirty.par_iter().map(replay).collect();
        for (&(square, area), (new, warnings)) in dirty.iter().zip(replayed) {
            let (samples, old) = (CellSamples::of(terrain, square), self.built.remove(&square));
            let state = new
                .as_ref()
                .map(|it| it.state.content.clone())
                .unwrap_or_default();
            let is_cut = |key: &_| {
                (old.iter().chain(&new)).any(|it| it.state.content.solids.contains_key(key))
            };
            // A cut can reshape any triangle of its chunk.
            let chunks = samples
                .chunks_touching(area)
                .filter(is_cut)
                .map(|it| samples.chunk_area(it));
            let area = area.overlap(&samples.area()).unwrap_or(samples.area());
            changes.areas.push(chunks.fold(area, Area::union));
            changes.warnings.extend(warnings);

            let [columns, rows] = samples.spans.each_ref().map(|it| it.samples());
            let heights = state.heights(&samples);
            terrain.write_samples([columns.start, rows.start], columns.len(), &heights);
            self.on_heap
                .add(square, &state, old.as_ref().map(|it| &it.state.content));
            if let Some(old) = old {
                self.recent.push(old.state, &state);
            }
            if let Some(new) = new {
                terrain.edits.0.insert(square, new.cell.clone());
                self.built.insert(square, new);
                self.unsaved.insert(square);
            } else {
                terrain.edits.0.remove(&square);
            }
        }
    }

    /// `None` if the cell has no operation left. Only the chunks that touch `dirty` can differ from those
    /// that it has now, so the others are neither replayed nor built.
    fn replay(
        &self,
        square: GridSquare,
        dirty: Area,
        terrain: &Terrain<'_>,
        log: &EditLog,
        checkpoints: &Checkpoints,
        warnings: &mut Vec<String>,
    ) -> Option<Built> {
        let (samples, history) = (
            CellSamples::of(terrain, square),
            self.histories.get(&square)?,
        );
        if let Some(ready) =
            (self.rehearsed.get(&square)).filter(|it| it.state.chain() == history.chain())
        {
            let state = history.state_of(ready.state.content.clone());
            return Some(Built {
                state,
                cell: ready.cell.clone(),
            });
        }
        let current = self.built.get(&square);
        let dirty = current.map_or(Area::ALL, |_| dirty);
        let step = |state: &mut CellState, id: OperationId| {
            let record = log.record(id.record());
            if let Some(Part::Terrain(cell)) = &record.part {
                match folded::unfold(cell, &samples) {
                    Some(unfolded) => *state = unfolded,
                    None => log.note_damage(id.record(), "its terrain is malformed"),
                }
            }
            let stroke = Stroke::of(record.operation(id), Some(terrain))
                .ok()
                .flatten();
            stroke.map_or(Ok(()), |it| state.apply(&it, &samples, dirty))
        };
        let sources = Sources {
            steps: &self.steps,
            recent: &self.recent,
            checkpoints,
        };
        let mut state = history.replay(current.map(|it| &it.state), &sources, warnings, step);
        let is_dirty = |key| samples.chunk_area(key).overlap(&dirty).is_some();
        let solids = &mut state.content.solids;
        solids.retain(|&key, _| is_dirty(key));
        let kept = current.iter().flat_map(|it| &it.state.content.solids);
        solids.extend((kept.filter(|it| !is_dirty(*it.0))).map(|(&key, it)| (key, it.clone())));

        let old_cut = current.and_then(|it| it.cell.cut.as_ref());
        let cell = Arc::new(EditedCell {
            is_sculpted: *state.content.heights(&samples) != samples.original_heights(),
            cut: cut::visible_cut(&state.content, &samples, old_cut, is_dirty),
            paint: state.content.paint.clone(),
        });
        Some(Built { state, cell })
    }

    /// Call it once rebuilt.
    pub(crate) fn save(&mut self, checkpoints: &Checkpoints) {
        for square in std::mem::take(&mut self.unsaved) {
            if let Some((history, built)) = self.histories.get(&square).zip(self.built.get(&square))
            {
                history.save(&built.state.content, &self.steps, checkpoints);
            }
        }
    }

    /// Every edited cell, as it was last rebuilt; `None` if one is too large to store.
    pub(crate) fn folded(&self, terrain: &Terrain<'_>) -> Option<Vec<FoldedCell>> {
        let cells = self.built.par_iter();
        (cells.map(|(&square, it)| folded::fold(square, &it.state.content, terrain))).collect()
    }
}
