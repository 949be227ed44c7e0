//! Bounds, rays, nearest points, overlaps and winding numbers. No answer depends on the shape of
//! the tree: ties go to the lowest triangle id.

use std::f64::consts::TAU;

use glam::{DMat3, DVec2, DVec3};

use super::bvh::{Bvh, Content, Extent, WideBvh};
use super::{Mesh, TriangleId, VertexId};
use crate::{Bounds, polygon::nearest};

/// Widens the tests against boxes by more than their rounding errors.
const SLACK: f64 = 1.0 + 1e-12;

/// A point on the surface, found by a query.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The triangle that it lies on.
    pub triangle: TriangleId,
    /// Where it is.
    pub position: [f64; 3],
    /// Its barycentric weights, in the order of the triangle's corners.
    pub weights: [f64; 3],
    /// How far it is from the query's point, in metres.
    pub distance: f64,
}

impl Mesh {
    /// The most triangles in a cluster of [`for_each_near_cluster`](Self::for_each_near_cluster).
    pub const MAX_CLUSTER: usize = super::bvh::LEAF_SIZE;

    /// Builds the BVH, or brings it up to date, now rather than in the next query.
    pub fn prepare_queries(&self) {
        self.index.get(self);
    }

    /// Builds a second tree, with which [`raycast`](Self::raycast) gives the same hits several times
    /// as fast. It takes about 85 bytes a triangle, and the next edit drops it. It pays for itself
    /// after about one ray for every four triangles.
    pub fn prepare_rays(&self) {
        (self.index.get(self).wide).get_or_init(|| WideBvh::new(self));
    }

    /// The exact box round the triangles, or `None` if there are none. It reads every vertex
    /// unless the mesh has a BVH.
    pub fn bounds(&self) -> Option<Bounds> {
        if !self.index.is_built() {
            let used = self.vertices().filter(|&vertex| !self.is_isolated(vertex));
            return Bounds::of_points(used.map(|vertex| self.position(vertex)));
        }
        let Extent { min, max } = self.index.get(self).nodes[0].extent;
        (self.triangle_count() > 0).then_some(Bounds {
            min: min.into(),
            max: max.into(),
        })
    }

    /// The edges that have only one triangle, in order of id. The BVH keeps this list.
    pub fn border_edges(&self) -> impl Iterator<Item = super::EdgeId> {
        self.index.get(self).borders.iter().copied()
    }

    /// Visits each triangle whose box touches this one, in no set order.
    pub fn for_each_in_box(&self, bounds: &Bounds, mut visit: impl FnMut(TriangleId)) {
        let wanted = Extent {
            min: bounds.min.into(),
            max: bounds.max.into(),
        };
        walk(
            self.index.get(self),
            0,
            &|extent| extent.touches(&wanted),
            &mut |triangle| {
                if Extent::of(self, triangle).touches(&wanted) {
                    visit(triangle);
                }
            },
        );
    }

    /// The triangles whose boxes touch this one, in order of id.
    pub fn triangles_in_box(&self, bounds: &Bounds) -> Vec<TriangleId> {
        let mut found = Vec::new();
        self.for_each_in_box(bounds, |triangle| found.push(triangle));
        found.sort_unstable();
        found
    }

    /// Visits each pair of a triangle of this mesh and one of the other whose boxes touch, in no
    /// set order.
    pub fn for_each_overlap(&self, other: &Self, visit: impl FnMut(TriangleId, TriangleId)) {
        self.for_each_near_pair(other, 0.0, visit);
    }

    /// As [`for_each_overlap`](Self::for_each_overlap), for boxes within `margin` metres on each axis.
    pub fn for_each_near_pair(
        &self,
        other: &Self,
        margin: f64,
        mut visit: impl FnMut(TriangleId, TriangleId),
    ) {
        let mut near = Vec::new();
        self.for_each_near_cluster(other, margin, |own, others| {
            near.clear();
            near.extend(
                others
                    .iter()
                    .map(|&at| (at, Extent::of(other, at).grown(margin))),
            );
            for &triangle in own {
                let extent = Extent::of(self, triangle);
                near.iter()
                    .filter(|(_, of)| of.touches(&extent))
                    .for_each(|&(at, _)| visit(triangle, at));
            }
        });
    }

