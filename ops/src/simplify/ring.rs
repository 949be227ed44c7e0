//! The neighbours of one vertex, gathered once for all that is asked about it.

use glam::DVec3;

use super::surface::{GONE, Surface};
use crate::corners::{next, previous};

/// A vertex with more neighbours waits until collapses among those have lowered the number.
const MAX_VALENCE: usize = 48;
const USUAL_VALENCE: usize = 6;
/// The most vertices that [`Surface::warm`] takes.
pub(super) const WARM_BATCH: usize = 32;

/// One neighbour of the vertex in hand.
#[derive(Clone, Copy)]
pub(super) struct Spoke {
    pub(super) vertex: u32,
    /// The half-edge to it; `GONE` for the last of an open fan.
    pub(super) side: u32,
    pub(super) is_line: bool,
    /// From the vertex in hand, in the surface's scale.
    pub(super) step: DVec3,
    /// The squared error of moving there; infinite if that is not allowed.
    pub(super) error: f32,
    pub(super) cost: f32,
}

/// The neighbours of a vertex, counter-clockwise.
#[derive(Default)]
pub(super) struct Ring {
    pub(super) spokes: Vec<Spoke>,
    /// One fewer than the spokes if the fan is open.
    pub(super) triangles: usize,
    pub(super) lines: usize,
}

impl Ring {
    #[inline]
    pub(super) fn after(&self, at: usize) -> usize {
        if at + 1 == self.spokes.len() {
            0
        } else {
            at + 1
        }
    }

    /// The triangles before and after a spoke, each named by its own first spoke.
    #[inline]
    pub(super) fn flanks(&self, at: usize) -> [Option<usize>; 2] {
        let before = if at == 0 {
            self.spokes.len() - 1
        } else {
            at - 1
        };
        [
            (before < self.triangles).then_some(before),
            (at < self.triangles).then_some(at),
        ]
    }

    #[inline]
    pub(super) fn cheapest(&self) -> (usize, f32) {
        let costs = self.spokes.iter().map(|spoke| spoke.cost).enumerate();
        costs.fold(
            (0, f32::INFINITY),
            |best, one| if one.1 < best.1 { one } else { best },
        )
    }
}

impl Surface<'_> {
    /// Brings most of these vertices' rings into the cache. One walk waits for each step in turn, but
    /// walks that take their steps together wait only once.
    pub(super) fn warm(&self, vertices: &[u32]) {
        let (mut walks, mut touched) = ([GONE; WARM_BATCH], 0);
        for (side, &vertex) in walks.iter_mut().zip(vertices) {
            *side = self.vertices[vertex as usize].first;
            touched ^= self.quadrics[vertex as usize].weight.to_bits();
        }
        for _ in 0..USUAL_VALENCE {
            for side in walks.iter_mut().filter(|it| **it != GONE) {
                let arriving = self.sides[previous(*side) as usize];
                touched ^= self.vertices[arriving.vertex as usize].first;
                *side = if arriving.is_border() {
                    GONE
                } else {
                    arriving.opposite()
                };
            }
        }
        std::hint::black_box(touched);
    }

    #[inline]
    pub(super) fn gather(&self, vertex: u32, ring: &mut Ring) {
        let centre = self.vertices[vertex as usize].position;
        let spoke = |vertex: u32, side, is_line| Spoke {
            vertex,
            side,
            is_line,
            step: (self.vertices[vertex as usize].position - centre) * self.scale,
            error: f32::INFINITY,
            cost: f32::INFINITY,
        };
        ring.spokes.clear();
        ring.lines = 0;
        for side in self.fan(vertex) {
            if ring.spokes.len() == MAX_VALENCE {
                return ring.spokes.clear();
            }
            let is_line = self.sides[side as usize].is_line();
            ring.lines += usize::from(is_line);
            ring.spokes
                .push(spoke(self.sides[next(side) as usize].vertex, side, is_line));
        }
        ring.triangles = ring.spokes.len();
        if ring.lines > 0 && self.sides[ring.spokes[0].side as usize].is_border() {
            let last = previous(ring.spokes[ring.triangles - 1].side);
            ring.spokes
                .push(spoke(self.sides[last as usize].vertex, GONE, true));
            ring.lines += 1;
        }
    }

    /// Each wedge of the vertex in hand, and the neighbour's wedge that it would join.
    #[inline]
    pub(super) fn wedge_moves(
        &self,
        ring: &Ring,
        to: usize,
    ) -> impl Iterator<Item = [u32; 2]> + use<> {
        let [before, after] = ring.flanks(to);
        let ends = |flank: usize, onward: fn(u32) -> u32| {
            let side = ring.spokes[flank].side;
            [
                self.wedges.of_side[side as usize],
                self.wedges.of_side[onward(side) as usize],
            ]
        };
        let before = before
            .filter(|_| ring.lines > 0)
            .map(|flank| ends(flank, previous));
        before
            .into_iter()
            .chain(after.map(|flank| ends(flank, next)))
    }
}
