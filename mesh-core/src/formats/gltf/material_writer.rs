//! Writes materials as glTF, with each image, sampler and texture once.

use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use super::writer::{Builder, set_extras, set_uri};
use crate::formats::output::Output;
use crate::pixels::Pixels;
use crate::{AlphaMode, Error, Filter, Material, Sampler, Scene, Texture, UvTransform, Wrap};

#[derive(Clone, Copy)]
pub(super) enum ImageHome {
    Buffer,
    SideFile,
}

pub(super) fn write_materials(
    builder: &mut Builder,
    scene: &Scene,
    home: ImageHome,
    output: &mut Output<'_>,
) -> Result<(), Error> {
    let mut writer = Writer {
        builder,
        scene,
        home,
        output,
        images: FxHashMap::default(),
        samplers: FxHashMap::default(),
        textures: FxHashMap::default(),
    };
    for (at, material) in scene.materials.iter().enumerate() {
        let mut entry = writer.material(material);
        if holds_null(&entry) {
            return Err(Error::invalid(format!(
                "material {at}: a factor is not a finite number"
            )));
        }
        (writer.add_extensions_and_extras(&mut entry, material))
            .map_err(|error| error.within(format_args!("material {at}")))?;
        writer.builder.push("materials", entry);
    }
    Ok(())
}

/// NaN and infinity turn into `null`.
fn holds_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(fields) => fields.values().any(holds_null),
        other => other.is_null(),
    }
}

struct Writer<'a, 'b> {
    builder: &'a mut Builder,
    scene: &'a Scene,
    home: ImageHome,
    output: &'a mut Output<'b>,
    /// Each image's index, and the extension that its encoding needs; `None` if it was left out.
    images: FxHashMap<u32, Option<(usize, Option<&'static str>)>>,
    samplers: FxHashMap<Sampler, usize>,
    textures: FxHashMap<(u32, Sampler), usize>,
}

impl Writer<'_, '_> {
    fn material(&mut self, material: &Material) -> Value {
        let share = |value: f32| value.clamp(0.0, 1.0);
        let mut pbr = json!({
            "baseColorFactor": material.base_color.map(share),
            "metallicFactor": share(material.metallic),
            "roughnessFactor": share(material.roughness),
        });
        for (key, texture) in [
            ("baseColorTexture", material.base_color_texture),
            (
                "metallicRoughnessTexture",
                material.metallic_roughness_texture,
            ),
        ] {
            if let Some(usage) = self.usage(texture) {
                pbr[key] = usage;
            }
        }
        let mut entry = json!({ "name": material.name, "pbrMetallicRoughness": pbr, "doubleSided": material.double_sided });
        for (key, texture, factor) in [
            (
                "normalTexture",
                material.normal_texture,
                Some(("scale", material.normal_scale)),
            ),
            (
                "occlusionTexture",
                material.occlusion_texture,
                Some(("strength", share(material.occlusion_strength))),
            ),
            ("emissiveTexture", material.emissive_texture, None),
        ] {
            if let Some(usage) = self.usage(texture) {
                entry[key] = usage;
                if let Some((name, factor)) = factor {
                    entry[key][name] = factor.into();
                }
            }
        }
        let strength = material.emissive.into_iter().fold(1.0, f32::max);
        entry["emissiveFactor"] = json!(material.emissive.map(|level| share(level / strength)));
        // That extension may not be used together with the unlit one.
        if strength > 1.0 && !material.unlit {
            self.extend(
                &mut entry,
                "KHR_materials_emissive_strength",
                json!({ "emissiveStrength": strength }),
            );
        }
        if material.unlit {
            self.extend(&mut entry, "KHR_materials_unlit", json!({}));
        }
        match material.alpha_mode {
            AlphaMode::Opaque => {}
            AlphaMode::Blend => entry["alphaMode"] = "BLEND".into(),
            AlphaMode::Mask => {
                entry["alphaMode"] = "MASK".into();
                entry["alphaCutoff"] = material.alpha_cutoff.max(0.0).into();
            }
        }
        entry
    }

    fn add_extensions_and_extras(
        &mut self,
        entry: &mut Value,
        material: &Material,
    ) -> Result<(), Error> {
        for extension in &material.extensions {
            let mut keys: Map<_, _> = serde_json::from_str(&extension.json).map_err(|cause| {
                Error::invalid(format!("{} is not a JSON object: {cause}", extension.name))
            })?;
            for (key, texture) in &extension.textures {
                let mut rest = match keys.remove(key) {
                    Some(Value::Object(rest)) => rest,
                    _ => Map::new(),
                };
                if let Some(Value::Object(usage)) = self.usage(Some(*texture)) {
                    rest.extend(usage);
                    keys.insert(key.clone(), rest.into());
                }
            }
            self.extend(entry, &extension.name, keys.into());
        }
        set_extras(entry, &material.extras)?;
        if let Some(name) = &material.engine_material {
            if !entry["extras"].is_object() {
                entry["extras"] = json!({});
            }
            entry["extras"]["engine_material"] = name.as_str().into();
        }
        Ok(())
    }

