//! Offers a client's next load, if every limit allows it and its bytes are ready.

use super::{Account, Client, ClientCell, Pass, Released, Throttle};
use crate::CellRef;
use crate::schedule::{
    interface::{Availability, Decision, Host, Limits, Part, Refusal, Step},
    resident::{CellCost, ChunkId, ResidentIndex},
};

/// Reading further ahead than this only takes memory.
const MAX_READ_AHEAD_BYTES: u64 = 16 << 20;

/// The overall limits, which all clients draw on together.
pub(crate) struct SharedBudget {
    pub(crate) throttle: Throttle,
    /// Whether the last of the in-flight limits is kept for clients with nothing in flight.
    pub(crate) keeps_reserve: bool,
    /// The sum of what the clients are charged.
    pub(crate) charged: u64,
    /// For that sum; or `u64::MAX`.
    pub(crate) limit: u64,
}

impl SharedBudget {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self {
            throttle: Throttle::new(limits),
            keeps_reserve: true,
            charged: 0,
            limit: limits.resident_bytes.unwrap_or(u64::MAX),
        }
    }

    #[inline]
    pub(crate) fn release(&mut self, released: Released) {
        self.throttle.finish(released.in_flight);
        self.charged -= released.resident_bytes;
    }

    /// Whether a client with this throttle may start a load of `bytes`, the tick aside.
    #[inline]
    fn has_room(&self, bytes: u64, client: &Throttle) -> bool {
        let own = client.in_flight();
        let would_take_reserve =
            || self.keeps_reserve && own.count > 0 && self.throttle.is_down_to_reserve();
        self.charged.saturating_add(bytes) <= self.limit
            && self.throttle.fits_in_flight(bytes)
            && self.throttle.has_more_free_than(own)
            && !would_take_reserve()
    }
}

/// Where the host stands with one client's next loads.
#[derive(Default)]
pub(crate) struct ReadAhead {
    /// The next load waits for the host.
    pub(crate) is_waiting: bool,
    /// The last list that the host was given was not empty.
    is_requested: bool,
}

/// What came of offering a client its next load.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The head of the queue was dealt with; there may be more.
    Advanced,
    /// The queue is empty, or waits for this client's acks or for the host.
    Stopped,
    /// It waits for the next tick.
    OwnTickIsFull,
    /// It waits for other clients' acks.
    SharedBudgetIsFull,
    /// It waits for the next tick, as others do.
    SharedTickIsFull,
}

impl Client {
    /// No larger load ever passes the limits in flight and per tick.
    #[inline]
    pub(crate) fn largest_load(&self, shared: &SharedBudget) -> u64 {
        self.throttle
            .largest_load()
            .min(shared.throttle.largest_load())
    }

    #[inline]
    pub(crate) fn offer_next(
        &mut self,
        shared: &mut SharedBudget,
        pass: &mut Pass<'_, impl Host>,
    ) -> Outcome {
        self.throttle.enter_tick(shared.throttle.tick());
        self.read_ahead.is_waiting = false;
        let Some(cell) = self.queue.best_first().next() else {
            if pass.index.has_levels && !self.queue.needs_refill() {
                return self.offer_level(shared, pass);
            }
            return Outcome::Stopped;
        };
        let index = pass.index;
        let Some(chunk) = self.chunk_if_loadable(cell).map(|chunk| index.chunk(chunk)) else {
            self.queue.pop();
            return Outcome::Advanced;
        };
        let entry = index.cell(chunk, cell.bit);
        let cost = index.cost(chunk, cell.bit, self.subscription.channels);
        let bytes = cost.bytes(|_| true);
        let limit = self.largest_load(shared);
        if bytes > limit {
            return self.refuse(cell, entry, Refusal::TooLarge { bytes, limit }, pass);
        }

        let extra_bytes = self.ledger.extra_bytes(Account::Charged, cost);
        if let Some(outcome) = self.blocking_limit(cost, extra_bytes, shared, index) {
            return outcome;
        }
        match self.availability(entry, cost, pass.host) {
            Availability::Ready => {}
            Availability::Pending => {
                self.read_ahead.is_waiting = true;
                return Outcome::Stopped;
            }
            Availability::Damaged(error) => {
                return self.refuse(cell, entry, Refusal::Damaged(error), pass);
            }
        }

        self.queue.pop();
        self.chunks[cell.state].sent.load(cell.mask());
        self.ledger.add(Account::Held, cost);
        let charged = self.ledger.total(Account::Charged);
        self.ledger.add_with(Account::Charged, cost, |asset| {
            pass.host.deliver(self.id, Decision::Asset(asset))
        });
        shared.charged += self.ledger.total(Account::Charged) - charged;
        shared.throttle.start(extra_bytes);
        self.throttle.start(extra_bytes);
        self.send(Step::Load, cell, extra_bytes, None, pass);
        Outcome::Advanced
    }

