//! Measures the floors beside a drop more finely than a voxel, from the triangles that face up.
//!
//! Sixteen heights in a cell tell where its ledge lies, and whether what the voxels show as one
//! high step is several low ones. Few floors need that, so it is a second pass over the triangles.

use glam::{DVec2, DVec3, Vec3Swizzles, Vec4};

use super::floors::{Floor, SLACK};
use super::solid::Footprint;
use super::window::Window;
use crate::space::{higher, lower};

/// Cells along the side of a block, by which most triangles are passed over.
const BLOCK: usize = 4;

/// A walkable triangle, in a window's cells.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tread {
    corners: [DVec2; 3],
    heights: [f32; 3],
}

impl Tread {
    #[inline(always)]
    pub(super) fn new([a, b, c]: &[DVec3; 3]) -> Self {
        Self {
            corners: [a.xz(), b.xz(), c.xz()],
            heights: [a.y as f32, b.y as f32, c.y as f32],
        }
    }
}

/// The highest tread over the middle of each part of a floor's cell, row by row. It is minus
/// infinity where there is none near the floor's height.
#[derive(Clone, Copy, Debug)]
pub(super) struct Relief {
    pub(super) floor: u32,
    column: usize,
    top: f32,
    rows: [Vec4; 4],
}

impl Relief {
    /// The parts that cannot be reached from the floor's top by steps of `climb`.
    pub(super) fn void(&self, climb: f32) -> Footprint {
        let mut level = self.top;
        loop {
            let reach = Vec4::splat(level - climb);
            let reached = |row: Vec4| Vec4::select(row.cmpge(reach), row, Vec4::INFINITY);
            let [a, b, c, d] = self.rows;
            let lowest = (reached(a).min(reached(b))).min(reached(c).min(reached(d)));
            let lowest = lowest.min_element();
            if lowest >= level {
                let void = |row: Vec4| row.cmplt(reach).bitmask() as Footprint;
                return void(a) | void(b) << 4 | void(c) << 8 | void(d) << 12;
            }
            level = lowest;
        }
    }

    /// Whether steps of `climb` lead straight across the cell to its top, from a height on one side.
    pub(super) fn is_climbed(&self, side: usize, from: f32, climb: f32) -> bool {
        (0..4).any(|lane| {
            let heights = (0..4).map(|step| match side {
                0 => self.rows[lane][3 - step],
                1 => self.rows[3 - step][lane],
                2 => self.rows[lane][step],
                _ => self.rows[step][lane],
            });
            let step = |level: f32, next: f32| (next - level <= climb).then(|| higher(level, next));
            heights.chain([self.top]).try_fold(from, step).is_some()
        })
    }
}

/// The reliefs of some floors, in the order of their cells.
#[derive(Debug, Default)]
pub(super) struct Reliefs {
    pub(super) all: Vec<Relief>,
    /// Where each row's reliefs start, and then their count.
    starts: Vec<u32>,
    /// For each row of blocks, which have a relief. The last bit stands for all beyond it.
    blocks: Vec<u64>,
}

impl Reliefs {
    /// `floors` come in the order of their cells.
    pub(super) fn measure<'a>(
        &mut self,
        window: &Window,
        floors: impl Iterator<Item = (u32, &'a Floor)>,
        treads: &[Tread],
    ) {
        let depth = window.size[1];
        self.all.clear();
        self.starts.clear();
        self.blocks.clear();
        self.blocks.resize(depth / BLOCK + 1, 0);
        for (id, floor) in floors {
            let [x, z] = floor.cell.map(usize::from);
            self.starts.resize(z + 1, self.all.len() as u32);
            self.blocks[z / BLOCK] |= 1 << (x / BLOCK).min(63);
            self.all.push(Relief {
                floor: id,
                column: x,
                top: floor.height,
                rows: [Vec4::NEG_INFINITY; 4],
            });
        }
        self.starts.resize(depth + 1, self.all.len() as u32);
        if self.all.is_empty() {
            return;
        }
        let last = window.extent() - 1.0;
        let cell = |at: DVec2| at.max(DVec2::ZERO).min(last).as_ivec2().as_usizevec2();
        for tread in treads {
            let [a, b, c] = tread.corners;
            let (low, high) = (cell(a.min(b).min(c)), cell(a.max(b).max(c)));
            let columns = (!0 << (low.x / BLOCK).min(63)) & (!0 >> (63 - (high.x / BLOCK).min(63)));
            let blocks = &self.blocks[low.y / BLOCK..=high.y / BLOCK];
            if blocks.iter().any(|row| row & columns != 0) {
                self.add(tread, [low.x, high.x], [low.y, high.y], window.stride);
            }
        }
    }

    /// Columns and rows include both ends.
    fn add(&mut self, tread: &Tread, columns: [usize; 2], rows: [usize; 2], stride: f32) {
        const MIDDLES: [f32; 4] = [0.125, 0.375, 0.625, 0.875];
        let ([a, b, c], [first, second, third]) = (tread.corners, tread.heights);
        let whole = (c - a).perp_dot(b - a);
        if whole <= 0.0 {
            return;
        }
        let least = lower(first, lower(second, third)) - SLACK;
        let most = higher(first, higher(second, third)) + stride;
        // Each corner's weight, times `whole`. They are exact at a cell's corner, so every tile
        // gets the same, and two triangles leave no gap along an edge that they share.
        let edges = [(b, c - b), (c, a - c), (a, b - a)];
        let across = edges.map(|(_, along)| Vec4::from(MIDDLES) * along.y as f32);
        let rises = [second, third].map(|height| (height - first) / whole as f32);
        let gains = edges.map(|(_, along)| higher(along.y, 0.0) - lower(along.x, 0.0));
        for z in rows[0]..=rows[1] {
            let row = &mut self.all[self.starts[z] as usize..self.starts[z + 1] as usize];
            let skipped = row.partition_point(|relief| relief.column < columns[0]);
            let near = row[skipped..].iter_mut();
            for relief in near.take_while(|relief| relief.column <= columns[1]) {
                let corner = DVec2::new(relief.column as i32 as f64, z as i32 as f64);
                let weight = |edge: usize| (corner - edges[edge].0).perp_dot(edges[edge].1);
                let weights = [weight(0), weight(1), weight(2)];
                let misses = |edge: usize| weights[edge] + gains[edge] < 0.0;
                if (relief.top < least) | (relief.top > most) | misses(0) | misses(1) | misses(2) {
                    continue;
                }
                let range = [relief.top - stride, relief.top + SLACK].map(Vec4::splat);
                for (heights, down) in relief.rows.iter_mut().zip(MIDDLES) {
                    let weight = |edge: usize| {
                        across[edge] + (weights[edge] as f32 - down * edges[edge].1.x as f32)
                    };
                    let (u, v, w) = (weight(0), weight(1), weight(2));
                    let height = first + v * rises[0] + w * rises[1];
                    let counts = u.min(v).min(w).cmpge(Vec4::ZERO)
                        & height.cmpge(range[0])
                        & height.cmple(range[1]);
                    *heights = Vec4::select(counts, heights.max(height), *heights);
                }
            }
        }
    }
}
