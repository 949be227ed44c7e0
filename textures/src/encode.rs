//! Encodes mip chains in GPU formats.
//!
//! The encoder is scalar, and uses only arithmetic that IEEE 754 defines exactly. Each block depends
//! on its own texels alone. So neither the processor nor the thread count changes a byte.

use std::borrow::Cow;

use block_compression::encode::compress_rgba8;
use block_compression::{BC7Settings, CompressionVariant};
use rayon::prelude::*;

use crate::read::{self, surface};
use crate::{Alpha, Bitmap, Error, Format, Mips, Role, Settings, full_mip_count, mip_size, mips};

const BLOCK_SIDE: usize = 4;

/// A full mip chain in a GPU format. Each level's bytes are apart, and upload as they are.
#[derive(Clone, PartialEq, Eq)]
pub struct Texture {
    format: Format,
    is_srgb: bool,
    size: [usize; 2],
    levels: Vec<Vec<u8>>,
}

impl Texture {
    /// Mips with no side longer than this are streamed together, and each larger one by itself.
    pub const COARSE_SIDE: usize = 128;

    /// How many mips are larger than that.
    pub(crate) fn finer_mips(size: [usize; 2]) -> usize {
        let steps = size[0].max(size[1]).div_ceil(Self::COARSE_SIDE);
        steps.next_power_of_two().ilog2() as usize
    }

    /// What a BC texture's sides must be multiples of, for any streamed mip to be the largest on a GPU.
    fn side_step(size: [usize; 2]) -> usize {
        BLOCK_SIDE << Self::finer_mips(size)
    }

    /// The mips of a KTX2 or DDS file, with no loss from encoding them again. Those past
    /// `settings.max_side` are left out, and the role says whether they are sRGB.
    ///
    /// `None` unless it has a full chain in BC1, BC3, BC4, BC5 or BC7, at a size that
    /// [`encode`](Self::encode) would keep; and for BC1 with alpha, or one or two channels as colour.
    pub fn from_file(bytes: &[u8], settings: &Settings) -> Option<Self> {
        settings.validate().ok()?;
        let Mips {
            format,
            size,
            levels,
            ..
        } = read::mips(bytes)?;
        let (is_color, top) = (settings.role == Role::Color, settings.fit(size));
        let suits = match format {
            Format::Bc1 => settings.alpha == Alpha::Opaque,
            Format::Bc4 | Format::Bc5 => !is_color,
            other => other != Format::Rgba8,
        };
        let is_whole = levels.len() == full_mip_count(size)
            && top.iter().all(|side| side % Self::side_step(top) == 0);
        let kept = levels
            .iter()
            .skip(levels.len().saturating_sub(full_mip_count(top)));
        (suits && is_whole).then(|| Self {
            format,
            is_srgb: is_color,
            size: top,
            levels: kept.map(|it| it.to_vec()).collect(),
        })
    }

    /// Makes the mip chain of an image and encodes it, on rayon's threads.
    ///
    /// Direct3D and WebGPU take a BC texture only if its sides are multiples of 4. So the image is
    /// stretched to the next size that fits `settings.max_side`, and at which that holds for each mip
    /// down to [`COARSE_SIDE`](Self::COARSE_SIDE).
    ///
    /// # Errors
    /// If a setting is out of range, or names a format that is not encoded.
    pub fn encode(image: &Bitmap, settings: &Settings) -> Result<Self, Error> {
        settings.validate()?;
        let has_alpha = settings.alpha != Alpha::Opaque && image.has_alpha();
        let format = settings.format.unwrap_or(match settings.role {
            Role::Color if !has_alpha => Format::Bc1,
            Role::Normal if !has_alpha => Format::Bc5,
            // BC1 ties its channels to one line, which unrelated data does not lie on.
            _ => Format::Bc7,
        });
        let variant = variant_of(format, has_alpha)?;
        let mut size = settings.fit(image.size);
        if variant.is_some() {
            let most = settings.max_side.unwrap_or(usize::MAX).max(BLOCK_SIDE);
            let step = Self::side_step(size);
            size = size.map(|side| side.div_ceil(step).min(most / step) * step);
        }
        let chain = mips::chain_from(size, Cow::Borrowed(image), settings);
        let levels = chain.into_iter().map(|level| match variant {
            Some(variant) => compress(&level, format, variant),
            None => level.texels.into_flattened(),
        });
        Ok(Self {
            format,
            is_srgb: settings.role == Role::Color && !matches!(format, Format::Bc4 | Format::Bc5),
            size,
            levels: levels.collect(),
        })
    }

    /// The format of every level.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Whether a GPU should read it as sRGB. BC4 and BC5 have no such form.
    pub fn is_srgb(&self) -> bool {
        self.is_srgb
    }

    /// The width and height of level 0. [`mip_size`] gives those of the others.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The bytes of each level from the largest: rows of blocks from the top, with no padding.
    pub fn levels(&self) -> &[Vec<u8>] {
        &self.levels
    }

    /// Gives up [`levels`](Self::levels) without copying them.
    pub fn into_levels(self) -> Vec<Vec<u8>> {
        self.levels
    }

    /// A level as [`decode`](crate::decode) would give it; `None` past the last.
    pub fn decode_level(&self, level: usize) -> Option<Bitmap> {
        let (data, size) = (self.levels.get(level)?, mip_size(self.size, level));
        surface::decode(data, self.dds_format(), size).ok()
    }
}

impl std::fmt::Debug for Texture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Texture({:?}, {:?})", self.size, self.format)
    }
}

/// `None` for a format that is not compressed.
fn variant_of(format: Format, has_alpha: bool) -> Result<Option<CompressionVariant>, Error> {
    Ok(Some(match format {
        Format::Rgba8 => return Ok(None),
        Format::Bc1 => CompressionVariant::BC1,
        Format::Bc3 => CompressionVariant::BC3,
        Format::Bc4 => CompressionVariant::BC4,
        Format::Bc5 => CompressionVariant::BC5,
        Format::Bc7 if has_alpha => CompressionVariant::BC7(BC7Settings::alpha_ultrafast()),
        Format::Bc7 => CompressionVariant::BC7(BC7Settings::opaque_ultra_fast()),
        other => return Err(Error::Invalid(format!("{other:?} is not encoded"))),
    }))
}

fn compress(level: &Bitmap, format: Format, variant: CompressionVariant) -> Vec<u8> {
    let [width, height] = level.size;
    let padded = width.next_multiple_of(BLOCK_SIDE);
    let mut blocks = vec![0; format.level_bytes(level.size) as usize];
    let rows = blocks.par_chunks_mut(padded / BLOCK_SIDE * format.block_bytes());
    (rows.enumerate()).for_each_init(Vec::new, |strip: &mut Vec<[u8; 4]>, (row, blocks)| {
        // Repeating the edge fills a block without adding colours for it to fit.
        strip.clear();
        for y in row * BLOCK_SIDE..(row + 1) * BLOCK_SIDE {
            let line = &level.texels[y.min(height - 1) * width..][..width];
            strip.extend_from_slice(line);
            strip.extend(std::iter::repeat_n(line[width - 1], padded - width));
        }
        let (texels, width) = (strip.as_flattened(), padded as u32);
        compress_rgba8(variant, texels, blocks, width, BLOCK_SIDE as u32, 4 * width);
    });
    blocks
}
