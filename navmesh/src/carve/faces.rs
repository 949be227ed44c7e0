//! A tile's polygons while they are being split. Neighbours always share whole edges, so a corner
//! that is added to an edge is added on both sides of it.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::plan::{Line, Plan};
use super::relief::{self, Relief};
use crate::space::widen;
use crate::tile::{Edge, TileData, TileView};
use crate::triangulation::{NONE, turn};
use crate::{StoredError, Tile};

/// A face with more corners is split. The stored form holds 255.
const MOST_CORNERS: usize = 32;
/// In metres: how far a corner may lie outside an edge's line. A stored tile allows twice as much.
const DENT: f64 = 5e-5;

/// A vertex, and the face beyond the edge that leaves it.
type Corner = (u32, Edge);

/// One of the tile's polygons, which keeps its number, or a piece of one.
struct Face {
    /// Empty while they are those that the tile stores.
    corners: Vec<Corner>,
    polygon: u32,
    /// Another piece of the same polygon, or `NONE`.
    next: u32,
    door: Option<(u8, u16)>,
    /// Whether it has gained corners, and whether it is less than the whole polygon.
    is_reshaped: bool,
    is_piece: bool,
    is_removed: bool,
}

pub(super) struct Faces<'a> {
    pub(super) tile: TileView<'a>,
    pub(super) plan: &'a Plan,
    pub(super) is_changed: bool,
    all: Vec<Face>,
    /// The tile's, and then the new ones.
    vertices: Vec<[f32; 3]>,
}

impl<'a> Faces<'a> {
    pub(super) fn new(tile: TileView<'a>, plan: &'a Plan) -> Self {
        let whole = |polygon| Face {
            corners: Vec::new(),
            polygon,
            next: NONE,
            door: None,
            is_reshaped: false,
            is_piece: false,
            is_removed: false,
        };
        // Room for an obstacle or two.
        let mut all = Vec::with_capacity(tile.polygon_count() + 32);
        all.extend((0..tile.polygon_count() as u32).map(whole));
        let mut vertices = Vec::with_capacity(tile.vertices().len() + 64);
        vertices.extend_from_slice(tile.vertices());
        Self {
            tile,
            plan,
            is_changed: false,
            all,
            vertices,
        }
    }

    #[inline]
    fn point(&self, vertex: u32) -> DVec3 {
        self.plan.flatten(widen(self.vertices[vertex as usize]))
    }

    /// What is left of one of the tile's polygons.
    pub(super) fn pieces_of(&self, polygon: u32) -> impl Iterator<Item = u32> {
        let next = |&face: &u32| Some(self.all[face as usize].next).filter(|&next| next != NONE);
        std::iter::successors(Some(polygon), next)
            .filter(|&face| !self.all[face as usize].is_removed)
    }

    /// Adds a face's corners to `points`.
    pub(super) fn outline(&self, face: u32, points: &mut Vec<DVec3>) {
        match &self.all[face as usize].corners[..] {
            [] => points.extend(self.tile.polygon(face).vertices().map(|it| self.point(it))),
            corners => points.extend(corners.iter().map(|it| self.point(it.0))),
        }
    }

    /// The triangles of the whole polygon that a face is a piece of.
    pub(super) fn surface(&self, face: u32) -> impl Iterator<Item = [DVec3; 3]> {
        let polygon = self.tile.polygon(self.all[face as usize].polygon);
        (polygon.triangles()).map(|[a, b, c]| [self.point(a), self.point(b), self.point(c)])
    }

    fn corners(&mut self, face: u32) -> &mut Vec<Corner> {
        let corners = &mut self.all[face as usize].corners;
        if corners.is_empty() {
            let edges = self.tile.polygon(face).edges();
            corners.reserve(edges.len() + 4);
            corners.extend(edges.map(|([from, _], beyond)| (from, beyond)));
        }
        corners
    }

