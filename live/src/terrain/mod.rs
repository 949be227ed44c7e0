//! The terrain under edits: the history of each of its cells, and bringing it up to date with those.

mod cell;
mod cut;
mod samples;
mod stroke;

use std::collections::{BTreeMap, BTreeSet};

use openacre_baker::Fingerprint;
use openacre_baker::assets::PlacedBody;
use openacre_baker::props::area_under;
use openacre_baker::terrain::{EditedCell, Terrain};
use openacre_foliage::Area;
use openacre_mesh_core::matrix;
use openacre_worldpart::{CellKey, ContentHash};
use rayon::prelude::*;

pub(crate) use samples::{CellAreas, GridSquare, cells_under, samples_in};
pub(crate) use stroke::{RoadPath, Stroke, area_of_disk, smoothing};

use crate::changes::Changes;
use crate::checkpoints::Checkpoints;
use crate::history::{History, State};
use crate::journal::{Operation, OperationId};
use crate::log::EditLog;
use cell::CellState;
use samples::{CellSamples, widen};

/// Only cells that have an applied operation are listed.
pub(crate) type Histories = BTreeMap<GridSquare, History>;

#[derive(Default)]
pub(crate) struct TerrainEdits {
    histories: Histories,
    /// What the terrain now shows.
    built: BTreeMap<GridSquare, State<Vec<u8>>>,
    /// Where `built` may be out of date.
    dirty: CellAreas,
    /// Cells whose checkpoints are out of date.
    unsaved: BTreeSet<GridSquare>,
}

/// One cell's terrain after all its operations.
struct Replayed {
    /// Each sample's stored value.
    heights: Vec<f32>,
    /// `None` if it has no operation left.
    edited: Option<(State<Vec<u8>>, EditedCell)>,
    warnings: Vec<String>,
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

fn area_of_cut(square: GridSquare, terrain: &Terrain<'_>) -> Option<Area> {
    let cut = terrain.edits.0.get(&square)?.cut.as_ref()?;
    cut.bounds.map(area_under)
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
    let body = |square @ [x, z]: GridSquare| {
        let body = terrain.edits.0.get(&square)?.cut.as_ref()?.body.as_ref()?;
        let cell = CellKey::new(terrain.grid, x, z);
        Some(body.place(cell, "terrain".into(), &matrix::IDENTITY))
    };
    squares.into_iter().filter_map(body).collect()
}

impl TerrainEdits {
    pub(crate) fn histories(&self) -> &Histories {
        &self.histories
    }

    /// Takes up a snapshot's. The heightmap's samples may have changed since.
    pub(crate) fn restore(&mut self, histories: Histories, terrain: &Terrain<'_>) {
        self.histories = histories;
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
            let unedited = || History::new(hash_original(square, terrain));
            let history = self.histories.entry(square).or_insert_with(unedited);
            history.set_step(operation.id, hash);
            if history.is_empty() {
                self.histories.remove(&square);
            }
            widen(&mut self.dirty, square, area);
        }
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
                history.rehash();
                history.chain()
            });
            wanted != self.built.get(square).map(|it| it.chain)
        });
        let replay = |&(square, _): &_| self.replay(square, terrain, log, checkpoints);
        let replayed: Vec<_> = dirty.par_iter().map(replay).collect();
        for ((square, area), replayed) in dirty.into_iter().zip(replayed) {
            let samples = CellSamples::of(terrain, square);
            let [columns, rows] = samples.spans.map(|it| it.samples());
            let area = area.overlap(&samples.area()).unwrap_or(samples.area());
            let old_cut = area_of_cut(square, terrain);

            terrain.write_samples(
                [columns.start, rows.start],
                columns.len(),
                &replayed.heights,
            );
            if let Some((state, cell)) = replayed.edited {
                self.built.insert(square, state);
                self.unsaved.insert(square);
                terrain.edits.0.insert(square, cell);
            } else {
                self.built.remove(&square);
                terrain.edits.0.remove(&square);
            }

            // A new cut can reshape the triangles of the old ones, and they are all one body.
            let cuts = old_cut.into_iter().chain(area_of_cut(square, terrain));
            changes.areas.push(cuts.fold(area, Area::union));
            changes.warnings.extend(replayed.warnings);
        }
    }

    fn replay(
        &self,
        square: GridSquare,
        terrain: &Terrain<'_>,
        log: &EditLog,
        checkpoints: &Checkpoints,
    ) -> Replayed {
        let (samples, mut warnings) = (CellSamples::of(terrain, square), Vec::new());
        let Some(history) = self.histories.get(&square) else {
            return Replayed {
                heights: samples.original_heights(),
                edited: None,
                warnings,
            };
        };
        let step = |bytes: &mut Vec<u8>, id: OperationId| {
            let stroke = Stroke::of(log.record(id.record()).operation(id), Some(terrain));
            let stroke = stroke.ok().flatten().expect("it was indexed here");
            CellState::after(bytes, &stroke, &samples).map(|after| *bytes = after)
        };
        let current = self.built.get(&square).cloned();
        let state = history.replay(current, checkpoints, &mut warnings, step);
        let cell = CellState::read(&state.content, &samples)
            .expect("a state that passed its checksum is well formed");
        let edited = EditedCell {
            is_sculpted: cell.heights != samples.original_heights(),
            cut: cut::visible_cut(&cell, &samples, state.chain),
            paint: cell.paint,
        };
        Replayed {
            heights: cell.heights,
            edited: Some((state, edited)),
            warnings,
        }
    }

    pub(crate) fn save(&mut self, checkpoints: &Checkpoints) {
        for square in std::mem::take(&mut self.unsaved) {
            if let Some((history, state)) = self.histories.get(&square).zip(self.built.get(&square))
            {
                history.save(state, checkpoints);
            }
        }
    }
}
