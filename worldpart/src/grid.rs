//! Streaming grids and their limits.

use serde::{Deserialize, Serialize};

use crate::{CellKey, NameId};

/// A square grid over the XZ plane, with the range at which its cells load.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grid {
    /// Letters, digits, `-`, `_` and spaces; at most 64 bytes. It starts each cell's id.
    pub name: String,
    /// Side of a square, in metres; 1 to 1,000,000.
    pub cell_size: f64,
    /// Cells whose bounds lie this near an observer are loaded, in metres; at most 128 cells.
    pub loading_range: f64,
    /// How long a cell stays after it leaves the range, in seconds; at most a day. Default 0.
    pub unload_delay: f64,
    /// Levels of proxies above full detail; at most 12. Each doubles the cell size and the ranges.
    /// Default 0.
    pub hlod_levels: u16,
    /// Cuts the grid into storeys this high, in metres; 1 to 1,000,000. Default: not cut.
    pub cell_height: Option<f64>,
    /// A cell is in range only if its bounds lie this near an observer vertically too, in metres;
    /// 0 to 1,000,000. Default: at any height.
    pub vertical_range: Option<f64>,
    /// Every client wants every cell, wherever its observers are. It excludes HLOD. Default false.
    pub always_loaded: bool,
}

/// Reads as: ``grid "near": cell_size is 0, but must be from 1 to 1000000``.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("grid {grid:?}: {key} is {value}, but must be {rule}")]
#[non_exhaustive]
pub struct GridError {
    /// The grid's name.
    pub grid: String,
    /// The field at fault.
    pub key: &'static str,
    /// Its value.
    pub value: String,
    /// What is allowed.
    pub rule: String,
}

fn doubled(length: f64, times: u16) -> f64 {
    length * f64::from(1u32 << times.min(31))
}

impl Grid {
    /// The most grids in one world.
    pub const MAX_COUNT: usize = 32;
    /// The longest loading range, in cells. It bounds the work that one observer can cause.
    pub const MAX_RANGE_IN_CELLS: f64 = 128.0;
    /// The furthest that a square may lie from the origin, in cells.
    pub const MAX_COORDINATE: i32 = 1 << 30;

    /// The most HLOD levels.
    pub const MAX_HLOD_LEVELS: u16 = 12;

    /// A flat grid with no unload delay and no proxies.
    pub fn new(name: impl Into<String>, cell_size: f64, loading_range: f64) -> Self {
        Self {
            name: name.into(),
            cell_size,
            loading_range,
            unload_delay: 0.0,
            hlod_levels: 0,
            cell_height: None,
            vertical_range: None,
            always_loaded: false,
        }
    }

    /// What stands for this grid in a [`CellKey`].
    pub fn id(&self) -> NameId {
        NameId::of(&self.name)
    }

    /// The side of a square at an HLOD level, in metres.
    pub fn cell_size_at(&self, level: u16) -> f64 {
        doubled(self.cell_size, level)
    }

    /// The loading range at an HLOD level, in metres.
    pub fn range_at(&self, level: u16) -> f64 {
        doubled(self.loading_range, level)
    }

    /// The vertical range at an HLOD level, in metres, if there is one.
    pub fn vertical_range_at(&self, level: u16) -> Option<f64> {
        self.vertical_range.map(|range| doubled(range, level))
    }

    /// The key of the square and storey at `position`; `None` past [`Grid::MAX_COORDINATE`].
    pub fn key_at(&self, position: [f64; 3]) -> Option<CellKey> {
        let square = |at: f64, size: f64| {
            let index = (at / size).floor();
            (index.abs() <= f64::from(Self::MAX_COORDINATE)).then_some(index as i32)
        };
        let [x, y, z] = position;
        let mut key = CellKey::new(
            self.id(),
            square(x, self.cell_size)?,
            square(z, self.cell_size)?,
        );
        key.y = self
            .cell_height
            .map_or(Some(0), |height| square(y, height))?;
        Some(key)
    }

    /// Checks every field against its documented limits.
    ///
    /// # Errors
    /// Names the first field that is out of range.
    pub fn validate(&self) -> Result<(), GridError> {
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_ ".contains(letter);
        if !(1..=64).contains(&self.name.len()) || !self.name.chars().all(is_plain) {
            return Err(self.bad_name("1 to 64 bytes of letters, digits, '-', '_' and spaces"));
        }
        let longest_range = Self::MAX_RANGE_IN_CELLS * self.cell_size;
        let (most_levels, levels) = if self.always_loaded {
            (0, "levels in a grid that is always loaded")
        } else {
            (Self::MAX_HLOD_LEVELS, "levels")
        };
        for (key, value, low, high, unit) in [
            ("cell_size", self.cell_size, 1.0, 1e6, "metres"),
            (
                "loading_range",
                self.loading_range,
                0.0,
                longest_range,
                "metres (128 cells)",
            ),
            ("unload_delay", self.unload_delay, 0.0, 86_400.0, "seconds"),
            (
                "hlod_levels",
                self.hlod_levels.into(),
                0.0,
                most_levels.into(),
                levels,
            ),
            (
                "cell_height",
                self.cell_height.unwrap_or(1.0),
                1.0,
                1e6,
                "metres",
            ),
            (
                "vertical_range",
                self.vertical_range.unwrap_or(0.0),
                0.0,
                1e6,
                "metres",
            ),
        ] {
            if !(low..=high).contains(&value) {
                return Err(GridError {
                    grid: self.name.clone(),
                    key,
                    value: value.to_string(),
                    rule: format!("from {low} to {high} {unit}"),
                });
            }
        }
        Ok(())
    }

    /// Checks each grid, their number, and that no two share an id.
    ///
    /// # Errors
    /// If one is not valid, there are too many, or two share an id.
    pub fn validate_all(grids: &[Self]) -> Result<(), GridError> {
        for (index, grid) in grids.iter().enumerate() {
            grid.validate()?;
            if index == Self::MAX_COUNT {
                return Err(grid.bad_name("one of at most 32 grids"));
            }
            if let Some(twin) = grids[..index].iter().find(|other| other.id() == grid.id()) {
                return Err(grid.bad_name(&format!("distinct from the earlier {:?}", twin.name)));
            }
        }
        Ok(())
    }

    fn bad_name(&self, rule: &str) -> GridError {
        GridError {
            grid: self.name.clone(),
            key: "name",
            value: format!("{:?}", self.name),
            rule: rule.to_owned(),
        }
    }
}
