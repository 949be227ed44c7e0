//! The part of the coarse graph that a baked cell stores. It leaves out the regions' grounds, which are
//! half of a summary, and only repeat the triangles of the tiles beside it.

use std::sync::Arc;

use super::graph::CoarseGraph;
use super::summarise::{alone, hash_of_unmarked, label};
use super::summary::TileSummary;
use crate::{StoredError, Tile};

impl CoarseGraph {
    /// For each agent, the tag of the section in which a baked cell has the graph of its own tiles.
    pub const CELL_SECTIONS: [[u8; 4]; 8] = [
        *b"NVG0", *b"NVG1", *b"NVG2", *b"NVG3", *b"NVG4", *b"NVG5", *b"NVG6", *b"NVG7",
    ];

    /// That section, for a cell with these tiles. `earlier` may be the same cell's section from before
    /// an edit: the tiles that it still fits are not summed up again. The bytes are the same either way.
    ///
    /// # Errors
    /// If it would pass 4 GiB.
    pub fn write_cell_section(
        tiles: &[Tile],
        earlier: Option<&[u8]>,
    ) -> Result<Vec<u8>, StoredError> {
        let earlier = earlier.and_then(|it| Self::summaries_of_bytes(it).ok());
        let mut earlier = earlier.unwrap_or_default();
        let summary = |tile| {
            let mut summary = take_fit(&mut earlier, tile).unwrap_or_else(|| TileSummary::of(tile));
            (summary.kinds.iter_mut()).for_each(|kind| kind.ground_bytes = 0);
            summary.grounds = Arc::default();
            summary
        };
        Self::bytes_of_summaries(&Vec::from_iter(tiles.iter().map(summary)))
    }

    /// The summaries of `tiles`, from such a section. One that it lacks, as for a tile that a data layer
    /// has changed, is worked out.
    ///
    /// # Errors
    /// If the bytes are damaged, misaligned, or from a later release.
    pub fn read_cell_section<'a>(
        tiles: impl IntoIterator<Item = &'a Tile>,
        section: Option<&[u8]>,
    ) -> Result<Vec<TileSummary>, StoredError> {
        let mut stored = section.map_or(Ok(Vec::new()), Self::summaries_of_bytes)?;
        let summary = |tile| {
            let whole = take_fit(&mut stored, tile).and_then(|it| it.with_grounds(tile));
            whole.unwrap_or_else(|| TileSummary::of(tile))
        };
        Ok(tiles.into_iter().map(summary).collect())
    }
}

/// Takes out the summary that was made from this very tile.
fn take_fit(summaries: &mut Vec<TileSummary>, tile: &Tile) -> Option<TileSummary> {
    let (id, hash) = (tile.id(), Some(hash_of_unmarked(tile)));
    let place = (summaries.iter()).position(|it| it.id() == id && it.hash == hash)?;
    Some(summaries.swap_remove(place))
}

impl TileSummary {
    /// `None` if the tile has other regions than these.
    fn with_grounds(mut self, tile: &Tile) -> Option<Self> {
        let (_, tile) = alone(tile);
        let boxes = std::mem::take(&mut self.boxes);
        self.kinds.clear();
        self.add_regions(&tile, &label(&tile, 0));
        (self.boxes == boxes).then_some(self)
    }
}
