//! A world that lives in memory.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::Storage;
use crate::Blob;

/// The files of a world, with no file system. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct MemoryStorage(Arc<Mutex<BTreeMap<String, Blob>>>);

impl MemoryStorage {
    /// An empty storage.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces a file.
    pub fn insert(&self, file: impl Into<String>, bytes: impl Into<Blob>) {
        self.lock().insert(file.into(), bytes.into());
    }

    /// Every file, in order of name: what to put in an archive.
    pub fn files(&self) -> Vec<(String, Blob)> {
        self.lock().clone().into_iter().collect()
    }

    /// A storage with the files as they are now, which later bakes do not change.
    #[must_use]
    pub fn snapshot(&self) -> Self {
        Self(Arc::new(Mutex::new(self.lock().clone())))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Blob>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, file: &str) -> io::Result<Blob> {
        self.lock()
            .get(file)
            .cloned()
            .ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

impl Storage for MemoryStorage {
    fn length(&self, file: &str) -> io::Result<u64> {
        Ok(self.get(file)?.len() as u64)
    }

    fn read_at(&self, file: &str, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let bytes = self.get(file)?;
        let mut rest = usize::try_from(offset)
            .ok()
            .and_then(|at| bytes.get(at..))
            .unwrap_or(&[]);
        io::Read::read_exact(&mut rest, into)
    }

    fn map(&self, file: &str, offset: u64, length: usize) -> Option<Blob> {
        self.get(file).ok()?.part(offset, length)
    }
}
