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
    /// It as the scene keeps it, if all its joints are in the scene.
    pub(super) kept: Option<crate::Skin>,
}

impl Skin {
    /// `place_of` gives a node's index in the scene and its transform, if it is there.
    pub(super) fn read(
        index: Whole,
        place_of: impl Fn(Whole) -> Option<(usize, Matrix)>,
        buffers: &Buffers<'_>,
    ) -> Result<Self, Error> {
        let (mut joints, mut kept) = (Vec::new(), crate::Skin::default());
        if let Some(source) = buffers.document.skins.get(index.0) {
            let inverses = (source.inverse_bind_matrices)
                .map(|index| Accessor::open(buffers, index, 16..=16))
                .transpose()?;
            for (at, &joint) in source.joints.iter().enumerate() {
                let inverse = inverses.as_ref().filter(|all| at < all.count);
                let inverse = inverse.map_or(matrix::IDENTITY, |all| affine(&all.get(at)));
                joints.push(place_of(joint).map(|it| matrix::multiply(&it.1, &inverse)));
                let is_finite = inverse.as_flattened().iter().all(|it| it.is_finite());
                kept.joints.extend(
                    place_of(joint)
                        .filter(|_| is_finite)
                        .map(|it| (it.0, inverse)),
                );
            }
            kept.name = source.name.as_str().unwrap_or_default().to_owned();
            kept.extras = source.extras.text();
        }
        let is_whole = kept.joints.len() == joints.len() && (1..=1 << 16).contains(&joints.len());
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
        Ok(Self {
            root,
            joints,
            kept: is_whole.then_some(kept),
        })
    }
}

pub(super) fn is_at_rest(joint: &Matrix) -> bool {
    let mut cells = (joint.as_flattened().iter()).zip(matrix::IDENTITY.as_flattened());
    cells.all(|(cell, rest)| (cell - rest).abs() <= BIND_POSE_TOLERANCE)
}