    /// The corner of `other` that starts the edge which `face` runs from `from` to `to`.
    fn twin(&mut self, other: u32, face: u32, [from, to]: [u32; 2]) -> Option<usize> {
        let corners = self.corners(other);
        (0..corners.len()).find(|&at| {
            corners[at] == (to, Edge::Polygon(face)) && corners[(at + 1) % corners.len()].0 == from
        })
    }

    fn add_vertex(&mut self, point: DVec3) -> u32 {
        self.vertices.push(self.plan.lift(point).as_vec3().into());
        self.vertices.len() as u32 - 1
    }

    /// Adds a corner after the one at `at`.
    fn split_edge(&mut self, face: u32, at: usize, point: DVec2) -> u32 {
        let vertex = self.add_vertex(point.extend(relief::height(self.surface(face), point)));
        let corners = self.corners(face);
        let ((from, beyond), (to, _)) = (corners[at], corners[(at + 1) % corners.len()]);
        corners.insert(at + 1, (vertex, beyond));
        if let Edge::Polygon(other) = beyond
            && let Some(twin) = self.twin(other, face, [from, to])
        {
            let other = &mut self.all[other as usize];
            other
                .corners
                .insert(twin + 1, (vertex, Edge::Polygon(face)));
            other.is_reshaped = true;
        }
        vertex
    }

    /// Gives the corners from `first` round to `last` to a new face.
    fn split(&mut self, face: u32, [first, last]: [usize; 2]) {
        let (fresh, old) = (self.all.len() as u32, &mut self.all[face as usize]);
        let count = (last + old.corners.len() - first) % old.corners.len();
        old.corners.rotate_left(first);
        let mut corners = Vec::with_capacity(count + 4);
        corners.extend_from_slice(&old.corners[..count]);
        corners.push((old.corners[count].0, Edge::Polygon(face)));
        old.corners.drain(1..count);
        old.corners[0].1 = Edge::Polygon(fresh);
        (old.is_reshaped, old.is_piece) = (true, true);
        let piece = Face {
            corners: Vec::new(),
            next: std::mem::replace(&mut old.next, fresh),
            ..*old
        };
        for pair in corners.windows(2) {
            if let [(from, Edge::Polygon(other)), (to, _)] = *pair
                && let Some(twin) = self.twin(other, face, [from, to])
            {
                self.all[other as usize].corners[twin].1 = Edge::Polygon(fresh);
            }
        }
        self.all.push(Face { corners, ..piece });
    }

    /// Gives what is in front of a line to a new face, if the line runs through this one. Returns
    /// whether this one is then behind the line.
    pub(super) fn split_off(&mut self, face: u32, line: Line, snap: f64) -> bool {
        let count = self.corners(face).len();
        let place = |faces: &Self, at: usize| {
            let corners = &faces.all[face as usize].corners;
            faces.point(corners[at % corners.len()].0).xy()
        };
        let (mut back, mut front) = ((-snap, None), (snap, None));
        for at in 0..count {
            match line.distance(place(self, at)) {
                distance if distance < back.0 => back = (distance, Some(at)),
                distance if distance > front.0 => front = (distance, Some(at)),
                _ => {}
            }
        }
        let Some((back, front)) = back.1.zip(front.1) else {
            return front.1.is_none();
        };
        let [back, front] = [back, front].map(|at| self.all[face as usize].corners[at].0);
        let position = |faces: &Self, vertex: u32| {
            let mut corners = faces.all[face as usize].corners.iter();
            corners.position(|corner| corner.0 == vertex).unwrap_or(0)
        };
        // From the furthest corner on each side, on to where the outline meets the line.
        let ends = [(back, -1.0), (front, 1.0)].map(|(start, side)| {
            let (mut at, count) = (position(self, start), self.all[face as usize].corners.len());
            while side * line.distance(place(self, at + 1)) > snap {
                at = (at + 1) % count;
            }
            let (from, to) = (place(self, at), place(self, at + 1));
            let (before, after) = (line.distance(from), line.distance(to));
            if after.abs() <= snap {
                self.all[face as usize].corners[(at + 1) % count].0
            } else {
                self.split_edge(face, at, from + (to - from) * (before / (before - after)))
            }
        });
        let ends = ends.map(|end| position(self, end));
        // They are one only in a polygon that uses a vertex twice.
        if ends[0] != ends[1] {
            self.split(face, ends);
        }
        true
    }

