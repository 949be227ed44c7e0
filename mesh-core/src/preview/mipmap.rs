//! A decoded texture with its halved copies, which keep distant ground from sparkling.

use std::error::Error;
use std::io::Cursor;

use glam::{DVec2, Vec4};
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::{Filter, Image, Sampler, Wrap, srgb};

const MAX_SIDE: usize = 16_384;

pub(super) struct Mipmap {
    levels: Vec<Level>,
}

struct Level {
    size: [usize; 2],
    /// sRGB and alpha.
    texels: Vec<[u8; 4]>,
}

impl Mipmap {
    pub(super) fn decode(image: &Image) -> Result<Self, Box<dyn Error>> {
        let (size, bytes) = match image.media_type.as_str() {
            "image/png" => decode_png(&image.bytes)?,
            "image/jpeg" => decode_jpeg(&image.bytes)?,
            "image/webp" => decode_webp(&image.bytes)?,
            other => return Err(format!("{other} is not decoded").into()),
        };
        let texels = match bytes.len() / checked_area(size)? {
            1 => bytes.iter().map(|&grey| [grey, grey, grey, 255]).collect(),
            2 => bytes
                .as_chunks()
                .0
                .iter()
                .map(|&[grey, alpha]| [grey, grey, grey, alpha])
                .collect(),
            3 => bytes
                .as_chunks()
                .0
                .iter()
                .map(|&[r, g, b]| [r, g, b, 255])
                .collect(),
            4 => bytes.as_chunks().0.to_vec(),
            _ => return Err("its size and its data disagree".into()),
        };
        let halve = |level: &Level| (level.size != [1, 1]).then(|| level.halved());
        Ok(Self {
            levels: std::iter::successors(Some(Level { size, texels }), halve).collect(),
        })
    }

    /// The size and the texels of the image as it was decoded.
    pub(super) fn full_size(&self) -> ([usize; 2], &[[u8; 4]]) {
        (self.levels[0].size, &self.levels[0].texels)
    }

    /// The linear colour at `uv`, where the next samples across and down lie `steps` away.
    pub(super) fn sample(&self, sampler: &Sampler, uv: DVec2, steps: [DVec2; 2]) -> Vec4 {
        let size = DVec2::from(self.levels[0].size.map(|side| side as f64));
        // The mean of the two footprints blurs less than the longer one where the view is glancing.
        let footprint = ((steps[0] * size).length() * (steps[1] * size).length()).sqrt();
        let depth = (footprint as u64).max(1).ilog2() as usize;
        let level = &self.levels[depth.min(self.levels.len() - 1)];
        let at = uv * DVec2::from(level.size.map(|side| side as f64));
        let texel = |x: f64, y: f64| {
            let [x, y] = [(0, x), (1, y)]
                .map(|(axis, at)| wrapped(at as i32, level.size[axis] as i32, sampler.wrap[axis]));
            let [r, g, b, alpha] = level.texels[y * level.size[0] + x];
            let [r, g, b] = [r, g, b].map(|level| srgb::LINEAR_OF_BYTE[usize::from(level)]);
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

impl Level {
    fn halved(&self) -> Self {
        let [width, height] = self.size;
        let size = self.size.map(|side| side.div_ceil(2));
        let texel = |x: usize, y: usize| self.texels[y.min(height - 1) * width + x.min(width - 1)];
        let mean = |at: usize| {
            let (x, y) = (at % size[0] * 2, at / size[0] * 2);
            let square = [
                texel(x, y),
                texel(x + 1, y),
                texel(x, y + 1),
                texel(x + 1, y + 1),
            ];
            std::array::from_fn(|channel| {
                ((square
                    .iter()
                    .map(|texel| u16::from(texel[channel]))
                    .sum::<u16>()
                    + 2)
                    / 4) as u8
            })
        };
        Self {
            size,
            texels: (0..size[0] * size[1]).map(mean).collect(),
        }
    }
}

fn wrapped(at: i32, count: i32, wrap: Wrap) -> usize {
    let inside = match wrap {
        Wrap::Repeat => at.rem_euclid(count),
        Wrap::Clamp => at.clamp(0, count - 1),
        Wrap::Mirror => at
            .rem_euclid(2 * count)
            .min(2 * count - 1 - at.rem_euclid(2 * count)),
    };
    inside as usize
}

fn checked_area([width, height]: [usize; 2]) -> Result<usize, Box<dyn Error>> {
    if !((1..=MAX_SIDE).contains(&width) && (1..=MAX_SIDE).contains(&height)) {
        return Err(
            format!("it is {width} by {height} pixels; the limit is {MAX_SIDE} a side").into(),
        );
    }
    Ok(width * height)
}

/// A size, and one to four bytes for each pixel.
type Decoded = Result<([usize; 2], Vec<u8>), Box<dyn Error>>;

fn decode_png(bytes: &[u8]) -> Decoded {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let size = [reader.info().width as usize, reader.info().height as usize];
    let mut pixels = vec![0; checked_area(size)? * reader.output_color_type().0.samples()];
    reader.next_frame(&mut pixels)?;
    Ok((size, pixels))
}

fn decode_jpeg(bytes: &[u8]) -> Decoded {
    let options = DecoderOptions::default()
        .jpeg_set_out_colorspace(ColorSpace::RGB)
        .set_max_width(MAX_SIDE)
        .set_max_height(MAX_SIDE);
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(Cursor::new(bytes), options);
    let pixels = decoder.decode()?;
    Ok((decoder.dimensions().ok_or("it has no size")?.into(), pixels))
}

fn decode_webp(bytes: &[u8]) -> Decoded {
    let mut decoder = image_webp::WebPDecoder::new(Cursor::new(bytes))?;
    let size = <[u32; 2]>::from(decoder.dimensions()).map(|side| side as usize);
    let mut pixels = vec![0; checked_area(size)? * if decoder.has_alpha() { 4 } else { 3 }];
    decoder.read_image(&mut pixels)?;
    Ok((size, pixels))
}
