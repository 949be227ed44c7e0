//! Why a wanted cell is not sent.

use crate::schedule::tables::CellMask;

/// What admission left out of one chunk.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct OverBudget {
    /// The budget is spent on better cells.
    pub(crate) cells: CellMask,
    /// Proxies whose children are among those.
    pub(crate) parents: CellMask,
}

#[derive(Default)]
pub(crate) struct Exclusions {
    over_budget: OverBudget,
    refused: CellMask,
    failed: CellMask,
    empty: CellMask,
}

impl Exclusions {
    pub(super) fn new(empty: CellMask) -> Self {
        Self {
            empty,
            ..Self::default()
        }
    }

    #[inline]
    pub(crate) fn over_budget(&self) -> OverBudget {
        self.over_budget
    }

    /// Damaged, or too large for any load.
    #[inline]
    pub(crate) fn refused(&self) -> CellMask {
        self.refused
    }

    /// The client failed to load it, and the next try is not yet due.
    #[inline]
    pub(crate) fn failed(&self) -> CellMask {
        self.failed
    }

    /// Has nothing in the client's channels, so it is never sent, and never waited for.
    #[inline]
    pub(crate) fn empty(&self) -> CellMask {
        self.empty
    }

    /// Cannot be had now, whatever the budget.
    #[inline]
    pub(crate) fn unavailable(&self) -> CellMask {
        self.refused | self.failed
    }

    #[inline]
    pub(super) fn all(&self) -> CellMask {
        self.over_budget.cells | self.unavailable() | self.empty
    }

    /// Returns whether that is a change.
    #[inline]
    pub(crate) fn set_over_budget(&mut self, over_budget: OverBudget) -> bool {
        std::mem::replace(&mut self.over_budget, over_budget) != over_budget
    }

    pub(crate) fn refuse(&mut self, cells: CellMask) {
        self.refused |= cells;
    }

    pub(crate) fn clear_refusal(&mut self, cells: CellMask) {
        self.refused &= !cells;
    }

    pub(crate) fn fail(&mut self, cells: CellMask) {
        self.failed |= cells;
    }

    pub(crate) fn clear_failure(&mut self, cells: CellMask) {
        self.failed &= !cells;
    }

    /// A cell that is no longer wanted starts afresh when it next is.
    #[inline]
    pub(super) fn keep_only(&mut self, wanted: CellMask, with_wanted_children: CellMask) {
        self.over_budget.cells &= wanted;
        self.over_budget.parents &= with_wanted_children;
        self.refused &= wanted;
        self.failed &= wanted;
    }

    pub(super) fn forget_hlod_links(&mut self) {
        self.over_budget.parents = 0;
    }
}
