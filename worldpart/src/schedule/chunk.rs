//! Up to 64 neighbouring cells of one layer, which the scheduler handles as one.

use super::{cache::prefetch, family::Kin};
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
    pub(super) bounds: Bounds,
    /// The block's next chunk, into which a family may run on.
    pub(super) next: u32,
    /// Where the atlas keeps its cells' footprints.
    pub(super) footprints: u32,
    /// The revision of the world in which it was read.
    pub(super) revision: u64,
    pub(super) costs: [u32; CELLS],
    /// A later revision of the world has replaced its block.
    pub(super) is_retired: bool,
    /// If so, the last revision that had it.
    pub(super) last_revision: u64,
}

impl Chunk {
    /// Of 1 to 64 cells. The caller says where it belongs.
    pub(super) fn new(cells: &[CellRecord]) -> Self {
        let bounds = cells
            .iter()
            .fold(cells[0].bounds, |all, cell| all.union(cell.bounds));
        let mut chunk = Self {
            block: 0,
            first: 0,
            entries: 0,
            tier: 0,
            level: cells[0].key.level,
            is_retired: false,
            last_revision: 0,
            with_assets: 0,
            with_priority: 0,
            present: u64::MAX >> (CELLS - cells.len()),
            layer: cells[0].key.layer,
            layer_priority: 0,
            channels: [u32::MAX, 0],
            kin: None,
            bounds,
            next: 0,
            footprints: 0,
            revision: 0,
            costs: [0; CELLS],
        };
        for (place, cell) in cells.iter().enumerate() {
            chunk.costs[place] = cell.cost;
            chunk.with_assets |= u64::from(cell.link_count != 0) << place;
            chunk.with_priority |= u64::from(cell.priority != 0) << place;
            chunk.channels[0] &= cell.channels;
            chunk.channels[1] |= cell.channels;
        }
        chunk
    }

    /// Starts fetching all but its cells' costs.
    #[inline]
    pub(super) fn prefetch(&self) {
        prefetch(&self.block);
        prefetch(&self.bounds);
    }

    pub(super) fn len(&self) -> usize {
        self.present.count_ones() as usize
    }
}
