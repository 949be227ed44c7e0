//! The edges across which a mesh's look jumps.

use glam::{DVec2, Vec2};
use openacre_mesh_core::mesh::{Domain, LayerInfo};

use crate::{CornerId, Mesh};

/// Tells which edges must survive as lines.
pub(crate) struct Seams<'a> {
    mesh: &'a Mesh,
    layers: Vec<LayerInfo<'a>>,
    uvs: Vec<&'a [[f32; 2]]>,
}

impl<'a> Seams<'a> {
    pub(crate) fn new(mesh: &'a Mesh) -> Self {
        Self {
            mesh,
            layers: mesh.layers().filter(makes_seams).collect(),
            uvs: mesh.uv_sets().map(|layer| mesh.values(layer)).collect(),
        }
    }

    pub(crate) fn parts(&self, side: CornerId, other: CornerId) -> bool {
        let differ = |a: CornerId, b: CornerId| {
            self.layers
                .iter()
                .any(|layer| row(layer, a.index()) != row(layer, b.index()))
        };
        // Mirrored halves have the same UVs along the line between them, and opposite windings.
        let mirrors = |uvs: &&[[f32; 2]]| {
            let area = |at: CornerId| uv_area(at.triangle().corners().map(|at| uvs[at.index()]));
            area(side) * area(other) < 0.0
        };
        differ(side, other.next())
            || differ(other, side.next())
            || self.mesh.is_material_border(self.mesh.corner_edge(side))
            || self.uvs.iter().any(mirrors)
    }
}

/// Hard edges do not count, or nothing flat-shaded would have an edge that is not a seam.
pub(super) fn makes_seams(layer: &LayerInfo) -> bool {
    layer.domain == Domain::Corner && !["normal", "tangent"].contains(&layer.name)
}

pub(super) fn row<'a>(layer: &LayerInfo<'a>, index: usize) -> &'a [u32] {
    &layer.words[index * layer.width..][..layer.width]
}

/// Twice the signed area.
#[inline]
pub(super) fn uv_area(corners: [[f32; 2]; 3]) -> f64 {
    let [a, b, c] = corners.map(|uv| DVec2::from(Vec2::from(uv)));
    (b - a).perp_dot(c - a)
}
