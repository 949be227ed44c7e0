//! Making a mesh of what is left. Each triangle keeps its material and its UV island.

use glam::{DVec3, Vec3A};

use super::shading::set_normals;
use super::surface::Surface;
use crate::rebuild::{Face, rebuild, rebuild_on};
use crate::repair::manifold_anew;
use crate::{CornerId, Error, Mesh, TriangleId, VertexId};

impl Surface<'_> {
    /// Its triangles are in the order of [`Surface::live_triangles`].
    pub(super) fn to_mesh(&self) -> Result<Mesh, Error> {
        let (old, positions) = (self.mesh, self.fitted_positions());
        let normals = old.normals().map(|it| old.values(it));
        let (mut faces, mut changes) = (Vec::with_capacity(self.triangle_count), Vec::new());
        for (at, ends) in self.live_triangles() {
            let triangle = TriangleId::new(at);
            let mut corners = triangle.corners();
            let vertices = ends.map(|it| VertexId::new(it as usize));
            if !self.wedges.is_empty() && vertices != old.triangle_vertices(triangle) {
                let [a, b, c] = ends.map(|it| positions[it as usize]);
                let sources =
                    self.sources(corners, normals, (b - a).cross(c - a).normalize_or_zero());
                for (place, source) in sources.into_iter().enumerate() {
                    let new = CornerId::new(3 * faces.len() + place);
                    changes.extend(source.normal.map(|it| (new, it, corners[place])));
                    corners[place] = source.corner;
                }
            }
            faces.push(Face {
                vertices,
                corners,
                triangle,
            });
        }
        let (mut mesh, _) = if self.is_pinched {
            let joined = manifold_anew(old, &faces);
            rebuild_on(old, &faces, joined.sources, joined.triangles)?
        } else {
            rebuild(old, &faces)?
        };
        self.move_vertices(&mut mesh, &faces, &positions);
        set_normals(&mut mesh, old, &changes);
        Ok(mesh)
    }

    /// Steps are added to the input's positions, which keeps all their digits.
    fn move_vertices(&self, mesh: &mut Mesh, faces: &[Face], positions: &[Vec3A]) {
        let mut sources = vec![0; mesh.vertex_count()];
        for (face, triangle) in faces.iter().zip(mesh.triangles()) {
            for (new, old) in mesh
                .triangle_vertices(triangle)
                .into_iter()
                .zip(face.vertices)
            {
                sources[new.index()] = old.index();
            }
        }
        for (position, source) in mesh.positions_mut().iter_mut().zip(sources) {
            let step = positions[source] - self.vertices[source].position;
            if step != Vec3A::ZERO {
                *position = (DVec3::from(*position) + step.as_dvec3() / self.scale).into();
            }
        }
    }
}
