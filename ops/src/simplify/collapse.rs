//! Making one collapse. A vertex always moves onto a neighbour, so the values that stay are the
//! input's own.

use super::ring::{Ring, Spoke};
use super::surface::{GONE, LINE, Surface};
use crate::corners::{next, previous};

impl Surface<'_> {
    pub(super) fn collapse(&mut self, vertex: u32, ring: &Ring, to: usize) {
        let Spoke {
            vertex: onto,
            step,
            error,
            ..
        } = ring.spokes[to];
        let fan = &ring.spokes[..ring.triangles];
        self.worst = self.worst.max(error.into());
        let moved = self.quadrics[vertex as usize].moved(step.as_vec3());
        self.quadrics[onto as usize].add(&moved);
        if !self.wedges.of_side.is_empty() {
            for ends in self.wedge_moves(ring, to) {
                self.wedges.merge(ends, step.as_vec3());
                for spoke in fan {
                    let wedge = &mut self.wedges.of_side[spoke.side as usize];
                    *wedge = if *wedge == ends[0] { ends[1] } else { *wedge };
                }
            }
        }
        fan.iter()
            .for_each(|spoke| self.sides[spoke.side as usize].vertex = onto);
        self.vertices[vertex as usize].first = GONE;
        let [before, after] = ring.flanks(to);
        let doomed = [
            before.map(|at| previous(fan[at].side)),
            after.map(|at| fan[at].side),
        ];
        // For each lost triangle, the half-edges across from its other two sides: one leaves its
        // tip, and one arrives there.
        let mut joined = [None; 2];
        for (side, joined) in doomed.into_iter().flatten().zip(&mut joined) {
            let [leaving, arriving] =
                [next(side), previous(side)].map(|at| self.sides[at as usize]);
            let line = (leaving.link | arriving.link) & LINE;
            for (own, other) in [(leaving, arriving), (arriving, leaving)] {
                if !own.is_border() {
                    self.sides[own.opposite() as usize].link = other.link | line;
                }
            }
            for at in [side, next(side), previous(side)] {
                self.sides[at as usize].vertex = GONE;
            }
            self.triangles -= 1;
            *joined = Some(if leaving.is_border() {
                [next(arriving.opposite()), arriving.opposite()]
            } else {
                [leaving.opposite(), next(leaving.opposite())]
            });
        }
        for side in joined.into_iter().flatten().flatten() {
            self.restart(side, ring.lines > 0);
        }
    }

    /// Mends the first half-edge of the vertex that a live half-edge leaves.
    #[inline]
    fn restart(&mut self, side: u32, near_border: bool) {
        let vertex = self.sides[side as usize].vertex as usize;
        let old = self.sides[self.vertices[vertex].first as usize];
        if old.vertex != GONE && !near_border {
            return;
        }
        let mut first = side;
        while (near_border || old.is_border()) && !self.sides[first as usize].is_border() {
            first = next(self.sides[first as usize].opposite());
            if first == side {
                break;
            }
        }
        self.vertices[vertex].first = first;
    }
}
