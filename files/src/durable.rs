//! Syncs and renames that get past what network shares and virus scanners do to them.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

/// Windows' `ERROR_ACCESS_DENIED`, `ERROR_SHARING_VIOLATION` and `ERROR_LOCK_VIOLATION`.
const FILE_IS_HELD: [i32; 3] = [5, 32, 33];
/// The pauses double from 1 ms, so they come to four seconds.
const RETRIES: u32 = 12;

/// As [`std::fs::rename`]. On Windows a scanner or an indexer may hold a new file for a moment, so
/// it tries again for up to four seconds.
///
/// # Errors
/// If the rename fails for another reason, or for longer.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    let attempt = || std::fs::rename(&from, &to);
    if cfg!(windows) {
        retry_while_held(attempt, std::thread::sleep)
    } else {
        attempt()
    }
}

fn retry_while_held(
    mut attempt: impl FnMut() -> io::Result<()>,
    mut pause: impl FnMut(Duration),
) -> io::Result<()> {
    for retry in 0..RETRIES {
        match attempt() {
            Err(cause) if FILE_IS_HELD.map(Some).contains(&cause.raw_os_error()) => {
                pause(Duration::from_millis(1 << retry));
            }
            outcome => return outcome,
        }
    }
    attempt()
}

/// As [`File::sync_all`], as far as the file system can. On macOS that is `F_FULLFSYNC`, which
/// network shares lack; they get a plain `fsync`.
///
/// # Errors
/// If the data could not be written.
pub fn sync_file(file: &File) -> io::Result<()> {
    let synced = file.sync_all();
    #[cfg(unix)]
    let synced = fall_back(synced, || Ok(rustix::fs::fsync(file)?));
    synced
}

#[cfg(unix)]
fn fall_back(full: io::Result<()>, plain: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    use rustix::io::Errno;
    let is_unsupported = |cause: &io::Error| {
        let codes = [
            Errno::NOTSUP,
            Errno::OPNOTSUPP,
            Errno::NOTTY,
            Errno::INVAL,
            Errno::NOSYS,
        ];
        codes.map(Some).contains(&Errno::from_io_error(cause))
    };
    match full {
        Err(cause) if is_unsupported(&cause) => match plain() {
            Err(cause) if is_unsupported(&cause) => Ok(()),
            outcome => outcome,
        },
        outcome => outcome,
    }
}

/// Makes the new names in `folder` outlast a power cut. Windows, some file systems and a folder that
/// may not be listed cannot do that, which is no error: a file is whole either way.
///
/// # Errors
/// If the folder is missing, or could not be written.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    if !cfg!(unix) {
        return Ok(());
    }
    match File::open(folder).and_then(|folder| sync_file(&folder)) {
        Err(cause) if matches!(cause.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

/// Creates `folder` and its missing parents, so that they outlast a power cut.
///
/// # Errors
/// If one cannot be created or synced.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    let is_missing = |it: &&Path| !it.as_os_str().is_empty() && !it.exists();
    let missing: Vec<_> = folder.ancestors().take_while(is_missing).collect();
    std::fs::create_dir_all(folder)?;
    (missing.into_iter()).try_for_each(|it| sync_folder(folder_of(it)))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a rename that first fails so many times succeeds, and the milliseconds that it waits.
    fn rename_after(failures: usize, code: i32) -> (bool, u128) {
        let mut errors = (0..failures).map(|_| io::Error::from_raw_os_error(code));
        let mut waited = Duration::ZERO;
        let outcome = retry_while_held(|| errors.next().map_or(Ok(()), Err), |it| waited += it);
        (outcome.is_ok(), waited.as_millis())
    }

    #[test]
    fn a_rename_waits_for_a_scanner_but_not_for_ever() {
        assert_eq!(rename_after(0, 32), (true, 0));
        assert_eq!(rename_after(3, 32), (true, 7));
        assert_eq!(rename_after(3, 5), (true, 7));
        assert_eq!(rename_after(usize::MAX, 32), (false, 4095));
        let file_not_found = 2;
        assert_eq!(rename_after(1, file_not_found), (false, 0));
    }

    #[cfg(unix)]
    #[test]
    fn a_sync_that_is_not_supported_falls_back_and_one_that_fails_does_not() {
        use rustix::io::Errno;
        let code = |full: Errno, plain: Result<(), Errno>| {
            let outcome = fall_back(Err(full.into()), || Ok(plain?));
            outcome.err().and_then(|it| Errno::from_io_error(&it))
        };
        for full in [Errno::NOTSUP, Errno::NOTTY, Errno::INVAL, Errno::NOSYS] {
            assert_eq!(code(full, Ok(())), None);
            assert_eq!(code(full, Err(Errno::INVAL)), None);
            assert_eq!(code(full, Err(Errno::NOSPC)), Some(Errno::NOSPC));
        }
        assert_eq!(code(Errno::IO, Ok(())), Some(Errno::IO));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_file_that_cannot_be_synced_is_no_failure() {
        let device = File::options().write(true).open("/dev/null").unwrap();
        assert!(device.sync_all().is_err());
        sync_file(&device).unwrap();
    }
}
