//! The primitives that change topology. Each carries every layer, and changes nothing if it fails.

use glam::DVec3;

use super::store::Table;
use super::{CornerId, Domain, EdgeId, Mesh, MeshError, NONE, TriangleId, VertexId};

impl Mesh {
    /// Adds a vertex with no triangles and default values.
    #[inline]
    pub fn add_vertex(&mut self, position: [f64; 3]) -> VertexId {
        let vertex = VertexId(self.allocate(Domain::Vertex));
        self.write(Table::FirstCorner, vertex.0, NONE);
        self.set_position(vertex, position);
        vertex
    }

    /// Removes a vertex that no triangle uses.
    ///
    /// # Errors
    /// If the vertex is not in the mesh, or a triangle uses it.
    pub fn remove_vertex(&mut self, vertex: VertexId) -> Result<(), MeshError> {
        self.require(&[vertex])?;
        if !self.is_isolated(vertex) {
            return Err(MeshError::refused(vertex, "a triangle still uses it"));
        }
        self.free(Domain::Vertex, vertex.0);
        Ok(())
    }

    /// Adds a triangle with default values, and joins it to its neighbours.
    ///
    /// # Errors
    /// If a vertex is missing or repeated, or another triangle runs along one of its edges in the same
    /// direction.
    pub fn add_triangle(&mut self, vertices: [VertexId; 3]) -> Result<TriangleId, MeshError> {
        self.require(&vertices)?;
        let mut opposites = [None; 3];
        for place in 0..3 {
            let (from, to) = (vertices[place], vertices[(place + 1) % 3]);
            if from == to {
                return Err(MeshError::refused(from, "the new triangle uses it twice"));
            }
            opposites[place] = self.find_corner(to, from);
            let same_way = match opposites[place] {
                Some(opposite) => self.opposite(opposite),
                None => self.find_corner(from, to),
            };
            if let Some(corner) = same_way {
                let cause = "it already has a triangle on the new triangle's side";
                return Err(MeshError::refused(self.corner_edge(corner), cause));
            }
        }
        let corners = self.new_triangle(vertices);
        for (corner, opposite) in corners.into_iter().zip(opposites) {
            match opposite {
                Some(opposite) => self.pair(self.corner_edge(opposite), opposite, Some(corner)),
                None => drop(self.new_edge(corner, None)),
            }
        }
        Ok(corners[0].triangle())
    }

    /// Removes a triangle, and the edges that only it had. Its vertices stay.
    ///
    /// # Errors
    /// If the triangle is not in the mesh.
    pub fn remove_triangle(&mut self, triangle: TriangleId) -> Result<(), MeshError> {
        self.require(&[triangle])?;
        for corner in triangle.corners() {
            let edge = self.corner_edge(corner);
            match self.opposite(corner) {
                Some(opposite) => self.pair(edge, opposite, None),
                None => self.free(Domain::Edge, edge.0),
            }
            self.unlink(corner);
        }
        self.free(Domain::Triangle, triangle.0);
        Ok(())
    }

