//! The cost of a collapse: its squared error, times the doubled area that has it.
//!
//! The quadric gives a bound from below at once, so the rest is worked out only for a move that could
//! still be the cheapest.

use glam::Vec3A;

use super::quadric::Quadric;
use super::ring::{Ring, Sector};
use super::surface::{Freedom, Surface};

/// Where errors tie, as on a plane, short edges go first, which keeps triangles even.
const LENGTH_COST: f32 = 1e-5;
/// What rounding can add to a squared error, as a share of the squared step.
const ROUNDING: f32 = 5e-7;
/// The square of the area that one UV island takes from another counts by this much. It keeps a
/// window from growing over its wall.
const SPREAD_COST: f32 = 0.1;
/// A change of topology counts as this share of the squared step.
const PINCH_COST: f32 = 0.05;
/// A triangle that turns far counts as this share of its area.
const TURN_COST: f32 = 0.01;
/// A move within this factor of its bound is taken with no look at the others.
const NEAR_ENOUGH: f32 = 2.0;
/// A vertex with more corners waits until collapses among its neighbours have lowered the number.
const MAX_VALENCE: usize = 64;
/// The same for the vertex that it moves onto.
const MAX_TARGET_VALENCE: u32 = 512;

/// A collapse of the vertex in hand.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub(super) step: Vec3A,
    pub(super) onto: u32,
    /// Squared.
    pub(super) error: f32,
    /// The doubled area that goes.
    pub(super) lost: f32,
    pub(super) pinches: bool,
}

/// The moves of one vertex, and room to work on them.
#[derive(Default)]
pub(super) struct Choice {
    pub(super) ring: Ring,
    /// The ring and the wedges for the move that was checked last.
    pub(super) other: Ring,
    pub(super) wedges: Vec<[u32; 2]>,
    bounds: Vec<Bound>,
}

/// The bits of a move's least cost, and then its target. The cheapest is then found with no branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Bound(u64);

impl Bound {
    const NONE: Self = Self::new(f32::INFINITY, 0);

    #[inline]
    const fn new(cost: f32, onto: u32) -> Self {
        Self((cost.to_bits() as u64) << 32 | onto as u64)
    }

    #[inline]
    fn of(quadric: &Quadric, step: Vec3A, onto: u32) -> Self {
        let cost = quadric.at(step) + LENGTH_COST * quadric.weight() * step.length_squared();
        Self::new(if cost > 0.0 { cost } else { 0.0 }, onto)
    }

    #[inline]
    fn cost(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }

    #[inline]
    fn onto(self) -> u32 {
        self.0 as u32
    }
}

