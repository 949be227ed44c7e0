//! Puts what a client wants in order: must-have cells, then priority, then time to reach.
//!
//! Siblings are of use only together, so they share the rank of the best among them and their
//! descendants. A proxy therefore never ranks below its children.

use super::{
    atlas::Atlas,
    bits::places,
    chunk::CELLS,
    client::Client,
    holding::{Holding, Slot},
    queue::{Candidate, Rank},
    region::Region,
    tracker::Trackers,
    view::Patch,
};

/// Under a binding budget a top proxy counts as this much nearer, so that the ground stays covered
/// before any of it is refined.
const COVER_FIRST: f32 = 1.0 / 1024.0;

/// Buffers that all clients share.
#[derive(Default)]
pub(super) struct Ranking {
    /// For each holding, the rank of each cell, and of each proxy's children.
    own: Vec<[Rank; CELLS]>,
    of_children: Vec<[Rank; CELLS]>,
    /// Holdings that take part, with their levels.
    included: Vec<(u16, u32)>,
    /// Best first: cells with no parent, and the families of open proxies.
    pub(super) ranked: Vec<Candidate>,
}

impl Ranking {
    /// Ranks all that is wanted if the budget binds, and otherwise at least all that waits.
    pub(super) fn rank(
        &mut self,
        client: &Client,
        trackers: &Trackers,
        atlas: &Atlas,
        binds: bool,
    ) {
        let select = |holding: &Holding| match binds || holding.roots != u64::MAX {
            true => holding.wanted,
            false => holding.waiting() | holding.open,
        };
        for ranks in [&mut self.own, &mut self.of_children] {
            let length = ranks.len().max(client.holdings.capacity());
            ranks.resize(length, [Rank::LINGERING; CELLS]);
        }
        self.included.clear();
        for (place, holding) in client.holdings.iter().filter(|(_, it)| select(it) != 0) {
            self.own[place] = [Rank::LINGERING; CELLS];
            if holding.open != 0 {
                self.of_children[place] = [Rank::LINGERING; CELLS];
            }
            self.included
                .push((atlas.chunk(holding.chunk).level, place as u32));
        }
        for tracker in client.observers.iter().map(|&it| trackers.get(it)) {
            for (view, tier) in tracker.views.iter().zip(&atlas.tiers) {
                let region = Region::new(&tracker.observer, tier, view.anchor);
                let scale = match tier.level {
                    _ if tier.is_always_loaded => 0.0,
                    level if binds && level > 0 && !tier.is_below_top => COVER_FIRST,
                    _ => 1.0,
                } / (1 << tier.level) as f32;
                let must_have = match tracker.observer.must_have {
                    _ if tier.is_always_loaded => f32::INFINITY,
                    Some(radius) if tier.level == 0 => (radius + tier.slack) as f32,
                    _ => -1.0,
                };
                let judge = Judge {
                    region,
                    priority: tracker.observer.priority,
                    must_have,
                    slack: tier.slack as f32,
                    scale,
                };
                for patch in view.patches.iter().filter(|patch| patch.mask != 0) {
                    let holding = &client.holdings[patch.holding as usize];
                    let cells = patch.mask & select(holding);
                    if cells != 0 {
                        let ranks = &mut self.own[patch.holding as usize];
                        judge.rank(patch, cells, holding.held, ranks, atlas);
                    }
                }
            }
        }
        self.gather(client, atlas, select);
    }

    /// Passes ranks up the trees, and lists them.
    fn gather(&mut self, client: &Client, atlas: &Atlas, select: impl Fn(&Holding) -> u64) {
        self.included.sort_unstable();
        self.ranked.clear();
        for &(level, index) in &self.included {
            let holding = &client.holdings[index as usize];
            let own = &mut self.own[index as usize];
            let slot = |place| Slot {
                holding: index,
                place,
            };
            for place in places(holding.open) {
                let rank = self.of_children[index as usize][place as usize];
                own[place as usize] = own[place as usize].min(rank);
                self.ranked
                    .push(Candidate::family(slot(place), rank, level));
            }
            let roots = places(select(holding) & holding.roots);
            self.ranked
                .extend(roots.map(|it| Candidate::cell(slot(it), own[it as usize], level)));
            for (parent, cells) in atlas.parents(holding.chunk, holding.wanted & !holding.roots) {
                let above = client.holding_of(parent.chunk);
                let above = above.expect("a wanted cell's parent is wanted");
                let best = &mut self.of_children[above as usize][parent.place as usize];
                *best = places(cells).fold(*best, |best, place| best.min(own[place as usize]));
            }
        }
        self.ranked.sort_unstable();
    }
}

/// One observer's opinion of one tier.
struct Judge {
    region: Region,
    priority: i32,
    must_have: f32,
    slack: f32,
    /// Makes distances at different levels alike.
    scale: f32,
}

impl Judge {
    #[inline]
    fn rank(&self, patch: &Patch, cells: u64, held: u64, ranks: &mut [Rank; CELLS], atlas: &Atlas) {
        let (chunk, Region { eye, lead, .. }) = (atlas.chunk(patch.chunk), self.region);
        let mut distances = chunk.distances(eye);
        if self.region.has_height() {
            for place in places(cells) {
                let bounds = atlas.cell(chunk, place).bounds();
                distances[place as usize] = self.region.distance(&bounds) as f32;
            }
        }
        let ahead = match lead == [0.0; 3] {
            true => distances,
            false => chunk.distances([0, 1, 2].map(|axis| eye[axis] + lead[axis])),
        };
        for place in places(cells) {
            let (index, bit) = (place as usize % CELLS, 1 << place);
            // What lies ahead is reached sooner, and what is held counts as a little nearer, so
            // that near-equals do not trade places.
            let distance = distances[index].min((distances[index] + ahead[index]) / 2.0);
            let favour = if held & bit == 0 { 0.0 } else { self.slack };
            let nearness = (distance - favour).max(0.0) * self.scale;
            let rank = if patch.inner & bit == 0 {
                // Priority is for cells that may be in range, not for those that are merely kept.
                Rank::kept(nearness)
            } else if distances[index] <= self.must_have {
                Rank::must_have(nearness)
            } else {
                let priority = atlas.priority(chunk, place).saturating_add(self.priority);
                Rank::new(priority, nearness)
            };
            ranks[index] = ranks[index].min(rank);
        }
    }
}
