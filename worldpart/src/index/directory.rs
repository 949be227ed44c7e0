//! Finds the cell that holds an entity: a hash table whose buckets are pages.

use bytemuck::{Pod, Zeroable};

use super::{PAGE_VERSION, read_page};
use crate::{CellKey, ContentHash, FormatError, Storage, WorldError, records::Records};

const ROOT_MAGIC: [u8; 4] = *b"OAID";
const BUCKET_MAGIC: [u8; 4] = *b"OAIE";

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Listing {
    pub(crate) id: ContentHash,
    pub(crate) cell: CellKey,
}

fn decode<T: Pod>(magic: [u8; 4], bytes: &[u8]) -> Result<Vec<T>, FormatError> {
    let mut records = Records(bytes);
    records.opening(magic, PAGE_VERSION)?;
    let count = *records.one()?;
    Ok(records.take(count)?.to_vec())
}

/// Keeps the order of hashes, so a sorted list is already grouped by bucket.
fn bucket_of(id: ContentHash, buckets: usize) -> usize {
    let top = u128::from_be_bytes(id.to_bytes()) >> 64;
    ((top * buckets as u128) >> 64) as usize
}

pub(crate) fn buckets(
    storage: &dyn Storage,
    root: ContentHash,
) -> Result<Vec<ContentHash>, WorldError> {
    read_page(storage, root, |bytes| decode(ROOT_MAGIC, bytes))
}

pub(crate) fn listings(
    storage: &dyn Storage,
    bucket: ContentHash,
) -> Result<Vec<Listing>, WorldError> {
    read_page(storage, bucket, |bytes| decode(BUCKET_MAGIC, bytes))
}

pub(crate) fn find(
    storage: &dyn Storage,
    root: ContentHash,
    id: &str,
) -> Result<Option<CellKey>, WorldError> {
    let (id, buckets) = (ContentHash::of(id.as_bytes()), buckets(storage, root)?);
    let Some(&bucket) = buckets.get(bucket_of(id, buckets.len())) else {
        return Ok(None);
    };
    Ok(listings(storage, bucket)?
        .iter()
        .find(|it| it.id == id)
        .map(|it| it.cell))
}

/// Writes `listings`, which are sorted by id, and returns the root page.
#[cfg(feature = "write")]
pub(crate) fn write<E>(
    mut listings: &[Listing],
    mut put_page: impl FnMut(Vec<u8>) -> Result<ContentHash, E>,
) -> Result<ContentHash, E> {
    use crate::records::{append, opening};

    fn encode<T: Pod>(magic: [u8; 4], records: &[T]) -> Vec<u8> {
        let mut bytes = opening(magic, PAGE_VERSION);
        append(&mut bytes, &[records.len() as u32]);
        append(&mut bytes, records);
        bytes
    }

    // A power of two, so that one more entity seldom moves the rest.
    let count = (listings.len() / 1024).next_power_of_two();
    let mut pages = Vec::with_capacity(count);
    for bucket in 0..count {
        let end = listings.partition_point(|it| bucket_of(it.id, count) == bucket);
        pages.push(put_page(encode(BUCKET_MAGIC, &listings[..end]))?);
        listings = &listings[end..];
    }
    put_page(encode(ROOT_MAGIC, &pages))
}
