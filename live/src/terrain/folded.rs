//! A cell's terrain as a snapshot holds it.

use std::sync::Arc;

use openacre_baker::terrain::Terrain;
use openacre_foliage::Area;

use super::cell::CellState;
use super::chunk::face;
use super::samples::{CellSamples, GridSquare, has_terrain};
use crate::history::Content;
use crate::journal::{FoldedCell, Lattice, Packed};

/// No edit leaves a vertex further out than this.
const FURTHEST: f64 = 1e10;

fn lattice_of(samples: &CellSamples<'_>) -> Lattice {
    Lattice {
        min: samples.area().min,
        max: samples.area().max,
        samples: samples.lines.each_ref().map(Vec::len),
        height_scale: samples.terrain.height_scale,
        height_offset: samples.terrain.height_offset,
    }
}

/// `None` if it is too large to store.
pub(super) fn fold(
    cell: GridSquare,
    state: &CellState,
    terrain: &Terrain<'_>,
) -> Option<FoldedCell> {
    let samples = CellSamples::of(terrain, cell);
    Some(FoldedCell {
        cell,
        lattice: lattice_of(&samples),
        layers: terrain.layers.iter().map(|it| it.name.to_owned()).collect(),
        original: Packed::of(bytemuck::cast_slice(&samples.original_heights())),
        state: Packed::of(&state.to_bytes()?),
    })
}

/// Whether the world file still lays the cell's terrain out as it did.
pub(crate) fn check_fit(folded: &FoldedCell, terrain: Option<&Terrain<'_>>) -> Result<(), String> {
    let terrain = terrain.filter(|it| has_terrain(it, folded.cell));
    let Lattice {
        min,
        max,
        samples,
        height_scale,
        height_offset,
    } = &folded.lattice;
    let Some(terrain) =
        terrain.filter(|it| lattice_of(&CellSamples::of(it, folded.cell)) == folded.lattice)
    else {
        return Err(format!(
            "it holds a cell of terrain with {samples:?} samples from {min:?} to {max:?}, a height_scale of {height_scale} and an offset of {height_offset}, which the world file no longer has"
        ));
    };
    let names = terrain.layers.iter().map(|it| it.name);
    if !names.take(folded.layers.len()).eq(&folded.layers) {
        return Err(format!(
            "its terrain's paint layers are {:?}, and the world file's no longer start with those",
            folded.layers
        ));
    }
    Ok(())
}

/// Only for a cell that [fits](check_fit). `None` if it is malformed.
pub(super) fn unfold(folded: &FoldedCell, samples: &CellSamples<'_>) -> Option<CellState> {
    let mut state = CellState::from_bytes(&folded.state.bytes()?)?;
    let then: Vec<f32> = bytemuck::pod_collect_to_vec(&folded.original.bytes()?);
    let (now, width) = (samples.original_heights(), 1 + folded.layers.len());
    let is_known = |kind: &u32| kind % face::LOOSE < face::PAINTED + width as u32;
    let is_whole = then.len() == now.len()
        && [0, now.len()].contains(&state.heights.len())
        && [0, now.len() * width].contains(&state.paint.len())
        && state.heights.iter().chain(&then).all(|it| it.is_finite())
        && state
            .paint
            .chunks(width)
            .all(|it| it.iter().all(|&it| it >= 0.0) && it.iter().sum::<f32>() < 1.001)
        && state.solids.iter().all(|(&key, solid)| {
            samples.has_chunk(key)
                && solid.materials.iter().all(is_known)
                && (solid.positions.as_flattened().iter()).all(|it| it.abs() < FURTHEST)
        });
    if !is_whole {
        return None;
    }
    let added_layers = vec![0.0; samples.terrain.layers.len() - folded.layers.len()];
    state.paint = Arc::new(
        state
            .paint
            .chunks(width)
            .flat_map(|it| [it, &added_layers].concat())
            .collect(),
    );
    if then != now {
        // The heightmap has changed since, which counts as sculpting.
        if state.heights.is_empty() {
            state.heights = Arc::new(then.clone());
        }
        let heights = state.heights.iter().zip(then.iter().zip(now));
        let moved =
            heights.map(|(&own, (&then, now))| if own == then { now } else { own + (now - then) });
        state.set_heights(moved.collect(), samples, Area::ALL);
    }
    Some(state)
}
