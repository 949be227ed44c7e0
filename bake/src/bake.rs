//! Bakes a world with its journal applied, which takes both the baker and the live edits.

use std::path::Path;

use openacre_baker::{BakeSettings, Baked, Error, Output, Shard, WorldSource};
use openacre_foliage::{Layers, Site};
use openacre_live::Replay;
use openacre_worldpart::MemoryStorage;

/// Bakes `source` into `folder`, keeping the cells there whose inputs have not changed. The same
/// inputs give the same bytes at any thread count, in any folder, and after any earlier bakes.
///
/// Whether it fails, is cancelled or is killed, the folder holds the old world or the new, whole.
///
/// # Errors
/// If the world or a file that it names is at fault, the folder cannot be written, or the bake is
/// cancelled.
pub fn bake(
    source: &WorldSource,
    folder: impl AsRef<Path>,
    settings: &BakeSettings,
) -> Result<Baked, Error> {
    let output = Output::Folder(folder.as_ref());
    openacre_baker::bake(source, output, settings, &Replay::for_output(output))
}

/// Bakes as [`bake`] does, into memory.
///
/// # Errors
/// If the world or a file that it names is at fault, or the bake is cancelled.
pub fn bake_in_memory(
    source: &WorldSource,
    storage: &MemoryStorage,
    settings: &BakeSettings,
) -> Result<Baked, Error> {
    openacre_baker::bake(
        source,
        Output::Memory(storage),
        settings,
        &Replay::default(),
    )
}

/// Bakes one part of `source` into `folder`, for [`merge`](crate::merge). A second bake of that part
/// rebuilds only what changed.
///
/// # Errors
/// As [`bake`].
pub fn bake_shard(
    source: &WorldSource,
    shard: Shard,
    folder: impl AsRef<Path>,
    settings: &BakeSettings,
) -> Result<Baked, Error> {
    let edits = Replay::for_output(Output::Folder(folder.as_ref()));
    openacre_baker::bake_shard(source, shard, folder, settings, &edits)
}

/// Runs `work` on a world's foliage as a bake would see it: its terrain, masks, exclusions and props,
/// and its layers as they are in their files. Also returns the warnings from reading those.
///
/// # Errors
/// If the world or a file that it names is at fault, or the world has no foliage.
pub fn with_foliage<T>(
    source: &WorldSource,
    work: impl FnOnce(&Site<'_>, &Layers) -> T,
) -> Result<(T, Vec<String>), Error> {
    openacre_baker::with_foliage(source, &Replay::default(), work)
}
