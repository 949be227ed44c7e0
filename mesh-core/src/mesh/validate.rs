//! The checker of a mesh's rules. It trusts no table, so it also vets stored bytes.

use super::{CornerId, Domain, EdgeId, Mesh, MeshError, NONE, Scalar, VertexId};

impl Mesh {
    /// Checks adjacency, free lists and that every number is finite. Bow ties, unused vertices and
    /// triangles with no area are allowed.
    ///
    /// # Errors
    /// Names the first element that is broken.
    pub fn validate(&self) -> Result<(), MeshError> {
        self.validate_free_lists()?;
        self.validate_corners()?;
        self.validate_edges()?;
        self.validate_vertices()?;
        self.validate_layers()
    }

    /// As [`validate`](Self::validate), and also refuses bow ties.
    ///
    /// # Errors
    /// Names the first element that is broken, or else the first bow tie.
    pub fn validate_manifold(&self) -> Result<(), MeshError> {
        self.validate()?;
        match self.vertices().find(|&vertex| self.is_bow_tie(vertex)) {
            Some(vertex) => Err(MeshError::broken(
                vertex,
                "its triangles form more than one fan",
            )),
            None => Ok(()),
        }
    }

    fn validate_free_lists(&self) -> Result<(), MeshError> {
        for (free, domain) in self.store.free.iter().zip(Domain::ALL) {
            let broken = |index, cause| {
                Err(MeshError::Broken {
                    domain,
                    index,
                    cause,
                })
            };
            let mut known: Vec<bool> = (0..self.store.slots(domain))
                .map(|at| self.store.is_live(domain, at))
                .collect();
            for &index in free {
                match known.get_mut(index as usize) {
                    Some(known @ false) => *known = true,
                    _ => return broken(index, "it is wrongly on the free list"),
                }
            }
            if let Some(index) = known.iter().position(|known| !known) {
                return broken(index as u32, "it is removed, but not on the free list");
            }
        }
        Ok(())
    }

    fn validate_corners(&self) -> Result<(), MeshError> {
        for corner in self.corners() {
            let (vertex, edge) = (self.corner_vertex(corner), self.corner_edge(corner));
            let cause = if !self.contains(vertex) || !self.contains(corner.next()) {
                "it uses a vertex that does not exist"
            } else if vertex == self.corner_vertex(corner.next()) {
                "it uses a vertex twice"
            } else if !self.contains(edge)
                || !self.store.edge_corners[edge.index() * 2..][..2].contains(&corner.0)
            {
                "one of its edges does not list it"
            } else {
                continue;
            };
            return Err(MeshError::broken(corner.triangle(), cause));
        }
        Ok(())
    }

    fn validate_edges(&self) -> Result<(), MeshError> {
        let owns = |edge: EdgeId, corner| self.contains(corner) && self.corner_edge(corner) == edge;
        let ends = |corner: CornerId| {
            (
                self.corner_vertex(corner),
                self.corner_vertex(corner.next()),
            )
        };
        for edge in self.edges() {
            let (first, second) = self.edge_corners(edge);
            if !owns(edge, first) || second.is_some_and(|second| !owns(edge, second)) {
                return Err(MeshError::broken(
                    edge,
                    "it lists a triangle that does not use it",
                ));
            }
            let (from, to) = ends(first);
            if second.is_some_and(|second| ends(second) != (to, from)) {
                return Err(MeshError::broken(
                    edge,
                    "its triangles do not run along it in opposite directions",
                ));
            }
        }
        Ok(())
    }

    fn validate_vertices(&self) -> Result<(), MeshError> {
        let mut listed = vec![false; self.slots::<CornerId>()];
        let mut last_neighbor_of = vec![NONE; self.slots::<VertexId>()];
        for vertex in self.vertices() {
            let broken = |cause| Err(MeshError::broken(vertex, cause));
            if !self.position(vertex).iter().all(|x| x.is_finite()) {
                return broken("its position is not finite");
            }
            let mut corner = self.store.first_corner[vertex.index()];
            while corner != NONE {
                if self.store.corner_vertex.get(corner as usize) != Some(&vertex.0)
                    || std::mem::replace(&mut listed[corner as usize], true)
                {
                    return broken("its list of corners is damaged");
                }
                corner = self.store.corner_link[corner as usize];
            }
            for neighbor in self.neighbors(vertex) {
                if std::mem::replace(&mut last_neighbor_of[neighbor.index()], vertex.0) == vertex.0
                {
                    return broken("it has two edges to the same vertex");
                }
            }
        }
        match self.corners().find(|corner| !listed[corner.index()]) {
            Some(corner) => Err(MeshError::broken(corner, "its vertex does not list it")),
            None => Ok(()),
        }
    }

    fn validate_layers(&self) -> Result<(), MeshError> {
        for layer in self.layers().filter(|layer| layer.scalar == Scalar::F32) {
            for (at, &bits) in layer.words.iter().enumerate() {
                if !f32::from_bits(bits).is_finite()
                    && self.store.is_live(layer.domain, at / layer.width)
                {
                    let cause = format!(
                        "the value of {} {} is not finite",
                        layer.domain,
                        at / layer.width
                    );
                    return Err(MeshError::layer(layer.domain, layer.name, cause));
                }
            }
        }
        Ok(())
    }
}
