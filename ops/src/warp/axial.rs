//! Deformations along an axis (Barr, "Global and Local Deformations of Solid Primitives", 1984).

use glam::DVec3;

use super::{Range, Warp, WarpReport};
use crate::{Error, Mesh, TriangleId, numbers, patch};

/// A slice for each turn of this many degrees looks round.
const DEGREES_PER_SLICE: f64 = 7.5;

/// Bends the model along an arc.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Bend {
    /// Degrees from one end of the range to the other. Default 90.
    pub angle: f64,
    /// The side to bend towards. Default +x, or +y if the axis is x.
    pub toward: Option<[f64; 3]>,
    /// The direction that it works along. Default: the model's longest side, of x, y and z.
    pub axis: Option<[f64; 3]>,
    /// A point of the axis, which stays in place. Default: the middle of the model's start.
    pub origin: Option<[f64; 3]>,
    /// Where it starts and ends, in metres along the axis from `origin`. Default: the whole model.
    pub range: Option<[f64; 2]>,
    /// Slices to cut the range into first, so that long faces can follow; 0 cuts none. Default one for each 7.5°.
    pub segments: Option<u32>,
}

impl Default for Bend {
    fn default() -> Self {
        Self {
            angle: 90.0,
            toward: None,
            axis: None,
            origin: None,
            range: None,
            segments: None,
        }
    }
}

/// Twists the model about an axis.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Twist {
    /// Degrees from one end of the range to the other, counter-clockwise from the axis's tip.
    /// Default 90.
    pub angle: f64,
    /// The direction that it works along. Default: the model's longest side, of x, y and z.
    pub axis: Option<[f64; 3]>,
    /// A point of the axis, which stays in place. Default: the middle of the model's start.
    pub origin: Option<[f64; 3]>,
    /// Where it starts and ends, in metres along the axis from `origin`. Default: the whole model.
    pub range: Option<[f64; 2]>,
    /// Slices to cut the range into first, so that long faces can follow; 0 cuts none. Default one for each 7.5°.
    pub segments: Option<u32>,
}

impl Default for Twist {
    fn default() -> Self {
        Self {
            angle: 90.0,
            axis: None,
            origin: None,
            range: None,
            segments: None,
        }
    }
}

/// Narrows or widens the model along an axis.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Taper {
    /// The width at the end of the range, against that at its start; above 0. Default 0.5.
    pub scale: f64,
    /// What is added to that scale halfway along, for a barrel or a waist. Default 0.
    pub bulge: f64,
    /// The direction that it works along. Default: the model's longest side, of x, y and z.
    pub axis: Option<[f64; 3]>,
    /// A point of the axis, which stays in place. Default: the middle of the model's start.
    pub origin: Option<[f64; 3]>,
    /// Where it starts and ends, in metres along the axis from `origin`. Default: the whole model.
    pub range: Option<[f64; 2]>,
    /// Slices to cut the range into first, so that long faces can follow; 0 cuts none. Default 1, or 12 with a bulge.
    pub segments: Option<u32>,
}

impl Default for Taper {
    fn default() -> Self {
        Self {
            scale: 0.5,
            bulge: 0.0,
            axis: None,
            origin: None,
            range: None,
            segments: None,
        }
    }
}

/// Bends the selected triangles, or all. The axis keeps its length, and what lies beyond the range
/// goes on straight.
///
/// # Errors
/// If a setting is out of range, the selection is not in the mesh, or the bend is so tight that its
/// inner side would turn inside out.
pub fn bend(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Bend,
) -> Result<WarpReport, Error> {
    bending(mesh, selection, settings)?.apply(mesh)
}

