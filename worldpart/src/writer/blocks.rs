//! Gives a writer its blocks: built, kept from the previous revision, or taken from another world.

use std::collections::BTreeSet;

use super::{
    WorldWriter, WrittenBlock,
    listing::files_of,
    pack::{self, Content},
};
use crate::{
    AssetRef, Block, BlockKey, BuiltCell, CellKey, CellRef, ContentHash, World, WorldError,
    index::{branch::Child, read_page},
    storage::StoredFile,
};

/// A block of the previous revision, with its cells' input hashes.
struct OldBlock {
    page: ContentHash,
    block: Block,
    inputs: Vec<ContentHash>,
}

impl WorldWriter {
    /// Writes all the cells of one block. A block that is never written is not in the new world.
    ///
    /// Each of `cells` is a key and a hash of everything that the cell's bytes depend on. Those whose
    /// hash is as in the previous revision are kept. `build` is given the indices in `cells` of the
    /// rest, if there are any, and returns them in that order. It is called again for kept cells that
    /// turn out to be damaged.
    ///
    /// # Errors
    /// If the keys are not those of one block of this world, `build` fails or returns other cells, or a
    /// file cannot be written.
    pub fn write_block<E: From<WorldError>>(
        &self,
        cells: &[(CellKey, ContentHash)],
        mut build: impl FnMut(&[usize]) -> Result<Vec<BuiltCell>, E>,
    ) -> Result<(), E> {
        let Some(key) = self.block_of(cells)? else {
            return Ok(());
        };
        let _span = tracing::debug_span!("write_block", key.x, key.z).entered();
        self.written().is_ahead = true;
        let old = self.old_block(key);
        let kept = old
            .as_ref()
            .map_or_else(|| vec![None; cells.len()], |old| self.unchanged(old, cells));
        if let Some(old) = &old
            && old.inputs.len() == cells.len()
            && kept.iter().all(Option::is_some)
        {
            return Ok(self.record(key, old.page, &old.block, 0)?);
        }

        let mut order: Vec<_> = (0..cells.len()).collect();
        order.sort_unstable_by_key(|&place| cells[place].0.stored_order());
        let mut build_checked = |stale: &[usize]| -> Result<_, E> {
            let built = if stale.is_empty() {
                Vec::new()
            } else {
                build(stale)?
            };
            if (built.iter().map(BuiltCell::key)).eq(stale.iter().map(|&place| cells[place].0)) {
                Ok(built.into_iter().map(Content::Built))
            } else {
                Err(WorldError::Refused("the built cells are not the ones asked for".into()).into())
            }
        };
        let stale: Vec<_> = (0..cells.len())
            .filter(|&place| kept[place].is_none())
            .collect();
        let (mut built, mut rebuilt) = (build_checked(&stale)?, stale.len());
        let mut contents: Vec<_> = (kept.into_iter())
            .map(|cell| cell.map(Content::Kept).or_else(|| built.next()))
            .collect();
        let mut contents: Vec<_> = order
            .iter()
            .filter_map(|&place| contents[place].take())
            .collect();
        let block = loop {
            let block = pack::lay_out(&contents);
            let damaged = pack::write(&self.target, &block, &contents, self.previous.as_ref())?;
            if damaged.is_empty() {
                break block;
            }
            let stale: Vec<_> = damaged.iter().map(|&it| order[it]).collect();
            for (&place, cell) in damaged.iter().zip(build_checked(&stale)?) {
                contents[place] = cell;
            }
            rebuilt += stale.len();
        };
        let inputs: Vec<_> = order.iter().map(|&place| cells[place].1).collect();
        let page = self.put_page(block.encode(&inputs))?;
        Ok(self.record(key, page, &block, rebuilt)?)
    }

    /// Checks `part`, and takes all its blocks and its list of entities as they are. It must have
    /// this writer's grids and layers.
    ///
    /// This joins worlds that were baked apart, as on several machines. No two may have the same block,
    /// and each must list the entities of the whole.
    ///
    /// # Errors
    /// If `part` is damaged or does not match, or a file cannot be written.
    pub fn adopt(&self, part: &World) -> Result<(), WorldError> {
        if part.grids() != self.grids || part.layers() != self.layers {
            return Err(WorldError::Refused(
                "a part has other grids or layers than the whole".into(),
            ));
        }
        if let Some((_, error)) = part.verify(drop).faults.into_iter().next() {
            return Err(error);
        }
        let files = files_of(part)?;
        for file in files
            .into_iter()
            .filter(|it| !matches!(it, StoredFile::Revision(_)))
        {
            let (storage, name) = (part.storage(), file.to_string());
            let failed = |cause| WorldError::io(crate::storage::describe(storage, &name), cause);
            let mut bytes = vec![0; storage.length(&name).map_err(failed)? as usize];
            storage.read_at(&name, 0, &mut bytes).map_err(failed)?;
            self.target.put(file, bytes)?;
        }
        for id in part.blocks()? {
            let block = part.block(id)?;
            self.record(block.cell(0).key().block(), id.0, &block, 0)?;
        }
        self.written().directory = part.manifest().entities;
        Ok(())
    }

