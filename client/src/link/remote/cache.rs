//! Keeps downloaded cells and assets on disk, between runs.
//!
//! Each is one file, which appears whole by a rename and carries its checksum. So games can share the
//! folder with no lock, and a kill or a power cut costs only the files that were being written.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use openacre_worldpart::{Blob, Channels, ContentHash, FolderStorage, Storage};
use rustc_hash::FxHashMap;

/// The magic number and the version, padded so that the contents stay aligned.
const OPENING: [u8; 16] = *b"OACC\x01\0\0\0\0\0\0\0\0\0\0\0";
/// The opening, the revision and the checksum.
const HEAD_BYTES: usize = 48;
/// No file without it is ever removed.
const EXTENSION: &str = ".cached";

/// What is cached: an asset, or a revision of a cell with some of its channels.
#[derive(Clone, Copy)]
pub(super) struct Name {
    /// The same for every revision of a cell.
    cell: Option<ContentHash>,
    pub(super) hash: ContentHash,
}

impl Name {
    pub(super) fn new(cell: Option<&str>, channels: Channels, hash: ContentHash) -> Self {
        let bits = channels.bits().to_le_bytes();
        let cell = cell.map(|id| ContentHash::of(&[id.as_bytes(), &bits].concat()));
        Self { cell, hash }
    }

    fn file(&self) -> String {
        match self.cell {
            Some(cell) => format!("{cell}-{}{EXTENSION}", self.hash),
            None => format!("{}{EXTENSION}", self.hash),
        }
    }
}

pub(super) struct Cache {
    folder: PathBuf,
    limit: u64,
    is_mapped: bool,
    /// The revision of each cell that was used last.
    revisions: FxHashMap<ContentHash, ContentHash>,
    /// What may be written before the folder is measured again.
    room: u64,
}

impl Cache {
    pub(super) fn new(folder: &Path, limit: u64, is_mapped: bool) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self {
            folder: folder.to_owned(),
            limit,
            is_mapped,
            revisions: FxHashMap::default(),
            room: 0,
        })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Lists the folder, and removes what was used longest ago until `needed` more bytes fit.
    pub(super) fn trim(&mut self, needed: u64) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let about = entry.metadata().ok().filter(|it| it.is_file())?;
            (name.ends_with(EXTENSION)).then_some((about.modified().ok()?, about.len(), name))
        };
        let entries = fs::read_dir(&self.folder)?.flatten();
        let mut files: Vec<_> = entries.filter_map(describe).collect();
        files.sort_unstable();
        // Another game's files are seen only here, so each game writes little between two looks.
        self.room = needed.max(self.limit / 16);
        let mut total = self.room + files.iter().map(|it| it.1).sum::<u64>();
        self.revisions.clear();
        for (_, length, name) in files {
            if total > self.limit && fs::remove_file(self.folder.join(&name)).is_ok() {
                total -= length;
            } else if let Some((cell, hash)) = name.trim_end_matches(EXTENSION).split_once('-') {
                (self.revisions).extend(cell.parse().ok().zip(hash.parse::<ContentHash>().ok()));
            }
        }
        Ok(())
    }

    /// `None` if it is not there, is damaged, or is of another version.
    pub(super) fn get(&self, name: Name) -> Option<Blob> {
        let (file, storage) = (name.file(), FolderStorage::new(&self.folder));
        let path = self.folder.join(&file);
        let whole = if self.is_mapped {
            let length = storage.length(&file).ok()?.try_into().ok()?;
            storage.map(&file, 0, length).filter(Blob::page_in)?
        } else {
            fs::read(&path).ok()?.into()
        };
        let bytes = whole.part(HEAD_BYTES as u64, whole.len().checked_sub(HEAD_BYTES)?)?;
        if whole[..HEAD_BYTES] != head(name, &bytes) {
            return None;
        }
        // Without that it would only be removed sooner.
        _ = (File::options().append(true).open(path))
            .and_then(|it| it.set_modified(SystemTime::now()));
        Some(bytes)
    }

    /// Another revision of the same cell.
    pub(super) fn other_revision(&self, name: Name) -> Option<Name> {
        let hash = *self.revisions.get(&name.cell?)?;
        Some(Name { hash, ..name })
    }

    pub(super) fn put(&mut self, name: Name, bytes: &[u8]) -> io::Result<()> {
        let length = (HEAD_BYTES + bytes.len()) as u64;
        if length > self.limit / 2 {
            return Ok(());
        }
        if length > self.room {
            self.trim(length)?;
        }
        self.room -= length;
        let mut file = tempfile::NamedTempFile::with_suffix_in(EXTENSION, &self.folder)?;
        file.write_all(&head(name, bytes))?;
        file.write_all(bytes)?;
        self.revisions.extend(name.cell.zip(Some(name.hash)));
        // That fails only if another game has the same file mapped, or has just removed ours.
        _ = file.persist(self.folder.join(name.file()));
        Ok(())
    }

    pub(super) fn remove(&self, name: Name) {
        _ = fs::remove_file(self.folder.join(name.file()));
    }
}

fn head(name: Name, bytes: &[u8]) -> Vec<u8> {
    [
        OPENING,
        name.hash.to_bytes(),
        ContentHash::of(bytes).to_bytes(),
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asset(fill: u8) -> (Name, Vec<u8>) {
        let bytes = vec![fill; 1000];
        (
            Name::new(None, Channels::ALL, ContentHash::of(&bytes)),
            bytes,
        )
    }

    #[test]
    fn two_games_keep_one_folder_near_its_limit_and_spare_other_files() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("save.dat"), [0; 50_000]).unwrap();
        let mut games = [true, false].map(|it| Cache::new(folder.path(), 64_000, it).unwrap());
        for fill in 0..250 {
            let (name, bytes) = asset(fill);
            games[usize::from(fill % 2)].put(name, &bytes).unwrap();
            assert_eq!(*games[usize::from(1 - fill % 2)].get(name).unwrap(), bytes);
            let files = fs::read_dir(folder.path()).unwrap();
            let total: u64 = files.map(|it| it.unwrap().metadata().unwrap().len()).sum();
            assert!(total <= 50_000 + 64_000 + 64_000 / 16, "{total}");
        }
        assert!(folder.path().join("save.dat").exists());
    }

    #[test]
    fn a_file_with_any_byte_changed_or_cut_off_is_not_used() {
        let folder = tempfile::tempdir().unwrap();
        let mut cache = Cache::new(folder.path(), 1 << 20, true).unwrap();
        let (name, bytes) = asset(7);
        cache.put(name, &bytes).unwrap();
        let path = folder.path().join(name.file());
        let whole = fs::read(&path).unwrap();
        for at in (0..whole.len()).step_by(3) {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&changed[..], &whole[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.get(name), None);
            }
        }
    }

    #[test]
    fn the_golden_file_opens() {
        let folder = tempfile::tempdir().unwrap();
        let name = Name::new(
            Some("near.0.0"),
            Channels::ALL,
            ContentHash::of(b"revision"),
        );
        let golden = include_bytes!("../../../tests/golden/cache-v1.cached");
        fs::write(folder.path().join(name.file()), golden).unwrap();
        let cache = Cache::new(folder.path(), 1 << 20, true).unwrap();
        assert_eq!(&*cache.get(name).unwrap(), b"contents");
    }
}
