//! Lays out a cell. The same calls give the same bytes.

use std::cmp::Reverse;

use bytemuck::Zeroable;

use crate::{
    AssetRef, Blob, Bounds, CellKey, CellView, Channel, Channels, ContentHash, FinerLevel, Tag,
    WorldError,
    cell::{Header, SectionRecord},
    codec,
    layout::{Piece, lay_out, padded},
};

/// Gathers the sections of one cell.
#[derive(Clone, Debug)]
pub struct CellBuilder {
    key: CellKey,
    origin: [f64; 3],
    bounds: Bounds,
    priority: i32,
    compressed: Channels,
    assets: Vec<AssetRef>,
    levels: Vec<FinerLevel>,
    sections: Vec<NewSection>,
}

#[derive(Clone, Debug)]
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
    /// Only the index lists them.
    pub(crate) levels: Vec<FinerLevel>,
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

    /// Which cell this is.
    pub fn key(&self) -> CellKey {
        self.stored().key()
    }

    /// The box round its content.
    pub fn bounds(&self) -> Bounds {
        self.stored().bounds()
    }

    pub(crate) fn stored(&self) -> CellView<'_> {
        CellView::stored(&self.bytes).expect("a built cell is well formed")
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
            compressed: Channels::NONE,
            assets: Vec::new(),
            levels: Vec::new(),
            sections: Vec::new(),
        }
    }

    /// Among cells in range, higher loads first.
    pub fn priority(&mut self, priority: i32) -> &mut Self {
        self.priority = priority;
        self
    }

    /// Compresses these channels' sections with LZ4, where that saves an eighth. By default none is.
    /// A compressed cell is smaller on disk and on the wire, but is copied, not read in place.
    pub fn compress(&mut self, channels: Channels) -> &mut Self {
        self.compressed = channels;
        self
    }

    /// Lists an asset that must be resident while the cell is. Order and repeats do not matter.
    pub fn asset(&mut self, asset: AssetRef) -> &mut Self {
        self.assets.push(asset);
        self
    }

    /// Lists a finer level of one of the cell's assets. Of repeats, the longest distance counts.
    pub fn finer_level(&mut self, level: FinerLevel) -> &mut Self {
        self.levels.push(level);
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
    /// If the bounds are not a finite box, a channel is above 31, or the cell would pass [`CellView::MAX_BYTES`].
    /// Also if a finer level is not of a listed asset, or its distance is out of range.
    pub fn finish(mut self) -> Result<BuiltCell, WorldError> {
        self.assets.sort_unstable();
        self.assets.dedup();
        self.sections.sort_by_key(|section| section.channel);
        self.check()?;
        self.sort_levels();
        let header = Header {
            key: self.key,
            priority: self.priority,
            origin: self.origin,
            bounds: self.bounds,
            ..Header::zeroed()
        };
        let stored = |it: NewSection| {
            let compress = self.compressed.contains(it.channel);
            it.into_piece(compress)
        };
        let pieces: Vec<_> = self.sections.into_iter().map(stored).collect();
        let bytes = lay_out(header, &self.assets, &pieces);
        Ok(BuiltCell {
            hash: ContentHash::of(&bytes),
            bytes: bytes.into(),
            levels: self.levels,
        })
    }

    /// The furthest first, and each once.
    fn sort_levels(&mut self) {
        let furthest = |it: &FinerLevel| Reverse(it.distance.to_bits());
        self.levels.sort_by_key(|it| (it.asset, furthest(it)));
        self.levels.dedup_by_key(|it| it.asset);
        self.levels.sort_by_key(|it| (furthest(it), it.asset.level));
    }

    fn fits(&self, level: &FinerLevel) -> bool {
        let listed = self.assets.binary_search_by_key(&level.of, AssetRef::hash);
        listed.is_ok_and(|index| self.assets[index].channel == level.asset.channel)
            && level.asset.level > 0
            && FinerLevel::is_valid_distance(level.distance)
    }

    fn check(&self) -> Result<(), WorldError> {
        // No entry of a table takes more than 64 bytes.
        let tables = 128 + 64 * (self.assets.len() + self.sections.len());
        let body = self.sections.iter().map(|it| padded(it.bytes.len()));
        let length = tables + body.sum::<usize>();
        let fault = if !self.bounds.is_valid() {
            format!("its bounds are not a finite box: {:?}", self.bounds)
        } else if length > CellView::MAX_BYTES {
            format!("its {length} bytes pass the limit of 1 GiB; use a smaller cell_size")
        } else if self.sections.iter().any(|it| it.channel > Channel::LAST) {
            "a section's channel is above 31".to_owned()
        } else if self.assets.iter().any(|it| it.level > 0) {
            "it lists a finer level as an asset that it needs".to_owned()
        } else if !self.levels.iter().all(|it| self.fits(it)) {
            "a finer level is not of an asset that it lists, or its distance is out of range".into()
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
    fn into_piece(self, compress: bool) -> Piece<'static> {
        let length = self.bytes.len();
        let (codec, stored) = if compress {
            codec::smallest(self.bytes)
        } else {
            (codec::NONE, self.bytes)
        };
        let record = SectionRecord {
            tag: self.tag,
            version: self.version,
            codec,
            channel: self.channel.0,
            decoded_length: length as u32,
            ..SectionRecord::zeroed()
        };
        (record, stored.into())
    }
}
