//! What one client wants and holds of one chunk, as sets of that chunk's cells.
//!
//! | Part | Answers |
//! |---|---|
//! | [`Interest`] | What do the observers ask for? |
//! | [`Exclusions`] | Which wanted cells are not to be sent? |
//! | [`Lifecycle`] | What has been sent, and acked? |
//! | [`HlodCut`] | Is a proxy shown, or are its children? |

mod cut;
mod exclusions;
mod interest;
mod lifecycle;
mod table;

use crate::LayerState;
use crate::schedule::{
    interface::{Nanos, Step},
    resident::ChunkId,
    tables::{CellMask, assign},
};
use cut::HlodCut;
use exclusions::Exclusions;
pub(crate) use exclusions::OverBudget;
pub(crate) use interest::Interest;
use lifecycle::Lifecycle;
pub(crate) use table::{ChunkStates, ClientCell, StateId};

// In declared order, so that an ack touches one cache line, and offering a load two.
#[derive(Default)]
#[repr(C, align(64))]
pub(crate) struct ChunkState {
    pub(crate) chunk: ChunkId,
    /// It is listed to have what is wanted, or what is active, derived again.
    is_wanted_dirty: bool,
    is_active_dirty: bool,
    /// Its cells are of an earlier revision of the world, and are only waiting to be replaced.
    pub(crate) is_retired: bool,
    /// The state of its data layer at this client.
    pub(crate) layer: LayerState,
    wanted: CellMask,
    pub(crate) sent: Lifecycle,
    pub(crate) excluded: Exclusions,
    roots: CellMask,
    pub(crate) cut: HlodCut,
    counted: Counted,
    pub(crate) interest: Interest,
}

const _: () = assert!(size_of::<ChunkState>() <= 4 * 64);

/// The cells that the client's ledger counts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Counted {
    /// In its account of what is wanted.
    pub(crate) wanted: CellMask,
    /// Those of them that are wanted only because they linger.
    pub(crate) only_lingering: CellMask,
}

impl ChunkState {
    pub(super) fn new(chunk: ChunkId, layer: LayerState, roots: CellMask, empty: CellMask) -> Self {
        Self {
            chunk,
            layer,
            roots,
            excluded: Exclusions::new(empty),
            ..Self::default()
        }
    }

    /// Needed; or a sibling or an ancestor of a cell that is.
    #[inline]
    pub(crate) fn wanted(&self) -> CellMask {
        self.wanted
    }

    /// Cells with no parent, at least for this client.
    #[inline]
    pub(crate) fn roots(&self) -> CellMask {
        self.roots
    }

    #[inline]
    pub(crate) fn has_parents(&self) -> bool {
        self.roots != CellMask::MAX
    }

    #[inline]
    pub(crate) fn counted(&self) -> Counted {
        self.counted
    }

    /// Cells that should be held.
    #[inline]
    pub(crate) fn admitted(&self) -> CellMask {
        self.wanted & !self.excluded.all()
    }

    /// Cells that should be held, and are not.
    #[inline]
    pub(crate) fn waiting(&self) -> CellMask {
        self.admitted() & !self.sent.held()
    }

    /// Waiting cells with no step of an earlier load still unacked.
    #[inline]
    pub(crate) fn loadable(&self) -> CellMask {
        self.waiting() & !self.sent.any_unacked()
    }

    /// Held cells that should not be, and that are not shown.
    #[inline]
    pub(super) fn unloadable(&self) -> CellMask {
        let should_go = !self.admitted() | self.sent.must_unload();
        self.sent.held() & should_go & !self.sent.active()
    }

    /// Active, or counted as such until a swap.
    #[inline]
    pub(super) fn shown(&self) -> CellMask {
        self.sent.active() | self.cut.awaiting_revision_swap()
    }

    /// As [`Interest::update`]. Returns the changed cells that have a parent to be told.
    #[inline]
    pub(super) fn update_needed(
        &mut self,
        start_delay: impl FnOnce() -> Option<Nanos>,
    ) -> CellMask {
        let layer = if self.is_retired {
            LayerState::Unloaded
        } else {
            self.layer
        };
        self.interest
            .update(layer, self.sent.staying(), start_delay)
            & !self.roots
    }

