//! Vertex buffers that follow a mesh through its edits, at the cost of the edits.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{CornerId, Layer, Mesh, NONE, TriangleId, Value};

/// Changed triangles with fewer than this between them are reported as one range, to save uploads.
const GAP: usize = 16;

/// Buffers for drawing a mesh that is being edited, filled by [`Mesh::update_render`].
///
/// Vertex `i` is corner `i`, so they are drawn with no index buffer and an edit never moves other
/// triangles' data. A removed triangle has no area. For a mesh at rest,
/// [`IndexedMesh::to_render`](crate::IndexedMesh::to_render) gives smaller, indexed buffers.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RenderBuffers {
    /// Relative to the origin that the buffers were made with.
    pub positions: Vec<[f32; 3]>,
    /// Unit normals. A corner that has none gets its triangle's.
    pub normals: Vec<[f32; 3]>,
    /// Empty if the mesh has none.
    pub tangents: Vec<[f32; 4]>,
    /// UV sets.
    pub uvs: Vec<Vec<[f32; 2]>>,
    /// Empty if the mesh has none.
    pub colors: Vec<[f32; 4]>,
    /// One for each triangle; `u32::MAX` for none. Empty if the mesh has none.
    pub materials: Vec<u32>,
    origin: [f64; 3],
    /// Names the update that filled them last.
    stamp: u64,
}

impl RenderBuffers {
    /// Empty buffers whose positions will be relative to a point, which should be near the mesh.
    pub fn new(origin: [f64; 3]) -> Self {
        Self {
            origin,
            ..Self::default()
        }
    }
}

/// The triangles that have changed since the update with this stamp.
pub(super) struct Changes {
    stamp: u64,
    is_listed: Vec<bool>,
    triangles: Vec<u32>,
}

impl Changes {
    #[inline]
    pub(super) fn note(&mut self, triangle: u32) {
        if self.is_listed.len() <= triangle as usize {
            self.is_listed.resize(triangle as usize + 1, false);
        }
        if !std::mem::replace(&mut self.is_listed[triangle as usize], true) {
            self.triangles.push(triangle);
        }
    }

    fn take(&mut self, slots: usize) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        self.triangles.sort_unstable();
        for at in self.triangles.drain(..).map(|at| at as usize) {
            self.is_listed[at] = false;
            match ranges.last_mut() {
                _ if at >= slots => {}
                Some(last) if at < last.end + GAP => last.end = at + 1,
                _ => ranges.push(at..at + 1),
            }
        }
        ranges
    }
}

impl Mesh {
    /// Brings the buffers up to date, and returns the ranges of their vertices that it wrote, in
    /// order. The buffers may have grown or shrunk.
    ///
    /// All is written on the first call, after a bulk edit, and if the last call on this mesh was
    /// with other buffers.
    pub fn update_render(&mut self, buffers: &mut RenderBuffers) -> Vec<Range<usize>> {
        static STAMPS: AtomicU64 = AtomicU64::new(1);
        let slots = self.slots::<TriangleId>();
        let stamp = STAMPS.fetch_add(1, Ordering::Relaxed);
        let mut ranges = Vec::new();
        match &mut self.changes {
            Some(changes) if changes.stamp == buffers.stamp => {
                ranges = changes.take(slots);
                changes.stamp = stamp;
            }
            changes => {
                ranges.extend((slots > 0).then_some(0..slots));
                *changes = Some(Changes {
                    stamp,
                    is_listed: vec![false; slots],
                    triangles: Vec::new(),
                });
            }
        }
        buffers.stamp = stamp;
        self.write_render(buffers, &ranges);
        ranges
            .into_iter()
            .map(|range| 3 * range.start..3 * range.end)
            .collect()
    }

    fn write_render(&self, buffers: &mut RenderBuffers, ranges: &[Range<usize>]) {
        buffers.positions.resize(self.slots::<CornerId>(), [0.0; 3]);
        buffers.normals.resize(self.slots::<CornerId>(), [0.0; 3]);
        let normals = self.normals().map_or(&[][..], |layer| self.values(layer));
        for triangle in ranges.iter().cloned().flatten().map(TriangleId::new) {
            let is_live = self.contains(triangle);
            for corner in triangle.corners() {
                let (mut position, mut normal) = ([0.0; 3], [0.0; 3]);
                if is_live {
                    let at = self.position(self.corner_vertex(corner));
                    position = [0, 1, 2].map(|axis| (at[axis] - buffers.origin[axis]) as f32);
                    let own = normals.get(corner.index()).filter(|&&own| own != [0.0; 3]);
                    normal = own
                        .copied()
                        .unwrap_or_else(|| self.triangle_normal(triangle).map(|x| x as f32));
                }
                (
                    buffers.positions[corner.index()],
                    buffers.normals[corner.index()],
                ) = (position, normal);
            }
        }
        self.copy_ranges(self.tangents(), &mut buffers.tangents, ranges, [0.0; 4]);
        self.copy_ranges(self.colors(), &mut buffers.colors, ranges, [0.0; 4]);
        self.copy_ranges(self.materials(), &mut buffers.materials, ranges, NONE);
        buffers.uvs.resize_with(self.uv_sets().count(), Vec::new);
        for (layer, uvs) in self.uv_sets().zip(&mut buffers.uvs) {
            self.copy_ranges(Some(layer), uvs, ranges, [0.0; 2]);
        }
    }

    fn copy_ranges<K: super::Element, T: Value>(
        &self,
        layer: Option<Layer<K, T>>,
        into: &mut Vec<T>,
        ranges: &[Range<usize>],
        blank: T,
    ) {
        let values = layer.map_or(&[][..], |layer| self.values(layer));
        into.resize(values.len(), blank);
        let each = values.len() / self.slots::<TriangleId>().max(1);
        for range in ranges
            .iter()
            .map(|range| each * range.start..each * range.end)
        {
            into[range.clone()].copy_from_slice(&values[range]);
        }
    }
}
