//! Small images and files. The KTX2 and DDS here are laid out by hand, not by the crate's writers.

use std::io::Cursor;

use image::{DynamicImage, ImageFormat, RgbaImage};
use openacre_textures::{Alpha, Bitmap, Role, Settings};

pub(crate) fn bitmap(size: [usize; 2], mut texel: impl FnMut(usize, usize) -> [u8; 4]) -> Bitmap {
    let texels = (0..size[0] * size[1]).map(|at| texel(at % size[0], at / size[0]));
    Bitmap::new(size, texels.collect()).unwrap()
}

/// Smooth in every channel, with a little grain. Up to 64 a side.
pub(crate) fn ramps(size: [usize; 2]) -> Bitmap {
    bitmap(size, |x, y| {
        let grain = (x * 7 + y * 13) % 5;
        [60 + 2 * x + grain, 60 + 2 * y, 240 - x - y, 255 - 3 * x].map(|it| it as u8)
    })
}

pub(crate) fn settings(role: Role, alpha: Alpha) -> Settings {
    let mut settings = Settings::default();
    (settings.role, settings.alpha) = (role, alpha);
    settings
}

pub(crate) const RASTER_FORMATS: [ImageFormat; 6] = [
    ImageFormat::Png,
    ImageFormat::Jpeg,
    ImageFormat::WebP,
    ImageFormat::Tga,
    ImageFormat::Bmp,
    ImageFormat::Tiff,
];

pub(crate) fn saved(image: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, format).unwrap();
    file.into_inner()
}

pub(crate) fn raster(image: &Bitmap, format: ImageFormat) -> Vec<u8> {
    let [width, height] = image.size().map(|side| side as u32);
    let rgba = RgbaImage::from_raw(width, height, image.texels().concat()).unwrap();
    saved(&rgba.into(), format)
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|it| it.to_le_bytes()).collect()
}

/// A Direct3D 9 file with one level.
pub(crate) fn dds(four_cc: &[u8; 4], [width, height]: [u32; 2], data: &[u8]) -> Vec<u8> {
    let mut header = [0; 31];
    header[..4].copy_from_slice(&[124, 0x1007, height, width]);
    header[18..21].copy_from_slice(&[32, 4, u32::from_le_bytes(*four_cc)]);
    header[26] = 0x1000;
    [b"DDS ", &words(&header)[..], data].concat()
}

/// A BC1 block whose rows are red, blue, a third of the way to blue, and two thirds.
pub(crate) const RED_TO_BLUE: [u8; 8] = [0x00, 0xf8, 0x1f, 0x00, 0x00, 0x55, 0xaa, 0xff];

/// A KTX2 file with one level.
#[derive(Default)]
pub(crate) struct Ktx2 {
    pub(crate) vk_format: u32,
    pub(crate) size: [u32; 2],
    pub(crate) layers: u32,
    pub(crate) scheme: u32,
    pub(crate) color_model: u32,
    pub(crate) global_data: Vec<u8>,
    pub(crate) data: Vec<u8>,
}

pub(crate) const ZSTD: u32 = 2;
pub(crate) const ZLIB: u32 = 3;

impl Ktx2 {
    pub(crate) fn new(vk_format: u32, size: [u32; 2], data: &[u8]) -> Self {
        Self {
            vk_format,
            size,
            data: data.to_vec(),
            ..Self::default()
        }
    }

    pub(crate) fn packed(self, scheme: u32) -> Self {
        Self { scheme, ..self }
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        use ruzstd::encoding::{CompressionLevel, compress_to_vec};
        let stored = match self.scheme {
            ZSTD => compress_to_vec(&self.data[..], CompressionLevel::Fastest),
            ZLIB => miniz_oxide::deflate::compress_to_vec_zlib(&self.data, 6),
            _ => self.data.clone(),
        };
        let ([width, height], global) = (self.size, self.global_data.len() as u32);
        let inflated = self.data.len() as u32 * u32::from(self.scheme != 1);
        let srgb_model = self.color_model | 0x0002_0100;
        [
            b"\xabKTX 20\xbb\r\n\x1a\n".to_vec(),
            words(&[self.vk_format, 1, width, height, 0, self.layers, 1, 1]),
            words(&[self.scheme, 104, 44, 0, 0, 148, 0, global, 0]),
            words(&[148 + global, 0, stored.len() as u32, 0, inflated, 0]),
            words(&[44, 0, 0x0028_0002, srgb_model, 0x0303, 0, 0, 0, 0, 0, !0]),
            self.global_data.clone(),
            stored,
        ]
        .concat()
    }
}

/// Packs values of the given widths, lowest bit first.
fn bits(fields: &[(u32, usize)]) -> Vec<u8> {
    let each = |&(value, width): &(u32, usize)| (0..width).map(move |at| (value >> at) as u8 & 1);
    let all: Vec<_> = fields.iter().flat_map(each).collect();
    let byte = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit);
    all.chunks(8).map(byte).collect()
}

/// 8 by 4 texels of UASTC's mode for one solid colour.
pub(crate) fn uastc([r, g, b]: [u32; 3]) -> Ktx2 {
    let mut block = bits(&[(0x17, 5), (r, 8), (g, 8), (b, 8), (255, 8)]);
    block.resize(16, 0);
    Ktx2 {
        color_model: 166,
        ..Ktx2::new(0, [8, 4], &block.repeat(2))
    }
}

/// A Basis Huffman table whose only code, a 0 bit, is for `symbol`. With none it is empty.
fn only_code(symbol: Option<u32>) -> Vec<(u32, usize)> {
    let Some(symbol) = symbol else {
        return vec![(0, 14)];
    };
    // Code lengths 0 and 1 are coded in a bit each. They are 5th and 19th in the format's order.
    let mut fields = vec![(symbol + 1, 14), (21, 5)];
    fields.extend((0..21).map(|at| (u32::from(at == 4 || at == 18), 3)));
    fields.extend((0..=symbol).map(|at| (u32::from(at == symbol), 1)));
    fields
}

/// 8 by 8 texels of ETC1S, with one endpoint and one selector. Sound with `Some(255)`, which codes
/// every block's endpoint as a difference.
pub(crate) fn etc1s(prediction: Option<u32>) -> Ktx2 {
    let tables = |symbols: [Option<u32>; 4], rest| {
        bits(&[symbols.map(only_code).concat(), vec![rest]].concat())
    };
    // Each channel starts at 16 of 31, and rises by 5.
    let endpoints = tables([Some(5), Some(5), Some(5), Some(0)], (0, 5));
    let selectors = bits(&[(0b100, 3), (0, 32)]);
    let models = tables([prediction, Some(0), Some(0), Some(0)], (8, 13));
    let [a, b, c] = [&endpoints, &selectors, &models].map(|it| it.len() as u32);
    let header = words(&[0x0001_0001, a, b, c, 0, 0, 0, 2, 0, 0]);
    Ktx2 {
        scheme: 1,
        color_model: 163,
        global_data: [header, endpoints, selectors, models].concat(),
        ..Ktx2::new(0, [8, 8], &[0; 2])
    }
}
