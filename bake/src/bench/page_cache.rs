//! Empties the page cache of one file, and checks that it is empty.

use std::io;
use std::path::Path;

/// Asks the system to forget `file`'s pages, and returns whether they are all gone.
///
/// They stay if another process has them mapped, or the file lives in memory. Only Linux can be
/// asked; elsewhere this returns false.
///
/// # Errors
/// If the file cannot be opened or mapped, or the system refuses the request.
#[cfg(target_os = "linux")]
pub fn drop_from_page_cache(file: &Path) -> io::Result<bool> {
    let file = std::fs::File::open(file)?;
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?;
    // SAFETY: the mapping is never read, so it does not matter whether the file changes.
    let map = unsafe { memmap2::Mmap::map(&file)? };
    let mut pages = vec![0_u8; map.len().div_ceil(rustix::param::page_size())];
    // SAFETY: the range is one live mapping, and `pages` has a byte for each page of it.
    if unsafe {
        libc::mincore(
            map.as_ptr().cast_mut().cast(),
            map.len(),
            pages.as_mut_ptr(),
        )
    } != 0
    {
        return Err(io::Error::last_os_error());
    }
    Ok(pages.iter().all(|page| page & 1 == 0))
}

/// Asks the system to forget `file`'s pages, and returns whether they are all gone.
///
/// Only Linux can be asked; here this returns false.
///
/// # Errors
/// If the file cannot be found.
#[cfg(not(target_os = "linux"))]
pub fn drop_from_page_cache(file: &Path) -> io::Result<bool> {
    file.metadata().map(|_| false)
}
