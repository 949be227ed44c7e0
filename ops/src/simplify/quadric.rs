//! Sums of squared distances to planes (Garland and Heckbert, "Surface Simplification Using Quadric
//! Error Metrics", 1997).
//!
//! A quadric is a function of the step from its own vertex, not of a point in space. Nothing large
//! cancels then, so `f32` is enough however fine the mesh is.

use glam::{Mat3A, Vec3A, Vec3Swizzles, Vec4};

/// Planes see only how thin a rope or a twig is, not how long. So the square of the area that is lost
/// counts too, by this much.
const AREA_COST: f32 = 0.1;

#[derive(Clone, Copy, Default)]
pub(super) struct Quadric {
    /// The symmetric matrix's xx, yy and zz; then the weight.
    diagonal: Vec4,
    /// Its xy, yz and zx; then the doubled area that collapses have taken from the surface here.
    across: Vec4,
    /// Half the linear part; then the constant.
    linear: Vec4,
}

impl Quadric {
    /// `scale` times the square of the step along `direction`, with no weight.
    #[inline]
    pub(super) fn along(direction: Vec3A, scale: f32) -> Self {
        let scaled = direction * scale;
        Self {
            diagonal: (scaled * direction).extend(0.0),
            across: (scaled * direction.yzx()).extend(0.0),
            linear: Vec4::ZERO,
        }
    }

    #[inline]
    pub(super) fn with_weight(mut self, weight: f32) -> Self {
        self.diagonal = self.diagonal.with_w(weight);
        self
    }

    /// Twice the area behind the sum.
    #[inline]
    pub(super) fn weight(&self) -> f32 {
        self.diagonal.w
    }

    #[inline]
    pub(super) fn add(&mut self, other: &Self) {
        self.diagonal += other.diagonal;
        self.across += other.across;
        self.linear += other.linear;
    }

    /// Adds to the halved linear part, and to the constant.
    #[inline]
    pub(super) fn tilt(&mut self, by: Vec4) {
        self.linear += by;
    }

    /// What losing this much more area adds to the square of all that is lost, so that a trunk
    /// cannot be whittled away in cheap steps.
    #[inline]
    pub(super) fn loss(&self, area: f32) -> f32 {
        AREA_COST * area * (area + 2.0 * self.across.w)
    }

    #[inline]
    pub(super) fn lose(&mut self, area: f32) {
        self.linear += Vec4::W * self.loss(area);
        self.across += Vec4::W * area;
    }

    /// The matrix times a step.
    #[inline]
    fn turn(&self, step: Vec3A) -> Vec3A {
        let across = Vec3A::from_vec4(self.across);
        Vec3A::from_vec4(self.diagonal) * step + across * step.yzx() + (across * step).zxy()
    }

    #[inline]
    pub(super) fn at(&self, step: Vec3A) -> f32 {
        let half = Vec3A::from_vec4(self.across) * step.yzx() + Vec3A::from_vec4(self.linear);
        step.dot(Vec3A::from_vec4(self.diagonal) * step + half + half) + self.linear.w
    }

    /// The same function, seen from the end of the step.
    #[inline]
    pub(super) fn moved(&self, step: Vec3A) -> Self {
        let linear = Vec3A::from_vec4(self.linear) + self.turn(step);
        Self {
            linear: linear.extend(self.at(step).max(0.0)),
            ..*self
        }
    }

    /// False for a vertex that nothing has collapsed into.
    #[inline]
    pub(super) fn can_fall(&self) -> bool {
        self.linear.w > 0.0
    }

    /// The step to its least value, with a spring of this share of the weight against going far.
    pub(super) fn least(&self, spring: f32) -> Vec3A {
        let per_weight = self.weight().recip();
        let [x, y, z] = Vec3A::AXES.map(|axis| self.turn(axis) * per_weight + axis * spring);
        Mat3A::from_cols(x, y, z).inverse() * Vec3A::from_vec4(self.linear) * -per_weight
    }
}
