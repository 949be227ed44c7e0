//! A canvas for labelled maps.

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster};

use super::Outcome;

pub(super) type Color = [u8; 3];

pub(super) const PAPER: Color = [24, 26, 32];
pub(super) const INK: Color = [226, 229, 236];
pub(super) const FAINT: Color = [140, 146, 160];
/// The height of a line of text, with its gap.
pub(super) const LINE: f64 = 22.0;

pub(super) struct Chart {
    size: [usize; 2],
    pixels: Vec<Color>,
}

/// From dark blue at 0 to pale yellow at 1, always growing lighter.
pub(super) fn ramp(share: f64) -> Color {
    const STOPS: [Color; 5] = [
        [44, 48, 104],
        [40, 110, 150],
        [52, 168, 138],
        [170, 206, 88],
        [252, 238, 160],
    ];
    let along = share.clamp(0.0, 1.0) * 4.0;
    let first = (along as usize).min(3);
    blend(STOPS[first], STOPS[first + 1], along - first as f64)
}

/// Says which part of the world a map shows.
pub(super) fn extent(min: [f64; 2], max: [f64; 2]) -> String {
    // Adding zero turns -0 into 0.
    let [[x0, z0], [x1, z1]] = [min, max].map(|corner| corner.map(|at| at.round() + 0.0));
    format!("x from {x0} to {x1} m across, z from {z0} to {z1} m down")
}

pub(super) fn blend(from: Color, to: Color, share: f64) -> Color {
    [0, 1, 2].map(|it| {
        (f64::from(from[it]) + (f64::from(to[it]) - f64::from(from[it])) * share).round() as u8
    })
}

impl Chart {
    pub(super) fn new(size: [f64; 2]) -> Self {
        let size = size.map(|side| side.ceil() as usize);
        Self {
            size,
            pixels: vec![PAPER; size[0] * size[1]],
        }
    }

    /// Covers at least one pixel.
    pub(super) fn fill(&mut self, min: [f64; 2], max: [f64; 2], color: Color, opacity: f64) {
        let [columns, rows] = [0, 1].map(|axis| {
            let first = min[axis].round();
            let [start, end] = [first, max[axis].round().max(first + 1.0)]
                .map(|it| (it as usize).min(self.size[axis]));
            start..end
        });
        for row in rows {
            for pixel in &mut self.pixels[row * self.size[0]..][columns.clone()] {
                *pixel = blend(*pixel, color, opacity);
            }
        }
    }

    pub(super) fn outline(
        &mut self,
        min @ [left, top]: [f64; 2],
        max @ [right, bottom]: [f64; 2],
        color: Color,
        opacity: f64,
    ) {
        self.fill(min, [right, top], color, opacity);
        self.fill(min, [left, bottom], color, opacity);
        self.fill([left, bottom - 1.0], max, color, opacity);
        self.fill([right - 1.0, top], max, color, opacity);
    }

    pub(super) fn width_of(text: &str) -> f64 {
        let width =
            noto_sans_mono_bitmap::get_raster_width(FontWeight::Regular, RasterHeight::Size16);
        (text.chars().count() * width) as f64
    }

    pub(super) fn write(&mut self, [mut left, top]: [f64; 2], text: &str, color: Color) {
        let glyph = |letter| get_raster(letter, FontWeight::Regular, RasterHeight::Size16);
        for glyph in text
            .chars()
            .filter_map(|letter| glyph(letter).or(glyph('?')))
        {
            for (down, row) in glyph.rows().enumerate() {
                for (across, &cover) in row.iter().enumerate() {
                    let at = [left + across as f64, top + down as f64];
                    self.fill(at, at, color, f64::from(cover) / 255.0);
                }
            }
            left += glyph.width() as f64;
        }
    }

    /// The ramp, with a label under each end.
    pub(super) fn legend(&mut self, [left, top]: [f64; 2], width: f64, [low, high]: [&str; 2]) {
        for step in (0..width as u32).map(f64::from) {
            self.fill(
                [left + step, top],
                [left + step, top + 10.0],
                ramp(step / width),
                1.0,
            );
        }
        self.write([left, top + 14.0], low, FAINT);
        self.write(
            [left + width - Self::width_of(high), top + 14.0],
            high,
            FAINT,
        );
    }

    pub(super) fn save(&self, path: &std::path::Path) -> Outcome {
        if !path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("png"))
        {
            return Err(format!(
                "{}: the picture is a PNG, so its name must end in .png",
                path.display()
            )
            .into());
        }
        let bytes = openacre_render::encode_png(
            self.size,
            openacre_render::Pixels::Rgb(&self.pixels),
            openacre_render::Compression::Small,
        )?;
        super::write_file(path, &bytes)
    }
}
