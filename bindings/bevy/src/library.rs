//! The meshes, images and materials that cells share. Meshes and images are made on other threads, into
//! handles that are given out at once.

use std::sync::Arc;

use bevy::math::Affine2;
use bevy::mesh::UvChannel;
use bevy::platform::collections::{HashMap, HashSet};
use bevy::prelude::*;
use bevy::render::render_resource::Face;
use bevy::tasks::futures::check_ready;
use bevy::tasks::{AsyncComputeTaskPool, Task};
use openacre_client::stored::{MaterialEntry, TextureRole};
use openacre_client::{Cell, Client, ContentHash};
use openacre_mesh_core as source;

use crate::images::Usage;
use crate::loading::Fault;
use crate::memory::{Memory, Needs, image_bytes, mesh_bytes};
use crate::textures::{Textures, gpu_has_bc};
use crate::{images, meshes};

/// One draw of a model.
pub(crate) type Part = (Mesh3d, MeshMaterial3d<StandardMaterial>);

/// An asset that is finished, and the handle that it is for.
enum Made {
    Mesh(Handle<Mesh>, Box<Mesh>),
    Image(Handle<Image>, Box<Image>),
}

#[derive(Default)]
pub(crate) struct Library {
    /// By asset, part, and the bits of the matrix that is baked in.
    meshes: HashMap<(ContentHash, usize, [u32; 9]), Handle<Mesh>>,
    pub(crate) textures: Textures,
    /// By all of an entry's fields, as text, and its place as a paint layer.
    materials: HashMap<(String, Option<u32>), Handle<StandardMaterial>>,
    /// Each with the cell or the asset that it is made from.
    making: Vec<(ContentHash, Task<Made>)>,
    /// Those that are made, and have no room yet.
    waiting: Vec<(ContentHash, Made)>,
    pub(crate) memory: Memory,
}

/// Whether anything has it but the caller.
pub(crate) fn is_used<A: Asset>(handle: &Handle<A>) -> bool {
    has_more_owners_than(handle, 1)
}

fn has_more_owners_than<A: Asset>(handle: &Handle<A>, count: usize) -> bool {
    matches!(handle, Handle::Strong(shared) if Arc::strong_count(shared) > count)
}

impl Made {
    fn bytes(&self) -> u64 {
        match self {
            Self::Mesh(_, mesh) => mesh_bytes(mesh),
            Self::Image(_, image) => image_bytes(image),
        }
    }

    /// Whether a cell still has it. The library has a handle too, to all but the ground's meshes.
    fn is_wanted(&self, shared_meshes: &HashSet<AssetId<Mesh>>) -> bool {
        match self {
            Self::Mesh(handle, _) => has_more_owners_than(
                handle,
                1 + usize::from(shared_meshes.contains(&handle.id())),
            ),
            Self::Image(handle, _) => has_more_owners_than(handle, 2),
        }
    }
}

impl Library {
    /// Starts to make a mesh from the cell or the asset `source`.
    pub(crate) fn make_mesh(
        &mut self,
        world: &World,
        source: ContentHash,
        make: impl FnOnce() -> Mesh + Send + 'static,
    ) -> Handle<Mesh> {
        let handle = world.resource::<Assets<Mesh>>().reserve_handle();
        let home = handle.clone();
        self.start(source, move || Made::Mesh(home, Box::new(make())));
        handle
    }

    fn image(
        &mut self,
        world: &World,
        asset: &openacre_client::Asset,
        usage: Usage,
    ) -> Handle<Image> {
        self.textures.get(asset.hash(), usage).unwrap_or_else(|| {
            let handle = world.resource::<Assets<Image>>().reserve_handle();
            self.textures.insert(asset.clone(), usage, handle.clone());
            let (home, source, has_bc) = (handle.clone(), asset.clone(), gpu_has_bc(world));
            let make = move || Made::Image(home, Box::new(images::of(&source, &[], usage, has_bc)));
            self.start(asset.hash(), make);
            handle
        })
    }

    fn start(&mut self, source: ContentHash, make: impl FnOnce() -> Made + Send + 'static) {
        let task = AsyncComputeTaskPool::get().spawn(async move { make() });
        self.making.push((source, task));
    }

    /// Adds what is finished and fits, which only moves it. Finer mips give way to it.
    pub(crate) fn collect(&mut self, world: &mut World) {
        let Self {
            textures,
            memory,
            waiting,
            ..
        } = self;
        memory.forget_freed(world);
        textures.shrink(world, memory);
        self.making.retain_mut(|(source, task)| {
            check_ready(task)
                .map(|made| waiting.push((*source, made)))
                .is_none()
        });
        for (source, made) in std::mem::take(waiting) {
            match made {
                _ if !textures.make_room(made.bytes(), world, memory) => {
                    waiting.push((source, made))
                }
                Made::Mesh(handle, mesh) => memory.add_mesh(world, &handle, *mesh),
                Made::Image(handle, image) => memory.set_image(world, &handle, *image),
            }
        }
        if waiting.is_empty() {
            textures.grow(world, memory);
        }
        self.refresh_materials(world);
    }

    /// Bevy binds a material's images again only when the material changes.
    fn refresh_materials(&mut self, world: &mut World) {
        let replaced = std::mem::take(&mut self.textures.replaced);
        if replaced.is_empty() {
            return;
        }
        let mut all = world.resource_mut::<Assets<StandardMaterial>>();
        for handle in self.materials.values() {
            let is_stale = |it: &&StandardMaterial| {
                let images = [
                    &it.base_color_texture,
                    &it.metallic_roughness_texture,
                    &it.normal_map_texture,
                    &it.occlusion_texture,
                    &it.emissive_texture,
                ];
                images
                    .into_iter()
                    .flatten()
                    .any(|it| replaced.contains(&it.id()))
            };
            if let Some(material) = all.get(handle).filter(is_stale).cloned() {
                _ = all.insert(handle, material);
            }
        }
    }

