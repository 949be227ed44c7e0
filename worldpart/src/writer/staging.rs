//! Puts files into a folder so that each is either absent or whole and durable.
//!
//! A file is written under a temporary name, then synced and renamed on another thread, so that
//! baking does not wait for the disk. Its name is logged first, so that the next writer knows what a
//! killed one left.

use std::{
    fs::{self, File},
    io::{self, IoSlice, Write},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    thread::{self, JoinHandle},
};

use crossbeam::channel::{Sender, bounded};

use super::disk::{self, sync_folder};
use crate::{ContentHash, WorldError, file_names, storage::StoredFile};

const LOG_FILE: &str = "written";
/// File systems fold syncs that wait together into one journal write.
const SYNC_THREADS: usize = 4;
const MAX_UNSYNCED_FILES: usize = 64;

pub(super) struct Staging {
    folder: PathBuf,
    next_name: AtomicU64,
    /// The names of the files that were put and may be in no revision, one on a line. `None` once dropped.
    log: Option<File>,
    queue: Option<Sender<Unsynced>>,
    threads: Vec<JoinHandle<()>>,
    first_failure: Arc<Mutex<Option<WorldError>>>,
}

struct Unsynced {
    file: File,
    temporary: PathBuf,
    path: PathBuf,
}

impl Unsynced {
    fn settle(self) -> Result<(), WorldError> {
        let temporary = self.temporary.clone();
        let settled = self.sync().and_then(|()| self.rename());
        settled.inspect_err(|_| _ = fs::remove_file(temporary))
    }

    fn sync(&self) -> Result<(), WorldError> {
        disk::sync_file(&self.file).map_err(|cause| WorldError::io(self.path.display(), cause))
    }

    fn rename(self) -> Result<(), WorldError> {
        disk::rename(&self.temporary, &self.path)
            .map_err(|cause| WorldError::io(self.path.display(), cause))
    }
}

fn subfolders() -> impl Iterator<Item = &'static str> {
    StoredFile::KINDS
        .into_iter()
        .map(|kind| kind(ContentHash::default()).parts().0)
}

impl Staging {
    /// The caller holds the folder's lock.
    pub(super) fn new(folder: &Path) -> Result<Self, WorldError> {
        for path in subfolders()
            .chain([file_names::STAGING])
            .map(|name| folder.join(name))
        {
            fs::create_dir_all(&path).map_err(|cause| WorldError::io(path.display(), cause))?;
        }
        let path = folder.join(file_names::STAGING).join(LOG_FILE);
        let log = File::options().append(true).create(true).open(&path);
        let mut staging = Self {
            folder: folder.to_owned(),
            log: Some(log.map_err(|cause| WorldError::io(path.display(), cause))?),
            next_name: AtomicU64::new(0),
            queue: None,
            threads: Vec::new(),
            first_failure: Arc::default(),
        };
        staging.remove_temporaries();
        staging.start()?;
        Ok(staging)
    }

    fn start(&mut self) -> Result<(), WorldError> {
        let (queue, unsynced) = bounded::<Unsynced>(MAX_UNSYNCED_FILES);
        let spawn = |_| {
            let (unsynced, failure) = (unsynced.clone(), self.first_failure.clone());
            thread::Builder::new()
                .name("openacre-sync".into())
                .spawn(move || {
                    for error in unsynced.iter().filter_map(|file| file.settle().err()) {
                        failure
                            .lock()
                            .unwrap_or_else(PoisonError::into_inner)
                            .get_or_insert(error);
                    }
                })
        };
        let threads = (0..SYNC_THREADS).map(spawn).collect::<io::Result<_>>();
        self.threads = threads.map_err(|cause| WorldError::io(self.folder.display(), cause))?;
        self.queue = Some(queue);
        Ok(())
    }

    /// Waits until every file put so far can be read under its name.
    pub(super) fn flush(&mut self) -> Result<(), WorldError> {
        let joined = self.join_checked();
        self.start().and(joined)
    }

    /// As [`Staging::flush`], but a file that failed is still reported by the next flush.
    pub(super) fn wait(&mut self) -> Result<(), WorldError> {
        self.join();
        self.start()
    }

