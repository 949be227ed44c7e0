//! Foliage in the bake. Each cell is scattered alone, and its hash covers all within the rules' reach.

mod bed;
mod kind;
mod layers;
mod soil;
mod tally;
mod trunks;

use std::collections::BTreeMap;

use openacre_foliage::{Area, Exclusion, Id, Instance, Layers, Mask, Site, Species};
use openacre_mesh_core::Bounds;
use openacre_worldpart::{BlockKey, CellKey, ContentHash, Grid};

pub(super) use bed::{Bed, bounds_of};

use super::buckets::Buckets;
use super::edits::spread;
use super::fingerprint::Fingerprint;
use super::ground::Ground;
use super::library::Library;
use super::population::PlacedProp;
use super::stage::Set;
use crate::error::{Error, Fault};
use crate::source::Foliage;
use kind::Kind;
use soil::Soil;
use tally::Tally;

/// A cell is built in memory and loaded whole, so more than this is surely a slip.
const MAX_PLACES_IN_A_CELL: f64 = 4e6;

/// All that decides a world's plants.
pub(super) struct Planting<'a> {
    seed: u64,
    grid: &'a Grid,
    soil: Soil<'a>,
    kinds: Vec<Kind<'a>>,
    /// For each kind, with its height filled in.
    species: Vec<Species>,
    /// For each kind, the box round its models and its trunk.
    hulls: Vec<Bounds>,
    grass: Vec<(Kind<'a>, Species)>,
    masks: Vec<Mask>,
    /// The places of the masks that something names.
    used_masks: Vec<usize>,
    exclusions: Buckets<Exclusion>,
    props: Buckets<&'a PlacedProp<'a>>,
    pub(super) layers: Layers,
    /// The layers' plants, by block and cell.
    beds: BTreeMap<(BlockKey, CellKey), Vec<Instance>>,
    /// Those of them that have trunks.
    solid: Buckets<Instance>,
    /// The scattered plants that layers hide, at their homes.
    hidden: Buckets<Id>,
    /// How far outside an area its plants read the ground, and props.
    reach: [f64; 2],
    /// Covers the seed and every type that is scattered.
    hash: ContentHash,
    pub(super) warnings: Vec<String>,
    /// How many of those came from reading files.
    file_warnings: usize,
    tally: Tally,
}

/// What a planting is given in place of reading the world's masks and layer files.
pub(super) struct Stock {
    pub(super) masks: Vec<Mask>,
    pub(super) layers: Layers,
    pub(super) roads: Vec<Exclusion>,
    pub(super) warnings: Vec<String>,
}

fn kinds_of<'a>(
    table: &str,
    tables: &'a [Foliage],
    library: &'a Library<'a>,
) -> Result<Vec<(Kind<'a>, Species)>, Fault> {
    let read = |(index, source): (usize, &'a Foliage)| {
        let kind = Kind::new(source, table == "grass", library)
            .map_err(|fault| fault.within(format!("{table}[{index}]")))?;
        let mut species = source.species.clone();
        species
            .height
            .get_or_insert(kind.bounds.max[1].clamp(0.0, 10_000.0));
        Ok((kind, species))
    };
    tables.iter().enumerate().map(read).collect()
}

