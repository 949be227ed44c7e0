//! Choosing, checking and making collapses. A vertex always moves onto a neighbour, so the values
//! that stay are the input's own.

use glam::{DVec3, Vec3};

use super::attributes::uv_area;
use super::surface::{Freedom, GONE, LINE, Surface, next, previous};
use crate::VertexId;

/// A vertex with more neighbours waits until collapses among those have lowered the number.
const MAX_VALENCE: usize = 48;
/// Where errors tie, as on a plane, short edges go first, which keeps triangles even.
const LENGTH_COST: f32 = 1e-5;
/// What rounding can add to a squared error, as a share of the squared step.
const ROUNDING: f32 = 5e-7;
/// The cosine of the most that one collapse may turn a triangle.
const LEAST_COSINE: f64 = 0.2;
/// The same between a triangle and the input at its corners, and between terrain and its up axis.
const LEAST_INPUT_COSINE: f64 = 0.4;
const LEAST_UP_COSINE: f64 = 0.01;
/// In place of a cost: the vertex's surroundings have changed.
const STALE: f32 = -1.0;
/// The same, and it has taken in another vertex, so it rests until the next pass.
const RESTING: f32 = f32::MAX;

/// Which way a triangle faces.
struct Facing {
    normal: DVec3,
    square: f64,
    is_flat: bool,
}

impl Facing {
    #[inline]
    fn of(a: DVec3, b: DVec3) -> Self {
        let normal = a.cross(b);
        let square = normal.length_squared();
        Self {
            normal,
            square,
            is_flat: square <= 1e-12 * a.length_squared() * b.length_squared(),
        }
    }

    #[inline]
    fn is_within(&self, toward: DVec3, cosine: f64) -> bool {
        let along = self.normal.dot(toward);
        along * along.abs() >= cosine * cosine * self.square * toward.length_squared()
    }

    /// Grows with the cosine.
    fn lean(&self, toward: DVec3) -> f64 {
        self.normal.dot(toward) / self.square.sqrt()
    }
}

/// One neighbour of the vertex in hand.
#[derive(Clone, Copy)]
struct Spoke {
    vertex: u32,
    /// The half-edge to it; `GONE` for the last of an open fan.
    side: u32,
    is_line: bool,
    /// From the vertex in hand, in the surface's scale.
    step: DVec3,
    /// The squared error of moving there; infinite if that is not allowed.
    error: f32,
    cost: f32,
}

/// The neighbours of a vertex, counter-clockwise.
#[derive(Default)]
struct Ring {
    spokes: Vec<Spoke>,
    /// One fewer than the spokes if the fan is open.
    triangles: usize,
    lines: usize,
}

impl Ring {
    #[inline]
    fn after(&self, at: usize) -> usize {
        if at + 1 == self.spokes.len() {
            0
        } else {
            at + 1
        }
    }

    /// The triangles before and after a spoke, each named by its own first spoke.
    #[inline]
    fn flanks(&self, at: usize) -> [Option<usize>; 2] {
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
    fn cheapest(&self) -> (usize, f32) {
        let costs = self.spokes.iter().map(|spoke| spoke.cost).enumerate();
        costs.fold(
            (0, f32::INFINITY),
            |best, one| if one.1 < best.1 { one } else { best },
        )
    }
}

impl Surface<'_> {
    /// Collapses until `target` triangles are left, or no collapse within the squared `limit` is.
    pub(super) fn reduce(&mut self, target: usize, limit: f64) {
        let is_free = |&at: &u32| {
            self.vertices[at as usize].first != GONE
                && self.vertices[at as usize].freedom == Freedom::Free
        };
        let mut open: Vec<u32> = (0..self.vertices.len() as u32).filter(is_free).collect();
        let mut costs = vec![STALE; self.vertices.len()];
        let (mut ring, mut chosen, mut sample) = (Ring::default(), Vec::new(), Vec::new());
        while self.triangles > target {
            open.retain(|&vertex| {
                let cost = &mut costs[vertex as usize];
                if self.vertices[vertex as usize].first == GONE {
                    return false;
                }
                if *cost == STALE || *cost == RESTING {
                    self.survey(vertex, limit, &mut ring);
                    *cost = ring.cheapest().1;
                }
                true
            });
            let needed = (self.triangles - target).div_ceil(2);
            let share = (needed as f64 * 0.7 / open.len() as f64).clamp(0.02, 0.33);
            sample.clear();
            sample.extend(
                open.iter()
                    .step_by((open.len() / 4096) | 1)
                    .map(|&at| costs[at as usize]),
            );
            sample.retain(|cost| cost.is_finite());
            let rank = (sample.len() as f64 * share) as usize;
            let threshold = if sample.is_empty() {
                RESTING / 2.0
            } else {
                *sample.select_nth_unstable_by(rank, f32::total_cmp).1
            };
            chosen.clear();
            chosen.extend(open.iter().filter(|&&at| costs[at as usize] <= threshold));
            if chosen.is_empty() {
                return;
            }
            if chosen.len() > needed {
                chosen
                    .sort_by(|&a: &u32, &b: &u32| costs[a as usize].total_cmp(&costs[b as usize]));
            }
            for &vertex in &chosen {
                if self.triangles > target && costs[vertex as usize] != RESTING {
                    self.survey(vertex, limit, &mut ring);
                    self.try_collapse(vertex, threshold, &mut ring, &mut costs);
                }
            }
        }
    }

