//! What is drawn: the triangles of one material, as borrowed arrays.

use openacre_sections::{AlphaMode, Sampler, UvTransform};

use crate::{Error, Mipmap};

/// The transform that leaves a part where it is.
pub const IDENTITY: [[f64; 4]; 4] = glam::DMat4::IDENTITY.to_cols_array_2d();

/// Triangles with one material. Each vertex attribute is empty, or has one entry a position.
/// Colours are linear.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Part<'a> {
    /// In metres. Several parts may share one array.
    pub positions: &'a [[f64; 3]],
    /// Counter-clockwise from the front.
    pub triangles: &'a [[u32; 3]],
    /// Unit normals. Default none, for flat shading.
    pub normals: &'a [[f32; 3]],
    /// RGBA, which multiplies the base colour. Default none.
    pub colors: &'a [[f32; 4]],
    /// Red, green, blue and alpha. Default opaque white.
    pub base_color: [f32; 4],
    /// Multiplies the base colour. Default none.
    pub base_color_texture: Option<Texture<'a>>,
    /// Light given off. Default black.
    pub emissive: [f32; 3],
    /// Multiplies that light. Default none.
    pub emissive_texture: Option<Texture<'a>>,
    /// Tilts the normals. Default none.
    pub normal_texture: Option<Texture<'a>>,
    /// What alpha means. Default opaque.
    pub alpha_mode: AlphaMode,
    /// With [`AlphaMode::Mask`], the least alpha that is drawn. Default 0.5.
    pub alpha_cutoff: f32,
    /// Whether back faces are as bright as front ones. Default false.
    pub double_sided: bool,
    /// Whether the base colour is shown with no lighting. Default false.
    pub unlit: bool,
}

impl<'a> Part<'a> {
    /// White, flat-shaded triangles.
    pub fn new(positions: &'a [[f64; 3]], triangles: &'a [[u32; 3]]) -> Self {
        Self {
            positions,
            triangles,
            normals: &[],
            colors: &[],
            base_color: [1.0; 4],
            base_color_texture: None,
            emissive: [0.0; 3],
            emissive_texture: None,
            normal_texture: None,
            alpha_mode: AlphaMode::Opaque,
            alpha_cutoff: 0.5,
            double_sided: false,
            unlit: false,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let count = self.positions.len();
        let uv_count = |texture: Option<Texture<'_>>| texture.map_or(0, |it| it.uvs.len());
        for (name, length) in [
            ("normals", self.normals.len()),
            ("colours", self.colors.len()),
            ("base colour UVs", uv_count(self.base_color_texture)),
            ("emissive UVs", uv_count(self.emissive_texture)),
            ("normal UVs", uv_count(self.normal_texture)),
        ] {
            if length != 0 && length != count {
                return Err(Error::Invalid(format!(
                    "a part has {count} positions, but {length} {name}"
                )));
            }
        }
        match self.triangles.as_flattened().iter().copied().max() {
            Some(highest) if highest as usize >= count => Err(Error::Invalid(format!(
                "a triangle uses vertex {highest}, but its part has only {count}"
            ))),
            _ => Ok(()),
        }
    }
}

/// An image, and how it lies on a part.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Texture<'a> {
    /// The decoded image.
    pub image: &'a Mipmap,
    /// For each position, with v running down the image. If there are none, all are 0.
    pub uvs: &'a [[f32; 2]],
    /// How the image is wrapped and filtered.
    pub sampler: Sampler,
    /// Applied to UVs before the image is read.
    pub transform: UvTransform,
}

impl<'a> Texture<'a> {
    /// The image, repeated and filtered smoothly.
    pub fn new(image: &'a Mipmap, uvs: &'a [[f32; 2]]) -> Self {
        Self {
            image,
            uvs,
            sampler: Sampler::default(),
            transform: UvTransform::default(),
        }
    }
}
