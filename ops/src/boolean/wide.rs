//! Numbers with twice the usual digits (Dekker, "A Floating-Point Technique for Extending the
//! Available Precision", 1971).

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Sub};

use glam::DVec3;

/// A number and its rounding error.
#[derive(Clone, Copy, Default)]
pub(super) struct Wide(f64, f64);

impl Wide {
    #[inline(always)]
    fn sum(a: f64, b: f64) -> Self {
        let sum = a + b;
        let part = sum - a;
        Self(sum, (a - (sum - part)) + (b - part))
    }

    pub(super) fn rounded(self) -> f64 {
        self.0
    }

    pub(super) fn is_positive(self) -> bool {
        self.0 > 0.0
    }

    pub(super) fn total_cmp(self, other: Self) -> Ordering {
        (self.0.total_cmp(&other.0)).then(self.1.total_cmp(&other.1))
    }
}

impl From<f64> for Wide {
    fn from(value: f64) -> Self {
        Self(value, 0.0)
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let Self(sum, error) = Self::sum(self.0, other.0);
        Self::sum(sum, error + self.1 + other.1)
    }
}

impl Sub for Wide {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.add(Self(-other.0, -other.1))
    }
}

impl Mul for Wide {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let halves = |x: f64| {
            let scaled = x * 134_217_729.0;
            let high = scaled - (scaled - x);
            (high, x - high)
        };
        let ((a, b), (c, d)) = (halves(self.0), halves(other.0));
        let product = self.0 * other.0;
        let error = (a * c - product) + a * d + b * c + b * d;
        Self(product, error + self.0 * other.1 + self.1 * other.0)
    }
}

impl Div for Wide {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let first = self.0 / other.0;
        Self::sum(first, (self - other * first.into()).0 / other.0)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct WideVec([Wide; 3]);

impl WideVec {
    /// Exact.
    #[inline(always)]
    pub(super) fn between(from: DVec3, to: DVec3) -> Self {
        let part = |axis: usize| Wide::sum(to[axis], -from[axis]);
        Self([part(0), part(1), part(2)])
    }

    pub(super) fn rounded(self) -> DVec3 {
        self.0.map(Wide::rounded).into()
    }

    #[inline(always)]
    pub(super) fn cross(self, Self(v): Self) -> Self {
        let u = self.0;
        let part = |i: usize, j: usize| u[i] * v[j] - u[j] * v[i];
        Self([part(1, 2), part(2, 0), part(0, 1)])
    }

    #[inline(always)]
    pub(super) fn dot(self, Self([x, y, z]): Self) -> Wide {
        self.0[0] * x + self.0[1] * y + self.0[2] * z
    }
}

impl From<DVec3> for WideVec {
    fn from(vector: DVec3) -> Self {
        Self(vector.to_array().map(Wide::from))
    }
}

impl Add for WideVec {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self([0, 1, 2].map(|axis| self.0[axis] + other.0[axis]))
    }
}

impl Sub for WideVec {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self([0, 1, 2].map(|axis| self.0[axis] - other.0[axis]))
    }
}

impl Mul<Wide> for WideVec {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Wide) -> Self {
        Self(self.0.map(|part| part * factor))
    }
}
