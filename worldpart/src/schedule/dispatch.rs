//! Offers a client's next load, if every limit allows it and its bytes are ready.

use super::{
    Availability, Decision, Host, Part, Refusal, Step,
    atlas::{Atlas, Cargo},
    client::{Client, Pass},
    flow::Flow,
    holding::Slot,
    ledger::Account,
};
use crate::CellRef;

/// Reading further ahead than this only takes memory.
const MAX_EXPECTED_BYTES: u64 = 16 << 20;

/// What all clients draw on together.
pub(super) struct Commons {
    pub(super) flow: Flow,
    /// A recording of version 1 is being replayed. No flow was then kept in reserve, no client was
    /// dropped early, and a revision refreshed all of a client's observers.
    pub(super) is_version_1: bool,
    pub(super) charged: u64,
    /// The overall budget, or `u64::MAX`.
    pub(super) budget: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    /// The head of the queue was dealt with; there may be more.
    Advanced,
    /// The queue is empty, or waits for this client's acks or for the host.
    Stopped,
    /// It waits for the next tick.
    OwnTickIsFull,
    /// It waits for other clients' acks.
    CommonsAreFull,
    /// It waits for the next tick, as others do.
    CommonTickIsFull,
}

impl Client {
    #[inline]
    pub(super) fn offer_next(
        &mut self,
        commons: &mut Commons,
        pass: &mut Pass<'_, impl Host>,
    ) -> Outcome {
        self.is_reading = false;
        let Some(slot) = self.queue.best_first().next() else {
            return Outcome::Stopped;
        };
        let atlas = pass.atlas;
        let Some(chunk) = self.chunk_if_loadable(slot).map(|chunk| atlas.chunk(chunk)) else {
            self.queue.pop();
            return Outcome::Advanced;
        };
        let (cell, cargo) = (
            atlas.cell(chunk, slot.place),
            atlas.cargo(chunk, slot.place, self.channels),
        );
        let (bytes, limit) = (
            cargo.bytes(|_| true),
            self.flow.largest_load().min(commons.flow.largest_load()),
        );
        if bytes > limit {
            return self.refuse(slot, cell, Refusal::TooLarge { bytes, limit }, pass);
        }

        let price = self.ledger.price(Account::Charged, cargo);
        if let Some(outcome) = self.obstacle(cargo, price, commons, atlas) {
            return outcome;
        }
        match self.availability(cell, cargo, pass.host) {
            Availability::Ready => {}
            Availability::Pending => {
                self.is_reading = true;
                return Outcome::Stopped;
            }
            Availability::Damaged(error) => {
                return self.refuse(slot, cell, Refusal::Damaged(error), pass);
            }
        }

        self.queue.pop();
        self.holdings[slot.holding as usize].held |= slot.bit();
        self.ledger.add(Account::Held, cargo, drop);
        let charged = self.ledger.total(Account::Charged);
        self.ledger.add(Account::Charged, cargo, |asset| {
            pass.host.deliver(self.id, Decision::Asset(asset))
        });
        commons.charged += self.ledger.total(Account::Charged) - charged;
        commons.flow.send(price);
        self.flow.send(price);
        self.send(Step::Load, slot, price, None, pass);
        Outcome::Advanced
    }

    #[inline]
    fn chunk_if_loadable(&self, slot: Slot) -> Option<u32> {
        let holding = self.holdings.get(slot.holding as usize)?;
        (holding.loadable() & slot.bit() != 0).then_some(holding.chunk)
    }

    /// The limit that this load must wait for, if any.
    #[inline]
    fn obstacle(
        &mut self,
        cargo: Cargo<'_>,
        price: u64,
        commons: &Commons,
        atlas: &Atlas,
    ) -> Option<Outcome> {
        if self.ledger.total(Account::Charged).saturating_add(price) > self.allowance {
            let room = self.ledger.price(Account::Held, cargo);
            if self.ledger.total(Account::Held).saturating_add(room) > self.allowance {
                self.doom_stand_ins(atlas);
            }
            Some(Outcome::Stopped)
        } else if !self.flow.fits_in_flight(price) {
            Some(Outcome::Stopped)
        } else if !self.flow.fits_this_tick(price) {
            Some(Outcome::OwnTickIsFull)
        } else if commons.charged.saturating_add(price) > commons.budget
            || !commons.flow.fits_in_flight(price)
            || !commons.flow.has_spare_for(self.flow.in_flight)
            || !commons.is_version_1
                && self.flow.in_flight.loads > 0
                && commons.flow.is_down_to_reserve()
        {
            Some(Outcome::CommonsAreFull)
        } else if !commons.flow.fits_this_tick(price) {
            Some(Outcome::CommonTickIsFull)
        } else {
            None
        }
    }

    #[inline]
    fn parts<'a>(&self, cell: CellRef<'a>, cargo: Cargo<'a>) -> impl Iterator<Item = Part<'a>> {
        let new_assets = cargo
            .assets()
            .filter(|asset| !self.ledger.has(Account::Charged, asset));
        std::iter::once(Part::Cell(cell)).chain(new_assets.map(Part::Asset))
    }

    #[inline]
    fn availability(
        &self,
        cell: CellRef<'_>,
        cargo: Cargo<'_>,
        host: &mut impl Host,
    ) -> Availability {
        let mut answers = self
            .parts(cell, cargo)
            .map(|part| host.availability(self.id, part));
        answers
            .find(|answer| !matches!(answer, Availability::Ready))
            .unwrap_or(Availability::Ready)
    }

    #[cold]
    fn refuse(
        &mut self,
        slot: Slot,
        cell: CellRef<'_>,
        why: Refusal,
        pass: &mut Pass<'_, impl Host>,
    ) -> Outcome {
        self.queue.pop();
        self.holdings[slot.holding as usize].refused |= slot.bit();
        // Its part of the budget can go to another cell.
        self.touch(slot.holding);
        pass.host.deliver(self.id, Decision::Refused(cell, why));
        Outcome::Advanced
    }

    /// Tells the host what the next `count` loads will need.
    #[inline]
    pub(super) fn announce(&mut self, count: usize, pass: &mut Pass<'_, impl Host>) {
        if self.queue.is_empty() && !self.is_expected {
            return;
        }
        let (mut parts, mut bytes) = (Vec::new(), 0);
        let loadable = self
            .queue
            .best_first()
            .filter_map(|slot| Some((self.chunk_if_loadable(slot)?, slot.place)));
        for (chunk, place) in loadable.take(count.max(1)) {
            let chunk = pass.atlas.chunk(chunk);
            let cargo = pass.atlas.cargo(chunk, place, self.channels);
            parts.extend(self.parts(pass.atlas.cell(chunk, place), cargo));
            bytes += self.ledger.price(Account::Charged, cargo);
            if bytes >= MAX_EXPECTED_BYTES {
                break;
            }
        }
        self.is_expected = !parts.is_empty();
        pass.host.expect(self.id, &parts);
    }
}
