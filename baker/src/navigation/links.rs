//! Finds the links of a world file that no agent can take.

use openacre_foliage::Area;
use openacre_navmesh::{NavMesh, Tile, TileId};
use openacre_worldpart::{NameId, World};
use rayon::prelude::*;

use super::{Navigation, squares_under};
use crate::cell::BakedCell;

impl Navigation<'_> {
    /// The key of each end of a link that has no floor in the baked `world`, and the link's radius.
    pub(crate) fn loose_ends(&self, world: &World) -> Vec<(String, f64)> {
        let links = self.source.links.par_iter().enumerate();
        let loose = links.flat_map_iter(|(index, link)| {
            let radius = link.to_build().radius;
            ([("start", link.start), ("end", link.end)].into_iter())
                .filter(move |&(_, point)| !self.has_floor(world, point, radius))
                .map(move |(end, _)| (format!("link[{index}].{end}"), radius))
        });
        loose.collect()
    }

    /// For any agent, and with any data layers.
    fn has_floor(&self, world: &World, point @ [x, _, z]: [f64; 3], radius: f64) -> bool {
        let area = Area::new([x, z], [x, z]).grown(radius);
        let is_floor = |tile: &Tile| {
            NavMesh::from_tiles([tile.clone()]).is_ok_and(|it| it.link_end(point, radius).is_some())
        };
        let holds_floor = |id: TileId, layer| {
            let mut key = self.cell_of(id)?;
            key.layer = layer;
            let cell = BakedCell::read(world, key, world.find_cell(key).ok()??).ok()?;
            let mut agents = (0..self.builders.len()).filter_map(|agent| cell.tiles(agent).ok());
            Some(agents.any(|it| it.tiles().any(|tile| tile.id() == id && is_floor(tile))))
        };
        squares_under(area, self.tile_size()).any(|[x, z]| {
            let tile = TileId::new(x, z);
            let mut layers = [NameId::NONE]
                .into_iter()
                .chain(self.layers_over(self.window_of(tile)));
            layers.any(|layer| holds_floor(tile, layer) == Some(true))
        })
    }
}
