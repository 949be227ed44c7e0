//! Reads a terrain's heights, and settles what its keys leave to the file.

use std::path::Path;
use std::sync::Arc;

use openacre_mesh_core::{Heightfield, heightmap};

use super::{Terrain, portable_path};
use crate::error::Fault;

impl Terrain {
    /// The samples that are baked: the heightmap or the joined tiles, cut to the window.
    pub(crate) fn read_heights(&self, folder: &Path) -> Result<Arc<Heightfield>, Fault> {
        let mut settings = heightmap::Settings::default();
        (settings.nodata, settings.raw_size) = (self.nodata, self.raw_size);
        settings.shared_edges = self.shared_edges;
        (settings.voids, settings.raw_byte_order) = (self.voids, self.raw_byte_order);
        let (key, field) = match &self.heightmap {
            Some(input) => (
                "heightmap",
                input.load(folder, |path| heightmap::read(path, &settings)),
            ),
            None => {
                let path =
                    |tile: &String| (!tile.is_empty()).then(|| folder.join(portable_path(tile)));
                let tiles: Vec<Vec<_>> = self
                    .tiles
                    .iter()
                    .map(|row| row.iter().map(path).collect())
                    .collect();
                (
                    "tiles",
                    heightmap::read_grid(&tiles, &settings).map(Arc::new),
                )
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

    pub(crate) fn spacing_of(&self, field: &Heightfield) -> Option<[f64; 2]> {
        self.spacing.or(field.spacing)
    }

    pub(crate) fn height_scale_of(&self, field: &Heightfield) -> f64 {
        self.height_scale.or(field.height_scale).unwrap_or(1.0)
    }
}
