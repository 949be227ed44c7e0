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
use openacre_client::stored::{MaterialEntry, StoredError, TextureRole};
use openacre_client::{Cell, Client, ContentHash};
use openacre_mesh_core as source;

use crate::images::Usage;
use crate::loading::Fault;
use crate::memory::{Memory, Needs, image_bytes, mesh_bytes};
use crate::textures::{Textures, gpu_has_bc};
use crate::{InstancedMaterial, images, meshes};

/// An asset that is finished, and the handle that it is for.
enum Made {
    Mesh(Handle<Mesh>, Box<Mesh>),
    Image(Handle<Image>, Box<Image>),
}

#[derive(Default)]
pub(crate) struct Library {
    /// By asset and part, for as long as the client holds the asset.
    meshes: HashMap<ContentHash, HashMap<usize, Handle<Mesh>>>,
    /// What impostors are drawn on.
    quad: Option<Handle<Mesh>>,
    /// Since the draws were last looked through.
    pub(crate) has_lost_assets: bool,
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
        let ground = self.materials.values().map(Handle::id).collect();
        touch(world, ground, |it| it, &replaced);
        let instanced = world
            .resource::<Assets<InstancedMaterial>>()
            .ids()
            .collect();
        touch(world, instanced, |it| &it.base, &replaced);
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
            let shared = self
                .meshes
                .values()
                .flat_map(HashMap::values)
                .map(Handle::id)
                .collect();
            self.waiting.retain(|it| it.1.is_wanted(&shared));
        }
        self.quad.take_if(|it| !is_used(it));
        self.textures.drop_unused();
        self.materials.retain(|_, handle| is_used(handle));
    }

    /// Starts on a mesh, or takes a texture's finer level.
    pub(crate) fn take_asset(&mut self, world: &World, asset: openacre_client::Asset) {
        let Ok(parts) = meshes::used_parts(&asset) else {
            return self.textures.take_level(asset);
        };
        let made = parts.into_iter().map(|part| {
            let source = asset.clone();
            (
                part,
                self.make_mesh(world, asset.hash(), move || meshes::of_part(&source, part)),
            )
        });
        let made = made.collect();
        self.meshes.insert(asset.hash(), made);
    }

    pub(crate) fn drop_asset(&mut self, asset: &openacre_client::Asset) {
        self.has_lost_assets = true;
        if self.meshes.remove(&asset.hash()).is_none() {
            self.textures.drop_level(asset);
        }
    }

    /// For a new client.
    pub(crate) fn forget_assets(&mut self) {
        self.meshes.clear();
        self.textures.forget_levels();
    }

    /// A part of this level of a mesh, or else of the finest coarser one that is ready.
    pub(crate) fn best_mesh(
        &self,
        world: &World,
        client: &Client,
        level: &openacre_client::Asset,
        part: usize,
    ) -> Option<Handle<Mesh>> {
        let coarsest = level.level_of().unwrap_or(level.hash());
        let finer = client
            .levels_of(coarsest)
            .iter()
            .take(level.level() as usize);
        let hashes = finer.rev().map(|it| it.hash()).chain([coarsest]);
        let mut handles = hashes.filter_map(|it| self.meshes.get(&it)?.get(&part));
        handles
            .find(|&it| world.resource::<Assets<Mesh>>().contains(it))
            .cloned()
    }

    pub(crate) fn quad(&mut self, world: &mut World) -> Handle<Mesh> {
        let make = || {
            world
                .resource_mut::<Assets<Mesh>>()
                .add(Rectangle::new(2.0, 2.0))
        };
        self.quad.get_or_insert_with(make).clone()
    }

    /// Starts on the images of all of a cell's materials.
    pub(crate) fn prepare(
        &mut self,
        world: &World,
        cell: &Cell,
    ) -> Result<Vec<Handle<Image>>, Fault> {
        let mut images = Vec::new();
        for entry in cell.drawing()?.materials.iter() {
            let material = self.convert(world, &entry?, &|hash| cell.asset(hash))?;
            images.extend(images_of(&material).cloned());
        }
        Ok(images)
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
        let mut material = self.convert(world, &entry, &|hash| cell.asset(hash))?;
        if let Some(layer) = layer {
            (material.alpha_mode, material.depth_bias) = (AlphaMode::Blend, (layer + 1) as f32);
        }
        let handle = world
            .resource_mut::<Assets<StandardMaterial>>()
            .add(material);
        self.materials.insert(key, handle.clone());
        Ok(handle)
    }

    pub(crate) fn convert<'a>(
        &mut self,
        world: &World,
        entry: &MaterialEntry<'_>,
        asset: &dyn Fn(ContentHash) -> Option<&'a openacre_client::Asset>,
    ) -> Result<StandardMaterial, Fault> {
        let mut texture = |role| -> Result<_, Fault> {
            let Some(texture) = entry.texture(role) else {
                return Ok((None, UvChannel::Uv0));
            };
            let usage = Usage::new(role, texture.sampler);
            let image = self.image(
                world,
                asset(texture.image).ok_or_else(StoredError::unlisted_asset)?,
                usage,
            );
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

fn images_of(material: &StandardMaterial) -> impl Iterator<Item = &Handle<Image>> {
    let images = [
        &material.base_color_texture,
        &material.metallic_roughness_texture,
        &material.normal_map_texture,
        &material.occlusion_texture,
        &material.emissive_texture,
    ];
    images.into_iter().flatten()
}

/// Marks each of these materials as changed if its `base` has one of the `replaced` images.
fn touch<M: Asset>(
    world: &mut World,
    ids: Vec<AssetId<M>>,
    base: fn(&M) -> &StandardMaterial,
    replaced: &[AssetId<Image>],
) {
    let mut all = world.resource_mut::<Assets<M>>();
    for id in ids {
        if all
            .get(id)
            .is_some_and(|it| images_of(base(it)).any(|it| replaced.contains(&it.id())))
        {
            all.get_mut(id).map(|it| it.into_inner());
        }
    }
}
