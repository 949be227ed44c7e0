//! The blocks of the index that someone is near, cut into chunks. The rest of the world costs nothing.

use std::{cell::Cell, collections::VecDeque};

use bytemuck::Zeroable;
use rustc_hash::FxHashMap;

use super::{
    cache::prefetch,
    chunk::{CELLS, Chunk},
    family::{Family, Kin, Spot},
    footprints::FootprintStore,
    pool::Pool,
    shelf::Shelf,
    tier::Tier,
};
use crate::{
    AssetRef, Block, BlockId, BlockKey, CellKey, CellRef, Channels, World, WorldError,
    index::block::CellRecord,
};

/// Blocks kept with no one near, so that a quick return does not read and verify them again.
const MAX_IDLE_BLOCKS: usize = 16;

pub(super) struct Atlas {
    pub(super) world: World,
    pub(super) tiers: Vec<Tier>,
    /// How many times the world has been replaced.
    pub(super) revision: u64,
    /// These two leave out retired blocks.
    by_id: FxHashMap<BlockId, u32>,
    by_key: FxHashMap<BlockKey, u32>,
    blocks: Pool<Resident>,
    chunks: Shelf<Chunk, { 1 << 14 }>,
    pub(super) footprints: FootprintStore,
    /// A run for each chunk, in the order of [`order`].
    entries: Shelf<CellRecord, { 1 << 18 }>,
    /// Blocks that had no users when they joined, oldest first.
    idle: Cell<VecDeque<u32>>,
    /// Blocks that have gone, or been retired, since the host was last told.
    pub(super) released: Vec<BlockId>,
}

struct Resident {
    /// Its cells have been moved to the atlas's `entries`.
    block: Block,
    /// Patches and holdings. They come and go while the atlas is being read.
    users: Cell<u32>,
    is_listed_idle: Cell<bool>,
    key: BlockKey,
    chunks: Vec<u32>,
    parent: Option<u32>,
    /// Resident blocks whose parent this is.
    dependants: u32,
}

impl Resident {
    fn new(block: Block, key: BlockKey, chunks: Vec<u32>) -> Self {
        Self {
            block,
            users: Cell::new(0),
            is_listed_idle: Cell::new(false),
            key,
            chunks,
            parent: None,
            dependants: 0,
        }
    }
}

impl Default for Resident {
    fn default() -> Self {
        Self::new(Block::default(), CellKey::zeroed().block(), Vec::new())
    }
}

/// Layer by layer, with siblings side by side.
fn order(key: &CellKey) -> impl Ord + use<> {
    (
        key.layer,
        key.z_order() >> 2,
        key.y >> 1,
        key.stored_order(),
    )
}

/// What a cell puts in one client's budget.
#[derive(Clone, Copy)]
pub(super) struct Cargo<'a> {
    pub(super) own_bytes: u64,
    /// Only if it has assets, so that other cells never touch their index entries.
    with_assets: Option<CellRef<'a>>,
    channels: Channels,
}

impl<'a> Cargo<'a> {
    #[inline]
    pub(super) fn assets(&self) -> impl Iterator<Item = &'a AssetRef> + use<'a> {
        let channels = self.channels;
        let listed = self.with_assets.into_iter().flat_map(|cell| cell.assets());
        listed.filter(move |asset| channels.contains(asset.channel()))
    }

