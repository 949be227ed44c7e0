//! Resamples weight maps and the hole mask onto the terrain's samples. A value depends only on its
//! sample's place in the whole terrain, so neighbouring patches agree.

use std::ops::Range;

use openacre_mesh_core::Raster;

use super::{Axis, Span, Terrain};
use crate::source::HoleColor;

const FULL_COVER: f32 = u16::MAX as f32;

/// The two pixels that a sample lies between, and the share of the second.
#[derive(Clone, Copy)]
struct Tap {
    first: usize,
    second: usize,
    share: f32,
}

impl Tap {
    /// The first pixel lies on the first sample, and the last on the last.
    fn new(sample: usize, axis: &Axis, pixels: usize) -> Self {
        let (along, gaps) = (
            sample as u64 * (pixels - 1) as u64,
            (axis.samples - 1) as u64,
        );
        let (first, rest) = ((along / gaps) as usize, along % gaps);
        Self {
            first,
            second: first + usize::from(rest > 0),
            share: rest as f32 / gaps as f32,
        }
    }
}

/// The pixels of `weights` that a patch reads.
pub(crate) fn footprint(
    weights: &Raster,
    axes: &[Axis; 2],
    spans: [&Span; 2],
) -> [Range<usize>; 2] {
    [0, 1].map(|axis| {
        let tap = |sample| {
            Tap::new(
                sample,
                &axes[axis],
                [weights.columns(), weights.rows()][axis],
            )
        };
        tap(spans[axis].squares.start).first..tap(spans[axis].squares.end).second + 1
    })
}

/// As [`original_weights`], with edits.
pub(crate) fn weights(terrain: &Terrain<'_>, spans: [&Span; 2]) -> Vec<Vec<u8>> {
    repainted(
        original_weights(terrain, spans),
        &terrain.edits.paint(terrain, spans),
    )
}

/// Weights with the paint of an [`EditedCell`](super::EditedCell) over them.
pub fn repainted(mut weights: Vec<Vec<u8>>, paint: &[f32]) -> Vec<Vec<u8>> {
    let width = 1 + weights.len();
    for (index, layer) in (1..).zip(&mut weights).filter(|_| !paint.is_empty()) {
        layer.resize(paint.len() / width, 0);
        for (weight, paint) in layer.iter_mut().zip(paint.chunks_exact(width)) {
            // Rounding down keeps the sum from passing 255.
            *weight = (f32::from(*weight) * paint[0] + 255.0 * paint[index] + 1e-3) as u8;
        }
    }
    weights
}

/// Each layer's weights over some squares, before any edit: out of 255, and adding up to at most that.
/// A layer with no paint there is empty.
pub fn original_weights(terrain: &Terrain<'_>, spans: [&Span; 2]) -> Vec<Vec<u8>> {
    if terrain.layers.is_empty() {
        return Vec::new();
    }
    let levels: Vec<_> = terrain
        .layers
        .iter()
        .map(|layer| resample(&layer.weights, &terrain.axes, spans))
        .collect();
    let mut scales = vec![0.0; spans[0].samples().len() * spans[1].samples().len()];
    for layer in &levels {
        scales
            .iter_mut()
            .zip(layer)
            .for_each(|(total, level)| *total += level);
    }
    scales
        .iter_mut()
        .for_each(|total| *total = 255.0 / total.max(FULL_COVER));

    // Rounding the running total, not each weight, keeps the sum from passing 255.
    let mut so_far = vec![0.0_f32; scales.len()];
    let quantise = |layer: &Vec<f32>| {
        let samples = so_far.iter_mut().zip(layer).zip(&scales);
        let weight = |((so_far, level), scale): ((&mut f32, &f32), &f32)| {
            let before = round(*so_far * scale);
            *so_far += level;
            round(*so_far * scale) - before
        };
        samples.map(weight).collect()
    };
    repainted(
        levels.iter().map(quantise).collect(),
        &terrain.shaping.cells.paint(terrain, spans),
    )
}

