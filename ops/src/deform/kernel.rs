//! Deforms vertices on the CPU. A batch is placed, passed through each layer and written out while it
//! is in the first-level cache. Each stage is compiled for several vector widths, and the widest that
//! the processor has is chosen at run time.

use multiversion::multiversion;
use openacre_mesh_core::{Matrix, matrix};

use super::dual::{self, Dual};
use super::real::{LANES, Lanes, dot, scaled, sum};
use super::shader::{Symbol, Uniforms};
use super::vertices::Rest;
use super::{CameraPoint, Deformer, Frame, Moment, Parameters, Real, Vertices, WorldPoint};
use crate::Error;

/// Vectors in a batch.
const BATCH: usize = 8;
/// How many vectors ahead memory is asked for.
const AHEAD: usize = 12;
/// Fewer vertices than this are not worth handing to another thread.
const TASK: usize = 256 * BATCH * LANES;

/// Where the vertices are now. Reuse one, and nothing is allocated.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Deformed {
    /// Their places.
    pub positions: Vec<CameraPoint>,
    /// The unit normals of the moved surface, along the world's axes.
    pub normals: Vec<[f32; 3]>,
    /// How far each has moved, to shade by.
    pub offsets: Vec<[f32; 3]>,
}

/// A vertex's place and weight, and its offset so far.
#[derive(Clone, Copy)]
struct Moving<R> {
    rest: Rest<R>,
    offset: [R; 3],
}

/// A vertex with its slopes, as plain numbers: the value, then each slope.
type Bending<R> = [Moving<R>; 3];

type Traced<'a> = [Dual<Symbol<'a>>; 3];

/// One layer's arithmetic, in each form that it runs in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Routines {
    pub(super) parameters: usize,
    shift: fn(&Shift<'_>, &mut Columns),
    bend: fn(&[f32], &mut [Bending<Lanes>]),
    bend_one: fn(&[f32], &mut Bending<f32>),
    pub(super) trace: for<'a> fn(Uniforms<'a>, Traced<'a>, Dual<Symbol<'a>>) -> Traced<'a>,
}

impl Routines {
    pub(super) fn of<D: Deformer>() -> Self {
        Self {
            parameters: D::PARAMETERS,
            shift: shift_batch::<D>,
            bend: bend_batch::<D>,
            bend_one: bend::<D, f32>,
            trace: |given, at, weight| D::offset(given, at, weight),
        }
    }
}

