//! What one client wants and holds of one chunk. Each field is a set of that chunk's cells.

use super::{Nanos, Step, bits::Counters};

/// One cell at one client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

// In declared order, so that the sets share a cache line or two.
#[derive(Default)]
#[repr(C)]
pub(super) struct Holding {
    pub(super) chunk: u32,
    /// `watchers` changed since `wanted` was derived from it.
    pub(super) is_touched: bool,
    pub(super) wanted: u64,
    /// Wanted, but the budget is spent on better cells.
    pub(super) denied: u64,
    /// Wanted, but damaged or too large.
    pub(super) refused: u64,
    /// Sent a load, and no unload since.
    pub(super) held: u64,
    /// Sent an activate, and no deactivate since.
    pub(super) active: u64,
    /// For each [`Step`], the cells whose ack is owed.
    owed: [u64; 4],
    /// Held cells that nobody wants, by the time at which they go, earliest first.
    pub(super) lingering: Vec<(Nanos, u64)>,
    /// How many of the client's observers want each cell.
    pub(super) watchers: Counters,
}

impl Holding {
    pub(super) fn new(chunk: u32) -> Self {
        Self {
            chunk,
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn owed_mut(&mut self, step: Step) -> &mut u64 {
        &mut self.owed[step as usize]
    }

    #[inline]
    pub(super) fn owing(&self) -> u64 {
        self.owed.iter().fold(0, |any, owed| any | owed)
    }

    /// Cells that should be loaded, and are not.
    #[inline]
    pub(super) fn waiting(&self) -> u64 {
        self.wanted & !(self.held | self.denied | self.refused)
    }

    /// Waiting cells whose last life has been acked to its end.
    #[inline]
    pub(super) fn loadable(&self) -> u64 {
        self.waiting() & !self.owing()
    }

    #[inline]
    pub(super) fn activatable(&self) -> u64 {
        self.held & !(self.active | self.owing())
    }

    /// Cells whose activation has been acked.
    #[inline]
    pub(super) fn live(&self) -> u64 {
        self.active & !self.owed[Step::Activate as usize]
    }

    #[inline]
    pub(super) fn is_unused(&self) -> bool {
        !self.is_touched && self.wanted | self.held | self.owing() == 0
    }
}
