//! Sways a blade of grass on the GPU, and prints where its tip goes.
//!
//! `cargo run --example blade`

use std::error::Error;

use openacre_mesh_core::matrix::IDENTITY;
use openacre_ops_gpu::DeformPass;
use openacre_ops_gpu::deform::{ObjectPoint, Stack, Vertices, Wind, WorldPoint};
use wgpu::util::DownloadBuffer;

fn main() -> Result<(), Box<dyn Error>> {
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;

    let points = [[-0.1, 0.0, 0.0], [0.1, 0.0, 0.0], [0.0, 1.0, 0.0]].map(ObjectPoint);
    let blade = Vertices::new(
        &points,
        &[[0.0, 0.0, 1.0]; 3],
        &[0.0, 0.0, 1.0],
        &[[0, 1, 2]],
    )?;
    let mut stack = Stack::default();
    stack.push(Wind::default());
    let pass = DeformPass::new(&device, &stack);
    let target = pass.target(&blade)?;

    for time in [0.0, 0.5, 1.0, 1.5] {
        let frame = stack.frame(time, WorldPoint([0.0; 3]))?;
        let mut encoder = device.create_command_encoder(&Default::default());
        pass.encode(
            &queue,
            &mut encoder.begin_compute_pass(&Default::default()),
            &frame,
            &target,
            &IDENTITY,
        )?;
        queue.submit([encoder.finish()]);

        // A game would draw from the buffer, and never read it back.
        DownloadBuffer::read_buffer(&device, &queue, &target.buffer().slice(..), move |bytes| {
            let bytes = bytes.expect("the buffer can be copied");
            let [position, _normal, _offset]: [[f32; 3]; 3] = bytemuck::cast_slice(&bytes)[2];
            println!("{time:.1} s: the tip is at {position:.3?}");
        });
        device.poll(wgpu::PollType::wait_indefinitely())?;
    }
    Ok(())
}
