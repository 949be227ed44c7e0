//! From the cells that observers watch to the cells that a client wants.
//!
//! A cell is near while it is watched or lingers. A near cell brings its siblings, so that they can
//! replace their proxy together, and its ancestors, so that one is at hand when they go.

use std::cmp::Reverse;

use super::{
    Decision, Host, Nanos,
    atlas::Atlas,
    bits::{places, put},
    client::{Client, Pass},
    holding::Slot,
    ledger::Account,
    queue::Candidate,
};
use crate::{LayerState, Target};

impl Client {
    /// One observer that wanted `old` of a holding's cells now wants `new`.
    #[inline]
    pub(super) fn watch(&mut self, place: u32, target: Target, old: u64, new: u64) {
        let holding = &mut self.holdings[place as usize];
        let counters = match target {
            Target::Active => &mut holding.watchers,
            Target::Loaded => &mut holding.preloaders,
        };
        counters.increment(new & !old);
        counters.decrement(old & !new);
        self.touch(place);
    }

    /// An observer's anchor moved, or one left, so distances are out of date. After a mere step,
    /// what comes into range is all on the rim, and needs no ranking unless other cells wait too.
    #[inline]
    pub(super) fn note_movement(&mut self, is_step: bool) {
        self.wants_changed = true;
        self.queue.is_stale = !is_step || self.queue.has_backlog();
    }

    /// Whether a cell that was wanted in an earlier pass may not be held.
    #[inline]
    pub(super) fn has_unsent_cells(&self) -> bool {
        self.queue.is_stale || self.binding.is_some()
    }

    /// It must come before any load, which may need such an asset again.
    #[inline]
    pub(super) fn drop_unneeded_assets(&mut self, host: &mut impl Host) {
        for asset in self.unneeded_assets.drain(..) {
            host.deliver(self.id, Decision::DropAsset(&asset));
        }
    }

    /// Derives what is wanted from the holdings that were touched, and from the timers.
    pub(super) fn take_stock(&mut self, pass: &mut Pass<'_, impl Host>) {
        self.drop_unneeded_assets(pass.host);
        self.expire_lingering(pass.now);
        let mut index = 0;
        while let Some(&place) = self.touched.get(index) {
            self.find_near(place, pass.now, pass.atlas);
            index += 1;
        }
        while let Some(place) = self.touched.pop() {
            self.settle(place, pass.atlas);
        }
        if !self.retries.is_empty() {
            self.expire_retries(pass.now);
        }
    }

    /// Also leaves a true departure at the top of the heap.
    pub(super) fn expire_lingering(&mut self, now: Nanos) {
        while let Some(&Reverse((due, place))) = self.departures.peek() {
            let holding = self.holdings.get_mut(place as usize);
            let first = |it: &super::holding::Holding| it.lingering.as_ref().map(|it| it[0]);
            match holding.and_then(|it| Some((first(it)?, it))) {
                Some(((at, _), _)) if at > due => _ = self.departures.pop(),
                Some(((at, _), _)) if at > now => return,
                Some(((_, cells), holding)) => {
                    holding.stop_lingering(cells);
                    self.touch(place);
                }
                None => _ = self.departures.pop(),
            }
        }
    }

    fn expire_retries(&mut self, now: Nanos) {
        let mut changed = Vec::new();
        self.retries.retain(|slot, retry| {
            let holding = self.holdings.get_mut(slot.holding as usize);
            let Some(holding) = holding.filter(|it| it.wanted & slot.bit() != 0) else {
                return false;
            };
            if retry.due.take_if(|due| *due <= now).is_some() {
                holding.failed &= !slot.bit();
                changed.push(slot.holding);
            }
            true
        });
        self.queue.is_stale |= !changed.is_empty();
        changed.sort_unstable();
        changed.into_iter().for_each(|it| self.mark_unshown(it));
    }

    /// When lingering cells go, or a failed load is tried again.
    #[inline]
    pub(super) fn next_timer(&self) -> Option<Nanos> {
        let departure = self.departures.peek().map(|Reverse((due, _))| *due);
        let retries = self.retries.values().filter_map(|retry| retry.due);
        retries.chain(departure).min()
    }

    pub(super) fn linger(&mut self, place: u32, cells: u64, due: Nanos) {
        let batches = self.holdings[place as usize]
            .lingering
            .get_or_insert_default();
        let later = batches.partition_point(|batch| batch.0 <= due);
        batches.insert(later, (due, cells));
        self.departures.push(Reverse((due, place)));
    }

