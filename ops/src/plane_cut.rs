//! Cuts by a plane, as a boolean with a solid that stands for the space on one side.

use glam::DVec3;
use openacre_mesh_core::Bounds;

use crate::{Boolean, BooleanReport, Error, Mesh, boolean};

/// Cuts away all that is in front of a plane.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PlaneCut {
    /// A point of the plane, in metres. Default: the origin.
    pub point: [f64; 3],
    /// Points to the side that is cut away; any length but zero. Default +Y.
    pub normal: [f64; 3],
    /// Closes the cut through each solid part. Default true.
    pub cap: bool,
    /// The material of the caps. Default: that of the faces beside them.
    pub material: Option<u32>,
    /// Texture repeats a metre on the caps. Default 1.
    pub uv_scale: f64,
}

impl Default for PlaneCut {
    fn default() -> Self {
        Self {
            point: [0.0; 3],
            normal: [0.0, 1.0, 0.0],
            cap: true,
            material: None,
            uv_scale: 1.0,
        }
    }
}

/// Removes all that is in front of a plane, and caps the cut, with holes where the solid has them.
///
/// Each solid part, open or closed, gets a cap; sheets are only trimmed. A face that lies in the plane
/// becomes part of the cap. The limits are those of [`boolean`].
///
/// # Errors
/// If a setting is out of range, or [`boolean`] refuses the cut.
pub fn plane_cut(mesh: &mut Mesh, settings: &PlaneCut) -> Result<BooleanReport, Error> {
    let (point, normal) = (DVec3::from(settings.point), DVec3::from(settings.normal));
    Error::check_setting(point.is_finite(), "point", point, "finite")?;
    let unit = (normal / normal.abs().max_element()).normalize_or_zero();
    Error::check_setting(unit != DVec3::ZERO, "normal", normal, "finite and not zero")?;
    let tool = match mesh.bounds() {
        Some(bounds) => half_space(bounds, point, unit)?,
        None => Mesh::new(),
    };
    let cut = Boolean {
        walls: settings.cap,
        material: settings.material,
        uv_scale: settings.uv_scale,
        ..Boolean::default()
    };
    boolean(mesh, &tool, &cut)
}

/// As [`plane_cut`], and returns the part in front of the plane, capped in the same way.
///
/// # Errors
/// If a setting is out of range, or [`boolean`] refuses the cut.
pub fn plane_split(mesh: &mut Mesh, settings: &PlaneCut) -> Result<Mesh, Error> {
    mesh.transaction(|mesh| {
        let mut front = mesh.clone();
        plane_cut(mesh, settings)?;
        plane_cut(
            &mut front,
            &PlaneCut {
                normal: settings.normal.map(|x| -x),
                ..settings.clone()
            },
        )?;
        Ok(front)
    })
}

/// A prism over all of the bounds in front of the plane. Its base is one triangle, so that no edge
/// of it crosses the cap.
fn half_space(bounds: Bounds, point: DVec3, normal: DVec3) -> Result<Mesh, Error> {
    let center = DVec3::from(bounds.center());
    let radius = (DVec3::from(bounds.size()).length() * 0.6)
        .max(center.abs().max_element() * 1e-6)
        .max(1e-18);
    let height = (point - center).dot(normal);
    if height >= radius {
        return Ok(Mesh::new());
    }
    let mut base = center + normal * height.max(-radius);
    // A plane that is square to an axis is met exactly.
    let axis = normal.abs().max_position();
    if normal[axis].abs() == 1.0 && height > -radius {
        base[axis] = point[axis];
    }
    let u = normal
        .cross(DVec3::AXES[normal.abs().min_position()])
        .normalize()
        * radius;
    let v = normal.cross(u);
    let corners = [u * 2.0, v * 1.75 - u, v * -1.75 - u].map(|offset| base + offset);
    let positions = [
        corners,
        corners.map(|corner| corner + normal * (2.0 * radius)),
    ];
    let positions = positions.map(|end| end.map(|corner| corner.to_array()));
    let triangles = [
        [0, 2, 1],
        [3, 4, 5],
        [0, 1, 4],
        [0, 4, 3],
        [1, 2, 5],
        [1, 5, 4],
        [2, 0, 3],
        [2, 3, 5],
    ];
    Ok(Mesh::from_arrays(positions.as_flattened(), &triangles)?)
}
