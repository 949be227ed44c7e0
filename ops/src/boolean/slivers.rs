//! Removes what the nudge alone gave a size: edges with no length, triangles with no width, and
//! sheets with no thickness.

use glam::DVec3;

use super::continuity::barycentric;
use super::operands::{Side, area_vector, width};
use super::patch::{Home, Patch};
use crate::corners::{next, previous};

/// Edits of one face, after which it is unfolded no more. Only flips that go round in a circle get near it.
const EDITS_PER_FACE: u8 = 64;
/// How much longer than a sliver is wide an edge may be, and still be collapsed to end such a circle.
const LAST_RESORT: f64 = 16.0;

impl Patch<'_> {
    /// Removes slivers and needless points from the faces that have changed.
    pub(super) fn clean(&mut self) {
        // Tidying takes away points that held a fold in place.
        for _ in 0..4 {
            let folds = self.remove_slivers();
            self.tidy();
            if folds.is_empty() {
                break;
            }
            self.changed = self.faces_round(&folds);
        }
    }

    /// Leaves in `changed` each face that it looked at, and returns the points at folds that stay.
    fn remove_slivers(&mut self) -> Vec<u32> {
        self.untangle();
        let mut edits = Vec::new();
        let (mut shortened, mut thinned, mut unfolded) = (0, 0, 0);
        // Each kind of edit waits until the simpler kinds are done.
        while unfolded < self.changed.len() {
            let (cursor, edit): (_, fn(&mut Self, u32) -> bool) = if shortened < self.changed.len()
            {
                (&mut shortened, Self::remove_short_edge)
            } else if thinned < self.changed.len() {
                (&mut thinned, Self::remove_if_thin)
            } else {
                (&mut unfolded, Self::unfold)
            };
            let face = self.changed[*cursor];
            *cursor += 1;
            edits.resize(self.faces.len(), 0);
            let count = &mut edits[face as usize];
            if *count == u8::MAX || !self.is_alive(face) {
                continue;
            }
            // A face that keeps being flipped may still lose its short edges, and its lack of width.
            let last_resort = self.operands.precision.sliver() * LAST_RESORT;
            let is_edited = if *count < EDITS_PER_FACE {
                edit(self, face)
            } else {
                self.remove_edge_under(face, last_resort) || self.remove_if_thin(face)
            };
            *count += u8::from(is_edited);
        }
        std::mem::take(&mut self.folds)
    }

    #[inline]
    fn length_squared(&self, corner: u32) -> f64 {
        self.position(corner)
            .distance_squared(self.position(next(corner)))
    }

    #[inline]
    fn is_thin(&self, corner: u32) -> bool {
        width(self.triangle(corner)) <= self.operands.precision.sliver()
    }

    fn remove_short_edge(&mut self, face: u32) -> bool {
        self.remove_edge_under(face, self.operands.precision.sliver())
    }

    fn remove_edge_under(&mut self, face: u32, length: f64) -> bool {
        let limit = length * length;
        let Some(corner) =
            (face * 3..face * 3 + 3).find(|&corner| self.length_squared(corner) <= limit)
        else {
            return false;
        };
        let ends = [self.point(corner), self.point(next(corner))];
        ends.into_iter().for_each(|end| self.complete(end));
        // The target's vertices keep their places, and then the tool's.
        let rank = |end: u32| match self.points[end as usize].home {
            Home::Vertex(side, _) => side as u8,
            Home::Within(..) => 2,
        };
        let gone = usize::from(rank(ends[0]) <= rank(ends[1]));
        for side in [Some(corner), self.twin(corner)].into_iter().flatten() {
            let outer = [next(side), previous(side)].map(|at| self.twin(at));
            self.changed
                .extend(outer.into_iter().flatten().map(|at| at / 3));
        }
        self.collapse(corner, ends[gone]);
        self.tangled.push(ends[1 - gone]);
        self.untangle();
        true
    }

    /// Whether a corner's face and its twin's lie back to back on the same three points.
    fn is_pillow(&self, corner: u32, twin: u32) -> bool {
        self.point(previous(corner)) == self.point(previous(twin))
    }

    fn remove_pillow(&mut self, corner: u32, twin: u32) {
        for (own, other) in [(corner, twin), (twin, corner)] {
            self.pair(self.twin(next(own)), self.twin(previous(other)));
        }
        self.tangled
            .extend([corner, twin, previous(corner)].map(|at| self.point(at)));
        self.remove_face(corner / 3);
        self.remove_face(twin / 3);
        self.untangle();
    }

    /// Flips the longest side, which hands the face's place to its neighbour.
    fn remove_if_thin(&mut self, face: u32) -> bool {
        if !self.is_thin(face * 3) {
            return false;
        }
        let corner = self.longest_side(face);
        match self.across(corner) {
            None => {
                let apex = self.point(previous(corner));
                self.complete(apex);
                let outer = [next(corner), previous(corner)].map(|at| self.twin(at));
                self.changed
                    .extend(outer.into_iter().flatten().map(|at| at / 3));
                self.remove_face(face);
                self.tangled.push(apex);
                self.untangle();
            }
            Some(twin) if self.is_pillow(corner, twin) => self.remove_pillow(corner, twin),
            // Flipping between two thin faces must shorten the edge, or it could go on for ever.
            Some(twin)
                if self.is_thin(twin)
                    && self.length_squared(self.longest_side(twin / 3))
                        > self.length_squared(twin) =>
            {
                self.changed.extend([twin / 3, face]);
            }
            Some(twin) => self.force_flip(corner, twin, [self.origin(twin); 2]),
        }
        true
    }

    fn longest_side(&self, face: u32) -> u32 {
        let longer = |a, b| {
            if self.length_squared(b) > self.length_squared(a) {
                b
            } else {
                a
            }
        };
        longer(longer(face * 3, face * 3 + 1), face * 3 + 2)
    }

    /// Where a neighbour is folded flat onto the face, cancels some of what they share.
    fn unfold(&mut self, face: u32) -> bool {
        let (normal, sliver) = (
            area_vector(self.triangle(face * 3)),
            self.operands.precision.sliver(),
        );
        for corner in face * 3..face * 3 + 3 {
            let Some(twin) = self.across(corner) else {
                continue;
            };
            let ([a, b, c], other) = (self.triangle(corner), area_vector(self.triangle(twin)));
            if normal.dot(other) >= 0.0 {
                continue;
            }
            let d = self.position(previous(twin));
            if normal.dot(d - a).abs() > sliver * normal.length().max(other.length())
                || self.is_as_modelled(corner, normal) && self.is_as_modelled(twin, other)
            {
                continue;
            }
            if self.is_pillow(corner, twin) {
                self.remove_pillow(corner, twin);
                return true;
            }
            let turned = [[a, d, c], [b, c, d]].map(area_vector);
            let gain = normal.length() + other.length() - turned[0].length() - turned[1].length();
            // Where the other diagonal is there already, the flip pinches off a part of the sheet.
            let pinches = self.are_joined(self.point(previous(corner)), self.point(previous(twin)));
            if gain > sliver * a.distance(b) * if pinches { -1.0 } else { 1.0 } {
                let origins = turned
                    .map(|new| self.origin(if new.dot(normal) > 0.0 { corner } else { twin }));
                self.force_flip(corner, twin, origins);
                return true;
            }
            self.folds
                .extend([corner, twin, previous(corner)].map(|at| self.point(at)));
        }
        false
    }

    /// Whether a face lies on its triangle of the target, the right way up. Two of those may be a two-sided sheet.
    fn is_as_modelled(&self, corner: u32, normal: DVec3) -> bool {
        let origin = self.origin(corner);
        let source = self.operands.exact_triangle(origin.side, origin.triangle);
        origin.side == Side::Target
            && area_vector(source).dot(normal) > 0.0
            && self
                .triangle(corner)
                .iter()
                .all(|&point| barycentric(source, point).min_element() > -1e-6)
    }
}
