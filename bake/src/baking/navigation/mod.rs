//! Navigation in the bake. A tile belongs to the cell under its centre, and is built from all the
//! ground and bodies within its margin, whichever cells and grids hold those.

mod earlier;
mod patch;
mod rules;

use std::collections::BTreeMap;
use std::sync::Arc;

use crossbeam::queue::SegQueue;
use openacre_navmesh::TileId;
use openacre_navmesh::build::{BuildError, Builder, Lattice, Model, Scratch};
use openacre_worldpart::{BlockKey, CellKey, ContentHash, Grid, NameId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub(super) use earlier::Earlier;
pub(super) use patch::NavPatch;

use super::collision::PlacedBody;
use super::fingerprint::Fingerprint;
use super::foliage::Planting;
use super::grids::Grids;
use super::ground::Ground;
use super::in_order;
use crate::error::Fault;
use crate::source::Navmesh;

/// The lowest x and z, then the highest.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Rectangle([f64; 2], [f64; 2]);

impl Rectangle {
    const ALL: Self = Self([f64::MIN; 2], [f64::MAX; 2]);

    fn under(min: [f64; 3], max: [f64; 3]) -> Self {
        Self([min[0], min[2]], [max[0], max[2]])
    }

    fn grown(self, by: f64) -> Self {
        Self(self.0.map(|at| at - by), self.1.map(|at| at + by))
    }

    fn within(self, other: Self) -> Option<Self> {
        let shared = Self(
            [0, 1].map(|axis| self.0[axis].max(other.0[axis])),
            [0, 1].map(|axis| self.1[axis].min(other.1[axis])),
        );
        (0..2)
            .all(|axis| shared.0[axis] <= shared.1[axis])
            .then_some(shared)
    }

    /// The squares of a grid of this size that it touches.
    fn squares(self, size: f64) -> impl Iterator<Item = [i32; 2]> {
        let [first, last] =
            [self.0, self.1].map(|corner| corner.map(|at| (at / size).floor() as i32));
        (first[1]..=last[1]).flat_map(move |z| (first[0]..=last[0]).map(move |x| [x, z]))
    }
}

/// A body as the builder takes it.
struct Solid<'a> {
    placed: &'a PlacedBody<'a>,
    footprint: Rectangle,
    model: Arc<Model<'static>>,
    /// Covers the model.
    hash: ContentHash,
}

pub(super) struct Navigation<'a> {
    source: &'a Navmesh,
    pub(super) grid: &'a Grid,
    ground: Option<&'a Ground<'a>>,
    planting: Option<&'a Planting<'a>>,
    /// One for each agent.
    builders: Vec<Builder>,
    /// How far beyond a tile any agent's build reads.
    margin: f64,
    region: Rectangle,
    solids: Vec<Solid<'a>>,
    /// For each block that has tiles, the solids that those may read.
    blocks: BTreeMap<BlockKey, Vec<usize>>,
    /// Covers the settings that every tile depends on.
    hash: ContentHash,
    scratches: SegQueue<Scratch>,
    earlier: Option<&'a Earlier<'a>>,
}

