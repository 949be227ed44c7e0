//! Boxes, cylinders and convex prisms, for volumes and obstacles.

use std::f64::consts::{FRAC_PI_2, TAU};

use glam::{DMat3, DVec2, DVec3, Vec3Swizzles};
use openacre_mesh_core::polygon::convex_outline;

use crate::Gravity;
use crate::triangulation::turn;

/// How far, in metres, the corners of a grown outline may stand off the arcs that they replace.
const EXCESS: f64 = 0.1;
/// The most sides that replace a whole circle.
const MOST_SIDES: f64 = 64.0;

/// Coordinates are limited to where `f64` still resolves a thousandth of a small cell.
pub(crate) fn is_in_world(coordinates: &[f64]) -> bool {
    coordinates
        .iter()
        .fold(true, |all, value| all & (value.abs() <= 1e10))
}

pub(crate) const OUT_OF_WORLD: &str = "a coordinate is not a number, or is over 1e10 m";

/// The shape of a volume or an obstacle, in metres. It stands along the up at its own place.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case", deny_unknown_fields)
)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(rename = "NavmeshShape")
)]
#[non_exhaustive]
pub enum Shape {
    /// An upright box.
    Box {
        /// Its middle.
        center: [f64; 3],
        /// Half its width, height and depth.
        half_extents: [f64; 3],
        /// Degrees about up, counter-clockwise seen from above.
        #[cfg_attr(feature = "serde", serde(default))]
        yaw: f64,
    },
    /// An upright cylinder.
    Cylinder {
        /// The middle of its bottom.
        base: [f64; 3],
        /// Its radius.
        radius: f64,
        /// Its height.
        height: f64,
    },
    /// The convex outline of some points, seen from above.
    Convex {
        /// At least three, in any order.
        points: Vec<[f64; 3]>,
        /// It reaches from the lowest point to this far above the highest.
        height: f64,
    },
}

impl Shape {
    /// The middle and the radius of a sphere that holds the shape, whichever way is up.
    pub fn bounding_sphere(&self) -> ([f64; 3], f64) {
        match *self {
            Self::Box {
                center,
                half_extents,
                ..
            } => (center, DVec3::from(half_extents).length()),
            Self::Cylinder {
                base,
                radius,
                height,
            } => (base, radius + height),
            Self::Convex { ref points, height } => {
                let first = points.first().copied().unwrap_or_default();
                let reach = points
                    .iter()
                    .map(|&it| DVec3::from(it).distance(first.into()));
                (first, 2.0 * reach.fold(0.0, f64::max) + height)
            }
        }
    }

    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let (points, sizes) = match self {
            Self::Box { yaw, .. } if !yaw.is_finite() => return Err("its yaw is not a number"),
            Self::Box {
                center,
                half_extents,
                ..
            } => (&center[..], *half_extents),
            Self::Cylinder {
                base,
                radius,
                height,
            } => (&base[..], [*radius, *height, 0.0]),
            Self::Convex { points, .. } if points.len() < 3 => {
                return Err("it has under three points");
            }
            Self::Convex { points, height } => (points.as_flattened(), [*height; 3]),
        };
        if !is_in_world(points) {
            return Err(OUT_OF_WORLD);
        }
        if sizes.iter().all(|size| (0.0..=1e10).contains(size)) {
            Ok(())
        } else {
            Err("a size is negative, not a number, or over 1e10 m")
        }
    }
}

/// Any shape: the points within `radius` of a convex outline, between two heights.
#[derive(Clone, Debug)]
pub(crate) struct Prism {
    pub(crate) origin: DVec3,
    pub(crate) axes: DMat3,
    /// In its own x and z.
    pub(crate) outline: Vec<DVec2>,
    pub(crate) radius: f64,
    pub(crate) heights: [f64; 2],
}

