//! Moves one client from one revision of the world to the next.
//!
//! A cell whose bytes are the same moves to the new chunk with no decision. One that changed stays
//! active, while its successor *awaits the swap*: it counts as shown, so proxies and budgets go on
//! working. When all successors have loaded, they replace the old cells at once.

use std::{ops::RangeInclusive, sync::Arc};

use rustc_hash::FxHashMap;

use super::{Client, ClientCell, StateId, orphans::Orphan};
use crate::schedule::{
    resident::ResidentIndex,
    tables::{CellMask, bits},
};
use crate::{CellRef, World};

#[derive(Default)]
pub(crate) struct Migration {
    pub(super) is_swap_pending: bool,
    /// For each cell that awaits the swap, its active old revision, if it has one.
    pub(crate) predecessors: FxHashMap<ClientCell, ClientCell>,
    pub(crate) orphans: Vec<Orphan>,
    /// How many of the client's chunk states are of old revisions.
    pub(crate) retired_states: u32,
    /// Oldest first.
    old_worlds: Vec<OldWorld>,
    /// The last that was issued under an old revision.
    last_ticket: u64,
}

/// An old revision, whose files must stay while its cells are held or what was sent from it is unacked.
struct OldWorld {
    world: Arc<World>,
    revision: u64,
    tickets: RangeInclusive<u64>,
}

impl Client {
    /// For when `index` has just left `old`. The caller then scans the client's observers again.
    pub(crate) fn start_migration(&mut self, old: &Arc<World>, index: &mut ResidentIndex) {
        let last_ticket = self.tickets.last();
        let migration = self.migration.get_or_insert_default();
        migration.old_worlds.push(OldWorld {
            world: old.clone(),
            revision: index.revision - 1,
            tickets: migration.last_ticket + 1..=last_ticket,
        });
        migration.is_swap_pending = true;
        migration.last_ticket = last_ticket;
        self.clear_cut_under_orphans(index);
        self.leave_retired_chunks(index);
        self.rebuild_hlod_state(index);
        self.queue.clear();
        self.invalidate_ranks();
        self.levels.forget_unsent();
        // It ranked cells that are no longer the ones wanted.
        self.work.take_deferred_ranking();
    }

    /// Sorts the cells of retired chunks into those that move, predecessors and orphans.
    fn leave_retired_chunks(&mut self, index: &mut ResidentIndex) {
        let mut moved = FxHashMap::default();
        let mut predecessors = FxHashMap::default();
        let mut orphans = Vec::new();
        let mut retired_states = 0;
        self.for_each_state(|client, id| {
            let state = &mut client.chunks[id];
            if !index.chunk(state.chunk).is_retired {
                return;
            }
            state.is_retired = true;
            retired_states += 1;
            let in_use = state.sent.held() | state.sent.any_unacked();
            let in_cut = state.cut.awaiting_revision_swap() | state.cut.refined();
            for bit in bits(in_use | in_cut) {
                let old = ClientCell { state: id, bit };
                let is_resized = client.is_resized(old, index);
                let new = (client.successor(old, index))
                    .filter(|&new| !is_resized || client.is_unchanged(old, new, index));
                if let Some(new) = new {
                    let [from, to] = client.chunks.pair_mut(old.state, new.state);
                    from.cut.move_cell(old.bit, &mut to.cut, new.bit);
                }
                let is_active = old.is_in(client.chunks[id].sent.active());
                match new.filter(|it| !it.is_in(client.chunks[it.state].excluded.empty())) {
                    Some(new) if client.is_unchanged(old, new, index) => {
                        client.move_unchanged(old, new);
                        moved.insert(old, new);
                    }
                    Some(new) if is_active => _ = predecessors.insert(new, old),
                    None if is_active => orphans.push(Orphan {
                        cell: old,
                        goes_at_once: false,
                        is_resized,
                    }),
                    _ => {}
                }
            }
            client.chunks[id].cut.clear(CellMask::MAX);
        });
        for new in predecessors.keys() {
            self.chunks[new.state].cut.join_revision_swap(new.mask());
        }
        self.tickets.relocate(|cell| moved.get(&cell).copied());
        let migration = self.migration.get_or_insert_default();
        migration.predecessors = predecessors;
        migration.orphans = orphans;
        migration.retired_states = retired_states;
    }

    /// Whether the grid of a retired cell has had its cell size changed since.
    fn is_resized(&self, old: ClientCell, index: &ResidentIndex) -> bool {
        let grid = self.entry(old, index).key().grid;
        let revision = index.chunk(self.chunks[old.state].chunk).last_revision;
        let mut old_worlds = self.migration.iter().flat_map(|it| &it.old_worlds);
        let before = old_worlds.find(|it| it.revision == revision);
        (before.and_then(|it| it.world.grid(grid)))
            .zip(index.world.grid(grid))
            .is_some_and(|(before, now)| before.cell_size != now.cell_size)
    }

    /// The same cell in the current world.
    fn successor(&mut self, old: ClientCell, index: &mut ResidentIndex) -> Option<ClientCell> {
        let key = self.entry(old, index).key();
        index.open_key(key.block()).ok()?;
        let new = index.find(key)?;
        Some(ClientCell {
            state: self.ensure_state(new.chunk, index),
            bit: new.bit,
        })
    }

