//! A profile carried along a path.

use glam::{DQuat, DVec2, DVec3};

use super::at_least;
use super::outline::Outline;
use super::rings::{Rings, distances, last, line_of, stepped};
use crate::{Error, Mesh, numbers};

/// The cosine of half the sharpest turn. Its mitre is twenty times as wide as the profile.
const LEAST_MITRE_COSINE: f64 = 0.05;

/// A profile carried along a spline: a pipe, a rail or a road.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Sweep {
    /// Points as right, up, seen along the path. Default: a circle of `radius`.
    pub profile: Option<Vec<[f64; 2]>>,
    /// Of the circle, in metres. Default 0.1.
    pub radius: f64,
    /// Steps round the circle; 3 to 10,000. Default 16.
    pub sides: u32,
    /// Whether the profile is a line and not a loop, which gives a sheet. One that runs from left to
    /// right faces up. Default false.
    pub open: bool,
    /// Points as x, y, z, which the path goes through. Default 1 m along z.
    pub path: Vec<[f64; 3]>,
    /// Whether the path goes on from its last point to its first. Default false.
    pub cyclic: bool,
    /// Whether the path is a spline. Otherwise it is straight, with mitred corners. Default true.
    pub smooth: bool,
    /// Steps from each point of the path to the next. Default 8 if smooth or twisted, or else 1.
    pub segments: Option<u32>,
    /// Whether the profile stays level, as a road does. Otherwise it starts level and rolls as
    /// little as it can. Default false.
    pub upright: bool,
    /// Degrees that the profile turns from start to end, counter-clockwise. Whole turns if cyclic.
    /// Default 0.
    pub twist: f64,
    /// The profile's size at the end, against that at the start; 0 gives a tip. Default 1.
    pub end_scale: f64,
    /// Whether the ends are closed. Default true.
    pub caps: bool,
    /// Metres of path to one repeat of the texture. Default: the profile's length, for square texels.
    pub uv_length: Option<f64>,
    /// Edges whose faces differ by more than this many degrees are shaded hard. Default 40.
    pub crease_angle: f64,
}

impl Default for Sweep {
    fn default() -> Self {
        Self {
            profile: None,
            radius: 0.1,
            sides: 16,
            open: false,
            path: vec![[0.0; 3], [0.0, 0.0, 1.0]],
            cyclic: false,
            smooth: true,
            segments: None,
            upright: false,
            twist: 0.0,
            end_scale: 1.0,
            caps: true,
            uv_length: None,
            crease_angle: 40.0,
        }
    }
}

/// Makes the surface that a profile leaves along a path. u goes once round the profile, and v
/// follows the path's length. In a bend tighter than the profile, the surface crosses itself.
///
/// # Errors
/// If a setting is out of range, the profile is not a usable outline, the path doubles back, or there
/// would be too many triangles.
pub fn sweep(settings: &Sweep) -> Result<Mesh, Error> {
    let Sweep {
        cyclic,
        twist,
        end_scale,
        smooth,
        ..
    } = *settings;
    numbers::finite("twist", &[twist])?;
    numbers::not_negative("end_scale", end_scale)?;
    Error::check_setting(
        !cyclic || twist % 360.0 == 0.0,
        "twist",
        twist,
        "whole turns on a cyclic path",
    )?;
    Error::check_setting(
        !cyclic || end_scale == 1.0,
        "end_scale",
        end_scale,
        "1 on a cyclic path",
    )?;
    let (profile, points) = (
        settings.profile()?,
        line_of("path", &settings.path, cyclic)?,
    );
    Error::check_setting(
        points.len() >= 2 + usize::from(cyclic),
        "path",
        format_args!("{} distinct points long", points.len()),
        "2 or more, or 3 if cyclic",
    )?;
    let segments = (settings.segments).unwrap_or(if smooth || twist != 0.0 { 8 } else { 1 });
    at_least("segments", segments, 1)?;
    let spans = (points.len() - usize::from(!cyclic)) as f64 * f64::from(segments);
    Error::check_growth(0, 2.0 * spans * profile.len() as f64)?;

    let path = stepped(&points, segments, smooth, cyclic);
    let along = distances(&path, cyclic);
    let (frames, drift) = frames(&path, settings)?;
    let ring = |((&center, frame), distance): ((&DVec3, Frame), &f64)| {
        let share = distance / last(&along);
        let (sin, cos) = numbers::sin_cos((twist - drift) * share);
        let turn = DVec2::new(cos, sin) * (1.0 - share + end_scale * share);
        let place = |point: &DVec3| center + frame.place(turn.rotate(point.truncate()));
        profile.iter().map(place).collect()
    };
    let round = distances(&profile, !settings.open);
    let rings = Rings {
        rings: path.iter().zip(frames).zip(&along).map(ring).collect(),
        shares: round.iter().map(|at| at / last(&round)).collect(),
        uv_length: settings.uv_length.unwrap_or(last(&round)),
        distances: along,
    };
    rings.into_mesh(settings.caps, settings.crease_angle)
}

