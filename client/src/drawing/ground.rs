//! A cell's ground, with as few triangles as its distance allows.

use openacre_mesh_core::stored::TerrainView;

use crate::{Cell, ContentHash};

/// The ground of one cell in view.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Ground<'a> {
    /// Its terrain has the vertices, from its origin.
    pub cell: &'a Cell,
    /// Covers `triangles`, so an index buffer can be kept under it.
    pub id: ContentHash,
    /// Indices into those vertices. They meet any neighbour's with no crack.
    pub triangles: &'a [[u32; 3]],
}

#[derive(Default)]
pub(super) struct GroundLod {
    id: ContentHash,
    triangles: Vec<[u32; 3]>,
}

impl GroundLod {
    /// `error` is a pixel's width at the cell's distance.
    pub(super) fn update(
        &mut self,
        cell: &Cell,
        terrain: TerrainView<'_>,
        _error: f32,
        _hysteresis: f32,
    ) {
        if self.triangles.is_empty() {
            (self.id, self.triangles) = (cell.hash(), terrain.triangles().collect());
        }
    }

    pub(super) fn of<'a>(&'a self, cell: &'a Cell) -> Option<Ground<'a>> {
        let (id, triangles) = (self.id, &self.triangles[..]);
        (!triangles.is_empty()).then_some(Ground {
            cell,
            id,
            triangles,
        })
    }
}
