//! A batch of vertices: as many as stay in the first-level cache, and how they get in and out.

use multiversion::multiversion;

use crate::deform::real::Lanes;

/// Vectors in a batch.
pub(super) const BATCH: usize = 8;
/// How many vectors ahead memory is asked for.
pub(super) const AHEAD: usize = 12;

/// A batch's x, y and z.
pub(super) type Columns = [[Lanes; BATCH]; 3];

#[inline(always)]
pub(super) fn put(columns: &mut Columns, run: usize, [x, y, z]: [Lanes; 3]) {
    (columns[0][run], columns[1][run], columns[2][run]) = (x, y, z);
}

/// Writes as many vertices as `out` has room for. A loop this long, with three loads and one store,
/// compiles to shuffles; an unrolled one would move a number at a time.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(super) fn interleave(columns: &Columns, out: &mut [[f32; 3]]) {
    let [x, y, z] = columns
        .each_ref()
        .map(|it| bytemuck::cast_slice::<Lanes, f32>(it));
    for (((out, &x), &y), &z) in out.iter_mut().zip(x).zip(y).zip(z) {
        *out = [x, y, z];
    }
}

/// Emits nothing. Without it the compiler vectorises across a loop's turns, with gathers, and no
/// longer within each.
#[inline(always)]
pub(super) fn one_vector_at_a_time() {
    std::hint::black_box(());
}
