//! Boxes and planes: sheets of quads on a lattice.

use glam::{DVec2, DVec3, UVec3};
use rustc_hash::FxHashMap;

use super::{Corner, Shell, at_least};
use crate::{Error, Mesh, numbers};

/// A box. Each side has the whole UV square.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Cuboid {
    /// Its sides along x, y and z, in metres. Default 1, 1, 1.
    pub size: [f64; 3],
    /// Its middle. Default the origin.
    pub center: [f64; 3],
    /// Quads along x, y and z. Default 1, 1, 1.
    pub segments: [u32; 3],
}

impl Default for Cuboid {
    fn default() -> Self {
        Self {
            size: [1.0; 3],
            center: [0.0; 3],
            segments: [1; 3],
        }
    }
}

/// An open, level sheet that faces up.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Plane {
    /// Its sides along x and z, in metres. Default 1, 1.
    pub size: [f64; 2],
    /// Its middle. Default the origin.
    pub center: [f64; 3],
    /// Quads along x and z. Default 1, 1.
    pub segments: [u32; 2],
}

impl Default for Plane {
    fn default() -> Self {
        Self {
            size: [1.0; 2],
            center: [0.0; 3],
            segments: [1; 2],
        }
    }
}

/// For each side of a box: the way that u runs, and the way that v runs. The top comes first.
const SIDES: [[DVec3; 2]; 6] = [
    [DVec3::X, DVec3::Z],
    [DVec3::X, DVec3::NEG_Z],
    [DVec3::X, DVec3::NEG_Y],
    [DVec3::NEG_X, DVec3::NEG_Y],
    [DVec3::NEG_Z, DVec3::NEG_Y],
    [DVec3::Z, DVec3::NEG_Y],
];

/// Makes a closed box.
///
/// # Errors
/// If a setting is out of range, or there would be too many triangles.
pub fn cuboid(settings: &Cuboid) -> Result<Mesh, Error> {
    numbers::positive("size", settings.size)?;
    sheets(&SIDES, settings.size, settings.segments)?.finish(settings.center)
}

/// Makes a closed box between two opposite corners. They are kept exactly, so boxes that are given
/// the same coordinate are exactly flush.
///
/// # Errors
/// If the box has no width along an axis, or a corner is out of range.
pub fn cuboid_between(a: [f64; 3], b: [f64; 3]) -> Result<Mesh, Error> {
    numbers::finite("corner", [a, b].as_flattened())?;
    let (a, b) = (DVec3::from(a), DVec3::from(b));
    numbers::positive("size", (b - a).abs().to_array())?;
    let mut shell = sheets(&SIDES, [1.0; 3], [1; 3])?;
    for at in &mut shell.positions {
        *at = DVec3::select(at.cmplt(DVec3::ZERO), a.min(b), a.max(b));
    }
    shell.finish([0.0; 3])
}

/// Makes a level sheet.
///
/// # Errors
/// If a setting is out of range, or there would be too many triangles.
pub fn plane(settings: &Plane) -> Result<Mesh, Error> {
    numbers::positive("size", settings.size)?;
    let ([width, depth], [columns, rows]) = (settings.size, settings.segments);
    sheets(&SIDES[..1], [width, 0.0, depth], [columns, 1, rows])?.finish(settings.center)
}

fn sheets(sides: &[[DVec3; 2]], size: [f64; 3], segments: [u32; 3]) -> Result<Shell, Error> {
    segments
        .iter()
        .try_for_each(|&count| at_least("segments", count, 1))?;
    let counts = UVec3::from(segments).as_dvec3();
    let quads = |side: &[DVec3; 2]| side.map(|way| way.abs().dot(counts));
    Error::check_growth(
        0,
        sides
            .iter()
            .map(quads)
            .map(|[across, down]| 2.0 * across * down)
            .sum(),
    )?;
    let (mut shell, mut vertices) = (Shell::default(), FxHashMap::default());
    for side @ &[u, v] in sides {
        let (normal, [across, down]) = (v.cross(u), quads(side));
        let first = counts * (normal - u - v).max(DVec3::ZERO);
        for (row, column) in
            (0..down as u32).flat_map(|row| (0..across as u32).map(move |column| (row, column)))
        {
            let corners = [[0, 0], [0, 1], [1, 1], [1, 0]].map(|[right, below]| {
                let step = DVec2::new(f64::from(column + right), f64::from(row + below));
                let point = first + u * step.x + v * step.y;
                let vertex = *vertices.entry(point.as_uvec3()).or_insert_with(|| {
                    shell.vertex((point - counts / 2.0) * DVec3::from(size) / counts)
                });
                Corner {
                    vertex,
                    normal,
                    uv: step / DVec2::new(across, down),
                }
            });
            shell.quad(corners);
        }
    }
    Ok(shell)
}
