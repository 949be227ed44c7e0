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

impl Grid {
    /// The most grids in one world.
    pub const MAX_COUNT: usize = 32;
    /// The longest loading range, in cells. It bounds the work that one observer can cause.
    pub const MAX_RANGE_IN_CELLS: f64 = 128.0;
    /// The furthest that a square may lie from the origin, in cells.
    pub const MAX_COORDINATE: i32 = 1 << 30;

    /// A grid with no unload delay.
    pub fn new(name: impl Into<String>, cell_size: f64, loading_range: f64) -> Self {
        Self {
            name: name.into(),
            cell_size,
            loading_range,
            unload_delay: 0.0,
        }
    }

    /// What stands for this grid in a [`CellKey`].
    pub fn id(&self) -> NameId {
        NameId::of(&self.name)
    }

    /// The key of the square under `position`; `None` past [`Grid::MAX_COORDINATE`].
    pub fn key_at(&self, position: [f64; 3]) -> Option<CellKey> {
        let square = |at: f64| {
            let index = (at / self.cell_size).floor();
            (index.abs() <= f64::from(Self::MAX_COORDINATE)).then_some(index as i32)
        };
        Some(CellKey::new(
            self.id(),
            square(position[0])?,
            square(position[2])?,
        ))
    }

    /// Checks every field against its documented limits.
    pub fn validate(&self) -> Result<(), GridError> {
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_ ".contains(letter);
        if !(1..=64).contains(&self.name.len()) || !self.name.chars().all(is_plain) {
            return Err(self.bad_name("1 to 64 bytes of letters, digits, '-', '_' and spaces"));
        }
        let longest_range = Self::MAX_RANGE_IN_CELLS * self.cell_size;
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
