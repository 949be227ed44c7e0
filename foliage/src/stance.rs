//! How a plant stands: its size, turn and lean, drawn from its id.

use bytemuck::{Pod, Zeroable};
use glam::DQuat;

use crate::chance::{Purpose, shares};
use crate::{Id, Instance};

/// Ranges to draw from. Angles are in degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Stance {
    pub(crate) scale: [f32; 2],
    pub(crate) turn: [f32; 2],
    pub(crate) tilt: [f32; 2],
    pub(crate) align: f32,
    pub(crate) sink: f32,
}

impl Stance {
    /// `growth` multiplies the scale.
    #[inline]
    pub(crate) fn plant(
        &self,
        id: Id,
        species: u32,
        [x, y, z]: [f64; 3],
        normal: [f32; 3],
        growth: f32,
    ) -> Instance {
        let [size, turn, tilt, heading] = shares(id.0, Purpose::Stance);
        let between = |[low, high]: [f32; 2], share: f32| low + (high - low) * share;
        let halved = |degrees: f32| {
            let (sin, cos) = libm::sincosf(degrees.to_radians() / 2.0);
            (f64::from(sin), f64::from(cos))
        };
        let (sin, cos) = halved(between(self.turn, turn));
        let mut rotation = DQuat::from_xyzw(0.0, sin, 0.0, cos);
        if self.tilt != [0.0; 2] {
            let ((sin, cos), (along_z, along_x)) =
                (halved(between(self.tilt, tilt)), halved(heading * 720.0));
            rotation = DQuat::from_xyzw(along_x * sin, 0.0, along_z * sin, cos) * rotation;
        }
        if self.align != 0.0 {
            rotation = lean(normal, self.align) * rotation;
        }
        Instance {
            id,
            species,
            position: [x, y - f64::from(self.sink), z],
            rotation: rotation.to_array().map(|part| part as f32),
            scale: [between(self.scale, size) * growth; 3],
        }
    }
}

/// Turns +Y a share of the way to `normal`. In `f64` glam has one code path on every CPU.
pub(crate) fn lean(normal: [f32; 3], share: f32) -> DQuat {
    let ([x, y, z], share) = (normal.map(f64::from), f64::from(share));
    let whole = glam::DVec4::new(z, 0.0, -x, 1.0 + y)
        .try_normalize()
        .unwrap_or(glam::DVec4::X);
    DQuat::from_vec4((whole * share + glam::DVec4::W * (1.0 - share)).normalize())
}
