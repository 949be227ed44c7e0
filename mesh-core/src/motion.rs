//! How a model moves: skins, morph targets and animations, as glTF has them.
//!
//! A scene's meshes are always in the pose that they were saved in, so whatever only draws or measures
//! them can ignore all of this.

use glam::DMat4;

use crate::{Error, IndexedMesh, Matrix, Scene, matrix};

/// The joints that carry one vertex, heaviest first: each is an index into [`Skin::joints`], and then
/// its weight. The weights sum to 1, or are all 0.
pub type JointWeights = [[f32; 2]; 8];

/// The `most` heaviest joints of a list of joints and weights, with repeats added up, scaled to sum to 1.
pub fn heaviest_joints(
    influences: impl IntoIterator<Item = [f64; 2]>,
    most: usize,
) -> JointWeights {
    let is_real =
        |&[joint, weight]: &[f64; 2]| joint.is_finite() && weight.is_finite() && weight > 0.0;
    let mut all: Vec<_> = influences.into_iter().filter(is_real).collect();
    all.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    all.dedup_by(|next, kept| {
        let is_repeat = next[0] == kept[0];
        kept[1] += if is_repeat { next[1] } else { 0.0 };
        is_repeat
    });
    all.sort_by(|a, b| b[1].total_cmp(&a[1]));
    let mut weights = JointWeights::default();
    all.truncate(most.min(weights.len()));
    let total: f64 = all.iter().map(|it| it[1]).sum();
    for (slot, [joint, weight]) in weights.iter_mut().zip(all) {
        let share = (weight / total) as f32;
        *slot = if share > 0.0 {
            [joint as f32, share]
        } else {
            [0.0; 2]
        };
    }
    weights
}

/// The weighted mean of the joints' transforms; `None` if no joint that is there has any weight.
#[cfg(feature = "formats")]
pub(crate) fn blend_joints(weights: &JointWeights, joints: &[Matrix]) -> Option<Matrix> {
    let (mut sum, mut total) = (DMat4::ZERO, 0.0);
    for &[joint, weight] in weights.iter().filter(|it| it[1] > 0.0) {
        if let Some(transform) = joints.get(joint as usize) {
            sum += DMat4::from_cols_array_2d(transform) * f64::from(weight);
            total += f64::from(weight);
        }
    }
    (total > 0.0).then(|| (sum / total).to_cols_array_2d())
}

/// The nodes that carry a mesh.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Skin {
    /// The name in the source file; may be empty.
    pub name: String,
    /// Each an index into [`Scene::nodes`], with its inverse bind matrix.
    pub joints: Vec<(usize, Matrix)>,
    /// Its glTF `extras`, as JSON text.
    pub extras: Option<String>,
}

/// Another shape of a mesh, which can be mixed in.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MorphTarget {
    /// For each position: what a weight of 1 adds to it, and then to its normal.
    pub shifts: Vec<[f32; 6]>,
    /// The weight that the mesh's positions already hold.
    pub weight: f64,
}

/// One clip.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Animation {
    /// The name in the source file; may be empty.
    pub name: String,
    /// What it moves.
    pub channels: Vec<AnimationChannel>,
    /// Its glTF `extras`, as JSON text.
    pub extras: Option<String>,
}

/// The key frames of one property of one node.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AnimationChannel {
    /// An index into [`Scene::nodes`].
    pub node: usize,
    /// What it sets.
    pub property: AnimatedProperty,
    /// What happens between key frames.
    pub interpolation: Interpolation,
    /// In seconds, rising.
    pub times: Vec<f32>,
    /// The numbers of each key frame in turn.
    pub values: Vec<f32>,
}

/// What an animation can set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AnimatedProperty {
    /// Three numbers.
    #[default]
    Translation,
    /// A quaternion.
    Rotation,
    /// Three numbers.
    Scale,
    /// One number for each morph target of the node's mesh.
    Weights,
}

/// What happens between key frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// A straight line, or the shortest turn.
    #[default]
    Linear,
    /// Each value holds until the next.
    Step,
    /// Each key frame has three values: the tangent in, the value and the tangent out.
    CubicSpline,
}

impl AnimationChannel {
    /// How many numbers one value has; `None` if the times and values do not fit together.
    pub fn width(&self) -> Option<usize> {
        let count = self.times.len()
            * if self.interpolation == Interpolation::CubicSpline {
                3
            } else {
                1
            };
        let width = match self.property {
            AnimatedProperty::Translation | AnimatedProperty::Scale => 3,
            AnimatedProperty::Rotation => 4,
            AnimatedProperty::Weights => self.values.len().checked_div(count)?,
        };
        let is_finite = self
            .times
            .iter()
            .chain(&self.values)
            .all(|it| it.is_finite());
        let is_sound = is_finite && self.times.is_sorted() && !self.values.is_empty();
        (is_sound && self.values.len() == count * width).then_some(width)
    }
}

