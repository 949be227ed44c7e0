//! Up to 64 neighbouring cells of one layer, laid out so that one pass tests them all.

use super::{family::Kin, region::heading};
use crate::{Bounds, NameId, index::block::CellRecord};

pub(super) const CELLS: usize = 64;

// In declared order, so that what every decision reads shares a cache line.
#[repr(C, align(64))]
pub(super) struct Chunk {
    /// The block, as the atlas numbers them.
    pub(super) block: u32,
    /// The first cell's place in the block.
    pub(super) first: u32,
    /// Where the atlas keeps its cells' index entries.
    pub(super) entries: u32,
    pub(super) tier: u16,
    pub(super) level: u16,
    pub(super) with_assets: u64,
    pub(super) with_priority: u64,
    /// The cells that exist.
    pub(super) present: u64,
    pub(super) layer: NameId,
    pub(super) layer_priority: i32,
    /// The channels that all its cells have, and that any has.
    pub(super) channels: [u32; 2],
    /// Only in a grid with HLOD levels.
    pub(super) kin: Option<Box<Kin>>,
    /// Columns are relative to the low corner of this box, which keeps `f32` exact enough anywhere.
    pub(super) bounds: Bounds,
    /// The block's next chunk, into which a family may run on.
    pub(super) next: u32,
    /// A later revision of the world has replaced its block.
    pub(super) is_retired: bool,
    /// The revision of the world in which it was read.
    pub(super) revision: u64,
    pub(super) costs: [u32; CELLS],
    min_x: [f32; CELLS],
    max_x: [f32; CELLS],
    min_z: [f32; CELLS],
    max_z: [f32; CELLS],
}

/// Unlike `f32::max`, this is one instruction, as it need not care for NaN.
#[inline(always)]
pub(super) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// With masks as wide as the floats, and each cell's bit from a table, loops vectorise.
pub(super) const BITS: [u32; 32] = {
    let (mut bits, mut place) = ([0; 32], 0);
    while place < 32 {
        bits[place] = 1 << place;
        place += 1;
    }
    bits
};

/// The cells whose `gap` is within each limit.
#[inline(always)]
fn masks(limits: [f32; 2], gap: impl Fn(usize) -> f32) -> [u64; 2] {
    let mut masks = [0; 2];
    for half in [0, 32] {
        let (mut inner, mut outer) = (0, 0);
        for (place, bit) in BITS.iter().enumerate() {
            let gap = gap(half + place);
            inner |= bit & u32::from(gap <= limits[0]).wrapping_neg();
            outer |= bit & u32::from(gap <= limits[1]).wrapping_neg();
        }
        masks = [
            masks[0] | u64::from(inner) << half,
            masks[1] | u64::from(outer) << half,
        ];
    }
    masks
}

impl Chunk {
    /// Of 1 to 64 cells. The caller says where it belongs.
    pub(super) fn new(cells: &[CellRecord]) -> Self {
        let bounds = cells
            .iter()
            .fold(cells[0].bounds, |all, cell| all.union(&cell.bounds));
        let mut chunk = Self {
            block: 0,
            first: 0,
            entries: 0,
            tier: 0,
            level: cells[0].key.level,
            is_retired: false,
            with_assets: 0,
            with_priority: 0,
            present: u64::MAX >> (CELLS - cells.len()),
            layer: cells[0].key.layer,
            layer_priority: 0,
            channels: [u32::MAX, 0],
            kin: None,
            bounds,
            next: 0,
            revision: 0,
            costs: [0; CELLS],
            min_x: [0.0; CELLS],
            max_x: [0.0; CELLS],
            min_z: [0.0; CELLS],
            max_z: [0.0; CELLS],
        };
        for (place, cell) in cells.iter().enumerate() {
            [chunk.min_x[place], chunk.min_z[place]] = chunk.local(cell.bounds.min);
            [chunk.max_x[place], chunk.max_z[place]] = chunk.local(cell.bounds.max);
            chunk.costs[place] = cell.cost;
            chunk.with_assets |= u64::from(cell.link_count != 0) << place;
            chunk.with_priority |= u64::from(cell.priority != 0) << place;
            chunk.channels[0] &= cell.channels;
            chunk.channels[1] |= cell.channels;
        }
        chunk
    }

    pub(super) fn len(&self) -> usize {
        self.present.count_ones() as usize
    }

    #[inline]
    fn local(&self, [x, _, z]: [f64; 3]) -> [f32; 2] {
        [
            (x - self.bounds.min[0]) as f32,
            (z - self.bounds.min[2]) as f32,
        ]
    }

    // Distance to a box splits by axis (Arvo, "A Simple Method for Box-Sphere Intersection
    // Testing", 1990).
    #[inline(always)]
    fn gap_squared(&self, place: usize, low: [f32; 2], high: [f32; 2]) -> f32 {
        let dx = larger(self.min_x[place] - high[0], low[0] - self.max_x[place]);
        let dz = larger(self.min_z[place] - high[1], low[1] - self.max_z[place]);
        let (dx, dz) = (larger(dx, 0.0), larger(dz, 0.0));
        dx * dx + dz * dz
    }

    /// Each cell's horizontal distance from `eye`.
    #[inline]
    pub(super) fn distances(&self, eye: [f64; 3]) -> [f32; CELLS] {
        let (eye, mut distances) = (self.local(eye), [0.0; CELLS]);
        for (place, distance) in distances.iter_mut().enumerate() {
            *distance = self.gap_squared(place, eye, eye).sqrt();
        }
        distances
    }

    /// The cells within each of two radii of the path from `eye` along `lead`, horizontally. It may
    /// add a cell, by rounding or at the ends of a slanted path, but never loses one.
    pub(super) fn within(&self, eye: [f64; 3], lead: [f64; 3], radii: [f64; 2]) -> [u64; 2] {
        let (eye, step) = (self.local(eye), [lead[0] as f32, lead[2] as f32]);
        let size = eye[0].abs() + eye[1].abs() + step[0].abs() + step[1].abs();
        let limits = radii.map(|radius| {
            let rounding = 4.0 * f32::EPSILON * (size + radius as f32);
            (radius as f32 + rounding).powi(2)
        });
        let found = match heading(lead) {
            None => masks(limits, |place| self.gap_squared(place, eye, eye)),
            Some([along_x, along_z]) => {
                // Both the gap to the path's box and the gap to its line are at most the true one.
                let low = [0, 1].map(|axis| eye[axis] + step[axis].min(0.0));
                let high = [0, 1].map(|axis| eye[axis] + step[axis].max(0.0));
                let (across_x, across_z) = (-along_z as f32, along_x as f32);
                let ordered = |weight: f32, min, max| match weight < 0.0 {
                    true => [max, min],
                    false => [min, max],
                };
                let xs: [&[f32; CELLS]; 2] = ordered(across_x, &self.min_x, &self.max_x);
                let zs = ordered(across_z, &self.min_z, &self.max_z);
                masks(limits, |place| {
                    let side = |end: usize| {
                        (xs[end][place] - eye[0]) * across_x + (zs[end][place] - eye[1]) * across_z
                    };
                    let across = larger(larger(side(0), -side(1)), 0.0);
                    larger(self.gap_squared(place, low, high), across * across)
                })
            }
        };
        found.map(|mask| mask & self.present)
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;

    use super::*;
    use crate::Block;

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
            let masks = Chunk::new(&block.cells).within(eye, [0.0; 3], radii);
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
