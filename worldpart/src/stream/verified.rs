//! What has passed its checksum, for as long as its file looks the same.

use std::time::SystemTime;

use rustc_hash::FxHashMap;

use super::{Compression, Delivery, readers::Job};
use crate::{BlockId, ContentHash, Extent, Storage, storage::StoredFile};

/// Past this, the record of verified assets starts again, which only costs a second check.
const MAX_ASSETS: usize = 1 << 17;

/// Cells are forgotten with their block of the index.
#[derive(Default)]
pub(super) struct Verified {
    blocks: FxHashMap<BlockId, Vec<File>>,
    assets: FxHashMap<ContentHash, File>,
    /// A file is looked at once in a planning pass.
    pub(super) pass: u64,
}

struct File {
    name: StoredFile,
    /// Its length and when it was last written; `None` if it is missing, or in no folder.
    stamp: Option<(u64, Option<SystemTime>)>,
    checked_in_pass: u64,
    /// For each cell of the block, or for the one asset.
    is_intact: Vec<bool>,
}

impl File {
    fn new(name: StoredFile) -> Self {
        Self {
            name,
            stamp: None,
            checked_in_pass: u64::MAX,
            is_intact: Vec::new(),
        }
    }

    fn check_stamp(&mut self, extent: &Extent, storage: &dyn Storage) {
        let Some(folder) = storage.folder() else {
            return;
        };
        let metadata = folder.join(extent.file()).metadata().ok();
        let stamp = metadata.map(|it| (it.len(), it.modified().ok()));
        let before = std::mem::replace(&mut self.stamp, stamp);
        if before != stamp || stamp.is_none() {
            self.is_intact.clear();
            if before.is_some() || stamp.is_none() {
                storage.forget(&extent.file());
            }
        }
    }
}

impl Verified {
    fn file(&mut self, job: &Job) -> (&mut File, usize) {
        let name = job.extent.file;
        let Some((block, number)) = job.cell else {
            if self.assets.len() >= MAX_ASSETS {
                self.assets.clear();
            }
            let asset = self.assets.entry(job.extent.hash);
            return (asset.or_insert_with(|| File::new(name)), 0);
        };
        let packs = self.blocks.entry(block).or_default();
        let index = packs.iter().position(|pack| pack.name == name);
        let index = index.unwrap_or_else(|| {
            packs.reserve_exact(1);
            packs.push(File::new(name));
            packs.len() - 1
        });
        (&mut packs[index], number)
    }

    /// Only for a part of a block that the scheduler holds.
    pub(super) fn has(&mut self, job: &Job, storage: &dyn Storage) -> bool {
        if job.delivery == Delivery::Copied || job.compression == Compression::Decoded {
            return false;
        }
        let pass = self.pass;
        let (file, number) = self.file(job);
        if std::mem::replace(&mut file.checked_in_pass, pass) != pass {
            file.check_stamp(&job.extent, storage);
        }
        file.is_intact.get(number) == Some(&true)
    }

    /// As [`Verified::has`], but a no is given without a look at the file. That must have its look
    /// before it is read.
    pub(super) fn still_has(&mut self, job: &Job, storage: &dyn Storage) -> bool {
        let (file, number) = self.file(job);
        file.is_intact.get(number) == Some(&true) && self.has(job, storage)
    }

    pub(super) fn knows_block_of(&self, job: &Job) -> bool {
        (job.cell).is_none_or(|(block, _)| self.blocks.contains_key(&block))
    }

    pub(super) fn set(&mut self, job: &Job, is_intact: bool) {
        if self.knows_block_of(job) {
            let (file, number) = self.file(job);
            file.is_intact
                .resize(file.is_intact.len().max(number + 1), false);
            file.is_intact[number] = is_intact;
        }
    }

    pub(super) fn forget_block(&mut self, id: BlockId) {
        self.blocks.remove(&id);
    }
}
