//! Runs a [`Stack`] of vertex deformers as a wgpu compute pass, on the game's own device.
//!
//! Make one [`DeformPass`] for a stack, and a [`Target`] for each placed mesh. Each frame,
//! [`DeformPass::encode`] fills the target's vertex buffer, which every render pass can then draw.
//!
//! ```no_run
//! use openacre_ops_gpu::DeformPass;
//! use openacre_ops_gpu::deform::{Stack, Vertices, Wind, WorldPoint};
//!
//! # fn draw(device: &wgpu::Device, queue: &wgpu::Queue, grass: &Vertices, placement: &[[f64; 4]; 4]) -> Result<(), Box<dyn std::error::Error>> {
//! let mut stack = Stack::default();
//! stack.push(Wind::default());
//! let pass = DeformPass::new(device, &stack);
//! let target = pass.target(grass)?;
//!
//! // Each frame, with the time and the camera's position:
//! let frame = stack.frame(1.5, WorldPoint([0.0, 2.0, 5.0]))?;
//! let mut encoder = device.create_command_encoder(&Default::default());
//! pass.encode(queue, &mut encoder.begin_compute_pass(&Default::default()), &frame, &target, placement)?;
//! queue.submit([encoder.finish()]);
//! # Ok(())
//! # }
//! ```

use openacre_mesh_core::{Matrix, matrix};
pub use openacre_ops::deform;
use openacre_ops::deform::{Frame, Language, Stack, Vertices};
use wgpu::BufferUsages;
use wgpu::util::DeviceExt;

/// As in the shader.
const GROUP_SIZE: u32 = 64;
/// The matrix, then a vector with the facing.
const PLACING_BYTES: u64 = 80;

/// Why a pass could not be set up or encoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// The mesh does not fit one of the device's buffers, or is empty.
    #[error("the mesh has {count} vertices, but this device takes 1 to {limit} in a buffer")]
    #[non_exhaustive]
    VertexCount {
        /// How many it has.
        count: u64,
        /// The most that fit.
        limit: u64,
    },
    /// The stack has gained a layer since the pass was made, or the frame is another stack's.
    #[error("the frame does not fit the stack that the pass was made from")]
    OtherStack,
}

/// The compute pipeline for one stack. Settings may change, and layers be switched, without a new one.
#[derive(Debug)]
pub struct DeformPass {
    device: wgpu::Device,
    pipeline: wgpu::ComputePipeline,
    uniform_count: usize,
}

/// One placed mesh on the GPU.
#[derive(Debug)]
pub struct Target {
    count: u32,
    uniforms: wgpu::Buffer,
    deformed: wgpu::Buffer,
    bindings: wgpu::BindGroup,
}

impl Target {
    /// The bytes of one vertex in [`Target::buffer`].
    pub const STRIDE: u64 = 36;

    /// For each vertex, three `f32` each of position from the camera, normal and offset.
    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.deformed
    }
}

impl DeformPass {
    /// Compiles the stack's shader.
    pub fn new(device: &wgpu::Device, stack: &Stack) -> Self {
        let uniform_count = stack.uniform_count();
        let function = stack
            .shader(Language::Wgsl)
            .replace("deform_uniforms", "uniforms.layers");
        let source = format!(
            "const UNIFORMS = {uniform_count};\n{function}{}",
            include_str!("pass.wgsl")
        );
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some("deform"),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("deform"),
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Self {
            device: device.clone(),
            pipeline,
            uniform_count,
        }
    }

    /// Uploads a mesh at rest, and makes room for its deformed vertices.
    ///
    /// # Errors
    /// If the mesh is empty, or does not fit one of the device's buffers.
    pub fn target(&self, vertices: &Vertices) -> Result<Target, GpuError> {
        let (device, attributes) = (&self.device, vertices.attributes());
        let room = device
            .limits()
            .max_storage_buffer_binding_size
            .min(device.limits().max_buffer_size);
        let (count, limit) = (attributes.len() as u64, room.min(u32::MAX.into()) / 48);
        if !(1..=limit).contains(&count) {
            return Err(GpuError::VertexCount { count, limit });
        }
        let rest = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: Some("vertices at rest"),
            contents: bytemuck::cast_slice(&attributes.collect::<Vec<_>>()),
            usage: BufferUsages::STORAGE,
        });
        let buffer = |label, size, usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: Some(label),
                size,
                usage,
                mapped_at_creation: false,
            })
        };
        let uniform_bytes = PLACING_BYTES + 16 * self.uniform_count as u64;
        let uniforms = buffer(
            "deform uniforms",
            uniform_bytes,
            BufferUsages::UNIFORM | BufferUsages::COPY_DST,
        );
        let usage = BufferUsages::STORAGE | BufferUsages::VERTEX | BufferUsages::COPY_SRC;
        let deformed = buffer("deformed vertices", count * Target::STRIDE, usage);
        let entries = [(0, &uniforms), (1, &rest), (2, &deformed)].map(|(binding, buffer)| {
            wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            }
        });
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("deform"),
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        Ok(Target {
            count: count as u32,
            uniforms,
            deformed,
            bindings,
        })
    }

    /// Records the work that deforms one target. Encode a target once for each submission.
    ///
    /// # Errors
    /// If the frame or the target was made from a stack with other layers.
    pub fn encode(
        &self,
        queue: &wgpu::Queue,
        pass: &mut wgpu::ComputePass<'_>,
        frame: &Frame,
        target: &Target,
        placement: &Matrix,
    ) -> Result<(), GpuError> {
        let facing = [[if matrix::mirrors(placement) {
            -1.0
        } else {
            1.0
        }; 4]];
        let uniforms = [
            &frame.object_to_camera(placement)[..],
            &facing,
            frame.uniforms(),
        ]
        .concat();
        if frame.uniforms().len() != self.uniform_count
            || size_of_val(&uniforms[..]) as u64 != target.uniforms.size()
        {
            return Err(GpuError::OtherStack);
        }
        queue.write_buffer(&target.uniforms, 0, bytemuck::cast_slice(&uniforms));
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &target.bindings, &[]);
        // One row of groups ends at about four million vertices.
        let groups = target.count.div_ceil(GROUP_SIZE);
        let rows = groups.div_ceil(self.device.limits().max_compute_workgroups_per_dimension);
        pass.dispatch_workgroups(groups.div_ceil(rows), rows, 1);
        Ok(())
    }
}
