//! IEEE half-precision numbers. Unlike the `half` crate, this rounds ties up, as stored plants have
//! them, and reads with no branch and no infinity.

/// Two to the power of the difference between the exponent biases of `f32` and of a half.
const REBIAS: f32 = f32::from_bits((127 + 112) << 23);
const LARGEST: f32 = 65_504.0;

/// The nearest half, or the largest one.
pub(crate) fn from_f32(value: f32) -> u16 {
    let magnitude = ((value.abs().min(LARGEST) / REBIAS).to_bits() + (1 << 12)) >> 13;
    magnitude as u16 | u16::from(value < 0.0) << 15
}

/// Infinities read as large numbers.
#[inline]
pub(crate) fn to_f32(half: u16) -> f32 {
    let bits = u32::from(half);
    f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * REBIAS
}
