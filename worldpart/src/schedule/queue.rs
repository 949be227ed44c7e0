//! The order in which one client's waiting cells load: priority, then distance.

use super::holding::Slot;

/// Past this many arrivals in one pass, ranking everything afresh takes less memory.
const MAX_ARRIVALS: usize = 8192;

/// Orders best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    rank: u64,
    pub(super) slot: Slot,
}

impl Candidate {
    /// `distance` is 0 or more, so its bits sort as it does.
    #[inline]
    pub(super) fn new(slot: Slot, priority: i32, distance: f32) -> Self {
        let lateness = i32::MAX.abs_diff(priority);
        Self {
            rank: u64::from(lateness) << 32 | u64::from(distance.to_bits()),
            slot,
        }
    }
}

/// It may hold repeats, and cells that no longer wait; whoever takes from it checks.
#[derive(Default)]
pub(super) struct Queue {
    /// Worst first, once sorted.
    candidates: Vec<Candidate>,
    is_unsorted: bool,
    /// Ranks are out of date or cells are missing, so it must be filled afresh.
    pub(super) is_stale: bool,
}

impl Queue {
    /// Adds a cell that has just come into reach.
    #[inline]
    pub(super) fn arrive(&mut self, candidate: Candidate) {
        self.is_stale |= self.candidates.len() >= MAX_ARRIVALS;
        if !self.is_stale {
            self.candidates.push(candidate);
            self.is_unsorted = true;
        }
    }

    /// Whether cells from an earlier pass are still waiting.
    #[inline]
    pub(super) fn has_backlog(&self) -> bool {
        self.is_stale || !self.is_unsorted && !self.candidates.is_empty()
    }

    #[inline]
    pub(super) fn sort(&mut self) {
        if std::mem::take(&mut self.is_unsorted) {
            self.candidates.sort_unstable_by(|a, b| b.cmp(a));
        }
    }

    pub(super) fn refill(&mut self, best_first: impl DoubleEndedIterator<Item = Candidate>) {
        self.candidates.clear();
        self.candidates.extend(best_first.rev());
        (self.is_stale, self.is_unsorted) = (false, false);
    }

    #[inline]
    pub(super) fn best_first(&self) -> impl Iterator<Item = Slot> {
        self.candidates.iter().rev().map(|candidate| candidate.slot)
    }

    #[inline]
    pub(super) fn pop(&mut self) {
        self.candidates.pop();
        if self.candidates.is_empty() && self.candidates.capacity() > 64 {
            self.candidates = Vec::new();
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.candidates.is_empty()
    }
}
