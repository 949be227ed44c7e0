//! Convex polygons: each region is triangulated, and its longest diagonals are then dissolved
//! wherever what is left stays convex (Hertel and Mehlhorn, 1983).

use glam::DVec2;
use rustc_hash::FxHashMap;

use super::contours::{BORDER, Contours, Ground, Ring, turn};
use super::floors::NONE;
use crate::triangulation::{Pairing, Triangulation, next_edge, previous_edge};

#[derive(Clone, Copy, Debug)]
pub(super) struct Vertex {
    pub(super) at: DVec2,
    pub(super) height: f32,
}

#[derive(Clone, Debug)]
pub(super) struct Polygon {
    pub(super) corners: std::ops::Range<usize>,
    pub(super) region: u32,
    pub(super) area: u8,
    /// Its region is level to within the detail mesh's error.
    pub(super) is_level: bool,
}

/// A corner of a polygon, and the edge that leaves it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Corner {
    pub(super) vertex: u32,
    pub(super) polygon: u32,
    /// A polygon, `WALL` or `BORDER`.
    pub(super) across: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) corners: u32,
    /// In cells. On uneven ground a polygon stops growing here, to keep its detail mesh small.
    pub(super) uneven_area: f64,
    pub(super) height_error: f32,
}

#[derive(Debug, Default)]
pub(super) struct Polygons {
    pub(super) vertices: Vec<Vertex>,
    pub(super) polygons: Vec<Polygon>,
    pub(super) corners: Vec<Corner>,
    mesh: Triangulation,
    /// For each point of `mesh`, its vertex and whether a tile border leaves it.
    sources: Vec<(u32, bool)>,
    shared: FxHashMap<u32, u32>,
    /// The half-edges before and after each in its polygon; `NONE` once dissolved or written.
    around: Vec<[u32; 2]>,
    pairing: Pairing,
    twins: Vec<u32>,
}

impl Polygons {
    /// On failure, gives a place in the region whose rings cross.
    pub(super) fn cut(
        &mut self,
        contours: &Contours,
        ground: &Ground<'_>,
        limits: Limits,
    ) -> Result<(), Vertex> {
        self.vertices.clear();
        self.polygons.clear();
        self.corners.clear();
        self.shared.clear();
        for rings in contours.by_region() {
            let ends = self.gather(contours, ground, rings);
            self.mesh.changed.clear();
            self.mesh
                .fill(&ends)
                .ok_or(self.vertices[self.sources[0].0 as usize])?;
            let [low, high] = contours.heights[rings[0].region as usize];
            let is_level = high - low + ground.window.sag() <= limits.height_error;
            self.dissolve(
                limits.corners,
                if is_level {
                    f64::INFINITY
                } else {
                    limits.uneven_area
                },
            );
            self.write(&rings[0], is_level);
        }
        let (corners, polygons) = (&self.corners, &self.polygons);
        let ends = |edge: u32| {
            let corner = corners[edge as usize];
            let range = &polygons[corner.polygon as usize].corners;
            let next = if edge as usize + 1 == range.end {
                range.start
            } else {
                edge as usize + 1
            };
            [corner.vertex, corners[next].vertex]
        };
        self.pairing
            .run(self.vertices.len(), corners.len(), ends, &mut self.twins);
        for (edge, &twin) in self
            .twins
            .iter()
            .enumerate()
            .filter(|(_, twin)| **twin != NONE)
        {
            self.corners[edge].across = self.corners[twin as usize].polygon;
        }
        Ok(())
    }

    /// Makes the vertices of a region's rings, and returns where each ring ends.
    fn gather(&mut self, contours: &Contours, ground: &Ground<'_>, rings: &[Ring]) -> Vec<u32> {
        self.mesh.points.clear();
        self.sources.clear();
        let mut ends = Vec::with_capacity(rings.len());
        for ring in rings {
            for id in contours.walk(ring) {
                let (node, fresh) = (&contours[id], self.vertices.len() as u32);
                let mut vertex = fresh;
                if node.across < BORDER || contours[node.previous].across < BORDER {
                    let (name, _) = ground.floors.corner(node.side / 4, node.side as usize % 4);
                    vertex = *self.shared.entry(name).or_insert(fresh);
                }
                if vertex == fresh {
                    self.vertices.push(Vertex {
                        at: node.at,
                        height: contours.height(ground, id),
                    });
                }
                self.mesh.points.push(node.at);
                self.sources.push((vertex, node.across == BORDER));
            }
            ends.push(self.sources.len() as u32);
        }
        ends
    }

