//! Houdini's Seekable Compressed Format, `.sc`: any file, cut into chunks that Blosc packs.
//!
//! It is `scf1`, metadata after its length, the chunks, an index before its length, and `1fcs`. Both
//! lengths are big-endian, in 8 bytes. Each chunk states its own size, so the index is not needed.

use super::blosc::Chunk;
use crate::formats::MAX_FILE_BYTES;
use crate::{Error, ErrorKind};

/// A file may unpack to this many bytes, and so many more for each of its own.
const FREE_BYTES: u64 = 4 << 20;
const BEST_PACKING: u64 = 64;

/// Where the chunks start, and their bytes.
fn chunks_of(file: &[u8]) -> Option<(usize, &[u8])> {
    let length = |bytes: &[u8; 8]| usize::try_from(u64::from_be_bytes(*bytes)).ok();
    let (metadata, rest) = file.strip_prefix(b"scf1")?.split_first_chunk()?;
    let rest = rest.get(length(metadata)?..)?;
    let (body, index) = rest.strip_suffix(b"1fcs")?.split_last_chunk()?;
    Some((
        file.len() - rest.len(),
        &body[..body.len().checked_sub(length(index)?)?],
    ))
}

pub(super) fn unpack(file: &[u8]) -> Result<Vec<u8>, Error> {
    let (mut at, mut rest) = chunks_of(file).ok_or_else(|| {
        Error::new(
            format!("byte {}", file.len()),
            "the file is cut short, or its index is damaged",
        )
    })?;
    let most = MAX_FILE_BYTES.min(FREE_BYTES + BEST_PACKING * file.len() as u64);
    let mut plain = Vec::new();
    while !rest.is_empty() {
        let placed = |error| Error {
            key: format!("the chunk at byte {at}"),
            ..error
        };
        let chunk = Chunk::open(rest).map_err(placed)?;
        if plain.len() as u64 + chunk.plain_length as u64 > most
            || plain.try_reserve(chunk.plain_length).is_err()
        {
            let cause = format!(
                "the file unpacks to more than memory or its limit of {most} bytes allows; save it with no .sc"
            );
            return Err(placed(Error::new("", cause).of_kind(ErrorKind::TooLarge)));
        }
        chunk.unpack_onto(&mut plain).map_err(placed)?;
        rest = &rest[chunk.bytes.len()..];
        at += chunk.bytes.len();
    }
    Ok(plain)
}
