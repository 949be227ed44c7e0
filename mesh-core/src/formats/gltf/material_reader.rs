//! Reads glTF materials, and the images that they use.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::buffers::Buffers;
use super::document::{self, TextureUse, Whole, item};
use super::{MAX_UV_SETS, specular_glossiness, uri};
use crate::formats::side_files::SideFiles;
use crate::formats::text::quoted;
use crate::{
    AlphaMode, Error, Filter, Image, Material, MaterialExtension, Sampler, Texture, UvTransform,
    Wrap,
};

const UNLIT: &str = "KHR_materials_unlit";
const EMISSIVE_STRENGTH: &str = "KHR_materials_emissive_strength";
const SPECULAR_GLOSSINESS: &str = "KHR_materials_pbrSpecularGlossiness";

pub(super) fn read_materials(
    buffers: &Buffers<'_>,
    sides: &mut SideFiles<'_>,
) -> Result<Vec<Material>, Error> {
    let mut reader = Reader {
        buffers,
        sides,
        images: vec![None; buffers.document.images.len()],
    };
    let read = |(at, source)| {
        reader
            .material(source)
            .map_err(|error| error.within(format_args!("materials[{at}]")))
    };
    buffers
        .document
        .materials
        .iter()
        .enumerate()
        .map(read)
        .collect()
}

struct Reader<'a, 'b> {
    buffers: &'a Buffers<'a>,
    sides: &'a mut SideFiles<'b>,
    /// For each of the document's images that has been tried, its index in the scene.
    images: Vec<Option<Option<u32>>>,
}

impl Reader<'_, '_> {
    fn material(&mut self, source: &document::Material) -> Result<Material, Error> {
        let share = |value: Option<f32>| value.unwrap_or(1.0).clamp(0.0, 1.0);
        let pbr = &source.pbr_metallic_roughness;
        let strength = source.extensions.get(EMISSIVE_STRENGTH);
        let strength = strength.and_then(|it| it["emissiveStrength"].as_f64());
        let strength = finite(strength.unwrap_or(1.0) as f32);
        let (engine_material, extras) = split_extras(&source.extras);
        let color = pbr.base_color_factor.unwrap_or([1.0; 4]);
        let mut material = Material {
            name: source.name.clone().unwrap_or_default(),
            engine_material,
            extras,
            base_color: color.map(|level| level.clamp(0.0, 1.0)),
            metallic: share(pbr.metallic_factor),
            roughness: share(pbr.roughness_factor),
            emissive: source
                .emissive_factor
                .map(|level| finite(finite(level) * strength).max(0.0)),
            alpha_mode: match source.alpha_mode.as_str() {
                "MASK" => AlphaMode::Mask,
                "BLEND" => AlphaMode::Blend,
                _ => AlphaMode::Opaque,
            },
            alpha_cutoff: finite(source.alpha_cutoff.unwrap_or(0.5)).max(0.0),
            double_sided: source.double_sided,
            unlit: source.extensions.contains_key(UNLIT),
            normal_scale: finite(
                source
                    .normal_texture
                    .as_ref()
                    .and_then(|texture| texture.scale)
                    .unwrap_or(1.0),
            ),
            occlusion_strength: share(
                source
                    .occlusion_texture
                    .as_ref()
                    .and_then(|texture| texture.strength),
            ),
            base_color_texture: self.texture(&pbr.base_color_texture)?,
            metallic_roughness_texture: self.texture(&pbr.metallic_roughness_texture)?,
            normal_texture: self.texture(&source.normal_texture)?,
            occlusion_texture: self.texture(&source.occlusion_texture)?,
            emissive_texture: self.texture(&source.emissive_texture)?,
            extensions: (source.extensions.iter())
                .filter_map(|(name, keys)| self.extension(name, keys))
                .collect(),
        };
        // Older scans have only this model.
        if let Some(keys) = source.extensions.get(SPECULAR_GLOSSINESS)
            && pbr.base_color_texture.is_none()
            && pbr.base_color_factor.is_none()
        {
            let old = document::SpecularGlossiness::deserialize(keys)
                .map_err(|cause| Error::invalid(cause).within(SPECULAR_GLOSSINESS))?;
            material.base_color_texture = self.texture(&old.diffuse_texture)?;
            let specular = self.texture(&old.specular_glossiness_texture)?;
            specular_glossiness::convert(&mut material, &old, specular, self.sides);
        }
        Ok(material)
    }

