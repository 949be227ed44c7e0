//! Horizontal geometry, with one set of formulas for flat worlds and planets.
//!
//! Queries work in *mesh space*: the world turned so that a fixed up is +Y, or moved so that a
//! planet's centre is the origin. Seen along up, straight lines are lines or great circles, and
//! the distance to one side of a line is linear along any chord.
//! So crossings interpolate alike in both.

use glam::{DMat3, DVec3};

use crate::Gravity;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Space {
    pub(crate) planet: bool,
    center: DVec3,
    axes: DMat3,
}

impl Space {
    /// Measures as any flat world's does, in mesh space.
    pub(crate) const FLAT: Self = Self {
        planet: false,
        center: DVec3::ZERO,
        axes: DMat3::IDENTITY,
    };

    pub(crate) fn new(gravity: Gravity) -> Self {
        let (planet, center) = match gravity {
            Gravity::Fixed { .. } => (false, DVec3::ZERO),
            Gravity::Radial { center } => (true, center.into()),
        };
        let axes = DMat3::from_cols_array_2d(&gravity.axes());
        Self {
            planet,
            center,
            axes,
        }
    }

    /// Runs `work` in a space that measures as this one does. It is compiled apart for flat worlds.
    #[inline(always)]
    pub(crate) fn measuring<T>(&self, mut work: impl FnMut(&Self) -> T) -> T {
        if self.planet {
            work(self)
        } else {
            work(&Self::FLAT)
        }
    }

    pub(crate) fn to_mesh(self, world: [f64; 3]) -> DVec3 {
        self.axes.transpose() * (DVec3::from(world) - self.center)
    }

    #[inline]
    pub(crate) fn up(&self, at: DVec3) -> DVec3 {
        if self.planet {
            at.normalize_or(DVec3::Y)
        } else {
            DVec3::Y
        }
    }

    /// Points to the left of the line from `from` to `to`, and is as long as its level part.
    #[inline]
    pub(crate) fn left_of(&self, from: DVec3, to: DVec3) -> DVec3 {
        let along = to - from;
        if self.planet {
            self.up(from).cross(along)
        } else {
            DVec3::new(along.z, 0.0, -along.x)
        }
    }

    /// The dot product of a level vector, such as one from [`Self::left_of`], with any other.
    #[inline(always)]
    pub(crate) fn aside(&self, left: DVec3, vector: DVec3) -> f64 {
        if self.planet {
            left.dot(vector)
        } else {
            left.x * vector.x + left.z * vector.z
        }
    }

    pub(crate) fn to_world(self, point: DVec3) -> [f64; 3] {
        (self.center + self.axes * point).into()
    }

    pub(crate) fn direction_to_world(self, direction: DVec3) -> [f64; 3] {
        (self.axes * direction).into()
    }

    #[inline]
    pub(crate) fn height(&self, point: DVec3) -> f64 {
        if self.planet { point.length() } else { point.y }
    }

    /// The part of `vector` that is level at `at`.
    #[inline]
    pub(crate) fn level(&self, at: DVec3, vector: DVec3) -> DVec3 {
        if self.planet {
            vector.reject_from_normalized(self.up(at))
        } else {
            vector.with_y(0.0)
        }
    }

    /// Multiplies away the height of a short vector. On a planet, where that is no one axis, it keeps all.
    #[inline]
    pub(crate) fn level_axes(&self) -> DVec3 {
        DVec3::new(1.0, f64::from(u8::from(self.planet)), 1.0)
    }

    /// The longest level side of a box.
    #[inline]
    pub(crate) fn width(&self, extent: &Extent) -> f64 {
        let sides = (extent.max - extent.min) * self.level_axes();
        sides.max_element().max(1e-3)
    }

    /// The level distance. On a planet it is measured on the sphere of `radius`.
    #[inline]
    pub(crate) fn distance_at(&self, radius: f64, from: DVec3, to: DVec3) -> f64 {
        let along = to - from;
        if self.planet {
            radius * libm::atan2(from.cross(along).length(), from.dot(to))
        } else {
            (along.x * along.x + along.z * along.z).sqrt()
        }
    }

    /// The level distance, at the height of `from`.
    #[inline]
    pub(crate) fn distance(&self, from: DVec3, to: DVec3) -> f64 {
        self.distance_at(self.height(from), from, to)
    }

    /// Where the line passes `point`, seen from above: 0 at `from` and 1 at `to`.
    #[inline]
    pub(crate) fn along(&self, [from, to]: [DVec3; 2], point: DVec3) -> f64 {
        let forward = if self.planet {
            from.cross(to - from).cross(point)
        } else {
            (to - from).with_y(0.0)
        };
        self.aside(forward, point - from)
            / higher(self.aside(forward, to - from).abs(), f64::MIN_POSITIVE)
    }

    /// The point of a segment that is nearest to `point`, seen from above.
    #[inline]
    pub(crate) fn nearest_on(&self, segment: [DVec3; 2], point: DVec3) -> DVec3 {
        between(segment, self.along(segment, point).clamp(0.0, 1.0))
    }

    /// Where on the line of `gate` the shortest way from `from` to `to` touches it.
    #[inline(always)]
    pub(crate) fn crossing(&self, gate: [DVec3; 2], from: DVec3, to: DVec3) -> f64 {
        let normal = self.left_of(gate[0], gate[1]);
        let aside = |point: DVec3| self.aside(normal, point - gate[0]).abs();
        // With both on the line, `from` is the answer.
        let (before, after) = (aside(from), higher(aside(to), 1e-100));
        if self.planet {
            return self.along(gate, between([from, to], before / (before + after)));
        }
        // The same, with one division: searches spend a fifth of their time here.
        let ahead =
            |point: DVec3| normal.x * (point.z - gate[0].z) - normal.z * (point.x - gate[0].x);
        let scale = (before + after) * self.aside(normal, normal);
        (ahead(from) * after + ahead(to) * before) / higher(scale, f64::MIN_POSITIVE)
    }
}

/// An attribute can stand on a closure only where that is an argument.
#[inline(always)]
pub(crate) fn inlined<F>(closure: F) -> F {
    closure
}

/// One instruction, where `f64::min` takes several. If `a` is not a number, it gives `b`.
#[inline(always)]
pub(crate) fn lower<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[inline(always)]
pub(crate) fn higher<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// A share that is not a number becomes the least.
#[inline(always)]
pub(crate) fn within(share: f64, [least, most]: [f64; 2]) -> f64 {
    lower(higher(share, least), most)
}

/// Exact at both ends, which `lerp` need not be.
#[inline]
pub(crate) fn between([from, to]: [DVec3; 2], share: f64) -> DVec3 {
    from * (1.0 - share) + to * share
}

#[inline]
pub(crate) fn widen(point: [f32; 3]) -> DVec3 {
    DVec3::new(point[0].into(), point[1].into(), point[2].into())
}

/// A box in mesh space.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Extent {
    pub(crate) min: DVec3,
    pub(crate) max: DVec3,
}

impl Extent {
    pub(crate) fn of([a, b]: [DVec3; 2]) -> Self {
        Self {
            min: a.min(b),
            max: a.max(b),
        }
    }

    pub(crate) fn grown(self, margin: f64) -> Self {
        Self {
            min: self.min - margin,
            max: self.max + margin,
        }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    #[inline]
    pub(crate) fn meets(&self, other: &Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }

    #[inline]
    pub(crate) fn distance_squared(&self, point: DVec3) -> f64 {
        point.distance_squared(point.max(self.min).min(self.max))
    }
}
