//! Parts of the ground: to keep plants out of, to regenerate, or to brush.

use std::sync::Arc;

use glam::DVec2;
use openacre_mesh_core::Raster;

use super::band::fade;
use super::species::within;
use crate::{Area, Error};

/// An image laid on the ground, with its first and last pixels on the area's edges. Outside it is black.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mask {
    /// What species call it.
    pub name: String,
    /// Row 0 lies at the lowest z.
    pub image: Arc<Raster>,
    /// Where it lies.
    pub area: Area,
}

impl Mask {
    /// Stretches `image` over `area`.
    pub fn new(name: impl Into<String>, image: Arc<Raster>, area: Area) -> Self {
        Self {
            name: name.into(),
            image,
            area,
        }
    }

    /// Its value at a point, from 0 to 1.
    pub fn at(&self, at: [f64; 2]) -> f32 {
        let shares = [0, 1].map(|axis| (at[axis] - self.area.min[axis]) / self.area.size()[axis]);
        let is_inside = shares.iter().all(|share| (0.0..=1.0).contains(share));
        if is_inside {
            self.image.sample(shares)
        } else {
            0.0
        }
    }
}

type Segment = [[f64; 2]; 2];

#[derive(Clone, Debug, PartialEq)]
enum Shape {
    Rectangle,
    /// All within a radius of any segment.
    Stroke(Vec<Segment>, f64),
    Polygon(Vec<Segment>),
    Mask(Mask),
}

/// A part of the horizontal plane.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    shape: Shape,
    bounds: Area,
}

impl From<Area> for Region {
    fn from(bounds: Area) -> Self {
        Self {
            shape: Shape::Rectangle,
            bounds,
        }
    }
}

/// Where the image is mid-grey or lighter.
impl From<Mask> for Region {
    fn from(mask: Mask) -> Self {
        Self {
            bounds: mask.area,
            shape: Shape::Mask(mask),
        }
    }
}

fn bounds_of(segments: &[Segment]) -> Option<Area> {
    segments
        .iter()
        .map(|&[a, b]| Area::new(a, b))
        .reduce(Area::union)
}

fn check_points(points: &[[f64; 2]], least: usize) -> Result<(), Error> {
    if points.len() < least {
        return Err(Error::new(
            "",
            format!("it has {} points, but needs {least} or more", points.len()),
        ));
    }
    points
        .as_flattened()
        .iter()
        .try_for_each(|&at| within("", at, -1e9..=1e9))
}

impl Region {
    /// A disk.
    ///
    /// # Errors
    /// If a number is not finite, or the radius is not from 0 to 10⁹.
    pub fn circle(center: [f64; 2], radius: f64) -> Result<Self, Error> {
        within("", radius, 0.0..=1e9)?;
        Self::path(&[center], 2.0 * radius)
    }

    /// The inside of three or more corners, in either order. Where it crosses itself, parts alternate.
    ///
    /// # Errors
    /// If there are too few corners, or one is out of range.
    pub fn polygon(corners: &[[f64; 2]]) -> Result<Self, Error> {
        check_points(corners, 3)?;
        let edges: Vec<_> = corners
            .iter()
            .zip(corners.iter().cycle().skip(1))
            .map(|(&a, &b)| [a, b])
            .collect();
        Self::outline(edges)
    }

    /// The inside of straight edges, in any order, that form closed rings. A ring within a ring is a hole.
    ///
    /// # Errors
    /// If there are too few edges, or a corner is out of range.
    pub fn outline(edges: Vec<[[f64; 2]; 2]>) -> Result<Self, Error> {
        check_points(edges.as_flattened(), 6)?;
        Ok(Self {
            bounds: bounds_of(&edges).unwrap_or(Area::ALL),
            shape: Shape::Polygon(edges),
        })
    }

    /// A band with round ends along straight lines through the points, such as a brush stroke.
    ///
    /// # Errors
    /// If there are too few points, or one of them or the width is out of range.
    pub fn path(points: &[[f64; 2]], width: f64) -> Result<Self, Error> {
        check_points(points, 1).and(within("", width, 0.0..=2e9))?;
        let ends = &points[usize::from(points.len() > 1)..];
        let segments = points.iter().zip(ends).map(|(&a, &b)| [a, b]).collect();
        Ok(Self::stroke(segments, width / 2.0).expect("there is a point"))
    }

    /// A band along a smooth curve through the points, such as a road or a river.
    ///
    /// # Errors
    /// If there are too few points, or one of them or the width is out of range.
    pub fn spline(points: &[[f64; 2]], width: f64) -> Result<Self, Error> {
        check_points(points, 2)?;
        let level: Vec<_> = points.iter().map(|&[x, z]| [x, 0.0, z]).collect();
        let line = openacre_mesh_core::curve_through(&level);
        let line: Vec<_> = line.into_iter().map(|[x, _, z]| [x, z]).collect();
        Self::path(&line, width)
    }

