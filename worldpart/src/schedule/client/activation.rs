//! Chooses which held cells are active, and unloads those that are neither admitted nor shown.
//!
//! Under each root, what is active is a cut through the HLOD tree: a proxy or its descendants, never
//! both. A proxy is refined only when all its children are covered, so no hole opens. Cells of an old
//! revision are shown instead of their successors until all of those have loaded.

use std::cmp::Reverse;

use super::{Client, ClientCell, Pass, StateId, orphans::Orphan};
use crate::schedule::{
    interface::{Host, Step},
    resident::{IndexCell, ResidentIndex},
    tables::{CellMask, bits},
};
use crate::{CellKey, LayerState, Swap};

/// Buffers that all clients share.
#[derive(Default)]
pub(crate) struct Activation {
    round: Vec<StateId>,
    to_deactivate: Vec<ClientCell>,
    to_activate: Vec<ClientCell>,
    /// Activations that are part of no swap, with their priorities.
    unswapped: Vec<(Reverse<i32>, ClientCell)>,
}

/// Whether one is the other, or an ancestor of it.
fn overlap(mut low: CellKey, mut high: CellKey) -> bool {
    if low.level > high.level {
        (low, high) = (high, low);
    }
    while low.level < high.level {
        low = low.parent();
    }
    low == high
}

impl Activation {
    /// Sends the activations, deactivations and unloads of every chunk that is marked active-dirty.
    #[inline]
    pub(crate) fn update_active(&mut self, client: &mut Client, pass: &mut Pass<'_, impl Host>) {
        while !client.chunks.active_dirty().is_empty() {
            self.do_round(client, pass);
        }
        if client.migration.is_some() {
            self.swap_revisions_if_ready(client, pass);
            while !client.chunks.active_dirty().is_empty() {
                self.do_round(client, pass);
            }
        }
    }

    /// Coverage goes up the trees, the cut comes down them, and what is left over is unloaded.
    fn do_round(&mut self, client: &mut Client, pass: &mut Pass<'_, impl Host>) {
        let index = pass.index;
        let mut has_trees = false;
        // The list grows meanwhile, by the chunks of ancestors.
        let mut next = 0;
        while let Some(&id) = client.chunks.active_dirty().get(next) {
            if client.chunks[id].has_parents() {
                client.propagate_coverage(id, index);
                has_trees = true;
            }
            next += 1;
        }
        let mut round = std::mem::take(&mut self.round);
        client.chunks.start_round(&mut round);
        if has_trees {
            round.sort_by_key(|&id| Reverse(index.chunk(client.chunks[id].chunk).hlod_level));
        }
        for &id in &round {
            self.update_chunk(id, client, pass);
        }
        self.unswapped.sort_unstable();
        for (_, cell) in self.unswapped.drain(..) {
            client.send(Step::Activate, cell, 0, None, pass);
        }
        for id in round.drain(..) {
            let unloadable = client.chunks[id].unloadable();
            if unloadable != 0 {
                client.unload(id, unloadable, pass);
            }
            client.chunks.end_round_of(id);
            client.remove_state_if_unused(id, index);
        }
        self.round = round;
    }

    #[inline]
    fn update_chunk(&mut self, id: StateId, client: &mut Client, pass: &mut Pass<'_, impl Host>) {
        let state = &mut client.chunks[id];
        if state.is_retired {
            return;
        }
        state.update_eligible_roots();
        // Each proxy trades with its descendants in a swap of its own.
        for bit in bits(state.refinement_changes()) {
            self.update_subtrees(id, 1 << bit, client, pass.index);
            self.send_swap(client, pass);
        }
        self.update_subtrees(id, CellMask::MAX, client, pass.index);
        if client.migration.is_some() && !self.to_activate.is_empty() {
            // An activation may have to replace a cell of an old revision.
            return self.send_swap(client, pass);
        }
        for cell in self.to_deactivate.drain(..) {
            client.send(Step::Deactivate, cell, 0, None, pass);
        }
        let chunk = pass.index.chunk(client.chunks[id].chunk);
        let with_priority =
            |cell: ClientCell| (Reverse(pass.index.priority(chunk, cell.bit)), cell);
        self.unswapped
            .extend(self.to_activate.drain(..).map(with_priority));
    }

