//! The first half of a bake: a world's files, read into memory.

use std::path::Path;

use openacre_worldpart::{MemoryStorage, WorldWriter};
use rayon::prelude::*;

use crate::assets::Library;
use crate::cache::Cache;
use crate::error::Error;
use crate::grids::Grids;
use crate::parallel::in_order;
use crate::props::Objects;
use crate::settings::BakeSettings;
use crate::source::{Entity, PlacedScene, PlacementTable, Prop, Reader, WorldSource, rules};
use crate::splines;
use crate::terrain::{Terrain, TerrainFiles};

/// What a world's files hold, which no edit changes.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Inputs<'a> {
    /// The world's description.
    pub source: &'a WorldSource,
    /// How to bake it.
    pub settings: &'a BakeSettings,
    /// Its models and materials.
    pub library: &'a Library<'a>,
    /// Its grids and data layers.
    pub grids: &'a Grids,
    /// Its props, bodies and entities, where the world file puts them.
    pub objects: &'a Objects<'a>,
    pub(crate) tables: &'a [PlacementTable],
    pub(crate) reader: &'a Reader<'a>,
}

/// Where a bake puts its cells. Those of an earlier bake there are kept if their inputs are the same.
#[derive(Clone, Copy, Debug)]
pub enum Output<'a> {
    /// A folder, which is made if need be.
    Folder(&'a Path),
    /// Memory.
    Memory(&'a MemoryStorage),
}

impl Inputs<'_> {
    /// Reads a world, and runs `work` on it. The terrain is handed over, since edits change it in place.
    ///
    /// # Errors
    /// If the world or a file that it names is at fault, the bake is cancelled, or `work` fails.
    pub fn read<T>(
        source: &WorldSource,
        settings: &BakeSettings,
        cache: Cache,
        work: impl for<'a> FnOnce(Inputs<'a>, Option<Terrain<'a>>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let explain = |fault| source.explain(fault);
        rules::check(source).map_err(explain)?;
        settings.check_cancelled()?;
        let reader = &Reader::new(source, cache, settings.on_read.clone());

        let tables = (0..source.placements.len()).into_par_iter();
        let tables = &in_order(tables.map(|index| PlacementTable::read(reader, index)))?;
        let (terrain_files, library) = rayon::join(
            || TerrainFiles::read(reader).map_err(explain),
            || Library::read(reader, tables, &|| settings.check_cancelled()),
        );
        let (terrain_files, mut library) = (terrain_files?, library?);
        let grids = &grids_of(source, tables, terrain_files.as_ref())?;
        let terrain = terrain_files.map(|files| Terrain::lay_out(files, grids, &library));
        let mut terrain = terrain.transpose().map_err(explain)?;
        let shaped = terrain.as_mut().map(|it| splines::shape(it, reader));
        let made = shaped.transpose().map_err(explain)?.unwrap_or_default();
        library.add(&made.props, reader, &|| settings.check_cancelled())?;
        let library = &library;
        let objects = &Objects::place(source, tables, &made, library, grids, terrain.as_ref())?;

        let inputs = Inputs {
            source,
            settings,
            library,
            grids,
            objects,
            tables,
            reader,
        };
        work(inputs, terrain)
    }

    /// Runs `read`, and counts the files that it opens among those of the bake.
    pub fn listing_files<T>(&self, read: impl FnOnce() -> T) -> T {
        self.reader.listing(read)
    }

    /// A writer that knows the world's grids and layers.
    ///
    /// # Errors
    /// If the folder cannot be written, or another bake has it.
    pub fn open(&self, output: Output<'_>) -> Result<WorldWriter, Error> {
        let mut writer = match output {
            Output::Folder(folder) => WorldWriter::open(folder, self.grids.all())?,
            Output::Memory(storage) => WorldWriter::in_memory(storage, self.grids.all())?,
        };
        writer.set_layers(self.grids.layers())?;
        writer.compress_assets(self.grids.compressed_assets());
        if self.settings.force {
            writer.rebuild_everything();
        }
        Ok(writer)
    }
}

fn grids_of(
    source: &WorldSource,
    tables: &[PlacementTable],
    terrain: Option<&TerrainFiles<'_>>,
) -> Result<Grids, Error> {
    let rows = (tables.iter().flat_map(|table| &table.kinds)).map(|(_, kind)| kind);
    let choices = (source.props.iter().chain(rows).map(Prop::cell_choice))
        .chain(source.scenes.iter().map(PlacedScene::cell_choice))
        .chain(source.entities.iter().map(Entity::cell_choice));
    Grids::new(source, choices, terrain.map(|it| it.spacing)).map_err(|it| source.explain(it))
}