    fn try_collapse(&mut self, vertex: u32, threshold: f32, ring: &mut Ring, costs: &mut [f32]) {
        loop {
            let (to, cost) = ring.cheapest();
            if cost > threshold {
                costs[vertex as usize] = cost;
                return;
            }
            let Spoke {
                step, vertex: onto, ..
            } = ring.spokes[to];
            if self.keeps_facing(ring, step, onto, ring.flanks(to))
                && self.keeps_topology(ring, to)
                && self.keeps_uv_winding(ring, to)
            {
                self.collapse(vertex, ring, to);
                for spoke in &ring.spokes {
                    let cost = &mut costs[spoke.vertex as usize];
                    *cost = if *cost == RESTING || spoke.vertex == onto {
                        RESTING
                    } else {
                        STALE
                    };
                }
                return;
            }
            ring.spokes[to].cost = f32::INFINITY;
        }
    }

    #[inline]
    fn gather(&self, vertex: u32, ring: &mut Ring) {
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

    /// Gathers a vertex's ring, and prices each move that its seams allow.
    fn survey(&mut self, vertex: u32, limit: f64, ring: &mut Ring) {
        self.gather(vertex, ring);
        if ring.lines != 0 && ring.lines != 2 {
            return;
        }
        let quadric = self.quadrics[vertex as usize];
        let per_area = quadric.weight.max(1e-30).recip();
        for at in 0..ring.spokes.len() {
            if ring.spokes[at].is_line != (ring.lines == 2) {
                continue;
            }
            let step = ring.spokes[at].step.as_vec3();
            let mut sum = quadric.at(step);
            if !self.wedges.of_side.is_empty() {
                sum += self
                    .wedge_moves(ring, at)
                    .map(|ends| self.wedges.error(ends, step))
                    .sum::<f32>();
            }
            let error = (sum * per_area - ROUNDING * step.length_squared()).max(0.0);
            if f64::from(error) <= limit {
                ring.spokes[at].error = error;
                ring.spokes[at].cost = error + LENGTH_COST * step.length_squared();
            } else {
                self.met_limit = true;
            }
        }
    }

    /// Each wedge of the vertex in hand, and the neighbour's wedge that it would join.
    #[inline]
    fn wedge_moves(&self, ring: &Ring, to: usize) -> impl Iterator<Item = [u32; 2]> + use<> {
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

    /// Whether the triangles other than `lost` stay sound if their shared vertex takes this step,
    /// and becomes `vertex`.
    #[inline]
    fn keeps_facing(
        &self,
        ring: &Ring,
        step: DVec3,
        vertex: u32,
        lost: [Option<usize>; 2],
    ) -> bool {
        let own = self.vertices[vertex as usize].normal();
        (0..ring.triangles)
            .filter(|&at| Some(at) != lost[0] && Some(at) != lost[1])
            .all(|at| {
                let (a, b) = (&ring.spokes[at], &ring.spokes[ring.after(at)]);
                let (old, new) = (
                    Facing::of(a.step, b.step),
                    Facing::of(a.step - step, b.step - step),
                );
                if new.is_flat {
                    return old.is_flat;
                }
                // Small turns add up, so the input's normals at the corners are a check of their own.
                let input: Vec3 = own
                    + self.vertices[a.vertex as usize].normal()
                    + self.vertices[b.vertex as usize].normal();
                let holds = |toward: DVec3, cosine: f64| {
                    new.is_within(toward, cosine)
                        || !old.is_flat && new.lean(toward) >= old.lean(toward)
                };
                (old.is_flat || new.is_within(old.normal, LEAST_COSINE))
                    && holds(input.as_dvec3(), LEAST_INPUT_COSINE)
                    && self.ups.iter().all(|&up| holds(up, LEAST_UP_COSINE))
            })
    }

    /// The link condition, for the surface and for the lines on it.
    #[inline]
    fn keeps_topology(&self, ring: &Ring, to: usize) -> bool {
        let onto = ring.spokes[to].vertex;
        if self.vertices[onto as usize].freedom == Freedom::BowTie {
            return false;
        }
        let flanks = ring.flanks(to);
        for flank in flanks.into_iter().flatten().filter(|_| ring.lines > 0) {
            let side = ring.spokes[flank].side;
            if [side, next(side), previous(side)]
                .iter()
                .all(|&at| self.sides[at as usize].is_line())
            {
                return false;
            }
        }
        let in_ring = |side: u32| {
            let vertex = self.sides[side as usize].vertex;
            ring.spokes
                .iter()
                .map(|spoke| usize::from(spoke.vertex == vertex))
                .sum::<usize>()
        };
        let (mut shared, mut valence, mut last) = (0, 0, 0);
        for side in self.fan(onto) {
            (shared, valence, last) = (shared + in_ring(next(side)), valence + 1, previous(side));
        }
        let is_open = self.sides[last as usize].is_border();
        if is_open {
            shared += in_ring(last);
        }
        let is_tetrahedron = !is_open && valence == 3 && ring.spokes.len() == 3;
        shared == flanks.iter().flatten().count() && !is_tetrahedron
    }

    fn keeps_uv_winding(&self, ring: &Ring, to: usize) -> bool {
        let wedges = &self.wedges;
        wedges.uvs.iter().all(|uvs| {
            let uv = |wedge: u32| uvs[wedges.sources[wedge as usize].index()];
            self.wedge_moves(ring, to).all(|[from, onto]| {
                (0..ring.triangles)
                    .filter(|&at| !ring.flanks(to).contains(&Some(at)))
                    .all(|at| {
                        let side = ring.spokes[at].side;
                        let [own, a, b] = [side, next(side), previous(side)]
                            .map(|at| wedges.of_side[at as usize]);
                        let area = |tip| uv_area([uv(tip), uv(a), uv(b)]);
                        own != from || area(from) == 0.0 || area(onto) / area(from) > 1e-4
                    })
            })
        })
    }

    fn collapse(&mut self, vertex: u32, ring: &Ring, to: usize) {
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

    /// Moves each free vertex along its normal to the least of its quadric. Returns the moves, by
    /// the ids that the vertices will have once the gaps are closed.
    pub(super) fn fit(&mut self) -> Vec<(VertexId, [f64; 3])> {
        let (mut moves, mut ring) = (Vec::new(), Ring::default());
        let kept: Vec<_> = (0..self.vertices.len())
            .filter(|&at| self.vertices[at].first != GONE)
            .collect();
        for (number, at) in kept.into_iter().enumerate() {
            self.gather(at as u32, &mut ring);
            if ring.lines > 0
                || ring.spokes.is_empty()
                || self.vertices[at].freedom != Freedom::Free
            {
                continue;
            }
            let areas = (0..ring.triangles)
                .map(|at| ring.spokes[at].step.cross(ring.spokes[ring.after(at)].step));
            let (normal, quadric) = (areas.sum::<DVec3>().normalize_or_zero(), self.quadrics[at]);
            let stiffness =
                quadric.turn(normal.as_vec3()).dot(normal.as_vec3()) + 0.05 * quadric.weight;
            let step = normal * f64::from(-quadric.linear.dot(normal.as_vec3()) / stiffness);
            let matters = step.length_squared() > 1e-10 * ring.spokes[0].step.length_squared();
            if matters && step.is_finite() && self.keeps_facing(&ring, step, at as u32, [None; 2]) {
                self.vertices[at].position += step / self.scale;
                moves.push((VertexId::new(number), self.vertices[at].position.into()));
            }
        }
        moves
    }
}
