//! One try: all new triangles are planned against the old surface, which is then swapped for them.

use glam::DVec3;
use openacre_mesh_core::mesh::Saved;
use openacre_mesh_core::polygon::triangulate;

use super::corner::{Gap, Layout};
use super::crossing::is_crossed;
use super::faces::{Face, Faces};
use super::{Misfits, Network};
use crate::patch::{along, point, shadow, vertices_of};
use crate::region::locate;
use crate::repair::normals::shade_new;
use crate::repair::span::span;
use crate::{CornerId, EdgeId, Mesh, TriangleId, VertexId};

/// The most of a face's side that may be used up.
const MOST_USED: f64 = 0.96;
/// The share of the width to try next, where the right one is not known.
const NARROWER: f64 = 0.75;
/// The longest ring that is spanned by least area.
const MAX_SPANNED: usize = 200;

/// A vertex, and a blend of two saved corners for it: their rows, and the second's share.
type Point = (VertexId, [usize; 2], f64);

struct Piece {
    points: [Point; 3],
    /// A row of saved triangles.
    values: usize,
    /// For strips and patches, the old vertices at their ends and the number of their polygon.
    filler: Option<([VertexId; 2], u32)>,
}

struct Plan<'a> {
    faces: &'a Faces,
    is_trial: bool,
    layout: Layout,
    corners: Saved<CornerId>,
    triangles: Saved<TriangleId>,
    edges: Saved<EdgeId>,
    /// The ends of what is left of each saved edge.
    remnants: Vec<[VertexId; 2]>,
    pieces: Vec<Piece>,
    polygons: u32,
    misfits: Misfits,
}

/// Returns the triangles of the strips and patches. A trial gives them no values.
pub(super) fn rebuild(
    mesh: &mut Mesh,
    faces: &Faces,
    networks: &[Network],
    segments: usize,
    is_trial: bool,
) -> Result<Vec<TriangleId>, Misfits> {
    let mut plan = Plan {
        faces,
        is_trial,
        layout: Layout::default(),
        corners: Saved::new(mesh),
        triangles: Saved::new(mesh),
        edges: Saved::new(mesh),
        remnants: Vec::new(),
        pieces: Vec::new(),
        polygons: 0,
        misfits: Misfits::default(),
    };
    for network in networks {
        for &vertex in &network.vertices {
            plan.layout
                .add(mesh, faces, vertex, network.width, segments);
        }
    }
    faces
        .list
        .iter()
        .for_each(|face| plan.check_sides(mesh, face));
    plan.check()?;
    faces.list.iter().for_each(|face| plan.add_face(mesh, face));
    plan.check()?;
    for &edge in networks.iter().flat_map(|network| &network.edges) {
        plan.add_strip(mesh, edge);
    }
    for gap in std::mem::take(&mut plan.layout.gaps) {
        plan.add_patch(mesh, gap, segments);
    }
    let fillers = plan.apply(mesh);
    plan.check()?;
    for &(triangle, ends) in &fillers {
        if !networks[faces.network_of[&ends[0]]].was_crossed && is_crossed(mesh, triangle) {
            plan.blame(ends, NARROWER);
        }
    }
    plan.check()?;
    let fillers: Vec<_> = fillers.into_iter().map(|of| of.0).collect();
    if !is_trial {
        shade_new(mesh, &fillers);
    }
    Ok(fillers)
}

