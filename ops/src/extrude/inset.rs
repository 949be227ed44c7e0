//! Moving the rim of some faces inward over their own surface.
//!
//! The rim advances until a triangle within it is about to vanish. Flipping inner edges then lets it
//! go on, so what stops it is the shape, not the way that it was cut into triangles.

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::lift::{self, Island};
use crate::patch::{along, area_normal, edges_of, mitre, point};
use crate::region::slide;
use crate::{CornerId, EdgeId, Error, Mesh, TriangleId, VertexId};

/// One advance leaves each triangle at least this share of its area.
const LEAST_AREA: f64 = 0.0025;
const MAX_ADVANCES: usize = 32;

/// Shrinks faces within a new frame of quads.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Inset {
    /// The frame's width, in metres; above 0. Default 0.1.
    pub distance: f64,
    /// Whether each polygon gets a frame of its own. Default false.
    pub per_face: bool,
}

impl Default for Inset {
    fn default() -> Self {
        Self {
            distance: 0.1,
            per_face: false,
        }
    }
}

/// What [`inset`] made.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct InsetReport {
    /// The width of the narrowest frame, in metres: less than was asked if there was no room.
    pub distance: f64,
    /// The inner triangles, to select for a next step.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub cap: Vec<TriangleId>,
    /// The new triangles round them.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub frame: Vec<TriangleId>,
}

/// Insets each connected part of the selection. Textures stay where they were.
///
/// A rim stops just before one of its sides would vanish, or before it would reach itself or a
/// vertex within it, so the width is always below the inradius. A closed part has no rim, and is
/// refused unless `per_face` is set.
///
/// # Errors
/// If a setting is out of range, or the selection is not in the mesh or is refused.
pub fn inset(
    mesh: &mut Mesh,
    selection: &[TriangleId],
    settings: &Inset,
) -> Result<InsetReport, Error> {
    let distance = settings.distance;
    Error::check_setting(
        distance > 0.0 && distance.is_finite(),
        "distance",
        distance,
        "above 0",
    )?;
    let islands = lift::find(mesh, selection, settings.per_face)?;
    mesh.transaction(|mesh| {
        let mut report = InsetReport {
            distance,
            ..InsetReport::default()
        };
        for cap in islands {
            let island = lift::lift(mesh, cap)?;
            if island.band.is_empty() {
                let cause = format_args!(
                    "the faces joined to {} are closed, and have no rim",
                    island.cap[0]
                );
                return Err(Error::unsuitable("inset", cause));
            }
            report.distance = report.distance.min(advance(mesh, &island, distance));
            report.frame.extend(island.band.iter().flat_map(|of| of.1));
            report.cap.extend(island.cap);
        }
        Ok(report)
    })
}

/// Returns how far the rim went.
fn advance(mesh: &mut Mesh, island: &Island, distance: f64) -> f64 {
    let inward = |side: CornerId| {
        area_normal(mesh, side.triangle())
            .cross(along(mesh, side))
            .normalize_or_zero()
    };
    let sides = || island.band.iter().map(|of| of.0);
    let arriving: FxHashMap<_, _> = sides()
        .map(|side| (mesh.corner_vertex(side.next()), inward(side)))
        .collect();
    let rim: Vec<_> = sides()
        .map(|side| (mesh.corner_vertex(side), side))
        .map(|(vertex, side)| (vertex, mitre(inward(side), arriving[&vertex])))
        .collect();
    let speeds: FxHashMap<_, _> = rim.iter().copied().collect();
    let fixed: Vec<_> = crate::patch::distinct(sides().map(|side| mesh.corner_edge(side)));
    let mut inner = edges_of(mesh, &island.cap);
    inner.retain(|edge| fixed.binary_search(edge).is_err());
    let mut done = 0.0;
    for _ in 0..MAX_ADVANCES {
        let room = island
            .cap
            .iter()
            .map(|&at| lifetime(mesh, at, &speeds))
            .fold(f64::INFINITY, f64::min);
        let step = room.min(distance - done);
        if !rim
            .iter()
            .all(|&(vertex, speed)| (point(mesh, vertex) + speed * step).is_finite())
        {
            break;
        }
        for &(vertex, speed) in &rim {
            slide(mesh, vertex, point(mesh, vertex) + speed * step);
        }
        if step < room {
            return distance;
        }
        done += step;
        if inner
            .iter()
            .filter(|&&edge| flip_if_longer_lived(mesh, edge, &speeds))
            .count()
            == 0
        {
            break;
        }
    }
    done
}

fn lifetime(mesh: &Mesh, triangle: TriangleId, speeds: &FxHashMap<VertexId, DVec3>) -> f64 {
    lifetime_of(mesh, mesh.triangle_vertices(triangle), speeds)
}

/// How far the rim can go before a triangle is down to [`LEAST_AREA`].
fn lifetime_of(mesh: &Mesh, vertices: [VertexId; 3], speeds: &FxHashMap<VertexId, DVec3>) -> f64 {
    let [a, b, c] = vertices.map(|at| point(mesh, at));
    let [u, v, w] = vertices.map(|at| speeds.get(&at).copied().unwrap_or_default());
    let normal = (b - a).cross(c - a);
    let share = |of: DVec3| of.dot(normal) / normal.length_squared();
    let (linear, square) = (
        share((b - a).cross(w - u) + (v - u).cross(c - a)),
        share((v - u).cross(w - u)),
    );
    let constant = 1.0 - LEAST_AREA;
    let time = 2.0 * constant / ((linear * linear - 4.0 * square * constant).sqrt() - linear);
    if time > 0.0 { time } else { f64::INFINITY }
}

fn flip_if_longer_lived(
    mesh: &mut Mesh,
    edge: EdgeId,
    speeds: &FxHashMap<VertexId, DVec3>,
) -> bool {
    let (first, Some(second)) = mesh.edge_corners(edge) else {
        return false;
    };
    let [a, b, left, right] =
        [first, second, first.previous(), second.previous()].map(|at| mesh.corner_vertex(at));
    let (old, new) = (
        [[a, b, left], [b, a, right]],
        [[right, b, left], [left, a, right]],
    );
    let normal = |vertices: [VertexId; 3]| {
        let [a, b, c] = vertices.map(|at| point(mesh, at));
        (b - a).cross(c - a)
    };
    let sum = normal(old[0]) + normal(old[1]);
    let is_flat = |&at: &[VertexId; 3]| {
        normal(at).dot(sum) > 0.9999 * normal(at).length() * sum.length()
            && normal(at).length() > 1e-9 * sum.length()
    };
    let life = |pair: [[VertexId; 3]; 2]| {
        lifetime_of(mesh, pair[0], speeds).min(lifetime_of(mesh, pair[1], speeds))
    };
    new.iter().all(is_flat)
        && life(new) > 1.1 * life(old)
        && !mesh.is_seam(edge)
        && !mesh.is_material_border(edge)
        && mesh.flip_edge(edge).is_ok()
}
