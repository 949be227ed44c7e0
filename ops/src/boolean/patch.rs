//! The new triangles, before they go into the mesh. Unlike a mesh, a patch may for a moment have
//! two edges between two points. It draws in the target's triangles round it as it needs them.

use std::iter::successors;

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::id_map::IdMap;
use super::operands::{Operands, Side};
use crate::corners::{next, previous};
use crate::{TriangleId, VertexId};

pub(super) const NONE: u32 = u32::MAX;

/// The triangle whose values something takes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Origin {
    pub(super) side: Side,
    pub(super) triangle: TriangleId,
    pub(super) reversed: bool,
}

/// Where a point's values come from.
#[derive(Clone, Copy)]
pub(super) enum Home {
    Vertex(Side, VertexId),
    Within(Side, TriangleId),
}

#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) position: DVec3,
    pub(super) home: Home,
    /// The vertex of the target that it is.
    pub(super) id: Option<VertexId>,
    /// How many corners it has.
    pub(super) degree: u32,
    first: u32,
    /// Whether all its triangles are in the patch.
    complete: bool,
}

/// A corner, and the half-edge from it to the next. A face's three lie side by side.
#[derive(Clone, Copy)]
pub(super) struct Corner {
    /// `NONE` once the face is removed.
    pub(super) point: u32,
    pub(super) twin: u32,
    pub(super) origin: Origin,
    link: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Face {
    pub(super) origin: Origin,
    /// Still the very triangle of the target that it was drawn in from.
    pub(super) intact: bool,
}

pub(super) struct Patch<'a> {
    pub(super) operands: &'a Operands<'a>,
    pub(super) points: Vec<Point>,
    pub(super) corners: Vec<Corner>,
    pub(super) faces: Vec<Face>,
    /// Triangles of the target that go, apart from those drawn in.
    pub(super) dropped: Vec<TriangleId>,
    /// Those drawn in, each with its face.
    pub(super) drawn: Vec<(TriangleId, u32)>,
    /// Faces that were made by a cut, or have changed since.
    pub(super) changed: Vec<u32>,
    /// Points that may have two edges to one neighbour, or two fans.
    pub(super) tangled: Vec<u32>,
    /// Points at folds that no flip undoes.
    pub(super) folds: Vec<u32>,
    pub(super) point_of: FxHashMap<VertexId, u32>,
    taken: IdMap<()>,
}

pub(super) fn some(index: u32) -> Option<u32> {
    (index != NONE).then_some(index)
}

impl<'a> Patch<'a> {
    /// For a cut that comes near `expected` triangles of the target.
    pub(super) fn new(operands: &'a Operands<'a>, expected: usize) -> Self {
        Self {
            operands,
            points: Vec::new(),
            corners: Vec::new(),
            faces: Vec::new(),
            dropped: Vec::new(),
            drawn: Vec::new(),
            changed: Vec::new(),
            tangled: Vec::new(),
            folds: Vec::new(),
            point_of: FxHashMap::default(),
            taken: IdMap::new(operands.target.slots::<TriangleId>(), expected),
        }
    }

    /// Makes room for what this many crossings usually lead to.
    pub(super) fn reserve(&mut self, crossings: usize) {
        self.points.reserve(3 * crossings);
        self.faces.reserve(6 * crossings);
        self.corners.reserve(18 * crossings);
    }

    #[inline]
    pub(super) fn point(&self, corner: u32) -> u32 {
        self.corners[corner as usize].point
    }

    #[inline]
    pub(super) fn twin(&self, corner: u32) -> Option<u32> {
        some(self.corners[corner as usize].twin)
    }

    #[inline]
    pub(super) fn position(&self, corner: u32) -> DVec3 {
        self.points[self.point(corner) as usize].position
    }

    /// The positions of a face, from this corner on.
    #[inline]
    pub(super) fn triangle(&self, corner: u32) -> [DVec3; 3] {
        [
            self.position(corner),
            self.position(next(corner)),
            self.position(previous(corner)),
        ]
    }

    #[inline]
    pub(super) fn origin(&self, corner: u32) -> Origin {
        self.faces[corner as usize / 3].origin
    }

