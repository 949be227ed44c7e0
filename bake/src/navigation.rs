//! Reads a baked world's navigation whole, for tools. A game attaches tiles as its cells stream.

use openacre_baker::cell::{BakedCell, blocks_at, blocks_near};
use openacre_navmesh::{ActiveTiles, CellTiles, CoarseGraph, NavMesh, TileId, TileSummary};
use openacre_worldpart::{BlockId, CellRef, Channel, Layer, LayerState, NameId, World};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;

/// Calls `visit` with what each cell has for one agent, and the cell's id.
fn for_each_cell(
    world: &World,
    agent: usize,
    blocks: Vec<BlockId>,
    takes: impl Fn(&CellRef<'_>) -> bool,
    mut visit: impl FnMut(&str, CellTiles) -> Result<(), Error>,
) -> Result<(), Error> {
    for id in blocks {
        for entry in world
            .block(id)?
            .cells()
            .filter(|it| it.channels().contains(Channel::NAVIGATION) && takes(it))
        {
            let cell = BakedCell::read(world, entry.key(), entry.extent())?;
            visit(&cell.id, cell.tiles(agent)?)?;
        }
    }
    Ok(())
}

/// Whether a client that has chosen nothing has this layer active.
fn starts_active(layer: &Layer) -> bool {
    layer.initial == LayerState::Active
}

/// Every tile for one agent, joined, with the data layers that start active. It has none if the world
/// was baked without `[navmesh]`.
///
/// # Errors
/// If a cell or its tiles cannot be read.
pub fn navmesh(world: &World, agent: usize) -> Result<NavMesh, Error> {
    navmesh_with_layers(world, agent, starts_active)
}

/// As [`navmesh`], with the data layers that pass `is_active`.
///
/// # Errors
/// If a cell or its tiles cannot be read.
pub fn navmesh_with_layers(
    world: &World,
    agent: usize,
    is_active: impl Fn(&Layer) -> bool,
) -> Result<NavMesh, Error> {
    join(world, agent, is_active, blocks_at(world, 0)?, |_| true)
}

/// As [`navmesh`], from only the cells within `reach` of `point`, horizontally.
///
/// # Errors
/// If a cell or its tiles cannot be read.
pub fn navmesh_near(
    world: &World,
    agent: usize,
    point: [f64; 3],
    reach: f64,
) -> Result<NavMesh, Error> {
    let is_near = |cell: &CellRef<'_>| cell.bounds().horizontal_distance(point) <= reach;
    join(
        world,
        agent,
        starts_active,
        blocks_near(world, point, reach)?,
        is_near,
    )
}

fn join(
    world: &World,
    agent: usize,
    is_active: impl Fn(&Layer) -> bool,
    blocks: Vec<BlockId>,
    takes: impl Fn(&CellRef<'_>) -> bool,
) -> Result<NavMesh, Error> {
    let active = world.layers().iter().filter(|it| is_active(it));
    let active: FxHashSet<_> = active.map(Layer::id).chain([NameId::NONE]).collect();
    let takes = |cell: &CellRef<'_>| active.contains(&cell.key().layer) && takes(cell);
    let (mut mesh, mut tiles, mut count) = (NavMesh::new(), ActiveTiles::default(), 0u64);
    for_each_cell(world, agent, blocks, takes, |id, cell| {
        count += 1;
        (tiles.insert(count, cell, &mut mesh)).map_err(|cause| Error::cell(id, cause))
    })?;
    Ok(mesh)
}

/// A whole world's navigation in outline, to plan through cells that are not loaded.
#[derive(Debug)]
pub struct Overview {
    graph: CoarseGraph,
    cells: FxHashMap<TileId, String>,
}

impl Overview {
    /// Reads every cell once, and keeps only the summaries of its tiles.
    ///
    /// # Errors
    /// If a cell or its tiles cannot be read.
    pub fn read(world: &World, agent: usize) -> Result<Self, Error> {
        let (mut summaries, mut cells, mut last) =
            (Vec::new(), FxHashMap::default(), String::new());
        let is_on_no_layer = |cell: &CellRef<'_>| cell.key().layer == NameId::NONE;
        for_each_cell(
            world,
            agent,
            blocks_at(world, 0)?,
            is_on_no_layer,
            |id, cell| {
                for tile in cell.tiles() {
                    summaries.push(TileSummary::of(tile));
                    cells.insert(tile.id(), id.to_owned());
                    id.clone_into(&mut last);
                }
                Ok(())
            },
        )?;
        let graph = CoarseGraph::new(summaries).map_err(|cause| Error::cell(last, cause))?;
        Ok(Self { graph, cells })
    }

    /// The graph to find routes on.
    pub fn graph(&self) -> &CoarseGraph {
        &self.graph
    }

    /// The ids of the cells that hold these tiles, each once, in order.
    pub fn cells(&self, tiles: impl IntoIterator<Item = TileId>) -> Vec<&str> {
        let mut seen = FxHashSet::default();
        let cells = tiles.into_iter().filter_map(|tile| self.cells.get(&tile));
        cells
            .map(String::as_str)
            .filter(|&cell| seen.insert(cell))
            .collect()
    }
}
