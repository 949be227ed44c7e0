//! Draws a model with `openacre-render`, to look at it with no GPU and no window.
//!
//! It shows base colours and textures, vertex colours, normal maps, emission and alpha, under a fixed sun
//! and sky. Back faces are drawn darker, so a face that points the wrong way stands out.

use openacre_render::{self as renderer, Camera, Mipmap, Part, Texels};
pub use openacre_render::{Picture, Settings};
use rustc_hash::FxHashMap;

use crate::pixels::Pixels;
use crate::{
    AlphaMode, Error, Image, IndexedMesh, Material, RenderMesh, RenderPart, Scene, Texture, matrix,
};

/// For a part with no material and no vertex colours.
const CLAY: [f32; 4] = [0.62, 0.58, 0.52, 1.0];

/// Decodes a PNG, JPEG, WebP, TGA, BMP, TIFF, KTX2 or DDS image, less its alpha.
///
/// Basis Universal needs the `basis` feature of `openacre-textures`.
///
/// # Errors
/// If it is damaged, too large, or of another format.
pub fn decode(image: &Image) -> Result<Picture, Error> {
    let Pixels { size, texels } = Pixels::decode(image).map_err(Error::invalid)?;
    let pixels = texels.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
    Ok(Picture::new(size.map(|side| side as u32), pixels))
}

/// Draws a mesh in plain grey, or in its vertex colours.
///
/// # Errors
/// As [`render`].
pub fn render_mesh(mesh: &IndexedMesh, settings: &Settings) -> Result<Picture, Error> {
    render(
        &IndexedMesh {
            materials: Vec::new(),
            ..mesh.clone()
        }
        .into(),
        settings,
    )
}

/// Draws a scene. The textures that [`decode`] reads are shown.
///
/// # Errors
/// If a setting is out of range, or the scene is not valid or is past [`IndexedMesh::MAX_ELEMENTS`].
pub fn render(scene: &Scene, settings: &Settings) -> Result<Picture, Error> {
    let _span = tracing::debug_span!("render").entered();
    scene.validate()?;
    scene.check_flattened_size()?;
    let points = scene.instances().flat_map(|(node, mesh)| {
        let positions = mesh.positions.iter();
        positions.map(|&point| matrix::apply(&node.world, point))
    });
    let camera = Camera::new(settings, points)?;
    #[cfg(feature = "formats")]
    let scene = &*scene.with_blended_glass();
    let (mipmaps, warnings) = decode_images(scene);
    let meshes: Vec<_> = scene
        .meshes
        .iter()
        .map(|mesh| mesh.to_render(IndexedMesh::DEFAULT_CREASE_ANGLE))
        .collect();
    let mut parts: Vec<Vec<_>> = Vec::new();
    for mesh in &meshes {
        let convert = |part| drawn_part(scene, mesh, part, &mipmaps);
        parts.push(mesh.parts.iter().map(convert).collect());
    }
    let placed = scene.nodes.iter().flat_map(|node| {
        let own = node.mesh.map_or(&[][..], |mesh| &parts[mesh]);
        own.iter().map(|part| (part, node.world))
    });
    let mut picture = camera.draw(placed)?;
    picture.warnings = warnings;
    Ok(picture)
}

fn drawn_part<'a>(
    scene: &Scene,
    mesh: &'a RenderMesh,
    part: &RenderPart,
    mipmaps: &'a Mipmaps,
) -> Part<'a> {
    let triangles = mesh.indices[part.indices.clone()].as_chunks().0;
    let mut drawn = Part::new(&mesh.positions, triangles);
    (drawn.normals, drawn.colors) = (&mesh.normals, &mesh.colors);
    let Some(material) = part.material.map(|index| &scene.materials[index as usize]) else {
        if mesh.colors.is_empty() {
            drawn.base_color = CLAY;
        }
        return drawn;
    };
    let decoded = |(texture, meaning): (Option<Texture>, Texels)| {
        let texture = texture?;
        let uvs = mesh
            .uvs
            .get(texture.uv_set as usize)
            .map_or(&[][..], Vec::as_slice);
        let mut decoded = renderer::Texture::new(mipmaps[&(texture.image, meaning)].as_ref()?, uvs);
        (decoded.sampler, decoded.transform) = (texture.sampler, texture.transform);
        Some(decoded)
    };
    drawn.base_color = material.base_color;
    [
        drawn.base_color_texture,
        drawn.emissive_texture,
        drawn.normal_texture,
    ] = shown_textures(material).map(decoded);
    drawn.emissive = material.emissive;
    drawn.alpha_mode = material.alpha_mode;
    drawn.alpha_cutoff = material.alpha_cutoff;
    drawn.double_sided = material.double_sided;
    drawn.unlit = material.unlit;
    drawn
}

/// Base colour, emission and normals.
fn shown_textures(material: &Material) -> [(Option<Texture>, Texels); 3] {
    let color = match material.alpha_mode {
        AlphaMode::Opaque => Texels::Opaque,
        AlphaMode::Mask | AlphaMode::Blend => Texels::Translucent,
    };
    [
        (material.base_color_texture, color),
        (material.emissive_texture, Texels::Opaque),
        (material.normal_texture, Texels::Normals),
    ]
}

/// By image and meaning; `None` if it cannot be decoded.
type Mipmaps = FxHashMap<(u32, Texels), Option<Mipmap>>;

fn mipmap_of(image: &Image, meaning: Texels) -> Result<Mipmap, String> {
    let Pixels { size, texels } = Pixels::decode(image)?;
    Mipmap::new(size, texels, meaning).map_err(|cause| cause.to_string())
}

/// Decodes only the images that are shown.
fn decode_images(scene: &Scene) -> (Mipmaps, Vec<String>) {
    let (mut mipmaps, mut warnings) = (Mipmaps::default(), Vec::new());
    for (texture, meaning) in scene.materials.iter().flat_map(shown_textures) {
        let Some(Texture { image: index, .. }) = texture else {
            continue;
        };
        let image = &scene.images[index as usize];
        mipmaps.entry((index, meaning)).or_insert_with(|| {
            let warn = |cause| {
                let name = &image.name;
                warnings.push(format!("the texture `{name}` is not shown: {cause}"));
            };
            mipmap_of(image, meaning).map_err(warn).ok()
        });
    }
    (mipmaps, warnings)
}
