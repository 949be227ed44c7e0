//! From and to [`IndexedMesh`], with every standard layer.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::standard_layers::morph_target;
use super::{Blend, BuildReport, CornerId, Layer, Mesh, MeshError, NONE, TriangleId, VertexId};
use crate::{Attribute, IndexedMesh, MorphTarget};

impl Mesh {
    /// Builds a mesh as [`build`](Self::build) does, with the source's attributes as layers and its
    /// polygons as groups.
    ///
    /// # Errors
    /// If the source is not [valid](IndexedMesh::validate), or is past [`Self::MAX_ELEMENTS`].
    pub fn from_indexed(source: &IndexedMesh) -> Result<(Self, BuildReport), MeshError> {
        source.validate()?;
        let (mut mesh, report) = Self::build(source.positions.clone(), source.triangles.clone())?;
        let triangles = &source.triangles;
        mesh.read_corners(source.normals.as_ref(), triangles, Self::ensure_normals);
        mesh.read_corners(source.tangents.as_ref(), triangles, Self::ensure_tangents);
        mesh.read_corners(source.colors.as_ref(), triangles, Self::ensure_colors);
        for (set, colors) in (1..).zip(&source.extra_colors) {
            let layer = mesh.add_layer(&format!("color{set}"), [1.0; 4], Blend::Linear)?;
            mesh.read_corners(Some(colors), triangles, |_| layer);
        }
        for (set, uvs) in source.uvs.iter().enumerate() {
            mesh.read_corners(Some(uvs), triangles, |mesh| mesh.ensure_uvs(set));
        }
        if !source.materials.is_empty() {
            let layer = mesh.ensure_materials();
            for (value, material) in mesh.values_mut(layer).iter_mut().zip(&source.materials) {
                *value = material.unwrap_or(NONE);
            }
        }
        if !source.polygons.is_empty() {
            let layer = mesh.ensure_groups();
            mesh.values_mut(layer).copy_from_slice(&source.polygons);
        }
        if !source.joint_weights.is_empty() {
            let layer = mesh.ensure_joint_weights();
            mesh.read_vertices(layer, &source.joint_weights, &report);
        }
        for (number, target) in source.morph_targets.iter().enumerate() {
            let layer = mesh.add_layer(&morph_target(number), [0.0; 6], Blend::Linear)?;
            mesh.read_vertices(layer, &target.shifts, &report);
        }
        Ok((mesh, report))
    }

    fn read_vertices<T: super::Value>(
        &mut self,
        layer: Layer<VertexId, T>,
        given: &[T],
        report: &BuildReport,
    ) {
        let values = self.values_mut(layer);
        values[..given.len()].copy_from_slice(given);
        for (copy, &source) in (given.len()..).zip(&report.split_vertices) {
            values[copy] = values[source as usize];
        }
    }

    /// The values of the vertices that triangles use.
    fn used_values<T: super::Value>(&self, layer: Layer<VertexId, T>) -> Vec<T> {
        let used = self.vertices().filter(|&vertex| !self.is_isolated(vertex));
        used.map(|vertex| self.get(layer, vertex)).collect()
    }

    fn read_corners<const N: usize>(
        &mut self,
        attribute: Option<&Attribute<[f32; N]>>,
        triangles: &[[u32; 3]],
        ensure: impl FnOnce(&mut Self) -> Layer<CornerId, [f32; N]>,
    ) {
        if let Some(attribute) = attribute {
            let (layer, indices) = (ensure(self), attribute.indices(triangles).as_flattened());
            for (value, &index) in self.values_mut(layer).iter_mut().zip(indices) {
                // Adding zero turns -0 into 0, which would otherwise look like a seam.
                *value = attribute.values[index as usize].map(|x| x + 0.0);
            }
        }
    }

    /// Flat arrays with the standard layers. Vertices come in order of id, without those that no
    /// triangle uses. Triangles come in order of group and then of id.
    pub fn to_indexed(&self) -> IndexedMesh {
        let mut numbers = vec![NONE; self.slots::<VertexId>()];
        let mut positions = Vec::with_capacity(self.vertex_count());
        for vertex in self.vertices().filter(|&vertex| !self.is_isolated(vertex)) {
            numbers[vertex.index()] = positions.len() as u32;
            positions.push(self.position(vertex));
        }
        let mut order = Vec::with_capacity(self.triangle_count());
        order.extend(self.triangles());
        let mut polygons = Vec::new();
        if let Some(groups) = self.groups().map(|layer| self.values(layer)) {
            let group = |triangle: &TriangleId| groups[triangle.index()];
            order.sort_by_key(group);
            for (run, polygon) in order
                .chunk_by(|a, b| group(a) == group(b) && group(a) != NONE)
                .zip(0..)
            {
                polygons.resize(polygons.len() + run.len(), polygon);
            }
        }
        let renumbered = |&triangle: &TriangleId| {
            self.triangle_vertices(triangle)
                .map(|vertex| numbers[vertex.index()])
        };
        let mut out = IndexedMesh::new(positions, order.iter().map(renumbered).collect());
        out.polygons = polygons;
        out.normals = self
            .normals()
            .map(|layer| share(self.values(layer), &order, &out));
        out.tangents = self
            .tangents()
            .map(|layer| share(self.values(layer), &order, &out));
        out.colors = self
            .colors()
            .map(|layer| share(self.values(layer), &order, &out));
        out.extra_colors = (1..)
            .map_while(|set| self.layer::<CornerId, [f32; 4]>(&format!("color{set}")))
            .map(|layer| share(self.values(layer), &order, &out))
            .collect();
        out.uvs = self
            .uv_sets()
            .map(|layer| share(self.values(layer), &order, &out))
            .collect();
        out.joint_weights = (self.joint_weights()).map_or_else(Vec::new, |it| self.used_values(it));
        let target = |layer| MorphTarget {
            shifts: self.used_values(layer),
            weight: 0.0,
        };
        out.morph_targets = self.morph_targets().map(target).collect();
        if self.materials().is_some() {
            out.materials = order
                .iter()
                .map(|&triangle| self.material(triangle))
                .collect();
        }
        out
    }
}

/// Stores each value once for each vertex that has it.
fn share<const N: usize>(
    corners: &[[f32; N]],
    order: &[TriangleId],
    mesh: &IndexedMesh,
) -> Attribute<[f32; N]> {
    let count = mesh.positions.len();
    let (mut values, mut seen) = (vec![[0.0; N]; count], vec![false; count]);
    let mut others = FxHashMap::default();
    let mut indices = mesh.triangles.clone();
    for (index, corner) in indices
        .as_flattened_mut()
        .iter_mut()
        .zip(order.iter().flat_map(|of| of.corners()))
    {
        let (value, vertex) = (corners[corner.index()], *index as usize);
        if !std::mem::replace(&mut seen[vertex], true) {
            values[vertex] = value;
        } else if values[vertex] != value {
            *index = match others.entry((*index, value.map(f32::to_bits))) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    values.push(value);
                    *new.insert(values.len() as u32 - 1)
                }
            };
        }
    }
    let corners = (values.len() > count).then_some(indices);
    Attribute { values, corners }
}
