//! The samples of one cell, while roads and water change them.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::DVec2;
use openacre_foliage::Area;
use rayon::prelude::*;

use super::line::{Nearest, Segment};
use crate::error::Fault;
use crate::terrain::{EditedCell, Mark, Marks, Span, Terrain};

/// Over all the segments of one table, about a minute's work.
const MAX_SAMPLES: f64 = 1e10;

pub(super) struct Patch {
    /// Each column's x, and each row's z.
    pub(super) lines: [Vec<f64>; 2],
    /// In metres, row by row.
    pub(super) heights: Vec<f64>,
    pub(super) marks: Vec<Mark>,
    /// As [`EditedCell::paint`].
    paint: Vec<f32>,
    layer_count: usize,
}

/// The sides of a cutting or an embankment.
#[derive(Clone, Copy)]
pub(super) struct Banks {
    rise: f64,
    pub(super) width: f64,
}

impl Banks {
    pub(super) fn new(degrees: f64, width: f64) -> Self {
        let rise = libm::tan(degrees.to_radians());
        Self { rise, width }
    }

    /// How far the ground may be above or below their foot, this far from it. They steepen towards their
    /// end, so that they meet even a hillside that is steeper than they are.
    pub(super) fn height(self, distance: f64) -> f64 {
        let share = distance / self.width;
        match distance {
            ..=0.0 => 0.0,
            _ if share < 1.0 => self.rise * distance / (1.0 - share * share * share),
            _ => f64::INFINITY,
        }
    }
}

/// Samples this far beyond an edge are levelled too, so that every triangle within it is.
pub(super) fn verge(terrain: &Terrain<'_>) -> f64 {
    DVec2::from(terrain.axes.each_ref().map(|it| it.spacing)).length()
}

/// The ground's y, or beyond the terrain that of its edge.
pub(super) fn ground_at(terrain: &Terrain<'_>, at: DVec2) -> f64 {
    let Area { min, max } = terrain.extent();
    let at = at.clamp(min.into(), max.into());
    terrain
        .height_at(at.x, at.y)
        .unwrap_or(terrain.height_offset)
}

/// The paint layer with this name.
pub(super) fn layer_named(
    terrain: &Terrain<'_>,
    name: Option<&str>,
) -> Result<Option<usize>, Fault> {
    let names = || terrain.layers.iter().map(|it| it.name);
    let find = |name| {
        names().position(|it| it == name).ok_or_else(|| {
            let known = Vec::from_iter(names());
            Fault::new(
                "paint",
                format!("no [[terrain.paint]] is named {name:?}; the world has {known:?}"),
            )
        })
    };
    name.map(find).transpose()
}

/// Refuses lines whose banks would cover the same samples too many times over.
pub(super) fn check_work(
    terrain: &Terrain<'_>,
    areas: impl Iterator<Item = Area>,
) -> Result<(), Fault> {
    let (extent, [across, down]) = (terrain.extent(), &terrain.axes);
    let sizes = areas
        .filter_map(|it| it.overlap(&extent))
        .map(|it| it.size());
    let (count, square_metres) =
        sizes.fold((0, 0.0), |(count, sum), [x, z]| (count + 1, sum + x * z));
    if count == 0 {
        let Area { min, max } = extent;
        let message = format!("it misses the terrain, whose x and z run from {min:?} to {max:?}");
        return Err(Fault::new("", message));
    }
    if square_metres / (across.spacing * down.spacing) > MAX_SAMPLES {
        return Err(Fault::new(
            "width",
            "with its banks it is too wide for a terrain this fine",
        ));
    }
    Ok(())
}

impl Patch {
    pub(super) fn read(terrain: &Terrain<'_>, spans: [&Span; 2]) -> Self {
        let lines = [0, 1].map(|it| {
            Vec::from_iter(
                spans[it]
                    .samples()
                    .map(|at| terrain.axes[it].coordinate(at)),
            )
        });
        let mut stored = vec![0.0; lines[0].len() * lines[1].len()];
        for (row, out) in spans[1]
            .samples()
            .zip(stored.chunks_exact_mut(lines[0].len()))
        {
            terrain.heights.read_row(row, spans[0].squares.start, out);
        }
        let square = spans.map(|it| it.cell);
        let marks = terrain.shaping.marks.get(&square);
        Self {
            heights: stored.iter().map(|&it| terrain.height_of(it)).collect(),
            marks: (0..stored.len())
                .map(|it| marks.map_or(Mark::NONE, |marks| marks.at(it)))
                .collect(),
            paint: (terrain.shaping.cells.0.get(&square))
                .map_or(Vec::new(), |it| it.paint.to_vec()),
            layer_count: terrain.layers.len(),
            lines,
        }
    }

