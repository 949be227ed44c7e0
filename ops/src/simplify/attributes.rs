//! The error that a collapse makes in the layers (Hoppe, "New Quadric Metric for Simplifying Meshes
//! with Appearance Attributes", 1999).
//!
//! A wedge is the run of corners at one vertex between seams. It has one value in each channel, and a
//! quadric in the step and the change of those values. A collapse joins it to the wedge at the other
//! end of the edge. If it does not touch that edge, it keeps its values and is dragged along, so no
//! triangle ever reaches into another UV island.

use glam::{Vec2, Vec3A, Vec4};
use openacre_mesh_core::DisjointSets;
use openacre_mesh_core::mesh::{Blend, Domain, LayerInfo, Scalar};

use super::quadric::Quadric;
use super::seams::{makes_seams, row, uv_area};
use super::surface::{Corner, GONE, Surface};
use crate::{CornerId, Mesh, TriangleId, VertexId};

/// A slide of the texture counts as this much of a step off the surface.
const UV_WEIGHT: f32 = 0.25;
/// An island that lies within a few texels, as on a palette, shows no slide. So no texture counts as
/// wider than this, in the surface's scale.
const WIDEST_TEXTURE: f32 = 4.0;
/// A change of 1 in another channel counts as a step of this share of the mesh's size.
const VALUE_WEIGHT: f32 = 0.005;

/// Empty for a mesh with no layers to follow.
#[derive(Default)]
pub(super) struct Wedges {
    /// For each corner: its wedge now, and in the input.
    of_corner: Vec<u32>,
    at_first: Vec<u32>,
    /// For each wedge: a corner of the input in it, and the name of its island.
    sources: Vec<CornerId>,
    islands: Vec<u32>,
    quadrics: Vec<Quadric>,
    /// `width` for each wedge.
    values: Vec<f32>,
    /// With each value: the sum of the faces' gradients, and of what they predict at the vertex less
    /// that value.
    gradients: Vec<Vec4>,
    width: usize,
}

