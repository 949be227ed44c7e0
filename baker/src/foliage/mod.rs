//! Foliage in the bake. Each cell is scattered alone, and its hash covers all within the rules' reach.

mod cell;
mod growth;
mod layers;
mod props;
mod surface;
mod trunks;
mod types;
mod unused;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use openacre_foliage::{
    Area, Clearing, Exclusion, Id, Instance, Layers, Mask, Site, Species, Surface,
};
use openacre_mesh_core::Bounds;
use openacre_worldpart::{BlockKey, CellKey, ContentHash, Grid};

use crate::assets::Library;
use crate::cache::Cache;
use crate::error::{Error, Fault};
use crate::fingerprint::Fingerprint;
use crate::inputs::Inputs;
use crate::props::{PlacedProp, Props, affected_area, area_under};
use crate::source::{Foliage, WorldSource};
use crate::spatial_hash::SpatialHash;
use crate::terrain::Terrain;
use surface::TerrainSurface;
use types::FoliageType;
use unused::ScatterRecord;

/// A cell is built in memory and loaded whole, so more than this is surely a slip.
const MAX_PLANTS_IN_A_CELL: f64 = 4e6;

/// All that decides a world's plants.
pub struct FoliagePlan<'a> {
    seed: u64,
    grid: &'a Grid,
    terrain: Option<&'a Terrain<'a>>,
    source: &'a WorldSource,
    surface: TerrainSurface<'a>,
    types: Vec<FoliageType<'a>>,
    /// For each type, with its height filled in.
    species: Vec<Species>,
    /// For each type, the box round its models and its trunk.
    local_bounds: Vec<Bounds>,
    grass: Vec<(FoliageType<'a>, Species)>,
    masks: Vec<Mask>,
    /// The indices of the masks that something names.
    used_masks: Vec<usize>,
    exclusions: SpatialHash<Exclusion>,
    props: &'a Props<'a>,
    prop_runs: SpatialHash<Range<usize>>,
    /// The props that some type grows on.
    hosts: SpatialHash<PlacedProp<'a>>,
    clearings: SpatialHash<Clearing>,
    layers: Layers,
    former_ids: Arc<[(Id, Id)]>,
    /// The layers' plants, by block and cell.
    stored_plants: BTreeMap<(BlockKey, CellKey), Vec<Instance>>,
    /// Those of them that have trunks.
    with_trunks: SpatialHash<Instance>,
    /// The scattered plants that layers hide, at their homes.
    hidden: SpatialHash<Id>,
    /// How far outside an area its plants read the terrain, and props.
    reach: [f64; 2],
    /// Covers the seed, and the rules of every type that is scattered.
    hash: ContentHash,
    /// Covers those types' models and materials.
    appearance_hash: ContentHash,
    pub(crate) cache: Cache,
    pub(crate) warnings: Vec<String>,
    /// How many of those came from reading files.
    file_warnings: usize,
    record: ScatterRecord,
}

/// What a plan can be given in place of reading the world's masks and layer files.
pub struct FoliageFiles {
    /// The terrain's paint layers, and then the world's own masks.
    pub masks: Vec<Mask>,
    /// The hand, imported and procedural layers.
    pub layers: Layers,
    /// More for plants to keep off, beside the world's exclusions.
    pub roads: Vec<Exclusion>,
    /// In the order that they were made.
    pub clearings: Vec<Clearing>,
    /// For imported plants, the ids that release 0.1.0 gave them, and those that they have now.
    pub former_ids: Arc<[(Id, Id)]>,
    /// From reading the files.
    pub warnings: Vec<String>,
}

fn types_of<'a>(
    table: &str,
    tables: &'a [Foliage],
    library: &'a Library<'a>,
) -> Result<Vec<(FoliageType<'a>, Species)>, Fault> {
    let read = |(index, source): (usize, &'a Foliage)| {
        let plant_type = FoliageType::new(source, table == "grass", library)
            .map_err(|fault| fault.within(format!("{table}[{index}]")))?;
        let mut species = source.species.clone();
        species
            .height
            .get_or_insert(plant_type.bounds.max[1].clamp(0.0, 10_000.0));
        Ok((plant_type, species))
    };
    tables.iter().enumerate().map(read).collect()
}

