//! KTX 2.0.

use std::borrow::Cow;
use std::io::Read;

use ktx2::{ColorModel, Format as Vulkan, SupercompressionScheme as Scheme};
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};

use super::{Header, basis, surface};
use crate::view::{part, stored_levels};
use crate::{Bitmap, Error, Format};

/// In the format descriptor, after its length and its first block's header.
const COLOR_MODEL_AT: usize = 12;

pub(super) struct File<'a> {
    pub(super) header: Header,
    pub(super) fields: ktx2::Header,
    pub(super) bytes: &'a [u8],
    pub(super) descriptor: &'a [u8],
    /// The largest level, as it is stored.
    top: &'a [u8],
}

impl<'a> File<'a> {
    pub(super) fn open(bytes: &'a [u8]) -> Result<Self, Error> {
        let (fields, levels) = stored_levels(bytes)?;
        let size = [fields.pixel_width, fields.pixel_height.max(1)].map(|side| side as usize);
        let index = fields.index;
        let (offset, length) = (index.dfd_byte_offset, index.dfd_byte_length);
        let descriptor = part(bytes, offset.into(), length.into())?;
        part(bytes, index.sgd_byte_offset, index.sgd_byte_length)?;
        let layers = [fields.layer_count, fields.face_count, fields.pixel_depth]
            .map(|count| u64::from(count.max(1)));
        let header = Header {
            size,
            format: format_of(fields.format, descriptor)?,
            mip_count: levels.len(),
            layers: layers.into_iter().fold(1, u64::saturating_mul),
        };
        Ok(Self {
            header,
            fields,
            bytes,
            descriptor,
            top: levels[0],
        })
    }

    pub(super) fn decode(&self) -> Result<Bitmap, Error> {
        let Some(vulkan) = self.fields.format else {
            return basis::decode(self);
        };
        let stored = stored_format(vulkan)
            .ok_or_else(|| Error::Unsupported(format!("KTX2 in {vulkan:?}")))?;
        let data = self.first_layer(surface::stored_bytes(stored, self.header.size))?;
        let mut image = surface::decode(&data, stored, self.header.size)?;
        // These show as black what other BC1 shows as clear.
        if [Vulkan::BC1_RGB_UNORM_BLOCK, Vulkan::BC1_RGB_SRGB_BLOCK].contains(&vulkan) {
            image.texels.iter_mut().for_each(|texel| texel[3] = 255);
        }
        Ok(image)
    }

    /// The first `length` bytes of the largest level. Memory grows only as they are really inflated.
    pub(super) fn first_layer(&self, length: u64) -> Result<Cow<'a, [u8]>, Error> {
        let limit = usize::try_from(length).unwrap_or(usize::MAX);
        let data = match self.fields.supercompression_scheme {
            None => Cow::Borrowed(&self.top[..limit.min(self.top.len())]),
            Some(Scheme::Zstandard) => Cow::Owned(inflate_zstd(self.top, length)?),
            Some(Scheme::ZLIB) => match decompress_to_vec_zlib_with_limit(self.top, limit) {
                Ok(data) => Cow::Owned(data),
                Err(rest) if rest.status == TINFLStatus::HasMoreOutput => Cow::Owned(rest.output),
                Err(cause) => return Err(Error::damaged(format_args!("zlib: {cause}"))),
            },
            Some(other) => return Err(Error::Unsupported(format!("KTX2 with {other:?}"))),
        };
        if data.len() < limit {
            return Err(Error::damaged("its largest level is short of its size"));
        }
        Ok(data)
    }
}

fn inflate_zstd(packed: &[u8], length: u64) -> Result<Vec<u8>, Error> {
    let damaged = |cause: &dyn std::error::Error| Error::damaged(format_args!("zstd: {cause}"));
    let mut stream = ruzstd::decoding::StreamingDecoder::new(packed).map_err(|it| damaged(&it))?;
    let mut data = Vec::new();
    let read = (&mut stream).take(length).read_to_end(&mut data);
    read.map_err(|it| damaged(&it))?;
    Ok(data)
}

