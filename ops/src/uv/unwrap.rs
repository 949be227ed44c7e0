//! Automatic UVs: cut into charts, flatten each, and pack them.

use glam::DVec2;

use super::charts::{self, Chart};
use super::{packing, relax};
use crate::{Error, Mesh, TriangleId, patch, planar, threads};

/// Lays a surface out in the unit square with no overlap, for a lightmap or for painting.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Unwrap {
    /// How far a chart's triangles may face from its mean, in degrees; 1 to 80. More gives fewer
    /// seams and more stretch. Default 55.
    pub max_angle: f64,
    /// The side of the texture that the layout is for, in texels. Default 1024.
    pub resolution: u32,
    /// Texels between charts. Default 2.
    pub padding: u32,
    /// The UV set, which is added if it is missing; 0 to 15. Default 0.
    pub uv_set: usize,
}

impl Default for Unwrap {
    fn default() -> Self {
        Self {
            max_angle: 55.0,
            resolution: 1024,
            padding: 2,
            uv_set: 0,
        }
    }
}

/// What [`unwrap`] did.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct UnwrapReport {
    /// How many separate pieces the layout has.
    pub charts: usize,
    /// The share of the square that triangles cover.
    pub coverage: f64,
    /// The scale that all charts share.
    pub texels_per_metre: f64,
}

/// Unwraps the selected triangles, or all, at an even scale and with none mirrored. Parts that share no
/// edge get charts of their own, so weld first.
///
/// # Errors
/// If a setting is out of range, the selection is not in the mesh, or the padding alone fills the
/// texture.
pub fn unwrap(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Unwrap,
) -> Result<UnwrapReport, Error> {
    let _span = tracing::debug_span!("unwrap").entered();
    let Unwrap {
        max_angle,
        resolution,
        padding,
        uv_set,
    } = *settings;
    Error::check_setting(
        (1.0..=80.0).contains(&max_angle),
        "max_angle",
        max_angle,
        "from 1 to 80",
    )?;
    Error::check_setting(
        resolution > padding,
        "resolution",
        resolution,
        "more than `padding`",
    )?;
    let mut charts = charts::cut(mesh, &patch::triangles_of(mesh, selection)?, max_angle);
    for (relaxed, chart) in threads::map(&charts, relax::relax)
        .into_iter()
        .zip(&mut charts)
    {
        if let Some(flat) = relaxed {
            chart.flat = flat;
        }
        lay_down(chart);
    }
    let area = charts.iter().map(flat_area).sum::<f64>();
    let gap = f64::from(padding) / f64::from(resolution);
    let (scale, places) = packing::pack(&charts, area, gap, resolution).ok_or_else(|| {
        let cause = format!(
            "{} charts do not fit; raise `resolution` or lower `padding`",
            charts.len()
        );
        Error::unsuitable("unwrap", cause)
    })?;
    let mut uvs = Vec::new();
    for (chart, place) in charts.iter().zip(places) {
        // v runs down, so this keeps fronts unmirrored.
        let place =
            |point: &u32| DVec2::Y + place.of(chart.flat[*point as usize]) * DVec2::new(1.0, -1.0);
        let corners = chart.source.iter().flat_map(|triangle| triangle.corners());
        uvs.extend(corners.zip(chart.triangles.as_flattened().iter().map(place)));
    }
    super::write(mesh, uv_set, uvs)?;
    let scale = if charts.is_empty() { 0.0 } else { scale };
    Ok(UnwrapReport {
        charts: charts.len(),
        coverage: area * scale * scale,
        texels_per_metre: scale * f64::from(resolution),
    })
}

fn flat_area(chart: &Chart) -> f64 {
    let area =
        |corners: &[u32; 3]| planar::doubled_area(&corners.map(|it| chart.flat[it as usize])) / 2.0;
    chart.triangles.iter().map(area).sum()
}

/// Gives the chart its true area, and turns it square to its tightest box.
fn lay_down(chart: &mut Chart) {
    let area = |corners: &[u32; 3]| {
        let [a, b, c] = corners.map(|it| chart.points[it as usize]);
        (b - a).cross(c - a).length() / 2.0
    };
    let scale = (chart.triangles.iter().map(area).sum::<f64>() / flat_area(chart)).sqrt();
    let along = planar::tightest_direction(chart.flat.clone());
    // A chart with no area has no true scale.
    let turn = along.with_y(-along.y) * if scale < 10.0 { scale } else { 1.0 };
    chart.flat.iter_mut().for_each(|at| *at = turn.rotate(*at));
}
