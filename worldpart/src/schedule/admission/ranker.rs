//! Has each of a client's observers rank the cells that it requests. A cell keeps its best rank.

use crate::Observer;
use crate::schedule::{
    client::{Client, Rank, Ranking},
    observers::{NearbyChunk, Observers, Region, View},
    resident::{GridLevel, LANE_BITS, ResidentIndex, larger},
    tables::{CELLS, CellMask, bits, mask_of, prefetch},
};

/// Over budget, a top-level proxy counts as this much nearer, so that the ground is covered before any
/// of it is refined. Only what is all but underfoot then ranks above the furthest of them.
const COVER_FIRST: f32 = 1.0 / 1024.0;

/// Ranks for at least one observer, and further ones for about `steps`. Returns whether it has ended.
pub(super) fn advance(
    ranking: &mut Ranking,
    client: &Client,
    observers: &Observers,
    index: &ResidentIndex,
    mut steps: usize,
) -> bool {
    ranking.observers_left = ranking.observers_left.min(client.observers.len());
    while let Some(next) = ranking.observers_left.checked_sub(1) {
        let observer = observers.state(client.observers[next]);
        for (number, (view, level)) in observer.views.iter().zip(&index.grid_levels).enumerate() {
            let ranker = Ranker::new(&observer.settings, view, level, ranking.is_over_budget);
            // The next view's chunks are fetched while this one's are ranked.
            if let Some(next_view) = observer
                .views
                .get(number + 1)
                .filter(|_| ranking.is_over_budget)
            {
                for nearby in next_view.requests() {
                    prefetch(index.chunk(nearby.chunk));
                    prefetch(&index.footprints[nearby.footprints]);
                }
            }
            for nearby in view.requests() {
                let state = &client.chunks[nearby.state];
                let cells = nearby.requested & ranking.cells_to_rank(state);
                if cells != 0 {
                    // Finishing the ranking reads the links next.
                    if let Some(links) = index.chunk(nearby.chunk).hlod.as_deref() {
                        links
                            .prefetch(state.has_parents(), state.interest.descendant_needed() != 0);
                    }
                    ranker.rank(
                        nearby,
                        cells,
                        state.sent.held(),
                        ranking.ranks_mut(nearby.state),
                        index,
                    );
                }
            }
        }
        ranking.observers_left = next;
        steps = steps.saturating_sub(observer.steps());
        if steps == 0 && next > 0 {
            return false;
        }
    }
    ranking.finish(client, index);
    true
}

/// How one observer ranks the cells of one grid level.
struct Ranker {
    region: Region,
    priority: i32,
    must_have_radius: Option<f32>,
    margin: f32,
    /// Makes distances at different levels comparable.
    scale: f32,
}

impl Ranker {
    #[inline]
    fn new(observer: &Observer, view: &View, level: &GridLevel, is_over_budget: bool) -> Self {
        let is_top_proxy = level.hlod_level > 0 && !level.has_parents;
        let urgency = if level.is_always_loaded {
            0.0
        } else if is_over_budget && is_top_proxy {
            COVER_FIRST
        } else {
            1.0
        };
        let must_have_radius = match observer.must_have {
            _ if level.is_always_loaded => Some(f32::INFINITY),
            Some(radius) if level.hlod_level == 0 => Some((radius + level.margin) as f32),
            _ => None,
        };
        Self {
            region: Region::new(observer, level, view.anchor),
            priority: observer.priority,
            must_have_radius,
            margin: level.margin as f32,
            // Ranges double with each level.
            scale: urgency / (1 << level.hlod_level) as f32,
        }
    }

    #[inline]
    fn rank(
        &self,
        nearby: &NearbyChunk,
        cells: CellMask,
        held: CellMask,
        ranks: &mut [Rank; CELLS],
        index: &ResidentIndex,
    ) {
        let Region { eye, lead, .. } = self.region;
        let chunk = index.chunk(nearby.chunk);
        let footprints = &index.footprints[nearby.footprints];
        let mut distances = footprints.distances(chunk, eye);
        if self.region.has_height() {
            for bit in bits(cells) {
                let bounds = index.cell(chunk, bit).bounds();
                distances[bit as usize] = self.region.distance(&bounds) as f32;
            }
        }
        let after_lead = if lead == [0.0; 3] {
            distances
        } else {
            footprints.distances(chunk, [0, 1, 2].map(|axis| eye[axis] + lead[axis]))
        };
        // What lies ahead is reached sooner, and what is held counts as a little nearer, so that
        // near-equals do not keep evicting each other.
        let mut scores = [0.0; CELLS];
        for half in [0, 32] {
            let held = (held >> half) as u32;
            for (bit, lane_bit) in (half..).zip(LANE_BITS) {
                // The smaller of the distance now and its mean with the distance after the lead.
                let soonest = -larger(-distances[bit], (distances[bit] + after_lead[bit]) * -0.5);
                let bonus = if held & lane_bit == 0 {
                    0.0
                } else {
                    self.margin
                };
                scores[bit] = larger(soonest - bonus, 0.0) * self.scale;
            }
        }
        let mut improve = |cells: CellMask, rank: &dyn Fn(u8, f32) -> Rank| {
            for bit in bits(cells) {
                let at = bit as usize % CELLS;
                ranks[at] = ranks[at].min(rank(bit, scores[at]));
            }
        };
        // Priority is for cells that may be in range, not for those that hysteresis keeps.
        improve(cells & !nearby.within_margin, &|_, score| Rank::kept(score));
        let cells = cells & nearby.within_margin;
        let priority = |bit| index.priority(chunk, bit).saturating_add(self.priority);
        improve(cells & chunk.with_priority, &|bit, score| {
            Rank::new(priority(bit), score)
        });
        if let Some(radius) = self.must_have_radius {
            let must_have = mask_of(cells, |bit| distances[bit as usize] <= radius);
            improve(must_have, &|_, score| Rank::must_have(score));
        }
        // The usual case has a loop of its own, with no call in it.
        let usual = chunk.layer_priority.saturating_add(self.priority);
        for at in bits(cells & !chunk.with_priority).map(|bit| bit as usize % CELLS) {
            ranks[at] = ranks[at].min(Rank::new(usual, scores[at]));
        }
    }
}
