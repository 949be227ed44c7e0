//! Bends the lid of a hole to continue the surface round it: refines the lid, then gives it the least
//! bending energy (Botsch and Kobbelt, "An Intuitive Framework for Real-Time Freeform Modeling", 2004).

use glam::DVec3;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::patch::{along, area_normal, edges_of, point, vertices_of};
use crate::{CornerId, Error, Mesh, TriangleId, VertexId};

/// Solving takes the square of this. A lid with more would only be finer, not of another shape.
const MOST_TRIANGLES: f64 = 3_000.0;
const MOST_FLIP_ROUNDS: usize = 64;
/// Bounds the weight of a sliver's long side, which would make the system too stiff to solve.
const MOST_COTANGENT: f64 = 20.0;

/// `rim` has the half-edges outside the lid. The new triangles are added to `lid`.
pub(super) fn curve_lid(
    mesh: &mut Mesh,
    rim: &[CornerId],
    lid: &mut Vec<TriangleId>,
) -> Result<(), Error> {
    let fixed: FxHashSet<_> = rim.iter().map(|&side| mesh.corner_vertex(side)).collect();
    let spacing = rim
        .iter()
        .map(|&side| along(mesh, side).length())
        .sum::<f64>()
        / rim.len() as f64;
    refine(mesh, lid, spacing, &fixed)?;
    let mut free = vertices_of(mesh, lid);
    free.retain(|vertex| !fixed.contains(vertex));
    // The weights depend on the shape, so the first solution gives better ones for the second.
    for _ in 0..2 {
        let solved = Laplacian::new(mesh, lid, &free).least_bent(mesh);
        if solved.iter().all(|at| at.is_finite()) {
            for (&vertex, position) in free.iter().zip(solved) {
                mesh.set_position(vertex, position.into());
            }
        }
    }
    Ok(())
}

fn refine(
    mesh: &mut Mesh,
    lid: &mut Vec<TriangleId>,
    spacing: f64,
    fixed: &FxHashSet<VertexId>,
) -> Result<(), Error> {
    let area: f64 = lid.iter().map(|&at| mesh.triangle_area(at)).sum();
    // A split leaves thirds, so triangles end at about half of this.
    let largest = (0.8 * spacing * spacing).max(2.0 * area / MOST_TRIANGLES);
    loop {
        flip_to_delaunay(mesh, lid);
        let count = lid.len();
        for at in 0..count {
            if mesh.triangle_area(lid[at]) > largest {
                let vertex = mesh.split_triangle(lid[at], [1.0 / 3.0; 3])?;
                let old = lid[at];
                lid.extend(mesh.triangles_at(vertex).filter(|&new| new != old));
            }
        }
        if lid.len() == count {
            break;
        }
    }
    for vertex in vertices_of(mesh, lid) {
        if !fixed.contains(&vertex) {
            // Centres of splits are uneven. Splitting blended the layers, which are guesses anyway.
            let (sum, count) = (mesh.neighbors(vertex))
                .fold((DVec3::ZERO, 0.0), |(sum, count), at| {
                    (sum + point(mesh, at), count + 1.0)
                });
            mesh.set_position(vertex, point(mesh, vertex).midpoint(sum / count).into());
        }
    }
    flip_to_delaunay(mesh, lid);
    Ok(())
}

fn flip_to_delaunay(mesh: &mut Mesh, lid: &[TriangleId]) {
    let inside: FxHashSet<_> = lid.iter().copied().collect();
    let mut edges = edges_of(mesh, lid);
    edges.retain(|&edge| {
        let (first, second) = mesh.edge_triangles(edge);
        inside.contains(&first) && second.is_some_and(|it| inside.contains(&it))
    });
    for _ in 0..MOST_FLIP_ROUNDS {
        let mut has_flipped = false;
        for &edge in &edges {
            if let (side, Some(other)) = mesh.edge_corners(edge)
                && cotangent(mesh, side) + cotangent(mesh, other) < -1e-9
            {
                has_flipped |= mesh.flip_edge(edge).is_ok();
            }
        }
        if !has_flipped {
            break;
        }
    }
}