    #[inline]
    fn find_near(&mut self, place: u32, now: Nanos, atlas: &Atlas) {
        let holding = &mut self.holdings[place as usize];
        let watchers = holding.watchers.nonzero();
        let (mut watched, mut leaving) = (0, 0);
        if holding.layer == LayerState::Unloaded || holding.is_retired {
            holding.lingering = None;
        } else {
            watched = watchers | holding.preloaders.nonzero();
            leaving = holding.watched & !watched & holding.held & !holding.doomed;
            holding.stop_lingering(watched);
        }
        holding.watched = watched;
        if leaving != 0 {
            match atlas.tiers[atlas.chunk(holding.chunk).tier as usize].unload_delay {
                0 => {}
                delay => self.linger(place, leaving, now.saturating_add(delay)),
            }
        }
        let holding = &mut self.holdings[place as usize];
        let lingering = holding.lingering_cells();
        let near = watched | lingering;
        let lit = match holding.layer {
            LayerState::Active => near & (watchers | lingering & holding.lit),
            _ => 0,
        };
        let changed = (near ^ holding.near | lit ^ holding.lit) & !holding.roots;
        (holding.near, holding.lit) = (near, lit);
        if changed != 0 {
            self.reopen(place, changed, atlas);
        }
    }

    /// Opens or closes the parents of `changed`, and theirs in turn.
    fn reopen(&mut self, place: u32, changed: u64, atlas: &Atlas) {
        for (parent, _) in atlas.parents(self.holdings[place as usize].chunk, changed) {
            let (mut is_open, mut is_lit) = (false, false);
            for (chunk, cells) in atlas.children(parent) {
                if let Some(part) = self.holding_of(chunk) {
                    let part = &self.holdings[part as usize];
                    is_open |= (part.near | part.open) & cells != 0;
                    is_lit |= (part.lit | part.lit_open) & cells != 0;
                }
            }
            let (above, bit) = (self.holding_for(parent.chunk, atlas), parent.bit());
            let holding = &mut self.holdings[above as usize];
            let was = (holding.open & bit != 0, holding.lit_open & bit != 0);
            if was == (is_open, is_lit) {
                continue;
            }
            put(&mut holding.open, bit, is_open);
            put(&mut holding.lit_open, bit, is_lit);
            let (descends, is_root) = (holding.descends & bit != 0, holding.roots & bit != 0);
            self.touch(above);
            for (chunk, cells) in atlas.children(parent).filter(|_| was.0 != is_open) {
                let part = self.holding_for(chunk, atlas);
                let holding = &mut self.holdings[part as usize];
                put(&mut holding.wanted, cells, is_open);
                put(&mut holding.exposed, cells, descends);
                self.touch(part);
            }
            if !is_root {
                self.reopen(above, bit, atlas);
            }
        }
    }

    /// Brings the ledger and the queue in line with what a holding wants.
    #[inline]
    fn settle(&mut self, place: u32, atlas: &Atlas) {
        let holding = &mut self.holdings[place as usize];
        holding.is_touched = false;
        holding.wanted =
            holding.wanted & !holding.roots | (holding.near | holding.open) & holding.roots;
        holding.denied &= holding.wanted;
        holding.refused &= holding.wanted;
        holding.failed &= holding.wanted;
        holding.coarse &= holding.open;
        let counted = match holding.is_retired {
            true => holding.active,
            false => holding.wanted & !(holding.refused | holding.void),
        };
        let spare = counted & holding.near & holding.roots & !(holding.watched | holding.open);

        let chunk = atlas.chunk(holding.chunk);
        let cargo = |cell| atlas.cargo(chunk, cell, self.channels);
        for cell in places(counted & !holding.counted) {
            self.ledger.add(Account::Wanted, cargo(cell), drop);
            if holding.held >> cell & 1 == 0 {
                let slot = Slot {
                    holding: place,
                    place: cell,
                };
                let priority = atlas.priority(chunk, cell);
                self.queue
                    .arrive(Candidate::on_the_rim(slot, priority, chunk.level));
            }
        }
        for cell in places(holding.counted & !counted) {
            self.ledger.remove(Account::Wanted, cargo(cell), drop);
            atlas.prefetch_cell(chunk, cell);
        }
        for cell in places(spare ^ holding.spare) {
            match spare >> cell & 1 {
                0 => self.spare_bytes -= cargo(cell).own_bytes,
                _ => self.spare_bytes += cargo(cell).own_bytes,
            }
        }
        self.wants_changed |= counted != holding.counted || spare != holding.spare;
        (holding.counted, holding.spare) = (counted, spare);
        self.mark_unshown(place);
    }
}
