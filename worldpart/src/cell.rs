//! The cell container: a header, three tables, and aligned sections that are read in place.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::{
    AssetRef, Bounds, CellKey, Channel, Channels, ContentHash, FormatError, codec, layout::padded,
    records::Records,
};

pub(crate) const MAGIC: [u8; 4] = *b"OACL";
pub(crate) const VERSION: u32 = 1;

/// Four bytes that say what a section or an asset holds. Upper-case tags are Openacre's own.
pub type Tag = [u8; 4];

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    pub(crate) length: u32,
    pub(crate) asset_count: u32,
    pub(crate) channel_count: u32,
    pub(crate) section_count: u32,
    pub(crate) key: CellKey,
    pub(crate) priority: i32,
    pub(crate) origin: [f64; 3],
    pub(crate) bounds: Bounds,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ChannelRecord {
    pub(crate) channel: u32,
    pub(crate) offset: u32,
    pub(crate) length: u32,
    pub(crate) checksum: ContentHash,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SectionRecord {
    pub(crate) tag: Tag,
    pub(crate) version: u16,
    pub(crate) codec: u8,
    pub(crate) channel: u8,
    pub(crate) offset: u32,
    pub(crate) length: u32,
    pub(crate) decoded_length: u32,
}

/// One section of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section<'a> {
    /// What it holds.
    pub tag: Tag,
    /// The version of that format.
    pub version: u16,
    /// Who needs it.
    pub channel: Channel,
    /// Its contents, aligned to 16 bytes.
    pub bytes: &'a [u8],
}

/// A cell's bytes, checked for structure and read in place.
#[derive(Clone, Copy)]
pub struct CellView<'a> {
    bytes: &'a [u8],
    header: &'a Header,
    assets: &'a [AssetRef],
    channels: &'a [ChannelRecord],
    sections: &'a [SectionRecord],
}

fn span(offset: u32, length: u32) -> Range<usize> {
    offset as usize..(offset as usize).saturating_add(length as usize)
}

/// Spans that shared their bytes could have a small cell hashed and copied without end.
fn lie_in_turn(mut spans: impl Iterator<Item = Range<usize>>, length: usize) -> bool {
    let end = spans.try_fold(0, |end, span| {
        (end <= span.start && span.start % 16 == 0).then_some(span.end)
    });
    end.is_some_and(|end| end <= length)
}

impl<'a> CellView<'a> {
    /// The largest cell or asset: 1 GiB.
    pub const MAX_BYTES: usize = crate::blob::MAX_BYTES;

    /// Checks the header and tables, in time that does not grow with the sections' size.
    ///
    /// `bytes` must be aligned as a [`Blob`](crate::Blob) is.
    ///
    /// # Errors
    /// If it is malformed, or from a later release. A cell with a compressed section is refused too:
    /// [`unpack`](crate::unpack) it first.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Result<Self, FormatError> {
        let view = Self::stored(bytes)?;
        if view.is_compressed() {
            return Err(FormatError::malformed(
                "a section is compressed; unpack the cell first",
            ));
        }
        Ok(view)
    }

    /// As [`CellView::new`], but sections may be compressed.
    pub(crate) fn stored(bytes: &'a [u8]) -> Result<Self, FormatError> {
        let mut records = Records(bytes);
        records.opening(MAGIC, VERSION)?;
        let header: &Header = records.one()?;
        if header.length as usize != bytes.len() {
            return Err(FormatError::malformed(
                "the cell is not as long as its header says",
            ));
        }
        let view = Self {
            bytes,
            header,
            assets: records.take(header.asset_count)?,
            channels: records.take(header.channel_count)?,
            sections: records.take(header.section_count)?,
        };
        let channels = view.channels.iter().map(|it| span(it.offset, it.length));
        let sections = view.sections.iter().map(|it| span(it.offset, it.length));
        if !lie_in_turn(channels, bytes.len()) || !lie_in_turn(sections, bytes.len()) {
            return Err(FormatError::malformed(
                "a section is misaligned, overlaps another or lies outside the cell",
            ));
        }
        if view
            .sections
            .iter()
            .any(|section| section.codec > codec::LAST)
        {
            return Err(FormatError::malformed(
                "a section has an unknown codec; upgrade Openacre",
            ));
        }
        if !view.sections.iter().all(codec::is_plausible)
            || view.decoded_bytes(Channels::ALL) > Self::MAX_BYTES as u64
        {
            return Err(FormatError::malformed(
                "a section's decoded length is wrong",
            ));
        }
        Ok(view)
    }

    pub(crate) fn header(&self) -> &'a Header {
        self.header
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.sections.iter().any(|it| it.codec != codec::NONE)
    }

    /// The length of these channels' sections once decoded, padding included.
    pub(crate) fn decoded_bytes(&self, channels: Channels) -> u64 {
        (self.sections.iter())
            .filter(|it| channels.contains(Channel(it.channel)))
            .map(|it| padded(it.decoded_length as usize) as u64)
            .sum()
    }

    /// The length of the header and tables.
    #[cfg(feature = "write")]
    pub(crate) fn head_bytes(&self) -> u64 {
        let first = self.sections.first();
        first.map_or(self.bytes.len() as u64, |it| it.offset.into())
    }

    pub(crate) fn stored_sections(
        &self,
    ) -> impl ExactSizeIterator<Item = (&'a SectionRecord, &'a [u8])> + use<'a> {
        let bytes = self.bytes;
        (self.sections.iter()).map(move |it| (it, &bytes[span(it.offset, it.length)]))
    }

    /// The channels in which it has a section or an asset.
    pub fn channels(&self) -> Channels {
        let sections = self.sections.iter().map(|it| Channel(it.channel));
        (sections.chain(self.assets.iter().map(AssetRef::channel))).collect()
    }

    /// Which cell this is.
    pub fn key(&self) -> CellKey {
        self.header.key
    }

    /// The world position that the sections' `f32` coordinates are relative to.
    pub fn origin(&self) -> [f64; 3] {
        self.header.origin
    }

    /// The box round its content.
    pub fn bounds(&self) -> Bounds {
        self.header.bounds
    }

    /// Among cells in range, higher loads first.
    pub fn priority(&self) -> i32 {
        self.header.priority
    }

    /// The assets that it needs, in order of hash.
    pub fn assets(&self) -> &'a [AssetRef] {
        self.assets
    }

    /// Every section, channel by channel.
    pub fn sections(&self) -> impl ExactSizeIterator<Item = Section<'a>> + use<'a> {
        self.stored_sections().map(|(record, bytes)| Section {
            tag: record.tag,
            version: record.version,
            channel: Channel(record.channel),
            bytes,
        })
    }

    /// The first section with this tag.
    pub fn section(&self, tag: Tag) -> Option<Section<'a>> {
        self.sections().find(|section| section.tag == tag)
    }

    /// Checks each channel's bytes against its own checksum.
    ///
    /// # Errors
    /// If a channel does not match its checksum.
    pub fn verify_channels(&self) -> Result<(), FormatError> {
        self.verify(Channels::ALL)
    }

    pub(crate) fn verify(&self, channels: Channels) -> Result<(), FormatError> {
        let is_whole = |it: &ChannelRecord| {
            !channels.contains(Channel(it.channel as u8))
                || ContentHash::of(&self.bytes[span(it.offset, it.length)]) == it.checksum
        };
        if self.channels.iter().all(is_whole) {
            Ok(())
        } else {
            Err(FormatError::Checksum)
        }
    }
}

impl std::fmt::Debug for CellView<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.header.fmt(f)
    }
}