    /// As [`for_each_near_pair`](Self::for_each_near_pair), but it only narrows the search: each such
    /// pair lies in one pair of clusters, which have at most [`Self::MAX_CLUSTER`] triangles each.
    pub fn for_each_near_cluster<'a>(
        &'a self,
        other: &'a Self,
        margin: f64,
        mut visit: impl FnMut(&'a [TriangleId], &'a [TriangleId]),
    ) {
        let (ours, theirs) = (self.index.get(self), other.index.get(other));
        let mut pairs = vec![(0, 0)];
        while let Some((a, b)) = pairs.pop() {
            let (box_a, box_b) = (
                &ours.nodes[a as usize].extent,
                &theirs.nodes[b as usize].extent.grown(margin),
            );
            if !box_a.touches(box_b) {
                continue;
            }
            match (ours.content(a), theirs.content(b)) {
                (Content::Triangles(own), Content::Triangles(others)) => visit(own, others),
                (Content::Children(..), Content::Children(x, y))
                    if box_b.girth() > box_a.girth() =>
                {
                    pairs.extend([(a, y), (a, x)])
                }
                (Content::Children(x, y), _) => pairs.extend([(y, b), (x, b)]),
                (_, Content::Children(x, y)) => pairs.extend([(a, y), (a, x)]),
            }
        }
    }

    /// The first point within `max_distance` metres at which a ray meets either side of a
    /// triangle. No ray slips between two triangles that share an edge.
    pub fn raycast(&self, origin: [f64; 3], direction: [f64; 3], max_distance: f64) -> Option<Hit> {
        let ray = Ray::new(origin.into(), direction.into())?;
        let test = |[a, b, c]: [VertexId; 3]| {
            let (areas, depths) =
                ray.project([self.position(a), self.position(b), self.position(c)]);
            let weights = areas / areas.element_sum();
            let distance = weights.dot(depths);
            (weights.min_element() >= 0.0 && distance >= 0.0).then_some((distance, weights))
        };
        let (bvh, mut best) = (self.index.get(self), Best::within(max_distance));
        match bvh.wide.get() {
            Some(Some(wide)) if wide.serves(ray.origin) => {
                wide.cast(
                    ray.origin,
                    ray.to_local.row(2),
                    max_distance,
                    |triangle, vertices| {
                        best.offer(triangle, test(vertices));
                        best.score
                    },
                );
            }
            _ => best.search(bvh, 0, &|extent| ray.entry(extent), &|it| {
                test(self.triangle_vertices(it))
            }),
        }
        best.hit(self)
    }

    /// The point of the surface nearest to this one, if it is within `max_distance` metres.
    pub fn nearest_point(&self, point: [f64; 3], max_distance: f64) -> Option<Hit> {
        let point =
            Some(DVec3::from(point)).filter(|point| point.is_finite() && max_distance >= 0.0)?;
        let gap = |extent: &Extent| {
            (extent.min - point)
                .max(point - extent.max)
                .max(DVec3::ZERO)
                .length_squared()
        };
        let test = |triangle| {
            let corners = self.triangle_positions(triangle);
            Some(nearest(corners.map(|at| DVec3::from(at) - point)))
        };
        let mut best = Best::within(max_distance * max_distance);
        best.search(self.index.get(self), 0, &gap, &test);
        let hit = best.hit(self)?;
        Some(Hit {
            distance: hit.distance.sqrt(),
            ..hit
        })
    }

    /// The point of one triangle nearest to this one.
    pub fn nearest_on_triangle(&self, triangle: TriangleId, point: [f64; 3]) -> Hit {
        let [a, b, c] = self.triangle_positions(triangle);
        let (point, a, b, c) = (
            DVec3::from(point),
            DVec3::from(a),
            DVec3::from(b),
            DVec3::from(c),
        );
        let (squared, weights) = nearest([a - point, b - point, c - point]);
        Hit {
            triangle,
            position: (a + (b - a) * weights.y + (c - a) * weights.z).into(),
            weights: weights.into(),
            distance: squared.sqrt(),
        }
    }

    /// How many times the surface wraps a point: exactly 1 inside a closed solid and 0 outside. For
    /// an open mesh it is the generalised winding number (Jacobson, Kavan and Sorkine-Hornung, 2013),
    /// with no approximation. It costs one ray, and a little for each border edge.
    pub fn winding_number(&self, point: [f64; 3]) -> f64 {
        let (bvh, point) = (self.index.get(self), DVec3::from(point));
        let mut winding = 0.0;
        // A ray that grazes an edge is cast again another way. Only points on the surface graze all.
        for direction in [
            [0.171_572_9, 0.951_056_5, 0.257_341_7],
            [0.881_373_6, -0.302_775_6, 0.362_587_1],
            [-0.414_213_6, 0.236_068, -0.878_964_3],
        ] {
            let Some(ray) = Ray::new(point, direction.into()) else {
                return 0.0;
            };
            let (mut crossings, mut grazed) = (0, false);
            walk(
                bvh,
                0,
                &|extent| ray.entry(extent) < f64::INFINITY,
                &mut |triangle| {
                    let (areas, depths) = ray.project(self.triangle_positions(triangle));
                    let side = if areas.min_element() >= 0.0 {
                        1
                    } else {
                        -i32::from(areas.max_element() <= 0.0)
                    };
                    if areas.dot(depths) * f64::from(side) > 0.0 {
                        crossings += side;
                        grazed |= areas.abs().min_element() == 0.0;
                    }
                },
            );
            // Strips from the border to infinity, away from the ray, would close the surface.
            // The crossings count the whole, so the strips' solid angle is taken off again.
            let strips = sum_of_angles(bvh.borders.iter().map(|&edge| {
                let [a, b] = self.edge_vertices(edge);
                let (a, b) = (ray.local(self.position(a)), ray.local(self.position(b)));
                let (length_a, length_b) = (a.length(), b.length());
                let across = length_a * length_b + a.dot(b) - a.z * length_b - b.z * length_a;
                DVec2::new(across, a.x * b.y - a.y * b.x)
            }));
            winding = f64::from(crossings) - strips / TAU;
            if !grazed {
                break;
            }
        }
        winding
    }
}

