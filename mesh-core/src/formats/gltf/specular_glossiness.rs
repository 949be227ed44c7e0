//! Turns `KHR_materials_pbrSpecularGlossiness` into the nearest metallic-roughness material.

use std::array::from_fn;

use openacre_render::srgb;

use super::document::SpecularGlossiness;
use crate::formats::side_files::SideFiles;
use crate::pixels::Pixels;
use crate::{Material, Texture};

/// What a dielectric reflects, head on.
const DIELECTRIC: f32 = 0.04;

/// `material` already has the diffuse texture as its base colour's.
pub(super) fn convert(
    material: &mut Material,
    source: &SpecularGlossiness,
    specular_texture: Option<Texture>,
    sides: &mut SideFiles<'_>,
) {
    let share = |level: f32| level.clamp(0.0, 1.0);
    material.base_color = source.diffuse_factor.unwrap_or([1.0; 4]).map(share);
    material.metallic = 0.0;
    material.roughness = 1.0 - share(source.glossiness_factor.unwrap_or(1.0));
    let specular = source.specular_factor.map(|color| color.map(share));
    if let Some(texture) = specular_texture {
        if let Err(cause) = convert_texels(material, specular.unwrap_or([1.0; 3]), texture, sides) {
            sides.warn(format_args!("a specular texture is not converted: {cause}"));
        }
    } else if let Some(specular) = specular.filter(|_| material.base_color_texture.is_none()) {
        let (color, metallic) = solve(from_fn(|at| material.base_color[at]), specular);
        material.base_color[..3].copy_from_slice(&color);
        material.metallic = metallic;
    }
}

/// The base colour and the metalness that reflect as much diffuse and specular light.
fn solve(diffuse: [f32; 3], specular: [f32; 3]) -> ([f32; 3], f32) {
    let peak = |color: [f32; 3]| color.into_iter().fold(0.0, f32::max);
    let reflected = peak(specular);
    if reflected <= DIELECTRIC {
        return (diffuse, 0.0);
    }
    // With x = 1 - metallic: base * x = scattered, and DIELECTRIC * x + base * (1 - x) = specular.
    let scattered = diffuse.map(|level| level * (1.0 - reflected) / (1.0 - DIELECTRIC));
    let sum = peak(scattered) + reflected;
    let root = (sum * sum - 4.0 * DIELECTRIC * peak(scattered))
        .max(0.0)
        .sqrt();
    let x = ((sum - root) / (2.0 * DIELECTRIC)).clamp(0.0, 1.0);
    let base = from_fn(|at| (scattered[at] + specular[at] - DIELECTRIC * x).clamp(0.0, 1.0));
    (base, 1.0 - x)
}

fn convert_texels(
    material: &mut Material,
    specular: [f32; 3],
    texture: Texture,
    sides: &mut SideFiles<'_>,
) -> Result<(), String> {
    let diffuse = material.base_color_texture;
    let placed = diffuse.unwrap_or(texture);
    if placed.uv_set != texture.uv_set {
        return Err("it is not on the diffuse texture's UV set".into());
    }
    let [colors, glosses] = sides.decode([diffuse.map(|it| it.image), Some(texture.image)])?;
    let (tint, glossiness) = (material.base_color, 1.0 - material.roughness);
    let solved = |color: [u8; 4], gloss: [u8; 4]| {
        solve(
            from_fn(|at| srgb::linear_from_byte(color[at]) * tint[at]),
            from_fn(|at| srgb::linear_from_byte(gloss[at]) * specular[at]),
        )
    };
    let combine =
        |mix: &dyn Fn(_, _) -> _| Pixels::combine((&colors, &placed), (&glosses, &texture), mix);
    let finish = combine(&|color, gloss| {
        let roughness = 255.0 - glossiness * f32::from(gloss[3]);
        let metallic = 255.0 * solved(color, gloss).1;
        [255, roughness.round() as u8, metallic.round() as u8, 255]
    });
    let image = sides.add_derived(&finish, texture.image, "metallic_roughness");
    material.metallic_roughness_texture = Some(Texture { image, ..placed });
    material.roughness = 1.0;
    // With no metal in it, the diffuse image serves as it is.
    if finish.texels.iter().any(|texel| texel[2] > 127) {
        let base = combine(&|color, gloss| {
            let [r, g, b] = solved(color, gloss).0.map(srgb::byte_from_linear);
            [r, g, b, color[3]]
        });
        let image = sides.add_derived(&base, placed.image, "base_color");
        material.base_color_texture = Some(Texture { image, ..placed });
        material.base_color[..3].fill(1.0);
        material.metallic = 1.0;
    }
    Ok(())
}
