//! Gives vertices the shape that they were saved in: morph targets first, and then the skin.

use std::ops::RangeInclusive;

use glam::DMat4;

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::document::{Primitive, Whole};
use super::draco::Unpacked;
use crate::{Error, IndexedMesh, Matrix, matrix};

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

    /// Moves `part`, which holds these vertices, by linear blend skinning.
    pub(super) fn skin(&self, part: &mut IndexedMesh) -> Result<(), Error> {
        if self.pose.joints.is_empty() {
            return Ok(());
        }
        let mut sets = Vec::new();
        while let Some((joints, weights)) = (self.open(&format!("JOINTS_{}", sets.len()), 4..=4)?)
            .zip(self.open(&format!("WEIGHTS_{}", sets.len()), 4..=4)?)
        {
            sets.push((joints, weights.normalized()));
        }
        for (at, &vertex) in self.used.iter().enumerate() {
            let Some(transform) = self.blend(&sets, vertex)? else {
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

    /// `None` for a vertex with no weights.
    fn blend(
        &self,
        sets: &[(Morphed<'_>, Morphed<'_>)],
        vertex: u32,
    ) -> Result<Option<Matrix>, Error> {
        let (mut sum, mut total) = (DMat4::ZERO, 0.0);
        for (joints, weights) in sets {
            let influences = joints
                .get::<4>(vertex)
                .into_iter()
                .zip(weights.get::<4>(vertex));
            for (joint, weight) in influences.filter(|&(_, weight)| weight > 0.0) {
                let transform = self.pose.joints.get(joint as usize).ok_or_else(|| {
                    Error::invalid(format!(
                        "vertex {vertex} uses joint {joint}, but the skin has only {}",
                        self.pose.joints.len()
                    ))
                })?;
                sum += DMat4::from_cols_array_2d(transform) * weight;
                total += weight;
            }
        }
        // Quantised weights do not quite add up to 1.
        Ok((total > 0.0).then(|| (sum / total).to_cols_array_2d()))
    }
}