impl<'a> FoliagePlan<'a> {
    /// `None` for a world with no plants. They keep clear of `props`, and may grow on those that are `shown`.
    ///
    /// # Errors
    /// If a rule or a file is at fault.
    pub fn new(
        inputs: Inputs<'a>,
        terrain: Option<&'a Terrain<'a>>,
        [props, shown]: [&'a Props<'a>; 2],
        mut files: Option<FoliageFiles>,
    ) -> Result<Option<Self>, Error> {
        let source = inputs.source;
        if source.foliage.is_empty()
            && source.grass.is_empty()
            && source.foliage_layers == Default::default()
        {
            return Ok(None);
        }
        let _span = tracing::info_span!("plan_foliage").entered();
        let mut foliage = Self::read(inputs, terrain, props, files.as_mut())
            .map_err(|fault| source.explain(fault))?;
        foliage.find_hosts(shown);
        let mut warnings = Vec::new();
        match files {
            Some(files) => {
                (foliage.layers, foliage.former_ids) = (files.layers, files.former_ids);
                warnings = files.warnings;
                for clearing in files.clearings {
                    foliage.clearings.push(clearing.region.bounds(), clearing);
                }
            }
            None => {
                (foliage.layers, foliage.former_ids) =
                    layers::read(inputs.reader, &foliage.site(), &mut warnings)?;
                warnings.extend(foliage.missing_hosts(&inputs.objects.props));
            }
        }
        foliage.warnings = warnings;
        foliage.file_warnings = foliage.warnings.len();
        foliage
            .check_rules()
            .map_err(|fault| source.explain(fault))?;
        foliage.place_layers(source, terrain);
        if terrain.is_none() && foliage.grows() {
            let place = source.place_of(
                if source.foliage.is_empty() {
                    "grass"
                } else {
                    "foliage"
                }
                .to_owned(),
            );
            foliage
                .warnings
                .push(format!("{place}there is no [terrain] to scatter on"));
        }
        Ok(Some(foliage))
    }

    fn read(
        Inputs {
            source,
            reader,
            library,
            grids,
            ..
        }: Inputs<'a>,
        terrain: Option<&'a Terrain<'a>>,
        props: &'a Props<'a>,
        files: Option<&mut FoliageFiles>,
    ) -> Result<Self, Fault> {
        let (grid, surface) = (
            terrain.map_or(&grids.all()[0], |it| grids.with_id(it.grid)),
            TerrainSurface::new(terrain),
        );
        let (types, species): (Vec<_>, Vec<Species>) =
            types_of("foliage", &source.foliage, library)?
                .into_iter()
                .unzip();
        let hull = |(plant_type, species): (&FoliageType<'_>, &Species)| {
            let (radius, height) = (species.collision_radius, species.height.unwrap_or(0.0));
            let trunk = Bounds {
                min: [-radius, 0.0, -radius],
                max: [radius, height, radius],
            };
            if radius > 0.0 {
                plant_type.bounds.union(trunk)
            } else {
                plant_type.bounds
            }
        };
        let (masks, roads) = match files {
            Some(files) => (
                std::mem::take(&mut files.masks),
                std::mem::take(&mut files.roads),
            ),
            None => (surface::masks(reader, &surface)?, Vec::new()),
        };
        let exclusions = source.exclusions.iter().map(|table| table.prepared());
        let laid = terrain
            .iter()
            .flat_map(|it| &it.shaping.exclusions)
            .cloned();
        let exclusions = exclusions.chain(laid.chain(roads).map(Ok));
        let exclusions =
            exclusions.map(|it| it.map(|it| (it.region.bounds().grown(it.margin + it.soft), it)));
        let under = |prop| affected_area(props.bounds(prop));
        Ok(Self {
            seed: source.seed,
            local_bounds: types.iter().zip(&species).map(hull).collect(),
            grass: types_of("grass", &source.grass, library)?,
            masks,
            used_masks: Vec::new(),
            exclusions: SpatialHash::new(grid.cell_size, exclusions.collect::<Result<_, _>>()?),
            props,
            prop_runs: props.index_runs(grid.cell_size, under),
            hosts: SpatialHash::new(grid.cell_size, Vec::new()),
            clearings: SpatialHash::new(grid.cell_size, Vec::new()),
            layers: Layers::default(),
            former_ids: Arc::default(),
            stored_plants: BTreeMap::new(),
            with_trunks: SpatialHash::new(grid.cell_size, Vec::new()),
            hidden: SpatialHash::new(grid.cell_size, Vec::new()),
            reach: [0.0; 2],
            hash: ContentHash::default(),
            appearance_hash: ContentHash::default(),
            cache: reader.cache.clone(),
            warnings: Vec::new(),
            file_warnings: 0,
            record: ScatterRecord::new(species.len()),
            grid,
            terrain,
            source,
            surface,
            types,
            species,
        })
    }

