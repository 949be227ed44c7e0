//! A selection that follows the edits made within it, and the edits that local operators share.

use fixedbitset::FixedBitSet;
use glam::DVec3;

use crate::patch::{along, area_normal, corner_point, point, triangles_of};
use crate::{CornerId, EdgeId, Error, Mesh, TriangleId, VertexId};

pub(crate) struct Region {
    triangles: FixedBitSet,
}

impl Region {
    pub(crate) fn new(mesh: &Mesh, selection: Option<&[TriangleId]>) -> Result<Self, Error> {
        let mut triangles = FixedBitSet::with_capacity(mesh.slots::<TriangleId>());
        triangles.extend(triangles_of(mesh, selection)?.iter().map(|it| it.index()));
        Ok(Self { triangles })
    }

    /// In order of id.
    pub(crate) fn triangles(&self) -> Vec<TriangleId> {
        self.triangles.ones().map(TriangleId::new).collect()
    }

    /// Those of its triangles, in order of id.
    pub(crate) fn edges(&self, mesh: &Mesh) -> Vec<EdgeId> {
        let of = |corner| mesh.corner_edge(corner).index();
        Vec::from_iter(
            self.at_corners(mesh.slots::<EdgeId>(), of)
                .ones()
                .map(EdgeId::new),
        )
    }

    /// Those of its triangles, in order of id.
    pub(crate) fn vertices(&self, mesh: &Mesh) -> Vec<VertexId> {
        let of = |corner| mesh.corner_vertex(corner).index();
        Vec::from_iter(
            self.at_corners(mesh.slots::<VertexId>(), of)
                .ones()
                .map(VertexId::new),
        )
    }

    fn at_corners(&self, slots: usize, of: impl Fn(CornerId) -> usize) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(slots);
        for triangle in self.triangles.ones() {
            for corner in TriangleId::new(triangle).corners() {
                found.insert(of(corner));
            }
        }
        found
    }

    pub(crate) fn contains(&self, triangle: TriangleId) -> bool {
        self.triangles.contains(triangle.index())
    }

    /// Whether the region has every triangle at a vertex.
    pub(crate) fn surrounds(&self, mesh: &Mesh, vertex: VertexId) -> bool {
        mesh.triangles_at(vertex).all(|at| self.contains(at))
    }

    pub(crate) fn forget(&mut self, triangle: TriangleId) {
        if self.contains(triangle) {
            self.triangles.remove(triangle.index());
        }
    }

    /// Halves an edge.
    pub(crate) fn split(&mut self, mesh: &mut Mesh, edge: EdgeId) -> Result<VertexId, Error> {
        let (first, second) = mesh.edge_corners(edge);
        let middle = mesh.split_edge(edge, 0.5)?;
        for side in [Some(first), second].into_iter().flatten() {
            if self.contains(side.triangle()) {
                self.triangles
                    .extend(mesh.opposite(side.next()).map(|it| it.triangle().index()));
            }
        }
        Ok(middle)
    }

    /// Refuses a length that would make too many triangles, or that the coordinates cannot hold.
    /// Edges up to `longest` are not split.
    pub(crate) fn check_edge_length(
        &self,
        mesh: &Mesh,
        name: &'static str,
        length: f64,
        longest: f64,
    ) -> Result<(), Error> {
        Error::check_setting(length > 0.0 && length.is_finite(), name, length, "above 0")?;
        let triangles = self.triangles();
        let added = |&at: &TriangleId| {
            let sides = at.corners().map(|side| along(mesh, side).length());
            if sides.iter().all(|&side| side <= longest) {
                return 0.0;
            }
            (6.0 * mesh.triangle_area(at) / length + sides.iter().sum::<f64>()) / length - 1.0
        };
        Error::check_growth(mesh.triangle_count(), triangles.iter().map(added).sum())?;
        let reach = self
            .vertices(mesh)
            .into_iter()
            .map(|at| point(mesh, at).abs().max_element());
        let fits = length > 1e-12 * reach.fold(0.0, f64::max);
        Error::check_setting(
            fits,
            name,
            length,
            "well above the rounding of the mesh's coordinates",
        )
    }
}

