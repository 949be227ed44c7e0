//! Laplacian smoothing, and smoothing that keeps the volume (Taubin, "A Signal Processing Approach
//! to Fair Surface Design", 1995, followed by an exact correction).

use glam::DVec3;

use crate::patch::{Crease, distinct, point, vertices_of};
use crate::region::Region;
use crate::repair::normals::refresh;
use crate::{Error, Mesh, TriangleId, VertexId};

/// Evens out the surface, by moving each vertex toward its neighbours.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Smooth {
    /// How many steps to take; at most 10,000. Default 5.
    pub iterations: u32,
    /// How far each step goes toward the neighbours' mean, from 0 to 1. Default 0.5.
    pub strength: f64,
    /// Whether the volume within or under the surface is kept. Default true.
    pub keep_volume: bool,
    /// Whether open borders stay in place. Otherwise they are smoothed as curves, and the volume
    /// is only roughly kept. Default true.
    pub lock_border: bool,
    /// Edges whose faces differ by more than this many degrees stay in place; 0 to 180. Default 180.
    pub crease_angle: f64,
}

impl Default for Smooth {
    fn default() -> Self {
        Self {
            iterations: 5,
            strength: 0.5,
            keep_volume: true,
            lock_border: true,
            crease_angle: 180.0,
        }
    }
}

/// What [`smooth`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SmoothReport {
    /// How many vertices were free to move.
    pub vertices: usize,
    /// The furthest that one moved, in metres.
    pub largest_move: f64,
}

/// Smooths the vertices whose triangles are all selected, or all vertices. Ids and UVs stay, and
/// normals follow the shape. Each part keeps its own volume. The cost follows the selection.
///
/// # Errors
/// If a setting is out of range, or the selection is not in the mesh.
pub fn smooth(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Smooth,
) -> Result<SmoothReport, Error> {
    let Smooth {
        iterations,
        strength,
        ..
    } = *settings;
    Error::check_setting(
        iterations <= 10_000,
        "iterations",
        iterations,
        "at most 10000",
    )?;
    Error::check_setting(
        (0.0..=1.0).contains(&strength),
        "strength",
        strength,
        "from 0 to 1",
    )?;
    let crease = Crease::new("crease_angle", settings.crease_angle)?;
    let region = Region::new(mesh, selection)?;
    let inside = |_, _, other: crate::CornerId| region.contains(other.triangle());
    let mut report = SmoothReport::default();
    let mut moved = Vec::new();
    for part in crate::subdivide::islands(mesh, &region.triangles(), inside) {
        let mut net = Net::new(mesh, &part, |vertex| {
            region.surrounds(mesh, vertex)
                && !(settings.lock_border && mesh.is_border_vertex(vertex)
                    || mesh.is_bow_tie(vertex))
                && !(settings.crease_angle < 180.0
                    && mesh
                        .edges_at(vertex)
                        .any(|edge| crease.is_sharp(mesh, edge)))
        });
        let volume = net.volume();
        for _ in 0..iterations {
            // Past 0.6, the step back would sharpen the finest ripples instead.
            if settings.keep_volume {
                let forward = strength.min(0.6);
                net.relax(forward);
                net.relax(-forward);
            } else {
                net.relax(strength);
            }
        }
        if settings.keep_volume && !net.moves_border {
            net.restore(volume);
        }
        for &at in &net.free {
            let (vertex, to) = (net.vertices[at], net.points[at] + net.origin);
            report.largest_move = report.largest_move.max(to.distance(point(mesh, vertex)));
            mesh.set_position(vertex, to.into());
        }
        report.vertices += net.free.len();
        if !net.free.is_empty() {
            moved.extend(net.vertices);
        }
    }
    refresh(mesh, distinct(moved));
    Ok(report)
}

/// One part in flat arrays, relative to one of its points.
struct Net {
    vertices: Vec<VertexId>,
    origin: DVec3,
    points: Vec<DVec3>,
    triangles: Vec<[usize; 3]>,
    free: Vec<usize>,
    /// The neighbours of each free vertex in turn, and where each run ends.
    neighbors: Vec<u32>,
    ends: Vec<usize>,
    moves_border: bool,
}

impl Net {
    fn new(mesh: &Mesh, triangles: &[TriangleId], is_free: impl Fn(VertexId) -> bool) -> Self {
        let vertices = vertices_of(mesh, triangles);
        let place = |vertex| vertices.partition_point(|&other| other < vertex);
        let free: Vec<_> = (0..vertices.len())
            .filter(|&at| is_free(vertices[at]))
            .collect();
        let (mut neighbors, mut ends, mut moves_border) = (Vec::new(), Vec::new(), false);
        for vertex in free.iter().map(|&at| vertices[at]) {
            let on_border = mesh.is_border_vertex(vertex);
            let pulls = mesh
                .edges_at(vertex)
                .zip(mesh.neighbors(vertex))
                .filter(|&(edge, _)| !on_border || mesh.is_border(edge));
            neighbors.extend(pulls.map(|(_, other)| place(other) as u32));
            ends.push(neighbors.len());
            moves_border |= on_border;
        }
        let origin = point(mesh, vertices[0]);
        Self {
            points: vertices
                .iter()
                .map(|&at| point(mesh, at) - origin)
                .collect(),
            triangles: triangles
                .iter()
                .map(|&at| mesh.triangle_vertices(at).map(place))
                .collect(),
            vertices,
            origin,
            free,
            neighbors,
            ends,
            moves_border,
        }
    }

    fn relax(&mut self, share: f64) {
        let (old, mut start) = (self.points.clone(), 0);
        for (&at, &end) in self.free.iter().zip(&self.ends) {
            let sum: DVec3 = self.neighbors[start..end]
                .iter()
                .map(|&other| old[other as usize] - old[at])
                .sum();
            self.points[at] += sum * (share / (end - start) as f64);
            start = end;
        }
    }

    /// Six times the volume of the cone over the part. With the rim fixed, it changes as the solid's does.
    fn volume(&self) -> f64 {
        let cone =
            |&[a, b, c]: &[usize; 3]| self.points[a].dot(self.points[b].cross(self.points[c]));
        self.triangles.iter().map(cone).sum()
    }

    /// Moves the free vertices equally far along their normals, by Newton's method.
    fn restore(&mut self, volume: f64) {
        for _ in 0..8 {
            let mut gradients = vec![DVec3::ZERO; self.points.len()];
            for &[a, b, c] in &self.triangles {
                let normal =
                    (self.points[b] - self.points[a]).cross(self.points[c] - self.points[a]);
                [a, b, c].into_iter().for_each(|at| gradients[at] += normal);
            }
            let rate: f64 = self.free.iter().map(|&at| gradients[at].length()).sum();
            let distance = (volume - self.volume()) / rate;
            if !distance.is_normal() {
                return;
            }
            let distance = distance.clamp(-0.1 * rate.sqrt(), 0.1 * rate.sqrt());
            for &at in &self.free {
                self.points[at] += gradients[at].normalize_or_zero() * distance;
            }
        }
    }
}
