//! Where a moving sphere, or a ray, first touches one triangle or one round shape.

use glam::DVec3;
use openacre_mesh_core::polygon::nearest_to_origin;

/// A gap of this many metres is a touch.
const TOUCH: f64 = 1e-6;
/// Triangles are larger by this share, so that no ray slips between two of them.
const OVERLAP: f64 = 1e-7;

/// With no radius it is a ray.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    pub(super) origin: DVec3,
    /// Of length 1.
    pub(super) direction: DVec3,
    pub(super) radius: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub(super) distance: f64,
    /// Of any length, and towards the sphere.
    pub(super) normal: DVec3,
}

impl Sweep {
    pub(super) fn from(&self, place: DVec3) -> Self {
        let origin = self.origin - place;
        Self { origin, ..*self }
    }

    /// For a tree whose coordinates are multiplied by `scale`.
    pub(super) fn in_tree(&self, scale: DVec3) -> [DVec3; 3] {
        [self.origin, self.direction, DVec3::splat(self.radius)].map(|it| it / scale)
    }

    /// When it starts inside a shape.
    pub(super) fn at_start(&self) -> Touch {
        Touch {
            distance: 0.0,
            normal: -self.direction,
        }
    }

    /// Either side counts. Rays go by Möller and Trumbore's test.
    #[inline]
    pub(super) fn triangle(&self, corners @ [a, b, c]: [DVec3; 3], limit: f64) -> Option<Touch> {
        if self.radius > 0.0 {
            return self.convex(limit, |at| {
                let (_, [_, to_b, to_c]) = nearest_to_origin(corners.map(|it| (it - at).into()));
                a + (b - a) * to_b + (c - a) * to_c
            });
        }
        let (normal, from) = ((b - a).cross(c - a), self.origin - a);
        let (across, facing) = (from.cross(self.direction), -normal.dot(self.direction));
        let [u, v, distance] =
            [across.dot(c - a), across.dot(a - b), normal.dot(from)].map(|it| it / facing);
        let is_inside = u >= -OVERLAP && v >= -OVERLAP && u + v <= 1.0 + OVERLAP;
        (is_inside && (0.0..=limit).contains(&distance)).then(|| Touch {
            distance,
            normal: normal * facing.signum(),
        })
    }

    /// Whether its centre starts inside a convex solid: a ray from there leaves, and never enters. The
    /// faces' planes cannot tell, as a sliver's may lie anywhere.
    pub(super) fn starts_within(&self, faces: impl Iterator<Item = [DVec3; 3]>) -> bool {
        let ray = Self {
            radius: 0.0,
            ..*self
        };
        let met = faces.filter(|&it| ray.triangle(it, f64::INFINITY).is_some());
        let leaves = met.map(|[a, b, c]| (b - a).cross(c - a).dot(self.direction) > 0.0);
        leaves.reduce(|all, it| all && it) == Some(true)
    }

    /// All within `radius` of the line between two points.
    pub(super) fn capsule(&self, [a, b]: [DVec3; 2], radius: f64, limit: f64) -> Option<Touch> {
        let radius = self.radius + radius;
        Self { radius, ..*self }.convex(limit, |at| a.lerp(b, share_along(at, a, b)))
    }

    pub(super) fn cylinder(&self, [a, b]: [DVec3; 2], radius: f64, limit: f64) -> Option<Touch> {
        let axis = (b - a).normalize_or(DVec3::Y);
        self.convex(limit, |at| {
            let outward = (at - a).reject_from_normalized(axis);
            a.lerp(b, share_along(at, a, b)) + outward.clamp_length_max(radius)
        })
    }

    /// A convex shape lies behind the plane through its `nearest` point, so the sphere can move up to that
    /// plane, again and again. This is Newton's method on the gap.
    fn convex(&self, limit: f64, nearest: impl Fn(DVec3) -> DVec3) -> Option<Touch> {
        let mut touch = self.at_start();
        for _ in 0..64 {
            let at = self.origin + self.direction * touch.distance;
            let away = at - nearest(at);
            let length = away.length();
            if length > TOUCH {
                touch.normal = away / length;
            }
            let (gap, closing) = (length - self.radius, -touch.normal.dot(self.direction));
            if gap <= TOUCH {
                return Some(touch);
            }
            touch.distance += gap / closing;
            if !(closing > 0.0 && touch.distance <= limit) {
                break;
            }
        }
        None
    }
}

/// Of the point between `a` and `b` that is nearest to `at`.
fn share_along(at: DVec3, a: DVec3, b: DVec3) -> f64 {
    ((at - a).dot(b - a) / a.distance_squared(b).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
}
