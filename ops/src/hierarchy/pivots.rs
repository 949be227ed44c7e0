//! Moves nodes along with a deformation of the mesh, so that wheels still turn about their hubs and
//! limbs about their joints.

use glam::{DMat3, DMat4, DQuat, DVec3, Quat, Vec3};
use openacre_mesh_core::{AnimatedProperty, AnimationChannel, Interpolation, Matrix, Node, matrix};

use super::{Hierarchy, has_attachment};

/// A turn and then a shift, in the space of a node's parent.
#[derive(Clone, Copy)]
struct Move {
    turn: DQuat,
    shift: DVec3,
}

impl Hierarchy {
    /// `motion` gives a point's new place, and the turn there. The mesh must have moved already.
    pub(crate) fn move_pivots(&mut self, motion: impl Fn(DVec3) -> (DVec3, DMat3)) {
        let scene = &mut self.scene;
        let (is_moving, old) = (scene.moving_nodes(), std::mem::take(&mut scene.nodes));
        let mut moves = Vec::new();
        for (node, is_moving) in old.iter().zip(is_moving) {
            // Any other only names or groups meshes. A skinned one is placed by its joints.
            let has_pivot = is_moving || node.local != matrix::IDENTITY || has_attachment(node);
            let parents = [&old, &scene.nodes]
                .map(|nodes| node.parent.map_or(matrix::IDENTITY, |it| nodes[it].world));
            let own = (has_pivot && node.skin.is_none())
                .then(|| Move::of(node, parents, motion(origin_of(&node.world))))
                .flatten();
            scene.add_node(own.map_or_else(|| node.clone(), |it| it.apply_to_node(node)));
            moves.push(own);
        }
        for channel in scene.animations.iter_mut().flat_map(|it| &mut it.channels) {
            if let Some(own) = moves[channel.node] {
                own.apply_to_channel(channel);
            }
        }
        // Each joint goes on carrying the mesh as it did, since that has moved by itself.
        for (joint, inverse_bind) in scene.skins.iter_mut().flat_map(|it| &mut it.joints) {
            if let Some(back) = matrix::inverse(&scene.nodes[*joint].world) {
                let carried = matrix::multiply(&old[*joint].world, inverse_bind);
                *inverse_bind = matrix::multiply(&back, &carried);
            }
        }
    }
}

fn origin_of(transform: &Matrix) -> DVec3 {
    DVec3::from_slice(&transform[3])
}

impl Move {
    /// What takes a node to `place` in the scene, and turns it there, given its parent's transform
    /// before and after. `None` if the parent is flat.
    fn of(
        node: &Node,
        [before, after]: [Matrix; 2],
        (place, turn): (DVec3, DMat3),
    ) -> Option<Self> {
        let back = matrix::inverse(&after)?;
        let turned = matrix::multiply(&DMat4::from_mat3(turn).to_cols_array_2d(), &before);
        // Under a parent that is stretched, a turn would be a shear, which no node can hold.
        let rigid = matrix::decompose(&matrix::multiply(&back, &turned))
            .filter(|it| DVec3::from(it.2).abs_diff_eq(DVec3::ONE, 1e-6));
        let turn = rigid.map_or(DQuat::IDENTITY, |it| DQuat::from_array(it.1));
        let shift = DVec3::from(matrix::apply(&back, place.into())) - turn * origin_of(&node.local);
        shift.is_finite().then_some(Self { turn, shift })
    }

    fn apply_to_node(self, old: &Node) -> Node {
        let mut node = old.clone();
        let rest = (old.rest).filter(|it| matrix::compose(it.0, it.1, it.2) == old.local);
        node.rest = rest.map(|(place, turn, scale)| {
            let place = self.turn * DVec3::from(place) + self.shift;
            let turn = self.turn * DQuat::from_array(turn);
            (place.into(), turn.to_array(), scale)
        });
        let own = matrix::compose(self.shift.into(), self.turn.to_array(), [1.0; 3]);
        node.local = match node.rest {
            Some((place, turn, scale)) => matrix::compose(place, turn, scale),
            None => matrix::multiply(&own, &old.local),
        };
        node
    }

    fn apply_to_channel(self, channel: &mut AnimationChannel) {
        let has_tangents = channel.interpolation == Interpolation::CubicSpline;
        match channel.property {
            AnimatedProperty::Translation => {
                for (at, value) in channel.values.as_chunks_mut().0.iter_mut().enumerate() {
                    let is_tangent = has_tangents && at % 3 != 1;
                    let shift = if is_tangent { DVec3::ZERO } else { self.shift };
                    let moved = self.turn * Vec3::from(*value).as_dvec3() + shift;
                    *value = moved.as_vec3().into();
                }
            }
            AnimatedProperty::Rotation => {
                for value in channel.values.as_chunks_mut().0 {
                    let turned = self.turn * Quat::from_array(*value).as_dquat();
                    *value = turned.as_quat().to_array();
                }
            }
            _ => {}
        }
    }
}
