//! The filter for a lattice of heights.
//!
//! A baked height is a heightmap's whole level, scaled and then rounded to 1/1024 m. The filter finds
//! those levels again, which saves three bits a sample in a map of centimetres, and predicts each from
//! the plane through its three earlier neighbours.

use super::streams::{Matches, Reader, Writer};
use super::words::to_digits;
use super::{filter, require};
use crate::StoredError;
use crate::lattice::{HEIGHT_QUANTUM, round_height};

/// In metres. Within it, differences of levels fit 32 bits.
const HIGHEST: f32 = 500_000.0;

/// The heights that whole levels stand for.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    /// Metres from one level to the next.
    step: f64,
    /// The height of level 0.
    offset: f64,
}

impl Scale {
    #[inline]
    pub(super) fn height(self, level: i32) -> f32 {
        round_height(f64::from(level) * self.step + self.offset) as f32
    }

    pub(super) fn level(self, height: f64) -> i32 {
        ((height - self.offset) / self.step).round() as i32
    }

    /// The coarsest that gives back every height exactly, with the first at level 0; `None` if even the
    /// finest does not.
    pub(super) fn fit(heights: &[f32]) -> Option<Self> {
        if !heights.iter().all(|it| it.abs() < HIGHEST) {
            return None;
        }
        let first = f64::from(*heights.first()?);
        let finest = Self {
            step: HEIGHT_QUANTUM,
            offset: first,
        };
        let mut distinct: Vec<_> = heights.iter().map(|&it| finest.level(it.into())).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let coarse = fit_line(&distinct).map(|[step, offset]| Self {
            step: step * HEIGHT_QUANTUM,
            offset: first + (offset - (offset / step).round() * step) * HEIGHT_QUANTUM,
        });
        let is_exact = |scale: &Self| {
            let is_kept =
                |it: &f32| scale.height(scale.level((*it).into())).to_bits() == it.to_bits();
            heights.iter().all(is_kept)
        };
        coarse.into_iter().chain([finest]).find(is_exact)
    }
}

/// A step and an offset whose line passes within a half of each of these rising values at a whole number.
fn fit_line(values: &[i32]) -> Option<[f64; 2]> {
    let gaps = || values.windows(2).map(|pair| pair[1] - pair[0]);
    let least = gaps().min().filter(|&it| it >= 2)?;
    // Rounding makes one step come out as either of two gaps.
    let single: Vec<_> = gaps().filter(|&it| it <= least + 1).collect();
    let guess = f64::from(single.iter().sum::<i32>()) / single.len() as f64;
    let mut levels = vec![0.0];
    for gap in gaps() {
        levels.push(levels[levels.len() - 1] + (f64::from(gap) / guess).round());
    }
    // The spread of the errors is convex in the step, and the two extremes tell which way it falls.
    let (mut low, mut high) = (guess - 1.0, guess + 1.0);
    for _ in 0..48 {
        let step = low.midpoint(high);
        let errors =
            (values.iter().zip(&levels)).map(|(&it, &level)| (f64::from(it) - level * step, level));
        let under = errors.clone().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let over = errors.max_by(|a, b| a.0.total_cmp(&b.0))?;
        if over.0 - under.0 < 1.0 - 1e-6 {
            return Some([step, under.0.midpoint(over.0)]);
        }
        if over.1 > under.1 {
            low = step;
        } else {
            high = step;
        }
    }
    None
}

/// Writes a run of `columns` by `rows` heights. With a halo, `levels` has one more sample on each side.
pub(super) fn write(
    scale: Scale,
    [columns, rows]: [usize; 2],
    levels: &[i32],
    writer: &mut Writer,
) {
    let halo = usize::from(levels.len() > columns * rows);
    let width = columns + 2 * halo;
    writer.run(filter::HEIGHTS, 4 * columns * rows);
    writer.count(columns);
    writer.count(halo);
    writer.float(scale.step);
    writer.float(scale.offset);
    let mut digits = Vec::with_capacity(4 * levels.len());
    let mut above = &vec![0; width][..];
    for row in levels.chunks_exact(width) {
        let mut last_rise = 0;
        for (level, north) in row.iter().zip(above) {
            let rise = level.wrapping_sub(*north);
            digits.extend(to_digits(rise.wrapping_sub(last_rise) as u32).to_le_bytes());
            last_rise = rise;
        }
        above = row;
    }
    writer.planes(&digits, 4, Matches::Runs);
}

/// Decoded heights, for the normals that follow them.
pub(super) struct HeightGrid {
    /// Columns and rows, without the halo.
    pub(super) size: [usize; 2],
    pub(super) has_halo: bool,
    /// With the halo.
    pub(super) heights: Vec<f32>,
}

impl HeightGrid {
    pub(super) fn read(reader: &mut Reader<'_>, run: &mut [u8]) -> Result<Self, StoredError> {
        let (columns, halo) = (reader.count()?, reader.count()?);
        let scale = Scale {
            step: reader.float()?,
            offset: reader.float()?,
        };
        require(
            halo <= 1 && columns <= run.len() / 4 && run.len().is_multiple_of(4 * columns),
            "heights do not fill their rows",
        )?;
        let rows = run.len() / (4 * columns);
        require(
            halo == 0 || columns.min(rows) >= 2,
            "a halo surrounds no square",
        )?;
        let width = columns + 2 * halo;
        let mut levels = vec![0_i32; width * (rows + 2 * halo)];
        reader.each_plane(4 * levels.len(), 4, |place, plane| {
            for (level, &digit) in levels.iter_mut().zip(plane) {
                *level = level.wrapping_add(i32::from(digit as i8) << (8 * place));
            }
        })?;
        let mut above = &vec![0_i32; width][..];
        for row in levels.chunks_exact_mut(width) {
            let mut rise = 0_i32;
            for (level, north) in row.iter_mut().zip(above) {
                rise = rise.wrapping_add(*level);
                *level = north.wrapping_add(rise);
            }
            above = row;
        }
        let heights: Vec<_> = levels.into_iter().map(|it| scale.height(it)).collect();
        let inner = heights.chunks_exact(width).skip(halo);
        for (into, row) in run.chunks_exact_mut(4 * columns).zip(inner) {
            into.copy_from_slice(bytemuck::cast_slice(&row[halo..][..columns]));
        }
        Ok(Self {
            size: [columns, rows],
            has_halo: halo == 1,
            heights,
        })
    }
}
