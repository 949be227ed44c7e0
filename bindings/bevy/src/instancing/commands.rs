//! The render world's side: one buffer of all instances, and the command that draws a run of them.

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;

use bevy::core_pipeline::core_3d::{AlphaMask3d, Transparent3d};
use bevy::ecs::system::SystemParamItem;
use bevy::ecs::system::lifetimeless::SRes;
use bevy::material::labels::DrawFunctionLabel;
use bevy::pbr::{
    MATERIAL_BIND_GROUP_INDEX, MainPassAlphaMaskDrawFunction, MainPassTransparentDrawFunction,
    PreparedMaterial, RenderMeshInstances, SetMaterialBindGroup, SetMeshBindGroup,
    SetMeshViewBindGroup, SetMeshViewBindingArrayBindGroup, SetPrepassViewBindGroup,
    SetPrepassViewEmptyBindGroup, Shadow, ShadowsDrawFunction,
};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::erased_render_asset::{ErasedRenderAssets, prepare_erased_assets};
use bevy::render::mesh::allocator::MeshAllocator;
use bevy::render::mesh::{RenderMesh, RenderMeshBufferInfo};
use bevy::render::render_asset::RenderAssets;
use bevy::render::render_phase::{
    AddRenderCommand, DrawFunctions, PhaseItem, RenderCommand, RenderCommandResult,
    SetItemPipeline, TrackedRenderPass,
};
use bevy::render::render_resource::{BufferUsages, RawBufferVec};
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bevy::render::sync_world::MainEntityHashMap;
use bevy::render::{Extract, Render, RenderSystems};
use openacre_client::drawing::Instance;

use super::InstancedMaterial;
use crate::Instances;

type InMainPass = (
    SetItemPipeline,
    SetMeshViewBindGroup<0>,
    SetMeshViewBindingArrayBindGroup<1>,
    SetMeshBindGroup<2>,
    SetMaterialBindGroup<MATERIAL_BIND_GROUP_INDEX>,
    DrawInstances<false>,
);

type InShadowMap = (
    SetItemPipeline,
    SetPrepassViewBindGroup<0>,
    SetPrepassViewEmptyBindGroup<1>,
    SetMeshBindGroup<2>,
    SetMaterialBindGroup<MATERIAL_BIND_GROUP_INDEX>,
    DrawInstances<true>,
);

#[derive(Resource)]
struct InstanceBuffer {
    all: RawBufferVec<Instance>,
    /// Each entity's run, and how many at its start cast shadows.
    runs: MainEntityHashMap<(Range<u32>, u32)>,
}

pub(super) fn add_to(app: &mut SubApp) {
    let prepared = prepare_erased_assets::<MeshMaterial3d<InstancedMaterial>>;
    app.insert_resource(InstanceBuffer {
        all: RawBufferVec::new(BufferUsages::VERTEX),
        runs: default(),
    })
    .add_render_command::<AlphaMask3d, InMainPass>()
    .add_render_command::<Transparent3d, InMainPass>()
    .add_render_command::<Shadow, InShadowMap>()
    .add_systems(ExtractSchedule, extract)
    .add_systems(
        Render,
        (use_our_commands.after(prepared), upload).in_set(RenderSystems::PrepareAssets),
    );
}

fn extract(
    entities: Extract<Query<(Entity, &Instances), With<Mesh3d>>>,
    buffer: ResMut<InstanceBuffer>,
) {
    let InstanceBuffer { all, runs } = buffer.into_inner();
    all.clear();
    runs.clear();
    // The parts of a mesh share their instances.
    let mut starts = HashMap::new();
    for (entity, it) in entities.iter().filter(|it| !it.1.all.is_empty()) {
        let start = *starts.entry(it.all.as_ptr()).or_insert_with(|| {
            all.values_mut().extend_from_slice(&it.all);
            (all.len() - it.all.len()) as u32
        });
        runs.insert(
            entity.into(),
            (start..start + it.all.len() as u32, it.casting as u32),
        );
    }
}

fn upload(mut buffer: ResMut<InstanceBuffer>, device: Res<RenderDevice>, queue: Res<RenderQueue>) {
    let room = buffer.all.len().next_power_of_two();
    buffer.all.reserve(room, &device);
    buffer.all.write_buffer(&device, &queue);
}

/// Bevy has no hook for this, and a material that it has only just prepared is not yet shared.
fn use_our_commands(
    mut materials: ResMut<ErasedRenderAssets<PreparedMaterial>>,
    masks: Res<DrawFunctions<AlphaMask3d>>,
    blends: Res<DrawFunctions<Transparent3d>>,
    shadows: Res<DrawFunctions<Shadow>>,
) {
    let ours = [
        (
            MainPassAlphaMaskDrawFunction.intern(),
            masks.read().id::<InMainPass>(),
        ),
        (
            MainPassTransparentDrawFunction.intern(),
            blends.read().id::<InMainPass>(),
        ),
        (
            ShadowsDrawFunction.intern(),
            shadows.read().id::<InShadowMap>(),
        ),
    ];
    for (id, material) in materials.iter_mut() {
        if id.type_id() == TypeId::of::<InstancedMaterial>()
            && let Some(properties) = Arc::get_mut(&mut material.properties)
        {
            properties.draw_functions = ours.into_iter().collect();
        }
    }
}

struct DrawInstances<const IS_SHADOW: bool>;

impl<P: PhaseItem, const IS_SHADOW: bool> RenderCommand<P> for DrawInstances<IS_SHADOW> {
    type Param = (
        SRes<InstanceBuffer>,
        SRes<RenderMeshInstances>,
        SRes<RenderAssets<RenderMesh>>,
        SRes<MeshAllocator>,
    );
    type ViewQuery = ();
    type ItemQuery = ();

    fn render<'w>(
        item: &P,
        (): (),
        _: Option<()>,
        (buffer, entities, meshes, slabs): SystemParamItem<'w, '_, Self::Param>,
        pass: &mut TrackedRenderPass<'w>,
    ) -> RenderCommandResult {
        let (buffer, slabs) = (buffer.into_inner(), slabs.into_inner());
        if let Some((run, casting)) = buffer.runs.get(&item.main_entity())
            && let Some(instances) = buffer.all.buffer()
            && let Some(mesh) = entities.mesh_asset_id(item.main_entity())
            && let Some(&RenderMeshBufferInfo::Indexed {
                index_format,
                count,
            }) = meshes.get(mesh).map(|it| &it.buffer_info)
            && let Some((vertices, indices)) = slabs
                .mesh_vertex_slice(&mesh)
                .zip(slabs.mesh_index_slice(&mesh))
        {
            let start = u64::from(run.start) * size_of::<Instance>() as u64;
            pass.set_vertex_buffer(0, vertices.buffer.slice(..));
            pass.set_vertex_buffer(1, instances.slice(start..));
            pass.set_index_buffer(indices.buffer.slice(..), index_format);
            let drawn = if IS_SHADOW {
                *casting
            } else {
                run.len() as u32
            };
            let first = indices.range.start;
            pass.draw_indexed(first..first + count, vertices.range.start as i32, 0..drawn);
            return RenderCommandResult::Success;
        }
        RenderCommandResult::Skip
    }
}
