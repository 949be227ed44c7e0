//! Takes vertices from a model's space to the camera's, where the layers move them.

use openacre_mesh_core::{Matrix, matrix};

use crate::deform::dual::{self, Dual};
use crate::deform::real::{dot, scaled, sum};
use crate::deform::vertices::Rest;
use crate::deform::{Real, WorldPoint};

/// A vertex's place and weight, and its offset so far.
#[derive(Clone, Copy)]
pub(super) struct Moving<R> {
    pub(super) rest: Rest<R>,
    pub(super) offset: [R; 3],
}

/// A vertex with its slopes, as plain numbers: the value, then each slope.
pub(super) type Bending<R> = [Moving<R>; 3];

impl<R: Real> Moving<R> {
    #[inline(always)]
    pub(super) fn moved(&self) -> [R; 3] {
        sum([self.rest[0], self.rest[1], self.rest[2]], self.offset)
    }
}

/// From a model's space to the camera's.
#[derive(Clone, Copy)]
pub(super) struct Placing {
    pub(super) columns: [[f32; 3]; 4],
    /// -1 if it mirrors.
    facing: f32,
}

impl Placing {
    pub(super) fn new(placement: &Matrix, camera: WorldPoint) -> Self {
        let [x, y, z, origin] = placement.map(|[x, y, z, _]| [x, y, z]);
        let [x, y, z] = [x, y, z].map(|axis| axis.map(|it| it as f32));
        let facing = if matrix::mirrors(placement) {
            -1.0
        } else {
            1.0
        };
        Self {
            columns: [x, y, z, WorldPoint(origin).seen_from(camera).0],
            facing,
        }
    }

    /// `origin` is 1 for a point, and 0 for a tangent.
    #[inline(always)]
    pub(super) fn apply<R: Real>(&self, rest: &Rest<R>, origin: f32) -> Moving<R> {
        let (mut placed, [x, y, z, shift]) = (*rest, self.columns);
        // A sum with -0 is left out.
        let shift = if origin == 0.0 { [-0.0; 3] } else { shift };
        placed[0] = dot(
            [rest[0], rest[1], rest[2]],
            [R::of(x[0]), R::of(y[0]), R::of(z[0])],
        ) + R::of(shift[0]);
        placed[1] = dot(
            [rest[0], rest[1], rest[2]],
            [R::of(x[1]), R::of(y[1]), R::of(z[1])],
        ) + R::of(shift[1]);
        placed[2] = dot(
            [rest[0], rest[1], rest[2]],
            [R::of(x[2]), R::of(y[2]), R::of(z[2])],
        ) + R::of(shift[2]);
        Moving {
            rest: placed,
            offset: [R::of(0.0); 3],
        }
    }

    #[inline(always)]
    pub(super) fn normal<R: Real>(&self, [_, along, across]: &Bending<R>) -> [R; 3] {
        let (along, across, zero) = (along.moved(), across.moved(), R::of(0.0));
        let tangents = [
            Dual::varying(zero, along[0], across[0]),
            Dual::varying(zero, along[1], across[1]),
            Dual::varying(zero, along[2], across[2]),
        ];
        scaled(dual::normal(tangents), R::of(self.facing))
    }
}