    /// Removes a face, or makes it part of a door.
    pub(super) fn cover(&mut self, face: u32, door: Option<(u8, u16)>) {
        let face = &mut self.all[face as usize];
        (face.door, face.is_removed) = (door, door.is_none());
        self.is_changed = true;
    }

    /// A corner on a straight edge may round to a dent, which a short edge beside it makes much of.
    /// This finds a diagonal from such a corner, or from any of a face that has too many.
    fn needed_diagonal(points: &[DVec3]) -> Option<[usize; 2]> {
        let (count, at) = (points.len(), |at: usize| points[at % points.len()].xy());
        let diagonal = |corner: usize| {
            let [before, here, after] = [corner + count - 1, corner, corner + 1].map(at);
            let room =
                |&other: &usize| turn(before, here, at(other)).min(turn(here, after, at(other)));
            let best = (corner + 2..corner + count - 1).max_by(|a, b| room(a).total_cmp(&room(b)));
            (best.filter(|best| room(best) > 0.0)).map(|best| [corner % count, best % count])
        };
        for edge in 0..count {
            let (from, to) = (at(edge), at(edge + 1));
            let least = -DENT * from.distance(to);
            if points
                .iter()
                .any(|point| turn(from, to, point.xy()) < least)
            {
                let bend = |corner: usize| {
                    let [before, here, after] = [corner + count - 1, corner, corner + 1].map(at);
                    turn(before, here, after) / (before.distance(here) * here.distance(after))
                };
                return diagonal((0..count).min_by(|&a, &b| bend(a).total_cmp(&bend(b)))?);
            }
        }
        (count > MOST_CORNERS).then(|| (count / 2..count).find_map(diagonal))?
    }

    fn mend(&mut self) {
        let (mut face, mut points) = (0, Vec::with_capacity(16));
        while let Some(own) = self.all.get(face as usize) {
            points.clear();
            if own.is_reshaped && !own.is_removed {
                self.outline(face, &mut points);
            }
            match Self::needed_diagonal(&points) {
                Some(ends) => self.split(face, ends),
                None => face += 1,
            }
        }
    }

    pub(super) fn into_tile(mut self) -> Result<Tile, StoredError> {
        self.mend();
        let (tile, mut count) = (self.tile, 0);
        let number = |face: &Face| {
            count += u32::from(!face.is_removed);
            if face.is_removed {
                Edge::Wall
            } else {
                Edge::Polygon(count - 1)
            }
        };
        let numbers: Vec<_> = self.all.iter().map(number).collect();
        let renumber = |(vertex, beyond): Corner| match beyond {
            Edge::Polygon(face) => (vertex, numbers[face as usize]),
            _ => (vertex, beyond),
        };
        let mut data = TileData::new(tile.id(), tile.origin(), tile.gravity(), tile.clearance());
        data.reserve_like(&tile);
        let mut relief = Relief::new();
        for face in self.all.iter().filter(|face| !face.is_removed) {
            let polygon = tile.polygon(face.polygon);
            let (area, flags) = face.door.unwrap_or((polygon.area, polygon.flags));
            let detail = if face.is_piece && !polygon.detail().is_empty() {
                let corners = face.corners.iter().map(|corner| corner.0);
                relief.cover(corners, polygon.detail(), self.plan, &mut self.vertices)
            } else {
                polygon.detail()
            };
            let detail = detail.iter().copied();
            if face.corners.is_empty() {
                let corners = polygon.edges().map(|([from, _], beyond)| (from, beyond));
                data.add_polygon(corners.map(renumber), detail, area, flags);
            } else {
                data.add_polygon(
                    face.corners.iter().copied().map(renumber),
                    detail,
                    area,
                    flags,
                );
            }
        }
        (data.vertices, data.links) = (self.vertices, tile.links().collect());
        data.to_tile()
    }
}
