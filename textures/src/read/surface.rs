//! One level in a GPU format, as both KTX2 and DDS store it.

use dds::{ColorFormat, DecodeOptions, ImageViewMut, PixelInfo, Size};

use crate::{Bitmap, Error, Format};

/// No GPU has texels of 3, 6 or 12 bytes, so those are padded.
pub(super) fn uncompressed(texel_bytes: u8) -> Format {
    match texel_bytes {
        3 | 4 => Format::Rgba8,
        _ => Format::Other {
            block_size: [1, 1],
            block_bytes: texel_bytes.next_power_of_two(),
        },
    }
}

pub(super) fn format_of(stored: dds::Format) -> Format {
    use dds::Format as Stored;
    match (stored, PixelInfo::from(stored)) {
        (Stored::BC1_UNORM, _) => Format::Bc1,
        (Stored::BC2_UNORM, _) => Format::Bc2,
        (Stored::BC3_UNORM, _) => Format::Bc3,
        (Stored::BC4_UNORM | Stored::BC4_SNORM, _) => Format::Bc4,
        (Stored::BC5_UNORM | Stored::BC5_SNORM, _) => Format::Bc5,
        (Stored::BC6H_UF16 | Stored::BC6H_SF16, _) => Format::Bc6h,
        (Stored::BC7_UNORM, _) => Format::Bc7,
        (_, PixelInfo::Fixed { bytes_per_pixel }) => uncompressed(bytes_per_pixel),
        (_, PixelInfo::Block(block)) => Format::Other {
            block_size: block.size().into(),
            block_bytes: block.bytes_per_block(),
        },
        // Video formats, which an engine converts.
        (_, PixelInfo::BiPlanar(_)) => Format::Rgba8,
    }
}

/// The name in DDS of a format that is uploaded as it is.
#[cfg(feature = "encode")]
pub(crate) fn dds_name(format: Format) -> Option<dds::Format> {
    use dds::Format as Stored;
    Some(match format {
        Format::Rgba8 => Stored::R8G8B8A8_UNORM,
        Format::Bc1 => Stored::BC1_UNORM,
        Format::Bc3 => Stored::BC3_UNORM,
        Format::Bc4 => Stored::BC4_UNORM,
        Format::Bc5 => Stored::BC5_UNORM,
        Format::Bc7 => Stored::BC7_UNORM,
        _ => return None,
    })
}

fn size_of(size: [usize; 2]) -> Size {
    Size::new(size[0] as u32, size[1] as u32)
}

/// The bytes that a file needs for one layer of a level.
pub(super) fn stored_bytes(stored: dds::Format, size: [usize; 2]) -> u64 {
    let bytes = PixelInfo::from(stored).surface_bytes(size_of(size));
    bytes.unwrap_or(u64::MAX)
}

pub(crate) fn decode(
    mut data: &[u8],
    stored: dds::Format,
    size: [usize; 2],
) -> Result<Bitmap, Error> {
    if (data.len() as u64) < stored_bytes(stored, size) {
        return Err(Error::cut_short());
    }
    let mut texels = vec![[0; 4]; size[0] * size[1]];
    let bytes = texels.as_flattened_mut();
    let view = ImageViewMut::new(bytes, size_of(size), ColorFormat::RGBA_U8)
        .expect("the texels match the size");
    dds::decode(&mut data, view, stored, &DecodeOptions::default()).map_err(Error::damaged)?;
    if format_of(stored) == Format::Bc5 {
        for texel in &mut texels {
            let [x, y] = [texel[0], texel[1]].map(|byte| f32::from(byte) / 127.5 - 1.0);
            let z = (1.0 - x * x - y * y).max(0.0).sqrt();
            texel[2] = (z * 127.5 + 128.0) as u8;
        }
    }
    Bitmap::new(size, texels)
}
