//! Greedy insertion (Garland and Heckbert, 1995): the point that a height field misses by most becomes its
//! next vertex, and edges are flipped to keep the triangles round it Delaunay.

use std::collections::BinaryHeap;

use robust::{Coord, incircle, orient2d};
use rustc_hash::FxHashMap;

/// With these axes, a triangle that faces up runs counter-clockwise.
fn plan([x, _, z]: [f32; 3]) -> Coord<f32> {
    Coord { x: z, y: x }
}

/// Twice the area of a triangle's plan, with an exact sign. Positive if it faces up.
pub(super) fn plan_area([a, b, c]: [[f32; 3]; 3]) -> f64 {
    orient2d(plan(a), plan(b), plan(c))
}

/// The weight of each corner at a point, times the sum of them all.
fn weights([a, b, c]: [[f32; 3]; 3], point: [f32; 3]) -> [f64; 3] {
    [[b, c], [c, a], [a, b]].map(|[from, to]| plan_area([from, to, point]))
}

struct Triangle {
    corners: [u32; 3],
    /// Those that lie on it, and have yet to be inserted.
    points: Vec<u32>,
}

/// Part of a height field. Its outline stays as it is, so it still meets the rest.
pub(super) struct Region<'a> {
    /// Of the vertices and the points alike.
    positions: &'a [[f32; 3]],
    tolerance: f32,
    /// `None` once replaced.
    triangles: Vec<Option<Triangle>>,
    /// The triangle to the left of each edge.
    edges: FxHashMap<[u32; 2], usize>,
    /// The bits of an error, with its triangle and its point.
    worst: BinaryHeap<(u32, usize, u32)>,
}

impl<'a> Region<'a> {
    pub(super) fn new(positions: &'a [[f32; 3]], tolerance: f32) -> Self {
        Self {
            positions,
            tolerance,
            triangles: Vec::new(),
            edges: FxHashMap::default(),
            worst: BinaryHeap::new(),
        }
    }

    fn at(&self, vertex: u32) -> [f32; 3] {
        self.positions[vertex as usize]
    }

    /// Adds a triangle that faces up, and takes those of `points` that lie on it.
    pub(super) fn add(&mut self, corners: [u32; 3], points: &mut Vec<u32>) {
        let (number, [a, b, c]) = (self.triangles.len(), corners);
        let at = corners.map(|it| self.at(it));
        let (mut own, mut worst) = (Vec::new(), (self.tolerance, None));
        points.retain(|&point| {
            let weights = weights(at, self.at(point));
            if weights.iter().any(|&it| it < 0.0) {
                return true;
            }
            // One over or under a corner cannot be a vertex too.
            if weights.iter().filter(|&&it| it > 0.0).count() > 1 {
                let above = |corner: usize| f64::from(at[corner][1] - self.at(point)[1]);
                let sum: f64 = (0..3).map(|it| weights[it] * above(it)).sum();
                let error = (sum / weights.iter().sum::<f64>()).abs() as f32;
                if error > worst.0 {
                    worst = (error, Some(point));
                }
                own.push(point);
            }
            false
        });
        if let (error, Some(point)) = worst {
            self.worst.push((error.to_bits(), number, point));
        }
        (self.edges).extend([[a, b], [b, c], [c, a]].map(|edge| (edge, number)));
        self.triangles.push(Some(Triangle {
            corners,
            points: own,
        }));
    }

    /// Returns its corners, and gives its points to `loose`.
    fn remove(&mut self, number: usize, loose: &mut Vec<u32>) -> [u32; 3] {
        let triangle = self.triangles[number].take().expect("it was looked up");
        let [a, b, c] = triangle.corners;
        for edge in [[a, b], [b, c], [c, a]] {
            self.edges.remove(&edge);
        }
        loose.extend(triangle.points);
        triangle.corners
    }

    /// The triangle to the right of an edge, and its far corner.
    fn across(&self, [from, to]: [u32; 2]) -> Option<(usize, u32)> {
        let number = *self.edges.get(&[to, from])?;
        let mut corners = self.triangles[number].as_ref()?.corners.into_iter();
        Some((number, corners.find(|&it| it != from && it != to)?))
    }

    /// Inserts up to `most` points, until none is missed by more than the tolerance.
    pub(super) fn refine(&mut self, mut most: usize) {
        while most > 0
            && let Some((_, number, point)) = self.worst.pop()
        {
            if self.triangles[number].is_some() && self.insert(point, number) {
                most -= 1;
            }
        }
    }

    /// Refuses a point on the outline.
    fn insert(&mut self, point: u32, number: usize) -> bool {
        let (mut loose, at) = (Vec::new(), self.at(point));
        let corners @ [a, b, c] = self.remove(number, &mut loose);
        loose.retain(|&it| it != point);
        let mut open = vec![[a, b], [b, c], [c, a]];
        let faces_up =
            |own: &Self, [from, to]: [u32; 2]| plan_area([own.at(from), own.at(to), at]) > 0.0;
        if (open.iter()).any(|&it| !faces_up(self, it) && self.across(it).is_none()) {
            self.add(corners, &mut loose);
            return false;
        }
        let mut ring = Vec::new();
        while let Some(edge @ [from, to]) = open.pop() {
            let flips = |&(_, far): &(usize, u32)| {
                let [from_at, to_at, far_at] = [from, to, far].map(|it| plan(self.at(it)));
                !faces_up(self, edge)
                    || incircle(from_at, to_at, plan(at), far_at) > 0.0
                        && faces_up(self, [from, far])
                        && faces_up(self, [far, to])
            };
            match self.across(edge).filter(flips) {
                Some((other, far)) => {
                    self.remove(other, &mut loose);
                    open.extend([[from, far], [far, to]]);
                }
                None => ring.push(edge),
            }
        }
        for [from, to] in ring {
            self.add([from, to, point], &mut loose);
        }
        true
    }

    pub(super) fn has(&self, corners @ [a, b, _]: [u32; 3]) -> bool {
        let found = self.edges.get(&[a, b]).map(|&it| &self.triangles[it]);
        matches!(found, Some(Some(it)) if it.corners.contains(&corners[2]))
    }

    pub(super) fn triangles(&self) -> impl Iterator<Item = [u32; 3]> {
        self.triangles.iter().flatten().map(|it| it.corners)
    }
}
