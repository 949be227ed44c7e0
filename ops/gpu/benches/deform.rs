//! Wind, a shockwave and four prints on four million vertices: the compute pass beside the CPU's threads.

#[path = "../tests/stage/mod.rs"]
mod stage;

use criterion::Criterion;
use openacre_mesh_core::matrix;
use openacre_ops::deform::{Deformed, WorldPoint};
use openacre_ops_gpu::DeformPass;
use stage::{FAR, Gpu};

fn main() {
    let (gpu, stack, vertices) = (Gpu::new(), stage::storm(0.0), stage::field(2000));
    let (frame, placement) = (
        stack.frame(0.5, WorldPoint(FAR)).unwrap(),
        matrix::compose(FAR, [0.0, 0.0, 0.0, 1.0], [1.0; 3]),
    );
    let pass = DeformPass::new(&gpu.device, &stack);
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut out = Deformed::default();
    criterion.bench_function("cpu", |bencher| {
        bencher.iter(|| frame.deform(&vertices, &placement, &mut out))
    });
    match pass.target(&vertices) {
        Ok(target) => {
            _ = criterion.bench_function("gpu", |it| {
                it.iter(|| gpu.deform(&pass, &frame, &target, &placement))
            })
        }
        Err(error) => println!("skipped the GPU: {error}"),
    }
    criterion.final_summary();
}
