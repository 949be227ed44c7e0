//! Finds the nearest triangle to a point that is many triangles away.
//!
//! Seen from there, the boxes of a whole patch of a slanted surface are all nearer than the surface is,
//! so the mesh's own tree opens them all. A disc along the patch's normal is nearly as far as the patch.

use glam::{DVec3, Vec3, Vec4};
use openacre_mesh_core::mesh::Hit;

use super::leaf::Leaf;
use crate::{Mesh, TriangleId, patch};

/// Marks a child that is a leaf.
const LEAF: u32 = 1 << 31;
/// Covers the rounding of `f32`, as a share of the coordinates.
const SLACK: f32 = 1e-6;
/// Each level has a quarter of the triangles, and leaves at most three children waiting.
const MOST_WAITING: usize = 64;

pub(super) struct Discs<'a> {
    pub(super) mesh: &'a Mesh,
    /// The root is the last.
    nodes: Vec<Node>,
    leaves: Vec<Leaf>,
    /// By triangle.
    leaf_of: Vec<u32>,
    origin: DVec3,
    /// Lengths here are metres times this, which keeps their squares within `f32`.
    scale: f64,
}

/// Four discs, one in each lane.
#[derive(Default)]
struct Node {
    center: [Vec4; 3],
    axis: [Vec4; 3],
    half_thickness: Vec4,
    radius: Vec4,
    children: [u32; 4],
}

struct Face {
    triangle: TriangleId,
    corners: [Vec3; 3],
    /// Three times its centre.
    sum: Vec3,
}

impl<'a> Discs<'a> {
    pub(super) fn new(mesh: &'a Mesh) -> Self {
        let bounds = mesh
            .bounds()
            .map(|it| (it.center().into(), DVec3::from(it.size()).max_element()));
        let (origin, size) = bounds.unwrap_or_default();
        let mut discs = Self {
            mesh,
            nodes: Vec::new(),
            leaves: Vec::with_capacity(mesh.triangle_count().div_ceil(4)),
            leaf_of: vec![0; mesh.slots::<TriangleId>()],
            origin,
            scale: 1.0 / size.max(1e-30),
        };
        let face = |triangle: TriangleId| {
            let corners = triangle
                .corners()
                .map(|it| discs.local(patch::corner_point(mesh, it)));
            Face {
                triangle,
                corners,
                sum: corners[0] + corners[1] + corners[2],
            }
        };
        let mut faces: Vec<_> = mesh.triangles().map(face).collect();
        discs.add_node(&mut faces);
        discs
    }

    fn local(&self, point: DVec3) -> Vec3 {
        ((point - self.origin) * self.scale).as_vec3()
    }

    fn add_node(&mut self, faces: &mut [Face]) -> u32 {
        // An empty lane is infinitely far away.
        let mut node = Node {
            half_thickness: Vec4::NEG_INFINITY,
            ..Node::default()
        };
        let quarters = halves(faces).map(halves);
        for (lane, part) in quarters.into_iter().flatten().enumerate() {
            if part.is_empty() {
                continue;
            }
            let (center, axis, half_thickness, radius) = disc_round(part);
            for at in 0..3 {
                (node.center[at][lane], node.axis[at][lane]) = (center[at], axis[at]);
            }
            (node.half_thickness[lane], node.radius[lane]) = (half_thickness, radius);
            node.children[lane] = if part.len() <= 4 {
                self.add_leaf(part)
            } else {
                self.add_node(part)
            };
        }
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }

    fn add_leaf(&mut self, faces: &[Face]) -> u32 {
        let number = self.leaves.len() as u32;
        (faces.iter()).for_each(|it| self.leaf_of[it.triangle.index()] = number);
        let face = |at: usize| (faces[at].triangle, faces[at].corners);
        self.leaves.push(Leaf::new(face, faces.len()));
        number | LEAF
    }

