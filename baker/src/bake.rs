//! The steps of a bake, in order. A live server runs the same ones on the cells that an edit touches.
//!
//! 1. [`Inputs::read`] reads the files, lays the terrain out on its grid, and places the props.
//! 2. [`Edits::apply`] changes those, and gives a [`WorldState`].
//! 3. [`WorldState::write_world`] plans foliage and navigation, writes the cells and then their proxies,
//!    and publishes them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use openacre_foliage::{Area, Layers, Site};
use openacre_worldpart::{CellKey, Commit, ContentHash, World, WorldWriter};

use crate::cache::{Cache, CacheUse};
use crate::cell::{ChangedCell, Content, Contents};
use crate::error::Error;
use crate::foliage::{FoliageFiles, FoliagePlan};
use crate::hlod::Proxies;
use crate::inputs::{Inputs, Output};
use crate::navigation::{Navigation, PreviousTiles};
use crate::props::{Objects, Props};
use crate::settings::{BakeSettings, Progress};
use crate::source::WorldSource;
use crate::terrain::Terrain;
use crate::warnings;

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
    /// Every file that the bake read or looked for, in order of path: the world file, its journal, and
    /// side files such as textures. The world is out of date only if one of these changes.
    pub files: Vec<PathBuf>,
    /// How much it took from the cache.
    pub cache: CacheUse,
}

/// Bakes `source`, with `edits` applied, into `output`.
///
/// Whether it fails, is cancelled or is killed, the output holds the old world or the new, whole.
///
/// # Errors
/// If the world or a file that it names is at fault, the output cannot be written, or the bake is
/// cancelled.
pub fn bake(
    source: &WorldSource,
    output: Output<'_>,
    settings: &BakeSettings,
    edits: &impl Edits,
) -> Result<Baked, Error> {
    with_state(source, output, settings, edits, |state| {
        let mut writer = state.inputs.open(output)?;
        state.write_world(&mut writer)
    })
}

/// Reads a world on the settings' threads, applies its edits, and runs `work` on the result.
pub(crate) fn with_state<T: Send>(
    source: &WorldSource,
    output: Output<'_>,
    settings: &BakeSettings,
    edits: &impl Edits,
    work: impl FnOnce(WorldState<'_>) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    settings.in_pool(|| {
        let _span = tracing::info_span!("bake").entered();
        let cache = Cache::of(source, settings, Some(output));
        Inputs::read(source, settings, cache, |inputs, terrain| {
            edits.apply(inputs, terrain, work)
        })
    })
}

impl WorldState<'_> {
    /// Writes every cell and proxy, and publishes them.
    ///
    /// # Errors
    /// As [`bake`].
    pub fn write_world(mut self, writer: &mut WorldWriter) -> Result<Baked, Error> {
        let (grids, settings) = (self.inputs.grids, self.inputs.settings);
        let foliage = self.plan_foliage()?;
        let navigation = self.plan_navigation(foliage.as_ref())?;
        let contents = self.contents(foliage.as_ref(), navigation.as_ref());

        let progress = self.write_blocks(&contents, |_| true, writer)?;
        let cache = &self.inputs.reader.cache;
        Proxies::of(grids).write_all(writer, cache, &|| settings.report(progress))?;
        let commit = writer.publish()?;

        let mut baked = self.report(commit, foliage.as_ref(), navigation.as_ref());
        if let Some(navigation) = &navigation {
            let loose = warnings::of_links(self.inputs, navigation, &baked.world);
            baked.warnings.extend(loose);
        }
        baked
            .warnings
            .extend(warnings::if_empty(self.inputs, &baked.world));
        Ok(baked)
    }

    /// Brings `cells` up to date, and keeps the rest of the writer's last revision. Proxies are left as
    /// they were. `cache` takes the place of the bake's, which a state between two edits would only fill.
    ///
    /// # Errors
    /// As [`bake`].
    pub fn write_cells(
        self,
        cells: &BTreeSet<CellKey>,
        previous: &PreviousTiles<'_>,
        cache: &Cache,
        writer: &WorldWriter,
    ) -> Result<Vec<ChangedCell>, Error> {
        self.with_contents(Some(previous), cache, |it| it.write_cells(cells, writer))
    }

    /// Does the costly part of [`WorldState::write_cells`] ahead of time, and leaves its results in `cache`.
    ///
    /// # Errors
    /// As [`bake`].
    pub fn prepare_cells(
        self,
        cells: &BTreeSet<CellKey>,
        previous: &PreviousTiles<'_>,
        cache: &Cache,
    ) -> Result<(), Error> {
        self.with_contents(Some(previous), cache, |it| it.prepare_cells(cells))
    }

    /// Covers all that every cell is built from, so two states with the same give the same cells.
    ///
    /// # Errors
    /// If the world's foliage or navigation is at fault.
    pub fn fingerprint(self) -> Result<ContentHash, Error> {
        self.with_contents(None, &Cache::default(), |it| Ok(it.fingerprint()))
    }

    fn with_contents<T>(
        mut self,
        previous: Option<&PreviousTiles<'_>>,
        cache: &Cache,
        work: impl FnOnce(&Contents<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut foliage = self.plan_foliage()?;
        if let Some(foliage) = &mut foliage {
            foliage.cache = cache.clone();
        }
        let navigation = self.plan_navigation(foliage.as_ref())?;
        let navigation = navigation.map(|it| it.reusing(previous, cache));
        work(&self.contents(foliage.as_ref(), navigation.as_ref()))
    }
}

