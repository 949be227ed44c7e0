//! Reading a mesh: its elements, and what lies next to what. Nothing here allocates.

use std::iter::{from_fn, once};

use super::{
    CornerId, Domain, EdgeId, Element, Mesh, MeshError, NONE, REMOVED, TriangleId, VertexId,
};

impl Mesh {
    /// How many vertices there are.
    pub fn vertex_count(&self) -> usize {
        self.count(Domain::Vertex)
    }

    /// How many edges there are.
    pub fn edge_count(&self) -> usize {
        self.count(Domain::Edge)
    }

    /// How many triangles there are.
    pub fn triangle_count(&self) -> usize {
        self.count(Domain::Triangle)
    }

    fn count(&self, domain: Domain) -> usize {
        self.store.slots(domain) - self.store.free[domain as usize].len()
    }

    /// How many edges have only one triangle. Takes constant time.
    pub fn border_edge_count(&self) -> usize {
        2 * self.edge_count() - 3 * self.triangle_count()
    }

    /// Whether every edge has two triangles. Takes constant time.
    pub fn is_closed(&self) -> bool {
        self.border_edge_count() == 0
    }

    /// A bound on the indices of one kind of id, and the length of its bulk slices.
    #[inline]
    pub fn slots<K: Element>(&self) -> usize {
        self.store.slots(K::DOMAIN)
    }

    /// Whether the id names an element that has not been removed.
    #[inline]
    pub fn contains<K: Element>(&self, id: K) -> bool {
        self.store.is_live(K::DOMAIN, id.raw() as usize)
    }

    /// Checks that the mesh contains all of a selection.
    ///
    /// # Errors
    /// Names the first id that it lacks.
    pub fn require<K: Element>(&self, ids: &[K]) -> Result<(), MeshError> {
        match ids.iter().find(|&&id| !self.contains(id)) {
            Some(&id) => Err(MeshError::missing(id)),
            None => Ok(()),
        }
    }

    #[inline]
    pub(super) fn live(&self, domain: Domain) -> impl Iterator<Item = u32> + Clone {
        (0..self.store.slots(domain) as u32)
            .filter(move |&index| self.store.is_live(domain, index as usize))
    }

    /// All vertices, in order of id.
    #[inline]
    pub fn vertices(&self) -> impl Iterator<Item = VertexId> + Clone {
        self.live(Domain::Vertex).map(VertexId)
    }

    /// All edges, in order of id.
    #[inline]
    pub fn edges(&self) -> impl Iterator<Item = EdgeId> + Clone {
        self.live(Domain::Edge).map(EdgeId)
    }

    /// All triangles, in order of id.
    #[inline]
    pub fn triangles(&self) -> impl Iterator<Item = TriangleId> + Clone {
        self.live(Domain::Triangle).map(TriangleId)
    }

    /// All corners, in order of id.
    #[inline]
    pub fn corners(&self) -> impl Iterator<Item = CornerId> + Clone {
        self.live(Domain::Corner).map(CornerId)
    }

    /// Where a vertex is, in metres.
    #[inline]
    pub fn position(&self, vertex: VertexId) -> [f64; 3] {
        self.store.positions[vertex.index()]
    }

    /// All positions, by vertex index. The slots of removed vertices hold stale values.
    #[inline]
    pub fn positions(&self) -> &[[f64; 3]] {
        &self.store.positions
    }

    /// The vertex at a corner, where its half-edge starts.
    #[inline]
    pub fn corner_vertex(&self, corner: CornerId) -> VertexId {
        VertexId(self.store.corner_vertex[corner.index()])
    }

    /// The edge from a corner to the next one.
    #[inline]
    pub fn corner_edge(&self, corner: CornerId) -> EdgeId {
        EdgeId(self.store.corner_edge[corner.index()])
    }

    /// The half-edge that runs the other way along the same edge; `None` on a border.
    #[inline]
    pub fn opposite(&self, corner: CornerId) -> Option<CornerId> {
        let at = self.corner_edge(corner).index() * 2;
        let sides = &self.store.edge_corners[at..at + 2];
        let other = sides[0] ^ sides[1] ^ corner.0;
        (other != NONE).then_some(CornerId(other))
    }

    /// The next corner counter-clockwise round the same vertex; `None` at a border.
    #[inline]
    pub fn swing(&self, corner: CornerId) -> Option<CornerId> {
        self.opposite(corner.previous())
    }

    /// The next corner clockwise round the same vertex; `None` at a border.
    #[inline]
    pub fn swing_back(&self, corner: CornerId) -> Option<CornerId> {
        self.opposite(corner).map(CornerId::next)
    }

    /// The corners of the fan that holds this one, counter-clockwise. An open fan starts at the
    /// corner whose half-edge is on the border, and a closed one at the given corner.
    pub fn fan(&self, corner: CornerId) -> impl Iterator<Item = CornerId> + Clone {
        let mut first = corner;
        while let Some(before) = self.swing_back(first) {
            first = before;
            if first == corner {
                break;
            }
        }
        std::iter::successors(Some(first), move |&at| {
            self.swing(at).filter(|&next| next != first)
        })
    }