    /// It may be up to `error` metres further than the nearest, which saves trying each of a flat
    /// patch's triangles. A `hint` that is nearly the nearest saves most of the search.
    pub(super) fn nearest(
        &self,
        point: DVec3,
        error: f64,
        hint: Option<TriangleId>,
    ) -> Option<Hit> {
        if self.leaves.is_empty() {
            return None;
        }
        let local = self.local(point);
        let mut search = Search {
            mesh: self.mesh,
            point,
            local: local.to_array().map(Vec4::splat),
            slack: SLACK * (1.0 + local.length()) - (error * self.scale) as f32,
            limit: f32::INFINITY,
            best: (f64::INFINITY, 0),
        };
        let root = self.nodes.len() as u32 - 1;
        let first = hint.map_or_else(
            || self.descend(root, search.local),
            |it| self.leaf_of[it.index()] | LEAF,
        );
        search.try_leaf(&self.leaves[(first & !LEAF) as usize]);
        let (mut waiting, mut count) = ([root; MOST_WAITING], 1);
        while count > 0 {
            count -= 1;
            let next = waiting[count % MOST_WAITING];
            if next & LEAF != 0 {
                search.try_leaf(&self.leaves[(next & !LEAF) as usize]);
                continue;
            }
            let node = &self.nodes[next as usize];
            let near = node
                .squared_gaps(search.local)
                .cmplt(Vec4::splat(search.limit))
                .bitmask();
            // Each is written, and only a near one is kept: no branch would be predicted here.
            for (lane, &child) in node.children.iter().enumerate() {
                waiting[count % MOST_WAITING] = child;
                count += (near >> lane & u32::from(child != first)) as usize;
            }
        }
        let triangle = TriangleId::new(search.best.1 as usize);
        let is_found = search.best.0.is_finite();
        is_found.then(|| self.mesh.nearest_on_triangle(triangle, point.into()))
    }

    /// The nearest of the few triangles round `hint`, and a distance that it is surely within.
    pub(super) fn nearest_beside(&self, point: DVec3, hint: TriangleId) -> (f64, TriangleId) {
        let (local, leaf) = (
            self.local(point),
            &self.leaves[self.leaf_of[hint.index()] as usize],
        );
        let gaps = leaf.squared_distances(local.to_array().map(Vec4::splat));
        let distance = gaps.min_element().sqrt() + SLACK * (1.0 + local.length());
        (
            f64::from(distance) / self.scale,
            TriangleId::new(leaf.triangles[least_lane(gaps)] as usize),
        )
    }

    /// The leaf that the nearest disc of each level leads to.
    fn descend(&self, mut next: u32, point: [Vec4; 3]) -> u32 {
        while next & LEAF == 0 {
            let node = &self.nodes[next as usize];
            next = node.children[least_lane(node.squared_gaps(point))];
        }
        next
    }
}

#[inline(always)]
fn least_lane(values: Vec4) -> usize {
    let is_least = values.cmpeq(Vec4::splat(values.min_element()));
    is_least.bitmask().trailing_zeros() as usize & 3
}

impl Node {
    #[inline(always)]
    fn squared_gaps(&self, [x, y, z]: [Vec4; 3]) -> Vec4 {
        let (center, axis) = (&self.center, &self.axis);
        let (x, y, z) = (x - center[0], y - center[1], z - center[2]);
        let along = x * axis[0] + y * axis[1] + z * axis[2];
        let (x, y, z) = (
            x - along * axis[0],
            y - along * axis[1],
            z - along * axis[2],
        );
        let across = ((x * x + y * y + z * z).sqrt() - self.radius).max(Vec4::ZERO);
        let along = (along.abs() - self.half_thickness).max(Vec4::ZERO);
        along * along + across * across
    }
}

struct Search<'a> {
    mesh: &'a Mesh,
    point: DVec3,
    local: [Vec4; 3],
    /// What rounding may hide, less the error that is allowed.
    slack: f32,
    /// The square of the local distance past which nothing is nearer than the best.
    limit: f32,
    /// A measure of its distance, and the triangle.
    best: (f64, u32),
}

