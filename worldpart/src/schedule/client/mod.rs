//! One client: what it wants and holds, the decisions that it is sent, and its acks.

mod activation;
mod budget;
mod chunk_state;
mod dispatch;
mod ledger;
mod levels;
mod migration;
mod orphans;
mod queue;
mod ranking;
mod subscription;
mod throttle;
mod tickets;
mod timers;
mod wanted;
mod work;

use crate::schedule::{
    interface::{ClientId, Decision, Host, Limits, Nanos, ObserverSlot, Step},
    resident::{CellCost, ChunkId, ResidentIndex},
    tables::{CellMask, Id, bits, prefetch},
};
use crate::{CellRef, Channels, ContentHash, LayerState, NameId, Swap};
pub(super) use activation::Activation;
use budget::Budget;
pub(super) use chunk_state::{ChunkState, ChunkStates, ClientCell, Interest, OverBudget, StateId};
use dispatch::ReadAhead;
pub(super) use dispatch::{Outcome, SharedBudget};
pub(super) use ledger::{Account, Ledger};
pub(super) use levels::{LevelRanking, LevelState, Levels};
use migration::Migration;
use queue::LoadQueue;
pub(super) use queue::{Candidate, Rank};
pub(super) use ranking::Ranking;
use subscription::Subscription;
pub(super) use throttle::Loads;
use throttle::Throttle;
use tickets::{Tickets, Unacked};
use timers::Timers;
pub(super) use work::Rescan;
use work::Work;

pub(crate) struct Client {
    pub(crate) id: ClientId,
    pub(crate) subscription: Subscription,
    /// The first is built in, and requests the grids that are always loaded.
    pub(crate) observers: Vec<ObserverSlot>,
    pub(crate) chunks: ChunkStates,
    pub(crate) queue: LoadQueue,
    pub(crate) ledger: Ledger,
    pub(crate) budget: Budget,
    pub(crate) throttle: Throttle,
    pub(crate) tickets: Tickets,
    pub(crate) timers: Timers,
    pub(crate) read_ahead: ReadAhead,
    /// From a change of revision until the client has caught up.
    pub(crate) migration: Option<Box<Migration>>,
    pub(crate) work: Work,
    pub(crate) listed: Listed,
    pub(crate) levels: Levels,
}

/// Which of the scheduler's lists have the client, so that none has it twice.
#[derive(Default)]
pub(crate) struct Listed {
    pub(crate) as_dirty: bool,
    pub(crate) in_round_robin: bool,
    pub(crate) to_wake_at: Option<Nanos>,
}

/// What every stage of a planning pass needs.
pub(crate) struct Pass<'a, H> {
    pub(crate) now: Nanos,
    pub(crate) index: &'a ResidentIndex,
    pub(crate) host: &'a mut H,
}

/// What an ack gives back to the overall limits.
pub(crate) struct Released {
    pub(crate) in_flight: Loads,
    pub(crate) resident_bytes: u64,
}

impl Client {
    pub(crate) fn new(id: ClientId, limits: &Limits, channels: Channels) -> Self {
        Self {
            id,
            subscription: Subscription::new(channels),
            observers: Vec::new(),
            chunks: ChunkStates::default(),
            queue: LoadQueue::default(),
            ledger: Ledger::default(),
            budget: Budget::new(limits.resident_bytes),
            throttle: Throttle::new(limits),
            tickets: Tickets::default(),
            timers: Timers::default(),
            read_ahead: ReadAhead::default(),
            migration: None,
            work: Work::default(),
            listed: Listed::default(),
            levels: Levels::default(),
        }
    }

    /// Its state for a chunk, which is made if it has none.
    pub(crate) fn ensure_state(&mut self, id: ChunkId, index: &ResidentIndex) -> StateId {
        if let Some(state) = self.chunks.id_of(id) {
            return state;
        }
        index.retain(id);
        let chunk = index.chunk(id);
        let layer = self.subscription.layer_state(chunk.layer, &index.world);
        let roots = self.subscription.roots_of(chunk);
        let empty = self.subscription.empty_cells_of(chunk, index);
        self.chunks.insert(ChunkState::new(id, layer, roots, empty))
    }

    #[inline]
    fn remove_state_if_unused(&mut self, id: StateId, index: &ResidentIndex) {
        if let Some(state) = self.chunks.remove_if_unused(id) {
            index.release(state.chunk);
            if let Some(migration) = self.migration.as_mut().filter(|_| state.is_retired) {
                migration.retired_states -= 1;
            }
        }
    }

    /// For a change that may reach any cell.
    pub(crate) fn for_each_state(&mut self, mut visit: impl FnMut(&mut Self, StateId)) {
        for id in (0..self.chunks.id_limit()).map(StateId::from_index) {
            if self.chunks.get(id).is_some() {
                visit(self, id);
            }
        }
    }