    fn extend(&mut self, owner: &mut Value, extension: &str, body: Value) {
        self.builder.use_extension(extension);
        owner["extensions"][extension] = body;
    }

    fn usage(&mut self, texture: Option<Texture>) -> Option<Value> {
        let Texture {
            image,
            uv_set,
            sampler,
            transform,
        } = texture?;
        let mut usage = json!({ "index": self.texture(image, sampler)?, "texCoord": uv_set });
        if transform != UvTransform::default() {
            let UvTransform {
                offset,
                rotation,
                scale,
            } = transform;
            self.extend(
                &mut usage,
                "KHR_texture_transform",
                json!({ "offset": offset, "rotation": rotation, "scale": scale }),
            );
        }
        Some(usage)
    }

    fn texture(&mut self, image: u32, sampler: Sampler) -> Option<usize> {
        if let Some(&known) = self.textures.get(&(image, sampler)) {
            return Some(known);
        }
        let (source, extension) = self.image(image)?;
        let sampler_index = *self
            .samplers
            .entry(sampler)
            .or_insert_with(|| self.builder.push("samplers", sampler_codes(sampler)));
        let mut entry = json!({ "sampler": sampler_index });
        match extension {
            None => entry["source"] = source.into(),
            Some(extension) => {
                self.extend(&mut entry, extension, json!({ "source": source }));
                self.builder.extensions_required.insert(extension);
            }
        }
        let index = self.builder.push("textures", entry);
        self.textures.insert((image, sampler), index);
        Some(index)
    }

    fn image(&mut self, index: u32) -> Option<(usize, Option<&'static str>)> {
        if let Some(&known) = self.images.get(&index) {
            return known;
        }
        let added = self.add_image(index);
        self.images.insert(index, added);
        added
    }

    fn add_image(&mut self, index: u32) -> Option<(usize, Option<&'static str>)> {
        let mut image = self.scene.images[index as usize].clone();
        let extension = match image.media_type.as_str() {
            _ if image.bytes.is_empty() => return None,
            "image/png" | "image/jpeg" => None,
            "image/webp" => Some("EXT_texture_webp"),
            // The extension allows no other KTX2 than Basis Universal.
            "image/ktx2" if !is_known_not_basis(&image.bytes) => Some("KHR_texture_basisu"),
            "image/avif" => Some("EXT_texture_avif"),
            other => {
                let decoded = Pixels::decode(&image).map_err(|cause| {
                    self.output.warn(format_args!(
                        "the texture `{}` is left out: glTF cannot hold {other}, and it cannot be \
                         converted ({cause}); save it as PNG",
                        image.name
                    ));
                });
                image = decoded.ok()?.to_png(image.name);
                None
            }
        };
        let mut entry = json!({ "name": image.name, "mimeType": image.media_type });
        let pool = self.builder.pool.as_ref();
        match self.home {
            _ if pool.is_some_and(|it| it.images.contains(&index)) => {
                let bytes = image.bytes.to_vec();
                entry["uri"] = self.builder.add_to_pool(bytes, image.extension()).into();
            }
            ImageHome::Buffer => {
                let fill = |buffer: &mut Vec<u8>| buffer.extend_from_slice(&image.bytes);
                entry["bufferView"] = self.builder.push_view(None, fill).into();
            }
            ImageHome::SideFile => {
                let file = self.output.image_file(&image, index);
                set_uri(&mut entry, &file, self.output);
            }
        }
        Some((self.builder.push("images", entry), extension))
    }
}

fn is_known_not_basis(ktx2: &[u8]) -> bool {
    use openacre_textures::{Format, Header};
    Header::read(ktx2).is_ok_and(|header| header.format != Format::Basis)
}

/// The codes are OpenGL's.
fn sampler_codes(sampler: Sampler) -> Value {
    let [wrap_s, wrap_t] = sampler.wrap.map(|wrap| match wrap {
        Wrap::Repeat => 10497,
        Wrap::Mirror => 33648,
        Wrap::Clamp => 33071,
    });
    let linear = |filter| u32::from(filter == Filter::Linear);
    let minification = sampler
        .mip_filter
        .map_or(9728, |between| 9984 + 2 * linear(between))
        + linear(sampler.min_filter);
    json!({ "wrapS": wrap_s, "wrapT": wrap_t, "magFilter": 9728 + linear(sampler.mag_filter), "minFilter": minification })
}
