//! A device, a mesh and a stack, for the test and the benchmark.

use openacre_mesh_core::Matrix;
use openacre_ops::deform::{
    Frame, ObjectPoint, Shockwave, Stack, Trample, Vertices, Wind, WorldPoint,
};
use openacre_ops_gpu::{DeformPass, Target};

pub const FAR: [f64; 3] = [100_000.0, 0.0, -100_000.0];

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Gpu {
    pub fn new() -> Self {
        let adapter =
            pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()));
        let adapter = adapter.expect("no GPU was found; Mesa's software Vulkan will do");
        println!("on {}", adapter.get_info().name);
        let request = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&request)).unwrap();
        Self { device, queue }
    }

    /// Returns once the GPU has finished.
    pub fn deform(&self, pass: &DeformPass, frame: &Frame, target: &Target, placement: &Matrix) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        pass.encode(
            &self.queue,
            &mut encoder.begin_compute_pass(&Default::default()),
            frame,
            target,
            placement,
        )
        .unwrap();
        self.queue.submit([encoder.finish()]);
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
    }
}

/// Ground 10 m across, with weights that rise along x.
pub fn field(side: u32) -> Vertices {
    let share = |at: u32| [at % side, at / side].map(|step| step as f32 / side as f32);
    let shares = (0..side * side).map(share);
    let points: Vec<_> = shares
        .clone()
        .map(|[x, z]| ObjectPoint([10.0 * x - 5.0, 0.0, 10.0 * z - 5.0]))
        .collect();
    let weights: Vec<_> = shares.map(|[x, _]| x).collect();
    let corners = (0..side * (side - 1)).filter(|at| at % side < side - 1);
    let triangles: Vec<_> = corners.map(|at| [at, at + side, at + 1]).collect();
    Vertices::new(
        &points,
        &vec![[0.0, 1.0, 0.0]; points.len()],
        &weights,
        &triangles,
    )
    .unwrap()
}

/// All three layers, acting round [`FAR`] from `start` on.
pub fn storm(start: f64) -> Stack {
    let mut stack = Stack::default();
    stack.push(Wind::default());
    let (blow, feet) = (
        stack.push(Shockwave::default()),
        stack.push(Trample::default()),
    );
    (stack[blow].center, stack[blow].start) = (WorldPoint(FAR), start);
    for foot in 0..4 {
        stack[feet].step(
            foot,
            WorldPoint([FAR[0] + foot as f64 * 0.6, 0.0, FAR[2] + 1.0]),
            start,
        );
    }
    stack
}
