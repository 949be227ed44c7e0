//! The index's leaves: what is known of each cell in one block without reading it.

use bytemuck::{Pod, Zeroable};

use super::PAGE_VERSION;
use crate::{
    AssetRef, Bounds, CellKey, CellView, Channels, ContentHash, Extent, FinerLevel, FormatError,
    records::Records, storage::StoredFile,
};

const MAGIC: [u8; 4] = *b"OAIB";
/// Of a block with finer levels or compressed assets. One with neither is written as version 1.
const VERSION_WITH_LEVELS: u32 = 2;

/// One revision of one block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub(crate) ContentHash);

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct PackRecord {
    pub(crate) hash: ContentHash,
    pub(crate) length: u64,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct CellRecord {
    pub(crate) key: CellKey,
    pub(crate) priority: i32,
    pub(crate) hash: ContentHash,
    pub(crate) cost: u32,
    pub(crate) pack: u32,
    pub(crate) offset: u32,
    pub(crate) length: u32,
    pub(crate) first_link: u32,
    pub(crate) link_count: u32,
    pub(crate) channels: u32,
    pub(crate) first_share: u32,
    pub(crate) bounds: Bounds,
}

/// A [`FinerLevel`], by indices into its block's assets.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct LevelRecord {
    pub(crate) asset: u32,
    pub(crate) of: u32,
    pub(crate) distance: f32,
}

/// The index entries of one block's cells, in the order in which they are stored.
#[derive(Debug, Default)]
pub struct Block {
    /// The page that it was read from.
    #[cfg_attr(not(feature = "stream"), expect(dead_code))]
    pub(crate) id: BlockId,
    pub(crate) packs: Vec<PackRecord>,
    pub(crate) assets: Vec<AssetRef>,
    pub(crate) cells: Vec<CellRecord>,
    /// Each cell's run of indices into `assets`.
    pub(crate) links: Vec<u32>,
    /// Each cell's run of decoded lengths, one for each of its channels.
    pub(crate) shares: Vec<u32>,
    /// Each cell's start and length in `levels`; or empty, if no cell has any. Equal runs are stored once.
    pub(crate) level_runs: Vec<[u32; 2]>,
    pub(crate) levels: Vec<LevelRecord>,
}

impl Block {
    /// Every cell of the block.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = CellRef<'_>> {
        (0..self.cells.len()).map(|index| self.cell(index))
    }

    /// The assets of its cells, and their finer levels.
    pub fn assets(&self) -> &[AssetRef] {
        &self.assets
    }

    /// The cell with this key.
    pub fn find(&self, key: CellKey) -> Option<CellRef<'_>> {
        self.position(key).map(|index| self.cell(index))
    }

    /// Its packs and assets, each with its length.
    pub(crate) fn files(&self) -> impl Iterator<Item = (StoredFile, u64)> {
        let packs = (self.packs.iter()).map(|it| (StoredFile::Pack(it.hash), it.length));
        let assets = (self.assets.iter()).map(|it| (it.file(), it.stored_length().into()));
        packs.chain(assets)
    }

    pub(crate) fn position(&self, key: CellKey) -> Option<usize> {
        self.cells
            .binary_search_by_key(&key.stored_order(), |cell| cell.key.stored_order())
            .ok()
    }

    #[inline]
    pub(crate) fn cell(&self, index: usize) -> CellRef<'_> {
        CellRef {
            block: self,
            record: &self.cells[index],
            place: index as u32,
        }
    }

    /// Also returns each cell's input hash, which only a writer keeps.
    pub(crate) fn decode(bytes: &[u8]) -> Result<(Self, &[ContentHash]), FormatError> {
        let mut records = Records(bytes);
        let version = records.version_after(MAGIC)?;
        if version != PAGE_VERSION {
            FormatError::check_version(version, VERSION_WITH_LEVELS)?;
        }
        let &[packs, assets, cells, links, shares, levels] = records.one::<[u32; 6]>()?;
        let block = Self {
            id: BlockId::default(),
            packs: records.take(packs)?.to_vec(),
            assets: records.take(assets)?.to_vec(),
            cells: records.take(cells)?.to_vec(),
            links: records.take(links)?.to_vec(),
            shares: records.take(shares)?.to_vec(),
            level_runs: records.take(if levels == 0 { 0 } else { cells })?.to_vec(),
            levels: records.take(levels)?.to_vec(),
        };
        let cell_fits = |cell: &CellRecord| {
            cell.pack < packs
                && cell
                    .first_link
                    .checked_add(cell.link_count)
                    .is_some_and(|end| end <= links)
                && cell
                    .first_share
                    .checked_add(cell.channels.count_ones())
                    .is_some_and(|end| end <= shares)
                && cell.length as usize <= CellView::MAX_BYTES
                && cell.bounds.is_valid()
        };
        let asset_fits = |asset: &AssetRef| {
            asset.cost <= AssetRef::MAX_COST
                && asset.stored_length() as usize <= CellView::MAX_BYTES
        };
        let level_of = |link: u32| block.assets.get(link as usize).map(AssetRef::level);
        let level_fits = |level: &LevelRecord| {
            level_of(level.asset) > Some(0)
                && level_of(level.of) == Some(0)
                && FinerLevel::is_valid_distance(level.distance)
        };
        let run_fits =
            |&[first, count]: &[u32; 2]| first.checked_add(count).is_some_and(|end| end <= levels);
        let is_sound = block.cells.iter().all(cell_fits)
            && block.assets.iter().all(asset_fits)
            && block.links.iter().all(|&link| level_of(link) == Some(0))
            && block.levels.iter().all(level_fits)
            && block.level_runs.iter().all(run_fits);
        if !is_sound {
            return Err(FormatError::malformed("an index entry is out of range"));
        }
        let follows = |a: &CellRecord, b: &CellRecord| {
            a.key.block() == b.key.block() && a.key.stored_order() < b.key.stored_order()
        };
        if !block.cells.is_sorted_by(follows) {
            return Err(FormatError::malformed(
                "a block's cells are out of order, or one belongs to another block",
            ));
        }
        Ok((block, records.take(cells)?))
    }

    #[cfg(feature = "write")]
    pub(crate) fn encode(&self, inputs: &[ContentHash]) -> Vec<u8> {
        use crate::records::{append, opening};

        let counts = [
            self.packs.len(),
            self.assets.len(),
            self.cells.len(),
            self.links.len(),
            self.shares.len(),
            self.levels.len(),
        ];
        let is_compressed = self.assets.iter().any(AssetRef::is_compressed);
        let version = if self.levels.is_empty() && !is_compressed {
            PAGE_VERSION
        } else {
            VERSION_WITH_LEVELS
        };
        let mut bytes = opening(MAGIC, version);
        append(&mut bytes, &counts.map(|count| count as u32));
        append(&mut bytes, &self.packs);
        append(&mut bytes, &self.assets);
        append(&mut bytes, &self.cells);
        append(&mut bytes, &self.links);
        append(&mut bytes, &self.shares);
        append(&mut bytes, &self.level_runs);
        append(&mut bytes, &self.levels);
        append(&mut bytes, inputs);
        bytes
    }
}

