//! A game's own content, kept apart from the rest in a cell's hash.

use std::sync::Arc;

use openacre_worldpart::{BlockKey, CellKey};

use super::{Content, Part};
use crate::error::Error;
use crate::fingerprint::Fingerprint;

#[derive(Clone)]
pub(crate) struct AddedContent {
    name: String,
    content: Arc<dyn Content + Send>,
}

impl AddedContent {
    pub(crate) fn new(name: &str, content: impl Content + Send + 'static) -> Self {
        Self {
            name: name.to_owned(),
            content: Arc::new(content),
        }
    }
}

impl Content for AddedContent {
    fn blocks(&self) -> Vec<BlockKey> {
        self.content.blocks()
    }

    fn cells(&self, block: BlockKey) -> Vec<CellKey> {
        self.content.cells(block)
    }

    /// Cells in which it has nothing keep their hashes, and two contents cannot pass for each other.
    fn fingerprint(&self, cell: CellKey, print: &mut Fingerprint) -> bool {
        let mut own = Fingerprint::new();
        let is_present = self.content.fingerprint(cell, &mut own);
        if is_present {
            print.text(&self.name).value(own.finish());
        }
        is_present
    }

    fn build(&self, cell: CellKey) -> Result<Part<'_>, Error> {
        self.content.build(cell)
    }
}