    fn find_hosts(&mut self, props: &Props<'a>) {
        let names = Vec::from_iter(self.species.iter().flat_map(|it| &it.on_props));
        let all = (0..props.len()).take_while(|_| !names.is_empty());
        for index in all.filter(|&it| names.iter().any(|name| *name == props.name(it))) {
            self.hosts
                .push(area_under(props.bounds(index)), props.at(index));
        }
    }

    /// Only warnings, since an edit may yet place such a prop.
    fn missing_hosts(&self, props: &Props<'_>) -> Vec<String> {
        let names = self
            .species
            .iter()
            .enumerate()
            .flat_map(|(index, it)| it.on_props.iter().map(move |name| (index, name)));
        let missing = names.filter(|(_, name)| !(0..props.len()).any(|it| props.name(it) == *name));
        Vec::from_iter(missing.map(|(index, name)| {
            let place = self.source.place_of(format!("foliage[{index}].on_props"));
            format!("{place}no prop is named {name:?}")
        }))
    }

    /// Checks the rules against the masks and the grid, and finds their reach and their hash.
    fn check_rules(&mut self) -> Result<(), Fault> {
        let (site, mut print) = (self.site(), Fingerprint::new());
        let grass = || {
            self.grass
                .iter()
                .map(|(plant_type, species)| (plant_type, species))
        };
        let plants = self
            .types
            .iter()
            .zip(&self.species)
            .enumerate()
            .map(|it| ("foliage", it));
        let (mut used_masks, mut appearances) = (Vec::new(), Fingerprint::new());
        for (table, (index, (plant_type, species))) in
            plants.chain(grass().enumerate().map(|it| ("grass", it)))
        {
            let key = format!("{table}[{index}]");
            site.validate(species)
                .map_err(|error| Fault::from(error).within(&key))?;
            let Some(spacing) = species.least_distance() else {
                continue;
            };
            if table == "foliage" && (self.grid.cell_size / spacing).powi(2) > MAX_PLANTS_IN_A_CELL
            {
                let message = format!(
                    "{spacing} puts millions in a cell of {} m; widen it, use smaller cells, or make it [[grass]]",
                    self.grid.cell_size
                );
                return Err(Fault::new("spacing", message).within(key));
            }
            print.text(&key).value(plant_type.rules_hash);
            appearances.value(plant_type.hash);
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
        self.reach = reaches.fold([0.0; 2], |[terrain, props], it| {
            [it.ground.max(terrain), it.footprints.max(props)]
        });
        self.hash = print
            .value(self.seed)
            .value(u8::from(self.layers.procedural.is_some()))
            .finish();
        self.appearance_hash = appearances.finish();
        self.used_masks = used_masks;
        Ok(())
    }

    /// The layers that it plants from.
    pub fn layers(&self) -> &Layers {
        &self.layers
    }

    /// What it read from files, so that a later plan need not.
    pub fn files(&self) -> FoliageFiles {
        FoliageFiles {
            masks: self.masks.clone(),
            layers: self.layers.clone(),
            roads: Vec::new(),
            clearings: Vec::new(),
            former_ids: self.former_ids.clone(),
            warnings: self.warnings[..self.file_warnings].to_vec(),
        }
    }

    /// With no exclusions and no props.
    fn site(&self) -> Site<'_> {
        let mut site = Site::new(self.seed, &self.species, &self.surface);
        site.masks = &self.masks;
        site
    }