    fn dissolve(&mut self, most_corners: u32, most_area: f64) {
        let (mesh, around) = (&self.mesh, &mut self.around);
        let edges = 0..mesh.starts.len() as u32;
        around.clear();
        around.extend(
            edges
                .clone()
                .map(|edge| [previous_edge(edge), next_edge(edge)]),
        );
        let length = |edge: u32| {
            mesh.start(edge)
                .distance_squared(mesh.start(next_edge(edge))) as f32
        };
        let diagonals = edges.filter(|&edge| mesh.twins[edge as usize] < edge);
        // Every reflex corner needs a diagonal, so one that serves two of them goes last.
        let mut outline = vec![[DVec2::ZERO; 2]; mesh.points.len()];
        for edge in (0..mesh.starts.len() as u32).filter(|&edge| mesh.twins[edge as usize] == NONE)
        {
            let [from, to] =
                [edge, next_edge(edge)].map(|edge| mesh.starts[edge as usize] as usize);
            (outline[from][1], outline[to][0]) = (mesh.points[to], mesh.points[from]);
        }
        let is_served = |edge: u32| {
            let ([before, after], corner) = (
                outline[mesh.starts[edge as usize] as usize],
                mesh.start(edge),
            );
            let far = mesh.start(next_edge(edge));
            turn(before, corner, after) < 0.0
                && turn(before, corner, far) > 0.0
                && turn(corner, after, far) > 0.0
        };
        let key = |edge: u32| {
            let spare =
                2 - u64::from(is_served(edge)) - u64::from(is_served(mesh.twins[edge as usize]));
            spare << 62 | u64::from(length(edge).to_bits() >> 1) << 32 | u64::from(edge)
        };
        let mut diagonals: Vec<_> = diagonals.map(key).collect();
        diagonals.sort_unstable();
        for edge in diagonals.into_iter().rev().map(|key| key as u32) {
            let twin = mesh.twins[edge as usize];
            let stays_convex = |leaving: u32, arriving: u32| {
                let onward = around[around[arriving as usize][1] as usize][1];
                let [a, b, c] =
                    [around[leaving as usize][0], leaving, onward].map(|edge| mesh.start(edge));
                // A straight corner off the axes could round to a dent.
                turn(a, b, c) > 0.0 || (turn(a, b, c) == 0.0 && a.cmpeq(c).any())
            };
            if !stays_convex(edge, twin) || !stays_convex(twin, edge) {
                continue;
            }
            let (mut corners, mut area) = (0, 0.0);
            for first in [edge, twin] {
                let mut at = around[first as usize][1];
                while at != first {
                    let next = around[at as usize][1];
                    area += turn(mesh.start(first), mesh.start(at), mesh.start(next)) / 2.0;
                    (at, corners) = (next, corners + 1);
                }
            }
            if corners <= most_corners && area <= most_area {
                for (one, other) in [(edge, twin), (twin, edge)] {
                    let (before, after) = (around[one as usize][0], around[other as usize][1]);
                    (around[before as usize][1], around[after as usize][0]) = (after, before);
                }
                (around[edge as usize], around[twin as usize]) = ([NONE; 2], [NONE; 2]);
            }
        }
    }

    fn write(&mut self, ring: &Ring, is_level: bool) {
        for first in 0..self.around.len() {
            let (start, mut edge) = (self.corners.len(), first);
            while self.around[edge][1] != NONE {
                let (vertex, leaves_border) = self.sources[self.mesh.starts[edge] as usize];
                self.corners.push(Corner {
                    vertex,
                    polygon: self.polygons.len() as u32,
                    across: if leaves_border && self.mesh.twins[edge] == NONE {
                        BORDER
                    } else {
                        NONE
                    },
                });
                edge = std::mem::replace(&mut self.around[edge][1], NONE) as usize;
            }
            if self.corners.len() > start {
                self.polygons.push(Polygon {
                    corners: start..self.corners.len(),
                    region: ring.region,
                    area: ring.area,
                    is_level,
                });
            }
        }
    }

    pub(super) fn outline(&self, polygon: &Polygon) -> impl Iterator<Item = Vertex> + Clone {
        self.corners[polygon.corners.clone()]
            .iter()
            .map(|corner| self.vertices[corner.vertex as usize])
    }
}
