//! FBX materials as glTF's. ufbx has already given one set of names to each program's shaders.

use std::path::Path;

use rustc_hash::FxHashMap;
use serde_json::json;
use ufbx::{Exporter, MaterialMap, ShaderType, WrapMode};

use super::meshes::MAX_SETS;
use crate::formats::faces::finite_or_zero;
use crate::formats::obj::map::Map;
use crate::formats::obj::textures::{Finish, Textures};
use crate::formats::side_files::{SideFiles, forward_slashes};
use crate::{AlphaMode, Image, Material, MaterialExtension, UvTransform, Wrap};

/// The materials that faces use, each converted when it is first needed.
pub(super) struct Materials<'a, 'b> {
    textures: Textures<'a, 'b>,
    converted: Vec<Material>,
    index_by_id: FxHashMap<u32, u32>,
    /// The path of each embedded image, by the address of its bytes, which textures share.
    embedded: FxHashMap<*const u8, String>,
}

fn number(map: &MaterialMap) -> Option<f32> {
    map.has_value
        .then(|| finite_or_zero(map.value_vec4.x).max(0.0))
}

/// One number is a grey.
fn color(map: &MaterialMap) -> Option<[f32; 3]> {
    let ufbx::Vec4 { x, y, z, .. } = map.value_vec4;
    let levels = if map.value_components == 1 {
        [x; 3]
    } else {
        [x, y, z]
    };
    map.has_value
        .then(|| levels.map(|it| finite_or_zero(it).max(0.0)))
}

fn mean([r, g, b]: [f32; 3]) -> f32 {
    (r + g + b) / 3.0
}

/// Whether it is one of FBX's own two shaders, which have transparency in place of opacity.
fn is_classic(source: &ufbx::Material) -> bool {
    matches!(
        source.shader_type,
        ShaderType::Unknown | ShaderType::FbxLambert | ShaderType::FbxPhong
    )
}

fn alpha(source: &ufbx::Material) -> f32 {
    let alpha = if is_classic(source) {
        // Maya varies the colour, and 3ds Max the factor. Both also write the result as `Opacity`.
        let clear = color(&source.fbx.transparency_color).map_or(1.0, mean)
            * number(&source.fbx.transparency_factor).unwrap_or(0.0);
        let stated = ufbx::find_prop(&source.element.props, "Opacity");
        stated.map_or(1.0 - clear, |it| finite_or_zero(it.value_vec4.x))
    } else {
        color(&source.pbr.opacity).map_or(1.0, mean)
    };
    // Exporters disagree on which end is opaque, and nobody exports an invisible material.
    if alpha > 0.0 { alpha.min(1.0) } else { 1.0 }
}

/// The file's transform is for a v that runs up the image.
fn uv_transform(texture: &ufbx::Texture) -> UvTransform {
    let ufbx::Transform {
        translation,
        rotation,
        scale,
    } = texture.uv_transform;
    let (mut angle, mut scale) = (
        2.0 * libm::atan2(rotation.z, rotation.w),
        [scale.x, scale.y],
    );
    // Blender writes the inverse of its rotation and of its scale, though not of its offset.
    if texture.element.scene.metadata.exporter == Exporter::BlenderBinary {
        (angle, scale) = (-angle, scale.map(f64::recip));
    }
    let (sin, cos) = libm::sincos(angle);
    let top_left = [
        translation.x - sin * scale[1],
        translation.y + cos * scale[1],
    ];
    UvTransform {
        offset: [top_left[0], 1.0 - top_left[1]].map(finite_or_zero),
        rotation: finite_or_zero(angle),
        scale: scale.map(finite_or_zero),
    }
}

impl<'a, 'b> Materials<'a, 'b> {
    pub(super) fn new(sides: &'a mut SideFiles<'b>) -> Self {
        Self {
            textures: Textures::new(sides),
            converted: Vec::new(),
            index_by_id: FxHashMap::default(),
            embedded: FxHashMap::default(),
        }
    }

    pub(super) fn warn(&mut self, message: &str) {
        self.textures.sides.warn(message);
    }

    pub(super) fn finish(self) -> Vec<Material> {
        self.converted
    }

    /// Textures name their UV sets. They are looked up in the first `mesh` that uses the material.
    pub(super) fn index_of(&mut self, source: &ufbx::Material, mesh: &ufbx::Mesh) -> u32 {
        if let Some(&known) = self.index_by_id.get(&source.element.typed_id) {
            return known;
        }
        let mut material = Material {
            name: source.element.name.to_string(),
            double_sided: source.features.double_sided.enabled,
            unlit: source.features.unlit.enabled,
            ..Material::default()
        };
        self.set_colors(&mut material, source, mesh);
        self.set_opacity(&mut material, source, mesh);
        self.set_finish(&mut material, source, mesh);
        self.set_relief(&mut material, source, mesh);
        let index = self.converted.len() as u32;
        self.converted.push(material);
        self.index_by_id.insert(source.element.typed_id, index);
        index
    }

    /// A texture takes the place of its colour, where in glTF it would multiply it.
    fn set_colors(&mut self, material: &mut Material, source: &ufbx::Material, mesh: &ufbx::Mesh) {
        let mut read = |tint: &MaterialMap, factor: &MaterialMap, default| {
            let map = self.map(tint, mesh);
            let tint = if map.is_some() {
                [1.0; 3]
            } else {
                color(tint).unwrap_or(default)
            };
            let factor = number(factor).unwrap_or(1.0);
            (
                tint.map(|it| (it * factor).min(f32::MAX)),
                self.textures.plain(map.as_ref()),
            )
        };
        let pbr = &source.pbr;
        let ([r, g, b], texture) = read(&pbr.base_color, &pbr.base_factor, [1.0; 3]);
        (material.base_color, material.base_color_texture) =
            ([r, g, b, 1.0].map(|it| it.min(1.0)), texture);
        (material.emissive, material.emissive_texture) =
            read(&pbr.emission_color, &pbr.emission_factor, [0.0; 3]);
    }

