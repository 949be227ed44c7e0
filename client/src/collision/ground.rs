//! A cell's heightfield, in patches of a few squares.

use std::ops::Range;

use glam::{DVec2, DVec3, USizeVec2, Vec2, Vec3A, Vec3Swizzles, Vec4};
use openacre_mesh_core::stored::CollisionView;

use super::sweep::{Sweep, Touch};
use super::tree::Extent;

/// Squares along a patch's side.
const SIDE: usize = 8;
/// Metres by which a square is taken to be larger, for rounding's sake.
const SLACK: f64 = 1e-4;

#[derive(Clone, Copy)]
pub(super) struct Ground {
    min: DVec2,
    step: DVec2,
    squares: USizeVec2,
}

impl Ground {
    pub(super) fn of(collision: &CollisionView<'_>) -> Option<Self> {
        let ground = collision.ground()?;
        let [min, max] = [ground.min, ground.max].map(|it| Vec2::from(it).as_dvec2());
        let squares = USizeVec2::from(ground.samples.map(|it| it as usize - 1));
        let step = (max - min) / squares.as_dvec2();
        Some(Self { min, step, squares })
    }

    /// The columns and the rows of a patch's squares.
    fn squares_of(&self, patch: usize) -> [Range<usize>; 2] {
        let across = self.squares.x.div_ceil(SIDE);
        let first = USizeVec2::new(patch % across, patch / across) * SIDE;
        let end = (first + SIDE).min(self.squares);
        [first.x..end.x, first.y..end.y]
    }

    pub(super) fn patches(&self, heights: &[f32]) -> impl Iterator<Item = Extent> {
        let count = self.squares.map(|it| it.div_ceil(SIDE)).element_product();
        (0..count).map(move |patch| {
            let [columns, rows] = self.squares_of(patch);
            let (mut low, mut high) = (Vec4::INFINITY, Vec4::NEG_INFINITY);
            for row in rows.start..=rows.end {
                let own = &heights[row * (self.squares.x + 1)..][columns.start..=columns.end];
                let (fours, rest) = own.as_chunks();
                let fours = fours.iter().map(|&it| Vec4::from(it));
                for it in fours.chain(rest.iter().map(|&it| Vec4::splat(it))) {
                    (low, high) = (low.min(it), high.max(it));
                }
            }
            let corner = |column, row, height| {
                let at = (self.min + self.step * USizeVec2::new(column, row).as_dvec2()).as_vec2();
                Vec3A::new(at.x, height, at.y)
            };
            Extent {
                min: corner(columns.start, rows.start, low.min_element()),
                max: corner(columns.end, rows.end, high.max_element()),
            }
        })
    }

    pub(super) fn cast(
        &self,
        collision: &CollisionView<'_>,
        patch: usize,
        sweep: &Sweep,
        mut limit: f64,
    ) -> Option<Touch> {
        let reach = sweep.radius + SLACK;
        // In squares.
        let (origin, margin) = (
            (sweep.origin.xz() - self.min) / self.step,
            reach / self.step,
        );
        let direction = sweep.direction.xz() / self.step;
        let inverse = (direction.abs().max(DVec2::splat(1e-30)).recip()).copysign(direction);
        // The part of a span of distances in which the sphere is over these columns or rows.
        let clip = |[from, to]: [f64; 2], axis: usize, squares: Range<usize>| {
            let ends = [
                squares.start as f64 - margin[axis],
                squares.end as f64 + margin[axis],
            ];
            let [a, b] = ends.map(|it| (it - origin[axis]) * inverse[axis]);
            [from.max(a.min(b)), to.min(a.max(b))]
        };
        // Those of these columns or rows that it is over in such a span.
        let under = |span: [f64; 2], axis: usize, squares: &Range<usize>| {
            let [a, b] = span.map(|it| origin[axis] + direction[axis] * it);
            let (first, end) = (a.min(b) - margin[axis], a.max(b) + margin[axis] + 1.0);
            (first as usize).max(squares.start)..(end as usize).min(squares.end)
        };
        let ([columns, rows], heights) = (self.squares_of(patch), collision.heights());
        let span = clip(clip([0.0, limit], 0, columns.clone()), 1, rows.clone());
        let mut first = None;
        for row in under(span, 1, &rows) {
            let span = clip(span, 1, row..row + 1);
            for column in under(span, 0, &columns) {
                let (at, width) = (row * (self.squares.x + 1) + column, self.squares.x + 1);
                let corners = [at, at + 1, at + width, at + width + 1].map(|it| heights[it]);
                let span = clip(span, 0, column..column + 1);
                let [a, b] = span.map(|it| sweep.origin.y + sweep.direction.y * it);
                if a.min(b) - reach > f64::from(Vec4::from(corners).max_element())
                    || a.max(b) + reach < f64::from(Vec4::from(corners).min_element())
                    || collision.is_hole(column, row)
                {
                    continue;
                }
                let [a, b, c, d] = [0, 1, 2, 3].map(|corner| {
                    let sample = USizeVec2::new(column + corner % 2, row + corner / 2);
                    let at = self.min + self.step * sample.as_dvec2();
                    DVec3::new(at.x, corners[corner].into(), at.y)
                });
                for triangle in [[a, c, b], [b, c, d]] {
                    if let Some(touch) = sweep.triangle(triangle, limit) {
                        (first, limit) = (Some(touch), touch.distance);
                    }
                }
            }
        }
        first
    }
}
