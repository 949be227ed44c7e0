//! Takes texels to and from values whose plain mean is the right one for their role.

use std::sync::LazyLock;

use crate::{Alpha, Role, Settings, srgb};

/// The weight of a texel with no alpha, where an opaque one has 255. It is too small to show beside
/// others, and lets a region that is all clear keep its colour.
const CLEAR_WEIGHT: f32 = 1.0 / 1024.0;

pub(super) struct Space {
    role: Role,
    alpha: Alpha,
    value_of_byte: [f32; 256],
    srgb: &'static SrgbBytes,
}

impl Space {
    pub(super) fn new(settings: &Settings) -> Self {
        static SRGB: LazyLock<SrgbBytes> = LazyLock::new(SrgbBytes::new);
        Self {
            role: settings.role,
            alpha: settings.alpha,
            value_of_byte: std::array::from_fn(|byte| match settings.role {
                Role::Color => srgb::linear_from_byte(byte as u8),
                Role::Normal => byte as f32 / 127.5 - 1.0,
                Role::Data => byte as f32,
            }),
            srgb: &SRGB,
        }
    }

    #[inline]
    pub(super) fn enter(&self, [r, g, b, alpha]: [u8; 4]) -> [f32; 4] {
        let value = |byte: u8| self.value_of_byte[usize::from(byte)];
        let (mut values, alpha) = ([value(r), value(g), value(b)], f32::from(alpha));
        if self.role == Role::Normal {
            values = unit(values);
        }
        let [r, g, b] = values;
        match self.alpha {
            Alpha::Opaque => [r, g, b, 255.0],
            Alpha::Separate => [r, g, b, alpha],
            Alpha::Blend | Alpha::Mask(_) => {
                let weight = alpha + CLEAR_WEIGHT;
                [r * weight, g * weight, b * weight, weight]
            }
        }
    }

    #[inline]
    pub(super) fn leave(&self, [r, g, b, alpha]: [f32; 4]) -> [u8; 4] {
        let values = match self.alpha {
            Alpha::Opaque | Alpha::Separate => [r, g, b],
            Alpha::Blend | Alpha::Mask(_) => [r / alpha, g / alpha, b / alpha],
        };
        let nearest = |value: f32| (value + 0.5) as u8;
        let [r, g, b] = match self.role {
            Role::Color => values.map(|value| self.srgb.byte_of(value)),
            Role::Normal => unit(values).map(|value| nearest((value + 1.0) * 127.5)),
            Role::Data => values.map(nearest),
        };
        [r, g, b, nearest(alpha)]
    }

    /// Gives a level that was not filtered what the others have: unit normals, and no unused alpha.
    pub(super) fn tidy(&self, texels: &mut [[u8; 4]]) {
        for texel in texels {
            if self.role == Role::Normal {
                *texel = self.leave(self.enter(*texel));
            } else if self.alpha == Alpha::Opaque {
                texel[3] = 255;
            }
        }
    }
}

/// Normals that cancel give the surface's own.
#[inline]
fn unit([x, y, z]: [f32; 3]) -> [f32; 3] {
    // Opposite normals at 8 bits leave up to about this much.
    const SHORTEST: f32 = 0.01;
    let length = (x * x + y * y + z * z).sqrt();
    if length < SHORTEST {
        return [0.0, 0.0, 1.0];
    }
    [x / length, y / length, z / length]
}

/// [`srgb::byte_from_linear`] without a power for each value.
struct SrgbBytes {
    /// The byte at the start of each equal step of linear light.
    first: Vec<u8>,
    /// The linear value at which each byte gives way to the next.
    end: [f32; 256],
}

impl SrgbBytes {
    /// The curve's slope is at most 3,295 bytes, so a step holds at most one change.
    const STEPS: usize = 4096;

    fn new() -> Self {
        let mut end = std::array::from_fn(|byte| srgb::to_linear((byte as f32 + 0.5) / 255.0));
        end[255] = f32::INFINITY;
        let first = (0..=Self::STEPS).map(|step| {
            let linear = step as f32 / Self::STEPS as f32;
            end.partition_point(|&end| end <= linear) as u8
        });
        Self {
            first: first.collect(),
            end,
        }
    }

    #[inline]
    fn byte_of(&self, linear: f32) -> u8 {
        let byte = self.first[((linear * Self::STEPS as f32) as usize).min(Self::STEPS)];
        byte + u8::from(linear >= self.end[usize::from(byte)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_gives_the_nearest_srgb_byte() {
        let table = SrgbBytes::new();
        for step in 0..=101_000 {
            let linear = step as f32 / 100_000.0;
            let exact = srgb::from_linear(linear) * 255.0;
            let error = f32::from(table.byte_of(linear)) - exact;
            assert!(error.abs() < 0.501, "{linear} is off by {error}");
        }
    }
}