impl IndexedMesh {
    pub(crate) fn validate_motion(&self) -> Result<(), Error> {
        let count = self.positions.len();
        let weights = Some(&self.joint_weights).filter(|it| !it.is_empty());
        let weights =
            weights.map(|it| ("joint weights", it.len(), it.as_flattened().as_flattened()));
        let shifts = (self.morph_targets.iter())
            .map(|it| ("a morph target", it.shifts.len(), it.shifts.as_flattened()));
        for (name, length, numbers) in weights.into_iter().chain(shifts) {
            if length != count || !numbers.iter().all(|it| it.is_finite()) {
                return Err(Error::invalid(format!(
                    "{name}: each of the {count} vertices needs one finite value"
                )));
            }
        }
        Ok(())
    }

    /// Call before the other's positions are added.
    pub(crate) fn append_motion(&mut self, other: &Self) {
        let (own, both) = (
            self.positions.len(),
            self.positions.len() + other.positions.len(),
        );
        if !(self.joint_weights.is_empty() && other.joint_weights.is_empty()) {
            self.joint_weights.resize(own, JointWeights::default());
            self.joint_weights.extend_from_slice(&other.joint_weights);
            self.joint_weights.resize(both, JointWeights::default());
        }
        for target in other.morph_targets.iter().skip(self.morph_targets.len()) {
            self.morph_targets.push(MorphTarget {
                shifts: vec![[0.0; 6]; own],
                weight: target.weight,
            });
        }
        for (at, target) in self.morph_targets.iter_mut().enumerate() {
            target
                .shifts
                .extend(other.morph_targets.get(at).iter().flat_map(|it| &it.shifts));
            target.shifts.resize(both, [0.0; 6]);
        }
    }

    pub(crate) fn transform_morph_targets(&mut self, transform: &Matrix) {
        let (along, across) = (
            matrix::linear_part(transform),
            matrix::normal_part(transform),
        );
        // Normals keep their length, so their shifts must too.
        let across = across * libm::cbrt(across.determinant().abs()).max(1e-9).recip();
        for shift in self.morph_targets.iter_mut().flat_map(|it| &mut it.shifts) {
            for (part, linear) in shift.as_chunks_mut::<3>().0.iter_mut().zip([along, across]) {
                *part = (linear * glam::Vec3::from(*part).as_dvec3())
                    .as_vec3()
                    .into();
            }
        }
    }

    /// Drops the joint weights and the morph targets. The shape stays.
    pub fn remove_motion(&mut self) {
        (self.joint_weights, self.morph_targets) = Default::default();
    }
}

impl Scene {
    /// Whether it has a skin, a morph target or an animation.
    pub fn has_motion(&self) -> bool {
        let has_targets = self.meshes.iter().any(|it| !it.morph_targets.is_empty());
        has_targets || !self.skins.is_empty() || !self.animations.is_empty()
    }

    /// Drops all of those. Everything stays in the pose that it was saved in.
    pub fn remove_motion(&mut self) {
        (self.skins, self.animations) = Default::default();
        self.meshes.iter_mut().for_each(IndexedMesh::remove_motion);
        for node in &mut self.nodes {
            (node.skin, node.rest) = (None, None);
        }
    }

    /// For each node, whether an animation moves it or a skin has it as a joint.
    pub fn moving_nodes(&self) -> Vec<bool> {
        let mut moving = vec![false; self.nodes.len()];
        let channels = self.animations.iter().flat_map(|it| &it.channels);
        let animated = channels
            .filter(|it| it.property != AnimatedProperty::Weights)
            .map(|it| it.node);
        let joints = self.skins.iter().flat_map(|it| &it.joints).map(|it| it.0);
        animated.chain(joints).for_each(|node| moving[node] = true);
        moving
    }

    /// Points parents, joints and channels at the index that `new` gives for each old one. Call it
    /// when moving nodes about.
    pub fn renumber_nodes(&mut self, new: impl Fn(usize) -> usize) {
        let parents = self.nodes.iter_mut().filter_map(|it| it.parent.as_mut());
        let joints = self
            .skins
            .iter_mut()
            .flat_map(|it| &mut it.joints)
            .map(|it| &mut it.0);
        let channels = self.animations.iter_mut().flat_map(|it| &mut it.channels);
        for node in parents.chain(joints).chain(channels.map(|it| &mut it.node)) {
            *node = new(*node);
        }
    }

    pub(crate) fn validate_motion(&self) -> Result<(), Error> {
        let is_sound = |(node, inverse): &(usize, Matrix)| {
            *node < self.nodes.len() && DMat4::from_cols_array_2d(inverse).is_finite()
        };
        for (at, skin) in self.skins.iter().enumerate() {
            if !((1..=1 << 16).contains(&skin.joints.len()) && skin.joints.iter().all(is_sound)) {
                return Err(Error::invalid(format!(
                    "skin {at} needs 1 to 65,536 joints, each a node with a finite matrix"
                )));
            }
        }
        for (at, animation) in self.animations.iter().enumerate() {
            let is_broken =
                |it: &AnimationChannel| it.node >= self.nodes.len() || it.width().is_none();
            if let Some(channel) = animation.channels.iter().position(is_broken) {
                return Err(Error::invalid(format!(
                    "animation {at}: channel {channel} needs a node, rising times and a finite value for each"
                )));
            }
        }
        Ok(())
    }
}