    pub(super) fn corners_at(&self, point: u32) -> impl Iterator<Item = u32> {
        successors(some(self.points[point as usize].first), |&corner| {
            some(self.corners[corner as usize].link)
        })
    }

    pub(super) fn faces_round(&self, points: &[u32]) -> Vec<u32> {
        points
            .iter()
            .flat_map(|&point| self.corners_at(point))
            .map(|corner| corner / 3)
            .collect()
    }

    /// Counter-clockwise. An open fan starts at its border.
    pub(super) fn fan(&self, corner: u32) -> impl Iterator<Item = u32> {
        let mut first = corner;
        while let Some(before) = self.twin(first).map(next) {
            first = before;
            if first == corner {
                break;
            }
        }
        successors(Some(first), move |&at| {
            self.twin(previous(at)).filter(|&after| after != first)
        })
    }

    pub(super) fn add_point(&mut self, position: DVec3, home: Home) -> u32 {
        self.points.push(Point {
            position,
            home,
            id: None,
            degree: 0,
            first: NONE,
            complete: true,
        });
        self.points.len() as u32 - 1
    }

    /// The point that is this vertex of the target.
    pub(super) fn point_for(&mut self, vertex: VertexId) -> u32 {
        if let Some(&point) = self.point_of.get(&vertex) {
            return point;
        }
        let point = self.add_point(
            self.operands.exact(Side::Target, vertex),
            Home::Vertex(Side::Target, vertex),
        );
        let new = &mut self.points[point as usize];
        (new.id, new.complete) = (Some(vertex), false);
        self.point_of.insert(vertex, point);
        point
    }

    /// A face that is not joined to any other.
    pub(super) fn add_loose_face(&mut self, points: [u32; 3], origin: Origin) -> u32 {
        let face = self.faces.len() as u32;
        self.faces.push(Face {
            origin,
            intact: false,
        });
        for point in points {
            self.corners.push(Corner {
                point: NONE,
                twin: NONE,
                link: NONE,
                origin,
            });
            self.link(self.corners.len() as u32 - 1, point);
        }
        face
    }

    /// Joins each side to the latest free half-edge that runs against it.
    pub(super) fn add_face(&mut self, points: [u32; 3], origin: Origin) -> u32 {
        let twins = [(0, 1), (1, 2), (2, 0)].map(|(from, to)| {
            let (from, to) = (points[from], points[to]);
            let (mut twin, mut count) = (None, 0);
            for corner in self.half_edges(from, to) {
                count += 1;
                if self.point(corner) == to && self.twin(corner).is_none() {
                    twin = twin.or(Some(corner));
                }
            }
            if count > usize::from(twin.is_some()) || from == to {
                self.tangled.push(from);
            }
            twin
        });
        let face = self.add_loose_face(points, origin);
        (face * 3..)
            .zip(twins)
            .for_each(|(corner, twin)| self.pair(Some(corner), twin));
        face
    }

    /// Adds a face that is still to be cleaned. Outlines that touch give some with a point twice, which
    /// cover nothing and are left out.
    pub(super) fn add_rough_face(&mut self, points @ [a, b, c]: [u32; 3], origin: Origin) {
        if a == b || b == c || c == a {
            return self.tangled.extend(points);
        }
        let face = self.add_face(points, origin);
        self.changed.push(face);
    }

    /// Those between two points, either way.
    fn half_edges(&self, a: u32, b: u32) -> impl Iterator<Item = u32> {
        let (a, b) = if self.points[a as usize].degree <= self.points[b as usize].degree {
            (a, b)
        } else {
            (b, a)
        };
        self.corners_at(a).flat_map(move |corner| {
            let sides = [(corner, next(corner)), (previous(corner), previous(corner))];
            sides
                .into_iter()
                .filter(move |side| self.point(side.1) == b)
                .map(|side| side.0)
        })
    }

    /// Whether two points share an edge, here or in the rest of the target.
    pub(super) fn are_joined(&self, a: u32, b: u32) -> bool {
        self.half_edges(a, b).next().is_some()
            || self.outside(a, b).or_else(|| self.outside(b, a)).is_some()
    }

