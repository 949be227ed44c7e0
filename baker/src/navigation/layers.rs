//! Which data layers reach which tiles.

use std::collections::{BTreeMap, BTreeSet};

use openacre_foliage::Area;
use openacre_navmesh::{CellTiles, TileId};
use openacre_worldpart::{Layer, NameId};

use super::{Navigation, squares_under};

impl Navigation<'_> {
    /// The layers that have a body over `area`, in the world file's order.
    pub(super) fn layers_over(&self, area: Area) -> Vec<NameId> {
        if self.layers.is_empty() {
            return Vec::new();
        }
        let mut present: BTreeSet<_> =
            (self.bodies.over(area).map(|it| self.bodies.layer(it))).collect();
        present.remove(&NameId::NONE);
        let ids = self.layers.iter().map(Layer::id);
        (ids.filter(|id| present.contains(id)).take(present.len())).collect()
    }

    /// The names of the layers that only block in some tile, each with the middle of one such.
    pub(crate) fn crowded_layers(&self) -> BTreeMap<&str, [f64; 3]> {
        let mut crowded = BTreeMap::new();
        if self.layers.len() <= CellTiles::MOST_LAYERS {
            return crowded;
        }
        let layered = (self.bodies.all()).filter(|&it| self.bodies.layer(it) != NameId::NONE);
        let areas = layered.filter_map(|it| self.bodies.footprint(it).overlap(&self.region));
        let squares: BTreeSet<_> =
            (areas.flat_map(|it| squares_under(it.grown(self.margin), self.tile_size()))).collect();
        for tile in squares.into_iter().map(|[x, z]| TileId::new(x, z)) {
            let layers = self.layers_over(self.window_of(tile));
            for id in layers.into_iter().skip(CellTiles::MOST_LAYERS) {
                for layer in self.layers.iter().filter(|it| it.id() == id) {
                    (crowded.entry(&*layer.name)).or_insert(self.lattice().center(tile, 0.0));
                }
            }
        }
        crowded
    }
}