impl<'a> Planting<'a> {
    /// `None` for a world with no plants.
    pub(super) fn plan(
        set: Set<'a>,
        ground: Option<&'a Ground<'a>>,
        props: &'a [PlacedProp<'a>],
        mut stock: Option<Stock>,
    ) -> Result<Option<Self>, Error> {
        let source = set.source;
        if source.foliage.is_empty()
            && source.grass.is_empty()
            && source.foliage_layers == Default::default()
        {
            return Ok(None);
        }
        let _span = tracing::info_span!("plan_foliage").entered();
        let mut planting = Self::read(set, ground, props, stock.as_mut())
            .map_err(|fault| source.explain(fault))?;
        let mut warnings = Vec::new();
        (planting.layers, planting.warnings) = match stock {
            Some(stock) => (stock.layers, stock.warnings),
            None => (
                layers::read(source, &planting.site(), &mut warnings)?,
                warnings,
            ),
        };
        planting.file_warnings = planting.warnings.len();
        planting.measure().map_err(|fault| source.explain(fault))?;
        planting.place_layers(source, ground);
        if ground.is_none() && planting.grows() {
            let place = source.place_of(
                if source.foliage.is_empty() {
                    "grass"
                } else {
                    "foliage"
                }
                .to_owned(),
            );
            planting
                .warnings
                .push(format!("{place}there is no [terrain] to scatter on"));
        }
        Ok(Some(planting))
    }

    fn read(
        Set {
            source,
            library,
            grids,
            ..
        }: Set<'a>,
        ground: Option<&'a Ground<'a>>,
        props: &'a [PlacedProp<'a>],
        stock: Option<&mut Stock>,
    ) -> Result<Self, Fault> {
        let (grid, soil) = (
            ground.map_or(&grids.all()[0], |it| grids.with_id(it.grid)),
            Soil::new(ground),
        );
        let (kinds, species): (Vec<_>, Vec<Species>) =
            kinds_of("foliage", &source.foliage, library)?
                .into_iter()
                .unzip();
        let hull = |(kind, species): (&Kind<'_>, &Species)| {
            let (radius, height) = (species.collision_radius, species.height.unwrap_or(0.0));
            let trunk = Bounds {
                min: [-radius, 0.0, -radius],
                max: [radius, height, radius],
            };
            if radius > 0.0 {
                kind.bounds.union(trunk)
            } else {
                kind.bounds
            }
        };
        let (masks, roads) = match stock {
            Some(stock) => (
                std::mem::take(&mut stock.masks),
                std::mem::take(&mut stock.roads),
            ),
            None => (soil::masks(source, &soil)?, Vec::new()),
        };
        let exclusions = source.exclusions.iter().map(|table| table.prepared());
        let exclusions = exclusions.chain(roads.into_iter().map(Ok));
        let exclusions =
            exclusions.map(|it| it.map(|it| (it.region.bounds().grown(it.margin + it.soft), it)));
        let under = |prop: &'a PlacedProp<'a>| (spread(prop.bounds), prop);
        Ok(Self {
            seed: source.seed,
            hulls: kinds.iter().zip(&species).map(hull).collect(),
            grass: kinds_of("grass", &source.grass, library)?,
            masks,
            used_masks: Vec::new(),
            exclusions: Buckets::new(grid.cell_size, exclusions.collect::<Result<_, _>>()?),
            props: Buckets::new(grid.cell_size, props.iter().map(under).collect()),
            layers: Layers::default(),
            beds: BTreeMap::new(),
            solid: Buckets::new(grid.cell_size, Vec::new()),
            hidden: Buckets::new(grid.cell_size, Vec::new()),
            reach: [0.0; 2],
            hash: ContentHash::default(),
            warnings: Vec::new(),
            file_warnings: 0,
            tally: Tally::new(species.len()),
            grid,
            soil,
            kinds,
            species,
        })
    }

    /// Checks the rules against the masks and the grid, and finds their reach and their hash.
    fn measure(&mut self) -> Result<(), Fault> {
        let (site, mut print) = (self.site(), Fingerprint::new());
        let grass = || self.grass.iter().map(|(kind, species)| (kind, species));
        let plants = self
            .kinds
            .iter()
            .zip(&self.species)
            .enumerate()
            .map(|it| ("foliage", it));
        let mut used_masks = Vec::new();
        for (table, (index, (kind, species))) in
            plants.chain(grass().enumerate().map(|it| ("grass", it)))
        {
            let key = format!("{table}[{index}]");
            site.validate(species)
                .map_err(|error| Fault::from(error).within(&key))?;
            let Some(spacing) = species.least_distance() else {
                continue;
            };
            if table == "foliage" && (self.grid.cell_size / spacing).powi(2) > MAX_PLACES_IN_A_CELL
            {
                let message = format!(
                    "{spacing} puts millions in a cell of {} m; widen it, use smaller cells, or make it [[grass]]",
                    self.grid.cell_size
                );
                return Err(Fault::new("spacing", message).within(key));
            }
            print.text(table).value(kind.hash);
            let is_named = |mask: &usize| {
                species
                    .grow_on
                    .iter()
                    .chain(&species.avoid)
                    .any(|name| *name == self.masks[*mask].name)
            };
            used_masks.extend((0..self.masks.len()).filter(is_named));
        }
        used_masks.sort_unstable();
        used_masks.dedup();
        let reaches = grass()
            .map(|(_, species)| site.cover_reach(species))
            .chain([site.reach()]);
        self.reach = reaches.fold([0.0; 2], |[ground, props], it| {
            [it.ground.max(ground), it.footprints.max(props)]
        });
        self.hash = print
            .value(self.seed)
            .value(u8::from(self.layers.procedural.is_some()))
            .finish();
        self.used_masks = used_masks;
        Ok(())
    }

    pub(super) fn stock(&self) -> Stock {
        Stock {
            masks: self.masks.clone(),
            layers: self.layers.clone(),
            roads: Vec::new(),
            warnings: self.warnings[..self.file_warnings].to_vec(),
        }
    }

    /// With no exclusions and no props.
    fn site(&self) -> Site<'_> {
        let mut site = Site::new(self.seed, &self.species, &self.soil);
        site.masks = &self.masks;
        site
    }

    fn exclusions_near(&self, area: Area) -> impl Iterator<Item = Exclusion> {
        let area = area.grown(self.reach[0]);
        self.exclusions
            .touching(area)
            .filter_map(move |it| it.near(&area))
    }

    fn props_near(&self, area: Area) -> impl Iterator<Item = &PlacedProp<'a>> {
        let rules = self
            .species
            .iter()
            .chain(self.grass.iter().map(|(_, species)| species));
        let is_avoided = rules.into_iter().any(|species| species.avoid_props);
        is_avoided
            .then(|| self.props.touching(area.grown(self.reach[1])))
            .into_iter()
            .flatten()
            .copied()
    }

    /// Runs `work` on a site that has all that bears on `area`.
    pub(super) fn with_site<T>(&self, area: Area, work: impl FnOnce(&Site<'_>) -> T) -> T {
        let exclusions: Vec<_> = self.exclusions_near(area).collect();
        let footprints: Vec<_> = self.props_near(area).filter_map(soil::footprint).collect();
        let mut site = self.site();
        (site.exclusions, site.footprints) = (&exclusions, &footprints);
        work(&site)
    }

    fn scatters(&self) -> bool {
        self.layers.procedural.is_none()
            && self
                .species
                .iter()
                .any(|species| species.least_distance().is_some())
    }

    fn grows(&self) -> bool {
        self.scatters() || !self.grass.is_empty()
    }

    fn scattered(&self, site: &Site<'_>, area: Area) -> Result<Vec<Instance>, Fault> {
        let mut plants = if self.scatters() {
            site.scatter(area)
                .map_err(|cause| Fault::new("foliage", cause))?
        } else {
            Vec::new()
        };
        self.tally.add(&plants);
        plants.retain(|plant| {
            self.layers.entry(plant.id).is_none() && !self.soil.is_bared(plant.spot())
        });
        Ok(plants)
    }

    /// Adds all that scatter and grass read for `area`.
    fn fingerprint_growth(&self, area: Area, print: &mut Fingerprint) {
        if !self.grows() {
            return;
        }
        let wide = area.grown(self.reach[0]);
        print.value(self.hash).value([area.min, area.max]);
        self.soil.fingerprint(wide, print);
        self.used_masks
            .iter()
            .for_each(|&mask| soil::fingerprint_mask(&self.masks[mask], wide, print));
        for it in self.exclusions_near(area) {
            print
                .list(&it.region.numbers())
                .value([it.margin, it.soft])
                .text(&it.species.join("\n"));
        }
        self.props_near(area).for_each(|prop| {
            _ = print
                .value(prop.model.hash)
                .value(prop.transform)
                .value(prop.bounds)
        });
        print.list(
            &self
                .hidden
                .touching(area)
                .map(|id| id.0)
                .collect::<Vec<_>>(),
        );
    }

    fn fingerprint_stored<'p>(
        &self,
        plants: impl Iterator<Item = &'p Instance>,
        print: &mut Fingerprint,
    ) {
        for plant in plants {
            print
                .value(self.kinds[plant.species as usize].hash)
                .value([plant.id.0, plant.species.into()]);
            print
                .value(plant.position)
                .value(plant.rotation)
                .value(plant.scale);
        }
    }

    /// The cells that layers put plants in.
    pub(super) fn occupied(&self) -> impl Iterator<Item = CellKey> {
        self.beds.keys().map(|&(_, cell)| cell)
    }

    /// Those of them in one block.
    pub(super) fn occupied_in(&self, block: BlockKey) -> impl Iterator<Item = CellKey> {
        let first = (block, CellKey::new(block.grid, i32::MIN, i32::MIN));
        self.beds
            .range(first..)
            .map(|(&key, _)| key)
            .take_while(move |key| key.0 == block)
            .map(|key| key.1)
    }

    pub(super) fn bed(&'a self, cell: CellKey) -> Bed<'a> {
        Bed {
            planting: self,
            stored: self
                .beds
                .get(&(cell.block(), cell))
                .map_or(&[], Vec::as_slice),
        }
    }
}