impl Prism {
    pub(crate) fn new(shape: &Shape, gravity: Gravity) -> Self {
        let origin = match shape {
            Shape::Box { center: origin, .. } | Shape::Cylinder { base: origin, .. } => {
                DVec3::from(*origin)
            }
            Shape::Convex { points, .. } => {
                points.iter().map(|&at| DVec3::from(at)).sum::<DVec3>() / points.len() as f64
            }
        };
        let axes = DMat3::from_cols_array_2d(
            &Gravity::Fixed {
                up: gravity.up_at(origin.into()),
            }
            .axes(),
        );
        let (mut outline, radius, heights) = match *shape {
            Shape::Box {
                half_extents: [x, y, z],
                yaw,
                ..
            } => {
                let (sin, cos) = libm::sincos(yaw.to_radians());
                let corners = [[x, z], [-x, z], [-x, -z], [x, -z]];
                (
                    convex_outline(
                        corners
                            .map(|at| DVec2::new(cos, -sin).rotate(at.into()))
                            .into(),
                        turn,
                    ),
                    0.0,
                    [-y, y],
                )
            }
            Shape::Cylinder { radius, height, .. } => (vec![DVec2::ZERO], radius, [0.0, height]),
            Shape::Convex { ref points, height } => {
                let local = points
                    .iter()
                    .map(|&at| axes.transpose() * (DVec3::from(at) - origin));
                let [low, high] = local.clone().fold([0.0, 0.0], |[low, high], at| {
                    [at.y.min(low), at.y.max(high)]
                });
                (
                    convex_outline(local.map(|at| at.xz()).collect(), turn),
                    0.0,
                    [low, high + height],
                )
            }
        };
        // The outline of a single point has it twice.
        outline.dedup();
        Self {
            origin,
            axes,
            outline,
            radius,
            heights,
        }
    }

    /// The corners of a box round the floors that it can change, given how far it acts.
    pub(crate) fn corners(&self, across: f64, [below, above]: [f64; 2]) -> [DVec3; 8] {
        let reach = self.radius + across;
        let low = self.outline.iter().fold(DVec2::MAX, |low, &at| low.min(at)) - reach;
        let high = self
            .outline
            .iter()
            .fold(DVec2::MIN, |high, &at| high.max(at))
            + reach;
        let (sides, heights) = (
            [low, high],
            [self.heights[0] - below, self.heights[1] + above],
        );
        std::array::from_fn(|at| {
            self.to_world(DVec3::new(
                sides[at & 1].x,
                heights[at >> 2],
                sides[at >> 1 & 1].y,
            ))
        })
    }

    pub(crate) fn to_world(&self, local: DVec3) -> DVec3 {
        self.origin + self.axes * local
    }

    /// A convex outline that holds all within `clearance` of the shape, and little else.
    pub(crate) fn grown_outline(&self, clearance: f64) -> Vec<DVec2> {
        let (radius, count) = (self.radius + clearance, self.outline.len());
        let widest =
            (2.0 * libm::acos(radius / (radius + EXCESS))).clamp(TAU / MOST_SIDES, FRAC_PI_2);
        let outward = |edge: usize| {
            let along = self.outline[(edge + 1) % count] - self.outline[edge % count];
            -along.perp().normalize_or(DVec2::X)
        };
        let mut grown = Vec::new();
        for (at, &corner) in self.outline.iter().enumerate() {
            let (before, after) = (outward(at + count - 1), outward(at));
            let bend = match count {
                1 => TAU,
                _ => libm::atan2(before.perp_dot(after), before.dot(after)).abs(),
            };
            let steps = (bend / widest - 1e-9).ceil().max(1.0);
            let (sin, cos) = libm::sincos(bend / steps / 2.0);
            let half = DVec2::new(cos, sin);
            // Each side touches the arc in its middle.
            let mut spoke = half.rotate(before) * (radius / cos);
            for _ in 0..steps as u32 {
                grown.push(corner + spoke);
                spoke = half.rotate(half.rotate(spoke));
            }
        }
        grown
    }

    /// How far beyond the shape [`Self::grown_outline`] can reach, for about this clearance.
    pub(crate) fn most_growth(&self, clearance: f64) -> f64 {
        // 64 sides stand 0.12% of the radius off a circle.
        clearance + 1.5 * EXCESS + 0.002 * (self.radius + clearance)
    }
}