fn format_of(vulkan: Option<Vulkan>, descriptor: &[u8]) -> Result<Format, Error> {
    let Some(vulkan) = vulkan else {
        let model = descriptor.get(COLOR_MODEL_AT);
        return match model.copied().and_then(ColorModel::new) {
            Some(ColorModel::ETC1S | ColorModel::UASTC) => Ok(Format::Basis),
            Some(other) => Err(Error::Unsupported(format!("KTX2 in {other:?}"))),
            None => Err(Error::damaged("it names no format")),
        };
    };
    if let Some(stored) = stored_format(vulkan) {
        return Ok(surface::format_of(stored));
    }
    // The file's own descriptor may give no block size once it is supercompressed.
    let (layout, _) = ktx2::dfd::Basic::from_format(vulkan)
        .map_err(|_| Error::Unsupported(format!("KTX2 in {vulkan:?}")))?;
    let [across, down, ..] = layout.texel_block_dimensions.map(u8::from);
    Ok(match [across, down] {
        [1, 1] => surface::uncompressed(layout.bytes_planes[0]),
        block_size => Format::Other {
            block_size,
            block_bytes: layout.bytes_planes[0],
        },
    })
}

/// The same layout under the name that the `dds` crate decodes it by.
fn stored_format(vulkan: Vulkan) -> Option<dds::Format> {
    use dds::Format as Stored;
    Some(match vulkan {
        Vulkan::R8_UNORM | Vulkan::R8_SRGB => Stored::R8_UNORM,
        Vulkan::R8G8_UNORM | Vulkan::R8G8_SRGB => Stored::R8G8_UNORM,
        Vulkan::R8G8B8_UNORM | Vulkan::R8G8B8_SRGB => Stored::R8G8B8_UNORM,
        Vulkan::B8G8R8_UNORM | Vulkan::B8G8R8_SRGB => Stored::B8G8R8_UNORM,
        Vulkan::R8G8B8A8_UNORM | Vulkan::R8G8B8A8_SRGB => Stored::R8G8B8A8_UNORM,
        Vulkan::B8G8R8A8_UNORM | Vulkan::B8G8R8A8_SRGB => Stored::B8G8R8A8_UNORM,
        Vulkan::R16_UNORM => Stored::R16_UNORM,
        Vulkan::R16G16_UNORM => Stored::R16G16_UNORM,
        Vulkan::R16G16B16A16_UNORM => Stored::R16G16B16A16_UNORM,
        Vulkan::R16_SFLOAT => Stored::R16_FLOAT,
        Vulkan::R16G16_SFLOAT => Stored::R16G16_FLOAT,
        Vulkan::R16G16B16A16_SFLOAT => Stored::R16G16B16A16_FLOAT,
        Vulkan::R32_SFLOAT => Stored::R32_FLOAT,
        Vulkan::R32G32_SFLOAT => Stored::R32G32_FLOAT,
        Vulkan::R32G32B32A32_SFLOAT => Stored::R32G32B32A32_FLOAT,
        Vulkan::BC1_RGB_UNORM_BLOCK
        | Vulkan::BC1_RGB_SRGB_BLOCK
        | Vulkan::BC1_RGBA_UNORM_BLOCK
        | Vulkan::BC1_RGBA_SRGB_BLOCK => Stored::BC1_UNORM,
        Vulkan::BC2_UNORM_BLOCK | Vulkan::BC2_SRGB_BLOCK => Stored::BC2_UNORM,
        Vulkan::BC3_UNORM_BLOCK | Vulkan::BC3_SRGB_BLOCK => Stored::BC3_UNORM,
        Vulkan::BC4_UNORM_BLOCK => Stored::BC4_UNORM,
        Vulkan::BC4_SNORM_BLOCK => Stored::BC4_SNORM,
        Vulkan::BC5_UNORM_BLOCK => Stored::BC5_UNORM,
        Vulkan::BC5_SNORM_BLOCK => Stored::BC5_SNORM,
        Vulkan::BC6H_UFLOAT_BLOCK => Stored::BC6H_UF16,
        Vulkan::BC6H_SFLOAT_BLOCK => Stored::BC6H_SF16,
        Vulkan::BC7_UNORM_BLOCK | Vulkan::BC7_SRGB_BLOCK => Stored::BC7_UNORM,
        _ => return None,
    })
}
