//! One client's state, the decisions that it is sent, and its acks.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    ops::{Range, RangeInclusive},
    sync::Arc,
    time::Duration,
};

use rustc_hash::FxHashMap;

use super::{
    ClientId, Decision, Host, Limits, Nanos, Step,
    atlas::{Atlas, Cargo},
    backlog::{Backlog, Steps},
    bits::places,
    cache::prefetch,
    flow::{Amount, Flow},
    holding::{Holding, Slot},
    ledger::{Account, Ledger},
    nanos,
    pool::Pool,
    queue::{Queue, Rank},
    tickets::{Owed, Tickets},
};
use crate::{AssetRef, CellRef, Channel, Channels, LayerState, NameId, Swap, World};

/// The wait after a client's first failure to load a cell. It doubles with each further one.
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(32);

pub(super) struct Client {
    pub(super) id: ClientId,
    pub(super) channels: Channels,
    /// The first is the scheduler's own, which wants the grids that are always loaded.
    pub(super) observers: Vec<u32>,
    pub(super) holdings: Pool<Holding>,
    holding_of_chunk: FxHashMap<u32, u32>,
    pub(super) touched: Vec<u32>,
    pub(super) unshown: Vec<u32>,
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
    /// What ranked above this fitted with room to spare, when cells were last admitted.
    pub(super) sure_rank: Rank,
    /// What is wanted, or where the observers are, changed since cells were last admitted.
    pub(super) wants_changed: bool,
    /// When each holding's lingering cells go. It may name some that have been wanted again.
    pub(super) departures: BinaryHeap<Reverse<(Nanos, u32)>>,
    /// Of the cells that are wanted only because they linger.
    pub(super) spare_bytes: u64,
    pub(super) unneeded_assets: Vec<AssetRef>,
    pub(super) swaps: u64,
    /// Its next load waits for the host.
    pub(super) is_reading: bool,
    /// The host was last told to expect something.
    pub(super) is_expected: bool,
    pub(super) is_dirty: bool,
    pub(super) is_in_line: bool,
    /// Its entry in the scheduler's alarms.
    pub(super) alarm: Option<Nanos>,
    /// The layers whose state it has chosen.
    pub(super) layers: FxHashMap<NameId, LayerState>,
    pub(super) retries: FxHashMap<Slot, Retry>,
    /// From a change of revision until the client has caught up.
    pub(super) revising: Option<Box<Revising>>,
    pub(super) last_ack: Nanos,
    pub(super) steps: Steps,
    /// From when its steps run out until it has been planned to the end.
    pub(super) backlog: Option<Box<Backlog>>,
    /// The last pass in which its backlog ended, if observers had strayed meanwhile. They are next.
    pub(super) observers_wait_after: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Retry {
    pub(super) failures: u32,
    pub(super) due: Option<Nanos>,
}

#[derive(Default)]
pub(super) struct Revising {
    /// The swap of the old cells for the new is still to come.
    pub(super) is_pending: bool,
    /// The active old revision of each standing cell that has one.
    pub(super) predecessors: FxHashMap<Slot, Slot>,
    /// Active old cells that nothing stands for, and whether each must go without waiting.
    pub(super) orphans: Vec<(Slot, bool)>,
    pub(super) retired_holdings: u32,
    /// Oldest first.
    pub(super) worlds: Vec<OldWorld>,
    pub(super) last_ticket: u64,
}

/// An old revision, whose files must stay while its cells are held or what was sent from it is owed.
pub(super) struct OldWorld {
    pub(super) _world: Arc<World>,
    pub(super) revision: u64,
    pub(super) tickets: RangeInclusive<u64>,
}

/// What every stage of a planning pass needs.
pub(super) struct Pass<'a, H> {
    pub(super) now: Nanos,
    pub(super) atlas: &'a Atlas,
    pub(super) host: &'a mut H,
}

