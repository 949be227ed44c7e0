//! Positions, rotations and scales, as a world's description gives them.

use openacre_mesh_core::{Matrix, matrix};

use crate::error::Fault;
use crate::terrain::Terrain;

/// A position, a rotation and a scale.
#[derive(Clone, Copy, Debug)]
pub struct Pose {
    pub(crate) position: [f64; 3],
    /// Of unit length.
    pub(crate) rotation: [f64; 4],
    pub(crate) scale: [f64; 3],
    /// The x and z of the ground that it was put on.
    pub(crate) foot: Option<[f64; 2]>,
}

impl Pose {
    /// From a quaternion of any length but 0, or Euler angles in degrees, or neither.
    pub fn new(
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
            foot: None,
        }
    }

    /// With `on_ground`, counts y from the terrain's surface.
    pub(crate) fn put_on_ground(
        mut self,
        on_ground: bool,
        terrain: Option<&Terrain<'_>>,
    ) -> Result<Self, Fault> {
        if on_ground {
            let [x, _, z] = self.position;
            self.foot = Some([x, z]);
            let height = terrain.and_then(|terrain| terrain.height_at(x, z));
            self.position[1] += height.ok_or_else(|| {
                Fault::new(
                    "on_ground",
                    format!("there is no terrain at x = {x}, z = {z}"),
                )
            })?;
        }
        Ok(self)
    }

    /// Scales, then turns, then moves.
    pub fn matrix(&self) -> Matrix {
        matrix::compose(self.position, self.rotation, self.scale)
    }
}
