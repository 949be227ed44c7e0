//! Reads a terrain's heights, and settles what its keys leave to the file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use openacre_mesh_core::{Heightfield, heightmap};

use super::{Input, Reader, Terrain, portable_path};
use crate::error::Fault;

impl Terrain {
    /// The samples that are baked: the heightmap or the joined tiles, cut to the window.
    pub(crate) fn read_heights(&self, reader: &Reader<'_>) -> Result<Arc<Heightfield>, Fault> {
        let settings = self.heightmap_settings();
        let (key, field) = match &self.heightmap {
            Some(input) => (
                "heightmap",
                reader.load(input, |path| heightmap::read(path, &settings)),
            ),
            None => {
                let paths = self.tile_paths(&reader.source.folder)?;
                let joined = reader.listing(|| heightmap::read_grid(&paths, &settings));
                ("tiles", joined.map(Arc::new))
            }
        };
        let field = field.map_err(|cause| Fault::new(key, cause))?;
        let (key, field) = match self.window {
            Some([left, top, columns, rows]) => {
                let part = field.part([left, top], [columns, rows]);
                (
                    "window",
                    Arc::new(part.map_err(|cause| Fault::new("window", cause))?),
                )
            }
            None => (key, field),
        };
        let (columns, rows) = (field.columns(), field.rows());
        if columns < 2 || rows < 2 {
            return Err(Fault::new(
                key,
                format!("it has {columns} by {rows} samples, but ground needs at least 2 by 2"),
            ));
        }
        Ok(field)
    }

    fn heightmap_settings(&self) -> heightmap::Settings {
        let mut settings = heightmap::Settings::default();
        (settings.nodata, settings.raw_size) = (self.nodata, self.raw_size);
        (settings.shared_edges, settings.flip_rows) = (self.shared_edges, self.flip_rows);
        (settings.voids, settings.raw_byte_order) = (self.voids, self.raw_byte_order);
        settings
    }

    /// The files that the heights come from, and in words all else that they and their unit depend on.
    pub(crate) fn height_inputs(&self, folder: &Path) -> Result<(Vec<PathBuf>, String), Fault> {
        let tiles = match &self.heightmap {
            Some(Input::File(path)) => vec![vec![Some(folder.join(path))]],
            Some(Input::Memory(_)) => Vec::new(),
            None => self.tile_paths(folder)?,
        };
        let present = |row: &Vec<Option<_>>| Vec::from_iter(row.iter().map(Option::is_some));
        let settings = (
            self.heightmap_settings(),
            self.window,
            self.heightmap.is_some(),
            self.height_scale.is_some(),
            Vec::from_iter(tiles.iter().map(present)),
        );
        let files = tiles.into_iter().flatten().flatten().collect();
        Ok((files, format!("{settings:?}")))
    }

    /// `None` stands for a void.
    fn tile_paths(&self, folder: &Path) -> Result<Vec<Vec<Option<PathBuf>>>, Fault> {
        let mut rows = Vec::new();
        for (row, tiles) in self.tiles.iter().enumerate() {
            let paths = tiles.iter().enumerate().map(|(column, tile)| {
                let path = portable_path(tile)
                    .map_err(|cause| Fault::new(format!("tiles[{row}][{column}]"), cause))?;
                Ok((!tile.is_empty()).then(|| folder.join(path)))
            });
            rows.push(paths.collect::<Result<_, Fault>>()?);
        }
        Ok(rows)
    }

    pub(crate) fn spacing_of(&self, field: &Heightfield) -> Option<[f64; 2]> {
        self.spacing.or(field.spacing)
    }

    pub(crate) fn height_scale_of(&self, field: &Heightfield) -> Result<f64, Fault> {
        let scale = (self.height_scale).map_or_else(|| field.default_height_scale(), Ok);
        scale.map_err(|cause| {
            let remedy = "add `height_scale`, the metres for each stored unit";
            match &self.heightmap {
                Some(Input::File(path)) => Fault::new(
                    "heightmap",
                    format!("{}: {cause}; {remedy}", path.display()),
                ),
                _ => Fault::new("", format!("{cause}; {remedy}")),
            }
        })
    }

    pub(crate) fn height_offset_of(&self, field: &Heightfield) -> f64 {
        field.height_offset + self.height_offset
    }

    /// Whether stored values are taken for metres only because nothing says what they are.
    pub(crate) fn assumes_metres(&self, field: &Heightfield) -> bool {
        self.height_scale.is_none() && field.is_unitless()
    }
}
