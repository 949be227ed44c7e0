//! Lays sections out as a cell, and lays a cell out again with fewer channels or decoded.

use std::borrow::Cow;

use crate::{
    AssetRef, Blob, CellView, Channels, ContentHash, FormatError,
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

fn lay_out_again<'a>(
    cell: &CellView<'a>,
    channels: Channels,
    convert: impl Fn(SectionRecord, &'a [u8]) -> Result<Piece<'a>, FormatError>,
) -> Result<Blob, FormatError> {
    // The new checksums would otherwise vouch for damaged bytes.
    cell.verify(channels)?;
    let assets = cell.assets().iter().copied();
    let assets: Vec<_> = assets
        .filter(|it| channels.contains(it.channel()))
        .collect();
    let pieces = (cell.stored_sections())
        .filter(|(record, _)| channels.contains(crate::Channel(record.channel)))
        .map(|(record, bytes)| convert(*record, bytes))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(lay_out(*cell.header(), &assets, &pieces).into())
}

/// A stored cell with only these channels' sections and assets, still compressed if it was.
/// If it has no others, that is `stored` itself.
///
/// # Errors
/// If the cell is damaged, or from a later release.
pub fn select_channels(stored: &Blob, channels: Channels) -> Result<Blob, FormatError> {
    let cell = CellView::stored(stored)?;
    if cell.channels().bits() & !channels.bits() == 0 {
        return Ok(stored.clone());
    }
    lay_out_again(&cell, channels, |record, bytes| Ok((record, bytes.into())))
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
    lay_out_again(&cell, channels, |record, bytes| {
        let decoded = codec::decode(record.codec, bytes, record.decoded_length as usize)?;
        let record = SectionRecord {
            codec: codec::NONE,
            ..record
        };
        Ok((record, decoded))
    })
}
