//! Places the camera and its lights, and draws parts in order. In view space the eye is at the
//! origin, and looks along -Z.

use glam::{DMat3, DMat4, DVec3, Vec3};
use openacre_sections::{AlphaMode, Bounds};

use crate::canvas::Canvas;
use crate::shading::Lights;
use crate::surface::PlacedPart;
use crate::{Error, Part, Picture, Settings, srgb};

/// From the target towards an eye that was not given.
const USUAL_SIDE: DVec3 = DVec3::new(0.55, 0.5, 0.8);
/// The share of the picture that a framed scene fills.
const FILL: f64 = 0.92;

/// A point of view, from which any number of pictures can be drawn.
#[derive(Clone, Debug)]
pub struct Camera {
    settings: Settings,
    view: DMat4,
    /// The tangent of half the vertical angle of view.
    slope: f64,
    lights: Lights,
}

impl Camera {
    /// Where the settings give no eye or no target, they are chosen to show all the points of `scene`.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn new(
        settings: &Settings,
        scene: impl Iterator<Item = [f64; 3]> + Clone,
    ) -> Result<Self, Error> {
        settings.check()?;
        let slope = libm::tan(settings.field_of_view.to_radians() / 2.0);
        let middle = || Some(Bounds::of_points(scene.clone())?.center());
        let target = DVec3::from(settings.target.or_else(middle).unwrap_or_default());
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
            settings: settings.clone(),
            view: DMat4::from_mat3(turn) * DMat4::from_translation(-eye),
            slope,
            lights: Lights {
                up: (turn * DVec3::Y).as_vec3(),
                sun: (turn * sun).normalize().as_vec3(),
            },
        })
    }

    /// Draws each part under its affine transform, which is four columns as in glTF.
    ///
    /// # Errors
    /// If a part's arrays differ in length, or a triangle uses a vertex that is not there.
    pub fn draw<'a>(
        &self,
        parts: impl IntoIterator<Item = (&'a Part<'a>, [[f64; 4]; 4])>,
    ) -> Result<Picture, Error> {
        let mut placed = Vec::new();
        for (part, transform) in parts {
            part.check()?;
            placed.extend(PlacedPart::new(
                part,
                self.view * DMat4::from_cols_array_2d(&transform),
            ));
        }
        Ok(self.draw_in_order(placed))
    }

    fn draw_in_order(&self, mut parts: Vec<PlacedPart<'_>>) -> Picture {
        // Solid parts go near to far, which saves shading. Blended ones follow, far to near.
        let is_blended = |it: &PlacedPart<'_>| it.part.alpha_mode == AlphaMode::Blend;
        let rank = |it: &PlacedPart<'_>| {
            if is_blended(it) {
                -it.distance
            } else {
                it.distance
            }
        };
        parts.sort_by(|a, b| {
            is_blended(a)
                .cmp(&is_blended(b))
                .then(rank(a).total_cmp(&rank(b)))
        });

        let side = self.settings.supersampling as usize;
        let mut canvas = Canvas::new(
            self.settings.size.map(|pixels| pixels as usize * side),
            self.slope,
            Vec3::from(self.settings.background.map(srgb::linear_from_byte)),
        );
        for part in &parts {
            self.lights.draw(part, &mut canvas, &self.settings);
        }
        Picture::new(self.settings.size, canvas.resolve(side))
    }
}

/// The least distance from the target at which every point is in the picture.
fn framing_distance(
    points: impl Iterator<Item = [f64; 3]>,
    settings: &Settings,
    slope: f64,
    turn: DMat3,
    target: DVec3,
) -> f64 {
    let aspect = f64::from(settings.size[0]) / f64::from(settings.size[1]);
    let needed = |point: [f64; 3]| {
        let seen = turn * (DVec3::from(point) - target);
        seen.z + (seen.x.abs() / aspect).max(seen.y.abs()) / (slope * FILL)
    };
    points.map(needed).fold(0.0, f64::max)
}
