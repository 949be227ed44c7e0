//! The coarse graph of a baked world, and the cell that holds each tile.

use std::collections::BTreeMap;

use openacre_baker::cell::{BakedCell, blocks_at};
use openacre_navmesh::{ActiveTiles, CoarseGraph, NavMesh, TileId, TileSummary};
use openacre_worldpart::{CellKey, Channel, ContentHash, Extent, Layer, NameId, World};
use rustc_hash::{FxHashMap, FxHashSet};

use super::starts_active;
use crate::Error;

/// A whole world's navigation in outline, to plan through cells that are not loaded. It has the data
/// layers that start active, until [`Overview::set_layer`] says otherwise.
#[derive(Debug)]
pub struct Overview {
    agent: usize,
    graph: CoarseGraph,
    /// Whether each layer that has been switched is active.
    switched: FxHashMap<NameId, bool>,
    /// The id of each tile's cell.
    cells: FxHashMap<TileId, String>,
    /// For each square, the hashes of its active cells as they were last read, and its tiles.
    read: FxHashMap<CellKey, (Vec<ContentHash>, Vec<TileId>)>,
}

/// The cells with navigation, by their keys with no layer.
type Squares = BTreeMap<CellKey, Vec<(CellKey, Extent)>>;

/// Of one square's active cells, of which the one with no layer is the first.
fn summaries_of(cells: &[BakedCell], agent: usize) -> Result<Vec<TileSummary>, Error> {
    let stored = cells[0].coarse_graph(agent);
    let summaries = if let [cell] = cells
        && cell.view().key().layer == NameId::NONE
    {
        CoarseGraph::read_cell_section(cell.tiles(agent)?.tiles(), stored)
    } else {
        let (mut mesh, mut tiles) = (NavMesh::new(), ActiveTiles::default());
        for (number, cell) in cells.iter().enumerate() {
            (tiles.insert(number, cell.tiles(agent)?, &mut mesh)).map_err(|it| cell.error(it))?;
        }
        CoarseGraph::read_cell_section(mesh.tiles(), stored)
    };
    summaries.map_err(|it| cells[0].error(it))
}

impl Overview {
    /// Reads every cell once, and keeps only the summaries of its tiles.
    ///
    /// # Errors
    /// If a cell or its tiles cannot be read.
    pub fn read(world: &World, agent: usize) -> Result<Self, Error> {
        let mut overview = Self {
            agent,
            graph: CoarseGraph::new([]).expect("no summaries differ in gravity"),
            switched: FxHashMap::default(),
            cells: FxHashMap::default(),
            read: FxHashMap::default(),
        };
        let summaries = overview.read_changes(world)?;
        let last = summaries.last().map(|it| overview.cells[&it.id()].clone());
        let graph = CoarseGraph::new(summaries);
        overview.graph = graph.map_err(|cause| Error::cell(last.unwrap_or_default(), cause))?;
        Ok(overview)
    }

    /// Switches a data layer, from the next [`Overview::refresh`] on.
    pub fn set_layer(&mut self, layer: &Layer, is_active: bool) {
        self.switched.insert(layer.id(), is_active);
    }

    /// Follows a later revision of the world, as after an edit, and any layers that were switched. It
    /// reads the index, and only the cells that have changed. Tells how many tiles have.
    ///
    /// # Errors
    /// If a cell or its tiles cannot be read. The overview is then as it was.
    pub fn refresh(&mut self, world: &World) -> Result<usize, Error> {
        let mut changed = self.read_changes(world)?;
        changed.retain(|it| self.graph.summary(it.id()) != Some(it));
        let known = self.graph.summaries().iter().map(TileSummary::id);
        let gone = Vec::from_iter(known.filter(|id| !self.cells.contains_key(id)));
        let count = changed.len() + gone.len();
        for id in gone {
            self.graph.remove(id);
        }
        for summary in changed {
            let cell = &self.cells[&summary.id()];
            (self.graph.insert(summary)).map_err(|cause| Error::cell(cell, cause))?;
        }
        Ok(count)
    }

    fn active_cells(&self, world: &World) -> Result<Squares, Error> {
        let is_active = |it: &&Layer| *self.switched.get(&it.id()).unwrap_or(&starts_active(it));
        let active = world.layers().iter().filter(is_active).map(Layer::id);
        let (active, mut squares) = (FxHashSet::from_iter(active), Squares::new());
        for id in blocks_at(world, 0)? {
            for cell in world.block(id)?.cells() {
                let (square, layer) = (cell.key().on_layer(NameId::NONE), cell.key().layer);
                if cell.channels().contains(Channel::NAVIGATION)
                    && (layer == NameId::NONE || active.contains(&layer))
                {
                    (squares.entry(square).or_default()).push((cell.key(), cell.extent()));
                }
            }
        }
        // The cell with no layer names the square, where there is one.
        (squares.values_mut()).for_each(|it| it.sort_by_key(|it| it.0.layer != NameId::NONE));
        Ok(squares)
    }

    /// Brings all but the graph up to date, and gives the summaries in the squares that have changed.
    fn read_changes(&mut self, world: &World) -> Result<Vec<TileSummary>, Error> {
        let (mut unchanged, mut fresh) = (FxHashSet::default(), Vec::new());
        for (square, cells) in self.active_cells(world)? {
            let hashes = Vec::from_iter(cells.iter().map(|it| it.1.hash()));
            if self.read.get(&square).is_some_and(|it| it.0 == hashes) {
                unchanged.insert(square);
                continue;
            }
            let read = |(key, extent)| BakedCell::read(world, key, extent);
            let cells: Vec<_> = cells.into_iter().map(read).collect::<Result<_, _>>()?;
            let summaries = summaries_of(&cells, self.agent)?;
            fresh.push((square, hashes, cells[0].id.clone(), summaries));
        }
        for (_, (_, tiles)) in self.read.extract_if(|key, _| !unchanged.contains(key)) {
            tiles.iter().for_each(|tile| drop(self.cells.remove(tile)));
        }
        let mut all = Vec::new();
        for (square, hashes, id, summaries) in fresh {
            let tiles = Vec::from_iter(summaries.iter().map(TileSummary::id));
            (self.cells).extend(tiles.iter().map(|&tile| (tile, id.clone())));
            self.read.insert(square, (hashes, tiles));
            all.extend(summaries);
        }
        Ok(all)
    }

    /// The graph to find routes on.
    pub fn graph(&self) -> &CoarseGraph {
        &self.graph
    }

    /// The same, for a game to keep and [refresh](CoarseGraph::refresh) from its own navmesh.
    pub fn into_graph(self) -> CoarseGraph {
        self.graph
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
