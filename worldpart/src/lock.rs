//! A file's lock, which ends the moment that it is dropped.

use std::fs::File;

/// Holds a file that has been locked. Closing it would not be enough: a program that another thread
/// is just starting has a copy of every open file, and so would keep the lock for a while.
#[derive(Debug)]
pub struct HeldLock(
    /// Already locked, shared or exclusively.
    pub File,
);

impl Drop for HeldLock {
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lock_ends_even_while_a_copy_of_the_file_is_open() {
        let named = tempfile::NamedTempFile::new().unwrap();
        let [file, rival] = [(); 2].map(|()| named.reopen().unwrap());
        file.lock().unwrap();
        let (_copy, held) = (file.try_clone().unwrap(), HeldLock(file));
        assert!(rival.try_lock().is_err());
        drop(held);
        rival.try_lock().unwrap();
    }
}
