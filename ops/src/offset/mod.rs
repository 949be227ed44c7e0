//! The surface at a distance from a solid, and a wrap round any triangles.
//!
//! The distance is sampled on a sparse grid and contoured by marching cubes, which is closed and
//! manifold whatever the input. Edges that then stray from the true surface are split onto it.

mod cases;
mod contour;
mod discs;
mod field;
mod grid;
mod refinement;
mod transfer;
mod wrap;

use std::f64::consts::PI;

use glam::DVec3;

use self::discs::Discs;
use self::field::{Field, Point};
use self::grid::Grid;
pub use self::wrap::{ShrinkWrap, shrink_wrap};
use crate::boolean::Enclosed;
use crate::{Error, Mesh, SplitBy, TriangleId, numbers, partition, parts, patch};

/// The default cell, as a share of the distance. A wider one can hide a groove between two samples.
const CELL_SHARE: f64 = 0.4;
const TOLERANCE_SHARE: f64 = 0.025;
/// By default the surface crosses at most about this many cells.
const USUAL_CELLS: f64 = 250_000.0;

/// Grows or shrinks what a model encloses by a distance.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Offset {
    /// In metres; negative shrinks, and 0 is refused. Default: a fiftieth of the model's diagonal.
    pub distance: Option<f64>,
    /// The spacing of the samples, in metres. What is thinner in the result can be lost. Default:
    /// 0.4 of the distance, but no finer than gives about a million triangles.
    pub cell_size: Option<f64>,
    /// Edges that stray further from the true surface are split, in metres. Default: a fortieth of
    /// the distance.
    pub tolerance: Option<f64>,
    /// Keeps the hollows that cannot be reached from outside. Default false.
    pub keep_cavities: bool,
}

/// What [`offset`] or [`shrink_wrap`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct OffsetReport {
    /// The `cell_size` that was used, in metres.
    pub cell_size: f64,
}

/// Replaces a mesh by the closed, manifold surface at a distance from what it encloses, which is
/// judged as [`solidify`](crate::solidify) does. Sheets grow on both sides, and vanish when shrunk.
///
/// Each new face takes its material, UVs and other values from the nearest old one. All ids change.
///
/// # Errors
/// If a setting is out of range, nothing would be left, or there would be too many triangles.
pub fn offset(mesh: &mut Mesh, settings: &Offset) -> Result<OffsetReport, Error> {
    let _span = tracing::debug_span!("offset").entered();
    let diagonal = diagonal_of(mesh)?;
    let distance = settings.distance.unwrap_or(diagonal / 50.0);
    numbers::not_zero("distance", [distance])?;
    let (reach, is_outward) = (distance.abs(), distance > 0.0);
    let tolerance = settings.tolerance.unwrap_or(reach * TOLERANCE_SHARE);
    Error::check_setting(
        tolerance >= reach * 1e-4,
        "tolerance",
        tolerance,
        "at least 0.0001 of the distance",
    )?;
    settings
        .cell_size
        .map_or(Ok(()), |it| numbers::positive("cell_size", [it]))?;

    // Faces inside the solid are never the nearest from outside, so only shrinking needs them gone.
    let mut enclosed = Enclosed::with_lids(mesh, None, 1.0)?;
    if !is_outward {
        enclosed.unite()?;
        if !settings.keep_cavities {
            enclosed.fill_cavities()?;
        }
    }
    let has_sheets = is_outward && enclosed.sheets.triangle_count() > 0;
    let with_sheets = has_sheets.then(|| joined(&enclosed)).transpose()?;
    let surface = with_sheets.as_ref().unwrap_or(&enclosed.solid);
    let cell_size = settings.cell_size.unwrap_or_else(|| {
        let wanted = (reach * CELL_SHARE).min((diagonal + 2.0 * reach) / 48.0);
        let affordable = (surface.area() / USUAL_CELLS).sqrt();
        // A sheet's offset is twice the distance thick, and must not fall between the samples.
        wanted.max(if has_sheets {
            affordable.min(reach)
        } else {
            affordable
        })
    });
    let field = Field {
        surface: &Discs::new(surface),
        solid: &enclosed.solid,
        reach,
        is_outward,
    };
    let (mut result, points) = level_surface(&field, cell_size, tolerance)?;
    if is_outward && !settings.keep_cavities {
        remove_cavities(&mut result)?;
    }
    if result.triangle_count() == 0 {
        let cause = if is_outward {
            "the result is thinner than `cell_size`; lower that"
        } else {
            "nothing would be left; no solid part is that thick"
        };
        return Err(Error::unsuitable("offset the mesh", cause));
    }
    mesh.replace(transfer::with_values(result, &points, surface, cell_size)?);
    Ok(OffsetReport { cell_size })
}

fn diagonal_of(mesh: &Mesh) -> Result<f64, Error> {
    let diagonal = mesh.bounds().map(|it| DVec3::from(it.size()).length());
    let empty = || Error::unsuitable("offset the mesh", "it has no triangles, or no size");
    diagonal
        .filter(|&it| it > 0.0 && it.is_finite())
        .ok_or_else(empty)
}

fn joined(enclosed: &Enclosed) -> Result<Mesh, Error> {
    let mut all = enclosed.solid.clone();
    parts::copy_all(&mut all, &enclosed.sheets, &[])?;
    Ok(all)
}

/// The surface on which the field is zero, with no layers, and what is known of each vertex.
fn level_surface(
    field: &Field<'_>,
    cell_size: f64,
    tolerance: f64,
) -> Result<(Mesh, Vec<Point>), Error> {
    let ball = if field.is_outward {
        4.0 * PI * field.reach * field.reach
    } else {
        0.0
    };
    Error::check_growth(
        0,
        3.0 * (field.surface.mesh.area() + ball) / (cell_size * cell_size),
    )?;
    let grid = Grid::sample(field, cell_size)?;
    let (mut points, triangles) = contour::contour(&grid, field, tolerance);
    let positions = points.iter().map(|it| it.position.to_array()).collect();
    let (mut mesh, _) = Mesh::build(positions, triangles)?;
    if !mesh.is_closed() || mesh.vertex_count() != points.len() {
        let cause =
            "its inside is unclear at this `cell_size`; lower that, or run `solidify` first";
        return Err(Error::unsuitable("offset the mesh", cause));
    }
    refinement::refine(&mut mesh, &mut points, field, cell_size, tolerance)?;
    Ok((mesh, points))
}

/// Removes the shells that face inward, and all that lies in them. Shells must not cross.
fn remove_cavities(mesh: &mut Mesh) -> Result<(), Error> {
    let first_point = |shell: &[TriangleId]| patch::corner_point(mesh, shell[0].corners()[0]);
    let is_cavity = |shell: &Vec<TriangleId>| crate::boolean::volume_of(mesh, shell) < 0.0;
    let (cavities, mut others): (Vec<_>, Vec<_>) = partition(mesh, SplitBy::Connection)
        .into_iter()
        .partition(is_cavity);
    let mut gone = cavities.concat();
    if !gone.is_empty() && others.len() > 1 {
        let hollows = parts::extract(mesh, &gone)?;
        others.retain(|shell| hollows.winding_number(first_point(shell).into()) < -0.5);
        gone.extend(others.concat());
    }
    Ok(mesh.remove_triangles(&gone)?)
}
