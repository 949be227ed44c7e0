//! The resident index: the blocks of the world's index that some observer is near, cut into chunks.
//! The rest of the world costs nothing. All clients share it.

mod cell_cost;
pub(super) mod changes;
mod chunk;
mod footprints;
mod geometry;
mod grid_level;
mod hlod_links;

use std::{cell::Cell, collections::VecDeque};

use bytemuck::Zeroable;
use rustc_hash::FxHashMap;

use crate::schedule::tables::{Arena, CELLS, Id, Pool, id_type, prefetch};
use crate::{
    Block, BlockId, BlockKey, CellKey, CellRef, Channels, NameId, World, WorldError,
    index::block::CellRecord,
};
pub(super) use cell_cost::CellCost;
pub(super) use chunk::{Chunk, ChunkId, IndexCell};
use footprints::FootprintStore;
pub(super) use footprints::{FootprintsId, LANE_BITS, larger};
pub(super) use geometry::{heading, length};
pub(super) use grid_level::{GridLevel, GridLevelId, MIN_MARGIN};
use hlod_links::HlodLinks;

/// Blocks kept with no observer near, so that a quick return does not read and verify them again.
const MAX_IDLE_BLOCKS: usize = 16;

/// These make a segment of either arena some megabytes, so that most of it lies in whole huge pages.
const CHUNKS_PER_SEGMENT: usize = 1 << 14;
const ENTRIES_PER_SEGMENT: usize = 1 << 18;

id_type! {
    /// Where a resident block is kept. Unlike its [`BlockId`], it is used again for other blocks.
    BlockSlot(u32)
}

id_type! {
    /// Where one cell's index entry is kept.
    EntryId(u32)
}

pub(crate) struct ResidentIndex {
    pub(crate) world: World,
    pub(crate) grid_levels: Vec<GridLevel>,
    /// How many times the world has been replaced.
    pub(crate) revision: u64,
    /// Some cell read so far lists a finer level. Until then, planning spends nothing on those.
    pub(crate) has_levels: bool,
    /// These two leave out retired blocks.
    by_id: FxHashMap<BlockId, BlockSlot>,
    by_key: FxHashMap<BlockKey, BlockSlot>,
    blocks: Pool<BlockSlot, ResidentBlock>,
    chunks: Arena<ChunkId, Chunk, CHUNKS_PER_SEGMENT>,
    pub(crate) footprints: FootprintStore,
    /// A run for each chunk, sorted by [`order`].
    entries: Arena<EntryId, CellRecord, ENTRIES_PER_SEGMENT>,
    /// Blocks that were unused when they joined this list, oldest first.
    idle: Cell<VecDeque<BlockSlot>>,
    /// Blocks that have been dropped or retired since the host was last told.
    pub(crate) released: Vec<BlockId>,
}

struct ResidentBlock {
    /// Its cells have been moved to [`ResidentIndex::entries`].
    block: Block,
    /// From views and from clients' chunk states, which come and go while the index is borrowed.
    references: Cell<u32>,
    is_listed_idle: Cell<bool>,
    key: BlockKey,
    chunks: Vec<ChunkId>,
    parent: Option<BlockSlot>,
    /// How many resident blocks have this one as their parent.
    resident_children: u32,
}

impl ResidentBlock {
    fn new(block: Block, key: BlockKey, chunks: Vec<ChunkId>) -> Self {
        Self {
            block,
            references: Cell::new(0),
            is_listed_idle: Cell::new(false),
            key,
            chunks,
            parent: None,
            resident_children: 0,
        }
    }

    fn is_unused(&self) -> bool {
        self.references.get() == 0 && self.resident_children == 0
    }
}

impl Default for ResidentBlock {
    fn default() -> Self {
        Self::new(Block::default(), CellKey::zeroed().block(), Vec::new())
    }
}

