//! Fewer triangles for the same look, by collapsing edges in order of quadric error.
//!
//! The work is done on a copy in flat tables. Each pass takes the cheapest share of the vertices
//! and visits them in memory order, which comes close to a priority queue without its cache misses.

mod attributes;
mod collapse;
mod fit;
mod passes;
mod quadric;
mod ring;
mod soundness;
mod surface;

use glam::Vec3;

pub(crate) use self::attributes::Seams;
use self::surface::{GONE, Surface};
use crate::patch::area_normal;
use crate::rebuild::rebuild;
use crate::{Error, Mesh, TriangleId};

/// Reduces the number of triangles. It stops at the first of the given limits that it meets.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Simplify {
    /// The share of the triangles to keep at most, from 0 to 1. Default 0.5 if no limit is given.
    pub ratio: Option<f64>,
    /// How many triangles to keep at most.
    pub triangles: Option<usize>,
    /// The largest error to accept, in metres; 0 or more. A vertex's error is its root mean square
    /// distance from the faces that it replaces, so single points can lie further off.
    pub max_error: Option<f64>,
    /// Whether every vertex on an open border stays, so that neighbouring meshes still fit.
    /// Default false.
    pub lock_border: bool,
    /// How much UVs, normals, colours and other `f32` layers count beside the shape; 0 to 1000.
    /// Default 1.
    pub attribute_weight: f64,
    /// Whether the vertices that stay are left exactly in place. Otherwise those off seams and
    /// borders move along their normals to fit the old shape better. Default false.
    pub keep_positions: bool,
}

impl Default for Simplify {
    fn default() -> Self {
        Self {
            ratio: None,
            triangles: None,
            max_error: None,
            lock_border: false,
            attribute_weight: 1.0,
            keep_positions: false,
        }
    }
}

/// What [`simplify`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SimplifyReport {
    /// How many triangles are left.
    pub triangles: usize,
    /// The largest error accepted, in metres, measured as for [`Simplify::max_error`].
    pub error: f64,
    /// Whether it stopped short of every limit, because seams, borders or topology left no edge.
    pub stuck: bool,
}

/// Simplifies the whole mesh. All ids change, unless nothing can be removed.
///
/// A count that seams or topology rule out is approached at any cost in shape, unless `max_error`
/// is set too.
///
/// Parts, holes and handles all stay. UV seams, mirror lines of UVs, material borders and open
/// borders only get shorter along themselves, and their junctions stay. No triangle is turned over,
/// in space or in UV space, and a sheet that faces along one axis throughout, as terrain does, still
/// does. Polygon groups are not respected. Open edges are borders even where another part lies
/// against them, so weld a mesh that its file has split along seams.
///
/// # Errors
/// If a setting is out of range, or the mesh refuses an edit.
pub fn simplify(mesh: &mut Mesh, settings: &Simplify) -> Result<SimplifyReport, Error> {
    let target = settings.target(mesh.triangle_count())?;
    let mut report = SimplifyReport {
        triangles: mesh.triangle_count(),
        ..SimplifyReport::default()
    };
    if report.triangles <= target {
        return Ok(report);
    }
    let mut surface = Surface::new(mesh, settings);
    let limit = settings
        .max_error
        .map_or(f64::INFINITY, |error| error * surface.scale);
    surface.reduce(target, limit * limit);
    report.error = surface.worst.sqrt() / surface.scale;
    report.stuck = surface.triangles > target && !surface.met_limit;
    if surface.triangles < report.triangles {
        report.triangles = surface.triangles;
        let moved = if settings.keep_positions {
            Vec::new()
        } else {
            surface.fit()
        };
        let (mut simple, _) = rebuild(mesh, &surface.faces())?;
        for (vertex, position) in moved {
            simple.set_position(vertex, position);
        }
        choose_hard_normals(&mut simple, mesh, &surface);
        mesh.replace(simple);
    }
    Ok(report)
}

impl Simplify {
    pub(crate) fn target(&self, count: usize) -> Result<usize, Error> {
        let (ratio, error) = (self.ratio.unwrap_or(0.0), self.max_error.unwrap_or(0.0));
        Error::check_setting((0.0..=1.0).contains(&ratio), "ratio", ratio, "from 0 to 1")?;
        Error::check_setting(error >= 0.0, "max_error", error, "0 or more")?;
        let weight = self.attribute_weight;
        Error::check_setting(
            (0.0..=1000.0).contains(&weight),
            "attribute_weight",
            weight,
            "from 0 to 1000",
        )?;
        Ok(match (self.ratio, self.triangles, self.max_error) {
            (None, None, None) => count / 2,
            _ => ((count as f64 * ratio) as usize).max(self.triangles.unwrap_or(0)),
        })
    }
}

/// Hard edges do not bind the collapses, or nothing flat-shaded could be simplified. Instead each
/// corner takes, of the normals that its vertex had, the one nearest its triangle's.
fn choose_hard_normals(simple: &mut Mesh, old: &Mesh, surface: &Surface) {
    let Some(normals) = old.normals() else {
        return;
    };
    let kept = surface
        .sides
        .iter()
        .enumerate()
        .filter(|(_, side)| side.vertex != GONE);
    for (at, (side, _)) in kept.enumerate() {
        let corner = TriangleId::new(at / 3).corners()[at % 3];
        let source = surface.source(side as u32);
        let facing = area_normal(simple, corner.triangle());
        let fit = |at| Vec3::from(old.get(normals, at)).as_dvec3().dot(facing);
        let others = old.corners_at(old.corner_vertex(source)).take(64);
        let best =
            others
                .filter(|&at| surface.share_a_wedge(at, source))
                .fold(
                    source,
                    |best, at| if fit(at) > fit(best) { at } else { best },
                );
        simple.copy_values_from(corner, old, best);
    }
}