/// As [`Mesh::transaction`]. With no selection it edits a copy instead, which costs far less than a
/// journal of every step.
pub(crate) fn edit_selection<T>(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    edit: impl FnOnce(&mut Mesh) -> Result<T, Error>,
) -> Result<T, Error> {
    if selection.is_some() {
        return mesh.transaction(edit);
    }
    let mut copy = mesh.clone();
    edit(&mut copy).inspect(|_| mesh.replace(copy))
}

/// Runs an edit that adds or removes `count` triangles, in bulk if that is cheaper. The journal takes
/// about four times as much for a triangle as the mesh does.
pub(crate) fn edit_triangles<T>(
    mesh: &mut Mesh,
    count: usize,
    edit: impl FnOnce(&mut Mesh) -> T,
) -> T {
    if 4 * count > mesh.triangle_count() {
        mesh.edit_in_bulk(edit)
    } else {
        edit(mesh)
    }
}

/// The edges longer than `length`.
pub(crate) fn longest_first(mesh: &Mesh, edges: Vec<EdgeId>, length: f64) -> Vec<EdgeId> {
    let mut long: Vec<_> = edges
        .into_iter()
        .map(|edge| (mesh.edge_length(edge), edge))
        .filter(|of| of.0 > length)
        .collect();
    long.sort_unstable_by_key(|it| (!it.0.to_bits(), it.1));
    long.into_iter().map(|of| of.1).collect()
}

/// The barycentric weights of a point's foot on a triangle's plane, unless it has no area.
pub(crate) fn weights_in(mesh: &Mesh, triangle: TriangleId, at: DVec3) -> Option<[f64; 3]> {
    let normal = area_normal(mesh, triangle);
    let [a, b, c] = triangle.corners();
    let weight = |corner: CornerId| {
        along(mesh, corner.next())
            .cross(at - corner_point(mesh, corner.next()))
            .dot(normal)
            / normal.length_squared()
    };
    let scale = along(mesh, a).length_squared() + along(mesh, b).length_squared();
    (normal.length() > 1e-9 * scale).then(|| [weight(a), weight(b), weight(c)])
}

/// Of these triangles, the one that holds a point best, as its corners and their weights.
pub(crate) fn locate(
    mesh: &Mesh,
    triangles: impl IntoIterator<Item = TriangleId>,
    at: DVec3,
) -> Option<[(CornerId, f64); 3]> {
    let depth = |weights: &[f64; 3]| weights[0].min(weights[1]).min(weights[2]);
    let found = triangles
        .into_iter()
        .filter_map(|triangle| Some((triangle, weights_in(mesh, triangle, at)?)));
    let (triangle, weights) = found.max_by(|a, b| depth(&a.1).total_cmp(&depth(&b.1)))?;
    Some([0, 1, 2].map(|place| (triangle.corners()[place], weights[place])))
}

/// Moves a vertex over the surface, and gives it the values that the surface has there, on each
/// side of a seam by itself.
pub(crate) fn slide(mesh: &mut Mesh, vertex: VertexId, to: DVec3) {
    if mesh.has_layers::<VertexId>()
        && let Some(parts) = locate(mesh, mesh.triangles_at(vertex), to)
    {
        mesh.blend_values(
            vertex,
            &parts.map(|(corner, weight)| (mesh.corner_vertex(corner), weight)),
        );
    }
    if mesh.has_layers::<CornerId>() {
        let mut rest: Vec<_> = mesh.corners_at(vertex).collect();
        while let Some(&first) = rest.first() {
            let alike: Vec<_> = rest
                .extract_if(.., |&mut other| mesh.same_values(first, other))
                .collect();
            if let Some(parts) = locate(mesh, alike.iter().map(|at| at.triangle()), to) {
                mesh.blend_values(first, &parts);
                alike[1..]
                    .iter()
                    .for_each(|&corner| mesh.copy_values(corner, first));
            }
        }
    }
    mesh.set_position(vertex, to.into());
}
