//! Triangulates polygons with holes: a slit joins each hole to the outline round it (Eberly,
//! "Triangulation by Ear Clipping", 2002), and the [`Triangulator`] does the rest.
//!
//! Every side of a loop is the side of exactly one triangle, even if the loops cross. The triangles
//! then overlap, but their signed areas still add up.

use glam::DVec2;

use super::ears::Triangulator;
use super::ring::{bridge, by_x_then_y};
use crate::Error;

/// Counter-clockwise triangles that fill `loops`, which hold indices into `points`.
///
/// Outlines run counter-clockwise and holes clockwise, in any order and nested to any depth. Loops
/// may touch. Points within `tolerance` of each other, or of a side, count as touching it.
///
/// # Errors
/// If a loop is too tangled to triangulate in bounded time.
///
/// # Panics
/// If an index lies outside `points`.
pub fn triangulate(
    points: &[[f64; 2]],
    loops: &[impl AsRef<[u32]>],
    tolerance: f64,
) -> Result<Vec<[u32; 3]>, Error> {
    let plane = Plane { points, tolerance };
    let (mut rings, mut holes) = (Vec::new(), Vec::new());
    for corners in loops.iter().map(AsRef::as_ref).filter(|of| of.len() > 2) {
        let mut ring = corners.to_vec();
        if plane.is_hole(corners) {
            let rightmost = (0..ring.len()).max_by(|&a, &b| plane.by_x(ring[a], ring[b]));
            ring.rotate_left(rightmost.unwrap_or(0));
            holes.push(ring);
        } else {
            rings.push(ring);
        }
    }
    // From right to left, so that no slit crosses a hole that is still to be joined.
    holes.sort_by(|a, b| plane.by_x(b[0], a[0]));
    for hole in holes {
        match plane.find_slit(&rings, &hole) {
            Some((ring, at)) => bridge(&mut rings[ring], at, hole),
            None => rings.push(hole),
        }
    }
    let (mut clipper, mut triangles) = (Triangulator::default(), Vec::new());
    while let Some(ring) = rings.pop() {
        if let [a, b, c] = ring[..] {
            triangles.push([a, b, c]);
            continue;
        }
        if let Some([a, b]) = plane.find_pinch(&ring) {
            rings.extend([ring[a..=b].to_vec(), [&ring[b..], &ring[..=a]].concat()]);
            continue;
        }
        let outline: Vec<_> = ring.iter().map(|&at| points[at as usize]).collect();
        let emit = |ear: [u32; 3]| triangles.push(ear.map(|at| ring[at as usize]));
        clipper.triangulate_outline(&outline, tolerance, emit)?;
    }
    Ok(triangles)
}

struct Plane<'a> {
    points: &'a [[f64; 2]],
    tolerance: f64,
}

