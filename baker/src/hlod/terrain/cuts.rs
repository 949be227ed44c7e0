//! A cut patch as it is seen from above, so that a crater or a mound shows from afar too.

use openacre_mesh_core::stored::TerrainView;
use openacre_mesh_core::stored::lattice::{height_in_triangle, locate, round_height};

/// A sample that alone has moved, by no more than this many tolerances, is left where it was. From
/// afar it is a speck, and one spadeful would otherwise change a proxy at every level.
const LONE_TOLERANCES: f32 = 4.0;

/// Both lists are empty for a patch with no cut.
#[derive(Default)]
pub(super) struct FromAbove {
    /// For each sample, the height of the highest ground there, if a cut has moved that.
    pub(super) tops: Vec<Option<f32>>,
    /// For each sample, whether the square that starts there has free triangles but no corner that moved.
    pub(super) is_barely_cut: Vec<bool>,
}

impl FromAbove {
    pub(super) fn of(patch: &TerrainView<'_>, tolerance: f32) -> Self {
        if patch.free().triangles.is_empty() {
            return Self::default();
        }
        let (lines, heights) = ([patch.xs(), patch.zs()], patch.heights());
        let (width, count) = (patch.columns(), patch.vertex_count());
        let mut highest = vec![None::<f64>; heights.len()];
        let mut is_cut = vec![false; heights.len()];
        let triangles = patch.free().triangles.iter();
        for corners in triangles.filter(|it| it.iter().all(|&it| (it as usize) < count)) {
            let corners = corners.map(|it| patch.position(it));
            let along = [0, 2].map(|axis| corners.map(|it| it[axis]));
            let [column, row] =
                [0, 1].map(|axis| locate(lines[axis], along[axis].iter().sum::<f32>() / 3.0).0);
            is_cut[row * width + column] = true;
            let [columns, rows] = [0, 1].map(|axis| {
                let [a, b, c] = along[axis];
                let (low, high) = (a.min(b).min(c), a.max(b).max(c));
                lines[axis].partition_point(|&it| it < low)
                    ..lines[axis].partition_point(|&it| it <= high)
            });
            for (column, row) in rows.flat_map(|row| columns.clone().map(move |it| (it, row))) {
                let at = [lines[0][column], lines[1][row]].map(f64::from);
                let height = height_in_triangle(corners.map(|it| it.map(f64::from)), at);
                let top = &mut highest[row * width + column];
                *top = top.iter().copied().chain(height).reduce(f64::max);
            }
        }

        let shift = |sample: usize| {
            let top = highest.get(sample).copied().flatten();
            top.map_or(0.0, |it| (it as f32 - heights[sample]).abs())
        };
        let top = |sample: usize| {
            let neighbors = [
                sample.wrapping_sub(width),
                sample.wrapping_sub(1),
                sample + 1,
                sample + width,
            ];
            let is_alone = neighbors.into_iter().all(|it| shift(it) <= tolerance);
            let least = tolerance * if is_alone { LONE_TOLERANCES } else { 1.0 };
            let top = highest[sample].filter(|_| shift(sample) > least);
            top.map(|it| round_height(it) as f32)
        };
        let tops: Vec<_> = (0..heights.len()).map(top).collect();
        let is_barely_cut = |first: usize| {
            let corners = [first, first + 1, first + width, first + width + 1];
            is_cut[first] && corners.iter().all(|&it| tops[it].is_none())
        };
        Self {
            is_barely_cut: (0..heights.len()).map(is_barely_cut).collect(),
            tops,
        }
    }
}
