//! Baking one model's colour, normals and occlusion into textures on another's UVs.

mod coverage;
mod source;

use glam::{DVec3, Vec3, Vec4};
use openacre_mesh_core::{Image, Texture, Wrap};
use openacre_render::{Compression, Pixels, encode_png};
use openacre_textures::srgb::byte_from_linear;

use self::coverage::Coverage;
use self::source::{Source, TangentFrame};
use crate::{Error, Mesh, Model, Tangents, TriangleId, numbers, recompute_tangents, threads};

/// Bakes another model's colour, normals and occlusion into textures for this one.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct BakeMaps {
    /// Whether to bake the base colour, from materials, textures and vertex colours. Default true.
    pub color: bool,
    /// Whether to bake a tangent-space normal map. Default true.
    pub normals: bool,
    /// Whether to bake ambient occlusion. Default true.
    pub occlusion: bool,
    /// The side of each texture, in texels; 4 to 8,192. Default 1024.
    pub resolution: u32,
    /// Texels by which charts are grown, so that filtering shows no seams; at most 64. Default 8.
    pub padding: u32,
    /// How far in front of this surface and behind it to look for the other, in metres. Default: a
    /// twentieth of the model's diagonal.
    pub distance: Option<f64>,
    /// Rays a texel, for occlusion; 1 to 1,024. Default 32.
    pub samples: u32,
    /// What is further than this casts no shade, in metres. Default: a quarter of the diagonal.
    pub occlusion_distance: Option<f64>,
    /// The UV set to bake onto. Default 0.
    pub uv_set: usize,
}

impl Default for BakeMaps {
    fn default() -> Self {
        Self {
            color: true,
            normals: true,
            occlusion: true,
            resolution: 1024,
            padding: 8,
            distance: None,
            samples: 32,
            occlusion_distance: None,
            uv_set: 0,
        }
    }
}

/// What [`bake_maps`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct BakeMapsReport {
    /// How many texels the UVs cover.
    pub texels: usize,
    /// How many of them found no surface within `distance`, and took the nearest point of any.
    pub missed_texels: usize,
}

/// What a texel holds in each map, before it is rounded.
#[derive(Clone, Copy)]
struct Texel {
    color: Vec4,
    normal: Vec3,
    light: f32,
    is_missed: bool,
}

/// Gives every material of `model` textures that show `source`, which lies in the same space. Normals
/// use MikkTSpace tangents, which the mesh is given. Images that no material uses any more are dropped.
///
/// # Errors
/// If a setting is out of range, the model's UVs are missing or overlap more than mirrored halves do,
/// or the source is empty or has a texture that cannot be decoded.
pub fn bake_maps(
    model: &mut Model,
    source: &Model,
    settings: &BakeMaps,
) -> Result<BakeMapsReport, Error> {
    let BakeMaps {
        resolution,
        padding,
        samples,
        uv_set,
        ..
    } = *settings;
    Error::check_setting(
        (4..=8192).contains(&resolution),
        "resolution",
        resolution,
        "from 4 to 8,192",
    )?;
    Error::check_setting(padding <= 64, "padding", padding, "at most 64")?;
    Error::check_setting(
        (1..=1024).contains(&samples),
        "samples",
        samples,
        "from 1 to 1,024",
    )?;
    let has_work = settings.color || settings.normals || settings.occlusion;
    Error::check_setting(
        has_work,
        "color",
        false,
        "true if `normals` and `occlusion` are false",
    )?;
    model.validate()?;
    source.validate()?;
    let coverage = Coverage::new(&model.mesh, uv_set, resolution as usize)?;
    let diagonal = model
        .mesh
        .bounds()
        .map_or(0.0, |it| DVec3::from(it.size()).length());
    let distance = settings.distance.unwrap_or(diagonal / 20.0);
    let reach = settings.occlusion_distance.unwrap_or(diagonal / 4.0);
    numbers::positive("distance", [distance])?;
    numbers::positive("occlusion_distance", [reach])?;
    let source = Source::new(source, settings)?;
    let mut target = model.mesh.clone();
    source::complete_normals(&mut target, model.shading)?;
    if settings.normals {
        recompute_tangents(&mut target, &Tangents { uv_set })?;
    }

    let texel = |place: usize, triangle, weights| {
        let frame = TangentFrame::at(&target, triangle, weights);
        let found = source.find(&target, triangle, weights, frame.normal, distance);
        let (hit, is_missed) = found?;
        let mut texel = Texel {
            color: Vec4::ONE,
            normal: Vec3::Z,
            light: 1.0,
            is_missed,
        };
        if settings.color {
            texel.color = source.color(&hit);
        }
        if settings.normals {
            texel.normal = frame.to_tangent_space(source.normal(&hit));
        }
        if settings.occlusion {
            texel.light = source.light(&hit, frame.normal, reach, samples, place as u64);
        }
        Some(texel)
    };
    let side = resolution as usize;
    let rows = threads::map(&Vec::from_iter(0..side), |&row| {
        let baked = |place| {
            let (triangle, weights) = coverage.at(&target, place)?;
            Some(texel(place, triangle, weights)?.rounded())
        };
        Vec::from_iter((row * side..(row + 1) * side).map(baked))
    });
    let mut texels = rows.concat();
    let report = BakeMapsReport {
        texels: texels.iter().flatten().count(),
        missed_texels: texels.iter().flatten().filter(|it| it.is_missed).count(),
    };
    coverage::pad(&mut texels, side, padding);
    let images = encode(&texels, settings)?;
    model.mesh.replace(target);
    assign(model, images, uv_set as u32);
    Ok(report)
}

