//! Finds plants by place.
//!
//! Roots are sorted into rows of equal count along z, and each row along x, so a box query reads a
//! few runs of memory. A tree of boxes over that same order serves rays, views and nearness.

use std::ops::Range;

use glam::DVec3;
use openacre_sections::Bounds;

use crate::{Camera, Instance};

const IN_A_LEAF: usize = 16;
/// A row has a shortcut to about every this many roots.
const IN_A_BUCKET: usize = 8;

#[derive(Clone, Debug)]
struct Row {
    z: [f64; 2],
    first_x: f64,
    buckets_per_metre: f64,
    /// Where its buckets lie in `starts`. One more entry follows them.
    buckets: Range<usize>,
}

impl Row {
    #[inline]
    fn bucket(&self, x: f64) -> usize {
        self.buckets.start
            + (((x - self.first_x) * self.buckets_per_metre) as usize).min(self.buckets.len() - 1)
    }
}

/// A spatial index over a list of plants. Queries give places in that list, in no set order.
///
/// Box, sphere and nearest queries look at roots. Views and rays look at bounding spheres.
#[derive(Clone, Debug, Default)]
pub struct Index {
    rows: Vec<Row>,
    starts: Vec<u32>,
    roots: Vec<[f64; 3]>,
    places: Vec<u32>,
    spheres: Vec<([f64; 3], f64)>,
    /// Boxes round roots and spheres. Node 1 is the top, and node `n` has `2n` and `2n + 1` below it.
    tree: Vec<[DVec3; 2]>,
}

impl Index {
    /// `models` has the bounds of each type's model; a type that it lacks is taken for a point.
    /// Plants whose position is not finite are left out.
    ///
    /// # Panics
    /// With 2³² plants or more.
    pub fn new(instances: &[Instance], models: &[Bounds]) -> Self {
        let count = u32::try_from(instances.len()).expect("fewer than 2³² plants");
        let all = instances
            .iter()
            .map(|instance| instance.position)
            .zip(0..count);
        let mut sorted: Vec<_> = all
            .filter(|(root, _)| DVec3::from(*root).is_finite())
            .collect();
        sorted.sort_unstable_by(|a, b| a.0[2].total_cmp(&b.0[2]).then(a.1.cmp(&b.1)));
        let in_a_row = (3 * sorted.len().isqrt() + 1).next_multiple_of(IN_A_LEAF);
        let mut index = Self::default();
        for (number, row) in sorted.chunks_mut(in_a_row).enumerate() {
            index.add_row(row, number * in_a_row);
        }
        (index.roots, index.places) = sorted.into_iter().unzip();
        let sphere = |&place: &u32| {
            let instance = &instances[place as usize];
            models
                .get(instance.species as usize)
                .map_or((instance.position, 0.0), |model| instance.sphere(model))
        };
        index.spheres = index.places.iter().map(sphere).collect();
        index.build_tree();
        index
    }

    fn add_row(&mut self, roots: &mut [([f64; 3], u32)], start: usize) {
        let z = [roots[0].0[2], roots[roots.len() - 1].0[2]];
        roots.sort_unstable_by(|a, b| a.0[0].total_cmp(&b.0[0]).then(a.1.cmp(&b.1)));
        let (count, first_x) = (roots.len().div_ceil(IN_A_BUCKET), roots[0].0[0]);
        let row = Row {
            z,
            first_x,
            buckets_per_metre: count as f64 / (roots[roots.len() - 1].0[0] - first_x).max(1e-9),
            buckets: self.starts.len()..self.starts.len() + count,
        };
        for (at, (root, _)) in roots.iter().enumerate() {
            self.starts
                .resize(row.bucket(root[0]) + 1, (start + at) as u32);
        }
        self.starts
            .resize(row.buckets.end + 1, (start + roots.len()) as u32);
        self.rows.push(row);
    }

    fn build_tree(&mut self) {
        let leaves = self.roots.len().div_ceil(IN_A_LEAF).next_power_of_two();
        let union = |[a, b]: [DVec3; 2], [c, d]: [DVec3; 2]| [a.min(c), b.max(d)];
        self.tree = vec![[DVec3::MAX, DVec3::MIN]; 2 * leaves];
        for (at, (&root, &(center, radius))) in self.roots.iter().zip(&self.spheres).enumerate() {
            let (leaf, center) = (&mut self.tree[leaves + at / IN_A_LEAF], DVec3::from(center));
            *leaf = union(
                union(*leaf, [root.into(); 2]),
                [center - radius, center + radius],
            );
        }
        for node in (1..leaves).rev() {
            self.tree[node] = union(self.tree[2 * node], self.tree[2 * node + 1]);
        }
    }

    /// Visits the runs that may hold roots within a box.
    #[inline]
    fn runs(&self, Bounds { min, max }: &Bounds, mut visit: impl FnMut(Range<usize>)) {
        let first = self.rows.partition_point(|row| row.z[1] < min[2]);
        for row in self.rows[first..]
            .iter()
            .take_while(|row| row.z[0] <= max[2])
        {
            let (start, end) = (
                self.starts[row.bucket(min[0])] as usize,
                self.starts[row.bucket(max[0]) + 1] as usize,
            );
            let mut run = start..end.max(start);
            // A crowded bucket is narrowed by search.
            if run.len() > 32 * IN_A_BUCKET {
                let roots = &self.roots[run];
                let skipped = roots.partition_point(|root| root[0] < min[0]);
                run = start + skipped
                    ..start + roots.partition_point(|root| root[0] <= max[0]).max(skipped);
            }
            visit(run);
        }
    }

