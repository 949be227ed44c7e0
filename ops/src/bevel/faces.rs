//! The flat faces that touch the bevelled edges.

use glam::DVec3;
use openacre_mesh_core::mesh::{Domain, LayerInfo, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Network;
use crate::patch::{area_normal, corner_point, distinct};
use crate::region::weights_in;
use crate::simplify::Seams;
use crate::subdivide::islands;
use crate::{CornerId, EdgeId, Mesh, TriangleId, VertexId};

/// Triangles within this many degrees of each other lie in one plane.
pub(super) const FLAT_ANGLE: f64 = 0.1;

pub(super) struct Face {
    /// The largest near the edges comes first.
    pub(super) triangles: Vec<TriangleId>,
    pub(super) normal: DVec3,
    /// The half-edges round it and round its holes.
    pub(super) loops: Vec<Vec<CornerId>>,
}

pub(super) struct Faces {
    pub(super) list: Vec<Face>,
    of_triangle: FxHashMap<TriangleId, usize>,
    pub(super) bevelled: FxHashSet<EdgeId>,
    /// The bevelled edges across which UVs or other values jump.
    pub(super) seams: FxHashSet<EdgeId>,
    pub(super) network_of: FxHashMap<VertexId, usize>,
}

impl Faces {
    pub(super) fn around(mesh: &Mesh, networks: &[Network]) -> Self {
        let bevelled: FxHashSet<_> = networks
            .iter()
            .flat_map(|of| of.edges.iter().copied())
            .collect();
        let ends = networks
            .iter()
            .enumerate()
            .flat_map(|(at, of)| of.vertices.iter().map(move |&vertex| (vertex, at)));
        let mut seeds = distinct(
            ends.clone()
                .flat_map(|(vertex, _)| mesh.triangles_at(vertex)),
        );
        seeds.sort_by(|&a, &b| mesh.triangle_area(b).total_cmp(&mesh.triangle_area(a)));
        let (seams, least_cosine) = (Seams::new(mesh), libm::cos(FLAT_ANGLE.to_radians() / 2.0));
        let islands = islands(mesh, &seeds, |seed, side, other| {
            let (normal, group) = (area_normal(mesh, other.triangle()), mesh.group(seed));
            let is_flat =
                normal.dot(mesh.triangle_normal(seed).into()) >= least_cosine * normal.length();
            is_flat
                && !bevelled.contains(&mesh.corner_edge(side))
                && !seams.parts(side, other)
                && group == mesh.group(other.triangle())
                && (group.is_some() || continues(mesh, side, other))
        });
        let is_seam = |&edge: &EdgeId| matches!(mesh.edge_corners(edge), (side, Some(other)) if seams.parts(side, other));
        let mut faces = Self {
            list: Vec::new(),
            of_triangle: islands
                .iter()
                .enumerate()
                .flat_map(|(at, of)| of.iter().map(move |&triangle| (triangle, at)))
                .collect(),
            seams: bevelled.iter().copied().filter(is_seam).collect(),
            bevelled,
            network_of: ends.collect(),
        };
        let face = |triangles: Vec<TriangleId>| Face {
            normal: mesh.triangle_normal(triangles[0]).into(),
            loops: faces.loops(mesh, &triangles),
            triangles,
        };
        faces.list = islands.into_iter().map(face).collect();
        faces
    }

    /// The face that a corner near the edges is in.
    pub(super) fn of(&self, corner: CornerId) -> &Face {
        &self.list[self.of_triangle[&corner.triangle()]]
    }

    /// Whether a face ends at this edge.
    pub(super) fn is_outline(&self, mesh: &Mesh, edge: EdgeId) -> bool {
        let (first, second) = mesh.edge_triangles(edge);
        self.bevelled.contains(&edge)
            || second
                .is_none_or(|second| self.of_triangle.get(&first) != self.of_triangle.get(&second))
    }

    fn loops(&self, mesh: &Mesh, triangles: &[TriangleId]) -> Vec<Vec<CornerId>> {
        let is_outline = |side: &CornerId| self.is_outline(mesh, mesh.corner_edge(*side));
        let onward = |side: &CornerId| {
            std::iter::successors(Some(side.next()), |&at| mesh.swing_back(at)).find(is_outline)
        };
        let mut seen = FxHashSet::default();
        (triangles
            .iter()
            .flat_map(|at| at.corners())
            .filter(is_outline))
        .map(|first| {
            std::iter::successors(Some(first), onward)
                .take_while(|&side| seen.insert(side))
                .collect::<Vec<_>>()
        })
        .filter(|sides| !sides.is_empty())
        .collect()
    }
}

/// Whether the values on one triangle run on in a straight line over the next, so that it does not
/// matter how the two are cut.
fn continues(mesh: &Mesh, side: CornerId, other: CornerId) -> bool {
    let tip = other.previous();
    let Some(weights) = weights_in(mesh, side.triangle(), corner_point(mesh, tip)) else {
        return true;
    };
    let counts = |layer: &LayerInfo| {
        layer.scalar == Scalar::F32
            && matches!(layer.domain, Domain::Corner | Domain::Vertex)
            && !["normal", "tangent"].contains(&layer.name)
    };
    mesh.layers().filter(counts).all(|layer| {
        (0..layer.width).all(|channel| {
            let value = |at: CornerId| {
                let index = if layer.domain == Domain::Corner {
                    at.index()
                } else {
                    mesh.corner_vertex(at).index()
                };
                f64::from(f32::from_bits(layer.words[index * layer.width + channel]))
            };
            let expected: f64 = side
                .triangle()
                .corners()
                .into_iter()
                .zip(weights)
                .map(|(at, weight)| value(at) * weight)
                .sum();
            (expected - value(tip)).abs() <= 1e-3 * value(tip).abs().max(1.0)
        })
    })
}
