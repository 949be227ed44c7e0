//! The order in which one client's waiting cells load.

use super::holding::Slot;

/// Past this many arrivals in one pass, ranking everything afresh takes less memory.
const MAX_ARRIVALS: usize = 8192;

/// A queue that was cut short is filled again when no more are left than the host may be told to expect.
const REFILL_BELOW: usize = 1024;

/// Orders best first: a class, then a distance. That is 0 or more, so its bits sort as it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u64);

impl Rank {
    pub(super) const BEST: Self = Self(0);
    pub(super) const LINGERING: Self = Self(u64::MAX);

    #[inline]
    fn of_class(class: u32, distance: f32) -> Self {
        Self(u64::from(class) << 32 | u64::from(distance.to_bits()))
    }

    #[inline]
    pub(super) fn must_have(distance: f32) -> Self {
        Self::of_class(0, distance)
    }

    #[inline]
    pub(super) fn new(priority: i32, distance: f32) -> Self {
        Self::of_class(i32::MAX.abs_diff(priority).clamp(1, u32::MAX - 1), distance)
    }

    #[inline]
    pub(super) fn kept(distance: f32) -> Self {
        Self::of_class(u32::MAX, distance)
    }
}

/// A cell, or the children of a proxy. Orders best first, and among equals coarsest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub(super) rank: Rank,
    /// Counts down in halves of a level, so that a family comes just after its proxy.
    depth: u16,
    pub(super) slot: Slot,
}

impl Candidate {
    #[inline]
    pub(super) fn cell(slot: Slot, rank: Rank, level: u16) -> Self {
        let depth = 2 * (crate::Grid::MAX_HLOD_LEVELS - level);
        Self { rank, depth, slot }
    }

    #[inline]
    pub(super) fn family(proxy: Slot, rank: Rank, level: u16) -> Self {
        let mut family = Self::cell(proxy, rank, level);
        family.depth += 1;
        family
    }

    #[inline]
    pub(super) fn on_the_rim(slot: Slot, priority: i32, level: u16) -> Self {
        Self::cell(slot, Rank::new(priority, f32::MAX), level)
    }

    #[inline]
    pub(super) fn is_family(self) -> bool {
        self.depth % 2 == 1
    }
}

/// It may hold repeats, and cells that no longer wait; whoever takes from it checks.
#[derive(Default)]
pub(super) struct Queue {
    /// Worst first, once sorted.
    candidates: Vec<Candidate>,
    /// If the queue has been cut short, the best of the cells that were left out.
    cut: Option<Candidate>,
    is_unsorted: bool,
    /// Ranks are out of date or cells are missing, so it must be filled afresh.
    pub(super) is_stale: bool,
}

impl Queue {
    /// Adds a cell that has just come to be wanted.
    #[inline]
    pub(super) fn arrive(&mut self, candidate: Candidate) {
        self.is_stale |= self.candidates.len() >= MAX_ARRIVALS;
        if !self.is_stale {
            self.push(candidate);
        }
    }

    #[inline]
    pub(super) fn push(&mut self, candidate: Candidate) {
        self.candidates.push(candidate);
        self.is_unsorted = true;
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

    /// As [`Queue::push`], but it keeps only the best: at least `most`, and at most twice as many.
    #[inline]
    pub(super) fn push_within(&mut self, candidate: Candidate, most: usize) {
        if self.cut.is_some_and(|cut| candidate >= cut) {
            return;
        }
        self.push(candidate);
        if self.candidates.len() / 2 >= most {
            self.cut = Some(*self.candidates.select_nth_unstable(most).1);
            self.candidates.truncate(most);
        }
    }

    /// Whether it has been cut short, and is running out.
    #[inline]
    pub(super) fn needs_refill(&self) -> bool {
        self.cut.is_some() && self.candidates.len() < REFILL_BELOW
    }

    pub(super) fn clear(&mut self) {
        self.candidates.clear();
        self.cut = None;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_that_is_cut_short_gives_the_best_cells_in_order_and_then_asks_for_more() {
        let (mut random, mut queue) = (fastrand::Rng::with_seed(1), Queue::default());
        let candidate = |holding| {
            let rank = Rank::new(random.i32(0..3), random.f32());
            Candidate::cell(Slot { holding, place: 0 }, rank, 0)
        };
        let mut all: Vec<_> = (0..30_000).map(candidate).collect();
        all.iter().for_each(|&it| queue.push_within(it, 2000));
        queue.sort();
        all.sort_unstable();
        let kept = queue.best_first().count();
        assert!((2000..4000).contains(&kept) && !queue.needs_refill());
        for candidate in &all[..kept] {
            assert_eq!(queue.best_first().next(), Some(candidate.slot));
            queue.pop();
        }
        assert!(queue.needs_refill());
    }
}
