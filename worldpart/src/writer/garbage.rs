//! Removes the files that neither the current revision nor any open reader needs.

use std::{
    fs::{self, File},
    path::Path,
};

use rustc_hash::FxHashSet;

use super::staging::subfolders;
use crate::{FolderStorage, World, WorldError, index::directory, storage::StoredFile};

/// Every file that `world` refers to; none if there is no world yet.
pub(super) fn files_of(
    world: Result<World, WorldError>,
) -> Result<FxHashSet<StoredFile>, WorldError> {
    let world = match world {
        Err(WorldError::NotAWorld { .. }) => return Ok(FxHashSet::default()),
        world => world?,
    };
    let (mut pages, mut blocks) = (Vec::new(), Vec::new());
    for tree in &world.manifest().trees {
        pages.push(tree.root);
        let mut note = |child: &crate::index::branch::Child, _| {
            pages.push(child.page);
            true
        };
        world.walk(tree.root, &mut note, &mut blocks)?;
    }
    if let Some(root) = world.manifest().entities {
        pages.push(root);
        pages.extend(directory::buckets(world.storage(), root)?);
    }
    let mut files: FxHashSet<_> = pages.into_iter().map(StoredFile::Page).collect();
    files.insert(StoredFile::Revision(world.hash()));
    for id in blocks {
        let block = world.block(id)?;
        files.extend(block.packs.iter().map(|pack| StoredFile::Pack(pack.hash)));
        files.extend(
            block
                .assets
                .iter()
                .map(|asset| StoredFile::Asset(asset.hash)),
        );
    }
    Ok(files)
}

/// Removes from `folder` what is not in `live` and belongs to no leased revision.
pub(super) fn collect(folder: &Path, mut live: FxHashSet<StoredFile>) -> Result<(), WorldError> {
    let mut stored = Vec::new();
    for name in subfolders() {
        let path = folder.join(name);
        let entries = fs::read_dir(&path).map_err(|cause| WorldError::io(path.display(), cause))?;
        let paths = entries
            .flatten()
            .map(|entry| format!("{name}/{}", entry.file_name().display()));
        // A file with any other sort of name is the user's.
        stored.extend(paths.filter_map(|path| StoredFile::parse(&path)));
    }
    for &file in &stored {
        if matches!(file, StoredFile::Revision(_)) && !live.contains(&file) {
            let name = file.to_string();
            if !retire(&folder.join(&name)) {
                live.extend(files_of(World::from_manifest_file(
                    Box::new(FolderStorage::new(folder)),
                    &name,
                ))?);
            }
        }
    }
    for file in stored.into_iter().filter(|file| !live.contains(file)) {
        // Windows keeps a file that someone has mapped. The next bake tries again.
        _ = fs::remove_file(folder.join(file.to_string()));
    }
    Ok(())
}

/// Removes a revision's copy of the manifest, unless a reader has it locked.
fn retire(path: &Path) -> bool {
    // NFS grants an exclusive lock only on a file that is open for writing.
    let file = File::options().read(true).write(true).open(path);
    file.is_ok_and(|file| file.try_lock().is_ok() && fs::remove_file(path).is_ok())
}
