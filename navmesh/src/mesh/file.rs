//! The navmesh file: every tile, in the order of their ids.

use std::{ops::Range, sync::Arc};

use openacre_sections::Form;

use super::NavMesh;
use crate::{NavError, StoredError, Tile, shelf};

const FORM: Form = Form {
    name: "navmesh file",
    tag: *b"NAVM",
    version: 1,
};

/// One tile's share of a file.
pub(crate) struct Excerpt<T>(pub(crate) Arc<T>, pub(crate) Range<usize>);

impl<T: AsRef<[u8]>> AsRef<[u8]> for Excerpt<T> {
    fn as_ref(&self) -> &[u8] {
        &(*self.0).as_ref()[self.1.clone()]
    }
}

impl Tile {
    /// Stores tiles, given in the order of their ids, as a navmesh file or a cell's section does.
    ///
    /// # Errors
    /// If it would pass 4 GiB.
    pub fn write_list<'a>(
        tiles: impl IntoIterator<Item = &'a Self>,
    ) -> Result<Vec<u8>, StoredError> {
        shelf::write(&FORM, tiles.into_iter().map(Self::bytes))
    }

    /// The tiles of a navmesh file or a cell's section, checked, and read in place from `owner`.
    ///
    /// # Errors
    /// If the bytes are damaged, misaligned, or from a later release.
    pub fn read_list(
        owner: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Vec<Self>, StoredError> {
        let owner = Arc::new(owner);
        let mut tiles = Vec::<Self>::new();
        for span in shelf::open(&FORM, (*owner).as_ref())? {
            let tile = Self::new(Excerpt(owner.clone(), span))?;
            let in_order = tiles.last().is_none_or(|last| last.id() < tile.id());
            FORM.require(in_order, "its tiles are out of order")?;
            tiles.push(tile);
        }
        Ok(tiles)
    }
}

impl NavMesh {
    /// For each agent, the tag of the section in which a baked cell lists its tiles.
    pub const CELL_SECTIONS: [[u8; 4]; 8] = [
        *b"NAV0", *b"NAV1", *b"NAV2", *b"NAV3", *b"NAV4", *b"NAV5", *b"NAV6", *b"NAV7",
    ];

    /// The navmesh file. It holds the tiles as they were attached, without later changes to flags and
    /// area types, and does not depend on the order of attaching.
    ///
    /// # Errors
    /// If it would pass 4 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>, StoredError> {
        Tile::write_list(self.tiles())
    }

    /// Opens a navmesh file. The tiles are checked, and then read in place from `owner`.
    ///
    /// # Errors
    /// If the bytes are damaged, misaligned, or from a later release.
    pub fn from_bytes(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, NavError> {
        Self::from_tiles(Tile::read_list(owner)?)
    }
}
