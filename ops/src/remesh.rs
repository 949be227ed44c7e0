//! Even, well-shaped triangles, by rounds of splits, collapses, flips and sliding (Botsch and
//! Kobbelt, "A Remeshing Approach to Multiresolution Modeling", 2004).

use glam::DVec3;
use rustc_hash::FxHashSet;

use crate::patch::{Crease, along, area_normal, corner_point, edges_of, point, vertices_of};
use crate::region::{Region, longest_first, slide};
use crate::repair::normals::refresh;
use crate::simplify::Seams;
use crate::{CornerId, EdgeId, Error, Mesh, TriangleId, VertexId};

/// The cosine of the most that one edit may turn a triangle.
const LEAST_COSINE: f64 = 0.5;
/// The cosine of the sharpest bend at which a feature line has no corner.
const STRAIGHT: f64 = 0.85;
const MAX_HALVINGS: usize = 40;

/// Rebuilds the surface from triangles of one size.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Remesh {
    /// The length to aim for, in metres; above 0. Default: the mean length of the edges now.
    pub edge_length: Option<f64>,
    /// How many rounds to run; at most 100. Default 5.
    pub iterations: u32,
    /// Edges whose faces differ by more than this many degrees are kept; 0 to 180. Default 40.
    pub crease_angle: f64,
    /// Whether open edges stay exactly as they are, so that neighbouring meshes still fit.
    /// Default false.
    pub lock_border: bool,
}

impl Default for Remesh {
    fn default() -> Self {
        Self {
            edge_length: None,
            iterations: 5,
            crease_angle: 40.0,
            lock_border: false,
        }
    }
}

/// What [`remesh`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RemeshReport {
    /// The length that was aimed for, in metres.
    pub edge_length: f64,
    /// The triangles that now cover the selection.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub triangles: Vec<TriangleId>,
}

/// Remeshes the selected triangles, or all. The cost follows the selection, not the mesh.
///
/// Topology stays, and vertices stay on the old surface. Sharp edges, seams in any layer, material
/// borders and open borders stay as lines, with their corners. The selection's own rim does not
/// move; where it is split, the triangle outside is cut to match. Polygon groups are not respected.
///
/// # Errors
/// If a setting is out of range, the selection is not in the mesh, or there would be too many
/// triangles.
pub fn remesh(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Remesh,
) -> Result<RemeshReport, Error> {
    Error::check_setting(
        settings.iterations <= 100,
        "iterations",
        settings.iterations,
        "at most 100",
    )?;
    let crease = Crease::new("crease_angle", settings.crease_angle)?;
    let region = Region::new(mesh, selection)?;
    let triangles = region.triangles();
    let edges = edges_of(mesh, &triangles);
    let mean = || {
        edges
            .iter()
            .map(|&edge| mesh.edge_length(edge))
            .sum::<f64>()
            / edges.len() as f64
    };
    let length = settings
        .edge_length
        .unwrap_or_else(|| if edges.is_empty() { 1.0 } else { mean() });
    let longest = length * 4.0 / 3.0;
    region.check_edge_length(mesh, "edge_length", length, longest)?;
    let seams = Seams::new(mesh);
    let is_feature = |&edge: &EdgeId| {
        let (side, Some(other)) = mesh.edge_corners(edge) else {
            return true;
        };
        let is_rim = region.contains(side.triangle()) != region.contains(other.triangle());
        is_rim || crease.is_sharp(mesh, edge) || mesh.is_seam(edge) || seams.parts(side, other)
    };
    let mut work = Work {
        features: edges.into_iter().filter(is_feature).collect(),
        original: copy_of(mesh, &triangles)?,
        region,
        longest,
        shortest: length * 4.0 / 5.0,
        lock_border: settings.lock_border,
    };
    mesh.transaction(|mesh| {
        for _ in 0..settings.iterations {
            work.split_long(mesh)?;
            for edge in edges_of(mesh, &work.region.triangles()) {
                work.collapse_if_short(mesh, edge);
            }
            let triangles = work.region.triangles();
            for edge in edges_of(mesh, &triangles) {
                work.flip_if_better(mesh, edge);
            }
            for vertex in vertices_of(mesh, &triangles) {
                work.relax(mesh, vertex);
            }
        }
        let triangles = work.region.triangles();
        refresh(mesh, vertices_of(mesh, &triangles));
        Ok(RemeshReport {
            edge_length: length,
            triangles,
        })
    })
}

