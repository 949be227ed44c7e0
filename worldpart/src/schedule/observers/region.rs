//! The space in which one observer requests the cells of one grid level.

use crate::schedule::resident::{GridLevel, heading, length};
use crate::{Bounds, Observer, Shape};

/// How far a sector may turn before it is scanned again, in radians. It is that much wider, which
/// adds little to its area, and spares a scan for each small turn of a camera.
pub(crate) const TURN_MARGIN: f64 = 5.0 * std::f64::consts::PI / 180.0;

/// Where an observer is, and how it moves.
#[derive(Clone, Copy)]
pub(crate) struct Motion {
    pub(crate) position: [f64; 3],
    pub(crate) velocity: [f64; 3],
}

impl Motion {
    pub(crate) fn at_rest(self) -> Self {
        Self {
            velocity: [0.0; 3],
            ..self
        }
    }
}

/// An observer's shape, at the range of one grid level.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub(crate) eye: [f64; 3],
    /// From the eye to where it will be. The shape is swept along this.
    pub(crate) lead: [f64; 3],
    pub(crate) range: f64,
    vertical_range: Option<f64>,
    climb_weight: f64,
    shape: Shape,
    must_have: Option<f64>,
}

impl Region {
    #[inline]
    pub(crate) fn new(observer: &Observer, level: &GridLevel, motion: Motion) -> Self {
        let (mut lead, mut growth) = ([0.0; 3], 0.0);
        if motion.velocity != [0.0; 3] {
            // The limits keep the speed finite and above 0, whatever a client sends.
            let velocity = motion.velocity.map(|it| it.clamp(-1e12, 1e12));
            let speed = length(velocity).max(1e-9);
            let seconds = observer.look_ahead.min(level.max_range / speed);
            lead = velocity.map(|it| it * seconds);
            growth = speed * observer.range_growth;
        }
        let grown = |range: f64| range * observer.range_scale + growth;
        let shape = match observer.shape {
            Shape::Volume { size: [x, y, z] } => Shape::Volume {
                size: [
                    x.min(2.0 * level.max_range),
                    y,
                    z.min(2.0 * level.max_range),
                ],
            },
            shape => shape,
        };
        Self {
            eye: motion.position,
            lead,
            range: grown(level.range).min(level.max_range),
            vertical_range: level.vertical_range.map(grown),
            climb_weight: level.climb_weight,
            shape,
            must_have: observer.must_have,
        }
    }

    /// Whether the test of a chunk's footprints, with [`Region::radius`], is all that is needed.
    #[inline]
    pub(crate) fn is_cylinder(&self) -> bool {
        matches!(self.shape, Shape::Cylinder) && self.vertical_range.is_none()
    }

    #[inline]
    pub(crate) fn has_height(&self) -> bool {
        self.vertical_range.is_some() || matches!(self.shape, Shape::Sphere | Shape::Volume { .. })
    }

    /// The radius of a cylinder that, swept along the lead, holds the region and its margin.
    #[inline]
    pub(crate) fn radius(&self, margin: f64) -> f64 {
        match self.shape {
            Shape::Square => (self.range + margin) * std::f64::consts::SQRT_2,
            Shape::Volume { size: [x, _, z] } => length([x / 2.0 + margin, 0.0, z / 2.0 + margin]),
            _ => self.range + margin,
        }
    }

    /// Along each axis, from the eye's path to `bounds`.
    fn gaps(&self, bounds: &Bounds, lead: [f64; 3]) -> [f64; 3] {
        std::array::from_fn(|axis| {
            let below = bounds.min[axis] - self.eye[axis] - lead[axis].max(0.0);
            let above = self.eye[axis] + lead[axis].min(0.0) - bounds.max[axis];
            below.max(above).max(0.0)
        })
    }

    /// From the eye; in space if height matters to the region, and otherwise horizontally.
    pub(crate) fn distance(&self, bounds: &Bounds) -> f64 {
        let [x, y, z] = self.gaps(bounds, [0.0; 3]);
        length([x, if self.has_height() { y } else { 0.0 }, z])
    }

    /// As [`Region::distance`], from the nearest that the eye comes within its lead.
    pub(crate) fn distance_ahead(&self, bounds: &Bounds) -> f64 {
        let [x, y, z] = self.gaps(bounds, self.lead);
        length([x, if self.has_height() { y } else { 0.0 }, z])
    }

    pub(crate) fn must_have(&self, bounds: &Bounds) -> bool {
        (self.must_have).is_some_and(|radius| self.distance(bounds) <= radius)
    }

    /// Whether the region touches `bounds`, when it is `margin` larger and a sector is `turn` wider
    /// on each side. With a lead it may say so of bounds that are merely near the path's box.
    pub(crate) fn touches(&self, bounds: &Bounds, margin: f64, turn: f64) -> bool {
        let [x, y, z] = self.gaps(bounds, self.lead);
        let reach = self.range + margin;
        let is_within_height = (self.vertical_range)
            .is_none_or(|vertical_range| y <= vertical_range + margin / self.climb_weight);
        match self.shape {
            Shape::Cylinder => is_within_height && length([x, 0.0, z]) <= reach,
            Shape::Sphere => is_within_height && length([x, y, z]) <= reach,
            Shape::Square => is_within_height && x.max(z) <= reach,
            Shape::Volume { size } => {
                // Both x and z are within half the box's side, and the margin.
                x.max(z - (size[2] - size[0]) / 2.0) <= size[0] / 2.0 + margin
                    && y <= size[1] / 2.0 + margin / self.climb_weight
            }
            Shape::Sector { facing, angle } => {
                let distance = length([x, 0.0, z]);
                let is_near = distance <= self.must_have.unwrap_or(0.0) + margin;
                let half = angle.to_radians() / 2.0 + turn;
                is_within_height
                    && distance <= reach
                    && (is_near || self.is_in_slice(bounds, facing, half, margin))
            }
        }
    }

    /// Tests against the two half-planes whose edges bound the slice.
    fn is_in_slice(&self, bounds: &Bounds, facing: [f64; 3], half: f64, margin: f64) -> bool {
        let Some([x, z]) = heading(facing).filter(|_| half < std::f64::consts::PI) else {
            return true;
        };
        let reaches = |normal: [f64; 2]| {
            let furthest = |axis: usize, weight: f64| {
                let ends = [bounds.min, bounds.max].map(|it| (it[axis] - self.eye[axis]) * weight);
                ends[0].max(ends[1])
            };
            let behind = (self.lead[0] * normal[0] + self.lead[2] * normal[1]).min(0.0);
            furthest(0, normal[0]) + furthest(2, normal[1]) >= behind - margin
        };
        let (sin, cos) = libm::sincos(half);
        let left = reaches([x * sin + z * cos, z * sin - x * cos]);
        let right = reaches([x * sin - z * cos, z * sin + x * cos]);
        let is_convex = cos >= 0.0;
        if is_convex {
            left && right && reaches([x, z])
        } else {
            left || right
        }
    }
}
