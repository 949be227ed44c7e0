//! The tiles of an earlier revision, for a live edit to keep those that it does not touch.

use openacre_foliage::Area;
use openacre_worldpart::{CellKey, World};

use super::read_cell;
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

    /// `None` if it had no such cell, or that cannot be read.
    pub(super) fn cell(&self, key: CellKey) -> Option<BakedCell> {
        read_cell(self.world, key)
    }
}
