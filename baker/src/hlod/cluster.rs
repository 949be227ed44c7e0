//! Merges and simplifies any triangles at all, by joining the vertices in each cube of a lattice.
//!
//! A cube's vertex goes where it best fits the planes round it (Lindstrom, "Out-of-Core
//! Simplification of Large Polygonal Models", 2000), so corners and ridges keep their places.
//! Unlike edge collapses it joins separate parts, drops small ones, and takes linear time.

use glam::{DMat3, DVec3, Vec3};
use rustc_hash::FxHashMap;

/// Triangles with one linear colour each.
#[derive(Clone, Default)]
pub(super) struct Soup {
    pub(super) positions: Vec<Vec3>,
    pub(super) triangles: Vec<[u32; 3]>,
    pub(super) colors: Vec<Vec3>,
}

/// A soup as it is drawn: a vertex is doubled where its triangles face different ways.
#[derive(Default)]
pub(super) struct Shaded {
    pub(super) positions: Vec<[f32; 3]>,
    pub(super) normals: Vec<[f32; 3]>,
    pub(super) colors: Vec<[f32; 4]>,
    pub(super) triangles: Vec<[u32; 3]>,
}

struct Cluster {
    /// The first vertex. All else is measured from it, which keeps the sums precise.
    start: DVec3,
    sum: DVec3,
    count: f64,
    extent: [DVec3; 2],
    /// The planes' quadric: its matrix and its linear part.
    planes: (DMat3, DVec3),
    /// For each way of facing, so that a roof's colour does not run down the wall.
    tints: [Tint; 6],
}

/// A sum of colours, weighted by area.
#[derive(Clone, Copy, Default)]
struct Tint(Vec3, f32);

impl Tint {
    fn with(self, Self(color, area): Self) -> Self {
        Self(self.0 + color, self.1 + area)
    }

    fn mean(self) -> Option<Vec3> {
        (self.1 > 0.0).then(|| self.0 / self.1)
    }
}

/// Which of six directions a normal is nearest to. A roof of 45 degrees counts as facing up.
fn facing(normal: Vec3) -> usize {
    let axis = (normal.abs() * Vec3::new(1.0, 2.0, 1.0)).max_position();
    2 * axis + usize::from(normal[axis] < 0.0)
}

impl Soup {
    /// Twice the triangle's area, along its normal.
    fn area_vector(&self, corners: [u32; 3]) -> Vec3 {
        let [a, b, c] = corners.map(|it| self.positions[it as usize]);
        (b - a).cross(c - a)
    }

    pub(super) fn append(&mut self, other: &Self, place: impl Fn(Vec3) -> Vec3, mirrored: bool) {
        let first = self.positions.len() as u32;
        self.positions
            .extend(other.positions.iter().map(|&it| place(it)));
        let turned = |&[a, b, c]: &[u32; 3]| if mirrored { [a, c, b] } else { [a, b, c] };
        (self.triangles).extend(
            other
                .triangles
                .iter()
                .map(|it| turned(it).map(|it| it + first)),
        );
        self.colors.extend(&other.colors);
    }

