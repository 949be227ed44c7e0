//! Gives a new surface the values of the nearest points of an old one.

use glam::{DVec3, Vec2};

use super::field::Point;
use crate::sampling::interpolate;
use crate::{
    CornerId, Error, Mesh, Normals, RemoveDegenerates, Tangents, TriangleId, VertexId, parts,
    recompute_normals, recompute_tangents, remove_degenerates,
};

/// UVs that change this many times faster than in the nearest face have jumped a seam.
const MOST_STRETCH: f64 = 3.0;

/// `points` has the nearest point of `source` for each vertex. Polygon groups and pieces are dropped.
pub(super) fn with_values(
    mut mesh: Mesh,
    points: &[Point],
    source: &Mesh,
    cell_size: f64,
) -> Result<Mesh, Error> {
    if source.layers().next().is_some() {
        mesh = mesh.with_layers_of(source);
        for name in [parts::PIECE, "group"] {
            if let Some(layer) = mesh.layer::<TriangleId, u32>(name) {
                mesh.remove_layer(layer);
            }
        }
    }
    if mesh.has_layers::<VertexId>() {
        for vertex in mesh.vertices().collect::<Vec<_>>() {
            let Point {
                triangle, weights, ..
            } = points[vertex.index()];
            let corners = source.triangle_vertices(triangle);
            mesh.blend_values_from(
                vertex,
                source,
                &[0, 1, 2].map(|at| (corners[at], weights[at])),
            );
        }
    }
    if mesh.has_layers::<CornerId>() || mesh.has_layers::<TriangleId>() {
        let charts = charts(source);
        for triangle in mesh.triangles().collect::<Vec<_>>() {
            let nearest = mesh
                .triangle_vertices(triangle)
                .map(|it| &points[it.index()]);
            let chart = |at: usize| charts[nearest[at].triangle.index()];
            let anchor = nearest[usize::from(chart(1) == chart(2))];
            mesh.copy_values_from(triangle, source, anchor.triangle);
            for (at, corner) in triangle.corners().into_iter().enumerate() {
                let is_beside = chart(at) == charts[anchor.triangle.index()]
                    && !jumps(source, anchor, nearest[at]);
                let from = if is_beside { nearest[at] } else { anchor };
                let corners = from.triangle.corners();
                mesh.blend_values_from(
                    corner,
                    source,
                    &[0, 1, 2].map(|it| (corners[it], from.weights[it])),
                );
            }
        }
    }
    // Three vertices on a straight crease can make a triangle with no area.
    remove_degenerates(
        &mut mesh,
        &RemoveDegenerates {
            tolerance: cell_size * 1e-5,
        },
    )?;
    if mesh.normals().is_some() {
        recompute_normals(&mut mesh, None, &Normals::default())?;
    }
    if mesh.tangents().is_some() && mesh.uvs(0).is_some() {
        recompute_tangents(&mut mesh, &Tangents::default())?;
    }
    mesh.compact();
    Ok(mesh)
}

/// By triangle index: the first triangle of the stretch of surface between seams that it lies in.
fn charts(mesh: &Mesh) -> Vec<TriangleId> {
    let seams = crate::simplify::Seams::new(mesh);
    let may_cross =
        |edge| matches!(mesh.edge_corners(edge), (side, Some(other)) if !seams.parts(side, other));
    let mut seen = vec![false; mesh.slots::<TriangleId>()];
    let mut charts = vec![TriangleId::new(0); seen.len()];
    for first in mesh.triangles() {
        for triangle in parts::flood(mesh, [first], &mut seen, may_cross) {
            charts[triangle.index()] = first;
        }
    }
    charts
}

/// Whether two points of one chart lie on either side of a seam, as where it closes round a cylinder.
fn jumps(mesh: &Mesh, a: &Point, b: &Point) -> bool {
    let foot = |it: &Point| {
        let corners = mesh
            .triangle_positions(it.triangle)
            .into_iter()
            .zip(it.weights);
        corners
            .map(|(at, weight)| DVec3::from(at) * weight)
            .sum::<DVec3>()
    };
    a.triangle != b.triangle
        && mesh.uv_sets().any(|uvs| {
            let uv = |it: &Point| Vec2::from(interpolate(mesh, uvs, it.triangle, it.weights));
            let rate = |side: CornerId| {
                let change =
                    Vec2::from(mesh.get(uvs, side)).distance(mesh.get(uvs, side.next()).into());
                f64::from(change) / mesh.edge_length(mesh.corner_edge(side))
            };
            let sides = a.triangle.corners().into_iter().chain(b.triangle.corners());
            let fastest = sides.map(rate).fold(0.0, f64::max);
            f64::from(uv(a).distance(uv(b)))
                > MOST_STRETCH * fastest * foot(a).distance(foot(b)) + 1e-6
        })
}
