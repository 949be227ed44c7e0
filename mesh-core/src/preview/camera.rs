//! The camera and its lights. In view space the eye is at the origin, and looks along -Z.

use glam::{DMat3, DMat4, DVec3, Vec3};

use super::Settings;
use crate::{Error, Matrix, Scene, matrix};

/// From the target towards an eye that was not given.
const USUAL_SIDE: DVec3 = DVec3::new(0.55, 0.5, 0.8);
/// The share of the picture that a framed scene fills.
const FILL: f64 = 0.92;

pub(super) struct Camera {
    pub(super) view: Matrix,
    /// The tangent of half the vertical angle of view.
    pub(super) slope: f64,
    /// Unit directions in view space.
    pub(super) up: Vec3,
    pub(super) sun: Vec3,
}

impl Camera {
    pub(super) fn new(scene: &Scene, settings: &Settings) -> Result<Self, Error> {
        let angle = settings.field_of_view;
        if !(angle > 0.0 && angle < 180.0) {
            return Err(Error::invalid(format!(
                "the field of view is {angle} degrees, but must be above 0 and below 180"
            )));
        }
        let slope = libm::tan(angle.to_radians() / 2.0);
        let target = DVec3::from(
            settings
                .target
                .or_else(|| Some(scene.bounds()?.center()))
                .unwrap_or_default(),
        );
        let back = settings
            .eye
            .map_or(USUAL_SIDE, |eye| DVec3::from(eye) - target)
            .try_normalize()
            .filter(|_| target.is_finite());
        let back = back.ok_or_else(|| {
            Error::invalid("the camera's eye and target must be finite and apart")
        })?;
        // Seen from straight above, north is at the top.
        let right = DVec3::Y.cross(back).try_normalize().unwrap_or(DVec3::X);
        let turn = DMat3::from_cols(right, back.cross(right), back).transpose();
        let eye = settings.eye.map_or_else(
            || target + back * framing_distance(scene, settings, slope, turn, target),
            DVec3::from,
        );
        // The sun stands over the viewer's left shoulder, so what is seen is lit.
        let sun = DVec3::Y * 0.8 - right * 0.55 + right.cross(DVec3::Y) * 0.35;
        Ok(Self {
            view: (DMat4::from_mat3(turn) * DMat4::from_translation(-eye)).to_cols_array_2d(),
            slope,
            up: (turn * DVec3::Y).as_vec3(),
            sun: (turn * sun).normalize().as_vec3(),
        })
    }
}

/// The least distance from the target at which every vertex is in the picture.
fn framing_distance(
    scene: &Scene,
    settings: &Settings,
    slope: f64,
    turn: DMat3,
    target: DVec3,
) -> f64 {
    let aspect = f64::from(settings.size[0]) / f64::from(settings.size[1]);
    let points = scene.instances().flat_map(|(node, mesh)| {
        mesh.positions
            .iter()
            .map(|&point| matrix::apply(&node.world, point))
    });
    let needed = |point: [f64; 3]| {
        let seen = turn * (DVec3::from(point) - target);
        seen.z + (seen.x.abs() / aspect).max(seen.y.abs()) / (slope * FILL)
    };
    points.map(needed).fold(0.0, f64::max)
}