/// Mixes words into a key. Keys of 64 bits are as good as the words for telling neighbours apart.
#[inline]
fn mixed(key: u64, words: &[u32]) -> u64 {
    words.iter().fold(key, |key, &word| {
        (key.rotate_left(29) ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

/// For each triangle, a key of its material and its other layers. Polygon groups do not count.
pub(super) fn material_keys(mesh: &Mesh) -> Vec<u64> {
    let mut keys = vec![1; mesh.slots::<TriangleId>()];
    let counts = |it: &LayerInfo| it.domain == Domain::Triangle && it.name != "group";
    for layer in mesh.layers().filter(counts) {
        for (key, words) in keys.iter_mut().zip(layer.words.chunks_exact(layer.width)) {
            *key = mixed(*key, words);
        }
    }
    keys
}

/// For each corner, a key that is the same for those which look the same.
fn corner_keys(mesh: &Mesh) -> Vec<u64> {
    let mut keys = material_keys(mesh);
    // Mirrored halves have the same UVs along the line between them, and opposite windings.
    for uvs in mesh.uv_sets().map(|layer| mesh.values(layer)) {
        for (key, &corners) in keys.iter_mut().zip(uvs.as_chunks().0) {
            *key = mixed(*key, &[u32::from(uv_area(corners) < -1e-9)]);
        }
    }
    let keys: Vec<_> = keys.into_iter().map(|key| [key; 3]).collect();
    let mut keys = keys.into_flattened();
    for layer in mesh.layers().filter(makes_seams) {
        for (key, words) in keys.iter_mut().zip(layer.words.chunks_exact(layer.width)) {
            *key = mixed(*key, words);
        }
    }
    keys
}

impl Wedges {
    pub(super) fn new(surface: &Surface) -> Self {
        let (mesh, mut wedges) = (surface.mesh, Self::default());
        if mesh.has_layers::<CornerId>()
            || mesh.has_layers::<VertexId>()
            || mesh.has_layers::<TriangleId>()
        {
            wedges.number(surface);
            wedges.read_values(surface);
            wedges.add_faces(surface);
        }
        wedges
    }

    fn number(&mut self, surface: &Surface) {
        let (mesh, keys) = (surface.mesh, corner_keys(surface.mesh));
        // The other side of each edge that is no seam.
        let mut across = vec![None; 4 * surface.triangles.len()];
        for edge in mesh.edges() {
            if let (side, Some(other)) = mesh.edge_corners(edge)
                && keys[side.index()] == keys[other.next().index()]
                && keys[other.index()] == keys[side.next().index()]
            {
                let [side, other] = [side, other].map(Corner::of);
                (across[side.index()], across[other.index()]) = (Some(other), Some(side));
            }
        }
        self.of_corner = vec![GONE; across.len()];
        self.sources.reserve(keys.len() / 2);
        for &first in &surface.lists {
            if self.of(first) != GONE {
                continue;
            }
            let wedge = self.sources.len() as u32;
            self.sources.push(first.in_mesh());
            let mut next = Some(first);
            while let Some(corner) = next.filter(|&it| self.of(it) == GONE) {
                self.set(corner, wedge);
                next = across[corner.previous().index()];
            }
            let mut corner = first;
            while let Some(before) = across[corner.index()].map(Corner::next)
                && self.of(before) == GONE
            {
                self.set(before, wedge);
                corner = before;
            }
        }
        self.at_first = self.of_corner.clone();
        let mut islands = DisjointSets::new(self.sources.len());
        (surface.live_triangles()).for_each(|(at, _)| islands.join_all(self.of_triangle(at)));
        self.islands = islands.into_names();
    }

    /// Each value becomes a length in the surface's scale.
    fn read_values(&mut self, surface: &Surface) {
        let (mesh, weight) = (surface.mesh, surface.settings.attribute_weight as f32);
        let counts = |layer: &LayerInfo| {
            weight > 0.0
                && layer.scalar == Scalar::F32
                && matches!(layer.blend, Blend::Linear | Blend::Direction)
                && (layer.domain == Domain::Vertex || makes_seams(layer))
        };
        self.width = mesh.layers().filter(counts).map(|it| it.width).sum();
        self.values = vec![0.0; self.sources.len() * self.width];
        let mut channel = 0;
        for layer in mesh.layers().filter(counts) {
            let uvs = (layer.name.strip_prefix("uv"))
                .and_then(|set| mesh.uvs(set.parse().ok()?))
                .filter(|_| layer.domain == Domain::Corner);
            let units = if let Some(uvs) = uvs {
                self.texture_widths(surface, mesh.values(uvs), UV_WEIGHT)
            } else {
                let values = layer.words.iter().map(|&bits| f32::from_bits(bits).abs());
                vec![VALUE_WEIGHT / values.fold(1.0, f32::max); self.sources.len()]
            };
            let rows = self.values.chunks_exact_mut(self.width);
            for ((values, &source), &island) in rows.zip(&self.sources).zip(&self.islands) {
                let index = if layer.domain == Domain::Corner {
                    source.index()
                } else {
                    mesh.corner_vertex(source).index()
                };
                for (value, &bits) in values[channel..].iter_mut().zip(row(&layer, index)) {
                    let length = f32::from_bits(bits) * weight * units[island as usize];
                    *value = if length.is_finite() { length } else { 0.0 };
                }
            }
            channel += layer.width;
        }
    }

    /// By the name of each island: the length on it of a step of 1 in UV, times `weight`.
    pub(super) fn texture_widths(
        &self,
        surface: &Surface,
        uvs: &[[f32; 2]],
        weight: f32,
    ) -> Vec<f32> {
        let mut sums = vec![Vec2::ZERO; self.sources.len()];
        for (at, ends) in surface.live_triangles() {
            let [a, b, c] = ends.map(|it| surface.position(it));
            let [p, q, r] = uvs.as_chunks().0[at].map(Vec2::from);
            sums[self.island(at) as usize] += Vec2::new(
                a.distance_squared(b) + b.distance_squared(c) + c.distance_squared(a),
                p.distance_squared(q) + q.distance_squared(r) + r.distance_squared(p),
            );
        }
        let width = |sum: Vec2| (sum.x / sum.y).sqrt().min(WIDEST_TEXTURE) * weight;
        sums.into_iter().map(width).collect()
    }

    fn add_faces(&mut self, surface: &Surface) {
        if self.width == 0 {
            return;
        }
        self.quadrics = vec![Quadric::default(); self.sources.len()];
        self.gradients = vec![Vec4::ZERO; self.values.len()];
        for (at, ends) in surface.live_triangles() {
            let [a, b, c] = ends.map(|it| surface.position(it));
            let (first, second) = (b - a, c - a);
            let normal = first.cross(second);
            let square = normal.length_squared();
            if square <= 1e-8 * first.length_squared() * second.length_squared() || square < 1e-30 {
                continue;
            }
            let rises = [second.cross(normal), normal.cross(first)].map(|rise| rise / square);
            let (area, wedges) = (square.sqrt(), self.of_triangle(at).map(|it| it as usize));
            let mut sum = Quadric::default().with_weight(area);
            for channel in 0..self.width {
                let slots = wedges.map(|wedge| wedge * self.width + channel);
                let [a, b, c] = slots.map(|slot| self.values[slot]);
                let gradient = rises[0] * (b - a) + rises[1] * (c - a);
                sum.add(&Quadric::along(gradient, area));
                for slot in slots {
                    self.gradients[slot] += (gradient * area).extend(0.0);
                }
            }
            for wedge in wedges {
                self.quadrics[wedge].add(&sum);
            }
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.of_corner.is_empty()
    }

    #[inline]
    pub(super) fn of(&self, corner: Corner) -> u32 {
        self.of_corner[corner.index()]
    }

    #[inline]
    pub(super) fn set(&mut self, corner: Corner, wedge: u32) {
        self.of_corner[corner.index()] = wedge;
    }

    #[inline]
    fn of_triangle(&self, triangle: usize) -> [u32; 3] {
        let [a, b, c, _] = self.of_corner.as_chunks().0[triangle];
        [a, b, c]
    }

    /// The wedge that a corner had in the input.
    #[inline]
    pub(super) fn at_first(&self, corner: Corner) -> u32 {
        self.at_first[corner.index()]
    }

    #[inline]
    pub(super) fn source(&self, wedge: u32) -> CornerId {
        self.sources[wedge as usize]
    }

    /// The name of the stretch between seams that a triangle of the input lay in.
    #[inline]
    pub(super) fn island(&self, triangle: usize) -> u32 {
        (self.at_first.get(4 * triangle)).map_or(0, |&wedge| self.islands[wedge as usize])
    }

    /// Whether the look jumps between the two sides of an edge.
    #[inline]
    pub(super) fn is_seam(&self, side: Corner, other: Corner) -> bool {
        !self.is_empty()
            && (self.of(side) != self.of(other.next()) || self.of(other) != self.of(side.next()))
    }

    #[inline]
    pub(super) fn error(&self, [from, to]: [u32; 2], step: Vec3A) -> f32 {
        let Some(quadric) = self.quadrics.get(from as usize) else {
            return 0.0;
        };
        let [from, to] = [from, to].map(|wedge| wedge as usize * self.width);
        (0..self.width).fold(quadric.at(step), |sum, channel| {
            let change = self.values[to + channel] - self.values[from + channel];
            let predicted = self.gradients[from + channel].dot(step.extend(1.0));
            sum + change * (quadric.weight() * change - 2.0 * predicted)
        })
    }

    /// With `from` and `to` the same, it only moves the wedge.
    #[inline]
    pub(super) fn merge(&mut self, [from, to]: [u32; 2], step: Vec3A) {
        let Some(quadric) = self.quadrics.get_mut(from as usize).map(std::mem::take) else {
            return;
        };
        let mut moved = quadric.moved(step);
        for channel in 0..self.width {
            let [own, other] = [from, to].map(|wedge| wedge as usize * self.width + channel);
            let gradient = std::mem::take(&mut self.gradients[own]);
            let change = self.values[other] - self.values[own];
            let predicted = gradient.dot(step.extend(1.0));
            let left = predicted - quadric.weight() * change;
            moved.tilt(gradient.with_w(predicted + left) * -change);
            self.gradients[other] += gradient.with_w(left);
        }
        self.quadrics[to as usize].add(&moved);
    }

    /// The error of moving a wedge with its values as they are.
    pub(super) fn quadric(&self, wedge: u32) -> Option<&Quadric> {
        self.quadrics.get(wedge as usize)
    }
}