/// Of these vectors from +x. Multiplying them as complex numbers adds their angles, so small ones share
/// an arc tangent. No product passes a right angle, so none wraps round.
fn sum_of_angles(vectors: impl Iterator<Item = DVec2>) -> f64 {
    let (mut sum, mut product) = (0.0, DVec2::X);
    for vector in vectors {
        if vector.y.abs() >= vector.x {
            sum += libm::atan2(vector.y, vector.x);
            continue;
        }
        product = product.rotate(DVec2::new(1.0, vector.y / vector.x));
        if product.y.abs() >= product.x || product.x > 1e100 {
            sum += libm::atan2(product.y, product.x);
            product = DVec2::X;
        }
    }
    sum + libm::atan2(product.y, product.x)
}

fn walk(
    bvh: &Bvh,
    node: u32,
    enters: &impl Fn(&Extent) -> bool,
    visit: &mut impl FnMut(TriangleId),
) {
    if enters(&bvh.nodes[node as usize].extent) {
        match bvh.content(node) {
            Content::Children(a, b) => [a, b]
                .into_iter()
                .for_each(|child| walk(bvh, child, enters, visit)),
            Content::Triangles(triangles) => triangles.iter().for_each(|&triangle| visit(triangle)),
        }
    }
}

struct Best {
    score: f64,
    found: Option<(TriangleId, DVec3)>,
}

