//! Removes the files of retired revisions, and those that a writer left. Any other file stays: it may
//! belong to a deploy whose manifest has not come yet.
//!
//! A revision is retired by whoever sees it replaced, with an empty file beside its copy of the manifest.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use super::listing::{BlockCache, Draft, Gaps, Listing, is_gap};
use crate::{
    ContentHash, FolderStorage, HeldLock, World, WorldError, index::manifest::Manifest,
    storage::StoredFile,
};

const RETIRED: &str = "retired";

fn copy_path(folder: &Path, revision: ContentHash) -> PathBuf {
    folder.join(StoredFile::Revision(revision).to_string())
}

fn marker_path(folder: &Path, revision: ContentHash) -> PathBuf {
    copy_path(folder, revision).with_extension(RETIRED)
}

/// Lets later collections remove a revision's files, once it is neither current nor open.
pub(super) fn retire(folder: &Path, revision: ContentHash) {
    if copy_path(folder, revision).exists()
        && let Err(error) = File::create(marker_path(folder, revision))
    {
        tracing::debug!(%error, %revision, "a revision was not retired, so its files stay");
    }
}

/// The revisions that have a copy of their manifest in `folder`.
pub(super) fn revisions(folder: &Path) -> Vec<ContentHash> {
    let hash = |file| match file {
        StoredFile::Revision(hash) => Some(hash),
        _ => None,
    };
    let copies = stored_files(folder, StoredFile::Revision);
    copies.filter_map(|(file, _)| hash(file)).collect()
}

/// The files of one kind in `folder`. One with any other sort of name is the user's.
pub(super) fn stored_files(
    folder: &Path,
    kind: fn(ContentHash) -> StoredFile,
) -> impl Iterator<Item = (StoredFile, fs::DirEntry)> + use<> {
    let name = kind(ContentHash::default()).parts().0;
    let entries = fs::read_dir(folder.join(name)).into_iter().flatten();
    entries.flatten().filter_map(move |entry| {
        let file = StoredFile::parse(&format!("{name}/{}", entry.file_name().display()))?;
        Some((file, entry))
    })
}

/// Keeps readers out of a revision, unless one has it open.
fn lock(folder: &Path, revision: ContentHash) -> Option<HeldLock> {
    // NFS grants an exclusive lock only on a file that is open for writing.
    let mut options = File::options();
    let file = (options.read(true).write(true)).open(copy_path(folder, revision));
    file.ok().filter(|it| it.try_lock().is_ok()).map(HeldLock)
}

/// The revisions of a folder other than the current one.
pub(super) struct OldRevisions {
    /// Retired, and open in no reader.
    pub(super) unused: Vec<ContentHash>,
    /// Open in some reader, or never seen to be current.
    kept: Vec<ContentHash>,
    /// Whether any of `kept` is retired, and so only waits for a reader.
    pub(super) has_held: bool,
}

impl OldRevisions {
    pub(super) fn of(folder: &Path) -> Self {
        let current = Manifest::peek_hash(&FolderStorage::new(folder));
        let mut old = Self {
            unused: Vec::new(),
            kept: Vec::new(),
            has_held: false,
        };
        for revision in revisions(folder) {
            let is_retired = marker_path(folder, revision).exists();
            if Some(revision) == current {
                // It has come back.
                _ = is_retired.then(|| fs::remove_file(marker_path(folder, revision)));
            } else if is_retired && lock(folder, revision).is_some() {
                old.unused.push(revision);
            } else {
                old.kept.push(revision);
                old.has_held |= is_retired;
            }
        }
        old
    }
}

/// What a collection is about to remove.
pub(super) struct Garbage<'a> {
    folder: &'a Path,
    current: Option<ContentHash>,
    /// Each unused revision, with its files that nothing else needs, each after the page that names it.
    revisions: Vec<(ContentHash, Vec<StoredFile>)>,
    leftovers: Vec<StoredFile>,
    /// The files of every revision in the folder.
    pub(super) listing: Listing<'a>,
}

impl<'a> Garbage<'a> {
    /// `written` is what a writer has put into the folder. The caller holds the folder's lock.
    pub(super) fn find(
        folder: &'a Path,
        old: &OldRevisions,
        mut written: Vec<StoredFile>,
        draft: &Draft,
        cache: &'a mut BlockCache,
    ) -> Result<Self, WorldError> {
        let mut listing = Listing::new(cache);
        let current = match World::open(folder) {
            Err(WorldError::NotAWorld { .. }) => None,
            world => Some(world?),
        };
        if let Some(world) = &current {
            listing.add(world, Gaps::Fail)?;
            listing.add_draft(world, draft)?;
        }
        let add = |listing: &mut Listing<'_>, revision| {
            let (storage, copy) = (FolderStorage::new(folder), StoredFile::Revision(revision));
            match World::from_manifest_file(Box::new(storage), &copy.to_string()) {
                Err(error) if is_gap(&error) => Ok(vec![copy]),
                world => listing.add(&world?, Gaps::Skip),
            }
        };
        // A revision that this writer stored and never published is one of its leftovers.
        let is_own = |it: &&ContentHash| {
            written.contains(&StoredFile::Revision(**it)) && lock(folder, **it).is_some()
        };
        for &revision in old.kept.iter().filter(|it| !is_own(it)) {
            add(&mut listing, revision)?;
        }
        listing.trim_cache();
        let unused = old.unused.iter();
        let revisions = unused.map(|&revision| Ok((revision, add(&mut listing, revision)?)));
        let revisions = revisions.collect::<Result<_, WorldError>>()?;
        written.retain(|file| !listing.files.contains(file));
        Ok(Self {
            folder,
            current: current.map(|world| world.hash()),
            revisions,
            leftovers: written,
            listing,
        })
    }

    /// Tells `removed` of each file that goes. Returns whether all went: Windows keeps a file that
    /// someone has mapped.
    pub(super) fn remove(self, mut removed: impl FnMut(StoredFile)) -> bool {
        let folder = self.folder;
        let mut remove = |&file: &StoredFile| {
            let result = fs::remove_file(folder.join(file.to_string()));
            let is_gone = result
                .err()
                .is_none_or(|it| it.kind() == io::ErrorKind::NotFound);
            is_gone.then(|| removed(file)).is_some()
        };
        // A deploy takes no lock, and may have brought back an old revision meanwhile.
        if Manifest::peek_hash(&FolderStorage::new(folder)) != self.current {
            return false;
        }
        let mut is_done = self.leftovers.iter().filter(|it| !remove(it)).count() == 0;
        for (revision, files) in &self.revisions {
            let Some(_lock) = lock(folder, *revision) else {
                // It is in use again, and may share files with those that follow.
                return false;
            };
            // What is left after a failure or a kill can still be found from the copy, which goes last.
            if files.iter().rev().all(&mut remove) {
                _ = fs::remove_file(marker_path(folder, *revision));
            } else {
                is_done = false;
            }
        }
        is_done
    }
}
