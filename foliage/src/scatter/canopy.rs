//! The shade of plants that have grown, and the search for those near a point.

use super::Species;
use super::band::fade;
use crate::{Area, Id, Instance};

/// Shade is full within this share of its radius.
const FULL_SHADE: f64 = 0.7;

/// The plants that cast shade: for each species, its guild's rank and its shade's radius.
#[derive(Default)]
pub(super) struct Canopy(Vec<(f64, f64, Bins)>);

impl Canopy {
    pub(super) fn add(&mut self, rank: f64, radius: f64, plants: Bins) {
        self.0.push((rank, radius, plants));
    }

    /// The share of a species that the light at a point lets grow.
    #[inline]
    pub(super) fn tolerance(&self, species: &Species, rank: f64, at: [f64; 2]) -> f64 {
        let mut shade = 0.0_f64;
        for (_, radius, bins) in self
            .0
            .iter()
            .filter(|it| it.0 > rank && species.in_shade != species.in_open)
        {
            for (plant, distance) in bins.within(at, bins.side) {
                shade = shade.max(fade(
                    distance / (radius * plant.scale) - FULL_SHADE,
                    1.0 - FULL_SHADE,
                ));
            }
        }
        species.in_open + (species.in_shade - species.in_open) * shade
    }
}

#[derive(Clone, Copy)]
pub(super) struct Binned {
    pub(super) id: Id,
    at: [f64; 2],
    scale: f64,
}

/// Plants sorted into squares, for finding those near a point.
pub(super) struct Bins {
    origin: [f64; 2],
    side: f64,
    size: [usize; 2],
    starts: Vec<u32>,
    plants: Vec<Binned>,
}

impl Bins {
    pub(super) fn new(plants: &[Instance], area: Area, side: f64) -> Self {
        let size = area.size().map(|length| (length / side) as usize + 1);
        let mut bins = Self {
            origin: area.min,
            side,
            size,
            starts: Vec::new(),
            plants: Vec::new(),
        };
        let number = |plant: &Instance| {
            bins.step(plant.position_xz(), 1) * size[0] + bins.step(plant.position_xz(), 0)
        };
        let mut ends = vec![0_u32; size[0] * size[1] + 1];
        plants.iter().for_each(|plant| ends[number(plant)] += 1);
        (1..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
        let mut sorted = vec![
            Binned {
                id: Id(0),
                at: [0.0; 2],
                scale: 0.0
            };
            plants.len()
        ];
        for plant in plants {
            let end = &mut ends[number(plant)];
            *end -= 1;
            sorted[*end as usize] = Binned {
                id: plant.id,
                at: plant.position_xz(),
                scale: plant.scale[0].into(),
            };
        }
        (bins.starts, bins.plants) = (ends, sorted);
        bins
    }

    fn step(&self, at: [f64; 2], axis: usize) -> usize {
        (((at[axis] - self.origin[axis]) / self.side) as usize).min(self.size[axis] - 1)
    }

    /// The plants nearer than `radius`, with their distances.
    pub(super) fn within(&self, at: [f64; 2], radius: f64) -> impl Iterator<Item = (&Binned, f64)> {
        let Area { min, max } = Area::new(at, at).grown(radius);
        let [first, last] = [min, max].map(|end| self.step(end, 0));
        let rows =
            (self.step(min, 1)..=self.step(max, 1)).map(|row| &self.starts[row * self.size[0]..]);
        let plants = rows.flat_map(move |starts| {
            &self.plants[starts[first] as usize..starts[last + 1] as usize]
        });
        plants.filter_map(move |plant| {
            let squared = glam::DVec2::from(plant.at).distance_squared(at.into());
            (squared < radius * radius).then(|| (plant, squared.sqrt()))
        })
    }
}
