//! One chunk's part of the cut through each HLOD tree: which proxies are refined into their children.
//!
//! Coverage flows up a tree, from children that can be shown to their parent. Eligibility flows
//! down, from a refined proxy to its children. An eligible cell that is not refined is shown.

use super::ChunkState;
use crate::schedule::tables::{CellMask, assign, move_bit};

// In declared order, so that `awaiting_revision_swap` shares a cache line with the exclusions.
#[derive(Default)]
#[repr(C)]
pub(crate) struct HlodCut {
    awaiting_revision_swap: CellMask,
    covered: CellMask,
    children_covered: CellMask,
    eligible: CellMask,
    refined: CellMask,
}

/// What [`ChunkState::update_cut`] changed.
pub(crate) struct CutChange {
    pub(crate) activated: CellMask,
    pub(crate) deactivated: CellMask,
    /// Awaited a swap, and are no longer to be shown.
    pub(crate) left_revision_swap: CellMask,
    /// Proxies that became refined, or stopped being so.
    pub(crate) toggled: CellMask,
}

impl HlodCut {
    /// Cells of a new revision that count as shown, though until the swap the client sees their
    /// last revision, or nothing if they are new.
    #[inline]
    pub(crate) fn awaiting_revision_swap(&self) -> CellMask {
        self.awaiting_revision_swap
    }

    /// It can be shown, or its descendants can instead.
    #[inline]
    pub(crate) fn covered(&self) -> CellMask {
        self.covered
    }

    /// Proxies whose children are all covered.
    #[inline]
    pub(crate) fn children_covered(&self) -> CellMask {
        self.children_covered
    }

    /// Proxies that leave the showing to their children.
    #[inline]
    pub(crate) fn refined(&self) -> CellMask {
        self.refined
    }

    /// On the cut: every ancestor is refined, and it is not.
    #[inline]
    pub(crate) fn selected(&self) -> CellMask {
        self.eligible & !self.refined
    }

    #[inline]
    pub(super) fn is_unused(&self) -> bool {
        self.awaiting_revision_swap | self.children_covered | self.refined | self.covered == 0
    }

    /// Children are eligible just while their parent is refined.
    #[inline]
    pub(crate) fn set_eligible(&mut self, children: CellMask, is_parent_refined: bool) {
        assign(&mut self.eligible, children, is_parent_refined);
    }

    /// Returns whether that is a change.
    #[inline]
    pub(crate) fn set_children_covered(&mut self, proxy: CellMask, are_covered: bool) -> bool {
        let before = self.children_covered;
        assign(&mut self.children_covered, proxy, are_covered);
        before != self.children_covered
    }

    /// For a proxy whose descendants are shown already, so that it no longer counts as shown itself.
    pub(crate) fn force_refined(&mut self, proxy: CellMask) {
        self.leave_revision_swap(proxy);
        self.refined |= proxy;
    }

    pub(crate) fn join_revision_swap(&mut self, cells: CellMask) {
        self.awaiting_revision_swap |= cells;
    }

    pub(crate) fn leave_revision_swap(&mut self, cells: CellMask) {
        self.awaiting_revision_swap &= !cells;
    }

    /// A cell keeps its part in the cut from one revision to the next, whatever its bytes.
    pub(crate) fn move_cell(&mut self, bit: u8, to: &mut Self, to_bit: u8) {
        move_bit(
            &mut self.awaiting_revision_swap,
            bit,
            &mut to.awaiting_revision_swap,
            to_bit,
        );
        move_bit(&mut self.refined, bit, &mut to.refined, to_bit);
    }

    /// They are no longer refined, and await no swap.
    pub(crate) fn clear(&mut self, cells: CellMask) {
        self.awaiting_revision_swap &= !cells;
        self.refined &= !cells;
    }

    pub(super) fn forget_hlod_links(&mut self) {
        self.covered = 0;
        self.children_covered = 0;
    }
}

impl ChunkState {
    /// Cells that would leave no hole if the cut went through them now.
    #[inline]
    fn showable(&self) -> CellMask {
        let shown_by_old_revision = self.cut.awaiting_revision_swap & !self.excluded.unavailable();
        let nothing_to_show = self.excluded.empty() & self.wanted;
        self.sent.activatable() | shown_by_old_revision | nothing_to_show
    }

    /// Proxies that are to give way to their children, once those can be shown.
    #[inline]
    fn wants_refinement(&self) -> CellMask {
        self.interest.descendant_wants_active() & !self.excluded.over_budget().parents
    }

    /// Proxies that will never be shown, and whose children are not to be shown either.
    #[inline]
    fn dead_ends(&self) -> CellMask {
        self.excluded.refused() & !self.wants_refinement()
    }

    /// Proxies that are refined and should not be, or the reverse.
    #[inline]
    pub(crate) fn refinement_changes(&self) -> CellMask {
        let wants_refinement = self.wants_refinement();
        let children_are_ready = wants_refinement & self.cut.children_covered;
        // If the proxy cannot be shown, some of its children are better than a hole. That applies when
        // it is unavailable, or when they are already shown and it is still loading.
        let is_unavailable = wants_refinement & self.excluded.unavailable();
        let falls_back_on_children = !self.showable() & (is_unavailable | self.cut.refined);
        let candidates = self.cut.eligible & !self.dead_ends();
        let should_be_refined = candidates & (children_are_ready | falls_back_on_children);
        should_be_refined ^ self.cut.refined
    }

    /// A root has no parent to make it eligible: it is so while anything in its tree is to be active.
    #[inline]
    pub(crate) fn update_eligible_roots(&mut self) {
        let to_show = self.interest.subtree_wants_active() & !self.excluded.over_budget().cells;
        self.cut.eligible = (self.cut.eligible & !self.roots) | (to_show & self.roots);
    }

    /// Moves the cut at `cells`. The caller sends the steps, and passes the change on to children.
    #[inline]
    pub(crate) fn update_cut(&mut self, cells: CellMask) -> CutChange {
        let toggled = self.refinement_changes() & cells;
        self.cut.refined ^= toggled;
        let to_show = self.cut.selected() & self.showable() & !self.excluded.empty();
        let hidden = cells & !to_show;
        let change = CutChange {
            activated: cells & to_show & !(self.sent.active() | self.cut.awaiting_revision_swap),
            deactivated: hidden & self.sent.active(),
            left_revision_swap: hidden & self.cut.awaiting_revision_swap,
            toggled,
        };
        self.sent.activate(change.activated);
        self.sent.deactivate(change.deactivated);
        self.cut.leave_revision_swap(change.left_revision_swap);
        change
    }

    /// What [`HlodCut::covered`] should be. It matters only to parents, so roots are left out.
    #[inline]
    fn coverage(&self) -> CellMask {
        if !self.has_parents() {
            return 0;
        }
        let can_refine = (self.wants_refinement() | self.cut.refined) & !self.dead_ends();
        let by_children = self.cut.children_covered & can_refine;
        (self.showable() | by_children) & !self.roots
    }

    #[inline]
    pub(crate) fn is_coverage_stale(&self) -> bool {
        self.coverage() != self.cut.covered
    }

    /// Returns the cells that changed, whose parents must be told.
    #[inline]
    pub(crate) fn update_coverage(&mut self) -> CellMask {
        let covered = self.coverage();
        std::mem::replace(&mut self.cut.covered, covered) ^ covered
    }
}
