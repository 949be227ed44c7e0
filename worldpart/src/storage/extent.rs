//! The names of a world's files, and checked reads from them.

use std::{fmt, io};

use openacre_sections::ContentHasher;

use super::{Storage, describe};
use crate::{Blob, ContentHash, FormatError, WorldError, blob, file_names, packed_asset};

/// A file that is named by its contents, and so never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum StoredFile {
    Pack(ContentHash),
    Asset(ContentHash),
    Page(ContentHash),
    Revision(ContentHash),
}

impl StoredFile {
    pub(crate) const KINDS: [fn(ContentHash) -> Self; 4] =
        [Self::Pack, Self::Asset, Self::Page, Self::Revision];

    pub(crate) fn parts(self) -> (&'static str, ContentHash, &'static str) {
        match self {
            Self::Pack(hash) => (file_names::PACKS, hash, "pack"),
            Self::Asset(hash) => (file_names::ASSETS, hash, "asset"),
            Self::Page(hash) => (file_names::INDEX, hash, "page"),
            Self::Revision(hash) => (file_names::REVISIONS, hash, "manifest"),
        }
    }

    /// Relative to the world's folder. Every load needs it, so it bypasses `format!`.
    fn name(self) -> String {
        let (folder, hash, extension) = self.parts();
        let digits = hash.hex_digits();
        let hash = str::from_utf8(&digits).expect("hex digits are ASCII");
        let mut name = String::with_capacity(folder.len() + hash.len() + extension.len() + 2);
        name.extend([folder, "/", hash, ".", extension]);
        name
    }

    /// Accepts only what `Display` writes, so no other path can be reached or removed through it.
    pub(crate) fn parse(path: &str) -> Option<Self> {
        let (folder, name) = path.split_once('/')?;
        let (hash, extension) = name.split_once('.')?;
        let hash = hash.parse().ok()?;
        let mut candidates = Self::KINDS.into_iter().map(|kind| kind(hash));
        candidates.find(|file| file.parts() == (folder, hash, extension))
    }
}

impl fmt::Display for StoredFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())
    }
}

/// From this length on, a huge page holds no more cells than are usually read ahead.
#[cfg(feature = "stream")]
const LARGE_BYTES: u32 = 64 << 10;

/// Where a cell or an asset lies, and what its bytes must hash to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub(crate) file: StoredFile,
    pub(crate) offset: u64,
    pub(crate) length: u32,
    pub(crate) hash: ContentHash,
}

impl Extent {
    /// `None` unless `file` names a file of a baked world and `length` is within the limit.
    pub fn new(file: &str, offset: u64, length: u32, hash: ContentHash) -> Option<Self> {
        let file = StoredFile::parse(file)?;
        (length as usize <= blob::MAX_BYTES).then_some(Self {
            file,
            offset,
            length,
            hash,
        })
    }

    /// The file, relative to the world's folder.
    pub fn file(&self) -> String {
        self.file.name()
    }

    /// The first byte's place in the file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The number of stored bytes.
    pub fn length(&self) -> u32 {
        self.length
    }

    /// The hash of those bytes; for a compressed asset, of what they decode to.
    pub fn hash(&self) -> ContentHash {
        self.hash
    }

    /// Copies the bytes out, and checks them against the hash.
    ///
    /// # Errors
    /// If the bytes cannot be read, or do not match the hash.
    pub fn read(&self, storage: &dyn Storage) -> Result<Blob, WorldError> {
        // A false length must not cost more memory than the file has bytes.
        if self.length > 16 << 20 {
            self.read_part(storage, &self.file(), self.length as usize - 1, &mut [0])?;
        }
        let mut bytes = vec![0; self.length as usize];
        self.read_part(storage, &self.file(), 0, &mut bytes)?;
        self.check(storage, self.is_intact(&bytes))?;
        Ok(bytes.into())
    }

    /// The bytes in place and unchecked, if the storage can map them.
    pub fn map(&self, storage: &dyn Storage) -> Option<Blob> {
        storage.map(&self.file(), self.offset, self.length as usize)
    }