impl Plane<'_> {
    fn at(&self, index: u32) -> DVec2 {
        self.points[index as usize].into()
    }

    fn by_x(&self, a: u32, b: u32) -> std::cmp::Ordering {
        by_x_then_y(self.points[a as usize], self.points[b as usize])
    }

    /// A loop with no width is not a hole.
    fn is_hole(&self, ring: &[u32]) -> bool {
        let (first, mut area, mut reach) = (self.at(ring[0]), 0.0, 0.0);
        for side in ring.windows(2) {
            let (a, b) = (self.at(side[0]) - first, self.at(side[1]) - first);
            area += a.perp_dot(b);
            reach = b.abs().max_element().max(reach);
        }
        area < -self.tolerance * reach
    }

    /// A ring, and a corner of it that can be seen from a hole's rightmost point.
    fn find_slit(&self, rings: &[Vec<u32>], hole: &[u32]) -> Option<(usize, usize)> {
        let from = self.at(hole[0]);
        let mut nearest: Option<(f64, usize, usize)> = None;
        for (index, ring) in rings.iter().enumerate() {
            for (at, next) in (0..ring.len()).zip((1..ring.len()).chain([0])) {
                let (a, b) = (self.at(ring[at]), self.at(ring[next]));
                if a.y <= from.y && from.y <= b.y && a.y < b.y {
                    let x = a.x + (b.x - a.x) * ((from.y - a.y) / (b.y - a.y));
                    let ahead = a.x.max(b.x) >= from.x - self.tolerance
                        && (b - a).perp_dot(from - a) >= -self.tolerance * a.distance(b);
                    if ahead && nearest.is_none_or(|best| x < best.0) {
                        let end = if from.y == a.y || from.y != b.y && a.x > b.x {
                            at
                        } else {
                            next
                        };
                        nearest = Some((x, index, end));
                    }
                }
            }
        }
        let (x, index, end) = nearest?;
        let (ring, hit) = (&rings[index], DVec2::new(x, from.y));
        // Of the corners that may hide the end of that side, the nearest in angle is in plain sight.
        let far = self.at(ring[end]);
        let turn = (far.y - from.y).signum();
        let (low, high) = (
            from.min(far) - self.tolerance,
            from.max(far).max(hit) + self.tolerance,
        );
        let within = |a: DVec2, b: DVec2, point: DVec2| {
            turn * (b - a).perp_dot(point - a) >= -self.tolerance * a.distance(b)
        };
        let mut best: Option<(usize, DVec2)> = None;
        for at in 0..ring.len() {
            let point = self.at(ring[at]);
            if point.cmplt(low).any() || point.cmpgt(high).any() {
                continue;
            }
            let offset = point - from;
            if self.is_zero(offset) {
                let inside_hole = self.at(hole[1]).midpoint(self.at(hole[hole.len() - 1]));
                if self.opens_towards(ring, at, inside_hole, 0.0) {
                    return Some((index, at));
                }
                continue;
            }
            let is_better = |(_, known): (usize, DVec2)| {
                let lead = turn * offset.perp_dot(known);
                if lead.abs() <= self.tolerance * offset.length().max(known.length()) {
                    offset.length_squared() < known.length_squared()
                } else {
                    lead > 0.0
                }
            };
            if within(hit, far, point)
                && within(far, from, point)
                && self.opens_towards(ring, at, from, 0.0)
                && best.is_none_or(is_better)
            {
                best = Some((at, offset));
            }
        }
        Some((index, best.map_or(end, |(at, _)| at)))
    }

    /// Two corners at one place, where the ring touches itself and cuts its inside in two.
    fn find_pinch(&self, ring: &[u32]) -> Option<[usize; 2]> {
        if ring.len() < 6 {
            return None;
        }
        let mut order: Vec<usize> = (0..ring.len()).collect();
        // Along a slant, because whole rows of corners often share x or y.
        let key = |at: usize| self.at(ring[at]).dot(DVec2::new(0.618_034, 0.381_966));
        order.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
        let covers = |a, b| {
            let ends = self.sides_at(ring, b).map(|way| self.at(ring[a]) + way);
            ends.iter()
                .any(|&end| self.opens_towards(ring, a, end, self.tolerance))
        };
        order.iter().enumerate().find_map(|(rank, &a)| {
            let near = order[rank + 1..]
                .iter()
                .take_while(|&&b| key(b) - key(a) <= self.tolerance);
            near.copied()
                .filter(|&b| {
                    ring[a] != ring[b] && self.is_zero(self.at(ring[a]) - self.at(ring[b]))
                })
                .map(|b| [a.min(b), a.max(b)])
                .find(|&[a, b]| {
                    (2..ring.len() - 1).contains(&(b - a)) && covers(a, b) && covers(b, a)
                })
        })
    }

    fn is_zero(&self, offset: DVec2) -> bool {
        offset.abs().max_element() <= self.tolerance
    }

    /// From a corner to the next one that is elsewhere, and to the last.
    fn sides_at(&self, ring: &[u32], at: usize) -> [DVec2; 2] {
        let (own, count) = (self.at(ring[at]), ring.len());
        [1, count - 1].map(|step| {
            (1..count)
                .map(|steps| self.at(ring[(at + steps * step) % count]) - own)
                .find(|&offset| !self.is_zero(offset))
                .unwrap_or_default()
        })
    }

    /// Whether a point lies in a corner's angle by more than `margin`, which tells apart the
    /// corners at one place.
    fn opens_towards(&self, ring: &[u32], at: usize, point: DVec2, margin: f64) -> bool {
        let ([onward, back], wanted) = (self.sides_at(ring, at), point - self.at(ring[at]));
        let turns = |a: DVec2, b: DVec2| a.perp_dot(b) >= margin * (a.length() + b.length());
        if onward.perp_dot(back) > 0.0 {
            turns(onward, wanted) && turns(wanted, back)
        } else {
            turns(onward, wanted) || turns(wanted, back)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_and_touching_squares_are_covered_exactly_once() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let turn = DVec2::from_angle(if seed % 2 == 0 {
                0.0
            } else {
                random.f64() * 6.0
            });
            let (mut points, mut loops, mut expected) = (Vec::new(), Vec::new(), 0.0);
            let mut square = |low: DVec2, side: f64, sign: f64| {
                let mut ring: Vec<u32> = (points.len() as u32..).take(4).collect();
                let corners = [DVec2::ZERO, DVec2::X, DVec2::ONE, DVec2::Y];
                points.extend(corners.map(|corner| turn.rotate(low + corner * side).to_array()));
                if sign < 0.0 {
                    ring.reverse();
                }
                loops.push(ring);
                expected += sign * side * side;
            };
            square(DVec2::splat(-1.0), 8.0, 1.0);
            // Holes on a chessboard touch at their corners.
            for cell in (0..36).filter(|cell| (cell / 6 + cell % 6) % 2 == 0) {
                let low = DVec2::new(f64::from(cell / 6), f64::from(cell % 6));
                if random.bool() {
                    square(low, 1.0, -1.0);
                    if random.bool() {
                        square(low + 0.25, 0.5, 1.0);
                    }
                }
            }
            let area = |triangle: &[u32; 3]| {
                let [a, b, c] = triangle.map(|at| DVec2::from(points[at as usize]));
                (b - a).perp_dot(c - a).abs() / 2.0
            };
            let covered: f64 = triangulate(&points, &loops, 1e-14)
                .unwrap()
                .iter()
                .map(area)
                .sum();
            assert!(
                (covered - expected).abs() < 1e-9,
                "seed {seed}: {covered}, not {expected}"
            );
        }
    }
}
