//! Looks after a folder that others bake or deploy into, for a program that serves it.

use std::{
    fs::{self, Metadata},
    io::Write,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::{
    disk,
    garbage::{self, Garbage, OldRevisions},
    listing::{BlockCache, Draft},
    target,
};
use crate::{ContentHash, World, WorldError, storage::StoredFile};

/// A deploy is taken to be under way until this long after its last file came.
const DEPLOY_TIMEOUT: Duration = Duration::from_secs(600);

/// Removes the files of old revisions from a folder that is being served. It does nothing if the
/// folder is read-only.
pub struct Collector {
    folder: PathBuf,
    cache: BlockCache,
}

impl Collector {
    /// Touches nothing yet.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            cache: BlockCache::default(),
        }
    }

    /// As [`World::open`], but first restores the revision's copy of the manifest, which a deploy may
    /// have left out. Without it, the revision could be neither held nor retired.
    ///
    /// # Errors
    /// As [`World::open`].
    pub fn open(&self) -> Result<World, WorldError> {
        let world = World::open(&self.folder)?;
        let copy = self
            .folder
            .join(StoredFile::Revision(world.hash()).to_string());
        let (bytes, _) = world.manifest().encode();
        if fs::read(&copy).is_ok_and(|found| found == bytes) {
            return Ok(world);
        }
        // In place, because readers lock that very file. One that is left short is written again.
        let write = || {
            fs::create_dir_all(copy.parent().unwrap_or(&self.folder))?;
            let mut options = fs::File::options();
            let mut file = options
                .write(true)
                .create(true)
                .truncate(false)
                .open(&copy)?;
            file.write_all(&bytes)?;
            file.set_len(bytes.len() as u64)
        };
        if write().is_err() {
            return Ok(world);
        }
        drop(world);
        World::open(&self.folder)
    }

    /// Makes the folder's packs, assets and pages read-only, as a bake leaves them, so that a copy over
    /// them cannot cut short what a game has mapped.
    pub fn protect(&self) {
        disk::protect_stored_files(&self.folder);
    }

    /// Notes that the folder's manifest no longer names this revision, so that its files may go.
    pub fn retire(&self, revision: ContentHash) {
        garbage::retire(&self.folder, revision);
    }

    /// Removes the files of the retired revisions that no open [`World`] holds. Returns false if it is
    /// worth trying again: a writer has the folder, or a deploy is being copied in.
    pub fn collect(&mut self) -> bool {
        let _span = tracing::debug_span!("collect").entered();
        if OldRevisions::of(&self.folder).unused.is_empty() {
            return true;
        }
        let _lock = match target::lock_shared(&self.folder) {
            Ok(lock) => lock,
            Err(error) => return !matches!(error, WorldError::Locked { .. }),
        };
        let (old, draft) = (OldRevisions::of(&self.folder), Draft::default());
        match Garbage::find(&self.folder, &old, Vec::new(), &draft, &mut self.cache) {
            // A deploy skips the files that are there already, and those may be among the garbage.
            Ok(garbage) if is_deploying(&self.folder, &garbage) => false,
            Ok(garbage) => garbage.remove(drop),
            Err(error) => {
                tracing::debug!(%error, "old files were not removed yet");
                false
            }
        }
    }
}

/// Whether files that no revision lists have come lately; also under other names, as `rsync` gives them
/// until they are whole.
fn is_deploying(folder: &Path, garbage: &Garbage<'_>) -> bool {
    let unlisted = |kind: fn(ContentHash) -> StoredFile| {
        let name = kind(ContentHash::default()).parts().0;
        let entries = fs::read_dir(folder.join(name))
            .into_iter()
            .flatten()
            .flatten();
        entries.filter(move |entry| {
            let file = StoredFile::parse(&format!("{name}/{}", entry.file_name().display()));
            file.is_none_or(|it| !garbage.listing.files.contains(&it))
        })
    };
    let kinds = [StoredFile::Pack, StoredFile::Asset, StoredFile::Page];
    let entries = kinds.into_iter().flat_map(unlisted);
    let mut arrivals = entries.filter_map(|entry| arrival(&entry.metadata().ok()?));
    arrivals.any(|time| time.elapsed().unwrap_or_default() < DEPLOY_TIMEOUT)
}

/// When a file came to this folder. A copy may keep the time of its last change, but not this.
fn arrival(file: &Metadata) -> Option<SystemTime> {
    #[cfg(unix)]
    return (std::os::unix::fs::MetadataExt::ctime(file).try_into().ok())
        .map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
    #[cfg(not(unix))]
    file.created().ok()
}

impl std::fmt::Debug for Collector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Collector").field(&self.folder).finish()
    }
}
