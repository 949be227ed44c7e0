//! Extrusion and inset of selected faces.

mod inset;
mod lift;

use glam::{DVec3, Vec2};
pub use inset::{Inset, InsetReport, inset};

use crate::patch::{along, area_normal, point, vertices_of};
use crate::repair::normals::shade_new;
use crate::{CornerId, Error, Mesh, TriangleId};

/// Pulls faces out, or pushes them in, and joins them to the rest with walls.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Extrude {
    /// How far, in metres; negative goes inward, and 0 is refused. Default 1.
    pub distance: f64,
    /// Which way; its length does not count. Default: the faces' normal, weighted by area.
    pub direction: Option<[f64; 3]>,
    /// Whether each polygon moves by itself, with walls all round. Default false.
    pub per_face: bool,
}

impl Default for Extrude {
    fn default() -> Self {
        Self {
            distance: 1.0,
            direction: None,
            per_face: false,
        }
    }
}

/// What [`extrude`] made.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ExtrudeReport {
    /// How many sets of faces moved, each its own way.
    pub islands: usize,
    /// The moved triangles, to select for a next step.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub cap: Vec<TriangleId>,
    /// The new triangles.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub walls: Vec<TriangleId>,
}

/// Extrudes each connected part of the selection. The cost follows the selection.
///
/// Each wall is a polygon with its face's material, and UVs at that face's scale. Open edges get
/// walls too, so a sheet becomes a tray. Walls are not cut against the rest of the mesh. A part whose
/// normals cancel out, such as a whole solid, is refused unless a direction is given.
///
/// # Errors
/// If a setting is out of range, or the selection is not in the mesh or is refused.
pub fn extrude(
    mesh: &mut Mesh,
    selection: &[TriangleId],
    settings: &Extrude,
) -> Result<ExtrudeReport, Error> {
    let distance = settings.distance;
    Error::check_setting(
        distance != 0.0 && distance.abs() < 1e100,
        "distance",
        distance,
        "a length other than 0",
    )?;
    let given = settings
        .direction
        .map(|direction| DVec3::from(direction).try_normalize());
    Error::check_setting(
        given != Some(None),
        "direction",
        format_args!("{:?}", settings.direction.unwrap_or_default()),
        "finite and not zero",
    )?;
    let islands = lift::find(mesh, selection, settings.per_face)?;
    mesh.transaction(|mesh| {
        let mut report = ExtrudeReport {
            islands: islands.len(),
            ..ExtrudeReport::default()
        };
        for cap in islands {
            // A face with no area points nowhere, and would make walls with nothing between them.
            if cap.iter().all(|&at| area_normal(mesh, at) == DVec3::ZERO) {
                report.islands -= 1;
                continue;
            }
            let step = given
                .flatten()
                .map_or_else(|| mean_normal(mesh, &cap), Ok)?
                * distance;
            let island = lift::lift(mesh, cap)?;
            for vertex in vertices_of(mesh, &island.cap) {
                mesh.set_position(vertex, (point(mesh, vertex) + step).into());
            }
            for (side, quad) in island.band {
                unfold_uvs(mesh, side, quad, step);
                report.walls.extend(quad);
            }
            report.cap.extend(island.cap);
        }
        shade_new(mesh, &report.walls);
        Ok(report)
    })
}

fn mean_normal(mesh: &Mesh, triangles: &[TriangleId]) -> Result<DVec3, Error> {
    let normals = triangles.iter().map(|&at| area_normal(mesh, at));
    let sum: DVec3 = normals.clone().sum();
    if sum.length() > 1e-9 * normals.map(DVec3::length).sum::<f64>() {
        return Ok(sum.normalize());
    }
    let cause = format_args!(
        "the faces joined to {} point no one way; give a `direction`",
        triangles[0]
    );
    Err(Error::unsuitable("extrude", cause))
}

/// Lays a wall flat in UV space, hinged on the cap's edge.
fn unfold_uvs(mesh: &mut Mesh, side: CornerId, [first, second]: [TriangleId; 2], step: DVec3) {
    let run = along(mesh, side);
    let [forward, outward] =
        [-step.dot(run), step.cross(run).length()].map(|x| (x / run.length_squared()) as f32);
    for layer in mesh.uv_sets().collect::<Vec<_>>() {
        let [a, b, tip] =
            [side, side.next(), side.previous()].map(|at| Vec2::from(mesh.get(layer, at)));
        let shift =
            (b - a) * forward - (b - a).perp() * outward * (b - a).perp_dot(tip - a).signum();
        if (a + b + shift).is_finite() {
            for (corner, uv) in [
                (first.corners()[0], a),
                (first.corners()[1], b),
                (second.corners()[0], a),
            ] {
                mesh.set(layer, corner, (uv + shift).into());
            }
        }
    }
}
