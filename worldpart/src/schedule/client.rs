//! One client's state, and how it follows what the observers want and what the client acks.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range};

use rustc_hash::FxHashMap;
use slab::Slab;

use super::{
    ClientId, Decision, Host, Limits, Nanos, Step,
    atlas::Atlas,
    bits::places,
    flow::{Amount, Flow},
    holding::{Holding, Slot},
    ledger::{Account, Ledger},
    observer::Reach,
    queue::Queue,
    tickets::{Owed, Tickets},
};
use crate::AssetRef;

pub(super) struct Client {
    pub(super) id: ClientId,
    pub(super) observers: Vec<u32>,
    pub(super) holdings: Slab<Holding>,
    holding_of_chunk: FxHashMap<u32, u32>,
    touched: Vec<u32>,
    pub(super) queue: Queue,
    pub(super) ledger: Ledger,
    pub(super) tickets: Tickets,
    pub(super) flow: Flow,
    /// Its own budget, or `u64::MAX`.
    pub(super) budget: u64,
    /// Its budget, or its share of the overall one if that is less.
    pub(super) allowance: u64,
    /// While some wanted cells are denied: the allowances for which the same ones would be.
    pub(super) binding: Option<Range<u64>>,
    /// What is wanted, or where the observers are, changed since cells were last admitted.
    pub(super) wants_changed: bool,
    /// When each holding's lingering cells go. It may name some that have been wanted again.
    departures: BinaryHeap<Reverse<(Nanos, u32)>>,
    pub(super) lingering_cells: u32,
    acked_loads: Vec<Slot>,
    unneeded_assets: Vec<AssetRef>,
    /// Its next load waits for the host.
    pub(super) is_reading: bool,
    /// The host was last told to expect something.
    pub(super) is_expected: bool,
    pub(super) is_dirty: bool,
    pub(super) is_in_line: bool,
    /// Its entry in the scheduler's alarms.
    pub(super) alarm: Option<Nanos>,
}

/// What every stage of a planning pass needs.
pub(super) struct Pass<'a, H> {
    pub(super) now: Nanos,
    pub(super) atlas: &'a Atlas,
    pub(super) reaches: &'a [Reach],
    pub(super) host: &'a mut H,
}

impl Client {
    pub(super) fn new(id: ClientId, limits: &Limits) -> Self {
        let budget = limits.resident_bytes.unwrap_or(u64::MAX);
        Self {
            id,
            observers: Vec::new(),
            holdings: Slab::new(),
            holding_of_chunk: FxHashMap::default(),
            touched: Vec::new(),
            queue: Queue::default(),
            ledger: Ledger::default(),
            tickets: Tickets::default(),
            flow: Flow::new(limits),
            budget,
            allowance: budget,
            binding: None,
            wants_changed: false,
            departures: BinaryHeap::new(),
            lingering_cells: 0,
            acked_loads: Vec::new(),
            unneeded_assets: Vec::new(),
            is_reading: false,
            is_expected: false,
            is_dirty: false,
            is_in_line: false,
            alarm: None,
        }
    }

    pub(super) fn holding_for(&mut self, chunk: u32, atlas: &mut Atlas) -> u32 {
        *self.holding_of_chunk.entry(chunk).or_insert_with(|| {
            atlas.retain(chunk);
            self.holdings.insert(Holding::new(chunk)) as u32
        })
    }

    /// One observer that wanted `old` of a holding's cells now wants `new`.
    #[inline]
    pub(super) fn watch(&mut self, place: u32, old: u64, new: u64) {
        let holding = &mut self.holdings[place as usize];
        holding.watchers.increment(new & !old);
        holding.watchers.decrement(old & !new);
        if !std::mem::replace(&mut holding.is_touched, true) {
            self.touched.push(place);
        }
    }

