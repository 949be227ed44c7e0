//! What one client wants and holds of one chunk. Each field is a set of that chunk's cells.

use super::{Nanos, Step, bits::Counters};
use crate::LayerState;

/// One cell at one client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Slot {
    pub(super) holding: u32,
    pub(super) place: u8,
}

impl Slot {
    #[inline]
    pub(super) fn bit(self) -> u64 {
        1 << self.place
    }
}

// In declared order, so that an ack touches one cache line.
#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct Holding {
    pub(super) chunk: u32,
    /// What is wanted must be derived again.
    pub(super) is_touched: bool,
    /// What is shown must be derived again.
    pub(super) is_unshown: bool,
    /// Its cells are of an earlier revision of the world, and are only waiting to be replaced.
    pub(super) is_retired: bool,
    pub(super) layer: LayerState,
    /// Near; or a sibling or ancestor of a cell that is.
    pub(super) wanted: u64,
    /// Sent a load, and no unload since.
    pub(super) held: u64,
    /// Sent an activate, and no deactivate since.
    pub(super) active: u64,
    /// For each [`Step`], the cells whose ack is owed.
    pub(super) owed: [u64; 4],

    /// Wanted, but the budget is spent on better cells.
    pub(super) denied: u64,
    /// Wanted, but damaged or too large.
    pub(super) refused: u64,
    /// Wanted, but the client failed to load it, and the next try is not yet due.
    pub(super) failed: u64,
    /// Has nothing in the client's channels, so it is never sent, and never waited for.
    pub(super) void: u64,
    /// Held, but must go at once, even if that leaves a hole.
    pub(super) doomed: u64,
    /// Counts as shown, though what the client sees is its last revision, or nothing if it is new.
    pub(super) standing: u64,
    /// Has no parent, at least for this client.
    pub(super) roots: u64,
    /// In the ledger's account of what is wanted.
    pub(super) counted: u64,

    /// How many of the client's observers want each cell active.
    pub(super) watchers: Counters,
    /// How many want it only loaded.
    pub(super) preloaders: Counters,
    /// Wanted by some observer, as of the last stock-taking.
    pub(super) watched: u64,
    /// Watched or lingering.
    pub(super) near: u64,
    /// Near, and to be shown.
    pub(super) lit: u64,
    /// Wanted only because it lingers.
    pub(super) spare: u64,

    /// A proxy with a descendant that is near.
    pub(super) open: u64,
    /// A proxy with a descendant that is lit.
    pub(super) lit_open: u64,
    /// An open proxy whose children the budget does not hold.
    pub(super) coarse: u64,
    /// A proxy whose children are all covered.
    pub(super) whole: u64,
    /// It can be shown, or its descendants can in its place.
    pub(super) covered: u64,
    /// No ancestor is shown in its place.
    pub(super) exposed: u64,
    /// An exposed proxy that leaves the showing to its children.
    pub(super) descends: u64,
    /// Held cells that no observer wants, by the time at which they go, earliest first.
    #[expect(
        clippy::box_collection,
        reason = "it keeps a holding to four cache lines"
    )]
    pub(super) lingering: Option<Box<Vec<(Nanos, u64)>>>,
}

impl Holding {
    #[inline]
    pub(super) fn owing(&self) -> u64 {
        self.owed.iter().fold(0, |any, owed| any | owed)
    }

    #[inline]
    pub(super) fn lingering_cells(&self) -> u64 {
        let batches = self.lingering.iter().flat_map(|batches| batches.iter());
        batches.fold(0, |any, (_, cells)| any | cells)
    }

    pub(super) fn stop_lingering(&mut self, cells: u64) {
        if let Some(batches) = &mut self.lingering {
            batches.retain_mut(|(_, batch)| {
                *batch &= !cells;
                *batch != 0
            });
            self.lingering.take_if(|batches| batches.is_empty());
        }
    }

    #[inline]
    pub(super) fn unavailable(&self) -> u64 {
        self.refused | self.failed
    }

    /// Cells that should be held.
    #[inline]
    pub(super) fn admitted(&self) -> u64 {
        self.wanted & !(self.denied | self.unavailable() | self.void)
    }

    /// Cells that should be loaded, and are not.
    #[inline]
    pub(super) fn waiting(&self) -> u64 {
        self.admitted() & !self.held
    }

    /// Waiting cells whose last life has been acked to its end.
    #[inline]
    pub(super) fn loadable(&self) -> u64 {
        self.waiting() & !self.owing()
    }

    /// Cells whose load has been acked.
    #[inline]
    pub(super) fn loaded(&self) -> u64 {
        self.held & !(self.owed[Step::Load as usize] | self.doomed)
    }

    /// Cells that are active, or may be activated now.
    #[inline]
    pub(super) fn at_hand(&self) -> u64 {
        self.held & !self.doomed & (self.active | !self.owing())
    }

    #[inline]
    pub(super) fn showable(&self) -> u64 {
        self.at_hand() | self.standing & !self.unavailable() | self.void & self.wanted
    }

    /// Proxies that should give way to their children.
    #[inline]
    pub(super) fn refined(&self) -> u64 {
        self.lit_open & !self.coarse
    }

    /// Cells whose activation has been acked.
    #[inline]
    pub(super) fn live(&self) -> u64 {
        self.active & !self.owed[Step::Activate as usize]
    }

    #[inline]
    pub(super) fn is_unused(&self) -> bool {
        self.wanted | self.held | self.owing() == 0
            && !(self.is_touched || self.is_unshown)
            && self.standing | self.whole | self.descends | self.covered == 0
            // A layer that was switched off is unwanted before its observers have been refreshed.
            && self.watchers.nonzero() | self.preloaders.nonzero() == 0
    }
}
