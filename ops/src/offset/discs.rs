//! Finds the nearest triangle to a point that is many triangles away.
//!
//! Seen from there, the boxes of a whole patch of a slanted surface are all nearer than the surface is,
//! so the mesh's own tree opens them all. A disc along the patch's normal is nearly as far as the patch.

use glam::{DVec3, Vec3, Vec4};
use openacre_mesh_core::mesh::Hit;

use crate::{Mesh, TriangleId, patch};

/// Marks a child that is a triangle.
const LEAF: u32 = 1 << 31;
/// Covers the rounding of `f32`, as a share of the coordinates.
const SLACK: f32 = 2e-6;

pub(super) struct Discs<'a> {
    pub(super) mesh: &'a Mesh,
    /// The root is the last.
    nodes: Vec<Node>,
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
            node.children[lane] = match part {
                [only] => only.triangle.index() as u32 | LEAF,
                _ => self.add_node(part),
            };
        }
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }

    /// It may be up to `error` metres further than the nearest, which saves trying each of a flat
    /// patch's triangles.
    pub(super) fn nearest(&self, point: DVec3, error: f64) -> Option<Hit> {
        let local = self.local(point);
        let slack = SLACK * (1.0 + local.length()) - (error * self.scale) as f32;
        let mut search = Search {
            discs: self,
            point,
            local,
            slack,
            limit: f32::INFINITY,
            best: None,
        };
        search.visit(self.nodes.len() - 1);
        search.best
    }
}

struct Search<'a> {
    discs: &'a Discs<'a>,
    point: DVec3,
    local: Vec3,
    slack: f32,
    /// The square of the local distance past which nothing is nearer than the best.
    limit: f32,
    best: Option<Hit>,
}

impl Search<'_> {
    fn visit(&mut self, node: usize) {
        let Node {
            center,
            axis,
            half_thickness,
            radius,
            children,
        } = &self.discs.nodes[node];
        let (x, y, z) = (
            self.local.x - center[0],
            self.local.y - center[1],
            self.local.z - center[2],
        );
        let along = x * axis[0] + y * axis[1] + z * axis[2];
        let (x, y, z) = (
            x - along * axis[0],
            y - along * axis[1],
            z - along * axis[2],
        );
        let across = ((x * x + y * y + z * z).sqrt() - *radius).max(Vec4::ZERO);
        let along = (along.abs() - *half_thickness).max(Vec4::ZERO);
        let mut gaps = along * along + across * across;
        loop {
            let least = gaps.min_element();
            if least >= self.limit || least.is_nan() {
                return;
            }
            let lane = gaps.cmpeq(Vec4::splat(least)).bitmask().trailing_zeros() as usize & 3;
            gaps[lane] = f32::INFINITY;
            if children[lane] & LEAF == 0 {
                self.visit(children[lane] as usize);
                continue;
            }
            let triangle = TriangleId::new((children[lane] & !LEAF) as usize);
            let hit = self
                .discs
                .mesh
                .nearest_on_triangle(triangle, self.point.into());
            if self.best.is_none_or(|best| hit.distance < best.distance) {
                let reach = ((hit.distance * self.discs.scale) as f32 + self.slack).max(0.0);
                (self.limit, self.best) = (reach * reach, Some(hit));
            }
        }
    }
}

/// Split across their longest side.
fn halves(faces: &mut [Face]) -> [&mut [Face]; 2] {
    let middle = faces.len() / 2;
    if faces.len() > 2 {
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
                    assert_eq!(
                        discs.nearest(point, 0.0).map(|it| it.distance),
                        all.min_by(f64::total_cmp)
                    );
                }
            }
        }
    }
}
