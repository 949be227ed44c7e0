//! Positions, rotations and scales, as a world's description gives them.

use openacre_mesh_core::{Matrix, matrix};

use super::ground::Ground;
use crate::error::Fault;

#[derive(Clone, Copy, Debug)]
pub(super) struct Pose {
    pub(super) position: [f64; 3],
    /// Of unit length.
    pub(super) rotation: [f64; 4],
    pub(super) scale: [f64; 3],
}

impl Pose {
    pub(super) fn new(
        position: [f64; 3],
        rotation: Option<[f64; 4]>,
        euler: Option<[f64; 3]>,
        scale: [f64; 3],
    ) -> Self {
        let rotation = rotation
            .or(euler.map(matrix::quaternion))
            .unwrap_or([0.0, 0.0, 0.0, 1.0]);
        let length = rotation.iter().map(|part| part * part).sum::<f64>().sqrt();
        Self {
            position,
            rotation: rotation.map(|part| part / length),
            scale,
        }
    }

    /// With `on_ground`, counts y from the terrain's surface.
    pub(super) fn settle(
        mut self,
        on_ground: bool,
        ground: Option<&Ground<'_>>,
    ) -> Result<Self, Fault> {
        if on_ground {
            let [x, _, z] = self.position;
            let height = ground.and_then(|ground| ground.height_at(x, z));
            self.position[1] += height.ok_or_else(|| {
                Fault::new(
                    "on_ground",
                    format!("there is no terrain at x = {x}, z = {z}"),
                )
            })?;
        }
        Ok(self)
    }

    pub(super) fn matrix(&self) -> Matrix {
        matrix::compose(self.position, self.rotation, self.scale)
    }
}
