//! An outline revolved into a solid.

use glam::{DVec2, DVec3};

use super::outline::{Outline, Wall, check_crease_angle};
use super::{Corner, Shell, at_least};
use crate::{Error, Mesh, numbers, planar};

/// An outline revolved about the y axis.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Lathe {
    /// A loop of points as radius, y, in either winding. A side along the axis makes no surface, so
    /// a profile that starts and ends there gives a solid core. Default a diamond 1 m high.
    pub profile: Vec<[f64; 2]>,
    /// Steps round the axis. Default 32.
    pub segments: u32,
    /// Degrees swept, from +z towards +x; above 0, up to 360. Less than that is capped. Default 360.
    pub angle: f64,
    /// Where the profile's origin goes. Default the origin.
    pub center: [f64; 3],
    /// Corners of the profile that turn by more than this many degrees are shaded hard. Default 40.
    pub crease_angle: f64,
}

impl Default for Lathe {
    fn default() -> Self {
        Self {
            profile: vec![[0.0, -0.5], [0.5, 0.0], [0.0, 0.5]],
            segments: 32,
            angle: 360.0,
            center: [0.0; 3],
            crease_angle: 40.0,
        }
    }
}

/// Makes a closed solid from a profile of at most 20,000 points.
///
/// # Errors
/// If a setting is out of range, the profile is not a usable outline, or there would be too many
/// triangles.
pub fn lathe(settings: &Lathe) -> Result<Mesh, Error> {
    let Lathe {
        segments,
        angle,
        crease_angle,
        ..
    } = *settings;
    check_crease_angle(crease_angle)?;
    Error::check_setting(
        angle > 0.0 && angle <= 360.0,
        "angle",
        angle,
        "above 0, up to 360",
    )?;
    at_least("segments", segments, (angle / 180.0) as u32 + 1)?;
    Error::check_growth(0, 2.0 * settings.profile.len() as f64 * f64::from(segments))?;
    for &[radius, _] in &settings.profile {
        Error::check_setting(
            radius >= 0.0,
            "profile",
            format_args!("at radius {radius}"),
            "at 0 or more",
        )?;
    }
    let outline = Outline::new("profile", [&settings.profile])?;
    let mut revolution = Revolution::new(&outline, segments, angle);
    let mut walls = outline.walls(&outline.loops[0], crease_angle);
    walls.retain(|wall| !wall.ends.iter().all(|&end| revolution.is_on_axis(end)));
    // v runs down the surface that is left, from the end of the side along the axis.
    let start = walls
        .iter()
        .position(|wall| revolution.is_on_axis(wall.ends[0]));
    walls.rotate_left(start.unwrap_or(0));
    let length = |wall: &Wall| wall.shares[1] - wall.shares[0];
    let (whole, mut v) = (walls.iter().map(length).sum::<f64>(), 1.0);
    for wall in &walls {
        let next = v - length(wall) / whole;
        revolution.band(wall, [v, next], crease_angle);
        v = next;
    }
    if angle < 360.0 {
        revolution.caps()?;
    }
    revolution.shell.finish(settings.center)
}

struct Revolution<'a> {
    outline: &'a Outline,
    /// The way out from the axis at each step, both ends included.
    spokes: Vec<DVec3>,
    /// The vertices of each point, at each step.
    rings: Vec<Vec<u32>>,
    widest: f64,
    shell: Shell,
}

impl<'a> Revolution<'a> {
    fn new(outline: &'a Outline, segments: u32, angle: f64) -> Self {
        let spoke = |step| {
            let (x, z) = numbers::sin_cos(angle * f64::from(step) / f64::from(segments));
            DVec3::new(x, 0.0, z)
        };
        let (spokes, mut shell) = (
            (0..=segments).map(spoke).collect::<Vec<_>>(),
            Shell::default(),
        );
        let ring = |point: &DVec2| {
            let distinct = if point.x == 0.0 {
                1
            } else {
                segments as usize + usize::from(angle < 360.0)
            };
            let at = |spoke: &DVec3| shell.vertex(*spoke * point.x + DVec3::Y * point.y);
            let vertices: Vec<_> = spokes[..distinct].iter().map(at).collect();
            vertices.into_iter().cycle().take(spokes.len()).collect()
        };
        let rings = outline.points.iter().map(ring).collect();
        let widest = planar::span(outline.points.iter().copied())[1].x;
        Self {
            outline,
            spokes,
            rings,
            widest,
            shell,
        }
    }

    fn is_on_axis(&self, point: u32) -> bool {
        self.outline.points[point as usize].x == 0.0
    }

    fn band(&mut self, wall: &Wall, vs: [f64; 2], crease_angle: f64) {
        let points = wall.ends.map(|end| self.outline.points[end as usize]);
        let facing = (points[0] - points[1]).perp().normalize_or_zero();
        // A pole is smooth if the surface meets its own mirror image there gently enough.
        let is_blunt = facing.y.abs() >= numbers::sin_cos(crease_angle / 2.0).1 - 1e-9;
        let steps = self.spokes.len() - 1;
        for step in 0..steps {
            let corners = [[0, 0], [0, 1], [1, 1], [1, 0]].map(|[end, ahead]: [usize; 2]| {
                let (mut spoke, mut normal) = (self.spokes[step + ahead], wall.normals[end]);
                let mut u = (step + ahead) as f64;
                if points[end].x == 0.0 {
                    spoke = (self.spokes[step] + self.spokes[step + 1]).normalize_or_zero();
                    normal = if is_blunt {
                        DVec2::Y * facing.y.signum()
                    } else {
                        facing
                    };
                    u = step as f64 + 0.5;
                }
                let from_above = DVec2::new(spoke.x, spoke.z * facing.y) * points[end].x;
                Corner {
                    vertex: self.rings[wall.ends[end] as usize][step + ahead],
                    normal: spoke * normal.x + DVec3::Y * normal.y,
                    uv: if facing.x == 0.0 {
                        0.5 + from_above / (2.0 * self.widest)
                    } else {
                        DVec2::new(u / steps as f64, vs[end])
                    },
                }
            });
            self.shell.quad(corners);
        }
    }

    fn caps(&mut self) -> Result<(), Error> {
        let (filling, points) = (self.outline.fill()?, &self.outline.points);
        let [low, high] = planar::span(points.iter().copied());
        for (step, sign, order) in [
            (0, 1.0, [0, 1, 2]),
            (self.spokes.len() - 1, -1.0, [0, 2, 1]),
        ] {
            let corner = |point: u32| {
                let uv = (points[point as usize] - low) / (high - low).max_element();
                Corner {
                    vertex: self.rings[point as usize][step],
                    normal: self.spokes[step].cross(DVec3::Y) * sign,
                    uv: DVec2::new(0.5 + sign * (uv.x - 0.5), 1.0 - uv.y),
                }
            };
            self.shell.polygon(
                filling
                    .iter()
                    .map(|of| order.map(|place| corner(of[place]))),
            );
        }
        Ok(())
    }
}
