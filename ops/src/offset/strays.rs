//! Finds the faces that stray from the offset surface, or are folded over.

use glam::DVec3;

use super::field::{Field, Point};
use crate::{Mesh, TriangleId, patch, threads};

/// Where it strays or folds, with how far it strays. Only faces whose corners leave that in doubt are
/// measured. `points` has one for each vertex.
pub(super) fn find(
    mesh: &Mesh,
    points: &[Point],
    field: &Field<'_>,
    limit: f64,
) -> Vec<(DVec3, f64)> {
    let sign = if field.is_outward { 1.0 } else { -1.0 };
    let measure = |triangle: TriangleId, found: &mut Vec<_>| {
        let [a, b, c] = mesh
            .triangle_vertices(triangle)
            .map(|it| &points[it.index()]);
        let normal = patch::area_normal(mesh, triangle) * sign;
        let sides = [[a, b], [b, c], [c, a]];
        let in_doubt = sides.map(|it| most_stray(it) > limit);
        if in_doubt == [false; 3] && normal.dot(a.gradient + b.gradient + c.gradient) >= 0.0 {
            return;
        }
        let center = field.beside((a.position + b.position + c.position) / 3.0, a);
        // A fold that is narrower than the limit is not worth finer cells.
        let is_folded = |it: &Point| normal.dot(it.gradient) < -limit * limit;
        let center = center.filter(|it| it.value.abs() > limit || is_folded(it));
        // Each edge is measured from one of its two faces.
        let is_own = |corner: usize| {
            let ends = mesh.triangle_vertices(triangle);
            ends[corner] < ends[(corner + 1) % 3]
        };
        let edges = (0..3)
            .filter(|&it| in_doubt[it] && is_own(it))
            .map(|it| sides[it]);
        let middles = edges.filter_map(|[a, b]| field.beside(a.position.midpoint(b.position), a));
        let strays = middles.filter(|it| it.value.abs() > limit).chain(center);
        found.extend(strays.map(|it| (it.position, it.value.abs())));
    };
    let triangles = Vec::from_iter(mesh.triangles());
    let tasks = Vec::from_iter(triangles.chunks(1_024));
    let found = threads::map(&tasks, |triangles| {
        let mut found = Vec::new();
        triangles.iter().for_each(|&it| measure(it, &mut found));
        found
    });
    found.concat()
}

/// How far a face may stray along the edge between two points, by how far each lies beyond the other's
/// tangent plane.
pub(super) fn most_stray([a, b]: [&Point; 2]) -> f64 {
    let side = b.position - a.position;
    let (rise_a, rise_b) = (-b.gradient.dot(side), a.gradient.dot(side));
    // An arc sags by a quarter of that, and a crease by at most half.
    let share = if rise_a <= 0.0 && rise_b <= 0.0 {
        0.3
    } else {
        0.5
    };
    rise_a.abs().max(rise_b.abs()) * share
}
