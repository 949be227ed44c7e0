//! Splits the edges that stray from the offset surface, and puts the new vertices on it.
//!
//! Where the offsets of two faces meet, the surface has a crease. An edge across one is split where
//! its ends' tangent planes meet (as in Kobbelt, Botsch, Schwanecke and Seidel, "Feature Sensitive
//! Surface Extraction from Volume Data", 2001), so creases come out sharp.

use glam::{DMat3, DVec3};

use super::field::{Field, Point};
use super::strays::most_stray;
use crate::patch::{area_normal, corner_point, distinct, edges_of, point};
use crate::{CornerId, EdgeId, Error, Mesh, TriangleId, VertexId, threads};

/// Each round halves the edges, and so quarters the error on a curve.
const MOST_ROUNDS: usize = 7;
/// The cosine of the least angle between two tangent planes that makes a crease.
const CREASE_COSINE: f64 = 0.94;
/// A new vertex lies within this many cells of its edge. The tip of a thin wedge may be further.
const MOST_CELLS: f64 = 3.0;

/// In tolerances: the diagonal of a cell that was split.
const THIN_SLIT: f64 = 7.0;

struct Refiner<'a> {
    field: &'a Field<'a>,
    cell_size: f64,
    tolerance: f64,
}

/// A vertex to add.
struct Split {
    point: Point,
    /// For one on a crease, the normals of both sides.
    crease: Option<[DVec3; 2]>,
}

/// `points` has one for each vertex, before and after.
pub(super) fn refine(
    mesh: &mut Mesh,
    points: &mut Vec<Point>,
    field: &Field<'_>,
    cell_size: f64,
    tolerance: f64,
) -> Result<(), Error> {
    let refiner = Refiner {
        field,
        cell_size,
        tolerance,
    };
    let (mut edges, mut creases): (Vec<_>, _) = (mesh.edges().collect(), vec![None; points.len()]);
    for _ in 0..MOST_ROUNDS {
        let first = points.len();
        let splits = threads::map(&edges, |&edge| {
            let ends = mesh.edge_vertices(edge).map(VertexId::index);
            refiner
                .split_of(
                    ends.map(|it| &points[it]),
                    ends.iter().any(|&it| creases[it].is_some()),
                )
                .map(Box::new)
        });
        Error::check_growth(
            0,
            (mesh.triangle_count() + 2 * splits.iter().flatten().count()) as f64,
        )?;
        let mut spokes = Vec::new();
        for (&edge, split) in edges.iter().zip(splits) {
            let ends = mesh.edge_vertices(edge);
            if let Some(split) = split
                && let Ok(vertex) = mesh.split_edge(edge, 0.5)
            {
                mesh.set_position(vertex, split.point.position.into());
                points.push(split.point);
                creases.push(split.crease);
                let across = mesh.neighbors(vertex).filter(|it| !ends.contains(it));
                spokes.extend(across.filter_map(|it| mesh.find_edge(vertex, it)));
            }
        }
        let triangles =
            distinct((first..points.len()).flat_map(|it| mesh.triangles_at(VertexId::new(it))));
        for edge in spokes {
            join_new_vertices(mesh, edge, first);
        }
        for &triangle in &triangles {
            let corners = mesh
                .triangle_vertices(triangle)
                .map(|it| (&points[it.index()], creases[it.index()]));
            let tip = refiner
                .tip_of(corners)
                .filter(|it| covers(mesh, triangle, it.point.position));
            if let Some(split) = tip {
                let vertex = mesh.split_triangle(triangle, [1.0 / 3.0; 3])?;
                mesh.set_position(vertex, split.point.position.into());
                points.push(split.point);
                creases.push(split.crease);
            }
        }
        let sign = if field.is_outward { 1.0 } else { -1.0 };
        unfold(mesh, &triangles, |it| {
            sign * creases[it.index()].map_or(points[it.index()].gradient, |[m, n]| (m + n) / 2.0)
        });
        edges = edges_of(
            mesh,
            &distinct((first..points.len()).flat_map(|it| mesh.triangles_at(VertexId::new(it)))),
        );
    }
    Ok(())
}