    /// The cells that a block had in the previous revision, as [`WorldWriter::write_block`] takes them.
    /// To change a few cells of a block, start from this list. It is empty if there was no such block.
    pub fn previous_cells(&self, key: BlockKey) -> Vec<(CellKey, ContentHash)> {
        let keyed = |old: OldBlock| {
            old.block
                .cells()
                .map(|it| it.key())
                .zip(old.inputs)
                .collect()
        };
        self.old_block(key).map(keyed).unwrap_or_default()
    }

    /// Leaves out of the next revision a block that an earlier [`WorldWriter::publish`] had.
    pub fn remove_block(&self, key: BlockKey) {
        self.written().blocks.remove(&key);
    }

    fn block_of(&self, cells: &[(CellKey, ContentHash)]) -> Result<Option<BlockKey>, WorldError> {
        let Some(key) = cells.first().map(|(cell, _)| cell.block()) else {
            return Ok(None);
        };
        let has_layer =
            |id| id == crate::NameId::NONE || self.layers.iter().any(|it| it.id() == id);
        let fault = if cells.iter().any(|(cell, _)| cell.block() != key) {
            "its cells lie in different blocks"
        } else if cells
            .iter()
            .map(|(cell, _)| cell)
            .collect::<BTreeSet<_>>()
            .len()
            < cells.len()
        {
            "two of its cells have one key"
        } else if !(self.grids.iter()).any(|it| it.id() == key.grid && key.level <= it.hlod_levels)
        {
            "its grid or HLOD level is not one of the world's"
        } else if !cells.iter().all(|(cell, _)| has_layer(cell.layer)) {
            "a cell's layer is not one of the world's"
        } else {
            return Ok(Some(key));
        };
        Err(WorldError::Refused(format!(
            "block {}, {}: {fault}",
            key.x, key.z
        )))
    }

    /// A damaged part of the old index only means that there is nothing to keep.
    fn old_block(&self, key: BlockKey) -> Option<OldBlock> {
        let world = self.previous.as_ref()?;
        let page = world.find_block(key).ok()??.0;
        let decode = |bytes: &[u8]| {
            Block::decode(bytes).map(|(block, inputs)| OldBlock {
                page,
                block,
                inputs: inputs.to_vec(),
            })
        };
        read_page(world.storage(), page, decode).ok()
    }

    /// The old entry of each cell whose inputs are the same and whose files are still there.
    fn unchanged<'a>(
        &self,
        old: &'a OldBlock,
        cells: &[(CellKey, ContentHash)],
    ) -> Vec<Option<CellRef<'a>>> {
        // This writer has seen to the files of its own revisions, and a much dug block has thousands.
        let missing: Vec<_> = (old.block.files().filter(|_| !self.has_published))
            .filter(|&(file, length)| {
                self.target.storage().length(&file.to_string()).ok() != Some(length)
            })
            .map(|(file, _)| file)
            .collect();
        let entry = |&(key, inputs): &(CellKey, ContentHash)| {
            let cell = old.block.cell(
                old.block
                    .position(key)
                    .filter(|&at| old.inputs[at] == inputs)?,
            );
            let levels = cell.finer_levels().map(|it| it.asset.extent());
            let mut extents = (cell.assets().map(AssetRef::extent))
                .chain(levels)
                .chain([cell.extent()]);
            extents
                .all(|extent| !missing.contains(&extent.file))
                .then_some(cell)
        };
        cells.iter().map(entry).collect()
    }

    fn record(
        &self,
        key: BlockKey,
        page: ContentHash,
        block: &Block,
        rebuilt: usize,
    ) -> Result<(), WorldError> {
        let bounds = block
            .cells
            .iter()
            .fold(block.cells[0].bounds, |all, it| all.union(it.bounds));
        let entry = WrittenBlock {
            child: Child {
                at: [key.x, key.z],
                page,
                bounds,
            },
            cells: block.cells.len() as u64,
            bytes: block.cells().map(|cell| cell.bytes()).sum(),
        };
        let mut written = self.written();
        written.rebuilt += rebuilt as u64;
        if written.blocks.insert(key, entry).is_some() && !self.has_published {
            let message = format!("block {}, {} was written twice", key.x, key.z);
            return Err(WorldError::Refused(message));
        }
        Ok(())
    }
}
