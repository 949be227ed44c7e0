//! Opens input files, and keeps a command from replacing one, however the two paths are spelled.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Is told of each file just before it is opened or looked for.
pub type ReadListener = dyn Fn(&Path) + Send + Sync;

thread_local! {
    static LISTENER: RefCell<Option<Arc<ReadListener>>> = const { RefCell::new(None) };
}

/// Unset in a game or an editor, which may well save over what it loaded.
static INPUTS: OnceLock<Mutex<BTreeSet<FileId>>> = OnceLock::new();

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum FileId {
    /// Sees through hard links, second mounts and letter case.
    #[cfg(unix)]
    Inode {
        device: u64,
        number: u64,
    },
    Path(PathBuf),
}

impl FileId {
    fn of(real: &Path) -> Self {
        #[cfg(unix)]
        if let Ok(found) = real.metadata() {
            use std::os::unix::fs::MetadataExt;
            // Some network file systems give every file the number 0.
            if found.ino() != 0 {
                return Self::Inode {
                    device: found.dev(),
                    number: found.ino(),
                };
            }
        }
        Self::Path(real.to_owned())
    }
}

/// Opens a file, but not a pipe or a device, which could block or never end.
///
/// Each attempt is reported as by [`note_read`].
///
/// # Errors
/// If the file cannot be opened, or is not an ordinary one.
pub fn open_ordinary(path: &Path) -> io::Result<std::fs::File> {
    note_read(path);
    if !path.metadata()?.is_file() {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "it is not an ordinary file",
        ));
    }
    std::fs::File::open(path)
}

/// Reads the whole of a file that [`open_ordinary`] opens.
///
/// # Errors
/// If the file cannot be read, or is not an ordinary one.
pub fn read_ordinary(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut open_ordinary(path)?, &mut bytes)?;
    Ok(bytes)
}

/// From now on, this process refuses to replace the files that it reads.
pub fn protect_inputs() {
    INPUTS.get_or_init(Mutex::default);
}

/// Counts a file, or all that is under a folder, as an input. It need not exist yet.
pub fn protect(path: &Path) {
    if let Some(inputs) = INPUTS.get() {
        let id = FileId::of(&real_path(path));
        let mut inputs = inputs.lock().unwrap_or_else(PoisonError::into_inner);
        inputs.insert(id);
    }
}

/// Lets the files that were read so far be replaced after all.
pub fn forget_inputs() {
    if let Some(inputs) = INPUTS.get() {
        inputs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clear();
    }
}

/// Runs `work`, and tells `listener` of each file that it reads on this thread. That is how a caller
/// learns of a model's side files, also when reading it fails.
pub fn with_read_listener<T>(listener: Arc<ReadListener>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Arc<ReadListener>>);

    impl Drop for Restore {
        fn drop(&mut self) {
            LISTENER.set(self.0.take());
        }
    }

    let _outer = Restore(LISTENER.replace(Some(listener)));
    work()
}

/// Reports an attempt to read a file, to [`protect_inputs`] and to [`with_read_listener`].
pub fn note_read(path: &Path) {
    if let Some(listener) = LISTENER.with_borrow(Clone::clone) {
        listener(path);
    }
    if INPUTS.get().is_some() && path.is_file() {
        protect(path);
    }
}

/// Checks that writing to `path` would replace no input.
///
/// # Errors
/// If inputs are protected, and this is one.
pub fn check_not_input(path: &Path) -> io::Result<()> {
    let Some(inputs) = INPUTS.get() else {
        return Ok(());
    };
    let ids: Vec<_> = real_path(path).ancestors().map(FileId::of).collect();
    let inputs = inputs.lock().unwrap_or_else(PoisonError::into_inner);
    if ids.iter().any(|id| inputs.contains(id)) {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "it is one of this command's inputs; give the output another name",
        ));
    }
    Ok(())
}

/// The absolute path with no link and no `..`, also where the file or its folders do not exist.
pub fn real_path(path: &Path) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    let Ok(absolute) = std::path::absolute(Path::new(".").join(path)) else {
        return path.to_owned();
    };
    let mut real = PathBuf::new();
    for part in absolute.components() {
        match part {
            Component::ParentDir => _ = real.pop(),
            Component::Normal(name) => {
                real.push(name);
                real = real.canonicalize().unwrap_or(real);
            }
            _ => real.push(part),
        }
    }
    real
}