    /// The triangle with this half-edge, if it is in the target and not yet in the patch.
    fn outside(&self, from: u32, to: u32) -> Option<TriangleId> {
        let id = |point: u32| {
            Some(&self.points[point as usize])
                .filter(|point| !point.complete)?
                .id
        };
        let triangle = self
            .operands
            .target
            .find_corner(id(from)?, id(to)?)?
            .triangle();
        self.taken
            .get(triangle.index())
            .is_none()
            .then_some(triangle)
    }

    /// The twin, drawn in if need be; `None` on a true border.
    #[inline]
    pub(super) fn across(&mut self, corner: u32) -> Option<u32> {
        if self.twin(corner).is_none() {
            self.draw_in(self.outside(self.point(next(corner)), self.point(corner))?);
        }
        self.twin(corner)
    }

    pub(super) fn drop_triangle(&mut self, triangle: TriangleId) {
        if self.taken.insert(triangle.index(), ()).is_none() {
            self.dropped.push(triangle);
        }
    }

    pub(super) fn is_taken(&self, triangle: TriangleId) -> bool {
        self.taken.get(triangle.index()).is_some()
    }

    pub(super) fn draw_in(&mut self, triangle: TriangleId) {
        if self.taken.insert(triangle.index(), ()).is_none() {
            let points = self
                .operands
                .target
                .triangle_vertices(triangle)
                .map(|vertex| self.point_for(vertex));
            let face = self.add_face(
                points,
                Origin {
                    side: Side::Target,
                    triangle,
                    reversed: false,
                },
            );
            self.faces[face as usize].intact = true;
            self.drawn.push((triangle, face));
        }
    }

    /// Draws in all of a point's triangles.
    pub(super) fn complete(&mut self, point: u32) {
        let Point {
            id: Some(vertex),
            complete: false,
            ..
        } = self.points[point as usize]
        else {
            return;
        };
        let mut triangles: Vec<_> = self.operands.target.triangles_at(vertex).collect();
        let middle = |triangle: &TriangleId| {
            self.operands
                .exact_triangle(Side::Target, *triangle)
                .into_iter()
                .sum()
        };
        triangles.sort_by(|a, b| super::operands::by_place(middle(a), middle(b)));
        triangles
            .into_iter()
            .for_each(|triangle| self.draw_in(triangle));
        self.points[point as usize].complete = true;
    }

    #[inline]
    pub(super) fn pair(&mut self, a: Option<u32>, b: Option<u32>) {
        for (own, other) in [(a, b), (b, a)] {
            if let Some(own) = own {
                self.corners[own as usize].twin = other.unwrap_or(NONE);
            }
        }
    }

    fn link(&mut self, corner: u32, point: u32) {
        let (own, at) = (
            &mut self.corners[corner as usize],
            &mut self.points[point as usize],
        );
        (own.point, own.link) = (point, std::mem::replace(&mut at.first, corner));
        at.degree += 1;
    }

    fn unlink(&mut self, corner: u32) {
        let Corner { point, link, .. } = self.corners[corner as usize];
        let before = self.corners_at(point).take_while(|&at| at != corner).last();
        match before {
            Some(before) => self.corners[before as usize].link = link,
            None => self.points[point as usize].first = link,
        }
        self.points[point as usize].degree -= 1;
        self.corners[corner as usize].point = NONE;
        self.faces[corner as usize / 3].intact = false;
    }

    pub(super) fn move_corner(&mut self, corner: u32, point: u32) {
        self.unlink(corner);
        self.link(corner, point);
        self.changed.push(corner / 3);
    }

    /// Leaves its neighbours' sides free.
    pub(super) fn remove_face(&mut self, face: u32) {
        for corner in face * 3..face * 3 + 3 {
            let twin = self
                .twin(corner)
                .filter(|&twin| self.twin(twin) == Some(corner));
            self.pair(twin, None);
            self.unlink(corner);
        }
    }

    #[inline]
    pub(super) fn is_alive(&self, face: u32) -> bool {
        self.point(face * 3) != NONE
    }
}