impl<'a> Navigation<'a> {
    pub(super) fn plan(
        source: &'a Navmesh,
        grids: &'a Grids,
        ground: Option<&'a Ground<'a>>,
        bodies: &'a [PlacedBody<'a>],
        planting: Option<&'a Planting<'a>>,
    ) -> Result<Self, Fault> {
        let _span = tracing::info_span!("plan_navigation").entered();
        let grid = grids.choose(source.grid.as_deref(), 0.0)?;
        let builders = rules::builders(source, grid)?;
        let settings: Vec<_> = builders.iter().map(Builder::settings).collect();
        let corners = |[x0, z0, x1, z1]: [f64; 4]| {
            Rectangle([x0.min(x1), z0.min(z1)], [x0.max(x1), z0.max(z1)])
        };
        let mut navigation = Self {
            source,
            grid,
            ground: ground.filter(|ground| ground.is_solid),
            planting,
            margin: builders
                .iter()
                .map(|it| it.lattice().margin())
                .fold(0.0, f64::max),
            region: source.region.map_or(Rectangle::ALL, corners),
            solids: solids(source, bodies).map_err(|cause| Fault::new("", cause))?,
            blocks: BTreeMap::new(),
            hash: Fingerprint::new()
                .text(&format!("{settings:?} {:?}", source.areas))
                .finish(),
            scratches: SegQueue::new(),
            earlier: None,
            builders,
        };
        let tile_size = navigation.lattice().tile_size()[0];
        let solids = navigation
            .solids
            .iter()
            .enumerate()
            .map(|(place, solid)| (solid.footprint, Some(place)));
        let footprints: Vec<_> = navigation
            .ground_footprint()
            .map(|it| (it, None))
            .into_iter()
            .chain(solids)
            .collect();
        let reach = navigation.region.grown(tile_size + navigation.margin);
        for (footprint, solid) in footprints {
            let Some(footprint) = footprint.within(reach) else {
                continue;
            };
            rules::check_extent(footprint, tile_size)?;
            for [x, z] in footprint
                .grown(tile_size + navigation.margin)
                .squares(navigation.block_size())
            {
                navigation
                    .blocks
                    .entry(BlockKey::new(grid.id(), x, z))
                    .or_default()
                    .extend(solid);
            }
        }
        Ok(navigation)
    }

    /// Builds only the tiles that have changed since `earlier`.
    pub(super) fn after(self, earlier: &'a Earlier<'a>) -> Self {
        let earlier = Some(earlier);
        Self { earlier, ..self }
    }

    /// Whether there is nothing to build on, as when `region` misses the world.
    pub(super) fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// The names in `areas` that nothing has: most likely slips.
    pub(super) fn unknown_areas(&self) -> impl Iterator<Item = &str> {
        let is_on_ground = |ground: &Ground<'_>, name: &str| {
            ground.base.look.name() == name
                || ground
                    .layers
                    .iter()
                    .any(|it| it.name == name || it.coat.look.name() == name)
        };
        let is_on_body = |body: &PlacedBody<'_>, name: &str| {
            body.material == Some(name) || body.body.materials.iter().any(|it| it == name)
        };
        self.source
            .areas
            .keys()
            .map(String::as_str)
            .filter(move |name| {
                !self.ground.is_some_and(|it| is_on_ground(it, name))
                    && !self.solids.iter().any(|it| is_on_body(it.placed, name))
            })
    }

    /// How far outside a cell its tiles can read.
    pub(super) fn reach(&self) -> f64 {
        self.lattice().tile_size()[0] / 2.0 + self.margin
    }

    fn lattice(&self) -> &Lattice {
        self.builders[0].lattice()
    }

    fn block_size(&self) -> f64 {
        self.grid.cell_size * f64::from(BlockKey::SIDE)
    }

    fn ground_footprint(&self) -> Option<Rectangle> {
        let [across, down] = self.ground?.axes.each_ref().map(|axis| axis.extent());
        Some(Rectangle(
            [*across.start(), *down.start()],
            [*across.end(), *down.end()],
        ))
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = BlockKey> {
        self.blocks.keys().copied()
    }

    /// The tiles that may have something to walk on, for each cell of a block.
    pub(super) fn patches(&'a self, block: BlockKey) -> BTreeMap<CellKey, NavPatch<'a>> {
        let (mut patches, tile_size) = (BTreeMap::new(), self.lattice().tile_size()[0]);
        let Some(near) = self.blocks.get(&block) else {
            return patches;
        };
        let corner = [block.x, block.z].map(|at| f64::from(at) * self.block_size());
        let area = Rectangle(corner, corner.map(|at| at + self.block_size()))
            .grown(tile_size)
            .within(self.region);
        let cell_of = |[x, z]: [i32; 2]| {
            self.grid
                .key_at(self.lattice().center(TileId::new(x, z), 0.0))
        };
        let footprints = self
            .ground_footprint()
            .into_iter()
            .chain(near.iter().map(|&it| self.solids[it].footprint));
        // A surface that only touches a tile's side gives it nothing to walk on.
        let mut tiles: Vec<_> = footprints
            .filter_map(|it| it.grown(-1e-6).within(area?))
            .flat_map(|it| it.squares(tile_size))
            .collect();
        tiles.sort_unstable();
        tiles.dedup();
        for tile in tiles {
            if let Some(cell) = cell_of(tile).filter(|cell| cell.block() == block) {
                patches
                    .entry(cell)
                    .or_insert_with(|| NavPatch::new(self, cell))
                    .add_tile(TileId::new(tile[0], tile[1]));
            }
        }
        let everywhere = Rectangle(corner, corner.map(|at| at + self.block_size()));
        for solid in near.iter().map(|&it| &self.solids[it]) {
            let reach = solid
                .footprint
                .grown(tile_size / 2.0 + self.margin + 1.0)
                .within(everywhere);
            for [x, z] in reach
                .into_iter()
                .flat_map(|it| it.squares(self.grid.cell_size))
            {
                if let Some(patch) = patches.get_mut(&CellKey::new(block.grid, x, z)) {
                    patch.offer(solid);
                }
            }
        }
        patches
    }
}

/// Bodies that share their shapes and their area types share a model.
fn solids<'a>(
    source: &Navmesh,
    bodies: &'a [PlacedBody<'a>],
) -> Result<Vec<Solid<'a>>, BuildError> {
    // Every client shares one navmesh, whichever layers it has switched on.
    let bodies = || bodies.iter().filter(|it| it.cell.layer == NameId::NONE);
    let area = |material: Option<&str>| {
        source
            .areas
            .get(material.unwrap_or_default())
            .map_or(0, |it| it.number())
    };
    let (mut places, mut firsts) = (FxHashMap::default(), Vec::new());
    let place_of = |placed: &'a PlacedBody<'a>| {
        let key = (
            std::ptr::from_ref(placed.body),
            placed.material.map(|name| area(Some(name))),
        );
        *places.entry(key).or_insert_with(|| {
            firsts.push(placed);
            firsts.len() - 1
        })
    };
    let places: Vec<_> = bodies().map(place_of).collect();
    let models = in_order(firsts.par_iter().map(|placed| {
        let (surface, names) = (placed.body.surface(), &placed.body.materials);
        let own = |triangle| {
            surface
                .material(triangle)
                .map(|it| names[it as usize].as_str())
        };
        let areas: Vec<_> = (0..surface.triangles.len())
            .map(|it| area(placed.material.or_else(|| own(it))))
            .collect();
        let hash = Fingerprint::new()
            .list(&surface.positions)
            .list(&surface.triangles)
            .list(&areas)
            .finish();
        let model = Model::new(surface.positions, surface.triangles)?
            .with_areas(|triangle| areas[triangle])?;
        Ok::<_, BuildError>((Arc::new(model), hash))
    }))?;
    let solid = |(placed, place): (&'a PlacedBody<'a>, usize)| {
        let (model, hash) = models[place].clone();
        Solid {
            placed,
            footprint: Rectangle::under(placed.bounds.min, placed.bounds.max),
            model,
            hash,
        }
    };
    Ok(bodies().zip(places).map(solid).collect())
}