impl Plan<'_> {
    fn check(&mut self) -> Result<(), Misfits> {
        if self.misfits.is_empty() {
            Ok(())
        } else {
            Err(std::mem::take(&mut self.misfits))
        }
    }

    /// Narrows the networks at these old vertices, and returns whether there are any.
    fn blame(&mut self, vertices: impl IntoIterator<Item = VertexId>, share: f64) -> bool {
        let mut any = false;
        for vertex in vertices
            .into_iter()
            .filter(|at| self.faces.network_of.contains_key(at))
        {
            let known = self.misfits.entry(vertex).or_insert(share);
            (*known, any) = (known.min(share), true);
        }
        any
    }

    fn chain(&self, mesh: &Mesh, side: CornerId) -> Vec<VertexId> {
        self.layout
            .chains
            .get(&side)
            .cloned()
            .unwrap_or_else(|| vec![mesh.corner_vertex(side)])
    }

    fn check_sides(&mut self, mesh: &Mesh, face: &Face) {
        for sides in &face.loops {
            for (&side, &next) in sides.iter().zip(sides.iter().cycle().skip(1)) {
                let (leaving, run) = (self.chain(mesh, side), along(mesh, side));
                let ends = [leaving[leaving.len() - 1], self.chain(mesh, next)[0]];
                let used = 1.0
                    - (point(mesh, ends[1]) - point(mesh, ends[0])).dot(run) / run.length_squared();
                if used > MOST_USED + 0.01 {
                    self.blame(
                        [side, next].map(|at| mesh.corner_vertex(at)),
                        MOST_USED / used,
                    );
                }
                self.edges.push(mesh, mesh.corner_edge(side));
                self.remnants.push(ends);
            }
        }
    }

    /// Saves the values that a face has at a point, and returns their row.
    fn sample(&mut self, mesh: &Mesh, corner: CornerId, at: DVec3) -> usize {
        if self.is_trial {
            return 0;
        }
        let face = self.faces.of(corner);
        let is_in_face = |of: &TriangleId| std::ptr::eq(self.faces.of(of.corners()[0]), face);
        let vertex = mesh.corner_vertex(corner);
        let parts = if at == point(mesh, vertex) {
            None
        } else if face.triangles.len() <= 64 {
            locate(mesh, face.triangles.iter().copied(), at)
        } else {
            locate(mesh, mesh.triangles_at(vertex).filter(is_in_face), at)
        };
        match parts {
            Some(parts) => self.corners.push_blend(mesh, &parts),
            None => self.corners.push(mesh, corner),
        }
    }

    fn add_face(&mut self, mesh: &mut Mesh, face: &Face) {
        let (mut points, mut origins, mut loops) = (Vec::new(), Vec::new(), Vec::new());
        for sides in &face.loops {
            let first = points.len() as u32;
            for &side in sides {
                for vertex in self.chain(mesh, side) {
                    let (at, old) = (point(mesh, vertex), mesh.corner_vertex(side));
                    points.push((vertex, [self.sample(mesh, side, at); 2], 0.0));
                    origins.push(old);
                    if vertex != old
                        && !self.is_trial
                        && mesh.has_layers::<VertexId>()
                        && let Some(parts) = locate(mesh, face.triangles.iter().copied(), at)
                    {
                        mesh.blend_values(
                            vertex,
                            &parts.map(|(corner, weight)| (mesh.corner_vertex(corner), weight)),
                        );
                    }
                }
            }
            loops.push((first..points.len() as u32).collect::<Vec<_>>());
        }
        let places: Vec<_> = points.iter().map(|of| point(mesh, of.0)).collect();
        let cut = face
            .normal
            .try_normalize()
            .and_then(|normal| triangulate(&shadow(&places, normal), &loops, 0.0).ok());
        let mut unexplained = cut.is_none();
        let values = self.triangles.push(mesh, face.triangles[0]);
        for corners in cut.unwrap_or_default() {
            let [a, b, c] = corners.map(|at| places[at as usize]);
            // Outlines that cross wind round some part of the plane backwards.
            if (b - a).cross(c - a).dot(face.normal) < -1e-9 * a.distance(b) * a.distance(c) {
                unexplained |= !self.blame(corners.map(|at| origins[at as usize]), NARROWER);
            }
            self.pieces.push(Piece {
                points: corners.map(|at| points[at as usize]),
                values,
                filler: None,
            });
        }
        if unexplained {
            self.blame(origins, NARROWER);
        }
    }

    fn add_polygon(&mut self, points: &[Point], values: usize, origins: [VertexId; 2]) {
        for pair in points[1..].windows(2) {
            let [a, b, c] = [points[0], pair[0], pair[1]];
            if a.0 != b.0 && b.0 != c.0 && c.0 != a.0 {
                self.pieces.push(Piece {
                    points: [a, b, c],
                    values,
                    filler: Some((origins, self.polygons)),
                });
            }
        }
        self.polygons += 1;
    }

    /// Each half of a strip shows the part of its face that the bevel took away.
    fn add_strip(&mut self, mesh: &Mesh, edge: EdgeId) {
        let (left, Some(right)) = mesh.edge_corners(edge) else {
            return;
        };
        let mut ends = [left, right].map(|side| self.layout.profiles[&side].clone());
        ends[0].vertices.reverse();
        let segments = ends[0].vertices.len() - 1;
        let corners = [[left, right.next()], [left.next(), right]];
        let rows = [0, 1].map(|end| {
            [0, 1].map(|half| {
                let foot = point(mesh, ends[end].vertices[half * segments]);
                [foot, ends[end].peak].map(|at| self.sample(mesh, corners[end][half], at))
            })
        });
        let values = [left, right].map(|side| self.triangles.push(mesh, side.triangle()));
        let (is_seam, on_left) = (self.faces.seams.contains(&edge), segments.div_ceil(2));
        for quad in 0..segments {
            let at = |end: usize, step: usize| {
                let half = usize::from(if is_seam {
                    quad >= on_left
                } else {
                    2 * step > segments
                });
                let reach = if is_seam {
                    [on_left, segments - on_left][half] as f64
                } else {
                    segments as f64 / 2.0
                };
                (
                    ends[end].vertices[step],
                    rows[end][half],
                    [step, segments - step][half] as f64 / reach,
                )
            };
            let points = [at(1, quad), at(0, quad), at(0, quad + 1), at(1, quad + 1)];
            self.add_polygon(
                &points,
                values[usize::from(quad >= on_left)],
                mesh.edge_vertices(edge),
            );
        }
    }

    fn add_patch(&mut self, mesh: &mut Mesh, gap: Gap, segments: usize) {
        let old = mesh.corner_vertex(gap.corner);
        let values = self.triangles.push(mesh, gap.corner.triangle());
        let places: Vec<_> = gap.ring.iter().map(|&at| point(mesh, at)).collect();
        let (count, middle) = (
            places.len(),
            places.iter().sum::<DVec3>() / places.len() as f64,
        );
        let on = |plan: &mut Self, mesh: &Mesh, vertex| {
            (
                vertex,
                [plan.sample(mesh, gap.corner, point(mesh, vertex)); 2],
                0.0,
            )
        };
        let mut outer: Vec<Point> = gap
            .ring
            .iter()
            .map(|&vertex| on(self, mesh, vertex))
            .collect();
        if gap.centre.is_none()
            && count <= MAX_SPANNED
            && let Some(triangles) = span(&places, |_, _| true)
        {
            return triangles.into_iter().for_each(|corners| {
                self.add_polygon(&corners.map(|at| outer[at]), values, [old; 2])
            });
        }
        let radius = gap.centre.map_or(0.0, |centre| {
            places.iter().map(|at| at.distance(centre)).sum::<f64>() / count as f64
        });
        let rings = segments.div_ceil(2);
        for ring in 1..=rings {
            let share = ring as f64 / rings as f64;
            let mut inner = Vec::with_capacity(count);
            for place in &places[..if ring == rings { 1 } else { count }] {
                let at = gap.centre.map_or(place.lerp(middle, share), |centre| {
                    let direction = (*place - centre)
                        .normalize_or_zero()
                        .lerp((middle - centre).normalize_or_zero(), share);
                    centre
                        + direction.normalize_or_zero()
                            * (place.distance(centre) * (1.0 - share) + radius * share)
                });
                let vertex = mesh.add_vertex(at.into());
                mesh.copy_values(vertex, old);
                inner.push(on(self, mesh, vertex));
            }
            inner.resize(count, inner[0]);
            for (at, next) in (0..count).map(|at| (at, (at + 1) % count)) {
                self.add_polygon(
                    &[outer[at], outer[next], inner[next], inner[at]],
                    values,
                    [old; 2],
                );
            }
            outer = inner;
        }
    }

    /// Returns the triangles of the strips and patches, each with the old vertices at its ends.
    fn apply(&mut self, mesh: &mut Mesh) -> Vec<(TriangleId, [VertexId; 2])> {
        let old: Vec<_> = self
            .faces
            .list
            .iter()
            .flat_map(|face| face.triangles.iter().copied())
            .collect();
        let old_vertices = vertices_of(mesh, &old);
        let nearby: Vec<_> = self
            .faces
            .list
            .iter()
            .map(|face| vertices_of(mesh, &face.triangles))
            .collect();
        let first_group = mesh.new_groups(self.polygons);
        let mut sound = old
            .iter()
            .all(|&triangle| mesh.remove_triangle(triangle).is_ok());
        let mut fillers = Vec::new();
        for piece in std::mem::take(&mut self.pieces) {
            let Ok(triangle) = mesh.add_triangle(piece.points.map(|of| of.0)) else {
                match piece.filler {
                    Some((origins, _)) => sound &= self.blame(origins, NARROWER),
                    // The faces' rows were saved first, and in order.
                    None => sound &= self.blame(nearby[piece.values].iter().copied(), NARROWER),
                }
                continue;
            };
            fillers.extend(piece.filler.map(|it| (triangle, it.0)));
            if self.is_trial {
                continue;
            }
            mesh.copy_saved(triangle, &self.triangles, piece.values);
            for (corner, (_, [from, to], share)) in triangle.corners().into_iter().zip(piece.points)
            {
                mesh.blend_saved(corner, &self.corners, &[(from, 1.0 - share), (to, share)]);
            }
            if let Some((_, polygon)) = piece.filler {
                mesh.set_group(triangle, Some(first_group.saturating_add(polygon)));
            }
        }
        for (row, &[from, to]) in self.remnants.iter().enumerate().filter(|_| !self.is_trial) {
            if let Some(edge) = mesh.find_edge(from, to) {
                mesh.copy_saved(edge, &self.edges, row);
            }
        }
        for &vertex in &old_vertices {
            sound &= !mesh.is_isolated(vertex) || mesh.remove_vertex(vertex).is_ok();
        }
        if !sound {
            self.blame(old_vertices, 0.0);
        }
        fillers
    }
}
