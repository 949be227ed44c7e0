//! Rectangles of the horizontal plane.

use std::array::from_fn;

/// A rectangle in x and z. It holds its lower edges and not its upper, so neighbours share no point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    /// The lowest x and z.
    pub min: [f64; 2],
    /// The highest x and z.
    pub max: [f64; 2],
}

impl Area {
    /// The whole plane.
    pub const ALL: Self = Self {
        min: [f64::NEG_INFINITY; 2],
        max: [f64::INFINITY; 2],
    };

    /// The rectangle between two opposite corners.
    pub fn new(a: [f64; 2], b: [f64; 2]) -> Self {
        Self {
            min: from_fn(|axis| a[axis].min(b[axis])),
            max: from_fn(|axis| a[axis].max(b[axis])),
        }
    }

    /// The square in this column and row of a grid through the origin.
    pub fn tile(place: [i32; 2], side: f64) -> Self {
        let corner = |step: f64| place.map(|at| (f64::from(at) + step) * side);
        Self::new(corner(0.0), corner(1.0))
    }

    /// Whether it holds a point.
    #[inline]
    pub fn contains(&self, [x, z]: [f64; 2]) -> bool {
        (x >= self.min[0]) & (x < self.max[0]) & (z >= self.min[1]) & (z < self.max[1])
    }

    /// Wider by `margin` on every side.
    #[must_use]
    pub fn grown(&self, margin: f64) -> Self {
        Self {
            min: self.min.map(|at| at - margin),
            max: self.max.map(|at| at + margin),
        }
    }

    /// The smallest rectangle round both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            min: from_fn(|axis| self.min[axis].min(other.min[axis])),
            max: from_fn(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    /// What lies in both, if they touch.
    pub fn overlap(&self, other: &Self) -> Option<Self> {
        let min: [f64; 2] = from_fn(|axis| self.min[axis].max(other.min[axis]));
        let max: [f64; 2] = from_fn(|axis| self.max[axis].min(other.max[axis]));
        (min[0] <= max[0] && min[1] <= max[1]).then_some(Self { min, max })
    }

    /// Its sides along x and z.
    pub fn size(&self) -> [f64; 2] {
        from_fn(|axis| self.max[axis] - self.min[axis])
    }

    /// How far a point is from it; 0 inside.
    pub fn distance(&self, at: [f64; 2]) -> f64 {
        let [x, z] = from_fn(|axis| {
            (self.min[axis] - at[axis])
                .max(at[axis] - self.max[axis])
                .max(0.0)
        });
        (x * x + z * z).sqrt()
    }
}
