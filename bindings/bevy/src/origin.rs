//! Keeps the camera near zero, where `f32` is precise.

use bevy::math::DVec3;
use bevy::prelude::*;

use crate::StreamedCell;
use crate::viewer::Eye;

/// Where in the world Bevy's zero lies. When the leading viewer strays, this moves to it, and every
/// `Transform` with no parent moves the other way.
#[derive(Resource, Clone, Debug, PartialEq)]
pub struct FloatingOrigin {
    position: DVec3,
    /// How far the viewer may stray, in metres. With infinity the origin stays put. Default 1,024.
    pub leash: f32,
}

impl Default for FloatingOrigin {
    fn default() -> Self {
        Self::at(DVec3::ZERO)
    }
}

impl FloatingOrigin {
    /// To start far out, insert this before anything is spawned.
    pub fn at(position: DVec3) -> Self {
        Self {
            position,
            leash: 1024.0,
        }
    }

    /// From a translation to the world.
    pub fn to_world(&self, local: Vec3) -> DVec3 {
        self.position + local.as_dvec3()
    }

    /// From the world to a translation.
    pub fn to_local(&self, world: DVec3) -> Vec3 {
        (world - self.position).as_vec3()
    }
}

/// On an entity with no parent that is to stay where it is when the origin moves, such as a 2D camera.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct IgnoresOrigin;

/// The origin has moved. Add this to any translations that you keep outside a `Transform`.
#[derive(Message, Clone, Copy, Debug, Deref)]
pub struct OriginShifted(pub Vec3);

type Shifted = (Without<ChildOf>, Without<IgnoresOrigin>);

pub(crate) fn recenter(
    eye: Res<Eye>,
    mut origin: ResMut<FloatingOrigin>,
    mut roots: Query<(&mut Transform, Option<&StreamedCell>), Shifted>,
    mut shifts: MessageWriter<OriginShifted>,
) {
    let strayed = eye.position.map(|eye| origin.to_local(eye));
    let Some(strayed) = strayed.filter(|it| it.length() > origin.leash) else {
        return;
    };
    // Whole metres subtract exactly, so the viewer keeps its place in the world.
    let shift = -strayed.round();
    origin.position -= shift.as_dvec3();
    for (mut transform, cell) in &mut roots {
        transform.translation = match cell {
            Some(cell) => origin.to_local(cell.view().origin().into()),
            None => transform.translation + shift,
        };
    }
    shifts.write(OriginShifted(shift));
}
