//! Builds what one data layer changes in a tile.

use glam::DVec2;
use openacre_sections::Bounds;

use super::builder::Builder;
use super::error::BuildError;
use super::geometry::Geometry;
use super::stages::{Scratch, Stage, TileBuild};
use crate::layers::Variant;
use crate::{CellTiles, TileId};

impl Builder {
    /// Adds to `cell` what the layer `layers[own]` holds for one tile.
    ///
    /// `layers` has the ids of all that reach the tile's margin: none is 0, and their order is the same
    /// for each of them. `geometry` gives the input with only some of them active. Each of the first
    /// [`CellTiles::MOST_LAYERS`] holds the variants in which it is the last. A further one holds boxes
    /// round what it stands on.
    ///
    /// # Errors
    /// As [`Self::build_tile`], or if `geometry` fails.
    ///
    /// # Panics
    /// If `own` is not an index of `layers`.
    pub fn build_layer<'a>(
        &self,
        tile: TileId,
        (layers, own): (&[u32], usize),
        geometry: impl Fn(&[u32]) -> Result<Geometry<'a>, BuildError>,
        scratch: &mut Scratch,
        cell: &mut CellTiles,
    ) -> Result<(), BuildError> {
        if own >= CellTiles::MOST_LAYERS {
            let (bare, built_on) = (geometry(&[])?, geometry(&layers[own..=own])?);
            let floors = floors_of(&mut self.begin(tile, &bare, scratch)?)?;
            let boxes = lost(&floors, &mut self.begin(tile, &built_on, scratch)?)?;
            cell.blocked.extend(boxes.into_iter().map(|it| (tile, it)));
            return Ok(());
        }
        for others in 0..1usize << own {
            let chosen = (0..=own).filter(|at| (others | 1 << own) >> at & 1 != 0);
            let active: Vec<_> = chosen.map(|at| layers[at]).collect();
            let geometry = geometry(&active)?;
            // Even an empty variant must take the place of the tile.
            let tile = self.begin(tile, &geometry, scratch)?.store()?;
            let layers = std::array::from_fn(|at| active.get(at).map_or(0, |&layer| layer));
            cell.variants.push(Variant { layers, tile });
        }
        Ok(())
    }
}

/// Each floor's cell and height, margin and all.
fn floors_of(work: &mut TileBuild<'_>) -> Result<Vec<([u16; 2], f64)>, BuildError> {
    work.run_to(Stage::Floors)?;
    let floors = work.scratch.floors.all.iter();
    Ok((floors.map(|it| (it.cell, work.window.base + f64::from(it.height)))).collect())
}

/// Boxes round those of `floors` that have no floor within a step of them in `work`.
fn lost(floors: &[([u16; 2], f64)], work: &mut TileBuild<'_>) -> Result<Vec<Bounds>, BuildError> {
    work.run_to(Stage::Floors)?;
    let (window, kept) = (&work.window, &work.scratch.floors);
    let climb = f64::from(window.climb);
    let is_lost = |&&(cell, height): &&([u16; 2], f64)| {
        let mut own = kept.in_cell(window.beside(cell, [0, 0]));
        own.all(|floor| (window.base + f64::from(kept[floor].height) - height).abs() > climb)
    };
    let mut boxes: Vec<_> = (floors.iter().filter(is_lost))
        .map(|&(cell, height)| (cell, cell.map(|at| at + 1), [height; 2]))
        .collect();
    // Cells join into runs along x, and then runs of the same width along z.
    for (axis, other) in [(0, 1), (1, 0)] {
        let storey = |height: f64| (height / f64::from(window.height)).floor() as i64;
        boxes.sort_by_key(|&(low, high, heights)| {
            (low[other], high[other], storey(heights[0]), low[axis])
        });
        boxes.dedup_by(|next, run| {
            let continues = run.1[axis] == next.0[axis]
                && (run.0[other], run.1[other], storey(run.2[0]))
                    == (next.0[other], next.1[other], storey(next.2[0]));
            if continues {
                (run.1, run.2) = (next.1, [run.2[0].min(next.2[0]), run.2[1].max(next.2[1])]);
            }
            continues
        });
    }
    let bounds = |(low, high, heights): ([u16; 2], [u16; 2], _)| {
        let cells = [low, high].map(|cell| window.corner + DVec2::from(cell.map(f64::from)));
        window.chart.bounds(cells, heights)
    };
    Ok(boxes.into_iter().map(bounds).collect())
}
