//! How a texture lies on a surface, and how its texels are read.

/// How an image is wrapped and filtered. The default repeats, and filters linearly with mipmaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Sampler {
    /// Along u, then along v.
    pub wrap: [Wrap; 2],
    /// When a texel covers several pixels.
    pub mag_filter: Filter,
    /// When a pixel covers several texels.
    pub min_filter: Filter,
    /// Between mipmap levels; `None` for no mipmaps.
    pub mip_filter: Option<Filter>,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            wrap: [Wrap::Repeat; 2],
            mag_filter: Filter::Linear,
            min_filter: Filter::Linear,
            mip_filter: Some(Filter::Linear),
        }
    }
}

/// What lies beyond the edge of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// The image again.
    Repeat,
    /// The image again, mirrored each time.
    Mirror,
    /// The edge texel.
    Clamp,
}

impl Wrap {
    /// Where a column or a row, which may lie beyond the edges, lands among `count` of them.
    #[inline]
    pub fn apply(self, at: i32, count: i32) -> usize {
        let inside = match self {
            _ if (0..count).contains(&at) => at,
            Self::Repeat => at.rem_euclid(count),
            Self::Clamp => at.clamp(0, count - 1),
            Self::Mirror => {
                let folded = at.rem_euclid(2 * count);
                folded.min(2 * count - 1 - folded)
            }
        };
        inside as usize
    }
}

/// How texels are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The nearest one.
    Nearest,
    /// A weighted mean of the neighbours.
    Linear,
}

/// Scale, then rotation, then offset, as in `KHR_texture_transform`. The default changes nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UvTransform {
    /// Added last.
    pub offset: [f32; 2],
    /// In radians, as glTF stores it; turns +u towards -v.
    pub rotation: f32,
    /// Multiplied first.
    pub scale: [f32; 2],
}

impl Default for UvTransform {
    fn default() -> Self {
        Self {
            offset: [0.0; 2],
            rotation: 0.0,
            scale: [1.0; 2],
        }
    }
}

impl UvTransform {
    /// Where a UV lands in the image.
    #[inline]
    pub fn apply(&self, [u, v]: [f32; 2]) -> [f32; 2] {
        let (sin, cos) = libm::sincosf(self.rotation);
        let [u, v] = [u * self.scale[0], v * self.scale[1]];
        [
            cos * u + sin * v + self.offset[0],
            cos * v - sin * u + self.offset[1],
        ]
    }
}
