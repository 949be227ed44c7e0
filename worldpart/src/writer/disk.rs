//! Makes a world's folders durable, and its files read-only.

use std::{
    fs::{self, Metadata},
    io,
    path::Path,
};

pub(super) use openacre_files::{rename, sync_file};

use super::garbage::stored_files;
use crate::{WorldError, storage::StoredFile};

pub(super) fn sync_folder(folder: &Path) -> Result<(), WorldError> {
    openacre_files::sync_folder(folder).map_err(|cause| WorldError::io(folder.display(), cause))
}

pub(super) fn create_folder(folder: &Path) -> Result<(), WorldError> {
    openacre_files::create_folder(folder).map_err(|cause| WorldError::io(folder.display(), cause))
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
