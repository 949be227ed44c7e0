//! A round brush that moves the surface and keeps its triangles even.

use glam::DVec3;

use crate::repair::normals;
use crate::select::box_round;
use crate::{Error, Mesh, Refine, Remesh, TriangleId, VertexId, numbers, patch, refine, remesh};

/// What a brush does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Brush {
    /// Moves the surface `amount` metres along `direction`.
    #[default]
    Push,
    /// Moves it the share `amount` of the way to the plane through the centre, square to `direction`.
    Flatten,
    /// Moves each vertex the share `amount` of the way to its neighbours' mean.
    Smooth,
}

/// One dab of a brush, at full strength in the middle and fading to nothing at the radius.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Sculpt {
    /// Default push.
    pub brush: Brush,
    /// The brush's middle. Default the origin.
    pub center: [f64; 3],
    /// In metres. Default 1.
    pub radius: f64,
    /// For a push, metres, and negative digs; otherwise a share from 0 to 1. Default 0.25.
    pub amount: f64,
    /// Default: the way that the surface under the brush faces.
    pub direction: Option<[f64; 3]>,
    /// Remeshes under the brush to edges this long, in metres, so that strokes can pull out
    /// overhangs. At least a hundredth of the radius. Default: the triangles stay.
    pub edge_length: Option<f64>,
}

impl Default for Sculpt {
    fn default() -> Self {
        Self {
            brush: Brush::Push,
            center: [0.0; 3],
            radius: 1.0,
            amount: 0.25,
            direction: None,
            edge_length: None,
        }
    }
}

/// What [`sculpt`] did.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SculptReport {
    /// How many vertices lay under the brush.
    pub vertices: usize,
}

/// Applies one dab. The cost follows what lies under the brush, not the mesh. Surfaces that are
/// pushed into each other do not merge: dig caves and tunnels with a boolean.
///
/// # Errors
/// If a setting is out of range, or there would be too many triangles.
pub fn sculpt(mesh: &mut Mesh, settings: &Sculpt) -> Result<SculptReport, Error> {
    let Sculpt {
        brush,
        center,
        radius,
        amount,
        direction,
        edge_length,
    } = *settings;
    numbers::finite("center", &center)?;
    numbers::positive("radius", [radius])?;
    numbers::finite("amount", &[amount])?;
    Error::check_setting(
        brush == Brush::Push || (0.0..=1.0).contains(&amount),
        "amount",
        amount,
        "from 0 to 1",
    )?;
    let length = edge_length.unwrap_or(radius);
    Error::check_setting(
        length >= radius / 100.0,
        "edge_length",
        length,
        "at least a hundredth of `radius`",
    )?;
    let is_gentle = edge_length.is_none() || brush != Brush::Push || amount.abs() <= 4.0 * radius;
    Error::check_setting(
        is_gentle,
        "amount",
        amount,
        "at most four times `radius` when remeshing; use several dabs",
    )?;
    let direction = direction
        .map(|it| numbers::direction("direction", it))
        .transpose()?;
    let center = DVec3::from(center);
    mesh.transaction(|mesh| {
        let under = refine_under(mesh, center, radius, edge_length)?;
        let strength = |vertex| {
            (1.0 - patch::point(mesh, vertex).distance_squared(center) / (radius * radius))
                .max(0.0)
                .powi(2)
        };
        let mut vertices = patch::vertices_of(mesh, &under);
        vertices.retain(|&vertex| strength(vertex) > 0.0);
        let facing = || {
            let weighted = |&it: &TriangleId| {
                patch::area_normal(mesh, it)
                    * mesh.triangle_vertices(it).map(strength).iter().sum::<f64>()
            };
            under
                .iter()
                .map(weighted)
                .sum::<DVec3>()
                .normalize_or(DVec3::Y)
        };
        let direction = direction.unwrap_or_else(facing);
        let moved = |&vertex: &VertexId| {
            let at = patch::point(mesh, vertex);
            let step = match brush {
                Brush::Push => direction,
                Brush::Flatten => direction * (center - at).dot(direction),
                Brush::Smooth if mesh.is_border_vertex(vertex) => DVec3::ZERO,
                Brush::Smooth => {
                    let pull: DVec3 = mesh
                        .neighbors(vertex)
                        .map(|it| patch::point(mesh, it) - at)
                        .sum();
                    pull / mesh.neighbors(vertex).count() as f64
                }
            };
            (vertex, at + step * amount * strength(vertex))
        };
        for (vertex, position) in vertices.iter().map(moved).collect::<Vec<_>>() {
            mesh.set_position(vertex, position.to_array());
        }
        let touched = patch::distinct(
            vertices
                .iter()
                .flat_map(|&vertex| mesh.triangles_at(vertex)),
        );
        normals::refresh(mesh, patch::vertices_of(mesh, &touched));
        if edge_length.is_some() && !touched.is_empty() {
            let evenly = Remesh {
                edge_length,
                iterations: 2,
                crease_angle: 75.0,
                lock_border: true,
            };
            remesh(mesh, Some(&touched), &evenly)?;
        }
        Ok(SculptReport {
            vertices: vertices.len(),
        })
    })
}

/// The triangles near the brush. Long ones are halved step by step, so that a small brush on a huge
/// triangle refines only round itself.
fn refine_under(
    mesh: &mut Mesh,
    center: DVec3,
    radius: f64,
    edge_length: Option<f64>,
) -> Result<Vec<TriangleId>, Error> {
    let mut limit = f64::INFINITY;
    loop {
        let mut under = mesh.triangles_in_box(&box_round((center, radius)));
        under.retain(|&it| {
            let corner = DVec3::from(mesh.triangle_positions(it)[0]);
            (center - corner).dot(mesh.triangle_normal(it).into()).abs() < radius
        });
        let longest = patch::edges_of(mesh, &under)
            .into_iter()
            .map(|it| mesh.edge_length(it))
            .fold(0.0, f64::max);
        let Some(enough) = edge_length
            .map(|it| 2.0 * it)
            .filter(|&it| longest.min(limit) > it)
        else {
            return Ok(under);
        };
        limit = enough.max(0.6 * longest.min(limit));
        refine(
            mesh,
            Some(&under),
            &Refine {
                max_edge_length: Some(limit),
                ..Refine::default()
            },
        )?;
    }
}
