//! Sums of squared distances to planes (Garland and Heckbert, "Surface Simplification Using Quadric
//! Error Metrics", 1997).
//!
//! A quadric is a function of the step from its own vertex, not of a point in space. Nothing large
//! cancels then, so `f32` is enough however fine the mesh is.

use glam::Vec3;

#[derive(Clone, Copy, Default)]
pub(super) struct Quadric {
    /// The symmetric matrix: xx, yy and zz, then xy, yz and zx.
    diagonal: Vec3,
    across: Vec3,
    pub(super) linear: Vec3,
    pub(super) constant: f32,
    /// The area behind the sum.
    pub(super) weight: f32,
}

impl Quadric {
    /// `scale` times the square of the step along `direction`, with no weight.
    #[inline]
    pub(super) fn along(direction: Vec3, scale: f32) -> Self {
        let scaled = direction * scale;
        Self {
            diagonal: scaled * direction,
            across: scaled * Vec3::new(direction.y, direction.z, direction.x),
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn add(&mut self, other: &Self) {
        self.diagonal += other.diagonal;
        self.across += other.across;
        self.linear += other.linear;
        self.constant += other.constant;
        self.weight += other.weight;
    }

    /// The matrix times a step.
    #[inline]
    pub(super) fn turn(&self, step: Vec3) -> Vec3 {
        let Vec3 {
            x: xy,
            y: yz,
            z: zx,
        } = self.across;
        let Vec3 { x, y, z } = step;
        self.diagonal * step + Vec3::new(xy * y + zx * z, xy * x + yz * z, zx * x + yz * y)
    }

    #[inline]
    pub(super) fn at(&self, step: Vec3) -> f32 {
        let onward = Vec3::new(step.y, step.z, step.x);
        step.dot(self.diagonal * step + 2.0 * (self.across * onward + self.linear)) + self.constant
    }

    /// The same function, seen from the end of the step.
    #[inline]
    pub(super) fn moved(&self, step: Vec3) -> Self {
        Self {
            linear: self.linear + self.turn(step),
            constant: self.at(step).max(0.0),
            ..*self
        }
    }
}
