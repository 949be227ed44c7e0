//! A navmesh that follows the active cells, and so the active data layers. Its tiles are read in
//! place, in the cells' own bytes.

use std::ops::Range;

use openacre_navmesh::{ActiveTiles, CellTiles, NavError, NavMesh};
use openacre_worldpart::{Blob, ContentHash};

use crate::{Cell, Event};

/// One agent's navmesh over the active cells. Show it every [`Event`].
///
/// It is apart from the [`Client`](crate::Client), so that it can sit behind the game's own lock.
#[derive(Debug, Default)]
pub struct Navigation {
    agent: usize,
    mesh: NavMesh,
    /// By the revision of the cell that holds them.
    tiles: ActiveTiles<ContentHash>,
}

struct Section(Blob, Range<usize>);

impl AsRef<[u8]> for Section {
    fn as_ref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

impl Navigation {
    /// For an agent of the world file: 0 is `[navmesh]` itself, and 1 its first `[[navmesh.agent]]`.
    pub fn new(agent: usize) -> Self {
        Self {
            agent,
            ..Self::default()
        }
    }

    /// The tiles of the active cells, joined.
    pub fn mesh(&self) -> &NavMesh {
        &self.mesh
    }

    /// The same, to mark polygons, or to have [`Obstacles`](openacre_navmesh::Obstacles) cut them.
    pub fn mesh_mut(&mut self) -> &mut NavMesh {
        &mut self.mesh
    }

    /// Attaches a cell's tiles when it is activated, and detaches them when it is deactivated. A data
    /// layer's cell replaces the tiles that the layer changes.
    ///
    /// # Errors
    /// If the cell's tiles are malformed, or from a later release.
    pub fn follow(&mut self, event: &Event) -> Result<(), NavError> {
        match event {
            Event::Activate(cell, _) => return self.attach(cell),
            Event::Deactivate(cell, _) => self.detach(cell),
            _ => {}
        }
        Ok(())
    }

    /// What [`Self::follow`] does for an activation.
    ///
    /// # Errors
    /// If the cell's tiles are malformed, or from a later release.
    pub fn attach(&mut self, cell: &Cell) -> Result<(), NavError> {
        let section = |tag| Some(Section(cell.data().clone(), cell.section_range(tag)?));
        let tiles = CellTiles::of_cell(self.agent, section)?;
        self.tiles.insert(cell.hash(), tiles, &mut self.mesh)
    }

    /// What it does for a deactivation.
    pub fn detach(&mut self, cell: &Cell) {
        // Only a malformed tile fails to come back, and its own activation reported that.
        _ = self.tiles.remove(cell.hash(), &mut self.mesh);
    }
}
