//! The pass that moves positions alone.

use multiversion::multiversion;

use super::Routines;
use super::batch::{AHEAD, BATCH, Columns, interleave, one_vector_at_a_time, put};
use super::placing::Placing;
use crate::Error;
use crate::deform::real::{LANES, Lanes, sum};
use crate::deform::vertices::Rest;
use crate::deform::{Deformer, Frame, Moment, Parameters, Real};
use crate::prefetch::prefetch;

pub(super) fn shift_all(
    frame: &Frame,
    placing: &Placing,
    points: &[Rest<Lanes>],
    positions: &mut [[f32; 3]],
) {
    let (mut columns, still) = (Columns::default(), [(Routines::of::<Still>(), Vec::new())]);
    let layers = match &frame.active[..] {
        [] => &still,
        active => active,
    };
    for (points, positions) in points
        .chunks(BATCH)
        .zip(positions.chunks_mut(BATCH * LANES))
    {
        for (place, (routines, given)) in layers.iter().enumerate() {
            let shift = Shift {
                given,
                placing,
                points,
                out: positions.as_ptr().cast(),
                is_first: place == 0,
                is_last: place + 1 == layers.len(),
            };
            (routines.shift)(&shift, &mut columns);
        }
        interleave(&columns, positions);
    }
}

/// One layer's turn at a batch of positions.
pub(super) struct Shift<'a> {
    given: &'a [f32],
    placing: &'a Placing,
    points: &'a [Rest<Lanes>],
    /// Only to prefetch.
    out: *const [[f32; 3]; LANES],
    /// The first layer starts the offsets, and the last turns them into positions.
    is_first: bool,
    is_last: bool,
}

/// Each layer places the points anew, which costs less than storing and loading them.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(super) fn shift_batch<D: Deformer>(shift: &Shift<'_>, columns: &mut Columns) {
    for (run, point) in shift.points.iter().enumerate().take(BATCH) {
        one_vector_at_a_time();
        prefetch(std::ptr::from_ref(point).wrapping_add(AHEAD));
        prefetch(shift.out.wrapping_add(run + AHEAD));
        let mut moving = shift.placing.apply(point, 1.0);
        if !shift.is_first {
            moving.offset = [columns[0][run], columns[1][run], columns[2][run]];
        }
        let [x, y, z, weight] = moving.rest;
        moving.offset = sum(moving.offset, D::offset(shift.given, [x, y, z], weight));
        if shift.is_last {
            put(columns, run, moving.moved())
        } else {
            put(columns, run, moving.offset)
        }
    }
}

/// Stands in for the layers of a frame in which nothing moves.
struct Still;

impl Deformer for Still {
    const PARAMETERS: usize = 0;

    fn prepare(&self, _: Moment, _: &mut Vec<f32>) -> Result<f64, Error> {
        Ok(0.0)
    }

    #[inline(always)]
    fn offset<R: Real>(_: impl Parameters<R>, _: [R; 3], _: R) -> [R; 3] {
        [R::of(0.0); 3]
    }
}
