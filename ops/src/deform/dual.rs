//! Numbers that carry their slopes along two tangents of the surface. A layer that is run on them
//! also tells how it bends the surface, so normals are exact and no layer needs code for them.

use std::ops::{Add, Div, Mul, Sub};

use super::Real;
use super::real::{cross, dot, scaled};
use super::sealed::Sealed;

#[derive(Clone, Copy)]
pub(super) struct Dual<R> {
    pub(super) value: R,
    /// `None` for what is the same at every vertex. That is known when compiling, so it costs nothing.
    slopes: Option<[R; 2]>,
}

impl<R: Real> Dual<R> {
    #[inline(always)]
    pub(super) fn constant(value: R) -> Self {
        Self {
            value,
            slopes: None,
        }
    }

    #[inline(always)]
    pub(super) fn varying(value: R, along: R, across: R) -> Self {
        Self {
            value,
            slopes: Some([along, across]),
        }
    }

    #[inline(always)]
    pub(super) fn slopes(self) -> [R; 2] {
        match self.slopes {
            Some(slopes) => slopes,
            // Adding -0 changes no number, so the compiler leaves such sums out. It cannot with 0.
            None => [R::of(-0.0); 2],
        }
    }

    #[inline(always)]
    fn slopes_times(self, factor: R) -> Option<[R; 2]> {
        let [along, across] = self.slopes?;
        Some([along * factor, across * factor])
    }
}

#[inline(always)]
fn added<R: Real>(a: Option<[R; 2]>, b: Option<[R; 2]>) -> Option<[R; 2]> {
    match (a, b) {
        (Some(a), Some(b)) => Some([a[0] + b[0], a[1] + b[1]]),
        (only, None) | (None, only) => only,
    }
}

/// The unit normal of a surface at this point, whose slopes are its two tangents.
#[inline(always)]
pub(super) fn normal<R: Real>([x, y, z]: [Dual<R>; 3]) -> [R; 3] {
    let (x, y, z) = (x.slopes(), y.slopes(), z.slopes());
    let normal = cross([x[0], y[0], z[0]], [x[1], y[1], z[1]]);
    scaled(
        normal,
        R::of(1.0) / dot(normal, normal).max(R::of(1e-30)).sqrt(),
    )
}

impl<R: Real> Add for Dual<R> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            slopes: added(self.slopes, other.slopes),
        }
    }
}

impl<R: Real> Sub for Dual<R> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        let slopes = added(self.slopes, other.slopes_times(R::of(-1.0)));
        Self {
            value: self.value - other.value,
            slopes,
        }
    }
}

impl<R: Real> Mul for Dual<R> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let slopes = added(
            self.slopes_times(other.value),
            other.slopes_times(self.value),
        );
        Self {
            value: self.value * other.value,
            slopes,
        }
    }
}

impl<R: Real> Div for Dual<R> {
    type Output = Self;

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let (value, inverse) = (self.value / other.value, R::of(1.0) / other.value);
        Self {
            value,
            slopes: added(
                self.slopes_times(inverse),
                other.slopes_times(R::of(-1.0) * value * inverse),
            ),
        }
    }
}

impl<R: Real> Sealed for Dual<R> {}

impl<R: Real> Real for Dual<R> {
    #[inline(always)]
    fn of(value: f32) -> Self {
        Self::constant(R::of(value))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        let value = self.value.sqrt();
        Self {
            value,
            slopes: self.slopes_times(R::of(0.5) / value),
        }
    }

    #[inline(always)]
    fn round(self) -> Self {
        Self::constant(self.value.round())
    }

    #[inline(always)]
    fn choose(self, limit: Self, below: Self, otherwise: Self) -> Self {
        let (test, limit, ours, theirs) =
            (self.value, limit.value, below.slopes(), otherwise.slopes());
        let value = test.choose(limit, below.value, otherwise.value);
        Self::varying(
            value,
            test.choose(limit, ours[0], theirs[0]),
            test.choose(limit, ours[1], theirs[1]),
        )
    }

    #[inline(always)]
    fn may_be_below(self, limit: Self) -> bool {
        self.value.may_be_below(limit.value)
    }
}