fn copy_of(mesh: &Mesh, triangles: &[TriangleId]) -> Result<Mesh, Error> {
    let vertices = vertices_of(mesh, triangles);
    let number = |vertex| vertices.partition_point(|&other| other < vertex) as u32;
    let positions = vertices.iter().map(|&at| mesh.position(at)).collect();
    Ok(Mesh::build(
        positions,
        triangles
            .iter()
            .map(|&at| mesh.triangle_vertices(at).map(number))
            .collect(),
    )?
    .0)
}

#[derive(Clone, Copy, PartialEq)]
enum Freedom {
    Free,
    /// On a feature line, between these neighbours.
    Between([VertexId; 2]),
    Fixed,
}

struct Work {
    region: Region,
    features: FxHashSet<EdgeId>,
    original: Mesh,
    longest: f64,
    shortest: f64,
    lock_border: bool,
}

impl Work {
    fn freedom(&self, mesh: &Mesh, vertex: VertexId) -> Freedom {
        if !self.region.surrounds(mesh, vertex) || self.lock_border && mesh.is_border_vertex(vertex)
        {
            return Freedom::Fixed;
        }
        let spokes = mesh.edges_at(vertex).zip(mesh.neighbors(vertex));
        let mut ends = spokes
            .filter(|of| self.features.contains(&of.0))
            .map(|of| of.1);
        let toward = |end| (point(mesh, end) - point(mesh, vertex)).normalize_or_zero();
        match (ends.next(), ends.next(), ends.next()) {
            _ if mesh.is_bow_tie(vertex) => Freedom::Fixed,
            (None, ..) => Freedom::Free,
            (Some(a), Some(b), None) if toward(a).dot(toward(b)) < -STRAIGHT => {
                Freedom::Between([a, b])
            }
            _ => Freedom::Fixed,
        }
    }

    fn split_long(&mut self, mesh: &mut Mesh) -> Result<(), Error> {
        // Beside a longer edge that cannot be split, splitting would make slivers without end.
        let is_locked = |mesh: &Mesh, edge: EdgeId| {
            let (first, second) = mesh.edge_triangles(edge);
            let mut sides = [Some(first), second]
                .into_iter()
                .flatten()
                .flat_map(|at| mesh.triangle_edges(at));
            second.is_none()
                || sides.any(|other| 0.72 * mesh.edge_length(other) > mesh.edge_length(edge))
        };
        let present = mesh.triangle_count();
        for _ in 0..MAX_HALVINGS {
            let before = mesh.vertex_count();
            for edge in longest_first(mesh, edges_of(mesh, &self.region.triangles()), self.longest)
            {
                let [_, end] = mesh.edge_vertices(edge);
                if !(self.lock_border && is_locked(mesh, edge))
                    && let Ok(middle) = self.region.split(mesh, edge)
                    && self.features.contains(&edge)
                {
                    self.features.extend(mesh.find_edge(middle, end));
                }
            }
            if mesh.vertex_count() == before {
                break;
            }
            Error::check_growth(present, (mesh.triangle_count() - present) as f64)?;
        }
        Ok(())
    }

    fn collapse_if_short(&mut self, mesh: &mut Mesh, edge: EdgeId) {
        if !mesh.contains(edge) || mesh.edge_length(edge) >= self.shortest {
            return;
        }
        let [a, b] = mesh.edge_vertices(edge);
        let (first, second) = mesh.edge_corners(edge);
        let sides = || [Some(first), second].into_iter().flatten();
        let is_feature = |side: CornerId| self.features.contains(&mesh.corner_edge(side));
        if sides().any(|side| is_feature(side.next()) && is_feature(side.previous())) {
            return;
        }
        let freedoms = [a, b].map(|end| self.freedom(mesh, end));
        let may_go =
            |freedom| freedom == Freedom::Free || freedom != Freedom::Fixed && is_feature(first);
        let moves = [
            (a, b, 0.5, freedoms == [Freedom::Free; 2]),
            (a, b, 0.0, may_go(freedoms[1])),
            (b, a, 0.0, may_go(freedoms[0])),
        ];
        let is_sound = |&(keep, gone, share, allowed): &(VertexId, VertexId, f64, bool)| {
            let to = point(mesh, keep).lerp(point(mesh, gone), share);
            let fits = |vertex, other| {
                mesh.neighbors(vertex)
                    .all(|at| point(mesh, at).distance(to) <= self.longest)
                    && keeps_facing(mesh, vertex, to, Some(other))
            };
            allowed && fits(gone, keep) && (share == 0.0 || fits(keep, gone))
        };
        let Some((keep, _, share, _)) = moves.into_iter().find(is_sound) else {
            return;
        };
        let pairs: Vec<_> = sides()
            .map(|side| [side.next(), side.previous()].map(|at| mesh.corner_edge(at)))
            .collect();
        if mesh.collapse_edge(edge, keep, share).is_ok() {
            sides().for_each(|side| self.region.forget(side.triangle()));
            self.features.remove(&edge);
            for pair in pairs {
                if self.features.remove(&pair[0]) | self.features.remove(&pair[1]) {
                    self.features
                        .extend(pair.into_iter().find(|&at| mesh.contains(at)));
                }
            }
        }
    }

