//! Compresses and decodes one section.

pub(crate) mod lz4;

use openacre_sections::codec as columns;

use crate::{FormatError, cell::SectionRecord};

/// Bytes stored as they are.
pub(crate) const NONE: u8 = 0;
/// One LZ4 block.
const LZ4: u8 = 1;
/// One LZ4 block of the section's byte planes. The high bytes of smooth 32-bit values then form the
/// runs that LZ4 needs.
const LZ4_PLANES: u8 = 2;
/// Columns, each with a filter made for it.
pub(crate) const COLUMNS: u8 = 3;
/// The same, less what the cell's terrain section has too.
pub(crate) const COLUMNS_AND_TERRAIN: u8 = 4;
pub(crate) const LAST: u8 = COLUMNS_AND_TERRAIN;

/// Whether the codec could give that length. This bounds what a false one can make us allocate.
pub(crate) fn is_plausible(section: &SectionRecord) -> bool {
    match section.codec {
        NONE => section.decoded_length == section.length,
        LZ4 | LZ4_PLANES => section.decoded_length / 255 <= section.length,
        _ => section.decoded_length / columns::MAX_RATIO as u32 <= section.length,
    }
}

/// The codec and the stored bytes; `None` unless that saves an eighth.
pub(crate) fn encode(bytes: &[u8], terrain: Option<&[u8]>) -> Option<(u8, Vec<u8>)> {
    let (codec, stored) = if columns::knows(bytes) {
        let compressed = columns::compress(bytes, terrain);
        let codec = if compressed.needs_terrain {
            COLUMNS_AND_TERRAIN
        } else {
            COLUMNS
        };
        (codec, compressed.bytes)
    } else {
        lz4::smallest(bytes.to_vec())
    };
    (codec != NONE && stored.len() <= bytes.len() - bytes.len() / 8).then_some((codec, stored))
}

/// An error names the section.
pub(crate) fn decode(
    section: &SectionRecord,
    stored: &[u8],
    terrain: Option<&[u8]>,
) -> Result<Vec<u8>, FormatError> {
    let length = section.decoded_length as usize;
    let named = |cause: &dyn std::fmt::Display| {
        FormatError::malformed(format!("section {}: {cause}", section.tag.escape_ascii()))
    };
    if section.codec < COLUMNS {
        let decoded = lz4::decode(section.codec, stored, length);
        return decoded.map(Vec::from).map_err(|cause| named(&cause));
    }
    let terrain = terrain.filter(|_| section.codec == COLUMNS_AND_TERRAIN);
    columns::decompress(stored, length, terrain).map_err(|cause| named(&cause))
}
