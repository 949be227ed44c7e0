//! Up to 64 neighbouring cells of one block and one data layer, which the scheduler handles as one.

use super::{BlockSlot, EntryId, FootprintsId, GridLevelId, HlodLinks};
use crate::schedule::tables::{CELLS, CellMask, id_type, prefetch};
use crate::{Bounds, Channels, NameId, index::block::CellRecord};

id_type! {
    /// A chunk of the resident index. It is used again once the chunk's block has been dropped.
    ChunkId(u32)
}

/// One cell of the resident index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct IndexCell {
    pub(crate) chunk: ChunkId,
    pub(crate) bit: u8,
}

impl IndexCell {
    #[inline]
    pub(crate) fn mask(self) -> CellMask {
        1 << self.bit
    }
}

// In declared order, so that what every decision reads shares a cache line.
#[repr(C, align(64))]
pub(crate) struct Chunk {
    pub(super) block: BlockSlot,
    /// How many of the block's cells come before its own.
    pub(super) offset_in_block: u32,
    /// The index entry of its first cell. The others follow it.
    pub(super) entries: EntryId,
    pub(crate) grid_level: GridLevelId,
    /// 0 for full detail.
    pub(crate) hlod_level: u16,
    pub(crate) with_assets: CellMask,
    pub(crate) with_priority: CellMask,
    /// The bits that are cells.
    pub(crate) present: CellMask,
    pub(crate) layer: NameId,
    pub(crate) layer_priority: i32,
    channels_of_all: u32,
    channels_of_any: u32,
    /// Only in a grid with HLOD levels.
    pub(crate) hlod: Option<Box<HlodLinks>>,
    pub(crate) bounds: Bounds,
    /// The block's next chunk, into which a group of siblings may run on.
    pub(super) next: ChunkId,
    pub(crate) footprints: FootprintsId,
    /// The cells that list finer levels of their assets.
    pub(crate) with_levels: CellMask,
    /// The revision of the world in which it was read.
    pub(crate) revision: u64,
    /// Each cell's own bytes, in all channels.
    bytes: [u32; CELLS],
    /// A later revision of the world has replaced its block.
    pub(crate) is_retired: bool,
    /// If so, the last revision that had it.
    pub(crate) last_revision: u64,
}

impl Chunk {
    /// Of 1 to 64 cells. The caller says where it belongs.
    pub(super) fn new(cells: &[CellRecord]) -> Self {
        let bounds = cells
            .iter()
            .fold(cells[0].bounds, |all, cell| all.union(cell.bounds));
        let mut chunk = Self {
            block: BlockSlot::default(),
            offset_in_block: 0,
            entries: EntryId::default(),
            grid_level: GridLevelId::default(),
            hlod_level: cells[0].key.level,
            with_assets: 0,
            with_priority: 0,
            present: CellMask::MAX >> (CELLS - cells.len()),
            layer: cells[0].key.layer,
            layer_priority: 0,
            channels_of_all: u32::MAX,
            channels_of_any: 0,
            hlod: None,
            bounds,
            next: ChunkId::default(),
            footprints: FootprintsId::default(),
            with_levels: 0,
            revision: 0,
            bytes: [0; CELLS],
            is_retired: false,
            last_revision: 0,
        };
        for (bit, cell) in cells.iter().enumerate() {
            chunk.bytes[bit] = cell.cost;
            chunk.with_assets |= u64::from(cell.link_count != 0) << bit;
            chunk.with_priority |= u64::from(cell.priority != 0) << bit;
            chunk.channels_of_all &= cell.channels;
            chunk.channels_of_any |= cell.channels;
        }
        chunk
    }

    /// Whether one of `channels` is in every cell.
    #[inline]
    pub(crate) fn every_cell_has_one_of(&self, channels: Channels) -> bool {
        self.channels_of_all & channels.bits() != 0
    }

    /// Whether no cell has anything outside `channels`.
    #[inline(always)]
    pub(crate) fn is_wholly_in(&self, channels: Channels) -> bool {
        self.channels_of_any & !channels.bits() == 0
    }

    /// A cell's own bytes, in all channels.
    #[inline(always)]
    pub(crate) fn bytes_of(&self, bit: u8) -> u64 {
        // The remainder changes nothing, and spares the bounds check.
        self.bytes[bit as usize % CELLS].into()
    }

    #[inline]
    pub(super) fn prefetch_bytes_of(&self, bit: u8) {
        prefetch(&self.bytes[bit as usize % CELLS]);
    }

    /// Starts fetching all but its cells' sizes.
    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch(&self.block);
        prefetch(&self.bounds);
    }

    pub(super) fn len(&self) -> usize {
        self.present.count_ones() as usize
    }
}
