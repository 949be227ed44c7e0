//! Mip chains. Each level is filtered from the last in floats, so rounding does not add up.

mod coverage;
mod resample;
mod space;

use std::borrow::Cow;

use crate::{Alpha, Bitmap, Error, Settings, mip_size};
use coverage::Coverage;
use resample::resample;
use space::Space;

/// Every level of an image, from the largest that fits `settings.max_side` down to 1 by 1.
///
/// # Errors
/// If a setting is out of range.
pub fn mip_chain(image: Bitmap, settings: &Settings) -> Result<Vec<Bitmap>, Error> {
    settings.validate()?;
    let top = settings.fit(image.size);
    Ok(chain_from(top, Cow::Owned(image), settings))
}

/// The levels of an image that is first resized to `top`.
pub(crate) fn chain_from(
    top: [usize; 2],
    image: Cow<'_, Bitmap>,
    settings: &Settings,
) -> Vec<Bitmap> {
    let space = Space::new(settings);
    let coverage = match settings.alpha {
        Alpha::Mask(cutoff) => Some(Coverage::of(&image.texels, cutoff)),
        _ => None,
    };
    let round = |size, values: &[[f32; 4]]| {
        let mut texels: Vec<_> = values.iter().map(|&value| space.leave(value)).collect();
        if let Some(coverage) = &coverage {
            coverage.restore(&mut texels);
        }
        Bitmap { size, texels }
    };

    let keeps_size = top == image.size;
    let mut size = if keeps_size { mip_size(top, 1) } else { top };
    let mut values = resample(&image.texels, image.size, size, |texel| space.enter(texel));
    let mut levels = Vec::new();
    if keeps_size {
        let mut first = image.into_owned();
        space.tidy(&mut first.texels);
        levels.push(first);
    }
    while levels.last().is_none_or(|last| last.size != [1, 1]) {
        levels.push(round(size, &values));
        let half = mip_size(size, 1);
        values = resample(&values, size, half, |value| value);
        size = half;
    }
    levels
}
