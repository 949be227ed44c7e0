//! The error that a collapse makes in the layers (Hoppe, "New Quadric Metric for Simplifying Meshes
//! with Appearance Attributes", 1999).
//!
//! A wedge is the run of corners at one vertex between seams. It has one value in each channel, and
//! a quadric in the step and the change of those values.

use glam::{DVec2, Vec2, Vec3};
use openacre_mesh_core::mesh::{Blend, Domain, LayerInfo, Scalar};

use super::quadric::Quadric;
use super::surface::Surface;
use crate::patch::corner_point;
use crate::{CornerId, Mesh, TriangleId, VertexId};

/// A slide of the texture counts as this much of a step off the surface.
const UV_WEIGHT: f64 = 0.25;
/// A change of 1 in another channel counts as a step of this share of the mesh's size.
const VALUE_WEIGHT: f64 = 0.005;

/// Tells which edges must survive as lines.
pub(crate) struct Seams<'a> {
    mesh: &'a Mesh,
    layers: Vec<LayerInfo<'a>>,
    uvs: Vec<&'a [[f32; 2]]>,
}

impl<'a> Seams<'a> {
    pub(crate) fn new(mesh: &'a Mesh) -> Self {
        let binds = |layer: &LayerInfo| {
            layer.domain == Domain::Corner && !["normal", "tangent"].contains(&layer.name)
        };
        Self {
            mesh,
            layers: mesh.layers().filter(binds).collect(),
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

fn row<'a>(layer: &LayerInfo<'a>, index: usize) -> &'a [u32] {
    &layer.words[index * layer.width..][..layer.width]
}

/// Twice the signed area.
#[inline]
pub(super) fn uv_area(corners: [[f32; 2]; 3]) -> f64 {
    let [a, b, c] = corners.map(|uv| DVec2::from(Vec2::from(uv)));
    (b - a).perp_dot(c - a)
}

#[derive(Clone, Copy, Default)]
struct Channel {
    value: f32,
    /// The sum of the faces' gradients, and of what they predict at the vertex less its value.
    gradient: Vec3,
    offset: f32,
}

/// Empty for a mesh with no layers to follow.
#[derive(Default)]
pub(super) struct Wedges<'a> {
    /// For each corner: its wedge now, and in the input.
    pub(super) of_side: Vec<u32>,
    pub(super) at_first: Vec<u32>,
    /// A corner of the input in each wedge.
    pub(super) sources: Vec<CornerId>,
    pub(super) uvs: Vec<&'a [[f32; 2]]>,
    quadrics: Vec<Quadric>,
    channels: Vec<Channel>,
    width: usize,
}

impl<'a> Wedges<'a> {
    pub(super) fn new(mesh: &'a Mesh, surface: &Surface, weight: f64) -> Self {
        let mut wedges = Self::default();
        if !mesh.has_layers::<CornerId>() && !mesh.has_layers::<VertexId>() {
            return wedges;
        }
        wedges.uvs = mesh.uv_sets().map(|layer| mesh.values(layer)).collect();
        wedges.number(mesh, surface);
        // Normals with hard edges inside a wedge have no one value there. The shape stands for them.
        let is_even = |layer: &LayerInfo| {
            let source = |at: CornerId| wedges.sources[wedges.of_side[at.index()] as usize];
            mesh.corners()
                .all(|at| row(layer, at.index()) == row(layer, source(at).index()))
        };
        let counts = |layer: &LayerInfo| {
            let blends = weight > 0.0
                && layer.scalar == Scalar::F32
                && matches!(layer.blend, Blend::Linear | Blend::Direction);
            blends
                && match (layer.domain, layer.name) {
                    (Domain::Corner, "tangent") => false,
                    (Domain::Corner, "normal") => is_even(layer),
                    (domain, _) => matches!(domain, Domain::Corner | Domain::Vertex),
                }
        };
        let layers: Vec<_> = mesh
            .layers()
            .filter(counts)
            .map(|layer| (layer, (weight * unit(mesh, &layer, surface.scale)) as f32))
            .collect();
        wedges.width = layers.iter().map(|(layer, _)| layer.width).sum();
        wedges
            .channels
            .reserve_exact(wedges.sources.len() * wedges.width);
        for &source in &wedges.sources {
            for (layer, unit) in &layers {
                let index = if layer.domain == Domain::Corner {
                    source.index()
                } else {
                    mesh.corner_vertex(source).index()
                };
                let channel = |&bits| Channel {
                    value: f32::from_bits(bits) * unit,
                    ..Channel::default()
                };
                wedges
                    .channels
                    .extend(row(layer, index).iter().map(channel));
            }
        }
        wedges.quadrics = vec![Quadric::default(); wedges.sources.len()];
        mesh.triangles()
            .for_each(|triangle| wedges.add_face(mesh, triangle, surface.scale));
        wedges
    }

