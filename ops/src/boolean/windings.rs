//! How many times the other mesh wraps each vertex. One ray settles a vertex, and the crossings on
//! edges carry the count to all that are joined to it.

use openacre_mesh_core::Bounds;

use super::crossings::Crossings;
use super::id_map::IdMap;
use super::operands::{Operands, Side};
use super::outlines::Tangles;
use crate::{TriangleId, VertexId};

/// The triangles of one operand that make up one solid.
#[derive(Clone, Copy)]
pub(super) struct Solid<'a> {
    /// Nothing outside this is in the solid.
    pub(super) bounds: Bounds,
    pub(super) has: &'a (dyn Fn(TriangleId) -> bool + Sync),
    /// For the faces of the other operand that it cuts.
    pub(super) tangles: Tangles,
}

pub(super) struct Windings(IdMap<i32>);

impl Windings {
    /// For the vertices of `triangles`, which are all those on `side` that touch the solid's bounds.
    pub(super) fn new(
        operands: &Operands,
        crossings: &Crossings,
        side: Side,
        triangles: &[TriangleId],
        solid: Solid,
    ) -> Self {
        let mesh = operands.mesh(side);
        let mut known = IdMap::new(mesh.slots::<VertexId>(), triangles.len());
        let Bounds { min, max } = solid.bounds;
        let is_new = |known: &IdMap<i32>, vertex: VertexId| {
            known.get(vertex.index()).is_none() && {
                let position = operands.exact(side, vertex);
                (position.cmpge(min.into()) & position.cmple(max.into())).all()
            }
        };
        let mut stack = Vec::new();
        for seed in triangles
            .iter()
            .flat_map(|&triangle| mesh.triangle_vertices(triangle))
        {
            if !is_new(&known, seed) {
                continue;
            }
            let winding = operands.winding(side.other(), operands.nudged(side, seed), solid.has);
            known.insert(seed.index(), winding);
            stack.push((seed, winding));
            while let Some((vertex, winding)) = stack.pop() {
                for corner in mesh.corners_at(vertex) {
                    let next = mesh.corner_vertex(corner.next());
                    if !is_new(&known, next) {
                        continue;
                    }
                    let edge = mesh.corner_edge(corner);
                    let points = crossings
                        .on_edge(side, edge)
                        .iter()
                        .map(|&at| &crossings.points[at as usize]);
                    let mut change: i32 = points
                        .filter(|point| (solid.has)(point.face))
                        .map(|point| point.entering)
                        .sum();
                    if change != 0 && operands.ends(side, edge)[0] != vertex {
                        change = -change;
                    }
                    known.insert(next.index(), winding + change);
                    stack.push((next, winding + change));
                }
            }
        }
        Self(known)
    }

    #[inline]
    pub(super) fn at(&self, vertex: VertexId) -> i32 {
        self.0.get(vertex.index()).unwrap_or(0)
    }
}
