//! Axis-aligned boxes.

use std::array::from_fn;

use crate::IndexedMesh;
use crate::matrix::{self, Matrix};

/// An axis-aligned box, with `min <= max` on each axis. "No box" is `None`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The lowest corner.
    pub min: [f64; 3],
    /// The highest corner.
    pub max: [f64; 3],
}

impl Bounds {
    /// The smallest box round the points, or `None` if there are none.
    pub fn of_points(points: impl IntoIterator<Item = [f64; 3]>) -> Option<Self> {
        points.into_iter().map(Self::at).reduce(Self::union)
    }

    /// The box that holds one point.
    pub fn at(point: [f64; 3]) -> Self {
        Self {
            min: point,
            max: point,
        }
    }

    /// The smallest box round both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            min: from_fn(|axis| self.min[axis].min(other.min[axis])),
            max: from_fn(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    /// The middle of the box.
    pub fn center(&self) -> [f64; 3] {
        from_fn(|axis| self.min[axis] * 0.5 + self.max[axis] * 0.5)
    }

    /// The length of each side.
    pub fn size(&self) -> [f64; 3] {
        from_fn(|axis| self.max[axis] - self.min[axis])
    }

    /// The eight corners. Bits 0, 1 and 2 of the index pick the high side of x, y and z.
    pub fn corners(&self) -> [[f64; 3]; 8] {
        from_fn(|corner| from_fn(|axis| [self.min, self.max][corner >> axis & 1][axis]))
    }

    /// The box as twelve triangles that face outward, over its [corners](Self::corners).
    pub fn to_mesh(&self) -> IndexedMesh {
        let faces = [
            [0, 2, 3, 1],
            [4, 5, 7, 6],
            [0, 1, 5, 4],
            [2, 6, 7, 3],
            [0, 4, 6, 2],
            [1, 3, 7, 5],
        ];
        let triangles = faces.map(|[a, b, c, d]| [[a, b, c], [a, c, d]]);
        IndexedMesh::new(self.corners().to_vec(), triangles.concat())
    }

    /// The smallest box round this one after a transform.
    #[must_use]
    pub fn transformed(&self, transform: &Matrix) -> Self {
        let moved = self
            .corners()
            .map(|corner| Self::at(matrix::apply(transform, corner)));
        moved.into_iter().fold(moved[0], Self::union)
    }
}
