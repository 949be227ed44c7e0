//! The surface as it was, for putting moved vertices back on.

use glam::DVec3;

use crate::patch::vertices_of;
use crate::{Error, Mesh, TriangleId, VertexId};

/// A vertex moves by less than an edge, so a longer walk is lost among slivers.
const MOST_STEPS: usize = 12;

pub(super) struct Original {
    mesh: Mesh,
    /// For each vertex of the mesh being edited, a triangle that it lies on or near.
    hints: Vec<u32>,
}

impl Original {
    pub(super) fn new(mesh: &Mesh, triangles: &[TriangleId]) -> Result<Self, Error> {
        let vertices = vertices_of(mesh, triangles);
        let mut numbers = vec![0; mesh.slots::<VertexId>()];
        (vertices.iter().zip(0..)).for_each(|(at, number)| numbers[at.index()] = number);
        let mut hints = vec![0; numbers.len()];
        let corners = triangles.iter().zip(0..).map(|(&triangle, number)| {
            mesh.triangle_vertices(triangle).map(|at| {
                hints[at.index()] = number;
                numbers[at.index()]
            })
        });
        let positions = vertices.iter().map(|&at| mesh.position(at)).collect();
        let mesh = Mesh::build(positions, corners.collect())?.0;
        Ok(Self { mesh, hints })
    }

    pub(super) fn note_split(&mut self, middle: VertexId, end: VertexId) {
        (self.hints).resize(self.hints.len().max(middle.index() + 1), 0);
        self.hints[middle.index()] = self.hints[end.index()];
    }

    /// The point of the surface within `reach` of `aim`, on a side that faces along `normal`.
    pub(super) fn project(
        &mut self,
        vertex: VertexId,
        aim: DVec3,
        normal: DVec3,
        reach: f64,
    ) -> Option<DVec3> {
        let start = TriangleId::new(self.hints[vertex.index()] as usize);
        let is_near = |found: &(_, DVec3)| found.1.distance_squared(aim) < 0.01 * reach * reach;
        let search = || {
            let hit = self.mesh.nearest_point(aim.into(), reach)?;
            // The nearest point may be on the far side of a thin wall.
            let faces_along =
                DVec3::from(self.mesh.triangle_normal(hit.triangle)).dot(normal) > 0.0;
            faces_along.then_some((hit.triangle, hit.position.into()))
        };
        let (triangle, point) = (self.walk(start, aim, normal).filter(is_near)).or_else(search)?;
        self.hints[vertex.index()] = triangle.index() as u32;
        Some(point)
    }

    /// Steps across the side that `aim` lies furthest beyond, until it lies over a triangle or a ridge.
    fn walk(&self, mut at: TriangleId, aim: DVec3, normal: DVec3) -> Option<(TriangleId, DVec3)> {
        let mut came_from = None;
        for _ in 0..MOST_STEPS {
            let [a, b, c] = self.mesh.triangle_positions(at);
            let corners @ [a, b, c] = [
                DVec3::from(a) - aim,
                DVec3::from(b) - aim,
                DVec3::from(c) - aim,
            ];
            let own = (b - a).cross(c - a);
            if own.dot(normal) <= 0.0 {
                return None;
            }
            let areas = DVec3::new(
                own.dot(a.cross(b)),
                own.dot(b.cross(c)),
                own.dot(c.cross(a)),
            );
            let side = areas.min_position();
            if areas[side] >= 0.0 {
                return Some((at, aim + own * (own.dot(a) / own.length_squared())));
            }
            let next = self.mesh.opposite(at.corners()[side])?.triangle();
            if came_from == Some(next) {
                let (from, along) = (corners[side], corners[(side + 1) % 3] - corners[side]);
                let share = (-from.dot(along) / along.length_squared()).clamp(0.0, 1.0);
                return Some((at, aim + from + along * share));
            }
            (came_from, at) = (Some(at), next);
        }
        None
    }
}