/// Layer by layer, with siblings side by side: the two shifts give the parent's position.
fn order(key: &CellKey) -> impl Ord + use<> {
    (
        key.layer,
        key.z_order() >> 2,
        key.y >> 1,
        key.stored_order(),
    )
}

impl ResidentIndex {
    pub(crate) fn new(world: World) -> Self {
        Self {
            grid_levels: GridLevel::all(world.grids()),
            world,
            revision: 0,
            has_levels: false,
            by_id: FxHashMap::default(),
            by_key: FxHashMap::default(),
            blocks: Pool::default(),
            chunks: Arena::new(),
            footprints: FootprintStore::new(),
            entries: Arena::new(),
            idle: Cell::default(),
            released: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn grid_level(&self, id: GridLevelId) -> &GridLevel {
        &self.grid_levels[id.index()]
    }

    pub(crate) fn find_grid_level(&self, grid: NameId, hlod_level: u16) -> Option<GridLevelId> {
        let mut levels = self.grid_levels.iter();
        levels
            .position(|it| it.grid == grid && it.hlod_level == hlod_level)
            .map(GridLevelId::from_index)
    }

    /// Makes a block and its ancestors resident; `None` if it has no cells to stream. It stays at
    /// least until [`ResidentIndex::trim`].
    pub(crate) fn open(&mut self, id: BlockId) -> Result<Option<BlockSlot>, WorldError> {
        match self.by_id.get(&id) {
            Some(&slot) => Ok(Some(slot)),
            None => self.insert(self.world.block(id)?),
        }
    }

    pub(crate) fn is_open(&self, id: BlockId) -> bool {
        self.by_id.contains_key(&id)
    }

    pub(crate) fn open_key(&mut self, key: BlockKey) -> Result<Option<BlockSlot>, WorldError> {
        if let Some(&slot) = self.by_key.get(&key) {
            return Ok(Some(slot));
        }
        let Some(id) = self.world.find_block(key)? else {
            return Ok(None);
        };
        // A block that is filed under another's key could be its own parent.
        let block = self.world.block(id)?;
        match block.cells.first() {
            Some(cell) if cell.key.block() == key => self.insert(block),
            _ => Ok(None),
        }
    }

    /// As [`ResidentIndex::open`], for a block that has been read.
    pub(crate) fn insert(&mut self, mut block: Block) -> Result<Option<BlockSlot>, WorldError> {
        let Some(key) = block.cells.first().map(|cell| cell.key.block()) else {
            return Ok(None);
        };
        let Some(grid_level) = self.find_grid_level(key.grid, key.level) else {
            return Ok(None);
        };
        if let Some(&slot) = self.by_key.get(&key) {
            return Ok(Some(slot));
        }
        let has_parents = self.grid_level(grid_level).has_parents;
        let parent = if has_parents {
            self.open_key(key.parent())?
        } else {
            None
        };
        let mut cells = std::mem::take(&mut block.cells);
        if !cells.is_sorted_by_key(|cell| order(&cell.key)) {
            if !block.level_runs.is_empty() {
                let mut runs: Vec<_> = cells.iter().zip(block.level_runs).collect();
                runs.sort_by_cached_key(|(cell, _)| order(&cell.key));
                block.level_runs = runs.into_iter().map(|(_, run)| run).collect();
            }
            cells.sort_by_cached_key(|cell| order(&cell.key));
        }
        let slot = self.blocks.next_id();
        let mut chunks = Vec::<ChunkId>::new();
        let mut offset = 0;
        let layers = cells.chunk_by(|a, b| a.key.layer == b.key.layer);
        for cells in layers.flat_map(|layer| layer.chunks(CELLS)) {
            let mut chunk = Chunk::new(cells);
            let mut layers = self.world.layers().iter();
            let layer = layers.find(|layer| layer.id() == chunk.layer);
            chunk.layer_priority = layer.map_or(0, |layer| layer.priority);
            chunk.hlod = (has_parents || key.level > 0).then(HlodLinks::new);
            chunk.block = slot;
            chunk.offset_in_block = offset;
            chunk.grid_level = grid_level;
            chunk.revision = self.revision;
            let runs = block.level_runs.iter().skip(offset as usize);
            for (bit, &[_, count]) in runs.take(cells.len()).enumerate() {
                chunk.with_levels |= u64::from(count != 0) << bit;
            }
            self.has_levels |= chunk.with_levels != 0;
            chunk.entries = self.entries.insert_run(cells);
            chunk.footprints = self.footprints.insert(&chunk, cells);
            let id = self.chunks.insert(chunk);
            if let Some(&before) = chunks.last() {
                self.chunks[before].next = id;
            }
            chunks.push(id);
            offset += cells.len() as u32;
        }
        self.by_id.insert(block.id, slot);
        self.by_key.insert(key, slot);
        self.blocks.insert(ResidentBlock::new(block, key, chunks));
        self.list_if_idle(slot);
        if let Some(parent) = parent {
            self.link(slot, parent);
        }
        Ok(Some(slot))
    }

    fn find_in(&self, block: BlockSlot, key: CellKey) -> Option<IndexCell> {
        let chunks = self.chunks_of(block);
        let sought = order(&key);
        let entries = |chunk| {
            let chunk = self.chunk(chunk);
            self.entries.run(chunk.entries, chunk.len())
        };
        let later = chunks.partition_point(|&it| order(&entries(it)[0].key) <= sought);
        let chunk = chunks[later.checked_sub(1)?];
        let found = entries(chunk).binary_search_by_key(&sought, |cell| order(&cell.key));
        let bit = found.ok()? as u8;
        Some(IndexCell { chunk, bit })
    }

    /// The current revision of a cell, if its block is resident.
    pub(crate) fn find(&self, key: CellKey) -> Option<IndexCell> {
        self.find_in(*self.by_key.get(&key.block())?, key)
    }

    pub(crate) fn resident_keys(&self) -> Vec<BlockKey> {
        let keys = self.blocks.iter().map(|(_, it)| it.key);
        keys.filter(|key| self.by_key.contains_key(key)).collect()
    }

    pub(crate) fn is_in_use(&self, key: BlockKey) -> bool {
        self.by_key
            .get(&key)
            .is_some_and(|&slot| !self.blocks[slot].is_unused())
    }

    fn resident_children(&self, key: BlockKey) -> Vec<BlockSlot> {
        let keys = key.children().into_iter().flatten();
        keys.filter_map(|key| self.by_key.get(&key).copied())
            .collect()
    }

    /// Takes a block out of the current world, and returns its chunks. It stays while it has references.
    pub(crate) fn retire(&mut self, key: BlockKey) -> Vec<ChunkId> {
        let Some(slot) = self.by_key.remove(&key) else {
            return Vec::new();
        };
        self.unlink(slot);
        for child in self.resident_children(key) {
            self.unlink(child);
        }
        let resident = &self.blocks[slot];
        self.by_id.remove(&resident.block.id);
        self.released.push(resident.block.id);
        for &chunk in &resident.chunks {
            let chunk = &mut self.chunks[chunk];
            chunk.is_retired = true;
            chunk.last_revision = self.revision;
        }
        resident.chunks.clone()
    }

    /// Links the children of a retired block to the block that replaced it.
    pub(crate) fn relink_children(&mut self, key: BlockKey) {
        if let Some(&parent) = self.by_key.get(&key) {
            for child in self.resident_children(key) {
                if self.blocks[child].parent.is_none() {
                    self.link(child, parent);
                }
            }
        }
    }

    pub(crate) fn chunks_of(&self, block: BlockSlot) -> &[ChunkId] {
        &self.blocks[block].chunks
    }

    #[inline]
    pub(crate) fn chunk(&self, chunk: ChunkId) -> &Chunk {
        &self.chunks[chunk]
    }

    #[inline]
    pub(crate) fn prefetch_cell(&self, chunk: &Chunk, bit: u8) {
        prefetch(&self.entries.in_run(chunk.entries, bit).hash);
        chunk.prefetch_bytes_of(bit);
    }

    #[inline]
    pub(crate) fn cell(&self, chunk: &Chunk, bit: u8) -> CellRef<'_> {
        CellRef {
            block: &self.blocks[chunk.block].block,
            record: self.entries.in_run(chunk.entries, bit),
            place: chunk.offset_in_block + u32::from(bit),
        }
    }

    #[inline(always)]
    pub(crate) fn cost(&self, chunk: &Chunk, bit: u8, channels: Channels) -> CellCost<'_> {
        let own_bytes = if chunk.is_wholly_in(channels) {
            chunk.bytes_of(bit)
        } else {
            self.cell(chunk, bit).bytes_in(channels)
        };
        let has_assets = chunk.with_assets >> bit & 1 != 0;
        CellCost {
            own_bytes,
            with_assets: has_assets.then(|| self.cell(chunk, bit)),
            channels,
        }
    }

