//! Where a writer puts its files. Dropping it removes those that no revision needs.

use std::{
    fs::{self, File, TryLockError},
    path::Path,
};

use super::{
    disk,
    garbage::{self, Garbage, OldRevisions},
    listing::{BlockCache, Draft, files_of},
    staging::Staging,
};
use crate::{
    ContentHash, FolderStorage, HeldLock, MemoryStorage, Storage, World, WorldError, file_names,
    index::manifest::Manifest, storage::StoredFile,
};

pub(super) enum Target {
    Memory(MemoryStorage),
    Folder {
        storage: FolderStorage,
        staging: Staging,
        cache: BlockCache,
        _lock: HeldLock,
    },
}

/// Keeps writers out of `folder`, but not other collectors.
pub(super) fn lock_shared(folder: &Path) -> Result<HeldLock, WorldError> {
    lock(folder, File::try_lock_shared)
}

fn lock(
    folder: &Path,
    take: fn(&File) -> Result<(), TryLockError>,
) -> Result<HeldLock, WorldError> {
    let failed = |cause| WorldError::io(folder.display(), cause);
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    let lock = options
        .open(folder.join(file_names::LOCK))
        .map_err(failed)?;
    take(&lock).map_err(|error| match error {
        TryLockError::WouldBlock => WorldError::Locked {
            folder: folder.display().to_string(),
        },
        TryLockError::Error(cause) => failed(cause),
    })?;
    Ok(HeldLock(lock))
}

impl Target {
    pub(super) fn folder(folder: &Path) -> Result<Self, WorldError> {
        disk::create_folder(folder)?;
        let lock = lock(folder, |lock| match lock.try_lock() {
            // Only collectors share the lock, and they are worth waiting for.
            Err(TryLockError::WouldBlock) if lock.try_lock_shared().is_ok() => {
                (lock.unlock().and_then(|()| lock.lock())).map_err(TryLockError::Error)
            }
            tried => tried,
        })?;
        let mut target = Self::Folder {
            storage: FolderStorage::new(folder),
            staging: Staging::new(folder)?,
            cache: BlockCache::default(),
            _lock: lock,
        };
        // What an earlier writer left may be what has filled the disk.
        _ = target.collect(None, drop);
        disk::protect_stored_files(folder);
        Ok(target)
    }

    pub(super) fn storage(&self) -> &dyn Storage {
        match self {
            Self::Memory(storage) => storage,
            Self::Folder { storage, .. } => storage,
        }
    }

    pub(super) fn open_world(&self) -> Result<World, WorldError> {
        match self {
            Self::Memory(storage) => World::from_storage(storage.snapshot()),
            Self::Folder { staging, .. } => World::open(staging.folder()),
        }
    }

    pub(super) fn put(&self, file: StoredFile, bytes: Vec<u8>) -> Result<(), WorldError> {
        match self {
            Self::Memory(storage) => storage.insert(file.to_string(), bytes),
            Self::Folder { staging, .. } => staging.put(file, &[&bytes])?,
        }
        Ok(())
    }

    /// As [`Target::put`], but a folder takes the pieces where they lie.
    pub(super) fn put_pieces(&self, file: StoredFile, pieces: &[&[u8]]) -> Result<(), WorldError> {
        match self {
            Self::Memory(_) => self.put(file, pieces.concat()),
            Self::Folder { staging, .. } => staging.put(file, pieces),
        }
    }

    /// Puts a hard link to `original`; or where that is refused, a copy.
    pub(super) fn link(&self, file: StoredFile, original: &Path) -> Result<(), WorldError> {
        if matches!(self, Self::Folder { staging, .. } if staging.link(file, original).is_ok()) {
            return Ok(());
        }
        let bytes = fs::read(original).map_err(|cause| WorldError::io(original.display(), cause));
        self.put(file, bytes?)
    }

    /// A storage that has every file put so far.
    pub(super) fn flush(&mut self) -> Result<Box<dyn Storage>, WorldError> {
        Ok(match self {
            Self::Memory(storage) => Box::new(storage.clone()),
            Self::Folder { staging, .. } => {
                staging.flush()?;
                Box::new(FolderStorage::new(staging.folder()))
            }
        })
    }

    /// Replaces the manifest, once every file put so far is durable, and retires the old one.
    pub(super) fn publish(&mut self, bytes: Vec<u8>) -> Result<(), WorldError> {
        match self {
            Self::Memory(storage) => storage.insert(file_names::MANIFEST, bytes),
            Self::Folder {
                storage, staging, ..
            } => {
                if let Ok((old, hash)) = Manifest::read(storage, file_names::MANIFEST) {
                    // A deploy may have left its copy out, and only through that are its files found.
                    let copy = StoredFile::Revision(hash);
                    if storage.length(&copy.to_string()).is_err() {
                        staging.put(copy, &[&old.encode().0])?;
                        staging.flush()?;
                    }
                }
                // First, so that no kill leaves it replaced but not retired. Being current protects it.
                let old = Manifest::peek_hash(storage);
                old.inspect(|&it| garbage::retire(staging.folder(), it));
                staging.finish_with(file_names::MANIFEST, &bytes)?;
            }
        }
        Ok(())
    }

    /// Retires every revision in the folder, whoever put it there.
    pub(super) fn retire_all(&self) {
        if let Self::Folder { staging, .. } = self {
            let retire = |revision: ContentHash| garbage::retire(staging.folder(), revision);
            garbage::revisions(staging.folder())
                .into_iter()
                .for_each(retire);
        }
    }

    /// Removes what neither a revision in use nor the `draft` needs, and tells `removed` of each file.
    /// Returns false if some files have to wait, as for a reader.
    pub(super) fn collect(
        &mut self,
        draft: Option<&Draft>,
        mut removed: impl FnMut(StoredFile),
    ) -> Result<bool, WorldError> {
        let Self::Folder { staging, cache, .. } = self else {
            return self.collect_in_memory(draft, removed);
        };
        if draft.is_some() {
            staging.wait()?;
        }
        let (old, written) = (OldRevisions::of(staging.folder()), staging.written());
        if old.unused.is_empty() && written.is_empty() {
            return Ok(!old.has_held);
        }
        let none = Draft::default();
        let garbage = Garbage::find(
            staging.folder(),
            &old,
            written,
            draft.unwrap_or(&none),
            cache,
        )?;
        let is_done = garbage.remove(&mut removed);
        if is_done && draft.is_none() {
            staging.forget_written();
        }
        Ok(is_done && !old.has_held)
    }

    /// Readers hold snapshots, so nothing has to wait for them.
    fn collect_in_memory(
        &self,
        draft: Option<&Draft>,
        mut removed: impl FnMut(StoredFile),
    ) -> Result<bool, WorldError> {
        let (Self::Memory(storage), None) = (self, draft) else {
            return Ok(false);
        };
        let live = match self.open_world() {
            Err(WorldError::NotAWorld { .. }) => Default::default(),
            world => files_of(&world?)?,
        };
        storage.lock().retain(|name, _| {
            let unused = StoredFile::parse(name).filter(|file| !live.contains(file));
            unused.map(&mut removed).is_none()
        });
        Ok(true)
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        if let Self::Folder { staging, .. } = self {
            staging.stop();
        }
        if let Err(error) = self.collect(None, drop) {
            tracing::warn!(%error, "old files were not removed; the next bake will try again");
        }
    }
}
