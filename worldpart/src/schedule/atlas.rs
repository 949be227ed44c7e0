//! The blocks of the index that someone is near, cut into chunks. The rest of the world costs nothing.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use slab::Slab;

use super::{
    Host,
    cache::prefetch,
    chunk::{CELLS, Chunk},
};
use crate::{AssetRef, Block, BlockId, CellRef, WorldError};

/// Blocks kept with no one near, so that a quick return does not read and verify them again.
const MAX_IDLE_BLOCKS: usize = 16;

#[derive(Default)]
pub(super) struct Atlas {
    places: FxHashMap<BlockId, u32>,
    blocks: Slab<Resident>,
    /// Plain, with its own free list, so that a chunk's address is known without reading it.
    chunks: Vec<Chunk>,
    free_chunks: Vec<u32>,
    /// Blocks that had no users when they joined, oldest first.
    idle: VecDeque<u32>,
}

struct Resident {
    block: Block,
    id: BlockId,
    chunks: Vec<u32>,
    users: u32,
    is_listed_idle: bool,
}

/// What a cell puts in a budget.
#[derive(Clone, Copy)]
pub(super) struct Cargo<'a> {
    pub(super) own_bytes: u64,
    /// Only if it has assets, so that other cells never touch their index entries.
    with_assets: Option<CellRef<'a>>,
}

impl<'a> Cargo<'a> {
    #[inline]
    pub(super) fn assets(&self) -> impl Iterator<Item = &'a AssetRef> + use<'a> {
        self.with_assets.into_iter().flat_map(|cell| cell.assets())
    }

    /// Its own bytes, and those of the assets that `counts` picks.
    #[inline]
    pub(super) fn bytes(&self, mut counts: impl FnMut(&AssetRef) -> bool) -> u64 {
        self.assets()
            .filter(|asset| counts(asset))
            .fold(self.own_bytes, |sum, asset| sum.saturating_add(asset.cost))
    }
}

impl Atlas {
    /// Makes a block resident, and returns its number. It stays at least until [`Atlas::trim`].
    pub(super) fn open(
        &mut self,
        id: BlockId,
        grid: usize,
        host: &mut impl Host,
    ) -> Result<u32, WorldError> {
        if let Some(&place) = self.places.get(&id) {
            return Ok(place);
        }
        let block = host.block(id)?;
        let place = self.blocks.vacant_key() as u32;
        let chunks = (0..block.cells.len())
            .step_by(CELLS)
            .map(|first| {
                let chunk = Chunk::new(&block, first, place, grid as u32);
                let Some(free) = self.free_chunks.pop() else {
                    self.chunks.push(chunk);
                    return self.chunks.len() as u32 - 1;
                };
                self.chunks[free as usize] = chunk;
                free
            })
            .collect();
        self.blocks.insert(Resident {
            block,
            id,
            chunks,
            users: 0,
            is_listed_idle: true,
        });
        self.places.insert(id, place);
        self.idle.push_back(place);
        Ok(place)
    }

    pub(super) fn chunks_of(&self, block: u32) -> &[u32] {
        &self.blocks[block as usize].chunks
    }

    #[inline]
    pub(super) fn chunk(&self, chunk: u32) -> &Chunk {
        &self.chunks[chunk as usize]
    }

    #[inline]
    pub(super) fn prefetch_chunk(&self, chunk: u32) {
        prefetch(self.chunk(chunk));
    }

    #[inline]
    pub(super) fn prefetch_cell(&self, chunk: &Chunk, place: u8) {
        let cells = &self.blocks[chunk.block as usize].block.cells;
        prefetch(&cells[chunk.first as usize + place as usize]);
    }

    #[inline]
    pub(super) fn cell(&self, chunk: &Chunk, place: u8) -> CellRef<'_> {
        self.blocks[chunk.block as usize]
            .block
            .cell(chunk.first as usize + place as usize)
    }

    #[inline]
    pub(super) fn cargo(&self, chunk: &Chunk, place: u8) -> Cargo<'_> {
        Cargo {
            own_bytes: chunk.costs[place as usize % CELLS].into(),
            with_assets: (chunk.with_assets >> place & 1 != 0).then(|| self.cell(chunk, place)),
        }
    }

    #[inline]
    pub(super) fn priority(&self, chunk: &Chunk, place: u8) -> i32 {
        if chunk.with_priority >> place & 1 == 0 {
            0
        } else {
            self.cell(chunk, place).priority()
        }
    }

    pub(super) fn retain(&mut self, chunk: u32) {
        let block = self.chunk(chunk).block;
        self.blocks[block as usize].users += 1;
    }

    pub(super) fn release(&mut self, chunk: u32) {
        let place = self.chunk(chunk).block;
        let resident = &mut self.blocks[place as usize];
        resident.users -= 1;
        if resident.users == 0 && !std::mem::replace(&mut resident.is_listed_idle, true) {
            self.idle.push_back(place);
        }
    }

    /// Drops the blocks that have been idle longest.
    pub(super) fn trim(&mut self, host: &mut impl Host) {
        let excess = self.idle.len().saturating_sub(MAX_IDLE_BLOCKS);
        for place in self.idle.drain(..excess) {
            let resident = &mut self.blocks[place as usize];
            resident.is_listed_idle = false;
            if resident.users == 0 {
                let resident = self.blocks.remove(place as usize);
                self.free_chunks.extend(resident.chunks);
                self.places.remove(&resident.id);
                host.block_released(resident.id);
            }
        }
    }

    pub(super) fn blocks_in_use(&self) -> usize {
        self.blocks
            .iter()
            .filter(|(_, resident)| resident.users != 0)
            .count()
    }
}
