//! A tree of boxes with four children to a node. Cells come and go in mid-frame, so it is built the
//! quick way, along a Morton curve (Lauterbach et al., "Fast BVH Construction on GPUs", 2009).

use glam::{DVec3, Vec3A, Vec4};

/// Set in a child that is an item.
const ITEM: u32 = 1 << 31;
/// Of the largest coordinate: more than all the roundings of a test against a box.
const ERROR: f32 = 8.0 * f32::EPSILON;
/// Each level leaves at most three children waiting. Fifteen levels use up a code, and each further one
/// has a quarter of the items.
const STACK: usize = 3 * 32 + 1;

#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) min: Vec3A,
    pub(super) max: Vec3A,
}

impl Extent {
    pub(super) const EMPTY: Self = Self {
        min: Vec3A::splat(1e30),
        max: Vec3A::splat(-1e30),
    };

    pub(super) fn of(points: impl IntoIterator<Item = Vec3A>) -> Self {
        let boxes = points.into_iter().map(|min| Self { min, max: min });
        boxes.fold(Self::EMPTY, Self::union)
    }

    fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    pub(super) fn grown(self, by: Vec3A) -> Self {
        Self {
            min: self.min - by,
            max: self.max + by,
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Node {
    /// The least and then the greatest x, y and z of each child. Those of a missing child are swapped.
    planes: [Vec4; 6],
    children: [u32; 4],
}

#[derive(Clone)]
pub(super) struct Tree {
    /// The root is last.
    nodes: Vec<Node>,
    pub(super) extent: Extent,
}

impl Tree {
    pub(super) fn new(items: &[Extent]) -> Self {
        let all = Extent::of(items.iter().map(|it| it.min + it.max));
        let scale = 1023.0 / (all.max - all.min).max_element();
        let key = |(number, it): (usize, &Extent)| {
            let mut bits = ((it.min + it.max - all.min) * scale).as_uvec3() & 1023;
            for (shift, mask) in [
                (16, 0x0300_00ff),
                (8, 0x0300_f00f),
                (4, 0x030c_30c3),
                (2, 0x0924_9249),
            ] {
                bits = (bits | bits << shift as u32) & mask;
            }
            u64::from(bits.x << 2 | bits.z << 1 | bits.y) << 32 | number as u64
        };
        let mut keys: Vec<_> = items.iter().enumerate().map(key).collect();
        keys.sort_unstable();
        let mut nodes = Vec::with_capacity(items.len() / 2 + 1);
        let extent = add_node(&mut nodes, &keys, items);
        Self { nodes, extent }
    }

    /// Shows `visit` each item whose box, grown by `margin`, a ray enters within `limit` lengths of
    /// `direction`; roughly nearest first. It may lower the limit.
    #[inline]
    pub(super) fn cast(
        &self,
        [origin, direction, margin]: [DVec3; 3],
        limit: &mut f64,
        mut visit: impl FnMut(usize, &mut f64),
    ) {
        let (origin, direction) = (origin.as_vec3a(), direction.as_vec3a());
        let size = (origin.abs().max(self.extent.max).max(-self.extent.min)).max_element();
        let margin = (margin.as_vec3a() + size * ERROR).copysign(direction);
        // With no infinity, no product is NaN.
        let inverse = (direction.abs().max(Vec3A::splat(1e-18)).recip()).copysign(direction);
        let splat = |it: Vec3A| it.to_array().map(Vec4::splat);
        let (near, far, inverse) = (
            splat(origin + margin),
            splat(origin - margin),
            splat(inverse),
        );
        let is_falling = direction.to_array().map(f32::is_sign_negative);

        let (mut stack, mut height) = ([(0.0, 0); STACK], 0);
        let mut next = self.nodes.len() as u32 - 1;
        loop {
            if next & ITEM == 0 {
                let node = &self.nodes[next as usize];
                let (mut enter, mut leave) = (Vec4::ZERO, Vec4::splat(*limit as f32));
                for axis in 0..3 {
                    let first = axis + 3 * usize::from(is_falling[axis]);
                    let last = axis + 3 * usize::from(!is_falling[axis]);
                    enter = enter.max((node.planes[first] - near[axis]) * inverse[axis]);
                    leave = leave.min((node.planes[last] - far[axis]) * inverse[axis]);
                }
                let (mut mask, distances) = (enter.cmple(leave).bitmask(), enter.to_array());
                let mut take = || {
                    let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % 4)?;
                    mask &= mask - 1;
                    Some((distances[lane], node.children[lane]))
                };
                if let Some(mut nearest) = take() {
                    while let Some(mut other) = take() {
                        if other.0 < nearest.0 {
                            std::mem::swap(&mut other, &mut nearest);
                        }
                        stack[height] = other;
                        height += 1;
                    }
                    next = nearest.1;
                    continue;
                }
            } else if next != u32::MAX {
                visit((next & !ITEM) as usize, limit);
            }
            next = loop {
                let Some(top) = height.checked_sub(1) else {
                    return;
                };
                height = top;
                if stack[top].0 <= *limit as f32 {
                    break stack[top].1;
                }
            };
        }
    }
}

/// Cuts a run of keys at the highest bit in which their codes differ.
fn halves(keys: &[u64]) -> [&[u64]; 2] {
    let spread = keys.first().zip(keys.last()).map(|(a, b)| (a ^ b) >> 32);
    let middle = match spread.and_then(u64::checked_ilog2) {
        // Halving a short run fills the nodes.
        Some(bit) if keys.len() > 4 => keys.partition_point(|key| key >> (32 + bit) & 1 == 0),
        _ => keys.len() / 2,
    };
    keys.split_at(middle).into()
}

fn add_node(nodes: &mut Vec<Node>, keys: &[u64], items: &[Extent]) -> Extent {
    let (mut extents, mut children) = ([Extent::EMPTY; 4], [u32::MAX; 4]);
    for (lane, run) in halves(keys).map(halves).as_flattened().iter().enumerate() {
        (extents[lane], children[lane]) = match run {
            [] => continue,
            &&[key] => (items[key as u32 as usize], key as u32 | ITEM),
            _ => (add_node(nodes, run, items), nodes.len() as u32 - 1),
        };
    }
    let plane =
        |it: usize| Vec4::from(extents.map(|Extent { min, max }| [min, max][it / 3][it % 3]));
    let planes = std::array::from_fn(plane);
    nodes.push(Node { planes, children });
    extents.into_iter().fold(Extent::EMPTY, Extent::union)
}
