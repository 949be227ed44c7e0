//! The meshes, images and materials that cells share. Meshes and images are made on other threads, into
//! handles that are given out at once.

use std::sync::Arc;

use bevy::math::Affine2;
use bevy::mesh::UvChannel;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::render_resource::Face;
use bevy::tasks::futures::check_ready;
use bevy::tasks::{AsyncComputeTaskPool, Task};
use openacre_client::stored::{MaterialEntry, TextureRole};
use openacre_client::{Cell, ContentHash};
use openacre_mesh_core as source;

use crate::loading::Fault;
use crate::{images, meshes};

/// One draw of a model.
pub(crate) type Part = (Mesh3d, MeshMaterial3d<StandardMaterial>);

/// Puts a finished asset behind its handle.
type Delivery = Box<dyn FnOnce(&mut World) + Send>;

#[derive(Default)]
pub(crate) struct Library {
    /// By asset, part, and the bits of the matrix that is baked in.
    meshes: HashMap<(ContentHash, usize, [u32; 9]), Handle<Mesh>>,
    images: HashMap<(ContentHash, images::Usage), Handle<Image>>,
    /// By all of an entry's fields, as text, and its place as a paint layer.
    materials: HashMap<(String, Option<u32>), Handle<StandardMaterial>>,
    /// Each with the cell or the asset that it is made from.
    making: Vec<(ContentHash, Task<Delivery>)>,
}

impl Library {
    /// Starts to make an asset from the cell or the asset `source`.
    pub(crate) fn make<A: Asset>(
        &mut self,
        world: &World,
        source: ContentHash,
        make: impl FnOnce() -> A + Send + 'static,
    ) -> Handle<A> {
        let handle = world.resource::<Assets<A>>().reserve_handle();
        let home = handle.clone();
        let task = AsyncComputeTaskPool::get().spawn(async move {
            let asset = make();
            // It cannot fail, as the handle is alive.
            Box::new(move |world: &mut World| {
                _ = world.resource_mut::<Assets<A>>().insert(&home, asset)
            }) as Delivery
        });
        self.making.push((source, task));
        handle
    }

    /// Delivers what is finished, which only moves it.
    pub(crate) fn collect(&mut self, world: &mut World) {
        self.making
            .retain_mut(|(_, task)| check_ready(task).map(|deliver| deliver(world)).is_none());
    }

    pub(crate) fn is_busy_for(&self, cell: &Cell) -> bool {
        self.making
            .iter()
            .any(|(source, _)| *source == cell.hash() || cell.asset(*source).is_some())
    }

    pub(crate) fn drop_unused(&mut self) {
        fn is_used<A: Asset>(handle: &Handle<A>) -> bool {
            matches!(handle, Handle::Strong(shared) if Arc::strong_count(shared) > 1)
        }
        self.meshes.retain(|_, handle| is_used(handle));
        self.images.retain(|_, handle| is_used(handle));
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
                let handle = self.make(world, asset.hash(), move || {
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
            let key = (texture.image, images::Usage::new(role, texture.sampler));
            if !self.images.contains_key(&key) {
                let asset = listed(cell, texture.image)?.clone();
                let handle = self.make(world, asset.hash(), move || images::decode(&asset, key.1));
                self.images.insert(key, handle);
            }
            let channel = if texture.uv_set == 1 {
                UvChannel::Uv1
            } else {
                UvChannel::Uv0
            };
            Ok((Some(self.images[&key].clone()), channel))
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
