//! The records of a stored tile. None needs more than 4-byte alignment.

use bytemuck::{Pod, Zeroable};
use openacre_sections::Form;

use super::{Clearance, TileId};
use crate::Gravity;

/// Columns: head, vertices, polygons, corners, detail triangles, links, tree.
pub(super) const FORM: Form = Form {
    name: "navmesh tile",
    tag: *b"NAVT",
    version: 1,
};

pub(super) const WALL: u32 = u32::MAX;
pub(super) const BORDER: u32 = u32::MAX - 1;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(crate) struct Head {
    pub(crate) origin: [f64; 3],
    /// The up vector, or the centre.
    pub(super) gravity: [f64; 3],
    pub(super) radial: u32,
    pub(super) face: u32,
    pub(super) x: i32,
    pub(super) z: i32,
    /// Radius, height and climb.
    pub(super) clearance: [f32; 3],
}

impl Head {
    pub(crate) fn id(&self) -> TileId {
        TileId {
            face: self.face as u8,
            x: self.x,
            z: self.z,
        }
    }

    pub(crate) fn gravity(&self) -> Gravity {
        let vector = self.gravity;
        match self.radial {
            0 => Gravity::Fixed { up: vector },
            _ => Gravity::Radial { center: vector },
        }
    }

    pub(crate) fn clearance(&self) -> Clearance {
        let [radius, height, climb] = self.clearance;
        Clearance {
            radius,
            height,
            climb,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Polygon {
    pub(super) first_corner: u32,
    pub(super) first_triangle: u32,
    pub(super) triangles: u32,
    pub(super) corners: u8,
    pub(super) area: u8,
    pub(super) flags: u16,
}

/// A vertex of a polygon, and what lies beyond the edge that starts there.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Corner {
    pub(super) vertex: u32,
    pub(super) beyond: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Link {
    pub(super) start: [f32; 3],
    pub(super) end: [f32; 3],
    pub(super) radius: f32,
    pub(super) user_id: u32,
    pub(super) flags: u16,
    pub(super) area: u8,
    pub(super) two_way: u8,
}

/// A box of the tree, which is stored depth first.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Node {
    pub(super) min: [f32; 3],
    pub(super) max: [f32; 3],
    /// A leaf's polygon, or [`Node::BRANCH`] plus the number of nodes below.
    pub(super) content: u32,
}

impl Node {
    pub(super) const BRANCH: u32 = 1 << 31;
}