/// Of the angle across from a half-edge.
fn cotangent(mesh: &Mesh, side: CornerId) -> f64 {
    let dot = -along(mesh, side.next()).dot(along(mesh, side.previous()));
    dot / area_normal(mesh, side.triangle())
        .length()
        .max(f64::MIN_POSITIVE)
}

/// The cotangent Laplacian at each vertex of a lid, scaled so that its squares sum to the energy.
struct Laplacian {
    /// The free ones first.
    vertices: Vec<VertexId>,
    free: usize,
    /// Each term is a place in `vertices` and a weight.
    rows: Vec<Vec<(usize, f64)>>,
}

impl Laplacian {
    fn new(mesh: &Mesh, lid: &[TriangleId], free: &[VertexId]) -> Self {
        let mut vertices = free.to_vec();
        let mut places: FxHashMap<_, _> = free.iter().copied().zip(0..).collect();
        let mut place = |vertex| {
            *places.entry(vertex).or_insert_with(|| {
                vertices.push(vertex);
                vertices.len() - 1
            })
        };
        let mut rows = Vec::new();
        for vertex in vertices_of(mesh, lid) {
            let area: f64 = mesh
                .triangles_at(vertex)
                .map(|at| mesh.triangle_area(at))
                .sum();
            // Beside another hole, the Laplacian would measure the missing half of the fan.
            if area == 0.0 || mesh.is_border_vertex(vertex) {
                continue;
            }
            let mut row = Vec::new();
            for side in mesh.corners_at(vertex) {
                let both = [Some(side), mesh.opposite(side)].into_iter().flatten();
                let weight: f64 = both
                    .map(|it| cotangent(mesh, it).clamp(-MOST_COTANGENT, MOST_COTANGENT))
                    .sum();
                row.push((place(mesh.corner_vertex(side.next())), weight / area.sqrt()));
            }
            row.push((place(vertex), -row.iter().map(|term| term.1).sum::<f64>()));
            rows.push(row);
        }
        Self {
            vertices,
            free: free.len(),
            rows,
        }
    }

    /// Half the energy's gradient at the free vertices. Points past the end count as zero.
    fn gradient(&self, points: &[DVec3]) -> Vec<DVec3> {
        let mut gradient = vec![DVec3::ZERO; self.vertices.len()];
        for row in &self.rows {
            let term = |&(at, weight): &(usize, f64)| points.get(at).map(|&it| it * weight);
            let bend: DVec3 = row.iter().filter_map(term).sum();
            row.iter()
                .for_each(|&(at, weight)| gradient[at] += bend * weight);
        }
        gradient.truncate(self.free);
        gradient
    }

    /// The free vertices' positions, by conjugate gradients.
    fn least_bent(&self, mesh: &Mesh) -> Vec<DVec3> {
        let origin = self
            .vertices
            .first()
            .map_or(DVec3::ZERO, |&at| point(mesh, at));
        let mut points: Vec<_> = self
            .vertices
            .iter()
            .map(|&at| point(mesh, at) - origin)
            .collect();
        let dot = |a: &[DVec3], b: &[DVec3]| a.iter().zip(b).map(|(a, &b)| a.dot(b)).sum::<f64>();
        let mut residual = self.gradient(&points);
        let mut way = residual.clone();
        let mut error = dot(&residual, &residual);
        let enough = error * 1e-14;
        for _ in 0..2 * self.free + 10 {
            let change = self.gradient(&way);
            let stiffness = dot(&way, &change);
            if error <= enough || stiffness <= 0.0 {
                break;
            }
            for at in 0..self.free {
                points[at] -= way[at] * (error / stiffness);
                residual[at] -= change[at] * (error / stiffness);
            }
            let before = std::mem::replace(&mut error, dot(&residual, &residual));
            for (way, &residual) in way.iter_mut().zip(&residual) {
                *way = residual + *way * (error / before);
            }
        }
        points[..self.free].iter().map(|&at| at + origin).collect()
    }
}
