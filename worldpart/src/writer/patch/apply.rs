//! Installs a patch, as a bake would: the new files first, and the manifest last.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
    path::Path,
};

use bytemuck::Pod;

use openacre_sections::ContentHasher;

use super::{FileHead, Head, MAGIC, PatchSummary, PieceHead, VERSION, xor};
use crate::{
    CellView, ContentHash, FormatError, World, WorldError, codec,
    records::Records,
    storage::{StoredFile, describe},
    writer::{listing::files_of, target::Target},
};

/// A pack may end with the largest cell.
const MAX_FILE_BYTES: usize = CellView::MAX_BYTES + (128 << 20);

struct Reader<'a> {
    path: &'a Path,
    file: BufReader<File>,
    length: u64,
}

/// Turns the world in `folder` into the one that the file `patch` was made for. If it is that one
/// already, nothing changes.
///
/// Every new cell, asset and page is checked against its hash before readers can see it. Whether
/// this fails or is killed, the folder holds the old world or the new, whole.
///
/// # Errors
/// If the patch is damaged or is for another world, or a cell that it builds on is damaged.
pub fn apply_patch(
    folder: impl AsRef<Path>,
    patch: impl AsRef<Path>,
) -> Result<PatchSummary, WorldError> {
    let _span = tracing::info_span!("apply_patch").entered();
    let (folder, mut reader) = (folder.as_ref(), Reader::open(patch.as_ref())?);
    let Head { from, to, files } = reader.record()?;
    let summary = PatchSummary {
        from,
        to,
        files,
        bytes: reader.length,
    };
    // Before the lock, which would create a folder that is not there.
    World::open(folder)?;
    let mut target = Target::folder(folder)?;
    let old = target.open_world()?;
    if old.hash() == to {
        return Ok(summary);
    } else if old.hash() != from {
        return Err(WorldError::Refused(format!(
            "{}: this patch is for the world {from}, but {} holds {}",
            reader.path.display(),
            folder.display(),
            old.hash()
        )));
    }

    let (kept, mut manifest) = (files_of(&old)?, Vec::new());
    for _ in 0..files {
        let (file, bytes) = reader.next_file(&old)?;
        if kept.contains(&file) {
            return Err(reader.malformed("it would replace a file of the old world"));
        } else if file == StoredFile::Revision(to) {
            manifest.clone_from(&bytes);
        }
        target.put(file, bytes)?;
    }
    let new = World::from_manifest_file(target.flush()?, &StoredFile::Revision(to).to_string())?;
    if new.hash() != to || manifest.is_empty() {
        return Err(reader.malformed("it does not give the world that it names"));
    }
    verify_additions(&new, |file| !kept.contains(&file))?;
    drop(old);
    target.publish(manifest)?;
    Ok(summary)
}

fn verify_additions(world: &World, is_new: impl Fn(StoredFile) -> bool) -> Result<(), WorldError> {
    // Listing the files reads and checks every page but the entities' buckets.
    for file in files_of(world)?.into_iter().filter(|&it| is_new(it)) {
        if let StoredFile::Page(hash) = file {
            crate::index::read_page(world.storage(), hash, |_| Ok(()))?;
        }
    }
    let (mut scratch, mut checked) = (Vec::new(), rustc_hash::FxHashSet::default());
    for id in world
        .blocks()?
        .into_iter()
        .filter(|id| is_new(StoredFile::Page(id.0)))
    {
        let block = world.block(id)?;
        let assets = block.assets.iter().filter(|it| checked.insert(it.hash));
        let extents = assets
            .map(|it| it.extent())
            .chain(block.cells().map(|it| it.extent()));
        for extent in extents.filter(|it| is_new(it.file)) {
            extent.verify(world.storage(), &mut scratch)?;
        }
    }
    Ok(())
}

impl<'a> Reader<'a> {
    /// Checks the whole file, and stops after its version.
    fn open(path: &'a Path) -> Result<Self, WorldError> {
        let failed = |cause| WorldError::io(path.display(), cause);
        let metadata = path.metadata().map_err(failed)?;
        if !metadata.is_file() {
            return Err(failed(io::Error::other("it is not an ordinary file")));
        }
        let file = BufReader::new(File::open(path).map_err(failed)?);
        let mut reader = Self {
            path,
            file,
            length: metadata.len(),
        };
        let opening: [u32; 2] = reader.record()?;
        let opened = Records(bytemuck::bytes_of(&opening)).opening(MAGIC, VERSION);
        opened.map_err(|cause| reader.damaged(cause))?;

        let mut checksum = ContentHasher::default();
        reader.file.rewind().map_err(failed)?;
        let mut body = reader.file.by_ref().take(reader.length.saturating_sub(16));
        let mut piece = vec![0; 1 << 16];
        while let count @ 1.. = body.read(&mut piece).map_err(failed)? {
            checksum.update(&piece[..count]);
        }
        if reader.record::<ContentHash>()? != checksum.finish() {
            return Err(reader.damaged(FormatError::Checksum));
        }
        reader.file.seek(io::SeekFrom::Start(8)).map_err(failed)?;
        Ok(reader)
    }

    fn damaged(&mut self, cause: FormatError) -> WorldError {
        WorldError::Damaged {
            file: self.path.display().to_string(),
            offset: self.file.stream_position().unwrap_or(0),
            cause,
        }
    }

    fn malformed(&mut self, cause: &'static str) -> WorldError {
        self.damaged(FormatError::malformed(cause))
    }

    fn fill(&mut self, into: &mut [u8]) -> Result<(), WorldError> {
        self.file
            .read_exact(into)
            .map_err(|cause| match cause.kind() {
                io::ErrorKind::UnexpectedEof => self.malformed("the patch was cut short"),
                _ => WorldError::io(self.path.display(), cause),
            })
    }

    fn record<T: Pod>(&mut self) -> Result<T, WorldError> {
        let mut record = T::zeroed();
        self.fill(bytemuck::bytes_of_mut(&mut record))?;
        Ok(record)
    }

    fn next_file(&mut self, old: &World) -> Result<(StoredFile, Vec<u8>), WorldError> {
        let (FileHead { name, pieces }, mut bytes) = (self.record()?, Vec::new());
        let file = name
            .file()
            .ok_or_else(|| self.malformed("a file is of no known kind"))?;
        for _ in 0..pieces {
            let piece: PieceHead = self.record()?;
            let (start, length) = (bytes.len(), piece.length as usize);
            if start + length > MAX_FILE_BYTES || piece.stored_length > piece.length {
                return Err(self.malformed("a piece is too long"));
            }
            if piece.stored_length > 0 {
                let mut stored = vec![0; piece.stored_length as usize];
                self.fill(&mut stored)?;
                let decoded = codec::lz4::decode(piece.codec as u8, &stored, length);
                bytes.extend_from_slice(&decoded.map_err(|cause| self.damaged(cause))?);
            }
            bytes.resize(start + length, 0);
            if let Some(base) = piece.base.file() {
                let (name, mut from) = (
                    base.to_string(),
                    vec![0; length.min(piece.base_length as usize)],
                );
                let read = old
                    .storage()
                    .read_at(&name, piece.base_offset.into(), &mut from);
                read.map_err(|cause| WorldError::io(describe(old.storage(), &name), cause))?;
                xor(&mut bytes[start..], &from);
            }
        }
        Ok((file, bytes))
    }
}