    /// Does for one cell or asset what streaming does: maps it, pages it in and checks it. If the
    /// storage cannot map it, it is copied. Reuse `scratch` from call to call.
    ///
    /// # Errors
    /// If the bytes cannot be read, or do not match the hash.
    pub fn load(&self, storage: &dyn Storage, scratch: &mut Vec<u8>) -> Result<Blob, WorldError> {
        self.load_mapped(self.map(storage), storage, scratch)
    }

    /// As [`Extent::load`], given what [`Extent::map`] returned.
    pub(crate) fn load_mapped(
        &self,
        mapped: Option<Blob>,
        storage: &dyn Storage,
        scratch: &mut Vec<u8>,
    ) -> Result<Blob, WorldError> {
        let Some(bytes) = mapped else {
            return self.read(storage);
        };
        match bytes.populate() {
            // The pages are there, and the caller is about to touch them anyway.
            Some(true) if self.is_intact(&bytes) => Ok(bytes),
            // A plain read names the cause.
            Some(_) => self.read(storage),
            None => {
                self.verify(storage, scratch)?;
                bytes.page_in();
                Ok(bytes)
            }
        }
    }

    /// Whether its `mapped` bytes are best paged in with their neighbours, 2 MiB at a time. Advice to
    /// read ahead would bring them in small pages instead.
    #[cfg(feature = "stream")]
    pub(crate) fn comes_in_huge_pages(&self, mapped: &Blob) -> bool {
        self.length >= LARGE_BYTES && mapped.prefer_huge_pages()
    }

    /// Checks the bytes against the hash through `scratch`, and never through a mapping.
    pub(crate) fn verify(
        &self,
        storage: &dyn Storage,
        scratch: &mut Vec<u8>,
    ) -> Result<(), WorldError> {
        if self.is_compressed_asset() {
            return self.read(storage).map(drop);
        }
        // Small enough to stay in a core's cache between the read and the hash.
        const PIECE: usize = 256 << 10;
        let (file, length) = (self.file(), self.length as usize);
        scratch.resize(scratch.len().max(length.min(PIECE)), 0);
        let mut hasher = ContentHasher::default();
        for start in (0..length).step_by(PIECE) {
            let piece = &mut scratch[..PIECE.min(length - start)];
            self.read_part(storage, &file, start, piece)?;
            hasher.update(piece);
        }
        self.check(storage, hasher.finish() == self.hash)
    }

    fn read_part(
        &self,
        storage: &dyn Storage,
        file: &str,
        start: usize,
        into: &mut [u8],
    ) -> Result<(), WorldError> {
        let read = storage.read_at(file, self.offset.saturating_add(start as u64), into);
        read.map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => {
                self.damaged(storage, FormatError::malformed("the file was cut short"))
            }
            _ => WorldError::io(describe(storage, file), cause),
        })
    }

    /// Only then is an asset's file not named by the asset's own hash.
    pub(crate) fn is_compressed_asset(&self) -> bool {
        matches!(self.file, StoredFile::Asset(name) if name != self.hash)
    }

    fn is_intact(&self, bytes: &[u8]) -> bool {
        if self.is_compressed_asset() {
            packed_asset::is_intact(bytes, self.hash)
        } else {
            ContentHash::of(bytes) == self.hash
        }
    }

    fn check(&self, storage: &dyn Storage, is_intact: bool) -> Result<(), WorldError> {
        if is_intact {
            Ok(())
        } else {
            Err(self.damaged(storage, FormatError::Checksum))
        }
    }

    pub(crate) fn damaged(&self, storage: &dyn Storage, cause: FormatError) -> WorldError {
        WorldError::Damaged {
            file: describe(storage, &self.file()),
            offset: self.offset,
            cause,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_worlds_own_files_can_be_named() {
        let hash = ContentHash::of(b"x");
        assert!(Extent::new(&format!("packs/{hash}.pack"), 0, 1, hash).is_some());
        for file in [
            format!("../{hash}.pack"),
            format!("packs/{hash}.pack/../x"),
            "packs/a.pack".into(),
        ] {
            assert_eq!(Extent::new(&file, 0, 1, hash), None, "{file}");
        }
    }
}