    fn stroke(segments: Vec<Segment>, radius: f64) -> Option<Self> {
        Some(Self {
            bounds: bounds_of(&segments)?.grown(radius),
            shape: Shape::Stroke(segments, radius),
        })
    }

    /// A rectangle round it.
    pub fn bounds(&self) -> Area {
        self.bounds
    }

    /// Whether it holds a point.
    pub fn contains(&self, at: [f64; 2]) -> bool {
        match &self.shape {
            Shape::Rectangle => self.bounds.contains(at),
            Shape::Stroke(..) => self.distance(at) <= 0.0,
            Shape::Polygon(edges) => {
                let crosses = |&&[a, b]: &&Segment| {
                    (a[1] > at[1]) != (b[1] > at[1])
                        && at[0] < a[0] + (at[1] - a[1]) / (b[1] - a[1]) * (b[0] - a[0])
                };
                edges.iter().filter(crosses).count() % 2 == 1
            }
            Shape::Mask(mask) => mask.at(at) >= 0.5,
        }
    }

    /// How far a point is from it: 0 inside. Outside a mask it is infinite, so masks take no margin.
    pub fn distance(&self, at: [f64; 2]) -> f64 {
        let to_nearest = |segments: &[Segment]| {
            let squared = segments.iter().map(|segment| {
                let [a, b] = segment.map(DVec2::from);
                let (along, to) = (b - a, DVec2::from(at) - a);
                (to - along
                    * (to.dot(along) / along.length_squared().max(f64::MIN_POSITIVE))
                        .clamp(0.0, 1.0))
                .length_squared()
            });
            squared.fold(f64::INFINITY, f64::min).sqrt()
        };
        match &self.shape {
            Shape::Rectangle => self.bounds.distance(at),
            Shape::Stroke(segments, radius) => (to_nearest(segments) - radius).max(0.0),
            _ if self.contains(at) => 0.0,
            Shape::Polygon(edges) => to_nearest(edges),
            Shape::Mask(_) => f64::INFINITY,
        }
    }

    /// A region that is the same within `area`, without the far parts of a long band. `None` if
    /// none of it is there.
    pub fn part_near(&self, area: &Area) -> Option<Self> {
        self.bounds.overlap(area)?;
        let Shape::Stroke(segments, radius) = &self.shape else {
            return Some(self.clone());
        };
        let is_near = |&&[a, b]: &&Segment| Area::new(a, b).grown(*radius).overlap(area).is_some();
        Self::stroke(segments.iter().filter(is_near).copied().collect(), *radius)
    }

    /// The numbers that define it, for hashing. A mask's pixels are not among them.
    pub fn defining_numbers(&self) -> Vec<f64> {
        let (kind, segments) = match &self.shape {
            Shape::Rectangle => (-1.0, &[][..]),
            Shape::Mask(_) => (-2.0, &[][..]),
            Shape::Polygon(edges) => (-3.0, &edges[..]),
            Shape::Stroke(segments, radius) => (*radius, &segments[..]),
        };
        [
            &[kind][..],
            &self.bounds.min,
            &self.bounds.max,
            segments.as_flattened().as_flattened(),
        ]
        .concat()
    }
}

/// The room that a prop takes. It keeps out no plant that would stand above it or fit below it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Footprint {
    /// Its outline from above.
    pub region: Region,
    /// Its lowest and its highest y.
    pub heights: [f64; 2],
    /// That of its prop, for the types that grow on it. Default: empty.
    pub name: String,
}

impl Footprint {
    /// An outline between two heights.
    pub fn new(region: Region, heights: [f64; 2]) -> Self {
        Self {
            region,
            heights,
            name: String::new(),
        }
    }
}

/// Ground that scatter keeps clear.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Exclusion {
    /// Where.
    pub region: Region,
    /// How far trunks stay from it, in metres.
    pub margin: f64,
    /// Over how many metres beyond that plants return. Default 0.
    pub soft: f64,
    /// The names of the types that it keeps out. Default: empty, for all.
    pub species: Vec<String>,
}

impl Exclusion {
    /// Keeps every type out.
    pub fn new(region: Region, margin: f64) -> Self {
        Self {
            region,
            margin,
            soft: 0.0,
            species: Vec::new(),
        }
    }

    /// The part that bears on plants in `area`, if any does.
    pub fn part_near(&self, area: &Area) -> Option<Self> {
        let region = self
            .region
            .part_near(&area.grown(self.margin + self.soft))?;
        Some(Self {
            region,
            species: self.species.clone(),
            ..*self
        })
    }

    #[inline]
    pub(super) fn weight(&self, at: [f64; 2], trunk: f64) -> f64 {
        let clear = self.margin + trunk;
        if self.region.bounds.distance(at) > clear + self.soft {
            return 1.0;
        }
        1.0 - fade(self.region.distance(at) - clear, self.soft)
    }
}
