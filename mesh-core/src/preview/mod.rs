//! A small software renderer, for looking at a model with no GPU and no window.
//!
//! It shows base colours and textures, vertex colours, emission and alpha, under a fixed sun and sky.
//! Back faces are drawn darker, so a face that points the wrong way stands out.

mod camera;
mod canvas;
mod mipmap;
mod surface;

use camera::Camera;
use canvas::Canvas;
use mipmap::Mipmap;
use surface::Surface;

use crate::pixels::Pixels;
use crate::{AlphaMode, Error, IndexedMesh, Material, Scene, matrix};

/// The most pixels that are drawn, supersampling included.
const MAX_SAMPLES: u64 = 1 << 27;

/// How to draw a picture.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Width and height in pixels. Default 1024 by 768.
    pub size: [u32; 2],
    /// Samples along each side of a pixel, 1 to 4. Default 2.
    pub supersampling: u32,
    /// Where the camera is. Default: in front, above and to the right, far enough to see everything.
    pub eye: Option<[f64; 3]>,
    /// What the camera looks at, with +Y up. Default: the middle of the scene.
    pub target: Option<[f64; 3]>,
    /// The vertical angle of view in degrees; above 0 and below 180. Default 35.
    pub field_of_view: f64,
    /// Whether triangles' edges are drawn over them. Default false.
    pub wireframe: bool,
    /// Whether back faces are left out, so that one sees into a room from outside. Default false.
    pub cull: bool,
    /// In sRGB. Default a pale blue-grey.
    pub background: [u8; 3],
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            size: [1024, 768],
            supersampling: 2,
            eye: None,
            target: None,
            field_of_view: 35.0,
            wireframe: false,
            cull: false,
            background: [206, 216, 228],
        }
    }
}

/// A finished picture.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// In sRGB, row after row from the top.
    pub pixels: Vec<[u8; 3]>,
    /// The textures that could not be decoded, and were left out.
    pub warnings: Vec<String>,
}

impl Picture {
    /// Decodes a PNG, JPEG, WebP, TGA, BMP or TIFF image, less its alpha.
    ///
    /// # Errors
    /// If it is damaged, too large, or of another format.
    pub fn decode(image: &crate::Image) -> Result<Self, Error> {
        let Pixels { size, texels } = Pixels::decode(image).map_err(Error::invalid)?;
        Ok(Self {
            size: size.map(|side| side as u32),
            pixels: texels.iter().map(|&[r, g, b, _]| [r, g, b]).collect(),
            warnings: Vec::new(),
        })
    }

    /// Encodes the picture as a PNG file.
    ///
    /// # Errors
    /// If the encoder refuses the picture's size.
    pub fn to_png(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header().map_err(Error::invalid)?;
        writer
            .write_image_data(self.pixels.as_flattened())
            .and_then(|()| writer.finish())
            .map_err(Error::invalid)?;
        Ok(bytes)
    }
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

/// Draws a scene. The textures that [`Picture::decode`] reads are shown.
///
/// # Errors
/// If a setting is out of range, or the scene is not valid or is past [`IndexedMesh::MAX_ELEMENTS`].
pub fn render(scene: &Scene, settings: &Settings) -> Result<Picture, Error> {
    let _span = tracing::debug_span!("render").entered();
    check_size(settings)?;
    scene.validate()?;
    scene.check_flat_size()?;
    let camera = Camera::new(scene, settings)?;
    #[cfg(feature = "formats")]
    let scene = &*scene.with_blended_glass();
    let (mipmaps, warnings) = decode_images(scene);
    let meshes: Vec<_> = scene
        .meshes
        .iter()
        .map(|mesh| mesh.to_render(IndexedMesh::DEFAULT_CREASE_ANGLE))
        .collect();
    let white = Material::default();
    let clay = Material {
        base_color: [0.62, 0.58, 0.52, 1.0],
        ..Material::default()
    };

    let mut draws = Vec::new();
    for (node, mesh) in scene
        .nodes
        .iter()
        .filter_map(|node| Some((node, &meshes[node.mesh?])))
    {
        let to_view = matrix::multiply(&camera.view, &node.world);
        for part in &mesh.parts {
            let plain = if mesh.colors.is_empty() {
                &clay
            } else {
                &white
            };
            let material = part
                .material
                .map_or(plain, |index| &scene.materials[index as usize]);
            let distance = -matrix::apply(&to_view, mesh.positions[part.vertices.start])[2];
            draws.push((
                material.alpha_mode == AlphaMode::Blend,
                distance,
                Surface::new(mesh, part, material, &mipmaps, to_view),
            ));
        }
    }
    // Solid parts go near to far, which saves shading. Blended ones follow, far to near.
    let key = |&(is_blended, distance, _): &(bool, f64, _)| {
        (is_blended, if is_blended { -distance } else { distance })
    };
    draws.sort_by(|a, b| key(a).0.cmp(&key(b).0).then(key(a).1.total_cmp(&key(b).1)));

    let mut canvas = Canvas::new(settings, &camera);
    for (_, _, surface) in &draws {
        surface.draw(&mut canvas, &camera, settings);
    }
    Ok(Picture {
        size: settings.size,
        pixels: canvas.resolve(),
        warnings,
    })
}

fn check_size(
    &Settings {
        size: [width, height],
        supersampling,
        ..
    }: &Settings,
) -> Result<(), Error> {
    if !(1..=4).contains(&supersampling) {
        return Err(Error::invalid(format!(
            "supersampling is {supersampling}, but must be from 1 to 4"
        )));
    }
    match (u64::from(width) * u64::from(height))
        .saturating_mul(u64::from(supersampling * supersampling))
    {
        0 => Err(Error::invalid(format!(
            "a picture of {width} by {height} pixels is empty"
        ))),
        1..=MAX_SAMPLES => Ok(()),
        _ => Err(Error::too_large(format!(
            "{width} by {height} pixels at supersampling {supersampling} is past the limit of {MAX_SAMPLES} samples"
        ))),
    }
}

/// Decodes only the images that are shown.
fn decode_images(scene: &Scene) -> (Vec<Option<Mipmap>>, Vec<String>) {
    let mut is_shown = vec![false; scene.images.len()];
    for texture in scene
        .materials
        .iter()
        .flat_map(|material| [material.base_color_texture, material.emissive_texture])
        .flatten()
    {
        is_shown[texture.image as usize] = true;
    }
    let mut warnings = Vec::new();
    let mipmaps = scene.images.iter().zip(is_shown).map(|(image, is_shown)| {
        let decoded = is_shown.then(|| Mipmap::decode(image))?;
        decoded
            .map_err(|cause| {
                warnings.push(format!(
                    "the texture `{}` is not shown: {cause}",
                    image.name
                ))
            })
            .ok()
    });
    (mipmaps.collect(), warnings)
}
