//! Joins faces into a manifold where more than two meet at an edge. Faces that close a surface
//! between them always come out closed.

use std::f64::consts::TAU;

use glam::DVec3;

use crate::corners::{next, previous};
use crate::patch::point;
use crate::rebuild::Face;
use crate::{CornerId, Mesh, VertexId};

/// A few `f32` roundings, as a share of a coordinate.
const ROUNDING: f64 = 4e-7;

/// The faces, with a vertex for each fan.
pub(crate) struct Manifold {
    /// The old vertex that each new one copies.
    pub(crate) sources: Vec<VertexId>,
    pub(crate) triangles: Vec<[u32; 3]>,
    /// How many edges have faces that found no partner among the others there.
    pub(super) unjoined_edges: usize,
}

struct Pairing<'a> {
    mesh: &'a Mesh,
    faces: &'a [Face],
    /// By corner of `faces`.
    twins: Vec<Option<u32>>,
    fans: Vec<Option<u32>>,
    sources: Vec<VertexId>,
}

/// Faces that are joined in the mesh stay so.
pub(super) fn manifold(mesh: &Mesh, faces: &[Face]) -> Manifold {
    pair(mesh, faces, true)
}

/// For faces whose corners no longer lie where they did in the mesh.
pub(crate) fn manifold_anew(mesh: &Mesh, faces: &[Face]) -> Manifold {
    pair(mesh, faces, false)
}

fn pair(mesh: &Mesh, faces: &[Face], keep_old_joins: bool) -> Manifold {
    let count = faces.len() * 3;
    let mut pairing = Pairing {
        mesh,
        faces,
        twins: vec![None; count],
        fans: vec![None; count],
        sources: Vec::new(),
    };
    if keep_old_joins {
        pairing.keep_old_joins();
    }
    let mut sides: Vec<_> = (0..count as u32)
        .map(|side| {
            let [a, b] = [side, next(side)].map(|at| pairing.vertex(at));
            ([a.min(b), a.max(b)], side)
        })
        .collect();
    sides.sort_unstable();
    let edges = || {
        let runs = sides.chunk_by(|a, b| a.0 == b.0);
        runs.filter(|run| run.len() > 1)
    };
    let mut unjoined_edges = 0;
    for edge in edges() {
        let free = edge.iter().map(|it| it.1);
        let free = free.filter(|&side| pairing.twins[side as usize].is_none());
        unjoined_edges += usize::from(!pairing.join_round(edge[0].0, free.collect()));
    }
    let mut corners: Vec<u32> = (0..count as u32).collect();
    corners.sort_by_key(|&corner| pairing.vertex(corner));
    for corner in corners {
        if pairing.fans[corner as usize].is_none() {
            pairing.new_fan(corner);
        }
    }
    for edge in edges().filter(|edge| edge.len() > 3) {
        let forward = edge.iter().filter(|it| pairing.vertex(it.1) == it.0[0]);
        let forward: Vec<_> = forward.map(|it| it.1).collect();
        while pairing.separate_one(&forward) {}
    }
    let fans: Vec<u32> = pairing.fans.iter().flatten().copied().collect();
    Manifold {
        sources: pairing.sources,
        triangles: fans.as_chunks().0.to_vec(),
        unjoined_edges,
    }
}

impl Pairing<'_> {
    fn vertex(&self, corner: u32) -> VertexId {
        self.faces[corner as usize / 3].vertices[corner as usize % 3]
    }

    fn join(&mut self, a: u32, b: u32) {
        (self.twins[a as usize], self.twins[b as usize]) = (Some(b), Some(a));
    }

    fn keep_old_joins(&mut self) {
        let old = || (0..).zip(self.faces.iter().flat_map(|face| face.corners));
        let mut numbers = vec![None; self.mesh.slots::<CornerId>()];
        old().for_each(|(new, old)| numbers[old.index()] = Some(new));
        for (new, old) in old() {
            self.twins[new as usize] = self.mesh.opposite(old).and_then(|it| numbers[it.index()]);
        }
    }

    /// Joins each face to the next one round the edge on its inner side, as brackets are matched, so
    /// that solids which touch stay apart. Returns whether all found a partner.
    fn join_round(&mut self, ends: [VertexId; 2], sides: Vec<u32>) -> bool {
        let [start, end] = ends.map(|end| point(self.mesh, end));
        let axis = (end - start).normalize_or(DVec3::X);
        let (u, v) = axis.any_orthonormal_pair();
        let v = v * axis.cross(u).dot(v).signum();
        let noise = ROUNDING * start.abs().max(end.abs()).max_element();
        let bracket = |side: u32| {
            let apex = point(self.mesh, self.vertex(previous(side))) - start;
            let (x, y) = (apex.dot(u), apex.dot(v));
            let closes = self.vertex(side) == ends[0];
            // Of two faces back to back, one ends its solid before the other begins the next.
            let lead = (noise / libm::hypot(x, y) + 1e-9).min(0.05);
            let angle = libm::atan2(y, x) + if closes { -lead } else { lead };
            (angle.rem_euclid(TAU), closes, side)
        };
        let mut brackets: Vec<_> = sides.into_iter().map(bracket).collect();
        brackets.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut open, mut early) = (Vec::new(), Vec::new());
        for (_, closes, side) in brackets {
            if !closes {
                open.push(side);
            } else if let Some(partner) = open.pop() {
                self.join(side, partner);
            } else {
                early.push(side);
            }
        }
        let is_balanced = open.len() == early.len();
        for (side, partner) in early.into_iter().zip(open.into_iter().rev()) {
            self.join(side, partner);
        }
        is_balanced
    }

    fn new_fan(&mut self, corner: u32) {
        let fan = Some(self.sources.len() as u32);
        self.sources.push(self.vertex(corner));
        self.fans[corner as usize] = fan;
        for clockwise in [false, true] {
            let mut at = corner;
            while let Some(after) = if clockwise {
                self.twins[at as usize].map(next)
            } else {
                self.twins[previous(at) as usize]
            } && self.fans[after as usize] != fan
            {
                self.fans[after as usize] = fan;
                at = after;
            }
        }
    }

    /// Where two edges run between the same two fans, swapping their partners splits both fans.
    fn separate_one(&mut self, forward: &[u32]) -> bool {
        let joined = |&side: &u32| {
            let ends = [side, next(side)].map(|at| self.fans[at as usize]);
            Some((ends, side, self.twins[side as usize]?))
        };
        let mut edges: Vec<_> = forward.iter().filter_map(joined).collect();
        edges.sort_unstable();
        let Some(&[a, b]) = edges.array_windows().find(|[a, b]| a.0 == b.0) else {
            return false;
        };
        self.join(a.1, b.2);
        self.join(b.1, a.2);
        self.new_fan(b.1);
        self.new_fan(next(b.1));
        true
    }
}
