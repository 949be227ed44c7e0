//! Triangulates one polygon of rounded points, by clipping ears.
//!
//! An outline of n corners always gives n - 2 triangles with its winding, even if it crosses itself.

use std::collections::VecDeque;

use glam::{DVec2, DVec3};

use super::ring::Ring;
use crate::Error;

/// The sine of the least turn that counts as a corner. Below it, an ear would be a needless sliver.
const LEAST_TURN: f64 = 1e-9;
/// Tree nodes that may be visited for each corner. Real outlines need a few dozen.
const WORK_PER_CORNER: usize = 5_000;

/// How near to a line a point may be, and still count as on it.
#[derive(Clone, Copy, Default)]
struct Tolerance {
    /// As a share of the line's length.
    turn: f64,
    distance: f64,
}

/// What passes for an ear. Only a degenerate or self-crossing outline gets past `Strict`.
#[derive(Clone, Copy, PartialEq)]
enum Standard {
    Strict,
    MayTouch,
    Convex,
    Anything,
}

#[derive(Clone, Copy, Default)]
struct CornerState {
    /// Tells the corner's latest entry in the queue from older ones.
    ticket: u32,
    /// Only a corner that is not convex can spoil an ear.
    blocks: bool,
    clipped: bool,
}

/// Cuts polygons into triangles. It keeps its memory from one to the next.
#[derive(Default)]
pub struct Triangulator {
    tolerance: Tolerance,
    ring: Ring,
    corners: Vec<CornerState>,
    /// The corners that block, as an implicit k-d tree.
    blockers: Vec<u32>,
    extent: [DVec2; 2],
    queue: VecDeque<(u32, u32)>,
}

impl Triangulator {
    /// Emits triangles as indices into a counter-clockwise `outline` in the plane, which may run
    /// along slits to holes. Points within `tolerance` of each other, or of a side, touch it. Fewer
    /// than three corners give no triangle.
    ///
    /// # Errors
    /// If the outline is too tangled to triangulate in bounded time.
    pub(super) fn triangulate_outline(
        &mut self,
        outline: &[[f64; 2]],
        tolerance: f64,
        emit: impl FnMut([u32; 3]),
    ) -> Result<(), Error> {
        if outline.len() < 3 {
            return Ok(());
        }
        self.tolerance = Tolerance {
            turn: 0.0,
            distance: tolerance,
        };
        self.load(outline.len(), |at| {
            DVec2::from(outline[at]) - DVec2::from(outline[0])
        });
        self.clip_ears(emit)
    }

    /// Emits triangles as indices into `outline`, a face in space. Panics unless that has at least
    /// three indices into `positions`.
    ///
    /// # Errors
    /// If the outline is too tangled to triangulate in bounded time.
    pub fn triangulate_face(
        &mut self,
        positions: &[[f64; 3]],
        outline: &[u32],
        mut emit: impl FnMut([u32; 3]),
    ) -> Result<(), Error> {
        let point = |corner: usize| DVec3::from(positions[outline[corner] as usize]);
        match outline.len() {
            3 => emit([0, 1, 2]),
            4 => split_quad([0, 1, 2, 3].map(point))
                .into_iter()
                .for_each(emit),
            count => {
                self.project(count, point);
                self.clip_ears(emit)?;
            }
        }
        Ok(())
    }

    /// Flattens the outline along its dominant axis, so that it winds counter-clockwise.
    fn project(&mut self, count: usize, point: impl Fn(usize) -> DVec3) {
        let relative = |corner| point(corner) - point(0);
        let normal: DVec3 = (2..count)
            .map(|corner| relative(corner - 1).cross(relative(corner)))
            .sum();
        let axis = normal.abs().max_position();
        let (u, v) = if normal[axis] < 0.0 {
            (axis + 2, axis + 1)
        } else {
            (axis + 1, axis + 2)
        };
        self.tolerance = Tolerance {
            turn: LEAST_TURN,
            distance: 0.0,
        };
        self.load(count, |at| {
            DVec2::new(relative(at)[u % 3], relative(at)[v % 3])
        });
    }

