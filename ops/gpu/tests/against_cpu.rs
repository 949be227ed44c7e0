//! The compute pass gives what the CPU does.

mod stage;

use openacre_mesh_core::matrix;
use openacre_ops::deform::{Deformed, WorldPoint};
use openacre_ops_gpu::{DeformPass, Target};
use stage::{FAR, Gpu};

fn read(gpu: &Gpu, target: &Target) -> Vec<[[f32; 3]; 3]> {
    let (sender, receiver) = std::sync::mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(
        &gpu.device,
        &gpu.queue,
        &target.buffer().slice(..),
        move |bytes| {
            sender
                .send(bytemuck::cast_slice(&bytes.unwrap()).to_vec())
                .unwrap();
        },
    );
    gpu.device
        .poll(wgpu::PollType::wait_indefinitely())
        .unwrap();
    receiver.recv().unwrap()
}

#[test]
fn far_out_and_after_days_the_gpu_agrees_with_the_cpu_in_every_frame() {
    let (gpu, start, vertices) = (Gpu::new(), 72.0 * 3600.0, stage::field(41));
    let stack = stage::storm(start);
    let pass = DeformPass::new(&gpu.device, &stack);
    let (target, mut cpu) = (pass.target(&vertices).unwrap(), Deformed::default());
    // The last frames come after the shockwave and the prints are gone, so their numbers are zeros.
    for tick in 0..130 {
        let camera = WorldPoint([FAR[0] + f64::from(tick) * 0.3, 2.0, FAR[2] - 7.0]);
        let placement = matrix::compose(
            FAR,
            [0.0, 0.3, 0.0, 0.9],
            [if tick % 2 == 0 { 1.0 } else { -1.2 }, 1.0, 1.0],
        );
        let frame = stack.frame(start + f64::from(tick) / 60.0, camera).unwrap();
        frame.deform(&vertices, &placement, &mut cpu);
        gpu.deform(&pass, &frame, &target, &placement);
        let (found, mut unlike) = (read(&gpu, &target), 0);
        assert_eq!(found.len(), cpu.positions.len());
        for (at, [position, normal, offset]) in found.into_iter().enumerate() {
            let gap = |a: [f32; 3], b: [f32; 3]| {
                (0..3).map(|axis| (a[axis] - b[axis]).abs()).sum::<f32>()
            };
            assert!(
                gap(position, cpu.positions[at].0) < 1e-4 && gap(offset, cpu.offsets[at]) < 1e-4,
                "tick {tick}, vertex {at}"
            );
            unlike += usize::from(gap(normal, cpu.normals[at]).total_cmp(&1e-3).is_gt());
        }
        assert!(
            unlike <= 2,
            "tick {tick}: normals may differ only on a crease"
        );
    }
}
