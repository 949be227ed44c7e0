//! Where a world's files come from: a folder, memory, or the caller's own archive.

mod extent;
mod folder;
mod memory;

use std::{io, path::Path};

pub use extent::Extent;
pub(crate) use extent::StoredFile;
pub use folder::FolderStorage;
pub use memory::MemoryStorage;

use crate::Blob;

/// Read access to the files of a baked world. Implement it to stream out of a pak file.
///
/// A `file` is a path below the world's folder, with `/` between its parts.
pub trait Storage: Send + Sync {
    /// The file's length in bytes.
    ///
    /// # Errors
    /// [`io::ErrorKind::NotFound`] if there is no such file, or whatever else the storage reports.
    fn length(&self, file: &str) -> io::Result<u64>;

    /// Fills `into` from `offset` on.
    ///
    /// # Errors
    /// If the file is missing, ends too soon, or cannot be read.
    fn read_at(&self, file: &str, offset: u64, into: &mut [u8]) -> io::Result<()>;

    /// The same bytes with no copy, if this storage can do that. By default it cannot.
    fn map(&self, _file: &str, _offset: u64, _length: usize) -> Option<Blob> {
        None
    }

    /// The file may have been replaced, so nothing that is kept open for it is to be used again.
    fn forget(&self, _file: &str) {}

    /// The folder in which other processes can find these files. By default there is none.
    fn folder(&self) -> Option<&Path> {
        None
    }
}

/// The file's name as a person would look for it.
pub(crate) fn describe(storage: &dyn Storage, file: &str) -> String {
    match storage.folder() {
        Some(folder) => folder.join(file).display().to_string(),
        None => file.to_owned(),
    }
}