    /// Visits the samples within `reach` of a segment's width, and some more.
    pub(super) fn each_near(
        &self,
        segment: &Segment,
        reach: f64,
        mut visit: impl FnMut(usize, Nearest),
    ) {
        let Area { min, max } = segment.area().grown(reach);
        let [columns, rows] = [0, 1].map(|axis| {
            let line = &self.lines[axis];
            line.partition_point(|&it| it < min[axis])..line.partition_point(|&it| it <= max[axis])
        });
        for row in rows {
            for column in columns.clone() {
                let at = DVec2::new(self.lines[0][column], self.lines[1][row]);
                visit(row * self.lines[0].len() + column, segment.nearest(at));
            }
        }
    }

    /// Each sample within `reach` of the width of these segments, with how it lies to the nearest.
    pub(super) fn nearest_of<'s>(
        &self,
        segments: impl Iterator<Item = &'s Segment>,
        reach: f64,
    ) -> Vec<(usize, Nearest)> {
        let mut all = vec![None::<Nearest>; self.heights.len()];
        for segment in segments {
            self.each_near(segment, reach, |sample, it| {
                if it.distance <= it.half_width + reach
                    && all[sample].is_none_or(|best| it.distance < best.distance)
                {
                    all[sample] = Some(it);
                }
            });
        }
        (all.into_iter()
            .enumerate()
            .filter_map(|(sample, it)| Some((sample, it?))))
        .collect()
    }

    /// Covers a sample as far as it is within a line's width. The edge fades over one sample.
    pub(super) fn paint(&mut self, sample: usize, layer: Option<usize>, line: Nearest) {
        let spacing = self.lines[0][1] - self.lines[0][0];
        let share = ((line.half_width - line.distance) / spacing + 0.5).min(1.0) as f32;
        let (Some(layer), width) = (layer.filter(|_| share > 0.0), 1 + self.layer_count) else {
            return;
        };
        if self.paint.is_empty() {
            self.paint = (0..self.heights.len() * width)
                .map(|it| f32::from(it % width == 0))
                .collect();
        }
        let paint = &mut self.paint[sample * width..][..width];
        paint.iter_mut().for_each(|it| *it *= 1.0 - share);
        paint[1 + layer] += share;
    }
}

/// Runs `change` on each cell that any of `items` touches, with those in order. It must give a sample on a
/// border the same values in each of its cells.
pub(super) fn change_cells<T: Sync>(
    terrain: &mut Terrain<'_>,
    items: &[(Area, T)],
    change: impl Fn(&mut Patch, &[&T]) + Sync,
) {
    let mut cells = BTreeMap::<_, Vec<_>>::new();
    for (area, item) in items
        .iter()
        .filter(|it| it.0.overlap(&terrain.extent()).is_some())
    {
        let [columns, rows] = [0, 1].map(|it| {
            let axis = &terrain.axes[it];
            axis.spans_over(&axis.squares_round(area.min[it], area.max[it]).samples())
        });
        for (across, down) in rows
            .iter()
            .flat_map(|z| columns.iter().map(move |x| (x, z)))
        {
            cells
                .entry([down.cell, across.cell])
                .or_default()
                .push(item);
        }
    }
    // A batch at a time, so that a sea does not hold all the terrain twice.
    let (cells, before) = (Vec::from_iter(cells), terrain.clone());
    for batch in cells.chunks(256) {
        let changed = |([z, x], items): &([i32; 2], Vec<&T>)| {
            let spans = [before.axes[0].span(*x)?, before.axes[1].span(*z)?];
            let mut patch = Patch::read(&before, spans);
            let old = patch.heights.clone();
            change(&mut patch, items);
            Some((spans, old, patch))
        };
        for (spans, old, patch) in batch.par_iter().filter_map(changed).collect::<Vec<_>>() {
            write(terrain, spans, &old, patch);
        }
    }
}

fn write(terrain: &mut Terrain<'_>, spans: [&Span; 2], old: &[f64], patch: Patch) {
    let (square, width) = (spans.map(|it| it.cell), patch.lines[0].len());
    let mut stored = vec![0.0; width];
    for (row, (old, new)) in spans[1]
        .samples()
        .zip(old.chunks(width).zip(patch.heights.chunks(width)))
    {
        if old != new {
            terrain
                .heights
                .read_row(row, spans[0].squares.start, &mut stored);
            for (value, (_, new)) in stored
                .iter_mut()
                .zip(old.iter().zip(new))
                .filter(|(_, it)| it.0 != it.1)
            {
                *value = ((new - terrain.height_offset) / terrain.height_scale) as f32;
            }
            terrain.write_samples([spans[0].squares.start, row], width, &stored);
        }
    }
    let shaping = Arc::make_mut(&mut terrain.shaping);
    let is_sculpted = old != patch.heights
        || shaping
            .cells
            .0
            .get(&square)
            .is_some_and(|it| it.is_sculpted);
    if is_sculpted || !patch.paint.is_empty() {
        let cell = EditedCell {
            is_sculpted,
            paint: patch.paint.into(),
            cut: None,
        };
        shaping.cells.0.insert(square, cell.into());
    }
    shaping
        .marks
        .extend(Marks::of(patch.marks).map(|it| (square, it)));
}
