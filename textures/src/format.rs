//! How texels lie in a GPU's memory, and the sizes of mips.

/// How a GPU holds texels. Whether they are sRGB is recorded apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Red, green, blue and alpha, a byte each.
    Rgba8,
    /// Colour at 4 bits a texel.
    Bc1,
    /// BC1's colour with 16 levels of alpha, at 8 bits a texel.
    Bc2,
    /// BC1's colour with smooth alpha, at 8 bits a texel.
    Bc3,
    /// Red alone, at 4 bits a texel.
    Bc4,
    /// Red and green, at 8 bits a texel. For a normal map, the shader works out z.
    Bc5,
    /// HDR colour, at 8 bits a texel.
    Bc6h,
    /// Colour and alpha, at 8 bits a texel.
    Bc7,
    /// Basis Universal. It counts as the largest block formats that it is transcoded to: 8 bits a texel.
    Basis,
    /// Any other, such as ASTC or 16 bits a channel.
    #[non_exhaustive]
    Other {
        /// The texels across and down a block; 1 by 1 if it is not compressed.
        block_size: [u8; 2],
        /// The bytes of a block.
        block_bytes: u8,
    },
}

impl Format {
    /// The texels across and down a block; 1 by 1 if it is not compressed.
    pub fn block_size(self) -> [usize; 2] {
        match self {
            Self::Rgba8 => [1, 1],
            Self::Other { block_size, .. } => block_size.map(usize::from),
            _ => [4, 4],
        }
    }

    /// The bytes of a block.
    pub fn block_bytes(self) -> usize {
        match self {
            Self::Rgba8 => 4,
            Self::Bc1 | Self::Bc4 => 8,
            Self::Bc2 | Self::Bc3 | Self::Bc5 | Self::Bc6h | Self::Bc7 | Self::Basis => 16,
            Self::Other { block_bytes, .. } => block_bytes.into(),
        }
    }

    /// The bytes of one level of this width and height, in whole blocks.
    pub fn level_bytes(self, size: [usize; 2]) -> u64 {
        let block = self.block_size();
        let [across, down] = [0, 1].map(|axis| size[axis].div_ceil(block[axis]) as u64);
        (across.saturating_mul(down)).saturating_mul(self.block_bytes() as u64)
    }
}

/// The number of levels from this size down to 1 by 1.
pub fn full_mip_count(size: [usize; 2]) -> usize {
    size[0].max(size[1]).max(1).ilog2() as usize + 1
}

/// The size of a level, where level 0 has `size`. Halves round down, as on every GPU.
pub fn mip_size(size: [usize; 2], level: usize) -> [usize; 2] {
    let shift = u32::try_from(level).unwrap_or(u32::MAX);
    size.map(|side| side.unbounded_shr(shift).max(1))
}
