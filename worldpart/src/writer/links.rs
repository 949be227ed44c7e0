//! Starts a world from another's files, without copying them.

use std::{fs, io, path::Path};

use super::{garbage::files_of, target::Target};
use crate::{World, WorldError, index::manifest, storage::StoredFile};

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
    if folder.join(manifest::FILE).exists() {
        return Ok(world);
    }
    // Readers lock a revision's copy of the manifest, so that must be this folder's own.
    for file in files_of(Ok(world.clone()))?
        .into_iter()
        .filter(|it| !matches!(it, StoredFile::Revision(_)))
    {
        let (from, to) = (base.join(file.to_string()), folder.join(file.to_string()));
        _ = fs::remove_file(&to);
        if fs::hard_link(&from, &to).is_err() && link_softly(&from, &to).is_err() {
            let bytes = fs::read(&from).map_err(|cause| WorldError::io(from.display(), cause))?;
            target.put(file, bytes)?;
        }
    }
    let (bytes, hash) = world.manifest().encode();
    target.put(StoredFile::Revision(hash), bytes.clone())?;
    target.publish(bytes).map(|()| world)
}

#[cfg(unix)]
fn link_softly(from: &Path, to: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(from, to)
}

#[cfg(not(unix))]
fn link_softly(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
