//! The navmesh file: every tile, in the order of their ids.

use std::{ops::Range, sync::Arc};

use openacre_mesh_core::stored::Form;

use super::NavMesh;
use crate::{NavError, StoredError, Tile};

/// Columns: each tile's start and end in the second column; the tiles, aligned to 16 bytes.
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
        let (mut spans, mut pool) = (Vec::new(), Vec::new());
        for tile in self.tiles() {
            pool.resize(pool.len().next_multiple_of(16), 0);
            spans.push([pool.len(), pool.len() + tile.bytes().len()].map(|end| end as u32));
            pool.extend_from_slice(tile.bytes());
        }
        FORM.write(&[bytemuck::cast_slice(&spans), &pool])
    }

    /// Opens a navmesh file. The tiles are checked, and then read in place from `owner`.
    pub fn from_bytes(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, NavError> {
        let owner = Arc::new(owner);
        let bytes = (*owner).as_ref();
        let [spans, pool] = FORM.open(bytes)?;
        let base = pool.as_ptr().addr() - bytes.as_ptr().addr();
        let (mut tiles, mut used) = (Vec::<Tile>::new(), 0);
        for span in FORM.records::<[u32; 2]>(spans)? {
            let [start, end] = span.map(|end| end as usize);
            let fits = used <= start && start <= end && end <= pool.len();
            FORM.require(fits, "a tile overlaps another, or lies outside the file")?;
            used = end;
            let tile = Tile::new(Excerpt(owner.clone(), base + start..base + end))?;
            let in_order = tiles.last().is_none_or(|last| last.id() < tile.id());
            FORM.require(in_order, "its tiles are out of order")?;
            tiles.push(tile);
        }
        Self::from_tiles(tiles)
    }
}
