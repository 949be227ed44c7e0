//! One channel of an image, as values from 0 to 1: a paint weight map or a hole mask.

use crate::Error;
use crate::heightfield::check_sample_count;

/// A grid of values from 0 to 1, stored in 8 or 16 bits. Row 0 is the top of the image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Raster {
    columns: usize,
    rows: usize,
    levels: Levels,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Levels {
    Narrow(Vec<u8>),
    Wide(Vec<u16>),
}

impl Raster {
    /// Wraps `columns * rows` values, row after row, where 255 means 1.
    ///
    /// # Errors
    /// If the count is wrong, 0 or past [`Heightfield::MAX_SAMPLES`](crate::Heightfield::MAX_SAMPLES).
    pub fn from_u8(columns: usize, rows: usize, values: Vec<u8>) -> Result<Self, Error> {
        check_sample_count(columns, rows, values.len())?;
        Ok(Self {
            columns,
            rows,
            levels: Levels::Narrow(values),
        })
    }

    /// Wraps `columns * rows` values, row after row, where 65,535 means 1.
    ///
    /// # Errors
    /// If the count is wrong, 0 or past [`Heightfield::MAX_SAMPLES`](crate::Heightfield::MAX_SAMPLES).
    pub fn from_u16(columns: usize, rows: usize, values: Vec<u16>) -> Result<Self, Error> {
        check_sample_count(columns, rows, values.len())?;
        Ok(Self {
            columns,
            rows,
            levels: Levels::Wide(values),
        })
    }

    /// The width; at least 1.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The height; at least 1.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// One value, where 65,535 means 1. Panics outside the grid.
    #[inline]
    pub fn level(&self, column: usize, row: usize) -> u16 {
        assert!(
            column < self.columns && row < self.rows,
            "sample outside the raster"
        );
        match &self.levels {
            Levels::Narrow(values) => u16::from(values[row * self.columns + column]) * 257,
            Levels::Wide(values) => values[row * self.columns + column],
        }
    }

    /// One value, from 0 to 1. Panics outside the grid.
    #[inline]
    pub fn get(&self, column: usize, row: usize) -> f32 {
        f32::from(self.level(column, row)) / 65_535.0
    }

    /// The bilinear value at a place, where `[0, 0]` is the first sample and `[1, 1]` the last.
    /// Places outside are clamped.
    #[inline]
    pub fn sample(&self, [u, v]: [f64; 2]) -> f32 {
        // Signed numbers convert in one instruction, and `fract` would be a call.
        let split = |share: f64, count: usize| {
            let at = share.clamp(0.0, 1.0) * (count - 1) as i64 as f64;
            let whole = at as i64;
            let next = (whole as usize + 1).min(count - 1);
            (whole as usize, next, (at - whole as f64) as f32)
        };
        let ((left, right, across), (top, bottom, down)) =
            (split(u, self.columns), split(v, self.rows));
        let (top, bottom) = (top * self.columns, bottom * self.columns);
        let corners = [top + left, top + right, bottom + left, bottom + right];
        let levels = match &self.levels {
            Levels::Narrow(values) => corners.map(|at| u16::from(values[at]) * 257),
            Levels::Wide(values) => corners.map(|at| values[at]),
        };
        // Masks are mostly black or white.
        match levels {
            [0, 0, 0, 0] => return 0.0,
            [u16::MAX, u16::MAX, u16::MAX, u16::MAX] => return 1.0,
            _ => {}
        }
        let [a, b, c, d] = levels.map(|level| f32::from(level) / 65_535.0);
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        mix(mix(a, b, across), mix(c, d, across), down)
    }

    /// The values' bytes in this machine's order, for hashing.
    pub fn as_bytes(&self) -> &[u8] {
        match &self.levels {
            Levels::Narrow(values) => values,
            Levels::Wide(values) => bytemuck::cast_slice(values),
        }
    }
}