    fn load(&mut self, count: usize, point: impl Fn(usize) -> DVec2) {
        self.ring.load(count, point);
        self.corners.clear();
        self.corners.resize(count, CornerState::default());
        self.blockers.clear();
        self.extent = [DVec2::ZERO; 2];
        for at in 0..count {
            let ear = self.ring.ear_points(at as u32);
            self.extent = [self.extent[0].min(ear[1]), self.extent[1].max(ear[1])];
            if !self.tolerance.is_convex(ear) {
                self.corners[at].blocks = true;
                self.blockers.push(at as u32);
            }
        }
        build_tree(&mut self.blockers, &self.ring, 0);
    }

    fn clip_ears(&mut self, mut emit: impl FnMut([u32; 3])) -> Result<(), Error> {
        let count = self.corners.len();
        let (mut left, mut work) = (count, 0);
        for standard in [
            Standard::Strict,
            Standard::MayTouch,
            Standard::Convex,
            Standard::Anything,
        ] {
            self.queue.clear();
            self.queue.extend(
                (0..)
                    .zip(&self.corners)
                    .map(|(at, corner)| (at, corner.ticket)),
            );
            while let Some((at, ticket)) = self.queue.pop_front() {
                let corner = self.corners[at as usize];
                if work > count * WORK_PER_CORNER {
                    return Err(Error::too_large(format!(
                        "a face of {count} corners is too tangled to triangulate; split it"
                    )));
                }
                if corner.clipped
                    || corner.ticket != ticket
                    || !(left == 3 || self.is_ear(at, standard, &mut work))
                {
                    continue;
                }
                emit(self.ring.ear(at));
                if left == 3 {
                    return Ok(());
                }
                left -= 1;
                self.clip(at);
            }
        }
        Ok(())
    }

    /// The two neighbours go to the back of the queue, which keeps ears small.
    fn clip(&mut self, at: u32) {
        self.corners[at as usize].clipped = true;
        for neighbour in self.ring.clip(at) {
            let convex = self.tolerance.is_convex(self.ring.ear_points(neighbour));
            let corner = &mut self.corners[neighbour as usize];
            corner.blocks = !convex;
            corner.ticket += 1;
            self.queue.push_back((neighbour, corner.ticket));
        }
    }

    fn is_ear(&self, at: u32, standard: Standard, work: &mut usize) -> bool {
        let ear @ [a, b, c] = self.ring.ear_points(at);
        // A doubled corner, or the end of a slit, covers nothing and would only confuse its neighbours.
        let same = |p, q| self.tolerance.is_same(p, q);
        if same(a, b) || same(b, c) || same(a, c) {
            return true;
        }
        let turn = (b - a).perp_dot(c - b);
        let mut is_empty = |shrink| {
            !self.is_blocked(
                &Probe::new(ear, self.tolerance, shrink),
                &self.blockers,
                self.extent,
                0,
                work,
            )
        };
        match standard {
            Standard::Strict => self.tolerance.is_convex(ear) && is_empty(-1.0),
            Standard::MayTouch => turn >= 0.0 && is_empty(1.0),
            Standard::Convex => turn >= 0.0,
            Standard::Anything => true,
        }
    }

    fn is_blocked(
        &self,
        probe: &Probe,
        tree: &[u32],
        [low, high]: [DVec2; 2],
        axis: usize,
        work: &mut usize,
    ) -> bool {
        if tree.is_empty() || !probe.may_reach(low, high) {
            return false;
        }
        *work += 1;
        let middle = tree.len() / 2;
        let point = self.ring.point(tree[middle]);
        let CornerState {
            blocks, clipped, ..
        } = self.corners[tree[middle] as usize];
        if blocks
            && !clipped
            && probe.may_reach(point, point)
            && probe.is_spoilt_by(self.ring.ear_points(tree[middle]))
        {
            return true;
        }
        let (mut below, mut above) = ([low, high], [low, high]);
        (below[1][axis], above[0][axis]) = (point[axis], point[axis]);
        self.is_blocked(probe, &tree[..middle], below, 1 - axis, work)
            || self.is_blocked(probe, &tree[middle + 1..], above, 1 - axis, work)
    }
}

