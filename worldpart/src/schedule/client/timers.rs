//! One client's timers: unload delays, and the waits before failed loads are tried again.

use std::{cmp::Reverse, collections::BinaryHeap, time::Duration};

use rustc_hash::FxHashMap;

use super::{ChunkStates, ClientCell, StateId};
use crate::schedule::interface::{Nanos, nanos};

/// The wait after a client's first failure to load a cell: a passing fault then costs only some frames.
const FIRST_RETRY: Duration = Duration::from_millis(250);
/// The wait doubles up to this, so a lasting fault costs two reads a minute.
const LONGEST_RETRY: Duration = Duration::from_secs(32);

#[derive(Clone, Copy, Default)]
pub(crate) struct Retry {
    pub(crate) failures: u32,
    pub(crate) due: Option<Nanos>,
}

#[derive(Default)]
pub(crate) struct Timers {
    /// When each chunk's lingering cells go. It may name some that have been requested again.
    unload_delays: BinaryHeap<Reverse<(Nanos, StateId)>>,
    retries: FxHashMap<ClientCell, Retry>,
}

impl Timers {
    #[inline]
    pub(crate) fn next_due(&self) -> Option<Nanos> {
        let unload = self.unload_delays.peek().map(|Reverse((due, _))| *due);
        let retries = self.retries.values().filter_map(|retry| retry.due);
        retries.chain(unload).min()
    }

    pub(crate) fn has_unload_delays(&self) -> bool {
        !self.unload_delays.is_empty()
    }

    pub(super) fn start_unload_delay(&mut self, state: StateId, until: Nanos) {
        self.unload_delays.push(Reverse((until, state)));
    }

    /// Ends the lingering that is due. It also drops outdated timers from the top of the heap, so
    /// that [`Timers::next_due`] gives no false alarm.
    pub(crate) fn expire_unload_delays(&mut self, now: Nanos, chunks: &mut ChunkStates) {
        while let Some(&Reverse((due, id))) = self.unload_delays.peek() {
            let first = chunks.get(id).and_then(|it| it.interest.first_to_expire());
            match first.filter(|first| first.until <= due) {
                None => _ = self.unload_delays.pop(),
                Some(first) if first.until > now => return,
                Some(first) => {
                    chunks[id].interest.stop_lingering(first.cells);
                    chunks.mark_wanted_dirty(id);
                }
            }
        }
    }

    pub(crate) fn retry_of(&self, cell: ClientCell) -> Retry {
        self.retries.get(&cell).copied().unwrap_or_default()
    }

    #[inline]
    pub(super) fn has_retries(&self) -> bool {
        !self.retries.is_empty()
    }

    pub(super) fn start_retry(&mut self, cell: ClientCell, now: Nanos) {
        let retry = self.retries.entry(cell).or_default();
        // The limit only keeps the shift from overflowing.
        let wait = LONGEST_RETRY.min(FIRST_RETRY * (1 << retry.failures.min(16)));
        retry.failures = retry.failures.saturating_add(1);
        retry.due = Some(now.saturating_add(nanos(wait)));
    }

    #[inline]
    pub(super) fn forget_failures(&mut self, cell: ClientCell) {
        if self.has_retries() {
            self.retries.remove(&cell);
        }
    }

    /// Lets failed cells be loaded again once their wait is over. Returns whether any was.
    pub(super) fn expire_retries(&mut self, now: Nanos, chunks: &mut ChunkStates) -> bool {
        let mut changed = Vec::new();
        self.retries.retain(|cell, retry| {
            let state = chunks.get_mut(cell.state);
            let Some(state) = state.filter(|it| cell.is_in(it.wanted())) else {
                return false;
            };
            if retry.due.take_if(|due| *due <= now).is_some() {
                state.excluded.clear_failure(cell.mask());
                changed.push(cell.state);
            }
            true
        });
        // The order of decisions must not follow that of a hash table.
        changed.sort_unstable();
        changed.iter().for_each(|&id| chunks.mark_active_dirty(id));
        !changed.is_empty()
    }
}
