//! Cutting islands of triangles loose, and joining them back with a band of quads that has no width
//! yet. Extrusion and inset then differ only in where they move the islands.

use openacre_mesh_core::mesh::Saved;
use rustc_hash::FxHashMap;

use crate::patch::{distinct, sectors, vertices_of};
use crate::region::Region;
use crate::subdivide::islands;
use crate::{CornerId, EdgeId, Error, Mesh, TriangleId};

/// Triangles that move as one.
pub(super) struct Island {
    /// They keep their ids.
    pub(super) cap: Vec<TriangleId>,
    /// The half-edges round the cap, each with the two triangles of its quad. Corners 0 and 1 of
    /// the first, and 0 of the second, lie at the base.
    pub(super) band: Vec<(CornerId, [TriangleId; 2])>,
}

/// The connected parts of a selection; with `per_face`, its polygons. Refused if their bands would
/// have too many triangles.
pub(super) fn find(
    mesh: &Mesh,
    selection: &[TriangleId],
    per_face: bool,
) -> Result<Vec<Vec<TriangleId>>, Error> {
    let region = Region::new(mesh, Some(selection))?;
    let triangles = region.triangles();
    let joins = |from: TriangleId, other: CornerId| {
        let group = mesh.group(from);
        region.contains(other.triangle())
            && (!per_face || group.is_some() && group == mesh.group(other.triangle()))
    };
    let rim = (triangles.iter().flat_map(|at| at.corners())).filter(|&side| {
        !mesh
            .opposite(side)
            .is_some_and(|other| joins(side.triangle(), other))
    });
    Error::check_growth(mesh.triangle_count(), 2.0 * rim.count() as f64)?;
    Ok(islands(mesh, &triangles, |seed, _, other| {
        joins(seed, other)
    }))
}

pub(super) fn lift(mesh: &mut Mesh, cap: Vec<TriangleId>) -> Result<Island, Error> {
    let cap = distinct(cap);
    let inside = |corner: CornerId| cap.binary_search(&corner.triangle()).is_ok();
    let corners: Vec<_> = cap.iter().flat_map(|at| at.corners()).collect();
    let rim: Vec<_> = (corners.iter().copied())
        .filter(|&side| !mesh.opposite(side).is_some_and(inside))
        .map(|side| (side, [side, side.next()].map(|at| mesh.corner_vertex(at))))
        .collect();
    let cut = distinct(rim.iter().map(|of| mesh.corner_edge(of.0)));
    let mut raised = FxHashMap::default();
    for vertex in vertices_of(mesh, &cap) {
        if mesh
            .edges_at(vertex)
            .any(|edge| cut.binary_search(&edge).is_ok())
        {
            for sector in sectors(mesh, vertex, |edge| cut.binary_search(&edge).is_ok()) {
                if inside(sector[0]) {
                    let twin = mesh.add_vertex(mesh.position(vertex));
                    mesh.copy_values(twin, vertex);
                    raised.extend(sector.into_iter().map(|corner| (corner, twin)));
                }
            }
        }
    }
    let (mut faces, mut values, mut edges) = (
        Saved::new(mesh),
        Saved::new(mesh),
        Saved::<EdgeId>::new(mesh),
    );
    let mut vertices = Vec::with_capacity(corners.len());
    for &corner in &corners {
        faces.push(mesh, corner.triangle());
        values.push(mesh, corner);
        edges.push(mesh, mesh.corner_edge(corner));
        vertices.push(
            raised
                .get(&corner)
                .copied()
                .unwrap_or(mesh.corner_vertex(corner)),
        );
    }
    // Freed ids are handed out last first, so each triangle gets its own again.
    cap.iter()
        .rev()
        .try_for_each(|&triangle| mesh.remove_triangle(triangle))?;
    for &ends in vertices.as_chunks().0 {
        mesh.add_triangle(ends)?;
    }
    for (row, &corner) in corners.iter().enumerate() {
        mesh.copy_saved(corner.triangle(), &faces, row);
        mesh.copy_saved(corner, &values, row);
        mesh.copy_saved(mesh.corner_edge(corner), &edges, row);
    }
    let mut band = Vec::with_capacity(rim.len());
    for (side, [a, b]) in rim {
        let (from, to) = (side, side.next());
        let [top_a, top_b] = [from, to].map(|at| mesh.corner_vertex(at));
        let quad = [
            mesh.add_triangle([a, b, top_b])?,
            mesh.add_triangle([a, top_b, top_a])?,
        ];
        let group = mesh.new_groups(1);
        for (triangle, sources) in quad.into_iter().zip([[from, to, to], [from, to, from]]) {
            mesh.copy_values(triangle, side.triangle());
            mesh.set_group(triangle, Some(group));
            triangle
                .corners()
                .into_iter()
                .zip(sources)
                .for_each(|(at, source)| mesh.copy_values(at, source));
        }
        band.push((side, quad));
    }
    Ok(Island { cap, band })
}