    /// Its bytes, if it has no assets.
    #[inline]
    pub(super) fn plain_bytes(&self) -> Option<u64> {
        self.with_assets.is_none().then_some(self.own_bytes)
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
    pub(super) fn new(world: World) -> Self {
        Self {
            tiers: Tier::all(world.grids()),
            world,
            revision: 0,
            by_id: FxHashMap::default(),
            by_key: FxHashMap::default(),
            blocks: Pool::default(),
            chunks: Shelf::new(),
            footprints: FootprintStore::new(),
            entries: Shelf::new(),
            idle: Cell::default(),
            released: Vec::new(),
        }
    }

    /// Makes a block and its ancestors resident, and returns its number, unless it has no cells to
    /// stream. It stays at least until [`Atlas::trim`].
    pub(super) fn open(&mut self, id: BlockId) -> Result<Option<u32>, WorldError> {
        match self.by_id.get(&id) {
            Some(&place) => Ok(Some(place)),
            None => self.admit(self.world.block(id)?),
        }
    }

    pub(super) fn is_open(&self, id: BlockId) -> bool {
        self.by_id.contains_key(&id)
    }

    pub(super) fn open_key(&mut self, key: BlockKey) -> Result<Option<u32>, WorldError> {
        if let Some(&place) = self.by_key.get(&key) {
            return Ok(Some(place));
        }
        let Some(id) = self.world.find_block(key)? else {
            return Ok(None);
        };
        // A block that is filed under another's key could be its own parent.
        let block = self.world.block(id)?;
        match block.cells.first() {
            Some(cell) if cell.key.block() == key => self.admit(block),
            _ => Ok(None),
        }
    }

    /// As [`Atlas::open`], for a block that has been read.
    pub(super) fn admit(&mut self, mut block: Block) -> Result<Option<u32>, WorldError> {
        let Some(key) = block.cells.first().map(|cell| cell.key.block()) else {
            return Ok(None);
        };
        let is_its_tier = |tier: &Tier| (tier.grid, tier.level) == (key.grid, key.level);
        let Some(tier) = self.tiers.iter().position(is_its_tier) else {
            return Ok(None);
        };
        if let Some(&place) = self.by_key.get(&key) {
            return Ok(Some(place));
        }
        let is_below_top = self.tiers[tier].is_below_top;
        let parent = match is_below_top {
            true => self.open_key(key.parent())?,
            false => None,
        };
        let mut cells = std::mem::take(&mut block.cells);
        if !cells.is_sorted_by_key(|cell| order(&cell.key)) {
            cells.sort_by_cached_key(|cell| order(&cell.key));
        }
        let place = self.blocks.next_place() as u32;
        let (mut chunks, mut first) = (Vec::<u32>::new(), 0);
        let layers = cells.chunk_by(|a, b| a.key.layer == b.key.layer);
        for cells in layers.flat_map(|layer| layer.chunks(CELLS)) {
            let mut chunk = Chunk::new(cells);
            let mut layers = self.world.layers().iter();
            let layer = layers.find(|layer| layer.id() == chunk.layer);
            chunk.layer_priority = layer.map_or(0, |layer| layer.priority);
            chunk.kin = (is_below_top || key.level > 0).then(Kin::new);
            (chunk.block, chunk.first, chunk.tier) = (place, first, tier as u16);
            (chunk.revision, chunk.entries) = (self.revision, self.entries.put_run(cells));
            chunk.footprints = self.footprints.put(&chunk, cells);
            let number = self.chunks.put(chunk);
            if let Some(&before) = chunks.last() {
                self.chunks[before].next = number;
            }
            chunks.push(number);
            first += cells.len() as u32;
        }
        self.by_id.insert(block.id, place);
        self.by_key.insert(key, place);
        self.blocks.insert(Resident::new(block, key, chunks));
        self.list_if_idle(place);
        if let Some(parent) = parent {
            self.link(place, parent);
        }
        Ok(Some(place))
    }

    fn kin_mut(&mut self, chunk: u32) -> &mut Kin {
        self.chunks[chunk].kin.get_or_insert_with(Kin::new)
    }

    /// A cell whose parent is missing, against the format's rule, streams as if it needed none.
    fn link(&mut self, block: u32, parent: u32) {
        self.blocks[block as usize].parent = Some(parent);
        self.blocks[parent as usize].dependants += 1;
        let mut last = None;
        for chunk in self.blocks[block as usize].chunks.clone() {
            for place in super::bits::places(self.chunk(chunk).present) {
                let key = self.cell(self.chunk(chunk), place).key().parent();
                let is_eldest = last.is_none_or(|(last, _)| last != key);
                let found = match last {
                    Some((_, found)) if !is_eldest => found,
                    _ => self.find_in(parent, key),
                };
                last = Some((key, found));
                let Some(spot) = found else { continue };
                let kin = self.kin_mut(chunk);
                kin.children |= 1 << place;
                kin.eldest |= u64::from(is_eldest) << place;
                kin.parents[place as usize] = spot;
                let family = &mut self.kin_mut(spot.chunk).families[spot.place as usize];
                if is_eldest {
                    (family.chunk, family.first, family.count) = (chunk, place, 0);
                }
                family.count += 1;
            }
        }
    }

    fn unlink(&mut self, block: u32) {
        let Some(parent) = self.blocks[block as usize].parent.take() else {
            return;
        };
        for chunk in self.blocks[block as usize].chunks.clone() {
            for (spot, _) in self.parents(chunk, u64::MAX).collect::<Vec<_>>() {
                self.kin_mut(spot.chunk).families[spot.place as usize] = Family::default();
            }
            let kin = self.kin_mut(chunk);
            (kin.children, kin.eldest) = (0, 0);
        }
        self.blocks[parent as usize].dependants -= 1;
        self.list_if_idle(parent);
    }

    fn find_in(&self, block: u32, key: CellKey) -> Option<Spot> {
        let (chunks, wanted) = (self.chunks_of(block), order(&key));
        let entries = |chunk| {
            let chunk = self.chunk(chunk);
            self.entries.run(chunk.entries, chunk.len())
        };
        let later = chunks.partition_point(|&it| order(&entries(it)[0].key) <= wanted);
        let chunk = chunks[later.checked_sub(1)?];
        let found = entries(chunk).binary_search_by_key(&wanted, |cell| order(&cell.key));
        let place = found.ok()? as u8;
        Some(Spot { chunk, place })
    }

    /// The current revision of a cell, if its block is resident.
    pub(super) fn find(&self, key: CellKey) -> Option<Spot> {
        self.find_in(*self.by_key.get(&key.block())?, key)
    }

    pub(super) fn resident_keys(&self) -> Vec<BlockKey> {
        let current = self.blocks.iter().map(|(_, it)| it.key);
        current
            .filter(|key| self.by_key.contains_key(key))
            .collect()
    }

    pub(super) fn is_needed(&self, key: BlockKey) -> bool {
        let resident = self.by_key.get(&key).map(|&it| &self.blocks[it as usize]);
        resident.is_some_and(|it| it.users.get() != 0 || it.dependants != 0)
    }

    fn resident_children(&self, key: BlockKey) -> Vec<u32> {
        let keys = key.children().into_iter().flatten();
        keys.filter_map(|key| self.by_key.get(&key).copied())
            .collect()
    }

    /// Takes a block out of the current world, and returns its chunks. It stays for those who use it.
    pub(super) fn retire(&mut self, key: BlockKey) -> Vec<u32> {
        let Some(place) = self.by_key.remove(&key) else {
            return Vec::new();
        };
        self.unlink(place);
        for child in self.resident_children(key) {
            self.unlink(child);
        }
        let resident = &self.blocks[place as usize];
        self.by_id.remove(&resident.block.id);
        self.released.push(resident.block.id);
        for &chunk in &resident.chunks {
            let chunk = &mut self.chunks[chunk];
            (chunk.is_retired, chunk.last_revision) = (true, self.revision);
        }
        resident.chunks.clone()
    }

    /// Gives the children of a block that was retired to the block that took its place.
    pub(super) fn adopt_children(&mut self, key: BlockKey) {
        if let Some(&parent) = self.by_key.get(&key) {
            for child in self.resident_children(key) {
                if self.blocks[child as usize].parent.is_none() {
                    self.link(child, parent);
                }
            }
        }
    }

    pub(super) fn chunks_of(&self, block: u32) -> &[u32] {
        &self.blocks[block as usize].chunks
    }

    #[inline]
    pub(super) fn chunk(&self, chunk: u32) -> &Chunk {
        &self.chunks[chunk]
    }

    #[inline]
    pub(super) fn prefetch_cell(&self, chunk: &Chunk, place: u8) {
        prefetch(&self.entries[chunk.entries + u32::from(place)].hash);
        prefetch(&chunk.costs[place as usize % CELLS]);
    }

    #[inline]
    pub(super) fn cell(&self, chunk: &Chunk, place: u8) -> CellRef<'_> {
        CellRef {
            block: &self.blocks[chunk.block as usize].block,
            record: &self.entries[chunk.entries + u32::from(place)],
            place: chunk.first + u32::from(place),
        }
    }

