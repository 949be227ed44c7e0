//! The steps that edits are made of. Each leaves the mesh broken until the edit is complete.

use super::store::Table;
use super::{CornerId, Domain, EdgeId, Mesh, NONE, VertexId};

impl Mesh {
    /// Puts a corner that is in no vertex's list at a vertex.
    #[inline]
    pub(super) fn link(&mut self, corner: CornerId, vertex: VertexId) {
        self.write(Table::CornerVertex, corner.0, vertex.0);
        self.write(
            Table::CornerLink,
            corner.0,
            self.store.first_corner[vertex.index()],
        );
        self.write(Table::FirstCorner, vertex.0, corner.0);
    }

    #[inline]
    pub(super) fn unlink(&mut self, corner: CornerId) {
        let (vertex, links) = (self.corner_vertex(corner), &self.store.corner_link);
        let after = links[corner.index()];
        let mut before = self.store.first_corner[vertex.index()];
        if before == corner.0 {
            return self.write(Table::FirstCorner, vertex.0, after);
        }
        while links[before as usize] != corner.0 {
            before = links[before as usize];
        }
        self.write(Table::CornerLink, before, after);
    }

    #[inline]
    pub(super) fn relink(&mut self, corner: CornerId, vertex: VertexId) {
        self.unlink(corner);
        self.link(corner, vertex);
    }

    /// The corners of a new triangle that has no edges yet.
    #[inline]
    pub(super) fn new_triangle(&mut self, vertices: [VertexId; 3]) -> [CornerId; 3] {
        let corners = super::TriangleId(self.allocate(Domain::Triangle)).corners();
        (0..3).for_each(|place| self.link(corners[place], vertices[place]));
        corners
    }

    /// Makes these the half-edges of an edge.
    #[inline]
    pub(super) fn pair(&mut self, edge: EdgeId, first: CornerId, second: Option<CornerId>) {
        self.write(Table::EdgeCorners, edge.0 * 2, first.0);
        self.write(
            Table::EdgeCorners,
            edge.0 * 2 + 1,
            second.map_or(NONE, |corner| corner.0),
        );
        self.write(Table::CornerEdge, first.0, edge.0);
        if let Some(second) = second {
            self.write(Table::CornerEdge, second.0, edge.0);
        }
    }

    #[inline]
    pub(super) fn new_edge(&mut self, first: CornerId, second: Option<CornerId>) -> EdgeId {
        let edge = EdgeId(self.allocate(Domain::Edge));
        self.pair(edge, first, second);
        edge
    }

    /// Gives one half-edge's place on its edge to another.
    #[inline]
    pub(super) fn hand_over(&mut self, old: CornerId, new: CornerId) {
        let edge = self.corner_edge(old);
        let side = u32::from(self.edge_corners(edge).0 != old);
        self.write(Table::EdgeCorners, edge.0 * 2 + side, new.0);
        self.write(Table::CornerEdge, new.0, edge.0);
    }
}