impl Sweep {
    /// In the plane z = 0, with the front on the right of each side.
    fn profile(&self) -> Result<Vec<DVec3>, Error> {
        let Some(given) = &self.profile else {
            numbers::positive("radius", [self.radius])?;
            let sides = self.sides;
            Error::check_setting(
                (3..=10_000).contains(&sides),
                "sides",
                sides,
                "from 3 to 10,000",
            )?;
            Error::check_setting(!self.open, "open", true, "false without a `profile`")?;
            let point = |side| {
                // The seam of the UVs goes underneath.
                let (sin, cos) = numbers::sin_cos(360.0 * f64::from(side) / f64::from(sides));
                DVec3::new(sin, -cos, 0.0) * self.radius
            };
            return Ok((0..sides).map(point).collect());
        };
        if !self.open {
            let outline = Outline::new("profile", [given])?;
            return Ok(outline.points.iter().map(|at| at.extend(0.0)).collect());
        }
        let points: Vec<_> = given.iter().rev().map(|&[x, y]| [x, y, 0.0]).collect();
        let line = line_of("profile", &points, false)?;
        let count = format!("{} distinct points long", line.len());
        Error::check_setting(line.len() >= 2, "profile", count, "2 or more")?;
        Ok(line)
    }
}

struct Frame {
    right: DVec3,
    up: DVec3,
    /// The way that the path turns here, and by what share a mitre is wider that way.
    inward: DVec3,
    widening: f64,
}

impl Frame {
    fn place(&self, point: DVec2) -> DVec3 {
        let offset = self.right * point.x + self.up * point.y;
        offset + self.inward * (offset.dot(self.inward) * self.widening)
    }
}

/// Frames by parallel transport, and the degrees by which they have rolled on coming round a loop.
fn frames(path: &[DVec3], settings: &Sweep) -> Result<(Vec<Frame>, f64), Error> {
    let spans = path.len() - usize::from(!settings.cyclic);
    let way = |span: usize| (path[(span + 1) % path.len()] - path[span]).normalize_or_zero();
    let level = |forward: DVec3| {
        let up = DVec3::Y.reject_from_normalized(forward);
        (up.length() > 1e-6).then(|| up.normalize())
    };
    let first_way = way(if settings.cyclic { spans - 1 } else { 0 });
    let first_up = level(first_way).unwrap_or(DVec3::Z.reject_from(first_way).normalize());
    let (mut before, mut up, mut frames) = (first_way, first_up, Vec::new());
    for (at, point) in path.iter().enumerate() {
        let after = way(at.min(spans - 1));
        let cosine = (before + after).length() / 2.0;
        if cosine < LEAST_MITRE_COSINE || after == DVec3::ZERO {
            let cause = format!("the path doubles back at {point}; give it room to turn");
            return Err(Error::unsuitable("sweep", cause));
        }
        let forward = (before + after).normalize();
        let half_turn = DQuat::from_rotation_arc(before, forward);
        up = (half_turn * up).reject_from_normalized(forward).normalize();
        if settings.upright {
            up = level(forward).ok_or_else(|| {
                let cause = format!("the path is vertical at {point}; turn `upright` off");
                Error::unsuitable("sweep", cause)
            })?;
        }
        frames.push(Frame {
            right: forward.cross(up),
            up,
            inward: (after - before).normalize_or_zero(),
            widening: 1.0 / cosine - 1.0,
        });
        (before, up) = (after, half_turn * up);
    }
    let drift = if settings.cyclic && !settings.upright {
        libm::atan2(up.cross(first_up).dot(first_way), up.dot(first_up)).to_degrees()
    } else {
        0.0
    };
    Ok((frames, drift))
}
