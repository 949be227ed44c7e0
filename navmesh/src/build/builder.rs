//! Builds whole navmeshes, and single tiles.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::bins::{Bin, Bins};
use super::error::BuildError;
use super::geometry::Geometry;
use super::lattice::Lattice;
use super::settings::Settings;
use super::stages::{Scratch, Stage, TileBuild};
use crate::{NavMesh, Tile, TileId};

/// Builds a whole navmesh. With the `parallel` feature, tiles are built on the current rayon pool.
///
/// # Errors
/// As [`Builder::fitted`] and [`Builder::build`].
pub fn build(geometry: &Geometry<'_>, settings: &Settings) -> Result<NavMesh, BuildError> {
    Builder::fitted(settings, geometry)?.build(geometry)
}

/// Builds a navmesh for each of several agents, rasterising only once.
///
/// The settings may differ in anything but the cells, the slope, the tiles, gravity and
/// `fill_solids`.
///
/// # Errors
/// As [`build`], and if the settings differ in what they may not.
pub fn build_each(
    geometry: &Geometry<'_>,
    agents: &[Settings],
) -> Result<Vec<NavMesh>, BuildError> {
    let builders = agents
        .iter()
        .map(|settings| Builder::fitted(settings, geometry))
        .collect::<Result<Vec<_>, _>>()?;
    let Some(widest) = builders.iter().max_by_key(|builder| builder.lattice.margin) else {
        return Ok(Vec::new());
    };
    let shared = |settings: &Settings| {
        let Settings {
            cell_size,
            cell_height,
            max_slope,
            tile_size,
            planet_radius,
            fill_solids,
            ..
        } = *settings;
        (
            cell_size,
            cell_height,
            max_slope,
            tile_size,
            settings.gravity(),
            planet_radius,
            fill_solids,
        )
    };
    if let Some(at) = agents
        .iter()
        .position(|settings| shared(settings) != shared(&agents[0]))
    {
        let cause = "its cells, slope, tiles, gravity and `fill_solids` must be those of agent 0";
        return Err(BuildError::input(format!("agent {at}"), cause));
    }
    let mut reach = widest.settings.clone();
    for settings in agents {
        reach.agent_radius = reach.agent_radius.max(settings.agent_radius);
        reach.agent_height = reach.agent_height.max(settings.agent_height);
    }
    // A door that any of them fits through must lead into a room.
    let mut shortest = widest.settings.clone();
    shortest.agent_height = (agents.iter().map(|it| it.agent_height)).fold(f64::MAX, f64::min);
    let bins = Bins::new(&widest.lattice, &reach, geometry)?;
    let tiles = for_each_tile(&bins, &|_, _| true, |tile, bin, scratch| {
        let mut work = widest.begin_with(tile, geometry, Cow::Borrowed(bin), scratch)?;
        work.settings = &shortest;
        work.run_to(Stage::Solid)?;
        let mut tiles = Vec::new();
        for builder in &builders {
            work.window = builder
                .lattice
                .window(&builder.settings, tile)?
                .widened_to(&work.window);
            (work.settings, work.done) = (&builder.settings, Some(Stage::Solid));
            tiles.push(work.finish()?);
        }
        Ok(tiles)
    })?;
    let mesh = |agent: usize| {
        builders[agent].assemble(
            tiles
                .iter()
                .filter_map(|tiles| tiles[agent].clone())
                .collect(),
        )
    };
    (0..agents.len()).map(mesh).collect()
}

/// Checked settings and their lattice. Threads can share one, each with a [`Scratch`] of its own.
#[derive(Clone, Debug)]
pub struct Builder {
    pub(super) settings: Settings,
    pub(super) lattice: Lattice,
}

impl Builder {
    /// For building tile by tile. `tile_size` may not be 0, and a planet needs `planet_radius`.
    ///
    /// # Errors
    /// If a setting is out of range, or the lattice would be too large.
    pub fn new(settings: &Settings) -> Result<Self, BuildError> {
        Self::with(settings, None)
    }

    /// Takes what the settings leave open from the whole input: the extent of a single tile, or a
    /// planet's radius.
    ///
    /// # Errors
    /// If a setting is out of range, or the lattice would be too large.
    pub fn fitted(settings: &Settings, geometry: &Geometry<'_>) -> Result<Self, BuildError> {
        Self::with(settings, Some(geometry))
    }

    fn with(settings: &Settings, geometry: Option<&Geometry<'_>>) -> Result<Self, BuildError> {
        settings.validate()?;
        let (mut settings, lattice) = (settings.clone(), Lattice::new(settings, geometry)?);
        settings.planet_radius = lattice.charts[0].radius;
        Ok(Self { settings, lattice })
    }

