//! A cell's ground, with as few triangles as its distance allows.

use super::bintree::Bintree;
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

/// Under an error of 2 to this power, in metres, the ground is drawn whole.
const FINEST: f32 = -7.0;

#[derive(Default)]
pub(super) struct GroundLod {
    tree: Option<Bintree>,
    /// The triangles err by up to 2 to this power.
    exponent: Option<f32>,
    id: ContentHash,
    triangles: Vec<[u32; 3]>,
}

impl GroundLod {
    /// `error` is a pixel's width at the cell's distance.
    pub(super) fn update(&mut self, cell: &Cell, error: f32, hysteresis: f32) {
        // Steps of half a power, so that few index buffers change in a frame.
        let exponent = |error: f32| ((error.log2() * 2.0).floor() / 2.0).max(FINEST);
        let (needed, allowed) = (exponent(error), exponent(error / hysteresis));
        if (self.exponent).is_some_and(|it| (allowed..=needed).contains(&it)) {
            return;
        }
        self.exponent = Some(needed);
        let Some(terrain) = cell.drawing().ok().and_then(|it| it.terrain) else {
            return;
        };
        self.triangles = if needed == FINEST {
            terrain.triangles().collect()
        } else {
            let tree = self.tree.get_or_insert_with(|| Bintree::of(&terrain));
            tree.triangles(&terrain, needed.exp2())
        };
        // The triangles only grow fewer as the error grows, so their count names them.
        let count = self.triangles.len().to_le_bytes();
        self.id = ContentHash::of(&[&cell.hash().to_bytes()[..], &count].concat());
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
