//! Even, well-shaped triangles, by rounds of splits, collapses, flips and sliding (Botsch and
//! Kobbelt, "A Remeshing Approach to Multiresolution Modeling", 2004).

mod original;

use fixedbitset::FixedBitSet;
use glam::DVec3;

use self::original::Original;
use crate::patch::{Crease, corner_point, point};
use crate::region::{Region, edit_selection, longest_first, slide};
use crate::repair::normals::refresh;
use crate::simplify::Seams;
use crate::{CornerId, EdgeId, Error, Mesh, TriangleId, VertexId};

/// The cosine of the most that one edit may turn a triangle.
const LEAST_COSINE: f64 = 0.5;
/// The cosine of the sharpest bend at which a feature line has no corner.
const STRAIGHT: f64 = 0.85;
/// How far a collapse among long triangles may move the surface, as a share of the shortest edge.
const EARLY_DEVIATION: f64 = 0.02;
const MAX_HALVINGS: usize = 80;
/// That of an equilateral triangle.
const MOST_SQUARED_ROUNDNESS: f64 = 1.0 / 12.0;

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
    let edges = region.edges(mesh);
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
    let features: Vec<_> = edges.into_iter().filter(is_feature).collect();
    let ends = features.iter().flat_map(|&it| mesh.edge_vertices(it));
    let bow_ties = region
        .vertices(mesh)
        .into_iter()
        .filter(|&it| mesh.is_bow_tie(it));
    let mut work = Work {
        constrained: ends.chain(bow_ties).map(|it| it.index()).collect(),
        features: features.iter().map(|it| it.index()).collect(),
        original: Original::new(mesh, &triangles)?,
        region,
        longest,
        shortest: length * 4.0 / 5.0,
        lock_border: settings.lock_border,
    };
    edit_selection(mesh, selection, |mesh| {
        for _ in 0..settings.iterations {
            work.split_long(mesh)?;
            for edge in work.region.edges(mesh) {
                work.collapse_if_short(
                    mesh,
                    edge,
                    Limits {
                        longest,
                        ..Limits::NONE
                    },
                );
            }
            let vertices = work.region.vertices(mesh);
            work.flip_edges(mesh, &vertices);
            for vertex in vertices {
                work.relax(mesh, vertex);
            }
        }
        let triangles = work.region.triangles();
        refresh(mesh, work.region.vertices(mesh));
        Ok(RemeshReport {
            edge_length: length,
            triangles,
        })
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Freedom {
    Free,
    /// On a feature line, between these neighbours.
    Between([VertexId; 2]),
    Fixed,
}

/// On what one edit may do to a triangle.
#[derive(Clone, Copy)]
struct Limits {
    longest: f64,
    /// Of its plane from where the vertex was.
    deviation: f64,
}

impl Limits {
    const NONE: Self = Self {
        longest: f64::INFINITY,
        deviation: f64::INFINITY,
    };
}

struct Work {
    region: Region,
    /// Edges that stay as lines.
    features: FixedBitSet,
    /// Vertices that may not be [`Freedom::Free`]. All others are.
    constrained: FixedBitSet,
    original: Original,
    longest: f64,
    shortest: f64,
    lock_border: bool,
}

impl Work {
    fn is_feature(&self, edge: EdgeId) -> bool {
        self.features.contains(edge.index())
    }

    fn freedom(&self, mesh: &Mesh, vertex: VertexId) -> Freedom {
        if !self.constrained.contains(vertex.index()) {
            return Freedom::Free;
        }
        if !self.region.surrounds(mesh, vertex) || self.lock_border && mesh.is_border_vertex(vertex)
        {
            return Freedom::Fixed;
        }
        let spokes = mesh.edges_at(vertex).zip(mesh.neighbors(vertex));
        let mut ends = spokes.filter(|of| self.is_feature(of.0)).map(|of| of.1);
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
            let mut long = longest_first(mesh, self.region.edges(mesh), self.longest);
            long.retain(|&edge| !(self.lock_border && is_locked(mesh, edge)));
            // Halving a fan of slivers to the end makes far more vertices than can stay. So the longest
            // go first, and the short edges that they leave are collapsed before the next halving.
            let limit = long.first().map_or(0.0, |&it| mesh.edge_length(it) / 2.0);
            long.truncate(long.partition_point(|&it| mesh.edge_length(it) >= limit));
            let split = |edge| self.split(mesh, edge);
            let middles: Vec<_> = long.into_iter().filter_map(split).collect();
            if middles.is_empty() {
                break;
            }
            if limit > self.longest {
                for middle in middles {
                    let spokes = mesh.contains(middle).then(|| mesh.edges_at(middle));
                    let shortest = spokes
                        .into_iter()
                        .flatten()
                        .min_by_key(|&it| mesh.edge_length(it).to_bits());
                    let is_free = |&it: &EdgeId| {
                        mesh.edge_vertices(it)
                            .iter()
                            .all(|&end| self.freedom(mesh, end) == Freedom::Free)
                    };
                    if let Some(edge) = shortest.filter(is_free) {
                        self.collapse_if_short(
                            mesh,
                            edge,
                            Limits {
                                longest: 1.5 * limit,
                                deviation: EARLY_DEVIATION * self.shortest,
                            },
                        );
                    }
                }
            }
            Error::check_growth(
                present,
                mesh.triangle_count().saturating_sub(present) as f64,
            )?;
        }
        Ok(())
    }

    fn split(&mut self, mesh: &mut Mesh, edge: EdgeId) -> Option<VertexId> {
        let [_, end] = mesh.edge_vertices(edge);
        let middle = self.region.split(mesh, edge).ok()?;
        self.original.note_split(middle, end);
        if self.is_feature(edge) {
            self.features
                .extend(mesh.find_edge(middle, end).map(|it| it.index()));
            self.constrained.grow_and_insert(middle.index());
        }
        Some(middle)
    }

    fn collapse_if_short(&mut self, mesh: &mut Mesh, edge: EdgeId, limits: Limits) {
        if !mesh.contains(edge) || mesh.edge_length(edge) >= self.shortest {
            return;
        }
        let [a, b] = mesh.edge_vertices(edge);
        let (first, second) = mesh.edge_corners(edge);
        let sides = || [Some(first), second].into_iter().flatten();
        let is_feature = |side: CornerId| self.is_feature(mesh.corner_edge(side));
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
            let fits = |vertex, other| survives_move(mesh, vertex, to, Some(other), limits);
            allowed && fits(gone, keep) && (share == 0.0 || fits(keep, gone))
        };
        let Some((keep, gone, share, _)) = moves.into_iter().find(is_sound) else {
            return;
        };
        let outer = |side: CornerId| [side.next(), side.previous()].map(|at| mesh.corner_edge(at));
        let pairs = [Some(outer(first)), second.map(outer)];
        if mesh.collapse_edge(edge, keep, share).is_ok() {
            sides().for_each(|side| self.region.forget(side.triangle()));
            take(&mut self.constrained, gone.index());
            take(&mut self.features, edge.index());
            for [a, b] in pairs.into_iter().flatten() {
                if take(&mut self.features, a.index()) | take(&mut self.features, b.index()) {
                    let kept = [a, b].into_iter().find(|&at| mesh.contains(at));
                    self.features.extend(kept.map(|it| it.index()));
                }
            }
        }
    }

    fn flip_edges(&self, mesh: &mut Mesh, vertices: &[VertexId]) {
        // How many more triangles each vertex has than a regular one.
        let mut excess = vec![0; mesh.slots::<VertexId>()];
        for &vertex in vertices {
            let is_border =
                self.constrained.contains(vertex.index()) && mesh.is_border_vertex(vertex);
            excess[vertex.index()] =
                mesh.corners_at(vertex).count() as i32 - if is_border { 3 } else { 6 };
        }
        for edge in self.region.edges(mesh) {
            self.flip_if_better(mesh, edge, &mut excess);
        }
    }

    fn flip_if_better(&self, mesh: &mut Mesh, edge: EdgeId, excess: &mut [i32]) {
        let (first, Some(second)) = mesh.edge_corners(edge) else {
            return;
        };
        if self.is_feature(edge) {
            return;
        }
        let corners = [first, second, first.previous(), second.previous()];
        let vertex = |place: usize| mesh.corner_vertex(corners[place]).index();
        let vertices = [vertex(0), vertex(1), vertex(2), vertex(3)];
        let at = |place: usize| corner_point(mesh, corners[place]);
        let (a, b, left, right) = (at(0), at(1), at(2), at(3));
        let (old, new) = (
            [[a, b, left], [b, a, right]],
            [[right, b, left], [left, a, right]],
        );
        let before = squared_roundness(old[0]).min(squared_roundness(old[1]));
        let of = |place: usize| excess[vertices[place]];
        let gain = if of(0) + of(1) - of(2) - of(3) > 2 {
            0.5
        } else {
            1.5
        };
        let wanted = gain * gain * before;
        let normal = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a);
        let facing = || (normal(old[0]) + normal(old[1])).normalize_or_zero();
        if wanted < MOST_SQUARED_ROUNDNESS
            && new.iter().all(|&it| squared_roundness(it) > wanted)
            && (new.iter()).all(|&it| normal(it).normalize_or_zero().dot(facing()) > 0.9)
            // It is refused if the other two vertices are joined already.
            && mesh.flip_edge(edge).is_ok()
        {
            (vertices.into_iter().zip([-1, -1, 1, 1]))
                .for_each(|(it, change)| excess[it] += change);
        }
    }

    fn relax(&mut self, mesh: &mut Mesh, vertex: VertexId) {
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
                    let a = corner_point(mesh, corner.next()) - at;
                    let b = corner_point(mesh, corner.previous()) - at;
                    let weight = a.cross(b).length();
                    (normal, pull, area) =
                        (normal + a.cross(b), pull + (a + b) * weight, area + weight);
                }
                let Some(normal) = normal.try_normalize() else {
                    return;
                };
                let aim = at + (pull / (2.0 * area)).reject_from_normalized(normal);
                let Some(to) = self.original.project(vertex, aim, normal, self.longest) else {
                    return;
                };
                to
            }
        };
        if survives_move(mesh, vertex, to, None, Limits::NONE) {
            slide(mesh, vertex, to);
        }
    }
}

