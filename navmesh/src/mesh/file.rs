//! The navmesh file: every tile, in the order of their ids.

use std::{ops::Range, sync::Arc};

use openacre_mesh_core::stored::Form;

use super::NavMesh;
use crate::{NavError, StoredError, Tile, shelf};

const FORM: Form = Form {
    name: "navmesh file",
    tag: *b"NAVM",
    version: 1,
};

/// One tile's share of a file.
struct Excerpt<T>(Arc<T>, Range<usize>);

impl<T: AsRef<[u8]>> AsRef<[u8]> for Excerpt<T> {
    fn as_ref(&self) -> &[u8] {
        &(*self.0).as_ref()[self.1.clone()]
    }
}

impl NavMesh {
    /// The navmesh file. It holds the tiles as they were attached, without later changes to flags
    /// and area types, and does not depend on the order of attaching. At most 4 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>, StoredError> {
        shelf::write(&FORM, self.tiles().map(Tile::bytes))
    }

    /// Opens a navmesh file. The tiles are checked, and then read in place from `owner`.
    pub fn from_bytes(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, NavError> {
        let owner = Arc::new(owner);
        let mut tiles = Vec::<Tile>::new();
        for span in shelf::open(&FORM, (*owner).as_ref())? {
            let tile = Tile::new(Excerpt(owner.clone(), span))?;
            let in_order = tiles.last().is_none_or(|last| last.id() < tile.id());
            FORM.require(in_order, "its tiles are out of order")?;
            tiles.push(tile);
        }
        Self::from_tiles(tiles)
    }
}
