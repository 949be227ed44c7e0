//! The two halves of a bake: reading a world's files into memory, and writing cells from that.

use openacre_worldpart::{Commit, Grid, WorldError, WorldWriter};
use rayon::prelude::*;

use super::foliage::Planting;
use super::grids::Grids;
use super::ground::{Ground, Survey, seems_swapped};
use super::library::Library;
use super::navigation::Navigation;
use super::population::Population;
use super::proxy::{self, Sketches};
use super::{BakeSettings, Baked, Progress, blocks, in_order};
use crate::error::Error;
use crate::placements::Table;
use crate::source::{Entity, PlacedScene, Prop, WorldSource, rules};

/// What a world's files hold, which no edit changes.
#[derive(Clone, Copy)]
pub(super) struct Set<'a> {
    pub(super) source: &'a WorldSource,
    tables: &'a [Table],
    pub(super) library: &'a Library<'a>,
    pub(super) grids: &'a Grids,
    /// Everything where the world file puts it.
    pub(super) first: &'a Population<'a>,
}

/// All that cells are built from, with any edits applied.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub(super) set: Set<'a>,
    pub(super) ground: Option<&'a Ground<'a>>,
    pub(super) population: &'a Population<'a>,
    pub(super) planting: Option<&'a Planting<'a>>,
}

/// Reads a world, and gives `work` its ground to keep, since edits change that in place.
pub(super) fn read<T>(
    source: &WorldSource,
    settings: &BakeSettings,
    work: impl for<'a> FnOnce(Set<'a>, Option<Ground<'a>>) -> Result<T, Error>,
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
        .chain(source.scenes.iter().map(PlacedScene::home))
        .chain(source.entities.iter().map(Entity::home));
    let spacing = survey.as_ref().map(|survey| survey.spacing);
    let grids = Grids::new(source, homes, spacing).map_err(explain)?;
    let ground = survey
        .map(|survey| Ground::lay_out(survey, &grids, &library))
        .transpose()
        .map_err(explain)?;
    let population = Population::place(source, &tables, &library, &grids, ground.as_ref())?;

    let set = Set {
        source,
        tables: &tables,
        library: &library,
        grids: &grids,
        first: &population,
    };
    work(set, ground)
}

/// A writer that knows the world's grids, layers and entities.
pub(super) fn open(
    set: Set<'_>,
    settings: &BakeSettings,
    open: impl FnOnce(&[Grid]) -> Result<WorldWriter, WorldError>,
) -> Result<WorldWriter, Error> {
    let mut writer = open(set.grids.all())?;
    writer.set_layers(set.grids.layers())?;
    if settings.force {
        writer.rebuild_everything();
    }
    for placed in &set.first.entities {
        writer.list_entity(&placed.entity.id, placed.cell)?;
    }
    Ok(writer)
}

impl<'a> Inputs<'a> {
    pub(super) fn navigation(&self) -> Result<Option<Navigation<'a>>, Error> {
        let Self {
            set,
            ground,
            population,
            planting,
        } = *self;
        let plan = |table| Navigation::plan(table, set.grids, ground, &population.bodies, planting);
        let navigation = set.source.navmesh.as_ref().map(plan).transpose();
        navigation.map_err(|fault| set.source.explain(fault.within("navmesh")))
    }

    /// Writes every cell and proxy, and publishes them.
    pub(super) fn write(
        &self,
        writer: &mut WorldWriter,
        settings: &BakeSettings,
    ) -> Result<Baked, Error> {
        let (navigation, grids) = (self.navigation()?, self.set.grids);
        let progress = blocks::write_all(self, navigation.as_ref(), None, writer, settings)?;
        proxy::write(
            grids.all(),
            &grids.styles(),
            writer,
            None,
            &Sketches::default(),
            &|| settings.report(progress),
        )?;
        Ok(self.report(writer.publish()?, navigation.as_ref(), true))
    }

    /// Gathers the warnings. A commit that is not the whole world may well be empty.
    pub(super) fn report(
        &self,
        commit: Commit,
        navigation: Option<&Navigation<'_>>,
        is_whole: bool,
    ) -> Baked {
        let Self {
            set:
                Set {
                    source,
                    tables,
                    library,
                    first,
                    ..
                },
            population,
            planting,
            ground,
        } = *self;
        let mut warnings: Vec<_> = tables
            .iter()
            .flat_map(|table| table.warnings.clone())
            .collect();
        warnings.extend(library.warnings().chain(&first.warnings).cloned());
        warnings.extend(planting.iter().flat_map(|it| it.warnings.clone()));
        if let Some((terrain, ground)) = source.terrain.as_ref().zip(ground) {
            if seems_swapped(terrain, &ground.first_field) {
                let place = source.place_of("terrain.heightmap".to_owned());
                warnings.push(format!("{place}the ground is very rough, and would be smooth with the other `raw_byte_order`"));
            }
            if terrain.assumes_metres(&ground.first_field) {
                let place = source.place_of("terrain".to_owned());
                warnings.push(format!(
                    "{place}the heights have no unit, and are taken for metres; add `height_scale`"
                ));
            }
            for index in planting.iter().flat_map(|it| it.barren(ground)) {
                let place = source.place_of(format!("foliage[{index}]"));
                warnings.push(format!(
                    "{place}its rules allow no plant anywhere on the terrain"
                ));
            }
        }
        for name in navigation.into_iter().flat_map(Navigation::unknown_areas) {
            let place = source.place_of(format!("navmesh.areas.{name}"));
            warnings.push(format!(
                "{place}no paint layer or solid material has this name"
            ));
        }
        if navigation.is_some_and(Navigation::is_empty) {
            let place = source.place_of("navmesh".to_owned());
            warnings.push(format!(
                "{place}there is no solid terrain or prop to build on, or none in its `region`"
            ));
        }
        if is_whole && commit.world.cell_count() == 0 {
            let place = source.place_of(String::new());
            warnings.push(format!(
                "{place}the world has no terrain, props or entities"
            ));
        }
        Baked {
            world: commit.world,
            rebuilt: commit.rebuilt,
            props: population.props.len() as u64,
            entities: population.entities.len() as u64,
            warnings,
        }
    }
}