impl Surface<'_> {
    /// A bound from below on the cost of the ring's vertex, and the neighbour that it is for.
    #[inline]
    pub(super) fn least_cost(&self, ring: &Ring) -> (f32, u32) {
        if ring.sectors.len() > MAX_VALENCE {
            return (0.0, ring.vertex);
        }
        let quadric = self.quadrics[ring.vertex as usize];
        let mut least = Bound::new(f32::INFINITY, ring.vertex);
        self.for_each_neighbor(ring, |onto, step| {
            least = least.min(Bound::of(&quadric, step, onto))
        });
        (least.cost() * self.boost(&quadric), least.onto())
    }

    /// By area alone, a small feature could be wrecked to save a wall from the slightest dent.
    #[inline]
    fn boost(&self, quadric: &Quadric) -> f32 {
        1.0 + self.extra_weight / (quadric.weight() + 1e-20)
    }

    /// The cheapest move of a vertex; or its cost, if that is over `threshold`.
    #[inline]
    pub(super) fn choose(
        &mut self,
        vertex: u32,
        threshold: f32,
        choice: &mut Choice,
    ) -> Result<Move, f32> {
        self.gather(vertex, &mut choice.ring);
        if choice.ring.sectors.len() > MAX_VALENCE && self.freedom != Freedom::Flips {
            self.vertices[vertex as usize].is_blocked = true;
            return Err(f32::INFINITY);
        }
        let quadric = self.quadrics[vertex as usize];
        let boost = self.boost(&quadric);
        let (whole_threshold, threshold) = (threshold, threshold / boost);
        choice.bounds.clear();
        let mut least = Bound::NONE;
        self.for_each_neighbor(&choice.ring, |onto, step| {
            let bound = Bound::of(&quadric, step, onto);
            least = least.min(bound);
            choice.bounds.push(bound);
        });
        let (mut best, mut best_cost) = (None, f32::INFINITY);
        loop {
            let (bound, onto) = (least.cost(), least.onto());
            if bound > threshold || bound >= best_cost {
                // Rounding must not bring it back under the threshold, or it would be tried for ever.
                let cost = (bound.min(best_cost) * boost).max(whole_threshold.next_up());
                let chosen: Move = best.ok_or(cost)?;
                self.gather(chosen.onto, &mut choice.other);
                self.pair_wedges(&choice.ring, chosen.onto, &mut choice.wedges);
                return Ok(chosen);
            }
            match self.check(onto, bound, threshold.min(best_cost), choice) {
                Ok((chosen, cost)) if cost <= NEAR_ENOUGH * bound => return Ok(chosen),
                Ok((chosen, cost)) => (best, best_cost) = (Some(chosen), cost),
                Err(cost) => best_cost = best_cost.min(cost),
            }
            let unchecked = |&it: &Bound| if it > least { it } else { Bound::NONE };
            least = choice
                .bounds
                .iter()
                .map(unchecked)
                .fold(Bound::NONE, Bound::min);
        }
    }

    /// Adds to a move's bound what it does to the layers, the area and the topology. Fails with the
    /// sum so far once that is over `most`.
    #[inline]
    fn check(
        &mut self,
        onto: u32,
        bound: f32,
        most: f32,
        choice: &mut Choice,
    ) -> Result<(Move, f32), f32> {
        let (ring, vertex) = (&choice.ring, choice.ring.vertex as usize);
        let quadric = self.quadrics[vertex];
        let step = self.position(onto) - self.position(ring.vertex);
        let within = |cost: f32| if cost <= most { Ok(cost) } else { Err(cost) };

        let span = step.length_squared() * quadric.weight();
        let error_of = |cost: f32| {
            (cost - (LENGTH_COST + ROUNDING) * span).max(0.0) / quadric.weight().max(1e-30)
        };
        self.within_limit(error_of(bound))?;
        if self.has_locks && self.strips_a_lock(ring, onto) {
            return Err(f32::INFINITY);
        }

        self.pair_wedges(ring, onto, &mut choice.wedges);
        let slides = choice.wedges.iter().map(|&it| self.wedges.error(it, step));
        let mut cost = within(bound + slides.sum::<f32>().max(0.0))?;

        // By wedge. Those of one vertex mostly have numbers in a row.
        let (has_seam, mut losses) = (choice.wedges.len() > 1, [0.0; 8]);
        let note_loss = |sector: &Sector, lost: f32| {
            if has_seam {
                losses[self.wedges.of(sector.corner) as usize % 8] += lost;
            }
        };
        let shape = self.reshape(ring, step, onto, |it| self.position(it), note_loss);
        let is_crowded = self.vertices[onto as usize].count > MAX_TARGET_VALENCE;
        if shape.overhangs || (shape.flips || is_crowded) && self.freedom != Freedom::Flips {
            self.vertices[vertex].is_blocked = true;
            return Err(f32::INFINITY);
        }
        if has_seam {
            let spread = losses.into_iter().fold(0.0, f32::min);
            cost += SPREAD_COST * spread * spread;
        }
        if shape.flips || shape.turned > 0.0 {
            self.vertices[vertex].is_blocked = true;
            let flipped = if shape.flips { quadric.weight() } else { 0.0 };
            cost += (TURN_COST * shape.turned + flipped) * quadric.weight();
        }
        let mut lost = shape.lost.max(0.0);
        within(cost + quadric.loss(lost))?;

        self.gather(onto, &mut choice.other);
        let pinch = self.pinch(ring, &choice.other);
        if let Some(pinch) = &pinch {
            self.allow_pinch(ring).then_some(()).ok_or(f32::INFINITY)?;
            lost += pinch.lost;
            cost += PINCH_COST * span;
        }
        let pinches = pinch.is_some();
        let surcharge = self.cards.surcharge(ring, onto, pinches);
        let cost = within((cost + quadric.loss(lost)) * surcharge.ok_or(f32::INFINITY)?)?;

        let error = self.within_limit(error_of(cost))?;
        let chosen = Move {
            step,
            onto,
            error,
            lost,
            pinches,
        };
        Ok((chosen, cost))
    }

    /// Whether a move removes the ring's only triangle at a locked vertex, with the edge that it has there.
    fn strips_a_lock(&self, ring: &Ring, onto: u32) -> bool {
        let removed = ring.sectors.iter().filter(|it| it.has(onto));
        (removed.map(|it| it.next ^ it.previous ^ onto)).any(|tip| {
            self.vertices[tip as usize].is_locked
                && ring.sectors.iter().filter(|it| it.has(tip)).count() == 1
        })
    }

    /// Fails with an endless cost if a squared error is over the limit.
    #[inline]
    pub(super) fn within_limit(&mut self, error: f32) -> Result<f32, f32> {
        if error > self.limit {
            self.met_limit = true;
            return Err(f32::INFINITY);
        }
        Ok(error)
    }

    /// Notes a vertex whose move would change the topology, and returns whether it may.
    fn allow_pinch(&mut self, ring: &Ring) -> bool {
        let vertex = &mut self.vertices[ring.vertex as usize];
        vertex.is_blocked = true;
        if self.freedom == Freedom::KeepsTopology {
            if !std::mem::replace(&mut vertex.is_spared, true) {
                self.spared.push(ring.vertex);
            }
            return false;
        }
        let mut neighbors = ring.sectors.iter().flat_map(|it| [it.next, it.previous]);
        !neighbors.any(|it| self.vertices[it as usize].is_locked)
    }
}
