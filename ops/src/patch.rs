//! The triangles that a local operator works on, and their geometry as vectors.

use glam::DVec3;

use crate::{CornerId, EdgeId, Error, Mesh, TriangleId, VertexId};

/// The selection in order of id with no repeats, or all triangles.
pub(crate) fn triangles_of(
    mesh: &Mesh,
    selection: Option<&[TriangleId]>,
) -> Result<Vec<TriangleId>, Error> {
    let Some(selection) = selection else {
        return Ok(mesh.triangles().collect());
    };
    mesh.require(selection)?;
    Ok(distinct(selection.iter().copied()))
}

pub(crate) fn vertices_of(mesh: &Mesh, triangles: &[TriangleId]) -> Vec<VertexId> {
    distinct(triangles.iter().flat_map(|&of| mesh.triangle_vertices(of)))
}

pub(crate) fn edges_of(mesh: &Mesh, triangles: &[TriangleId]) -> Vec<EdgeId> {
    distinct(triangles.iter().flat_map(|&of| mesh.triangle_edges(of)))
}

pub(crate) fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_unstable();
    items.dedup();
    items
}

#[inline]
pub(crate) fn point(mesh: &Mesh, vertex: VertexId) -> DVec3 {
    mesh.position(vertex).into()
}

#[inline]
pub(crate) fn corner_point(mesh: &Mesh, corner: CornerId) -> DVec3 {
    point(mesh, mesh.corner_vertex(corner))
}

/// From a corner to the next.
#[inline]
pub(crate) fn along(mesh: &Mesh, corner: CornerId) -> DVec3 {
    corner_point(mesh, corner.next()) - corner_point(mesh, corner)
}

/// A triangle's normal, with twice its area as length.
#[inline]
pub(crate) fn area_normal(mesh: &Mesh, triangle: TriangleId) -> DVec3 {
    let [a, b, c] = mesh.triangle_positions(triangle).map(DVec3::from);
    (b - a).cross(c - a)
}

/// The step that goes 1 along each of two unit vectors. Nearly opposite ones give a bounded step.
pub(crate) fn mitre(a: DVec3, b: DVec3) -> DVec3 {
    (a + b) / (1.0 + a.dot(b)).max(1e-6)
}

/// The points as seen from the tip of a unit normal, relative to the first.
pub(crate) fn shadow(points: &[DVec3], normal: DVec3) -> Vec<[f64; 2]> {
    let across = normal.any_orthonormal_vector();
    let axes = [across, normal.cross(across)];
    points
        .iter()
        .map(|&at| axes.map(|axis| axis.dot(at - points[0])))
        .collect()
}

/// A limit on the angle between the normals of an edge's triangles.
#[derive(Clone, Copy)]
pub(crate) struct Crease {
    least_cosine: f64,
}

impl Crease {
    pub(crate) fn new(name: &'static str, degrees: f64) -> Result<Self, Error> {
        Error::check_setting(
            (0.0..=180.0).contains(&degrees),
            name,
            degrees,
            "from 0 to 180",
        )?;
        // The slack keeps faces that meet at exactly this angle on one side of it.
        let least_cosine = libm::cos(degrees.to_radians()) - 1e-9;
        Ok(Self { least_cosine })
    }

    /// Borders, and edges of triangles with no area, are not sharp.
    pub(crate) fn is_sharp(self, mesh: &Mesh, edge: EdgeId) -> bool {
        let (first, Some(second)) = mesh.edge_triangles(edge) else {
            return false;
        };
        let (a, b) = (area_normal(mesh, first), area_normal(mesh, second));
        a.dot(b) < self.least_cosine * a.length() * b.length()
    }
}

/// The corners at a vertex, counter-clockwise, in runs that cross no border and no `cut` edge.
pub(crate) fn sectors(
    mesh: &Mesh,
    vertex: VertexId,
    cut: impl Fn(EdgeId) -> bool,
) -> Vec<Vec<CornerId>> {
    let corners = distinct(mesh.corners_at(vertex));
    let place = |corner| corners.partition_point(|&other| other < corner);
    let starts: Vec<bool> = (corners.iter())
        .map(|&corner| mesh.opposite(corner).is_none() || cut(mesh.corner_edge(corner)))
        .collect();
    let mut taken = vec![false; corners.len()];
    let mut sectors = Vec::new();
    // What the cut runs leave over are whole fans, which can start anywhere.
    for first in (0..corners.len())
        .filter(|&at| starts[at])
        .chain(0..corners.len())
    {
        let mut sector = Vec::new();
        let mut next = Some(first);
        while let Some(at) = next.filter(|&at| !taken[at]) {
            taken[at] = true;
            sector.push(corners[at]);
            next = mesh.swing(corners[at]).map(place).filter(|&at| !starts[at]);
        }
        if !sector.is_empty() {
            sectors.push(sector);
        }
    }
    sectors
}
