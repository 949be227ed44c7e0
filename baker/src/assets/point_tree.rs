//! The exact box round a model under any transform, without visiting most of its points.
//!
//! Each side of the box is the furthest point along one direction. Points sit in a k-d tree, and a
//! branch whose own box cannot beat the best so far is skipped.

use openacre_mesh_core::{Matrix, matrix};
use openacre_worldpart::Bounds;

use crate::cache::{Cached, Decoder, Encoder};
use crate::spill::{Column, Spill, SpillFile};

const LEAF_POINTS: usize = 16;

pub(crate) struct PointTree {
    points: Column<[f32; 3]>,
    /// The children of branch `n` are `2n + 1` and `2n + 2`, and each has half of its points.
    boxes: Column<[[f32; 3]; 2]>,
}

/// The transform for points that are measured from `centre`, given one for the source's.
pub(crate) fn about_centre(transform: &Matrix, centre: [f64; 3]) -> Matrix {
    let [x, y, z] = matrix::apply(transform, centre);
    [transform[0], transform[1], transform[2], [x, y, z, 1.0]]
}

impl PointTree {
    /// `points` is not empty.
    pub(crate) fn new(mut points: Vec<[f32; 3]>) -> Self {
        let mut boxes = vec![[[0.0; 3]; 2]; branches_for(points.len())];
        split(&mut points, 0, &mut boxes);
        Self {
            points: points.into(),
            boxes: boxes.into(),
        }
    }

    pub(crate) fn bounds(&self, transform: &Matrix) -> Bounds {
        let side = |axis: usize, sign: f64| {
            let direction = [0, 1, 2].map(|column| transform[column][axis] * sign);
            transform[3][axis] + sign * self.furthest(direction, 0, &self.points, f64::NEG_INFINITY)
        };
        Bounds {
            min: [0, 1, 2].map(|axis| side(axis, -1.0)),
            max: [0, 1, 2].map(|axis| side(axis, 1.0)),
        }
    }

    /// The distance of the furthest point from the origin.
    pub(crate) fn radius(&self) -> f32 {
        let lengths = self.points.iter().map(|&it| glam::Vec3::from(it).length());
        lengths.fold(0.0, f32::max)
    }

    fn furthest(&self, direction: [f64; 3], branch: usize, points: &[[f32; 3]], best: f64) -> f64 {
        if points.len() <= LEAF_POINTS {
            return points
                .iter()
                .fold(best, |best, &point| best.max(dot(direction, point)));
        }
        let (low, high) = points.split_at(points.len() / 2);
        let mut halves = [(2 * branch + 1, low), (2 * branch + 2, high)].map(|(child, points)| {
            let corner =
                [0, 1, 2].map(|axis| self.boxes[child][usize::from(direction[axis] > 0.0)][axis]);
            (dot(direction, corner), child, points)
        });
        if halves[0].0 < halves[1].0 {
            halves.swap(0, 1);
        }
        halves
            .into_iter()
            .fold(best, |best, (promise, child, points)| {
                if promise > best {
                    self.furthest(direction, child, points, best)
                } else {
                    best
                }
            })
    }
}

impl Spill for PointTree {
    fn spilled(&self, file: &mut SpillFile) -> Self {
        Self {
            points: self.points.spilled(file),
            boxes: self.boxes.spilled(file),
        }
    }
}

impl Cached for PointTree {
    fn encode(&self, out: &mut Encoder) {
        out.list(&self.points).list(&self.boxes);
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        let (points, boxes) = (Column::from(from.list()?), Column::from(from.list()?));
        (boxes.len() == branches_for(points.len())).then_some(Self { points, boxes })
    }
}

fn branches_for(points: usize) -> usize {
    2 * points.div_ceil(LEAF_POINTS).next_power_of_two() - 1
}

fn dot([a, b, c]: [f64; 3], point: [f32; 3]) -> f64 {
    let [x, y, z] = point.map(f64::from);
    a * x + b * y + c * z
}

fn split(points: &mut [[f32; 3]], branch: usize, boxes: &mut [[[f32; 3]; 2]]) {
    let widen = |[min, max]: [[f32; 3]; 2], point: &[f32; 3]| {
        [
            [0, 1, 2].map(|axis| min[axis].min(point[axis])),
            [0, 1, 2].map(|axis| max[axis].max(point[axis])),
        ]
    };
    let [min, max] = points.iter().fold([points[0]; 2], widen);
    boxes[branch] = [min, max];
    if points.len() > LEAF_POINTS {
        let longer = |a: usize, b: usize| {
            if max[b] - min[b] > max[a] - min[a] {
                b
            } else {
                a
            }
        };
        let (axis, middle) = (longer(longer(0, 1), 2), points.len() / 2);
        points.select_nth_unstable_by(middle, |a, b| a[axis].total_cmp(&b[axis]));
        let (low, high) = points.split_at_mut(middle);
        split(low, 2 * branch + 1, boxes);
        split(high, 2 * branch + 2, boxes);
    }
}

#[cfg(test)]
mod tests {
    use openacre_mesh_core::{self as mesh_core, matrix};

    use super::*;

    #[test]
    fn the_box_is_the_one_that_visiting_every_point_gives() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut signed = || random.f64() * 20.0 - 10.0;
            let points: Vec<_> = (0..=seed * 3)
                .map(|_| [(); 3].map(|()| signed() as f32))
                .collect();
            let transform = matrix::compose(
                [(); 3].map(|()| signed()),
                [(); 4].map(|()| signed()),
                [(); 3].map(|()| signed()),
            );
            let moved = points
                .iter()
                .map(|point| matrix::apply(&transform, point.map(f64::from)));
            let expected = mesh_core::Bounds::of_points(moved).unwrap();
            let found = PointTree::new(points).bounds(&transform);
            let errors = [found.min, found.max]
                .concat()
                .into_iter()
                .zip([expected.min, expected.max].concat());
            assert!(
                errors.into_iter().all(|(a, b)| (a - b).abs() < 1e-9),
                "seed {seed}"
            );
        }
    }
}
