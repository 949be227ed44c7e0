//! The tiles of an earlier revision, for a live edit to keep those that it does not touch.

use openacre_foliage::Area;
use openacre_navmesh::{NavMesh, Tile};
use openacre_worldpart::{CellKey, World};

use crate::cell::BakedCell;

/// An earlier revision, and where it is out of date.
#[derive(Debug)]
pub struct PreviousTiles<'a> {
    /// The revision.
    pub world: &'a World,
    /// Outside these, its terrain, bodies and trunks are still the same.
    pub changed: Vec<Area>,
}

impl PreviousTiles<'_> {
    pub(super) fn has_changed(&self, window: Area) -> bool {
        self.changed.iter().any(|it| it.overlap(&window).is_some())
    }

    /// A cell's tiles for each agent; `None` if it had no such cell, or that cannot be read.
    pub(super) fn tiles_of(&self, key: CellKey) -> Option<Vec<Vec<Tile>>> {
        let extent = self.world.find_cell(key).ok()??;
        let cell = BakedCell::read(self.world, key, extent).ok()?;
        let tiles = |agent| Some(cell.tiles(agent).ok()?.tiles().cloned().collect());
        (0..NavMesh::CELL_SECTIONS.len()).map(tiles).collect()
    }
}
