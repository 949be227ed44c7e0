//! Files that are written whole or not at all: to a temporary name, synced, then renamed.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::durable::{create_folder, folder_of, rename, sync_file, sync_folder};
use crate::inputs::{check_not_input, real_path};

/// Replaces a file in one step, so that a crash or a full disk leaves the old contents or the new.
///
/// Missing folders are created. A new file gets the usual permissions, and a replaced one keeps its
/// own. A symbolic link is written through.
///
/// # Errors
/// If the folder cannot be created, the file cannot be written or replaced, or it is a
/// [protected input](crate::protect_inputs).
pub fn write_whole(path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
    StagedFile::new(path, bytes)?.commit()
}

/// As [`write_whole`], for contents that `write` makes piece by piece. If it fails, nothing changes.
///
/// # Errors
/// If `write` fails, or as [`write_whole`].
pub fn write_whole_with<T>(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut std::fs::File) -> io::Result<T>,
) -> io::Result<T> {
    let (staged, result) = StagedFile::with(path.as_ref(), write)?;
    staged.commit().map(|()| result)
}

/// A file that is safely on disk under a temporary name. Dropping it removes it.
///
/// To replace several files together, stage them all before committing any.
#[derive(Debug)]
#[must_use = "nothing is replaced until it is committed"]
pub struct StagedFile {
    temporary: TempPath,
    target: PathBuf,
}

impl StagedFile {
    /// Writes and syncs `bytes` beside `path`, which stays as it is.
    ///
    /// # Errors
    /// As [`write_whole`].
    pub fn new(path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<Self> {
        Ok(Self::with(path.as_ref(), |file| file.write_all(bytes))?.0)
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

    /// Gives the file its real name, in one step.
    ///
    /// # Errors
    /// If it cannot be renamed, or its folder cannot be synced.
    pub fn commit(mut self) -> io::Result<()> {
        // Unlike tempfile's, this rename takes long paths and open targets on Windows.
        rename(&self.temporary, &self.target)?;
        self.temporary.disable_cleanup(true);
        sync_folder(folder_of(&self.target))
    }
}
