//! Keeps costly results on disk under the hash of their inputs, so that no bake works them out twice.
//!
//! The cache never fails a bake, and never changes its bytes: an entry that is missing, damaged or
//! cannot be written is only worked out again. Any number of bakes may use one folder at once.

mod claim;
mod encoding;
mod folder;
mod quota;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use openacre_worldpart::ContentHash;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use encoding::{Cached, Decoder, Encoder};

use crate::fingerprint::Fingerprint;
use crate::inputs::Output;
use crate::settings::BakeSettings;
use crate::source::WorldSource;
use folder::{EntryName, Writable};

/// Raise this whenever the same inputs would give any kind of entry other bytes. Each release has
/// entries of its own anyway.
const VERSION: u32 = 1;

/// Where a bake keeps its cache.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheLocation {
    /// The folder [`Cache::FOLDER_NAME`] beside the world file, which all its bakes, shards and servers
    /// then share. It is in the output if that cannot be written, or the world is described in code.
    /// A bake into memory has none.
    #[default]
    Auto,
    /// This folder, which is made if need be. Several worlds may share it.
    Folder(PathBuf),
    /// Nothing is read or kept.
    Off,
}

/// How much a bake took from its cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheUse {
    /// Results that were found there.
    pub reused: u64,
    /// Results that were worked out, and offered to it.
    pub made: u64,
}

/// One bake's handle on its cache. Clones share it, and the default keeps nothing.
///
/// An entry is named by a `kind`, which is a plain word, and a `key`, which must cover all that its
/// bytes depend on.
#[derive(Clone, Default)]
pub struct Cache(Option<Arc<Shared>>);

struct Shared {
    /// All are read, and the first that can be is written.
    folders: Vec<PathBuf>,
    /// The entries, if there is no folder.
    memory: Mutex<FxHashMap<ContentHash, Vec<u8>>>,
    limit: u64,
    /// Opened by the first write, so that a bake with nothing to keep makes no folder.
    writable: OnceLock<Option<Writable>>,
    /// A forced bake trusts only the entries that it has written itself.
    trusted: Option<Mutex<FxHashSet<ContentHash>>>,
    reused: AtomicU64,
    made: AtomicU64,
}

impl Cache {
    /// The name of the folder, unless the settings give another.
    pub const FOLDER_NAME: &str = ".openacre-cache";
    /// The most bytes that it takes, unless the settings give another limit.
    pub const DEFAULT_LIMIT: u64 = 4 << 30;

    /// The cache that `settings` ask for. `output` is `None` for work that writes no world.
    pub fn of(source: &WorldSource, settings: &BakeSettings, output: Option<Output<'_>>) -> Self {
        let beside_world = source.path().and_then(Path::parent);
        let homes = match output {
            Some(Output::Folder(output)) => [beside_world, Some(output)],
            Some(Output::Memory(_)) => [None, None],
            None => [beside_world, None],
        };
        Self::with_homes(homes.into_iter().flatten(), settings)
    }

    /// For work that has no world file, and so has a cache only if the settings name one.
    pub(crate) fn named_by(settings: &BakeSettings) -> Self {
        Self::with_homes(std::iter::empty(), settings)
    }

