//! Has one bake make an entry while the others wait for it. A claim only saves work, so every wait
//! has an end, and a killed bake's claim goes with its process.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(5);
/// After this, the other bake is taken to be stuck.
const PATIENCE: Duration = Duration::from_secs(120);
/// A thread that waits inside rayon runs other tasks meanwhile. So while this process has a claim, the
/// waiting thread may be the very one that the claim's work needs, and must soon give up.
const PATIENCE_WITH_CLAIMS: Duration = Duration::from_millis(250);

/// How many claims this process has.
static HELD: AtomicUsize = AtomicUsize::new(0);

/// The sole right to make one entry, until it is dropped.
pub(super) struct Claim {
    path: PathBuf,
    file: File,
}

impl Claim {
    pub(super) fn take(path: &Path) -> io::Result<Self> {
        let file = open_to_lock(path)?;
        let mut patience = PATIENCE_WITH_CLAIMS;
        lock_within(&file, || {
            if HELD.load(SeqCst) == 0 {
                patience = PATIENCE;
            }
            patience
        })?;
        HELD.fetch_add(1, SeqCst);
        let path = path.to_owned();
        Ok(Self { path, file })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
        // Closing would leave it locked while a child that was just forked still has it open.
        _ = self.file.unlock();
        HELD.fetch_sub(1, SeqCst);
    }
}

pub(super) fn open_to_lock(path: &Path) -> io::Result<File> {
    if path.symlink_metadata().is_ok_and(|it| !it.is_file()) {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    options.open(path)
}

/// `patience` is asked anew after each try.
pub(super) fn lock_within(file: &File, mut patience: impl FnMut() -> Duration) -> io::Result<()> {
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < patience() => {
                std::thread::sleep(POLL);
            }
            tried => return Ok(tried?),
        }
    }
}
