//! A tile seen from above, where cutting is plane geometry.
//!
//! A point of the plan is two level coordinates and a height, close to metres in scale, and polygons
//! turn left in it. On a planet it is the perspective from the centre, which keeps triangles flat.

use glam::{DMat3, DVec2, DVec3, Vec3Swizzles};

use crate::Gravity;
use crate::space::{Space, widen};
use crate::tile::TileView;

pub(super) enum Plan {
    Flat,
    Planet {
        /// The tile's origin, from the planet's centre.
        origin: DVec3,
        /// The second points through the middle of the tile, which is `radius` from the centre.
        axes: DMat3,
        radius: f64,
    },
}

impl Plan {
    pub(super) fn of(tile: &TileView<'_>) -> Self {
        let space = Space::new(tile.gravity());
        if !space.planet {
            return Self::Flat;
        }
        let origin = space.to_mesh(tile.origin());
        let [min, max] = tile.local_bounds().unwrap_or_default().map(widen);
        let middle = origin + min.midpoint(max);
        Self::Planet {
            origin,
            axes: DMat3::from_cols_array_2d(&Gravity::Fixed { up: middle.into() }.axes()),
            radius: middle.length().max(1e-3),
        }
    }

    /// From the tile's coordinates.
    #[inline]
    pub(super) fn flatten(&self, local: DVec3) -> DVec3 {
        match *self {
            Self::Flat => DVec3::new(local.x, -local.z, local.y),
            Self::Planet {
                origin,
                axes,
                radius,
            } => {
                let at = axes.transpose() * (origin + local);
                // What lies beyond the horizon goes far out, and not to the other side.
                let scale = radius / at.y.max(radius / 1000.0);
                DVec3::new(at.x * scale, -at.z * scale, radius - radius * scale)
            }
        }
    }

    /// To the tile's coordinates.
    #[inline]
    pub(super) fn lift(&self, at: DVec3) -> DVec3 {
        match *self {
            Self::Flat => DVec3::new(at.x, at.z, -at.y),
            Self::Planet {
                origin,
                axes,
                radius,
            } => axes * DVec3::new(at.x, radius, -at.y) * (radius / (radius - at.z)) - origin,
        }
    }

    /// A rectangle round a box in the tile's coordinates.
    #[inline]
    pub(super) fn bounds_of_box(&self, ends: [DVec3; 2]) -> [DVec2; 2] {
        if matches!(self, Self::Flat) {
            return bounds(ends.into_iter().map(|at| self.flatten(at).xy()));
        }
        let corner = |at: usize| DVec3::new(ends[at & 1].x, ends[at >> 1 & 1].y, ends[at >> 2].z);
        bounds((0..8).map(|at| self.flatten(corner(at)).xy()))
    }
}

#[inline]
pub(super) fn bounds(points: impl Iterator<Item = DVec2>) -> [DVec2; 2] {
    points.fold([DVec2::MAX, DVec2::MIN], |[low, high], at| {
        [low.min(at), high.max(at)]
    })
}

/// A straight line with a front and a back.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    normal: DVec2,
    offset: f64,
}

impl Line {
    /// Its front is on the right. `None` if the points are as good as one.
    #[inline]
    pub(super) fn through(from: DVec2, to: DVec2) -> Option<Self> {
        let length = from.distance(to);
        let normal = (from - to).perp() / length;
        (length > 1e-9).then(|| Self {
            normal,
            offset: normal.dot(from),
        })
    }

    /// Along the edges of a polygon, facing out.
    pub(super) fn round(
        corners: impl Iterator<Item = DVec2> + Clone,
    ) -> impl Iterator<Item = Self> {
        let edges = corners.clone().zip(corners.cycle().skip(1));
        edges.filter_map(|(from, to)| Self::through(from, to))
    }

    /// Positive in front.
    #[inline]
    pub(super) fn distance(&self, point: DVec2) -> f64 {
        self.normal.dot(point) - self.offset
    }

    pub(super) fn moved(self, forward: f64) -> Self {
        Self {
            offset: self.offset + forward,
            ..self
        }
    }
}

/// Keeps the part of a convex polygon that is behind a line.
pub(super) fn clip(polygon: &mut Vec<DVec3>, line: Line, spare: &mut Vec<DVec3>) {
    let Some(&(mut from)) = polygon.last() else {
        return;
    };
    let mut before = line.distance(from.xy());
    spare.clear();
    for &to in polygon.iter() {
        let after = line.distance(to.xy());
        if (before > 0.0) != (after > 0.0) {
            spare.push(from.lerp(to, before / (before - after)));
        }
        if after <= 0.0 {
            spare.push(to);
        }
        (from, before) = (to, after);
    }
    std::mem::swap(polygon, spare);
}
