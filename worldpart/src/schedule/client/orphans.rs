//! Active cells of an old revision that have no successor, and the new cells that must wait for them.
//!
//! A proxy is orphaned when its level goes, and all of a grid's cells are when its cell size changes.
//! No new cell can then replace one alone, so those that would overlap it await the swap.

use rustc_hash::FxHashMap;

use super::{ChunkState, Client, ClientCell};
use crate::schedule::{
    resident::ResidentIndex,
    tables::{CellMask, mask_of},
};
use crate::{Bounds, CellKey, CellRef, NameId};

/// An active cell of an old revision, which no cell that awaits the swap replaces.
#[derive(Clone, Copy)]
pub(crate) struct Orphan {
    pub(crate) cell: ClientCell,
    /// Its room is needed, so it does not wait for the swap.
    pub(crate) goes_at_once: bool,
    /// Its grid has another cell size now, so its key names other ground.
    pub(super) is_resized: bool,
}

/// The ground that some of a client's orphans cover.
#[derive(Default)]
pub(crate) struct OrphanCover {
    /// Each one's position in the list of orphans.
    proxies: FxHashMap<CellKey, usize>,
    top_level: u16,
    /// The box round those that are resized, by grid and layer.
    resized: FxHashMap<(NameId, NameId), Bounds>,
}

impl OrphanCover {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.proxies.is_empty() && self.resized.is_empty()
    }

    /// The position of the orphan that is an ancestor of this cell.
    pub(crate) fn proxy_above(&self, mut key: CellKey) -> Option<usize> {
        (key.level..self.top_level).find_map(|_| {
            key = key.parent();
            self.proxies.get(&key).copied()
        })
    }

    /// Whether an orphan may be shown for this cell, which the swap must then wait for.
    fn covers(&self, cell: CellRef<'_>) -> bool {
        let (key, new) = (cell.key(), cell.bounds());
        let touches = |old: &Bounds| {
            (0..3).all(|axis| old.min[axis] <= new.max[axis] && new.min[axis] <= old.max[axis])
        };
        self.proxy_above(key).is_some()
            || (self.resized.get(&(key.grid, key.layer))).is_some_and(touches)
    }

    /// Whether this cell must wait for the swap. Cells of two sizes are never shown side by side, since
    /// a proxy of either could not be traded without a hole or an overlap.
    fn blocks(&self, cell: CellRef<'_>) -> bool {
        let key = cell.key();
        self.proxy_above(key).is_some() || self.resized.contains_key(&(key.grid, key.layer))
    }
}

impl Client {
    pub(crate) fn orphan_cover(
        &self,
        index: &ResidentIndex,
        select: impl Fn(&Orphan) -> bool,
    ) -> OrphanCover {
        let mut cover = OrphanCover::default();
        let orphans = self.migration.iter().flat_map(|it| &it.orphans);
        for (position, orphan) in orphans.enumerate().filter(|(_, it)| select(it)) {
            let entry = self.entry(orphan.cell, index);
            let (key, bounds) = (entry.key(), entry.bounds());
            if orphan.is_resized {
                let all = cover.resized.entry((key.grid, key.layer)).or_insert(bounds);
                *all = all.union(bounds);
            } else if key.level > 0 {
                cover.proxies.insert(key, position);
                cover.top_level = cover.top_level.max(key.level);
            }
        }
        cover
    }

    /// Applies `change` to the cells that `select` picks of each chunk, if they pass `test` for `cover`.
    fn change_cells(
        &mut self,
        cover: &OrphanCover,
        test: impl Fn(&OrphanCover, CellRef<'_>) -> bool,
        index: &ResidentIndex,
        select: impl Fn(&ChunkState) -> CellMask,
        change: impl Fn(&mut ChunkState, CellMask),
    ) {
        if cover.is_empty() {
            return;
        }
        self.for_each_state(|client, state| {
            let cells = mask_of(select(&client.chunks[state]), |bit| {
                test(cover, client.entry(ClientCell { state, bit }, index))
            });
            if cells != 0 {
                change(&mut client.chunks[state], cells);
                client.chunks.mark_active_dirty(state);
            }
        });
    }

    /// Has the swap wait for all that is to be shown in place of an orphan, however late it came to be
    /// wanted; but makes nothing wait under a proxy that goes at once.
    pub(super) fn update_swap_under_orphans(&mut self, index: &ResidentIndex) {
        self.change_cells(
            &self.orphan_cover(index, |it| it.goes_at_once && !it.is_resized),
            OrphanCover::covers,
            index,
            |state| state.cut.awaiting_revision_swap(),
            |state, cells| state.cut.leave_revision_swap(cells),
        );
        self.change_cells(
            &self.orphan_cover(index, |it| !it.goes_at_once),
            OrphanCover::covers,
            index,
            |state| state.cut.selected() & state.admitted() & !state.shown(),
            |state, cells| state.cut.join_revision_swap(cells),
        );
    }

    /// Takes the cells that an orphan blocks out of `activated`, and has them await the swap.
    pub(super) fn defer_blocked_activations(
        &mut self,
        activated: &mut Vec<ClientCell>,
        index: &ResidentIndex,
    ) {
        let cover = self.orphan_cover(index, |it| !it.goes_at_once);
        activated.retain(|&cell| {
            let must_wait = cover.blocks(self.entry(cell, index));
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
        self.change_cells(
            &self.orphan_cover(index, |_| true),
            OrphanCover::blocks,
            index,
            |state| state.cut.awaiting_revision_swap() | state.cut.refined(),
            |state, cells| state.cut.clear(cells),
        );
    }
}
