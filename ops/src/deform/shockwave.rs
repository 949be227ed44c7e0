//! A blow to the ground: a dent, and a ring that runs out from it.

use super::{Deformer, Moment, Parameters, Real, WorldPoint};
use crate::{Error, numbers};

/// Moves every vertex up or down by its horizontal distance from a point, whatever its weight.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Shockwave {
    /// Where it strikes. Its y does not count. Default the origin.
    pub center: WorldPoint,
    /// When it strikes, in seconds on the game's clock. Default 0.
    pub start: f64,
    /// Seconds until it has died away. Default 2.
    pub duration: f64,
    /// The dent's depth at first, in metres. It falls off with the square of the distance. Default 0.6.
    pub depth: f64,
    /// The dent's radius, in metres. Default 3.
    pub radius: f64,
    /// The ring's height at first, in metres. Default 0.3.
    pub ring_height: f64,
    /// From the ring's crest to its foot, in metres. Default 1.
    pub ring_width: f64,
    /// The ring's speed, in metres a second. Default 6.
    pub speed: f64,
}

impl Default for Shockwave {
    fn default() -> Self {
        Self {
            center: WorldPoint([0.0; 3]),
            start: 0.0,
            duration: 2.0,
            depth: 0.6,
            radius: 3.0,
            ring_height: 0.3,
            ring_width: 1.0,
            speed: 6.0,
        }
    }
}

impl Deformer for Shockwave {
    const PARAMETERS: usize = 7;

    fn prepare(&self, now: Moment, parameters: &mut Vec<f32>) -> Result<f64, Error> {
        numbers::finite("center", &self.center.0)?;
        for (name, value) in [
            ("start", self.start),
            ("depth", self.depth),
            ("ring_height", self.ring_height),
            ("speed", self.speed),
        ] {
            numbers::finite(name, &[value])?;
        }
        for (name, value) in [
            ("duration", self.duration),
            ("radius", self.radius),
            ("ring_width", self.ring_width),
        ] {
            numbers::positive(name, [value])?;
        }
        let age = now.time - self.start;
        if !(0.0..self.duration).contains(&age) {
            return Ok(0.0);
        }
        let ([x, _, z], left, travelled) = (
            now.relative(self.center).0,
            1.0 - age / self.duration,
            self.speed * age,
        );
        // The ring rises as it leaves the middle, so that it does not fill the dent.
        let (depth, height) = (
            self.depth * left,
            self.ring_height * left * (travelled.abs() / self.radius).min(1.0),
        );
        parameters.extend([x, z]);
        parameters.extend(
            [
                depth,
                self.radius.recip(),
                height,
                travelled,
                self.ring_width.recip(),
            ]
            .map(|it| it as f32),
        );
        Ok(depth.abs() + height.abs())
    }

    #[inline(always)]
    fn offset<R: Real>(given: impl Parameters<R>, [x, _, z]: [R; 3], _: R) -> [R; 3] {
        let (zero, one, x, z) = (R::of(0.0), R::of(1.0), x - given.get(0), z - given.get(1));
        let distance = (x * x + z * z + R::of(1e-12)).sqrt();
        let (dent, from_crest) = (
            (one - distance * given.get(3)).max(zero),
            (distance - given.get(5)) * given.get(6),
        );
        let ring = (one - from_crest * from_crest).max(zero);
        [
            zero,
            given.get(4) * ring * ring - given.get(2) * dent * dent,
            zero,
        ]
    }
}
