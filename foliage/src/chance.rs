//! Hashes that stand in for random numbers. Stored ids and grass depend on every bit of them.

const MULTIPLIERS: [u64; 2] = [0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb];
const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

/// Scrambles bits one to one (the finaliser of SplitMix64).
#[inline]
pub(crate) fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(MULTIPLIERS[0]);
    bits = (bits ^ bits >> 27).wrapping_mul(MULTIPLIERS[1]);
    bits ^ bits >> 31
}

/// Undoes [`mix`].
#[cfg(feature = "scatter")]
pub(crate) fn unmix(mut bits: u64) -> u64 {
    const INVERSES: [u64; 2] = [0x96de_1b17_3f11_9089, 0x3196_42b2_d24d_8ec3];
    bits = (bits ^ bits >> 31 ^ bits >> 62).wrapping_mul(INVERSES[1]);
    bits = (bits ^ bits >> 27 ^ bits >> 54).wrapping_mul(INVERSES[0]);
    bits ^ bits >> 30 ^ bits >> 60
}

/// One hash of two values, in order.
#[inline]
pub(crate) fn join(first: u64, second: u64) -> u64 {
    mix(first.wrapping_add(second.wrapping_add(1).wrapping_mul(STEP)))
}

#[inline]
pub(crate) fn at_node(salt: u64, [column, row]: [i64; 2]) -> u64 {
    join(join(salt, column as u64), row as u64)
}

#[cfg(feature = "scatter")]
pub(crate) fn of_text(salt: u64, text: &str) -> u64 {
    text.bytes()
        .fold(join(salt, text.len() as u64), |hash, byte| {
            join(hash, byte.into())
        })
}

/// What a draw is for, so that no two choices about one plant go together.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Thinning,
    Stance,
    Fade,
    #[cfg(feature = "scatter")]
    Shade,
    #[cfg(feature = "scatter")]
    Brush,
}

/// Four unrelated shares, each from 0 to just under 1.
#[inline]
pub(crate) fn shares(bits: u64, purpose: Purpose) -> [f32; 4] {
    let bits = join(bits, purpose as u64);
    [0, 16, 32, 48].map(|shift| f32::from((bits >> shift) as u16) / 65_536.0)
}

#[inline]
pub(crate) fn share(bits: u64, purpose: Purpose) -> f32 {
    shares(bits, purpose)[0]
}
