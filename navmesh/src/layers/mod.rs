//! A navmesh that follows a world's active cells, and with them its data layers.
//!
//! Where layers reach a tile, the bake builds a *variant* of it for each combination of them, and
//! stores those in the layers' own cells. A client shows the variant for the layers that it has active.

mod stored;

use std::collections::BTreeMap;
use std::hash::Hash;

use openacre_sections::Bounds;
use rustc_hash::FxHashMap;

use crate::carve::{Obstacle, carve};
use crate::shape::{Prism, Shape};
use crate::{NavError, NavMesh, Tile, TileId};

/// A tile as it is with exactly some layers active.
#[derive(Clone, Debug)]
pub(crate) struct Variant {
    /// Their ids, and then zeros.
    pub(crate) layers: [u32; CellTiles::MOST_LAYERS],
    pub(crate) tile: Tile,
}

impl Variant {
    fn layers(&self) -> &[u32] {
        &self.layers[..self.layers.iter().take_while(|&&it| it != 0).count()]
    }
}

/// What one cell adds to one agent's navmesh: tiles, or on a data layer, their variants.
#[derive(Clone, Debug, Default)]
pub struct CellTiles {
    pub(crate) variants: Vec<Variant>,
    /// Boxes to cut out of the tiles that have too many layers for a variant with this one.
    pub(crate) blocked: Vec<(TileId, Bounds)>,
}

impl CellTiles {
    /// The most layers whose combinations are built for one tile. Further ones only block.
    pub const MOST_LAYERS: usize = 4;

    /// Whether it adds nothing.
    pub fn is_empty(&self) -> bool {
        self.variants.is_empty() && self.blocked.is_empty()
    }

    /// Every tile and variant.
    pub fn tiles(&self) -> impl Iterator<Item = &Tile> {
        self.variants.iter().map(|variant| &variant.tile)
    }

    fn ids(&self) -> Vec<TileId> {
        let blocked = self.blocked.iter().map(|&(tile, _)| tile);
        let mut ids: Vec<_> = self.tiles().map(Tile::id).chain(blocked).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

/// The active cells of a navmesh, each under a key such as its hash. As they come and go, it keeps
/// the right variant of each tile attached.
#[derive(Debug)]
pub struct ActiveTiles<K> {
    cells: FxHashMap<K, CellTiles>,
    places: BTreeMap<TileId, Place<K>>,
}

#[derive(Debug)]
struct Place<K> {
    /// Those that have something for this tile, oldest first.
    cells: Vec<K>,
    /// The variant that is attached, and the boxes that are cut out of it.
    shown: Option<(Tile, Vec<Bounds>)>,
}

impl<K> Default for ActiveTiles<K> {
    fn default() -> Self {
        Self {
            cells: FxHashMap::default(),
            places: BTreeMap::new(),
        }
    }
}

impl<K: Copy + Eq + Hash> ActiveTiles<K> {
    /// Adds a cell, or replaces the one with this key. Where two revisions of a cell are active at
    /// once, the later is shown.
    ///
    /// # Errors
    /// If a tile's gravity is not that of the navmesh.
    pub fn insert(&mut self, key: K, cell: CellTiles, mesh: &mut NavMesh) -> Result<(), NavError> {
        self.remove(key, mesh)?;
        let ids = cell.ids();
        for &id in &ids {
            let empty = || Place {
                cells: Vec::new(),
                shown: None,
            };
            self.places.entry(id).or_insert_with(empty).cells.push(key);
        }
        self.cells.insert(key, cell);
        self.show_all(ids, mesh)
    }

    /// Takes a cell away, if it is there.
    ///
    /// # Errors
    /// If a variant that takes its place has another gravity than the navmesh.
    pub fn remove(&mut self, key: K, mesh: &mut NavMesh) -> Result<(), NavError> {
        let ids = self.cells.remove(&key).map_or(Vec::new(), |it| it.ids());
        for id in &ids {
            (self.places.get_mut(id).into_iter()).for_each(|it| it.cells.retain(|&it| it != key));
        }
        self.show_all(ids, mesh)
    }

    /// One tile that fails does not hold up the others.
    fn show_all(&mut self, ids: Vec<TileId>, mesh: &mut NavMesh) -> Result<(), NavError> {
        let results: Vec<_> = ids.into_iter().map(|id| self.show(id, mesh)).collect();
        results.into_iter().collect()
    }

    fn show(&mut self, id: TileId, mesh: &mut NavMesh) -> Result<(), NavError> {
        let Some(place) = self.places.get_mut(&id) else {
            return Ok(());
        };
        let cells = place.cells.iter().map(|key| &self.cells[key]);
        let variants =
            (cells.clone().flat_map(|cell| &cell.variants)).filter(|it| it.tile.id() == id);
        let variants: Vec<_> = variants.collect();
        // A layer's cell always has the variant for that layer alone.
        let is_active = |layer: &u32| variants.iter().any(|it| it.layers() == [*layer]);
        let usable = variants
            .iter()
            .filter(|it| it.layers().iter().all(is_active));
        let chosen = usable.max_by_key(|it| it.layers().len());
        let blocked = cells.flat_map(|cell| &cell.blocked).filter(|it| it.0 == id);
        let mut boxes: Vec<_> = blocked.map(|&(_, bounds)| bounds).collect();
        // The cuts must not depend on the order in which the layers came.
        boxes.sort_by_key(|it| [it.min, it.max].map(|corner| corner.map(f64::to_bits)));
        let Some(Variant { tile, .. }) = chosen else {
            if place.shown.take().is_some() {
                mesh.detach(id);
            }
            if place.cells.is_empty() {
                self.places.remove(&id);
            }
            return Ok(());
        };
        let is_shown =
            |(old, cut): &(Tile, _)| std::ptr::eq(old.bytes(), tile.bytes()) && *cut == boxes;
        if !place.shown.as_ref().is_some_and(is_shown) {
            mesh.attach(without(tile, &boxes)?)?;
            place.shown = Some((tile.clone(), boxes));
        }
        Ok(())
    }
}

fn without(tile: &Tile, boxes: &[Bounds]) -> Result<Tile, NavError> {
    if boxes.is_empty() {
        return Ok(tile.clone());
    }
    let obstacle = |bounds: &Bounds| {
        let shape = Shape::Box {
            center: bounds.center(),
            half_extents: bounds.size().map(|side| side / 2.0),
            yaw: 0.0,
        };
        Obstacle {
            prism: Prism::new(&shape, tile.view().gravity()),
            door: None,
        }
    };
    let obstacles: Vec<_> = boxes.iter().map(obstacle).collect();
    Ok(carve(tile, &Vec::from_iter(&obstacles))?.unwrap_or_else(|| tile.clone()))
}
