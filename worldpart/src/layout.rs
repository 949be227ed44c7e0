//! Lays sections out as a cell, and lays a cell out again with fewer channels, compressed or decoded.

use std::borrow::Cow;

use openacre_sections::TerrainView;

use crate::{
    AssetRef, Blob, CellView, Channel, Channels, ContentHash, FormatError, Tag,
    blob::ALIGNMENT,
    cell::{ChannelRecord, Header, MAGIC, SectionRecord, VERSION},
    codec,
    records::{append, opening},
};

/// A section's entry, whose offset and length are not yet set, and its stored bytes.
pub(crate) type Piece<'a> = (SectionRecord, Cow<'a, [u8]>);

pub(crate) fn padded(length: usize) -> usize {
    length.next_multiple_of(ALIGNMENT)
}

/// `pieces` are sorted by channel. The lengths and counts of `header` are set here.
pub(crate) fn lay_out(header: Header, assets: &[AssetRef], pieces: &[Piece<'_>]) -> Vec<u8> {
    let channels = || pieces.chunk_by(|a, b| a.0.channel == b.0.channel);
    let mut head = opening(MAGIC, VERSION);
    let head_length = head.len()
        + size_of::<Header>()
        + size_of_val(assets)
        + channels().count() * size_of::<ChannelRecord>()
        + pieces.len() * size_of::<SectionRecord>();
    let body: usize = pieces.iter().map(|(_, bytes)| padded(bytes.len())).sum();

    let mut bytes = Vec::with_capacity(padded(head_length) + body);
    bytes.resize(padded(head_length), 0);
    let (mut channel_table, mut section_table) = (Vec::new(), Vec::new());
    for pieces in channels() {
        let start = bytes.len();
        for (record, stored) in pieces {
            section_table.push(SectionRecord {
                offset: bytes.len() as u32,
                length: stored.len() as u32,
                ..*record
            });
            bytes.extend_from_slice(stored);
            bytes.resize(padded(bytes.len()), 0);
        }
        channel_table.push(ChannelRecord {
            channel: pieces[0].0.channel.into(),
            offset: start as u32,
            length: (bytes.len() - start) as u32,
            checksum: ContentHash::of(&bytes[start..]),
        });
    }

    let header = Header {
        length: bytes.len() as u32,
        asset_count: assets.len() as u32,
        channel_count: channel_table.len() as u32,
        section_count: section_table.len() as u32,
        ..header
    };
    append(&mut head, &[header]);
    append(&mut head, assets);
    append(&mut head, &channel_table);
    append(&mut head, &section_table);
    bytes[..head_length].copy_from_slice(&head);
    bytes
}

/// Where the section is that others may leave their heights to: the first terrain patch.
fn terrain_among(pieces: &[Piece<'_>]) -> Option<usize> {
    pieces.iter().position(|it| it.0.tag == TerrainView::TAG)
}

/// Compresses the plain sections of these channels.
pub(crate) fn compress(pieces: &mut [Piece<'_>], channels: Channels) {
    let terrain = terrain_among(pieces).map(|at| &pieces[at]);
    let terrain = terrain.filter(|it| it.0.codec == codec::NONE);
    let encode = |(record, bytes): &Piece<'_>| {
        let is_wanted = record.codec == codec::NONE && channels.contains(Channel(record.channel));
        is_wanted.then(|| codec::encode(bytes, terrain.map(|it| &*it.1)))?
    };
    let encoded: Vec<_> = pieces.iter().map(encode).collect();
    for (piece, encoded) in pieces.iter_mut().zip(encoded) {
        if let Some((codec, stored)) = encoded {
            (piece.0.codec, piece.1) = (codec, stored.into());
        }
    }
}

/// The sections of these channels, checked, with those decoded whose codec `decodes` picks.
fn pieces_of<'a>(
    cell: &CellView<'a>,
    channels: Channels,
    decodes: impl Fn(u8) -> bool,
) -> Result<Vec<Piece<'a>>, FormatError> {
    let stored = cell.stored_sections();
    let mut pieces: Vec<Piece<'a>> = stored.map(|(it, bytes)| (*it, bytes.into())).collect();
    let is_kept = |record: &SectionRecord| channels.contains(Channel(record.channel));
    let is_decoded = |record: &SectionRecord| is_kept(record) && decodes(record.codec);
    let needs_terrain =
        |it: &Piece<'_>| it.0.codec == codec::COLUMNS_AND_TERRAIN && is_decoded(&it.0);
    let terrain = terrain_among(&pieces).filter(|_| pieces.iter().any(needs_terrain));

    // The new checksums would otherwise vouch for damaged bytes.
    let terrain_channel = terrain.map(|at| Channel(pieces[at].0.channel));
    cell.verify(channels.iter().chain(terrain_channel).collect())?;
    let others = (0..pieces.len()).filter(|&at| Some(at) != terrain && is_decoded(&pieces[at].0));
    for at in Vec::from_iter(terrain.into_iter().chain(others)) {
        let (record, stored) = &pieces[at];
        if record.codec != codec::NONE {
            let terrain = terrain.filter(|&it| it != at).map(|it| &*pieces[it].1);
            pieces[at].1 = codec::decode(record, stored, terrain)?.into();
            pieces[at].0.codec = codec::NONE;
        }
    }
    pieces.retain(|it| is_kept(&it.0));
    Ok(pieces)
}

