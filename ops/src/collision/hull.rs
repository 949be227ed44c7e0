//! Quickhull (Barber, Dobkin and Huhdanpaa, 1996) with exact side tests. The furthest point of all is
//! added first, so stopping early gives a good hull with fewer vertices.

use std::collections::BinaryHeap;

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::{greatest, span};
use crate::{Error, Mesh};

#[derive(Clone)]
pub(super) struct Hull {
    pub(super) points: Vec<DVec3>,
    pub(super) triangles: Vec<[u32; 3]>,
}

struct Face {
    corners: [u32; 3],
    /// Across the side that starts at each corner.
    neighbors: [usize; 3],
    /// With twice its area as length.
    normal: DVec3,
    /// Points above it that no other face has claimed.
    outside: Vec<u32>,
    is_gone: bool,
}

struct Wrap<'a> {
    points: &'a [DVec3],
    faces: Vec<Face>,
    /// The most that a height from a face's `normal` can be off by.
    doubt: f64,
    /// Each face's furthest point, by the bits of its height, which sort as it does.
    tallest: BinaryHeap<(u64, usize, u32)>,
}

impl Hull {
    /// As [`Hull::new`], but flat points are thickened. `points` is not empty.
    pub(super) fn solid(points: &[DVec3], most: usize) -> Self {
        let [low, high] = span(points.iter().copied());
        let size = low.distance(high);
        if let Some(hull) =
            Self::new(points, most).filter(|it| it.volume() > 1e-10 * size * size * size)
        {
            return hull;
        }
        let half = (size / 2000.0)
            .max(1e-9 * high.abs().max(low.abs()).max_element())
            .max(1e-9);
        let ways = match Self::widest_triangle(points).map(|corners| normal(points, corners)) {
            Some(normal) if normal.length() > half * size => vec![normal.normalize()],
            _ => DVec3::AXES.to_vec(),
        };
        let spread = |&at: &DVec3| {
            ways.iter()
                .flat_map(move |&way| [at + way * half, at - way * half])
        };
        let thick: Vec<_> = points.iter().flat_map(spread).collect();
        Self::new(&thick, most).expect("the points now reach out in every direction")
    }

    /// `None` if the points lie in one plane.
    pub(super) fn new(points: &[DVec3], most: usize) -> Option<Self> {
        let [a, b, c] = Self::widest_triangle(points)?;
        // No two points are further apart than twice `a` and `b` are.
        let size = 2.0 * points[a as usize].distance(points[b as usize]);
        let mut wrap = Wrap {
            points,
            faces: Vec::with_capacity(256),
            doubt: 16.0 * f64::EPSILON * size * size * size + f64::MIN_POSITIVE,
            tallest: BinaryHeap::new(),
        };
        let all = 0..points.len() as u32;
        let base = Face::new(points, [a, b, c], [0; 3]);
        let (d, _) =
            greatest(all.clone(), |it| wrap.height(&base, it).abs()).filter(|it| it.1 > 0.0)?;
        let [b, c] = if wrap.height(&base, d) > 0.0 {
            [c, b]
        } else {
            [b, c]
        };
        for (corners, neighbors) in [
            ([a, b, c], [1, 2, 3]),
            ([b, a, d], [0, 3, 2]),
            ([c, b, d], [0, 1, 3]),
            ([a, c, d], [0, 2, 1]),
        ] {
            wrap.faces.push(Face::new(points, corners, neighbors));
        }
        wrap.hand_out(all, 0);
        let mut vertices = 4;
        while vertices < most
            && let Some((_, face, point)) = wrap.tallest.pop()
        {
            if !wrap.faces[face].is_gone {
                wrap.add(face, point);
                vertices += 1;
            }
        }
        let (mut numbers, mut kept) = (FxHashMap::default(), Vec::new());
        let mut renumber = |point: u32| {
            *numbers.entry(point).or_insert_with(|| {
                kept.push(points[point as usize]);
                kept.len() as u32 - 1
            })
        };
        let live = wrap.faces.iter().filter(|face| !face.is_gone);
        let triangles = live.map(|face| face.corners.map(&mut renumber)).collect();
        Some(Self {
            points: kept,
            triangles,
        })
    }

    pub(super) fn widest_triangle(points: &[DVec3]) -> Option<[u32; 3]> {
        let all = 0..points.len() as u32;
        let furthest_from = |from: u32| {
            greatest(all.clone(), |it| {
                points[it as usize].distance_squared(points[from as usize])
            })
        };
        let a = furthest_from(0)?.0;
        let b = furthest_from(a)?.0;
        Some([
            a,
            b,
            greatest(all.clone(), |c| normal(points, [a, b, c]).length_squared())?.0,
        ])
    }

