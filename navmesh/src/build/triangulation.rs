//! A constrained Delaunay triangulation of a polygon with holes, which can then take more points.
//!
//! Holes are bridged to the outline, ears are clipped, and edges are flipped (Lawson, 1977).
//! Corners are told apart by number, so a ring may touch itself.

use glam::DVec2;

use super::contours::turn;
use super::floors::NONE;

#[derive(Debug, Default)]
pub(super) struct Triangulation {
    pub(super) points: Vec<DVec2>,
    /// Where each half-edge starts. Triangle `t` has half-edges `3 * t` to `3 * t + 2`.
    pub(super) starts: Vec<u32>,
    /// The opposite half-edge, or `NONE` on the outline.
    pub(super) twins: Vec<u32>,
    /// Triangles that were made or changed since the caller last cleared this.
    pub(super) changed: Vec<u32>,
    outline: Vec<u32>,
    /// The corners before and after each place in `outline`.
    around: Vec<[u32; 2]>,
    reflex: Vec<(DVec2, u32)>,
    suspects: Vec<u32>,
    pairing: Pairing,
}

#[inline(always)]
pub(super) fn next_edge(edge: u32) -> u32 {
    if edge % 3 == 2 { edge - 2 } else { edge + 1 }
}

#[inline(always)]
pub(super) fn previous_edge(edge: u32) -> u32 {
    if edge.is_multiple_of(3) {
        edge + 2
    } else {
        edge - 1
    }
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

impl Triangulation {
    /// Triangulates `points`, which are rings that end at `ends`: the outline, then its holes.
    /// Fails if the rings cross.
    pub(super) fn fill(&mut self, ends: &[u32]) -> Option<()> {
        self.outline.clear();
        self.outline.extend(0..ends[0]);
        self.starts.clear();
        self.bridge_holes(ends)?;
        self.clip_ears()?;
        let starts = &self.starts;
        let edge = |edge: u32| [starts[edge as usize], starts[next_edge(edge) as usize]];
        self.pairing
            .run(self.points.len(), starts.len(), edge, &mut self.twins);
        self.suspects.clear();
        self.suspects
            .extend((0..starts.len() as u32).filter(|&edge| self.twins[edge as usize] < edge));
        self.flip_suspects();
        Some(())
    }

    /// Taken from the left, a hole's leftmost corner always sees the outline on its left, and no
    /// later hole can be in the way.
    fn bridge_holes(&mut self, ends: &[u32]) -> Option<()> {
        let point = |id: u32| self.points[id as usize];
        let leftward = |a: &u32, b: &u32| {
            point(*a)
                .x
                .total_cmp(&point(*b).x)
                .then(point(*a).y.total_cmp(&point(*b).y))
        };
        let mut holes = Vec::new();
        for ring in ends.windows(2) {
            holes.push(((ring[0]..ring[1]).min_by(leftward)?, ring[0], ring[1]));
        }
        holes.sort_by(|a, b| leftward(&a.0, &b.0));
        let mut tried = Vec::new();
        for (leftmost, first, end) in holes {
            let (from, outline) = (point(leftmost), &self.outline);
            let corner = |ring: &[u32], at: usize| {
                [at + ring.len() - 1, at, at + 1]
                    .map(|at| point(ring[if at < ring.len() { at } else { at - ring.len() }]))
            };
            tried.clear();
            let (place, mut hole) = loop {
                let mut nearest = (f64::INFINITY, None);
                for (at, &id) in outline.iter().enumerate() {
                    let distance = point(id).distance_squared(from);
                    if distance < nearest.0
                        && leftward(&id, &leftmost).is_lt()
                        && faces(corner(outline, at), from)
                        && !tried.contains(&at)
                    {
                        nearest = (distance, Some(at));
                    }
                }
                let place = nearest.1?;
                let to = point(outline[place]);
                let mut before = point(*outline.last()?);
                if !outline.iter().any(|&id| {
                    blocks(
                        from,
                        to,
                        std::mem::replace(&mut before, point(id)),
                        point(id),
                    )
                }) {
                    break (place, (first..end).collect::<Vec<_>>());
                }
                tried.push(place);
            };
            let target = point(outline[place]);
            let start = (0..hole.len())
                .find(|&at| point(hole[at]) == from && faces(corner(&hole, at), target))?;
            hole.rotate_left(start);
            hole.extend([hole[0], outline[place]]);
            self.outline.splice(place + 1..place + 1, hole);
        }
        Some(())
    }

    fn clip_ears(&mut self) -> Option<()> {
        let count = self.outline.len() as u32;
        let point = |place: u32| self.points[self.outline[place as usize] as usize];
        self.around.clear();
        self.around
            .extend((0..count).map(|place| [(place + count - 1) % count, (place + 1) % count]));
        let corner = |around: &[[u32; 2]], place: u32| {
            let [before, after] = around[place as usize];
            [point(before), point(place), point(after)]
        };
        let is_convex = |[a, b, c]: [DVec2; 3]| turn(a, b, c) > 0.0;
        self.reflex.clear();
        self.reflex.extend(
            (0..count)
                .filter(|&place| !is_convex(corner(&self.around, place)))
                .map(|place| (point(place), place)),
        );
        let (mut place, mut left, mut misses) = (0, count, 0);
        while left > 2 {
            let [before, after] = self.around[place as usize];
            let [a, b, c] = corner(&self.around, place);
            let (low, high) = (a.min(b).min(c), a.max(b).max(c));
            let intrudes = |&(other, _): &(DVec2, u32)| {
                (other.cmpge(low) & other.cmple(high)).all()
                    && turn(c, a, other) >= 0.0
                    && turn(a, b, other) > 0.0
                    && turn(b, c, other) > 0.0
            };
            let is_ear = is_convex([a, b, c])
                && (left == 3
                    || (faces(corner(&self.around, before), c)
                        && faces(corner(&self.around, after), a)
                        && !self.reflex.iter().any(intrudes)));
            if !is_ear {
                (place, misses) = (after, misses + 1);
                if misses > left {
                    return None;
                }
                continue;
            }
            self.starts
                .extend([before, place, after].map(|place| self.outline[place as usize]));
            let was_convex = [before, after].map(|end| is_convex(corner(&self.around, end)));
            self.around[before as usize][1] = after;
            self.around[after as usize][0] = before;
            for (end, was_convex) in [before, after].into_iter().zip(was_convex) {
                if !was_convex
                    && is_convex(corner(&self.around, end))
                    && let Some(at) = self.reflex.iter().position(|&(_, other)| other == end)
                {
                    self.reflex.swap_remove(at);
                }
            }
            // Skipping a corner avoids fans of slivers, which would take many flips.
            (place, left, misses) = (self.around[after as usize][1], left - 1, 0);
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn start(&self, edge: u32) -> DVec2 {
        self.points[self.starts[edge as usize] as usize]
    }

    fn link(&mut self, edge: u32, twin: u32) {
        self.twins[edge as usize] = twin;
        if twin != NONE {
            self.twins[twin as usize] = edge;
        }
    }

    fn add_triangle(&mut self, corners: [u32; 3]) -> u32 {
        let first = self.starts.len() as u32;
        self.starts.extend(corners);
        self.twins.extend([NONE; 3]);
        self.changed.push(first / 3);
        first
    }

    /// Adds a point inside a triangle, or on an edge that it shares with another.
    pub(super) fn split_triangle(&mut self, triangle: u32, point: DVec2) {
        let (first, added) = (triangle * 3, self.points.len() as u32);
        let [a, b, c] = [0, 1, 2].map(|corner| self.starts[first as usize + corner]);
        self.points.push(point);
        let [second, third] =
            [[b, c, added], [c, a, added]].map(|corners| self.add_triangle(corners));
        self.starts[first as usize + 2] = added;
        self.link(second, self.twins[first as usize + 1]);
        self.link(third, self.twins[first as usize + 2]);
        for (one, other) in [(first, second), (second, third), (third, first)] {
            self.link(one + 1, other + 2);
        }
        self.changed.push(triangle);
        self.suspects.extend([first, second, third]);
        self.flip_suspects();
    }

    /// Adds a point on the edge of the outline that leaves the point `from`.
    pub(super) fn split_outline(&mut self, from: u32, point: DVec2) {
        let leaves =
            |edge: &u32| self.starts[*edge as usize] == from && self.twins[*edge as usize] == NONE;
        let Some(edge) = (0..self.starts.len() as u32).rfind(leaves) else {
            return;
        };
        let (next, previous, added) = (
            next_edge(edge),
            previous_edge(edge),
            self.points.len() as u32,
        );
        self.points.push(point);
        let other = self.add_triangle([
            added,
            self.starts[next as usize],
            self.starts[previous as usize],
        ]);
        self.starts[next as usize] = added;
        self.link(other + 1, self.twins[next as usize]);
        self.link(other + 2, next);
        self.suspects.extend([previous, other + 1]);
        self.flip_suspects();
    }

    fn flip_suspects(&mut self) {
        while let Some(edge) = self.suspects.pop() {
            let twin = self.twins[edge as usize];
            if twin == NONE {
                continue;
            }
            let (near, far) = (previous_edge(edge), previous_edge(twin));
            let [a, b, c, d] = [edge, twin, near, far].map(|edge| self.start(edge));
            if !is_in_circle([a, b, c], d) || turn(c, a, d) <= 1e-9 || turn(d, b, c) <= 1e-9 {
                continue;
            }
            self.starts[edge as usize] = self.starts[far as usize];
            self.starts[twin as usize] = self.starts[near as usize];
            self.link(edge, self.twins[far as usize]);
            self.link(twin, self.twins[near as usize]);
            self.link(near, far);
            self.changed.extend([edge / 3, twin / 3]);
            self.suspects
                .extend([edge, twin, next_edge(edge), next_edge(twin)]);
        }
    }
}

/// A near tie counts as outside, so that rounding cannot flip an edge back and forth.
#[inline]
fn is_in_circle(corners: [DVec2; 3], point: DVec2) -> bool {
    let [a, b, c] = corners.map(|corner| corner - point);
    let [x, y, z] = [a, b, c].map(DVec2::length_squared);
    x * b.perp_dot(c) + y * c.perp_dot(a) + z * a.perp_dot(b) > 1e-12 * (x + y + z).powi(2)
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

/// Finds the half-edge that runs the other way between the same two vertices.
#[derive(Debug, Default)]
pub(super) struct Pairing {
    /// The latest unpaired edge from each vertex, and for each edge its end and the one before.
    heads: Vec<u32>,
    chain: Vec<[u32; 2]>,
}

impl Pairing {
    pub(super) fn run(
        &mut self,
        vertices: usize,
        edges: usize,
        ends: impl Fn(u32) -> [u32; 2],
        twins: &mut Vec<u32>,
    ) {
        self.heads.clear();
        self.heads.resize(vertices, NONE);
        self.chain.clear();
        twins.clear();
        twins.resize(edges, NONE);
        for edge in 0..edges as u32 {
            let [from, to] = ends(edge);
            let mut other = self.heads[to as usize];
            while other != NONE
                && (self.chain[other as usize][0] != from || twins[other as usize] != NONE)
            {
                other = self.chain[other as usize][1];
            }
            self.chain.push([to, self.heads[from as usize]]);
            match other {
                NONE => self.heads[from as usize] = edge,
                _ => (twins[edge as usize], twins[other as usize]) = (other, edge),
            }
        }
    }
}