    #[inline(always)]
    pub(super) fn cargo(&self, chunk: &Chunk, place: u8, channels: Channels) -> Cargo<'_> {
        Cargo {
            own_bytes: match chunk.channels[1] & !channels.bits() {
                0 => chunk.costs[place as usize % CELLS].into(),
                _ => self.cell(chunk, place).bytes_in(channels),
            },
            with_assets: (chunk.with_assets >> place & 1 != 0).then(|| self.cell(chunk, place)),
            channels,
        }
    }

    /// Its own and its layer's.
    #[inline]
    pub(super) fn priority(&self, chunk: &Chunk, place: u8) -> i32 {
        match chunk.with_priority >> place & 1 {
            0 => chunk.layer_priority,
            _ => (self.cell(chunk, place).priority()).saturating_add(chunk.layer_priority),
        }
    }

    #[inline]
    pub(super) fn retain(&self, chunk: u32) {
        let users = &self.blocks[self.chunk(chunk).block as usize].users;
        users.set(users.get() + 1);
    }

    #[inline]
    pub(super) fn release(&self, chunk: u32) {
        let place = self.chunk(chunk).block;
        let users = &self.blocks[place as usize].users;
        users.set(users.get() - 1);
        if users.get() == 0 {
            self.list_if_idle(place);
        }
    }

    fn list_if_idle(&self, place: u32) {
        let resident = &self.blocks[place as usize];
        if resident.users.get() + resident.dependants == 0 && !resident.is_listed_idle.replace(true)
        {
            let mut idle = self.idle.take();
            idle.push_back(place);
            self.idle.set(idle);
        }
    }

    /// Drops the blocks that have been idle longest.
    pub(super) fn trim(&mut self) {
        while self.idle.get_mut().len() > MAX_IDLE_BLOCKS
            && let Some(place) = self.idle.get_mut().pop_front()
        {
            let resident = &self.blocks[place as usize];
            resident.is_listed_idle.set(false);
            if resident.users.get() + resident.dependants == 0 {
                let key = resident.key;
                if self.by_key.get(&key) == Some(&place) {
                    self.retire(key);
                }
                for number in self.blocks.remove(place as usize).chunks {
                    let chunk = &self.chunks[number];
                    self.entries.free(chunk.entries, chunk.len());
                    self.footprints.free(chunk.footprints);
                    self.chunks.free(number, 1);
                }
            }
        }
    }

    pub(super) fn blocks_in_use(&self) -> usize {
        let users = self.blocks.iter().map(|(_, it)| it.users.get());
        users.filter(|&users| users != 0).count()
    }
}
