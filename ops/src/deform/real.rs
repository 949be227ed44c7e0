//! The arithmetic that a layer is written in, once, for every way that it runs.

use std::ops::{Add, Div, Mul, Sub};

use super::sealed::Sealed;

/// A number in a [`Deformer`](super::Deformer): one `f32`, many at once, one with its slopes, or an
/// expression in a shader. There are no branches, so use [`Real::choose`].
///
/// Mark functions over it `#[inline(always)]`, or they lose the wide instructions. Only this crate
/// implements it.
pub trait Real:
    Sealed + Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// A constant.
    fn of(value: f32) -> Self;
    /// The square root. Keep its argument above 0, where it has a slope.
    fn sqrt(self) -> Self;
    /// The nearest whole number, for values within ±4,000,000.
    fn round(self) -> Self;
    /// `below` if `self` is less than `limit`, and `otherwise` if not.
    fn choose(self, limit: Self, below: Self, otherwise: Self) -> Self;
    /// False only if `self` is at least `limit` at every vertex in hand; in a shader, always true.
    /// Use it to skip work that would add nothing, so that the result is the same either way.
    fn may_be_below(self, limit: Self) -> bool;

    /// The greater of the two.
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        other.choose(self, self, other)
    }

    /// A smooth wave from -1 to 1 with a period of 1, within 0.02 of `cos(2π self)`. A polynomial
    /// gives the same on every CPU and GPU, which their own cosines do not.
    #[inline(always)]
    fn wave(self) -> Self {
        let part = self - self.round();
        let from_peak = part.max(Self::of(0.0) - part);
        Self::of(1.0) + from_peak * from_peak * (Self::of(32.0) * from_peak - Self::of(24.0))
    }
}

impl Sealed for f32 {}

impl Real for f32 {
    #[inline(always)]
    fn of(value: f32) -> Self {
        value
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.sqrt()
    }

    /// Adding this pushes the fraction out. Unlike `round`, that is one instruction on any CPU.
    #[inline(always)]
    fn round(self) -> Self {
        const SHIFT: f32 = 1.5 * (1 << 23) as f32;
        self + SHIFT - SHIFT
    }

    #[inline(always)]
    fn choose(self, limit: Self, below: Self, otherwise: Self) -> Self {
        if self < limit { below } else { otherwise }
    }

    #[inline(always)]
    fn may_be_below(self, limit: Self) -> bool {
        self < limit
    }
}

pub(super) const LANES: usize = 16;

/// As many numbers as the widest vector holds. Each operation is a loop that compiles to one or a
/// few instructions, and gives the very bits that `f32` does.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Lanes(pub(super) [f32; LANES]);

impl Lanes {
    #[inline(always)]
    fn each(value: impl Fn(usize) -> f32) -> Self {
        let mut lanes = [0.0; LANES];
        let mut lane = 0;
        while lane < LANES {
            lanes[lane] = value(lane);
            lane += 1;
        }
        Self(lanes)
    }
}

macro_rules! lane_by_lane {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::each(|lane| self.0[lane].$method(other.0[lane]))
            }
        }
    )*};
}

lane_by_lane!(Add add, Sub sub, Mul mul, Div div);

impl Sealed for Lanes {}

impl Real for Lanes {
    #[inline(always)]
    fn of(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self::each(|lane| self.0[lane].sqrt())
    }

    #[inline(always)]
    fn round(self) -> Self {
        Self::each(|lane| Real::round(self.0[lane]))
    }

    #[inline(always)]
    fn choose(self, limit: Self, below: Self, otherwise: Self) -> Self {
        Self::each(|lane| self.0[lane].choose(limit.0[lane], below.0[lane], otherwise.0[lane]))
    }

    #[inline(always)]
    fn may_be_below(self, limit: Self) -> bool {
        // With no early exit, this is one comparison of whole vectors.
        (0..LANES).fold(false, |any, lane| any | (self.0[lane] < limit.0[lane]))
    }
}

#[inline(always)]
pub(super) fn dot<R: Real>(a: [R; 3], b: [R; 3]) -> R {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
pub(super) fn cross<R: Real>(a: [R; 3], b: [R; 3]) -> [R; 3] {
    [
        a[1] * b[2] - a[2] * b[1],
        a[2] * b[0] - a[0] * b[2],
        a[0] * b[1] - a[1] * b[0],
    ]
}

#[inline(always)]
pub(super) fn sum<R: Real>(a: [R; 3], b: [R; 3]) -> [R; 3] {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
}

#[inline(always)]
pub(super) fn scaled<R: Real>([x, y, z]: [R; 3], by: R) -> [R; 3] {
    [x * by, y * by, z * by]
}
