//! The index: a manifest over copy-on-write trees of pages, each page a file named by its hash.

pub(crate) mod block;
pub(crate) mod branch;
pub(crate) mod directory;
pub(crate) mod manifest;

pub use block::{Block, BlockId, CellRef};

use crate::{
    ContentHash, Extent, FormatError, Storage, WorldError,
    storage::{StoredFile, describe},
};

/// The version of every kind of page.
const PAGE_VERSION: u32 = 1;

/// Reads the page named `hash`, checks it, and hands it to `decode`.
pub(crate) fn read_page<T>(
    storage: &dyn Storage,
    hash: ContentHash,
    decode: impl FnOnce(&[u8]) -> Result<T, FormatError>,
) -> Result<T, WorldError> {
    let extent = page_extent(storage, hash)?;
    decode(&extent.read(storage)?).map_err(|cause| extent.damaged(storage, cause))
}

pub(crate) fn page_extent(storage: &dyn Storage, hash: ContentHash) -> Result<Extent, WorldError> {
    const MAX_PAGE_BYTES: u64 = 256 << 20;
    let file = StoredFile::Page(hash);
    let name = file.to_string();
    let length = storage
        .length(&name)
        .map_err(|cause| WorldError::io(describe(storage, &name), cause))?;
    Ok(Extent {
        file,
        offset: 0,
        length: length.min(MAX_PAGE_BYTES) as u32,
        hash,
    })
}
