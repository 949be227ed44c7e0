//! Vertex and index buffers for a GPU: one vertex for each distinct corner, grouped by material.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{Attribute, IndexedMesh, Shading, normals};

/// Vertex and index buffers. Each attribute is either empty or as long as `positions`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RenderMesh {
    /// In metres. Subtract a nearby origin before narrowing them to `f32`.
    pub positions: Vec<[f64; 3]>,
    /// Unit normals.
    pub normals: Vec<[f32; 3]>,
    /// Unit tangents and the bitangent's sign; zero where the source had none.
    pub tangents: Vec<[f32; 4]>,
    /// UV sets.
    pub uvs: Vec<Vec<[f32; 2]>>,
    /// Linear colours.
    pub colors: Vec<[f32; 4]>,
    /// The colour sets after the first.
    pub extra_colors: Vec<Vec<[f32; 4]>>,
    /// Three for each triangle, counted from the start of the whole vertex buffer.
    pub indices: Vec<u32>,
    /// One for each material in use, in the order of their indices, with "no material" first.
    pub parts: Vec<RenderPart>,
    /// For a mesh with joint weights or morph targets, each vertex's index into those.
    pub sources: Vec<u32>,
}

/// The triangles of one material: one draw call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RenderPart {
    /// An index into [`Scene::materials`](crate::Scene::materials).
    pub material: Option<u32>,
    /// A range of [`RenderMesh::indices`].
    pub indices: Range<usize>,
    /// The vertices that those indices use. Parts share none.
    pub vertices: Range<usize>,
}

impl IndexedMesh {
    /// A crease angle that keeps boxes and hexagonal prisms sharp, and cylinders round.
    pub const DEFAULT_CREASE_ANGLE: f64 = 40.0;

    /// Builds buffers for drawing. Missing normals are generated: smooth across faces that share a
    /// vertex and differ by at most `crease_angle` degrees, and sharp elsewhere. A flat or
    /// smooth [`Shading`] overrides that angle.
    pub fn to_render(&self, crease_angle: f64) -> RenderMesh {
        let crease_angle = match self.shading {
            Shading::Creased => crease_angle,
            Shading::Flat => 0.0,
            Shading::Smooth => 180.0,
        };
        let completed = normals::complete(self, crease_angle);
        self.split_corners(completed.as_ref().or(self.normals.as_ref()))
    }

    /// Buffers for a format with no smoothing groups. A mesh that needs no normals gets none, and so
    /// keeps its shared vertices.
    #[cfg(feature = "formats")]
    pub(crate) fn to_written(&self) -> RenderMesh {
        if self.normals.is_some() || self.shading == Shading::Smooth {
            self.to_render(Self::DEFAULT_CREASE_ANGLE)
        } else {
            self.split_corners(None)
        }
    }

    pub(crate) fn split_corners(&self, normals: Option<&Attribute<[f32; 3]>>) -> RenderMesh {
        let mut order: Vec<u32> = (0..self.triangles.len() as u32).collect();
        if !self.materials.is_sorted() {
            order.sort_by_key(|&triangle| self.material(triangle as usize));
        }
        let mut seams = Seams::new(self, normals);
        let mut indices = Vec::with_capacity(order.len() * 3);
        let mut parts = Vec::new();
        for run in order.chunk_by(|&a, &b| self.material(a as usize) == self.material(b as usize)) {
            let (first_index, first_vertex) = (indices.len(), seams.sources.len());
            for &triangle in run {
                indices.extend(
                    [0, 1, 2].map(|at| seams.vertex_for(triangle * 3 + at, first_vertex as u32)),
                );
            }
            parts.push(RenderPart {
                material: self.material(run[0] as usize),
                indices: first_index..indices.len(),
                vertices: first_vertex..seams.sources.len(),
            });
        }
        let (sources, triangles) = (&seams.sources, &self.triangles);
        let moves = !(self.joint_weights.is_empty() && self.morph_targets.is_empty());
        RenderMesh {
            positions: gather(&self.positions, triangles, sources),
            normals: gather_attribute(normals, triangles, sources),
            tangents: gather_attribute(self.tangents.as_ref(), triangles, sources),
            uvs: self
                .uvs
                .iter()
                .map(|uvs| gather_attribute(Some(uvs), triangles, sources))
                .collect(),
            colors: gather_attribute(self.colors.as_ref(), triangles, sources),
            extra_colors: (self.extra_colors.iter())
                .map(|colors| gather_attribute(Some(colors), triangles, sources))
                .collect(),
            indices,
            parts,
            sources: (sources.iter().filter(|_| moves))
                .map(|&at| triangles.as_flattened()[at as usize])
                .collect(),
        }
    }
}

