//! Keeps cuts from piling up detail: removes the new points that add nothing to shape or values,
//! and flips the edges within flat faces until they are Delaunay.

use super::continuity::Continuity;
use super::operands::{area_vector, is_flat, width};
use super::patch::{Home, Patch};
use crate::corners::{next, previous};

/// Scratch space for one point.
#[derive(Default)]
struct Star {
    fan: Vec<u32>,
    /// Half-edges at the point, with the neighbour that each leads to.
    creases: Vec<(u32, u32)>,
}

impl Patch<'_> {
    pub(super) fn tidy(&mut self) {
        let (mut continuity, mut star) = (Continuity::new(self.operands), Star::default());
        for point in 0..self.points.len() as u32 {
            if matches!(self.points[point as usize].home, Home::Within(..)) {
                while self.is_stuck(point, &mut continuity, &mut star)
                    && self.shed_edge(&star.fan, &mut continuity)
                {}
            }
        }
        self.flip_to_delaunay(&mut continuity);
    }

    /// Flips one edge away from a fan's point, if any can be.
    fn shed_edge(&mut self, fan: &[u32], continuity: &mut Continuity) -> bool {
        let found = fan.iter().find_map(|&corner| {
            let twin = self.twin(corner)?;
            self.can_flip(corner, twin, continuity)
                .then_some((corner, twin))
        });
        found
            .inspect(|&(corner, twin)| self.flip(corner, twin))
            .is_some()
    }

    /// Whether a flip would change neither shape nor values.
    fn can_flip(&self, corner: u32, twin: u32, continuity: &mut Continuity) -> bool {
        let (old @ [a, b, c], d) = (self.triangle(corner), self.position(previous(twin)));
        let is_sound = |new| {
            area_vector(new).dot(area_vector(old)) > 0.0
                && width(new) > self.operands.precision.sliver()
        };
        is_sound([a, d, c])
            && is_sound([b, c, d])
            && self.is_smooth(corner, continuity)
            && !self.are_joined(self.point(previous(corner)), self.point(previous(twin)))
    }

    /// Whether nothing changes across an edge: not the plane, and not the run of any layer.
    fn is_smooth(&self, corner: u32, continuity: &mut Continuity) -> bool {
        self.twin(corner).is_some_and(|twin| {
            let ([a, b, c], d) = (self.triangle(corner), self.position(previous(twin)));
            let (own, other) = (area_vector([a, b, c]), area_vector([b, a, d]));
            own.dot(other) > 0.0
                && is_flat([a, b, c, d], self.operands.precision.flat())
                && continuity.holds(self.origin(corner), self.origin(twin))
        })
    }

    /// Removes a point inside a flat face or on a straight crease. True if it should go but cannot.
    fn is_stuck(
        &mut self,
        point: u32,
        continuity: &mut Continuity,
        Star { fan, creases }: &mut Star,
    ) -> bool {
        let Some(first) = self.corners_at(point).next() else {
            return false;
        };
        fan.clear();
        fan.extend(self.fan(first));
        creases.clear();
        let spoke = |&corner: &u32| (corner, self.point(next(corner)));
        creases.extend(
            fan.iter()
                .filter(|&&corner| !self.is_smooth(corner, continuity))
                .map(spoke),
        );
        let arriving = previous(fan[fan.len() - 1]);
        if self.twin(arriving).is_none() {
            creases.push((arriving, self.point(arriving)));
        }
        let at = |point: u32| self.points[point as usize].position;
        match creases[..] {
            [] => creases.extend(fan.iter().map(spoke)),
            [(_, a), (_, b)]
                if width([at(a), at(point), at(b)]) <= self.operands.precision.flat()
                    && (at(a) - at(point)).dot(at(b) - at(point)) < 0.0 => {}
            _ => return false,
        }
        let divide = (creases.len() == 2).then(|| [creases[0].0, creases[1].0]);
        let distance = |&(_, neighbor): &(u32, u32)| at(neighbor).distance_squared(at(point));
        creases.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        let Some(&(edge, neighbor)) = creases
            .iter()
            .find(|&&(_, neighbor)| self.can_merge(fan, neighbor))
        else {
            return true;
        };
        // Each side of a crease takes the values that the neighbour has on that side.
        let at_neighbor = |side: u32| {
            if self.point(side) == neighbor {
                side
            } else {
                next(side)
            }
        };
        let sides = [edge, self.twin(edge).unwrap_or(edge)]
            .map(|side| self.corners[at_neighbor(side) as usize].origin);
        let (start, mut origin) = (
            fan.iter().position(|&corner| corner == edge).unwrap_or(0),
            sides[0],
        );
        for step in 0..fan.len() {
            let corner = fan[(start + step) % fan.len()];
            if step > 0 && divide.is_some_and(|divide| divide.contains(&corner)) {
                origin = sides[1];
            }
            self.corners[corner as usize].origin = origin;
        }
        self.collapse(edge, point);
        false
    }

    /// Whether moving a fan's point to a neighbour keeps the shape, and doubles no edge.
    fn can_merge(&self, fan: &[u32], neighbor: u32) -> bool {
        let (place, precision) = (
            self.points[neighbor as usize].position,
            self.operands.precision,
        );
        let rim = |corner: u32| [self.point(next(corner)), self.point(previous(corner))];
        let is_beside = |point| {
            fan.iter()
                .any(|&corner| rim(corner) == [point, neighbor] || rim(corner) == [neighbor, point])
        };
        let mut moved = fan
            .iter()
            .filter(|&&corner| !rim(corner).contains(&neighbor))
            .peekable();
        moved.peek().is_some()
            && moved.all(|&corner| {
                let old @ [point, b, c] = self.triangle(corner);
                let (before, after) = (area_vector(old), area_vector([place, b, c]));
                before.dot(after) > 0.0
                    && width([place, b, c]) > precision.sliver()
                    && is_flat([point, b, c, place], 2.0 * precision.flat())
                    && rim(corner)
                        .into_iter()
                        .all(|end| is_beside(end) || !self.are_joined(end, neighbor))
            })
    }

    fn flip_to_delaunay(&mut self, continuity: &mut Continuity) {
        self.changed.sort_unstable();
        self.changed.dedup();
        // Lawson's flips end after at most a quadratic number; this guards against rounding.
        let mut budget = (self.changed.len() + 64) * 256;
        while let Some(face) = self.changed.pop() {
            for corner in face * 3..face * 3 + 3 {
                if budget > 0
                    && self.is_alive(face)
                    && let Some(twin) = self.across(corner)
                    && self.flip_improves(corner, twin)
                    && self.can_flip(corner, twin, continuity)
                {
                    self.flip(corner, twin);
                    budget -= 1;
                    break;
                }
            }
        }
    }

    /// Whether the two angles that face an edge make clearly more than half a turn.
    fn flip_improves(&self, corner: u32, twin: u32) -> bool {
        let ([a, b, c], d) = (self.triangle(corner), self.position(previous(twin)));
        let cosines = [(a - c).dot(b - c), (a - d).dot(b - d)];
        if cosines[0] >= 0.0 && cosines[1] >= 0.0 {
            return false;
        }
        let sines = [
            area_vector([a, b, c]).length(),
            area_vector([b, a, d]).length(),
        ];
        let terms = [cosines[0] * sines[1], cosines[1] * sines[0]];
        terms[0] + terms[1] < -1e-6 * (terms[0].abs() + terms[1].abs() + sines[0] * sines[1])
    }
}
