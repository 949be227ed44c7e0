//! Which cells a change in some area bears on.

use openacre_baker::Error;
use openacre_baker::navigation::{Navigation, PreviousTiles};
use openacre_foliage::Area;
use openacre_worldpart::{CellKey, Grid, Layer, NameId, World};

use crate::changes::{Changes, Scope};
use crate::world::EditedWorld;

#[derive(Clone)]
pub(super) struct Influence<'a> {
    /// The grids whose cells hold terrain, plants or navigation. The terrain's is the first.
    grids: Vec<&'a Grid>,
    /// The data layers, whose cells on the last of those grids may hold navigation too.
    layers: Vec<NameId>,
    /// How far from a change the terrain and the plants can differ.
    spread: f64,
    /// `spread`, plus how far outside its square a cell reads.
    pub(super) reach: f64,
}

impl<'a> Influence<'a> {
    pub(super) fn of(world: &EditedWorld<'a>) -> Result<Self, Error> {
        let (grids, terrain) = (world.inputs.grids, world.terrain.as_ref());
        let terrain_grid = terrain.map_or(&grids.all()[0], |it| grids.with_id(it.grid));
        let no_bodies = Default::default();
        let navigation = Navigation::plan(world.inputs, None, &no_bodies, None)?;
        // Terrain is cut at the nearest sample, its normals read one more, and a third covers the square between.
        // The last metre is slack for rounding.
        let spacing = terrain.map_or(0.0, |it| it.axes[0].spacing.max(it.axes[1].spacing));
        let spread = world.plant_reach + 3.0 * spacing + 1.0;
        let navigation_grid = (navigation.as_ref()).map(|it| grids.with_id(it.grid().id()));
        Ok(Self {
            grids: [terrain_grid].into_iter().chain(navigation_grid).collect(),
            layers: (navigation
                .iter()
                .flat_map(|_| grids.layers())
                .map(Layer::id))
            .collect(),
            spread,
            reach: spread + navigation.as_ref().map_or(0.0, Navigation::reach),
        })
    }

    /// The tiles of `revision` that `changes` leave alone.
    pub(super) fn previous_tiles<'w>(
        &self,
        revision: &'w World,
        changes: &Changes,
    ) -> PreviousTiles<'w> {
        PreviousTiles {
            world: revision,
            changed: changes
                .areas
                .iter()
                .map(|it| it.grown(self.spread))
                .collect(),
        }
    }

    /// The squares of all the terrain's cells that a change in `area` bears on.
    pub(super) fn cells_round(&self, area: Area) -> Area {
        let (Area { min, max }, size) = (area.grown(self.reach), self.grids[0].cell_size);
        Area::new(
            min.map(|at| (at / size).floor() * size),
            max.map(|at| (at / size).ceil() * size),
        )
    }

    pub(super) fn scope_of(&self, changes: &Changes) -> Scope {
        let mut cells = changes.cells.clone();
        for grid in &self.grids {
            for area in changes.areas.iter().map(|it| it.grown(self.reach)) {
                let [first, last] = [area.min, area.max]
                    .map(|it| it.map(|at| (at / grid.cell_size).floor() as i32));
                let keys =
                    (first[1]..=last[1]).flat_map(|z| (first[0]..=last[0]).map(move |x| (x, z)));
                cells.extend(keys.map(|(x, z)| CellKey::new(grid.id(), x, z)));
            }
        }
        let last = self.grids[self.grids.len() - 1].id();
        let squares = cells
            .iter()
            .filter(|it| **it == CellKey::new(last, it.x, it.z));
        let layered =
            squares.flat_map(|&cell| self.layers.iter().map(move |&it| cell.on_layer(it)));
        cells.extend(Vec::from_iter(layered));
        let area_read_by = |cell: &CellKey| {
            let plain = cell.on_layer(NameId::NONE);
            let mut grids = self.grids.iter();
            let grid = grids.find(|it| CellKey::new(it.id(), cell.x, cell.z) == plain)?;
            Some(Area::tile([cell.x, cell.z], grid.cell_size).grown(self.reach))
        };
        let mut areas: Vec<_> = cells.iter().filter_map(area_read_by).collect();
        areas.dedup();
        Scope { areas, cells }
    }
}
