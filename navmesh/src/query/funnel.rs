//! Pulls a string through portals, one corner at a time.

use glam::DVec3;

use crate::space::{Space, higher};

/// A portal this near, in metres, has been reached, and no longer narrows the view.
const REACHED: f64 = 0.005;
/// Within this square of a distance from a portal's line, the way in is by its nearest point.
const IN_LINE: f64 = 1e-8;

/// What a string passes next.
#[derive(Clone, Copy)]
pub(crate) enum Opening {
    /// A portal's right end and its left.
    Gate([DVec3; 2]),
    End(DVec3),
}

/// The first turn of the shortest way from `apex` through `openings`, with the number of the gate
/// that it is on. If there is no turn, it is the end, with its number.
#[inline(always)]
pub(crate) fn next_corner(
    space: &Space,
    apex: DVec3,
    openings: impl Fn(usize) -> Opening,
) -> (DVec3, usize) {
    let mut index = 0;
    let mut sides = loop {
        let ends = match openings(index) {
            Opening::Gate(ends) => ends,
            Opening::End(point) => return (point, index),
        };
        let nearest = space.nearest_on(ends, apex);
        if !is_reached(space, nearest, apex) {
            if depth_ahead(space, ends, apex) > IN_LINE {
                break ends.map(|end| (end, index));
            }
            return (nearest, index);
        }
        index += 1;
    };
    // Both point into the funnel: from its right side, and from its left.
    let mut inward = [
        space.left_of(apex, sides[0].0),
        -space.left_of(apex, sides[1].0),
    ];
    loop {
        index += 1;
        let (ends, is_end) = match openings(index) {
            Opening::Gate(ends) if depth_ahead(space, ends, apex).abs() <= IN_LINE => {
                ([space.nearest_on(ends, apex); 2], false)
            }
            Opening::Gate(ends) => (ends, false),
            Opening::End(point) => ([point; 2], true),
        };
        let [right, left] = [ends[0] - apex, ends[1] - apex];
        match (
            space.aside(inward[0], left) < -1e-9,
            space.aside(inward[1], right) < -1e-9,
        ) {
            (true, true) => {
                let [right, left] = sides.map(|side| apex.distance_squared(side.0));
                return sides[usize::from(left < right)];
            }
            (true, false) => return sides[0],
            (false, true) => return sides[1],
            (false, false) if is_end || is_reached(space, ends[0], apex) => {
                return (ends[0], index);
            }
            (false, false) => {}
        }
        if space.aside(inward[0], right) >= 0.0 {
            (sides[0], inward[0]) = ((ends[0], index), space.left_of(apex, ends[0]));
        }
        if space.aside(inward[1], left) >= 0.0 {
            (sides[1], inward[1]) = ((ends[1], index), -space.left_of(apex, ends[1]));
        }
    }
}

#[inline]
fn is_reached(space: &Space, point: DVec3, apex: DVec3) -> bool {
    space.level(apex, point - apex).length_squared() <= REACHED * REACHED
}

/// The square of how far `apex` is short of a portal's line; negative if it is beyond.
#[inline]
fn depth_ahead(space: &Space, ends: [DVec3; 2], apex: DVec3) -> f64 {
    let inward = space.left_of(ends[0], ends[1]);
    let depth = space.aside(inward, apex - ends[0]);
    depth * depth.abs() / higher(space.aside(inward, inward), f64::MIN_POSITIVE)
}
