//! Exact tests of a segment against a triangle. Ties are broken as if the segment had moved by
//! (e, e², e³) for a vanishing e (Edelsbrunner and Mücke, "Simulation of Simplicity", 1990), so a
//! segment never passes through a triangle's border, nor ends in its plane.

use glam::{DVec2, DVec3};
use robust::Coord3D;

use super::wide::WideVec;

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
    let normal = WideVec::between(a, b).cross(WideVec::between(a, c));
    points.map(|point| normal.dot(WideVec::between(a, point)).rounded())
}