/// One layer's turn at a batch of positions.
struct Shift<'a> {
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
fn shift_batch<D: Deformer>(shift: &Shift<'_>, columns: &mut Columns) {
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
        match shift.is_last {
            true => put(columns, run, moving.moved()),
            false => put(columns, run, moving.offset),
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

/// Starts fetching a value that need not exist. Without this, memory rests while a batch is worked on.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch<T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE, and a prefetch never faults, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(value.cast::<i8>().wrapping_add(offset)) }
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn bend_batch<D: Deformer>(given: &[f32], batch: &mut [Bending<Lanes>]) {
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
fn bend<D: Deformer, R: Real>(given: &[f32], vertex: &mut Bending<R>) {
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

/// From a model's space to the camera's.
#[derive(Clone, Copy)]
struct Placing {
    columns: [[f32; 3]; 4],
    /// -1 if it mirrors.
    facing: f32,
}

impl Placing {
    fn new(placement: &Matrix, camera: WorldPoint) -> Self {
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
    fn apply<R: Real>(&self, rest: &Rest<R>, origin: f32) -> Moving<R> {
        let (mut placed, [x, y, z, shift]) = (*rest, &self.columns);
        placed[0] = dot(
            [rest[0], rest[1], rest[2]],
            [R::of(x[0]), R::of(y[0]), R::of(z[0])],
        ) + R::of(shift[0] * origin);
        placed[1] = dot(
            [rest[0], rest[1], rest[2]],
            [R::of(x[1]), R::of(y[1]), R::of(z[1])],
        ) + R::of(shift[1] * origin);
        placed[2] = dot(
            [rest[0], rest[1], rest[2]],
            [R::of(x[2]), R::of(y[2]), R::of(z[2])],
        ) + R::of(shift[2] * origin);
        Moving {
            rest: placed,
            offset: [R::of(0.0); 3],
        }
    }

    #[inline(always)]
    fn normal<R: Real>(&self, [_, along, across]: &Bending<R>) -> [R; 3] {
        let (along, across, zero) = (along.moved(), across.moved(), R::of(0.0));
        let tangents = [
            Dual::varying(zero, along[0], across[0]),
            Dual::varying(zero, along[1], across[1]),
            Dual::varying(zero, along[2], across[2]),
        ];
        scaled(dual::normal(tangents), R::of(self.facing))
    }
}

impl<R: Real> Moving<R> {
    #[inline(always)]
    fn moved(&self) -> [R; 3] {
        sum([self.rest[0], self.rest[1], self.rest[2]], self.offset)
    }
}

/// Emits nothing. Without it the compiler vectorises across a loop's turns, with gathers, and no
/// longer within each.
#[inline(always)]
fn one_vector_at_a_time() {
    std::hint::black_box(());
}

/// A batch's x, y and z.
type Columns = [[Lanes; BATCH]; 3];

#[inline(always)]
fn put(columns: &mut Columns, run: usize, [x, y, z]: [Lanes; 3]) {
    (columns[0][run], columns[1][run], columns[2][run]) = (x, y, z);
}

/// Writes as many vertices as `out` has room for. A loop this long, with three loads and one store,
/// compiles to shuffles; an unrolled one would move a number at a time.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn interleave(columns: &Columns, out: &mut [[f32; 3]]) {
    let [x, y, z] = columns
        .each_ref()
        .map(|it| bytemuck::cast_slice::<Lanes, f32>(it));
    for (((out, &x), &y), &z) in out.iter_mut().zip(x).zip(y).zip(z) {
        *out = [x, y, z];
    }
}

fn shift_all(frame: &Frame, placing: &Placing, points: &[Rest<Lanes>], positions: &mut [[f32; 3]]) {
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

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn bend_all(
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
            interleave(columns, &mut out[start..]);
        }
    }
}

/// On rayon's threads, if the feature is on and there is more than one.
fn run_all<T: Send>(
    tasks: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) + Send + Sync,
) {
    #[cfg(feature = "parallel")]
    if tasks.len() > 1 && rayon::current_num_threads() > 1 {
        use rayon::iter::{ParallelBridge, ParallelIterator};
        return tasks.par_bridge().for_each(work);
    }
    tasks.for_each(work);
}

impl Frame {
    /// A placement in the world as one from the camera, for a shader: four columns.
    pub fn object_to_camera(&self, placement: &Matrix) -> [[f32; 4]; 4] {
        let columns = Placing::new(placement, self.camera).columns;
        [0, 1, 2, 3].map(|at| {
            [
                columns[at][0],
                columns[at][1],
                columns[at][2],
                f32::from(at == 3),
            ]
        })
    }

    /// Places the vertices in the world and moves them. The result is the same on every CPU, and at
    /// any thread count.
    pub fn deform(&self, vertices: &Vertices, placement: &Matrix, out: &mut Deformed) {
        let placing = Placing::new(placement, self.camera);
        let [positions, normals, offsets] =
            out.resized(vertices.count).map(|it| it.chunks_mut(TASK));
        run_all(
            positions.zip(normals).zip(offsets).enumerate(),
            |(task, ((positions, normals), offsets))| {
                bend_all(
                    self,
                    &placing,
                    vertices,
                    task * TASK,
                    [positions, normals, offsets],
                );
            },
        );
    }

    /// As [`Frame::deform`], for a pass that needs only positions, such as a shadow's.
    pub fn deform_positions(
        &self,
        vertices: &Vertices,
        placement: &Matrix,
        out: &mut Vec<CameraPoint>,
    ) {
        let placing = Placing::new(placement, self.camera);
        out.resize(vertices.count, CameraPoint::default());
        let tasks = vertices
            .points
            .chunks(TASK / LANES)
            .zip(bytemuck::cast_slice_mut(out).chunks_mut(TASK));
        run_all(tasks, |(points, positions)| {
            shift_all(self, &placing, points, positions)
        });
    }

    /// As [`Frame::deform`], one vertex at a time and with no vector instructions. It gives the same bits.
    pub fn deform_scalar(&self, vertices: &Vertices, placement: &Matrix, out: &mut Deformed) {
        let placing = Placing::new(placement, self.camera);
        let [positions, normals, offsets] = out.resized(vertices.count);
        for (at, [point, along, across]) in vertices.attributes().enumerate() {
            let mut vertex = [
                placing.apply(&point, 1.0),
                placing.apply(&along, 0.0),
                placing.apply(&across, 0.0),
            ];
            self.active
                .iter()
                .for_each(|(routines, given)| (routines.bend_one)(given, &mut vertex));
            (positions[at], normals[at], offsets[at]) =
                (vertex[0].moved(), placing.normal(&vertex), vertex[0].offset);
        }
    }
}

impl Deformed {
    fn resized(&mut self, count: usize) -> [&mut [[f32; 3]]; 3] {
        self.positions.resize(count, CameraPoint::default());
        self.normals.resize(count, [0.0; 3]);
        self.offsets.resize(count, [0.0; 3]);
        [
            bytemuck::cast_slice_mut(&mut self.positions),
            &mut self.normals,
            &mut self.offsets,
        ]
    }
}
