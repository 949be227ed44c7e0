//! The navmesh that a client with the page's cells has, and so with its data layers.

use openacre_client::{
    Cell, Navigation,
    navmesh::{NavError, Tile},
};
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Navmesh {
    navigation: Navigation,
    attached: FxHashMap<ContentHash, Cell>,
}

impl Navmesh {
    /// Fails once for a cell whose tiles are malformed.
    pub(super) fn follow<'a>(
        &mut self,
        active: impl Iterator<Item = &'a Cell>,
    ) -> Result<(), NavError> {
        let (mut gone, mut outcome) = (std::mem::take(&mut self.attached), Ok(()));
        for cell in active {
            if gone.remove(&cell.hash()).is_none() {
                outcome = outcome.and(self.navigation.attach(cell));
            }
            self.attached.insert(cell.hash(), cell.clone());
        }
        gone.values().for_each(|it| self.navigation.detach(it));
        outcome
    }

    pub(super) fn tiles_near(&self, eye: [f64; 3], reach: f64) -> impl Iterator<Item = &Tile> {
        self.navigation.mesh().tiles().filter(move |tile| {
            (tile.view().bounds()).is_some_and(|it| it.horizontal_distance(eye) <= reach)
        })
    }
}

/// Of its triangles, and of its polygons' outlines: x, y and z from its origin, and the area type. A baked
/// world's up is +y, so a tile's axes are the world's.
pub(super) fn corners_of(tile: &Tile) -> [Vec<[f32; 4]>; 2] {
    let (view, mut faces, mut lines) = (tile.view(), Vec::new(), Vec::new());
    for polygon in view.polygons() {
        let corner = |vertex: u32| {
            let [x, y, z] = view.vertices()[vertex as usize];
            [x, y, z, polygon.area.into()]
        };
        let edges = polygon
            .triangles()
            .flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]);
        let edges = Vec::from_iter(edges);
        for &[from, to] in &edges {
            faces.push(corner(from));
            // The edges that no other triangle runs back along are the outline, which so follows the ground.
            if !edges.contains(&[to, from]) {
                lines.extend([corner(from), corner(to)]);
            }
        }
    }
    [faces, lines]
}
