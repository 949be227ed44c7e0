//! How well a place suits one species, from 0 to 1.

use super::band::fade;
use super::lattice::Lattice;
use super::{Exclusion, Footprint, Ground, Mask, Noise, Site, Species, Surface};
use crate::chance::{at_node, join, of_text};
use crate::{Area, Error};

/// Ground within a degree of level faces no way in particular.
const LEVEL: f32 = 0.999_85;

/// A prop whose top is this many metres below the ground is out of the way.
const BURIED: f64 = 0.25;

/// A species' rules, made ready for one area.
pub(super) struct Habitat<'a> {
    pub(super) species: &'a Species,
    surface: &'a dyn Surface,
    least_upness: f32,
    noise_salt: u64,
    /// Each with whether white suits.
    masks: Vec<(&'a Mask, bool)>,
    flow: Option<Lattice>,
    exclusions: Vec<Exclusion>,
    footprints: Vec<&'a Footprint>,
    /// Those of the props that it grows on.
    tops: Vec<&'a dyn Surface>,
}

/// The masks that a species names, each with whether white suits it.
pub(super) fn masks_of<'a>(
    species: &Species,
    masks: &'a [Mask],
) -> Result<Vec<(&'a Mask, bool)>, Error> {
    let wanted = species.grow_on.iter().map(|name| (name, true));
    let find = |(name, suits): (&String, bool)| {
        masks
            .iter()
            .find(|mask| mask.name == *name)
            .map(|mask| (mask, suits))
            .ok_or_else(|| {
                let known: Vec<_> = masks.iter().take(12).map(|mask| &mask.name).collect();
                Error::new(
                    if suits { "grow_on" } else { "avoid" },
                    format!("no mask or paint layer is named {name:?}; there are {known:?}"),
                )
            })
    };
    wanted
        .chain(species.avoid.iter().map(|name| (name, false)))
        .map(find)
        .collect()
}

/// How far from a point its rules read the ground.
pub(super) fn reach_of(species: &Species) -> f64 {
    let curvature = species.curvature.map_or(0.0, |_| species.curvature_reach);
    species
        .flow
        .map_or(0.0, |_| species.flow_reach)
        .max(curvature)
}

impl<'a> Habitat<'a> {
    /// The site has been checked.
    pub(super) fn new(site: &Site<'a>, species: &'a Species, area: Area) -> Self {
        let applies = |it: &&Exclusion| it.species.is_empty() || it.species.contains(&species.name);
        let trunks = area.grown(species.widest_trunk());
        let is_near = |footprint: &&Footprint| {
            species.avoid_props
                && footprint
                    .region
                    .bounds()
                    .overlap(&trunks.grown(species.prop_margin))
                    .is_some()
        };
        let shared_noise = species.noise.and_then(|noise| noise.seed);
        Self {
            species,
            surface: site.surface,
            least_upness: species
                .max_slope
                .map_or(-1.0, |slope| libm::cos(slope.to_radians()) as f32),
            noise_salt: shared_noise.map_or_else(
                || of_text(site.seed, &species.name),
                |seed| join(site.seed, seed),
            ),
            masks: masks_of(species, site.masks).unwrap_or_default(),
            flow: species
                .flow
                .map(|_| Lattice::flow(site.surface, area, species.flow_reach)),
            exclusions: site
                .exclusions
                .iter()
                .filter(applies)
                .filter_map(|it| it.part_near(&trunks))
                .collect(),
            footprints: site.footprints.iter().filter(is_near).collect(),
            tops: (site.props.iter())
                .filter(|(name, top)| {
                    species.on_props.iter().any(|it| it == name)
                        && top.extent().overlap(&area).is_some()
                })
                .map(|it| it.1)
                .collect(),
        }
    }

    /// The highest of what it may grow on.
    #[inline]
    pub(super) fn ground(&self, at: [f64; 2]) -> Option<Ground> {
        let mut best = self.surface.ground(at);
        if self.species.on_dug_ground
            && let Some(dug) = self.surface.dug(at)
        {
            best = Some(dug).filter(|it| it.height.is_finite());
        }
        for top in self.tops.iter().filter_map(|it| it.ground(at)) {
            if best.is_none_or(|it| top.height > it.height) {
                best = Some(Ground {
                    water_level: best.and_then(|it| it.water_level),
                    is_on_a_prop: true,
                    ..top
                });
            }
        }
        best
    }

