//! The distances that belong to one grid at one HLOD level.

use std::time::Duration;

use crate::schedule::{
    interface::{Nanos, nanos},
    tables::id_type,
};
use crate::{Grid, InputError, NameId, Observer, Shape, observer::check_range};

/// Movement under this many metres counts as jitter, and never causes a scan.
pub(crate) const MIN_MARGIN: f64 = 2.0;

id_type! {
    /// A position in the list that [`GridLevel::all`] gives.
    GridLevelId(u16)
}

/// One grid at one HLOD level. Distances are in metres.
#[derive(Clone, PartialEq)]
pub(crate) struct GridLevel {
    pub(crate) grid: NameId,
    /// 0 for full detail.
    pub(crate) hlod_level: u16,
    /// It is not the grid's top level.
    pub(crate) has_parents: bool,
    pub(crate) is_always_loaded: bool,
    pub(crate) range: f64,
    pub(crate) vertical_range: Option<f64>,
    /// No range, look-ahead or volume is longer than this, which bounds one observer's work.
    pub(crate) max_range: f64,
    /// Cells are requested this far past the range, so an observer can move this far between scans.
    pub(crate) margin: f64,
    /// How many times sooner a climb uses up the margin, as storeys are lower than cells are wide.
    pub(crate) climb_weight: f64,
    /// Hysteresis: held cells stay requested this far past the range, so pacing loads nothing twice.
    pub(crate) keep_margin: f64,
    /// How far an observer can move before the index is queried again for the chunks near it.
    pub(crate) query_margin: f64,
    pub(crate) unload_delay: Nanos,
}

impl GridLevel {
    /// Each grid's levels, from full detail up.
    pub(crate) fn all(grids: &[Grid]) -> Vec<Self> {
        (grids.iter())
            .flat_map(|grid| (0..=grid.hlod_levels).map(|level| Self::new(grid, level)))
            .collect()
    }

    fn new(grid: &Grid, hlod_level: u16) -> Self {
        let range = grid.range_at(hlod_level);
        let size = grid.cell_size_at(hlod_level);
        // A wider margin means fewer scans, and loads that come sooner than they must. A 32nd of the
        // range adds 6% to the area, and the limits make four to eight scans for each cell crossed.
        let margin = (range / 32.0).clamp(size / 8.0, size / 4.0).max(MIN_MARGIN);
        // A held cell can be `keep_margin + margin` past the range, which must stay within one cell.
        let hysteresis = (0.9 * size - 2.0 * margin).clamp(0.0, size / 4.0);
        let storey = grid.cell_height.map(|it| it * size / grid.cell_size);
        let vertical_margin =
            storey.map_or(margin, |height| (height / 4.0).clamp(MIN_MARGIN, margin));
        Self {
            grid: grid.id(),
            hlod_level,
            has_parents: hlod_level < grid.hlod_levels,
            is_always_loaded: grid.always_loaded,
            range,
            vertical_range: grid.vertical_range_at(hlod_level),
            max_range: Grid::MAX_RANGE_IN_CELLS * size,
            margin,
            climb_weight: margin / vertical_margin,
            keep_margin: margin + hysteresis,
            // A query then serves eight scans or more, and lists few chunks that are out of reach.
            query_margin: 2.0 * size,
            unload_delay: nanos(Duration::try_from_secs_f64(grid.unload_delay).unwrap_or_default()),
        }
    }
}

impl Grid {
    /// How far from a resting observer with default settings a cell of this HLOD `level` can be
    /// held, horizontally, once `unload_delay` has passed. Infinite if the grid is always loaded.
    ///
    /// At the grid's top level, it bounds the distance to the cell's own bounds. Below that,
    /// siblings are held together, so it bounds the distance to the bounds of the cell's *parent*.
    /// A proxy stays held, hidden, while its children are shown.
    pub fn holding_range(&self, level: u16) -> f64 {
        if self.always_loaded {
            return f64::INFINITY;
        }
        let level = GridLevel::new(self, level);
        // The last factor covers the rounding of the test in `f32`.
        (level.range + level.keep_margin + level.margin) * (1.0 + 1e-5)
    }
}

impl Observer {
    pub(crate) fn validate_for(&self, levels: &[GridLevel]) -> Result<(), InputError> {
        self.validate()?;
        let is_unknown = |name: &&String| levels.iter().all(|it| it.grid != NameId::of(name));
        if let Some(name) = self.grids.iter().flatten().find(is_unknown) {
            return Err(InputError::UnknownGrid(name.clone()));
        }
        if let Shape::Volume { size: [x, _, z] } = self.shape {
            for level in levels.iter().filter(|level| self.loads(level)) {
                check_range("size", x.max(z), 0.0, 2.0 * level.max_range)?;
            }
        }
        Ok(())
    }

    pub(crate) fn loads(&self, level: &GridLevel) -> bool {
        let names = |grids: &Vec<String>| grids.iter().any(|name| NameId::of(name) == level.grid);
        !level.is_always_loaded && self.grids.as_ref().is_none_or(names)
    }
}