    /// Siblings are wanted together, while any of them, or anything under them, is needed.
    #[inline]
    pub(super) fn set_siblings_wanted(&mut self, siblings: CellMask, are_wanted: bool) {
        assign(&mut self.wanted, siblings, are_wanted);
    }

    /// Derives which roots are wanted, and what the ledger should count. Returns what it counted before.
    #[inline]
    pub(super) fn update_wanted(&mut self) -> Counted {
        let Self {
            interest,
            excluded,
            roots,
            ..
        } = self;
        // A root is wanted while anything in its tree is needed. The others are set by their parents.
        self.wanted = (self.wanted & !*roots) | (interest.subtree_needed() & *roots);
        excluded.keep_only(self.wanted, interest.descendant_needed());
        let wanted = if self.is_retired {
            // These take room until the swap.
            self.sent.active()
        } else {
            self.wanted & !(excluded.refused() | excluded.empty())
        };
        let lingering_roots = interest.needed() & !interest.requested() & *roots;
        let only_lingering = wanted & lingering_roots & !interest.descendant_needed();
        std::mem::replace(
            &mut self.counted,
            Counted {
                wanted,
                only_lingering,
            },
        )
    }

    /// Clears all that follows from links to other chunks, for a revision that has changed those.
    pub(super) fn forget_hlod_links(&mut self, roots: CellMask) {
        self.roots = roots;
        self.wanted = 0;
        self.interest.forget_hlod_links();
        self.excluded.forget_hlod_links();
        self.cut.forget_hlod_links();
    }

    #[inline]
    fn is_unused(&self) -> bool {
        (self.wanted | self.sent.held() | self.sent.any_unacked()) == 0
            && !self.is_dirty()
            && self.cut.is_unused()
            // A layer that was switched off is unwanted before its observers have been scanned again.
            && !self.interest.has_requests()
    }

    #[inline]
    pub(crate) fn is_dirty(&self) -> bool {
        self.is_wanted_dirty || self.is_active_dirty
    }

    /// Panics if the sets contradict each other. `present` is the chunk's cells.
    pub(crate) fn assert_well_formed(&self, present: CellMask) {
        let Self {
            sent,
            excluded,
            cut,
            interest,
            wanted,
            ..
        } = self;
        let never = |cells: CellMask, what: &str| {
            assert!(cells == 0, "{what}: cells {cells:#x} of {:?}", self.chunk);
        };
        never(
            (wanted | sent.held()) & !present,
            "wanted or held, but not in the chunk",
        );
        never(sent.active() & !sent.held(), "active but not held");
        never(
            sent.must_unload() & !sent.held(),
            "to be unloaded but not held",
        );
        never(
            sent.held() & sent.unacked(Step::Unload),
            "loaded again before the unload's ack",
        );
        never(
            sent.active() & sent.unacked(Step::Load),
            "activated before the load's ack",
        );
        never(
            sent.held() & excluded.empty(),
            "sent with nothing in the client's channels",
        );
        never(
            sent.active() & cut.awaiting_revision_swap(),
            "active before its swap",
        );
        never(
            interest.lingering() & interest.requested(),
            "lingering while requested",
        );
        never(
            interest.descendant_wants_active() & !interest.descendant_needed(),
            "a descendant is to be active but not needed",
        );
        if self.is_dirty() {
            return;
        }
        never(
            (interest.requested() | interest.lingering()) ^ interest.needed(),
            "needed, but neither requested nor lingering, or the reverse",
        );
        never(interest.subtree_needed() & !wanted, "needed but not wanted");
        never(
            (excluded.unavailable() | excluded.over_budget().cells) & !wanted,
            "excluded but not wanted",
        );
        never(
            sent.active() & cut.refined(),
            "a proxy is both active and refined",
        );
        never(self.unloadable(), "held for no reason");
        assert!(
            !self.is_coverage_stale(),
            "coverage is out of date in {:?}",
            self.chunk
        );
    }
}
