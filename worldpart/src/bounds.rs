//! Boxes in world space.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// An axis-aligned box, in metres.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Bounds {
    /// The lowest x, y and z.
    pub min: [f64; 3],
    /// The highest x, y and z.
    pub max: [f64; 3],
}

impl Bounds {
    /// The smallest box that holds both.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self {
            min: std::array::from_fn(|axis| self.min[axis].min(other.min[axis])),
            max: std::array::from_fn(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    /// Distance from `point` in the XZ plane; zero above, below or inside the box.
    #[inline]
    pub fn horizontal_distance(&self, point: [f64; 3]) -> f64 {
        let gap = |axis: usize| {
            (self.min[axis] - point[axis])
                .max(point[axis] - self.max[axis])
                .max(0.0)
        };
        (gap(0) * gap(0) + gap(2) * gap(2)).sqrt()
    }

    pub(crate) fn is_valid(&self) -> bool {
        std::iter::zip(self.min, self.max)
            .all(|(low, high)| low.is_finite() && high.is_finite() && low <= high)
    }
}
