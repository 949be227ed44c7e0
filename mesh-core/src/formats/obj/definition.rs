//! The statements of one MTL material, and what they mean as a glTF material.

use serde_json::{Value, json};

use super::map::Map;
use super::textures::{Finish, Textures, is_packed, roughness_of};
use crate::formats::text::{Words, finite, quoted};
use crate::{AlphaMode, Error, Material, MaterialExtension};

pub(super) const SPECULAR: &str = "KHR_materials_specular";
pub(super) const SPECULAR_TEXTURE: &str = "specularColorTexture";

#[derive(Default)]
pub(super) struct Definition {
    /// Blender gives several statements a meaning of its own.
    is_blenders: bool,
    ambient: Option<[f32; 3]>,
    diffuse: Option<[f32; 3]>,
    emissive: Option<[f32; 3]>,
    filter: Option<[f32; 3]>,
    opacity: Option<f32>,
    transparency: Option<f32>,
    shininess: Option<f32>,
    roughness: Option<f32>,
    metallic: Option<f32>,
    illumination: Option<u8>,
    clearcoat: Option<f32>,
    clearcoat_roughness: Option<f32>,
    diffuse_map: Option<Map>,
    emissive_map: Option<Map>,
    opacity_map: Option<Map>,
    specular_map: Option<Map>,
    shininess_map: Option<Map>,
    roughness_map: Option<Map>,
    metallic_map: Option<Map>,
    normal_map: Option<Map>,
    bump_map: Option<Map>,
    /// The first map that has no place in glTF.
    unread_map: Option<String>,
}

impl Definition {
    pub(super) fn new(is_blenders: bool) -> Self {
        Self {
            is_blenders,
            ..Self::default()
        }
    }

