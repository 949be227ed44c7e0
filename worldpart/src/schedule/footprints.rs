//! The cells of a chunk as seen from above, laid out so that one pass tests them all.

use std::ops::Index;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use super::{
    chunk::{CELLS, Chunk},
    region::heading,
    shelf::Shelf,
};
use crate::{ContentHash, index::block::CellRecord};

/// Relative to the low corner of the chunk's bounds, which keeps `f32` exact enough anywhere.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Footprints {
    min_x: [f32; CELLS],
    max_x: [f32; CELLS],
    min_z: [f32; CELLS],
    max_z: [f32; CELLS],
}

/// Chunks whose cells just fill their squares have the same footprints. One copy stays in the cache.
pub(super) struct FootprintStore {
    shelf: Shelf<Footprints, { 1 << 14 }>,
    /// The place of each, and how many chunks use it.
    known: FxHashMap<ContentHash, (u32, u32)>,
}

impl FootprintStore {
    pub(super) fn new() -> Self {
        Self {
            shelf: Shelf::new(),
            known: FxHashMap::default(),
        }
    }

    /// Returns the place of these cells' footprints.
    pub(super) fn put(&mut self, chunk: &Chunk, cells: &[CellRecord]) -> u32 {
        let footprints = Footprints::new(chunk, cells);
        let known = self.known.entry(footprints.hash());
        let (place, users) = known.or_insert_with(|| (self.shelf.put(footprints), 0));
        *users += 1;
        *place
    }

    /// Undoes one [`FootprintStore::put`].
    pub(super) fn free(&mut self, place: u32) {
        let hash = self.shelf[place].hash();
        let (_, users) = self.known.get_mut(&hash).expect("it was put");
        *users -= 1;
        if *users == 0 {
            self.known.remove(&hash);
            self.shelf.free(place, 1);
        }
    }
}

impl Index<u32> for FootprintStore {
    type Output = Footprints;

    #[inline(always)]
    fn index(&self, place: u32) -> &Footprints {
        &self.shelf[place]
    }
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

#[inline]
fn local(chunk: &Chunk, [x, _, z]: [f64; 3]) -> [f32; 2] {
    let corner = chunk.bounds.min;
    [(x - corner[0]) as f32, (z - corner[2]) as f32]
}

impl Footprints {
    fn new(chunk: &Chunk, cells: &[CellRecord]) -> Self {
        let mut all = Self::zeroed();
        for (place, cell) in cells.iter().enumerate() {
            [all.min_x[place], all.min_z[place]] = local(chunk, cell.bounds.min);
            [all.max_x[place], all.max_z[place]] = local(chunk, cell.bounds.max);
        }
        all
    }

    fn hash(&self) -> ContentHash {
        ContentHash::of(bytemuck::bytes_of(self))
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
    pub(super) fn distances(&self, chunk: &Chunk, eye: [f64; 3]) -> [f32; CELLS] {
        let (eye, mut distances) = (local(chunk, eye), [0.0; CELLS]);
        for (place, distance) in distances.iter_mut().enumerate() {
            *distance = self.gap_squared(place, eye, eye).sqrt();
        }
        distances
    }

    /// The cells within each of two radii of the path from `eye` along `lead`, horizontally. It may
    /// add a cell, by rounding or at the ends of a slanted path, but never loses one.
    pub(super) fn within(
        &self,
        chunk: &Chunk,
        eye: [f64; 3],
        lead: [f64; 3],
        radii: [f64; 2],
    ) -> [u64; 2] {
        let (eye, step) = (local(chunk, eye), [lead[0] as f32, lead[2] as f32]);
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
        found.map(|mask| mask & chunk.present)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Block, Bounds};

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
            let chunk = Chunk::new(&block.cells);
            let masks = Footprints::new(&chunk, &block.cells).within(&chunk, eye, [0.0; 3], radii);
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

    #[test]
    fn like_chunks_share_footprints_until_the_last_has_gone() {
        let mut store = FootprintStore::new();
        let put = |store: &mut FootprintStore, x: f64, width: f64| {
            let (min, max) = ([x; 3], [x + width; 3]);
            let cells = [CellRecord {
                bounds: Bounds { min, max },
                ..CellRecord::zeroed()
            }];
            store.put(&Chunk::new(&cells), &cells)
        };
        let first = put(&mut store, 0.0, 64.0);
        assert_eq!(put(&mut store, 6400.0, 64.0), first);
        store.free(first);
        assert_ne!(put(&mut store, 0.0, 65.0), first);
        store.free(first);
        assert_eq!(put(&mut store, 0.0, 66.0), first);
        assert_eq!(store[first].max_x[0], 66.0);
    }
}
