//! The bake. The same contents give the same bytes at any thread count, in any folder, and after
//! any earlier bakes.

mod blocks;
mod cell;
mod collision;
mod fingerprint;
mod foliage;
mod grids;
mod ground;
mod hull;
mod lattice;
mod level;
mod library;
mod look;
mod model;
mod navigation;
mod paint;
mod patch;
mod population;
mod pose;
mod proxy;
mod recipe;
mod references;
mod splitting;

use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use openacre_foliage::{Area, Layers, Site};
use openacre_worldpart::{Grid, MemoryStorage, World, WorldError, WorldWriter};
use rayon::prelude::*;

use crate::error::Error;
use crate::placements::Table;
use crate::source::{Entity, Level, Prop, WorldSource, rules};
use foliage::Planting;
use grids::Grids;
use ground::{Ground, Survey};
use library::Library;
use navigation::Navigation;
use population::Population;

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
pub fn bake(
    source: &WorldSource,
    folder: impl AsRef<Path>,
    settings: &BakeSettings,
) -> Result<Baked, Error> {
    let folder = folder.as_ref();
    in_pool(settings, || {
        run(source, settings, |grids| WorldWriter::open(folder, grids))
    })
}

/// Bakes as [`bake`] does, into memory.
pub fn bake_in_memory(
    source: &WorldSource,
    storage: &MemoryStorage,
    settings: &BakeSettings,
) -> Result<Baked, Error> {
    in_pool(settings, || {
        run(source, settings, |grids| {
            WorldWriter::in_memory(storage, grids)
        })
    })
}

fn in_pool(
    settings: &BakeSettings,
    work: impl FnOnce() -> Result<Baked, Error> + Send,
) -> Result<Baked, Error> {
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
pub fn with_foliage<T>(
    source: &WorldSource,
    work: impl FnOnce(&Site<'_>, &Layers) -> T,
) -> Result<(T, Vec<String>), Error> {
    with_inputs(source, &BakeSettings::default(), |inputs| {
        let planting = inputs.planting.ok_or_else(|| {
            Error::input(
                source.place_of(String::new()),
                "the world has no [[foliage]]",
            )
        })?;
        Ok((
            planting.with_site(Area::ALL, |site| work(site, &planting.layers)),
            planting.warnings.clone(),
        ))
    })
}

/// A world's files, read, and all its things in their places.
struct Inputs<'a> {
    tables: &'a [Table],
    library: &'a Library<'a>,
    grids: &'a Grids,
    ground: Option<&'a Ground<'a>>,
    population: &'a Population<'a>,
    planting: Option<&'a Planting<'a>>,
}

fn with_inputs<T>(
    source: &WorldSource,
    settings: &BakeSettings,
    work: impl FnOnce(Inputs<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let explain = |fault| source.explain(fault);
    rules::check(source).map_err(explain)?;
    settings.report(Progress::default())?;

    let tables = in_order(
        (0..source.placements.len())
            .into_par_iter()
            .map(|index| Table::read(source, index)),
    )?;
    let (survey, library) = rayon::join(
        || Survey::read(source),
        || Library::read(source, &tables, settings),
    );
    let (survey, library) = (survey.map_err(explain)?, library?);
    let rows = tables.iter().flat_map(|table| &table.props);
    let homes = (source.props.iter().chain(rows).map(Prop::home))
        .chain(source.scenes.iter().map(Level::home))
        .chain(source.entities.iter().map(Entity::home));
    let spacing = survey.as_ref().map(|survey| survey.spacing);
    let grids = Grids::new(source, homes, spacing).map_err(explain)?;
    let ground = survey
        .map(|survey| Ground::lay_out(survey, &grids, &library))
        .transpose()
        .map_err(explain)?;
    let population = Population::place(source, &tables, &library, &grids, ground.as_ref())?;

    let planting = Planting::plan(source, &library, &grids, ground.as_ref(), &population.props)?;
    work(Inputs {
        tables: &tables,
        library: &library,
        grids: &grids,
        ground: ground.as_ref(),
        population: &population,
        planting: planting.as_ref(),
    })
}

fn run(
    source: &WorldSource,
    settings: &BakeSettings,
    open: impl FnOnce(&[Grid]) -> Result<WorldWriter, WorldError>,
) -> Result<Baked, Error> {
    let _span = tracing::info_span!("bake").entered();
    with_inputs(source, settings, |inputs| {
        write(source, &inputs, settings, open)
    })
}

fn write(
    source: &WorldSource,
    inputs: &Inputs<'_>,
    settings: &BakeSettings,
    open: impl FnOnce(&[Grid]) -> Result<WorldWriter, WorldError>,
) -> Result<Baked, Error> {
    let Inputs {
        tables,
        library,
        grids,
        ground,
        population,
        planting,
    } = *inputs;
    let explain = |fault| source.explain(fault);
    let plan = |table| Navigation::plan(table, grids, ground, &population.bodies, planting);
    let navigation = source
        .navmesh
        .as_ref()
        .map(plan)
        .transpose()
        .map_err(|fault| explain(fault.within("navmesh")))?;

    let mut writer = open(grids.all())?;
    writer.set_layers(grids.layers())?;
    if settings.force {
        writer.rebuild_everything();
    }
    let progress = blocks::write_all(source, inputs, navigation.as_ref(), &writer, settings)?;
    proxy::write_all(grids, &mut writer, settings, progress)?;
    let commit = writer.commit()?;

    let mut warnings: Vec<_> = tables
        .iter()
        .flat_map(|table| table.warnings.clone())
        .collect();
    warnings.extend(library.warnings().chain(&population.warnings).cloned());
    warnings.extend(planting.iter().flat_map(|it| it.warnings.clone()));
    for name in navigation.iter().flat_map(Navigation::unknown_areas) {
        let place = source.place_of(format!("navmesh.areas.{name}"));
        warnings.push(format!(
            "{place}no paint layer or solid material has this name"
        ));
    }
    if navigation.as_ref().is_some_and(Navigation::is_empty) {
        let place = source.place_of("navmesh".to_owned());
        warnings.push(format!(
            "{place}there is no solid terrain or prop to build on, or none in its `region`"
        ));
    }
    if commit.world.cell_count() == 0 {
        let place = source.place_of(String::new());
        warnings.push(format!(
            "{place}the world has no terrain, props or entities"
        ));
    }
    Ok(Baked {
        world: commit.world,
        rebuilt: commit.rebuilt,
        props: population.props.len() as u64,
        entities: population.entities.len() as u64,
        warnings,
    })
}

/// Collects results so that the error is the first in order, not the first that a thread met.
fn in_order<T: Send, E: Send>(
    results: impl IndexedParallelIterator<Item = Result<T, E>>,
) -> Result<Vec<T>, E> {
    results.collect::<Vec<_>>().into_iter().collect()
}