impl Client {
    pub(super) fn new(id: ClientId, limits: &Limits, channels: Channels) -> Self {
        let budget = limits.resident_bytes.unwrap_or(u64::MAX);
        Self {
            id,
            channels,
            observers: Vec::new(),
            holdings: Pool::default(),
            holding_of_chunk: FxHashMap::default(),
            touched: Vec::new(),
            unshown: Vec::new(),
            queue: Queue::default(),
            ledger: Ledger::default(),
            tickets: Tickets::default(),
            flow: Flow::new(limits),
            budget,
            allowance: budget,
            binding: None,
            sure_rank: Rank::BEST,
            wants_changed: false,
            departures: BinaryHeap::new(),
            spare_bytes: 0,
            unneeded_assets: Vec::new(),
            swaps: 0,
            is_reading: false,
            is_expected: false,
            is_dirty: false,
            is_in_line: false,
            alarm: None,
            layers: FxHashMap::default(),
            retries: FxHashMap::default(),
            revising: None,
            last_ack: 0,
            steps: Steps::default(),
            backlog: None,
            observers_wait_after: None,
        }
    }

    #[inline]
    pub(super) fn takes_proxies(&self) -> bool {
        self.channels.contains(Channel::RENDER)
    }

    #[inline]
    pub(super) fn layer_state(&self, layer: NameId, world: &World) -> LayerState {
        if layer == NameId::NONE {
            return LayerState::Active;
        }
        let initial = || Some(world.layers().iter().find(|it| it.id() == layer)?.initial);
        let chosen = self.layers.get(&layer).copied();
        chosen.or_else(initial).unwrap_or_default()
    }

    #[inline]
    pub(super) fn holding_of(&self, chunk: u32) -> Option<u32> {
        self.holding_of_chunk.get(&chunk).copied()
    }

    pub(super) fn holding_for(&mut self, number: u32, atlas: &Atlas) -> u32 {
        if let Some(place) = self.holding_of(number) {
            return place;
        }
        atlas.retain(number);
        let chunk = atlas.chunk(number);
        let is_void = |&place: &u8| {
            !atlas
                .cell(chunk, place)
                .channels()
                .intersects(self.channels)
        };
        let void = match chunk.channels[0] & self.channels.bits() {
            0 => (places(chunk.present).filter(is_void)).fold(0, |all, place| all | 1 << place),
            _ => 0,
        };
        let place = self.holdings.insert(Holding {
            chunk: number,
            layer: self.layer_state(chunk.layer, &atlas.world),
            void,
            roots: self.roots_of(number, atlas),
            ..Holding::default()
        }) as u32;
        self.holding_of_chunk.insert(number, place);
        self.touch(place);
        place
    }

    pub(super) fn roots_of(&self, chunk: u32, atlas: &Atlas) -> u64 {
        let kin = atlas.chunk(chunk).kin.as_ref();
        !(kin.filter(|_| self.takes_proxies())).map_or(0, |kin| kin.children)
    }

    #[inline]
    pub(super) fn touch(&mut self, place: u32) {
        if !std::mem::replace(&mut self.holdings[place as usize].is_touched, true) {
            self.touched.push(place);
        }
    }

    #[inline]
    pub(super) fn mark_unshown(&mut self, place: u32) {
        if !std::mem::replace(&mut self.holdings[place as usize].is_unshown, true) {
            self.unshown.push(place);
        }
    }

    /// For a change that may reach any cell.
    pub(super) fn for_each_holding(&mut self, mut visit: impl FnMut(&mut Self, u32)) {
        for place in 0..self.holdings.extent() {
            if self.holdings.contains(place) {
                visit(self, place as u32);
            }
        }
    }

    #[inline]
    pub(super) fn free_if_unused(&mut self, place: u32, atlas: &Atlas) {
        if self.holdings[place as usize].is_unused() {
            let holding = self.holdings.remove(place as usize);
            self.holding_of_chunk.remove(&holding.chunk);
            atlas.release(holding.chunk);
            if let Some(revising) = self.revising.as_mut().filter(|_| holding.is_retired) {
                revising.retired_holdings -= 1;
            }
        }
    }

