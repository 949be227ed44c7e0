//! Filters for a terrain's normals, which follow from its heights. Only what differs is stored.
//!
//! A normal on the border depends on the next cell's samples. The encoder works those out from the
//! normal itself, and stores them round the heights as a halo.

use super::heights::{HeightGrid, Scale};
use super::streams::{Matches, Reader, Writer};
use super::words::{Words, to_digits};
use super::{filter, floats, malformed, part, require};
use crate::StoredError;
use crate::lattice::{normals_in_halo, normals_of};

/// What a patch's normals are predicted from.
pub(super) struct Ground {
    /// Each column's x, and each row's z.
    lines: [Vec<f32>; 2],
    scale: Scale,
    heights: Vec<f32>,
}

/// The levels to store, and the normals that the decoder will make of them.
pub(super) struct Prediction {
    pub(super) scale: Scale,
    pub(super) levels: Vec<i32>,
    normals: Vec<[i16; 2]>,
}

/// The line, with one more sample beyond each end.
fn extended(line: &[f32]) -> Vec<f32> {
    let last = line.len() - 1;
    let (before, after) = (2.0 * line[0] - line[1], 2.0 * line[last] - line[last - 1]);
    [&[before], line, &[after]].concat()
}

impl Ground {
    /// `None` unless the heights fill the lattice, and are of the kind that a bake writes.
    pub(super) fn new(lines: [Vec<f32>; 2], heights: Vec<f32>) -> Option<Self> {
        // Wilder lines could give a NaN, whose bits differ between processors.
        let is_tame = |line: &Vec<f32>| {
            let is_gap = |pair: &[f32]| (1e-6..1e9).contains(&(pair[1] - pair[0]));
            line.len() >= 2 && line.windows(2).all(is_gap)
        };
        let is_full = lines[0].len().checked_mul(lines[1].len()) == Some(heights.len());
        let scale = (is_full && lines.iter().all(is_tame)).then(|| Scale::fit(&heights))??;
        Some(Self {
            lines,
            scale,
            heights,
        })
    }

    /// `normals` has one for each sample.
    pub(super) fn predict(&self, normals: &[u8]) -> Prediction {
        let Self { lines, scale, .. } = self;
        let levels = self.heights.iter().map(|&it| scale.level(it.into()));
        let mut levels: Vec<_> = levels.collect();
        let mut predicted = normals_of(&lines[0], &lines[1], &self.heights);
        if bytemuck::cast_slice::<_, u8>(&predicted) != normals {
            let [xs, zs] = lines.each_ref().map(|it| extended(it));
            levels = self.in_halo(&levels, [&xs, &zs], &bytemuck::pod_collect_to_vec(normals));
            let heights: Vec<_> = levels.iter().map(|&it| scale.height(it)).collect();
            predicted = normals_in_halo(&xs, &zs, &heights);
        }
        Prediction {
            scale: *scale,
            levels,
            normals: predicted,
        }
    }

