//! The boxes of the tree.

use glam::DVec3;

use crate::{Mesh, TriangleId};

/// A box that may be empty.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::mesh) struct Extent {
    pub(in crate::mesh) min: DVec3,
    pub(in crate::mesh) max: DVec3,
}

impl Extent {
    pub(super) const EMPTY: Self = Self {
        min: DVec3::INFINITY,
        max: DVec3::NEG_INFINITY,
    };

    #[inline]
    pub(in crate::mesh) fn of(mesh: &Mesh, triangle: TriangleId) -> Self {
        let [a, b, c] = mesh.triangle_positions(triangle);
        let (a, b, c) = (DVec3::from(a), DVec3::from(b), DVec3::from(c));
        Self {
            min: a.min(b).min(c),
            max: a.max(b).max(c),
        }
    }

    #[inline]
    pub(super) fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    #[inline]
    pub(in crate::mesh) fn grown(self, margin: f64) -> Self {
        Self {
            min: self.min - margin,
            max: self.max + margin,
        }
    }

    #[inline]
    pub(in crate::mesh) fn touches(&self, other: &Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }

    /// The sum of the sides. Unlike area, it tells flat and thin boxes apart.
    #[inline]
    pub(in crate::mesh) fn girth(&self) -> f64 {
        (self.max - self.min).max(DVec3::ZERO).element_sum()
    }
}
