//! Taking the cheapest collapses and card merges, in passes.
//!
//! Each pass takes the cheapest share and visits it in memory order, which comes close to a priority
//! queue without its cache misses. A stored cost may be too low; the visit then corrects it.

use super::pricing::Choice;
use super::surface::{Freedom, Surface};

/// The cost of what is gone or locked.
const CLOSED: f32 = -1.0;
/// The shares of the costs that one pass may take. Fewer passes are faster, and keep less to the order.
const LEAST_SHARE: f32 = 0.05;
const MOST_SHARE: f32 = 0.65;
/// About how many costs a pass's threshold is estimated from.
const SAMPLES: usize = 256;
/// Topology is kept while it holds on to under one vertex in this many.
const SPARED_SHARE: usize = 16;
/// What each vertex counts as having on top of its own weight, as a share of the mean.
const EXTRA_WEIGHT: f32 = 0.4;
/// The tables of a mesh up to this size stay in the cache.
const CACHED_TRIANGLES: usize = 30_000;

/// The vertices, and after them the cards.
pub(super) struct Queue {
    costs: Vec<f32>,
    /// Where each vertex is likely to go.
    targets: Vec<u32>,
    /// Those that are not `CLOSED`, as of the last pass.
    open: Vec<u32>,
    /// Vertices whose neighbours were in the way, and have changed.
    woken: Vec<u32>,
    choice: Choice,
}

impl Queue {
    pub(super) fn new(surface: &Surface) -> Self {
        let count = surface.vertices.len() + surface.cards.len();
        let mut queue = Self {
            costs: vec![0.0; count],
            targets: (0..count as u32).collect(),
            open: (0..count as u32).collect(),
            woken: Vec::new(),
            choice: Choice::default(),
        };
        (0..count as u32).for_each(|item| queue.price(surface, item));
        queue
    }

    /// Collapses until `target` triangles are left, or nothing within the limit is.
    pub(super) fn reduce(&mut self, surface: &mut Surface, target: usize) {
        let (mut chosen, mut sample) = (Vec::new(), Vec::new());
        while surface.triangle_count > target {
            self.loosen(surface, false);
            while let Some(vertex) = self.woken.pop() {
                self.price(surface, vertex);
            }
            keep(&mut self.open, |it| self.costs[it as usize] != CLOSED);
            surface.extra_weight = EXTRA_WEIGHT * surface.weight / self.open.len() as f32;
            let needed = (surface.triangle_count - target).div_ceil(2);
            let threshold = self.threshold(needed, &mut sample);
            chosen.clone_from(&self.open);
            keep(&mut chosen, |it| self.costs[it as usize] <= threshold);
            if chosen.is_empty() && !self.loosen(surface, true) {
                return;
            }
            if chosen.len() > needed {
                chosen.sort_by(|&a, &b| self.costs[a as usize].total_cmp(&self.costs[b as usize]));
            }
            let is_large = surface.triangles.len() > CACHED_TRIANGLES;
            for (at, &item) in chosen.iter().enumerate() {
                if is_large {
                    surface.prefetch(&chosen[at..], &self.targets);
                }
                let cost = self.costs[item as usize];
                if surface.triangle_count > target && cost != CLOSED && cost <= threshold {
                    self.visit(surface, item, threshold);
                }
            }
        }
    }

    fn threshold(&self, needed: usize, sample: &mut Vec<f32>) -> f32 {
        // A little under what is needed, so that the last collapses are the cheapest that are left.
        let share = (0.9 * needed as f32 / self.open.len() as f32).clamp(LEAST_SHARE, MOST_SHARE);
        let stride = (self.open.len() / SAMPLES) | 1;
        // A few may be left that the first sample misses.
        for stride in [stride, 1] {
            sample.clear();
            sample.extend((self.open.iter().step_by(stride)).map(|&it| self.costs[it as usize]));
            sample.retain(|cost| cost.is_finite());
            if !sample.is_empty() {
                let rank = (sample.len() as f32 * share) as usize;
                return *sample.select_nth_unstable_by(rank, f32::total_cmp).1;
            }
        }
        0.0
    }

    /// Topology gives way once it holds on to a share of the mesh that matters, and facing only when
    /// nothing else is left and the count must be reached. Returns whether either has now.
    fn loosen(&mut self, surface: &mut Surface, is_stuck: bool) -> bool {
        let settings = surface.settings;
        match surface.freedom {
            Freedom::KeepsTopology if !settings.keep_topology => {
                keep(&mut surface.spared, |it| self.costs[it as usize] != CLOSED);
                if !is_stuck && surface.spared.len() * SPARED_SHARE <= self.open.len() {
                    return false;
                }
                surface.freedom = Freedom::Pinches;
                self.woken.append(&mut surface.spared);
            }
            Freedom::Pinches if is_stuck && !surface.met_limit && !surface.has_locks => {
                surface.freedom = Freedom::Flips;
                self.woken.extend(&self.open);
            }
            _ => return false,
        }
        true
    }

    #[inline]
    fn price(&mut self, surface: &Surface, item: u32) {
        self.costs[item as usize] = match surface.vertices.get(item as usize) {
            Some(vertex) if vertex.is_locked || vertex.count == 0 => CLOSED,
            Some(_) => {
                surface.gather(item, &mut self.choice.ring);
                let (cost, onto) = surface.least_cost(&self.choice.ring);
                self.targets[item as usize] = onto;
                cost
            }
            None => (surface.cheapest_merge(item as usize - surface.vertices.len()))
                .map_or(CLOSED, |merge| merge.cost),
        };
    }

    #[inline]
    fn visit(&mut self, surface: &mut Surface, item: u32, threshold: f32) {
        if let Some(card) = (item as usize).checked_sub(surface.vertices.len()) {
            self.costs[item as usize] = surface.try_merge(card, threshold).unwrap_or(CLOSED);
            return;
        }
        let chosen = match surface.choose(item, threshold, &mut self.choice) {
            Ok(found) => found,
            Err(cost) => {
                let is_left = !self.choice.ring.sectors.is_empty();
                self.costs[item as usize] = if is_left { cost } else { CLOSED };
                return;
            }
        };
        surface.worst = surface.worst.max(chosen.error);
        surface.collapse(chosen, &mut self.choice);
        self.costs[item as usize] = CLOSED;
        for sector in &self.choice.ring.sectors {
            let neighbor = &mut surface.vertices[sector.next as usize];
            if std::mem::take(&mut neighbor.is_blocked) {
                self.woken.push(sector.next);
            }
        }
        if !surface.vertices[chosen.onto as usize].is_locked {
            let at = chosen.onto as usize;
            (self.costs[at], self.targets[at]) = surface.least_cost(&self.choice.other);
        }
    }
}

/// As `retain`, with no branch to mispredict.
#[inline]
fn keep(items: &mut Vec<u32>, is_kept: impl Fn(u32) -> bool) {
    let (all, mut kept) = (&mut items[..], 0);
    for at in 0..all.len() {
        let item = all[at];
        all[kept] = item;
        kept += usize::from(is_kept(item));
    }
    items.truncate(kept);
}