impl Search<'_> {
    #[inline(always)]
    fn try_leaf(&mut self, leaf: &Leaf) {
        let gaps = leaf.squared_distances(self.local);
        let least = gaps.min_element();
        if least < self.limit {
            let reach = (least.sqrt() + self.slack).max(0.0);
            self.limit = self.limit.min(reach * reach);
            if self.slack > 0.0 {
                return self.try_exactly(leaf, gaps);
            }
            self.best = (least.into(), leaf.triangles[least_lane(gaps)]);
        }
    }

    #[cold]
    fn try_exactly(&mut self, leaf: &Leaf, gaps: Vec4) {
        for lane in (0..4).filter(|&lane| gaps[lane] <= self.limit) {
            let triangle = TriangleId::new(leaf.triangles[lane] as usize);
            let hit = self.mesh.nearest_on_triangle(triangle, self.point.into());
            if hit.distance < self.best.0 {
                self.best = (hit.distance, leaf.triangles[lane]);
            }
        }
    }
}

/// Split across their longest side, so that the first half fills its leaves.
fn halves(faces: &mut [Face]) -> [&mut [Face]; 2] {
    let middle = (faces.len().div_ceil(8) * 4).min(faces.len());
    if middle < faces.len() {
        let widen = |(low, high): (Vec3, Vec3), it: &Face| (low.min(it.sum), high.max(it.sum));
        let (low, high) = faces.iter().fold((Vec3::MAX, Vec3::MIN), widen);
        let axis = (high - low).max_position();
        faces.select_nth_unstable_by(middle, |a, b| {
            a.sum[axis]
                .total_cmp(&b.sum[axis])
                .then(a.triangle.cmp(&b.triangle))
        });
    }
    faces.split_at_mut(middle).into()
}

/// Its centre, its axis, half its thickness and its radius.
fn disc_round(faces: &[Face]) -> (Vec3, Vec3, f32, f32) {
    let (mut low, mut high, mut normal) = (Vec3::MAX, Vec3::MIN, Vec3::ZERO);
    for &Face {
        corners: [a, b, c], ..
    } in faces
    {
        (low, high) = (low.min(a).min(b).min(c), high.max(a).max(b).max(c));
        // Both sides of a thin wall lie in one flat disc.
        let own = (b - a).cross(c - a);
        normal += if own.dot(normal) < 0.0 { -own } else { own };
    }
    let (middle, axis) = (
        low.midpoint(high),
        normal.as_dvec3().normalize_or(DVec3::Y).as_vec3(),
    );
    let (mut bottom, mut top, mut radius) = (f32::MAX, f32::MIN, 0f32);
    for corner in faces.iter().flat_map(|it| &it.corners) {
        let height = (*corner - middle).dot(axis);
        (bottom, top) = (bottom.min(height), top.max(height));
        radius = radius.max((*corner - middle - axis * height).length_squared());
    }
    (
        middle + axis * bottom.midpoint(top),
        axis,
        (top - bottom) / 2.0,
        radius.sqrt(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_triangle_is_the_one_that_trying_all_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [0, 1, 2, 5, 300] {
            let mut point = |size: f64| DVec3::from([(); 3].map(|()| size * random.f64())) + 1e4;
            let positions: Vec<_> = (0..3 * count).map(|_| point(1.0).to_array()).collect();
            let triangles: Vec<_> = (0..count).map(|at| [0, 1, 2].map(|k| 3 * at + k)).collect();
            for mesh in [
                Mesh::from_arrays(&positions, &triangles).unwrap(),
                crate::torus(&Default::default()).unwrap(),
            ] {
                let discs = Discs::new(&mesh);
                for point in (0..100).map(|at| point(2.0) - f64::from(at % 2) * 1e4 - 0.5) {
                    let all = mesh
                        .triangles()
                        .map(|it| mesh.nearest_on_triangle(it, point.into()).distance);
                    let least = all.min_by(f64::total_cmp);
                    for hint in [None, mesh.triangles().last()] {
                        let distance =
                            |error| discs.nearest(point, error, hint).map(|it| it.distance);
                        assert_eq!(distance(0.0), least);
                        assert!(distance(0.1) <= least.map(|it| it + 0.1));
                    }
                }
            }
        }
    }
}