    pub(super) fn set(
        &mut self,
        keyword: &str,
        mut words: Words<'_>,
        folder: &str,
    ) -> Result<(), Error> {
        match keyword {
            "ka" => self.ambient = color(words).ok(),
            "kd" => self.diffuse = Some(color(words)?),
            "ke" => self.emissive = Some(color(words)?),
            "tf" => self.filter = color(words).ok(),
            "d" => self.opacity = Some(value(words.last())?),
            "tr" => self.transparency = Some(value(words.next())?),
            "ns" => self.shininess = Some(value(words.next())?),
            "pr" => self.roughness = Some(value(words.next())?),
            "pm" => self.metallic = Some(value(words.next())?),
            "pc" => self.clearcoat = Some(value(words.next())?),
            "pcr" => self.clearcoat_roughness = Some(value(words.next())?),
            "illum" => self.illumination = words.next().and_then(|it| it.parse().ok()),
            "map_kd" => self.diffuse_map = Map::parse(words, folder),
            "map_ke" => self.emissive_map = Map::parse(words, folder),
            "map_d" | "map_opacity" => self.opacity_map = Map::parse(words, folder),
            "map_ks" => self.specular_map = Map::parse(words, folder),
            "map_ns" => self.shininess_map = Map::parse(words, folder),
            "map_pr" => self.roughness_map = Map::parse(words, folder),
            "map_pm" => self.metallic_map = Map::parse(words, folder),
            "refl" | "map_refl" if self.is_blenders => {
                self.metallic_map = Map::parse(words, folder)
            }
            "norm" | "map_kn" => self.normal_map = Map::parse(words, folder),
            "bump" | "map_bump" => self.bump_map = Map::parse(words, folder),
            // Exporters repeat the diffuse map here.
            "map_ka" => {}
            _ if keyword.starts_with("map_") || ["disp", "decal", "refl"].contains(&keyword) => {
                self.unread_map.get_or_insert_with(|| quoted(keyword));
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn to_material(&self, textures: &mut Textures<'_, '_>) -> Material {
        if let Some(keyword) = &self.unread_map {
            (textures.sides).warn(format_args!("{keyword} maps are left out"));
        }
        let mut material = Material {
            base_color_texture: textures.plain(self.diffuse_map.as_ref()),
            emissive_texture: textures.plain(self.emissive_map.as_ref()),
            unlit: self.illumination == Some(0),
            ..Material::default()
        };
        // Maya writes black where a texture gives the colour.
        let factor = |color: Option<[f32; 3]>, textured: bool, default| match color {
            None | Some([0.0, 0.0, 0.0]) if textured => [1.0; 3],
            _ => color.unwrap_or(default),
        };
        let [r, g, b] = factor(self.diffuse, self.diffuse_map.is_some(), [1.0; 3]);
        material.base_color = [r, g, b, self.alpha()].map(|level| level.min(1.0));
        material.emissive = factor(self.emissive, material.emissive_texture.is_some(), [0.0; 3]);
        let color = material.base_color_texture;
        if let Some((texture, mode)) =
            (self.opacity_map.as_ref()).and_then(|it| textures.cutout(color, it))
        {
            (material.base_color_texture, material.alpha_mode) = (Some(texture), mode);
            // Where a map gives the opacity, some exporters write `d 0`.
            if material.base_color[3] == 0.0 {
                material.base_color[3] = 1.0;
            }
        }
        if material.base_color[3] < 1.0 {
            material.alpha_mode = AlphaMode::Blend;
        }
        self.set_finish(&mut material, textures);
        if let Some(map) = &self.normal_map {
            (material.normal_texture, material.normal_scale) =
                (textures.plain(Some(map)), map.strength);
        } else if let Some(map) = &self.bump_map {
            (material.normal_texture, material.normal_scale) = (textures.bump(map), map.strength);
        }
        material.extensions = self.extensions(textures);
        material
    }

    fn extensions(&self, textures: &mut Textures<'_, '_>) -> Vec<MaterialExtension> {
        let mut extensions = Vec::new();
        let mut add = |name: &str, keys: Value, textures| {
            extensions.push(MaterialExtension {
                name: name.to_owned(),
                json: keys.to_string(),
                textures,
            });
        };
        if let Some(factor) = self.clearcoat.filter(|&it| it > 0.0) {
            let roughness = self.clearcoat_roughness.unwrap_or(0.0).min(1.0);
            let keys = json!({ "clearcoatFactor": factor.min(1.0), "clearcoatRoughnessFactor": roughness });
            add("KHR_materials_clearcoat", keys, Vec::new());
        }
        if let Some(texture) = textures.plain(self.specular_map.as_ref()) {
            let textures = vec![(SPECULAR_TEXTURE.to_owned(), texture)];
            add(SPECULAR, json!({ SPECULAR_TEXTURE: {} }), textures);
        }
        if let Some([factor, ..]) = self.filter.filter(|it| self.is_blenders && it[0] > 0.0) {
            let keys = json!({ "transmissionFactor": factor.min(1.0) });
            add("KHR_materials_transmission", keys, Vec::new());
        }
        extensions
    }

    fn alpha(&self) -> f32 {
        // Some exporters write `Tr 1` for opaque, and nobody exports an invisible material.
        let from_transparency = self.transparency.filter(|&it| it < 1.0).map(|it| 1.0 - it);
        // Maya writes no `d`. Its `Tf` is the opacity, under one of the models for glass.
        let from_filter = (self.filter.map(|[r, g, b]| (r + g + b) / 3.0))
            .filter(|&it| it > 0.0 && matches!(self.illumination, Some(4 | 6 | 7 | 9)));
        (self.opacity.or(from_transparency).or(from_filter)).unwrap_or(1.0)
    }

    fn set_finish(&self, material: &mut Material, textures: &mut Textures<'_, '_>) {
        // Blender writes its roughness image as `map_Ns`, and then no `Ns` for it to multiply.
        let shininess = self.shininess.filter(|_| !self.is_blenders);
        let finish = shininess.map_or(Finish::Roughness, Finish::Shininess);
        let roughness_map = (self
            .roughness_map
            .as_ref()
            .map(|it| (it, Finish::Roughness)))
        .or(self.shininess_map.as_ref().map(|it| (it, finish)));
        let metallic_map = self.metallic_map.as_ref();
        let is_loaded =
            [roughness_map.map(|it| it.0), metallic_map].map(|it| textures.plain(it).is_some());
        let roughness_map = roughness_map.filter(|_| is_loaded[0]);
        let metallic_map = metallic_map.filter(|_| is_loaded[1]);

        // Without the PBR statements, Blender puts metalness in `Ka` and turns reflection on.
        let is_reflective = self.is_blenders && matches!(self.illumination, Some(3 | 6));
        let metallic = (self.metallic).or(self.ambient.filter(|_| is_reflective).map(|it| it[0]));
        let roughness = self.roughness.or(self.shininess.map(roughness_of));
        material.metallic = metallic.unwrap_or(0.0).min(1.0);
        material.roughness = roughness.unwrap_or(1.0).min(1.0);

        let is_metal = material.metallic > 0.0 || metallic_map.is_some();
        material.metallic_roughness_texture =
            textures.metallic_roughness(roughness_map, metallic_map, is_metal);
        if material.metallic_roughness_texture.is_none() {
            return;
        }
        // A factor multiplies its map. But beside a map of its own, 0 is only an unused default.
        let is_packed = is_packed(roughness_map, metallic_map);
        let factor = |given: Option<f32>| {
            given
                .filter(|&it| it > 0.0 || is_packed)
                .unwrap_or(1.0)
                .min(1.0)
        };
        if roughness_map.is_some() {
            material.roughness = factor(self.roughness.filter(|_| self.roughness_map.is_some()));
        }
        if metallic_map.is_some() {
            material.metallic = factor(self.metallic);
        }
    }
}

fn value(word: Option<&str>) -> Result<f32, Error> {
    let word = word.ok_or_else(|| Error::invalid("a number is missing"))?;
    finite(word)
        .map(|value| value.max(0.0))
        .ok_or_else(|| Error::invalid(format!("{} is not a finite number", quoted(word))))
}

/// One number is a grey.
fn color(mut words: Words<'_>) -> Result<[f32; 3], Error> {
    let red = value(words.next())?;
    match words.next() {
        None => Ok([red; 3]),
        green => Ok([red, value(green)?, value(words.next())?]),
    }
}