    /// Moves the cut at `cells` and under them, and lists the cells to activate and deactivate.
    fn update_subtrees(
        &mut self,
        id: StateId,
        cells: CellMask,
        client: &mut Client,
        index: &ResidentIndex,
    ) {
        let state = &mut client.chunks[id];
        let change = state.update_cut(cells);
        let chunk = state.chunk;
        let refined = state.cut.refined();
        let cell = |bit| ClientCell { state: id, bit };
        self.to_activate.extend(bits(change.activated).map(cell));
        self.to_deactivate
            .extend(bits(change.deactivated).map(cell));
        for new in bits(change.left_revision_swap).map(cell) {
            let migration = client.migration.as_mut();
            if let Some(old) = migration.and_then(|it| it.predecessors.remove(&new)) {
                self.deactivate_old(old, client);
            }
        }
        for bit in bits(change.toggled) {
            let is_refined = refined >> bit & 1 != 0;
            for (chunk, children) in index.children(IndexCell { chunk, bit }) {
                if let Some(id) = client.chunks.id_of(chunk) {
                    client.chunks[id].cut.set_eligible(children, is_refined);
                    client.chunks.mark_active_dirty(id);
                    self.update_subtrees(id, children, client, index);
                }
            }
        }
    }

    /// For an active cell of an old revision.
    fn deactivate_old(&mut self, old: ClientCell, client: &mut Client) {
        client.chunks[old.state].sent.deactivate(old.mask());
        client.chunks.mark_wanted_dirty(old.state);
        client.chunks.mark_active_dirty(old.state);
        self.to_deactivate.push(old);
    }

    fn deactivate_orphans(&mut self, client: &mut Client, goes: impl Fn(&Client, Orphan) -> bool) {
        let Some(migration) = &mut client.migration else {
            return;
        };
        let mut orphans = std::mem::take(&mut migration.orphans);
        orphans.retain(|&orphan| {
            let goes = goes(client, orphan);
            if goes {
                self.deactivate_old(orphan.cell, client);
            }
            !goes
        });
        client.migration.get_or_insert_default().orphans = orphans;
    }

    /// Sends the listed deactivations and activations, marked as one swap if there are both.
    fn send_swap(&mut self, client: &mut Client, pass: &mut Pass<'_, impl Host>) {
        if client
            .migration
            .as_ref()
            .is_some_and(|it| !it.orphans.is_empty())
        {
            client.defer_blocked_activations(&mut self.to_activate, pass.index);
            let key = |client: &Client, cell| client.entry(cell, pass.index).key();
            let keys: Vec<_> = self.to_activate.iter().map(|&it| key(client, it)).collect();
            self.deactivate_orphans(client, |client, orphan| {
                if orphan.is_resized {
                    return orphan.goes_at_once;
                }
                keys.iter()
                    .any(|&new| overlap(new, key(client, orphan.cell)))
            });
        }
        let has_both = !self.to_deactivate.is_empty() && !self.to_activate.is_empty();
        let swap = has_both.then(|| Swap {
            id: client.tickets.next_swap_id(),
            size: (self.to_deactivate.len() + self.to_activate.len()) as u64,
        });
        for cell in self.to_deactivate.drain(..) {
            client.send(Step::Deactivate, cell, 0, swap, pass);
        }
        for cell in self.to_activate.drain(..) {
            client.send(Step::Activate, cell, 0, swap, pass);
        }
    }