    /// By the rules that need no ground, which are the cheaper. No rule raises the weight, so once it
    /// is down to `least` the rest are skipped, and it is 0.
    #[inline]
    pub(super) fn plan_weight(&self, at: [f64; 2], least: f64) -> f64 {
        let mut weight = 1.0;
        for &(mask, suits) in &self.masks {
            let level = f64::from(self.surface.repainted(&mask.name, at, mask.at(at)));
            weight *= if suits { level } else { 1.0 - level };
            if weight <= least {
                return 0.0;
            }
        }
        if let Some(noise) = &self.species.noise {
            weight *= patches(noise, self.noise_salt, at);
        }
        for exclusion in &self.exclusions {
            weight *= exclusion.weight(at, self.species.widest_trunk());
        }
        weight
    }

    #[inline]
    pub(super) fn ground_weight(&self, at: [f64; 2], ground: &Ground) -> f64 {
        let (species, [east, up, south]) = (self.species, ground.normal);
        let mut weight = species
            .altitude
            .map_or(1.0, |band| band.weight(ground.height));
        let depth = (ground.water_level).map(|level| f64::from(level) - ground.height);
        weight *= match species.water_depth {
            Some(band) => band.weight(depth.unwrap_or(f64::MIN)),
            None => f64::from(depth.is_none_or(|it| it <= 0.0)),
        };
        if up < self.least_upness || weight == 0.0 {
            return 0.0;
        }
        if let Some(band) = species.slope {
            weight *= band.weight(libm::acosf(up.min(1.0)).to_degrees().into());
        }
        if let Some(band) = species.aspect.filter(|_| up < LEVEL) {
            weight *= band.weight_round(libm::atan2f(east, -south).to_degrees().into());
        }
        if let Some((band, flow)) = species.flow.zip(self.flow.as_ref()) {
            weight *= band.weight(flow.at(at).into());
        }
        match species.curvature {
            Some(band) if weight > 0.0 => weight * band.weight(self.prominence(at, ground.height)),
            _ => weight,
        }
    }

    pub(super) fn weight(&self, at: [f64; 2], ground: &Ground) -> f64 {
        match self.plan_weight(at, 0.0) {
            0.0 => 0.0,
            weight => weight * self.ground_weight(at, ground),
        }
    }

    /// Along an axis on which one side has no ground, the ground counts as straight.
    fn prominence(&self, [x, z]: [f64; 2], height: f64) -> f64 {
        let along = |dx: f64, dz: f64| {
            let sides = self
                .surface
                .height([x - dx, z - dz])
                .zip(self.surface.height([x + dx, z + dz]));
            sides.map_or(0.0, |(a, b)| height - a.midpoint(b))
        };
        along(self.species.curvature_reach, 0.0).midpoint(along(0.0, self.species.curvature_reach))
    }

    #[inline]
    pub(super) fn is_under_a_prop(&self, at: [f64; 2], ground: &Ground) -> bool {
        let clear = self.species.prop_margin + self.species.widest_trunk();
        let height = self
            .species
            .height
            .map_or(f64::INFINITY, |it| it * self.species.scale.max);
        self.footprints.iter().any(
            |&&Footprint {
                 ref region,
                 ref name,
                 heights: [low, high],
             }| {
                let is_in_the_way = high >= ground.height - BURIED && low <= ground.height + height;
                is_in_the_way
                    && region.bounds().distance(at) <= clear
                    && !(ground.is_on_a_prop && self.species.on_props.contains(name))
                    && region.distance(at) <= clear
            },
        )
    }
}

/// Three layers of value noise, each turned from the last, spread so that `cover` is about a share.
fn patches(noise: &Noise, salt: u64, at: [f64; 2]) -> f64 {
    const SPREAD: f64 = 11.5;
    let (mut point, mut sum) = (at.map(|at| at / noise.size), 0.0);
    for (layer, weight) in (0..).zip([0.62, 0.26, 0.12]) {
        point = [
            point[0] * 0.8 - point[1] * 0.6,
            point[0] * 0.6 + point[1] * 0.8,
        ];
        let [column, row] = point.map(|at| at.floor() as i64);
        let [across, down] = point.map(|at| 1.0 - fade(at - at.floor(), 1.0));
        let value = |x: i64, z: i64| {
            f64::from((at_node(salt ^ layer, [column + x, row + z]) >> 40) as u32)
                / f64::from(1 << 24)
        };
        let along = |z| value(0, z) * (1.0 - across) + value(1, z) * across;
        sum += weight * (along(0) * (1.0 - down) + along(1) * down);
        point = point.map(|at| at * 2.3);
    }
    let share = 1.0 / (1.0 + libm::exp((0.5 - sum) * SPREAD));
    fade(
        share - noise.cover * (1.0 + noise.soft) + noise.soft,
        noise.soft,
    )
}
