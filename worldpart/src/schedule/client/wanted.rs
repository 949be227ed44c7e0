//! From the cells that observers request to the cells that a client wants.
//!
//! A cell is needed while it is requested or lingers. A needed cell brings its siblings, so that they
//! can replace their proxy together, and its ancestors, so that one is loaded when they go.

use super::{Account, Candidate, Client, ClientCell, Pass, StateId};
use crate::Target;
use crate::schedule::{
    interface::{Decision, Host, Nanos},
    resident::ResidentIndex,
    tables::{CellMask, bits},
};

impl Client {
    /// One observer that requested `old` of a chunk's cells now requests `new`.
    #[inline]
    pub(crate) fn change_request(
        &mut self,
        id: StateId,
        target: Target,
        old: CellMask,
        new: CellMask,
    ) {
        self.chunks[id].interest.change_request(target, old, new);
        self.chunks.mark_wanted_dirty(id);
    }

    /// An observer jumped, changed or left, so every distance is out of date.
    #[inline]
    pub(crate) fn invalidate_ranks(&mut self) {
        self.budget.is_admission_stale = true;
        self.queue.is_stale = true;
    }

    /// An observer moved by about its margin. What comes into range is then all at the edge, and needs
    /// no ranking unless other cells wait too.
    #[inline]
    pub(crate) fn note_short_move(&mut self) {
        self.budget.is_admission_stale = true;
        self.queue.is_stale = self.queue.has_older_cells();
    }

    /// Whether a cell that was wanted in an earlier pass might still be unsent.
    #[inline]
    pub(crate) fn has_unsent_cells(&self) -> bool {
        self.queue.is_stale || self.budget.is_exceeded()
    }

    /// It must come before any load, which may need such an asset again.
    #[inline]
    pub(crate) fn drop_unused_assets(&mut self, host: &mut impl Host) {
        for asset in self.ledger.take_unused_assets() {
            host.deliver(self.id, Decision::DropAsset(&asset));
        }
    }

    /// Derives what is wanted from the requests that have changed, and from the timers.
    pub(crate) fn update_wanted(&mut self, pass: &mut Pass<'_, impl Host>) {
        self.drop_unused_assets(pass.host);
        self.timers.expire_unload_delays(pass.now, &mut self.chunks);
        // The list grows meanwhile, by the chunks of parents and siblings.
        let mut next = 0;
        while let Some(&id) = self.chunks.wanted_dirty().get(next) {
            self.update_needed(id, pass.now, pass.index);
            next += 1;
        }
        while let Some(id) = self.chunks.pop_wanted_dirty() {
            self.count_and_enqueue(id, pass.index);
        }
        if self.timers.has_retries() {
            self.queue.is_stale |= self.timers.expire_retries(pass.now, &mut self.chunks);
        }
    }

    #[inline]
    fn update_needed(&mut self, id: StateId, now: Nanos, index: &ResidentIndex) {
        let state = &mut self.chunks[id];
        let chunk = state.chunk;
        let changed = state.update_needed(|| {
            let delay = index.grid_level(index.chunk(chunk).grid_level).unload_delay;
            let until = (delay != 0).then(|| now.saturating_add(delay))?;
            self.timers.start_unload_delay(id, until);
            Some(until)
        });
        if changed != 0 {
            self.update_ancestors(id, changed, index);
        }
    }

    /// Tells the parents of `changed` what is needed under them, and their parents in turn.
    fn update_ancestors(&mut self, id: StateId, changed: CellMask, index: &ResidentIndex) {
        for (parent, _) in index.parents(self.chunks[id].chunk, changed) {
            let (mut is_needed, mut wants_active) = (false, false);
            for (chunk, children) in index.children(parent) {
                if let Some(state) = self.chunks.of_chunk(chunk) {
                    is_needed |= state.interest.subtree_needed() & children != 0;
                    wants_active |= state.interest.subtree_wants_active() & children != 0;
                }
            }
            let parent_id = self.ensure_state(parent.chunk, index);
            let state = &mut self.chunks[parent_id];
            let proxy = parent.mask();
            let was_needed = state.interest.descendant_needed() & proxy != 0;
            let wanted_active = state.interest.descendant_wants_active() & proxy != 0;
            if was_needed == is_needed && wanted_active == wants_active {
                continue;
            }
            state
                .interest
                .set_descendants(proxy, is_needed, wants_active);
            let is_refined = state.cut.refined() & proxy != 0;
            let is_root = state.roots() & proxy != 0;
            self.chunks.mark_wanted_dirty(parent_id);
            if was_needed != is_needed {
                for (chunk, children) in index.children(parent) {
                    let id = self.ensure_state(chunk, index);
                    let state = &mut self.chunks[id];
                    state.set_siblings_wanted(children, is_needed);
                    state.cut.set_eligible(children, is_refined);
                    self.chunks.mark_wanted_dirty(id);
                }
            }
            if !is_root {
                self.update_ancestors(parent_id, proxy, index);
            }
        }
    }

    /// Brings the ledger and the queue in line with what is wanted of one chunk.
    #[inline]
    fn count_and_enqueue(&mut self, id: StateId, index: &ResidentIndex) {
        let state = &mut self.chunks[id];
        let before = state.update_wanted();
        let after = state.counted();
        let chunk = index.chunk(state.chunk);
        let cost = |bit| index.cost(chunk, bit, self.subscription.channels);
        for bit in bits(after.wanted & !before.wanted) {
            self.ledger.add(Account::Wanted, cost(bit));
            let cell = ClientCell { state: id, bit };
            if !cell.is_in(state.sent.held()) {
                let priority = index.priority(chunk, bit);
                self.queue.push_unranked(Candidate::at_edge_of_range(
                    cell,
                    priority,
                    chunk.hlod_level,
                ));
            }
        }
        for bit in bits(before.wanted & !after.wanted) {
            self.ledger.remove(Account::Wanted, cost(bit));
            // Its unload is about to be sent.
            index.prefetch_cell(chunk, bit);
        }
        for bit in bits(after.only_lingering ^ before.only_lingering) {
            if after.only_lingering >> bit & 1 == 0 {
                self.ledger.lingering_bytes -= cost(bit).own_bytes;
            } else {
                self.ledger.lingering_bytes += cost(bit).own_bytes;
            }
        }
        self.budget.is_admission_stale |= after != before;
        self.chunks.mark_active_dirty(id);
    }
}
