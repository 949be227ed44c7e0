//! Finished pictures, and the PNG encoder. The same pixels give the same bytes on any machine.

use png::{BitDepth, ColorType, DeflateCompression};

use crate::Error;

/// A finished picture.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// In sRGB, row after row from the top.
    pub pixels: Vec<[u8; 3]>,
    /// What its maker had to leave out, such as a texture that could not be decoded.
    pub warnings: Vec<String>,
}

impl Picture {
    /// These pixels, with no warnings.
    pub fn new(size: [u32; 2], pixels: Vec<[u8; 3]>) -> Self {
        Self {
            size,
            pixels,
            warnings: Vec::new(),
        }
    }

    /// Encodes the picture as a PNG file.
    ///
    /// # Errors
    /// As [`encode_png`].
    pub fn to_png(&self) -> Result<Vec<u8>, Error> {
        let size = self.size.map(|side| side as usize);
        encode_png(size, Pixels::Rgb(&self.pixels), Compression::Small)
    }
}

/// Pixels to encode, row after row from the top.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Pixels<'a> {
    /// 8-bit grey, as in a mask.
    Grey(&'a [u8]),
    /// 16-bit grey, as in a heightmap.
    Grey16(&'a [u16]),
    /// Red, green and blue.
    Rgb(&'a [[u8; 3]]),
    /// Red, green, blue and alpha.
    Rgba(&'a [[u8; 4]]),
}

/// How hard the encoder tries. None of these loses anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// The quickest, with the largest files.
    Fast,
    /// Deflate's level 3. Higher levels take several times as long, for a few percent.
    Medium,
    /// Deflate's level 6, as most programs use.
    Small,
}

/// Encodes a PNG file of this width and height.
///
/// # Errors
/// If the pixels do not match the size, there are none, or a side is too long for PNG.
pub fn encode_png(
    size: [usize; 2],
    pixels: Pixels<'_>,
    compression: Compression,
) -> Result<Vec<u8>, Error> {
    let big_endian: Vec<u8>;
    let (count, color, depth, samples) = match pixels {
        Pixels::Grey(all) => (all.len(), ColorType::Grayscale, BitDepth::Eight, all),
        Pixels::Grey16(all) => {
            big_endian = all.iter().flat_map(|level| level.to_be_bytes()).collect();
            (
                all.len(),
                ColorType::Grayscale,
                BitDepth::Sixteen,
                &big_endian[..],
            )
        }
        Pixels::Rgb(all) => (
            all.len(),
            ColorType::Rgb,
            BitDepth::Eight,
            all.as_flattened(),
        ),
        Pixels::Rgba(all) => (
            all.len(),
            ColorType::Rgba,
            BitDepth::Eight,
            all.as_flattened(),
        ),
    };
    Error::check_pixel_count(size, count)?;
    let [width, height] = size.map(|side| {
        u32::try_from(side)
            .map_err(|_| Error::TooLarge(format!("a PNG cannot be {side} pixels long")))
    });

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width?, height?);
    encoder.set_color(color);
    encoder.set_depth(depth);
    encoder.set_filter(png::Filter::Adaptive);
    encoder.set_deflate_compression(match compression {
        Compression::Fast => DeflateCompression::FdeflateUltraFast,
        Compression::Medium => DeflateCompression::Level(3),
        Compression::Small => DeflateCompression::Level(6),
    });
    let mut writer = encoder.write_header().map_err(Error::invalid)?;
    writer.write_image_data(samples).map_err(Error::invalid)?;
    writer.finish().map_err(Error::invalid)?;
    Ok(bytes)
}
