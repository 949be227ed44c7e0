//! Writes cells block by block. Each thread holds one block at a time, and nothing is kept for each
//! cell, so memory follows the thread count and not the world's area.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use openacre_worldpart::{BlockKey, Bounds, BuiltCell, CellKey, ContentHash, WorldWriter};
use rayon::prelude::*;

use super::{CellWriter, Content, origin_of};
use crate::error::{Error, Place};
use crate::fingerprint::Fingerprint;
use crate::grids::Grids;
use crate::parallel::{in_order, one_at_a_time};
use crate::source::WorldSource;

/// Handing a thread fewer cells than this costs more than building them.
const CELLS_IN_A_TASK: usize = 4;

/// A cell that was built again, or removed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ChangedCell {
    /// Which cell.
    pub key: CellKey,
    /// `None` if it is gone.
    pub bounds: Option<Bounds>,
}

/// All the contents of a world.
pub(crate) struct Contents<'a> {
    all: Vec<&'a dyn Content>,
    source: &'a WorldSource,
    grids: &'a Grids,
}

/// A cell that has something in it.
struct PlannedCell<'a> {
    key: CellKey,
    /// Covers all that it is built from.
    hash: ContentHash,
    contents: Vec<&'a dyn Content>,
}

impl<'a> Contents<'a> {
    pub(crate) fn new(
        all: Vec<&'a dyn Content>,
        source: &'a WorldSource,
        grids: &'a Grids,
    ) -> Self {
        Self { all, source, grids }
    }

    /// Writes the blocks whose indices in the world's list pass `is_wanted`, and returns how many grid
    /// squares they had. After each, `report` is given the squares done and their total.
    pub(crate) fn write_blocks(
        &self,
        is_wanted: impl Fn(usize) -> bool,
        writer: &WorldWriter,
        report: &(dyn Fn(u64, u64) -> Result<(), Error> + Sync),
    ) -> Result<u64, Error> {
        let _span = tracing::info_span!("write_cells").entered();
        let numbered = self.blocks().into_iter().enumerate();
        let blocks: Vec<_> = (numbered.filter(|it| is_wanted(it.0)).map(|it| it.1)).collect();
        let counts = in_order(blocks.par_iter().map(|&block| {
            let cells = self.cells(block);
            cells.iter().try_for_each(|&key| self.check(key, block))?;
            Ok::<_, Error>(cells.len() as u64)
        }))?;
        let (total, done) = (counts.into_iter().sum(), Mutex::new(0));
        one_at_a_time(&blocks, |&block| {
            let cells = self.cells(block);
            self.write_block(&self.plan(&cells), &[], writer)?;
            let mut done = done.lock().unwrap_or_else(PoisonError::into_inner);
            *done += cells.len() as u64;
            report(*done, total)
        })?;
        Ok(total)
    }

