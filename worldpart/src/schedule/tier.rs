//! The distances that belong to one grid at one HLOD level.

use std::time::Duration;

use super::{Nanos, nanos};
use crate::{Grid, InputError, NameId, Observer, Shape, observer::check_range};

/// One grid at one level. Distances are in metres.
#[derive(Clone, PartialEq)]
pub(super) struct Tier {
    pub(super) grid: NameId,
    pub(super) level: u16,
    /// Its cells have parents.
    pub(super) is_below_top: bool,
    pub(super) is_always_loaded: bool,
    pub(super) range: f64,
    pub(super) vertical_range: Option<f64>,
    /// No range, look-ahead or volume is longer than this, which bounds one observer's work.
    pub(super) longest: f64,
    /// How far an observer may stray from its anchor. At least the 2 m that count as jitter.
    pub(super) slack: f64,
    /// How many times sooner a climb uses up the slack, as storeys are lower than cells are wide.
    pub(super) climb_weight: f64,
    /// Cells that are held stay wanted this far past the range, so pacing loads nothing twice.
    pub(super) keep: f64,
    /// How far an observer may go before its list of nearby chunks is renewed.
    pub(super) roam: f64,
    pub(super) unload_delay: Nanos,
}

impl Tier {
    /// Each grid's levels, from full detail up.
    pub(super) fn all(grids: &[Grid]) -> Vec<Self> {
        (grids.iter())
            .flat_map(|grid| (0..=grid.hlod_levels).map(|level| Self::new(grid, level)))
            .collect()
    }

    fn new(grid: &Grid, level: u16) -> Self {
        let (range, size) = (grid.range_at(level), grid.cell_size_at(level));
        // More slack means fewer scans, and loads that come sooner than they must.
        let slack = (range / 32.0).clamp(size / 8.0, size / 4.0).max(2.0);
        // A held cell can be `keep + slack` past the range, which must stay within one cell.
        let band = (0.9 * size - 2.0 * slack).clamp(0.0, size / 4.0);
        let storey = grid.cell_height.map(|it| it * size / grid.cell_size);
        let vertical_slack = storey.map_or(slack, |height| (height / 4.0).clamp(2.0, slack));
        Self {
            grid: grid.id(),
            level,
            is_below_top: level < grid.hlod_levels,
            is_always_loaded: grid.always_loaded,
            range,
            vertical_range: grid.vertical_range_at(level),
            longest: Grid::MAX_RANGE_IN_CELLS * size,
            slack,
            climb_weight: slack / vertical_slack,
            keep: slack + band,
            roam: 2.0 * size,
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
        let tier = Tier::new(self, level);
        match self.always_loaded {
            true => f64::INFINITY,
            // The last factor covers the rounding of the test in `f32`.
            false => (tier.range + tier.keep + tier.slack) * (1.0 + 1e-5),
        }
    }
}

impl Observer {
    pub(super) fn validate_for(&self, tiers: &[Tier]) -> Result<(), InputError> {
        self.validate()?;
        let is_unknown = |name: &&String| tiers.iter().all(|it| it.grid != NameId::of(name));
        if let Some(name) = self.grids.iter().flatten().find(is_unknown) {
            return Err(InputError::UnknownGrid(name.clone()));
        }
        if let Shape::Volume { size: [x, _, z] } = self.shape {
            for tier in tiers.iter().filter(|tier| self.loads(tier)) {
                check_range("size", x.max(z), 0.0, 2.0 * tier.longest)?;
            }
        }
        Ok(())
    }

    pub(super) fn loads(&self, tier: &Tier) -> bool {
        let names = |grids: &Vec<String>| grids.iter().any(|name| NameId::of(name) == tier.grid);
        !tier.is_always_loaded && self.grids.as_ref().is_none_or(names)
    }
}