    /// A cell's entry in the index.
    #[inline]
    pub(crate) fn entry<'a>(&self, cell: ClientCell, index: &'a ResidentIndex) -> CellRef<'a> {
        index.cell(index.chunk(self.chunks[cell.state].chunk), cell.bit)
    }

    #[inline]
    pub(crate) fn cost<'a>(&self, cell: ClientCell, index: &'a ResidentIndex) -> CellCost<'a> {
        let chunk = index.chunk(self.chunks[cell.state].chunk);
        index.cost(chunk, cell.bit, self.subscription.channels)
    }

    /// Returns whether that is a change, after which its observers must be scanned again.
    pub(crate) fn set_layer(
        &mut self,
        layer: NameId,
        state: LayerState,
        index: &ResidentIndex,
    ) -> bool {
        if !self.subscription.set_layer(layer, state, &index.world) {
            return false;
        }
        self.for_each_state(|client, id| {
            if index.chunk(client.chunks[id].chunk).layer == layer {
                client.chunks[id].layer = state;
                client.chunks.mark_wanted_dirty(id);
            }
        });
        true
    }

    /// Unloads `cells`, all of which are held and not active.
    #[inline]
    fn unload(&mut self, state: StateId, cells: CellMask, pass: &mut Pass<'_, impl Host>) {
        self.chunks[state].sent.unload(cells);
        for bit in bits(cells) {
            let cell = ClientCell { state, bit };
            let cost = self.cost(cell, pass.index);
            self.ledger.remove(Account::Held, cost);
            let bytes = cost.bytes_if_no_assets().unwrap_or(0);
            self.send(Step::Unload, cell, bytes, None, pass);
        }
    }

    /// `bytes` is as in [`Unacked`].
    #[inline]
    fn send(
        &mut self,
        step: Step,
        cell: ClientCell,
        bytes: u64,
        swap: Option<Swap>,
        pass: &mut Pass<'_, impl Host>,
    ) {
        self.chunks[cell.state].sent.await_ack(step, cell.mask());
        let ticket = self.tickets.issue(Unacked {
            step,
            cell,
            bytes,
            sent_at: pass.now,
        });
        let cell = self.entry(cell, pass.index);
        let decision = Decision::Cell {
            step,
            ticket,
            cell,
            swap,
        };
        pass.host.deliver(self.id, decision);
    }

    /// `None` if the ticket awaits no ack.
    #[inline]
    pub(crate) fn ack(
        &mut self,
        ticket: u64,
        now: Nanos,
        index: &ResidentIndex,
    ) -> Option<Released> {
        let Unacked {
            step, cell, bytes, ..
        } = self.tickets.ack(ticket, now)?;
        for next in self.tickets.likely_next() {
            prefetch(&self.chunks[next.state].chunk);
        }
        let state = &mut self.chunks[cell.state];
        state.sent.ack(step, cell.mask());
        if cell.is_in(state.sent.held() & !state.sent.active()) {
            // It may be ready to be activated now.
            let has_loaded = step == Step::Load && !cell.is_in(state.excluded.failed());
            self.chunks.mark_active_dirty(cell.state);
            if has_loaded {
                self.timers.forget_failures(cell);
            }
        } else if cell.is_in(state.wanted() & !state.sent.held()) {
            // It was wanted again before its unload was acked, so the queue passed it over.
            self.queue.is_stale |= cell.is_in(state.loadable());
        }
        let mut in_flight = Loads::default();
        let charged = self.ledger.total(Account::Charged);
        match step {
            Step::Load => {
                in_flight = Loads { count: 1, bytes };
                self.throttle.finish(in_flight);
            }
            Step::Unload if bytes != 0 => self.ledger.uncharge_bytes(bytes),
            Step::Unload => self.ledger.remove(Account::Charged, self.cost(cell, index)),
            Step::Activate | Step::Deactivate => {}
        }
        self.remove_state_if_unused(cell.state, index);
        Some(Released {
            in_flight,
            resident_bytes: charged - self.ledger.total(Account::Charged),
        })
    }

    /// Starts fetching the entries of the cells that acks have left to be activated.
    #[inline]
    pub(crate) fn prefetch_acked(&self, index: &ResidentIndex) {
        for state in self
            .chunks
            .active_dirty()
            .iter()
            .map(|&id| &self.chunks[id])
        {
            let chunk = index.chunk(state.chunk);
            let inactive_roots = state.sent.held() & !state.sent.active() & state.roots();
            bits(inactive_roots).for_each(|bit| index.prefetch_cell(chunk, bit));
        }
    }

    /// Marks the cell to be unloaded, and tried again later. Its load is still to be acked.
    pub(crate) fn fail_load(&mut self, cell: ClientCell, now: Nanos) {
        let state = &mut self.chunks[cell.state];
        if !cell.is_in(state.sent.held()) {
            return;
        }
        state.sent.force_unload(cell.mask());
        state.excluded.fail(cell.mask());
        state.interest.stop_lingering(cell.mask());
        self.chunks.mark_wanted_dirty(cell.state);
        self.timers.start_retry(cell, now);
    }

    /// Offers again the refused cells that have, or need an asset that has, one of these hashes.
    pub(crate) fn mark_repaired(&mut self, hashes: &[ContentHash], index: &ResidentIndex) {
        self.levels.mark_repaired(hashes);
        self.for_each_state(|client, state| {
            for bit in bits(client.chunks[state].excluded.refused()) {
                let entry = client.entry(ClientCell { state, bit }, index);
                let mut parts = entry.assets().map(|it| it.hash()).chain([entry.hash()]);
                if parts.any(|hash| hashes.contains(&hash)) {
                    client.chunks[state].excluded.clear_refusal(1 << bit);
                    client.queue.is_stale = true;
                    client.chunks.mark_wanted_dirty(state);
                }
            }
        });
    }

    /// Whether acks have left anything for a planning pass to do.
    #[inline]
    pub(crate) fn needs_planning(&self) -> bool {
        self.chunks.any_is_dirty()
            || self.ledger.has_unused_assets()
            || self.queue.is_stale
            || !self.queue.is_empty()
            || self.migration.is_some()
            || self.levels.waits_for_acks
    }
}
