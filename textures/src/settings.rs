//! What a texture is used for, which decides how it is filtered and encoded.

use crate::{Error, Format};

/// What red, green and blue mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// sRGB colour, filtered in linear light.
    #[default]
    Color,
    /// Tangent-space normals, which are given unit length at every level.
    Normal,
    /// Linear values, such as roughness, each filtered alone.
    Data,
}

/// What alpha means.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Alpha {
    /// Nothing: every texel becomes opaque.
    #[default]
    Opaque,
    /// A value of its own, such as a height, with no bearing on the other channels.
    Separate,
    /// Opacity. It weights the other channels, so what is unseen does not bleed into what is seen.
    Blend,
    /// As `Blend`, with the least alpha that is drawn, from 0 to 1. Each level keeps the share of
    /// texels that reach it.
    Mask(f32),
}

/// How to make a mip chain, and how to encode it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Default colour.
    pub role: Role,
    /// Default opaque.
    pub alpha: Alpha,
    /// The longest side, in texels; 1 or more. A larger image is halved until it fits. Default none.
    pub max_side: Option<usize>,
    /// What to encode to: `Rgba8`, `Bc1`, `Bc3`, `Bc4`, `Bc5` or `Bc7`. By default it follows from
    /// the role and from whether any alpha is kept.
    pub format: Option<Format>,
}

impl Settings {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        if self.max_side == Some(0) {
            return Err(Error::Invalid("max_side must be 1 or more".into()));
        }
        match self.alpha {
            Alpha::Mask(cutoff) if !(0.0..=1.0).contains(&cutoff) => Err(Error::Invalid(format!(
                "the alpha cutoff must be from 0 to 1, not {cutoff}"
            ))),
            _ => Ok(()),
        }
    }

    /// The first mip size of an image that fits `max_side`.
    pub(crate) fn fit(&self, mut size: [usize; 2]) -> [usize; 2] {
        while self
            .max_side
            .is_some_and(|most| size[0].max(size[1]) > most)
        {
            size = crate::mip_size(size, 1);
        }
        size
    }
}
