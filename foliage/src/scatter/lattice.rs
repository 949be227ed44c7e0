//! Values on a lattice through the world's origin: water flow, and depth within a stand. A node's
//! value does not depend on the area that was asked for, so areas agree.

use super::Surface;
use crate::Area;

/// Water is followed for this many steps.
const FLOW_STEPS: usize = 8;
/// With one step to find the way down and one to interpolate, flow reads this many steps away.
const FLOW_STEPS_IN_REACH: f64 = FLOW_STEPS as f64 + 2.0;
/// A stream bed drains this many nodes or more.
const FULL_FLOW: f32 = 64.0;
const STAND_STEPS: usize = 4;
/// How far depth within a stand reads, in units of that depth.
pub(super) const STAND_REACH: f64 = (STAND_STEPS + 1) as f64 / STAND_STEPS as f64;

pub(super) struct Lattice {
    step: f64,
    first: [i64; 2],
    columns: usize,
    values: Vec<f32>,
}

impl Lattice {
    /// Covers `area`, and `margin` more nodes on each side.
    fn round(area: Area, step: f64, margin: usize) -> Self {
        let first = area
            .min
            .map(|at| (at / step).floor() as i64 - margin as i64);
        let [columns, rows] = [0, 1].map(|axis| {
            ((area.max[axis] / step).floor() as i64 - first[axis]) as usize + 2 + margin
        });
        Self {
            step,
            first,
            columns,
            values: vec![0.0; columns * rows],
        }
    }

    fn places(&self) -> impl Iterator<Item = [f64; 2]> {
        (0..self.values.len()).map(|node| {
            let place = [node % self.columns, node / self.columns];
            [0, 1].map(|axis| (self.first[axis] + place[axis] as i64) as f64 * self.step)
        })
    }

    /// Each node that is at least `margin` from the border.
    fn inner(&self, margin: usize) -> impl Iterator<Item = usize> + use<> {
        let (columns, rows) = (self.columns, self.values.len() / self.columns);
        (margin..rows - margin)
            .flat_map(move |row| row * columns + margin..(row + 1) * columns - margin)
    }

    /// The offset and distance of each node within `steps` along both axes.
    fn neighbours(&self, steps: usize) -> Vec<(isize, f64)> {
        let range = || -(steps as isize)..=steps as isize;
        let square = range().flat_map(|z| range().map(move |x| (x, z)));
        square
            .map(|(x, z)| {
                (
                    z * self.columns as isize + x,
                    ((x * x + z * z) as f64).sqrt(),
                )
            })
            .collect()
    }

    /// A drop from each node runs down the steepest way, and is counted where it passes.
    pub(super) fn flow(surface: &dyn Surface, area: Area, reach: f64) -> Self {
        let mut lattice = Self::round(area, reach / FLOW_STEPS_IN_REACH, FLOW_STEPS + 1);
        let heights: Vec<_> = lattice
            .places()
            .map(|at| surface.height(at).unwrap_or(f64::NAN))
            .collect();
        let (neighbours, mut below) = (lattice.neighbours(1), vec![None; heights.len()]);
        for node in lattice.inner(1) {
            let mut steepest = 0.0;
            for &(offset, distance) in &neighbours {
                let next = node.wrapping_add_signed(offset);
                let fall = (heights[node] - heights[next]) / distance;
                if fall > steepest {
                    (steepest, below[node]) = (fall, Some(next));
                }
            }
        }
        for &start in &below {
            for node in std::iter::successors(start, |&node| below[node]).take(FLOW_STEPS) {
                lattice.values[node] = (lattice.values[node] + 1.0 / FULL_FLOW).min(1.0);
            }
        }
        lattice
    }

    /// From 0 where `is_stand` ends to 1 at `depth` inside it.
    pub(super) fn age(area: Area, depth: f64, is_stand: impl Fn([f64; 2]) -> bool) -> Self {
        let mut lattice = Self::round(area, depth / STAND_STEPS as f64, STAND_STEPS);
        let inside: Vec<_> = lattice.places().map(is_stand).collect();
        let mut neighbours = lattice.neighbours(STAND_STEPS);
        neighbours.retain(|it| it.1 < STAND_STEPS as f64 + 0.5);
        neighbours.sort_by(|a, b| a.1.total_cmp(&b.1));
        for node in lattice.inner(STAND_STEPS) {
            let outside = neighbours
                .iter()
                .find(|it| !inside[node.wrapping_add_signed(it.0)]);
            // The edge lies half a step short of the first node beyond it, on average.
            lattice.values[node] = outside.map_or(1.0, |it| {
                ((it.1 - 0.5).max(0.0) / STAND_STEPS as f64) as f32
            });
        }
        lattice
    }

    /// At a point of the area that it was made for.
    pub(super) fn at(&self, at: [f64; 2]) -> f32 {
        let [(column, across), (row, down)] = [0, 1].map(|axis| {
            let along = at[axis] / self.step;
            (
                (along.floor() as i64 - self.first[axis]) as usize,
                (along - along.floor()) as f32,
            )
        });
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        let along = |row: usize| {
            mix(
                self.values[row * self.columns + column],
                self.values[row * self.columns + column + 1],
                across,
            )
        };
        mix(along(row), along(row + 1), down)
    }
}
