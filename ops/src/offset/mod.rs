//! The surface at a distance from a solid, and a wrap round any triangles.
//!
//! The distance is sampled on a sparse grid and contoured by marching cubes, which is closed and
//! manifold whatever the input. Edges that then stray from the true surface are split onto it.
//! Where faces stray even so, as across a slit, the cells are split and the surface is made again.

mod cases;
mod contour;
mod discs;
mod field;
mod grid;
mod leaf;
mod refinement;
mod split_cells;
mod strays;
mod transfer;
mod wrap;

use std::f64::consts::PI;

use glam::DVec3;

use self::contour::Contour;
use self::discs::Discs;
use self::field::{Field, Point};
use self::grid::{Grid, nodes};
use self::split_cells::SplitCells;
pub use self::wrap::{ShrinkWrap, shrink_wrap};
use crate::boolean::Enclosed;
use crate::{Error, Mesh, SplitBy, TriangleId, numbers, partition, parts, patch};

/// The default cell, as a share of the distance. A wider one can hide a groove between two samples.
const CELL_SHARE: f64 = 0.4;
const TOLERANCE_SHARE: f64 = 0.025;
/// By default the surface crosses at most about this many cells.
const USUAL_CELLS: f64 = 250_000.0;

/// In tolerances: how far a face may stray before its cells are split. What is measured is a few points.
const MOST_STRAY: f64 = 1.7;
/// In tolerances: where a cell this wide closes a slit, its middle is within twice the tolerance of its sides.
const FINE_CELL: f64 = 3.0;
/// The most parts along the side of a cell that is split.
const MOST_PARTS: f64 = 8.0;
/// How many times the surface is made again with more cells split.
const MOST_PASSES: usize = 5;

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
    /// If a face of an offset strays by more than twice the `tolerance`, how far the worst does, in metres.
    pub error: Option<f64>,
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
    // A cell wider than the distance misses too much for a few finer ones to mend.
    let parts = (cell_size / (FINE_CELL * tolerance) - 1e-9)
        .ceil()
        .clamp(1.0, MOST_PARTS);
    let parts = if cell_size <= reach { parts as i32 } else { 1 };
    let Surface {
        mesh: mut result,
        points,
        error,
    } = level_surface(&field, cell_size, tolerance, parts)?;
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
    let error = (error > 2.0 * tolerance).then_some(error);
    Ok(OffsetReport { cell_size, error })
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

/// Where the field is zero.
struct Surface {
    /// With no layers.
    mesh: Mesh,
    /// What is known of each vertex.
    points: Vec<Point>,
    /// How far the worst face that strays does so.
    error: f64,
}

/// A cell is split into `parts` along each side where that is needed.
fn level_surface(
    field: &Field<'_>,
    cell_size: f64,
    tolerance: f64,
    parts: i32,
) -> Result<Surface, Error> {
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
    let contour = Contour::new(&grid, field, tolerance);
    let (mut split, mut passes) = (
        SplitCells::new(&grid, field, tolerance, parts),
        0..MOST_PASSES,
    );
    if parts > 1 {
        split.split(contour.cells_with_slits());
    }
    loop {
        let (mut mesh, mut points) = closed_mesh(split.merged_with(&contour), field.is_outward)?;
        refinement::refine(&mut mesh, &mut points, field, cell_size, tolerance)?;
        let strays = strays::find(&mesh, &points, field, MOST_STRAY * tolerance);
        // A face that strays near a cell's side may belong to the next.
        let round = |it: &(DVec3, f64)| {
            let (middle, grid) = (it.0, &grid);
            nodes(2)
                .map(move |step| grid.cell_at(middle + (step.as_dvec3() - 0.5) * (cell_size / 2.0)))
        };
        if parts == 1
            || passes.next().is_none()
            || !split.split(strays.iter().flat_map(round).collect())
        {
            if !split.is_empty() {
                remove_specks(&mut mesh, cell_size / 2.0)?;
            }
            let error = strays.iter().map(|it| it.1).fold(0.0, f64::max);
            return Ok(Surface {
                mesh,
                points,
                error,
            });
        }
    }
}

/// Leaves out the points that no triangle uses. The triangles face the field's positive side.
fn closed_mesh(
    (all, mut triangles): (Vec<Point>, Vec<[u32; 3]>),
    is_outward: bool,
) -> Result<(Mesh, Vec<Point>), Error> {
    let (mut numbers, mut points) = (vec![None; all.len()], Vec::with_capacity(all.len()));
    for corner in triangles.as_flattened_mut() {
        *corner = *numbers[*corner as usize].get_or_insert_with(|| {
            points.push(all[*corner as usize]);
            points.len() as u32 - 1
        });
    }
    if !is_outward {
        triangles.iter_mut().for_each(|it| it.swap(1, 2));
    }
    let positions = points.iter().map(|it| it.position.to_array()).collect();
    let (mesh, _) = Mesh::build(positions, triangles)?;
    if !mesh.is_closed() || mesh.vertex_count() != points.len() {
        let cause =
            "its inside is unclear at this `cell_size`; lower that, or run `solidify` first";
        return Err(Error::unsuitable("offset the mesh", cause));
    }
    Ok((mesh, points))
}

/// Removes the shells that hold less than a cube with this side. The thin end of a slit or of a wedge
/// breaks up into such.
fn remove_specks(mesh: &mut Mesh, side: f64) -> Result<(), Error> {
    let mut shells = partition(mesh, SplitBy::Connection);
    shells.retain(|it| crate::boolean::volume_of(mesh, it).abs() < 6.0 * side * side * side);
    Ok(mesh.remove_triangles(&shells.concat())?)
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
