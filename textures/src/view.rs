//! The mips of a KTX2 file, read in place.

use ktx2::{Format as Vulkan, LevelIndex};

use crate::{Error, Format, full_mip_count, mip_size};

/// Each format that is uploaded as it is, with its names as linear and as sRGB.
pub(crate) const VULKAN_NAMES: [(Format, [Vulkan; 2]); 6] = [
    (
        Format::Rgba8,
        [Vulkan::R8G8B8A8_UNORM, Vulkan::R8G8B8A8_SRGB],
    ),
    (
        Format::Bc1,
        [Vulkan::BC1_RGB_UNORM_BLOCK, Vulkan::BC1_RGB_SRGB_BLOCK],
    ),
    (
        Format::Bc3,
        [Vulkan::BC3_UNORM_BLOCK, Vulkan::BC3_SRGB_BLOCK],
    ),
    (Format::Bc4, [Vulkan::BC4_UNORM_BLOCK; 2]),
    (Format::Bc5, [Vulkan::BC5_UNORM_BLOCK; 2]),
    (
        Format::Bc7,
        [Vulkan::BC7_UNORM_BLOCK, Vulkan::BC7_SRGB_BLOCK],
    ),
];

/// Mips in a GPU format, which upload as they are.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mips<'a> {
    /// `Rgba8`, `Bc1`, `Bc3`, `Bc4`, `Bc5` or `Bc7`.
    pub format: Format,
    /// Whether a GPU should read them as sRGB.
    pub is_srgb: bool,
    /// The width and height of the first. [`mip_size`] gives those of the others.
    pub size: [usize; 2],
    /// The bytes of each, from the largest: rows of blocks from the top, with no padding.
    pub levels: Vec<&'a [u8]>,
}

impl<'a> Mips<'a> {
    /// Checks the header, and that each level has the length that its size calls for.
    ///
    /// # Errors
    /// If the file is damaged; or is not KTX2 of one 2D image, in one of those formats, with no
    /// supercompression.
    pub fn open(bytes: &'a [u8]) -> Result<Self, Error> {
        let unsupported = || Error::Unsupported("an image that cannot be uploaded as it is".into());
        if !bytes.starts_with(b"\xabKTX 20") {
            return Err(unsupported());
        }
        let (fields, stored) = stored_levels(bytes)?;
        let is_plain = fields.supercompression_scheme.is_none()
            && [fields.layer_count, fields.pixel_depth, fields.face_count] == [0, 0, 1];
        let is_named = |names: &[Vulkan; 2]| fields.format.is_some_and(|it| names.contains(&it));
        let known = VULKAN_NAMES.iter().find(|it| is_plain && is_named(&it.1));
        let &(format, [linear, _]) = known.ok_or_else(unsupported)?;
        let size = [fields.pixel_width, fields.pixel_height.max(1)].map(|side| side as usize);
        let is_whole = |(level, data): (usize, &&[u8])| {
            data.len() as u64 == format.level_bytes(mip_size(size, level))
        };
        if !stored.iter().enumerate().all(is_whole) {
            return Err(Error::damaged("a level's length does not match its size"));
        }
        Ok(Self {
            format,
            is_srgb: fields.format != Some(linear),
            size,
            levels: stored,
        })
    }

    /// Puts the next larger mips in front. Returns false, and changes nothing, if they are not that.
    pub fn add_finer(&mut self, finer: &Self) -> bool {
        let follows =
            finer.format == self.format && mip_size(finer.size, finer.levels.len()) == self.size;
        if follows {
            self.size = finer.size;
            self.levels.splice(..0, finer.levels.iter().copied());
        }
        follows
    }
}

impl std::fmt::Debug for Mips<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (size, format, count) = (self.size, self.format, self.levels.len());
        write!(f, "Mips({size:?}, {format:?}, {count})")
    }
}

/// A part of a file, by its offset and length.
pub(crate) fn part(bytes: &[u8], offset: u64, length: u64) -> Result<&[u8], Error> {
    let end = offset.checked_add(length);
    let end = end.filter(|&end| end <= bytes.len() as u64);
    let end = end.ok_or_else(Error::cut_short)?;
    Ok(&bytes[offset as usize..end as usize])
}

/// A KTX2 file's header, and one or more levels as they are stored. The `ktx2` crate's `Reader` is not
/// used, since some damaged format descriptors panic it.
pub(crate) fn stored_levels(bytes: &[u8]) -> Result<(ktx2::Header, Vec<&[u8]>), Error> {
    let (fields, rest) = bytes.split_first_chunk().ok_or_else(Error::cut_short)?;
    let fields = ktx2::Header::from_bytes(fields).map_err(Error::damaged)?;
    let longest = [
        fields.pixel_width.max(fields.pixel_height),
        fields.pixel_depth,
    ];
    let count = fields.level_count.max(1) as usize;
    if count > full_mip_count(longest.map(|side| side as usize)) {
        return Err(Error::damaged("it has more mips than its size allows"));
    }
    let entries = rest.as_chunks().0.get(..count);
    let levels = (entries.ok_or_else(Error::cut_short)?.iter())
        .map(LevelIndex::from_bytes)
        .map(|level| part(bytes, level.byte_offset, level.byte_length));
    Ok((fields, levels.collect::<Result<_, _>>()?))
}
