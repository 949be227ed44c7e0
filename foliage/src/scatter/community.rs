//! Grows species together. Those of one group compete for each place; then groups take turns from
//! the widest shade to the narrowest, each under the shade of those before.

use super::habitat::{Habitat, reach_of};
use super::lattice::{Lattice, STAND_REACH};
use super::species::fade;
use super::{Ground, Reach, Site, Species};
use crate::chance::{Purpose, join, share};
use crate::{Area, Id, Instance};

/// Each claim on a place is multiplied by up to this much more or less than 1, so near equals mix.
const LUCK: f64 = 0.1;
/// Rivals stand at least this share of the smaller of their spacings apart.
const RIVAL_GAP: f64 = 0.75;
/// Shade is full within this share of its radius.
const FULL_SHADE: f64 = 0.7;
/// A stand ends where a place suits it less than this.
const THIN: f64 = 0.25;

/// Metres added to an area, so that rounding cannot put a point outside its lattices.
pub(super) const SLACK: f64 = 1.0 / 1024.0;

/// The species of one group, or one that has none.
struct Guild {
    members: Vec<usize>,
    /// The widest `shade_radius` among them, which orders guilds.
    rank: f64,
    /// How far beyond the area its plants are needed, for their shade.
    halo: f64,
    /// How far apart two rivals can clash.
    gap: f64,
}

/// The order in which a site's species are grown, and how far round an area.
pub(super) struct Community<'a> {
    site: Site<'a>,
    guilds: Vec<Guild>,
}

impl<'a> Community<'a> {
    pub(super) fn new(site: Site<'a>) -> Self {
        let (species, mut guilds) = (site.species, Vec::<Guild>::new());
        for (place, kind) in species
            .iter()
            .enumerate()
            .filter(|(_, it)| it.least_distance().is_some())
        {
            let is_own = |guild: &&mut Guild| {
                kind.group.is_some() && species[guild.members[0]].group == kind.group
            };
            match guilds.iter_mut().find(is_own) {
                Some(guild) => guild.members.push(place),
                None => guilds.push(Guild {
                    members: vec![place],
                    rank: 0.0,
                    halo: 0.0,
                    gap: 0.0,
                }),
            }
        }
        let widest = |guild: &Guild, of: fn(&Species) -> f64| {
            guild
                .members
                .iter()
                .map(|&it| of(&species[it]))
                .fold(0.0, f64::max)
        };
        for guild in &mut guilds {
            guild.rank = widest(guild, |it| it.shade_radius);
            if guild.members.len() > 1 {
                guild.gap = RIVAL_GAP * widest(guild, |it| it.least_distance().unwrap_or(0.0));
            }
        }
        guilds.sort_by(|a, b| b.rank.total_cmp(&a.rank));
        for place in (0..guilds.len()).rev() {
            let shaded = guilds[place..]
                .iter()
                .filter(|it| it.rank < guilds[place].rank);
            let shade = widest(&guilds[place], Species::widest_shade);
            guilds[place].halo = shaded
                .map(|it| it.halo + it.gap + shade)
                .fold(0.0, f64::max);
        }
        Self { site, guilds }
    }

    pub(super) fn reach(&self) -> Reach {
        let mut reach = Reach {
            ground: 0.0,
            footprints: 0.0,
        };
        for guild in &self.guilds {
            let members = || {
                guild
                    .members
                    .iter()
                    .map(|&member| &self.site.species[member])
            };
            let stands = members()
                .map(|it| it.stand_depth * STAND_REACH)
                .fold(0.0, f64::max);
            for own in members().map(own_reach) {
                reach.ground = reach
                    .ground
                    .max(guild.halo + guild.gap + stands + own.ground);
                reach.footprints = reach
                    .footprints
                    .max(guild.halo + guild.gap + own.footprints);
            }
        }
        reach
    }

    /// About how many places are tried for an area.
    pub(super) fn work(&self, area: Area) -> f64 {
        let of_guild = |guild: &Guild| {
            let [width, depth] = area.grown(guild.halo + guild.gap).size();
            let spacings = guild
                .members
                .iter()
                .filter_map(|&it| self.site.species[it].least_distance());
            spacings
                .map(|spacing| width * depth / (spacing * spacing))
                .sum::<f64>()
        };
        self.guilds.iter().map(of_guild).sum::<f64>() * crate::pattern::DENSITY
    }

    /// Adds the plants in `area`.
    pub(super) fn grow(&self, area: Area, plants: &mut Vec<Instance>) {
        self.grow_above(-1.0, area, |stand| {
            plants.extend(stand.iter().filter(|it| area.contains(it.spot())))
        });
    }

    /// The shade that falls in `area` on a plant of this rank.
    pub(super) fn canopy(&self, area: Area, rank: f64) -> Canopy {
        self.grow_above(rank, area.grown(self.widest_shade()), |_| {})
    }

    pub(super) fn widest_shade(&self) -> f64 {
        self.site
            .species
            .iter()
            .map(Species::widest_shade)
            .fold(0.0, f64::max)
    }

    fn grow_above(&self, rank: f64, area: Area, mut take: impl FnMut(&[Instance])) -> Canopy {
        let mut canopy = Canopy::default();
        for guild in self.guilds.iter().take_while(|guild| guild.rank > rank) {
            let area = area.grown(guild.halo);
            for (&member, stand) in guild
                .members
                .iter()
                .zip(self.grow_guild(guild, area, &canopy))
            {
                take(&stand);
                let species = &self.site.species[member];
                if species.shade_radius > 0.0 {
                    let side = species
                        .widest_shade()
                        .max(species.least_distance().unwrap_or(0.0));
                    canopy.0.push((
                        guild.rank,
                        species.shade_radius,
                        Bins::new(&stand, area, side),
                    ));
                }
            }
        }
        canopy
    }

