//! Lays out a cell. The same calls give the same bytes.

use crate::{
    AssetRef, Blob, Bounds, CellKey, CellView, Channel, ContentHash, Tag, WorldError,
    blob::ALIGNMENT,
    cell::{CODEC_NONE, ChannelRecord, Header, MAGIC, SectionRecord, VERSION},
    records::{append, opening},
};

/// Gathers the sections of one cell.
#[derive(Debug)]
pub struct CellBuilder {
    key: CellKey,
    origin: [f64; 3],
    bounds: Bounds,
    priority: i32,
    assets: Vec<AssetRef>,
    sections: Vec<NewSection>,
}

#[derive(Debug)]
struct NewSection {
    tag: Tag,
    version: u16,
    channel: Channel,
    bytes: Vec<u8>,
}

/// A finished cell, ready for a [`WorldWriter`](crate::WorldWriter).
#[derive(Clone, Debug)]
pub struct BuiltCell {
    pub(crate) bytes: Blob,
    pub(crate) hash: ContentHash,
}

impl BuiltCell {
    /// Its stored bytes.
    pub fn bytes(&self) -> &Blob {
        &self.bytes
    }

    /// Its revision.
    pub fn hash(&self) -> ContentHash {
        self.hash
    }

    /// Reads it back.
    pub fn view(&self) -> CellView<'_> {
        CellView::new(&self.bytes).expect("a built cell is well formed")
    }
}

impl CellBuilder {
    /// An empty cell of priority 0. `bounds` must enclose all that is put in it.
    pub fn new(key: CellKey, origin: [f64; 3], bounds: Bounds) -> Self {
        Self {
            key,
            origin,
            bounds,
            priority: 0,
            assets: Vec::new(),
            sections: Vec::new(),
        }
    }

    /// Among cells in range, higher loads first.
    pub fn priority(&mut self, priority: i32) -> &mut Self {
        self.priority = priority;
        self
    }

    /// Lists an asset that must be resident while the cell is. Order and repeats do not matter.
    pub fn asset(&mut self, asset: AssetRef) -> &mut Self {
        self.assets.push(asset);
        self
    }

    /// Adds a section. Within a channel, sections keep the order in which they were added.
    pub fn section(
        &mut self,
        tag: Tag,
        version: u16,
        channel: Channel,
        bytes: Vec<u8>,
    ) -> &mut Self {
        self.sections.push(NewSection {
            tag,
            version,
            channel,
            bytes,
        });
        self
    }

    /// Lays out the bytes.
    ///
    /// # Errors
    /// If the bounds are not a finite box, or the cell would pass [`CellView::MAX_BYTES`].
    pub fn finish(mut self) -> Result<BuiltCell, WorldError> {
        self.assets.sort_unstable();
        self.assets.dedup();
        self.sections.sort_by_key(|section| section.channel);
        let channels: Vec<_> = self
            .sections
            .chunk_by(|a, b| a.channel == b.channel)
            .collect();

        let mut head = opening(MAGIC, VERSION);
        let head_length = head.len()
            + size_of::<Header>()
            + size_of_val(&self.assets[..])
            + channels.len() * size_of::<ChannelRecord>()
            + self.sections.len() * size_of::<SectionRecord>();
        let padded = |length: usize| length.next_multiple_of(ALIGNMENT);
        let length = padded(head_length)
            + self
                .sections
                .iter()
                .map(|section| padded(section.bytes.len()))
                .sum::<usize>();
        self.check(length)?;

        let mut bytes = Vec::with_capacity(length);
        bytes.resize(padded(head_length), 0);
        let (mut channel_table, mut section_table) = (Vec::new(), Vec::new());
        for sections in channels {
            let start = bytes.len();
            for section in sections {
                section_table.push(section.record_at(bytes.len()));
                bytes.extend_from_slice(&section.bytes);
                bytes.resize(padded(bytes.len()), 0);
            }
            channel_table.push(ChannelRecord {
                channel: sections[0].channel.0.into(),
                offset: start as u32,
                length: (bytes.len() - start) as u32,
                checksum: ContentHash::of(&bytes[start..]),
            });
        }

        let header = Header {
            length: length as u32,
            asset_count: self.assets.len() as u32,
            channel_count: channel_table.len() as u32,
            section_count: section_table.len() as u32,
            key: self.key,
            priority: self.priority,
            origin: self.origin,
            bounds: self.bounds,
        };
        append(&mut head, &[header]);
        append(&mut head, &self.assets);
        append(&mut head, &channel_table);
        append(&mut head, &section_table);
        bytes[..head_length].copy_from_slice(&head);
        Ok(BuiltCell {
            hash: ContentHash::of(&bytes),
            bytes: bytes.into(),
        })
    }

    fn check(&self, length: usize) -> Result<(), WorldError> {
        let fault = if !self.bounds.is_valid() {
            format!("its bounds are not a finite box: {:?}", self.bounds)
        } else if length > CellView::MAX_BYTES {
            format!("its {length} bytes pass the limit of 1 GiB; use a smaller cell_size")
        } else {
            return Ok(());
        };
        let CellKey { x, z, .. } = self.key;
        Err(WorldError::Refused(format!(
            "the cell in column {x}, row {z}: {fault}"
        )))
    }
}

impl NewSection {
    fn record_at(&self, offset: usize) -> SectionRecord {
        SectionRecord {
            tag: self.tag,
            version: self.version,
            codec: CODEC_NONE,
            channel: self.channel.0,
            offset: offset as u32,
            length: self.bytes.len() as u32,
            decoded_length: self.bytes.len() as u32,
        }
    }
}
