//! The trunks that collision and navigation take.

use openacre_foliage::{Area, Instance, Species};
use openacre_mesh_core::matrix;

use super::FoliagePlan;
use crate::error::Fault;
use crate::fingerprint::Fingerprint;

/// The middles of its foot and its top, and its radius.
type Trunk = ([[f64; 3]; 2], f64);

impl FoliagePlan<'_> {
    /// `None` for a plant that does not collide.
    pub(super) fn trunk_of(&self, plant: &Instance) -> Option<Trunk> {
        let species = &self.species[plant.species as usize];
        let radius =
            species.collision_radius * f64::from(plant.scale[0].abs().max(plant.scale[2].abs()));
        (radius > 0.0).then(|| {
            (
                [
                    plant.position,
                    matrix::apply(&plant.matrix(), [0.0, species.height.unwrap_or(0.0), 0.0]),
                ],
                radius,
            )
        })
    }

    /// The area in which scattered trunks can stand and reach into `area`; `None` if none is scattered.
    fn trunk_area(&self, area: Area) -> Option<Area> {
        let scattered = self
            .species
            .iter()
            .filter(|species| species.least_distance().is_some());
        let widest = scattered
            .map(|species| species.collision_radius * species.scale.max)
            .fold(0.0, f64::max);
        (widest > 0.0 && self.scatters()).then(|| area.grown(widest))
    }

    /// How far from a change to terrain or props a plant can be altered, or its trunk reach.
    pub fn change_reach(&self) -> f64 {
        let widest = |species: &Species| species.collision_radius * species.scale.max;
        let stored = self
            .with_trunks
            .touching(Area::ALL)
            .filter_map(|it| Some(self.trunk_of(it)?.1));
        let trunk = self
            .species
            .iter()
            .map(widest)
            .chain(stored)
            .fold(0.0, f64::max);
        let spacing = self
            .species
            .iter()
            .filter_map(Species::least_distance)
            .fold(0.0, f64::max);
        self.reach[0].max(self.reach[1]).max(spacing) + trunk
    }

    /// Adds all that [`FoliagePlan::trunks`] reads.
    pub(crate) fn fingerprint_trunks(&self, area: Area, print: &mut Fingerprint) {
        self.trunk_area(area)
            .into_iter()
            .for_each(|area| self.fingerprint_growth(area, print));
        self.fingerprint_stored(self.with_trunks.touching(area), print);
    }

    /// Each trunk whose foot may reach into `area`.
    pub(crate) fn trunks(&self, area: Area) -> Result<Vec<Trunk>, Fault> {
        let scattered = self
            .trunk_area(area)
            .map(|area| {
                let plants = self.with_site(area, |site| self.scatter_on(site, area));
                plants.map(|it| self.standing(it, area))
            })
            .transpose()?;
        Ok(scattered
            .iter()
            .flatten()
            .chain(self.with_trunks.touching(area))
            .filter_map(|plant| self.trunk_of(plant))
            .collect())
    }
}
