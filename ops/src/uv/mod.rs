//! Texture coordinates: projecting, transforming and unwrapping. As in glTF, v runs down the image.

mod charts;
mod packing;
mod project;
mod relax;
mod unwrap;

use glam::{DVec2, Vec2};

pub use project::{Projection, UvProject, project_uvs};
pub use unwrap::{Unwrap, UnwrapReport, unwrap};

use crate::{CornerId, Error, Mesh, Tangents, TriangleId, numbers, patch, recompute_tangents};

/// Scales, then turns, then moves texture coordinates.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct UvTransform {
    /// Along u and v; not 0. Default 1, 1.
    pub scale: [f64; 2],
    /// Degrees from u towards v. Default 0.
    pub rotate: f64,
    /// Default none.
    pub translate: [f64; 2],
    /// The point that scaling and turning leave in place. Default 0, 0.
    pub pivot: [f64; 2],
    /// The UV set; 0 to 15. Default 0.
    pub uv_set: usize,
}

impl Default for UvTransform {
    fn default() -> Self {
        Self {
            scale: [1.0; 2],
            rotate: 0.0,
            translate: [0.0; 2],
            pivot: [0.0; 2],
            uv_set: 0,
        }
    }
}

/// Transforms the UVs of the selected triangles, or of all.
///
/// # Errors
/// If a setting is out of range, the selection is not in the mesh, or the mesh lacks that UV set.
pub fn transform_uvs(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &UvTransform,
) -> Result<(), Error> {
    numbers::not_zero("scale", settings.scale)?;
    numbers::finite("rotate", &[settings.rotate])?;
    numbers::finite("translate", &settings.translate)?;
    numbers::finite("pivot", &settings.pivot)?;
    let missing = || {
        Error::unsuitable(
            "transform UVs",
            format_args!("there is no UV set {}", settings.uv_set),
        )
    };
    let layer = mesh.uvs(settings.uv_set).ok_or_else(missing)?;
    let ((sin, cos), pivot) = (
        numbers::sin_cos(settings.rotate),
        DVec2::from(settings.pivot),
    );
    let moved = |corner| {
        let scaled =
            (Vec2::from(mesh.get(layer, corner)).as_dvec2() - pivot) * DVec2::from(settings.scale);
        (
            corner,
            DVec2::new(cos, sin).rotate(scaled) + pivot + DVec2::from(settings.translate),
        )
    };
    let triangles = patch::triangles_of(mesh, selection)?;
    let uvs: Vec<_> = triangles
        .iter()
        .flat_map(|of| of.corners())
        .map(moved)
        .collect();
    write(mesh, settings.uv_set, uvs)
}

/// Tangents follow the first set, so they are made anew when it changes.
fn write(mesh: &mut Mesh, uv_set: usize, uvs: Vec<(CornerId, DVec2)>) -> Result<(), Error> {
    Error::check_setting(uv_set < 16, "uv_set", uv_set, "from 0 to 15")?;
    if let Some((corner, _)) = uvs.iter().find(|(_, uv)| !uv.as_vec2().is_finite()) {
        return Err(Error::unsuitable(
            "set UVs",
            format_args!("those of {corner} would be too large to store"),
        ));
    }
    mesh.transaction(|mesh| {
        let layer = mesh.ensure_uvs(uv_set);
        for (corner, uv) in uvs {
            mesh.set(layer, corner, (uv.as_vec2() + 0.0).to_array());
        }
        if uv_set == 0 && mesh.tangents().is_some() {
            recompute_tangents(mesh, &Tangents::default())?;
        }
        Ok(())
    })
}
