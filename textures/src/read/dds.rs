//! DDS, with a Direct3D 9 or 10 header.

use dds::header::ParseOptions;
use dds::{DataLayout, DataRegion, HeaderError};

use super::{Header, surface};
use crate::{Bitmap, Error, full_mip_count};

pub(super) struct File<'a> {
    pub(super) header: Header,
    stored: dds::Format,
    data: &'a [u8],
}

impl<'a> File<'a> {
    pub(super) fn open(mut data: &'a [u8]) -> Result<Self, Error> {
        // Given the file's length, the parser would take a file that is cut short for one with fewer mips.
        let options = ParseOptions::new_permissive(None);
        let header =
            dds::header::Header::read(&mut data, &options).map_err(|cause| match cause {
                HeaderError::Io(_) => Error::cut_short(),
                other => Error::damaged(other),
            })?;
        let stored = dds::Format::from_header(&header)
            .map_err(|cause| Error::Unsupported(format!("this kind of DDS ({cause})")))?;
        let layout = DataLayout::from_header(&header).map_err(Error::damaged)?;
        if layout.data_len() > data.len() as u64 {
            return Err(Error::cut_short());
        }
        let size = [header.width() as usize, header.height() as usize];
        let layers = match layout {
            DataLayout::Texture(_) => 1,
            DataLayout::Volume(volume) => volume.main().depth().into(),
            // Some writers put 0 for an image that is no array.
            DataLayout::TextureArray(array) => array.len().max(1) as u64,
        };
        let header = Header {
            size,
            format: surface::format_of(stored),
            mip_count: (header.mipmap_count().get() as usize).min(full_mip_count(size)),
            layers,
        };
        Ok(Self {
            header,
            stored,
            data,
        })
    }

    /// `None` unless it is one 2D image in a format that is uploaded as it is.
    #[cfg(feature = "encode")]
    pub(super) fn mips(&self) -> Option<crate::Mips<'a>> {
        let Header { size, format, .. } = self.header;
        if self.header.layers != 1 || surface::dds_name(format) != Some(self.stored) {
            return None;
        }
        let mut rest = self.data;
        let levels = (0..self.header.mip_count).map(|level| {
            rest.split_off(..format.level_bytes(crate::mip_size(size, level)) as usize)
        });
        Some(crate::Mips {
            format,
            is_srgb: false,
            size,
            levels: levels.collect::<Option<_>>()?,
        })
    }

    pub(super) fn decode(&self) -> Result<Bitmap, Error> {
        surface::decode(self.data, self.stored, self.header.size)
    }
}
