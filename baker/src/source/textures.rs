//! The `[textures]` table.

use schemars::JsonSchema;
use serde::Deserialize;

/// How the images of all materials are stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Textures {
    /// Default `bc`.
    pub format: TextureFormat,
    /// The longest side, in texels; from 4 to 16,384. A larger image is halved until it fits.
    /// Default: no limit.
    #[schemars(range(min = 4, max = 16_384))]
    pub max_size: Option<u32>,
}

/// What a bake makes of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TextureFormat {
    /// Block-compressed, for desktop and console GPUs. Its larger mips stream by distance.
    #[default]
    Bc,
    /// The file as its author encoded it, for the game to decode. It counts at its decoded size.
    Original,
}