    /// The entries must match as well as the hashes, or the ledger would give back what it never took.
    fn is_unchanged(&self, old: ClientCell, new: ClientCell, index: &ResidentIndex) -> bool {
        let [a, b] = [old, new].map(|cell| self.entry(cell, index));
        let bytes = |it: CellRef<'_>| it.bytes_in(self.subscription.channels);
        a.hash() == b.hash() && bytes(a) == bytes(b) && a.assets().eq(b.assets())
    }

    fn move_unchanged(&mut self, old: ClientCell, new: ClientCell) {
        let [from, to] = self.chunks.pair_mut(old.state, new.state);
        from.sent.move_cell(old.bit, &mut to.sent, new.bit);
        if let Some(until) = from
            .interest
            .move_lingering(old.bit, &mut to.interest, new.bit)
        {
            self.timers.start_unload_delay(new.state, until);
        }
    }

    /// The links between chunks have changed. This restores the cut from what is shown, and leaves
    /// the rest that follows from them to be derived afresh.
    fn rebuild_hlod_state(&mut self, index: &ResidentIndex) {
        self.for_each_state(|client, id| {
            let state = &mut client.chunks[id];
            let chunk = index.chunk(state.chunk);
            state.layer = client.subscription.layer_state(chunk.layer, &index.world);
            state.cut.leave_revision_swap(state.sent.active());
            state.forget_hlod_links(client.subscription.roots_of(chunk));
            client.chunks.mark_wanted_dirty(id);
        });
        self.for_each_state(|client, id| {
            let state = &client.chunks[id];
            if !state.is_retired {
                client.refine_ancestors(id, state.shown(), index);
            }
        });
        self.for_each_state(|client, id| {
            let state = &client.chunks[id];
            for (parent, children) in index.parents(state.chunk, !state.roots()) {
                let refined = client
                    .chunks
                    .of_chunk(parent.chunk)
                    .map_or(0, |it| it.cut.refined());
                client.chunks[id]
                    .cut
                    .set_eligible(children, refined & parent.mask() != 0);
            }
        });
    }

    /// The ancestors of cells that are shown are refined, even if they are new.
    fn refine_ancestors(&mut self, id: StateId, cells: CellMask, index: &ResidentIndex) {
        let state = &self.chunks[id];
        for (parent, _) in index.parents(state.chunk, cells & !state.roots()) {
            let parent_id = self.ensure_state(parent.chunk, index);
            self.chunks[parent_id].cut.force_refined(parent.mask());
            self.refine_ancestors(parent_id, parent.mask(), index);
        }
    }

    /// Cells on the cut that are new since this revision join the swap, so that their siblings stay
    /// shown. A new root joins only if there are old cells to trade it for.
    pub(crate) fn add_new_cells_to_swap(&mut self, since: u64, index: &ResidentIndex) {
        let has_old_cells = (self.migration.as_ref())
            .is_some_and(|it| !it.predecessors.is_empty() || !it.orphans.is_empty());
        for (_, state) in self.chunks.iter_mut() {
            if index.chunk(state.chunk).revision >= since && !state.is_retired {
                state.update_eligible_roots();
                let left_out = if has_old_cells { 0 } else { state.roots() };
                state
                    .cut
                    .join_revision_swap(state.waiting() & state.cut.selected() & !left_out);
            }
        }
    }

    /// The cell no longer awaits the swap, and its old revision goes now.
    pub(crate) fn drop_from_revision_swap(&mut self, new: ClientCell) {
        self.chunks[new.state].cut.leave_revision_swap(new.mask());
        self.chunks.mark_active_dirty(new.state);
        if let Some(migration) = &mut self.migration
            && let Some(cell) = migration.predecessors.remove(&new)
        {
            migration.orphans.push(Orphan {
                cell,
                goes_at_once: true,
                is_resized: false,
            });
        }
    }

    /// The old revision that is active instead of a cell, or else the cell itself.
    pub(crate) fn shown_for(&self, cell: ClientCell) -> ClientCell {
        let old = (self.migration.as_ref()).and_then(|it| it.predecessors.get(&cell));
        old.copied().unwrap_or(cell)
    }

    /// Lets go of old revisions once nothing that was sent can refer to their files.
    pub(crate) fn release_old_revisions(&mut self, index: &ResidentIndex) {
        self.migration.take_if(|it| {
            !it.is_swap_pending
                && it.retired_states == 0
                && self.tickets.are_acked_up_to(it.last_ticket)
        });
        // A client that lags, or a world that keeps changing, must not keep every revision since.
        if let Some(migration) = self.migration.as_mut().filter(|it| it.old_worlds.len() > 1) {
            let retired = self.chunks.values().filter(|it| it.is_retired);
            let held: Vec<_> = retired
                .map(|it| index.chunk(it.chunk).last_revision)
                .collect();
            migration.old_worlds.retain(|it| {
                held.contains(&it.revision) || self.tickets.any_is_unacked(&it.tickets)
            });
        }
    }
}