    /// No vertex moves out of its cube, whose side is `size`.
    pub(super) fn clustered(&self, size: f32) -> Self {
        let (mut indices, mut clusters) = (FxHashMap::default(), Vec::<Cluster>::new());
        let join = |position: &Vec3| {
            let cube = (*position / size).floor().as_ivec3();
            let index = *indices.entry(cube).or_insert_with(|| {
                clusters.push(Cluster::new(position.as_dvec3()));
                clusters.len() - 1
            });
            clusters[index].add_point(position.as_dvec3());
            index as u32
        };
        let owners: Vec<_> = self.positions.iter().map(join).collect();

        let (mut triangles, mut seen) = (Vec::new(), FxHashMap::default());
        for (&corners, &color) in self.triangles.iter().zip(&self.colors) {
            let (normal, point) = (
                self.area_vector(corners),
                self.positions[corners[0] as usize],
            );
            let mut owners = corners.map(|it| owners[it as usize]);
            for owner in owners {
                clusters[owner as usize].add_face(point, normal, color);
            }
            let kept = owners;
            owners.sort_unstable();
            if owners[0] == owners[1] || owners[1] == owners[2] {
                continue;
            }
            // Proxies are drawn from both sides, so of twins only one is kept: that seen from above.
            let index = *seen.entry(owners).or_insert(triangles.len());
            match triangles.get_mut(index) {
                None => triangles.push((kept, color, normal.y)),
                Some(twin) if twin.2 < normal.y => *twin = (kept, color, normal.y),
                Some(_) => {}
            }
        }

        let (mut merged, mut numbers) = (Self::default(), vec![None; clusters.len()]);
        for (owners, own, _) in triangles {
            let corners = owners.map(|owner| {
                *numbers[owner as usize].get_or_insert_with(|| {
                    merged.positions.push(clusters[owner as usize].best_point());
                    merged.positions.len() as u32 - 1
                })
            });
            let way = facing(merged.area_vector(corners));
            let tints = owners.map(|it| clusters[it as usize].tints[way]);
            merged.colors.push(
                tints
                    .into_iter()
                    .fold(Tint::default(), Tint::with)
                    .mean()
                    .unwrap_or(own),
            );
            merged.triangles.push(corners);
        }
        merged
    }

    pub(super) fn shaded(&self) -> Shaded {
        let (mut shaded, mut numbers) = (Shaded::default(), FxHashMap::default());
        let mut sums: Vec<(Vec3, Tint)> = Vec::new();
        for (&corners, &color) in self.triangles.iter().zip(&self.colors) {
            let normal = self.area_vector(corners);
            let area = normal.length();
            if !area.is_normal() {
                continue;
            }
            let corners = corners.map(|vertex| {
                let number = *numbers.entry((vertex, facing(normal))).or_insert_with(|| {
                    shaded
                        .positions
                        .push(self.positions[vertex as usize].into());
                    sums.push(Default::default());
                    sums.len() - 1
                });
                let (normals, tint) = sums[number];
                sums[number] = (normals + normal, tint.with(Tint(color * area, area)));
                number as u32
            });
            shaded.triangles.push(corners);
        }
        for (normal, tint) in sums {
            shaded.normals.push(normal.normalize_or(Vec3::Y).into());
            let color = tint
                .mean()
                .unwrap_or(Vec3::ONE)
                .clamp(Vec3::ZERO, Vec3::ONE);
            shaded.colors.push([color.x, color.y, color.z, 1.0]);
        }
        shaded
    }
}

impl Cluster {
    fn new(start: DVec3) -> Self {
        Self {
            start,
            sum: DVec3::ZERO,
            count: 0.0,
            extent: [DVec3::ZERO; 2],
            planes: (DMat3::ZERO, DVec3::ZERO),
            tints: Default::default(),
        }
    }

    fn add_point(&mut self, point: DVec3) {
        let point = point - self.start;
        (self.sum, self.count) = (self.sum + point, self.count + 1.0);
        self.extent = [self.extent[0].min(point), self.extent[1].max(point)];
    }

    fn add_face(&mut self, point: Vec3, area_vector: Vec3, color: Vec3) {
        let (area, normal) = (area_vector.length(), area_vector.as_dvec3());
        if !area.is_normal() {
            return;
        }
        let unit = normal / f64::from(area);
        self.planes.0 += DMat3::from_cols(normal * unit.x, normal * unit.y, normal * unit.z);
        self.planes.1 += normal * unit.dot(point.as_dvec3() - self.start);
        let tint = &mut self.tints[facing(area_vector)];
        *tint = tint.with(Tint(color * area, area));
    }

    fn best_point(&self) -> Vec3 {
        // A slight pull to the mean settles the directions along which the planes do not care.
        let ((matrix, linear), mean) = (self.planes, self.sum / self.count);
        let pull = 1e-3 * (matrix.x_axis.x + matrix.y_axis.y + matrix.z_axis.z);
        let best = (matrix + DMat3::IDENTITY * pull).try_inverse();
        let best = best
            .map(|it| it * (linear + mean * pull))
            .filter(|it| it.is_finite());
        (self.start + best.unwrap_or(mean).clamp(self.extent[0], self.extent[1])).as_vec3()
    }
}
