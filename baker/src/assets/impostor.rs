//! Decides which models get an impostor and how fine, and turns its atlas into a material.

use std::sync::Arc;

use glam::Vec3;
use openacre_mesh_core::stored::{ContentHash, Impostor, MeshView, TextureRole};
use openacre_mesh_core::{self as mesh_core, AlphaMode, Image, Wrap};
use openacre_render::{self as render, Compression, Mipmap, Part, Pixels, Texels, encode_png};

use super::lod_chain::MOST_TRIANGLES_LEFT_ALONE;
use super::model::Lod;
use super::texture::Files;
use super::{Material, Model, Texture, UvScale};
use crate::fingerprint::Fingerprint;
use crate::source::Reader;

/// A prop gets an impostor only if the LOD that it would replace has more triangles. Each takes some
/// 900 KB, and a world has many more kinds of prop than of plant.
const MOST_TRIANGLES_OF_A_PROP: u32 = MOST_TRIANGLES_LEFT_ALONE as u32;
const MOST_TRIANGLES_OF_A_PLANT: u32 = 8;
/// A plant with more is a mass of leaves, whose look survives a coarse picture better than a solid's.
const MOST_TRIANGLES_OF_A_SOLID_PLANT: u32 = 1000;
/// A frame shows far less than this of any texture, but a palette's colours must not have mixed.
const TEXTURE_SIDE: f32 = 512.0;

/// An impostor with its atlas.
pub(crate) struct BakedImpostor {
    pub(crate) impostor: Impostor,
    pub(crate) atlas: Arc<Material>,
}

#[derive(Clone, Copy)]
struct Layout {
    frames: u32,
    /// In texels.
    frame_side: u32,
    is_hemisphere: bool,
    /// As a share of the radius.
    error: f32,
}

impl Layout {
    /// No view is over 6 degrees from a frame's, so the nearest can be off by a tenth of the radius.
    const PROP: Self = Self {
        frames: 24,
        frame_side: 24,
        is_hemisphere: false,
        error: 0.1,
    };
    const SOLID_PLANT: Self = Self {
        frames: 8,
        frame_side: 24,
        is_hemisphere: true,
        error: 0.1,
    };

    /// No leaf is further than half a texel from where its frame shows it.
    fn leafy(triangles: u32) -> Self {
        let frame_side = (triangles.isqrt().next_power_of_two() * 2).min(128);
        Self {
            frame_side,
            error: 1.0 / frame_side as f32,
            ..Self::SOLID_PLANT
        }
    }
}

impl BakedImpostor {
    pub(super) fn of_prop(model: &Model, reader: &Reader<'_>) -> Result<Option<Self>, String> {
        let materials = Vec::from_iter(model.materials.iter().map(|it| &**it));
        // A cut-out cannot stand for glass.
        if (materials.iter()).any(|it| it.entry().alpha_mode == AlphaMode::Blend) {
            return Ok(None);
        }
        Self::new(
            model,
            &materials,
            Layout::PROP,
            MOST_TRIANGLES_OF_A_PROP,
            reader,
        )
    }

    /// `material` replaces the model's own.
    pub(super) fn of_plant(
        model: &Model,
        material: Option<&Material>,
        reader: &Reader<'_>,
    ) -> Result<Option<Self>, String> {
        let materials = Vec::from_iter(model.materials.iter().map(|it| material.unwrap_or(it)));
        let layout = match model.lods().last().map_or(0, |it| it.triangles) {
            ..=MOST_TRIANGLES_OF_A_SOLID_PLANT => Layout::SOLID_PLANT,
            triangles => Layout::leafy(triangles),
        };
        Self::new(model, &materials, layout, MOST_TRIANGLES_OF_A_PLANT, reader)
    }

    /// `None` if the LOD that it would replace has only `most_triangles`, or the model's look is not known.
    fn new(
        model: &Model,
        materials: &[&Material],
        layout: Layout,
        most_triangles: u32,
        reader: &Reader<'_>,
    ) -> Result<Option<Self>, String> {
        let radius = model.points.radius();
        let mut impostor = Impostor::new([0.0; 3], radius, layout.frames, layout.is_hemisphere);
        // An artist's last LOD has its turn first.
        let authored = model.lods().first().filter(|_| model.has_authored_lods);
        impostor.error = (radius * layout.error).max(authored.map_or(0.0, |it| 2.0 * it.error));
        let within = |error: f32| model.lods().iter().find(|it| it.error <= error);
        let is_known = materials.iter().all(|it| it.entry().engine.is_none());
        let gains = within(impostor.error).is_some_and(|it| it.triangles > most_triangles);
        if !(reader.source.detail.impostors && is_known && gains && radius.is_normal()) {
            return Ok(None);
        }
        let texel = 2.0 * radius / layout.frame_side as f32;
        let drawn = within(texel / 8.0).expect("full detail has no error");
        let key = (Fingerprint::new().value(model.shape_hash))
            .list(&Vec::from_iter(materials.iter().map(|it| it.hash)))
            .value([
                layout.frames,
                layout.frame_side,
                layout.is_hemisphere.into(),
            ])
            .finish();
        let draw = || draw(drawn, materials, &impostor, layout.frame_side as usize);
        let Some(files) = reader.cache.get_or_make("impostors", key, draw)? else {
            return Ok(None);
        };
        let atlas = material_of(&files, materials, reader).map_err(|it| it.to_string())?;
        Ok(Some(Self { impostor, atlas }))
    }

