//! What the rules grow on one cell's terrain. No material bears on it, so the cache keeps it through a
//! change of colour or texture.

use openacre_foliage::stored::GrassCover;
use openacre_foliage::{Area, Id, Instance, Site};

use super::FoliagePlan;
use super::surface::GrassSurface;
use crate::cache::{Cached, Decoder, Encoder};
use crate::error::Fault;
use crate::fingerprint::Fingerprint;

#[derive(Default)]
pub(super) struct Growth {
    /// With those that layers hide, and those whose terrain is dug away.
    pub(super) plants: Vec<Instance>,
    /// One for each type of grass.
    pub(super) covers: Vec<GrassCover>,
}

impl FoliagePlan<'_> {
    pub(super) fn grow(&self, area: Area) -> Result<Growth, Fault> {
        let grow = || self.with_site(area, |site| self.grow_on(site, area));
        if !self.cache.is_on() || !self.grows() {
            return grow();
        }
        let mut print = Fingerprint::new();
        self.fingerprint_growth(area, &mut print);
        print.value(self.grid.cell_size);
        print.value([self.species.len(), self.grass.len()].map(|it| it as u64));
        (self.cache).get_or_make_alone("foliage", print.finish(), grow)
    }

    fn grow_on(&self, site: &Site<'_>, area: Area) -> Result<Growth, Fault> {
        let plants = self.scatter_on(site, area)?;
        let (surface, mut site) = (GrassSurface(&self.surface), *site);
        site.surface = &surface;
        let usual_step = self.grid.cell_size.max(64.0) / 64.0;
        let covers = self.grass.iter().enumerate().map(|(index, (it, species))| {
            site.cover(species, area, it.source.resolution.unwrap_or(usual_step))
                .map_err(|error| Fault::from(error).within(format!("grass[{index}]")))
        });
        let covers = covers.collect::<Result<_, _>>()?;
        Ok(Growth { plants, covers })
    }
}

impl Cached for Growth {
    fn encode(&self, out: &mut Encoder) {
        out.each(&self.plants, |it, out| {
            out.value(it.id.0).value(it.species).value(it.position);
            out.value(it.rotation).value(it.scale);
        });
        out.each(&self.covers, |it, out| _ = out.list(&it.to_bytes()));
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        let plants = from.each(|from| {
            let mut plant = Instance::new(Id(from.value()?), from.value()?, from.value()?);
            (plant.rotation, plant.scale) = (from.value()?, from.value()?);
            Some(plant)
        })?;
        let covers = from.each(|from| GrassCover::from_bytes(from.bytes()?))?;
        Some(Self { plants, covers })
    }
}
