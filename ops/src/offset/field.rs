//! The distance beyond the offset surface: positive on its far side from the source, and negative
//! elsewhere. It changes by no more than the distance between two points.

use glam::DVec3;

use super::discs::Discs;
use crate::{Mesh, TriangleId};

pub(super) struct Field<'a> {
    /// What distances are taken from.
    pub(super) surface: &'a Discs<'a>,
    /// What has an inside. Its faces are among the surface's.
    pub(super) solid: &'a Mesh,
    /// The size of the offset.
    pub(super) reach: f64,
    pub(super) is_outward: bool,
}

/// A point, and the field there.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) position: DVec3,
    pub(super) value: f64,
    /// The unit vector along which the value grows.
    pub(super) gradient: DVec3,
    /// The nearest point of the source.
    pub(super) triangle: TriangleId,
    pub(super) weights: [f64; 3],
}

/// A ball that no face enters, and so lies all on one side of the source.
#[derive(Clone, Copy)]
pub(super) struct Ball {
    pub(super) center: DVec3,
    /// Negative on the side away from the offset.
    pub(super) radius: f64,
}

impl Point {
    /// Whether the two lie on opposite sides of a slit, or of a groove that is sharper than 60°.
    pub(super) fn faces(&self, other: &Self) -> bool {
        self.gradient.dot(other.gradient) < -0.5
    }

    /// The nearest point at which the value is zero, unless another face is nearer there.
    pub(super) fn projected(&self) -> Self {
        Self {
            position: self.position - self.gradient * self.value,
            value: 0.0,
            ..*self
        }
    }
}

impl Field<'_> {
    /// A ball of `known` that touches the point's own saves the ray that finds its side. `hint` is the
    /// nearest triangle to a point close by. `None` only for an empty surface.
    pub(super) fn at(
        &self,
        position: DVec3,
        known: &[Ball],
        hint: Option<TriangleId>,
    ) -> Option<Point> {
        // The gradient is then right to within about a degree.
        self.roughly_at(position, known, hint, self.reach * 2e-4)
    }

    /// As [`at`](Self::at), close to a known point.
    pub(super) fn beside(&self, position: DVec3, near: &Point) -> Option<Point> {
        self.at(
            position,
            &[self.ball(near.position, near.value)],
            Some(near.triangle),
        )
    }

    /// As [`at`](Self::at), where the distance may be `error` too long.
    pub(super) fn roughly_at(
        &self,
        position: DVec3,
        known: &[Ball],
        hint: Option<TriangleId>,
        error: f64,
    ) -> Option<Point> {
        let hit = self.surface.nearest(position, error, hint)?;
        let touches = |it: &&Ball| {
            it.center.distance(position) < 0.99 * (it.radius.abs() + hit.distance) - error
        };
        let is_on_offset_side = match known.iter().rev().find(touches) {
            Some(ball) => ball.radius > 0.0,
            None => (self.solid.winding_number(position.into()) < 0.5) == self.is_outward,
        };
        let sign = if is_on_offset_side { 1.0 } else { -1.0 };
        Some(Point {
            position,
            value: sign * hit.distance - self.reach,
            gradient: (position - DVec3::from(hit.position)).normalize_or_zero() * sign,
            triangle: hit.triangle,
            weights: hit.weights,
        })
    }

    /// If a triangle beside `hint` is well within reach, the field is negative whichever is the nearest.
    /// Returns a bound on it, and that triangle.
    pub(super) fn short_of_surface(
        &self,
        position: DVec3,
        hint: TriangleId,
    ) -> Option<(f64, TriangleId)> {
        let (distance, triangle) = self.surface.nearest_beside(position, hint);
        (distance < self.reach).then_some((distance - self.reach, triangle))
    }

    pub(super) fn ball(&self, center: DVec3, value: f64) -> Ball {
        Ball {
            center,
            radius: value + self.reach,
        }
    }
}