fn lay_out_again(cell: &CellView<'_>, channels: Channels, pieces: &[Piece<'_>]) -> Blob {
    let assets = cell.assets().iter().copied();
    let assets: Vec<_> = assets
        .filter(|it| channels.contains(it.channel()))
        .collect();
    lay_out(*cell.header(), &assets, pieces).into()
}

fn has_only(cell: &CellView<'_>, channels: Channels) -> bool {
    cell.channels().bits() & !channels.bits() == 0
}

/// A stored cell with only these channels' sections and assets, still compressed if it was.
/// If it has no others, that is `stored` itself.
///
/// # Errors
/// If the cell is damaged, or from a later release.
pub fn select_channels(stored: &Blob, channels: Channels) -> Result<Blob, FormatError> {
    let cell = CellView::stored(stored)?;
    if has_only(&cell, channels) {
        return Ok(stored.clone());
    }
    let records = || cell.stored_sections().map(|(record, _)| record);
    let terrain = records().find(|it| it.tag == TerrainView::TAG);
    let loses_terrain = terrain.is_some_and(|it| !channels.contains(Channel(it.channel)));
    // What relied on the terrain must now hold its own heights.
    let is_orphan = |codec| loses_terrain && codec == codec::COLUMNS_AND_TERRAIN;
    let orphans = records().filter(|it| is_orphan(it.codec));
    let mut pieces = pieces_of(&cell, channels, is_orphan)?;
    compress(&mut pieces, orphans.map(|it| Channel(it.channel)).collect());
    Ok(lay_out_again(&cell, channels, &pieces))
}

/// As [`select_channels`], with its plain sections compressed too.
#[cfg(feature = "stream")]
pub(crate) fn select_compressed(stored: &Blob, channels: Channels) -> Result<Blob, FormatError> {
    let selected = select_channels(stored, channels)?;
    let cell = CellView::stored(&selected)?;
    let mut pieces = pieces_of(&cell, channels, |_| false)?;
    compress(&mut pieces, channels);
    Ok(lay_out_again(&cell, channels, &pieces))
}

/// As [`select_channels`], for a reader that knows no codec but LZ4.
#[cfg(feature = "stream")]
pub(crate) fn select_decoded(stored: &Blob, channels: Channels) -> Result<Blob, FormatError> {
    let (cell, is_unknown) = (CellView::stored(stored)?, |codec| codec >= codec::COLUMNS);
    if has_only(&cell, channels) && !cell.stored_sections().any(|(it, _)| is_unknown(it.codec)) {
        return Ok(stored.clone());
    }
    let pieces = pieces_of(&cell, channels, is_unknown)?;
    Ok(lay_out_again(&cell, channels, &pieces))
}

/// Bytes that a [`CellView`] reads, with at least these channels.
///
/// A cell with no compressed section is returned as it is, with no copy. Any other is checked
/// against its channels' checksums and decoded, and loses the channels that were not asked for.
///
/// # Errors
/// If the cell is damaged, or from a later release.
pub fn unpack(stored: Blob, channels: Channels) -> Result<Blob, FormatError> {
    let cell = CellView::stored(&stored)?;
    if !cell.is_compressed() {
        return Ok(stored);
    }
    let pieces = pieces_of(&cell, channels, |_| true)?;
    Ok(lay_out_again(&cell, channels, &pieces))
}

/// What one section of a cell takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredSection {
    /// What it holds.
    pub tag: Tag,
    /// Its length as it is stored.
    pub stored_bytes: u64,
    /// Its length once decoded.
    pub bytes: u64,
}

/// The sizes of a stored cell's sections, found without decoding them.
///
/// # Errors
/// If the cell is malformed, or from a later release.
pub fn stored_sections(stored: &Blob) -> Result<Vec<StoredSection>, FormatError> {
    let sizes = |(record, _): (&SectionRecord, _)| StoredSection {
        tag: record.tag,
        stored_bytes: record.length.into(),
        bytes: record.decoded_length.into(),
    };
    Ok(CellView::stored(stored)?
        .stored_sections()
        .map(sizes)
        .collect())
}
