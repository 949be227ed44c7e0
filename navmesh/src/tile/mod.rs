//! The stored tile: [`TileData`] writes it, [`TileView`] reads it in place, and [`Tile`] keeps
//! checked bytes alive for a navmesh.
//!
//! A vertex is in metres from the tile's origin, along [`Gravity::axes`](crate::Gravity::axes).
//! Polygons are convex and counter-clockwise seen from above (on a planet, in the projection from
//! its centre), so their normals point up by the right-hand rule.

mod check;
mod data;
mod layout;
#[cfg(any(feature = "detour", feature = "draw"))]
mod outline;
mod tree;
mod view;

use std::{fmt, sync::Arc};

pub(crate) use check::are_near;
pub use data::{Clearance, Edge, OffMeshLink, TileData};
pub(crate) use layout::Head;
#[cfg(any(feature = "detour", feature = "draw"))]
pub(crate) use outline::outline_sides;
pub use view::{PolygonView, TileView};

use crate::StoredError;

/// Area types are numbered from 0 up to, but not including, this.
pub const AREA_TYPES: usize = 64;

/// Names a tile of one navmesh. It stays the same when the tile is rebuilt. Neighbours are found
/// by geometry, so any numbering will do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TileId {
    /// The face of a planet's cube map; 0 with a fixed up.
    pub face: u8,
    /// The column.
    pub x: i32,
    /// The row.
    pub z: i32,
}

impl TileId {
    /// A tile on face 0.
    pub const fn new(x: i32, z: i32) -> Self {
        Self { face: 0, x, z }
    }
}

impl fmt::Display for TileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.face {
            0 => write!(f, "({}, {})", self.x, self.z),
            face => write!(f, "({}, {}) of face {face}", self.x, self.z),
        }
    }
}

/// A stored tile whose bytes have been checked. Clones share the bytes.
#[derive(Clone)]
pub struct Tile {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
}

impl Tile {
    /// Checks the bytes and keeps their owner: a `Vec`, a mapping, or a handle to a cell's
    /// section. Nothing is copied. The bytes must start at a multiple of 4, and never change.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, StoredError> {
        let tile = Self {
            owner: Arc::new(owner),
        };
        TileView::open(tile.bytes())?;
        Ok(tile)
    }

    /// The stored form.
    pub fn bytes(&self) -> &[u8] {
        (*self.owner).as_ref()
    }

    /// Reads the tile, in constant time.
    pub fn view(&self) -> TileView<'_> {
        TileView::frame(self.bytes()).expect("the bytes were checked, and must not change")
    }

    /// The tile's name.
    pub fn id(&self) -> TileId {
        self.view().id()
    }
}

impl fmt::Debug for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tile {} of {} bytes", self.id(), self.bytes().len())
    }
}
