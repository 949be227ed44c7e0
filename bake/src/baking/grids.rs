//! The world's grids, and the choice among them.

use openacre_worldpart::{Grid, NameId};

use crate::error::Fault;
use crate::source::{self, rules::MAX_CELL_SIZE};

/// At least one grid.
pub(super) struct Grids {
    grids: Vec<Grid>,
    ids: Vec<NameId>,
    /// Places in `grids`, from the smallest cells to the largest.
    by_size: Vec<usize>,
}

impl Grids {
    pub(super) fn new(declared: &[source::Grid], terrain_spacing: Option<[f64; 2]>) -> Self {
        let defaults = default_grids(terrain_spacing);
        let chosen = if declared.is_empty() {
            &defaults
        } else {
            declared
        };
        let grids: Vec<_> = chosen.iter().map(source::Grid::stored).collect();
        let mut by_size: Vec<_> = (0..grids.len()).collect();
        by_size.sort_by(|&a, &b| grids[a].cell_size.total_cmp(&grids[b].cell_size));
        Self {
            ids: grids.iter().map(Grid::id).collect(),
            grids,
            by_size,
        }
    }

    pub(super) fn all(&self) -> &[Grid] {
        &self.grids
    }

    pub(super) fn with_id(&self, id: NameId) -> &Grid {
        let place = self.ids.iter().position(|&it| it == id);
        &self.grids[place.expect("keys are made from these grids")]
    }

    pub(super) fn named(&self, name: &str) -> Result<&Grid, Fault> {
        let found = self.grids.iter().find(|grid| grid.name == name);
        found.ok_or_else(|| {
            Fault::unknown_name(
                "grid",
                name,
                self.grids.iter().map(|grid| grid.name.as_str()),
            )
        })
    }

    /// The grid of that name; or the finest whose cells are `width` wide; or the coarsest.
    pub(super) fn choose(&self, name: Option<&str>, width: f64) -> Result<&Grid, Fault> {
        if let Some(name) = name {
            return self.named(name);
        }
        let mut grids = self.by_size.iter().map(|&place| &self.grids[place]);
        let coarsest = &self.grids[self.by_size[self.by_size.len() - 1]];
        Ok(grids
            .find(|grid| grid.cell_size >= width)
            .unwrap_or(coarsest))
    }
}

/// Cells of 64 m, or as many doublings more as give each some 32 terrain samples a side.
fn default_grids(terrain_spacing: Option<[f64; 2]>) -> [source::Grid; 2] {
    let [across, down] = terrain_spacing.unwrap_or_default();
    let near = (((across.max(down) * 32.0) as u64).next_power_of_two() as f64)
        .clamp(64.0, MAX_CELL_SIZE / 8.0);
    [("near", near), ("far", near * 8.0)]
        .map(|(name, size)| source::Grid::new(name, size, size * 4.0))
}