    pub(crate) fn steer(&mut self, client: &mut Client) {
        let [offered, shown] = self.textures.level_bytes();
        let needs = Needs {
            charged: client.resident_bytes().saturating_sub(offered),
            added: self.memory.total.saturating_sub(shown),
            waiting: self.waiting.iter().map(|it| it.1.bytes()).sum(),
        };
        self.memory.steer(client, needs);
    }

    pub(crate) fn is_busy_for(&self, cell: &Cell) -> bool {
        let mut sources =
            (self.making.iter().map(|it| it.0)).chain(self.waiting.iter().map(|it| it.0));
        sources.any(|source| source == cell.hash() || cell.asset(source).is_some())
    }

    pub(crate) fn drop_unused(&mut self) {
        if !self.waiting.is_empty() {
            let shared = self.meshes.values().map(Handle::id).collect();
            self.waiting.retain(|it| it.1.is_wanted(&shared));
        }
        self.meshes.retain(|_, handle| is_used(handle));
        self.textures.drop_unused();
        self.materials.retain(|_, handle| is_used(handle));
    }

    /// A mesh asset with `linear` baked in, and one of the cell's materials for each of its parts.
    pub(crate) fn model(
        &mut self,
        world: &mut World,
        cell: &Cell,
        mesh: ContentHash,
        linear: Mat3,
        materials: &[u32],
    ) -> Result<Vec<Part>, Fault> {
        let asset = listed(cell, mesh)?;
        let mut parts = Vec::new();
        for (part, &material) in (0..asset.mesh()?.parts().len()).zip(materials) {
            let key = (mesh, part, linear.to_cols_array().map(f32::to_bits));
            if !self.meshes.contains_key(&key) {
                let asset = asset.clone();
                let handle = self.make_mesh(world, asset.hash(), move || {
                    meshes::of_part(&asset, part, linear)
                });
                self.meshes.insert(key, handle);
            }
            let material = self.material(world, cell, material, None)?;
            parts.push((Mesh3d(self.meshes[&key].clone()), MeshMaterial3d(material)));
        }
        Ok(parts)
    }

    /// With a `layer`, it blends by its vertices' alpha, over the layers of lower number.
    pub(crate) fn material(
        &mut self,
        world: &mut World,
        cell: &Cell,
        number: u32,
        layer: Option<u32>,
    ) -> Result<Handle<StandardMaterial>, Fault> {
        let entry = cell.drawing()?.materials.get(number)?;
        let key = (format!("{entry:?}"), layer);
        if let Some(known) = self.materials.get(&key) {
            return Ok(known.clone());
        }
        let mut material = self.convert(world, cell, &entry)?;
        if let Some(layer) = layer {
            (material.alpha_mode, material.depth_bias) = (AlphaMode::Blend, (layer + 1) as f32);
        }
        let handle = world
            .resource_mut::<Assets<StandardMaterial>>()
            .add(material);
        self.materials.insert(key, handle.clone());
        Ok(handle)
    }

    fn convert(
        &mut self,
        world: &World,
        cell: &Cell,
        entry: &MaterialEntry<'_>,
    ) -> Result<StandardMaterial, Fault> {
        let mut texture = |role| -> Result<_, Fault> {
            let Some(texture) = entry.texture(role) else {
                return Ok((None, UvChannel::Uv0));
            };
            let usage = Usage::new(role, texture.sampler);
            let image = self.image(world, listed(cell, texture.image)?, usage);
            let channel = if texture.uv_set == 1 {
                UvChannel::Uv1
            } else {
                UvChannel::Uv0
            };
            Ok((Some(image), channel))
        };
        let mut material = StandardMaterial {
            base_color: LinearRgba::from_f32_array(entry.base_color).into(),
            emissive: LinearRgba::from_f32_array_no_alpha(entry.emissive),
            metallic: entry.metallic,
            perceptual_roughness: entry.roughness,
            alpha_mode: match entry.alpha_mode {
                source::AlphaMode::Opaque => AlphaMode::Opaque,
                source::AlphaMode::Mask => AlphaMode::Mask(entry.alpha_cutoff),
                source::AlphaMode::Blend => AlphaMode::Blend,
            },
            double_sided: entry.double_sided,
            cull_mode: (!entry.double_sided).then_some(Face::Back),
            unlit: entry.unlit,
            // Bevy has one for all of a material's textures.
            uv_transform: entry
                .texture(TextureRole::BaseColor)
                .map_or(Affine2::IDENTITY, |it| {
                    let source::UvTransform {
                        offset,
                        rotation,
                        scale,
                    } = it.transform;
                    Affine2::from_scale_angle_translation(scale.into(), -rotation, offset.into())
                }),
            ..default()
        };
        (material.base_color_texture, material.base_color_channel) =
            texture(TextureRole::BaseColor)?;
        (
            material.metallic_roughness_texture,
            material.metallic_roughness_channel,
        ) = texture(TextureRole::MetallicRoughness)?;
        (material.normal_map_texture, material.normal_map_channel) = texture(TextureRole::Normal)?;
        (material.occlusion_texture, material.occlusion_channel) = texture(TextureRole::Occlusion)?;
        (material.emissive_texture, material.emissive_channel) = texture(TextureRole::Emissive)?;
        Ok(material)
    }
}

fn listed(cell: &Cell, hash: ContentHash) -> Result<&openacre_client::Asset, Fault> {
    Ok(cell
        .asset(hash)
        .ok_or("it uses an asset that it does not list")?)
}
