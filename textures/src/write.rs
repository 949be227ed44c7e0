//! Writes a texture as KTX2 or DDS.

use std::ops::Range;

use dds::header::{Dx10Header, DxgiFormat};
use ktx2::{LevelIndex, dfd};

use crate::read::surface::dds_name;
use crate::view::VULKAN_NAMES;
use crate::{Texture, mip_size};

impl Texture {
    pub(crate) fn dds_format(&self) -> dds::Format {
        dds_name(self.format()).expect("a texture's format has a name")
    }

    /// A DDS file with a Direct3D 10 header.
    pub fn to_dds(&self) -> Vec<u8> {
        let linear = DxgiFormat::try_from(self.dds_format()).expect("each is a DXGI format");
        let format = if self.is_srgb() {
            linear.to_srgb()
        } else {
            linear
        };
        let [width, height] = self.size().map(|side| side as u32);
        let header = dds::header::Header::Dx10(Dx10Header::new_image(width, height, format));
        let mut file = Vec::new();
        (header.with_mipmaps().write(&mut file)).expect("a `Vec` takes every write");
        file.extend(self.levels().iter().flatten());
        file
    }

    /// A KTX2 file with no supercompression.
    pub fn to_ktx2(&self) -> Vec<u8> {
        self.ktx2_of(0..self.levels().len(), &[])
    }

    /// KTX2 files to stream it from: one with the mips up to [`Texture::COARSE_SIDE`], and then one
    /// for each larger mip, from small to large.
    ///
    /// Each has `id` under the key `OpenacreId`. With a hash of the whole texture there, no two
    /// textures share a file, even if some of their mips are the same.
    pub fn to_streamed_ktx2(&self, id: &[u8]) -> Vec<Vec<u8>> {
        let pair = [b"OpenacreId\0", id].concat();
        let mut keys = [&(pair.len() as u32).to_le_bytes(), &pair[..]].concat();
        keys.resize(keys.len().next_multiple_of(4), 0);
        let finer = Self::finer_mips(self.size());
        let alone = (0..finer).rev().map(|level| level..level + 1);
        let parts = std::iter::once(finer..self.levels().len()).chain(alone);
        parts.map(|levels| self.ktx2_of(levels, &keys)).collect()
    }

    fn ktx2_of(&self, levels: Range<usize>, keys: &[u8]) -> Vec<u8> {
        let [width, height] = mip_size(self.size(), levels.start).map(|side| side as u32);
        let levels = &self.levels()[levels];
        let named = VULKAN_NAMES.iter().find(|it| it.0 == self.format());
        let format = named.expect("a texture's format has a name").1[usize::from(self.is_srgb())];
        let (basic, type_size) = dfd::Basic::from_format(format).expect("each has a descriptor");
        let block = dfd::Block::Basic(basic).to_vec();
        let descriptor_length = 4 + block.len() as u32;
        let entry_at = |level: usize| ktx2::Header::LENGTH + level * LevelIndex::LENGTH;
        let descriptor_at = entry_at(levels.len());
        let keys_at = descriptor_at as u32 + descriptor_length;
        let header = ktx2::Header {
            format: Some(format),
            type_size,
            pixel_width: width,
            pixel_height: height,
            pixel_depth: 0,
            layer_count: 0,
            face_count: 1,
            level_count: levels.len() as u32,
            supercompression_scheme: None,
            index: ktx2::Index {
                dfd_byte_offset: descriptor_at as u32,
                dfd_byte_length: descriptor_length,
                kvd_byte_offset: if keys.is_empty() { 0 } else { keys_at },
                kvd_byte_length: keys.len() as u32,
                sgd_byte_offset: 0,
                sgd_byte_length: 0,
            },
        };
        let mut file = header.as_bytes().to_vec();
        file.resize(descriptor_at, 0);
        file.extend(descriptor_length.to_le_bytes());
        file.extend(block);
        file.extend(keys);
        // The format puts the smallest level first, and starts each on a multiple of a block.
        for (level, data) in levels.iter().enumerate().rev() {
            file.resize(file.len().next_multiple_of(self.format().block_bytes()), 0);
            let entry = LevelIndex {
                byte_offset: file.len() as u64,
                byte_length: data.len() as u64,
                uncompressed_byte_length: data.len() as u64,
            };
            file[entry_at(level)..entry_at(level + 1)].copy_from_slice(&entry.as_bytes());
            file.extend_from_slice(data);
        }
        file
    }
}