/// Changes a world between reading it and baking it.
pub trait Edits: Sync {
    /// Runs `bake` on the world with the edits applied.
    ///
    /// # Errors
    /// If the edits cannot be read, or `bake` fails.
    fn apply<'a, T>(
        &self,
        inputs: Inputs<'a>,
        terrain: Option<Terrain<'a>>,
        bake: impl FnOnce(WorldState<'_>) -> Result<T, Error>,
    ) -> Result<T, Error>;
}

/// Bakes a world as its world file has it, and passes over its journal.
#[derive(Clone, Copy, Debug)]
pub struct NoEdits;

impl Edits for NoEdits {
    fn apply<'a, T>(
        &self,
        inputs: Inputs<'a>,
        terrain: Option<Terrain<'a>>,
        bake: impl FnOnce(WorldState<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        bake(WorldState::new(inputs, terrain.as_ref()))
    }
}

/// All that cells are built from, with any edits applied.
#[non_exhaustive]
pub struct WorldState<'a> {
    /// What the world's files hold.
    pub inputs: Inputs<'a>,
    /// The terrain, if the world has any.
    pub terrain: Option<&'a Terrain<'a>>,
    /// The props, bodies and entities.
    pub objects: &'a Objects<'a>,
    /// The props that plants keep clear of.
    pub avoided_props: &'a Props<'a>,
    /// What to use in place of reading the world's foliage masks and layers.
    pub foliage_files: Option<FoliageFiles>,
    /// To be added to the bake's own.
    pub warnings: Vec<String>,
}

impl<'a> WorldState<'a> {
    /// With this terrain, and all else as the world file has it.
    pub fn new(inputs: Inputs<'a>, terrain: Option<&'a Terrain<'a>>) -> Self {
        Self {
            inputs,
            terrain,
            objects: inputs.objects,
            avoided_props: &inputs.objects.props,
            foliage_files: None,
            warnings: Vec::new(),
        }
    }

    pub(crate) fn plan_foliage(&mut self) -> Result<Option<FoliagePlan<'a>>, Error> {
        let files = self.foliage_files.take();
        FoliagePlan::new(
            self.inputs,
            self.terrain,
            [self.avoided_props, &self.objects.props],
            files,
        )
    }

    pub(crate) fn plan_navigation(
        &self,
        foliage: Option<&'a FoliagePlan<'a>>,
    ) -> Result<Option<Navigation<'a>>, Error> {
        Navigation::plan(self.inputs, self.terrain, &self.objects.bodies, foliage)
    }

    /// Their order is that of the sections in a cell, and of its material table.
    pub(crate) fn contents(
        &self,
        foliage: Option<&'a FoliagePlan<'a>>,
        navigation: Option<&'a Navigation<'a>>,
    ) -> Contents<'a> {
        let built_in: [Option<&dyn Content>; _] = [
            self.terrain.map(|it| it as _),
            Some(self.objects),
            foliage.map(|it| it as _),
            navigation.map(|it| it as _),
        ];
        let added = self.inputs.settings.added.iter().map(|it| it as _);
        let all = built_in.into_iter().flatten().chain(added).collect();
        Contents::new(all, self.inputs.source, self.inputs.grids)
    }

    /// Lists all entities, and writes the blocks of full detail whose indices in the world's list pass `is_wanted`.
    pub(crate) fn write_blocks(
        &self,
        contents: &Contents<'_>,
        is_wanted: impl Fn(usize) -> bool,
        writer: &WorldWriter,
    ) -> Result<Progress, Error> {
        let report = |done, total| self.inputs.settings.report(Progress { done, total });
        for placed in &self.objects.entities {
            writer.list_entity(&placed.entity.id, placed.cell)?;
        }
        let total = contents.write_blocks(is_wanted, writer, &report)?;
        Ok(Progress { done: total, total })
    }

    pub(crate) fn report(
        &self,
        commit: Commit,
        foliage: Option<&FoliagePlan<'_>>,
        navigation: Option<&Navigation<'_>>,
    ) -> Baked {
        let mut warnings = warnings::gather(self.inputs, self.terrain, foliage, navigation);
        warnings.extend_from_slice(&self.warnings);
        Baked {
            world: commit.world,
            rebuilt: commit.rebuilt,
            props: self.objects.props.len() as u64,
            entities: self.objects.entities.len() as u64,
            warnings,
            files: self.inputs.reader.paths(),
            cache: self.inputs.reader.cache.usage(),
        }
    }
}

/// Runs `work` on a world's foliage as a bake would see it: its edited terrain, its masks, exclusions
/// and props, and its layers as they are in their files. Also returns the warnings from reading those.
///
/// # Errors
/// If the world or a file that it names is at fault, or the world has no foliage.
pub fn with_foliage<T>(
    source: &WorldSource,
    edits: &impl Edits,
    work: impl FnOnce(&Site<'_>, &Layers) -> T,
) -> Result<(T, Vec<String>), Error> {
    let settings = BakeSettings::default();
    let cache = Cache::of(source, &settings, None);
    Inputs::read(source, &settings, cache, |inputs, terrain| {
        edits.apply(inputs, terrain, |mut state| {
            let foliage = WorldState::new(state.inputs, state.terrain).plan_foliage()?;
            let foliage = foliage.ok_or_else(|| {
                let place = source.place_of(String::new());
                Error::input(place, "the world has no [[foliage]]")
            })?;
            state.warnings.extend_from_slice(&foliage.warnings);
            let result = foliage.with_site(Area::ALL, |site| work(site, foliage.layers()));
            Ok((result, state.warnings))
        })
    })
}
