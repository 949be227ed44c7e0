//! Cuts a surface into charts: patches that one plane sees from the front, with no overlap.

use glam::{DVec2, DVec3};
use rustc_hash::FxHashMap;

use crate::{Mesh, TriangleId, VertexId, numbers, patch, planar};

/// A patch that lies flat.
pub(super) struct Chart {
    pub(super) source: Vec<TriangleId>,
    /// Indices into `points` and `flat`, in the order of `source`.
    pub(super) triangles: Vec<[u32; 3]>,
    pub(super) points: Vec<DVec3>,
    /// In metres, with fronts counter-clockwise.
    pub(super) flat: Vec<DVec2>,
    /// The sides that only one of its triangles has.
    pub(super) rim: Vec<[u32; 2]>,
}

impl Chart {
    /// Triangles that all face the viewer can only overlap if the rim meets itself.
    pub(super) fn overlaps(&self, flat: &[DVec2]) -> bool {
        planar::first_meeting(flat, &self.rim).is_some()
    }

    /// Whether it is longer than `length`, and none of its triangles is.
    fn is_worth_cutting_to(&self, length: f64) -> bool {
        let [low, high] = planar::span(self.flat.iter().copied());
        let is_short = |corners: &[u32; 3]| {
            let [a, b, c] = corners.map(|it| self.flat[it as usize]);
            a.distance(b).max(b.distance(c)).max(c.distance(a)) < length
        };
        (high - low).max_element() > length
            && self.source.len() > 2
            && self.triangles.iter().all(is_short)
    }
}

/// Not selected, or not yet in a chart.
const OUTSIDE: u32 = u32::MAX;
const FREE: u32 = u32::MAX - 1;
/// How much further than the limit a scrap may lean, to join a chart instead of making its own.
const SCRAP_ALLOWANCE: f64 = 20.0;
const SCRAP_TRIANGLES: usize = 12;
/// Of a chart, over the side of a square with the whole area. One longer would leave over half of the
/// atlas empty, by setting the scale for all.
const MOST_LENGTH: f64 = 1.5;

struct Cutter<'a> {
    mesh: &'a Mesh,
    /// For each triangle, its chart's place in `regions`.
    owners: Vec<u32>,
    normals: Vec<DVec3>,
    /// Each with the direction that it is seen from.
    regions: Vec<(DVec3, Vec<TriangleId>)>,
}

pub(super) fn cut(mesh: &Mesh, triangles: &[TriangleId], max_angle: f64) -> Vec<Chart> {
    let slots = mesh.slots::<TriangleId>();
    let mut cutter = Cutter {
        mesh,
        owners: vec![OUTSIDE; slots],
        normals: vec![DVec3::ZERO; slots],
        regions: Vec::new(),
    };
    for &triangle in triangles {
        cutter.owners[triangle.index()] = FREE;
        cutter.normals[triangle.index()] = mesh.triangle_normal(triangle).into();
    }
    let mut seeds: Vec<_> = triangles
        .iter()
        .map(|&it| (mesh.triangle_area(it), it))
        .collect();
    let longest = MOST_LENGTH * seeds.iter().map(|it| it.0).sum::<f64>().sqrt();
    seeds.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = numbers::sin_cos(max_angle).1;
    for (_, seed) in seeds {
        cutter.start(seed, least);
    }
    cutter.absorb_scraps(numbers::sin_cos((max_angle + SCRAP_ALLOWANCE).min(80.0)).1);

    let (mut charts, mut next) = (Vec::new(), 0);
    while next < cutter.regions.len() {
        let (axis, region) = std::mem::take(&mut cutter.regions[next]);
        let chart = cutter.project(axis, region, next as u32);
        next += 1;
        if chart.overlaps(&chart.flat) || chart.is_worth_cutting_to(longest) {
            cutter.halve(axis, &chart.source);
        } else if !chart.source.is_empty() {
            charts.push(chart);
        }
    }
    charts
}