    fn join_checked(&mut self) -> Result<(), WorldError> {
        self.join();
        let failure = self.first_failure.lock();
        (failure.unwrap_or_else(PoisonError::into_inner).take()).map_or(Ok(()), Err)
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    fn log_path(&self) -> PathBuf {
        self.folder.join(file_names::STAGING).join(LOG_FILE)
    }

    /// What this writer, and any killed one before it, has put since it was last forgotten.
    pub(super) fn written(&self) -> Vec<StoredFile> {
        let log = fs::read(self.log_path()).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        log.lines().filter_map(StoredFile::parse).collect()
    }

    pub(super) fn forget_written(&self) {
        _ = File::create(self.log_path());
    }

    /// It is not synced: a power cut then leaves an unused file, which loses nothing.
    fn note(&self, file: StoredFile) -> io::Result<()> {
        let mut log = self.log.as_ref().expect("it is taken only on drop");
        // The break comes first, so that a line which a full disk cut short spoils no other.
        log.write_all(format!("\n{file}").as_bytes())
    }

    fn next_temporary(&self) -> PathBuf {
        let number = self.next_name.fetch_add(1, Ordering::Relaxed);
        self.folder
            .join(file_names::STAGING)
            .join(number.to_string())
    }

    /// Puts a hard link to `original`.
    pub(super) fn link(&self, file: StoredFile, original: &Path) -> io::Result<()> {
        let temporary = self.next_temporary();
        // A link to a symbolic link would be symbolic too.
        fs::hard_link(original.canonicalize()?, &temporary)?;
        self.note(file)?;
        disk::rename(&temporary, self.folder.join(file.to_string()))
    }

    /// The file is these pieces, end to end.
    pub(super) fn put(&self, name: StoredFile, pieces: &[&[u8]]) -> Result<(), WorldError> {
        let Some(file) = self.write(&name.to_string(), pieces)? else {
            return Ok(());
        };
        (self.note(name)).map_err(|cause| WorldError::io(file.path.display(), cause))?;
        // A copy of the manifest is never mapped, and locking it may take write access.
        if !matches!(name, StoredFile::Revision(_))
            && let Some(permissions) = disk::protected(file.file.metadata())
        {
            // Some file systems have no permissions.
            _ = file.file.set_permissions(permissions);
        }
        match &self.queue {
            Some(queue) => queue
                .send(file)
                .or_else(|refused| refused.into_inner().settle()),
            None => file.settle(),
        }
    }

    /// `None` if the file is there already. Its bytes are compared, so a damaged one is replaced.
    fn write(&self, name: &str, pieces: &[&[u8]]) -> Result<Option<Unsynced>, WorldError> {
        let path = self.folder.join(name);
        let length: u64 = pieces.iter().map(|it| it.len() as u64).sum();
        let found = path.symlink_metadata();
        let is_as_long = found.is_ok_and(|found| found.is_file() && found.len() == length);
        if is_as_long && fs::read(&path).is_ok_and(|found| found == pieces.concat()) {
            return Ok(None);
        }
        let temporary = self.next_temporary();
        match File::create(&temporary).and_then(|file| write_pieces(file, pieces)) {
            Ok(file) => Ok(Some(Unsynced {
                file,
                temporary,
                path,
            })),
            Err(cause) => {
                _ = fs::remove_file(temporary);
                Err(WorldError::io(path.display(), cause))
            }
        }
    }

    /// Puts one last file, which appears only after all the others are durable.
    pub(super) fn finish_with(&mut self, name: &str, bytes: &[u8]) -> Result<(), WorldError> {
        // Syncing it beside the others costs nothing; only its rename must wait.
        let last = self.write(name, &[bytes])?;
        let synced = last.as_ref().map(Unsynced::sync);
        self.flush()?;
        synced.transpose()?;
        subfolders().try_for_each(|name| sync_folder(&self.folder.join(name)))?;
        last.map(Unsynced::rename).transpose()?;
        sync_folder(&self.folder)
    }

    /// Waits for the files that were put, and takes no more threads.
    pub(super) fn stop(&mut self) {
        self.join();
    }

    /// Those of a killed bake too.
    fn remove_temporaries(&self) {
        let entries = fs::read_dir(self.folder.join(file_names::STAGING));
        for entry in entries.into_iter().flatten().flatten() {
            if entry.file_name() != LOG_FILE {
                _ = fs::remove_file(entry.path());
            }
        }
    }

    fn join(&mut self) {
        self.queue = None;
        for thread in self.threads.drain(..) {
            thread.join().expect("syncing does not panic");
        }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.join();
        self.log = None;
        self.remove_temporaries();
        if self.written().is_empty() {
            _ = fs::remove_dir_all(self.folder.join(file_names::STAGING));
        }
    }
}

fn write_pieces(mut file: File, pieces: &[&[u8]]) -> io::Result<File> {
    // Elsewhere each piece would take a call of its own.
    if !cfg!(unix) {
        return file.write_all(&pieces.concat()).map(|()| file);
    }
    let filled = pieces.iter().filter(|it| !it.is_empty());
    let mut slices: Vec<_> = filled.map(|it| IoSlice::new(it)).collect();
    let mut left = &mut slices[..];
    while !left.is_empty() {
        match file.write_vectored(left) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(count) => IoSlice::advance_slices(&mut left, count),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(file)
}
