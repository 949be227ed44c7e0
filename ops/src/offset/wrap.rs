//! A closed surface round any triangles: they are grown until their gaps close, and shrunk back.

use super::discs::Discs;
use super::field::Field;
use super::{OffsetReport, Surface, diagonal_of, joined, level_surface, remove_cavities, transfer};
use crate::boolean::Enclosed;
use crate::{Error, Mesh, VertexId, numbers, threads};

/// What is left between the wrap and a face, as a share of a cell. It keeps a sheet's two sides apart.
const CLEARANCE: f64 = 0.05;

/// Wraps any triangles in one closed surface, as film would.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ShrinkWrap {
    /// Gaps narrower than this, or than four cells, are bridged, in metres. Default 0.
    pub gap: f64,
    /// The spacing of the samples, in metres. Default: 1/160 of the model's diagonal.
    pub cell_size: Option<f64>,
}

/// Replaces a mesh by a closed, manifold surface that lies on its outside. The triangles may be loose,
/// may cross, and may face either way. Sheets are wrapped too, and inner corners are rounded.
///
/// Each new face takes its material, UVs and other values from the nearest old one. All ids change.
///
/// # Errors
/// If a setting is out of range, the mesh is empty, or there would be too many triangles.
pub fn shrink_wrap(mesh: &mut Mesh, settings: &ShrinkWrap) -> Result<OffsetReport, Error> {
    let _span = tracing::debug_span!("shrink_wrap").entered();
    let cell_size = settings.cell_size.unwrap_or(diagonal_of(mesh)? / 160.0);
    numbers::positive("cell_size", [cell_size])?;
    numbers::not_negative("gap", settings.gap)?;
    let (enclosed, reach) = (
        Enclosed::with_lids(mesh, None, 1.0)?,
        (settings.gap / 2.0).max(2.0 * cell_size),
    );
    let (surface, tolerance) = (joined(&enclosed)?, cell_size / 8.0);
    let outward = Field {
        surface: &Discs::new(&surface),
        solid: &enclosed.solid,
        reach,
        is_outward: true,
    };
    let mut grown = level_surface(&outward, cell_size.max(reach / 8.0), tolerance, 1)?.mesh;
    remove_cavities(&mut grown)?;
    // It stops a cell short, or sheets would fall between the samples.
    let inward = Field {
        surface: &Discs::new(&grown),
        solid: &grown,
        reach: reach - cell_size,
        is_outward: false,
    };
    let Surface {
        mesh: mut wrap,
        mut points,
        ..
    } = level_surface(&inward, cell_size, tolerance, 1)?;

    let pulled = threads::map(&points, |point| {
        let hit = outward.surface.nearest(point.position, 0.0, None)?;
        let kept = (1.0 - 1.15 * cell_size / hit.distance).max(CLEARANCE);
        Some((
            glam::DVec3::from(hit.position).lerp(point.position, kept),
            hit,
        ))
    });
    for (at, (point, pulled)) in points.iter_mut().zip(pulled).enumerate() {
        if let Some((position, hit)) = pulled {
            wrap.set_position(VertexId::new(at), position.into());
            (point.triangle, point.weights) = (hit.triangle, hit.weights);
        }
    }
    mesh.replace(transfer::with_values(wrap, &points, &surface, cell_size)?);
    Ok(OffsetReport {
        cell_size,
        error: None,
    })
}
