//! Text in the encodings that people save it in, and files that are written whole or not at all.

mod inputs;
mod platform;
mod text;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

pub use inputs::{check_not_input, forget_inputs, note_read, protect, protect_inputs, real_path};
pub use platform::{rename, sync_file};
pub use text::{decode_text, portable_path};

/// The target of the events that [`open_ordinary`] emits.
pub const READ_EVENTS: &str = "openacre::reads";

/// Replaces a file in one step, so that a crash or a full disk leaves the old contents or the new.
///
/// Missing folders are created. A new file gets the usual permissions, and a replaced one keeps its
/// own. A symbolic link is written through.
///
/// # Errors
/// If the folder cannot be created, the file cannot be written or replaced, or it is a
/// [protected input](protect_inputs).
pub fn write_whole(path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
    Staged::new(path.as_ref(), bytes)?.commit()
}

/// As [`write_whole`], for contents that `write` makes piece by piece. If it fails, nothing changes.
///
/// # Errors
/// If `write` fails, or as [`write_whole`].
pub fn write_whole_with<T>(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut std::fs::File) -> io::Result<T>,
) -> io::Result<T> {
    let (staged, result) = Staged::with(path.as_ref(), write)?;
    staged.commit().map(|()| result)
}

/// A file that is safely on disk under a temporary name. Dropping it removes it.
pub(crate) struct Staged {
    temporary: TempPath,
    target: PathBuf,
}

impl Staged {
    pub(crate) fn new(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        Ok(Self::with(path, |file| file.write_all(bytes))?.0)
    }

    fn with<T>(
        path: &Path,
        write: impl FnOnce(&mut std::fs::File) -> io::Result<T>,
    ) -> io::Result<(Self, T)> {
        let target = real_path(path);
        check_not_input(&target)?;
        let existing = target.metadata().ok();
        if existing
            .as_ref()
            .is_some_and(|existing| !existing.is_file())
        {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "it exists and is not an ordinary file",
            ));
        }
        create_folder(folder_of(&target))?;
        // Opening the file ourselves gives it the umask's permissions, not a temporary file's 0600.
        let create = |path: &Path| std::fs::File::create_new(path);
        let mut file = tempfile::Builder::new()
            .prefix(".openacre-")
            .make_in(folder_of(&target), create)?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        let result = write(file.as_file_mut())?;
        sync_file(file.as_file())?;
        let temporary = file.into_temp_path();
        Ok((Self { temporary, target }, result))
    }

    pub(crate) fn commit(mut self) -> io::Result<()> {
        // Unlike tempfile's, this rename takes long paths and open targets on Windows.
        rename(&self.temporary, &self.target)?;
        self.temporary.disable_cleanup(true);
        sync_folder(folder_of(&self.target))
    }
}

/// Makes new names in `folder` last. Windows, some file systems and an unreadable folder cannot do
/// that, and a file is whole either way.
fn sync_folder(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match std::fs::File::open(folder).and_then(|folder| sync_file(&folder)) {
        Err(cause) if matches!(cause.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        synced if cfg!(unix) => synced,
        _ => Ok(()),
    }
}

fn create_folder(folder: &Path) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|it| !it.exists()).collect();
    std::fs::create_dir_all(folder)?;
    (missing.into_iter()).try_for_each(|it| sync_folder(folder_of(it)))
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Opens a file, but not a pipe or a device, which could block or never end.
///
/// Each attempt is a `tracing` event with the target
/// [`READ_EVENTS`] and the field `path`, from which a tool can learn what to watch.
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
