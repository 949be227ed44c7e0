//! Reads glTF materials, and the images that they use.

use super::buffers::Buffers;
use super::document::{self, TextureUse, Whole, item};
use super::{MAX_UV_SETS, uri};
use crate::formats::side_files::SideFiles;
use crate::{AlphaMode, Error, Filter, Image, Material, Sampler, Texture, UvTransform, Wrap};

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
        // Older scans have only this model. Its diffuse part is the nearest thing to a base colour.
        let (color, color_texture, metallic, roughness) = match &source
            .extensions
            .specular_glossiness
        {
            Some(old) if pbr.base_color_texture.is_none() && pbr.base_color_factor.is_none() => (
                old.diffuse_factor,
                &old.diffuse_texture,
                0.0,
                1.0 - share(old.glossiness_factor),
            ),
            _ => (
                pbr.base_color_factor,
                &pbr.base_color_texture,
                share(pbr.metallic_factor),
                share(pbr.roughness_factor),
            ),
        };
        let strength = finite(source.extensions.emission.emissive_strength.unwrap_or(1.0));
        Ok(Material {
            name: source.name.clone().unwrap_or_default(),
            engine_material: source.extras["engine_material"].as_str().map(str::to_owned),
            base_color: color.unwrap_or([1.0; 4]).map(|level| level.clamp(0.0, 1.0)),
            metallic,
            roughness,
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
            unlit: source.extensions.unlit.is_some(),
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
            base_color_texture: self.texture(color_texture)?,
            metallic_roughness_texture: self.texture(&pbr.metallic_roughness_texture)?,
            normal_texture: self.texture(&source.normal_texture)?,
            occlusion_texture: self.texture(&source.occlusion_texture)?,
            emissive_texture: self.texture(&source.emissive_texture)?,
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
        let mut image = match (source.buffer_view, &source.uri) {
            (Some(view), _) => {
                let (bytes, _) = self.buffers.view(view)?;
                self.buffers.spend(bytes.len() / 8)?;
                Image::new(name, bytes)
            }
            (None, Some(uri)) => match uri::embedded(uri) {
                Some(bytes) => Image::new(name, bytes?),
                None => return Ok(self.sides.image(&uri::to_path(uri), name)),
            },
            (None, None) => return Err(Error::invalid("it has no URI and no buffer view")),
        };
        if let Some(declared) = source
            .mime_type
            .as_ref()
            .filter(|_| image.extension() == "bin")
        {
            image.media_type.clone_from(declared);
        }
        Ok(Some(self.sides.add_image(image)))
    }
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
    Sampler {
        wrap: [wrap(source.wrap_s), wrap(source.wrap_t)],
        mag_filter: filter(source.mag_filter),
        min_filter: filter(source.min_filter),
        mip_filter: match source.min_filter.0 {
            9728 | 9729 => None,
            9984 | 9985 => Some(Filter::Nearest),
            _ => Some(Filter::Linear),
        },
    }
}
