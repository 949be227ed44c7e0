//! Exact tests of a segment against a triangle. Ties are broken as if the segment had moved by
//! (e, e², e³) for a vanishing e (Edelsbrunner and Mücke, "Simulation of Simplicity", 1990), so a
//! segment never passes through a triangle's border, nor ends in its plane.

use glam::{DVec2, DVec3, Vec3Swizzles};
use robust::Coord3D;

use super::wide::WideVec;

/// Which way ties move the segment: 1 or -1. The tool always moves forward, so a segment of the
/// target moves back.
pub(super) type Shift = i32;

fn sign(value: f64) -> i32 {
    i32::from(value > 0.0) - i32::from(value < 0.0)
}

/// The most that rounding adds to a determinant, as a share of its terms (Shewchuk, "Adaptive
/// Precision Floating-Point Arithmetic and Fast Robust Geometric Predicates", 1997).
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// A triangle's plane, for testing several points against it.
pub(super) struct Plane {
    corners: [DVec3; 3],
    normal: DVec3,
    /// The most that rounding adds to a height, for each metre along each axis.
    error: DVec3,
}

impl Plane {
    #[inline(always)]
    pub(super) fn new(corners @ [a, b, c]: [DVec3; 3]) -> Self {
        let (u, v) = (b - a, c - a);
        let (first, second) = (u.yzx() * v.zxy(), u.zxy() * v.yzx());
        Self {
            corners,
            normal: first - second,
            error: (first.abs() + second.abs()) * ROUNDING,
        }
    }

    /// 1 in front, -1 behind and 0 in the plane.
    #[inline(always)]
    fn orientation(&self, point: DVec3) -> i32 {
        let ([a, b, c], offset) = (self.corners, point - self.corners[0]);
        match self.normal.dot(offset) {
            height if height.abs() > self.error.dot(offset.abs()) => sign(height),
            _ => orientation([a, b, c, point]),
        }
    }

    /// Whether all the points surely lie on one side, and further off than `margin`.
    #[inline(always)]
    pub(super) fn clears(&self, [a, b, c]: [DVec3; 3], margin: f64) -> bool {
        let (a, b, c) = (
            a - self.corners[0],
            b - self.corners[0],
            c - self.corners[0],
        );
        let doubt = self.error.dot(a.abs() + b.abs() + c.abs())
            + (self.normal.abs() + self.error).element_sum() * margin;
        let (a, b, c) = (self.normal.dot(a), self.normal.dot(b), self.normal.dot(c));
        (a > doubt) & (b > doubt) & (c > doubt) | (a < -doubt) & (b < -doubt) & (c < -doubt)
    }

    /// 1 in front of the triangle and -1 behind it; 0 only if it has no area.
    #[inline(always)]
    pub(super) fn side_of(&self, point: DVec3, shift: Shift) -> i32 {
        let [a, b, c] = self.corners;
        match self.orientation(point) {
            0 => shift * cross_sign([a, b], [a, c]),
            side => side,
        }
    }
}

/// Positive if `d` is in front of the triangle `a`, `b`, `c`.
#[cold]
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

/// Whether a segment that crosses a triangle's plane, and ends on `side` of it, goes through it.
#[inline]
pub(super) fn pierces(
    [a, b, c]: [DVec3; 3],
    [from, to]: [DVec3; 2],
    side: i32,
    shift: Shift,
) -> bool {
    let passes = |p, q| {
        side == match Plane::new([from, to, p]).orientation(q) {
            0 => shift * cross_sign([from, to], [p, q]),
            turn => turn,
        }
    };
    passes(a, b) && passes(b, c) && passes(c, a)
}

/// 1 if a segment passes a triangle from back to front, -1 the other way, or else 0.
pub(super) fn passage(triangle: [DVec3; 3], segment: [DVec3; 2], shift: Shift) -> i32 {
    let plane = Plane::new(triangle);
    let [start, end] = segment.map(|point| plane.side_of(point, shift));
    if start != end && pierces(triangle, segment, end, shift) {
        end
    } else {
        0
    }
}

/// How far each point is in front of a triangle, times twice its area. Twice the usual digits keep
/// the ratio right for a segment that nearly lies in the plane.
pub(super) fn heights([a, b, c]: [DVec3; 3], points: [DVec3; 2]) -> [f64; 2] {
    let normal = WideVec::between(a, b).cross(WideVec::between(a, c));
    points.map(|point| normal.dot(WideVec::between(a, point)).rounded())
}
