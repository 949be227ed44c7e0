//! Active cells of an old revision that have no successor, and the new cells that lie under them.
//!
//! A proxy is orphaned when its level goes. It can only be hidden whole, so the cells under it await
//! the swap rather than replace it one by one.

use rustc_hash::FxHashMap;

use super::{ChunkState, Client, ClientCell};
use crate::CellKey;
use crate::schedule::{
    resident::ResidentIndex,
    tables::{CellMask, mask_of},
};

/// An active cell of an old revision, which no cell that awaits the swap replaces.
#[derive(Clone, Copy)]
pub(crate) struct Orphan {
    pub(crate) cell: ClientCell,
    /// Its room is needed, so it does not wait for the swap.
    pub(crate) goes_at_once: bool,
}

/// Some of a client's orphans, by the ground that they cover.
#[derive(Default)]
pub(crate) struct OrphanedProxies {
    /// Each one's position in the list of orphans.
    by_key: FxHashMap<CellKey, usize>,
    top_level: u16,
}

impl OrphanedProxies {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    /// The position of the orphan that is an ancestor of this cell.
    pub(crate) fn above(&self, mut key: CellKey) -> Option<usize> {
        (key.level..self.top_level).find_map(|_| {
            key = key.parent();
            self.by_key.get(&key).copied()
        })
    }
}

impl Client {
    pub(crate) fn orphaned_proxies(
        &self,
        index: &ResidentIndex,
        select: impl Fn(&Orphan) -> bool,
    ) -> OrphanedProxies {
        let mut proxies = OrphanedProxies::default();
        let orphans = self.migration.iter().flat_map(|it| &it.orphans);
        for (position, orphan) in orphans.enumerate().filter(|(_, it)| select(it)) {
            let key = self.entry(orphan.cell, index).key();
            if key.level > 0 {
                proxies.by_key.insert(key, position);
                proxies.top_level = proxies.top_level.max(key.level);
            }
        }
        proxies
    }

    /// Applies `change` to the cells that `select` picks of each chunk, if they lie under `proxies`.
    fn change_cells_under(
        &mut self,
        proxies: &OrphanedProxies,
        index: &ResidentIndex,
        select: impl Fn(&ChunkState) -> CellMask,
        change: impl Fn(&mut ChunkState, CellMask),
    ) {
        if proxies.is_empty() {
            return;
        }
        self.for_each_state(|client, state| {
            let cells = mask_of(select(&client.chunks[state]), |bit| {
                let key = client.entry(ClientCell { state, bit }, index).key();
                proxies.above(key).is_some()
            });
            if cells != 0 {
                change(&mut client.chunks[state], cells);
                client.chunks.mark_active_dirty(state);
            }
        });
    }

    /// Has the swap wait for all that is to be shown under an orphan, however late it came to be
    /// wanted; but makes nothing wait under one that goes at once.
    pub(super) fn update_swap_under_orphans(&mut self, index: &ResidentIndex) {
        self.change_cells_under(
            &self.orphaned_proxies(index, |it| it.goes_at_once),
            index,
            |state| state.cut.awaiting_revision_swap(),
            |state, cells| state.cut.leave_revision_swap(cells),
        );
        self.change_cells_under(
            &self.orphaned_proxies(index, |it| !it.goes_at_once),
            index,
            |state| state.cut.selected() & state.admitted() & !state.shown(),
            |state, cells| state.cut.join_revision_swap(cells),
        );
    }

    /// Takes the cells that lie under an orphan out of `activated`, and has them await the swap.
    pub(super) fn defer_activations_under_orphans(
        &mut self,
        activated: &mut Vec<ClientCell>,
        index: &ResidentIndex,
    ) {
        let proxies = self.orphaned_proxies(index, |it| !it.goes_at_once);
        activated.retain(|&cell| {
            let must_wait = proxies.above(self.entry(cell, index).key()).is_some();
            if must_wait {
                let state = &mut self.chunks[cell.state];
                state.sent.deactivate(cell.mask());
                state.cut.join_revision_swap(cell.mask());
            }
            !must_wait
        });
    }

    /// A new revision may give an orphan a successor, which must not give way to cells that only
    /// count as shown.
    pub(super) fn clear_cut_under_orphans(&mut self, index: &ResidentIndex) {
        self.change_cells_under(
            &self.orphaned_proxies(index, |_| true),
            index,
            |state| state.cut.awaiting_revision_swap() | state.cut.refined(),
            |state, cells| state.cut.clear(cells),
        );
    }
}
