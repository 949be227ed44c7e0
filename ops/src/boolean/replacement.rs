//! A finished patch with its values, apart from the meshes that it came from.

use glam::DVec3;
use openacre_mesh_core::mesh::{Domain, Element, Saved};
use rustc_hash::FxHashMap;

use super::continuity::barycentric;
use super::operands::{Operands, Side, by_place};
use super::patch::{Home, Origin, Patch};
use super::walls::{Finish, Walls};
use crate::region::edit_triangles;
use crate::{CornerId, EdgeId, Error, Mesh, TriangleId, VertexId};

/// Where one element's values are.
#[derive(Clone, Copy)]
enum Source<K> {
    Default,
    Saved(usize),
    Tool([(K, f64); 3]),
}

/// The values of new elements of one kind, in order. Empty if the mesh has no such layer.
struct Values<K> {
    wanted: bool,
    saved: Saved<K>,
    sources: Vec<Source<K>>,
}

impl<K: Element> Values<K> {
    fn new(target: &Mesh) -> Self {
        let wanted = target.layers().any(|layer| layer.domain == K::DOMAIN);
        Self {
            wanted,
            saved: Saved::new(target),
            sources: Vec::new(),
        }
    }

    fn push(&mut self, target: &Mesh, blend: impl FnOnce() -> Option<(Side, [(K, f64); 3])>) {
        if self.wanted {
            self.sources.push(match blend() {
                None => Source::Default,
                Some((Side::Target, parts)) => Source::Saved(self.saved.push_blend(target, &parts)),
                Some((Side::Tool, parts)) => Source::Tool(parts),
            });
        }
    }

    fn write(&self, at: usize, mesh: &mut Mesh, to: K, tool: &Mesh) {
        match self.sources.get(at) {
            Some(&Source::Saved(row)) => mesh.copy_saved(to, &self.saved, row),
            Some(Source::Tool(parts)) => mesh.blend_values_from(to, tool, parts),
            None | Some(Source::Default) => {}
        }
    }
}

fn only<K: Copy>(element: K) -> [(K, f64); 3] {
    [(element, 1.0), (element, 0.0), (element, 0.0)]
}

pub(super) struct Replacement {
    pub(super) removed: Vec<TriangleId>,
    /// Each new point's position, or the vertex that it already is.
    points: Vec<Result<VertexId, [f64; 3]>>,
    pub(super) faces: Vec<([u32; 3], Origin)>,
    finishes: Vec<Finish>,
    /// For each face, its number in `finishes`.
    finish_of: Vec<Option<u32>>,
    vertices: Values<VertexId>,
    edges: Values<EdgeId>,
    triangles: Values<TriangleId>,
    corners: Values<CornerId>,
}

impl Replacement {
    /// Unless `in_place`, it holds the whole patch, for an empty mesh with the target's layers.
    pub(super) fn new(patch: Patch, in_place: bool) -> Self {
        let (operands, target) = (patch.operands, patch.operands.target);
        let (finishes, finish_of) = Finish::of_walls(&patch);
        let mut new = Self {
            finishes,
            finish_of: Vec::with_capacity(patch.faces.len()),
            removed: Vec::new(),
            points: Vec::new(),
            faces: Vec::with_capacity(patch.faces.len()),
            vertices: Values::new(target),
            edges: Values::new(target),
            triangles: Values::new(target),
            corners: Values::new(target),
        };
        let mut numbers = vec![None; patch.points.len()];
        for (face, own) in (0..).zip(&patch.faces) {
            if !patch.is_alive(face) || in_place && own.intact {
                continue;
            }
            let corners = &patch.corners[face as usize * 3..][..3];
            let points = [0, 1, 2].map(|place| {
                let point = &patch.points[corners[place].point as usize];
                *numbers[corners[place].point as usize].get_or_insert_with(|| {
                    new.points
                        .push(point.id.filter(|_| in_place).ok_or(point.position.into()));
                    new.vertices.push(target, || match point.home {
                        Home::Vertex(side, vertex) => Some((side, only(vertex))),
                        Home::Within(side, triangle) => {
                            let (vertices, weights) = (
                                operands.mesh(side).triangle_vertices(triangle),
                                weights(operands, side, triangle, point.position),
                            );
                            Some((side, [0, 1, 2].map(|at| (vertices[at], weights[at]))))
                        }
                    });
                    new.points.len() as u32 - 1
                })
            });
            new.faces.push((points, own.origin));
            new.finish_of.push(finish_of[face as usize]);
            new.save_face(&patch, face);
        }
        if in_place {
            let changed = patch
                .drawn
                .iter()
                .filter(|(_, face)| !patch.faces[*face as usize].intact);
            new.removed = patch
                .dropped
                .iter()
                .copied()
                .chain(changed.map(|drawn| drawn.0))
                .collect();
        }
        new
    }

