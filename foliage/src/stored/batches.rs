//! A cell's plants: one batch for each type, at 20 bytes an instance, under a cluster tree.
//!
//! The tree is implicit. Node `n` has the children `2n + 1` and `2n + 2`, which take the first half
//! of its instances, rounded down, and the rest. A position is measured within its leaf's box.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice};
use glam::{DVec3, Quat, Vec3};
use openacre_sections::{Form, Span, StoredError};

use super::appearance::{self, Appearance, AppearanceView, Picker, Pools, PoolsView};
use crate::{Camera, Draws, Id, Instance, half};

const FORM: Form = Form {
    name: "foliage",
    tag: FoliageView::TAG,
    version: FoliageView::VERSION as u32,
};

const MOST_IN_A_LEAF: usize = 48;
/// The three smaller parts of a unit quaternion lie within this of zero, and are stored in 10 bits.
const PART_STEP: f32 = std::f32::consts::FRAC_1_SQRT_2 / 511.0;

/// The box round the roots below a node, from the cell's origin.
type Node = [[f32; 3]; 2];

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Head {
    appearance: appearance::Record,
    nodes: Span,
    plants: Span,
    /// Each plant's scale along x and z; empty if every scale is uniform.
    widths: Span,
    largest_scale: f32,
    reserved: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Plant {
    id: [u32; 2],
    rotation: u32,
    position: [u16; 3],
    scale: u16,
}

impl Plant {
    fn id(&self) -> Id {
        Id(u64::from(self.id[0]) | u64::from(self.id[1]) << 32)
    }

    #[inline]
    fn root(&self, [min, max]: [Vec3; 2]) -> Vec3 {
        min + (max - min) / 65_535.0 * Vec3::from(self.position.map(f32::from))
    }
}

fn pack_rotation(parts: [f32; 4]) -> u32 {
    let largest = (0..4)
        .max_by(|&a, &b| parts[a].abs().total_cmp(&parts[b].abs()))
        .unwrap_or(3);
    let length = parts.iter().map(|part| part * part).sum::<f32>().sqrt();
    let step = (PART_STEP * length).copysign(parts[largest]);
    let others =
        (1..4).map(|next| (parts[(largest + next) % 4] / step + 511.5).clamp(0.0, 1022.0) as u32);
    others.fold(largest as u32, |bits, part| bits << 10 | part)
}

#[inline]
fn unpack_rotation(bits: u32) -> [f32; 4] {
    let [a, b, c] = [20, 10, 0].map(|shift| ((bits >> shift & 1023) as f32 - 511.0) * PART_STEP);
    let parts = [(1.0 - a * a - b * b - c * c).max(0.0).sqrt(), a, b, c];
    from_fn(|at| parts[(at + 4 - (bits >> 30) as usize) % 4])
}

fn node_count(plants: usize) -> usize {
    plants.div_ceil(MOST_IN_A_LEAF).next_power_of_two() * 2 - 1
}

/// The stored form of `instances`, which [`FoliageView`] reads. An instance's `species` is its place
/// in `types`, and a type with no instance is left out. The order of `instances` does not matter.
///
/// # Errors
/// If an instance is not finite or has no type or rotation, or the form cannot hold the data.
pub fn write_foliage(
    types: &[Appearance<'_>],
    instances: &[Instance],
    origin: [f64; 3],
) -> Result<Vec<u8>, StoredError> {
    let local = |instance: &Instance| Instance {
        position: (DVec3::from(instance.position) - DVec3::from(origin)).into(),
        ..*instance
    };
    let mut sorted: Vec<_> = instances.iter().map(local).collect();
    let is_finite = |it: &Instance| {
        let position = it.position.map(|at| at as f32);
        position
            .iter()
            .chain(&it.rotation)
            .chain(&it.scale)
            .all(|x| x.is_finite())
            && it.rotation != [0.0; 4]
    };
    FORM.require(
        sorted.iter().all(is_finite),
        "an instance is not finite, or has no rotation",
    )?;
    sorted.sort_unstable_by_key(|instance| instance.species);
    let (mut pools, mut heads) = (Pools::default(), Vec::new());
    let (mut all_nodes, mut all_plants, mut all_widths) = (Vec::new(), Vec::new(), Vec::new());
    for batch in sorted.chunk_by_mut(|a, b| a.species == b.species) {
        let look = types
            .get(batch[0].species as usize)
            .ok_or_else(|| FORM.malformed("an instance has no type"))?;
        let (mut nodes, mut plants) = (
            vec![Node::default(); node_count(batch.len())],
            Vec::with_capacity(batch.len()),
        );
        cluster(batch, 0, &mut nodes, &mut plants);
        let scales = || {
            batch
                .iter()
                .map(|instance| instance.scale.map(half::from_f32))
        };
        let is_uniform = scales().all(|[x, y, z]| x == y && y == z);
        let widths: Vec<_> = scales()
            .filter(|_| !is_uniform)
            .map(|[x, _, z]| [x, z])
            .collect();
        heads.push(Head {
            appearance: pools.add(&FORM, look)?,
            nodes: Span::append(&mut all_nodes, &nodes),
            plants: Span::append(&mut all_plants, &plants),
            widths: Span::append(&mut all_widths, &widths),
            largest_scale: scales()
                .flatten()
                .map(|it| half::to_f32(it).abs())
                .fold(0.0, f32::max),
            reserved: 0,
        });
    }
    let [lods, materials, text] = pools.columns();
    FORM.write(&[
        cast_slice(&heads),
        cast_slice(&all_nodes),
        cast_slice(&all_plants),
        cast_slice(&all_widths),
        lods,
        materials,
        text,
    ])
}

/// Halves `instances` along their longest side until they fit a leaf, and packs them in that order.
fn cluster(instances: &mut [Instance], node: usize, nodes: &mut [Node], plants: &mut Vec<Plant>) {
    let roots = || {
        instances
            .iter()
            .map(|instance| DVec3::from(instance.position))
    };
    // Adding zero turns -0 into 0, which `min` and `max` do not tell apart.
    let ends = [
        roots().fold(DVec3::MAX, DVec3::min),
        roots().fold(DVec3::MIN, DVec3::max),
    ];
    let [min, max] = ends.map(|end| end.as_vec3() + 0.0);
    nodes[node] = [min.into(), max.into()];
    if 2 * node + 1 < nodes.len() {
        let (axis, middle) = ((max - min).max_position(), instances.len() / 2);
        instances.select_nth_unstable_by(middle, |a, b| {
            a.position[axis]
                .total_cmp(&b.position[axis])
                .then(a.id.cmp(&b.id))
        });
        let (first, rest) = instances.split_at_mut(middle);
        cluster(first, 2 * node + 1, nodes, plants);
        return cluster(rest, 2 * node + 2, nodes, plants);
    }
    instances.sort_unstable_by_key(|instance| instance.id);
    plants.extend(instances.iter().map(|instance| {
        let shares = (DVec3::from(instance.position) - min.as_dvec3()) / (max - min).as_dvec3();
        Plant {
            id: [instance.id.0 as u32, (instance.id.0 >> 32) as u32],
            rotation: pack_rotation(instance.rotation),
            position: shares
                .to_array()
                .map(|share| (share * 65_535.0 + 0.5) as u16),
            scale: half::from_f32(instance.scale[1]),
        }
    }));
}

/// A cell's plants, read in place. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct FoliageView<'a> {
    heads: &'a [Head],
    nodes: &'a [Node],
    plants: &'a [Plant],
    widths: &'a [[u16; 2]],
    pools: PoolsView<'a>,
}

impl<'a> FoliageView<'a> {
    /// The section's tag.
    pub const TAG: [u8; 4] = *b"FOLI";
    /// The version that this release writes and reads.
    pub const VERSION: u16 = 1;

    /// Checks the layout of `bytes`. Each batch is checked when it is read.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [heads, nodes, plants, widths, lods, materials, text] = FORM.open(bytes)?;
        Ok(Self {
            heads: FORM.records(heads)?,
            nodes: FORM.records(nodes)?,
            plants: FORM.records(plants)?,
            widths: FORM.records(widths)?,
            pools: PoolsView::open(&FORM, [lods, materials, text])?,
        })
    }

    /// How many plants there are, of all types.
    pub fn len(&self) -> usize {
        self.plants.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.plants.is_empty()
    }

    /// One batch for each type that grows here.
    pub fn batches(
        &self,
    ) -> impl ExactSizeIterator<Item = Result<Batch<'a>, StoredError>> + use<'a> {
        let view = *self;
        self.heads.iter().enumerate().map(move |(place, head)| {
            let spans = head
                .nodes
                .of(view.nodes)
                .zip(head.plants.of(view.plants))
                .zip(head.widths.of(view.widths));
            let ((nodes, plants), widths) =
                spans.ok_or_else(|| FORM.malformed("a batch lies outside its columns"))?;
            FORM.require(
                (nodes.len() + 1).is_power_of_two() && !nodes.is_empty(),
                "a cluster tree is not complete",
            )?;
            FORM.require(
                widths.is_empty() || widths.len() == plants.len(),
                "a batch's scales do not match its plants",
            )?;
            let appearance = view.pools.get(&FORM, &head.appearance)?;
            Ok(Batch {
                appearance,
                place: place as u32,
                nodes,
                plants,
                widths,
                largest_scale: head.largest_scale,
            })
        })
    }
}