    /// Covers all that a cell stores of it.
    pub(crate) fn hash(&self) -> ContentHash {
        let mut print = Fingerprint::new();
        print
            .value(self.atlas.hash)
            .text(&format!("{:?}", self.impostor));
        print.finish()
    }

    /// The metres that its atlas spans, for a copy of `scale` times the size.
    pub(crate) fn uv_scale(&self, scale: f32) -> UvScale {
        [2.0 * self.impostor.radius * self.impostor.frames as f32 * scale; 2]
    }
}

/// The atlas as PNG files: colour, normals, and emission if any. `None` if a texture cannot be decoded.
fn draw(
    lod: &Lod,
    materials: &[&Material],
    impostor: &Impostor,
    frame_side: usize,
) -> Result<Option<Files>, String> {
    let _span = tracing::debug_span!("make_impostor").entered();
    let bytes = lod.aligned();
    let mesh = MeshView::open(&bytes).map_err(|it| it.to_string())?;
    let positions = Vec::from_iter(
        mesh.positions()
            .iter()
            .map(|&it| Vec3::from(it).as_dvec3().into()),
    );
    let Some(images) = materials
        .iter()
        .map(|it| mipmaps_of(it))
        .collect::<Option<Vec<_>>>()
    else {
        return Ok(None);
    };
    let parts = materials
        .iter()
        .zip(&images)
        .enumerate()
        .map(|(slot, (material, images))| {
            let entry = material.entry();
            let mut part = Part::new(&positions, mesh.part_triangles(slot).unwrap_or_default());
            (part.normals, part.colors) = (mesh.normals(), mesh.colors());
            (part.base_color, part.emissive) = (entry.base_color, entry.emissive);
            (part.alpha_mode, part.alpha_cutoff) = (entry.alpha_mode, entry.alpha_cutoff);
            part.double_sided = entry.double_sided;
            let texture = |at: usize| {
                let used = entry.texture(ROLES[at])?;
                let uvs = mesh.uv_sets().nth(used.uv_set as usize).unwrap_or_default();
                let mut texture = render::Texture::new(images[at].as_ref()?, uvs);
                (texture.sampler, texture.transform) = (used.sampler, used.transform);
                Some(texture)
            };
            [
                part.base_color_texture,
                part.normal_texture,
                part.emissive_texture,
            ] = [0, 1, 2].map(texture);
            part
        });
    let atlas = render::bake_impostor(&Vec::from_iter(parts), impostor, frame_side);
    let atlas = atlas.map_err(|it| it.to_string())?;
    let layers = [&atlas.color, &atlas.normal, &atlas.emission];
    let files = layers
        .into_iter()
        .filter(|it| !it.is_empty())
        .map(|texels| {
            encode_png([atlas.side; 2], Pixels::Rgba(texels), Compression::Fast).map(Arc::from)
        });
    let files = files
        .collect::<Result<_, _>>()
        .map_err(|it| it.to_string())?;
    Ok(Some(Files(files)))
}

/// The textures that an atlas shows, and has.
const ROLES: [TextureRole; 3] = [
    TextureRole::BaseColor,
    TextureRole::Normal,
    TextureRole::Emissive,
];

fn mipmaps_of(material: &Material) -> Option<Vec<Option<Mipmap>>> {
    let color = match material.entry().alpha_mode {
        AlphaMode::Opaque => Texels::Opaque,
        AlphaMode::Mask | AlphaMode::Blend => Texels::Translucent,
    };
    let meanings = ROLES
        .into_iter()
        .zip([color, Texels::Normals, Texels::Opaque]);
    let mipmaps = meanings.map(|(role, meaning)| {
        let Some((_, texture)) = material.texture(role) else {
            return Some(None);
        };
        let image = texture.decode(TEXTURE_SIDE).ok()?;
        Mipmap::new(image.size(), image.into_texels(), meaning)
            .ok()
            .map(Some)
    });
    mipmaps.collect()
}

fn material_of(
    Files(files): &Files,
    materials: &[&Material],
    reader: &Reader<'_>,
) -> Result<Arc<Material>, openacre_textures::Error> {
    let texture = |index: u32| {
        let mut texture = mesh_core::Texture::new(index);
        texture.sampler.wrap = [Wrap::Clamp; 2];
        ((index as usize) < files.len()).then_some(texture)
    };
    let mut atlas = mesh_core::Material::default();
    (atlas.name, atlas.alpha_mode) = ("impostor".into(), AlphaMode::Mask);
    (atlas.metallic, atlas.roughness, atlas.double_sided) = (0.0, 1.0, true);
    [
        atlas.base_color_texture,
        atlas.normal_texture,
        atlas.emissive_texture,
    ] = [0, 1, 2].map(texture);
    let emissions = materials.iter().flat_map(|it| it.entry().emissive);
    atlas.emissive = [emissions.fold(0.0, f32::max); 3];
    atlas.unlit = materials.iter().all(|it| it.entry().unlit);
    Material::new(&atlas, |index, settings| {
        Texture::of(
            &Image::new("impostor", files[index as usize].clone()),
            settings,
            reader,
        )
    })
}
