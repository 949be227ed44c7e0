//! Spheres, cylinders, cones and tori, each as a profile for the lathe.

use super::{Lathe, at_least, lathe};
use crate::numbers::{self, sin_cos};
use crate::{Error, Mesh};

/// A sphere of quads, with its poles along y.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Sphere {
    /// In metres. Default 0.5.
    pub radius: f64,
    /// Its middle. Default the origin.
    pub center: [f64; 3],
    /// Steps round the y axis; 3 or more. Default 32.
    pub segments: u32,
    /// Steps from pole to pole; 2 to 10,000. Default 16.
    pub rings: u32,
}

impl Default for Sphere {
    fn default() -> Self {
        Self {
            radius: 0.5,
            center: [0.0; 3],
            segments: 32,
            rings: 16,
        }
    }
}

/// A capped cylinder along y.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Cylinder {
    /// In metres. Default 0.5.
    pub radius: f64,
    /// In metres. Default 1.
    pub height: f64,
    /// Its middle. Default the origin.
    pub center: [f64; 3],
    /// Steps round the y axis; 3 or more. Default 32.
    pub segments: u32,
}

impl Default for Cylinder {
    fn default() -> Self {
        Self {
            radius: 0.5,
            height: 1.0,
            center: [0.0; 3],
            segments: 32,
        }
    }
}

/// A capped cone that points up.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Cone {
    /// At the bottom, in metres. Default 0.5.
    pub radius: f64,
    /// Above 0, the tip is cut off. Default 0.
    pub top_radius: f64,
    /// In metres. Default 1.
    pub height: f64,
    /// Its middle. Default the origin.
    pub center: [f64; 3],
    /// Steps round the y axis; 3 or more. Default 32.
    pub segments: u32,
}

impl Default for Cone {
    fn default() -> Self {
        Self {
            radius: 0.5,
            top_radius: 0.0,
            height: 1.0,
            center: [0.0; 3],
            segments: 32,
        }
    }
}

/// A level ring.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Torus {
    /// From the axis to the middle of the tube, in metres. Default 0.5.
    pub radius: f64,
    /// Less than `radius`. Default 0.15.
    pub tube_radius: f64,
    /// Its middle. Default the origin.
    pub center: [f64; 3],
    /// Steps round the y axis; 3 or more. Default 32.
    pub segments: u32,
    /// Steps round the tube; 3 to 10,000. Default 16.
    pub sides: u32,
}

impl Default for Torus {
    fn default() -> Self {
        Self {
            radius: 0.5,
            tube_radius: 0.15,
            center: [0.0; 3],
            segments: 32,
            sides: 16,
        }
    }
}

/// Makes a closed sphere whose vertices lie on the true one.
///
/// # Errors
/// If a setting is out of range, or there would be too many triangles.
pub fn sphere(settings: &Sphere) -> Result<Mesh, Error> {
    let Sphere {
        radius,
        center,
        segments,
        rings,
    } = *settings;
    numbers::positive("radius", [radius])?;
    check_steps("rings", rings, 2)?;
    let point = |ring| {
        let (sin, cos) = sin_cos(180.0 * f64::from(ring) / f64::from(rings));
        [radius * sin, -radius * cos]
    };
    revolve((0..=rings).map(point).collect(), segments, center, 180.0)
}

/// Makes a closed cylinder.
///
/// # Errors
/// If a setting is out of range, or there would be too many triangles.
pub fn cylinder(settings: &Cylinder) -> Result<Mesh, Error> {
    let Cylinder {
        radius,
        height,
        center,
        segments,
    } = *settings;
    cone(&Cone {
        radius,
        top_radius: radius,
        height,
        center,
        segments,
    })
}

/// Makes a closed cone.
///
/// # Errors
/// If a setting is out of range, or there would be too many triangles.
pub fn cone(settings: &Cone) -> Result<Mesh, Error> {
    let Cone {
        radius,
        top_radius,
        height,
        center,
        segments,
    } = *settings;
    numbers::positive("radius", [radius])?;
    numbers::positive("height", [height])?;
    numbers::not_negative("top_radius", top_radius)?;
    let y = height / 2.0;
    revolve(
        vec![[0.0, -y], [radius, -y], [top_radius, y], [0.0, y]],
        segments,
        center,
        0.0,
    )
}

/// Makes a closed torus.
///
/// # Errors
/// If a setting is out of range, or there would be too many triangles.
pub fn torus(settings: &Torus) -> Result<Mesh, Error> {
    let Torus {
        radius,
        tube_radius,
        center,
        segments,
        sides,
    } = *settings;
    numbers::positive("radius", [radius])?;
    numbers::positive("tube_radius", [tube_radius])?;
    Error::check_setting(
        tube_radius < radius,
        "tube_radius",
        tube_radius,
        "less than `radius`",
    )?;
    check_steps("sides", sides, 3)?;
    let point = |side| {
        let (sin, cos) = sin_cos(360.0 * f64::from(side) / f64::from(sides));
        [radius - tube_radius * cos, -tube_radius * sin]
    };
    revolve((0..sides).map(point).collect(), segments, center, 180.0)
}

fn check_steps(name: &'static str, steps: u32, least: u32) -> Result<(), Error> {
    at_least(name, steps, least)?;
    Error::check_setting(steps <= 10_000, name, steps, "at most 10,000")
}

fn revolve(
    profile: Vec<[f64; 2]>,
    segments: u32,
    center: [f64; 3],
    crease_angle: f64,
) -> Result<Mesh, Error> {
    lathe(&Lathe {
        profile,
        segments,
        angle: 360.0,
        center,
        crease_angle,
    })
}
