//! A decoded image.

use std::ops::Range;

use crate::Error;

/// At least one texel, with a byte for each of red, green, blue and alpha. Colour is not premultiplied.
#[derive(Clone, PartialEq, Eq)]
pub struct Bitmap {
    pub(crate) size: [usize; 2],
    pub(crate) texels: Vec<[u8; 4]>,
}

impl Bitmap {
    /// Takes texels row after row from the top.
    ///
    /// # Errors
    /// If they do not match the width and height, or there are none.
    pub fn new(size: [usize; 2], texels: Vec<[u8; 4]>) -> Result<Self, Error> {
        let ([width, height], count) = (size, texels.len());
        if count == 0 || width.checked_mul(height) != Some(count) {
            return Err(Error::Invalid(format!(
                "{count} texels do not make an image of {width} by {height}"
            )));
        }
        Ok(Self { size, texels })
    }

    /// The width and the height.
    #[inline]
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// Row after row from the top.
    #[inline]
    pub fn texels(&self) -> &[[u8; 4]] {
        &self.texels
    }

    /// Gives up the texels without copying them.
    pub fn into_texels(self) -> Vec<[u8; 4]> {
        self.texels
    }

    /// Whether any texel is less than opaque.
    pub fn has_alpha(&self) -> bool {
        self.texels.iter().any(|texel| texel[3] < 255)
    }

    /// The peak signal-to-noise ratio between two images over some channels, in decibels: `0..3` for
    /// colour. It is infinite if they are equal.
    ///
    /// # Panics
    /// If the sizes differ, or a channel is past alpha.
    pub fn psnr(&self, other: &Self, channels: Range<usize>) -> f64 {
        assert_eq!(self.size, other.size, "the images differ in size");
        let mut squares = 0;
        for (ours, theirs) in self.texels.iter().zip(&other.texels) {
            let square = |at: usize| u64::from(ours[at].abs_diff(theirs[at])).pow(2);
            squares += channels.clone().map(square).sum::<u64>();
        }
        let mean = squares as f64 / (self.texels.len() * channels.len()) as f64;
        10.0 * libm::log10(255.0 * 255.0 / mean)
    }
}

impl std::fmt::Debug for Bitmap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Bitmap({:?})", self.size)
    }
}
