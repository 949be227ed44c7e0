//! How a world file spells the choices that `openacre-mesh-core` defines. Each reads as that crate's type.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

/// What becomes of samples that have no data.
#[derive(Deserialize, JsonSchema)]
#[serde(remote = "super::Voids", rename_all = "lowercase")]
#[schemars(rename = "Voids")]
pub(super) enum Voids {
    /// They join their surroundings smoothly.
    Fill,
    /// The squares that touch them are left out.
    Holes,
}

/// The order of the bytes in a sample.
#[derive(Deserialize, JsonSchema)]
#[serde(remote = "super::ByteOrder", rename_all = "lowercase")]
#[schemars(rename = "ByteOrder")]
pub(super) enum ByteOrder {
    /// Least significant first.
    Little,
    /// Most significant first.
    Big,
}

/// A channel of an image.
#[derive(Deserialize, JsonSchema)]
#[serde(remote = "super::Channel", rename_all = "lowercase")]
#[schemars(rename = "Channel")]
pub(super) enum Channel {
    /// The grey level.
    #[serde(alias = "gray")]
    Grey,
    /// Red.
    Red,
    /// Green.
    Green,
    /// Blue.
    Blue,
    /// Alpha.
    Alpha,
}

/// What separates a number's whole part from its fraction.
#[derive(Deserialize, JsonSchema)]
#[serde(remote = "super::DecimalMark", rename_all = "lowercase")]
#[schemars(rename = "DecimalMark")]
pub(super) enum DecimalMark {
    /// As in 1.5.
    Point,
    /// As in 1,5.
    Comma,
}

impl DecimalMark {
    pub(super) fn read_some<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<super::DecimalMark>, D::Error> {
        Self::deserialize(deserializer).map(Some)
    }
}

/// What a material's alpha means.
#[derive(Deserialize, JsonSchema)]
#[serde(remote = "super::AlphaMode", rename_all = "lowercase")]
#[schemars(rename = "Alpha")]
pub(super) enum Alpha {
    /// Nothing.
    Opaque,
    /// The surface is cut away where alpha is below the cutoff.
    Mask,
    /// The surface is blended over what lies behind it.
    Blend,
}
