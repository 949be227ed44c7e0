//! sRGB pixels, for the textures that Openacre makes or reads itself.

use openacre_mesh_core::{Image, preview::Picture, srgb};
use rayon::prelude::*;

/// Encodes `columns * rows` pixels, row after row, as a PNG.
pub(crate) fn png(name: &str, [columns, rows]: [usize; 2], pixels: &[[u8; 3]]) -> Image {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, columns as u32, rows as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    (encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(pixels.as_flattened())))
    .expect("the pixels match the size, and memory takes any write");
    Image::new(name, bytes)
}

pub(crate) fn mix(a: f32, b: f32, share: f32) -> f32 {
    a + (b - a) * share
}

/// A colour texture, shrunk and in linear light.
pub(crate) struct Swatch {
    size: [usize; 2],
    texels: Vec<[f32; 3]>,
}

impl Swatch {
    /// At most `most` texels across and down.
    pub(crate) fn of(image: &Image, most: [usize; 2]) -> Result<Self, openacre_mesh_core::Error> {
        let picture = Picture::decode(image)?;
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
    pub(crate) fn sample(&self, uv: [f32; 2], repeats: bool) -> [f32; 3] {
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
        [0, 1, 2].map(|at| mix(mix(a[at], b[at], across), mix(c[at], d[at], across), down))
    }
}