    /// Once every cell that awaits the swap has loaded, trades them all for the old revision's cells.
    #[cold]
    fn swap_revisions_if_ready(&mut self, client: &mut Client, pass: &mut Pass<'_, impl Host>) {
        if client
            .migration
            .as_ref()
            .is_none_or(|it| !it.is_swap_pending)
        {
            return;
        }
        client.update_swap_under_orphans(pass.index);
        let is_ready = client
            .chunks
            .values()
            .all(|it| it.cut.awaiting_revision_swap() & !it.sent.activatable() == 0);
        self.deactivate_orphans(client, |client, orphan| {
            let layer = client.chunks[orphan.cell.state].layer;
            is_ready || orphan.goes_at_once || layer != LayerState::Active
        });
        if is_ready {
            let migration = client.migration.get_or_insert_default();
            migration.is_swap_pending = false;
            let mut old: Vec<_> = std::mem::take(&mut migration.predecessors)
                .into_values()
                .collect();
            old.sort_unstable();
            old.into_iter()
                .for_each(|old| self.deactivate_old(old, client));
            for (id, state) in client.chunks.iter_mut() {
                let new = state.cut.awaiting_revision_swap();
                state.cut.leave_revision_swap(new);
                state.sent.activate(new);
                self.to_activate
                    .extend(bits(new).map(|bit| ClientCell { state: id, bit }));
            }
        }
        self.send_swap(client, pass);
    }
}

impl Client {
    /// Tells the ancestors of a chunk's cells whether those can be shown.
    fn propagate_coverage(&mut self, id: StateId, index: &ResidentIndex) {
        let state = &mut self.chunks[id];
        let changed = state.update_coverage();
        for (parent, _) in index.parents(state.chunk, changed) {
            let are_covered = index.children(parent).all(|(chunk, children)| {
                self.chunks
                    .of_chunk(chunk)
                    .is_some_and(|it| children & !it.cut.covered() == 0)
            });
            let parent_id = match self.chunks.id_of(parent.chunk) {
                Some(parent_id) => parent_id,
                None if are_covered => self.ensure_state(parent.chunk, index),
                None => continue,
            };
            let cut = &mut self.chunks[parent_id].cut;
            if cut.set_children_covered(parent.mask(), are_covered) {
                self.chunks.mark_active_dirty(parent_id);
                self.propagate_coverage(parent_id, index);
            }
        }
    }

    /// Evicts the cells that are shown but no longer admitted, to make room for their proxy. It spares
    /// those whose proxy only awaits an ack.
    #[cold]
    pub(crate) fn evict_fallbacks(&mut self, index: &ResidentIndex) {
        self.for_each_state(|client, id| {
            let state = &client.chunks[id];
            let mut fallbacks = state.shown() & !state.admitted();
            for (parent, children) in index.parents(state.chunk, fallbacks & !state.roots()) {
                if client.proxy_awaits_ack(parent, index) {
                    fallbacks &= !children;
                }
            }
            if fallbacks != 0 && !state.is_retired {
                let active = fallbacks & state.sent.active();
                let awaiting_revision_swap = fallbacks & state.cut.awaiting_revision_swap();
                client.chunks[id].sent.force_unload(active);
                client.chunks.mark_active_dirty(id);
                for bit in bits(awaiting_revision_swap) {
                    client.drop_from_revision_swap(ClientCell { state: id, bit });
                }
            }
        });
    }

    /// Whether this proxy or one above it has been sent, and waits only for an ack to be shown.
    fn proxy_awaits_ack(&self, proxy: IndexCell, index: &ResidentIndex) -> bool {
        let Some(state) = self.chunks.of_chunk(proxy.chunk) else {
            return false;
        };
        let in_flight = state.sent.held() & state.admitted() & state.sent.any_unacked();
        in_flight & proxy.mask() != 0
            || (index.parents(proxy.chunk, proxy.mask()))
                .any(|(it, _)| self.proxy_awaits_ack(it, index))
    }
}
