//! Reads a baked world's navigation whole, for tools. A game attaches tiles as its cells stream.

use openacre_baker::cell::{BakedCell, blocks_at, blocks_near};
use openacre_navmesh::{CoarseGraph, NavMesh, Tile, TileId, TileSummary};
use openacre_worldpart::{BlockId, Bounds, Channel, World};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;

/// Calls `visit` with each tile for one agent, and the id of the cell that holds it.
fn for_each_tile(
    world: &World,
    agent: usize,
    blocks: Vec<BlockId>,
    takes: impl Fn(&Bounds) -> bool,
    mut visit: impl FnMut(&str, Tile),
) -> Result<(), Error> {
    let Some(&tag) = NavMesh::CELL_SECTIONS.get(agent) else {
        return Ok(());
    };
    for id in blocks {
        for entry in world
            .block(id)?
            .cells()
            .filter(|it| it.channels().contains(Channel::NAVIGATION) && takes(&it.bounds()))
        {
            let cell = BakedCell::read(world, entry.key(), entry.extent())?;
            if let Some(section) = cell.view().section(tag) {
                // A copy lets the rest of the cell go.
                let tiles = Tile::read_list(openacre_worldpart::Blob::from(section.bytes.to_vec()));
                tiles
                    .map_err(|cause| cell.error(cause))?
                    .into_iter()
                    .for_each(|tile| visit(&cell.id, tile));
            }
        }
    }
    Ok(())
}

/// Every tile for one agent, joined. It has none if the world was baked without `[navmesh]`.
///
/// # Errors
/// If a cell or its tiles cannot be read.
pub fn navmesh(world: &World, agent: usize) -> Result<NavMesh, Error> {
    join(world, agent, blocks_at(world, 0)?, |_| true)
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
    join(world, agent, blocks_near(world, point, reach)?, |bounds| {
        bounds.horizontal_distance(point) <= reach
    })
}

fn join(
    world: &World,
    agent: usize,
    blocks: Vec<BlockId>,
    takes: impl Fn(&Bounds) -> bool,
) -> Result<NavMesh, Error> {
    let (mut mesh, mut attached) = (NavMesh::new(), Ok(()));
    for_each_tile(world, agent, blocks, takes, |cell, tile| {
        if let Err(cause) = mesh.attach(tile) {
            attached = Err(Error::cell(cell, cause));
        }
    })?;
    attached.map(|()| mesh)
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
        for_each_tile(
            world,
            agent,
            blocks_at(world, 0)?,
            |_| true,
            |cell, tile| {
                summaries.push(TileSummary::of(&tile));
                cells.insert(tile.id(), cell.to_owned());
                cell.clone_into(&mut last);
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