    fn save_face(&mut self, patch: &Patch, face: u32) {
        let (operands, Origin { side, triangle, .. }) = (patch.operands, patch.origin(face * 3));
        self.triangles
            .push(operands.target, || Some((side, only(triangle))));
        for corner in face * 3..face * 3 + 3 {
            self.corners.push(operands.target, || {
                let Origin { side, triangle, .. } = patch.corners[corner as usize].origin;
                let weights = weights(operands, side, triangle, patch.position(corner));
                Some((
                    side,
                    [0, 1, 2].map(|at| (triangle.corners()[at], weights[at])),
                ))
            });
            // An edge that runs along one of its triangle's is a part of that.
            self.edges.push(operands.target, || {
                let [from, to, _] = patch
                    .triangle(corner)
                    .map(|point| weights(operands, side, triangle, point));
                let apex = (0..3).find(|&at| from[at] == 0.0 && to[at] == 0.0)?;
                Some((
                    side,
                    only(operands.mesh(side).triangle_edges(triangle)[(apex + 1) % 3]),
                ))
            });
        }
    }

    pub(super) fn write(&self, mesh: &mut Mesh, tool: &Mesh, walls: &Walls) -> Result<(), Error> {
        let count = self.removed.len() + self.faces.len();
        edit_triangles(mesh, count, |mesh| self.write_each(mesh, tool, walls))
    }

    fn write_each(&self, mesh: &mut Mesh, tool: &Mesh, walls: &Walls) -> Result<(), Error> {
        self.remove(mesh)?;
        let mut vertices = Vec::with_capacity(self.points.len());
        for (at, point) in self.points.iter().enumerate() {
            vertices.push(point.unwrap_or_else(|position| {
                let vertex = mesh.add_vertex(position);
                self.vertices.write(at, mesh, vertex, tool);
                vertex
            }));
        }
        let has_layers = mesh
            .layers()
            .any(|layer| matches!(layer.domain, Domain::Corner | Domain::Triangle));
        let (mut groups, plain) = (FxHashMap::default(), Finish::default());
        for (at, (points, origin)) in self.faces.iter().enumerate() {
            let triangle = mesh.add_triangle(points.map(|point| vertices[point as usize]))?;
            self.triangles.write(at, mesh, triangle, tool);
            for (corner, at) in triangle.corners().into_iter().zip(at * 3..) {
                self.corners.write(at, mesh, corner, tool);
                // The target's values win on an edge that both have.
                if self.edges.wanted
                    && (origin.side == Side::Target || mesh.opposite(corner).is_none())
                {
                    self.edges.write(at, mesh, mesh.corner_edge(corner), tool);
                }
            }
            if has_layers {
                let finish = self.finish_of[at].map_or(&plain, |it| &self.finishes[it as usize]);
                walls.finish(mesh, triangle, (*origin, finish), tool, &mut groups);
            }
        }
        Ok(())
    }

    /// Vertices that the new triangles use keep their ids.
    fn remove(&self, mesh: &mut Mesh) -> Result<(), Error> {
        let mut kept: Vec<VertexId> = self.points.iter().filter_map(|point| point.ok()).collect();
        kept.sort_unstable();
        for &triangle in &self.removed {
            let vertices = mesh.triangle_vertices(triangle);
            mesh.remove_triangle(triangle)?;
            for vertex in vertices {
                if mesh.is_isolated(vertex) && kept.binary_search(&vertex).is_err() {
                    mesh.remove_vertex(vertex)?;
                }
            }
        }
        Ok(())
    }
}

/// A point's weights in a triangle. On an edge they are the same from both sides, to the bit, so
/// that a cut opens no seam.
fn weights(operands: &Operands, side: Side, triangle: TriangleId, point: DVec3) -> DVec3 {
    let (corners, near) = (
        operands.exact_triangle(side, triangle),
        operands.precision.sliver().powi(2),
    );
    if let Some(at) = (0..3).find(|&at| corners[at].distance_squared(point) <= near) {
        return DVec3::AXES[at];
    }
    let mut nearest = (f64::INFINITY, DVec3::X);
    for (a, b) in [(0, 1), (1, 2), (2, 0)] {
        let (a, b) = if by_place(corners[a], corners[b]).is_le() {
            (a, b)
        } else {
            (b, a)
        };
        let (along, offset) = (corners[b] - corners[a], point - corners[a]);
        let share = (offset.dot(along) / along.length_squared()).clamp(0.0, 1.0);
        let gap = offset.distance_squared(along * share);
        if gap < nearest.0 {
            nearest = (gap, DVec3::AXES[a] * (1.0 - share) + DVec3::AXES[b] * share);
        }
    }
    Some(barycentric(corners, point))
        .filter(|inner| nearest.0 > near && inner.min_element() >= 0.0 && inner.is_finite())
        .unwrap_or(nearest.1)
}
