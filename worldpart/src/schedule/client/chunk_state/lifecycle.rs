//! What a client has been sent of one chunk, and which of those steps it has not acked.

use crate::schedule::{
    interface::Step,
    tables::{CellMask, move_bit},
};

#[derive(Default)]
#[repr(C)]
pub(crate) struct Lifecycle {
    held: CellMask,
    active: CellMask,
    /// For each [`Step`].
    unacked: [CellMask; 4],
    must_unload: CellMask,
}

impl Lifecycle {
    /// Sent a load, and no unload since.
    #[inline]
    pub(crate) fn held(&self) -> CellMask {
        self.held
    }

    /// Sent an activate, and no deactivate since.
    #[inline]
    pub(crate) fn active(&self) -> CellMask {
        self.active
    }

    /// Held, but must go at once, even if that leaves a hole.
    #[inline]
    pub(crate) fn must_unload(&self) -> CellMask {
        self.must_unload
    }

    #[inline]
    pub(crate) fn unacked(&self, step: Step) -> CellMask {
        self.unacked[step as usize]
    }

    #[inline]
    pub(crate) fn any_unacked(&self) -> CellMask {
        self.unacked.iter().fold(0, |any, cells| any | cells)
    }

    /// Held, and not about to be forced out.
    #[inline]
    pub(crate) fn staying(&self) -> CellMask {
        self.held & !self.must_unload
    }

    /// Staying, with the load acked.
    #[inline]
    pub(crate) fn loaded(&self) -> CellMask {
        self.staying() & !self.unacked(Step::Load)
    }

    /// Active already, or with no ack in the way of an activation.
    #[inline]
    pub(crate) fn activatable(&self) -> CellMask {
        self.staying() & (self.active | !self.any_unacked())
    }

    #[inline]
    pub(crate) fn active_and_acked(&self) -> CellMask {
        self.active & !self.unacked(Step::Activate)
    }

    #[inline]
    pub(crate) fn load(&mut self, cells: CellMask) {
        self.held |= cells;
    }

    #[inline]
    pub(crate) fn activate(&mut self, cells: CellMask) {
        self.active |= cells;
    }

    #[inline]
    pub(crate) fn deactivate(&mut self, cells: CellMask) {
        self.active &= !cells;
    }

    #[inline]
    pub(crate) fn unload(&mut self, cells: CellMask) {
        self.held &= !cells;
        self.must_unload &= !cells;
    }

    /// Has held cells deactivated and unloaded at the next update of what is active.
    pub(crate) fn force_unload(&mut self, cells: CellMask) {
        self.must_unload |= cells;
    }

    #[inline]
    pub(crate) fn await_ack(&mut self, step: Step, cells: CellMask) {
        self.unacked[step as usize] |= cells;
    }

    #[inline]
    pub(crate) fn ack(&mut self, step: Step, cells: CellMask) {
        self.unacked[step as usize] &= !cells;
    }

    /// For a cell whose bytes are the same in a new revision.
    pub(crate) fn move_cell(&mut self, bit: u8, to: &mut Self, to_bit: u8) {
        for (from, to) in self.sets().into_iter().zip(to.sets()) {
            move_bit(from, bit, to, to_bit);
        }
    }

    fn sets(&mut self) -> [&mut CellMask; 7] {
        let Self {
            held,
            active,
            unacked: [load, activate, deactivate, unload],
            must_unload,
        } = self;
        [
            held,
            active,
            must_unload,
            load,
            activate,
            deactivate,
            unload,
        ]
    }
}
