//! The coarse graph of a baked world, and the cell that holds each tile.

use openacre_baker::cell::{BakedCell, blocks_at};
use openacre_navmesh::{CoarseGraph, TileId, TileSummary};
use openacre_worldpart::{CellKey, CellRef, ContentHash, NameId, World};
use rustc_hash::{FxHashMap, FxHashSet};

use super::for_each_cell;
use crate::Error;

/// A whole world's navigation in outline, with no data layer, to plan through cells that are not loaded.
#[derive(Debug)]
pub struct Overview {
    agent: usize,
    graph: CoarseGraph,
    /// The id of each tile's cell.
    cells: FxHashMap<TileId, String>,
    /// Each cell as it was last read, with its tiles.
    read: FxHashMap<CellKey, (ContentHash, Vec<TileId>)>,
}

/// Those that the bake stored, or else new ones.
fn summaries_of(cell: &BakedCell, agent: usize) -> Result<Vec<TileSummary>, Error> {
    let tag = CoarseGraph::CELL_SECTIONS.get(agent);
    match tag.and_then(|&tag| cell.view().section(tag)) {
        Some(stored) => CoarseGraph::summaries_of_bytes(stored.bytes).map_err(|it| cell.error(it)),
        None => Ok(cell.tiles(agent)?.tiles().map(TileSummary::of).collect()),
    }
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
            cells: FxHashMap::default(),
            read: FxHashMap::default(),
        };
        let summaries = overview.read_changes(world)?;
        let last = summaries.last().map(|it| overview.cells[&it.id()].clone());
        let graph = CoarseGraph::new(summaries);
        overview.graph = graph.map_err(|cause| Error::cell(last.unwrap_or_default(), cause))?;
        Ok(overview)
    }

    /// Follows a later revision of the world, as after an edit. It reads the index, and only the
    /// cells that have changed. Tells how many tiles have.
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

    /// Brings all but the graph up to date, and gives the summaries in the cells that have changed.
    fn read_changes(&mut self, world: &World) -> Result<Vec<TileSummary>, Error> {
        let (mut unchanged, mut fresh) = (FxHashSet::default(), Vec::new());
        let takes = |cell: &CellRef<'_>| {
            let is_unchanged =
                (self.read.get(&cell.key())).is_some_and(|it| it.0 == cell.extent().hash());
            unchanged.extend(is_unchanged.then(|| cell.key()));
            !is_unchanged && cell.key().layer == NameId::NONE
        };
        for_each_cell(world, blocks_at(world, 0)?, takes, |entry, cell| {
            let summaries = summaries_of(&cell, self.agent)?;
            fresh.push((
                entry.key(),
                entry.extent().hash(),
                cell.id.clone(),
                summaries,
            ));
            Ok(())
        })?;
        for (_, (_, tiles)) in self.read.extract_if(|key, _| !unchanged.contains(key)) {
            tiles.iter().for_each(|tile| drop(self.cells.remove(tile)));
        }
        let mut all = Vec::new();
        for (key, hash, id, summaries) in fresh {
            let tiles = Vec::from_iter(summaries.iter().map(TileSummary::id));
            (self.cells).extend(tiles.iter().map(|&tile| (tile, id.clone())));
            self.read.insert(key, (hash, tiles));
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
