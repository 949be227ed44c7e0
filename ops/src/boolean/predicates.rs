//! Exact tests of a segment against a triangle. Ties are broken as if the segment had moved by
//! (e, e², e³) for a vanishing e (Edelsbrunner and Mücke, "Simulation of Simplicity", 1990), so a
//! segment never passes through a triangle's border, nor ends in its plane.

use std::ops::{Add, Mul, Sub};

use glam::{DVec2, DVec3};
use robust::Coord3D;

/// Which way ties move the segment: 1 or -1. The tool always moves forward, so a segment of the
/// target moves back.
pub(super) type Shift = i32;

fn sign(value: f64) -> i32 {
    i32::from(value > 0.0) - i32::from(value < 0.0)
}

/// Positive if `d` is in front of the triangle `a`, `b`, `c`.
#[inline]
fn orientation(corners: [DVec3; 4]) -> i32 {
    let [a, b, c, d] = corners.map(|DVec3 { x, y, z }| Coord3D { x, y, z });
    -sign(robust::orient3d(a, b, c, d))
}

/// The sign of the first component of (b - a) × (d - c) that is not zero.
#[cold]
fn cross_sign([a, b]: [DVec3; 2], [c, d]: [DVec3; 2]) -> i32 {
    let component = |axis: usize| {
        let lift = |point: DVec3, height| {
            DVec2::new(point[(axis + 1) % 3], point[(axis + 2) % 3]).extend(height)
        };
        -orientation([lift(a, 0.0), lift(b, 0.0), lift(c, 1.0), lift(d, 1.0)])
    };
    (0..3).map(component).find(|&sign| sign != 0).unwrap_or(0)
}

/// 1 in front of the triangle and -1 behind it; 0 only if it has no area.
#[inline]
pub(super) fn side_of([a, b, c]: [DVec3; 3], point: DVec3, shift: Shift) -> i32 {
    match orientation([a, b, c, point]) {
        0 => shift * cross_sign([a, b], [a, c]),
        side => side,
    }
}

/// Whether a segment that crosses a triangle's plane, and ends on `side` of it, goes through it.
#[inline]
pub(super) fn pierces(
    [a, b, c]: [DVec3; 3],
    [from, to]: [DVec3; 2],
    side: i32,
    shift: Shift,
) -> bool {
    [[a, b], [b, c], [c, a]].into_iter().all(|[p, q]| {
        side == match orientation([from, to, p, q]) {
            0 => shift * cross_sign([from, to], [p, q]),
            turn => turn,
        }
    })
}

/// 1 if a segment passes a triangle from back to front, -1 the other way, or else 0.
pub(super) fn passage(triangle: [DVec3; 3], segment: [DVec3; 2], shift: Shift) -> i32 {
    let [start, end] = segment.map(|point| side_of(triangle, point, shift));
    if start != end && pierces(triangle, segment, end, shift) {
        end
    } else {
        0
    }
}

/// How far each point is in front of a triangle, times twice its area. Twice the usual digits keep
/// the ratio right for a segment that nearly lies in the plane.
pub(super) fn heights([a, b, c]: [DVec3; 3], points: [DVec3; 2]) -> [f64; 2] {
    let offset = |point: DVec3| [0, 1, 2].map(|axis| Wide::sum(point[axis], -a[axis]));
    let (u, v) = (offset(b), offset(c));
    let normal = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| u[i] * v[j] - u[j] * v[i]);
    points
        .map(offset)
        .map(|[x, y, z]| (normal[0] * x + normal[1] * y + normal[2] * z).0)
}

/// A number and its rounding error (Dekker, "A Floating-Point Technique for Extending the
/// Available Precision", 1971).
#[derive(Clone, Copy)]
struct Wide(f64, f64);

impl Wide {
    fn sum(a: f64, b: f64) -> Self {
        let sum = a + b;
        let part = sum - a;
        Self(sum, (a - (sum - part)) + (b - part))
    }
}

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let Self(sum, error) = Self::sum(self.0, other.0);
        Self::sum(sum, error + self.1 + other.1)
    }
}

impl Sub for Wide {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(Self(-other.0, -other.1))
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let [(a, b), (c, d)] = [self.0, other.0].map(|x| {
            let scaled = x * 134_217_729.0;
            let high = scaled - (scaled - x);
            (high, x - high)
        });
        let product = self.0 * other.0;
        let error = (a * c - product) + a * d + b * c + b * d;
        Self(product, error + self.0 * other.1 + self.1 * other.0)
    }
}
