//! PNG, JPEG, WebP, TGA, BMP and TIFF.

use std::io::Cursor;

use image::{ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::{Header, MAX_SIDE, surface};
use crate::{Bitmap, Error};

/// Listed here, since another crate in the same build may turn on more of `image`'s formats.
pub(super) fn format_of(extension: &str) -> Option<ImageFormat> {
    Some(match extension {
        "png" => ImageFormat::Png,
        "jpg" => ImageFormat::Jpeg,
        "webp" => ImageFormat::WebP,
        "tga" => ImageFormat::Tga,
        "bmp" => ImageFormat::Bmp,
        "tif" => ImageFormat::Tiff,
        _ => return None,
    })
}

fn reader(bytes: &[u8], format: ImageFormat) -> ImageReader<Cursor<&[u8]>> {
    let mut limits = Limits::default();
    // Room for the largest size at 16 bits a channel.
    limits.max_alloc = Some(8 * (MAX_SIDE as u64).pow(2));
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    reader
}

fn error_of(error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(what) => Error::Unsupported(format!("this kind of image ({what})")),
        ImageError::IoError(_) => Error::cut_short(),
        other => Error::damaged(other),
    }
}

pub(super) fn header(bytes: &[u8], format: ImageFormat) -> Result<Header, Error> {
    let end = match format {
        ImageFormat::Png => end_of_png(bytes),
        ImageFormat::Jpeg => end_of_jpeg(bytes),
        ImageFormat::WebP => end_of_webp(bytes),
        _ => Some(bytes.len()),
    };
    if end.is_none_or(|end| end > bytes.len()) {
        return Err(Error::cut_short());
    }
    let decoder = reader(bytes, format).into_decoder().map_err(error_of)?;
    let (width, height) = decoder.dimensions();
    let color = decoder.color_type();
    Ok(Header {
        size: [width as usize, height as usize],
        format: surface::uncompressed(4 * (color.bytes_per_pixel() / color.channel_count())),
        mip_count: 1,
        layers: 1,
    })
}

pub(super) fn decode(bytes: &[u8], format: ImageFormat) -> Result<Bitmap, Error> {
    let decoded = reader(bytes, format).decode().map_err(error_of)?;
    let rgba = decoded.into_rgba8();
    let size = [rgba.width() as usize, rgba.height() as usize];
    Bitmap::new(size, rgba.as_chunks().0.to_vec())
}

fn end_of_png(bytes: &[u8]) -> Option<usize> {
    let mut at = 8;
    loop {
        let (length, rest) = bytes.get(at..)?.split_first_chunk()?;
        // A length, a name and a checksum frame the data.
        at = (at + 12).checked_add(u32::from_be_bytes(*length) as usize)?;
        if rest.starts_with(b"IEND") {
            return Some(at);
        }
    }
}

/// The decoder would fill in what is missing, and say nothing.
fn end_of_jpeg(bytes: &[u8]) -> Option<usize> {
    const START_OF_SCAN: u8 = 0xda;
    // Segments are skipped, since a thumbnail in one has an end marker of its own.
    let mut at = 2;
    while let [0xff, marker, high, low] = *bytes.get(at..)?.first_chunk()? {
        at += match marker {
            START_OF_SCAN => break,
            0xff => 1,
            _ => 2 + usize::from(u16::from_be_bytes([high, low])),
        };
    }
    let end = bytes[at..].windows(2).rposition(|it| it == b"\xff\xd9")?;
    Some(at + end + 2)
}

fn end_of_webp(bytes: &[u8]) -> Option<usize> {
    let length = u32::from_le_bytes(*bytes.get(4..)?.first_chunk()?);
    (length as usize).checked_add(8)
}
