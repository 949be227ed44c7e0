//! What grows or lies on each part of the ground, and the paint layers that show it.

use openacre_mesh_core::{Heightfield, Raster, Samples};
use rayon::prelude::*;

use super::land::{Land, SAMPLES, SPACING, point_of, sample_at, samples_near};
use super::noise::{Noise, distance, smoothstep};
use super::villages::RADIUS;
use crate::source::{Input, PaintLayer, Terrain};

/// From the top down: each covers those after it, and grass lies under all.
const LAYERS: [&str; 8] = [
    "road", "snow", "rock", "sand", "wheat", "soil", "forest", "heath",
];

pub(super) struct Cover<'a> {
    pub(super) land: &'a Land,
    pub(super) villages: &'a [[f32; 2]],
    pub(super) roads: &'a [f32],
    pub(super) noise: Noise,
}

/// How fully each kind of ground claims a point, from 0 to 1.
pub(super) struct Claims {
    pub(super) road: f32,
    pub(super) snow: f32,
    pub(super) rock: f32,
    pub(super) sand: f32,
    pub(super) wheat: f32,
    pub(super) soil: f32,
    pub(super) forest: f32,
    pub(super) heath: f32,
}

impl Cover<'_> {
    pub(super) fn terrain(&self) -> Terrain {
        let weights: Vec<_> = (0..SAMPLES * SAMPLES)
            .into_par_iter()
            .map(|sample| self.claims(point_of(sample)).weights())
            .collect();
        let field = Heightfield::new(SAMPLES, SAMPLES, Samples::F32(self.land.heights.clone()));
        let mut terrain =
            Terrain::new(Input::memory(field.expect("the land is square and finite")));
        terrain.spacing = Some([SPACING.into(); 2]);
        terrain.material = Some("grass".into());
        for (layer, name) in LAYERS.into_iter().enumerate() {
            let raster = Raster::from_u8(
                SAMPLES,
                SAMPLES,
                weights.iter().map(|weights| weights[layer]).collect(),
            );
            terrain.paint.push(PaintLayer::new(
                name,
                Input::memory(raster.expect("there is a weight for each sample")),
            ));
        }
        terrain
    }

    pub(super) fn is_road_near(&self, point: [f32; 2], reach: f32) -> bool {
        samples_near(point, reach).any(|(sample, _)| self.roads[sample] > 0.3)
    }

    pub(super) fn distance_to_village(&self, point: [f32; 2]) -> f32 {
        self.villages
            .iter()
            .map(|&centre| distance(point, centre))
            .fold(f32::MAX, f32::min)
    }

    pub(super) fn claims(&self, point: [f32; 2]) -> Claims {
        let (height, slope) = (
            self.land.height(point),
            self.land.slope(point, 2.0 * SPACING),
        );
        let (patchy, speckled) = (
            self.noise.other(20).layered(point, 330.0, 4),
            self.noise.other(21).layered(point, 36.0, 2),
        );
        let altitude = height + 70.0 * patchy + 22.0 * speckled;
        let from_village = self.distance_to_village(point);
        let [wheat, soil] = self.fields(point, from_village);
        Claims {
            road: self.roads[sample_at(point)],
            snow: smoothstep(375.0, 420.0, altitude)
                * smoothstep(1.45, 1.0, slope + 0.3 * speckled),
            rock: smoothstep(0.72, 1.0, slope + 0.16 * speckled)
                .max(smoothstep(290.0, 380.0, altitude)),
            sand: smoothstep(3.8, 2.2, height + 1.5 * speckled),
            wheat,
            soil,
            forest: smoothstep(
                0.0,
                0.1,
                patchy + 0.12 * speckled + 0.2 * smoothstep(30.0, 110.0, height) - 0.1,
            ) * smoothstep(255.0, 200.0, height + 40.0 * speckled)
                * smoothstep(6.0, 12.0, height)
                * smoothstep(2.3 * RADIUS, 2.9 * RADIUS, from_village),
            heath: smoothstep(130.0, 270.0, altitude)
                .max(0.55 * smoothstep(0.0, -0.5, patchy + 0.3 * speckled)),
        }
    }

    /// A patchwork of strips round each village, where the ground is gentle.
    fn fields(&self, [x, z]: [f32; 2], from_village: f32) -> [f32; 2] {
        const STRIP: [f32; 2] = [62.0, 38.0];
        if from_village > 3.0 * RADIUS {
            return [0.0; 2];
        }
        let turned = [
            (0.96 * x + 0.28 * z) / STRIP[0],
            (0.96 * z - 0.28 * x) / STRIP[1],
        ];
        let [across, down] = [0, 1].map(|axis| (turned[axis].floor() + 0.5) * STRIP[axis]);
        let middle = [0.96 * across - 0.28 * down, 0.28 * across + 0.96 * down];
        let is_farmed = (1.3 * RADIUS..2.5 * RADIUS).contains(&self.distance_to_village(middle))
            && self.land.slope(middle, 20.0) < 0.2
            && self.land.height(middle) > 7.0;
        let inside = |axis: usize| {
            smoothstep(
                1.0,
                3.0,
                (0.5 - (turned[axis] - turned[axis].floor() - 0.5).abs()) * STRIP[axis],
            )
        };
        match self.noise.other(22).white(across as i32, down as i32) {
            ..0.45 if is_farmed => [inside(0) * inside(1), 0.0],
            ..0.68 if is_farmed => [0.0, inside(0) * inside(1)],
            _ => [0.0; 2],
        }
    }
}

impl Claims {
    /// In the order of `LAYERS`.
    fn weights(&self) -> [u8; LAYERS.len()] {
        let mut left = 255.0;
        [
            self.road,
            self.snow,
            self.rock,
            self.sand,
            self.wheat,
            self.soil,
            self.forest,
            self.heath,
        ]
        .map(|claim| {
            let weight = claim * left;
            left -= weight;
            weight as u8
        })
    }
}