    #[inline]
    pub(super) fn cell<'a>(&self, slot: Slot, atlas: &'a Atlas) -> CellRef<'a> {
        let chunk = self.holdings[slot.holding as usize].chunk;
        atlas.cell(atlas.chunk(chunk), slot.place)
    }

    #[inline]
    pub(super) fn cargo<'a>(&self, slot: Slot, atlas: &'a Atlas) -> Cargo<'a> {
        let chunk = self.holdings[slot.holding as usize].chunk;
        atlas.cargo(atlas.chunk(chunk), slot.place, self.channels)
    }

    /// Unloads `cells`, all of which are held and not active.
    #[inline]
    pub(super) fn unload(&mut self, holding: u32, cells: u64, pass: &mut Pass<'_, impl Host>) {
        let state = &mut self.holdings[holding as usize];
        state.held &= !cells;
        state.doomed &= !cells;
        for place in places(cells) {
            let slot = Slot { holding, place };
            let cargo = self.cargo(slot, pass.atlas);
            self.ledger.remove(Account::Held, cargo, drop);
            let bytes = cargo.plain_bytes().unwrap_or(0);
            self.send(Step::Unload, slot, bytes, None, pass);
        }
    }

    #[inline]
    pub(super) fn send(
        &mut self,
        step: Step,
        slot: Slot,
        bytes: u64,
        swap: Option<Swap>,
        pass: &mut Pass<'_, impl Host>,
    ) {
        self.holdings[slot.holding as usize].owed[step as usize] |= slot.bit();
        let ticket = self.tickets.issue(Owed {
            step,
            slot,
            bytes,
            sent: pass.now,
        });
        let cell = self.cell(slot, pass.atlas);
        let decision = Decision::Cell {
            step,
            ticket,
            cell,
            swap,
        };
        pass.host.deliver(self.id, decision);
    }

    /// Returns what landed, and the bytes that are no longer charged; `None` if it is not owed.
    #[inline]
    pub(super) fn ack(&mut self, ticket: u64, atlas: &Atlas) -> Option<(Amount, u64)> {
        let Owed {
            step, slot, bytes, ..
        } = self.tickets.redeem(ticket)?;
        for next in self.tickets.soon_due() {
            prefetch(&self.holdings[next.holding as usize].chunk);
        }
        let holding = &mut self.holdings[slot.holding as usize];
        holding.owed[step as usize] &= !slot.bit();
        if holding.held & !holding.active & slot.bit() != 0 {
            let is_loaded = step == Step::Load && holding.failed & slot.bit() == 0;
            self.mark_unshown(slot.holding);
            if is_loaded && !self.retries.is_empty() {
                self.retries.remove(&slot);
            }
        } else if holding.wanted & !holding.held & slot.bit() != 0 {
            // It was wanted again before its last life had ended, so the queue passed it over.
            self.queue.is_stale |= holding.loadable() & slot.bit() != 0;
        }
        let (mut landed, charged) = (Amount::default(), self.ledger.total(Account::Charged));
        match step {
            Step::Load => {
                landed = Amount { loads: 1, bytes };
                self.flow.land(landed);
            }
            Step::Unload if bytes != 0 => self.ledger.remove_plain(Account::Charged, bytes),
            Step::Unload => {
                let cargo = self.cargo(slot, atlas);
                self.ledger.remove(Account::Charged, cargo, |asset| {
                    self.unneeded_assets.push(*asset)
                });
            }
            Step::Activate | Step::Deactivate => {}
        }
        self.free_if_unused(slot.holding, atlas);
        Some((landed, charged - self.ledger.total(Account::Charged)))
    }

    /// Starts fetching the entries of the cells that acks have left to be activated.
    #[inline]
    pub(super) fn prefetch_acked(&self, atlas: &Atlas) {
        for holding in self.unshown.iter().map(|&it| &self.holdings[it as usize]) {
            let chunk = atlas.chunk(holding.chunk);
            let cells = holding.held & !holding.active & holding.roots;
            places(cells).for_each(|place| atlas.prefetch_cell(chunk, place));
        }
    }

    /// Has the cell of a load unloaded, and tried again later. The load is still to be acked.
    pub(super) fn note_failure(&mut self, slot: Slot, now: Nanos) {
        let holding = &mut self.holdings[slot.holding as usize];
        if holding.held & slot.bit() == 0 {
            return;
        }
        holding.doomed |= slot.bit();
        holding.failed |= slot.bit();
        holding.stop_lingering(slot.bit());
        self.touch(slot.holding);
        let retry = self.retries.entry(slot).or_default();
        let wait = LONGEST_RETRY.min(FIRST_RETRY * (1 << retry.failures.min(16)));
        retry.failures = retry.failures.saturating_add(1);
        retry.due = Some(now.saturating_add(nanos(wait)));
    }

    /// Whether acks have left anything for a planning pass to do.
    #[inline]
    pub(super) fn has_work(&self) -> bool {
        !self.unshown.is_empty()
            || !self.touched.is_empty()
            || !self.unneeded_assets.is_empty()
            || self.queue.is_stale
            || !self.queue.is_empty()
            || self.revising.is_some()
    }
}
