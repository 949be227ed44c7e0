//! The order in which one client's waiting cells load.

use super::ClientCell;

/// Past this many newly wanted cells in one pass, ranking everything afresh takes less memory.
const MAX_UNRANKED: usize = 8192;

/// A queue that was cut short is filled again at this length, which leaves the host plenty to read ahead.
const REFILL_BELOW: usize = 1024;

/// A buffer that has grown past this is freed when it empties, as there may be thousands of clients.
const KEPT_CAPACITY: usize = 64;

/// Orders best first: a class, then a distance. Distances are never negative, so their bits sort in
/// numeric order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank(u64);

impl Rank {
    pub(crate) const BEST: Self = Self(0);
    /// Of a cell that no observer requests.
    pub(crate) const LINGERING: Self = Self(u64::MAX);

    #[inline]
    fn of_class(class: u32, distance: f32) -> Self {
        Self(u64::from(class) << 32 | u64::from(distance.to_bits()))
    }

    #[inline]
    pub(crate) fn must_have(distance: f32) -> Self {
        Self::of_class(0, distance)
    }

    #[inline]
    pub(crate) fn new(priority: i32, distance: f32) -> Self {
        // A higher priority is a lower class. The first and the last class are taken.
        Self::of_class(i32::MAX.abs_diff(priority).clamp(1, u32::MAX - 1), distance)
    }

    /// For a cell that is out of range, and requested only by hysteresis.
    #[inline]
    pub(crate) fn kept(distance: f32) -> Self {
        Self::of_class(u32::MAX, distance)
    }

    pub(crate) fn is_kept(self) -> bool {
        self >= Self::kept(0.0)
    }

    /// In the same class, at `factor` times the distance.
    pub(crate) fn scaled(self, factor: f32) -> Self {
        let distance = f32::from_bits(self.0 as u32);
        Self::of_class((self.0 >> 32) as u32, distance * factor)
    }
}

/// A cell, or the children of a proxy. Orders best first, and among equals coarsest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Candidate {
    pub(crate) rank: Rank,
    /// Counts down in halves of a level, so that children come just after their proxy.
    depth: u16,
    /// The cell, or the proxy.
    pub(crate) cell: ClientCell,
}

impl Candidate {
    #[inline]
    pub(crate) fn cell(cell: ClientCell, rank: Rank, level: u16) -> Self {
        let depth = 2 * (crate::Grid::MAX_HLOD_LEVELS - level);
        Self { rank, depth, cell }
    }

    #[inline]
    pub(crate) fn children_of(proxy: ClientCell, rank: Rank, level: u16) -> Self {
        let mut children = Self::cell(proxy, rank, level);
        children.depth += 1;
        children
    }

    #[inline]
    pub(crate) fn at_edge_of_range(cell: ClientCell, priority: i32, level: u16) -> Self {
        Self::cell(cell, Rank::new(priority, f32::MAX), level)
    }

    #[inline]
    pub(crate) fn is_children(self) -> bool {
        self.depth % 2 == 1
    }
}

/// It may hold repeats, and cells that no longer wait; whoever takes from it checks.
#[derive(Default)]
pub(crate) struct LoadQueue {
    /// Worst first, once sorted.
    candidates: Vec<Candidate>,
    /// If the queue has been cut short, the best of the cells that were left out.
    cutoff: Option<Candidate>,
    is_unsorted: bool,
    /// Ranks are out of date or cells are missing, so it must be filled afresh.
    pub(crate) is_stale: bool,
}

impl LoadQueue {
    /// Adds a cell that has just come to be wanted.
    #[inline]
    pub(crate) fn push_unranked(&mut self, candidate: Candidate) {
        self.is_stale |= self.candidates.len() >= MAX_UNRANKED;
        if !self.is_stale {
            self.push(candidate);
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, candidate: Candidate) {
        self.candidates.push(candidate);
        self.is_unsorted = true;
    }

    /// Whether cells from an earlier pass are still waiting.
    #[inline]
    pub(crate) fn has_older_cells(&self) -> bool {
        self.is_stale || !self.is_unsorted && !self.candidates.is_empty()
    }

    #[inline]
    pub(crate) fn sort(&mut self) {
        if std::mem::take(&mut self.is_unsorted) {
            self.candidates.sort_unstable_by(|a, b| b.cmp(a));
        }
    }

    /// As [`LoadQueue::push`], but it keeps only the best: at least `limit`, and at most twice as many.
    #[inline]
    pub(crate) fn push_within(&mut self, candidate: Candidate, limit: usize) {
        if self.cutoff.is_some_and(|cutoff| candidate >= cutoff) {
            return;
        }
        self.push(candidate);
        if self.candidates.len() / 2 >= limit {
            self.cutoff = Some(*self.candidates.select_nth_unstable(limit).1);
            self.candidates.truncate(limit);
        }
    }

    /// Whether it has been cut short, and is running out.
    #[inline]
    pub(crate) fn needs_refill(&self) -> bool {
        self.cutoff.is_some() && self.candidates.len() < REFILL_BELOW
    }

    pub(crate) fn clear(&mut self) {
        self.candidates.clear();
        self.cutoff = None;
        (self.is_stale, self.is_unsorted) = (false, false);
    }

    #[inline]
    pub(crate) fn best_first(&self) -> impl Iterator<Item = ClientCell> {
        self.candidates.iter().rev().map(|candidate| candidate.cell)
    }

    #[inline]
    pub(crate) fn pop(&mut self) {
        self.candidates.pop();
        if self.candidates.is_empty() && self.candidates.capacity() > KEPT_CAPACITY {
            self.candidates = Vec::new();
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.candidates.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::{client::StateId, tables::Id};

    #[test]
    fn a_queue_that_is_cut_short_gives_the_best_cells_in_order_and_then_asks_for_more() {
        let (mut random, mut queue) = (fastrand::Rng::with_seed(1), LoadQueue::default());
        let candidate = |state| {
            let rank = Rank::new(random.i32(0..3), random.f32());
            Candidate::cell(
                ClientCell {
                    state: StateId::from_index(state),
                    bit: 0,
                },
                rank,
                0,
            )
        };
        let mut all: Vec<_> = (0..30_000).map(candidate).collect();
        all.iter().for_each(|&it| queue.push_within(it, 2000));
        queue.sort();
        all.sort_unstable();
        let kept = queue.best_first().count();
        assert!((2000..4000).contains(&kept) && !queue.needs_refill());
        for candidate in &all[..kept] {
            assert_eq!(queue.best_first().next(), Some(candidate.cell));
            queue.pop();
        }
        assert!(queue.needs_refill());
    }
}
