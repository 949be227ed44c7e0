//! Building a mesh anew from the elements of an old one, with all their values.

use crate::{CornerId, EdgeId, Error, Mesh, TriangleId, VertexId};

/// A triangle of the new mesh.
#[derive(Clone, Copy)]
pub(crate) struct Face {
    /// Old vertices.
    pub(crate) vertices: [VertexId; 3],
    /// The old corners whose values it takes.
    pub(crate) corners: [CornerId; 3],
    /// The old triangle whose values it takes.
    pub(crate) triangle: TriangleId,
}

/// The mesh of these faces, and how many of its edges had to be left open. Vertices keep their
/// order, less those that no face uses.
pub(crate) fn rebuild(old: &Mesh, faces: &[Face]) -> Result<(Mesh, usize), Error> {
    let mut numbers = vec![u32::MAX; old.slots::<VertexId>()];
    for vertex in faces.iter().flat_map(|face| face.vertices) {
        numbers[vertex.index()] = 0;
    }
    let sources: Vec<_> = old
        .vertices()
        .filter(|at| numbers[at.index()] == 0)
        .collect();
    for (vertex, number) in sources.iter().zip(0..) {
        numbers[vertex.index()] = number;
    }
    let numbered = |face: &Face| face.vertices.map(|vertex| numbers[vertex.index()]);
    rebuild_on(old, faces, sources, faces.iter().map(numbered).collect())
}

/// As [`rebuild`], on copies of the vertices `sources`, which `triangles` number for each face.
pub(crate) fn rebuild_on(
    old: &Mesh,
    faces: &[Face],
    mut sources: Vec<VertexId>,
    triangles: Vec<[u32; 3]>,
) -> Result<(Mesh, usize), Error> {
    let positions = sources.iter().map(|&vertex| old.position(vertex));
    let (new, report) = Mesh::build(positions.collect(), triangles)?;
    let mut new = new.with_layers_of(old);
    for &copy in &report.split_vertices {
        sources.push(sources[copy as usize]);
    }
    for (at, &source) in sources.iter().enumerate() {
        new.copy_values_from(VertexId::new(at), old, source);
    }
    for (at, face) in faces.iter().enumerate() {
        let triangle = TriangleId::new(at);
        new.copy_values_from(triangle, old, face.triangle);
        for (corner, source) in triangle.corners().into_iter().zip(face.corners) {
            new.copy_values_from(corner, old, source);
        }
    }
    if old.has_layers::<EdgeId>() {
        for edge in (0..new.edge_count()).map(EdgeId::new) {
            let side = new.edge_corners(edge).0;
            let [from, to] = [side, side.next()]
                .map(|at| old.corner_vertex(faces[at.triangle().index()].corners[at.place()]));
            if let Some(source) = old.find_edge(from, to) {
                new.copy_values_from(edge, old, source);
            }
        }
    }
    Ok((new, report.non_manifold_edges))
}
