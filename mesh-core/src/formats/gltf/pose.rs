//! Gives vertices the shape that they were saved in: morph targets first, and then the skin.

use std::ops::RangeInclusive;

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::document::{Primitive, Whole};
use super::draco::Unpacked;
use crate::formats::faces::finite_or_zero;
use crate::motion::blend_joints;
use crate::{Error, IndexedMesh, JointWeights, Matrix, MorphTarget, heaviest_joints, matrix};

#[derive(Clone, Copy)]
pub(super) struct Pose<'a> {
    /// One for each morph target; those left out are 0.
    pub(super) weights: &'a [f64],
    /// One for each joint of the skin; empty if no joint moves against another.
    pub(super) joints: &'a [Matrix],
}

/// An attribute with the morph targets that displace it.
pub(super) struct Morphed<'a> {
    base: Accessor<'a>,
    targets: Vec<(f64, Accessor<'a>)>,
}

/// The vertices that a primitive's triangles use.
pub(super) struct Vertices<'a> {
    pub(super) buffers: &'a Buffers<'a>,
    pub(super) primitive: &'a Primitive,
    pub(super) unpacked: Option<&'a Unpacked>,
    /// In order.
    pub(super) used: &'a [u32],
    pub(super) pose: Pose<'a>,
}

impl Morphed<'_> {
    pub(super) fn normalized(self) -> Self {
        Self {
            base: self.base.normalized(),
            ..self
        }
    }

    #[inline]
    pub(super) fn get<const N: usize>(&self, vertex: u32) -> [f64; N] {
        let mut value = self.base.get::<N>(vertex as usize);
        for (weight, target) in &self.targets {
            let shift = target.get::<N>(vertex as usize);
            for (value, shift) in value.iter_mut().zip(shift).take(target.width) {
                *value += weight * shift;
            }
        }
        value
    }
}

impl<'a> Vertices<'a> {
    pub(super) fn open(
        &self,
        name: &str,
        widths: RangeInclusive<usize>,
    ) -> Result<Option<Morphed<'a>>, Error> {
        let Some(&index) = self.primitive.attributes.get(name) else {
            return Ok(None);
        };
        let base = self.accessor(name, index, widths.clone(), self.unpacked)?;
        let mut targets = Vec::new();
        let weighted = self.primitive.targets.iter().zip(self.pose.weights);
        for (at, (target, &weight)) in weighted.enumerate() {
            if let Some(&index) = target.get(name).filter(|_| weight != 0.0) {
                let shifts = (self.accessor(name, index, widths.clone(), None))
                    .map_err(|error| error.within(format_args!("targets[{at}]")))?;
                targets.push((weight, shifts));
            }
        }
        Ok(Some(Morphed { base, targets }))
    }

    fn accessor(
        &self,
        name: &str,
        index: Whole,
        widths: RangeInclusive<usize>,
        unpacked: Option<&'a Unpacked>,
    ) -> Result<Accessor<'a>, Error> {
        let mut accessor =
            Accessor::open(self.buffers, index, widths).map_err(|error| error.within(name))?;
        if let Some(values) = unpacked.and_then(|it| it.attributes.get(name)) {
            accessor = accessor.over(values, self.buffers.document.accessors[index.0].normalized);
        }
        let needed = self.used.last().map_or(0, |&last| last as usize + 1);
        if accessor.count < needed {
            return Err(Error::invalid(format!(
                "{name} has {} values, but {needed} vertices are in use",
                accessor.count
            )));
        }
        self.buffers.spend(self.used.len()).map(|()| accessor)
    }

    pub(super) fn morph_targets(&self) -> Result<Vec<MorphTarget>, Error> {
        if self.primitive.targets.len() > super::MAX_MORPH_TARGETS {
            return Err(Error::too_large("a mesh has over 256"));
        }
        let mut targets = Vec::new();
        for (at, target) in self.primitive.targets.iter().enumerate() {
            self.buffers.spend(self.used.len())?;
            let mut shifts = vec![[0.0; 6]; self.used.len()];
            for (name, first) in [("POSITION", 0), ("NORMAL", 3)] {
                let Some(&index) = target.get(name) else {
                    continue;
                };
                let source = self.accessor(name, index, 3..=3, None)?;
                for (shift, &vertex) in shifts.iter_mut().zip(self.used) {
                    shift[first..][..3]
                        .copy_from_slice(&source.get::<3>(vertex as usize).map(finite_or_zero));
                }
            }
            let weight = self.pose.weights.get(at).copied().unwrap_or(0.0);
            targets.push(MorphTarget { shifts, weight });
        }
        Ok(targets)
    }

    /// Empty if the primitive has none.
    pub(super) fn joint_weights(&self) -> Result<Vec<JointWeights>, Error> {
        let mut sets = Vec::new();
        while let Some((joints, weights)) = (self.open(&format!("JOINTS_{}", sets.len()), 4..=4)?)
            .zip(self.open(&format!("WEIGHTS_{}", sets.len()), 4..=4)?)
        {
            sets.push((joints, weights.normalized()));
        }
        let of_vertex = |&vertex: &u32| {
            let pairs = (sets.iter())
                .flat_map(|it| it.0.get::<4>(vertex).into_iter().zip(it.1.get::<4>(vertex)));
            heaviest_joints(pairs.map(Into::into), usize::MAX)
        };
        Ok(self
            .used
            .iter()
            .filter(|_| !sets.is_empty())
            .map(of_vertex)
            .collect())
    }

    /// Moves `part`, which holds these vertices and their weights, by linear blend skinning.
    pub(super) fn skin(&self, part: &mut IndexedMesh) -> Result<(), Error> {
        let joints = self.pose.joints;
        for (at, weights) in part
            .joint_weights
            .iter()
            .enumerate()
            .filter(|_| !joints.is_empty())
        {
            if let Some([joint, _]) = weights.iter().find(|it| it[0] as usize >= joints.len()) {
                return Err(Error::invalid(format!(
                    "vertex {} uses joint {joint}, but the skin has only {}",
                    self.used[at],
                    joints.len()
                )));
            }
            let Some(transform) = blend_joints(weights, joints) else {
                continue;
            };
            part.positions[at] = matrix::apply(&transform, part.positions[at]);
            if let Some(normals) = &mut part.normals {
                let normal = &mut normals.values[at];
                *normal = matrix::turn(&matrix::normal_part(&transform), *normal);
            }
            if let Some(tangents) = &mut part.tangents {
                let [x, y, z, _] = &mut tangents.values[at];
                [*x, *y, *z] = matrix::turn(&matrix::linear_part(&transform), [*x, *y, *z]);
            }
        }
        Ok(())
    }
}
