//! Where a tile lies on its map, once it is turned so that its columns run east and its rows south.

use super::crs::{Crs, Horizontal};
use super::metadata::Transform;
use super::tile::Tile;
use crate::Error;

/// Coordinates with no system might be degrees if their steps are finer than this, which is 3′.
const COARSEST_DEGREES: f64 = 0.05;

/// In the map's own units.
#[derive(Clone, Copy)]
pub(super) struct Location {
    /// The x and y of the north-western corner.
    pub(super) corner: Option<[f64; 2]>,
    /// From one column to the next, and from one row to the next; both positive.
    pub(super) step: [f64; 2],
    pub(super) crs: Option<Crs>,
}

impl Location {
    /// Flips and turns a tile until north is up.
    pub(super) fn orient(
        tile: &mut Tile,
        transform: Transform,
        crs: Option<Crs>,
    ) -> Result<Self, Error> {
        let (mut column, mut row) = (transform.column, transform.row);
        let area = column[0] * row[1] - column[1] * row[0];
        if !area.is_normal() || !transform.corner.iter().flatten().all(|at| at.is_finite()) {
            return Err(Error::invalid(format!(
                "its transform, with steps of {column:?} and {row:?}, places no samples"
            )));
        }
        if column[0].abs() < column[1].abs() {
            tile.transpose();
            (column, row) = (row, column);
        }
        let (columns, rows) = (tile.columns as f64, tile.rows as f64);
        // A turn that moves no sample by half a step is only rounding in the file.
        if (column[1] * columns / row[1]).abs() > 0.5 || (row[0] * rows / column[0]).abs() > 0.5 {
            return Err(Error::unsupported(
                "the map is rotated or sheared against north; resample it with `gdalwarp IN OUT.tif`",
            ));
        }
        if column[0] < 0.0 {
            tile.flip_columns();
        }
        if row[1] > 0.0 {
            tile.flip_rows();
        }
        let to_north_west =
            |[x, y]: [f64; 2]| [x + column[0].min(0.0) * columns, y + row[1].max(0.0) * rows];
        Ok(Self {
            corner: transform.corner.map(to_north_west),
            step: [column[0].abs(), row[1].abs()],
            crs,
        })
    }

    pub(super) fn horizontal(&self) -> Option<Horizontal> {
        let could_be_degrees = self.step[0] < COARSEST_DEGREES
            && (self.corner).is_some_and(|[x, y]| x.abs() <= 360.0 && y.abs() <= 91.0);
        match self.crs {
            Some(crs) => crs.horizontal,
            None => (!could_be_degrees).then_some(Horizontal::METRES),
        }
    }

    /// Metres between columns and between rows, so many rows south of the northern edge.
    pub(super) fn spacing_at(&self, rows: f64) -> Option<[f64; 2]> {
        let horizontal = self.horizontal()?;
        let north = if horizontal.varies() {
            self.corner?[1]
        } else {
            0.0
        };
        let spacing = horizontal.to_metres(self.step, north - self.step[1] * rows);
        (spacing.iter().all(|&step| step.is_finite() && step > 0.0)).then_some(spacing)
    }

    /// The spacing along each row; empty unless it changes with latitude.
    pub(super) fn row_spacings(&self, rows: usize) -> Vec<Option<[f64; 2]>> {
        let varies = self.horizontal().is_some_and(Horizontal::varies);
        let rows = (0..rows).take_while(|_| varies);
        rows.map(|row| self.spacing_at(row as f64 + 0.5)).collect()
    }
}
