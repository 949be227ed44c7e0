//! Writes MTL material libraries.

use rustc_hash::FxHashMap;

use super::definition::{SPECULAR, SPECULAR_TEXTURE};
use super::map::flip_v;
use crate::formats::output::Output;
use crate::formats::text::{push_line, push_numbers};
use crate::pixels::Pixels;
use crate::{AlphaMode, Scene, Texture, UvTransform, Wrap};

/// The library for a scene's materials, under the given names.
pub(super) fn write(scene: &Scene, names: &[String], output: &mut Output<'_>) -> String {
    let mut text = String::new();
    // Other programs would take the grey level of an image with no alpha for its opacity.
    let mut known = FxHashMap::default();
    let mut has_alpha = |texture: &Texture| {
        *known.entry(texture.image).or_insert_with(|| {
            let decoded = Pixels::decode(&scene.images[texture.image as usize]);
            decoded.ok().is_none_or(|it| it.has_alpha())
        })
    };
    for (material, name) in scene.materials.iter().zip(names) {
        let [r, g, b, alpha] = material.base_color;
        let is_opaque = material.alpha_mode == AlphaMode::Opaque;
        text.extend(["newmtl ", name, "\n"]);
        push_line(&mut text, "Kd", [r, g, b]);
        push_line(&mut text, "Ke", material.emissive);
        push_line(
            &mut text,
            "Ns",
            [(1.0 - material.roughness) * (1.0 - material.roughness) * 1000.0],
        );
        push_line(&mut text, "d", [if is_opaque { 1.0 } else { alpha }]);
        push_line(&mut text, "Pr", [material.roughness]);
        push_line(&mut text, "Pm", [material.metallic]);
        text.push_str(if material.unlit {
            "illum 0\n"
        } else {
            "illum 2\n"
        });
        let bump = format!("map_Bump -bm {}", material.normal_scale);
        let mut extended = material.extensions.iter().flat_map(|it| &it.textures);
        let specular = extended.find(|(key, _)| key == SPECULAR_TEXTURE);
        for (keyword, texture) in [
            ("map_Kd", material.base_color_texture),
            (
                "map_d",
                material
                    .base_color_texture
                    .filter(|it| !is_opaque && has_alpha(it)),
            ),
            (
                "map_Ke",
                material
                    .emissive_texture
                    .filter(|_| material.emissive != [0.0; 3]),
            ),
            ("map_Pr -imfchan g", material.metallic_roughness_texture),
            ("map_Pm -imfchan b", material.metallic_roughness_texture),
            (&bump, material.normal_texture),
            ("map_Ks", specular.map(|&(_, texture)| texture)),
        ] {
            let Some(texture) = texture else { continue };
            if texture.uv_set != 0 || texture.transform.rotation != 0.0 {
                output.warn(format_args!(
                    "material `{name}`: OBJ cannot turn a texture or put it on a second UV set"
                ));
            }
            text.push_str(keyword);
            push_options(&mut text, &texture);
            let file = output.image_file(&scene.images[texture.image as usize], texture.image);
            text.extend([" ", &file, "\n"]);
        }
        if material.occlusion_texture.is_some() {
            output.warn(format_args!(
                "material `{name}`: OBJ cannot hold an occlusion texture"
            ));
        }
        for extension in material.extensions.iter().filter(|it| it.name != SPECULAR) {
            let lost = &extension.name;
            output.warn(format_args!("material `{name}`: OBJ cannot hold {lost}"));
        }
        text.push('\n');
    }
    text
}

fn push_options(text: &mut String, texture: &Texture) {
    if texture.sampler.wrap == [Wrap::Clamp; 2] {
        text.push_str(" -clamp on");
    }
    if texture.transform != UvTransform::default() {
        let UvTransform { offset, scale, .. } = flip_v(texture.transform);
        text.push_str(" -o");
        push_numbers(text, [offset[0], offset[1], 0.0]);
        text.push_str(" -s");
        push_numbers(text, [scale[0], scale[1], 1.0]);
    }
}
