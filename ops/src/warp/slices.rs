//! Edge loops where evenly spaced planes cross some triangles. No vertex moves.

use openacre_mesh_core::mesh::Saved;
use rustc_hash::FxHashMap;

use super::Range;
use crate::{CornerId, EdgeId, Error, Mesh, TriangleId, VertexId, patch};

/// A vertex this near a plane, as a share of a slice, counts as on it, so that no sliver is cut off.
const SNAP: f64 = 0.02;

/// A point of a triangle's outline.
#[derive(Clone, Copy)]
struct Stop {
    vertex: VertexId,
    /// In slices from the range's start.
    height: f64,
    /// Of its saved corner values.
    row: usize,
}

/// Returns the triangles that now cover the given ones, in order. Neighbours are cut to match.
pub(super) fn slice(
    mesh: &mut Mesh,
    triangles: &[TriangleId],
    range: &Range,
) -> Result<Vec<TriangleId>, Error> {
    let segments = range.segments;
    Error::check_setting(segments <= 10_000, "segments", segments, "at most 10,000")?;
    let per_metre = f64::from(segments) / (range.end - range.start);
    let height = |mesh: &Mesh, vertex| {
        (patch::point(mesh, vertex).dot(range.axis) - range.start) * per_metre
    };
    let planes = |mesh: &Mesh, edge| {
        let [a, b] = mesh.edge_vertices(edge).map(|end| height(mesh, end));
        let last = (a.max(b) - SNAP).floor().min(f64::from(segments));
        (a.min(b) + SNAP).ceil().max(0.0) as i64..=last as i64
    };
    let mut edges = patch::edges_of(mesh, triangles);
    edges.retain(|&edge| !planes(mesh, edge).is_empty());
    let count: usize = edges.iter().map(|&edge| planes(mesh, edge).count()).sum();
    Error::check_growth(mesh.triangle_count(), 2.0 * count as f64)?;

    // Each edge's new vertices from its first end, with their shares of the way.
    let mut splits: FxHashMap<EdgeId, Vec<(VertexId, f64)>> = FxHashMap::default();
    for &edge in &edges {
        let [from, to] = mesh.edge_vertices(edge);
        let (low, high) = (height(mesh, from), height(mesh, to));
        let mut shares: Vec<_> = planes(mesh, edge)
            .map(|at| (at as f64 - low) / (high - low))
            .collect();
        shares.sort_by(f64::total_cmp);
        let split = |t: f64| {
            let (a, b) = (patch::point(mesh, from), patch::point(mesh, to));
            let vertex = mesh.add_vertex((a + (b - a) * t).into());
            mesh.blend_values(vertex, &[(from, 1.0 - t), (to, t)]);
            (vertex, t)
        };
        splits.insert(edge, shares.into_iter().map(split).collect());
    }
    let sides = edges.iter().map(|&edge| mesh.edge_triangles(edge));
    let cut = patch::distinct(sides.flat_map(|(first, second)| second.into_iter().chain([first])));
    let mut values = (
        Saved::<CornerId>::new(mesh),
        Saved::new(mesh),
        Saved::new(mesh),
    );
    let (mut faces, mut pieces_of_edges) = (Vec::new(), Vec::new());
    for &triangle in &cut {
        let mut outline = Vec::new();
        for side in triangle.corners() {
            let (edge, first) = (mesh.corner_edge(side), outline.len());
            let mut stops = splits.get(&edge).cloned().unwrap_or_default();
            if mesh.edge_corners(edge).0 != side {
                stops.reverse();
            }
            let ends = mesh.edge_vertices(edge)[0] == mesh.corner_vertex(side);
            let [from, to] = if ends {
                [side, side.next()]
            } else {
                [side.next(), side]
            };
            let stop = |vertex, row| Stop {
                vertex,
                height: height(mesh, vertex),
                row,
            };
            outline.push(stop(mesh.corner_vertex(side), values.0.push(mesh, side)));
            for (vertex, t) in stops {
                outline.push(stop(
                    vertex,
                    values.0.push_blend(mesh, &[(from, 1.0 - t), (to, t)]),
                ));
            }
            if mesh.has_layers::<EdgeId>() {
                let row = values.1.push(mesh, edge);
                let line = outline[first..].iter().map(|it| it.vertex);
                let ahead = line
                    .clone()
                    .skip(1)
                    .chain([mesh.corner_vertex(side.next())]);
                pieces_of_edges.extend(line.zip(ahead).map(|ends| (ends, row)));
            }
        }
        let (row, is_chosen) = (
            values.2.push(mesh, triangle),
            triangles.binary_search(&triangle).is_ok(),
        );
        let corners = mesh.triangle_vertices(triangle);
        faces.extend(
            ladder(&outline, corners)
                .into_iter()
                .map(|face| (face, row, is_chosen)),
        );
    }

    let mut covering = triangles.to_vec();
    covering.retain(|it| cut.binary_search(it).is_err());
    for &triangle in &cut {
        mesh.remove_triangle(triangle)?;
    }
    for (face, row, is_chosen) in faces {
        let triangle = mesh.add_triangle(face.map(|stop| stop.vertex))?;
        mesh.copy_saved(triangle, &values.2, row);
        for (corner, stop) in triangle.corners().into_iter().zip(face) {
            mesh.copy_saved(corner, &values.0, stop.row);
        }
        covering.extend(is_chosen.then_some(triangle));
    }
    for ((from, to), row) in pieces_of_edges {
        if let Some(edge) = mesh.find_edge(from, to) {
            mesh.copy_saved(edge, &values.1, row);
        }
    }
    covering.sort_unstable();
    Ok(covering)
}

/// Fills a triangle's outline from its lowest corner up, with a rung for each point.
fn ladder(outline: &[Stop], corners: [VertexId; 3]) -> Vec<[Stop; 3]> {
    let count = outline.len();
    let is_corner = |at: usize| corners.contains(&outline[at % count].vertex);
    let lowest = (0..count).filter(|&at| is_corner(at));
    let lowest = lowest.min_by(|&a, &b| outline[a].height.total_cmp(&outline[b].height));
    let first = lowest.unwrap_or(0);
    // What is left runs forward from `right` to `left`.
    let (mut right, mut left) = (first + 1, first + count - 1);
    let stop = |at: usize| outline[at % count];
    let mut faces = vec![[stop(first), stop(right), stop(left)]];
    // Points with no corner between them lie on one side, and would give faces with no area.
    let is_straight = |from: usize, to: usize| to - from > 1 && !(from + 1..to).any(is_corner);
    if is_straight(right, left) {
        return (right..left)
            .map(|at| [stop(first), stop(at), stop(at + 1)])
            .collect();
    }
    while left - right > 1 {
        let is_right_lower = stop(right + 1).height <= stop(left - 1).height;
        if is_straight(right, left - 1) || is_right_lower && !is_straight(right + 1, left) {
            faces.push([stop(right), stop(right + 1), stop(left)]);
            right += 1;
        } else {
            faces.push([stop(right), stop(left - 1), stop(left)]);
            left -= 1;
        }
    }
    faces
}