    fn number(&mut self, mesh: &Mesh, surface: &Surface) {
        self.of_side = vec![u32::MAX; surface.sides.len()];
        let after_seams = mesh
            .corners()
            .filter(|at| surface.sides[at.index()].is_line());
        for first in after_seams.chain(mesh.corners()) {
            let mut next = Some(first).filter(|at| self.of_side[at.index()] == u32::MAX);
            self.sources.extend(next);
            while let Some(corner) = next {
                self.of_side[corner.index()] = self.sources.len() as u32 - 1;
                let across = surface.sides[corner.previous().index()];
                next = (!across.is_line())
                    .then(|| CornerId::new(across.opposite() as usize))
                    .filter(|&at| at != first);
            }
        }
        self.at_first = self.of_side.clone();
    }

    fn add_face(&mut self, mesh: &Mesh, triangle: TriangleId, scale: f64) {
        let [a, b, c] = triangle.corners().map(|at| corner_point(mesh, at));
        let (first, second) = ((b - a) * scale, (c - a) * scale);
        let normal = first.cross(second);
        let square = normal.length_squared();
        if square <= 1e-14 * first.length_squared() * second.length_squared() || square < 1e-60 {
            return;
        }
        let rises =
            [second.cross(normal), normal.cross(first)].map(|rise| (rise / square).as_vec3());
        let area = square.sqrt() as f32;
        let wedges = triangle
            .corners()
            .map(|at| self.of_side[at.index()] as usize);
        let mut sum = Quadric::default();
        sum.weight = area;
        for channel in 0..self.width {
            let [a, b, c] = wedges.map(|wedge| self.channels[wedge * self.width + channel].value);
            let gradient = rises[0] * (b - a) + rises[1] * (c - a);
            sum.add(&Quadric::along(gradient, area));
            for wedge in wedges {
                self.channels[wedge * self.width + channel].gradient += gradient * area;
            }
        }
        wedges
            .into_iter()
            .for_each(|wedge| self.quadrics[wedge].add(&sum));
    }

    #[inline]
    pub(super) fn error(&self, [from, to]: [u32; 2], step: Vec3) -> f32 {
        let quadric = &self.quadrics[from as usize];
        let of = |wedge: u32| &self.channels[wedge as usize * self.width..][..self.width];
        of(from)
            .iter()
            .zip(of(to))
            .fold(quadric.at(step), |sum, (own, other)| {
                let change = other.value - own.value;
                sum + change
                    * (quadric.weight * change - 2.0 * (own.gradient.dot(step) + own.offset))
            })
    }

    pub(super) fn merge(&mut self, [from, to]: [u32; 2], step: Vec3) {
        let mut moved = self.quadrics[from as usize].moved(step);
        moved.constant = self.error([from, to], step).max(0.0);
        for channel in 0..self.width {
            let own = self.channels[from as usize * self.width + channel];
            let other = &mut self.channels[to as usize * self.width + channel];
            let change = other.value - own.value;
            moved.linear -= own.gradient * change;
            other.gradient += own.gradient;
            other.offset += own.offset + own.gradient.dot(step) - moved.weight * change;
        }
        self.quadrics[to as usize].add(&moved);
    }
}

/// What a change of 1 in a layer is worth, as a length in the surface's scale.
fn unit(mesh: &Mesh, layer: &LayerInfo, scale: f64) -> f64 {
    let set = layer
        .name
        .strip_prefix("uv")
        .and_then(|set| set.parse().ok());
    match set
        .and_then(|set| mesh.uvs(set))
        .filter(|_| layer.domain == Domain::Corner)
    {
        Some(uvs) => {
            let area =
                |at: TriangleId| uv_area(at.corners().map(|at| mesh.get(uvs, at))).abs() / 2.0;
            // Palette textures have next to no area, and no slide of theirs shows.
            let covered = mesh.triangles().map(area).sum::<f64>().max(0.1);
            UV_WEIGHT * (mesh.area() / covered).sqrt() * scale
        }
        None => {
            let values = layer.words.iter().map(|&bits| f32::from_bits(bits).abs());
            VALUE_WEIGHT / f64::from(values.fold(1.0, f32::max))
        }
    }
}