    /// The sum of a cell's own and its layer's.
    #[inline]
    pub(crate) fn priority(&self, chunk: &Chunk, bit: u8) -> i32 {
        if chunk.with_priority >> bit & 1 == 0 {
            return chunk.layer_priority;
        }
        (self.cell(chunk, bit).priority()).saturating_add(chunk.layer_priority)
    }

    /// Adds a reference to the chunk's block.
    #[inline]
    pub(crate) fn retain(&self, chunk: ChunkId) {
        let references = &self.blocks[self.chunk(chunk).block].references;
        references.set(references.get() + 1);
    }

    #[inline]
    pub(crate) fn release(&self, chunk: ChunkId) {
        let slot = self.chunk(chunk).block;
        let references = &self.blocks[slot].references;
        references.set(references.get() - 1);
        if references.get() == 0 {
            self.list_if_idle(slot);
        }
    }

    fn list_if_idle(&self, slot: BlockSlot) {
        let resident = &self.blocks[slot];
        if resident.is_unused() && !resident.is_listed_idle.replace(true) {
            let mut idle = self.idle.take();
            idle.push_back(slot);
            self.idle.set(idle);
        }
    }

    /// Drops the blocks that have been idle longest.
    pub(crate) fn trim(&mut self) {
        while self.idle.get_mut().len() > MAX_IDLE_BLOCKS
            && let Some(slot) = self.idle.get_mut().pop_front()
        {
            let resident = &self.blocks[slot];
            resident.is_listed_idle.set(false);
            if resident.is_unused() {
                let key = resident.key;
                if self.by_key.get(&key) == Some(&slot) {
                    self.retire(key);
                }
                for id in self.blocks.remove(slot).chunks {
                    let chunk = &self.chunks[id];
                    self.entries.free(chunk.entries, chunk.len());
                    self.footprints.free(chunk.footprints);
                    self.chunks.free(id, 1);
                }
            }
        }
    }

    pub(crate) fn blocks_in_use(&self) -> usize {
        self.blocks
            .iter()
            .filter(|(_, it)| it.references.get() != 0)
            .count()
    }

    /// `referenced` has a chunk once for each reference to it.
    pub(crate) fn assert_well_formed(&self, referenced: impl Iterator<Item = ChunkId>) {
        let mut references = vec![0; self.blocks.id_limit()];
        referenced.for_each(|chunk| references[self.chunk(chunk).block.index()] += 1);
        for (slot, block) in self.blocks.iter() {
            let children = self.blocks.iter().filter(|(_, it)| it.parent == Some(slot));
            assert_eq!(
                block.resident_children as usize,
                children.count(),
                "a block miscounts its children"
            );
            assert_eq!(
                block.references.get(),
                references[slot.index()],
                "a block miscounts its references"
            );
            assert!(
                block.is_listed_idle.get() || !block.is_unused(),
                "an unused block will never be dropped"
            );
        }
    }
}
