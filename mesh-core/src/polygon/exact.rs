//! Triangulates a polygon with holes, taking its points as exact. Corners are told apart by number,
//! so a ring may touch itself.

use glam::DVec2;

use super::ring::{Ring, bridge, by_x_then_y};

/// Cuts polygons with holes into triangles, with no tolerance. It keeps its memory from one to the
/// next, and is for small polygons: its time grows with the square of their corners, or more.
#[derive(Debug, Default)]
pub struct ExactTriangulator {
    /// Indices of points, with the holes bridged in.
    outline: Vec<u32>,
    ring: Ring,
    /// Only a corner that is not convex can spoil an ear.
    reflex: Vec<(DVec2, u32)>,
    triangles: Vec<[u32; 3]>,
}

impl ExactTriangulator {
    /// Counter-clockwise triangles, as indices into `points`. Those are rings that end at `ends`: a
    /// counter-clockwise outline, then its clockwise holes. `None` if no bridge or no ear can be found,
    /// as where rings cross.
    ///
    /// # Panics
    /// If an end lies past `points`.
    pub fn triangulate<P: Copy + Into<[f64; 2]>>(
        &mut self,
        points: &[P],
        ends: &[u32],
    ) -> Option<&[[u32; 3]]> {
        let point = |id: u32| DVec2::from_array(points[id as usize].into());
        self.outline.clear();
        self.outline.extend(0..*ends.first()?);
        self.bridge_holes(point, ends)?;
        self.ring
            .load(self.outline.len(), |at| point(self.outline[at]));
        self.clip_ears()?;
        Some(&self.triangles)
    }

    /// Taken from the left, a hole's leftmost corner always sees the outline on its left, and no
    /// later hole can be in the way.
    fn bridge_holes(&mut self, point: impl Fn(u32) -> DVec2 + Copy, ends: &[u32]) -> Option<()> {
        let leftward = |a: &u32, b: &u32| by_x_then_y(point(*a).into(), point(*b).into());
        let mut holes = Vec::new();
        for ring in ends.windows(2) {
            holes.push(((ring[0]..ring[1]).min_by(leftward)?, ring[0], ring[1]));
        }
        holes.sort_by(|a, b| leftward(&a.0, &b.0));
        for (leftmost, first, end) in holes {
            let from = point(leftmost);
            let landing = nearest_in_sight(point, &self.outline, from)?;
            let to = point(self.outline[landing]);
            let mut hole = Vec::from_iter(first..end);
            let start = (0..hole.len())
                .find(|&at| point(hole[at]) == from && faces(corner(point, &hole, at), to))?;
            hole.rotate_left(start);
            bridge(&mut self.outline, landing, hole);
        }
        Some(())
    }

    fn clip_ears(&mut self) -> Option<()> {
        let count = self.outline.len() as u32;
        self.triangles.clear();
        self.reflex.clear();
        let reflex = (0..count).filter(|&at| !is_convex(self.ring.ear_points(at)));
        self.reflex
            .extend(reflex.map(|at| (self.ring.point(at), at)));

        let (mut at, mut left, mut misses) = (0, count, 0);
        while left > 2 {
            let ear @ [before, _, after] = self.ring.ear(at);
            if !(is_convex(self.ring.ear_points(at)) && (left == 3 || self.is_clear(at))) {
                (at, misses) = (after, misses + 1);
                if misses > left {
                    return None;
                }
                continue;
            }
            self.triangles.push(ear.map(|at| self.outline[at as usize]));
            let was_convex = [before, after].map(|end| is_convex(self.ring.ear_points(end)));
            for (end, was_convex) in self.ring.clip(at).into_iter().zip(was_convex) {
                if !was_convex
                    && is_convex(self.ring.ear_points(end))
                    && let Some(found) = self.reflex.iter().position(|&(_, other)| other == end)
                {
                    self.reflex.swap_remove(found);
                }
            }
            // Skipping a corner avoids fans of slivers.
            (at, left, misses) = (self.ring.ear(after)[2], left - 1, 0);
        }
        Some(())
    }

    /// Whether the diagonal that would cut off this corner runs inside the polygon.
    #[inline]
    fn is_clear(&self, at: u32) -> bool {
        let [before, _, after] = self.ring.ear(at);
        let [a, b, c] = self.ring.ear_points(at);
        let (low, high) = (a.min(b).min(c), a.max(b).max(c));
        let intrudes = |&(other, _): &(DVec2, u32)| {
            (other.cmpge(low) & other.cmple(high)).all()
                && turn(c, a, other) >= 0.0
                && turn(a, b, other) > 0.0
                && turn(b, c, other) > 0.0
        };
        faces(self.ring.ear_points(before), c)
            && faces(self.ring.ear_points(after), a)
            && !self.reflex.iter().any(intrudes)
    }
}

