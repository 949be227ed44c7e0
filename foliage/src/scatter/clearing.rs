//! Ground whose plants were erased, and stay so whatever the rules become.

use super::{Region, Site};
use crate::Instance;
use crate::chance::{Purpose, share};

/// A stored plant may be this many metres off ground that was dug, since later digs shift that a little.
const ROOT_TOLERANCE: f64 = 0.15;

/// Plants in it are dropped after scatter, so it changes none outside. Those placed by hand stay.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clearing {
    /// Where.
    pub region: Region,
    /// The name of the one type that it is about. Default: all.
    pub species: Option<String>,
    /// The share of the plants that go. Default 1.
    pub strength: f32,
    /// Chooses those, as a [`Brush`](crate::Brush)'s does. Default 0.
    pub seed: u64,
    /// Whether it instead lets the plants that earlier clearings took grow again. Default false.
    pub restores: bool,
}

impl Clearing {
    /// Takes every plant.
    pub fn new(region: Region) -> Self {
        Self {
            region,
            species: None,
            strength: 1.0,
            seed: 0,
            restores: false,
        }
    }
}

impl Site<'_> {
    /// Whether a clearing takes this plant.
    pub fn is_cleared(&self, plant: &Instance) -> bool {
        let name = self.species.get(plant.species as usize).map(|it| &it.name);
        let over = self.clearings.iter().rev().filter(|it| {
            it.species.as_ref().is_none_or(|it| Some(it) == name)
                && it.region.contains(plant.position_xz())
        });
        (over.take_while(|it| !it.restores))
            .any(|it| share(plant.id.0 ^ it.seed, Purpose::Brush) < it.strength)
    }

    /// Whether the ground that a plant stood on was [dug away or built over](super::Surface::dug). It was
    /// not if the plant stands on the new ground, or above both, as on a prop.
    pub fn is_uprooted(&self, plant: &Instance, is_scattered: bool) -> bool {
        self.surface.dug(plant.position_xz()).is_some_and(|new| {
            let sink = self.species.get(plant.species as usize).map(|it| it.sink);
            let root = plant.position[1] + sink.unwrap_or(0.0);
            let old = self.surface.height(plant.position_xz());
            let tolerance = if is_scattered { 1e-6 } else { ROOT_TOLERANCE };
            (root - new.height).abs() > tolerance
                && root < old.unwrap_or(new.height).max(new.height) + ROOT_TOLERANCE
        })
    }
}