    fn flip_if_better(&self, mesh: &mut Mesh, edge: EdgeId) {
        let (first, Some(second)) = mesh.edge_corners(edge) else {
            return;
        };
        if self.features.contains(&edge) {
            return;
        }
        let corners = [first, second, first.previous(), second.previous()];
        let [a, b, left, right] = corners.map(|at| corner_point(mesh, at));
        let (old, new) = (
            [[a, b, left], [b, a, right]],
            [[right, b, left], [left, a, right]],
        );
        let [before, after] = [old, new].map(|pair| roundness(pair[0]).min(roundness(pair[1])));
        let excess = |at: CornerId| {
            let vertex = mesh.corner_vertex(at);
            mesh.corners_at(vertex).count() as i32
                - if mesh.is_border_vertex(vertex) { 3 } else { 6 }
        };
        let evens_valences = || {
            excess(corners[0]) + excess(corners[1]) - excess(corners[2]) - excess(corners[3]) > 2
        };
        let normal = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a);
        let facing = (normal(old[0]) + normal(old[1])).normalize_or_zero();
        if (after > 1.5 * before || after > 0.5 * before && evens_valences())
            && new
                .iter()
                .all(|&at| normal(at).normalize_or_zero().dot(facing) > 0.9)
        {
            // It is refused if the other two vertices are joined already, and then stays as it is.
            mesh.flip_edge(edge).ok();
        }
    }

    fn relax(&self, mesh: &mut Mesh, vertex: VertexId) {
        let at = point(mesh, vertex);
        let to = match self.freedom(mesh, vertex) {
            Freedom::Fixed => return,
            Freedom::Between(ends) => {
                let [a, b] = ends.map(|end| point(mesh, end) - at);
                let (far, near) = if a.length() > b.length() {
                    (a, b)
                } else {
                    (b, a)
                };
                at + far * (0.5 - 0.5 * near.length() / far.length())
            }
            Freedom::Free => {
                let (mut normal, mut pull, mut area) = (DVec3::ZERO, DVec3::ZERO, 0.0);
                for corner in mesh.corners_at(vertex) {
                    let (a, b) = (along(mesh, corner), -along(mesh, corner.previous()));
                    let weight = a.cross(b).length();
                    (normal, pull, area) =
                        (normal + a.cross(b), pull + (a + b) * weight, area + weight);
                }
                let Some(normal) = normal.try_normalize() else {
                    return;
                };
                let aim = at + (pull / (2.0 * area)).reject_from_normalized(normal);
                // The nearest point may be on the far side of a thin wall.
                match self.original.nearest_point(aim.into(), self.longest) {
                    Some(hit) if area_normal(&self.original, hit.triangle).dot(normal) > 0.0 => {
                        hit.position.into()
                    }
                    _ => return,
                }
            }
        };
        if keeps_facing(mesh, vertex, to, None) {
            slide(mesh, vertex, to);
        }
    }
}

/// Area over the squares of the sides: largest for an equilateral triangle.
fn roundness([a, b, c]: [DVec3; 3]) -> f64 {
    (b - a).cross(c - a).length()
        / (a.distance_squared(b) + b.distance_squared(c) + c.distance_squared(a))
}

/// Whether the triangles at a vertex, other than those it shares with `merged`, survive its move.
fn keeps_facing(mesh: &Mesh, vertex: VertexId, to: DVec3, merged: Option<VertexId>) -> bool {
    mesh.corners_at(vertex).all(|corner| {
        let ends = [corner.next(), corner.previous()].map(|at| mesh.corner_vertex(at));
        let [a, b] = ends.map(|end| point(mesh, end) - to);
        let (old, new) = (area_normal(mesh, corner.triangle()), a.cross(b));
        merged.is_some_and(|merged| ends.contains(&merged))
            || old.dot(new) >= LEAST_COSINE * old.length() * new.length()
                && new.length() >= (1e-3 * a.length() * b.length()).min(old.length())
    })
}
