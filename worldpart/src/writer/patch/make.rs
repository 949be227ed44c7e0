//! Writes a patch.

use std::io::Write;

use bytemuck::{Zeroable, bytes_of};
use rustc_hash::FxHashSet;

use openacre_sections::ContentHasher;

use super::{FileHead, Head, MAGIC, Name, PatchSummary, PieceHead, VERSION, xor};
use crate::{
    Block, BlockId, Extent, World, WorldError, codec,
    index::page_extent,
    records::opening,
    storage::StoredFile,
    writer::{listing::files_of, pack},
};

struct Patch<'a, W> {
    old: &'a World,
    new: &'a World,
    /// The new files that are still to be written.
    left: FxHashSet<StoredFile>,
    out: W,
    checksum: ContentHasher,
    length: u64,
}

/// Writes to `out` the patch that turns `old` into `new`. It holds one cell at a time, and checks
/// all that it reads.
///
/// # Errors
/// If a changed part of either world is damaged, or `out` fails; that error calls it "the patch".
pub fn write_patch(old: &World, new: &World, out: impl Write) -> Result<PatchSummary, WorldError> {
    let _span = tracing::info_span!("write_patch").entered();
    let left = &files_of(new)? - &files_of(old)?;
    let (from, to, files) = (old.hash(), new.hash(), left.len() as u64);
    let mut patch = Patch {
        old,
        new,
        left,
        out,
        checksum: ContentHasher::default(),
        length: 0,
    };
    patch.write(&opening(MAGIC, VERSION))?;
    patch.write(bytes_of(&Head { from, to, files }))?;
    for id in new.blocks()? {
        patch.add_block(id)?;
    }
    let mut rest: Vec<_> = patch.left.iter().copied().collect();
    rest.sort_unstable_by_key(|file| file.parts());
    for file in rest {
        let bytes = match file {
            StoredFile::Page(hash) => new.read(page_extent(new.storage(), hash)?)?,
            _ => new.manifest().encode().0.into(),
        };
        patch.start(file, 1)?;
        patch.add_piece(&bytes, 0, None)?;
    }
    patch.write(&patch.checksum.finish().to_bytes())?;
    patch
        .out
        .flush()
        .map_err(|cause| WorldError::io("the patch", cause))?;
    Ok(PatchSummary {
        from,
        to,
        files,
        bytes: patch.length,
    })
}

impl<W: Write> Patch<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> Result<(), WorldError> {
        self.checksum.update(bytes);
        self.length += bytes.len() as u64;
        (self.out.write_all(bytes)).map_err(|cause| WorldError::io("the patch", cause))
    }

    /// Returns false, and writes nothing, if the file is not needed.
    fn start(&mut self, file: StoredFile, pieces: usize) -> Result<bool, WorldError> {
        let is_needed = self.left.remove(&file);
        if is_needed {
            self.write(bytes_of(&FileHead {
                name: Name::of(file),
                pieces: pieces as u32,
            }))?;
        }
        Ok(is_needed)
    }

    fn add_block(&mut self, id: BlockId) -> Result<(), WorldError> {
        if !self.left.contains(&StoredFile::Page(id.0)) {
            return Ok(());
        }
        let (old, new, block) = (self.old, self.new, self.new.block(id)?);
        let key = block.cells().next().map(|cell| cell.key().block());
        let earlier = key.map(|key| old.find_block(key)).transpose()?.flatten();
        let base = earlier
            .map(|id| page_extent(old.storage(), id.0))
            .transpose()?;
        self.start(StoredFile::Page(id.0), 1)?;
        self.add_piece(&new.read(page_extent(new.storage(), id.0)?)?, 0, base)?;
        for asset in &block.assets {
            if self.start(asset.file(), 1)? {
                self.add_piece(&new.read(asset.extent())?, 0, None)?;
            }
        }
        let earlier = earlier.map(|id| old.block(id)).transpose()?;
        self.add_packs(&block, &earlier.unwrap_or_default())
    }

    fn add_packs(&mut self, block: &Block, earlier: &Block) -> Result<(), WorldError> {
        let cells: Vec<_> = block.cells().collect();
        for cells in cells.chunk_by(|a, b| a.extent().file == b.extent().file) {
            if !self.start(cells[0].extent().file, cells.len() + 1)? {
                continue;
            }
            let (opening, starts) = (pack::opening(), cells.iter().map(|it| it.extent().offset));
            let mut ends = starts.chain([cells[0].pack().length]);
            let mut room_from =
                |start: u64| ends.next().unwrap_or(0).saturating_sub(start) as usize;
            self.add_piece(&opening, room_from(0), None)?;
            for cell in cells {
                let (extent, base) = (
                    cell.extent(),
                    earlier.find(cell.key()).map(|it| it.extent()),
                );
                let length = room_from(extent.offset);
                match base.filter(|it| it.hash == extent.hash) {
                    Some(same) => self.write(bytes_of(&piece_on(length, Some(same))))?,
                    None => self.add_piece(&self.new.read(extent)?, length, base)?,
                }
            }
        }
        Ok(())
    }

    /// `bytes`, padded with zeros to `length` if that is more.
    fn add_piece(
        &mut self,
        bytes: &[u8],
        length: usize,
        base: Option<Extent>,
    ) -> Result<(), WorldError> {
        let mut bytes = bytes.to_vec();
        bytes.resize(length.max(bytes.len()), 0);
        let (length, mut best) = (bytes.len(), (None, codec::lz4::smallest(bytes.clone())));
        if let Some(extent) = base {
            xor(&mut bytes, &self.old.read(extent)?);
            let difference = codec::lz4::smallest(bytes);
            if difference.1.len() < best.1.1.len() {
                best = (base, difference);
            }
        }
        let (base, (codec, stored)) = best;
        self.write(bytes_of(&PieceHead {
            codec: codec.into(),
            stored_length: stored.len() as u32,
            ..piece_on(length, base)
        }))?;
        self.write(&stored)
    }
}

fn piece_on(length: usize, base: Option<Extent>) -> PieceHead {
    PieceHead {
        length: length as u32,
        base: base.map_or(Name::zeroed(), |it| Name::of(it.file)),
        base_offset: base.map_or(0, |it| it.offset as u32),
        base_length: base.map_or(0, |it| it.length),
        ..PieceHead::zeroed()
    }
}