#[derive(Clone, Copy)]
struct Rounded {
    color: [u8; 4],
    normal: [u8; 3],
    light: u8,
    is_missed: bool,
}

impl Texel {
    fn rounded(self) -> Rounded {
        let byte = |share: f32| (share * 255.0).round() as u8;
        let [r, g, b] = self.color.truncate().to_array().map(byte_from_linear);
        Rounded {
            color: [r, g, b, byte(self.color.w)],
            normal: (self.normal * 0.5 + 0.5).to_array().map(byte),
            light: byte(self.light),
            is_missed: self.is_missed,
        }
    }
}

/// The images of colour, normals and occlusion.
fn encode(texels: &[Option<Rounded>], settings: &BakeMaps) -> Result<[Option<Image>; 3], Error> {
    // Far mips average the empty texels in, so those take the mean colour.
    let (mut sum, mut count) = ([0u64; 4], 0);
    for texel in texels.iter().flatten() {
        (0..4).for_each(|at| sum[at] += u64::from(texel.color[at]));
        count += 1;
    }
    let color = sum.map(|it| (it / count.max(1)) as u8);
    let blank = Rounded {
        color,
        normal: [128, 128, 255],
        light: 255,
        is_missed: false,
    };
    let all = || texels.iter().map(|it| it.unwrap_or(blank));
    let mut images = [None, None, None];
    let side = settings.resolution as usize;
    if settings.color {
        images[0] = Some(png(
            "color",
            side,
            Pixels::Rgba(&Vec::from_iter(all().map(|it| it.color))),
        )?);
    }
    if settings.normals {
        images[1] = Some(png(
            "normals",
            side,
            Pixels::Rgb(&Vec::from_iter(all().map(|it| it.normal))),
        )?);
    }
    if settings.occlusion {
        images[2] = Some(png(
            "occlusion",
            side,
            Pixels::Rgb(&Vec::from_iter(all().map(|it| [it.light; 3]))),
        )?);
    }
    Ok(images)
}

fn png(name: &str, side: usize, pixels: Pixels<'_>) -> Result<Image, Error> {
    let bytes = encode_png([side; 2], pixels, Compression::Medium);
    Ok(Image::new(
        name,
        bytes.map_err(|it| Error::unsuitable("encode a map", it))?,
    ))
}

fn assign(model: &mut Model, images: [Option<Image>; 3], uv_set: u32) {
    let [color, normals, occlusion] = images.map(|image| {
        model.images.push(image?);
        let mut texture = Texture::new(model.images.len() as u32 - 1);
        (texture.uv_set, texture.sampler.wrap) = (uv_set, [Wrap::Clamp; 2]);
        Some(texture)
    });
    let is_bare = |mesh: &Mesh, it| mesh.material(it).is_none();
    let bare: Vec<TriangleId> = model
        .mesh
        .triangles()
        .filter(|&it| is_bare(&model.mesh, it))
        .collect();
    if !bare.is_empty() {
        let number = model.material_named("baked");
        bare.into_iter()
            .for_each(|it| model.mesh.set_material(it, Some(number)));
    }
    if let Some(layer) = model.mesh.colors().filter(|_| color.is_some()) {
        model.mesh.values_mut(layer).fill([1.0; 4]);
    }
    for material in &mut model.materials {
        if color.is_some() {
            (material.base_color, material.base_color_texture) = ([1.0; 4], color);
            // A viewer that knows this extension would show it in place of the new texture.
            (material.extensions).retain(|it| it.name != "KHR_materials_pbrSpecularGlossiness");
        }
        if normals.is_some() {
            (material.normal_scale, material.normal_texture) = (1.0, normals);
        }
        if occlusion.is_some() {
            (material.occlusion_strength, material.occlusion_texture) = (1.0, occlusion);
        }
    }
    let old = std::mem::take(&mut model.images);
    let mut numbers = vec![None; old.len()];
    for material in &mut model.materials {
        material.renumber_images(|image| {
            *numbers[image as usize].get_or_insert_with(|| {
                model.images.push(old[image as usize].clone());
                model.images.len() as u32 - 1
            })
        });
    }
}
