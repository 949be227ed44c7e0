//! The pass that moves vertices with their slopes, and so gives normals too.

use multiversion::multiversion;

use super::batch::{Columns, interleave, one_vector_at_a_time, put};
use super::placing::{Bending, Placing};
use crate::deform::dual::Dual;
use crate::deform::real::{LANES, Lanes, sum};
use crate::deform::vertices::Rest;
use crate::deform::{Deformer, Frame, Real, Vertices};
use crate::prefetch::prefetch;

/// Vectors in a batch of this pass. Each asks for 21 cache lines, so a longer batch would ask for more
/// than a core can wait for at once, and then leave memory idle while the layers run.
const BATCH: usize = 2;
/// How many vectors ahead memory is asked for.
const AHEAD: usize = 6;

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(super) fn bend_all(
    frame: &Frame,
    placing: &Placing,
    vertices: &Vertices,
    first: usize,
    out: [&mut [[f32; 3]]; 3],
) {
    let (mut batch, count) = (
        [[placing.apply(&Rest::<Lanes>::default(), 0.0); 3]; BATCH],
        out[0].len(),
    );
    let (mut columns, mut out) = ([Columns::default(); 3], out);
    for start in (0..count).step_by(BATCH * LANES) {
        let batch = &mut batch[..(count - start).div_ceil(LANES).min(BATCH)];
        for (bending, run) in batch.iter_mut().zip((first + start) / LANES..) {
            one_vector_at_a_time();
            prefetch(vertices.points.as_ptr().wrapping_add(run + AHEAD));
            prefetch(vertices.tangents.as_ptr().wrapping_add(run + AHEAD));
            for out in &out {
                let runs = out.as_ptr().cast::<[[f32; 3]; LANES]>();
                prefetch(runs.wrapping_add(run - first / LANES + AHEAD));
            }
            let [along, across] = &vertices.tangents[run];
            *bending = [
                placing.apply(&vertices.points[run], 1.0),
                placing.apply(along, 0.0),
                placing.apply(across, 0.0),
            ];
        }
        frame
            .active
            .iter()
            .for_each(|(routines, given)| (routines.bend)(given, batch));
        for (run, bending) in batch.iter().enumerate() {
            one_vector_at_a_time();
            put(&mut columns[0], run, bending[0].moved());
            put(&mut columns[1], run, placing.normal(bending));
            put(&mut columns[2], run, bending[0].offset);
        }
        for (columns, out) in columns.iter().zip(&mut out) {
            interleave(columns, &mut out[start..count.min(start + BATCH * LANES)]);
        }
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(super) fn bend_batch<D: Deformer>(given: &[f32], batch: &mut [Bending<Lanes>]) {
    for vertex in batch {
        one_vector_at_a_time();
        bend::<D, Lanes>(given, vertex);
    }
}

#[inline(always)]
fn with_slopes<R: Real>([value, along, across]: &Bending<R>, column: usize) -> Dual<R> {
    Dual::varying(value.rest[column], along.rest[column], across.rest[column])
}

#[inline(always)]
pub(super) fn bend<D: Deformer, R: Real>(given: &[f32], vertex: &mut Bending<R>) {
    let at = [
        with_slopes(vertex, 0),
        with_slopes(vertex, 1),
        with_slopes(vertex, 2),
    ];
    let [x, y, z] = D::offset(given, at, with_slopes(vertex, 3));
    vertex[0].offset = sum(vertex[0].offset, [x.value, y.value, z.value]);
    let (x, y, z) = (x.slopes(), y.slopes(), z.slopes());
    vertex[1].offset = sum(vertex[1].offset, [x[0], y[0], z[0]]);
    vertex[2].offset = sum(vertex[2].offset, [x[1], y[1], z[1]]);
}