pub(crate) fn bending(
    mesh: &Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Bend,
) -> Result<Warp, Error> {
    numbers::finite("angle", &[settings.angle])?;
    let triangles = patch::triangles_of(mesh, selection)?;
    let spine = Spine::new(
        mesh,
        &triangles,
        settings.axis,
        settings.origin,
        settings.range,
    )?;
    let usual = if spine.axis.x.abs() > 0.9 {
        DVec3::Y
    } else {
        DVec3::X
    };
    let toward = numbers::direction("toward", settings.toward.unwrap_or(usual.into()))?;
    let side = toward.reject_from_normalized(spine.axis);
    Error::check_setting(side.length() > 1e-6, "toward", toward, "off the axis")?;
    let (side, curvature) = (
        side.normalize(),
        settings.angle.to_radians() / spine.length(),
    );
    let depth = |vertex| (patch::point(mesh, vertex) - spine.origin).dot(side) * curvature;
    let is_in_range = |triangle: &&TriangleId| {
        let heights = mesh
            .triangle_positions(**triangle)
            .map(|at| spine.height(at.into()));
        heights.iter().any(|&it| it > spine.start) && heights.iter().any(|&it| it < spine.end)
    };
    let bent = triangles
        .iter()
        .filter(is_in_range)
        .flat_map(|&it| mesh.triangle_vertices(it));
    let deepest = bent.map(depth).fold(0.0, f64::max);
    if deepest >= 1.0 {
        let most = settings.angle.abs() / deepest;
        let cause = format!("its inner side would turn inside out; keep `angle` below {most:.1}°");
        return Err(Error::unsuitable("bend the model", cause));
    }
    let map = move |point: DVec3| {
        let (height, offset) = (spine.height(point), (point - spine.origin).dot(side));
        // The arc starts at the origin, or as near to it as the range allows.
        let root = 0f64.clamp(spine.start, spine.end);
        let arc = height.clamp(spine.start, spine.end) - root;
        let turn = arc * curvature;
        if turn == 0.0 {
            return point;
        }
        let ((sin, cos), half) = (libm::sincos(turn), libm::sin(turn / 2.0));
        let beyond = height - root - arc;
        let along = root + sin / curvature - offset * sin + beyond * cos;
        let across = 2.0 * half * half / curvature + offset * cos + beyond * sin;
        point + spine.axis * (along - height) + side * (across - offset)
    };
    let segments = settings.segments.unwrap_or(slices_for(settings.angle));
    Ok(spine.warp(triangles, segments, map))
}

/// Twists the selected triangles, or all. What lies beyond the range turns as its end does.
///
/// # Errors
/// If a setting is out of range, or the selection is not in the mesh.
pub fn twist(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Twist,
) -> Result<WarpReport, Error> {
    twisting(mesh, selection, settings)?.apply(mesh)
}

pub(crate) fn twisting(
    mesh: &Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Twist,
) -> Result<Warp, Error> {
    numbers::finite("angle", &[settings.angle])?;
    let triangles = patch::triangles_of(mesh, selection)?;
    let spine = Spine::new(
        mesh,
        &triangles,
        settings.axis,
        settings.origin,
        settings.range,
    )?;
    let angle = settings.angle;
    let map = move |point: DVec3| {
        let (sin, cos) = numbers::sin_cos(angle * (spine.share(point) - spine.share(spine.origin)));
        let spoke = spine.spoke(point);
        point + spoke * (cos - 1.0) + spine.axis.cross(spoke) * sin
    };
    let segments = settings.segments.unwrap_or(slices_for(settings.angle));
    Ok(spine.warp(triangles, segments, map))
}

/// Tapers the selected triangles, or all. What lies beyond the range is scaled as its end is.
///
/// # Errors
/// If a setting is out of range, or the selection is not in the mesh.
pub fn taper(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Taper,
) -> Result<WarpReport, Error> {
    tapering(mesh, selection, settings)?.apply(mesh)
}