    /// The settings, with a planet's radius filled in.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Where the tiles lie.
    pub fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    /// Builds one tile; `None` if it has nothing to walk on.
    ///
    /// Its bytes depend only on the settings and on what touches
    /// [its margin](Lattice::bounds_with_margin), in the order that it was added. More may be
    /// passed, and costs only the time to pass it over.
    ///
    /// # Errors
    /// If the tile is not on the lattice, cannot be cut into polygons, or is too large to store.
    pub fn build_tile(
        &self,
        tile: TileId,
        geometry: &Geometry<'_>,
        scratch: &mut Scratch,
    ) -> Result<Option<Tile>, BuildError> {
        self.begin(tile, geometry, scratch)?.finish()
    }

    /// Starts a tile whose stages are to be run and inspected one by one.
    ///
    /// # Errors
    /// If the tile is not one that these settings can build.
    pub fn begin<'a>(
        &'a self,
        tile: TileId,
        geometry: &'a Geometry<'a>,
        scratch: &'a mut Scratch,
    ) -> Result<TileBuild<'a>, BuildError> {
        self.begin_with(
            tile,
            geometry,
            Cow::Owned(Bin::of_tile(&self.lattice, geometry, tile)),
            scratch,
        )
    }

    /// Starts each tile that has any input near it in turn, in the order of their ids.
    #[cfg(feature = "draw")]
    pub(crate) fn begin_each(
        &self,
        geometry: &Geometry<'_>,
        scratch: &mut Scratch,
        mut visit: impl FnMut(&mut TileBuild<'_>) -> Result<(), BuildError>,
    ) -> Result<(), BuildError> {
        let bins = Bins::new(&self.lattice, &self.settings, geometry)?;
        (bins.in_order().into_iter()).try_for_each(|(tile, bin)| {
            visit(&mut self.begin_with(tile, geometry, Cow::Borrowed(bin), scratch)?)
        })
    }

    pub(super) fn begin_with<'a>(
        &'a self,
        tile: TileId,
        geometry: &'a Geometry<'a>,
        bin: Cow<'a, Bin>,
        scratch: &'a mut Scratch,
    ) -> Result<TileBuild<'a>, BuildError> {
        let window = self.lattice.window(&self.settings, tile)?;
        Ok(TileBuild {
            settings: &self.settings,
            geometry,
            bin,
            window,
            scratch,
            done: None,
        })
    }

    /// Builds every tile that is not empty, in the order of their ids.
    ///
    /// `progress` is given the number of tiles done and their total, from any thread, and returns
    /// whether to go on.
    ///
    /// # Errors
    /// As [`Self::build_tile`]; if there are too many tiles; or if `progress` says to stop.
    pub fn build_tiles(
        &self,
        geometry: &Geometry<'_>,
        progress: impl Fn(usize, usize) -> bool + Sync,
    ) -> Result<Vec<Tile>, BuildError> {
        let bins = Bins::new(&self.lattice, &self.settings, geometry)?;
        let tiles = for_each_tile(&bins, &progress, |tile, bin, scratch| {
            self.begin_with(tile, geometry, Cow::Borrowed(bin), scratch)?
                .finish()
        })?;
        Ok(tiles.into_iter().flatten().collect())
    }

    /// Builds every tile, and joins them.
    ///
    /// # Errors
    /// If nothing is walkable, the work is too large, or a tile cannot be built.
    pub fn build(&self, geometry: &Geometry<'_>) -> Result<NavMesh, BuildError> {
        self.assemble(self.build_tiles(geometry, |_, _| true)?)
    }

    fn assemble(&self, tiles: Vec<Tile>) -> Result<NavMesh, BuildError> {
        if tiles.iter().all(|tile| tile.view().polygon_count() == 0) {
            return Err(BuildError::NothingWalkable);
        }
        Ok(NavMesh::from_tiles(tiles)?)
    }
}

/// Runs `work` on each tile in parallel. Results are in the tiles' order, and so is the error.
pub(super) fn for_each_tile<T: Send>(
    bins: &Bins,
    progress: &(dyn Fn(usize, usize) -> bool + Sync),
    work: impl Fn(TileId, &Bin, &mut Scratch) -> Result<T, BuildError> + Sync,
) -> Result<Vec<T>, BuildError> {
    let tiles = bins.in_order();
    let _span = tracing::debug_span!("build_navmesh", tiles = tiles.len()).entered();
    let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let worker = |_| {
        let (mut scratch, mut results) = (Scratch::default(), Vec::new());
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(&(tile, bin)) = tiles.get(at) else {
                return results;
            };
            let mut result = work(tile, bin, &mut scratch);
            if !progress(done.fetch_add(1, Ordering::Relaxed) + 1, tiles.len()) {
                result = Err(BuildError::Cancelled);
            }
            if result.is_err() {
                next.store(tiles.len(), Ordering::Relaxed);
            }
            results.push((at, result));
        }
    };
    let mut results: Vec<_> = match tiles.len() {
        #[cfg(feature = "parallel")]
        count @ 3.. if rayon::current_num_threads() > 1 => {
            use rayon::prelude::*;
            (0..rayon::current_num_threads().min(count))
                .into_par_iter()
                .flat_map_iter(worker)
                .collect()
        }
        count => worker(count),
    };
    results.sort_unstable_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}
