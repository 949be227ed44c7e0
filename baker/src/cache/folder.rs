//! The files of a cache: `KIND/HASH.entry`, which holds the bytes and then their checksum.
//!
//! An entry is written under another name and then renamed, so no reader sees half of one. Nothing is
//! synced: what a power cut tears fails its checksum.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use openacre_worldpart::ContentHash;

use super::claim::Claim;
use super::quota::Quota;

pub(super) const ENTRY: &str = "entry";
pub(super) const DRAFT: &str = "draft";
pub(super) const CLAIM: &str = "claim";
const CHECKSUM_BYTES: usize = size_of::<ContentHash>();
/// An entry's time is that of its last use, to within this. Setting it on each use would cost a write.
const AGE_STEP: Duration = Duration::from_secs(600);
/// They keep git and backup programs out of the folder. The second is the Cache Directory Tagging
/// Specification's.
const MARKERS: [(&str, &str); 2] = [
    (".gitignore", "*\n"),
    (
        "CACHEDIR.TAG",
        "Signature: 8a477f597d28d172789f06886806bc55\n# Openacre's cache of baking work. It is safe to delete.\n",
    ),
];

#[derive(Clone, Copy)]
pub(super) struct EntryName {
    pub(super) kind: &'static str,
    pub(super) hash: ContentHash,
}

impl EntryName {
    fn path(self, folder: &Path, extension: &str) -> PathBuf {
        folder.join(format!("{}/{}.{extension}", self.kind, self.hash))
    }

    /// It covers the name too, so that a file cannot pass for another.
    fn checksum(self, bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
        let both = [self.hash, ContentHash::of(bytes)];
        ContentHash::of(bytemuck::bytes_of(&both)).to_bytes()
    }
}

/// `None` if the entry is missing, damaged, or longer than `limit`.
pub(super) fn read(folder: &Path, name: EntryName, limit: u64) -> Option<Vec<u8>> {
    let path = name.path(folder, ENTRY);
    // Opening a pipe would block.
    let found = (path.metadata().ok()).filter(|it| it.is_file() && it.len() <= limit)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(found.len().try_into().ok()?).ok()?;
    File::open(&path).ok()?.read_to_end(&mut bytes).ok()?;
    let (body, checksum) = bytes.split_last_chunk()?;
    let length = (name.checksum(body) == *checksum).then_some(body.len())?;
    bytes.truncate(length);

    let age = found.modified().ok().and_then(|it| it.elapsed().ok());
    if age.is_none_or(|age| age > AGE_STEP) {
        let file = File::options().write(true).open(&path);
        _ = file.and_then(|it| it.set_modified(SystemTime::now()));
    }
    Some(bytes)
}

/// A cache folder that this process may write.
pub(super) struct Writable {
    folder: PathBuf,
    quota: Quota,
}

impl Writable {
    pub(super) fn open(folder: &Path, limit: u64) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        // A folder that holds other things is not ours to hide.
        if fs::read_dir(folder)?.next().is_none() {
            for (name, text) in MARKERS {
                fs::write(folder.join(name), text)?;
            }
        }
        Ok(Self {
            folder: folder.to_owned(),
            quota: Quota::open(folder, limit)?,
        })
    }

    pub(super) fn write(&self, name: EntryName, bytes: &[u8]) -> io::Result<()> {
        self.quota.reserve((bytes.len() + CHECKSUM_BYTES) as u64)?;
        let (prefix, suffix) = (format!("{}.", name.hash), format!(".{DRAFT}"));
        let mut draft = self.in_kind_folder(name, |folder| {
            // Opening it ourselves gives it the usual permissions, so that a team can share the folder.
            (tempfile::Builder::new().prefix(&prefix).suffix(&suffix))
                .make_in(folder, |path| File::create_new(path))
        })?;
        draft.write_all(bytes)?;
        draft.write_all(&name.checksum(bytes))?;
        let mut draft = draft.into_temp_path();
        openacre_files::rename(&draft, name.path(&self.folder, ENTRY))?;
        draft.disable_cleanup(true);
        Ok(())
    }

    /// Waits for any other bake that is making this entry, and keeps the next one waiting.
    pub(super) fn claim(&self, name: EntryName) -> Option<Claim> {
        let path = name.path(&self.folder, CLAIM);
        self.in_kind_folder(name, |_| Claim::take(&path)).ok()
    }

    fn in_kind_folder<T>(
        &self,
        name: EntryName,
        create: impl Fn(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let folder = self.folder.join(name.kind);
        match create(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                // Another thread may be making it too.
                _ = fs::create_dir(&folder);
                create(&folder)
            }
            created => created,
        }
    }
}
