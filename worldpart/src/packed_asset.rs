//! A compressed asset. It keeps the hash of its decoded bytes for a name, so sections refer to it in the
//! same way however it is stored, and it carries a checksum of its own.

use bytemuck::{Pod, Zeroable};
use openacre_sections::codec;

use crate::{Blob, ContentHash, FormatError, blob};

const MAGIC: [u8; 4] = *b"OACA";
#[cfg(any(feature = "write", feature = "stream"))]
const VERSION_BYTES: [u8; 4] = VERSION.to_le_bytes();
const VERSION: u32 = 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Head {
    magic: [u8; 4],
    version: u32,
    /// Of the decoded bytes. No bytes hold their own hash, so a plain asset is never taken for one of these.
    hash: ContentHash,
    /// Of all that follows this field.
    checksum: ContentHash,
    decoded_length: u32,
}

const CHECKED_FROM: usize = std::mem::offset_of!(Head, decoded_length);

fn head_of(stored: &[u8], hash: ContentHash) -> Option<Head> {
    let head: Head = bytemuck::pod_read_unaligned(stored.get(..size_of::<Head>())?);
    (head.magic == MAGIC && head.hash == hash).then_some(head)
}

/// The hash that names its file. A file is never replaced by one of another length, even if a later
/// release compresses the same asset better.
pub(crate) fn file_hash(hash: ContentHash, stored_length: u32) -> ContentHash {
    ContentHash::of(&[&hash.to_bytes()[..], &stored_length.to_le_bytes()].concat())
}

/// Whether these are the undamaged, compressed bytes of the asset `hash`.
pub(crate) fn is_intact(stored: &[u8], hash: ContentHash) -> bool {
    head_of(stored, hash).is_some_and(|it| it.checksum == ContentHash::of(&stored[CHECKED_FROM..]))
}

/// `None` unless that saves an eighth, which is not so for a JPEG or a PNG.
#[cfg(any(feature = "write", feature = "stream"))]
pub(crate) fn pack(bytes: &[u8], hash: ContentHash) -> Option<Vec<u8>> {
    let body = codec::compress(bytes, None).bytes;
    let checked = [&(bytes.len() as u32).to_le_bytes(), &body[..]].concat();
    let (hash, checksum) = (hash.to_bytes(), ContentHash::of(&checked).to_bytes());
    let stored = [&MAGIC[..], &VERSION_BYTES, &hash, &checksum, &checked].concat();
    (stored.len() <= bytes.len() - bytes.len() / 8).then_some(stored)
}

/// The bytes of the asset `hash`, given what was stored or sent. Those that are not compressed are
/// returned as they are, with no copy and no check.
///
/// # Errors
/// If a compressed asset is damaged, or from a later release.
pub fn unpack_asset(stored: Blob, hash: ContentHash) -> Result<Blob, FormatError> {
    let Some(head) = head_of(&stored, hash) else {
        return Ok(stored);
    };
    FormatError::check_version(head.version, VERSION)?;
    let length = head.decoded_length as usize;
    if length > blob::MAX_BYTES {
        return Err(FormatError::malformed(
            "the asset's decoded length is wrong",
        ));
    }
    let bytes = codec::decompress(&stored[size_of::<Head>()..], length, None)
        .map_err(|cause| FormatError::malformed(cause.to_string()))?;
    if ContentHash::of(&bytes) != hash {
        return Err(FormatError::Checksum);
    }
    Ok(bytes.into())
}
