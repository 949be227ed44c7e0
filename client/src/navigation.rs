//! A navmesh that follows the active cells. Its tiles are read in place, in the cells' own bytes.

use std::ops::Range;

use openacre_navmesh::{NavError, NavMesh, Tile};
use openacre_worldpart::{Blob, ContentHash};
use rustc_hash::FxHashMap;

use crate::{Cell, Event};

/// One agent's navmesh over the active cells. Show it every [`Event`].
///
/// It is apart from the [`Client`](crate::Client), so that it can sit behind the game's own lock.
#[derive(Debug, Default)]
pub struct Navigation {
    agent: usize,
    mesh: NavMesh,
    /// By the revision of the cell that holds them.
    tiles: FxHashMap<ContentHash, Vec<Tile>>,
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

    /// The same, to mark polygons, or to replace tiles round obstacles.
    pub fn mesh_mut(&mut self) -> &mut NavMesh {
        &mut self.mesh
    }

    /// Attaches a cell's tiles when it is activated, and detaches them when it is deactivated.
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
        let Some(section) = NavMesh::CELL_SECTIONS
            .get(self.agent)
            .and_then(|&tag| cell.section_range(tag))
        else {
            return Ok(());
        };
        let tiles = Tile::read_list(Section(cell.data().clone(), section))?;
        let tiles = self.tiles.entry(cell.hash()).insert_entry(tiles).into_mut();
        tiles
            .iter()
            .try_for_each(|tile| self.mesh.attach(tile.clone()).map(drop))
    }

    /// What it does for a deactivation.
    pub fn detach(&mut self, cell: &Cell) {
        let Some(tiles) = self.tiles.remove(&cell.hash()) else {
            return;
        };
        for tile in tiles {
            // A new revision of the cell may have been activated first.
            let successor = self
                .mesh
                .tile(tile.id())
                .filter(|it| !std::ptr::eq(it.bytes(), tile.bytes()));
            let is_held = |it: &Tile| {
                self.tiles
                    .values()
                    .flatten()
                    .any(|held| std::ptr::eq(held.bytes(), it.bytes()))
            };
            if !successor.is_some_and(is_held) {
                self.mesh.detach(tile.id());
            }
        }
    }
}
