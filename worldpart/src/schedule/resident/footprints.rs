//! The cells of a chunk as seen from above, laid out so that one pass tests them all.

use std::ops::Index;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use super::{CHUNKS_PER_SEGMENT, Chunk, heading};
use crate::schedule::tables::{Arena, CELLS, CellMask, id_type};
use crate::{ContentHash, index::block::CellRecord};

id_type! {
    /// The footprints of one chunk, or of several alike.
    FootprintsId(u32)
}

/// Relative to the low corner of the chunk's bounds, which keeps `f32` exact enough anywhere.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Footprints {
    min_x: [f32; CELLS],
    max_x: [f32; CELLS],
    min_z: [f32; CELLS],
    max_z: [f32; CELLS],
}

/// Chunks whose cells just fill their squares have the same footprints. One copy stays in the cache.
pub(crate) struct FootprintStore {
    arena: Arena<FootprintsId, Footprints, CHUNKS_PER_SEGMENT>,
    /// Each with how many chunks use it.
    by_hash: FxHashMap<ContentHash, (FootprintsId, u32)>,
}

impl FootprintStore {
    pub(super) fn new() -> Self {
        Self {
            arena: Arena::new(),
            by_hash: FxHashMap::default(),
        }
    }

    pub(super) fn insert(&mut self, chunk: &Chunk, cells: &[CellRecord]) -> FootprintsId {
        let footprints = Footprints::new(chunk, cells);
        let entry = self.by_hash.entry(footprints.hash());
        let (id, users) = entry.or_insert_with(|| (self.arena.insert(footprints), 0));
        *users += 1;
        *id
    }

    /// Undoes one [`FootprintStore::insert`].
    pub(super) fn free(&mut self, id: FootprintsId) {
        let hash = self.arena[id].hash();
        let (_, users) = self.by_hash.get_mut(&hash).expect("it was inserted");
        *users -= 1;
        if *users == 0 {
            self.by_hash.remove(&hash);
            self.arena.free(id, 1);
        }
    }
}

impl Index<FootprintsId> for FootprintStore {
    type Output = Footprints;

    #[inline(always)]
    fn index(&self, id: FootprintsId) -> &Footprints {
        &self.arena[id]
    }
}

/// Unlike `f32::max`, this is one instruction, as it need not care for NaN.
#[inline(always)]
pub(crate) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// With masks as wide as the floats, and each cell's bit from a table, loops vectorise.
pub(crate) const LANE_BITS: [u32; 32] = {
    let (mut bits, mut bit) = ([0; 32], 0);
    while bit < 32 {
        bits[bit] = 1 << bit;
        bit += 1;
    }
    bits
};

/// The cells whose `gap` is within each limit.
#[inline(always)]
fn masks(limits: [f32; 2], gap: impl Fn(usize) -> f32) -> [CellMask; 2] {
    let mut masks = [0; 2];
    for half in [0, 32] {
        let (mut inner, mut outer) = (0, 0);
        for (lane, bit) in LANE_BITS.iter().enumerate() {
            let gap = gap(half + lane);
            // Negating 1 gives all ones, so this selects the bit without a branch.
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
        for (bit, cell) in cells.iter().enumerate() {
            [all.min_x[bit], all.min_z[bit]] = local(chunk, cell.bounds.min);
            [all.max_x[bit], all.max_z[bit]] = local(chunk, cell.bounds.max);
        }
        all
    }

    fn hash(&self) -> ContentHash {
        ContentHash::of(bytemuck::bytes_of(self))
    }

    // Distance to a box splits by axis (Arvo, "A Simple Method for Box-Sphere Intersection
    // Testing", 1990).
    #[inline(always)]
    fn gap_squared(&self, bit: usize, low: [f32; 2], high: [f32; 2]) -> f32 {
        let dx = larger(self.min_x[bit] - high[0], low[0] - self.max_x[bit]);
        let dz = larger(self.min_z[bit] - high[1], low[1] - self.max_z[bit]);
        let (dx, dz) = (larger(dx, 0.0), larger(dz, 0.0));
        dx * dx + dz * dz
    }

    /// Each cell's horizontal distance from `eye`.
    #[inline]
    pub(crate) fn distances(&self, chunk: &Chunk, eye: [f64; 3]) -> [f32; CELLS] {
        let (eye, mut distances) = (local(chunk, eye), [0.0; CELLS]);
        for (bit, distance) in distances.iter_mut().enumerate() {
            *distance = self.gap_squared(bit, eye, eye).sqrt();
        }
        distances
    }

    /// The cells within each of two radii of the path from `eye` along `lead`, horizontally. It may
    /// add a cell, by rounding or at the ends of a slanted path, but never loses one.
    pub(crate) fn within(
        &self,
        chunk: &Chunk,
        eye: [f64; 3],
        lead: [f64; 3],
        radii: [f64; 2],
    ) -> [CellMask; 2] {
        let (eye, step) = (local(chunk, eye), [lead[0] as f32, lead[2] as f32]);
        let size = eye[0].abs() + eye[1].abs() + step[0].abs() + step[1].abs();
        let limits = radii.map(|radius| {
            // A few roundings, each relative to the largest number in the test.
            let rounding = 4.0 * f32::EPSILON * (size + radius as f32);
            (radius as f32 + rounding).powi(2)
        });
        let found = match heading(lead) {
            None => masks(limits, |bit| self.gap_squared(bit, eye, eye)),
            Some([along_x, along_z]) => {
                // Both the gap to the path's box and the gap to its line are at most the true one.
                let low = [0, 1].map(|axis| eye[axis] + step[axis].min(0.0));
                let high = [0, 1].map(|axis| eye[axis] + step[axis].max(0.0));
                let (across_x, across_z) = (-along_z as f32, along_x as f32);
                let ordered =
                    |weight: f32, min, max| if weight < 0.0 { [max, min] } else { [min, max] };
                let xs: [&[f32; CELLS]; 2] = ordered(across_x, &self.min_x, &self.max_x);
                let zs = ordered(across_z, &self.min_z, &self.max_z);
                masks(limits, |bit| {
                    let side = |end: usize| {
                        (xs[end][bit] - eye[0]) * across_x + (zs[end][bit] - eye[1]) * across_z
                    };
                    let across = larger(larger(side(0), -side(1)), 0.0);
                    larger(self.gap_squared(bit, low, high), across * across)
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
                    near.enumerate()
                        .fold(0, |mask, (bit, is_near)| mask | u64::from(is_near) << bit)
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
        let insert = |store: &mut FootprintStore, x: f64, width: f64| {
            let (min, max) = ([x; 3], [x + width; 3]);
            let cells = [CellRecord {
                bounds: Bounds { min, max },
                ..CellRecord::zeroed()
            }];
            store.insert(&Chunk::new(&cells), &cells)
        };
        let first = insert(&mut store, 0.0, 64.0);
        assert_eq!(insert(&mut store, 6400.0, 64.0), first);
        store.free(first);
        assert_ne!(insert(&mut store, 0.0, 65.0), first);
        store.free(first);
        assert_eq!(insert(&mut store, 0.0, 66.0), first);
        assert_eq!(store[first].max_x[0], 66.0);
    }
}
