//! Deforms vertices on the CPU. A batch is placed, passed through each layer and written out while it
//! is in the first-level cache. Each stage is compiled for several vector widths, and the widest that
//! the processor has is chosen at run time.

mod batch;
mod bend;
mod placing;
mod routines;
mod shift;

use openacre_mesh_core::Matrix;

use super::real::LANES;
use super::{CameraPoint, Frame, Vertices};
use batch::BATCH;
use bend::bend_all;
use placing::Placing;
pub(super) use routines::Routines;
use shift::shift_all;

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