fn gather<T: Copy>(values: &[T], indices: &[[u32; 3]], corners: &[u32]) -> Vec<T> {
    corners
        .iter()
        .map(|&corner| values[indices.as_flattened()[corner as usize] as usize])
        .collect()
}

fn gather_attribute<T: Copy>(
    attribute: Option<&Attribute<T>>,
    triangles: &[[u32; 3]],
    corners: &[u32],
) -> Vec<T> {
    attribute.map_or_else(Vec::new, |of| {
        gather(&of.values, of.indices(triangles), corners)
    })
}

/// An attribute that can differ between the corners at one position, as raw bits.
struct Column<'a> {
    bits: &'a [u32],
    width: usize,
    corners: &'a [u32],
}

impl<'a> Column<'a> {
    fn of<const N: usize>(attribute: &'a Attribute<[f32; N]>) -> Option<Self> {
        let corners = attribute.corners.as_ref()?.as_flattened();
        Some(Self {
            bits: bytemuck::cast_slice(attribute.values.as_flattened()),
            width: N,
            corners,
        })
    }

    fn at(&self, corner: u32) -> &[u32] {
        &self.bits[self.corners[corner as usize] as usize * self.width..][..self.width]
    }
}

/// Finds the corners that can share a vertex.
struct Seams<'a> {
    positions: &'a [u32],
    columns: Vec<Column<'a>>,
    /// The corner that each output vertex copies.
    sources: Vec<u32>,
    /// The first vertex made at each position. Most corners match it, and skip the hash map.
    first: Vec<Option<u32>>,
    others: FxHashMap<u64, u32>,
}

impl<'a> Seams<'a> {
    fn new(mesh: &'a IndexedMesh, normals: Option<&'a Attribute<[f32; 3]>>) -> Self {
        let columns = (normals.and_then(Column::of).into_iter())
            .chain(mesh.uvs.iter().filter_map(Column::of))
            .chain(
                mesh.tangents
                    .iter()
                    .chain(&mesh.colors)
                    .chain(&mesh.extra_colors)
                    .filter_map(Column::of),
            )
            .collect();
        Self {
            positions: mesh.triangles.as_flattened(),
            columns,
            sources: Vec::with_capacity(mesh.positions.len()),
            first: vec![None; mesh.positions.len()],
            others: FxHashMap::default(),
        }
    }

    fn matches(&self, vertex: u32, corner: u32) -> bool {
        let source = self.sources[vertex as usize];
        self.positions[source as usize] == self.positions[corner as usize]
            && self
                .columns
                .iter()
                .all(|column| column.at(source) == column.at(corner))
    }

    /// A vertex from `part_start` on that equals the corner, made if there is none yet.
    fn vertex_for(&mut self, corner: u32, part_start: u32) -> u32 {
        let (position, fresh) = (self.positions[corner as usize], self.sources.len() as u32);
        match self.first[position as usize].filter(|&vertex| vertex >= part_start) {
            Some(vertex) if self.matches(vertex, corner) => return vertex,
            Some(_) => {
                let bits = self.columns.iter().flat_map(|column| column.at(corner));
                let mut key = bits
                    .chain([&position])
                    .fold(u64::from(part_start), |key, &word| {
                        (key.rotate_left(29) ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
                    });
                while let Some(&vertex) = self.others.get(&key) {
                    if vertex >= part_start && self.matches(vertex, corner) {
                        return vertex;
                    }
                    key = key.wrapping_add(1);
                }
                self.others.insert(key, fresh);
            }
            None => self.first[position as usize] = Some(fresh),
        }
        self.sources.push(corner);
        fresh
    }
}
