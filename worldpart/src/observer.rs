//! What a game says of an observer.

use serde::{Deserialize, Serialize};

use crate::{Grid, InputError};

/// A place round which cells load. A position converts into one with every default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Observer {
    /// In world space, in metres.
    pub position: [f64; 3],
    /// In metres a second. Default zero.
    pub velocity: [f64; 3],
    /// It also wants what will be in range within this many seconds; 0 to 60. Default 1.
    pub look_ahead: f64,
    /// Every range grows by the distance covered in this many seconds; 0 to 60. Default 0.
    pub range_growth: f64,
    /// Multiplies every grid's ranges; 0 to 128. Default 1.
    pub range_scale: f64,
    /// Added to the priority of the cells in its range. Default 0.
    pub priority: i32,
    /// Whether its cells are activated, or only loaded. Default activated.
    pub target: Target,
    /// The names of the grids that it loads. Default all.
    pub grids: Option<Vec<String>>,
    /// Default a cylinder.
    pub shape: Shape,
    /// Full-detail cells in range that lie this near, in metres, come before all others, and
    /// the observer is *blocked* until they are active. Default none.
    pub must_have: Option<f64>,
}

/// How far an observer takes its cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Target {
    /// Loaded and shown.
    #[default]
    Active,
    /// Loaded only, as at the destination of a teleport.
    Loaded,
}

/// What "in range" means for an observer. A grid's vertical range applies to all but a volume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shape {
    /// The horizontal distance is within the range.
    #[default]
    Cylinder,
    /// The distance in space is within the range.
    Sphere,
    /// The distances along X and along Z are both within the range.
    Square,
    /// A slice of the cylinder, and the whole of it within the must-have radius.
    Sector {
        /// The middle of the slice. Only its horizontal direction counts.
        facing: [f64; 3],
        /// Its whole width, in degrees; above 0, and at most 360.
        angle: f64,
    },
    /// A box round the position, which pins the cells that it touches, whatever their range.
    Volume {
        /// Its sides, in metres; horizontally at most 256 cells.
        size: [f64; 3],
    },
}

impl From<[f64; 3]> for Observer {
    fn from(position: [f64; 3]) -> Self {
        Self {
            position,
            velocity: [0.0; 3],
            look_ahead: 1.0,
            range_growth: 0.0,
            range_scale: 1.0,
            priority: 0,
            target: Target::Active,
            grids: None,
            shape: Shape::Cylinder,
            must_have: None,
        }
    }
}

#[inline]
pub(crate) fn check_finite(vector: [f64; 3]) -> Result<(), InputError> {
    if vector.iter().all(|at| at.is_finite()) {
        Ok(())
    } else {
        Err(InputError::NotFinite(vector))
    }
}

pub(crate) fn check_range(
    key: &'static str,
    value: f64,
    low: f64,
    high: f64,
) -> Result<(), InputError> {
    if (low..=high).contains(&value) {
        Ok(())
    } else {
        Err(InputError::OutOfRange {
            key,
            value,
            low,
            high,
        })
    }
}

impl Observer {
    /// The most that `range_scale` may be.
    pub const MAX_RANGE_SCALE: f64 = 128.0;

    /// Checks each field that does not depend on the world.
    ///
    /// # Errors
    /// Names the first field that is out of range.
    pub fn validate(&self) -> Result<(), InputError> {
        check_finite(self.position)?;
        check_finite(self.velocity)?;
        check_range("look_ahead", self.look_ahead, 0.0, 60.0)?;
        check_range("range_growth", self.range_growth, 0.0, 60.0)?;
        check_range("range_scale", self.range_scale, 0.0, Self::MAX_RANGE_SCALE)?;
        check_range("must_have", self.must_have.unwrap_or(0.0), 0.0, 1e9)?;
        let grids = self.grids.as_ref().map_or(0, Vec::len) as f64;
        check_range("the number of grids", grids, 0.0, Grid::MAX_COUNT as f64)?;
        match self.shape {
            Shape::Sector { facing, angle } => {
                check_finite(facing)?;
                check_range("angle", angle, 0.001, 360.0)
            }
            Shape::Volume { size } => {
                (size.into_iter()).try_for_each(|side| check_range("size", side, 0.0, 1e9))
            }
            _ => Ok(()),
        }
    }

    /// Whether `next` is this observer after a move so short that a client that was ready may stay
    /// so: an eighth of the smallest cell, or 2 m. Anything else counts as a teleport.
    pub fn is_step_to(&self, next: &Self, grids: &[Grid]) -> bool {
        let strides = grids.iter().map(|grid| (grid.cell_size / 8.0).max(2.0));
        let way = [0, 1, 2].map(|axis| next.position[axis] - self.position[axis]);
        self.differs_only_in_motion(next)
            && way.iter().map(|it| it * it).sum::<f64>().sqrt()
                <= strides.fold(f64::INFINITY, f64::min)
    }

    /// Whether the two differ only in where they are, go and face.
    pub(crate) fn differs_only_in_motion(&self, other: &Self) -> bool {
        let shape = match (self.shape, other.shape) {
            (Shape::Sector { angle, .. }, Shape::Sector { facing, .. }) => {
                Shape::Sector { facing, angle }
            }
            (shape, _) => shape,
        };
        let numbers = |it: &Self| (it.look_ahead, it.range_growth, it.range_scale, it.must_have);
        (
            numbers(self),
            self.priority,
            self.target,
            &self.grids,
            shape,
        ) == (
            numbers(other),
            other.priority,
            other.target,
            &other.grids,
            other.shape,
        )
    }
}
