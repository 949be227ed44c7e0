//! An outline extruded into a solid.

use glam::{DVec2, DVec3};

use super::outline::{Outline, check_crease_angle};
use super::{Corner, Shell};
use crate::{Error, Mesh, numbers, planar};

/// A level outline, with holes, extruded along y.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Prism {
    /// Points as x, z, in either winding. No two sides may meet. Default a square of 1 m.
    pub outline: Vec<[f64; 2]>,
    /// Loops inside the outline. Default none.
    pub holes: Vec<Vec<[f64; 2]>>,
    /// In metres, half above `center` and half below. Default 1.
    pub height: f64,
    /// Where the outline's origin goes. Default the origin.
    pub center: [f64; 3],
    /// Corners that turn by more than this many degrees are shaded hard. Default 40.
    pub crease_angle: f64,
}

impl Default for Prism {
    fn default() -> Self {
        Self {
            outline: vec![[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]],
            holes: Vec::new(),
            height: 1.0,
            center: [0.0; 3],
            crease_angle: 40.0,
        }
    }
}

/// Makes a closed solid from an outline of at most 20,000 points.
///
/// # Errors
/// If a setting is out of range, or the outline and its holes do not bound an area.
pub fn prism(settings: &Prism) -> Result<Mesh, Error> {
    numbers::positive("height", [settings.height])?;
    check_crease_angle(settings.crease_angle)?;
    let outline = Outline::new(
        "outline",
        [&settings.outline].into_iter().chain(&settings.holes),
    )?;
    let mut shell = Shell::default();
    // Point `n` is vertex `2n` at the bottom and `2n + 1` at the top.
    for point in &outline.points {
        for y in [-0.5, 0.5] {
            shell.vertex(DVec3::new(point.x, y * settings.height, point.y));
        }
    }
    for wall in outline
        .loops
        .iter()
        .flat_map(|ring| outline.walls(ring, settings.crease_angle))
    {
        shell.quad(
            [[0, 0], [0, 1], [1, 1], [1, 0]].map(|[end, level]: [usize; 2]| Corner {
                vertex: 2 * wall.ends[end] + level as u32,
                normal: DVec3::new(wall.normals[end].x, 0.0, wall.normals[end].y),
                uv: DVec2::new(1.0 - wall.shares[end], 1.0 - level as f64),
            }),
        );
    }
    let (filling, [low, high]) = (
        outline.fill()?,
        planar::span(outline.points.iter().copied()),
    );
    for (level, normal, order) in [(0, DVec3::NEG_Y, [0, 1, 2]), (1, DVec3::Y, [0, 2, 1])] {
        let corner = |point: u32| {
            let uv = (outline.points[point as usize] - low) / (high - low).max_element();
            let uv = if level == 0 {
                uv.with_y(1.0 - uv.y)
            } else {
                uv
            };
            Corner {
                vertex: 2 * point + level,
                normal,
                uv,
            }
        };
        shell.polygon(
            filling
                .iter()
                .map(|triangle| order.map(|place| corner(triangle[place]))),
        );
    }
    shell.finish(settings.center)
}
