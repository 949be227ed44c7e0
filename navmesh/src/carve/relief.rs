//! The detail mesh of a piece of a polygon, from that of the whole.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::plan::{self, Line, Plan};
use crate::space::widen;
use crate::triangulation::{Triangulation, turn};

/// In metres: how far the new surface may stray from the old, and how near two vertices may be.
const TOLERANCE: f64 = 0.06;
/// In metres: a vertex this near to an edge's line lies on it.
const ON_EDGE: f64 = 1e-3;

/// The weights of a triangle's corners at a point. They are not numbers if it has no area.
#[inline]
fn weights([a, b, c]: [DVec2; 3], point: DVec2) -> DVec3 {
    let weights = DVec3::new(turn(b, c, point), turn(c, a, point), turn(a, b, point));
    weights / weights.element_sum()
}

/// The height of a surface at a point, from the triangle that it is most nearly inside.
pub(super) fn height(surface: impl Iterator<Item = [DVec3; 3]>, point: DVec2) -> f64 {
    let mut best = (f64::MIN, 0.0);
    for [a, b, c] in surface {
        let weights = weights([a.xy(), b.xy(), c.xy()], point);
        if weights.is_finite() && weights.min_element() > best.0 {
            let inside = weights.max(DVec3::ZERO);
            let height = inside.dot(DVec3::new(a.z, b.z, c.z)) / inside.element_sum();
            best = (weights.min_element(), height);
            if best.0 >= -1e-9 {
                break;
            }
        }
    }
    best.1
}

#[derive(Debug)]
pub(super) struct Relief {
    mesh: Triangulation,
    /// For each point of `mesh`, its vertex.
    numbers: Vec<u32>,
    outline: Vec<DVec3>,
    /// The old triangles near the piece.
    near: Vec<([u32; 3], [DVec3; 3])>,
    /// Along one edge: metres from its start, and the old surface's height.
    profile: Vec<DVec2>,
    /// Where the surface bends along the outline, each with the number of its edge.
    bends: Vec<(u32, DVec3)>,
    inner: Vec<(u32, DVec2)>,
    triangles: Vec<[u32; 3]>,
}

impl Relief {
    /// With room for most pieces, so that few of its lists grow.
    pub(super) fn new() -> Self {
        Self {
            numbers: Vec::with_capacity(32),
            outline: Vec::with_capacity(16),
            near: Vec::with_capacity(12),
            profile: Vec::with_capacity(16),
            bends: Vec::with_capacity(16),
            inner: Vec::with_capacity(32),
            triangles: Vec::with_capacity(32),
            mesh: Triangulation::default(),
        }
    }

    /// Triangles over a convex piece, through its corners, the bends of the `old` surface along its
    /// edges, and the old vertices inside it. There are none where a fan will do.
    pub(super) fn cover(
        &mut self,
        corners: impl Iterator<Item = u32>,
        old: &[[u32; 3]],
        plan: &Plan,
        vertices: &mut Vec<[f32; 3]>,
    ) -> &[[u32; 3]] {
        let point = |vertex: u32| plan.flatten(widen(vertices[vertex as usize]));
        self.numbers.clear();
        self.numbers.extend(corners);
        self.outline.clear();
        self.outline
            .extend(self.numbers.iter().map(|&it| point(it)));
        self.mesh.points.clear();
        self.mesh
            .points
            .extend(self.outline.iter().map(|at| at.xy()));
        let [low, high] = plan::bounds(self.mesh.points.iter().copied());
        self.near.clear();
        for &[a, b, c] in old {
            let corners = [point(a), point(b), point(c)];
            let [least, most] = plan::bounds(corners.iter().map(|at| at.xy()));
            if (least.cmple(high) & most.cmpge(low)).all() {
                self.near.push(([a, b, c], corners));
            }
        }
        self.triangles.clear();
        if !self.is_flat() {
            self.inner.clear();
            let old = self
                .near
                .iter()
                .flat_map(|(numbers, at)| numbers.iter().zip(at));
            let old = old.map(|(&vertex, at)| (vertex, at.xy()));
            (self.inner).extend(old.filter(|(_, at)| (at.cmpgt(low) & at.cmplt(high)).all()));
            self.bends.clear();
            (0..self.outline.len()).for_each(|edge| self.follow_edge(edge));
            if !(self.bends.is_empty() && self.inner.is_empty()) {
                self.triangulate(plan, vertices);
            }
        }
        &self.triangles
    }

