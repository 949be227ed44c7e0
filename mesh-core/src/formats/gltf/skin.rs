//! Where a skin's joints carry its mesh.

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::document::Whole;
use super::node_reader::affine;
use crate::{Error, Matrix, matrix};

/// In the bind pose, joints' matrices differ by the rounding of `f32` down a chain of bones.
const BIND_POSE_TOLERANCE: f64 = 1e-5;

pub(super) struct Skin {
    /// Where the first joint would carry the mesh.
    pub(super) root: Matrix,
    /// What each joint does within that space; empty if they all move as one.
    pub(super) joints: Vec<Matrix>,
}

impl Skin {
    /// `world_of` gives a node's transform, if it is in the scene.
    pub(super) fn read(
        index: Whole,
        world_of: impl Fn(Whole) -> Option<Matrix>,
        buffers: &Buffers<'_>,
    ) -> Result<Self, Error> {
        let mut joints = Vec::new();
        if let Some(source) = buffers.document.skins.get(index.0) {
            let inverses = (source.inverse_bind_matrices)
                .map(|index| Accessor::open(buffers, index, 16..=16))
                .transpose()?;
            for (at, &joint) in source.joints.iter().enumerate() {
                let inverse = inverses.as_ref().filter(|all| at < all.count);
                let inverse = inverse.map_or(matrix::IDENTITY, |all| affine(&all.get(at)));
                joints.push(world_of(joint).map(|world| matrix::multiply(&world, &inverse)));
            }
        }
        let first = joints.iter().flatten().next().copied();
        // A joint that is scaled to nothing cannot be the space that others are measured in.
        let (root, from_world) = (first.and_then(|it| Some((it, matrix::inverse(&it)?))))
            .unwrap_or((matrix::IDENTITY, matrix::IDENTITY));
        let within_root = |joint: Option<Matrix>| {
            joint.map_or(matrix::IDENTITY, |it| matrix::multiply(&from_world, &it))
        };
        let mut joints: Vec<_> = joints.into_iter().map(within_root).collect();
        if joints.iter().all(is_at_rest) {
            joints.clear();
        }
        Ok(Self { root, joints })
    }
}

fn is_at_rest(joint: &Matrix) -> bool {
    let mut cells = (joint.as_flattened().iter()).zip(matrix::IDENTITY.as_flattened());
    cells.all(|(cell, rest)| (cell - rest).abs() <= BIND_POSE_TOLERANCE)
}
