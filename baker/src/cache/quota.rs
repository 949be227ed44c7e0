//! Keeps a cache folder within its limit.
//!
//! A tally in the folder counts its bytes. A bake adds to it before it writes, so a kill can only leave
//! it too high. When it would pass the limit, the files are counted afresh and some are removed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use openacre_worldpart::ContentHash;

use super::claim::{lock_within, open_to_lock};
use super::folder::{CLAIM, DRAFT, ENTRY};

const TALLY_FILE: &str = "openacre.tally";
/// A file counts for whole blocks of this size, as it does on most disks.
const BLOCK: u64 = 4096;
/// Room is taken in steps of at most this, so that few writes touch the tally.
const LARGEST_STEP: u64 = 8 << 20;
/// How long another bake may take to remove files.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Quota {
    folder: PathBuf,
    limit: u64,
    /// What this bake has added to the tally, and not yet written.
    room: Mutex<u64>,
}

struct StoredFile {
    last_used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl Quota {
    /// Fails if the folder cannot be written.
    pub(super) fn open(folder: &Path, limit: u64) -> io::Result<Self> {
        open_to_lock(&folder.join(TALLY_FILE))?;
        Ok(Self {
            folder: folder.to_owned(),
            limit,
            room: Mutex::new(0),
        })
    }

    /// Makes room for a file. One of over a quarter of the limit is refused, as it would push out too much.
    pub(super) fn reserve(&self, length: u64) -> io::Result<()> {
        let bytes = length.next_multiple_of(BLOCK);
        if bytes > self.limit / 4 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut room = self.room.lock().unwrap_or_else(PoisonError::into_inner);
        if *room < bytes {
            let step = bytes.max(LARGEST_STEP.min(self.limit / 16));
            let tally = open_to_lock(&self.folder.join(TALLY_FILE))?;
            lock_within(&tally, || PATIENCE)?;
            let added = self.add(&tally, step);
            tally.unlock().and(added)?;
            *room = step;
        }
        *room -= bytes;
        Ok(())
    }

    fn add(&self, mut tally: &File, step: u64) -> io::Result<()> {
        let total = read_tally(tally).and_then(|it| it.checked_add(step));
        let total = match total.filter(|&it| it <= self.limit) {
            Some(total) => total,
            // Going well under the limit puts the next count a long way off.
            None => trim(&self.folder, self.limit / 4 * 3) + step,
        };
        tally.rewind()?;
        tally.write_all(bytemuck::bytes_of(&[total, !total].map(u64::to_le)))
    }
}

/// The number is stored with its complement, which shows damage.
fn read_tally(mut tally: &File) -> Option<u64> {
    let mut words = [0_u64; 2];
    tally.read_exact(bytemuck::bytes_of_mut(&mut words)).ok()?;
    (words[0] == !words[1]).then_some(u64::from_le(words[0]))
}

/// Removes files until at most `most` bytes are left, and returns how many are.
///
/// The kind that takes most room loses its least recently used file, and so on. The many small
/// results of a large world then cannot push out the few slow ones.
fn trim(folder: &Path, most: u64) -> u64 {
    let _span = tracing::info_span!("trim_cache").entered();
    let mut kinds = BTreeMap::new();
    for kind in fs::read_dir(folder).into_iter().flatten().flatten() {
        if kind.file_type().is_ok_and(|it| it.is_dir()) {
            let mut files = files_in(&kind.path());
            files.sort_unstable_by_key(|it| std::cmp::Reverse(it.last_used));
            let bytes: u64 = files.iter().map(|it| it.bytes).sum();
            kinds.insert(kind.file_name(), (bytes, files));
        }
    }
    let mut total: u64 = kinds.values().map(|(bytes, _)| bytes).sum();
    while total > most
        && let Some((bytes, files)) = kinds.values_mut().max_by_key(|(bytes, _)| *bytes)
        && let Some(oldest) = files.pop()
    {
        _ = fs::remove_file(oldest.path);
        *bytes -= oldest.bytes;
        total -= oldest.bytes;
    }
    total
}

/// The entries, and what killed bakes left. A file with any other sort of name is the user's.
fn files_in(folder: &Path) -> Vec<StoredFile> {
    let describe = |file: fs::DirEntry| {
        let name = file.file_name().into_string().ok()?;
        let (hash, extension) = (name.split_once('.')?.0, name.rsplit_once('.')?.1);
        let is_ours =
            hash.parse::<ContentHash>().is_ok() && [ENTRY, DRAFT, CLAIM].contains(&extension);
        let found = file.metadata().ok().filter(|it| is_ours && it.is_file())?;
        Some(StoredFile {
            last_used: found.modified().ok()?,
            bytes: found.len().next_multiple_of(BLOCK),
            path: file.path(),
        })
    };
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter_map(describe).collect()
}