/// An ear, slightly grown or shrunk, to test against points and boxes.
struct Probe {
    ear: [DVec2; 3],
    extent: [DVec2; 2],
    tolerance: Tolerance,
    /// How far inside each side a point must be, times the side's length.
    margins: [f64; 3],
}

impl Probe {
    fn new(ear @ [a, b, c]: [DVec2; 3], tolerance: Tolerance, shrink: f64) -> Self {
        Self {
            ear,
            extent: [
                a.min(b).min(c) - tolerance.distance,
                a.max(b).max(c) + tolerance.distance,
            ],
            tolerance,
            margins: [b - a, c - b, a - c].map(|side| shrink * tolerance.margin(side)),
        }
    }

    /// For the middle of three corners, which lies in the ear. If it repeats one of the ear's own,
    /// as the other side of a slit does, it only matters when one of its sides runs into the ear.
    fn is_spoilt_by(&self, [before, point, after]: [DVec2; 3]) -> bool {
        let Some(at) = (0..3).find(|&at| self.tolerance.is_same(self.ear[at], point)) else {
            return true;
        };
        let [own, next, previous] = [0, 1, 2].map(|step| self.ear[(at + step) % 3]);
        let enters = |end| {
            self.tolerance.is_convex([own, next, end])
                && self.tolerance.is_convex([previous, own, end])
        };
        enters(before) || enters(after)
    }

    fn may_reach(&self, low: DVec2, high: DVec2) -> bool {
        let inside_edge = |from: DVec2, to: DVec2, margin: f64| {
            let inward = (to - from).perp();
            let deepest = DVec2::select(inward.cmpgt(DVec2::ZERO), high, low);
            inward.dot(deepest - from) >= margin
        };
        let [a, b, c] = self.ear;
        low.cmple(self.extent[1]).all()
            && high.cmpge(self.extent[0]).all()
            && inside_edge(c, a, self.margins[2])
            && inside_edge(a, b, self.margins[0])
            && inside_edge(b, c, self.margins[1])
    }
}

impl Tolerance {
    fn is_convex(self, [a, b, c]: [DVec2; 3]) -> bool {
        let (first, second) = (a.distance(b), b.distance(c));
        (b - a).perp_dot(c - b) > self.turn * first * second + self.distance * first.max(second)
    }

    fn is_same(self, a: DVec2, b: DVec2) -> bool {
        (a - b).abs().max_element() <= self.distance
    }

    fn margin(self, side: DVec2) -> f64 {
        self.turn * side.length_squared() + self.distance * side.length()
    }
}

fn build_tree(tree: &mut [u32], ring: &Ring, axis: usize) {
    if tree.len() > 1 {
        let along = |&at: &u32| ring.point(at)[axis];
        let (below, _, above) =
            tree.select_nth_unstable_by(tree.len() / 2, |a, b| along(a).total_cmp(&along(b)));
        build_tree(below, ring, 1 - axis);
        build_tree(above, ring, 1 - axis);
    }
}

/// Cuts from the first corner, as other tools do, unless that folds the quad or leaves a sliver.
fn split_quad([a, b, c, d]: [DVec3; 4]) -> [[u32; 3]; 2] {
    let lies_flat = |a: DVec3, b: DVec3, c: DVec3, d: DVec3| {
        let (first, second) = ((b - a).cross(c - a), (c - a).cross(d - a));
        first.dot(second) > LEAST_TURN * (first + second).length_squared()
    };
    if lies_flat(a, b, c, d) || !lies_flat(b, c, d, a) {
        [[0, 1, 2], [0, 2, 3]]
    } else {
        [[1, 2, 3], [1, 3, 0]]
    }
}
