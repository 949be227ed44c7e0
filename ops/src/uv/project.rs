//! UVs from a plane, a box, a cylinder or a sphere.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3};

use crate::{Error, Mesh, TriangleId, numbers, patch};

/// The shape that UVs are projected from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Projection {
    /// Straight down y: u is x, and v is z.
    Plane,
    /// Each triangle along the axis that it most faces, upright and unmirrored.
    #[default]
    Box,
    /// Once round y, and down it. Triangles that face along y are projected as by a box.
    Cylinder,
    /// Once round y, and from pole to pole.
    Sphere,
}

/// Projects texture coordinates onto a mesh.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct UvProject {
    /// Default box.
    pub shape: Projection,
    /// Metres to one repeat of the texture, in the directions that do not go round. Default 1.
    pub size: f64,
    /// The shape's origin. Default: the middle of the triangles for a cylinder or a sphere, and
    /// otherwise the origin.
    pub center: Option<[f64; 3]>,
    /// Turns the shape, in degrees about x, y and z: z first, then x, then y. Default none.
    pub rotate: [f64; 3],
    /// The UV set, which is added if it is missing; 0 to 15. Default 0.
    pub uv_set: usize,
}

impl Default for UvProject {
    fn default() -> Self {
        Self {
            shape: Projection::Box,
            size: 1.0,
            center: None,
            rotate: [0.0; 3],
            uv_set: 0,
        }
    }
}

/// Sets the UVs of the selected triangles, or of all. No triangle smears across the line where a
/// cylinder or a sphere wraps round.
///
/// # Errors
/// If a setting is out of range, or the selection is not in the mesh.
pub fn project_uvs(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &UvProject,
) -> Result<(), Error> {
    numbers::positive("size", [settings.size])?;
    numbers::finite("center", settings.center.as_slice().as_flattened())?;
    numbers::finite("rotate", &settings.rotate)?;
    let triangles = patch::triangles_of(mesh, selection)?;
    let middle = || match settings.shape {
        Projection::Plane | Projection::Box => None,
        _ => openacre_mesh_core::Bounds::of_points(
            triangles.iter().flat_map(|&it| mesh.triangle_positions(it)),
        ),
    };
    let center = DVec3::from(
        settings
            .center
            .or_else(|| Some(middle()?.center()))
            .unwrap_or_default(),
    );
    let into_shape = numbers::rotation(settings.rotate).transpose();
    let project = |&triangle: &TriangleId| {
        let points = mesh
            .triangle_positions(triangle)
            .map(|at| into_shape * (DVec3::from(at) - center) / settings.size);
        let normal = into_shape * patch::area_normal(mesh, triangle);
        let faces_along_y = normal.y.abs() > normal.with_y(0.0).length();
        let uvs = match settings.shape {
            Projection::Plane => points.map(|at| DVec2::new(at.x, at.z)),
            Projection::Cylinder if !faces_along_y => round(points, |at| -at.y),
            Projection::Box | Projection::Cylinder => points.map(|at| on_box(at, normal)),
            Projection::Sphere => {
                round(points, |at| libm::atan2(at.with_y(0.0).length(), at.y) / PI)
            }
        };
        triangle.corners().into_iter().zip(uvs)
    };
    let uvs = triangles.iter().flat_map(project).collect();
    super::write(mesh, settings.uv_set, uvs)
}

fn on_box(at: DVec3, normal: DVec3) -> DVec2 {
    match normal.abs().max_position() {
        0 => DVec2::new(-at.z * normal.x.signum(), -at.y),
        1 => DVec2::new(at.x, at.z * normal.y.signum()),
        _ => DVec2::new(at.x * normal.z.signum(), -at.y),
    }
}

/// Each corner takes the turn nearest to its triangle's centre, and one on the axis takes that.
fn round(points: [DVec3; 3], v: impl Fn(DVec3) -> f64) -> [DVec2; 3] {
    let turn = |at: DVec3| (libm::atan2(at.x, at.z) / TAU).rem_euclid(1.0);
    let middle = turn(points.iter().sum());
    points.map(|at| {
        let is_on_axis = at.with_y(0.0).length() <= 1e-9 * at.y.abs();
        let u = if is_on_axis { middle } else { turn(at) };
        DVec2::new(u + (middle - u).round(), v(at))
    })
}
