//! What lies of a mesh within a box, and how far from convex that is.

use glam::DVec3;

use super::hull::Hull;
use super::{greatest, span};

/// How many triangles are probed for depth.
const PROBES: usize = 400;
/// Vertices of the hulls that judge a fragment.
const ROUGH_HULL: usize = 40;

pub(super) struct Fragment {
    pub(super) triangles: Vec<[DVec3; 3]>,
    region: [DVec3; 2],
    /// How far inside the region its corners are tested, to be clear of faces that lie in a cut.
    inset: f64,
}

/// A plane square to an axis.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub(super) axis: usize,
    pub(super) at: f64,
}

/// Whether a point is inside the whole solid.
pub(super) type Inside<'a> = &'a (dyn Fn(DVec3) -> bool + Sync);

#[derive(Clone, Copy, Default)]
pub(super) struct Verdict {
    /// The longest way from the surface, along its normal, to the hull (Mamou and Ghorbel, 2009).
    pub(super) depth: f64,
    pub(super) deepest: [DVec3; 3],
    /// The hull's.
    pub(super) volume: f64,
    /// An estimate of the part of that which is air.
    pub(super) hollow: f64,
}

fn area_normal([a, b, c]: [DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a) / 2.0
}

impl Fragment {
    pub(super) fn whole(triangles: Vec<[DVec3; 3]>) -> Self {
        let [low, high] = span(triangles.as_flattened().iter().copied());
        let margin = low.distance(high);
        Self {
            triangles,
            region: [low - margin, high + margin],
            inset: 1e-6 * margin,
        }
    }

    pub(super) fn span(&self) -> [DVec3; 2] {
        span(self.triangles.as_flattened().iter().copied())
    }

    /// With about `most` triangles: the largest, and an even sample of the rest.
    pub(super) fn thinned(&self, most: usize) -> Self {
        let mut triangles = self.triangles.clone();
        if triangles.len() > most {
            triangles.sort_by_cached_key(|&it| {
                std::cmp::Reverse(area_normal(it).length_squared().to_bits())
            });
            let rest = triangles.split_off(most / 2);
            triangles.extend(rest.iter().step_by(rest.len().div_ceil(most / 2)));
        }
        Self { triangles, ..*self }
    }

    /// The fragments below and above the cut.
    pub(super) fn cut(&self, Cut { axis, at }: Cut, tolerance: f64) -> [Self; 2] {
        let mut halves = [0, 1].map(|side| {
            let mut region = self.region;
            region[1 - side][axis] = at;
            Self {
                triangles: Vec::new(),
                region,
                inset: self.inset,
            }
        });
        for &triangle in &self.triangles {
            let heights = triangle.map(|point| point[axis] - at);
            match [-1.0, 1.0].map(|sign| heights.iter().any(|height| height * sign > tolerance)) {
                // A face in the plane belongs with the solid behind it.
                [false, false] => halves[usize::from(area_normal(triangle)[axis] < 0.0)]
                    .triangles
                    .push(triangle),
                [true, true] => {
                    clip(
                        triangle,
                        heights.map(|height| -height),
                        &mut halves[0].triangles,
                    );
                    clip(triangle, heights, &mut halves[1].triangles);
                }
                [_, is_above] => halves[usize::from(is_above)].triangles.push(triangle),
            }
        }
        halves
    }

    /// The hull of a solid within a box is that of its surface there, and of the box's corners in it.
    pub(super) fn hull(&self, inside: Inside<'_>, most: usize) -> Option<Hull> {
        let [low, high] = self.region;
        let corners = (0..8).map(|bits: u8| {
            DVec3::select(
                glam::BVec3::from([1, 2, 4].map(|bit| bits & bit != 0)),
                high,
                low,
            )
        });
        let mut points = self.triangles.as_flattened().to_vec();
        points.extend(
            corners.filter(|corner| {
                inside(corner + (low.midpoint(high) - corner).signum() * self.inset)
            }),
        );
        (!points.is_empty()).then(|| Hull::solid(&points, most))
    }

    /// As in its [`Verdict`].
    pub(super) fn volume(&self, inside: Inside<'_>) -> f64 {
        self.hull(inside, ROUGH_HULL).map_or(0.0, |it| it.volume())
    }

    pub(super) fn judge(&self, inside: Inside<'_>) -> Verdict {
        let Some(hull) = self.hull(inside, ROUGH_HULL) else {
            return Verdict::default();
        };
        let planes: Vec<_> = hull.planes().collect();
        let depth = |triangle: [DVec3; 3]| {
            let (from, way) = (
                triangle.iter().sum::<DVec3>() / 3.0,
                area_normal(triangle).normalize_or_zero(),
            );
            // The nearest exit has the greatest speed over distance, which needs no branch.
            let nearness = |&(point, normal): &(DVec3, DVec3)| {
                let speed = normal.dot(way);
                let nearness = speed / (point - from).dot(normal).max(f64::MIN_POSITIVE);
                if speed > 1e-6 { nearness } else { 0.0 }
            };
            let nearest = planes
                .iter()
                .map(nearness)
                .fold(0.0, |a, b| if b > a { b } else { a });
            if nearest > 0.0 { nearest.recip() } else { 0.0 }
        };
        let stride = self.triangles.len() / PROBES + 1;
        let probes: Vec<_> = self
            .triangles
            .iter()
            .step_by(stride)
            .map(|&it| (it, depth(it)))
            .collect();
        let hollow = probes
            .iter()
            .map(|&(it, depth)| area_normal(it).length() * depth)
            .sum::<f64>()
            * stride as f64
            / 3.0;
        let ((deepest, _), depth) = greatest(probes, |(_, depth)| depth).unwrap_or_default();
        Verdict {
            depth,
            deepest,
            volume: hull.volume(),
            hollow,
        }
    }
}

/// Adds the part of a triangle where `heights` is 0 or more.
fn clip(triangle: [DVec3; 3], heights: [f64; 3], into: &mut Vec<[DVec3; 3]>) {
    let (mut kept, mut count) = ([DVec3::ZERO; 4], 0);
    for (from, to) in [(0, 1), (1, 2), (2, 0)] {
        let own = (heights[from] >= 0.0).then_some(triangle[from]);
        let crossing = (heights[from] * heights[to] < 0.0).then(|| {
            triangle[from].lerp(triangle[to], heights[from] / (heights[from] - heights[to]))
        });
        for point in own.into_iter().chain(crossing) {
            kept[count] = point;
            count += 1;
        }
    }
    into.extend((2..count).map(|last| [kept[0], kept[last - 1], kept[last]]));
}
