//! Tells whether a file has changed, without reading it.

use std::fs::Metadata;
use std::io;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub(super) length: u64,
    modified: Option<SystemTime>,
    /// These two change when another file is put in its place. Not every system has both.
    inode: u64,
    created: Option<SystemTime>,
}

impl Stamp {
    pub(super) fn of(file: io::Result<Metadata>) -> Option<Self> {
        let file = file.ok().filter(Metadata::is_file)?;
        // Earlier times cannot be stored.
        let time = |it: io::Result<_>| it.ok().filter(|&it| it >= SystemTime::UNIX_EPOCH);
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&file);
        #[cfg(not(unix))]
        let inode = 0;
        Some(Self {
            length: file.len(),
            modified: time(file.modified()),
            inode,
            created: time(file.created()),
        })
    }

    /// Changes when a file grows, shrinks, or has another put in its place.
    pub(super) fn shape(&self) -> impl PartialEq + use<> {
        (self.length, self.inode, self.created)
    }

    /// Whether it is the file that had the stamp `old`, untouched or longer.
    pub(super) fn continues(&self, old: &Self) -> bool {
        let is_untouched = (self.length, self.modified) == (old.length, old.modified);
        (self.inode, self.created) == (old.inode, old.created)
            && (is_untouched || self.length > old.length)
    }
}
