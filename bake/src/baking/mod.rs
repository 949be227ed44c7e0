//! The bake. The same contents give the same bytes at any thread count, in any folder, and after
//! any earlier bakes.

mod blocks;
mod buckets;
mod cell;
mod collision;
mod edits;
mod fingerprint;
mod foliage;
mod grids;
mod ground;
mod hull;
mod lattice;
mod library;
mod look;
mod model;
mod navigation;
mod node_names;
mod paint;
mod patch;
mod population;
mod pose;
mod proxy;
mod recipe;
mod references;
mod scene;
mod shards;
mod splitting;
mod stage;

use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use openacre_foliage::{Area, Layers, Site};
use openacre_worldpart::{Grid, MemoryStorage, World, WorldError, WorldWriter};
use rayon::prelude::*;

use crate::error::Error;
use crate::source::WorldSource;
use edits::{Checkpoints, Works};
pub(crate) use edits::{Request, Started, edit_until_closed};
use foliage::Planting;
pub use shards::{Shard, bake_shard, merge};
use stage::Inputs;

/// More threads than any machine has cores would only exhaust the process.
const MAX_THREADS: usize = 1024;

type ProgressCallback = dyn Fn(Progress) -> ControlFlow<()> + Send + Sync;

/// How to bake. None of it changes the bytes that come out.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct BakeSettings {
    /// The number of threads, at most 1024. Default 0, which uses the caller's rayon pool: one
    /// thread for each core, unless it was set up otherwise.
    pub threads: usize,
    /// Whether to rebuild cells whose inputs have not changed, which also mends damage. Default false.
    pub force: bool,
    progress: Option<Arc<ProgressCallback>>,
}

impl BakeSettings {
    /// Has `callback` called, from the bake's threads, before each input file and after each block
    /// of cells. If it returns `Break`, the bake ends with [`Error::Cancelled`].
    pub fn on_progress(
        &mut self,
        callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.progress = Some(Arc::new(callback));
    }

    fn report(&self, progress: Progress) -> Result<(), Error> {
        match &self.progress {
            Some(callback) if callback(progress).is_break() => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for BakeSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BakeSettings")
            .field("threads", &self.threads)
            .field("force", &self.force)
            .finish_non_exhaustive()
    }
}

/// How far a bake has come. Both counts are 0 while it reads its inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Grid squares finished; it never goes down.
    pub done: u64,
    /// Grid squares to visit.
    pub total: u64,
}

/// What a bake made.
#[derive(Debug)]
#[non_exhaustive]
pub struct Baked {
    /// The world, ready to inspect, verify, export or stream.
    pub world: World,
    /// How many of its cells were built, and not kept from the bake before.
    pub rebuilt: u64,
    /// How many props it holds.
    pub props: u64,
    /// How many entities it holds.
    pub entities: u64,
    /// What was left out, such as a missing texture. Each names its file.
    pub warnings: Vec<String>,
}

/// Bakes `source` into `folder`, keeping the cells there whose inputs have not changed.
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
    let folder = folder.as_ref();
    in_pool(settings, || {
        run(source, settings, Checkpoints::of(folder), |grids| {
            WorldWriter::open(folder, grids)
        })
    })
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
    in_pool(settings, || {
        run(source, settings, Checkpoints::default(), |grids| {
            WorldWriter::in_memory(storage, grids)
        })
    })
}

pub(crate) fn in_pool<T: Send>(
    settings: &BakeSettings,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    match settings.threads {
        0 => work(),
        threads @ ..=MAX_THREADS => {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            pool.map_err(|cause| Error::Threads(cause.to_string()))?
                .install(work)
        }
        threads => Err(Error::Threads(format!(
            "{threads} is more than the limit of {MAX_THREADS}"
        ))),
    }
}

/// Runs `work` on a world's foliage as a bake would see it: its ground, masks, exclusions and props,
/// and its layers as they are in their files. Also returns the warnings from reading those.
///
/// # Errors
/// If the world or a file that it names is at fault, or the world has no foliage.
pub fn with_foliage<T>(
    source: &WorldSource,
    work: impl FnOnce(&Site<'_>, &Layers) -> T,
) -> Result<(T, Vec<String>), Error> {
    stage::read(source, &BakeSettings::default(), |set, mut ground| {
        let mut warnings = Vec::new();
        Works::of_source(set, &mut ground, Checkpoints::default(), &mut warnings)?;
        let planting = Planting::plan(set, ground.as_ref(), &set.first.props, None)?;
        let none = || {
            Error::input(
                source.place_of(String::new()),
                "the world has no [[foliage]]",
            )
        };
        let planting = planting.ok_or_else(none)?;
        warnings.extend_from_slice(&planting.warnings);
        Ok((
            planting.with_site(Area::ALL, |site| work(site, &planting.layers)),
            warnings,
        ))
    })
}

fn run(
    source: &WorldSource,
    settings: &BakeSettings,
    checkpoints: Checkpoints,
    open: impl FnOnce(&[Grid]) -> Result<WorldWriter, WorldError>,
) -> Result<Baked, Error> {
    with_inputs(source, settings, checkpoints, |inputs| {
        inputs.write(&mut stage::open(inputs.set, settings, open)?, settings)
    })
}

/// Reads a world, applies its edits, and has `write` make cells of it.
fn with_inputs(
    source: &WorldSource,
    settings: &BakeSettings,
    checkpoints: Checkpoints,
    write: impl FnOnce(&Inputs<'_>) -> Result<Baked, Error>,
) -> Result<Baked, Error> {
    let _span = tracing::info_span!("bake").entered();
    if settings.force {
        checkpoints.clear();
    }
    stage::read(source, settings, |set, mut ground| {
        let mut warnings = Vec::new();
        let works = Works::of_source(set, &mut ground, checkpoints, &mut warnings)?;
        let (ground, population) = (ground.as_ref(), set.first);
        let mut baked = match works {
            Some(works) => works.with_inputs(ground, None, write)?,
            None => {
                let planting = Planting::plan(set, ground, &population.props, None)?;
                write(&Inputs {
                    set,
                    ground,
                    population,
                    planting: planting.as_ref(),
                })?
            }
        };
        baked.warnings.extend(warnings);
        Ok(baked)
    })
}

/// Collects results so that the error is the first in order, not the first that a thread met.
fn in_order<T: Send, E: Send>(
    results: impl IndexedParallelIterator<Item = Result<T, E>>,
) -> Result<Vec<T>, E> {
    results.collect::<Vec<_>>().into_iter().collect()
}
