//! Cuts a block's cells into packs. Where the cuts fall depends only on those cells.

use rustc_hash::FxHashMap;

use super::target::Target;
use crate::{
    AssetRef, Block, BuiltCell, CellKey, CellRef, Channels, ContentHash, FinerLevel, World,
    WorldError,
    index::block::{CellRecord, LevelRecord, PackRecord},
    records::{self, append},
    storage::StoredFile,
};

const MAGIC: [u8; 4] = *b"OAPK";
const VERSION: u32 = 1;
/// A cache line.
const CELL_ALIGNMENT: usize = 64;
/// Past this a pack ends with its square of 4 by 4 cells, so one cell's growth seldom moves a cut.
const USUAL_BYTES: usize = 2 << 20;
/// Past this a pack ends at once.
const MOST_BYTES: usize = 64 << 20;

pub(super) fn opening() -> Vec<u8> {
    records::opening(MAGIC, VERSION)
}

/// A cell of a block that is being written.
pub(super) enum Content<'a> {
    /// As in the previous revision. Its bytes are read only if its pack changes.
    Kept(CellRef<'a>),
    Built(BuiltCell),
}

impl Content<'_> {
    fn key(&self) -> CellKey {
        match self {
            Self::Kept(cell) => cell.key(),
            Self::Built(cell) => cell.key(),
        }
    }

    /// Its hash, and its stored length.
    fn revision(&self) -> (ContentHash, usize) {
        match self {
            Self::Kept(cell) => (cell.hash(), cell.extent().length as usize),
            Self::Built(cell) => (cell.hash, cell.bytes.len()),
        }
    }

    fn finer_levels(&self) -> Vec<FinerLevel> {
        match self {
            Self::Kept(cell) => cell.finer_levels().collect(),
            Self::Built(cell) => cell.levels.clone(),
        }
    }

    /// Adds its entry to `block`, in the pack that comes next.
    fn list(&self, block: &mut Block, offset: usize, places: &mut FxHashMap<ContentHash, u32>) {
        let (hash, length) = self.revision();
        let (first_link, first_share) = (block.links.len() as u32, block.shares.len() as u32);
        let mut link = |asset: &AssetRef| {
            (block.links).push(place_of(asset, &mut block.assets, places));
        };
        let (priority, cost, channels, bounds) = match self {
            Self::Kept(cell) => {
                cell.assets().for_each(&mut link);
                block.shares.extend(cell.shares());
                (
                    cell.priority(),
                    cell.bytes(),
                    cell.channels(),
                    cell.bounds(),
                )
            }
            Self::Built(cell) => {
                let view = cell.stored();
                view.assets().iter().for_each(&mut link);
                let shares = view
                    .channels()
                    .iter()
                    .map(|it| view.decoded_bytes(it.into()) as u32);
                block.shares.extend(shares);
                let cost = view.head_bytes() + view.decoded_bytes(Channels::ALL);
                (view.priority(), cost, view.channels(), view.bounds())
            }
        };
        block.cells.push(CellRecord {
            key: self.key(),
            priority,
            hash,
            cost: cost as u32,
            pack: block.packs.len() as u32,
            offset: offset as u32,
            length: length as u32,
            first_link,
            link_count: block.links.len() as u32 - first_link,
            channels: channels.bits(),
            first_share,
            bounds,
        });
    }
}

/// Where `asset` is among a block's, to which it is added if it is new.
fn place_of(
    asset: &AssetRef,
    assets: &mut Vec<AssetRef>,
    places: &mut FxHashMap<ContentHash, u32>,
) -> u32 {
    *places.entry(asset.hash).or_insert_with(|| {
        assets.push(*asset);
        assets.len() as u32 - 1
    })
}

/// For a block that lists its cells, and so the assets that their levels are of.
fn list_levels(block: &mut Block, cells: &[Content<'_>], places: &mut FxHashMap<ContentHash, u32>) {
    let mut starts = FxHashMap::default();
    for cell in cells {
        let record = |level: FinerLevel| {
            Some(LevelRecord {
                of: *places.get(&level.of)?,
                asset: place_of(&level.asset, &mut block.assets, places),
                distance: level.distance,
            })
        };
        let run: Vec<_> = cell.finer_levels().into_iter().filter_map(record).collect();
        let key = bytemuck::cast_slice::<_, u32>(&run).to_vec();
        let start = *starts.entry(key).or_insert_with(|| {
            block.levels.extend(&run);
            block.levels.len() - run.len()
        });
        block.level_runs.push([start as u32, run.len() as u32]);
    }
    if block.levels.is_empty() {
        block.level_runs.clear();
    }
}

/// The index entries of `cells`, which are in stored order.
pub(super) fn lay_out(cells: &[Content<'_>]) -> Block {
    let (mut block, mut asset_places) = (Block::default(), FxHashMap::default());
    let square = |cell: &Content<'_>| cell.key().z_order() / 16;
    // A pack follows from its cells, so their hashes name it without a second pass.
    let (mut name, mut end) = (opening(), 0);
    for (place, cell) in cells.iter().enumerate() {
        let ((hash, length), offset) = (
            cell.revision(),
            usize::max(end, 1).next_multiple_of(CELL_ALIGNMENT),
        );
        cell.list(&mut block, offset, &mut asset_places);
        append(&mut name, &[hash]);
        end = offset + length;
        let ends_here =
            |next| end >= MOST_BYTES || end >= USUAL_BYTES && square(next) != square(cell);
        if cells.get(place + 1).is_none_or(ends_here) {
            let (hash, length) = (ContentHash::of(&name), end as u64);
            block.packs.push(PackRecord { hash, length });
            (name, end) = (opening(), 0);
        }
    }
    list_levels(&mut block, cells, &mut asset_places);
    block
}

/// Stores the packs of `block` that `previous` does not have. If kept cells that they need cannot
/// be read, it returns those cells' places instead.
pub(super) fn write(
    target: &Target,
    block: &Block,
    cells: &[Content<'_>],
    previous: Option<&World>,
) -> Result<Vec<usize>, WorldError> {
    let (places, mut damaged): (Vec<_>, _) = ((0..cells.len()).collect(), Vec::new());
    let runs = places.chunk_by(|&a, &b| block.cells[a].pack == block.cells[b].pack);
    for (pack, places) in block.packs.iter().zip(runs) {
        let is_in_place =
            |&it: &usize| matches!(cells[it], Content::Kept(cell) if cell.pack().hash == pack.hash);
        if places.iter().all(is_in_place) {
            continue;
        }
        let read = |&place: &usize| match &cells[place] {
            Content::Built(_) => None,
            Content::Kept(cell) => previous?.read(cell.extent()).ok(),
        };
        let (kept, opening): (Vec<_>, _) = (places.iter().map(read).collect(), opening());
        let (mut pieces, mut end) = (vec![&opening[..]], opening.len());
        for (&place, kept) in places.iter().zip(&kept) {
            let CellRecord { offset, length, .. } = block.cells[place];
            pieces.push(&[0; CELL_ALIGNMENT][..offset as usize - end]);
            end = offset as usize + length as usize;
            match (&cells[place], kept) {
                (Content::Built(cell), _) => pieces.push(&cell.bytes),
                (_, Some(kept)) => pieces.push(kept),
                _ => damaged.push(place),
            }
        }
        if damaged.is_empty() {
            target.put_pieces(StoredFile::Pack(pack.hash), &pieces)?;
        }
    }
    Ok(damaged)
}
