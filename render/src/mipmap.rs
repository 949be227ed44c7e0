//! A decoded texture with its halved copies, which keep distant ground from sparkling.

use glam::{DVec2, Vec4};
use openacre_sections::{Filter, Sampler};
use openacre_textures::{Alpha, Bitmap, Role, Settings, mip_chain};

use crate::{Error, srgb};

/// A decoded image, ready to be drawn at any distance.
pub struct Mipmap {
    levels: Vec<Bitmap>,
    /// The value of each byte of red, green or blue.
    values: [f32; 256],
}

/// What a [`Mipmap`]'s texels mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Texels {
    /// sRGB colours, which show whatever their alpha.
    Opaque,
    /// sRGB colours, of which the clear ones do not show.
    Translucent,
    /// Tangent-space normals.
    Normals,
}

/// How far away the next samples across and down lie, in UV.
#[derive(Clone, Copy)]
pub(crate) struct Footprint(pub(crate) [DVec2; 2]);

impl std::fmt::Debug for Mipmap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Mipmap({:?})", self.levels[0].size())
    }
}

impl Mipmap {
    /// Takes texels row after row from the top.
    ///
    /// # Errors
    /// If they do not match the width and height, or there are none.
    pub fn new(size: [usize; 2], texels: Vec<[u8; 4]>, meaning: Texels) -> Result<Self, Error> {
        Error::check_pixel_count(size, texels.len())?;
        let mut settings = Settings::default();
        let (role, alpha, value): (_, _, fn(u8) -> f32) = match meaning {
            Texels::Opaque => (Role::Color, Alpha::Separate, srgb::linear_from_byte),
            Texels::Translucent => (Role::Color, Alpha::Blend, srgb::linear_from_byte),
            Texels::Normals => (Role::Data, Alpha::Separate, |it| f32::from(it) / 255.0),
        };
        (settings.role, settings.alpha) = (role, alpha);
        let levels = Bitmap::new(size, texels).and_then(|image| mip_chain(image, &settings));
        Ok(Self {
            levels: levels.expect("the size is checked, and the settings are fixed"),
            values: std::array::from_fn(|byte| value(byte as u8)),
        })
    }

    /// The linear value at `uv`.
    pub(crate) fn sample(&self, sampler: &Sampler, uv: DVec2, Footprint(steps): Footprint) -> Vec4 {
        let size = DVec2::from(self.levels[0].size().map(|side| side as f64));
        // The mean of the two footprints blurs less than the longer one where the view is glancing.
        let area = ((steps[0] * size).length_squared() * (steps[1] * size).length_squared()).sqrt();
        let depth = (area as u64).max(1).ilog2() as usize / 2;
        self.filtered(depth, sampler, uv, |[r, g, b, alpha]| {
            let [r, g, b] = [r, g, b].map(|it| self.values[usize::from(it)]);
            Vec4::new(r, g, b, f32::from(alpha) / 255.0)
        })
    }

    /// The alpha of the largest level.
    pub(crate) fn alpha(&self, sampler: &Sampler, uv: DVec2) -> f32 {
        self.filtered(0, sampler, uv, |texel| f32::from(texel[3])) / 255.0
    }

    #[inline]
    fn filtered<T>(
        &self,
        depth: usize,
        sampler: &Sampler,
        uv: DVec2,
        value: impl Fn([u8; 4]) -> T,
    ) -> T
    where
        T: std::ops::Add<Output = T> + std::ops::Mul<f32, Output = T>,
    {
        let level = &self.levels[depth.min(self.levels.len() - 1)];
        let is_nearest = sampler.mag_filter == Filter::Nearest && depth == 0;
        let [(columns, across), (rows, down)] = [0, 1].map(|axis| {
            let side = level.size()[axis] as i32;
            let at = uv[axis] * f64::from(side) - if is_nearest { 0.0 } else { 0.5 };
            // `floor` is a call on plain x86-64.
            let first = (at as i32).saturating_sub(i32::from(at < f64::from(at as i32)));
            let places = if (0..side - 1).contains(&first) {
                [first as usize, first as usize + 1]
            } else {
                [0, 1].map(|next| sampler.wrap[axis].apply(first.saturating_add(next), side))
            };
            let share = (at - f64::from(first)).clamp(0.0, 1.0) as f32;
            (places, if is_nearest { 0.0 } else { share })
        });
        let row = |y: usize| {
            let [left, right] = columns.map(|x| value(level.texels()[y * level.size()[0] + x]));
            left * (1.0 - across) + right * across
        };
        row(rows[0]) * (1.0 - down) + row(rows[1]) * down
    }
}