    /// A triangle's vertices, in the order of its corners.
    #[inline]
    pub fn triangle_vertices(&self, triangle: TriangleId) -> [VertexId; 3] {
        let [a, b, c] = self.store.corner_vertex.as_chunks().0[triangle.index()];
        [VertexId(a), VertexId(b), VertexId(c)]
    }

    /// The positions of a triangle's corners.
    #[inline]
    pub fn triangle_positions(&self, triangle: TriangleId) -> [[f64; 3]; 3] {
        let [a, b, c] = self.triangle_vertices(triangle);
        [self.position(a), self.position(b), self.position(c)]
    }

    /// A triangle's edges. Edge `i` runs from corner `i` to the next.
    #[inline]
    pub fn triangle_edges(&self, triangle: TriangleId) -> [EdgeId; 3] {
        triangle.corners().map(|corner| self.corner_edge(corner))
    }

    /// The triangle across each of a triangle's edges.
    #[inline]
    pub fn triangle_neighbors(&self, triangle: TriangleId) -> [Option<TriangleId>; 3] {
        triangle
            .corners()
            .map(|corner| self.opposite(corner).map(CornerId::triangle))
    }

    /// An edge's half-edges. A border has only the first.
    #[inline]
    pub fn edge_corners(&self, edge: EdgeId) -> (CornerId, Option<CornerId>) {
        let [first, second] = self.store.edge_corners.as_chunks().0[edge.index()];
        (
            CornerId(first),
            (second != NONE).then_some(CornerId(second)),
        )
    }

    /// An edge's ends, in the direction of its first half-edge.
    #[inline]
    pub fn edge_vertices(&self, edge: EdgeId) -> [VertexId; 2] {
        let (corner, _) = self.edge_corners(edge);
        [
            self.corner_vertex(corner),
            self.corner_vertex(corner.next()),
        ]
    }

    /// An edge's triangles. A border has only the first.
    #[inline]
    pub fn edge_triangles(&self, edge: EdgeId) -> (TriangleId, Option<TriangleId>) {
        let (first, second) = self.edge_corners(edge);
        (first.triangle(), second.map(CornerId::triangle))
    }

    /// Whether an edge has only one triangle.
    #[inline]
    pub fn is_border(&self, edge: EdgeId) -> bool {
        self.edge_corners(edge).1.is_none()
    }

    /// Whether a border edge ends at the vertex.
    pub fn is_border_vertex(&self, vertex: VertexId) -> bool {
        self.corners_at(vertex)
            .any(|corner| self.opposite(corner).is_none())
    }

    /// Whether no triangle uses the vertex.
    #[inline]
    pub fn is_isolated(&self, vertex: VertexId) -> bool {
        self.store.first_corner[vertex.index()] >= REMOVED
    }

    /// Whether the triangles at the vertex form more than one fan.
    pub fn is_bow_tie(&self, vertex: VertexId) -> bool {
        let mut corners = self.corners_at(vertex);
        corners
            .next()
            .is_some_and(|first| self.fan(first).count() != 1 + corners.count())
    }

    /// All corners at a vertex, in no geometric order; [`fan`](Self::fan) has one.
    #[inline]
    pub fn corners_at(&self, vertex: VertexId) -> impl Iterator<Item = CornerId> + Clone {
        let mut next = self.store.first_corner[vertex.index()];
        from_fn(move || {
            let corner = next;
            next = *self.store.corner_link.get(corner as usize)?;
            Some(CornerId(corner))
        })
    }

    /// All triangles at a vertex.
    #[inline]
    pub fn triangles_at(&self, vertex: VertexId) -> impl Iterator<Item = TriangleId> + Clone {
        self.corners_at(vertex).map(CornerId::triangle)
    }

    /// All edges at a vertex, each once.
    #[inline]
    pub fn edges_at(&self, vertex: VertexId) -> impl Iterator<Item = EdgeId> + Clone {
        self.corners_at(vertex).flat_map(|corner| {
            let arriving = self.corner_edge(corner.previous());
            once(self.corner_edge(corner)).chain(self.is_border(arriving).then_some(arriving))
        })
    }

    /// All vertices that share an edge with this one, in the order of [`edges_at`](Self::edges_at).
    #[inline]
    pub fn neighbors(&self, vertex: VertexId) -> impl Iterator<Item = VertexId> + Clone {
        self.corners_at(vertex).flat_map(|corner| {
            let open = self.swing(corner).is_none();
            once(self.corner_vertex(corner.next()))
                .chain(open.then(|| self.corner_vertex(corner.previous())))
        })
    }

    /// The half-edge that runs from one vertex to another. Costs the lower of their valences.
    #[inline]
    pub fn find_corner(&self, from: VertexId, to: VertexId) -> Option<CornerId> {
        self.corners_at(from)
            .zip(self.corners_at(to))
            .find_map(|(leaving, arriving)| {
                if self.corner_vertex(leaving.next()) == to {
                    return Some(leaving);
                }
                Some(arriving.previous()).filter(|&corner| self.corner_vertex(corner) == from)
            })
    }

    /// The edge between two vertices.
    #[inline]
    pub fn find_edge(&self, a: VertexId, b: VertexId) -> Option<EdgeId> {
        let corner = self.find_corner(a, b).or_else(|| self.find_corner(b, a))?;
        Some(self.corner_edge(corner))
    }
}