    /// An observer's anchor moved, or one left, so distances are out of date.
    #[inline]
    pub(super) fn note_movement(&mut self) {
        self.wants_changed = true;
        self.queue.is_stale = self.queue.has_backlog();
    }

    /// Whether a cell that was wanted in an earlier pass may not be held.
    #[inline]
    pub(super) fn has_unsent_cells(&self) -> bool {
        self.queue.is_stale || self.binding.is_some()
    }

    /// Derives what is wanted from the watchers that changed, and starts unwanted cells' delay.
    pub(super) fn take_stock(&mut self, pass: &mut Pass<'_, impl Host>) {
        for asset in self.unneeded_assets.drain(..) {
            pass.host.deliver(self.id, Decision::DropAsset(&asset));
        }
        for index in 0..self.touched.len() {
            let place = self.touched[index];
            let holding = &mut self.holdings[place as usize];
            let (chunk, wanted) = (pass.atlas.chunk(holding.chunk), holding.watchers.nonzero());
            let (gained, lost) = (wanted & !holding.wanted, holding.wanted & !wanted);
            for cell in places(gained) {
                self.ledger
                    .add(Account::Wanted, pass.atlas.cargo(chunk, cell), drop);
            }
            for cell in places(lost & !holding.refused) {
                self.ledger
                    .remove(Account::Wanted, pass.atlas.cargo(chunk, cell), drop);
            }
            holding.wanted = wanted;
            holding.denied &= wanted;
            holding.refused &= wanted;

            let (returned, leaving) = (gained & holding.held, lost & holding.held);
            if returned != 0 {
                self.lingering_cells -= returned.count_ones();
                holding.lingering.retain_mut(|(_, cells)| {
                    *cells &= !returned;
                    *cells != 0
                });
            }
            match pass.reaches[chunk.grid as usize].unload_delay {
                _ if leaving == 0 => {}
                0 => self.unload(place, leaving, pass),
                delay => {
                    let due = pass.now.saturating_add(delay);
                    holding.lingering.push((due, leaving));
                    self.lingering_cells += leaving.count_ones();
                    self.departures.push(Reverse((due, place)));
                }
            }
        }
    }

    /// Frees the holdings that [`Client::take_stock`] left with nothing in them.
    pub(super) fn sweep(&mut self, atlas: &mut Atlas) {
        while let Some(place) = self.touched.pop() {
            self.holdings[place as usize].is_touched = false;
            self.free_if_unused(place, atlas);
        }
    }

    #[inline]
    fn free_if_unused(&mut self, place: u32, atlas: &mut Atlas) {
        if self.holdings[place as usize].is_unused() {
            let chunk = self.holdings.remove(place as usize).chunk;
            self.holding_of_chunk.remove(&chunk);
            atlas.release(chunk);
        }
    }

    pub(super) fn next_departure(&self) -> Option<Nanos> {
        self.departures.peek().map(|Reverse((due, _))| *due)
    }

    /// Unloads lingering cells: those whose delay has passed, then the oldest until `room` more
    /// bytes are within the allowance.
    #[inline]
    pub(super) fn clear_lingering(&mut self, room: u64, pass: &mut Pass<'_, impl Host>) {
        while let Some(&Reverse((due, place))) = self.departures.peek() {
            let is_over = self.ledger.total(Account::Held).saturating_add(room) > self.allowance;
            let holding = self.holdings.get_mut(place as usize);
            let Some(holding) =
                holding.filter(|it| it.lingering.first().is_some_and(|first| first.0 <= due))
            else {
                self.departures.pop();
                continue;
            };
            let cells = &mut holding.lingering[0].1;
            let going = match due <= pass.now {
                true => *cells,
                false if is_over => *cells & cells.wrapping_neg(),
                false => return,
            };
            *cells &= !going;
            if *cells == 0 {
                holding.lingering.remove(0);
            }
            self.lingering_cells -= going.count_ones();
            self.unload(place, going, pass);
        }
    }

