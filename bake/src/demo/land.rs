//! The shape of the ground: mountains in the north, a valley that opens into a bay, and the sea.

use rayon::prelude::*;

use super::noise::{Noise, distance, smoothstep};
use crate::picture::mix;

pub(super) const SIDE: f32 = super::SIDE as f32;
pub(super) const SPACING: f32 = 2.0;
pub(super) const SAMPLES: usize = (SIDE / SPACING) as usize + 1;

/// Heights in metres, row after row.
pub(super) struct Land {
    pub(super) heights: Vec<f32>,
}

impl Land {
    pub(super) fn raise(noise: Noise) -> Self {
        let heights = (0..SAMPLES * SAMPLES)
            .into_par_iter()
            .map(|sample| height(noise, point_of(sample)));
        Self {
            heights: heights.collect(),
        }
    }

    /// At the nearest sample.
    pub(super) fn height(&self, point: [f32; 2]) -> f32 {
        self.heights[sample_at(point)]
    }

    /// Rise over run, between points `reach` to each side.
    pub(super) fn slope(&self, [x, z]: [f32; 2], reach: f32) -> f32 {
        let low = [self.height([x - reach, z]), self.height([x, z - reach])];
        let high = [self.height([x + reach, z]), self.height([x, z + reach])];
        distance(low, high) / (2.0 * reach)
    }
}

pub(super) fn point_of(sample: usize) -> [f32; 2] {
    [sample % SAMPLES, sample / SAMPLES].map(|step| step as f32 * SPACING)
}

pub(super) fn sample_at(point: [f32; 2]) -> usize {
    let [column, row] = point.map(|at| ((at / SPACING + 0.5) as usize).min(SAMPLES - 1));
    row * SAMPLES + column
}

/// Each sample within `reach` of `centre`, with its distance.
pub(super) fn samples_near(centre: [f32; 2], reach: f32) -> impl Iterator<Item = (usize, f32)> {
    let [first, last] = [-reach, reach].map(|shift| sample_at(centre.map(|at| at + shift)));
    (first / SAMPLES..=last / SAMPLES)
        .flat_map(move |row| {
            (first % SAMPLES..=last % SAMPLES).map(move |column| row * SAMPLES + column)
        })
        .map(move |sample| (sample, distance(point_of(sample), centre)))
        .filter(move |&(_, away)| away <= reach)
}

/// Points `step` apart that keep `margin` from the world's edge.
pub(super) fn lattice(step: f32, margin: f32) -> impl Iterator<Item = [f32; 2]> {
    let count = ((SIDE - 2.0 * margin) / step) as usize + 1;
    (0..count * count)
        .map(move |place| [place % count, place / count].map(|index| margin + index as f32 * step))
}

fn height(noise: Noise, point @ [x, z]: [f32; 2]) -> f32 {
    let bent = [
        x + 170.0 * noise.other(1).layered(point, 800.0, 2),
        z + 170.0 * noise.other(2).layered(point, 800.0, 2),
    ];
    let [east, south] = bent.map(|at| at / SIDE);
    let from_river =
        (east - 0.38 - 0.25 * south - 0.09 * noise.other(3).at([south * 3.2, 0.5])).abs();
    let valley = smoothstep(0.24, 0.0, from_river) * smoothstep(0.02, 0.36, south);

    // Above 0 is land; it grows to about 0.8 at the northern edge.
    let inland = 0.9 - south - 0.13 * east + 0.13 * noise.other(4).layered(point, 620.0, 5)
        - 0.27 * valley * valley * smoothstep(0.3, 0.7, south);
    let shelf = 26.0 * inland / (inland.abs() + 0.085) + 50.0 * inland * inland.abs();
    let hills = (noise.other(5).layered(bent, 430.0, 5) + 0.45)
        * 48.0
        * smoothstep(0.0, 0.2, inland)
        * mix(1.0, 0.35, valley);
    let range = smoothstep(0.14, 0.72, inland) * mix(1.0, 0.06, valley);
    if range == 0.0 {
        return shelf + hills;
    }
    shelf + hills + 640.0 * range * (0.12 + noise.other(6).ridged(bent, 1050.0, 8) * 0.88)
}
