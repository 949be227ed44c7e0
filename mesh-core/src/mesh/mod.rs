//! The editable [`Mesh`], its ids, attribute layers, transactions and spatial queries.
//!
//! ```
//! use openacre_mesh_core::{Mesh, MeshError};
//!
//! let square = [[0.0, 0.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 1.0], [1.0, 0.0, 0.0]];
//! let mut mesh = Mesh::from_arrays(&square, &[[0, 1, 2], [0, 2, 3]])?;
//! let diagonal = mesh.edges().find(|&edge| !mesh.is_border(edge)).unwrap();
//!
//! let before = mesh.begin();
//! let peak = mesh.split_edge(diagonal, 0.5)?;
//! mesh.set_position(peak, [0.5, 2.0, 0.5]);
//! let hit = mesh.raycast([0.5, 5.0, 0.5], [0.0, -1.0, 0.0], f64::INFINITY).unwrap();
//! assert_eq!(hit.distance, 3.0);
//!
//! mesh.rollback(before);
//! assert_eq!((mesh.triangle_count(), mesh.area()), (2, 1.0));
//! # Ok::<(), MeshError>(())
//! ```

mod adjacency;
mod blend;
mod build;
mod bvh;
mod bytes;
mod compact;
mod convention;
mod edit;
mod error;
mod ids;
mod indexed;
mod journal;
mod layers;
mod measure;
mod queries;
mod render;
mod standard_layers;
mod stitch;
mod store;
mod transform;
mod validate;

pub use blend::Saved;
pub use build::BuildReport;
pub use compact::IdMaps;
pub use convention::{Axis, Convention};
pub use error::MeshError;
pub use ids::{CornerId, Domain, EdgeId, Element, TriangleId, VertexId};
pub use journal::Checkpoint;
pub use layers::{Blend, Layer, LayerInfo, Scalar, Value};
pub use queries::Hit;
pub use render::RenderBuffers;

/// "No element" in the tables.
const NONE: u32 = u32::MAX;
/// In place of a vertex's first corner: the vertex has been removed.
const REMOVED: u32 = u32::MAX - 1;

/// An editable triangle mesh with adjacency, attribute layers, undo and a BVH.
///
/// Front faces wind counter-clockwise. An edge has one triangle, or two that run along it in
/// opposite directions, and two vertices share at most one edge. A vertex may have no triangle, or
/// several fans of them (a bow tie).
///
/// An id stays the same until its element is removed, and may then be given to a new one. Edits
/// that can fail check their ids. Plain accessors index like slices: they may panic on an id that
/// the mesh does not [contain](Self::contains).
///
/// Two meshes are equal if they have the same ids, adjacency, free lists and values. A clone has no
/// open transaction.
#[derive(Default)]
pub struct Mesh {
    store: store::Store,
    journal: journal::Journal,
    index: bvh::LazyBvh,
    convention: Convention,
    /// `None` until render buffers are filled, and again once everything has changed.
    changes: Option<render::Changes>,
}

const _: () = {
    const fn is_shared_between_threads<T: Send + Sync>() {}
    is_shared_between_threads::<Mesh>();
};

impl Mesh {
    /// The most triangles, and the most vertices, that a mesh can be built from.
    pub const MAX_ELEMENTS: usize = crate::IndexedMesh::MAX_ELEMENTS;

    /// A mesh with no elements and no layers.
    pub fn new() -> Self {
        Self::default()
    }

    fn of(store: store::Store) -> Self {
        Self {
            store,
            ..Self::default()
        }
    }

    /// Tells what is derived from the mesh that a triangle's shape has changed.
    #[inline]
    fn touch(&mut self, triangle: u32) {
        self.index.touch_triangle(triangle);
        self.touch_values(triangle);
    }

    #[inline]
    fn touch_values(&mut self, triangle: u32) {
        if let Some(changes) = &mut self.changes {
            changes.note(triangle);
        }
    }

    fn touch_all(&mut self) {
        self.index = bvh::LazyBvh::default();
        self.touch_all_values();
    }

    fn touch_all_values(&mut self) {
        self.changes = None;
    }

    fn is_watched(&mut self) -> bool {
        self.changes.is_some() || self.index.is_built_mut()
    }
}

impl Clone for Mesh {
    fn clone(&self) -> Self {
        Self {
            index: self.index.clone(),
            convention: self.convention,
            ..Self::of(self.store.clone())
        }
    }
}

impl PartialEq for Mesh {
    fn eq(&self, other: &Self) -> bool {
        self.store == other.store && self.convention == other.convention
    }
}

impl std::fmt::Debug for Mesh {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let layers: Vec<_> = self.layers().map(|layer| layer.name).collect();
        f.debug_struct("Mesh")
            .field("vertices", &self.vertex_count())
            .field("edges", &self.edge_count())
            .field("triangles", &self.triangle_count())
            .field("layers", &layers)
            .finish()
    }
}
