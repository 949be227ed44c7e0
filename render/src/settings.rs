//! The size of a picture, and where it is taken from.

use crate::Error;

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

impl Settings {
    /// The most pixels that are drawn, supersampling included.
    pub const MAX_SAMPLES: u64 = 1 << 27;

    pub(crate) fn check(&self) -> Result<(), Error> {
        let ([width, height], supersampling) = (self.size, self.supersampling);
        if !(1..=4).contains(&supersampling) {
            return Err(Error::Invalid(format!(
                "supersampling is {supersampling}, but must be from 1 to 4"
            )));
        }
        let pixels = u64::from(width) * u64::from(height);
        if pixels == 0 {
            return Err(Error::Invalid(format!(
                "a picture of {width} by {height} pixels is empty"
            )));
        }
        let limit = Self::MAX_SAMPLES;
        if pixels.saturating_mul(u64::from(supersampling * supersampling)) > limit {
            return Err(Error::TooLarge(format!(
                "{width} by {height} pixels at supersampling {supersampling} is past the limit of {limit} samples"
            )));
        }
        let angle = self.field_of_view;
        if !(angle > 0.0 && angle < 180.0) {
            return Err(Error::Invalid(format!(
                "the field of view is {angle} degrees, but must be above 0 and below 180"
            )));
        }
        Ok(())
    }
}