    #[inline]
    fn chunk_if_loadable(&self, cell: ClientCell) -> Option<ChunkId> {
        let state = self.chunks.get(cell.state)?;
        cell.is_in(state.loadable()).then_some(state.chunk)
    }

    /// The limit that this load must wait for, if any.
    #[inline]
    fn blocking_limit(
        &mut self,
        cost: CellCost<'_>,
        extra_bytes: u64,
        shared: &SharedBudget,
        index: &ResidentIndex,
    ) -> Option<Outcome> {
        let allowance = self.budget.allowance;
        if self
            .ledger
            .total(Account::Charged)
            .saturating_add(extra_bytes)
            > allowance
        {
            // If it would not fit even once every unload is acked, waiting does not help.
            let extra_held = self.ledger.extra_bytes(Account::Held, cost);
            if self.ledger.total(Account::Held).saturating_add(extra_held) > allowance {
                self.evict_fallbacks(index);
            }
            Some(Outcome::Stopped)
        } else if !self.throttle.fits_in_flight(extra_bytes) {
            Some(Outcome::Stopped)
        } else if !self.throttle.fits_this_tick(extra_bytes) {
            Some(Outcome::OwnTickIsFull)
        } else if !shared.has_room(extra_bytes, &self.throttle) {
            Some(Outcome::SharedBudgetIsFull)
        } else if !shared.throttle.fits_this_tick(extra_bytes) {
            Some(Outcome::SharedTickIsFull)
        } else {
            None
        }
    }

    /// What must be read for a load: the cell, and the assets that the client lacks.
    #[inline]
    fn parts<'a>(&self, entry: CellRef<'a>, cost: CellCost<'a>) -> impl Iterator<Item = Part<'a>> {
        let new_assets = cost
            .assets()
            .filter(|asset| !self.ledger.has(Account::Charged, asset.hash));
        std::iter::once(Part::Cell(entry)).chain(new_assets.map(Part::Asset))
    }

    #[inline]
    fn availability(
        &self,
        entry: CellRef<'_>,
        cost: CellCost<'_>,
        host: &mut impl Host,
    ) -> Availability {
        let mut answers = self
            .parts(entry, cost)
            .map(|part| host.availability(self.id, part));
        answers
            .find(|answer| !matches!(answer, Availability::Ready))
            .unwrap_or(Availability::Ready)
    }

    #[cold]
    fn refuse(
        &mut self,
        cell: ClientCell,
        entry: CellRef<'_>,
        why: Refusal,
        pass: &mut Pass<'_, impl Host>,
    ) -> Outcome {
        self.queue.pop();
        self.chunks[cell.state].excluded.refuse(cell.mask());
        // Its part of the budget can go to another cell.
        self.chunks.mark_wanted_dirty(cell.state);
        pass.host.deliver(self.id, Decision::Refused(entry, why));
        Outcome::Advanced
    }

    /// Tells the host what the next `count` loads will need.
    #[inline]
    pub(crate) fn request_read_ahead(&mut self, count: usize, pass: &mut Pass<'_, impl Host>) {
        if self.queue.is_empty() && !self.read_ahead.is_requested && !pass.index.has_levels {
            return;
        }
        let mut parts = Vec::new();
        let mut bytes = 0;
        let loadable = self
            .queue
            .best_first()
            .filter_map(|cell| Some((self.chunk_if_loadable(cell)?, cell.bit)));
        for (chunk, bit) in loadable.take(count.max(1)) {
            let chunk = pass.index.chunk(chunk);
            let cost = pass.index.cost(chunk, bit, self.subscription.channels);
            for part in self.parts(pass.index.cell(chunk, bit), cost) {
                bytes += match part {
                    Part::Cell(_) => cost.own_bytes,
                    Part::Asset(asset) => asset.cost,
                };
                parts.push(part);
            }
            if bytes >= MAX_READ_AHEAD_BYTES {
                break;
            }
        }
        if parts.is_empty() {
            for level in self.levels.to_send(&self.ledger).take(count.max(1)) {
                parts.push(Part::Asset(&level.asset));
                bytes += level.asset.cost;
                if bytes >= MAX_READ_AHEAD_BYTES {
                    break;
                }
            }
        }
        let was_requested = std::mem::replace(&mut self.read_ahead.is_requested, !parts.is_empty());
        if was_requested || !parts.is_empty() || !self.queue.is_empty() {
            pass.host.read_ahead(self.id, &parts);
        }
    }
}
