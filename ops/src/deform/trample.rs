//! Plants that are pushed aside by feet, and rise again.

use super::real::scaled;
use super::{Deformer, Moment, Parameters, Real, WorldPoint};
use crate::{Error, numbers};

/// Pushes vertices down and away from footprints, by their weights. Call [`Trample::step`] every
/// frame for each foot on the ground.
#[derive(Clone, Debug, PartialEq)]
pub struct Trample {
    /// How far from a foot plants feel it, in metres. Default 0.8.
    pub radius: f64,
    /// How far a tip is pushed down, in metres. Default 0.35.
    pub depth: f64,
    /// How far it is pushed aside, in metres. Default 0.4.
    pub spread: f64,
    /// Seconds to rise again. What is left falls with the square of the time left. Default 1.5.
    pub recovery: f64,
    prints: Vec<Print>,
}

#[derive(Clone, Debug, PartialEq)]
struct Print {
    foot: u64,
    /// Where the foot was when this print began.
    first: WorldPoint,
    last: WorldPoint,
    time: f64,
}

impl Default for Trample {
    fn default() -> Self {
        Self {
            radius: 0.8,
            depth: 0.35,
            spread: 0.4,
            recovery: 1.5,
            prints: Vec::new(),
        }
    }
}

/// The numbers before those of the prints.
const HEAD: usize = 3;

impl Trample {
    /// The most prints in one frame. Of more, those nearest to the camera count.
    pub const MAX_PRINTS: usize = 24;

    /// Says that a foot, which the game numbers, is at a place at a time. Its print follows it for
    /// most of a radius, and is then left behind. A place or time that is not finite is ignored.
    pub fn step(&mut self, foot: u64, at: WorldPoint, time: f64) {
        if !at.0.iter().chain([&time]).all(|it| it.is_finite()) {
            return;
        }
        self.prints
            .retain(|print| (time - print.time).abs() < self.recovery);
        let is_near = |print: &&mut Print| {
            glam::DVec3::from(print.first.0).distance(at.0.into()) < 0.6 * self.radius
        };
        match self
            .prints
            .iter_mut()
            .rfind(|print| print.foot == foot)
            .filter(is_near)
        {
            Some(print) => (print.last, print.time) = (at, time),
            None => self.prints.push(Print {
                foot,
                first: at,
                last: at,
                time,
            }),
        }
    }
}

impl Deformer for Trample {
    const PARAMETERS: usize = HEAD + 4 * Self::MAX_PRINTS;

    fn prepare(&self, now: Moment, parameters: &mut Vec<f32>) -> Result<f64, Error> {
        numbers::positive("radius", [self.radius])?;
        numbers::positive("recovery", [self.recovery])?;
        numbers::finite("depth", &[self.depth])?;
        numbers::finite("spread", &[self.spread])?;
        let pressed = |print: &Print| {
            let ([x, y, z], left) = (
                now.relative(print.last).0,
                1.0 - (now.time - print.time).max(0.0) / self.recovery,
            );
            (left > 0.0).then_some([x, y, z, (left * left) as f32])
        };
        let mut prints: Vec<_> = self.prints.iter().filter_map(pressed).collect();
        if prints.is_empty() {
            return Ok(0.0);
        }
        if prints.len() > Self::MAX_PRINTS {
            prints.sort_by_key(|[x, y, z, _]| (x * x + y * y + z * z).to_bits());
            prints.truncate(Self::MAX_PRINTS);
        }
        parameters.extend([self.radius.recip(), self.depth, self.spread].map(|it| it as f32));
        parameters.extend(prints.as_flattened());
        Ok(libm::hypot(self.depth, self.spread))
    }

    #[inline(always)]
    fn offset<R: Real>(given: impl Parameters<R>, at: [R; 3], weight: R) -> [R; 3] {
        let (zero, one, per_radius) = (R::of(0.0), R::of(1.0), given.get(0));
        // Multiplying gives the sums slopes from the start, so the loop has one form.
        let [mut aside_x, mut pressure, mut aside_z] = [weight * zero; 3];
        let mut is_pressed = false;
        for print in 0..given.count().saturating_sub(HEAD) / 4 {
            let first = HEAD + 4 * print;
            let from = [
                at[0] - given.get(first),
                at[1] - given.get(first + 1),
                at[2] - given.get(first + 2),
            ];
            // A foot reaches three radii up and down: to tips above it, but not to the storey below.
            let [x, y, z] = scaled(from, per_radius);
            let near = one - x * x - z * z - y * y * R::of(1.0 / 9.0);
            // Most of a field is far from most prints.
            if !zero.may_be_below(near) {
                continue;
            }
            is_pressed = true;
            let near = near.max(zero);
            let press = near * near * given.get(first + 3);
            (aside_x, pressure, aside_z) =
                (aside_x + x * press, pressure + press, aside_z + z * press);
        }
        if !is_pressed {
            return [zero; 3];
        }
        // One print pushes aside by at most 0.29. Many together press no harder than one.
        let (aside_x, aside_z) = (aside_x * R::of(3.5), aside_z * R::of(3.5));
        let aside = given.get(2) * weight / (aside_x * aside_x + aside_z * aside_z).max(one).sqrt();
        [
            aside_x * aside,
            zero - given.get(1) * weight * pressure.choose(one, pressure, one),
            aside_z * aside,
        ]
    }
}
