//! Puts what a client wants in order: must-have cells, then priority, then time to reach.
//!
//! Siblings are of use only together, so they share the rank of the best among them and their
//! descendants. A proxy therefore never ranks below its children.

use super::{
    atlas::Atlas,
    bits::places,
    cache::prefetch,
    chunk::CELLS,
    client::Client,
    footprints::{BITS, larger},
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
    /// The budget binds, so all that is wanted is ranked, and not only what waits.
    pub(super) binds: bool,
    /// The client's, at the start.
    pub(super) allowance: u64,
    /// How many of the client's observers are still to be heard. They go from the last to the first, so
    /// that removing one skips no other.
    observers_left: usize,
}

/// The cells of a holding that get a rank.
#[inline]
fn selected(holding: &Holding, binds: bool) -> u64 {
    match binds || holding.roots != u64::MAX {
        true => holding.wanted,
        false => holding.waiting() | holding.open,
    }
}

impl Ranking {
    /// Starts to rank all that is wanted if the budget binds, and otherwise at least all that waits.
    pub(super) fn start(&mut self, client: &Client, atlas: &Atlas, binds: bool) {
        (self.binds, self.allowance) = (binds, client.allowance);
        self.observers_left = client.observers.len();
        let select = |holding: &Holding| selected(holding, binds);
        for ranks in [&mut self.own, &mut self.of_children] {
            let length = ranks.len().max(client.holdings.extent());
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
    }

    /// Hears at least one observer, and further ones for about `steps`. Returns whether it has ended.
    pub(super) fn advance(
        &mut self,
        client: &Client,
        trackers: &Trackers,
        atlas: &Atlas,
        mut steps: usize,
    ) -> bool {
        let binds = self.binds;
        self.observers_left = self.observers_left.min(client.observers.len());
        while let Some(next) = self.observers_left.checked_sub(1) {
            let tracker = trackers.get(client.observers[next]);
            for (index, (view, tier)) in tracker.views.iter().zip(&atlas.tiers).enumerate() {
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
                // The next view's chunks are fetched while this one's are ranked.
                let next = tracker
                    .views
                    .get(index + 1)
                    .map_or(&[][..], |it| &it.patches);
                for patch in next.iter().filter(|patch| binds && patch.mask != 0) {
                    prefetch(atlas.chunk(patch.chunk));
                    prefetch(&atlas.footprints[patch.footprints]);
                }
                for patch in view.patches.iter().filter(|patch| patch.mask != 0) {
                    let holding = &client.holdings[patch.holding as usize];
                    let cells = patch.mask & selected(holding, binds);
                    if cells != 0 {
                        let ranks = &mut self.own[patch.holding as usize];
                        // Passing ranks up reads the links next.
                        if let Some(kin) = atlas.chunk(patch.chunk).kin.as_deref() {
                            kin.prefetch(holding);
                        }
                        judge.rank(patch, cells, holding.held, ranks, atlas);
                    }
                }
            }
            self.observers_left = next;
            steps = steps.saturating_sub(tracker.steps());
            if steps == 0 && next > 0 {
                return false;
            }
        }
        self.pass_up(client, atlas);
        true
    }

    fn pass_up(&mut self, client: &Client, atlas: &Atlas) {
        self.included.sort_unstable();
        for &(_, index) in &self.included {
            let (holding, own) = (
                &client.holdings[index as usize],
                &mut self.own[index as usize],
            );
            for place in places(holding.open).map(usize::from) {
                own[place] = own[place].min(self.of_children[index as usize][place]);
            }
            for (proxy, cells) in client.proxies_of(holding, holding.wanted, atlas) {
                let best = &mut self.of_children[proxy.holding as usize][proxy.place as usize];
                *best = places(cells).fold(*best, |best, place| best.min(own[place as usize]));
            }
        }
    }

    /// Shows `visit` the cells that `select` picks, a root or some siblings at a time: their rank,
    /// level, holding and places.
    #[inline]
    pub(super) fn for_each(
        &self,
        client: &Client,
        atlas: &Atlas,
        select: impl Fn(&Holding) -> u64,
        mut visit: impl FnMut(Rank, u16, u32, u64),
    ) {
        for &(level, index) in &self.included {
            let holding = &client.holdings[index as usize];
            let selected = select(holding);
            for place in places(selected & holding.roots) {
                visit(
                    self.own[index as usize][place as usize],
                    level,
                    index,
                    1 << place,
                );
            }
            for (proxy, cells) in client.proxies_of(holding, selected, atlas) {
                let rank = self.of_children[proxy.holding as usize][proxy.place as usize];
                visit(rank, level, index, cells & selected);
            }
        }
    }

    /// Lists the roots and families that rank `from` or worse, best first.
    pub(super) fn list(&self, from: Rank, client: &Client, list: &mut Vec<Candidate>) {
        list.clear();
        for &(level, index) in &self.included {
            let holding = &client.holdings[index as usize];
            let late = |cells: u64, ranks: &[Rank; CELLS]| {
                places(cells).fold(0, |late, it| {
                    late | u64::from(ranks[it as usize] >= from) << it
                })
            };
            let slot = |place| Slot {
                holding: index,
                place,
            };
            let (own, families) = (&self.own[index as usize], &self.of_children[index as usize]);
            for place in places(late(holding.wanted & holding.roots, own)) {
                list.push(Candidate::cell(slot(place), own[place as usize], level));
            }
            for place in places(late(holding.open, families)) {
                list.push(Candidate::family(
                    slot(place),
                    families[place as usize],
                    level,
                ));
            }
        }
        list.sort_unstable();
    }
}

impl Client {
    /// The parents of some wanted cells, with their children in this holding.
    #[inline]
    fn proxies_of(
        &self,
        holding: &Holding,
        cells: u64,
        atlas: &Atlas,
    ) -> impl Iterator<Item = (Slot, u64)> {
        let mut last = (u32::MAX, 0);
        let parents = atlas.parents(holding.chunk, cells & !holding.roots);
        parents.map(move |(parent, cells)| {
            if last.0 != parent.chunk {
                let above = self.holding_of(parent.chunk);
                last = (
                    parent.chunk,
                    above.expect("a wanted cell's parent is wanted"),
                );
            }
            let (holding, place) = (last.1, parent.place);
            (Slot { holding, place }, cells)
        })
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
        let footprints = &atlas.footprints[patch.footprints];
        let mut distances = footprints.distances(chunk, eye);
        if self.region.has_height() {
            for place in places(cells) {
                let bounds = atlas.cell(chunk, place).bounds();
                distances[place as usize] = self.region.distance(&bounds) as f32;
            }
        }
        let ahead = match lead == [0.0; 3] {
            true => distances,
            false => footprints.distances(chunk, [0, 1, 2].map(|axis| eye[axis] + lead[axis])),
        };
        // What lies ahead is reached sooner, and what is held counts as a little nearer, so that
        // near-equals do not trade places.
        let mut nearness = [0.0; CELLS];
        for half in [0, 32] {
            let held = (held >> half) as u32;
            for (index, bit) in (half..).zip(BITS) {
                let soon = -larger(-distances[index], (distances[index] + ahead[index]) * -0.5);
                let favour = if held & bit == 0 { 0.0 } else { self.slack };
                nearness[index] = larger(soon - favour, 0.0) * self.scale;
            }
        }
        let mut judge = |cells: u64, rank: &dyn Fn(u8, f32) -> Rank| {
            for place in places(cells) {
                let index = place as usize % CELLS;
                ranks[index] = ranks[index].min(rank(place, nearness[index]));
            }
        };
        // Priority is for cells that may be in range, not for those that are merely kept.
        judge(cells & !patch.inner, &|_, nearness| Rank::kept(nearness));
        let cells = cells & patch.inner;
        let priority = |place| atlas.priority(chunk, place).saturating_add(self.priority);
        judge(cells & chunk.with_priority, &|it, nearness| {
            Rank::new(priority(it), nearness)
        });
        if self.must_have >= 0.0 {
            let near = places(cells).filter(|&it| distances[it as usize] <= self.must_have);
            let near = near.fold(0, |all, place| all | 1 << place);
            judge(near, &|_, nearness| Rank::must_have(nearness));
        }
        let usual = chunk.layer_priority.saturating_add(self.priority);
        for index in places(cells & !chunk.with_priority).map(|it| it as usize % CELLS) {
            ranks[index] = ranks[index].min(Rank::new(usual, nearness[index]));
        }
    }
}