    fn triangulate(&mut self, plan: &Plan, vertices: &mut Vec<[f32; 3]>) {
        if self.mesh.fill(&[self.outline.len() as u32]).is_none() {
            return;
        }
        for bends in self.bends.chunk_by(|a, b| a.0 == b.0) {
            let mut before = bends[0].0;
            for &(_, at) in bends {
                self.mesh.split_outline(before, at.xy());
                before = self.numbers.len() as u32;
                self.numbers.push(vertices.len() as u32);
                vertices.push(plan.lift(at).as_vec3().into());
            }
        }
        self.add_inner_vertices();
        let number = |point: u32| self.numbers[point as usize];
        let triangles = self.mesh.starts.as_chunks::<3>().0.iter();
        (self.triangles).extend(triangles.map(|&[a, b, c]| [number(a), number(b), number(c)]));
        self.mesh.changed.clear();
    }

    /// Whether the old triangles near the piece all lie in the plane of the first.
    fn is_flat(&self) -> bool {
        self.near.first().is_none_or(|&(_, [a, b, c])| {
            let normal = (b - a).cross(c - a);
            let mut corners = self.near.iter().flat_map(|(_, corners)| corners);
            normal.z > 0.0
                && corners.all(|&at| normal.dot(at - a).abs() <= TOLERANCE / 2.0 * normal.z)
        })
    }

    /// Finds its bends, and drops from `inner` what is not well inside this edge.
    fn follow_edge(&mut self, edge: usize) {
        let (from, to) = (
            self.outline[edge],
            self.outline[(edge + 1) % self.outline.len()],
        );
        let Some(line) = Line::through(from.xy(), to.xy()) else {
            return;
        };
        self.inner.retain(|&(_, at)| line.distance(at) < -TOLERANCE);
        let length = from.xy().distance(to.xy());
        let along = (to - from).xy() / length;
        self.profile.clear();
        for (_, corners) in &self.near {
            let distance = |corner: usize| line.distance(corners[corner].xy());
            let distances = DVec3::new(distance(0), distance(1), distance(2));
            if (distances.min_element() > ON_EDGE) | (distances.max_element() < -ON_EDGE) {
                continue;
            }
            let distances = distances.to_array();
            // Those where the outline of the triangle is on the line, or goes behind it.
            let meets = |start: usize| {
                let (before, after) = (distances[start], distances[(start + 1) % 3]);
                u8::from((before.abs() <= ON_EDGE) | (before > 0.0) & (after < -ON_EDGE)) << start
            };
            let mut sides = meets(0) | meets(1) | meets(2);
            while sides != 0 {
                let start = sides.trailing_zeros() as usize;
                sides &= sides - 1;
                let (before, after) = (distances[start], distances[(start + 1) % 3]);
                let share = if before.abs() <= ON_EDGE {
                    0.0
                } else {
                    before / (before - after)
                };
                let bend = corners[start].lerp(corners[(start + 1) % 3], share);
                let walked = along.dot((bend - from).xy());
                if walked > TOLERANCE && walked < length - TOLERANCE {
                    self.profile.push(DVec2::new(walked, bend.z));
                }
            }
        }
        self.profile.sort_unstable_by(|a, b| a.x.total_cmp(&b.x));
        self.profile
            .dedup_by(|next, kept| next.x - kept.x < TOLERANCE);
        let ends = [DVec2::new(0.0, from.z), DVec2::new(length, to.z)];
        simplify(&self.profile, ends, &mut |bend| {
            let at = from.xy() + along * bend.x;
            self.bends.push((edge as u32, at.extend(bend.y)));
        });
    }

    fn add_inner_vertices(&mut self) {
        self.inner.sort_unstable_by_key(|&(vertex, _)| vertex);
        self.inner.dedup_by_key(|&mut (vertex, _)| vertex);
        for &(vertex, at) in &self.inner {
            let holds = |&triangle: &u32| {
                let [a, b, c] = [0, 1, 2].map(|corner| self.mesh.start(3 * triangle + corner));
                turn(a, b, at) >= 0.0 && turn(b, c, at) >= 0.0 && turn(c, a, at) >= 0.0
            };
            if let Some(triangle) = (0..self.mesh.starts.len() as u32 / 3).find(holds) {
                self.mesh.split_triangle(triangle, at);
                self.numbers.push(vertex);
            }
        }
    }
}

/// Gives, in order, the points of a profile that a line between its ends cannot do without
/// (Douglas and Peucker, 1973).
fn simplify(profile: &[DVec2], [from, to]: [DVec2; 2], keep: &mut impl FnMut(DVec2)) {
    let error = |at: usize| turn(from, to, profile[at]).abs();
    let worst = (0..profile.len()).max_by(|&a, &b| error(a).total_cmp(&error(b)));
    if let Some(worst) = worst.filter(|&at| error(at) > TOLERANCE * (to.x - from.x)) {
        simplify(&profile[..worst], [from, profile[worst]], keep);
        keep(profile[worst]);
        simplify(&profile[worst + 1..], [profile[worst], to], keep);
    }
}
