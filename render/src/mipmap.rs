//! A decoded texture with its halved copies, which keep distant ground from sparkling.

use glam::{DVec2, Vec4};
use openacre_sections::{Filter, Sampler};
use openacre_textures::{Alpha, Bitmap, Settings, mip_chain};

use crate::{Error, srgb};

/// A decoded image, ready to be drawn at any distance.
pub struct Mipmap {
    levels: Vec<Bitmap>,
}

impl std::fmt::Debug for Mipmap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Mipmap({:?})", self.levels[0].size())
    }
}

impl Mipmap {
    /// Takes texels of sRGB and alpha, row after row from the top.
    ///
    /// # Errors
    /// If they do not match the width and height, or there are none.
    pub fn new(size: [usize; 2], texels: Vec<[u8; 4]>) -> Result<Self, Error> {
        Error::check_pixel_count(size, texels.len())?;
        // An opaque material shows the colour of clear texels, so alpha must not weight it.
        let mut settings = Settings::default();
        settings.alpha = Alpha::Separate;
        let levels = Bitmap::new(size, texels).and_then(|image| mip_chain(image, &settings));
        Ok(Self {
            levels: levels.expect("the size is checked, and the settings are fixed"),
        })
    }

    /// The linear colour at `uv`, where the next samples across and down lie `steps` away.
    pub(crate) fn sample(&self, sampler: &Sampler, uv: DVec2, steps: [DVec2; 2]) -> Vec4 {
        let size = DVec2::from(self.levels[0].size().map(|side| side as f64));
        // The mean of the two footprints blurs less than the longer one where the view is glancing.
        let footprint = ((steps[0] * size).length() * (steps[1] * size).length()).sqrt();
        let depth = (footprint as u64).max(1).ilog2() as usize;
        let level = &self.levels[depth.min(self.levels.len() - 1)];
        let at = uv * DVec2::from(level.size().map(|side| side as f64));
        let texel = |x: f64, y: f64| {
            let [x, y] = [(0, x), (1, y)]
                .map(|(axis, at)| sampler.wrap[axis].apply(at as i32, level.size()[axis] as i32));
            let [r, g, b, alpha] = level.texels()[y * level.size()[0] + x];
            let [r, g, b] = [r, g, b].map(srgb::linear_from_byte);
            Vec4::new(r, g, b, f32::from(alpha) / 255.0)
        };
        if sampler.mag_filter == Filter::Nearest && depth == 0 {
            return texel(at.x.floor(), at.y.floor());
        }
        let first = (at - 0.5).floor();
        let share = (at - 0.5 - first).as_vec2();
        let row = |y: f64| texel(first.x, y).lerp(texel(first.x + 1.0, y), share.x);
        row(first.y).lerp(row(first.y + 1.0), share.y)
    }
}
