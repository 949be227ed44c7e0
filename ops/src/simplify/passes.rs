//! Pricing collapses, and taking the cheapest in passes.

use super::ring::{Ring, Spoke, WARM_BATCH};
use super::surface::{Freedom, GONE, Surface};

/// Where errors tie, as on a plane, short edges go first, which keeps triangles even.
const LENGTH_COST: f32 = 1e-5;
/// What rounding can add to a squared error, as a share of the squared step.
const ROUNDING: f32 = 5e-7;
/// In place of a cost: the vertex's surroundings have changed.
const STALE: f32 = -1.0;
/// The same, and it has taken in another vertex, so it rests until the next pass.
const RESTING: f32 = f32::MAX;
/// The vertex is gone.
const COLLAPSED: f32 = -2.0;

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
            open.retain(|&vertex| costs[vertex as usize] != COLLAPSED);
            chosen.clear();
            chosen
                .extend((open.iter()).filter(|&&at| matches!(costs[at as usize], STALE | RESTING)));
            for batch in chosen.chunks(WARM_BATCH) {
                self.warm(batch);
                for &vertex in batch {
                    self.survey(vertex, limit, &mut ring);
                    costs[vertex as usize] = ring.cheapest().1;
                }
            }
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
            for batch in chosen.chunks(WARM_BATCH) {
                self.warm(batch);
                for &vertex in batch {
                    if self.triangles > target && costs[vertex as usize] != RESTING {
                        self.survey(vertex, limit, &mut ring);
                        self.try_collapse(vertex, threshold, &mut ring, &mut costs);
                    }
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
                costs[vertex as usize] = COLLAPSED;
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
}