    /// Writes every candidate, and keeps it by moving on: a branch here would often be mispredicted.
    #[inline]
    fn gather(&self, bounds: &Bounds, found: &mut Vec<u32>, keeps: impl Fn(&[f64; 3]) -> bool) {
        found.clear();
        self.runs(bounds, |run| {
            let mut end = found.len();
            found.resize(end + run.len(), 0);
            let slots = found.as_mut_slice();
            for (root, &place) in self.roots[run.clone()].iter().zip(&self.places[run]) {
                slots[end] = place;
                end += usize::from(keeps(root));
            }
            found.truncate(end);
        });
    }

    /// Fills `found` with the plants whose roots are in a box, or on its faces.
    pub fn in_box(&self, bounds: &Bounds, found: &mut Vec<u32>) {
        let Bounds { min, max } = *bounds;
        let within =
            |root: &[f64; 3], axis: usize| (root[axis] >= min[axis]) & (root[axis] <= max[axis]);
        self.gather(bounds, found, |root| {
            within(root, 0) & within(root, 1) & within(root, 2)
        });
    }

    /// Fills `found` with the plants whose roots are within `radius` of a point.
    pub fn in_sphere(&self, center: [f64; 3], radius: f64, found: &mut Vec<u32>) {
        let bounds = Bounds {
            min: center.map(|at| at - radius),
            max: center.map(|at| at + radius),
        };
        self.gather(&bounds, found, |&root| {
            DVec3::from(root).distance_squared(center.into()) <= radius * radius.abs()
        });
    }

    /// Fills `found` with the plants that a camera sees, among those whose roots are within `range`.
    pub fn in_view(&self, camera: &Camera, range: f64, found: &mut Vec<u32>) {
        found.clear();
        let (eye, sway) = (DVec3::from(camera.eye), f64::from(camera.sway));
        let nearness = |bounds: [DVec3; 2]| {
            // The slack covers rounding to `f32`.
            let is_seen = camera.may_see(
                bounds.map(|end| camera.offset_of(end.into())),
                camera.sway + 0.1,
            );
            is_seen.then(|| gap(bounds, eye))
        };
        self.search(1, &mut { range }, &nearness, &mut |at, _| {
            let (center, radius) = self.spheres[at];
            if eye.distance(self.roots[at].into()) <= range && camera.sees(center, radius + sway) {
                found.push(self.places[at]);
            }
        });
    }

    /// The first plant whose bounding sphere a ray meets within `max_distance`, and how far away that
    /// is: 0 if the ray starts inside it.
    pub fn raycast(
        &self,
        origin: [f64; 3],
        direction: [f64; 3],
        max_distance: f64,
    ) -> Option<(u32, f64)> {
        let (origin, direction) = (DVec3::from(origin), DVec3::from(direction).try_normalize()?);
        let entry = |[min, max]: [DVec3; 2]| {
            let (mut enters, mut leaves) = (0.0_f64, f64::INFINITY);
            for axis in 0..3 {
                let [a, b] = [min[axis] - 1e-6, max[axis] + 1e-6]
                    .map(|end| (end - origin[axis]) / direction[axis]);
                (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
            }
            (enters <= leaves).then_some(enters)
        };
        let mut best: Option<(f64, u32)> = None;
        self.search(1, &mut { max_distance }, &entry, &mut |at, limit| {
            let (center, radius) = self.spheres[at];
            let toward = DVec3::from(center) - origin;
            let along = toward.dot(direction);
            let half_chord =
                (radius * radius - (toward - direction * along).length_squared()).sqrt();
            let hit = ((along - half_chord).max(0.0), self.places[at]);
            if along + half_chord >= 0.0 && hit.0 <= *limit && best.is_none_or(|best| hit < best) {
                (best, *limit) = (Some(hit), hit.0);
            }
        });
        best.map(|(distance, place)| (place, distance))
    }

    /// The `count` plants whose roots are nearest to a point, with their distances, nearest first.
    pub fn nearest(&self, point: [f64; 3], count: usize) -> Vec<(u32, f64)> {
        let (point, mut best) = (DVec3::from(point), Vec::<(u32, f64)>::new());
        if count == 0 || !point.is_finite() {
            return best;
        }
        self.search(
            1,
            &mut { f64::INFINITY },
            &|bounds| Some(gap(bounds, point)),
            &mut |at, limit| {
                let (place, distance) = (self.places[at], point.distance(self.roots[at].into()));
                if distance <= *limit {
                    best.insert(
                        best.partition_point(|it| (it.1, it.0) < (distance, place)),
                        (place, distance),
                    );
                    best.truncate(count);
                    *limit = best.get(count - 1).map_or(*limit, |last| last.1);
                }
            },
        );
        best
    }

    /// Visits the plants under nodes that `nearness` puts within `limit`, nearer nodes first.
    fn search(
        &self,
        node: usize,
        limit: &mut f64,
        nearness: &impl Fn([DVec3; 2]) -> Option<f64>,
        visit: &mut impl FnMut(usize, &mut f64),
    ) {
        let leaves = self.tree.len() / 2;
        if node >= leaves {
            let start = (node - leaves) * IN_A_LEAF;
            return (start..self.roots.len().min(start + IN_A_LEAF))
                .for_each(|at| visit(at, limit));
        }
        let rate = |child: usize| {
            (
                Some(self.tree[child])
                    .filter(|[min, max]| min.x <= max.x)
                    .and_then(nearness),
                child,
            )
        };
        let (left, right) = (rate(2 * node), rate(2 * node + 1));
        for (distance, child) in if right.0 < left.0 {
            [right, left]
        } else {
            [left, right]
        } {
            if distance.is_some_and(|distance| distance <= *limit) {
                self.search(child, limit, nearness, visit);
            }
        }
    }
}

fn gap([min, max]: [DVec3; 2], point: DVec3) -> f64 {
    (min - point).max(point - max).max(DVec3::ZERO).length()
}