    fn with_homes<'a>(homes: impl Iterator<Item = &'a Path>, settings: &BakeSettings) -> Self {
        let folders = match &settings.cache {
            CacheLocation::Auto => homes.map(|it| it.join(Self::FOLDER_NAME)).collect(),
            CacheLocation::Folder(folder) => vec![folder.clone()],
            CacheLocation::Off => Vec::new(),
        };
        let limit = settings.cache_limit.unwrap_or(Self::DEFAULT_LIMIT);
        Self::in_folders(folders, limit, settings.force)
    }

    fn in_folders(folders: Vec<PathBuf>, limit: u64, is_forced: bool) -> Self {
        Self((!folders.is_empty()).then(|| Shared::new(folders, limit, is_forced)))
    }

    /// Keeps every result until it is dropped. It is for [`WorldState::prepare_cells`](crate::WorldState::prepare_cells).
    pub fn in_memory() -> Self {
        Self(Some(Shared::new(Vec::new(), u64::MAX, false)))
    }

    /// Whether it keeps anything, and so whether a key is worth working out.
    pub(crate) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// Whether a result of this length would be kept, and not push out too much else.
    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        (self.0.as_ref()).is_some_and(|it| bytes as u64 <= it.limit / 4)
    }

    pub(crate) fn usage(&self) -> CacheUse {
        self.0.as_ref().map_or(CacheUse::default(), |it| CacheUse {
            reused: it.reused.load(Relaxed),
            made: it.made.load(Relaxed),
        })
    }

    /// What a bake should say if it had something to keep, and could not.
    pub(crate) fn warning(&self) -> Option<String> {
        let shared = self.0.as_ref()?;
        shared.writable.get()?.is_none().then(|| {
            let folder = shared.folders[0].display();
            format!("{folder}: the cache cannot be written, so the next bake will repeat this work")
        })
    }

    /// The entry's bytes, if they are there and whole. Even one that was just put may be gone.
    pub(crate) fn get(&self, kind: &'static str, key: ContentHash) -> Option<Vec<u8>> {
        let (shared, name) = (self.0.as_ref()?, name_of(kind, key));
        if let Some(trusted) = &shared.trusted {
            let trusted = trusted.lock().unwrap_or_else(PoisonError::into_inner);
            trusted.get(&name.hash)?;
        }
        let on_disk = (shared.folders.iter()).find_map(|it| folder::read(it, name, shared.limit));
        let bytes = on_disk.or_else(|| shared.memory().get(&name.hash).cloned())?;
        shared.reused.fetch_add(1, Relaxed);
        Some(bytes)
    }

    /// Keeps `bytes`, if they can be written and fit within the limit.
    pub(crate) fn put(&self, kind: &'static str, key: ContentHash, bytes: &[u8]) {
        let Some(shared) = &self.0 else { return };
        let name = name_of(kind, key);
        shared.made.fetch_add(1, Relaxed);
        if shared.folders.is_empty() {
            shared.memory().insert(name.hash, bytes.to_vec());
        }
        match shared.writable().map(|it| it.write(name, bytes)) {
            Some(Ok(())) => {
                if let Some(trusted) = &shared.trusted {
                    let mut trusted = trusted.lock().unwrap_or_else(PoisonError::into_inner);
                    trusted.insert(name.hash);
                }
            }
            Some(Err(error)) => tracing::debug!(%error, kind, "a result was not cached"),
            None => {}
        }
    }

    /// The cached value, or else what `make` gives, which is then kept. A failure is not kept.
    ///
    /// If another bake is making the same entry, this waits for it. `make` may use rayon, and the cache.
    pub(crate) fn get_or_make<T: Cached, E>(
        &self,
        kind: &'static str,
        key: ContentHash,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(shared) = &self.0 else { return make() };
        if let Some(found) = self.load(kind, key) {
            return Ok(found);
        }
        let _claim = (shared.writable()).and_then(|it| it.claim(name_of(kind, key)));
        self.get_or_make_alone(kind, key, make)
    }

    /// As [`Cache::get_or_make`], but never waits. It is for quick work that no other shard does.
    pub(crate) fn get_or_make_alone<T: Cached, E>(
        &self,
        kind: &'static str,
        key: ContentHash,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if let Some(found) = self.load(kind, key) {
            return Ok(found);
        }
        let made = make()?;
        self.store(kind, key, &made);
        Ok(made)
    }

    /// As [`Cache::get`], for a value.
    pub(crate) fn load<T: Cached>(&self, kind: &'static str, key: ContentHash) -> Option<T> {
        encoding::decode(&self.get(kind, key)?)
    }

    /// As [`Cache::put`], for a value.
    pub(crate) fn store(&self, kind: &'static str, key: ContentHash, value: &impl Cached) {
        if self.is_on() {
            self.put(kind, key, &encoding::encode(value));
        }
    }
}

impl Shared {
    fn new(folders: Vec<PathBuf>, limit: u64, is_forced: bool) -> Arc<Self> {
        Arc::new(Self {
            folders,
            memory: Mutex::default(),
            limit,
            writable: OnceLock::new(),
            trusted: is_forced.then(Mutex::default),
            reused: AtomicU64::new(0),
            made: AtomicU64::new(0),
        })
    }

    fn memory(&self) -> MutexGuard<'_, FxHashMap<ContentHash, Vec<u8>>> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn writable(&self) -> Option<&Writable> {
        let open = || (self.folders.iter()).find_map(|it| Writable::open(it, self.limit).ok());
        self.writable.get_or_init(open).as_ref()
    }
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let folders = self.0.iter().flat_map(|it| &it.folders);
        f.debug_list().entries(folders).finish()
    }
}

fn name_of(kind: &'static str, key: ContentHash) -> EntryName {
    let mut print = Fingerprint::new();
    print.text(env!("CARGO_PKG_VERSION")).value(VERSION);
    let hash = print.text(kind).value(key).finish();
    EntryName { kind, hash }
}
