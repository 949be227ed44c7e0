//! Finds the links of a world file that no agent can take.

use std::collections::{BTreeMap, BTreeSet};

use openacre_foliage::Area;
use openacre_navmesh::{NavMesh, Tile, TileId};
use openacre_worldpart::{CellKey, NameId, World};
use rayon::prelude::*;

use super::{Navigation, read_cell, squares_under};

#[derive(Clone, Copy)]
struct End {
    link: usize,
    name: &'static str,
    point: [f64; 3],
    radius: f64,
}

/// For each tile of a cell, the numbers of the ends that may land on it.
type EndsByTile = BTreeMap<TileId, Vec<usize>>;

impl Navigation<'_> {
    /// The key of each end of a link that has no floor in the baked `world`, for any agent and with
    /// any data layers, and the link's radius.
    pub(crate) fn loose_ends(&self, world: &World) -> Vec<(String, f64)> {
        let mut ends = Vec::new();
        for (link, source) in self.source.links.iter().enumerate() {
            let radius = source.to_build().radius;
            for (name, point) in [("start", source.start), ("end", source.end)] {
                ends.push(End {
                    link,
                    name,
                    point,
                    radius,
                });
            }
        }
        let landed: BTreeSet<usize> = (self.ends_by_cell(&ends).into_par_iter())
            .flat_map_iter(|(key, near)| self.landed_in(world, key, &near, &ends))
            .collect();
        let loose = (ends.iter().enumerate()).filter(|(number, _)| !landed.contains(number));
        let named = loose.map(|(_, end)| (format!("link[{}].{}", end.link, end.name), end.radius));
        named.collect()
    }

    fn ends_by_cell(&self, ends: &[End]) -> BTreeMap<CellKey, EndsByTile> {
        let mut cells = BTreeMap::<_, EndsByTile>::new();
        for (number, end) in ends.iter().enumerate() {
            let place = [end.point[0], end.point[2]];
            let area = Area::new(place, place).grown(end.radius);
            for tile in squares_under(area, self.tile_size()).map(|[x, z]| TileId::new(x, z)) {
                let Some(square) = self.cell_of(tile) else {
                    continue;
                };
                let layers = self.layers_over(self.window_of(tile)).into_iter();
                for key in layers.chain([NameId::NONE]).map(|it| square.on_layer(it)) {
                    (cells.entry(key).or_default().entry(tile).or_default()).push(number);
                }
            }
        }
        cells
    }

    /// The numbers of the ends that have floor in one cell.
    fn landed_in(
        &self,
        world: &World,
        key: CellKey,
        near: &EndsByTile,
        ends: &[End],
    ) -> Vec<usize> {
        let (cell, mut landed) = (read_cell(world, key), Vec::new());
        let mut land_on = |tile: &Tile| {
            if let Some(numbers) = near.get(&tile.id())
                && let Ok(mesh) = NavMesh::from_tiles([tile.clone()])
            {
                let lands =
                    |&&it: &&usize| mesh.link_end(ends[it].point, ends[it].radius).is_some();
                landed.extend(numbers.iter().filter(lands));
            }
        };
        for tiles in (0..self.builders.len()).filter_map(|it| cell.as_ref()?.tiles(it).ok()) {
            tiles.tiles().for_each(&mut land_on);
        }
        landed
    }
}