    pub(super) fn volume(&self) -> f64 {
        let cone = |&corners: &[u32; 3]| {
            normal(&self.points, corners).dot(self.points[corners[0] as usize] - self.points[0])
        };
        self.triangles.iter().map(cone).sum::<f64>() / 6.0
    }

    /// A point of each face, and its unit normal.
    pub(super) fn planes(&self) -> impl Iterator<Item = (DVec3, DVec3)> {
        let plane = |&corners: &[u32; 3]| {
            Some((
                self.points[corners[0] as usize],
                normal(&self.points, corners).try_normalize()?,
            ))
        };
        self.triangles.iter().filter_map(plane)
    }

    pub(super) fn to_mesh(&self) -> Result<Mesh, Error> {
        let positions = self.points.iter().map(DVec3::to_array).collect();
        Ok(Mesh::build(positions, self.triangles.clone())?.0)
    }
}

pub(super) fn normal(points: &[DVec3], corners: [u32; 3]) -> DVec3 {
    let [a, b, c] = corners.map(|corner| points[corner as usize]);
    (b - a).cross(c - a)
}

impl Face {
    fn new(points: &[DVec3], corners: [u32; 3], neighbors: [usize; 3]) -> Self {
        Self {
            corners,
            neighbors,
            normal: normal(points, corners),
            outside: Vec::new(),
            is_gone: false,
        }
    }
}

impl Wrap<'_> {
    /// Positive above the face, and in proportion to its area. The sign is exact.
    #[inline]
    fn height(&self, face: &Face, point: u32) -> f64 {
        let [origin, at] = [
            self.points[face.corners[0] as usize],
            self.points[point as usize],
        ];
        let height = face.normal.dot(at - origin);
        if height.abs() > self.doubt {
            height
        } else {
            self.exact_height(face.corners, point)
        }
    }

    #[inline(never)]
    fn exact_height(&self, [a, b, c]: [u32; 3], point: u32) -> f64 {
        // Every triangle at a vertex lists it again, and a height of 0 is the slowest to prove.
        if [a, b, c]
            .iter()
            .any(|&it| self.points[it as usize] == self.points[point as usize])
        {
            return 0.0;
        }
        let [a, b, c, point] = [a, b, c, point].map(|it| {
            let DVec3 { x, y, z } = self.points[it as usize];
            robust::Coord3D { x, y, z }
        });
        -robust::orient3d(a, b, c, point)
    }

    /// Gives each point to the first face from `first` on that it lies above.
    fn hand_out(&mut self, points: impl Iterator<Item = u32>, first: usize) {
        let mut tops = vec![(0.0, 0); self.faces.len() - first];
        for point in points {
            let heights = self.faces[first..]
                .iter()
                .map(|face| self.height(face, point));
            if let Some((place, height)) = heights.enumerate().find(|&(_, height)| height > 0.0) {
                self.faces[first + place].outside.push(point);
                tops[place] = if height > tops[place].0 {
                    (height, point)
                } else {
                    tops[place]
                };
            }
        }
        for (face, (height, point)) in (first..).zip(tops).filter(|(_, top)| top.0 > 0.0) {
            let distance = height / self.faces[face].normal.length();
            self.tallest.push((distance.to_bits(), face, point));
        }
    }

    /// Replaces the faces that see the point by a fan from their rim to it.
    fn add(&mut self, seen_by: usize, apex: u32) {
        let (mut open, mut orphans, first) = (vec![seen_by], Vec::new(), self.faces.len());
        self.faces[seen_by].is_gone = true;
        while let Some(face) = open.pop() {
            orphans.extend(std::mem::take(&mut self.faces[face].outside));
            for side in 0..3 {
                let (corners, beyond) =
                    (self.faces[face].corners, self.faces[face].neighbors[side]);
                if self.faces[beyond].is_gone {
                    continue;
                }
                if self.height(&self.faces[beyond], apex) > 0.0 {
                    self.faces[beyond].is_gone = true;
                    open.push(beyond);
                    continue;
                }
                let (corners, added) = (
                    [corners[side], corners[(side + 1) % 3], apex],
                    self.faces.len(),
                );
                let back = self.faces[beyond]
                    .corners
                    .iter()
                    .position(|&it| it == corners[1]);
                self.faces[beyond].neighbors[back.expect("neighbours share a side")] = added;
                self.faces
                    .push(Face::new(self.points, corners, [beyond; 3]));
            }
        }
        let starting_at: FxHashMap<_, _> = (first..self.faces.len())
            .map(|it| (self.faces[it].corners[0], it))
            .collect();
        for face in first..self.faces.len() {
            let next = starting_at[&self.faces[face].corners[1]];
            (self.faces[face].neighbors[1], self.faces[next].neighbors[2]) = (next, face);
        }
        self.hand_out(orphans.into_iter(), first);
    }
}