/// The plants of one type in one cell.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    appearance: AppearanceView<'a>,
    place: u32,
    nodes: &'a [Node],
    plants: &'a [Plant],
    widths: &'a [[u16; 2]],
    largest_scale: f32,
}

impl<'a> Batch<'a> {
    /// Its name, and how to draw it.
    pub fn appearance(&self) -> AppearanceView<'a> {
        self.appearance
    }

    /// How many plants there are.
    pub fn len(&self) -> usize {
        self.plants.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.plants.is_empty()
    }

    /// Every plant, given the cell's origin. `species` is the batch's place in the cell.
    pub fn instances(&self, origin: [f64; 3]) -> Vec<Instance> {
        let mut instances = Vec::with_capacity(self.len());
        self.leaves(0, 0..self.len(), &|_| true, &mut |roots, range| {
            instances.extend(range.map(|at| Instance {
                id: self.plants[at].id(),
                species: self.place,
                position: (DVec3::from(origin) + self.plants[at].root(roots).as_dvec3()).into(),
                rotation: unpack_rotation(self.plants[at].rotation),
                scale: self.scale(at),
            }));
        });
        instances
    }

    /// Adds to `draws` the plants that `camera` sees, given the cell's origin.
    pub fn cull(&self, origin: [f64; 3], camera: &Camera, draws: &mut Draws) {
        let (picker, shift) = (
            Picker::new(&self.appearance, camera),
            camera.offset_of(origin),
        );
        let is_wanted =
            |roots: [Vec3; 2]| picker.may_draw(roots.map(|end| end + shift), self.largest_scale);
        self.leaves(0, 0..self.len(), &is_wanted, &mut |roots, range| {
            for (at, plant) in range.clone().zip(&self.plants[range]) {
                let pose = || {
                    (
                        Quat::from_array(unpack_rotation(plant.rotation)),
                        self.scale(at).into(),
                    )
                };
                picker.draw(plant.id(), plant.root(roots) + shift, pose, draws);
            }
        });
    }

    #[inline]
    fn scale(&self, at: usize) -> [f32; 3] {
        let y = self.plants[at].scale;
        self.widths
            .get(at)
            .map_or([y; 3], |&[x, z]| [x, y, z])
            .map(half::to_f32)
    }

    fn leaves(
        &self,
        node: usize,
        range: Range<usize>,
        is_wanted: &impl Fn([Vec3; 2]) -> bool,
        visit: &mut impl FnMut([Vec3; 2], Range<usize>),
    ) {
        let roots = self.nodes[node].map(Vec3::from);
        if !is_wanted(roots) {
            return;
        }
        if 2 * node + 1 >= self.nodes.len() {
            return visit(roots, range);
        }
        let middle = range.start + range.len() / 2;
        self.leaves(2 * node + 1, range.start..middle, is_wanted, visit);
        self.leaves(2 * node + 2, middle..range.end, is_wanted, visit);
    }
}