    /// Brings `cells` up to date, and keeps the rest of the writer's last revision.
    pub(crate) fn write_cells(
        &self,
        cells: &BTreeSet<CellKey>,
        writer: &WorldWriter,
    ) -> Result<Vec<ChangedCell>, Error> {
        let _span = tracing::info_span!("write_cells", count = cells.len()).entered();
        let mut blocks = BTreeMap::<_, Vec<_>>::new();
        for &cell in cells {
            blocks.entry(cell.block()).or_default().push(cell);
        }
        let changed = Mutex::new(Vec::new());
        one_at_a_time(&Vec::from_iter(blocks), |&(block, ref own)| {
            let planned = self.plan(own);
            let previous = writer.previous_cells(block).into_iter();
            let (replaced, kept): (Vec<_>, Vec<_>) = previous.partition(|it| cells.contains(&it.0));
            let built = self.write_block(&planned, &kept, writer)?;
            if planned.is_empty() && kept.is_empty() {
                writer.remove_block(block);
            }
            let gone = (replaced.into_iter())
                .filter(|(key, _)| planned.iter().all(|it| it.key != *key))
                .map(|(key, _)| ChangedCell { key, bounds: None });
            let mut changed = changed.lock().unwrap_or_else(PoisonError::into_inner);
            changed.extend(built.into_iter().chain(gone));
            Ok::<_, Error>(())
        })?;
        Ok(changed.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// Works out the parts of `cells`, only so that their caches are filled.
    pub(crate) fn prepare_cells(&self, cells: &BTreeSet<CellKey>) -> Result<(), Error> {
        let planned = self.plan(&Vec::from_iter(cells.iter().copied()));
        one_at_a_time(&planned, |cell| {
            (cell.contents.iter()).try_for_each(|it| it.build(cell.key).map(drop))
        })
    }

    /// Covers the inputs of every cell.
    pub(crate) fn fingerprint(&self) -> ContentHash {
        let of_block = |block| {
            let mut print = Fingerprint::new();
            for cell in self.plan(&self.cells(block)) {
                print.value(cell.key).value(cell.hash);
            }
            print.finish()
        };
        let hashes: Vec<_> = self.blocks().into_par_iter().map(of_block).collect();
        Fingerprint::new().list(&hashes).finish()
    }

    fn blocks(&self) -> Vec<BlockKey> {
        sorted_set(self.all.iter().flat_map(|it| it.blocks()))
    }

    fn cells(&self, block: BlockKey) -> Vec<CellKey> {
        sorted_set(self.all.iter().flat_map(|it| it.cells(block)))
    }

    /// A game's own content may name any cell.
    fn check(&self, key: CellKey, block: BlockKey) -> Result<(), Error> {
        let cause = if !self.grids.has(key.grid) {
            "is in a grid that the world does not have"
        } else if !self.grids.has_layer(key.layer) {
            "is on a data layer that the world does not have"
        } else if key.level != 0 {
            "is a proxy, which only the bake makes"
        } else if key.block() != block {
            "is not in the block that was asked for"
        } else {
            return Ok(());
        };
        let CellKey { x, z, .. } = key;
        let message = format!("added content names a cell in column {x}, row {z}, which {cause}");
        Err(Error::input(Place::default(), message))
    }

    /// Leaves out the cells that turn out to be empty.
    fn plan(&self, cells: &[CellKey]) -> Vec<PlannedCell<'a>> {
        let plan = |&key: &CellKey| {
            let mut print = Fingerprint::new();
            print
                .value(key)
                .value(self.grids.with_id(key.grid).cell_size)
                .value(self.grids.table(key.grid).compress.bits())
                .value(self.grids.compressed_assets().bits());
            let present = (self.all.iter().copied()).filter(|it| it.fingerprint(key, &mut print));
            let contents: Vec<_> = present.collect();
            (!contents.is_empty()).then(|| PlannedCell {
                key,
                hash: print.finish(),
                contents,
            })
        };
        let cells = cells.par_iter().with_min_len(CELLS_IN_A_TASK);
        cells.filter_map(plan).collect()
    }

    /// `kept` are the block's other cells, with their inputs' hashes. Returns the cells that were built.
    fn write_block(
        &self,
        planned: &[PlannedCell<'a>],
        kept: &[(CellKey, ContentHash)],
        writer: &WorldWriter,
    ) -> Result<Vec<ChangedCell>, Error> {
        let own = planned.iter().map(|it| (it.key, it.hash));
        let hashes: Vec<_> = own.chain(kept.iter().copied()).collect();
        let build = |&index: &usize| match planned.get(index) {
            Some(cell) => self.build(cell, writer),
            None => {
                let CellKey { x, z, .. } = hashes[index].0;
                Err(Error::cell(
                    format_args!("in column {x}, row {z}"),
                    "its files are damaged; bake again with --force",
                ))
            }
        };
        let mut changed = Vec::new();
        writer.write_block(&hashes, |stale| {
            let built = in_order(stale.par_iter().map(build))?;
            changed.extend(built.iter().map(|it| ChangedCell {
                key: it.key(),
                bounds: Some(it.bounds()),
            }));
            Ok::<_, Error>(built)
        })?;
        Ok(changed)
    }

    fn build(&self, cell: &PlannedCell<'a>, writer: &WorldWriter) -> Result<BuiltCell, Error> {
        let parts = cell.contents.iter().map(|it| it.build(cell.key));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let hints = parts.iter().filter_map(|it| it.origin_hint);
        let hint = hints
            .min_by_key(|(rank, _)| *rank)
            .map(|(_, bounds)| bounds);
        let grid = self.grids.with_id(cell.key.grid);
        let origin = origin_of(cell.key, grid, hint);
        let mut out = CellWriter::new(cell.key, grid, origin, self.source, writer);
        parts.into_iter().try_for_each(|it| (it.write)(&mut out))?;
        out.finish(self.grids.table(cell.key.grid).compress)
    }
}

fn sorted_set<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}
