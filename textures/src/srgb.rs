//! The sRGB transfer function, the same on every platform.

/// The linear value of an encoded one. Both run from 0 to 1, and are clamped to that.
#[inline]
pub fn to_linear(encoded: f32) -> f32 {
    let encoded = encoded.clamp(0.0, 1.0);
    if encoded <= 0.04045 {
        encoded / 12.92
    } else {
        libm::powf((encoded + 0.055) / 1.055, 2.4).min(1.0)
    }
}

/// The encoded value of a linear one. Both run from 0 to 1, and are clamped to that.
#[inline]
pub fn from_linear(linear: f32) -> f32 {
    match linear {
        1.0.. => 1.0,
        ..=0.003_130_8 => linear.max(0.0) * 12.92,
        _ => 1.055 * libm::powf(linear, 1.0 / 2.4) - 0.055,
    }
}

/// The 8-bit level of a linear value.
#[inline]
pub fn byte_from_linear(linear: f32) -> u8 {
    (from_linear(linear) * 255.0 + 0.5) as u8
}

/// The linear value of an 8-bit level.
#[inline]
pub fn linear_from_byte(level: u8) -> f32 {
    LINEAR_OF_BYTE[usize::from(level)]
}

/// The linear value of each 8-bit level.
static LINEAR_OF_BYTE: std::sync::LazyLock<[f32; 256]> =
    std::sync::LazyLock::new(|| std::array::from_fn(|level| to_linear(level as f32 / 255.0)));
