//! TIFF files that are put together tag by tag.

use std::collections::BTreeMap;

use openacre_mesh_core::heightmap::{self, Settings, Voids};
use openacre_mesh_core::{Error, Heightfield};

/// A little-endian file of 8-bit samples in one strip, until its tags are changed.
#[derive(Clone)]
pub(crate) struct Tiff {
    data: Vec<u8>,
    /// Each tag's type, count and bytes.
    tags: BTreeMap<u16, (u16, usize, Vec<u8>)>,
    next: Option<Box<Tiff>>,
}

impl Tiff {
    pub(crate) fn new([columns, rows]: [u32; 2], data: &[u8]) -> Self {
        let (data, tags, length) = (data.to_vec(), BTreeMap::new(), data.len() as u32);
        let next = None;
        let file = Self { data, tags, next }
            .shorts(258, &[8])
            .shorts(262, &[1]);
        let file = file.longs(256, &[columns]).longs(257, &[rows]);
        file.longs(273, &[8]).longs(279, &[length])
    }

    pub(crate) fn with<T: bytemuck::Pod>(mut self, tag: u16, kind: u16, values: &[T]) -> Self {
        let bytes = bytemuck::cast_slice(values).to_vec();
        self.tags.insert(tag, (kind, values.len(), bytes));
        self
    }

    pub(crate) fn shorts(self, tag: u16, values: &[u16]) -> Self {
        self.with(tag, 3, values)
    }

    pub(crate) fn longs(self, tag: u16, values: &[u32]) -> Self {
        self.with(tag, 4, values)
    }

    pub(crate) fn located(
        self,
        scale: [f64; 3],
        [east, north]: [f64; 2],
        keys: &[[u16; 2]],
    ) -> Self {
        let mut directory = vec![1, 1, 1, keys.len() as u16];
        directory.extend(keys.iter().flat_map(|&[id, code]| [id, 0, 1, code]));
        (self.shorts(34735, &directory).with(33550, 12, &scale)).with(
            33922,
            12,
            &[0.0, 0.0, 0.0, east, north, 0.0],
        )
    }

    /// In LZW tiles that all have the same bytes.
    pub(crate) fn tiled(mut self, [width, height]: [u32; 2], count: usize) -> Self {
        let mut encoder = weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8);
        self.data = encoder.encode(&self.data).unwrap();
        self.tags.retain(|tag, _| !matches!(tag, 273 | 279));
        let lengths = vec![self.data.len() as u32; count];
        let file = self
            .shorts(259, &[5])
            .longs(322, &[width])
            .longs(323, &[height]);
        file.longs(324, &vec![8; count]).longs(325, &lengths)
    }

    /// In strips or tiles that are already packed, with the codec of this number.
    #[cfg(feature = "zstd")]
    pub(crate) fn packed(mut self, codec: u16, tile: Option<u32>, chunks: &[Vec<u8>]) -> Self {
        self.data = chunks.concat();
        let lengths = Vec::from_iter(chunks.iter().map(|it| it.len() as u32));
        let offsets =
            Vec::from_iter((0..chunks.len()).map(|at| 8 + lengths[..at].iter().sum::<u32>()));
        self.tags.retain(|tag, _| !matches!(tag, 273 | 279));
        let file = self.shorts(259, &[codec]);
        match tile {
            Some(side) => (file.longs(322, &[side]).longs(323, &[side]))
                .longs(324, &offsets)
                .longs(325, &lengths),
            None => file.longs(273, &offsets).longs(279, &lengths),
        }
    }

    pub(crate) fn text(self, tag: u16, text: &str) -> Self {
        self.with(tag, 2, format!("{text}\0").as_bytes())
    }

    /// Adds GeoTIFF keys whose values are numbers.
    pub(crate) fn parameters(mut self, keys: &[(u16, f64)]) -> Self {
        let mut directory: Vec<u16> = bytemuck::pod_collect_to_vec(&self.tags[&34735].2);
        directory.extend((0..).zip(keys).flat_map(|(at, key)| [key.0, 34736, 1, at]));
        directory[3] += keys.len() as u16;
        self = self.shorts(34735, &directory);
        self.with(34736, 12, &Vec::from_iter(keys.iter().map(|key| key.1)))
    }

    /// GDAL's metadata: each item's band, role and value.
    pub(crate) fn items(self, items: &[(u8, &str, &str)]) -> Self {
        let item = |(band, role, value): &(u8, &str, &str)| {
            format!(r#"<Item name="X" sample="{band}" role="{role}">{value}</Item>"#)
        };
        let items = String::from_iter(items.iter().map(item));
        self.text(42112, &format!("<GDALMetadata>{items}</GDALMetadata>"))
    }

    /// Adds an image in one strip after the last.
    pub(crate) fn then(mut self, image: Self) -> Self {
        self.next = Some(Box::new(match self.next.take() {
            Some(next) => next.then(image),
            None => image,
        }));
        self
    }

    pub(crate) fn bytes(self) -> Vec<u8> {
        let (mut file, mut link) = (b"II*\0\0\0\0\0".to_vec(), 4);
        let mut next = Some(self);
        while let Some(mut image) = next {
            if link > 4 {
                image = image.longs(273, &[file.len() as u32]);
            }
            file.extend(image.data);
            let mut entries = (image.tags.len() as u16).to_le_bytes().to_vec();
            for (tag, (kind, count, mut value)) in image.tags {
                if value.len() > 4 {
                    let offset = (file.len() as u32).to_le_bytes();
                    file.extend(std::mem::replace(&mut value, offset.into()));
                }
                value.resize(4, 0);
                entries.extend([tag, kind].map(u16::to_le_bytes).as_flattened());
                entries.extend((count as u32).to_le_bytes().into_iter().chain(value));
            }
            let offset = (file.len() as u32).to_le_bytes();
            file[link..link + 4].copy_from_slice(&offset);
            file.extend(entries);
            link = file.len();
            file.extend([0; 4]);
            next = image.next.map(|next| *next);
        }
        file
    }

    pub(crate) fn read(self) -> Result<Heightfield, Error> {
        let mut settings = Settings::default();
        settings.voids = Voids::Holes;
        heightmap::read_bytes("a.tif", &self.bytes(), &settings)
    }
}
