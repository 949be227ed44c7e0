//! Edits of a patch that always succeed. Where one makes the surface touch itself, `untangle`
//! doubles the points there.

use super::patch::{Origin, Patch};
use crate::corners::{next, previous};

/// The half-edges that leave a point for a neighbour, and arrive from it.
type Spoke = (u32, Option<u32>, Option<u32>);

impl Patch<'_> {
    /// Turns an inner edge. The corner then runs from the same point to the twin's apex.
    pub(super) fn flip(&mut self, corner: u32, twin: u32) {
        let sides = [(corner, twin), (twin, corner)];
        let outer = sides.map(|(_, other)| self.twin(next(other)));
        for ((own, other), outer) in sides.into_iter().zip(outer) {
            let apex = self.corners[previous(other) as usize];
            self.move_corner(next(own), apex.point);
            self.corners[next(own) as usize].origin = apex.origin;
            self.pair(Some(own), outer);
        }
        self.pair(Some(next(corner)), Some(next(twin)));
    }

    /// Flips an edge whatever lies round it, and gives the two faces these origins.
    pub(super) fn force_flip(&mut self, corner: u32, twin: u32, origins: [Origin; 2]) {
        let apexes = [corner, twin].map(|side| self.point(previous(side)));
        if self.are_joined(apexes[0], apexes[1]) {
            // Before the flip, so that the new edge is not taken for the old one.
            self.complete(apexes[0]);
            self.tangled.push(apexes[0]);
        }
        self.flip(corner, twin);
        for (face, origin) in [corner, twin]
            .map(|side| side as usize / 3)
            .into_iter()
            .zip(origins)
        {
            self.faces[face].origin = origin;
            self.corners[face * 3..][..3]
                .iter_mut()
                .for_each(|corner| corner.origin = origin);
        }
        self.untangle();
    }

    /// Merges the end `gone` of an edge into the other. All of its triangles must be in the patch.
    pub(super) fn collapse(&mut self, corner: u32, gone: u32) {
        let kept = self.point(corner) ^ self.point(next(corner)) ^ gone;
        for side in [Some(corner), self.twin(corner)].into_iter().flatten() {
            self.pair(self.twin(next(side)), self.twin(previous(side)));
            self.remove_face(side / 3);
        }
        loop {
            let Some(moved) = self.corners_at(gone).next() else {
                break;
            };
            self.move_corner(moved, kept);
        }
    }

    /// Gives every tangled point one fan, and one edge to each neighbour.
    pub(super) fn untangle(&mut self) {
        while let Some(point) = self.tangled.pop() {
            self.complete(point);
            if self.remove_loop(point) {
                continue;
            }
            self.split_fans(point);
            let Some(
                [
                    (neighbor, leaving, arriving),
                    (_, other_leaving, other_arriving),
                ],
            ) = self.double_edge(point)
            else {
                continue;
            };
            self.complete(neighbor);
            // Crossing the two edges over cuts the surface along them, and closes both cuts.
            if !self.split_fans(neighbor) {
                self.pair(leaving, other_arriving);
                self.pair(other_leaving, arriving);
                let sides = [leaving, arriving, other_leaving, other_arriving];
                self.changed
                    .extend(sides.into_iter().flatten().map(|side| side / 3));
                self.split_fans(neighbor);
            }
            self.tangled.extend([neighbor, point]);
        }
    }

    /// Removes a face with a side from the point to itself, which tangled outlines can give.
    fn remove_loop(&mut self, point: u32) -> bool {
        let Some(side) = self
            .corners_at(point)
            .find(|&at| self.point(next(at)) == point)
        else {
            return false;
        };
        self.pair(self.twin(next(side)), self.twin(previous(side)));
        self.tangled.extend([self.point(previous(side)), point]);
        self.remove_face(side / 3);
        true
    }

    /// Returns whether there were several.
    fn split_fans(&mut self, point: u32) -> bool {
        let mut split = false;
        loop {
            let own = self.points[point as usize];
            let Some(first) = self
                .corners_at(point)
                .next()
                .filter(|&first| self.fan(first).count() < own.degree as usize)
            else {
                return split;
            };
            let (fan, copy): (Vec<u32>, _) = (
                self.fan(first).collect(),
                self.add_point(own.position, own.home),
            );
            fan.into_iter()
                .for_each(|corner| self.move_corner(corner, copy));
            self.tangled.push(copy);
            split = true;
        }
    }

    fn double_edge(&self, point: u32) -> Option<[Spoke; 2]> {
        let mut spokes: Vec<Spoke> = Vec::new();
        for corner in self.corners_at(point) {
            spokes.push((self.point(next(corner)), Some(corner), self.twin(corner)));
            if self.twin(previous(corner)).is_none() {
                spokes.push((self.point(previous(corner)), None, Some(previous(corner))));
            }
        }
        spokes.sort_unstable();
        spokes.array_windows().find(|[a, b]| a.0 == b.0).copied()
    }
}
