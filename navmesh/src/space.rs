//! Horizontal geometry, with one set of formulas for flat worlds and planets.
//!
//! Queries work in *mesh space*: the world turned so that a fixed up is +Y, or moved so that a
//! planet's centre is the origin. Seen along up, straight lines are lines or great circles, and
//! the distance to one side of a line is linear along any chord.
//! So crossings interpolate alike in both.

use glam::{DMat3, DVec3};

use crate::Gravity;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Space {
    pub(crate) planet: bool,
    center: DVec3,
    axes: DMat3,
}

impl Space {
    pub(crate) fn new(gravity: Gravity) -> Self {
        let (planet, center) = match gravity {
            Gravity::Fixed { .. } => (false, DVec3::ZERO),
            Gravity::Radial { center } => (true, center.into()),
        };
        let axes = DMat3::from_cols_array_2d(&gravity.axes());
        Self {
            planet,
            center,
            axes,
        }
    }

    pub(crate) fn to_mesh(self, world: [f64; 3]) -> DVec3 {
        self.axes.transpose() * (DVec3::from(world) - self.center)
    }

    #[inline]
    pub(crate) fn up(&self, at: DVec3) -> DVec3 {
        match self.planet {
            true => at.normalize_or(DVec3::Y),
            false => DVec3::Y,
        }
    }

    /// Points to the left of the line from `from` to `to`, and is as long as its level part.
    #[inline]
    pub(crate) fn left_of(&self, from: DVec3, to: DVec3) -> DVec3 {
        let along = to - from;
        match self.planet {
            true => self.up(from).cross(along),
            false => DVec3::new(along.z, 0.0, -along.x),
        }
    }
}
