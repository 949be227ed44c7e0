//! Stands alpha blending in for `KHR_materials_transmission`, where only the core material exists.

use std::borrow::Cow;

use serde_json::Value;

use crate::pixels::{Pixels, TexelBudget};
use crate::{AlphaMode, Image, Material, MaterialExtension, Scene, Texture};

const TRANSMISSION: &str = "KHR_materials_transmission";
const VOLUME: &str = "KHR_materials_volume";
/// Blending fades reflections too, so a clear pane keeps this much alpha to be seen at all.
const CLEAR_ALPHA: f32 = 0.25;

impl Scene {
    /// The scene with its transmissive materials made alpha-blended, for a renderer or a format that
    /// has no transmission. The scene must be valid.
    pub fn with_blended_glass(&self) -> Cow<'_, Self> {
        if !self.materials.iter().any(|it| transmission(it) > 0.0) {
            return Cow::Borrowed(self);
        }
        let (mut scene, mut budget) = (self.clone(), TexelBudget::default());
        self.images.iter().for_each(|image| budget.earn(image));
        for material in (scene.materials.iter_mut()).filter(|it| transmission(it) > 0.0) {
            tint_by_volume(material);
            if material.alpha_mode == AlphaMode::Opaque {
                material.base_color[3] = 1.0;
            }
            let clearness = transmission(material) * (1.0 - CLEAR_ALPHA);
            match clear_by_texture(material, clearness, &self.images, &mut budget) {
                Some((image, texture)) => {
                    let index = scene.images.len() as u32;
                    scene.images.push(image);
                    material.base_color_texture = Some(Texture {
                        image: index,
                        ..texture
                    });
                }
                None => material.base_color[3] *= 1.0 - clearness,
            }
            material.alpha_mode = AlphaMode::Blend;
            (material.extensions).retain(|it| ![TRANSMISSION, VOLUME].contains(&&*it.name));
        }
        Cow::Owned(scene)
    }
}

fn extension<'a>(material: &'a Material, name: &str) -> Option<&'a MaterialExtension> {
    material.extensions.iter().find(|it| it.name == name)
}

fn keys(material: &Material, name: &str) -> Value {
    let parsed = extension(material, name).map(|it| serde_json::from_str(&it.json));
    parsed.and_then(Result::ok).unwrap_or_default()
}

fn transmission(material: &Material) -> f32 {
    let factor = keys(material, TRANSMISSION)["transmissionFactor"].as_f64();
    factor.unwrap_or(0.0).clamp(0.0, 1.0) as f32
}

/// Coloured glass is often white, with a volume that absorbs light by Beer's law.
fn tint_by_volume(material: &mut Material) {
    let volume = keys(material, VOLUME);
    let length = |key: &str| volume[key].as_f64().filter(|&it| it > 0.0);
    let Some((thickness, distance)) = length("thicknessFactor").zip(length("attenuationDistance"))
    else {
        return;
    };
    for (channel, level) in material.base_color[..3].iter_mut().enumerate() {
        let kept = volume["attenuationColor"][channel].as_f64().unwrap_or(1.0);
        *level *= libm::pow(kept.clamp(0.0, 1.0), thickness / distance) as f32;
    }
}

/// A base colour image that is clear where the transmission texture's red says, as on the panes of a
/// window but not on its frame; and how to place it.
fn clear_by_texture(
    material: &Material,
    clearness: f32,
    images: &[Image],
    budget: &mut TexelBudget,
) -> Option<(Image, Texture)> {
    let (_, mask) = extension(material, TRANSMISSION)?.textures.first()?;
    let base = material.base_color_texture;
    let placed = Some(base.unwrap_or(*mask)).filter(|it| it.uv_set == mask.uv_set)?;
    let wanted = [base.map(|it| it.image), Some(mask.image)];
    let [colors, levels] = budget.decode(images, wanted).ok()?;
    let is_opaque = material.alpha_mode == AlphaMode::Opaque;
    let mix = |[r, g, b, alpha]: [u8; 4], [level, ..]: [u8; 4]| {
        let alpha = f32::from(if is_opaque { 255 } else { alpha });
        let kept = 1.0 - clearness * f32::from(level) / 255.0;
        [r, g, b, (alpha * kept).round() as u8]
    };
    let combined = Pixels::combine((&colors, &placed), (&levels, mask), mix);
    Some((combined.to_png(&material.name), placed))
}
