//! Up to 64 neighbouring cells, laid out so that one pass tests them all against a circle.

use crate::{Block, Bounds};

pub(super) const CELLS: usize = 64;

/// A point in the XZ plane.
pub(super) type Point = [f64; 2];

#[repr(C)]
pub(super) struct Chunk {
    /// Columns are relative to the low corner of this box, which keeps `f32` exact enough anywhere.
    pub(super) bounds: Bounds,
    /// The cells that exist.
    present: u64,
    pub(super) with_assets: u64,
    pub(super) with_priority: u64,
    /// The block, as the atlas numbers them.
    pub(super) block: u32,
    /// The first cell's place in the block.
    pub(super) first: u32,
    pub(super) grid: u32,
    pub(super) costs: [u32; CELLS],
    min_x: [f32; CELLS],
    max_x: [f32; CELLS],
    min_z: [f32; CELLS],
    max_z: [f32; CELLS],
}

/// Unlike `f32::max`, this is one instruction, as it need not care for NaN.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

impl Chunk {
    pub(super) fn new(source: &Block, first: usize, block: u32, grid: u32) -> Self {
        let cells = &source.cells[first..source.cells.len().min(first + CELLS)];
        let bounds = cells
            .iter()
            .fold(cells[0].bounds, |all, cell| all.union(&cell.bounds));
        let mut chunk = Self {
            bounds,
            present: u64::MAX >> (CELLS - cells.len()),
            with_assets: 0,
            with_priority: 0,
            block,
            first: first as u32,
            grid,
            costs: [0; CELLS],
            min_x: [0.0; CELLS],
            max_x: [0.0; CELLS],
            min_z: [0.0; CELLS],
            max_z: [0.0; CELLS],
        };
        for (place, cell) in cells.iter().enumerate() {
            let Bounds { min, max } = cell.bounds;
            [chunk.min_x[place], chunk.min_z[place]] = chunk.local([min[0], min[2]]);
            [chunk.max_x[place], chunk.max_z[place]] = chunk.local([max[0], max[2]]);
            chunk.costs[place] = cell.cost;
            chunk.with_assets |= u64::from(cell.link_count != 0) << place;
            chunk.with_priority |= u64::from(cell.priority != 0) << place;
        }
        chunk
    }

    #[inline]
    fn local(&self, [x, z]: Point) -> [f32; 2] {
        [
            (x - self.bounds.min[0]) as f32,
            (z - self.bounds.min[2]) as f32,
        ]
    }

    // Distance to a box splits by axis (Arvo, "A Simple Method for Box-Sphere Intersection
    // Testing", 1990).
    #[inline(always)]
    fn gap_squared(&self, place: usize, [x, z]: [f32; 2]) -> f32 {
        let dx = larger(larger(self.min_x[place] - x, x - self.max_x[place]), 0.0);
        let dz = larger(larger(self.min_z[place] - z, z - self.max_z[place]), 0.0);
        dx * dx + dz * dz
    }

    pub(super) fn distance(&self, place: u8, eye: Point) -> f32 {
        self.gap_squared(place as usize % CELLS, self.local(eye))
            .sqrt()
    }

    /// The cells within each of two radii of `eye`. Rounding may add a cell, but never loses one.
    pub(super) fn within(&self, eye: Point, radii: [f64; 2]) -> [u64; 2] {
        let eye = self.local(eye);
        let limits = radii.map(|radius| {
            let rounding = 4.0 * f32::EPSILON * (eye[0].abs() + eye[1].abs() + radius as f32);
            (radius as f32 + rounding).powi(2)
        });
        // With masks as wide as the floats, and each cell's bit from a table, the loop vectorises.
        const BITS: [u32; 32] = {
            let (mut bits, mut place) = ([0; 32], 0);
            while place < 32 {
                bits[place] = 1 << place;
                place += 1;
            }
            bits
        };
        let mut masks = [0; 2];
        for half in [0, 32] {
            let (mut inner, mut outer) = (0, 0);
            for (place, bit) in BITS.iter().enumerate() {
                let gap = self.gap_squared(half + place, eye);
                inner |= bit & u32::from(gap <= limits[0]).wrapping_neg();
                outer |= bit & u32::from(gap <= limits[1]).wrapping_neg();
            }
            masks = [
                masks[0] | u64::from(inner) << half,
                masks[1] | u64::from(outer) << half,
            ];
        }
        masks.map(|mask| mask & self.present)
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;

    use super::*;
    use crate::index::block::CellRecord;

    #[test]
    fn the_circle_test_agrees_with_scalar_doubles_far_from_the_origin() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = random.usize(1..=CELLS);
            let mut point = || {
                [
                    6.4e6 + 500.0 * random.f64(),
                    0.0,
                    -3e6 + 500.0 * random.f64(),
                ]
            };
            let mut block = Block::default();
            for _ in 0..count {
                let bounds = Bounds {
                    min: point(),
                    max: [0.0; 3],
                };
                let bounds = Bounds {
                    max: bounds.min.map(|at| at + 30.0),
                    ..bounds
                };
                block.cells.push(CellRecord {
                    bounds,
                    ..CellRecord::zeroed()
                });
            }
            let eye = point();
            // One cell lies exactly on the inner circle.
            let radii = [block.cells[0].bounds.horizontal_distance(eye), 300.0];
            let masks = Chunk::new(&block, 0, 0, 0).within([eye[0], eye[2]], radii);
            for (mask, radius) in masks.into_iter().zip(radii) {
                let within = |reach: f64| {
                    let near = block
                        .cells
                        .iter()
                        .map(|cell| cell.bounds.horizontal_distance(eye) <= reach);
                    near.enumerate().fold(0, |mask, (place, is_near)| {
                        mask | u64::from(is_near) << place
                    })
                };
                assert_eq!(within(radius) & !mask, 0, "seed {seed}: a cell was lost");
                assert_eq!(
                    mask & !within(radius + 0.002),
                    0,
                    "seed {seed}: a far cell was added"
                );
            }
        }
    }
}