/// The nearest corner of `outline`, to the left of `from`, that a bridge can reach.
fn nearest_in_sight(
    point: impl Fn(u32) -> DVec2 + Copy,
    outline: &[u32],
    from: DVec2,
) -> Option<usize> {
    let mut hidden = Vec::new();
    loop {
        let mut nearest = (f64::INFINITY, None);
        for (at, &id) in outline.iter().enumerate() {
            let distance = point(id).distance_squared(from);
            if distance < nearest.0
                && by_x_then_y(point(id).into(), from.into()).is_lt()
                && faces(corner(point, outline, at), from)
                && !hidden.contains(&at)
            {
                nearest = (distance, Some(at));
            }
        }
        let at = nearest.1?;
        let to = point(outline[at]);
        let mut start = point(*outline.last()?);
        let is_hidden = outline.iter().any(|&id| {
            let end = point(id);
            blocks(from, to, std::mem::replace(&mut start, end), end)
        });
        if !is_hidden {
            return Some(at);
        }
        hidden.push(at);
    }
}

/// A corner of a ring, between its two neighbours.
fn corner(point: impl Fn(u32) -> DVec2, ring: &[u32], at: usize) -> [DVec2; 3] {
    let wrapped = |at: usize| if at < ring.len() { at } else { at - ring.len() };
    [at + ring.len() - 1, at, at + 1].map(|at| point(ring[wrapped(at)]))
}

/// Twice the area of a triangle: positive if it turns left.
#[inline]
fn turn(a: DVec2, b: DVec2, c: DVec2) -> f64 {
    (b - a).perp_dot(c - a)
}

#[inline]
fn is_convex([a, b, c]: [DVec2; 3]) -> bool {
    turn(a, b, c) > 0.0
}

/// Whether the way from a corner to `target` starts inside the polygon.
#[inline]
fn faces([before, corner, after]: [DVec2; 3], target: DVec2) -> bool {
    let (first, second) = (
        turn(before, corner, target) > 0.0,
        turn(corner, after, target) > 0.0,
    );
    if turn(before, corner, after) > 0.0 {
        first && second
    } else {
        first || second
    }
}

/// Whether an edge crosses a bridge, or ends on the bridge's inside.
#[inline]
fn blocks(from: DVec2, to: DVec2, start: DVec2, end: DVec2) -> bool {
    let (first, second) = (turn(from, to, start), turn(from, to, end));
    if second == 0.0 {
        return (end - from).dot(end - to) < 0.0;
    }
    first * second < 0.0 && turn(start, end, from) * turn(start, end, to) <= 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOM: [[f64; 2]; 4] = [[0.0, 0.0], [13.0, 0.0], [13.0, 13.0], [0.0, 13.0]];

    #[test]
    fn a_room_with_pillars_is_covered_exactly_once() {
        let mut triangulator = ExactTriangulator::default();
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut points, mut ends) = (ROOM.to_vec(), vec![4]);
            for cell in (0..36).filter(|_| random.bool()) {
                let [x, y] = [cell % 6, cell / 6].map(|at| f64::from(2 * at + 1));
                points.extend([[x, y], [x, y + 1.0], [x + 1.0, y + 1.0], [x + 1.0, y]]);
                ends.push(points.len() as u32);
            }
            let mut covered = 0.0;
            for triangle in triangulator.triangulate(&points, &ends).unwrap() {
                let [a, b, c] = triangle.map(|at| DVec2::from(points[at as usize]));
                assert!(turn(a, b, c) > 0.0, "seed {seed}");
                covered += turn(a, b, c) / 2.0;
            }
            assert_eq!(covered, (169 - (ends.len() - 1)) as f64, "seed {seed}");
        }
    }

    #[test]
    fn a_hole_outside_its_outline_is_refused() {
        let hole = [[-3.0, 1.0], [-3.0, 2.0], [-2.0, 2.0], [-2.0, 1.0]];
        let points = [ROOM, hole].concat();
        assert_eq!(
            ExactTriangulator::default().triangulate(&points, &[4, 8]),
            None
        );
    }
}
