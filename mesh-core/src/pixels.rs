//! A decoded image.

use crate::Image;

/// At least one texel, with 8 bits for each of red, green, blue and alpha.
pub(crate) struct Pixels {
    pub(crate) size: [usize; 2],
    /// Row after row from the top.
    pub(crate) texels: Vec<[u8; 4]>,
}

impl Pixels {
    pub(crate) fn decode(image: &Image) -> Result<Self, String> {
        let bitmap = openacre_textures::decode(&image.bytes).map_err(|it| it.to_string())?;
        Ok(Self {
            size: bitmap.size(),
            texels: bitmap.into_texels(),
        })
    }
}

#[cfg(feature = "formats")]
impl Pixels {
    /// The number of texels that decoding would make, from the header alone.
    fn count(image: &Image) -> Result<usize, String> {
        let header = openacre_textures::Header::read(&image.bytes).map_err(|it| it.to_string())?;
        let [width, height] = header.size;
        let is_decoded = width.max(height) <= openacre_textures::MAX_SIDE;
        Ok(if is_decoded { width * height } else { 0 })
    }

    /// Takes each texel from its column and row.
    pub(crate) fn from_fn(size: [usize; 2], mut texel: impl FnMut([usize; 2]) -> [u8; 4]) -> Self {
        let places = (0..size[1]).flat_map(|row| (0..size[0]).map(move |column| [column, row]));
        Self {
            size,
            texels: places.map(&mut texel).collect(),
        }
    }

    pub(crate) fn white() -> Self {
        Self::from_fn([1, 1], |_| [255; 4])
    }

    /// The texel in a column and a row, which may lie beyond the edges.
    pub(crate) fn at(&self, place: [i32; 2], wrap: [crate::Wrap; 2]) -> [u8; 4] {
        let [x, y] = [0, 1].map(|axis| wrap[axis].apply(place[axis], self.size[axis] as i32));
        self.texels[y * self.size[0] + x]
    }

    pub(crate) fn has_alpha(&self) -> bool {
        self.texels.iter().any(|texel| texel[3] < 255)
    }

    /// One image, as fine as the finer of two, to use in place of the first. `mix` gets a texel of
    /// each at the same point of the surface.
    pub(crate) fn combine(
        (first, placed): (&Self, &crate::Texture),
        (second, other): (&Self, &crate::Texture),
        mix: impl Fn([u8; 4], [u8; 4]) -> [u8; 4],
    ) -> Self {
        let size = [0, 1].map(|axis| first.size[axis].max(second.size[axis]));
        let is_aligned = placed.transform == other.transform;
        let nearest = |image: &Self, uv: [f32; 2], wrap| {
            let place = [0, 1].map(|axis| (uv[axis] * image.size[axis] as f32).floor() as i32);
            image.at(place, wrap)
        };
        Self::from_fn(size, |place| {
            let uv = [0, 1].map(|axis| (place[axis] as f32 + 0.5) / size[axis] as f32);
            let other_uv = if is_aligned {
                uv
            } else {
                other.transform.apply(undo(&placed.transform, uv))
            };
            mix(
                nearest(first, uv, placed.sampler.wrap),
                nearest(second, other_uv, other.sampler.wrap),
            )
        })
    }

    pub(crate) fn to_png(&self, name: impl Into<String>) -> Image {
        use openacre_render::{self as render, Compression, encode_png};
        let opaque: Vec<_>;
        let pixels = if self.has_alpha() {
            render::Pixels::Rgba(&self.texels)
        } else {
            opaque = self.texels.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
            render::Pixels::Rgb(&opaque)
        };
        let bytes =
            encode_png(self.size, pixels, Compression::Medium).expect("a decoded image fits PNG");
        Image::new(name, bytes)
    }
}

/// The UV that a transform takes to this point of its image.
#[cfg(feature = "formats")]
fn undo(transform: &crate::UvTransform, [u, v]: [f32; 2]) -> [f32; 2] {
    let (sin, cos) = libm::sincosf(transform.rotation);
    let [u, v] = [u - transform.offset[0], v - transform.offset[1]];
    [
        (cos * u - sin * v) / transform.scale[0],
        (sin * u + cos * v) / transform.scale[1],
    ]
}

/// A small model could ask for any number of images to be made from a few. This bounds the texels
/// that are decoded and made for it, far above what real ones need.
#[cfg(feature = "formats")]
#[derive(Default)]
pub(crate) struct TexelBudget {
    earned: usize,
    spent: usize,
}

#[cfg(feature = "formats")]
impl TexelBudget {
    const FREE: usize = 1 << 27;
    const PER_BYTE: usize = 64;

    /// Call for each image that came with the model.
    pub(crate) fn earn(&mut self, image: &Image) {
        let more = image.bytes.len().saturating_mul(Self::PER_BYTE);
        self.earned = self.earned.saturating_add(more);
    }

    /// Decodes some of a model's images, and counts one that is made from them.
    pub(crate) fn decode<const N: usize>(
        &mut self,
        images: &[Image],
        wanted: [Option<u32>; N],
    ) -> Result<[Pixels; N], String> {
        let mut decoded = [(); N].map(|()| Pixels::white());
        let mut size = [1, 1];
        for (pixels, index) in decoded.iter_mut().zip(wanted) {
            let Some(image) = index.map(|index| &images[index as usize]) else {
                continue;
            };
            let named = |cause| format!("`{}`: {cause}", image.name);
            self.spend(Pixels::count(image).map_err(named)?)?;
            *pixels = Pixels::decode(image).map_err(named)?;
            size = [0, 1].map(|axis| size[axis].max(pixels.size[axis]));
        }
        // A tall image and a wide one combine into far more than both.
        let largest = decoded.iter().map(|it| it.texels.len()).max().unwrap_or(0);
        self.spend(size[0] * size[1] - largest)?;
        Ok(decoded)
    }

    fn spend(&mut self, texels: usize) -> Result<(), String> {
        self.spent = self.spent.saturating_add(texels);
        if self.spent.saturating_sub(Self::FREE) > self.earned {
            return Err("the model asks for far more texels than its images hold".into());
        }
        Ok(())
    }
}
