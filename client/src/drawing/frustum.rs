//! A camera's four sides, laid out to test a point against all of them at once.

use glam::{Mat4, Vec3, Vec4};
use openacre_foliage::Camera;

/// Points are measured from the eye.
#[derive(Clone, Copy)]
pub(super) struct Frustum {
    /// Gives each side's signed distance, positive inward.
    sides: Mat4,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Overlap {
    Outside,
    Across,
    Inside,
}

impl Frustum {
    pub(super) fn of(camera: &Camera) -> Self {
        Self {
            sides: Mat4::from_cols_array_2d(&camera.planes()).transpose(),
        }
    }

    #[inline]
    pub(super) fn sees(&self, center: Vec3, radius: f32) -> bool {
        (self.sides * center.extend(1.0))
            .cmpge(Vec4::splat(-radius))
            .all()
    }

    /// Of a box with these half sides.
    #[inline]
    pub(super) fn overlap(&self, center: Vec3, half: Vec3) -> Overlap {
        let depths = self.sides * center.extend(1.0);
        let reaches = self.sides.abs() * half.extend(0.0);
        if depths.cmplt(-reaches).any() {
            Overlap::Outside
        } else if depths.cmpge(reaches).all() {
            Overlap::Inside
        } else {
            Overlap::Across
        }
    }
}