/// One cell's entry in the index.
#[derive(Clone, Copy)]
pub struct CellRef<'a> {
    pub(crate) block: &'a Block,
    pub(crate) record: &'a CellRecord,
    pub(crate) place: u32,
}

impl<'a> CellRef<'a> {
    /// Its block, and its place there.
    #[cfg(feature = "stream")]
    pub(crate) fn place(&self) -> (BlockId, usize) {
        (self.block.id, self.place as usize)
    }

    /// Which cell this is.
    #[inline]
    pub fn key(&self) -> CellKey {
        self.record.key
    }

    /// Its revision: the hash of its bytes.
    #[inline]
    pub fn hash(&self) -> ContentHash {
        self.record.hash
    }

    /// The box round its content.
    #[inline]
    pub fn bounds(&self) -> Bounds {
        self.record.bounds
    }

    /// What it counts for in a budget, its assets aside.
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.record.cost.into()
    }

    /// The channels in which it has a section or an asset.
    #[inline]
    pub fn channels(&self) -> Channels {
        Channels::from_bits(self.record.channels)
    }

    /// What it counts for with a client that takes only `channels`, its assets aside.
    #[inline]
    pub fn bytes_in(&self, channels: Channels) -> u64 {
        if self.record.channels & !channels.bits() == 0 {
            return self.bytes();
        }
        let left_out = (self.channels().iter().zip(self.shares()))
            .filter(|&(channel, _)| !channels.contains(channel))
            .map(|(_, &share)| u64::from(share));
        self.bytes().saturating_sub(left_out.sum())
    }

    /// The decoded length of each of its channels.
    pub(crate) fn shares(&self) -> &'a [u32] {
        let count = self.record.channels.count_ones() as usize;
        &self.block.shares[self.record.first_share as usize..][..count]
    }

    /// Among cells in range, higher loads first.
    #[inline]
    pub fn priority(&self) -> i32 {
        self.record.priority
    }

    /// The assets that it needs.
    #[inline]
    pub fn assets(&self) -> impl ExactSizeIterator<Item = &'a AssetRef> + Clone + use<'a> {
        let block = self.block;
        let links =
            &block.links[self.record.first_link as usize..][..self.record.link_count as usize];
        links.iter().map(move |&link| &block.assets[link as usize])
    }

    /// The finer levels of its assets, those that are wanted from furthest away first.
    #[inline]
    pub fn finer_levels(&self) -> impl ExactSizeIterator<Item = FinerLevel> + Clone + use<'a> {
        let block = self.block;
        let run = block.level_runs.get(self.place as usize);
        let [first, count] = run.copied().unwrap_or_default();
        let records = block.levels[first as usize..][..count as usize].iter();
        records.map(move |it| FinerLevel {
            asset: block.assets[it.asset as usize],
            of: block.assets[it.of as usize].hash,
            distance: it.distance,
        })
    }

    /// Where its bytes lie.
    pub fn extent(&self) -> Extent {
        Extent {
            file: StoredFile::Pack(self.pack().hash),
            offset: self.record.offset.into(),
            length: self.record.length,
            hash: self.record.hash,
        }
    }

    pub(crate) fn pack(&self) -> &'a PackRecord {
        &self.block.packs[self.record.pack as usize]
    }
}

impl std::fmt::Debug for CellRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.record.fmt(f)
    }
}