    /// Deactivates and unloads `cells`, all of which are held.
    pub(super) fn unload(&mut self, holding: u32, cells: u64, pass: &mut Pass<'_, impl Host>) {
        let state = &mut self.holdings[holding as usize];
        let (chunk, active) = (pass.atlas.chunk(state.chunk), state.active);
        state.held &= !cells;
        state.active &= !cells;
        for place in places(cells) {
            let slot = Slot { holding, place };
            self.ledger
                .remove(Account::Held, pass.atlas.cargo(chunk, place), drop);
            if active & slot.bit() != 0 {
                self.send(Step::Deactivate, slot, 0, pass);
            }
            self.send(Step::Unload, slot, 0, pass);
        }
    }

    /// Activates the cells whose loads were acked, highest priority first.
    pub(super) fn activate(&mut self, pass: &mut Pass<'_, impl Host>) {
        let mut slots = std::mem::take(&mut self.acked_loads);
        let holdings = &self.holdings;
        slots.retain(|slot| {
            holdings
                .get(slot.holding as usize)
                .is_some_and(|it| it.activatable() & slot.bit() != 0)
        });
        slots.sort_by_key(|slot| {
            Reverse(pass.atlas.priority(
                pass.atlas.chunk(holdings[slot.holding as usize].chunk),
                slot.place,
            ))
        });
        for slot in slots.drain(..) {
            self.holdings[slot.holding as usize].active |= slot.bit();
            self.send(Step::Activate, slot, 0, pass);
        }
        if slots.capacity() <= 64 {
            self.acked_loads = slots;
        }
    }

    #[inline]
    pub(super) fn send(
        &mut self,
        step: Step,
        slot: Slot,
        bytes: u64,
        pass: &mut Pass<'_, impl Host>,
    ) {
        let holding = &mut self.holdings[slot.holding as usize];
        *holding.owed_mut(step) |= slot.bit();
        let ticket = self.tickets.issue(Owed {
            step,
            slot,
            bytes,
            sent: pass.now,
        });
        let cell = pass.atlas.cell(pass.atlas.chunk(holding.chunk), slot.place);
        pass.host
            .deliver(self.id, Decision::Cell { step, ticket, cell });
    }

    /// Returns what landed, and the bytes that are no longer charged; `None` if it is not owed.
    #[inline]
    pub(super) fn ack(&mut self, ticket: u64, atlas: &mut Atlas) -> Option<(Amount, u64)> {
        let Owed {
            step, slot, bytes, ..
        } = self.tickets.redeem(ticket)?;
        let holding = &mut self.holdings[slot.holding as usize];
        *holding.owed_mut(step) &= !slot.bit();
        // The cell was wanted again before its last life had ended, so the queue passed it over.
        self.queue.is_stale |= holding.loadable() & slot.bit() != 0;
        let (mut landed, charged) = (Amount::default(), self.ledger.total(Account::Charged));
        match step {
            Step::Load => {
                landed = Amount { loads: 1, bytes };
                self.flow.land(landed);
                if holding.held & slot.bit() != 0 {
                    self.acked_loads.push(slot);
                    atlas.prefetch_cell(atlas.chunk(holding.chunk), slot.place);
                }
            }
            Step::Unload => {
                let cargo = atlas.cargo(atlas.chunk(holding.chunk), slot.place);
                self.ledger.remove(Account::Charged, cargo, |asset| {
                    self.unneeded_assets.push(*asset)
                });
            }
            Step::Activate | Step::Deactivate => {}
        }
        self.free_if_unused(slot.holding, atlas);
        Some((landed, charged - self.ledger.total(Account::Charged)))
    }

    /// Whether acks have left anything for a planning pass to do.
    #[inline]
    pub(super) fn has_work(&self) -> bool {
        !self.acked_loads.is_empty()
            || !self.unneeded_assets.is_empty()
            || self.queue.is_stale
            || !self.queue.is_empty()
    }
}