    /// Material extensions all name their textures in one way, and refer to nothing else. Any other
    /// may hold indices, which would point astray in another file.
    fn extension(&mut self, name: &str, keys: &Value) -> Option<MaterialExtension> {
        if [UNLIT, EMISSIVE_STRENGTH].contains(&name) {
            return None;
        }
        let Some(keys) = keys.as_object().filter(|_| name.contains("_materials_")) else {
            (self.sides).warn(format_args!(
                "the material extension {} is left out",
                quoted(name)
            ));
            return None;
        };
        let (mut kept, mut textures) = (Map::new(), Vec::new());
        for (key, value) in keys.iter().filter(|(key, _)| *key != "extensions") {
            let mut value = value.clone();
            if value.get("index").is_some() {
                let usage = TextureUse::deserialize(&value).map_err(Error::invalid);
                let texture = usage.and_then(|it| self.texture(&Some(it)));
                let Some(texture) = texture.unwrap_or_else(|error| {
                    self.sides
                        .warn(format_args!("{} is left out: {error}", quoted(key)));
                    None
                }) else {
                    continue;
                };
                textures.push((key.clone(), texture));
                let rest = value.as_object_mut()?;
                rest.retain(|key, _| !["index", "texCoord", "extensions"].contains(&key.as_str()));
            }
            kept.insert(key.clone(), value);
        }
        Some(MaterialExtension {
            name: name.to_owned(),
            json: Value::from(kept).to_string(),
            textures,
        })
    }

    fn texture(&mut self, usage: &Option<TextureUse>) -> Result<Option<Texture>, Error> {
        let Some(usage) = usage else { return Ok(None) };
        let document = self.buffers.document;
        let texture = item(&document.textures, usage.index, "textures")?;
        let transform = &usage.extensions.transform;
        let Whole(uv_set) = transform.tex_coord.unwrap_or(usage.tex_coord);
        if uv_set >= MAX_UV_SETS {
            return Err(Error::too_large(format!(
                "it uses UV set {uv_set}; the limit is {MAX_UV_SETS} sets"
            )));
        }
        let sampler = texture
            .sampler
            .map(|index| item(&document.samplers, index, "samplers"))
            .transpose()?;
        // The core source is PNG or JPEG, which every engine reads. Extensions offer other encodings.
        for source in texture
            .source
            .into_iter()
            .chain(texture.extensions.values().filter_map(|other| other.source))
        {
            if let Some(image) = self.image(source)? {
                return Ok(Some(Texture {
                    image,
                    uv_set: uv_set as u32,
                    sampler: sampler.map_or_else(Sampler::default, read_sampler),
                    transform: UvTransform {
                        offset: transform.offset.map(finite),
                        rotation: finite(transform.rotation),
                        scale: transform.scale.unwrap_or([1.0; 2]).map(finite),
                    },
                }));
            }
        }
        Ok(None)
    }

    fn image(&mut self, index: Whole) -> Result<Option<u32>, Error> {
        let source = item(&self.buffers.document.images, index, "images")?;
        if self.images[index.0].is_none() {
            let loaded = self.load(source).unwrap_or_else(|error| {
                self.sides
                    .warn(format_args!("images[{}] is left out: {error}", index.0));
                None
            });
            self.images[index.0] = Some(loaded);
        }
        Ok(self.images[index.0].flatten())
    }

    fn load(&mut self, source: &document::Image) -> Result<Option<u32>, Error> {
        let name = source.name.as_deref().unwrap_or_default();
        let image = match (source.buffer_view, &source.uri) {
            (Some(view), _) => {
                let (bytes, _) = self.buffers.view(view)?;
                self.buffers.spend(bytes.len() / 8)?;
                Image::new(name, bytes)
            }
            (None, Some(uri)) => match uri::embedded(uri) {
                Some(bytes) => Image::new(name, bytes?),
                None => return Ok(self.sides.image_at_either(&uri::to_path(uri), uri, name)),
            },
            (None, None) => return Err(Error::invalid("it has no URI and no buffer view")),
        };
        self.sides
            .add_image(image)
            .map(Some)
            .map_err(Error::invalid)
    }
}

/// The engine's material, and the rest as text.
fn split_extras(extras: &Value) -> (Option<String>, Option<String>) {
    let engine = extras["engine_material"].as_str().map(str::to_owned);
    let mut rest = extras.clone();
    if let Some(keys) = rest.as_object_mut().filter(|_| engine.is_some()) {
        keys.remove("engine_material");
        if keys.is_empty() {
            return (engine, None);
        }
    }
    (engine, (!rest.is_null()).then(|| rest.to_string()))
}

/// JSON has no NaN, but a large number becomes infinite as `f32`.
fn finite(value: f32) -> f32 {
    value.clamp(f32::MIN, f32::MAX)
}

/// The codes are OpenGL's.
fn read_sampler(source: &document::Sampler) -> Sampler {
    let wrap = |Whole(code)| match code {
        33071 => Wrap::Clamp,
        33648 => Wrap::Mirror,
        _ => Wrap::Repeat,
    };
    let filter = |Whole(code)| {
        if matches!(code, 9728 | 9984 | 9986) {
            Filter::Nearest
        } else {
            Filter::Linear
        }
    };
    let mut sampler = Sampler::default();
    sampler.wrap = [wrap(source.wrap_s), wrap(source.wrap_t)];
    sampler.mag_filter = filter(source.mag_filter);
    sampler.min_filter = filter(source.min_filter);
    sampler.mip_filter = match source.min_filter.0 {
        9728 | 9729 => None,
        9984 | 9985 => Some(Filter::Nearest),
        _ => Some(Filter::Linear),
    };
    sampler
}
