//! The `[[material]]` table.

use openacre_mesh_core::Image;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Color, exactly};
use super::{AlphaMode, Input, words};

/// A named material, in glTF's metallic-roughness terms.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["name"]))]
#[non_exhaustive]
pub struct Material {
    /// What the terrain, paint layers and props call it.
    pub name: String,
    /// The engine's own material to draw with. The other keys then serve only for previews.
    pub engine: Option<String>,
    /// Linear red, green, blue and optional alpha; in a file, also sRGB as `"#6a8f3c"`. Default white.
    #[serde(deserialize_with = "Color::read")]
    #[schemars(schema_with = "Color::schema")]
    pub color: [f32; 4],
    /// From 0 to 1. Default 0.
    pub metallic: f32,
    /// From 0 to 1. Default 1.
    pub roughness: f32,
    /// Linear light given off. Default black.
    #[serde(deserialize_with = "exactly")]
    pub emissive: [f32; 3],
    /// What alpha means. Default opaque.
    #[serde(deserialize_with = "words::Alpha::deserialize")]
    #[schemars(with = "words::Alpha")]
    pub alpha: AlphaMode,
    /// The least alpha that a masked material draws. Default 0.5.
    pub alpha_cutoff: f32,
    /// Whether back faces are drawn. Default false.
    pub double_sided: bool,
    /// An sRGB image that multiplies the colour.
    pub color_texture: Option<Input<Image>>,
    /// An image with roughness in green and metalness in blue.
    pub metallic_roughness_texture: Option<Input<Image>>,
    /// An image of tangent-space normals.
    pub normal_texture: Option<Input<Image>>,
    /// An image with ambient occlusion in red.
    pub occlusion_texture: Option<Input<Image>>,
    /// An sRGB image that multiplies the light given off.
    pub emissive_texture: Option<Input<Image>>,
    /// On terrain, the metres between repeats of the textures. Default 0, which stretches them once
    /// over the whole terrain.
    pub tile_size: f64,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            name: String::new(),
            engine: None,
            color: [1.0; 4],
            metallic: 0.0,
            roughness: 1.0,
            emissive: [0.0; 3],
            alpha: AlphaMode::Opaque,
            alpha_cutoff: 0.5,
            double_sided: false,
            color_texture: None,
            metallic_roughness_texture: None,
            normal_texture: None,
            occlusion_texture: None,
            emissive_texture: None,
            tile_size: 0.0,
        }
    }
}

impl Material {
    /// A plain white material.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// Each texture with its key, in stored order.
    pub(crate) fn textures(&self) -> [(&'static str, &Option<Input<Image>>); 5] {
        [
            ("color_texture", &self.color_texture),
            (
                "metallic_roughness_texture",
                &self.metallic_roughness_texture,
            ),
            ("normal_texture", &self.normal_texture),
            ("occlusion_texture", &self.occlusion_texture),
            ("emissive_texture", &self.emissive_texture),
        ]
    }
}