impl Cutter<'_> {
    /// Grows once to learn which way the neighbourhood faces, and again round that direction.
    fn start(&mut self, seed: TriangleId, least: f64) {
        if self.owners[seed.index()] != FREE {
            return;
        }
        let own = self.normals[seed.index()].normalize_or(DVec3::Y);
        let trial = self.grow(seed, own, least, usize::MAX);
        trial
            .iter()
            .for_each(|triangle| self.owners[triangle.index()] = FREE);
        let mean = trial
            .iter()
            .map(|&it| patch::area_normal(self.mesh, it))
            .sum::<DVec3>()
            .normalize_or(own);
        let axis = if mean.dot(own) >= least { mean } else { own };
        let region = self.grow(seed, axis, least, usize::MAX);
        self.regions.push((axis, region));
    }

    fn fits(&self, triangle: TriangleId, axis: DVec3, least: f64) -> bool {
        let normal = self.normals[triangle.index()];
        normal == DVec3::ZERO || normal.dot(axis) >= least
    }

    /// Claims free triangles for the region that is pushed next.
    fn grow(&mut self, seed: TriangleId, axis: DVec3, least: f64, most: usize) -> Vec<TriangleId> {
        let (mut region, mut next, owner) = (vec![seed], 0, self.regions.len() as u32);
        self.owners[seed.index()] = owner;
        while let Some(&triangle) = region.get(next) {
            for other in self.mesh.triangle_neighbors(triangle).into_iter().flatten() {
                if self.owners[other.index()] == FREE
                    && self.fits(other, axis, least)
                    && region.len() < most
                {
                    self.owners[other.index()] = owner;
                    region.push(other);
                }
            }
            next += 1;
        }
        region
    }

    /// Gives each small region to a larger neighbour that sees all of it well enough.
    fn absorb_scraps(&mut self, least: f64) {
        for place in (0..self.regions.len()).rev() {
            let scrap = &self.regions[place].1;
            if scrap.len() > SCRAP_TRIANGLES {
                continue;
            }
            let neighbors = scrap
                .iter()
                .flat_map(|&it| self.mesh.triangle_neighbors(it))
                .flatten();
            let taker = neighbors
                .map(|it| self.owners[it.index()] as usize)
                .find(|&owner| {
                    self.regions.get(owner).is_some_and(|(axis, region)| {
                        region.len() > 4 * scrap.len()
                            && scrap.iter().all(|&it| self.fits(it, *axis, least))
                    })
                });
            if let Some(taker) = taker {
                let scrap = std::mem::take(&mut self.regions[place].1);
                scrap
                    .iter()
                    .for_each(|it| self.owners[it.index()] = taker as u32);
                self.regions[taker].1.extend(scrap);
            }
        }
    }

    fn halve(&mut self, axis: DVec3, region: &[TriangleId]) {
        region
            .iter()
            .for_each(|triangle| self.owners[triangle.index()] = FREE);
        for &seed in region {
            if self.owners[seed.index()] == FREE {
                let half = self.grow(seed, axis, -1.0, region.len().div_ceil(2));
                self.regions.push((axis, half));
            }
        }
    }

    fn project(&self, axis: DVec3, source: Vec<TriangleId>, owner: u32) -> Chart {
        let (mut numbers, mut points) = (FxHashMap::<VertexId, u32>::default(), Vec::new());
        let (mut triangles, mut rim) = (Vec::with_capacity(source.len()), Vec::new());
        for &triangle in &source {
            let corners = self.mesh.triangle_vertices(triangle).map(|vertex| {
                *numbers.entry(vertex).or_insert_with(|| {
                    points.push(patch::point(self.mesh, vertex));
                    points.len() as u32 - 1
                })
            });
            for (place, corner) in triangle.corners().into_iter().enumerate() {
                if self
                    .mesh
                    .opposite(corner)
                    .is_none_or(|it| self.owners[it.triangle().index()] != owner)
                {
                    rim.push([corners[place], corners[(place + 1) % 3]]);
                }
            }
            triangles.push(corners);
        }
        let (u, v) = axis.normalize_or(DVec3::Y).any_orthonormal_pair();
        let flat = points
            .iter()
            .map(|&at| at - points[0])
            .map(|at| DVec2::new(at.dot(u), at.dot(v)))
            .collect();
        Chart {
            source,
            triangles,
            points,
            flat,
            rim,
        }
    }
}
