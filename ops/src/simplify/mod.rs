//! Fewer triangles for the same look, by collapsing edges in order of quadric error.
//!
//! Seams, hard edges and topology forbid nothing. They have a price, and give way where keeping them
//! would cost more.

mod attributes;
mod cards;
mod collapse;
mod deviation;
mod fit;
mod lods;
mod lookahead;
mod output;
mod passes;
mod pricing;
mod quadric;
mod ring;
mod seams;
mod shading;
mod soundness;
mod surface;

pub use self::deviation::lod_error;
pub use self::lods::{Lod, Lods, lods};
use self::passes::Queue;
pub(crate) use self::seams::Seams;
use self::surface::Surface;
use crate::{Error, Mesh};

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
    /// distance from the faces that it replaces, with the price of the seams and the area that it gives
    /// up. Single points can lie further off.
    pub max_error: Option<f64>,
    /// Whether every vertex on an open border stays, so that neighbouring meshes still fit.
    /// Default false.
    pub lock_border: bool,
    /// Whether every part, hole and handle stays, even if the count is then not reached. Default false.
    pub keep_topology: bool,
    /// How much UVs, colours and other `f32` layers count beside the shape; 0 to 1000.
    /// Default 1.
    pub attribute_weight: f64,
    /// Whether the vertices that stay are left exactly in place. Otherwise those off borders move
    /// to fit the old shape better, and leaves grow as they merge. Default false.
    pub keep_positions: bool,
}

impl Default for Simplify {
    fn default() -> Self {
        Self {
            ratio: None,
            triangles: None,
            max_error: None,
            lock_border: false,
            keep_topology: false,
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
    /// Whether it stopped short of every limit, because locked borders or kept topology left no edge.
    pub stuck: bool,
}

/// Simplifies the whole mesh. All ids change, unless nothing can be removed.
///
/// The count is always reached, unless `max_error`, `lock_border` or `keep_topology` rules it out.
/// Seams, borders and hard edges move, holes close and small parts go where that is the cheapest way.
/// Many small open parts that look alike, such as leaves, merge and grow so that their area stays.
///
/// Each triangle keeps its material and its UV island. What is closed stays closed. No triangle is
/// turned over while any other collapse is left, and a sheet that faces along one axis throughout, as
/// terrain does, still does. Polygon groups are not respected. Open edges are borders even where
/// another part lies against them, so weld a mesh that its file has split along seams.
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
    let mut surface = Surface::new(mesh, settings, &[]);
    Queue::new(&surface).reduce(&mut surface, target);
    report.error = f64::from(surface.worst).sqrt() / surface.scale;
    report.stuck = surface.triangle_count > target && !surface.met_limit;
    if surface.triangle_count < report.triangles {
        report.triangles = surface.triangle_count;
        let simple = surface.to_mesh()?;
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
