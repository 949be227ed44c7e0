//! Navigation in the bake. A tile belongs to the cell under its centre, and is built from all the
//! terrain and bodies within its margin, whichever cells and grids hold those. A data layer's
//! cell holds variants of the tiles that the layer's bodies reach.

mod bodies;
mod cell;
mod layers;
mod links;
mod previous;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use crossbeam::queue::SegQueue;
use openacre_foliage::Area;
use openacre_navmesh::build::{Builder, Lattice, Scratch};
use openacre_worldpart::{BlockKey, ContentHash, Grid, Layer};

pub(crate) use bodies::CutModels;
use bodies::NavBodies;
pub use previous::PreviousTiles;

use crate::cache::Cache;
use crate::error::{Error, Fault};
use crate::fingerprint::Fingerprint;
use crate::foliage::FoliagePlan;
use crate::inputs::Inputs;
use crate::props::Bodies;
use crate::source::{Navmesh, WorldSource};
use crate::terrain::Terrain;

/// The squares of a grid of this size that `area` touches.
fn squares_under(area: Area, size: f64) -> impl Iterator<Item = [i32; 2]> {
    let [first, last] =
        [area.min, area.max].map(|corner| corner.map(|at| (at / size).floor() as i32));
    (first[1]..=last[1]).flat_map(move |z| (first[0]..=last[0]).map(move |x| [x, z]))
}

/// All that decides a world's navmesh.
pub struct Navigation<'a> {
    world: &'a WorldSource,
    source: &'a Navmesh,
    grid: &'a Grid,
    layers: &'a [Layer],
    terrain: Option<&'a Terrain<'a>>,
    foliage: Option<&'a FoliagePlan<'a>>,
    /// One for each agent.
    builders: Vec<Builder>,
    /// How far beyond a tile any agent's build reads.
    margin: f64,
    region: Area,
    bodies: NavBodies<'a>,
    /// The blocks that may have tiles.
    blocks: BTreeSet<BlockKey>,
    /// Covers the settings that every tile depends on.
    hash: ContentHash,
    scratches: SegQueue<Scratch>,
    cache: Cache,
    previous: Option<&'a PreviousTiles<'a>>,
}

impl<'a> Navigation<'a> {
    /// `None` for a world with no `[navmesh]`.
    ///
    /// # Errors
    /// If that table is at fault, or the world is too large for its tiles.
    pub fn plan(
        inputs: Inputs<'a>,
        terrain: Option<&'a Terrain<'a>>,
        bodies: &'a Bodies<'a>,
        foliage: Option<&'a FoliagePlan<'a>>,
    ) -> Result<Option<Self>, Error> {
        let plan = |table| Self::new(inputs, table, terrain, bodies, foliage);
        let navigation = inputs.source.navmesh.as_ref().map(plan).transpose();
        navigation.map_err(|fault| inputs.source.explain(fault.within("navmesh")))
    }

    fn new(
        inputs: Inputs<'a>,
        source: &'a Navmesh,
        terrain: Option<&'a Terrain<'a>>,
        bodies: &'a Bodies<'a>,
        foliage: Option<&'a FoliagePlan<'a>>,
    ) -> Result<Self, Fault> {
        let _span = tracing::info_span!("plan_navigation").entered();
        let grid = inputs.grids.choose(source.grid.as_deref(), 0.0)?;
        let builders = rules::builders(source, grid)?;
        let settings: Vec<_> = builders.iter().map(Builder::settings).collect();
        let bodies = NavBodies::new(source, bodies, &inputs.library.cut_nav_models, grid);
        let stored = if source.coarse_graph { " coarse" } else { "" };
        let mut navigation = Self {
            world: inputs.source,
            source,
            grid,
            layers: inputs.grids.layers(),
            terrain: terrain.filter(|terrain| terrain.is_solid),
            foliage,
            margin: builders
                .iter()
                .map(|it| it.lattice().margin())
                .fold(0.0, f64::max),
            region: (source.region)
                .map_or(Area::ALL, |[x0, z0, x1, z1]| Area::new([x0, z0], [x1, z1])),
            bodies,
            blocks: BTreeSet::new(),
            hash: Fingerprint::new()
                .text(&format!("{settings:?} {:?}{stored}", source.areas))
                .finish(),
            scratches: SegQueue::new(),
            cache: inputs.reader.cache.clone(),
            previous: None,
            builders,
        };
        navigation.blocks = navigation.find_blocks()?;
        Ok(navigation)
    }

    fn find_blocks(&self) -> Result<BTreeSet<BlockKey>, Fault> {
        let (reach, mut blocks) = (self.tile_size() + self.margin, BTreeSet::new());
        let bodies = self.bodies.all().map(|it| self.bodies.footprint(it));
        let footprints = self.terrain.map(Terrain::extent).into_iter().chain(bodies);
        for footprint in footprints.filter_map(|it| it.overlap(&self.region.grown(reach))) {
            rules::check_extent(footprint, self.tile_size())?;
            let squares = squares_under(footprint.grown(reach), self.block_size());
            blocks.extend(squares.map(|[x, z]| BlockKey::new(self.grid.id(), x, z)));
        }
        Ok(blocks)
    }

    /// Builds only the tiles that have changed since `previous`, with `cache` in place of the bake's.
    pub(crate) fn reusing(self, previous: Option<&'a PreviousTiles<'a>>, cache: &Cache) -> Self {
        Self {
            previous,
            cache: cache.clone(),
            ..self
        }
    }

    /// The grid whose cells hold the tiles.
    pub fn grid(&self) -> &'a Grid {
        self.grid
    }

    /// Whether there is nothing to build on, as when `region` misses the world.
    pub(crate) fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// The names in `areas` that nothing has: most likely slips.
    pub(crate) fn unknown_areas(&self) -> impl Iterator<Item = &str> {
        let is_on_terrain = |terrain: &Terrain<'_>, name: &str| {
            terrain.base_material() == name
                || terrain
                    .layers
                    .iter()
                    .any(|it| it.name == name || it.surface.material.name() == name)
        };
        self.source
            .areas
            .keys()
            .map(String::as_str)
            .filter(move |name| {
                !self.terrain.is_some_and(|it| is_on_terrain(it, name))
                    && !self.bodies.has_material(name)
            })
    }

    /// How far outside a cell its tiles can read.
    pub fn reach(&self) -> f64 {
        self.tile_size() / 2.0 + self.margin
    }

    fn lattice(&self) -> &Lattice {
        self.builders[0].lattice()
    }

    fn block_size(&self) -> f64 {
        self.grid.cell_size * f64::from(BlockKey::SIDE)
    }

    fn tile_size(&self) -> f64 {
        self.lattice().tile_size()[0]
    }
}