pub(crate) fn tapering(
    mesh: &Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Taper,
) -> Result<Warp, Error> {
    let Taper { scale, bulge, .. } = *settings;
    numbers::positive("scale", [scale])?;
    numbers::finite("bulge", &[bulge])?;
    // At this bulge the parabola of widths touches zero.
    let narrowest = -(1.0 + scale.sqrt()) * (1.0 + scale.sqrt()) / 4.0;
    Error::check_setting(
        bulge > narrowest,
        "bulge",
        bulge,
        "large enough to leave the waist some width",
    )?;
    let triangles = patch::triangles_of(mesh, selection)?;
    let spine = Spine::new(
        mesh,
        &triangles,
        settings.axis,
        settings.origin,
        settings.range,
    )?;
    let map = move |point: DVec3| {
        let t = spine.share(point);
        point + spine.spoke(point) * ((scale - 1.0) * t + 4.0 * bulge * t * (1.0 - t))
    };
    let segments = settings
        .segments
        .unwrap_or(if bulge == 0.0 { 1 } else { 12 });
    Ok(spine.warp(triangles, segments, map))
}

fn slices_for(degrees: f64) -> u32 {
    (degrees.abs() / DEGREES_PER_SLICE).ceil() as u32
}

/// An axis, and the heights along it from `origin` between which the deformation grows.
#[derive(Clone, Copy)]
struct Spine {
    axis: DVec3,
    origin: DVec3,
    start: f64,
    end: f64,
}

impl Spine {
    fn new(
        mesh: &Mesh,
        triangles: &[TriangleId],
        axis: Option<[f64; 3]>,
        origin: Option<[f64; 3]>,
        range: Option<[f64; 2]>,
    ) -> Result<Self, Error> {
        let [low, high] = super::box_of(mesh, triangles);
        let size = high - low;
        // Of equal sides, the upright one.
        let longest = if size.y >= size.max_element() {
            1
        } else {
            size.max_position()
        };
        let axis = numbers::direction("axis", axis.unwrap_or(DVec3::AXES[longest].into()))?;
        let middle = low.midpoint(high);
        let points = triangles.iter().flat_map(|&it| mesh.triangle_positions(it));
        let heights = points.map(|at| (DVec3::from(at) - middle).dot(axis));
        let widen = |[low, high]: [f64; 2], it: f64| [low.min(it), high.max(it)];
        let [first, last] = heights.fold([f64::INFINITY, f64::NEG_INFINITY], widen);
        let [first, last] = if triangles.is_empty() {
            [0.0, 1.0]
        } else {
            [first, last]
        };
        let origin = origin.map_or(middle + axis * first, DVec3::from);
        numbers::finite("origin", &origin.to_array())?;
        let shift = (middle - origin).dot(axis);
        let [start, end] = range.unwrap_or([first + shift, last + shift]);
        numbers::finite("range", &[start, end])?;
        if end - start < 1e-12 {
            Error::check_setting(
                range.is_none(),
                "range",
                format_args!("{start} to {end}"),
                "rising",
            )?;
            return Err(Error::unsuitable(
                "deform",
                "the model has no length along `axis`; give another",
            ));
        }
        Ok(Self {
            axis,
            origin,
            start,
            end,
        })
    }

    fn length(&self) -> f64 {
        self.end - self.start
    }

    fn height(&self, point: DVec3) -> f64 {
        (point - self.origin).dot(self.axis)
    }

    fn share(&self, point: DVec3) -> f64 {
        ((self.height(point) - self.start) / self.length()).clamp(0.0, 1.0)
    }

    fn spoke(&self, point: DVec3) -> DVec3 {
        (point - self.origin).reject_from_normalized(self.axis)
    }

    fn warp(
        &self,
        triangles: Vec<TriangleId>,
        segments: u32,
        map: impl Fn(DVec3) -> DVec3 + 'static,
    ) -> Warp {
        let base = self.origin.dot(self.axis);
        let range = Range {
            axis: self.axis,
            start: base + self.start,
            end: base + self.end,
            segments,
        };
        Warp {
            triangles,
            ranges: vec![range],
            map: Box::new(map),
        }
    }
}
