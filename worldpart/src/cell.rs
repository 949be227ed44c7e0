//! The cell container: a header, three tables, and aligned sections that are read in place.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::{AssetRef, Bounds, CellKey, ContentHash, FormatError, records::Records};

pub(crate) const MAGIC: [u8; 4] = *b"OACL";
pub(crate) const VERSION: u32 = 1;

/// Four bytes that say what a section or an asset holds. Upper-case tags are Openacre's own.
pub type Tag = [u8; 4];

/// Who needs a section. A channel's sections lie together, under one checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Channel(pub u8);

impl Channel {
    /// What is drawn.
    pub const RENDER: Self = Self(0);
    /// What physics needs.
    pub const COLLISION: Self = Self(1);
    /// What path finding needs.
    pub const NAVIGATION: Self = Self(2);
    /// Entities and other game data.
    pub const GAME: Self = Self(3);
    /// This channel and all above it are the user's.
    pub const FIRST_USER: Self = Self(16);
}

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

/// The only codec: bytes stored as they are.
pub(crate) const CODEC_NONE: u8 = 0;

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

impl<'a> CellView<'a> {
    /// The largest cell or asset: 1 GiB.
    pub const MAX_BYTES: usize = 1 << 30;

    /// Checks the header and tables, in time that does not grow with the sections' size.
    ///
    /// `bytes` must be aligned as a [`Blob`](crate::Blob) is.
    pub fn new(bytes: &'a [u8]) -> Result<Self, FormatError> {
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
        if channels
            .chain(sections)
            .any(|span| span.end > bytes.len() || span.start % 16 != 0)
        {
            return Err(FormatError::malformed(
                "a section is misaligned or lies outside the cell",
            ));
        }
        if view
            .sections
            .iter()
            .any(|section| section.codec != CODEC_NONE)
        {
            return Err(FormatError::malformed(
                "a section has an unknown codec; upgrade Openacre",
            ));
        }
        Ok(view)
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
        let bytes = self.bytes;
        self.sections.iter().map(move |record| Section {
            tag: record.tag,
            version: record.version,
            channel: Channel(record.channel),
            bytes: &bytes[span(record.offset, record.length)],
        })
    }

    /// The first section with this tag.
    pub fn section(&self, tag: Tag) -> Option<Section<'a>> {
        self.sections().find(|section| section.tag == tag)
    }

    /// Checks each channel's bytes against its own checksum.
    pub fn verify_channels(&self) -> Result<(), FormatError> {
        let is_whole = |it: &ChannelRecord| {
            ContentHash::of(&self.bytes[span(it.offset, it.length)]) == it.checksum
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
