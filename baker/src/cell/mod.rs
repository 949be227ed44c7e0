//! Builds cells from [`Content`], and reads them back.
//!
//! Nothing here knows what kinds of content there are. For each cell, the bake hashes what every
//! content reads, and builds the cell again only if that hash has changed.

mod added;
mod baked;
mod blocks;
mod models;
mod writer;

use openacre_worldpart::{BlockKey, Bounds, CellKey};

pub(crate) use added::AddedContent;
pub use baked::{BakedCell, blocks_at, blocks_near};
pub use blocks::ChangedCell;
pub(crate) use blocks::Contents;
pub use writer::CellWriter;
pub(crate) use writer::{MaterialTable, origin_of, padded};

use crate::error::Error;
use crate::fingerprint::Fingerprint;

/// One kind of thing that cells hold. Terrain, props, foliage and navigation implement it, and
/// [`BakeSettings::add_content`](crate::BakeSettings::add_content) takes a game's own.
///
/// Its methods are called from many threads. They must give the same results in every bake of the
/// same data. The crate's example `own_section` is a whole implementation.
///
/// A cell's key is `CellKey::new(NameId::of(grid_name), column, row)`, where the column and the row are
/// x and z divided by that grid's `cell_size`, rounded down. Its grid, and any data layer, must be the
/// world's. HLOD proxies are not for contents to name, and leave a game's own sections out.
pub trait Content: Sync {
    /// The blocks of 16 by 16 cells in which it may have anything. Order and repeats do not matter.
    fn blocks(&self) -> Vec<BlockKey>;

    /// The cells of `block` in which it may have anything. Order and repeats do not matter. It is
    /// also asked about other contents' blocks.
    fn cells(&self, block: BlockKey) -> Vec<CellKey>;

    /// Adds to `print` all that [`build`](Self::build) would read for this cell, and returns whether it
    /// has anything there. It is also asked about other contents' cells.
    ///
    /// What is left out is not noticed when it changes. Add a version number too, and raise it when
    /// the same data would give other bytes.
    fn fingerprint(&self, cell: CellKey, print: &mut Fingerprint) -> bool;

    /// Works out its part of a cell in which it has something.
    ///
    /// # Errors
    /// If its data is at fault. That ends the bake.
    fn build(&self, cell: CellKey) -> Result<Part<'_>, Error>;
}

type Write<'a> = dyn FnOnce(&mut CellWriter<'a>) -> Result<(), Error> + 'a;

/// One content's part of a cell. It is written only once all the parts are known, because positions
/// are stored from the cell's origin, and that depends on them.
pub struct Part<'a> {
    origin_hint: Option<(OriginRank, Bounds)>,
    write: Box<Write<'a>>,
}

/// A cell's origin is near the height of the part that comes first in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum OriginRank {
    Terrain,
    Foliage,
    Props,
    Other,
}

impl<'a> Part<'a> {
    /// A part that lies within `bounds`, in world space. Observers' ranges are tested against those.
    pub fn new(
        bounds: Bounds,
        write: impl FnOnce(&mut CellWriter<'a>) -> Result<(), Error> + 'a,
    ) -> Self {
        Self::with_hint(Some((OriginRank::Other, bounds)), move |cell| {
            cell.cover(bounds);
            write(cell)
        })
    }

    /// `write` must give the cell its bounds.
    pub(crate) fn with_hint(
        origin_hint: Option<(OriginRank, Bounds)>,
        write: impl FnOnce(&mut CellWriter<'a>) -> Result<(), Error> + 'a,
    ) -> Self {
        let write = Box::new(write);
        Self { origin_hint, write }
    }
}
