//! Counts the work of a search in steps, which do not depend on the machine or on other threads.

use rustc_hash::FxHashMap;

use crate::coarse::{Graph, TileGraph};

/// A step is about the work of looking across one polygon. These are what other work counts as.
pub(crate) const CLUSTER_STEPS: usize = 6;
pub(crate) const LOOKUP_STEPS: usize = 8;
const TABLE_STEPS_A_PORTAL: usize = 9;
/// Payments are forgotten beyond this many, so that filters long gone take no memory.
const MOST_PAYMENTS: usize = 1 << 18;

#[derive(Debug, Default)]
pub(crate) struct Budget {
    /// Below 0 after work that could not be split.
    left: isize,
    granted: isize,
    /// Whether the next piece of work is too large for what is left.
    is_closed: bool,
    is_endless: bool,
    /// By filter, slot, and whether for flows: the stamp of the table that has been paid for. A
    /// table is paid for even if another search has made it, or steps would depend on that search.
    paid: FxHashMap<(u64, u32, bool), u64>,
}

impl Budget {
    pub(crate) fn set(&mut self, steps: usize) {
        self.is_endless = steps == usize::MAX;
        self.left = steps.try_into().unwrap_or(isize::MAX);
        self.granted = self.left;
        self.is_closed = false;
    }

    /// Adds to what is owed, if anything is. Steps that were not used are not saved up.
    pub(crate) fn renew(&mut self, steps: usize) {
        let owed = self.left.min(0);
        self.set(steps);
        self.left += owed;
    }

    pub(crate) fn balance(&self) -> isize {
        self.left
    }

    #[inline]
    pub(crate) fn left(&self) -> usize {
        self.left.max(0) as usize
    }

    #[inline]
    pub(crate) fn is_spent(&self) -> bool {
        self.left <= 0 || self.is_closed
    }

    #[inline]
    pub(crate) fn spend(&mut self, steps: usize) {
        self.left -= steps as isize;
    }

    /// Pays for a tile's costs, or for its flows, and works them out. Tells whether that had yet to
    /// be done, in which case the caller should see if the budget is spent, and ask again.
    #[inline]
    pub(crate) fn pay_for(&mut self, graph: TileGraph<'_>, slot: u32, flows: bool) -> bool {
        if self.is_endless {
            return false;
        }
        if self.paid.len() > MOST_PAYMENTS {
            self.paid.clear();
        }
        let flows = flows || graph.keeps_flows();
        let (name, stamp) = ((graph.filter_hash(), slot, flows), graph.stamp(slot));
        if self.paid.get(&name) == Some(&stamp) {
            return false;
        }
        // Landmarks mean that `prepare` has made every table since the last change.
        if graph.landmarks().is_some() && flows == graph.keeps_flows() {
            self.paid.insert(name, stamp);
            return false;
        }
        let steps = TABLE_STEPS_A_PORTAL * graph.mesh.slot(slot).portals.len();
        // It waits for a fresh budget, so that no slice takes much more than either.
        if steps > self.left() && 2 * self.left < self.granted {
            self.is_closed = true;
            return true;
        }
        self.spend(steps);
        self.paid.insert(name, stamp);
        // The work is done in the slice that pays for it.
        if flows {
            graph.flows(slot);
        } else {
            graph.costs(slot);
        }
        true
    }
}