    /// The plants of each member in `area`.
    fn grow_guild(&self, guild: &Guild, area: Area, canopy: &Canopy) -> Vec<Vec<Instance>> {
        let (site, sown) = (&self.site, area.grown(guild.gap));
        let members = || guild.members.iter().map(|&member| &site.species[member]);
        let stands = members()
            .map(|it| it.stand_depth * STAND_REACH)
            .fold(0.0, f64::max);
        let habitats: Vec<_> = members()
            .map(|it| Habitat::new(site, it, sown.grown(stands + SLACK)))
            .collect();
        let mut stands: Vec<_> = (0..habitats.len())
            .map(|own| self.sow(guild, &habitats, own, sown, canopy))
            .collect();
        if stands.len() > 1 {
            let spacings: Vec<_> = members().filter_map(Species::least_distance).collect();
            let bins: Vec<_> = stands
                .iter()
                .zip(&spacings)
                .map(|(stand, &side)| Bins::new(stand, sown, side))
                .collect();
            for (own, stand) in stands.iter_mut().enumerate() {
                let gives_way = |plant: &Instance, rival: usize| {
                    let mut near = bins[rival]
                        .within(plant.spot(), RIVAL_GAP * spacings[own].min(spacings[rival]));
                    rival != own && near.any(|(other, _)| other.id > plant.id)
                };
                stand.retain(|plant| {
                    area.contains(plant.spot())
                        && !(0..bins.len()).any(|rival| gives_way(plant, rival))
                });
            }
        }
        stands
    }

    fn sow(
        &self,
        guild: &Guild,
        habitats: &[Habitat<'_>],
        own: usize,
        area: Area,
        canopy: &Canopy,
    ) -> Vec<Instance> {
        let (site, habitat, species) = (&self.site, &habitats[own], habitats[own].species);
        let rivals = || {
            habitats
                .iter()
                .enumerate()
                .filter(|&(rival, _)| rival != own)
                .map(|(_, it)| it)
        };
        let is_stand = |at| {
            site.surface.ground(at).is_none_or(|ground| {
                let weight = habitat.weight(at, &ground);
                let best_claim = weight * species.viability * (1.0 + LUCK);
                weight >= THIN
                    && rivals().all(|it| it.weight(at, &ground) * it.species.viability < best_claim)
            })
        };
        let rivals: Vec<_> = rivals()
            .map(|rival| (rival, rival.species.salt(site.seed)))
            .collect();
        let wins = |id: u64, at, ground: &Ground, weight: f64| {
            let luck = |salt| {
                1.0 + LUCK * (2.0 * f64::from(share(join(id, salt), Purpose::Thinning)) - 1.0)
            };
            let beats = |&(rival, salt): &(&Habitat<'_>, u64)| {
                let (claim, most) = (
                    weight * species.viability * luck(0),
                    rival.species.viability * luck(salt),
                );
                claim >= most || claim >= most * rival.weight(at, ground)
            };
            rivals.iter().all(beats)
        };
        let (stance, thickness, young) = (
            species.stance(),
            f64::from(species.thickness()),
            species.young_scale as f32,
        );
        let (mut ages, mut plants) = (None, Vec::new());
        let Some(pattern) = species.pattern(site.seed) else {
            return plants;
        };
        pattern.for_each(area, |id, at| {
            let (needed, plan) = (
                f64::from(share(id, Purpose::Thinning)),
                habitat.plan_weight(at),
            );
            if plan * thickness <= needed {
                return;
            }
            let Some(ground) = site.surface.ground(at) else {
                return;
            };
            let weight = plan * habitat.ground_weight(at, &ground);
            if weight * thickness <= needed
                || habitat.is_under_a_prop(at, &ground)
                || !wins(id, at, &ground, weight)
                || canopy.tolerance(species, guild.rank, at) <= f64::from(share(id, Purpose::Shade))
            {
                return;
            }
            let mut growth = 1.0;
            if species.stand_depth > 0.0 {
                let ages =
                    ages.get_or_insert_with(|| Lattice::age(area, species.stand_depth, is_stand));
                growth = young + (1.0 - young) * ages.at(at);
            }
            plants.push(stance.plant(
                Id(id),
                guild.members[own] as u32,
                [at[0], ground.height, at[1]],
                ground.normal,
                growth,
            ));
        });
        plants
    }
}

/// How far one species' own rules read.
pub(super) fn own_reach(species: &Species) -> Reach {
    Reach {
        ground: reach_of(species).max(species.widest_trunk()) + 2.0 * SLACK,
        footprints: if species.avoid_props {
            species.prop_margin + species.widest_trunk()
        } else {
            0.0
        },
    }
}

/// The plants that cast shade: for each species, its guild's rank and its shade's radius.
#[derive(Default)]
pub(super) struct Canopy(Vec<(f64, f64, Bins)>);

impl Canopy {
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
struct Binned {
    id: Id,
    at: [f64; 2],
    scale: f64,
}

/// Plants sorted into squares, for finding those near a point.
struct Bins {
    origin: [f64; 2],
    side: f64,
    size: [usize; 2],
    starts: Vec<u32>,
    plants: Vec<Binned>,
}

impl Bins {
    fn new(plants: &[Instance], area: Area, side: f64) -> Self {
        let size = area.size().map(|length| (length / side) as usize + 1);
        let mut bins = Self {
            origin: area.min,
            side,
            size,
            starts: Vec::new(),
            plants: Vec::new(),
        };
        let number =
            |plant: &Instance| bins.step(plant.spot(), 1) * size[0] + bins.step(plant.spot(), 0);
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
                at: plant.spot(),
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
    fn within(&self, at: [f64; 2], radius: f64) -> impl Iterator<Item = (&Binned, f64)> {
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
