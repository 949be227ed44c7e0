//! Tells whether all of a revision's files have arrived, without reading its cells.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::{
    BlockId, ContentHash, FormatError, World, WorldError,
    index::directory,
    storage::{StoredFile, describe},
};

/// Checks one revision of a world after another, each time only where it differs from the last.
#[derive(Debug, Default)]
pub struct Completeness {
    folder: Option<PathBuf>,
    /// The pages of the last revision that was accepted.
    accepted: FxHashSet<ContentHash>,
}

impl Completeness {
    /// Reads the index, and sees that each pack and asset is there with its whole length. If so, the
    /// revision is accepted.
    ///
    /// # Errors
    /// Names the first file that is missing, short or damaged.
    pub fn check(&mut self, world: &World) -> Result<(), WorldError> {
        let storage = world.storage();
        if self.folder.as_deref() != storage.folder() {
            self.accepted.clear();
        }
        let is_new = |page: &ContentHash| !self.accepted.contains(page);
        let mut assets = FxHashSet::default();
        let blocks = world.blocks()?;
        for &id in blocks.iter().filter(|id| is_new(&id.0)) {
            for (file, length) in world.block(id)?.files() {
                if !matches!(file, StoredFile::Asset(_)) || assets.insert(file) {
                    check_length(world, file, length)?;
                }
            }
        }
        if let Some(root) = world.manifest().entities.filter(is_new) {
            for bucket in directory::buckets(storage, root)? {
                directory::listings(storage, bucket)?;
            }
        }
        self.accept_blocks(world, &blocks);
        Ok(())
    }

    /// Takes a revision as it is, so that a later one is not blamed for the gaps that they share.
    pub fn accept(&mut self, world: &World) {
        self.accept_blocks(world, &world.blocks().unwrap_or_default());
    }

    fn accept_blocks(&mut self, world: &World, blocks: &[BlockId]) {
        self.accepted = blocks.iter().map(|id| id.0).collect();
        self.accepted.extend(world.manifest().entities);
        self.folder = world.storage().folder().map(Path::to_owned);
    }
}

fn check_length(world: &World, file: StoredFile, length: u64) -> Result<(), WorldError> {
    let (storage, name) = (world.storage(), file.to_string());
    match storage.length(&name) {
        Ok(found) if found >= length => Ok(()),
        Ok(found) => Err(WorldError::Damaged {
            file: describe(storage, &name),
            offset: found,
            cause: FormatError::malformed("the file was cut short"),
        }),
        Err(cause) => Err(WorldError::io(describe(storage, &name), cause)),
    }
}
