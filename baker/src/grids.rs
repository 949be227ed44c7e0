//! The world's grids and data layers, and the choice among them.

use std::collections::BTreeSet;

use openacre_worldpart::{Bounds, CellKey, Channels, Grid, Layer, NameId};

use crate::error::Fault;
use crate::source::{self, CellChoice, WorldSource, rules::MAX_CELL_SIZE};

/// The grid of what is always loaded. It exists only if something is.
const ALWAYS: &str = "always";

/// A world's grids, of which there is at least one, and its data layers.
pub struct Grids {
    grids: Vec<Grid>,
    /// The tables that they came from, with the settings that only the bake needs.
    tables: Vec<source::Grid>,
    ids: Vec<NameId>,
    /// The indices of the streamed grids, from the smallest cells to the largest.
    by_size: Vec<usize>,
    layers: Vec<Layer>,
}

impl Grids {
    /// `choices` are those of everything that will be placed.
    pub(crate) fn new<'a>(
        source: &WorldSource,
        choices: impl Iterator<Item = CellChoice<'a>>,
        terrain_spacing: Option<[f64; 2]>,
    ) -> Result<Self, Fault> {
        let mut tables = source.grids.clone();
        if tables.is_empty() {
            tables.extend(default_grids(terrain_spacing));
        }
        let mut grids: Vec<_> = tables.iter().map(source::Grid::stored).collect();
        let mut by_size: Vec<_> = (0..grids.len()).collect();
        by_size.sort_by(|&a, &b| grids[a].cell_size.total_cmp(&grids[b].cell_size));

        let (mut used, mut needs_always) = (BTreeSet::new(), false);
        for choice in choices {
            used.extend(choice.layer);
            needs_always |= choice.always_loaded;
        }
        if needs_always {
            if let Some(index) = grids.iter().position(|grid| grid.name == ALWAYS) {
                let message = format!("{ALWAYS:?} is kept for what is `always_loaded`");
                return Err(Fault::new(format!("grid[{index}].name"), message));
            }
            if grids.len() == Grid::MAX_COUNT {
                let message = "what is `always_loaded` needs a grid of its own, and this is the last that a world may have";
                return Err(Fault::new(format!("grid[{}]", grids.len() - 1), message));
            }
            let table = source::Grid::new(ALWAYS, 4096.0, 0.0);
            grids.push_mut(table.stored()).always_loaded = true;
            tables.push(table);
        }
        let mut layers: Vec<_> = source.layers.iter().map(source::Layer::stored).collect();
        if layers.is_empty() {
            layers.extend(used.into_iter().map(Layer::new));
        }
        Layer::validate_all(&layers).map_err(|cause| Fault::new("layer", cause))?;
        Ok(Self {
            ids: grids.iter().map(Grid::id).collect(),
            grids,
            tables,
            by_size,
            layers,
        })
    }

    /// Grids share assets, so those of a channel are compressed if any grid compresses that channel.
    pub(crate) fn compressed_assets(&self) -> Channels {
        self.tables
            .iter()
            .flat_map(|it| it.compress.iter())
            .collect()
    }

    /// The data layers.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The id of the layer with this name, if one is given.
    pub(crate) fn layer(&self, name: Option<&str>) -> Result<NameId, Fault> {
        let Some(name) = name else {
            return Ok(NameId::NONE);
        };
        let names = || self.layers.iter().map(|layer| layer.name.as_str());
        (names().any(|it| it == name).then(|| NameId::of(name)))
            .ok_or_else(|| Fault::unknown_name("layer", name, names()))
    }

    /// The cell under the centre of `bounds`, which are within the coordinate limit.
    pub(crate) fn cell_of(
        &self,
        bounds: &Bounds,
        choice: CellChoice<'_>,
    ) -> Result<CellKey, Fault> {
        let name = choice.always_loaded.then_some(ALWAYS).or(choice.grid);
        let width = (bounds.max[0] - bounds.min[0]).max(bounds.max[2] - bounds.min[2]);
        let grid = self.choose(name, width)?;
        Ok(cell_at(grid, centre(bounds), self.layer(choice.layer)?))
    }

    /// The cell for an object of `cell` whose anchor moves between two points within the limit on
    /// coordinates. One that is stored with the objects that it refers to stays with them.
    pub fn cell_after_move(&self, cell: CellKey, from: [f64; 3], to: [f64; 3]) -> CellKey {
        let grid = self.with_id(cell.grid);
        if cell.group == cell_at(grid, from, cell.layer).group {
            cell_at(grid, to, cell.layer)
        } else {
            cell
        }
    }

    pub(crate) fn table(&self, id: NameId) -> &source::Grid {
        &self.tables[self.index_of(id)]
    }

    fn index_of(&self, id: NameId) -> usize {
        let index = self.ids.iter().position(|&it| it == id);
        index.expect("keys are made from these grids")
    }

    /// In the order of the world file.
    pub fn all(&self) -> &[Grid] {
        &self.grids
    }

    pub(crate) fn has(&self, id: NameId) -> bool {
        self.ids.contains(&id)
    }

    pub(crate) fn has_layer(&self, id: NameId) -> bool {
        id == NameId::NONE || self.layers.iter().any(|it| NameId::of(&it.name) == id)
    }

    /// The grid of one of this world's cells.
    ///
    /// # Panics
    /// If the world has no such grid.
    pub fn with_id(&self, id: NameId) -> &Grid {
        &self.grids[self.index_of(id)]
    }

    pub(crate) fn named(&self, name: &str) -> Result<&Grid, Fault> {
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
    pub(crate) fn choose(&self, name: Option<&str>, width: f64) -> Result<&Grid, Fault> {
        if let Some(name) = name {
            return self.named(name);
        }
        let mut grids = self.by_size.iter().map(|&index| &self.grids[index]);
        let coarsest = &self.grids[self.by_size[self.by_size.len() - 1]];
        Ok(grids
            .find(|grid| grid.cell_size >= width)
            .unwrap_or(coarsest))
    }
}

pub(crate) fn centre(Bounds { min, max }: &Bounds) -> [f64; 3] {
    [0, 1, 2].map(|axis| min[axis].midpoint(max[axis]))
}

/// The cell for a prop or an entity at `point`.
///
/// # Panics
/// If the point is past the limit on coordinates.
pub fn cell_at(grid: &Grid, point: [f64; 3], layer: NameId) -> CellKey {
    let mut key = (grid.key_at(point)).expect("cells of 1 m reach past the coordinate limit");
    key.layer = layer;
    // The terrain has storey 0 at any height, so what truly lies there needs a cell apart.
    if grid.cell_height.is_some() && key.y == 0 {
        key.group = NameId::of("storey");
    }
    key
}

/// Cells of 64 m, or as many doublings more as give each some 32 terrain samples a side.
fn default_grids(terrain_spacing: Option<[f64; 2]>) -> [source::Grid; 2] {
    let [across, down] = terrain_spacing.unwrap_or_default();
    let near = (((across.max(down) * 32.0) as u64).next_power_of_two() as f64)
        .clamp(64.0, MAX_CELL_SIZE / 8.0);
    [("near", near), ("far", near * 8.0)]
        .map(|(name, size)| source::Grid::new(name, size, size * 4.0))
}
