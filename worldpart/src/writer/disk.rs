//! Syncing, renaming and protecting files, with each system's quirks.

use std::{
    fs::{self, File, Metadata},
    io,
    path::Path,
    time::Duration,
};

use super::garbage::stored_files;
use crate::{WorldError, storage::StoredFile};

/// Waits until a file is on the disk, as surely as its file system can tell.
pub(super) fn sync_file(file: &File) -> io::Result<()> {
    // On macOS this is `F_FULLFSYNC`, which network shares refuse. They do take a plain `fsync`.
    match file.sync_all() {
        #[cfg(unix)]
        Err(cause) if is_unsupported(&cause) => match rustix::fs::fsync(file).map_err(Into::into) {
            Err(cause) if is_unsupported(&cause) => Ok(()),
            synced => synced,
        },
        synced => synced,
    }
}

#[cfg(unix)]
fn is_unsupported(error: &io::Error) -> bool {
    use rustix::io::Errno;

    let unsupported = [
        Errno::NOTSUP,
        Errno::OPNOTSUPP,
        Errno::NOTTY,
        Errno::INVAL,
        Errno::NOSYS,
    ];
    Errno::from_io_error(error).is_some_and(|code| unsupported.contains(&code))
}

/// Makes renames in `folder` durable. Only Unix has a way to ask for that.
pub(super) fn sync_folder(folder: &Path) -> Result<(), WorldError> {
    if !cfg!(unix) {
        return Ok(());
    }
    match File::open(folder).and_then(|folder| sync_file(&folder)) {
        // A user may be allowed to write to a folder but not to list it.
        Err(cause) if cause.kind() != io::ErrorKind::PermissionDenied => {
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

/// On Windows, a virus scanner or an indexer that has either file open blocks a rename for a moment.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    // Access denied, sharing violation and lock violation.
    let is_blocked =
        |it: &io::Error| cfg!(windows) && matches!(it.raw_os_error(), Some(5 | 32 | 33));
    retry(|| fs::rename(from, to), is_blocked, std::thread::sleep)
}

/// Waits twice as long after each failure that may pass, for about four seconds in all.
fn retry(
    mut attempt: impl FnMut() -> io::Result<()>,
    may_pass: impl Fn(&io::Error) -> bool,
    mut wait: impl FnMut(Duration),
) -> io::Result<()> {
    for doublings in 0..12 {
        match attempt() {
            Err(error) if may_pass(&error) => wait(Duration::from_millis(1 << doublings)),
            done => return done,
        }
    }
    attempt()
}

/// The permissions that make a file read-only, unless it needs none. On Unix a process is killed if it
/// touches a mapped file that was cut short. Windows lets no one cut one.
pub(super) fn protected(file: io::Result<Metadata>) -> Option<fs::Permissions> {
    let mut permissions = file.ok().filter(Metadata::is_file)?.permissions();
    let is_exposed = cfg!(unix) && !permissions.readonly();
    permissions.set_readonly(true);
    is_exposed.then_some(permissions)
}

/// For files that came from an archive or a copy. Those that belong to another user stay as they are.
pub(super) fn protect_stored_files(folder: &Path) {
    let kinds = [StoredFile::Pack, StoredFile::Asset, StoredFile::Page];
    for (_, entry) in kinds.into_iter().flat_map(|it| stored_files(folder, it)) {
        _ = protected(entry.metadata()).map(|it| fs::set_permissions(entry.path(), it));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blocked_rename_is_tried_again_for_a_while_and_any_other_failure_is_not() {
        let outcome = |mut failures: u32, may_pass: bool| {
            let mut waited = Duration::ZERO;
            let attempt = || match failures.checked_sub(1) {
                Some(left) => Err(io::Error::other(
                    std::mem::replace(&mut failures, left).to_string(),
                )),
                None => Ok(()),
            };
            let result = retry(attempt, |_| may_pass, |time| waited += time);
            (result.is_ok(), waited.as_millis())
        };
        assert_eq!(outcome(3, true), (true, 7));
        assert_eq!(outcome(99, true), (false, 4095));
        assert_eq!(outcome(1, false), (false, 0));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_file_that_cannot_be_synced_is_no_failure() {
        let device = File::options().write(true).open("/dev/null").unwrap();
        assert!(device.sync_all().is_err());
        sync_file(&device).unwrap();
    }
}