/// Clears a bit, and returns what it was.
fn take(set: &mut FixedBitSet, bit: usize) -> bool {
    let was_set = set.contains(bit);
    if was_set {
        set.remove(bit);
    }
    was_set
}

/// The square of twice the area over the squares of the sides.
#[inline]
fn squared_roundness([a, b, c]: [DVec3; 3]) -> f64 {
    let sides = a.distance_squared(b) + b.distance_squared(c) + c.distance_squared(a);
    (b - a).cross(c - a).length_squared() / (sides * sides)
}

/// Whether the triangles at a vertex, other than those it shares with `merged`, keep some area and
/// stay within the limits when it moves.
fn survives_move(
    mesh: &Mesh,
    vertex: VertexId,
    to: DVec3,
    merged: Option<VertexId>,
    limits: Limits,
) -> bool {
    let Limits { longest, deviation } = limits;
    let back = point(mesh, vertex) - to;
    mesh.corners_at(vertex).all(|corner| {
        let ends = [
            mesh.corner_vertex(corner.next()),
            mesh.corner_vertex(corner.previous()),
        ];
        let (a, b) = (point(mesh, ends[0]) - to, point(mesh, ends[1]) - to);
        if a.length_squared().max(b.length_squared()) > longest * longest {
            return false;
        }
        let (old, new) = ((a - back).cross(b - back), a.cross(b));
        let (was, is, agreement) = (old.length_squared(), new.length_squared(), old.dot(new));
        merged.is_some_and(|merged| ends.contains(&merged))
            || agreement * agreement.abs() >= LEAST_COSINE * LEAST_COSINE * was * is
                && is >= (1e-6 * a.length_squared() * b.length_squared()).min(was)
                && back.dot(new).abs() / deviation <= is.sqrt()
    })
}