    fn set_opacity(&mut self, material: &mut Material, source: &ufbx::Material, mesh: &ufbx::Mesh) {
        let slots = [
            &source.pbr.opacity,
            &source.fbx.transparency_color,
            &source.fbx.transparency_factor,
        ];
        let map = slots.into_iter().find_map(|slot| self.map(slot, mesh));
        if let Some((texture, mode)) =
            map.and_then(|it| self.textures.cutout(material.base_color_texture, &it))
        {
            (material.base_color_texture, material.alpha_mode) = (Some(texture), mode);
        } else if alpha(source) < 1.0 {
            (material.base_color[3], material.alpha_mode) = (alpha(source), AlphaMode::Blend);
        }
        if let Some(factor) =
            number(&source.pbr.transmission_factor).filter(|&it| it > 0.0 && !is_classic(source))
        {
            material.extensions.push(MaterialExtension {
                name: "KHR_materials_transmission".to_owned(),
                json: json!({ "transmissionFactor": factor.min(1.0) }).to_string(),
                textures: Vec::new(),
            });
        }
    }

    fn set_finish(&mut self, material: &mut Material, source: &ufbx::Material, mesh: &ufbx::Mesh) {
        let pbr = &source.pbr;
        let is_glossiness = source.features.roughness_as_glossiness.enabled;
        let slot = if is_glossiness {
            &pbr.glossiness
        } else {
            &pbr.roughness
        };
        let (mut rough, metal) = (self.map(slot, mesh), self.map(&pbr.metalness, mesh));
        // Phong's number is already a roughness here, but its map is still one of shininess.
        if let Some(map) = rough
            .as_mut()
            .filter(|_| is_glossiness || is_classic(source))
        {
            map.base_and_gain = [1.0, -1.0];
        }
        let level = number(slot).map(|it| if is_glossiness { 1.0 - it } else { it });
        material.roughness = level.unwrap_or(1.0).clamp(0.0, 1.0);
        material.metallic = number(&pbr.metalness).unwrap_or(0.0).min(1.0);
        let is_metal = material.metallic > 0.0 || metal.is_some();
        let finish = rough.as_ref().map(|map| (map, Finish::Roughness));
        material.metallic_roughness_texture =
            self.textures
                .metallic_roughness(finish, metal.as_ref(), is_metal);
        if material.metallic_roughness_texture.is_some() {
            material.roughness = if rough.is_some() {
                1.0
            } else {
                material.roughness
            };
            material.metallic = if metal.is_some() {
                1.0
            } else {
                material.metallic
            };
        }
    }

    fn set_relief(&mut self, material: &mut Material, source: &ufbx::Material, mesh: &ufbx::Mesh) {
        // Only `NormalMap` is sure to hold normals. The others may hold heights.
        material.normal_texture = match self.map(&source.fbx.normal_map, mesh) {
            Some(map) => self.textures.plain(Some(&map)),
            None => {
                let map = [&source.pbr.normal_map, &source.fbx.bump]
                    .into_iter()
                    .find_map(|it| self.map(it, mesh));
                map.and_then(|it| self.textures.bump(&it))
            }
        };
        if material.normal_texture.is_some() {
            material.normal_scale = number(&source.fbx.bump_factor)
                .filter(|&it| it > 0.0)
                .unwrap_or(1.0);
        }
        let occlusion = self.map(&source.pbr.ambient_occlusion, mesh);
        material.occlusion_texture = self.textures.plain(occlusion.as_ref());
    }

    /// `None` if the slot has no texture, or its image cannot be had.
    fn map(&mut self, slot: &MaterialMap, mesh: &ufbx::Mesh) -> Option<Map> {
        let files = &slot
            .texture
            .as_ref()
            .filter(|_| slot.texture_enabled)?
            .file_textures;
        if files.len() != 1 {
            self.warn("of a layered or procedural texture, only the first image is read");
        }
        let file = files.first()?;
        let mut map = Map::new(self.load(file)?);
        let mut sets = mesh.uv_sets.iter().take(MAX_SETS);
        map.texture.uv_set = sets.position(|set| *set.name == *file.uv_set).unwrap_or(0) as u32;
        map.texture.sampler.wrap = [file.wrap_u, file.wrap_v].map(|mode| match mode {
            WrapMode::Repeat => Wrap::Repeat,
            WrapMode::Clamp => Wrap::Clamp,
        });
        if file.has_uv_transform {
            map.texture.transform = uv_transform(file);
        }
        Some(map)
    }

    /// The path by which the side files now know the texture's image.
    fn load(&mut self, file: &ufbx::Texture) -> Option<String> {
        let sides = &mut *self.textures.sides;
        let (relative, absolute) = (&*file.relative_filename, &*file.absolute_filename);
        let mut path = forward_slashes(if relative.is_empty() {
            absolute
        } else {
            relative
        });
        if !file.content.is_empty() {
            let stem = Path::new(&path)
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy();
            let embed = || sides.embed(Image::new(stem, &*file.content));
            path = self
                .embedded
                .entry(file.content.as_ptr())
                .or_insert_with(embed)
                .clone();
        }
        let other = if absolute.is_empty() { &path } else { absolute };
        let is_read = !path.is_empty() && sides.image_at_either(&path, other, "").is_some();
        is_read.then_some(path)
    }
}