    /// Removes triangles, and the edges and vertices that only they had. Repeats are ignored.
    ///
    /// # Errors
    /// If one of them is not in the mesh.
    pub fn remove_triangles(&mut self, triangles: &[TriangleId]) -> Result<(), MeshError> {
        self.require(triangles)?;
        for &triangle in triangles {
            if self.contains(triangle) {
                let vertices = self.triangle_vertices(triangle);
                self.remove_triangle(triangle)?;
                for vertex in vertices {
                    if self.is_isolated(vertex) {
                        self.free(Domain::Vertex, vertex.0);
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds a vertex on an edge, the share `t` of the way from its first
    /// [vertex](Self::edge_vertices) to its second. The edge keeps its id on the first one's side.
    ///
    /// # Errors
    /// If `t` is not from 0 to 1, or the edge's two triangles have the same vertices.
    pub fn split_edge(&mut self, edge: EdgeId, t: f64) -> Result<VertexId, MeshError> {
        self.require(&[edge])?;
        check_share(edge, t)?;
        let (first, second) = self.edge_corners(edge);
        self.check_not_folded(first)?;
        let [a, b] = self.edge_vertices(edge);
        let middle = self.add_vertex(self.point_between(a, b, t));
        self.blend_values(middle, &[(a, 1.0 - t), (b, t)]);
        let onward = self.split_side(first, middle, [1.0 - t, t]);
        let back = second.map(|second| self.split_side(second, middle, [t, 1.0 - t]));
        self.pair(edge, first, back);
        let rest = self.new_edge(onward, second);
        self.copy_values(rest, edge);
        Ok(middle)
    }

    /// Ends a half-edge at `middle`, and returns the one that goes on from there, with no edge.
    fn split_side(&mut self, start: CornerId, middle: VertexId, weights: [f64; 2]) -> CornerId {
        let (end, apex) = (start.next(), start.previous());
        let new = self.new_triangle([middle, self.corner_vertex(end), self.corner_vertex(apex)]);
        self.copy_values(new[0].triangle(), start.triangle());
        self.blend_values(new[0], &[(start, weights[0]), (end, weights[1])]);
        self.copy_values(new[1], end);
        self.copy_values(new[2], apex);
        self.copy_values(end, new[0]);
        self.relink(end, middle);
        self.hand_over(end, new[1]);
        self.new_edge(end, Some(new[2]));
        new[0]
    }

    /// Adds a vertex inside a triangle, at barycentric `weights` of its corners that sum to 1.
    ///
    /// # Errors
    /// If a weight is negative, or they do not sum to 1.
    pub fn split_triangle(
        &mut self,
        triangle: TriangleId,
        weights: [f64; 3],
    ) -> Result<VertexId, MeshError> {
        self.require(&[triangle])?;
        if !(weights.iter().all(|&weight| weight >= 0.0)
            && (weights.iter().sum::<f64>() - 1.0).abs() < 1e-6)
        {
            return Err(MeshError::refused(
                triangle,
                "the weights must be 0 or more and sum to 1",
            ));
        }
        let (old, [a, b, c]) = (triangle.corners(), self.triangle_vertices(triangle));
        let [pa, pb, pc] = self.triangle_positions(triangle).map(DVec3::from);
        let middle = self.add_vertex((pa + (pb - pa) * weights[1] + (pc - pa) * weights[2]).into());
        self.blend_values(middle, &[(a, weights[0]), (b, weights[1]), (c, weights[2])]);
        let new = [
            self.new_triangle([b, c, middle]),
            self.new_triangle([c, a, middle]),
        ];
        for (corners, side) in new.into_iter().zip([old[1], old[2]]) {
            self.copy_values(corners[0].triangle(), triangle);
            self.copy_values(corners[0], side);
            self.copy_values(corners[1], side.next());
            self.blend_values(
                corners[2],
                &[0, 1, 2].map(|place| (old[place], weights[place])),
            );
            self.hand_over(side, corners[0]);
        }
        self.copy_values(old[2], new[0][2]);
        self.relink(old[2], middle);
        self.new_edge(old[1], Some(new[0][2]));
        self.new_edge(new[0][1], Some(new[1][2]));
        self.new_edge(new[1][1], Some(old[2]));
        Ok(middle)
    }

    /// Turns an edge so that it joins the other two vertices of its triangles. All ids stay.
    /// Flipping a [seam](Self::is_seam) mixes the values of its two sides.
    ///
    /// # Errors
    /// If it is a border, or the other two vertices are one, or share an edge already.
    pub fn flip_edge(&mut self, edge: EdgeId) -> Result<(), MeshError> {
        self.require(&[edge])?;
        let (first, Some(second)) = self.edge_corners(edge) else {
            return Err(MeshError::refused(edge, "a border cannot be flipped"));
        };
        self.check_not_folded(first)?;
        let [left, right] = [first, second].map(|side| self.corner_vertex(side.previous()));
        if self.find_edge(left, right).is_some() {
            let cause = "flipping it would join two vertices that already share an edge";
            return Err(MeshError::refused(edge, cause));
        }
        for (side, other, apex) in [(first, second, right), (second, first, left)] {
            self.copy_values(side.next(), other.previous());
            self.relink(side.next(), apex);
            self.hand_over(other.next(), side);
        }
        self.pair(edge, first.next(), Some(second.next()));
        Ok(())
    }

    /// Whether collapsing the edge would keep the topology, by the link condition (Dey,
    /// Edelsbrunner, Guha and Nekhayev, "Topology Preserving Edge Contraction", 1999).
    fn check_collapse(&self, edge: EdgeId) -> Result<(), MeshError> {
        self.require(&[edge])?;
        let refuse = |cause| Err(MeshError::refused(edge, cause));
        let ((first, second), [a, b]) = (self.edge_corners(edge), self.edge_vertices(edge));
        self.check_not_folded(first)?;
        let apex = |side: CornerId| self.corner_vertex(side.previous());
        let (left, right) = (apex(first), second.map(apex));
        let third = |vertex| vertex != left && Some(vertex) != right && vertex != b;
        if self
            .neighbors(a)
            .any(|vertex| third(vertex) && self.find_edge(vertex, b).is_some())
        {
            return refuse("collapsing it would pinch the surface");
        }
        let Some(right) = right else {
            return match self
                .opposite(first.next())
                .or(self.opposite(first.previous()))
            {
                Some(_) => Ok(()),
                None => refuse("collapsing it would remove a whole part"),
            };
        };
        if self.is_border_vertex(a) && self.is_border_vertex(b) {
            return refuse("collapsing it would join two borders");
        }
        let has = |from, to, third| {
            self.find_corner(from, to)
                .is_some_and(|side| apex(side) == third)
        };
        if has(left, right, a) && has(right, left, b) {
            return refuse("collapsing it would flatten a tetrahedron");
        }
        Ok(())
    }

    /// Merges an edge's ends into `keep`, which moves the share `t` of the way to the other end.
    /// Each side of a seam along the edge is blended on its own.
    ///
    /// # Errors
    /// If `keep` is not one of its ends, `t` is not from 0 to 1, or the topology would change.
    pub fn collapse_edge(&mut self, edge: EdgeId, keep: VertexId, t: f64) -> Result<(), MeshError> {
        self.check_collapse(edge)?;
        check_share(edge, t)?;
        let gone = match self.edge_vertices(edge) {
            [a, b] if a == keep => b,
            [a, b] if b == keep => a,
            _ => {
                return Err(MeshError::refused(
                    keep,
                    "it is not an end of the edge to collapse",
                ));
            }
        };
        self.merge_corner_values(edge, keep, gone, t);
        if t != 0.0 {
            self.blend_values(keep, &[(keep, 1.0 - t), (gone, t)]);
            self.set_position(keep, self.point_between(keep, gone, t));
        }
        let (first, second) = self.edge_corners(edge);
        for side in [Some(first), second].into_iter().flatten() {
            let [stays, goes] = if self.corner_vertex(side) == keep {
                [side.previous(), side.next()]
            } else {
                [side.next(), side.previous()]
            };
            let (stay_edge, go_edge) = (self.corner_edge(stays), self.corner_edge(goes));
            let mut outer = [self.opposite(stays), self.opposite(goes)]
                .into_iter()
                .flatten();
            if let Some(corner) = outer.next() {
                self.pair(stay_edge, corner, outer.next());
            }
            self.free(Domain::Edge, go_edge.0);
            side.triangle()
                .corners()
                .into_iter()
                .for_each(|corner| self.unlink(corner));
            self.free(Domain::Triangle, side.triangle().0);
        }
        self.free(Domain::Edge, edge.0);
        while !self.is_isolated(gone) {
            self.relink(CornerId(self.store.first_corner[gone.index()]), keep);
        }
        self.free(Domain::Vertex, gone.0);
        Ok(())
    }

    /// Gives each fan of a bow tie a vertex of its own. Returns how many vertices that adds.
    ///
    /// # Errors
    /// If the vertex is not in the mesh.
    pub fn split_bow_tie(&mut self, vertex: VertexId) -> Result<usize, MeshError> {
        self.require(&[vertex])?;
        let mut added = 0;
        while self.is_bow_tie(vertex) {
            let fan: Vec<_> = self
                .fan(CornerId(self.store.first_corner[vertex.index()]))
                .collect();
            let twin = self.add_vertex(self.position(vertex));
            self.copy_values(twin, vertex);
            fan.into_iter().for_each(|corner| self.relink(corner, twin));
            added += 1;
        }
        Ok(added)
    }

    /// Reverses the winding of every triangle, by swapping its last two corners with their values.
    /// Vertex, edge and triangle ids stay. Normals are not turned round.
    pub fn reverse_winding(&mut self) {
        let mut store = if self.journal.is_open() {
            self.store.clone()
        } else {
            std::mem::take(&mut self.store)
        };
        let moved = |corner: &mut u32, places: [u32; 3]| {
            if *corner < super::REMOVED {
                *corner = *corner / 3 * 3 + places[*corner as usize % 3];
            }
        };
        for corner in store.first_corner.iter_mut().chain(&mut store.corner_link) {
            moved(corner, [0, 2, 1]);
        }
        store
            .edge_corners
            .iter_mut()
            .for_each(|corner| moved(corner, [2, 1, 0]));
        store
            .corner_vertex
            .chunks_exact_mut(3)
            .for_each(|of| of.swap(1, 2));
        store
            .corner_link
            .chunks_exact_mut(3)
            .for_each(|of| of.swap(1, 2));
        store
            .corner_edge
            .chunks_exact_mut(3)
            .for_each(|of| of.swap(0, 2));
        for column in &mut store.columns[Domain::Corner as usize] {
            let width = column.width();
            for rows in column.words.chunks_exact_mut(3 * width.max(1)) {
                rows[width..].rotate_left(width);
            }
        }
        self.replace(Self::of(store));
    }

    fn point_between(&self, a: VertexId, b: VertexId, t: f64) -> [f64; 3] {
        let (a, b) = (DVec3::from(self.position(a)), DVec3::from(self.position(b)));
        // Exact at both ends, and in any coordinate that the two share.
        if t < 0.5 {
            a + (b - a) * t
        } else {
            b + (a - b) * (1.0 - t)
        }
        .into()
    }

    fn check_not_folded(&self, side: CornerId) -> Result<(), MeshError> {
        let apex = |side: CornerId| self.corner_vertex(side.previous());
        if self.opposite(side).map(apex) == Some(apex(side)) {
            let cause = "its two triangles lie back to back on the same three vertices";
            return Err(MeshError::refused(self.corner_edge(side), cause));
        }
        Ok(())
    }
}

fn check_share(edge: EdgeId, t: f64) -> Result<(), MeshError> {
    if (0.0..=1.0).contains(&t) {
        Ok(())
    } else {
        Err(MeshError::refused(
            edge,
            "the share along it must be from 0 to 1",
        ))
    }
}
