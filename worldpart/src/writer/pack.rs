//! Cuts a block's cells into packs. Where the cuts fall depends only on those cells.

use rustc_hash::FxHashMap;

use super::target::Target;
use crate::{
    Block, BuiltCell, Channels, ContentHash, WorldError,
    index::block::{CellRecord, PackRecord},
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

/// Stores `cells`, which are in stored order, and returns their index entries.
pub(super) fn write_packs(target: &Target, mut cells: &[BuiltCell]) -> Result<Block, WorldError> {
    let (mut block, mut asset_places) = (Block::default(), FxHashMap::default());
    while !cells.is_empty() {
        let (count, length) = first_pack(cells);
        let mut bytes = opening();
        // A pack follows from its cells, so their hashes name it without a second pass.
        let mut name = bytes.clone();
        bytes.reserve_exact(length);
        for cell in &cells[..count] {
            let view = cell.stored();
            bytes.resize(bytes.len().next_multiple_of(CELL_ALIGNMENT), 0);
            block.cells.push(CellRecord {
                key: view.key(),
                priority: view.priority(),
                hash: cell.hash,
                cost: (view.head_bytes() + view.decoded_bytes(Channels::ALL)) as u32,
                pack: block.packs.len() as u32,
                offset: bytes.len() as u32,
                length: cell.bytes.len() as u32,
                first_link: block.links.len() as u32,
                link_count: view.assets().len() as u32,
                channels: view.channels().bits(),
                first_share: block.shares.len() as u32,
                bounds: view.bounds(),
            });
            let channels = view.channels().iter();
            (block.shares).extend(channels.map(|it| view.decoded_bytes(it.into()) as u32));
            block.links.extend(view.assets().iter().map(|asset| {
                *asset_places.entry(asset.hash).or_insert_with(|| {
                    block.assets.push(*asset);
                    block.assets.len() as u32 - 1
                })
            }));
            bytes.extend_from_slice(&cell.bytes);
            append(&mut name, &[cell.hash]);
        }
        let hash = ContentHash::of(&name);
        block.packs.push(PackRecord {
            hash,
            length: bytes.len() as u64,
        });
        target.put(StoredFile::Pack(hash), bytes)?;
        cells = &cells[count..];
    }
    Ok(block)
}

/// How many of `cells` go into the next pack, and an upper bound on its length.
fn first_pack(cells: &[BuiltCell]) -> (usize, usize) {
    let square = |cell: &BuiltCell| cell.key().z_order() / 16;
    let mut length = CELL_ALIGNMENT;
    for (count, cell) in cells.iter().enumerate() {
        if length >= MOST_BYTES
            || length >= USUAL_BYTES && square(cell) != square(&cells[count - 1])
        {
            return (count, length);
        }
        length += cell.bytes.len().next_multiple_of(CELL_ALIGNMENT);
    }
    (cells.len(), length)
}
