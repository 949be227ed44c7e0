//! Which cells of one chunk a client's observers ask for, or did until a moment ago.

use crate::schedule::{
    interface::Nanos,
    tables::{CellMask, Counters, assign, move_bit},
};
use crate::{LayerState, Target};

/// Held cells that no observer requests, and when their unload delay ends.
#[derive(Clone, Copy)]
pub(crate) struct Lingering {
    pub(crate) until: Nanos,
    pub(crate) cells: CellMask,
}

// In declared order: ranking reads the first two, and the rest fill a cache line of their own.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Interest {
    descendant_needed: CellMask,
    descendant_wants_active: CellMask,
    /// How many of the client's observers request each cell active, and how many only loaded.
    active_requests: Counters,
    load_requests: Counters,
    requested: CellMask,
    needed: CellMask,
    wants_active: CellMask,
    /// Earliest first, and never empty.
    #[expect(
        clippy::box_collection,
        reason = "it keeps a chunk's state to four cache lines"
    )]
    lingering: Option<Box<Vec<Lingering>>>,
}

impl Interest {
    /// By some observer, as of the last [`Interest::update`].
    #[inline]
    pub(crate) fn requested(&self) -> CellMask {
        self.requested
    }

    /// Requested or lingering.
    #[inline]
    pub(crate) fn needed(&self) -> CellMask {
        self.needed
    }

    /// Proxies with a descendant that is needed. Their children are all wanted.
    #[inline]
    pub(crate) fn descendant_needed(&self) -> CellMask {
        self.descendant_needed
    }

    /// Proxies with a descendant that is needed active, and not only loaded.
    #[inline]
    pub(crate) fn descendant_wants_active(&self) -> CellMask {
        self.descendant_wants_active
    }

    /// It or a descendant is needed.
    #[inline]
    pub(crate) fn subtree_needed(&self) -> CellMask {
        self.needed | self.descendant_needed
    }

    /// It or a descendant is needed active.
    #[inline]
    pub(crate) fn subtree_wants_active(&self) -> CellMask {
        self.wants_active | self.descendant_wants_active
    }

    #[inline]
    pub(super) fn has_requests(&self) -> bool {
        self.active_requests.nonzero() | self.load_requests.nonzero() != 0
    }

    /// One observer that requested `old` now requests `new`.
    #[inline]
    pub(crate) fn change_request(&mut self, target: Target, old: CellMask, new: CellMask) {
        let counters = match target {
            Target::Active => &mut self.active_requests,
            Target::Loaded => &mut self.load_requests,
        };
        counters.increment(new & !old);
        counters.decrement(old & !new);
    }

    pub(crate) fn counts_same_requests(&self, other: &Self) -> bool {
        self.active_requests.equals(&other.active_requests)
            && self.load_requests.equals(&other.load_requests)
    }

    /// Derives what is needed from the requests, and returns the cells that changed. Those of
    /// `can_linger` that have lost their last request stay until the time that `start_delay` gives.
    #[inline]
    pub(super) fn update(
        &mut self,
        layer: LayerState,
        can_linger: CellMask,
        start_delay: impl FnOnce() -> Option<Nanos>,
    ) -> CellMask {
        let requested_active = self.active_requests.nonzero();
        if layer == LayerState::Unloaded {
            self.requested = 0;
            self.lingering = None;
        } else {
            let requested = requested_active | self.load_requests.nonzero();
            let leaving = self.requested & !requested & can_linger;
            self.requested = requested;
            self.stop_lingering(requested);
            if leaving != 0
                && let Some(until) = start_delay()
            {
                self.linger(leaving, until);
            }
        }
        let lingering = self.lingering();
        let needed = self.requested | lingering;
        // A cell lingers as it was: active, or only loaded.
        let lingers_active = lingering & self.wants_active;
        let wants_active = if layer == LayerState::Active {
            needed & (requested_active | lingers_active)
        } else {
            0
        };
        let changed = (needed ^ self.needed) | (wants_active ^ self.wants_active);
        self.needed = needed;
        self.wants_active = wants_active;
        changed
    }

    /// Records what lies under one proxy.
    #[inline]
    pub(crate) fn set_descendants(&mut self, proxy: CellMask, are_needed: bool, want_active: bool) {
        assign(&mut self.descendant_needed, proxy, are_needed);
        assign(&mut self.descendant_wants_active, proxy, want_active);
    }

    /// Clearing `needed` makes the next update report every needed cell, so it reaches its new parent.
    pub(super) fn forget_hlod_links(&mut self) {
        self.needed = 0;
        self.descendant_needed = 0;
        self.descendant_wants_active = 0;
    }

    #[inline]
    fn batches(&self) -> impl Iterator<Item = &Lingering> {
        self.lingering.iter().flat_map(|batches| batches.iter())
    }

    #[inline]
    pub(crate) fn lingering(&self) -> CellMask {
        self.batches().fold(0, |any, batch| any | batch.cells)
    }

    #[inline]
    pub(crate) fn first_to_expire(&self) -> Option<Lingering> {
        self.lingering.as_ref().map(|batches| batches[0])
    }

    fn linger(&mut self, cells: CellMask, until: Nanos) {
        let batches = self.lingering.get_or_insert_default();
        let later = batches.partition_point(|batch| batch.until <= until);
        batches.insert(later, Lingering { until, cells });
    }

    pub(crate) fn stop_lingering(&mut self, cells: CellMask) {
        if let Some(batches) = &mut self.lingering {
            batches.retain_mut(|batch| {
                batch.cells &= !cells;
                batch.cells != 0
            });
            self.lingering.take_if(|batches| batches.is_empty());
        }
    }

    /// For a cell whose bytes are the same in a new revision. If it lingers, returns until when.
    pub(crate) fn move_lingering(&mut self, bit: u8, to: &mut Self, to_bit: u8) -> Option<Nanos> {
        let until = self.batches().find(|it| it.cells >> bit & 1 != 0)?.until;
        to.linger(1 << to_bit, until);
        move_bit(&mut self.wants_active, bit, &mut to.wants_active, to_bit);
        Some(until)
    }
}