impl Best {
    fn within(score: f64) -> Self {
        Self { score, found: None }
    }

    #[inline]
    fn offer(&mut self, triangle: TriangleId, outcome: Option<(f64, DVec3)>) {
        if let Some((score, weights)) = outcome
            && (score < self.score
                || score == self.score && self.found.is_none_or(|best| triangle < best.0))
        {
            (self.score, self.found) = (score, Some((triangle, weights)));
        }
    }

    #[inline]
    fn hit(self, mesh: &Mesh) -> Option<Hit> {
        let (triangle, weights) = self.found?;
        let [a, b, c] = mesh.triangle_positions(triangle).map(DVec3::from);
        Some(Hit {
            triangle,
            position: (a + (b - a) * weights.y + (c - a) * weights.z).into(),
            weights: weights.into(),
            distance: self.score,
        })
    }

    fn search(
        &mut self,
        bvh: &Bvh,
        node: u32,
        bound: &impl Fn(&Extent) -> f64,
        test: &impl Fn(TriangleId) -> Option<(f64, DVec3)>,
    ) {
        match bvh.content(node) {
            Content::Children(a, b) => {
                let [a, b] = [a, b].map(|child| (bound(&bvh.nodes[child as usize].extent), child));
                for (least, child) in if a.0 <= b.0 { [a, b] } else { [b, a] } {
                    if least <= self.score * SLACK && least < f64::INFINITY {
                        self.search(bvh, child, bound, test);
                    }
                }
            }
            Content::Triangles(triangles) => {
                for &triangle in triangles {
                    self.offer(triangle, test(triangle));
                }
            }
        }
    }
}

/// Each vertex is moved into the ray's frame on its own, so two triangles agree on which side of
/// their edge the ray passes (Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection", 2013).
struct Ray {
    origin: DVec3,
    inverse: DVec3,
    to_local: DMat3,
}

impl Ray {
    fn new(origin: DVec3, direction: DVec3) -> Option<Self> {
        let along = direction.try_normalize().filter(|_| origin.is_finite())?;
        let side = along.any_orthonormal_vector();
        let to_local = DMat3::from_cols(side, along.cross(side), along).transpose();
        Some(Self {
            origin,
            inverse: along.recip(),
            to_local,
        })
    }

    #[inline]
    fn local(&self, point: [f64; 3]) -> DVec3 {
        self.to_local * (DVec3::from(point) - self.origin)
    }

    /// Twice the area that the ray spans with the side across from each corner, and each
    /// corner's distance along the ray.
    #[inline]
    fn project(&self, [a, b, c]: [[f64; 3]; 3]) -> (DVec3, DVec3) {
        let (a, b, c) = (self.local(a), self.local(b), self.local(c));
        let area = |p: DVec3, q: DVec3| p.x * q.y - p.y * q.x;
        (
            DVec3::new(area(b, c), area(c, a), area(a, b)),
            DVec3::new(a.z, b.z, c.z),
        )
    }

    /// How far along the ray enters the box; infinite if it does not.
    #[inline]
    fn entry(&self, extent: &Extent) -> f64 {
        let (low, high) = (
            (extent.min - self.origin) * self.inverse,
            (extent.max - self.origin) * self.inverse,
        );
        let (mut enter, mut leave) = (0.0, f64::INFINITY);
        for axis in 0..3 {
            let (near, far) = if self.inverse[axis] >= 0.0 {
                (low[axis], high[axis])
            } else {
                (high[axis], low[axis])
            };
            // A ray in the plane of a face gives NaN, which must not narrow the span.
            enter = if near > enter { near } else { enter };
            leave = if far < leave { far } else { leave };
        }
        if enter <= leave * SLACK {
            enter
        } else {
            f64::INFINITY
        }
    }
}
