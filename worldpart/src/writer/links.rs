//! Starts a world from another's files, without copying them where that can be done.
//!
//! A link is never symbolic: a later bake of the base would remove what it points to.

use std::{fs, path::Path};

use super::{garbage::stored_files, listing::files_of, target::Target};
use crate::{World, WorldError, file_names, storage::StoredFile};

pub(super) fn link_into(base: &Path, folder: &Path) -> Result<World, WorldError> {
    let world = World::open(base)?;
    let base = base
        .canonicalize()
        .map_err(|cause| WorldError::io(base.display(), cause))?;
    if folder.canonicalize().is_ok_and(|it| it == base) {
        return Err(WorldError::Refused(format!(
            "{}: the output must not be the shared world itself",
            folder.display()
        )));
    }
    let mut target = Target::folder(folder)?;
    if folder.join(file_names::MANIFEST).exists() {
        return replace_symbolic_links(folder, &mut target).map(|()| world);
    }
    // Readers lock a revision's copy of the manifest, so that must be this folder's own.
    for file in files_of(&world)? {
        if !matches!(file, StoredFile::Revision(_)) {
            target.link(file, &base.join(file.to_string()))?;
        }
    }
    let (bytes, hash) = world.manifest().encode();
    target.put(StoredFile::Revision(hash), bytes.clone())?;
    target.publish(bytes).map(|()| world)
}

/// Version 0.1.0 left such links. One that points to nothing is left for the bake to build again.
fn replace_symbolic_links(folder: &Path, target: &mut Target) -> Result<(), WorldError> {
    let stored = StoredFile::KINDS
        .into_iter()
        .flat_map(|kind| stored_files(folder, kind));
    let links = stored.filter(|(_, entry)| entry.file_type().is_ok_and(|it| it.is_symlink()));
    for (file, entry) in links.collect::<Vec<_>>() {
        if let Ok(original) = fs::canonicalize(entry.path()) {
            target.link(file, &original)?;
        }
    }
    target.flush().map(drop)
}
