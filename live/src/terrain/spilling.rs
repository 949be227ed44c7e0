//! Moves dug ground from the heap into mapped files, a cell at a time, so that a server's memory does not
//! grow with all that was ever dug.

use std::collections::BTreeMap;

use openacre_baker::spill::{Spill, SpillFile, spill};
use openacre_baker::terrain::Terrain;

use super::TerrainEdits;
use super::cell::CellState;
use super::samples::GridSquare;
use crate::checkpoints::Checkpoints;

/// Spilling writes a whole cell, so several digs should share that cost.
pub(crate) const MOST_ON_HEAP: usize = 32 << 20;
/// What is drawn and what collides take about three times as much again as their solid.
const BYTES_FOR_A_SOLID_BYTE: usize = 4;
/// About that of a cell's table of carved squares.
const BYTES_OF_A_CELL: usize = 16 << 10;

/// About what each cell has gained since it was last spilled.
#[derive(Clone, Default)]
pub(super) struct OnHeap {
    cells: BTreeMap<GridSquare, usize>,
    total: usize,
}

impl OnHeap {
    pub(super) fn add(&mut self, square: GridSquare, new: &CellState, old: Option<&CellState>) {
        let solids = new.solid_bytes_beside(old.unwrap_or(&CellState::default()));
        if !new.solids.is_empty() {
            let bytes = BYTES_FOR_A_SOLID_BYTE * solids + BYTES_OF_A_CELL;
            *self.cells.entry(square).or_default() += bytes;
            self.total += bytes;
        }
    }

    /// The cell with the most, while all have more than `limit`.
    fn take_largest(&mut self, limit: usize) -> Option<GridSquare> {
        let cells = self.cells.iter().filter(|_| self.total > limit);
        let (&square, &bytes) = cells.max_by_key(|it| it.1)?;
        self.cells.remove(&square);
        self.total -= bytes;
        Some(square)
    }
}

impl TerrainEdits {
    /// Leaves at most about `limit` bytes. A cell that cannot be written stays on the heap, and is tried again once it has been dug further.
    pub(crate) fn spill(
        &mut self,
        terrain: &mut Terrain<'_>,
        checkpoints: &Checkpoints,
        limit: usize,
    ) {
        while let Some(square) = self.on_heap.take_largest(limit) {
            let Some((built, folder)) = self.built.get_mut(&square).zip(checkpoints.folder())
            else {
                continue;
            };
            // Its earlier states share most of its solids, and would keep its last file alive.
            let earlier = self.recent.before(&built.state);
            let copy = |file: &mut SpillFile| {
                let earlier = Vec::from_iter(earlier.iter().map(|it| it.spilled(file)));
                (
                    built.state.content.spilled(file),
                    built.cell.spilled(file),
                    earlier,
                )
            };
            match spill(folder, copy) {
                Ok((state, cell, moved)) => {
                    earlier
                        .into_iter()
                        .zip(moved)
                        .for_each(|(old, new)| *old = new);
                    terrain.edits.0.insert(square, cell.clone());
                    (built.state.content, built.cell) = (state, cell);
                }
                Err(error) => tracing::debug!(%error, "dug ground stays in memory"),
            }
        }
    }
}
