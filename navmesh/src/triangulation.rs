//! A constrained Delaunay triangulation of a polygon with holes, which can then take more points.
//!
//! Ears are clipped, and then edges are flipped (Lawson, 1977).
//! Corners are told apart by number, so a ring may touch itself.

use glam::DVec2;
use openacre_mesh_core::polygon::ExactTriangulator;

/// No floor, region, node, edge or face.
pub(crate) const NONE: u32 = u32::MAX;

/// Twice the area of a triangle: positive if it turns left.
#[inline(always)]
pub(crate) fn turn(a: DVec2, b: DVec2, c: DVec2) -> f64 {
    (b - a).perp_dot(c - a)
}

#[derive(Debug, Default)]
pub(crate) struct Triangulation {
    pub(crate) points: Vec<DVec2>,
    /// Where each half-edge starts. Triangle `t` has half-edges `3 * t` to `3 * t + 2`.
    pub(crate) starts: Vec<u32>,
    /// The opposite half-edge, or `NONE` on the outline.
    pub(crate) twins: Vec<u32>,
    /// Triangles that were made or changed since the caller last cleared this.
    pub(crate) changed: Vec<u32>,
    clipper: ExactTriangulator,
    suspects: Vec<u32>,
    pairing: Pairing,
}

#[inline(always)]
pub(crate) fn next_edge(edge: u32) -> u32 {
    if edge % 3 == 2 { edge - 2 } else { edge + 1 }
}

#[inline(always)]
pub(crate) fn previous_edge(edge: u32) -> u32 {
    if edge.is_multiple_of(3) {
        edge + 2
    } else {
        edge - 1
    }
}

impl Triangulation {
    /// Triangulates `points`, which are rings that end at `ends`: the outline, then its holes.
    /// Fails if the rings cross.
    pub(crate) fn fill(&mut self, ends: &[u32]) -> Option<()> {
        self.starts.clear();
        self.starts
            .extend(self.clipper.triangulate(&self.points, ends)?.as_flattened());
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

    #[inline(always)]
    pub(crate) fn start(&self, edge: u32) -> DVec2 {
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
    pub(crate) fn split_triangle(&mut self, triangle: u32, point: DVec2) {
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
    pub(crate) fn split_outline(&mut self, from: u32, point: DVec2) {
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

/// Finds the half-edge that runs the other way between the same two vertices.
#[derive(Debug, Default)]
pub(crate) struct Pairing {
    /// The latest unpaired edge from each vertex, and for each edge its end and the one before.
    heads: Vec<u32>,
    chain: Vec<[u32; 2]>,
}

impl Pairing {
    pub(crate) fn run(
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
