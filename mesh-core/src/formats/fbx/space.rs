//! From a file's axes and unit to ours.

use glam::{DMat3, DMat4, DVec3};
use ufbx::CoordinateAxis;

use crate::{Error, Matrix};

pub(super) struct Space {
    /// From the file's world to ours.
    world: DMat4,
    /// From the space of one of the file's nodes to that of the same node here.
    pub(super) node: DMat4,
}

pub(super) fn affine(m: &ufbx::Matrix) -> DMat4 {
    DMat4::from_cols_array_2d(&[
        [m.m00, m.m10, m.m20, 0.0],
        [m.m01, m.m11, m.m21, 0.0],
        [m.m02, m.m12, m.m22, 0.0],
        [m.m03, m.m13, m.m23, 1.0],
    ])
}

fn direction(axis: CoordinateAxis) -> DVec3 {
    match axis {
        CoordinateAxis::PositiveX => DVec3::X,
        CoordinateAxis::NegativeX => DVec3::NEG_X,
        CoordinateAxis::PositiveY => DVec3::Y,
        CoordinateAxis::NegativeY => DVec3::NEG_Y,
        CoordinateAxis::PositiveZ => DVec3::Z,
        CoordinateAxis::NegativeZ => DVec3::NEG_Z,
        CoordinateAxis::Unknown => DVec3::ZERO,
    }
}

impl Space {
    pub(super) fn of(source: &ufbx::Scene) -> Result<Self, Error> {
        let (axes, unit) = (source.settings.axes, source.settings.unit_meters);
        if !(1e-12..1e12).contains(&unit) {
            return Err(Error::invalid(format!(
                "GlobalSettings: {unit} m is not a unit of length"
            )));
        }
        let turn = DMat3::from_cols(
            direction(axes.right),
            direction(axes.up),
            direction(axes.front),
        )
        .transpose();
        // A file that does not name three different axes has the format's default ones, which are ours.
        let turn = if turn.determinant() == 0.0 {
            DMat3::IDENTITY
        } else {
            turn
        };
        // Blender keeps its meshes in metres, and reaches centimetres by scaling each top node.
        let cancels_unit =
            |node: &ufbx::Node| node.local_transform.scale.x.abs() > unit.recip().sqrt();
        let is_in_metres = unit < 1.0 && (&source.root_node.children).into_iter().all(cancels_unit);
        Ok(Self {
            world: DMat4::from_mat3(turn * unit),
            node: DMat4::from_mat3(if is_in_metres { turn } else { turn * unit }),
        })
    }

    /// A node's transform here, from its own space to its parent's. Pivots and offsets are part of it.
    pub(super) fn local(&self, node: &ufbx::Node) -> Matrix {
        let own = affine(&node.node_to_parent);
        let to_parent = match node.parent.as_ref().filter(|parent| !parent.is_root) {
            None => self.world * affine(&node.node_to_world),
            Some(_) if node.inherit_mode == ufbx::InheritMode::Normal => self.node * own,
            // FBX has two more ways to inherit a parent's scale, which only the world transform shows.
            Some(parent) => {
                let from_world = affine(&parent.node_to_world).try_inverse();
                self.node * from_world.map_or(own, |it| it * affine(&node.node_to_world))
            }
        };
        (to_parent * self.node.inverse()).to_cols_array_2d()
    }
}