/// For a value from 0 to 255, which the sum leaves in its low bits. Unlike a cast, it vectorises.
fn round(value: f32) -> u8 {
    const ROUNDER: f32 = (1 << 23) as f32;
    (value + ROUNDER).to_bits() as u8
}

/// Most layers are blank over most patches, and comparing bytes shows that fastest.
pub(super) fn is_blank(raster: &Raster, [across, mut down]: [Range<usize>; 2]) -> bool {
    let bytes = raster.as_bytes();
    let width = bytes.len() / (raster.columns() * raster.rows());
    down.all(|row| {
        let line =
            &bytes[(row * raster.columns() + across.start) * width..][..across.len() * width];
        line.iter().fold(0, |any, byte| any | byte) == 0
    })
}

fn resample(raster: &Raster, axes: &[Axis; 2], [across, down]: [&Span; 2]) -> Vec<f32> {
    if is_blank(raster, footprint(raster, axes, [across, down])) {
        return Vec::new();
    }
    let columns: Vec<_> = across
        .samples()
        .map(|sample| Tap::new(sample, &axes[0], raster.columns()))
        .collect();
    let is_one_to_one = [raster.columns(), raster.rows()] == [axes[0].samples, axes[1].samples];
    let level = |column, row| f32::from(raster.level(column, row));
    let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
    let mut levels = Vec::with_capacity(columns.len() * down.samples().len());
    for row in down
        .samples()
        .map(|sample| Tap::new(sample, &axes[1], raster.rows()))
    {
        if is_one_to_one {
            levels.extend(across.samples().map(|column| level(column, row.first)));
        } else {
            levels.extend(columns.iter().map(|column| {
                let along = |row| {
                    mix(
                        level(column.first, row),
                        level(column.second, row),
                        column.share,
                    )
                };
                mix(along(row.first), along(row.second), row.share)
            }));
        }
    }
    levels
}

/// As [`holes`], with the squares that free triangles have taken the place of.
pub(crate) fn holes_and_cuts(terrain: &Terrain<'_>, spans: [&Span; 2]) -> Vec<bool> {
    let mut gaps = holes(terrain, spans);
    terrain.edits.carve(terrain, spans, &mut gaps);
    gaps
}

/// Whether each square of a patch is a hole; empty if none is.
pub fn holes(terrain: &Terrain<'_>, [across, down]: [&Span; 2]) -> Vec<bool> {
    let field = &terrain.heights;
    if !field.has_holes() && terrain.mask.is_none() {
        return Vec::new();
    }
    let touches_void = |column, row| {
        field.has_holes()
            && [(0, 0), (1, 0), (0, 1), (1, 1)]
                .iter()
                .any(|(right, below)| field.is_hole(column + right, row + below))
    };
    let squares = down
        .squares
        .clone()
        .flat_map(|row| across.squares.clone().map(move |column| (column, row)));
    let holes: Vec<_> = squares
        .map(|(column, row)| touches_void(column, row) || is_masked(terrain, column, row))
        .collect();
    if holes.contains(&true) {
        holes
    } else {
        Vec::new()
    }
}

/// Whether the hole mask takes out a square.
pub(crate) fn is_masked(terrain: &Terrain<'_>, column: usize, row: usize) -> bool {
    let [x_axis, z_axis] = &terrain.axes;

    terrain.mask.as_ref().is_some_and(|(mask, color)| {
        let level = mask.level(
            mask_pixel(column, x_axis, mask.columns()),
            mask_pixel(row, z_axis, mask.rows()),
        );
        (level > u16::MAX / 2) == (*color == HoleColor::White)
    })
}

/// The pixel under a square's middle. A mask with a pixel for each sample marks the square that
/// starts there.
fn mask_pixel(square: usize, axis: &Axis, pixels: usize) -> usize {
    if pixels == axis.samples {
        square
    } else {
        ((2 * square as u64 + 1) * pixels as u64 / (2 * (axis.samples as u64 - 1))) as usize
    }
}