impl Refiner<'_> {
    fn split_of(&self, [a, b]: [&Point; 2], ends_on_crease: bool) -> Option<Split> {
        let side = b.position - a.position;
        // How far each end lies beyond the other's tangent plane.
        let (rise_a, rise_b) = (-b.gradient.dot(side), a.gradient.dot(side));
        // It closes a slit that is too thin to matter, whose end may be far off.
        if side.length() < THIN_SLIT * self.tolerance && a.faces(b) {
            return None;
        }
        if !ends_on_crease {
            if rise_a > 0.0 && rise_b > 0.0 && a.gradient.dot(b.gradient) < CREASE_COSINE {
                let t = rise_a / (rise_a + rise_b);
                if t * rise_b < self.tolerance / 4.0 {
                    return None;
                }
                if let Some(split) = self.on_crease(a.position + side * t, [*a, *b]) {
                    return Some(split);
                }
            }
            if most_stray([a, b]) <= self.tolerance {
                return None;
            }
        }
        let middle = self.field.beside(a.position.midpoint(b.position), a)?;
        // An edge straight across a narrow gap would only have its middle pulled to one end.
        let strays = (self.tolerance..0.42 * side.length()).contains(&middle.value.abs());
        strays.then(|| Split {
            point: middle.projected(),
            crease: None,
        })
    }

    /// The point near `start` at which two sides meet. Sides are curved, so each try brings the
    /// tangent plane of one of them up to date.
    fn on_crease(&self, start: DVec3, mut sides: [Point; 2]) -> Option<Split> {
        for _ in 0..4 {
            let [m, n] = sides.map(|it| it.gradient);
            let along = m.cross(n).try_normalize()?;
            let heights = sides.map(|it| it.gradient.dot(it.position - start) - it.value);
            let step = DMat3::from_cols(m, n, along).transpose().try_inverse()?
                * DVec3::new(heights[0], heights[1], 0.0);
            if step.length() > MOST_CELLS * self.cell_size {
                return None;
            }
            let point = self.field.beside(start + step, &sides[0])?;
            if point.value.abs() <= self.tolerance / 2.0 {
                return Some(Split {
                    point,
                    crease: Some([m, n]),
                });
            }
            sides[usize::from(point.gradient.dot(n) > point.gradient.dot(m))] = point;
        }
        None
    }

    /// Where three creases meet, if a triangle has a corner on each.
    fn tip_of(&self, corners: [(&Point, Option<[DVec3; 2]>); 3]) -> Option<Split> {
        let middle = corners.iter().map(|it| it.0.position).sum::<DVec3>() / 3.0;
        let (mut spread, mut pull) = (DMat3::ZERO, DVec3::ZERO);
        for (point, crease) in corners {
            for normal in crease? {
                spread += DMat3::from_cols(normal * normal.x, normal * normal.y, normal * normal.z);
                pull += normal * normal.dot(point.position - middle);
            }
        }
        let step = spread
            .try_inverse()
            .filter(|_| spread.determinant() > 0.05)?
            * pull;
        let is_worthwhile = (self.tolerance..MOST_CELLS * self.cell_size).contains(&step.length());
        let point = is_worthwhile.then(|| self.field.beside(middle + step, corners[0].0))??;
        (point.value.abs() <= self.tolerance / 2.0).then_some(Split {
            point,
            crease: Some([point.gradient; 2]),
        })
    }
}

/// Whether a point lies over a triangle.
fn covers(mesh: &Mesh, triangle: TriangleId, point: DVec3) -> bool {
    triangle.corners().into_iter().all(|side| {
        let [a, b] = [side, side.next()].map(|it| corner_point(mesh, it) - point);
        a.cross(b).dot(area_normal(mesh, triangle)) > 0.0
    })
}

/// Turns edges of the triangles that face against the field, where that makes them face with it.
/// Marching cubes leaves steps beside a crease, which fold over when they are pulled into it.
fn unfold(mesh: &mut Mesh, triangles: &[TriangleId], outward: impl Fn(VertexId) -> DVec3) {
    let backness = |mesh: &Mesh, corners: [VertexId; 3]| {
        let [a, b, c] = corners.map(|it| point(mesh, it));
        let normal = (b - a).cross(c - a);
        (-normal.dot(
            corners
                .map(&outward)
                .iter()
                .sum::<DVec3>()
                .normalize_or_zero(),
        ))
        .max(0.0)
    };
    let mut folded = triangles.to_vec();
    for _ in 0..3 {
        for triangle in std::mem::take(&mut folded) {
            let own = backness(mesh, mesh.triangle_vertices(triangle));
            if own == 0.0 {
                continue;
            }
            folded.push(triangle);
            let gain = |side: CornerId| {
                let other = mesh.opposite(side)?;
                let [a, b, c, d] = [side, other, side.previous(), other.previous()]
                    .map(|it| mesh.corner_vertex(it));
                let gain = own + backness(mesh, [b, a, d])
                    - backness(mesh, [c, a, d])
                    - backness(mesh, [d, b, c]);
                (gain > 0.0 && mesh.find_edge(c, d).is_none())
                    .then(|| (gain, mesh.corner_edge(side)))
            };
            let sides = triangle.corners().into_iter();
            if let Some((_, edge)) = sides.filter_map(gain).max_by(|a, b| a.0.total_cmp(&b.0)) {
                let (first, second) = mesh.edge_triangles(edge);
                folded.extend(
                    [Some(first), second]
                        .into_iter()
                        .flatten()
                        .filter(|&it| it != triangle),
                );
                _ = mesh.flip_edge(edge);
            }
        }
    }
}

/// A triangle with all sides split should have its three new vertices joined, as along a crease.
fn join_new_vertices(mesh: &mut Mesh, edge: EdgeId, first_new: usize) {
    let (side, Some(other)) = mesh.edge_corners(edge) else {
        return;
    };
    let is_new = |corner| mesh.corner_vertex(corner).index() >= first_new;
    let is_inner =
        is_new(side) != is_new(other) && is_new(side.previous()) && is_new(other.previous());
    if is_inner {
        let [a, b, c, d] =
            [side, other, side.previous(), other.previous()].map(|it| corner_point(mesh, it));
        let before = area_normal(mesh, side.triangle()) + area_normal(mesh, other.triangle());
        if (a - c).cross(d - c).dot(before) > 0.0 && (b - d).cross(c - d).dot(before) > 0.0 {
            _ = mesh.flip_edge(edge);
        }
    }
}
