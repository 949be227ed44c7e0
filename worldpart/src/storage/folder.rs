//! A world in a folder, with its most recently used packs kept open and mapped.

use std::{
    collections::VecDeque,
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use memmap2::Mmap;

use super::Storage;
use crate::Blob;

/// Well below the 256 descriptors that a process may get by default.
const MAX_OPEN_PACKS: usize = 64;

/// The files of a world on disk.
///
/// On Unix, a process that touches mapped bytes is killed if their file was cut short meanwhile.
/// Openacre never changes a file in place, and leaves its files read-only; where something else might
/// all the same, copy with
/// [`Extent::read`](crate::Extent::read) instead of mapping.
#[derive(Debug)]
pub struct FolderStorage {
    folder: PathBuf,
    /// The most recently used comes first.
    open: Mutex<VecDeque<Arc<OpenFile>>>,
}

#[derive(Debug)]
struct OpenFile {
    name: String,
    file: File,
    map: OnceLock<Option<Blob>>,
}

impl FolderStorage {
    /// Opens nothing until it is read.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            open: Mutex::default(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Arc<OpenFile>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, name: &str) -> io::Result<Arc<OpenFile>> {
        // Only packs are read piece by piece; other files are opened for one read.
        let is_pack = name.ends_with(".pack");
        if is_pack {
            let mut open = self.lock();
            let place = open.iter().position(|file| file.name == name);
            if let Some(file) = place.and_then(|place| open.remove(place)) {
                open.push_front(file.clone());
                return Ok(file);
            }
        }
        let file = match File::open(self.folder.join(name)) {
            // The process may have run out of descriptors, and those kept here can be spared.
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                drop(std::mem::take(&mut *self.lock()));
                File::open(self.folder.join(name))?
            }
            file => file?,
        };
        let file = Arc::new(OpenFile {
            name: name.to_owned(),
            file,
            map: OnceLock::new(),
        });
        if is_pack {
            let mut open = self.lock();
            open.push_front(file.clone());
            let oldest = (open.len() > MAX_OPEN_PACKS).then(|| open.pop_back());
            // Unmapping is slow, so other readers go on first.
            drop(open);
            drop(oldest);
        }
        Ok(file)
    }
}

impl Storage for FolderStorage {
    fn length(&self, file: &str) -> io::Result<u64> {
        Ok(self.folder.join(file).metadata()?.len())
    }

    fn read_at(&self, file: &str, offset: u64, into: &mut [u8]) -> io::Result<()> {
        read_exact_at(&self.open(file)?.file, offset, into)
    }

    fn map(&self, file: &str, offset: u64, length: usize) -> Option<Blob> {
        let open = self.open(file).ok()?;
        let whole = open.map.get_or_init(|| {
            // SAFETY: a world's files are named by their contents and are replaced only by rename,
            // so a mapping never changes. The type's docs give the risk if others break that rule.
            let map = unsafe { Mmap::map(&open.file) };
            map.ok().map(Blob::mapped)
        });
        whole.as_ref()?.part(offset, length)
    }

    fn forget(&self, file: &str) {
        self.lock().retain(|open| open.name != file);
    }

    fn folder(&self) -> Option<&Path> {
        Some(&self.folder)
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, offset: u64, into: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, into, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, mut offset: u64, mut into: &mut [u8]) -> io::Result<()> {
    while !into.is_empty() {
        match std::os::windows::fs::FileExt::seek_read(file, into, offset)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => (offset, into) = (offset + count as u64, &mut into[count..]),
        }
    }
    Ok(())
}

#[cfg(not(any(unix, windows)))]
fn read_exact_at(_: &File, _: u64, _: &mut [u8]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
