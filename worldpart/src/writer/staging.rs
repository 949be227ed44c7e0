//! Puts files into a folder so that each is either absent or whole and durable.
//!
//! A file is written under a temporary name, then synced and renamed on another thread, so that
//! baking does not wait for the disk.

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

use crate::{ContentHash, WorldError, storage::StoredFile};

const TEMPORARY_FOLDER: &str = "openacre.staging";
/// File systems fold syncs that wait together into one journal write.
const SYNC_THREADS: usize = 4;
const MAX_UNSYNCED_FILES: usize = 64;

pub(super) struct Staging {
    folder: PathBuf,
    next_name: AtomicU64,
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
        self.sync()?;
        self.rename()
    }

    fn sync(&self) -> Result<(), WorldError> {
        (self.file.sync_all()).map_err(|cause| WorldError::io(self.path.display(), cause))
    }

    fn rename(self) -> Result<(), WorldError> {
        fs::rename(&self.temporary, &self.path)
            .map_err(|cause| WorldError::io(self.path.display(), cause))
    }
}

pub(super) fn subfolders() -> impl Iterator<Item = &'static str> {
    StoredFile::KINDS
        .into_iter()
        .map(|kind| kind(ContentHash::default()).parts().0)
}

impl Staging {
    /// The caller holds the folder's lock.
    pub(super) fn new(folder: &Path) -> Result<Self, WorldError> {
        for path in subfolders()
            .chain([TEMPORARY_FOLDER])
            .map(|name| folder.join(name))
        {
            fs::create_dir_all(&path).map_err(|cause| WorldError::io(path.display(), cause))?;
        }
        let mut staging = Self {
            folder: folder.to_owned(),
            next_name: AtomicU64::new(0),
            queue: None,
            threads: Vec::new(),
            first_failure: Arc::default(),
        };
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

    fn join_checked(&mut self) -> Result<(), WorldError> {
        self.join();
        let failure = self.first_failure.lock();
        (failure.unwrap_or_else(PoisonError::into_inner).take()).map_or(Ok(()), Err)
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file is these pieces, end to end.
    pub(super) fn put(&self, name: &str, pieces: &[&[u8]]) -> Result<(), WorldError> {
        let Some(file) = self.write(name, pieces)? else {
            return Ok(());
        };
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
        let is_as_long = path.metadata().is_ok_and(|found| found.len() == length);
        if is_as_long && fs::read(&path).is_ok_and(|found| found == pieces.concat()) {
            return Ok(None);
        }
        let number = self.next_name.fetch_add(1, Ordering::Relaxed);
        let temporary = self.folder.join(TEMPORARY_FOLDER).join(number.to_string());
        match File::create(&temporary).and_then(|file| write_pieces(file, pieces)) {
            Ok(file) => Ok(Some(Unsynced {
                file,
                temporary,
                path,
            })),
            Err(cause) => Err(WorldError::io(path.display(), cause)),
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

    /// Removes the temporary files, those of a killed bake too.
    pub(super) fn stop(&mut self) {
        self.join();
        if let Err(error) = fs::remove_dir_all(self.folder.join(TEMPORARY_FOLDER)) {
            tracing::warn!(%error, "temporary files were not removed");
        }
    }

    fn join(&mut self) {
        self.queue = None;
        for thread in self.threads.drain(..) {
            thread.join().expect("syncing does not panic");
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

/// Makes renames in `folder` durable. Only Unix has a way to ask for that.
fn sync_folder(folder: &Path) -> Result<(), WorldError> {
    if !cfg!(unix) {
        return Ok(());
    }
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        // Some network and virtual-machine file systems cannot sync a folder, nor can a user who may
        // write to it but not list it.
        Err(cause)
            if !matches!(
                cause.kind(),
                io::ErrorKind::InvalidInput
                    | io::ErrorKind::PermissionDenied
                    | io::ErrorKind::Unsupported
            ) =>
        {
            Err(WorldError::io(folder.display(), cause))
        }
        _ => Ok(()),
    }
}

/// Creates `folder` and its missing parents, so that they outlast a power cut.
pub(super) fn create_folder(folder: &Path) -> Result<(), WorldError> {
    let missing = folder.ancestors().take_while(|it| !it.exists());
    let parents: Vec<_> = missing.filter_map(Path::parent).collect();
    fs::create_dir_all(folder).map_err(|cause| WorldError::io(folder.display(), cause))?;
    // Joining turns the empty parent of a relative path into the current folder.
    (parents.into_iter()).try_for_each(|it| sync_folder(&Path::new(".").join(it)))
}
