//! Grows species together. Those of one group compete for each place; then groups take turns from
//! the widest shade to the narrowest, each under the shade of those before.

use super::canopy::{Bins, Canopy};
use super::habitat::{Habitat, reach_of};
use super::lattice::{Lattice, STAND_REACH};
use super::{Ground, Reach, Site, Species};
use crate::chance::{Purpose, join, share};
use crate::{Area, Id, Instance};

/// Each claim on a place is multiplied by up to this much more or less than 1, so near equals mix.
const LUCK: f64 = 0.1;
/// Rivals stand at least this share of the smaller of their spacings apart.
const RIVAL_GAP: f64 = 0.75;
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
            plants.extend(stand.iter().filter(|it| area.contains(it.position_xz())))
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
                    canopy.add(
                        guild.rank,
                        species.shade_radius,
                        Bins::new(&stand, area, side),
                    );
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
                    let mut near = bins[rival].within(
                        plant.position_xz(),
                        RIVAL_GAP * spacings[own].min(spacings[rival]),
                    );
                    rival != own && near.any(|(other, _)| other.id > plant.id)
                };
                stand.retain(|plant| {
                    area.contains(plant.position_xz())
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
            habitat.ground(at).is_none_or(|ground| {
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
            let needed = f64::from(share(id, Purpose::Thinning));
            let plan = habitat.plan_weight(at, needed / thickness);
            if plan * thickness <= needed {
                return;
            }
            let Some(ground) = habitat.ground(at) else {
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