    /// `inner`, surrounded by the levels that give its border these normals. `lines` are extended.
    fn in_halo(&self, inner: &[i32], lines: [&[f32]; 2], normals: &[[i16; 2]]) -> Vec<i32> {
        let size = self.lines.each_ref().map(Vec::len);
        let (width, height) = (size[0] + 2, size[1] + 2);
        let mut levels = vec![0; width * height];
        for (row, own) in (1..).zip(inner.chunks_exact(size[0])) {
            levels[row * width + 1..][..size[0]].copy_from_slice(own);
        }
        for (axis, line) in lines.into_iter().enumerate() {
            let last = size[axis] + 1;
            // Counted with the halo: a sample of it, the border's, and the next one in.
            for (outer, border, next) in [(0, 1, 2), (last, last - 1, last - 2)] {
                for along in 1..=size[1 - axis] {
                    let place = |across| [[across, along], [along, across]][axis];
                    let in_halo = |[column, row]: [usize; 2]| row * width + column;
                    let own = |[column, row]: [usize; 2]| (row - 1) * size[0] + column - 1;
                    let normal = normals[own(place(border))].map(|it| f64::from(it) / 32767.0);
                    let up = 1.0 - normal[0] * normal[0] - normal[1] * normal[1];
                    let slope = -normal[axis] / up.max(1e-6).sqrt();
                    let y = f64::from(self.heights[own(place(next))])
                        + slope * f64::from(line[outer] - line[next]);
                    levels[in_halo(place(outer))] = self.scale.level(y);
                }
            }
        }
        // No normal reads a corner, so it is put where the prediction expects it.
        for (column, beside) in [(0, 1), (width - 1, width - 2)] {
            for (row, below) in [(0, 1), (height - 1, height - 2)] {
                let at = |column, row| levels[row * width + column];
                let rise = at(column, below).wrapping_sub(at(beside, below));
                levels[row * width + column] = at(beside, row).wrapping_add(rise);
            }
        }
        levels
    }
}

/// `lines` are where the xs and the zs start among the decoded bytes.
pub(super) fn write(run: &[u8], prediction: &Prediction, lines: [usize; 2], writer: &mut Writer) {
    writer.run(filter::NORMALS, run.len());
    lines.into_iter().for_each(|start| writer.count(start));
    let parts = (run.as_chunks().0.iter()).zip(prediction.normals.as_flattened());
    let digits = parts.flat_map(|(&part, &predicted)| {
        let difference = i16::from_le_bytes(part).wrapping_sub(predicted);
        (to_digits(difference as u32) as u16).to_le_bytes()
    });
    writer.planes(&digits.collect::<Vec<_>>(), 2, Matches::Runs);
}

pub(super) fn read(
    reader: &mut Reader<'_>,
    grid: Option<HeightGrid>,
    earlier: &[u8],
    run: &mut [u8],
) -> Result<(), StoredError> {
    let grid = grid.ok_or(malformed("normals follow no heights"))?;
    let [columns, rows] = grid.size;
    require(
        columns.min(rows) >= 2 && run.len() == 4 * columns * rows,
        "normals do not match their heights",
    )?;
    let xs = floats(part(earlier, reader.count()?, 4 * columns)?);
    let zs = floats(part(earlier, reader.count()?, 4 * rows)?);
    let mut normals = if grid.has_halo {
        normals_in_halo(&extended(&xs), &extended(&zs), &grid.heights)
    } else {
        normals_of(&xs, &zs, &grid.heights)
    };
    reader.each_plane(run.len(), 2, |place, plane| {
        for (part, &digit) in normals.as_flattened_mut().iter_mut().zip(plane) {
            *part = part.wrapping_add(i16::from(digit as i8) << (8 * place));
        }
    })?;
    run.copy_from_slice(bytemuck::cast_slice(&normals));
    Ok(())
}

/// Changes the y of each normal of three 16-bit parts by the y that its x and z give if it points up.
fn change_y(normals: &mut [u8], change: fn(i16, i16) -> i16) {
    for [x, y, z] in normals.as_chunks_mut().0.as_chunks_mut().0 {
        let upward = crate::lattice::upward_part([*x, *z].map(i16::from_le_bytes));
        *y = change(i16::from_le_bytes(*y), upward).to_le_bytes();
    }
}

/// The normals of free vertices.
pub(super) fn write_free(run: &[u8], writer: &mut Writer) {
    let mut normals = run.to_vec();
    change_y(&mut normals, i16::wrapping_sub);
    writer.run(filter::FREE_NORMALS, run.len());
    let (stride, width, lag) = (6, 2, 3);
    Words { stride, width, lag }.write_body(&normals, writer);
}

pub(super) fn read_free(reader: &mut Reader<'_>, run: &mut [u8]) -> Result<(), StoredError> {
    Words::read(reader, run)?;
    change_y(run, i16::wrapping_add);
    Ok(())
}
