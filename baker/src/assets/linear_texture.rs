//! Reads colours from a texture, to bake them into vertices or other textures.

use openacre_mesh_core::{Image, preview};
use openacre_render::srgb;
use rayon::prelude::*;

/// A colour texture, shrunk and in linear light.
pub struct LinearTexture {
    size: [usize; 2],
    texels: Vec<[f32; 3]>,
}

impl LinearTexture {
    /// At most `most` texels across and down.
    ///
    /// # Errors
    /// If the image cannot be decoded.
    pub fn of(image: &Image, most: [usize; 2]) -> Result<Self, openacre_mesh_core::Error> {
        let picture = preview::decode(image)?;
        let full = picture.size.map(|side| side as usize);
        let size = [0, 1].map(|axis| most[axis].clamp(1, full[axis]));
        let linear: Vec<_> = (0..=u8::MAX).map(srgb::linear_from_byte).collect();
        let span = |texel: usize, axis: usize| {
            texel * full[axis] / size[axis]..(texel + 1) * full[axis] / size[axis]
        };
        let mean = |texel: usize| {
            let (columns, rows) = (span(texel % size[0], 0), span(texel / size[0], 1));
            let count = (columns.len() * rows.len()) as f64;
            let block = rows.flat_map(|row| &picture.pixels[row * full[0]..][columns.clone()]);
            let sum = block.fold([0.0; 3], |sum, pixel| {
                [0, 1, 2].map(|at| sum[at] + f64::from(linear[usize::from(pixel[at])]))
            });
            sum.map(|sum| (sum / count) as f32)
        };
        Ok(Self {
            size,
            texels: (0..size[0] * size[1]).into_par_iter().map(mean).collect(),
        })
    }

    /// Past its edges it repeats, or else keeps their colours.
    pub fn sample(&self, uv: [f32; 2], repeats: bool) -> [f32; 3] {
        let wrap = |at: i32, count| {
            if repeats {
                at.rem_euclid(count)
            } else {
                at.clamp(0, count - 1)
            }
        };
        let [(left, right, across), (top, bottom, down)] = [0, 1].map(|axis| {
            let at = uv[axis] * self.size[axis] as f32 - 0.5;
            let first = at.floor();
            let inside = |step: i32| {
                wrap((first as i32).saturating_add(step), self.size[axis] as i32) as usize
            };
            (inside(0), inside(1), at - first)
        });
        let texel = |column: usize, row: usize| self.texels[row * self.size[0] + column];
        let (a, b, c, d) = (
            texel(left, top),
            texel(right, top),
            texel(left, bottom),
            texel(right, bottom),
        );
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        [0, 1, 2].map(|at| mix(mix(a[at], b[at], across), mix(c[at], d[at], across), down))
    }
}
