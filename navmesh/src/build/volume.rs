//! Boxes, cylinders and convex prisms that mark floors with an area type, or block them.

use glam::{DMat3, DVec2, DVec3, Vec3Swizzles};
use openacre_mesh_core::polygon::convex_outline;

use super::UNWALKABLE;
use super::contours::turn;
use super::erosion::distance_to_segment;
use super::error::{OUT_OF_WORLD, is_in_world};
use super::floors::{Floors, State};
use super::window::Window;
use crate::Gravity;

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

    pub(super) fn check(&self) -> Result<(), &'static str> {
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
pub(super) struct Prism {
    origin: DVec3,
    axes: DMat3,
    outline: Vec<DVec2>,
    radius: f64,
    heights: [f64; 2],
    area: u8,
}

impl Prism {
    pub(super) fn new(shape: &Shape, area: u8, gravity: Gravity) -> Self {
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
        let (outline, radius, heights) = match *shape {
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
        Self {
            origin,
            axes,
            outline,
            radius,
            heights,
            area,
        }
    }

    /// The corners of a box round the floors that it can change, given how far it acts.
    pub(super) fn corners(&self, across: f64, below: f64) -> [DVec3; 8] {
        let reach = self.radius + across;
        let low = self.outline.iter().fold(DVec2::MAX, |low, &at| low.min(at)) - reach;
        let high = self
            .outline
            .iter()
            .fold(DVec2::MIN, |high, &at| high.max(at))
            + reach;
        let (sides, heights) = ([low, high], [self.heights[0] - below, self.heights[1]]);
        std::array::from_fn(|at| {
            self.origin
                + self.axes * DVec3::new(sides[at & 1].x, heights[at >> 2], sides[at >> 1 & 1].y)
        })
    }

    /// Whether a point, seen from above, is within `reach` of the shape.
    fn is_within(&self, point: DVec2, reach: f64) -> bool {
        let mut edges = self.outline.iter().zip(self.outline.iter().cycle().skip(1));
        (self.outline.len() > 2
            && edges
                .clone()
                .all(|(&from, &to)| turn(from, to, point) >= 0.0))
            || edges.any(|(&from, &to)| distance_to_segment(point, from, to) <= self.radius + reach)
    }

    pub(super) fn mark(&self, window: &Window, floors: &mut Floors) {
        // A floor's height is that of its cell's highest point.
        let slack = window.cell_size + f64::from(window.gap);
        let (reach, below) = match self.area {
            UNWALKABLE => (window.obstacle_clearance, window.height.into()),
            _ => (0.0, window.gap.into()),
        };
        let [xs, zs] = window.cells_under(&self.corners(reach, below));
        for cell in zs.flat_map(|z| xs.clone().map(move |x| z * window.size[0] + x)) {
            for id in floors.in_cell(cell) {
                let floor = &mut floors.all[id as usize];
                let centre = DVec2::from(floor.cell.map(f64::from)) + 0.5;
                let local =
                    self.axes.transpose() * (window.to_world(centre, floor.height) - self.origin);
                if floor.state == State::Open
                    && (self.heights[0] - below..=self.heights[1] + slack).contains(&local.y)
                    && self.is_within(local.xz(), reach)
                {
                    match self.area {
                        UNWALKABLE => floor.state = State::Eroded,
                        area => floor.area = area,
                    }
                }
            }
        }
    }
}
