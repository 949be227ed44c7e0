//! Axis-aligned boxes.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};

/// An axis-aligned box in metres, with `min <= max` on each axis. "No box" is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(C)]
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
    #[inline]
    pub fn at(point: [f64; 3]) -> Self {
        Self {
            min: point,
            max: point,
        }
    }

    /// The smallest box round both.
    #[must_use]
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self {
            min: from_fn(|axis| self.min[axis].min(other.min[axis])),
            max: from_fn(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    /// The middle of the box.
    #[inline]
    pub fn center(&self) -> [f64; 3] {
        from_fn(|axis| self.min[axis] * 0.5 + self.max[axis] * 0.5)
    }

    /// The length of each side.
    #[inline]
    pub fn size(&self) -> [f64; 3] {
        from_fn(|axis| self.max[axis] - self.min[axis])
    }

    /// The eight corners. Bits 0, 1 and 2 of the index pick the high side of x, y and z.
    #[inline]
    pub fn corners(&self) -> [[f64; 3]; 8] {
        from_fn(|corner| from_fn(|axis| [self.min, self.max][corner >> axis & 1][axis]))
    }

    /// Whether both corners are finite, and in order.
    #[inline]
    pub fn is_valid(&self) -> bool {
        std::iter::zip(self.min, self.max)
            .all(|(low, high)| low.is_finite() && high.is_finite() && low <= high)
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

    /// The smallest box round this one after an affine transform, given as four columns.
    #[must_use]
    pub fn transformed(&self, [a, b, c, d]: &[[f64; 4]; 4]) -> Self {
        let moved = self
            .corners()
            .map(|[x, y, z]| Self::at(from_fn(|i| a[i] * x + b[i] * y + c[i] * z + d[i])));
        moved.into_iter().fold(moved[0], Self::union)
    }

    /// The box as twelve triangles that face outward, over its [corners](Self::corners). It is an
    /// `IndexedMesh` of `openacre-mesh-core`.
    pub fn to_mesh<M>(&self) -> M
    where
        Self: BoxMesh<M>,
    {
        let faces = [
            [0, 2, 3, 1],
            [4, 5, 7, 6],
            [0, 1, 5, 4],
            [2, 6, 7, 3],
            [0, 4, 6, 2],
            [1, 3, 7, 5],
        ];
        let triangles = faces.map(|[a, b, c, d]| [[a, b, c], [a, c, d]]);
        Self::mesh_of(self.corners().to_vec(), triangles.concat())
    }
}

/// Names the mesh that [`Bounds::to_mesh`] returns, which belongs to a crate above this one.
///
/// `openacre-mesh-core` has the one implementation, so callers need no type annotation. Do not add
/// another: every call would then need one.
pub trait BoxMesh<M> {
    /// A mesh of these positions and triangles.
    fn mesh_of(positions: Vec<[f64; 3]>, triangles: Vec<[u32; 3]>) -> M;
}
