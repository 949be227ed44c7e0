//! The folder of meshes and images that cells' models share. A file's name is the hash of its bytes.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use openacre_files as files;
use openacre_mesh_core::{Scene, formats};
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashSet;

use crate::{Error, Place};

pub(super) const FOLDER: &str = "shared";
/// A GLB file starts with five words, the fourth of which is the length of its JSON.
const GLB_HEADER_BYTES: usize = 20;

/// Writes a model, after those of its shared files that are not there yet. Returns its warnings.
pub(super) fn write(
    scene: &Scene,
    pool: &formats::Pool,
    path: &Path,
) -> Result<Vec<String>, Error> {
    let write = |path: &Path, bytes: &[u8]| {
        files::write_whole(path, bytes)
            .map_err(|cause| Error::input(Place::file(path), format!("cannot write it: {cause}")))
    };
    let encoded = formats::encode_pooled(scene, path, pool)?;
    for (name, bytes) in &encoded.side_files {
        let shared = path.with_file_name(name);
        if !(shared.metadata()).is_ok_and(|it| it.len() == bytes.len() as u64) {
            write(&shared, bytes)?;
        }
    }
    write(path, &encoded.bytes)?;
    Ok(encoded.warnings)
}

/// Removes the shared files that no model in `folder` names.
pub(super) fn prune(folder: &Path) -> io::Result<()> {
    let shared = match fs::read_dir(folder.join(FOLDER)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        shared => shared?,
    };
    let mut used = FxHashSet::default();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == "glb") && path.is_file() {
            used.extend(hashes_named_by(&json_of(&path)?));
        }
    }
    for entry in shared {
        let path = entry?.path();
        let hash = path.file_stem().and_then(|it| it.to_str()?.parse().ok());
        if hash.is_some_and(|it| !used.contains(&it)) && path.is_file() {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// Empty if the file is too short to be a GLB.
fn json_of(model: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (fs::File::open(model)?, Vec::new());
    (&mut file)
        .take(GLB_HEADER_BYTES as u64)
        .read_to_end(&mut bytes)?;
    let length = (bytes.as_chunks().0.get(3)).map_or(0, |&word| u32::from_le_bytes(word));
    bytes.clear();
    file.take(length.into()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn hashes_named_by(json: &[u8]) -> Vec<ContentHash> {
    let prefix = format!("\"{FOLDER}/");
    let hash_after = |at: usize| {
        let digits = json[at + prefix.len()..].get(..2 * size_of::<ContentHash>())?;
        str::from_utf8(digits).ok()?.parse().ok()
    };
    let places = memchr::memmem::find_iter(json, prefix.as_bytes());
    places.filter_map(hash_after).collect()
}
