//! Syncs and renames that get past what network shares and virus scanners do to them.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

/// Windows' `ERROR_ACCESS_DENIED`, `ERROR_SHARING_VIOLATION` and `ERROR_LOCK_VIOLATION`.
const FILE_IS_HELD: [i32; 3] = [5, 32, 33];
/// The pauses double from 1 ms, so they come to two seconds.
const RETRIES: u32 = 11;

/// As [`std::fs::rename`]. On Windows a scanner or an indexer may hold a new file for a moment, so
/// it tries again for up to two seconds.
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
        let codes = [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY, Errno::INVAL];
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
        assert_eq!(rename_after(usize::MAX, 32), (false, 2047));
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
        for full in [Errno::NOTSUP, Errno::NOTTY, Errno::INVAL] {
            assert_eq!(code(full, Ok(())), None);
            assert_eq!(code(full, Err(Errno::INVAL)), None);
            assert_eq!(code(full, Err(Errno::NOSPC)), Some(Errno::NOSPC));
        }
        assert_eq!(code(Errno::IO, Ok(())), Some(Errno::IO));
    }
}
