//! Where a writer puts its files. Dropping it removes whatever no revision needs.

use std::{
    fs::{File, TryLockError},
    path::Path,
};

use super::{
    garbage,
    staging::{self, Staging},
};
use crate::{
    FolderStorage, HeldLock, MemoryStorage, Storage, World, WorldError, index::manifest,
    storage::StoredFile,
};

const LOCK_FILE: &str = "openacre.lock";

pub(super) enum Target {
    Memory(MemoryStorage),
    Folder {
        storage: FolderStorage,
        staging: Staging,
        _lock: HeldLock,
    },
}

impl Target {
    pub(super) fn folder(folder: &Path) -> Result<Self, WorldError> {
        Self::locked(folder, |lock| match lock.try_lock() {
            // Only collectors share the lock, and they are worth waiting for.
            Err(TryLockError::WouldBlock) if lock.try_lock_shared().is_ok() => {
                (lock.unlock().and_then(|()| lock.lock())).map_err(TryLockError::Error)
            }
            tried => tried,
        })
    }

    /// A target that is only to be dropped.
    pub(super) fn collector(folder: &Path) -> Result<Self, WorldError> {
        Self::locked(folder, File::try_lock_shared)
    }

    fn locked(
        folder: &Path,
        take: fn(&File) -> Result<(), TryLockError>,
    ) -> Result<Self, WorldError> {
        let failed = |cause| WorldError::io(folder.display(), cause);
        staging::create_folder(folder)?;
        let lock = (File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false))
        .open(folder.join(LOCK_FILE))
        .map_err(failed)?;
        take(&lock).map_err(|error| match error {
            TryLockError::WouldBlock => WorldError::Locked {
                folder: folder.display().to_string(),
            },
            TryLockError::Error(cause) => failed(cause),
        })?;
        let lock = HeldLock(lock);
        Ok(Self::Folder {
            storage: FolderStorage::new(folder),
            staging: Staging::new(folder)?,
            _lock: lock,
        })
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
            Self::Folder { staging, .. } => staging.put(&file.to_string(), &[&bytes])?,
        }
        Ok(())
    }

    /// As [`Target::put`], but a folder takes the pieces where they lie.
    pub(super) fn put_pieces(&self, file: StoredFile, pieces: &[&[u8]]) -> Result<(), WorldError> {
        match self {
            Self::Memory(_) => self.put(file, pieces.concat()),
            Self::Folder { staging, .. } => staging.put(&file.to_string(), pieces),
        }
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

    /// Replaces the manifest, once every file put so far is durable.
    pub(super) fn publish(&mut self, bytes: Vec<u8>) -> Result<(), WorldError> {
        match self {
            Self::Memory(storage) => storage.insert(manifest::FILE, bytes),
            Self::Folder { staging, .. } => staging.finish_with(manifest::FILE, &bytes)?,
        }
        Ok(())
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        if let Self::Folder { staging, .. } = self {
            staging.stop();
        }
        self.collect();
    }
}

impl Target {
    pub(super) fn collect(&self) {
        let collected = garbage::files_of(self.open_world()).and_then(|live| match self {
            Self::Memory(storage) => {
                storage.lock().retain(|name, _| {
                    StoredFile::parse(name).is_none_or(|file| live.contains(&file))
                });
                Ok(())
            }
            Self::Folder { staging, .. } => garbage::collect(staging.folder(), live),
        });
        if let Err(error) = collected {
            tracing::warn!(%error, "old files were not removed; the next bake will try again");
        }
    }
}
