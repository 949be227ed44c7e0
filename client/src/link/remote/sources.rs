//! Finds the cells and assets that a client has already: in memory, installed, or in its cache.
//!
//! All give the same bytes: decoded, and with only the client's channels.

use std::{io, path::Path};

use openacre_protocol::{ErrorCode, Fault};
use openacre_worldpart::{Blob, Channels, ContentHash, WeakBlob};
use rustc_hash::FxHashMap;

use super::{
    cache::{Cache, Name},
    installed::Installed,
};
use crate::{Delivery, Settings};

/// The bytes of a cell or an asset, and its hash.
pub(super) type Revision = (ContentHash, Blob);

pub(super) struct Sources {
    channels: Channels,
    /// What the game was given, which it may still hold.
    given: FxHashMap<ContentHash, WeakBlob>,
    /// Of those, the latest revision of each cell.
    revisions: FxHashMap<String, ContentHash>,
    /// And the finer levels, by their asset and their number.
    levels: FxHashMap<(ContentHash, u32), ContentHash>,
    /// The length of `given` at which it is next cleared of what the game has dropped.
    next_sweep: usize,
    installed: Option<Installed>,
    cache: Option<Cache>,
    has_cache_failed: bool,
}

impl Sources {
    pub(super) fn open(settings: &Settings) -> io::Result<Self> {
        let is_mapped = settings.delivery != Delivery::Copied;
        let installed = |folder| Installed::open(folder, is_mapped).map_err(io::Error::other);
        let cache = |folder| {
            let cache = Cache::new(folder, settings.cache_bytes, is_mapped);
            cache.map_err(|cause| io::Error::new(cause.kind(), cache_problem(folder, &cause)))
        };
        Ok(Self {
            channels: settings.channels,
            given: FxHashMap::default(),
            revisions: FxHashMap::default(),
            levels: FxHashMap::default(),
            next_sweep: 0,
            installed: settings.installed.as_deref().map(installed).transpose()?,
            cache: settings.cache.as_deref().map(cache).transpose()?,
            has_cache_failed: false,
        })
    }

    /// Reads what other games have cached meanwhile, and returns all that this one holds.
    pub(super) fn begin_session(&mut self) -> Vec<Blob> {
        // A folder that cannot be listed is reported when it is first written to.
        _ = self.cache.as_mut().map(|it| it.trim(0));
        self.given.values().filter_map(WeakBlob::upgrade).collect()
    }

    pub(super) fn held(&self, hash: ContentHash) -> Option<Blob> {
        self.given.get(&hash)?.upgrade()
    }

    /// A revision of the cell with this id, or with no id an asset.
    pub(super) fn find(&self, cell: Option<&str>, hash: ContentHash) -> Option<Blob> {
        let installed = || {
            let installed = self.installed.as_ref()?;
            let Some(id) = cell else {
                return installed.asset(hash);
            };
            let extent = installed.find_cell(id).filter(|it| it.hash() == hash)?;
            installed.cell(extent, self.channels)
        };
        let cached = || {
            self.cache
                .as_ref()?
                .get(Name::new(cell, self.channels, hash))
        };
        self.held(hash).or_else(installed).or_else(cached)
    }

    pub(super) fn find_asset(&self, hash: ContentHash) -> Option<Revision> {
        Some((hash, self.find(None, hash)?))
    }

    /// The newest revision at hand of a cell whose revision `wanted` is not.
    pub(super) fn other_revision(&self, id: &str, wanted: ContentHash) -> Option<Revision> {
        let name = Name::new(Some(id), self.channels, wanted);
        let cached = self.cache.as_ref().and_then(|it| it.other_revision(name));
        let installed = self.installed.as_ref().and_then(|it| it.find_cell(id));
        let hashes = [
            self.revisions.get(id).copied(),
            cached.map(|it| it.hash),
            installed.map(|it| it.hash()),
        ];
        let mut others = hashes.into_iter().flatten().filter(|&it| it != wanted);
        others.find_map(|hash| Some((hash, self.find(Some(id), hash)?)))
    }

    /// The hash of one of an asset's finer levels.
    pub(super) fn level(&self, asset: ContentHash, level: u32) -> Option<ContentHash> {
        let given = self.levels.get(&(asset, level)).copied();
        given.or_else(|| self.installed.as_ref()?.level(asset, level))
    }

    pub(super) fn note_cell(&mut self, id: &str, hash: ContentHash, bytes: &Blob) {
        self.note_asset(None, hash, bytes);
        self.revisions.insert(id.to_owned(), hash);
    }

    pub(super) fn note_asset(
        &mut self,
        level: Option<(ContentHash, u32)>,
        hash: ContentHash,
        bytes: &Blob,
    ) {
        if self.given.len() >= self.next_sweep {
            self.given.retain(|_, it| it.upgrade().is_some());
            self.revisions.retain(|_, it| self.given.contains_key(it));
            self.levels.retain(|_, it| self.given.contains_key(it));
            self.next_sweep = 2 * self.given.len() + 256;
        }
        self.given.insert(hash, bytes.downgrade());
        self.levels.extend(level.zip(Some(hash)));
    }

    /// Caches a download, in place of the revision that it `replaces`. Only the first failure is reported.
    pub(super) fn keep(
        &mut self,
        cell: Option<&str>,
        (hash, bytes): &Revision,
        replaces: Option<ContentHash>,
    ) -> Result<(), Fault> {
        let Some(cache) = &mut self.cache else {
            return Ok(());
        };
        let name = |hash| Name::new(cell, self.channels, hash);
        match cache.put(name(*hash), bytes) {
            Ok(()) => replaces.into_iter().for_each(|it| cache.remove(name(it))),
            Err(cause) if !std::mem::replace(&mut self.has_cache_failed, true) => {
                let code = match cause.kind() {
                    io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                        ErrorCode::DiskFull
                    }
                    _ => ErrorCode::Io,
                };
                return Err(Fault::new(code, cache_problem(cache.folder(), &cause)));
            }
            Err(_) => {}
        }
        Ok(())
    }
}

fn cache_problem(folder: &Path, cause: &io::Error) -> String {
    format!("{}: the cache cannot be written: {cause}", folder.display())
}
