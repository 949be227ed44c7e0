//! A tree for rays alone, with eight children to a node and four triangles to a leaf, which are tested
//! side by side in `f32`. It only picks candidates, and errs towards too many: the caller's `f64`
//! test decides, so the answers are those of the mesh's own tree.

mod build;

use glam::{DVec3, Vec3, Vec4};

use crate::mesh::NONE;
use crate::{TriangleId, VertexId};

const WIDTH: usize = 8;
/// Set in a child that is a leaf.
const LEAF: u32 = 1 << 31;
/// Coordinates are scaled to within 1, so this is 32 roundings of one. It covers those of the points,
/// of the ray and of the tests, which come to under 16.
const ERROR: f32 = 16.0 * f32::EPSILON;
/// From further away than this many times the mesh's size, even `f64` errs by a part of [`ERROR`].
const FURTHEST_ORIGIN: f64 = 1e6;

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Node {
    /// The least and then the greatest x, y and z of each child. Those of a missing child are swapped.
    planes: [[Vec4; WIDTH / 4]; 6],
    children: [u32; WIDTH],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Leaf {
    /// By axis, and then by corner.
    corners: [[Vec4; 3]; 3],
    /// `NONE` where it has fewer.
    triangles: [u32; 4],
    /// Theirs, which spares the exact test a wait for the mesh's table.
    vertices: [[VertexId; 3]; 4],
}

#[derive(Clone)]
pub(in crate::mesh) struct WideBvh {
    /// The root is node 0.
    nodes: Vec<Node>,
    leaves: Vec<Leaf>,
    center: DVec3,
    /// From metres to the tree's units.
    scale: f64,
}

/// A ray in the tree's units.
struct Ray {
    origin: Vec3,
    inverse: Vec3,
    /// For each axis, which of a node's planes the ray meets first, and which last.
    planes: [[usize; 2]; 3],
    /// The one that it mostly follows comes last.
    axes: [usize; 3],
    /// How far it moves on the first two for each unit on the last.
    slopes: [f32; 2],
}

impl Ray {
    #[inline]
    fn new(origin: Vec3, direction: Vec3) -> Self {
        let main = direction.abs().max_position();
        let axes = [(main + 1) % 3, (main + 2) % 3, main];
        // With no infinity, no product is NaN.
        let inverse = direction.abs().max(Vec3::splat(1e-12)).recip();
        let is_falling = |axis: usize| usize::from(direction[axis].is_sign_negative());
        Self {
            origin,
            inverse: inverse.copysign(direction),
            planes: [0, 1, 2].map(|it| [it + 3 * is_falling(it), it + 3 - 3 * is_falling(it)]),
            axes,
            slopes: [0, 1].map(|it| direction[axes[it]] / direction[main]),
        }
    }

    /// A bit for each child that the ray enters within `limit`, and how far along it does.
    #[inline(always)]
    fn enters(&self, node: &Node, limit: f32) -> (u32, [f32; WIDTH]) {
        let (mut mask, mut distances) = (0, [0.0; WIDTH]);
        for group in 0..WIDTH / 4 {
            let (mut enter, mut leave) = (Vec4::ZERO, Vec4::splat(limit));
            for axis in 0..3 {
                let at = |end: usize| {
                    let plane = node.planes[self.planes[axis][end].min(5)][group];
                    (plane - self.origin[axis]) * self.inverse[axis]
                };
                (enter, leave) = (enter.max(at(0)), leave.min(at(1)));
            }
            mask |= enter.cmple(leave).bitmask() << (4 * group);
            enter.write_to_slice(&mut distances[4 * group..]);
        }
        (mask, distances)
    }

    /// A bit for each triangle that the ray's line may pass through.
    #[inline(always)]
    fn may_hit(&self, leaf: &Leaf) -> u32 {
        let along = |place: usize| {
            let axis = self.axes[place];
            leaf.corners[axis].map(|it| it - self.origin[axis])
        };
        let (u, v, w) = (along(0), along(1), along(2));
        let x = [0, 1, 2].map(|it| u[it] - w[it] * self.slopes[0]);
        let y = [0, 1, 2].map(|it| v[it] - w[it] * self.slopes[1]);
        let [a, b, c] = [(1, 2), (2, 0), (0, 1)].map(|(p, q)| x[p] * y[q] - y[p] * x[q]);
        let reach = |[a, b, c]: [Vec4; 3]| a.abs() + b.abs() + c.abs();
        let doubt = (reach(x) + reach(y) + 2.0 * ERROR) * ERROR;
        (a.min(b).min(c).cmpge(-doubt) | a.max(b).max(c).cmple(doubt)).bitmask()
    }
}

impl WideBvh {
    /// Whether [`WideBvh::cast`] is sound for a ray from here.
    #[inline]
    pub(in crate::mesh) fn serves(&self, origin: DVec3) -> bool {
        (origin - self.center).abs().max_element() * self.scale <= FURTHEST_ORIGIN
    }

    /// Most of a ray's time goes on waiting for memory, and a child that is put by is often visited.
    #[inline(always)]
    fn prefetch(&self, child: u32) {
        let start: *const u8 = if child & LEAF == 0 {
            self.nodes.as_ptr().wrapping_add(child as usize).cast()
        } else {
            self.leaves
                .as_ptr()
                .wrapping_add((child & !LEAF) as usize)
                .cast()
        };
        openacre_sections::prefetch(start, 256);
    }

    /// Shows `test` each triangle that the ray may hit within `limit` metres, roughly nearest first.
    /// It returns the new limit. `direction` has length 1.
    #[inline]
    pub(in crate::mesh) fn cast(
        &self,
        origin: DVec3,
        direction: DVec3,
        limit: f64,
        mut test: impl FnMut(TriangleId, [VertexId; 3]) -> f64,
    ) {
        // The ray starts again where it enters the cube round the tree, so that `f32` suffices.
        let origin = (origin - self.center) * self.scale;
        let entries = (-origin * direction.signum() - 1.0) / direction.abs();
        let skipped = entries.max(DVec3::ZERO).max_element();
        let origin = origin + direction * skipped;
        if !origin.abs().cmple(DVec3::splat(1.01)).all() {
            return;
        }
        let ray = Ray::new(origin.as_vec3(), direction.as_vec3());
        let scaled = |limit: f64| (limit * self.scale - skipped) as f32 + ERROR;
        let mut limit = scaled(limit);
        let mut stack = [std::mem::MaybeUninit::<(f32, u32)>::uninit(); build::DEEPEST * WIDTH];
        let (mut height, mut next) = (0, 0);
        loop {
            if next & LEAF == 0 {
                let node = &self.nodes[next as usize];
                let (mut mask, distances) = ray.enters(node, limit);
                if mask != 0 {
                    let take = |mask: &mut u32| {
                        let lane = mask.trailing_zeros() as usize % WIDTH;
                        *mask &= *mask - 1;
                        (distances[lane], node.children[lane])
                    };
                    let (mut nearest, floor) = (take(&mut mask), height);
                    while mask != 0 {
                        let mut other = take(&mut mask);
                        if other.0 < nearest.0 {
                            std::mem::swap(&mut other, &mut nearest);
                        }
                        let mut place = height;
                        // SAFETY: all entries below `height` have been written.
                        while place > floor && unsafe { stack[place - 1].assume_init() }.0 < other.0
                        {
                            stack[place] = stack[place - 1];
                            place -= 1;
                        }
                        stack[place].write(other);
                        self.prefetch(other.1);
                        height += 1;
                    }
                    next = nearest.1;
                    continue;
                }
            } else {
                let leaf = &self.leaves[(next & !LEAF) as usize];
                let mut mask = ray.may_hit(leaf);
                while mask != 0 {
                    let lane = mask.trailing_zeros() as usize % 4;
                    let triangle = leaf.triangles[lane];
                    mask &= mask - 1;
                    if triangle != NONE {
                        limit = scaled(test(
                            TriangleId::new(triangle as usize),
                            leaf.vertices[lane],
                        ));
                    }
                }
            }
            next = loop {
                let Some(top) = height.checked_sub(1) else {
                    return;
                };
                height = top;
                // SAFETY: as above.
                let (distance, child) = unsafe { stack[top].assume_init() };
                if distance <= limit {
                    break child;
                }
            };
        }
    }
}
