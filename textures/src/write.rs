//! Writes a texture as KTX2 or DDS.

use dds::header::{Dx10Header, DxgiFormat};
use ktx2::{Format as Vulkan, LevelIndex, dfd};

use crate::{Format, Texture};

impl Texture {
    /// The format's names in DDS, and in KTX2 as linear and as sRGB.
    fn names(&self) -> (dds::Format, [Vulkan; 2]) {
        use dds::Format as Stored;
        match self.format() {
            Format::Rgba8 => (
                Stored::R8G8B8A8_UNORM,
                [Vulkan::R8G8B8A8_UNORM, Vulkan::R8G8B8A8_SRGB],
            ),
            Format::Bc1 => (
                Stored::BC1_UNORM,
                [Vulkan::BC1_RGB_UNORM_BLOCK, Vulkan::BC1_RGB_SRGB_BLOCK],
            ),
            Format::Bc3 => (
                Stored::BC3_UNORM,
                [Vulkan::BC3_UNORM_BLOCK, Vulkan::BC3_SRGB_BLOCK],
            ),
            Format::Bc4 => (Stored::BC4_UNORM, [Vulkan::BC4_UNORM_BLOCK; 2]),
            Format::Bc5 => (Stored::BC5_UNORM, [Vulkan::BC5_UNORM_BLOCK; 2]),
            Format::Bc7 => (
                Stored::BC7_UNORM,
                [Vulkan::BC7_UNORM_BLOCK, Vulkan::BC7_SRGB_BLOCK],
            ),
            other => unreachable!("{other:?} is not encoded"),
        }
    }

    pub(crate) fn dds_format(&self) -> dds::Format {
        self.names().0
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
        let format = self.names().1[usize::from(self.is_srgb())];
        let (basic, type_size) = dfd::Basic::from_format(format).expect("each has a descriptor");
        let block = dfd::Block::Basic(basic).to_vec();
        let descriptor_length = 4 + block.len() as u32;
        let entry_at = |level: usize| ktx2::Header::LENGTH + level * LevelIndex::LENGTH;
        let descriptor_at = entry_at(self.levels().len());
        let header = ktx2::Header {
            format: Some(format),
            type_size,
            pixel_width: self.size()[0] as u32,
            pixel_height: self.size()[1] as u32,
            pixel_depth: 0,
            layer_count: 0,
            face_count: 1,
            level_count: self.levels().len() as u32,
            supercompression_scheme: None,
            index: ktx2::Index {
                dfd_byte_offset: descriptor_at as u32,
                dfd_byte_length: descriptor_length,
                kvd_byte_offset: 0,
                kvd_byte_length: 0,
                sgd_byte_offset: 0,
                sgd_byte_length: 0,
            },
        };
        let mut file = header.as_bytes().to_vec();
        file.resize(descriptor_at, 0);
        file.extend(descriptor_length.to_le_bytes());
        file.extend(block);
        // The format puts the smallest level first, and starts each on a multiple of a block.
        for (level, data) in self.levels().iter().enumerate().rev() {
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