    fn exclusions_near(&self, area: Area) -> impl Iterator<Item = Exclusion> {
        let area = area.grown(self.reach[0]);
        self.exclusions
            .touching(area)
            .filter_map(move |it| it.part_near(&area))
    }

    fn props_near(&self, area: Area) -> impl Iterator<Item = PlacedProp<'a>> {
        let rules = self
            .species
            .iter()
            .chain(self.grass.iter().map(|(_, species)| species));
        let is_avoided = rules.into_iter().any(|species| species.avoid_props);
        let area = area.grown(self.reach[1]);
        let runs = is_avoided.then(|| self.prop_runs.touching(area));
        (runs.into_iter().flatten().flat_map(Range::clone))
            .filter(move |&it| {
                affected_area(self.props.bounds(it))
                    .overlap(&area)
                    .is_some()
            })
            .map(|it| self.props.at(it))
            .filter(|it| !it.is_water)
    }

    /// Runs `work` on a site that has all that bears on `area`.
    pub fn with_site<T>(&self, area: Area, work: impl FnOnce(&Site<'_>) -> T) -> T {
        let exclusions: Vec<_> = self.exclusions_near(area).collect();
        let footprints: Vec<_> = self
            .props_near(area)
            .filter_map(|it| props::footprint(&it))
            .collect();
        let hosts = self.hosts.touching(area.grown(self.reach[0]));
        let tops = Vec::from_iter(hosts.filter_map(|it| Some((&*it.name, props::Top::of(it)?))));
        let tops = Vec::from_iter(tops.iter().map(|(name, top)| (*name, top as &dyn Surface)));
        self.with_clearings(area, |site| {
            let mut site: Site<'_> = site;
            (site.exclusions, site.footprints, site.props) = (&exclusions, &footprints, &tops);
            work(&site)
        })
    }

    /// Runs `work` on a site with the clearings in `area`, but no exclusions and no props.
    fn with_clearings<T>(&self, area: Area, work: impl FnOnce(Site<'_>) -> T) -> T {
        let (clearings, mut site) = (
            Vec::from_iter(self.clearings.touching(area).cloned()),
            self.site(),
        );
        site.clearings = &clearings;
        work(site)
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

    fn scatter_on(&self, site: &Site<'_>, area: Area) -> Result<Vec<Instance>, Fault> {
        if !self.scatters() {
            return Ok(Vec::new());
        }
        site.scatter(area)
            .map_err(|cause| Fault::new("foliage", cause))
    }

    /// Those of the plants that were scattered in `area` that no layer hides, and no edit has taken.
    fn standing(&self, mut plants: Vec<Instance>, area: Area) -> Vec<Instance> {
        self.record.add(&plants);
        self.with_clearings(area, |site| {
            plants.retain(|it| self.layers.shows_scattered(&site, it))
        });
        plants
    }

    /// Adds all that scatter and grass read for `area`.
    fn fingerprint_growth(&self, area: Area, print: &mut Fingerprint) {
        if !self.grows() {
            return;
        }
        let wide = area.grown(self.reach[0]);
        print.value(self.hash).value([area.min, area.max]);
        self.surface.fingerprint(wide, &self.used_masks, print);
        self.used_masks
            .iter()
            .for_each(|&mask| surface::fingerprint_mask(&self.masks[mask], wide, print));
        for it in self.exclusions_near(area) {
            print
                .list(&it.region.defining_numbers())
                .value([it.margin, it.soft])
                .text(&it.species.join("\n"));
        }
        self.props_near(area).for_each(|prop| {
            _ = print
                .value(prop.model.shape_hash)
                .value(prop.transform)
                .value(prop.bounds)
        });
        for prop in self.hosts.touching(wide) {
            (print.text(&prop.name).value(prop.model.shape_hash)).value(prop.transform);
        }
        for it in self.clearings.touching(area) {
            (print.list(&it.region.defining_numbers()).value(it.strength))
                .value([it.seed, it.restores.into()])
                .text(it.species.as_deref().unwrap_or_default());
        }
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
                .value(self.types[plant.species as usize].rules_hash)
                .value([plant.id.0, plant.species.into()]);
            print
                .value(plant.position)
                .value(plant.rotation)
                .value(plant.scale);
        }
    }
}
