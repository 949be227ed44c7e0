//! Wind: a steady lean, gusts that travel with it, and a quicker flutter.

use super::real::scaled;
use super::{Deformer, Moment, Parameters, Real};
use crate::{Error, numbers};

/// Leans vertices downwind by the square of their weights, so that stems curve.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Wind {
    /// The way that it blows, in the world. Its y and its length do not count. Default +x.
    pub direction: [f64; 3],
    /// How far a tip leans between gusts, in metres. Default 0.1.
    pub lean: f64,
    /// How much further in a gust, in metres. Default 0.25.
    pub gust: f64,
    /// Metres from one gust to the next. Default 24.
    pub gust_spacing: f64,
    /// How fast gusts travel, in metres a second. Default 8.
    pub speed: f64,
    /// How far a tip flutters from side to side, in metres. Default 0.04.
    pub flutter: f64,
    /// Flutters a second. Default 1.3.
    pub flutter_rate: f64,
}

impl Default for Wind {
    fn default() -> Self {
        Self {
            direction: [1.0, 0.0, 0.0],
            lean: 0.1,
            gust: 0.25,
            gust_spacing: 24.0,
            speed: 8.0,
            flutter: 0.04,
            flutter_rate: 1.3,
        }
    }
}

/// Periods of the flutter a metre, along x and z: neighbours are out of step.
const FLUTTER_WAVE: [f32; 2] = [0.3125, 0.234375];
/// The share of a period by which the flutter bends the front of a gust, so that it is not a line.
const RAGGEDNESS: f32 = 0.06;

impl Deformer for Wind {
    const PARAMETERS: usize = 9;

    fn prepare(&self, now: Moment, parameters: &mut Vec<f32>) -> Result<f64, Error> {
        let way = numbers::direction("direction", [self.direction[0], 0.0, self.direction[2]])?;
        numbers::positive("gust_spacing", [self.gust_spacing])?;
        for (name, value) in [
            ("lean", self.lean),
            ("gust", self.gust),
            ("speed", self.speed),
            ("flutter", self.flutter),
            ("flutter_rate", self.flutter_rate),
        ] {
            numbers::not_negative(name, value)?;
        }
        // The phase must come from the very numbers that vertices use, or it drifts as the camera moves.
        let gusts = (way / self.gust_spacing).as_vec3();
        parameters.extend(
            [
                way.x,
                way.z,
                self.lean + self.gust / 2.0,
                self.gust / 2.0,
                self.flutter,
            ]
            .map(|it| it as f32),
        );
        parameters.extend([
            gusts.x,
            gusts.z,
            now.phase(gusts.as_dvec3().to_array(), self.speed / self.gust_spacing),
        ]);
        parameters.push(now.phase(
            [FLUTTER_WAVE[0], 0.0, FLUTTER_WAVE[1]].map(f64::from),
            self.flutter_rate,
        ));
        Ok(libm::hypot(self.lean + self.gust, self.flutter))
    }

    #[inline(always)]
    fn offset<R: Real>(given: impl Parameters<R>, [x, _, z]: [R; 3], weight: R) -> [R; 3] {
        let (way_x, way_z) = (given.get(0), given.get(1));
        let flutter =
            (x * R::of(FLUTTER_WAVE[0]) + z * R::of(FLUTTER_WAVE[1]) + given.get(8)).wave();
        let gust =
            (x * given.get(5) + z * given.get(6) + given.get(7) + flutter * R::of(RAGGEDNESS))
                .wave();
        let (along, across) = (given.get(2) + given.get(3) * gust, given.get(4) * flutter);
        let [x, _, z] = scaled(
            [
                way_x * along - way_z * across,
                weight,
                way_z * along + way_x * across,
            ],
            weight * weight,
        );
        [x, R::of(0.0), z]
    }
}
