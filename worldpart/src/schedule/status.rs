//! Where a client, and the whole scheduler, stand.

use super::{
    ClientId, ObserverId, Scheduler,
    client::{Account, Client, ClientCell, StateId},
    interface::ObserverSlot,
    observers::Region,
    resident::{ChunkId, GridLevel, ResidentIndex},
    tables::{CellMask, bits},
};
use crate::{CellKey, LayerState, Observer, Target};

/// Where one client stands, as of the last planning pass and the acks since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// It has acked the activation of every cell in range, so a loading screen can go. Layers that
    /// are not active, replaced proxies, and observers that only load do not count.
    pub is_ready: bool,
    /// Some observer is blocked, so the game should wait.
    pub is_blocked: bool,
    /// It owes no ack, and nothing will be sent until something changes.
    pub is_idle: bool,
    /// Its next load waits for the host to read it.
    pub is_reading: bool,
    /// Its observers want more than its budget, or its share, can hold.
    pub is_over_budget: bool,
    /// The cells that its observers want: those in range, and a margin.
    pub wanted_cells: u64,
    /// How many of those have reached their target state (active, or loaded if hidden), with no ack owed.
    pub active_cells: u64,
    /// What is charged against its budget.
    pub resident_bytes: u64,
}

/// Where one observer stands, whatever the client's others are waiting for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObserverStatus {
    /// Every cell in its range is active and acked; or, if it only loads, ready to be activated.
    pub is_ready: bool,
    /// A cell within its must-have radius is not active.
    pub is_blocked: bool,
}

/// How far [`Scheduler::status_in_steps`] has come. Start with the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct StatusScan {
    so_far: Option<Status>,
    /// They go from the last to the first, so that removing one skips no other.
    observers_left: usize,
}

/// Sums over all clients.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Connected clients.
    pub clients: usize,
    /// Their observers.
    pub observers: usize,
    /// What is charged against the overall budget.
    pub resident_bytes: u64,
    /// Loads that are not acked.
    pub loads_in_flight: u64,
    /// Decisions of any kind that are not acked.
    pub acks_owed: usize,
    /// Index blocks that some client is near, or holds a cell of.
    pub blocks_in_use: usize,
    /// Clients that wait for overall room or for a timer.
    pub clients_waiting: usize,
    /// Earlier revisions of the world that some client still needs.
    pub old_revisions: usize,
}

impl Scheduler {
    /// `None` if there is no such client. Neither ready nor idle while a move awaits planning.
    pub fn status(&self, id: ClientId) -> Option<Status> {
        let (client, mut scan) = (self.client(id).ok()?, StatusScan::default());
        self.scan_status(client, &mut scan, usize::MAX)
    }

    /// As [`Scheduler::status`], but it stops after one pass's [steps](super::Settings::steps_per_pass),
    /// and then gives `None` too. Call it again with the same `scan`, and no input from the client between.
    pub fn status_in_steps(&self, id: ClientId, scan: &mut StatusScan) -> Option<Status> {
        self.scan_status(self.client(id).ok()?, scan, self.steps_per_pass)
    }

    /// The fraction of one pass's [steps](super::Settings::steps_per_pass) that an observer's status takes.
    pub fn cost_of_status(&self, id: ObserverId) -> f64 {
        let steps = self.observers.get(id.slot).map_or(0, |(_, it)| it.steps());
        steps as f64 / self.steps_per_pass as f64
    }

    fn scan_status(
        &self,
        client: &Client,
        scan: &mut StatusScan,
        mut steps: usize,
    ) -> Option<Status> {
        let is_resumed = scan.so_far.is_some();
        let (mut status, left) = match scan.so_far.take() {
            Some(status) => (status, scan.observers_left.min(client.observers.len())),
            None => (Self::status_of_cells(client), client.observers.len()),
        };
        for (position, &slot) in client.observers[..left].iter().enumerate().rev() {
            if steps == 0 {
                (scan.so_far, scan.observers_left) = (Some(status), position + 1);
                return None;
            }
            status.is_idle &= !self.observers.is_due(slot);
            let observer = self.observers.state(slot);
            let can_block = observer.settings.must_have.is_some() && !status.is_blocked;
            if observer.settings.target == Target::Active && (status.is_ready || can_block) {
                let own = self.status_of(client, slot);
                status.is_ready &= own.is_ready;
                status.is_blocked |= own.is_blocked;
                steps = steps.saturating_sub(observer.steps());
            }
        }
        if !is_resumed {
            return Some(status);
        }
        // Reads, timers and revisions have gone on meanwhile.
        let now = Self::status_of_cells(client);
        Some(Status {
            is_ready: status.is_ready,
            is_blocked: status.is_blocked,
            is_idle: status.is_idle && now.is_idle,
            ..now
        })
    }

    /// All but what each observer adds.
    fn status_of_cells(client: &Client) -> Status {
        let mut status = Status {
            is_ready: true,
            is_idle: !client.listed.as_dirty
                && client.queue.is_empty()
                && client.levels.to_send(&client.ledger).next().is_none()
                && client.timers.next_due().is_none()
                && client.tickets.unacked_count() == 0,
            is_reading: client.read_ahead.is_waiting,
            is_over_budget: client.budget.is_exceeded(),
            resident_bytes: client.ledger.total(Account::Charged),
            ..Status::default()
        };
        for state in client.chunks.values() {
            let wanted = state.wanted() & !state.excluded.empty();
            let acked = state.sent.held() & !state.sent.any_unacked();
            let to_activate = state.cut.selected() & !state.sent.active();
            let done = acked & !to_activate;
            status.wanted_cells += u64::from(wanted.count_ones());
            status.active_cells += u64::from((wanted & done).count_ones());
        }
        status
    }

    /// `None` if there is no such observer. It is not ready while a move awaits planning.
    pub fn observer_status(&self, id: ObserverId) -> Option<ObserverStatus> {
        let client = &self.clients[self.observers.client_of(id)?];
        Some(self.status_of(client, id.slot))
    }

    /// The cells that keep an observer from being ready, as of the last planning pass.
    pub fn missing_cells(&self, id: ObserverId) -> Vec<CellKey> {
        let mut keys = Vec::new();
        if let Some(client) = self.observers.client_of(id) {
            let client = &self.clients[client];
            self.find_missing(client, id.slot, |cell, _| {
                keys.push(client.entry(cell, &self.index).key());
                true
            });
        }
        keys
    }

    fn status_of(&self, client: &Client, slot: ObserverSlot) -> ObserverStatus {
        let observer = self.observers.state(slot);
        let can_block = observer.settings.must_have.is_some();
        let has_unread_pages = observer.views.iter().any(|view| view.has_unread_pages);
        let mut status = ObserverStatus {
            is_ready: !has_unread_pages && !self.observers.is_due(slot),
            is_blocked: has_unread_pages && can_block,
        };
        self.find_missing(client, slot, |cell, is_must_have| {
            // An activation that was sent reaches the client before this status does, so it counts as shown.
            let shown = client.shown_for(cell);
            let is_shown = client.chunks[shown.state].sent.active() & shown.mask() != 0;
            status.is_ready = false;
            status.is_blocked |= is_must_have && !is_shown;
            can_block && !status.is_blocked
        });
        status
    }

    /// What is in range of an observer where it truly is, so the margin never holds up a game.
    pub(super) fn exact_region(&self, slot: ObserverSlot, level: &GridLevel) -> Region {
        let observer = self.observers.state(slot);
        let now = Observer {
            shape: observer.shape,
            grids: None,
            ..observer.settings
        };
        Region::new(&now, level, self.observers.movement(slot).motion.at_rest())
    }

    /// Tells `keep_going` of each cell in range that the observer lacks, and whether it must have it.
    fn find_missing(
        &self,
        client: &Client,
        slot: ObserverSlot,
        mut keep_going: impl FnMut(ClientCell, bool) -> bool,
    ) {
        let observer = self.observers.state(slot);
        let index = &self.index;
        let target = observer.settings.target;
        for (view, level) in observer.views.iter().zip(&index.grid_levels) {
            let region = self.exact_region(slot, level);
            for nearby in view.requests() {
                for bit in bits(client.lacking(nearby.state, nearby.within_margin, target, index)) {
                    let cell = ClientCell {
                        state: nearby.state,
                        bit,
                    };
                    let bounds = client.entry(cell, index).bounds();
                    let is_in_range = level.is_always_loaded || region.touches(&bounds, 0.0, 0.0);
                    let is_must_have = level.hlod_level == 0
                        && target == Target::Active
                        && region.must_have(&bounds);
                    let shown = client.shown_for(cell);
                    let is_acked =
                        client.chunks[shown.state].sent.active_and_acked() & shown.mask() != 0;
                    if is_in_range && !is_acked && !keep_going(cell, is_must_have) {
                        return;
                    }
                }
            }
        }
    }

    /// Takes time in proportion to the clients and the resident blocks.
    pub fn totals(&self) -> Totals {
        let owed = self.clients.values().map(|it| it.tickets.unacked_count());
        Totals {
            clients: self.clients.len(),
            observers: self.observers.len() - self.clients.len(),
            resident_bytes: self.shared.charged,
            loads_in_flight: self.shared.throttle.in_flight().count,
            acks_owed: owed.sum(),
            blocks_in_use: self.index.blocks_in_use(),
            clients_waiting: self.round_robin.len() + self.wake_ups.len(),
            old_revisions: self.old_revisions(),
        }
    }

    /// As in [`Totals`], at once.
    pub fn old_revisions(&self) -> usize {
        self.old_worlds.len()
    }

    pub(crate) fn resident_bytes(&self) -> u64 {
        self.shared.charged
    }
}

impl Client {
    /// Those of `cells` that have not come as far as `target` and their layer's state take them.
    fn lacking(
        &self,
        id: StateId,
        cells: CellMask,
        target: Target,
        index: &ResidentIndex,
    ) -> CellMask {
        let state = &self.chunks[id];
        let cells = cells & !state.excluded.empty();
        match (target, state.layer) {
            (Target::Active, LayerState::Active) => {
                let replaced_by_children = state.cut.refined() & state.cut.children_covered();
                cells & !(state.sent.active_and_acked() | replaced_by_children)
            }
            (Target::Active, _) | (_, LayerState::Unloaded) => 0,
            (Target::Loaded, _) => {
                // A cell can be activated at once only if its siblings can.
                let is_loaded = |(chunk, cells): (ChunkId, CellMask)| {
                    let state = self.chunks.of_chunk(chunk);
                    state.is_some_and(|state| {
                        cells & !(state.sent.loaded() | state.excluded.empty()) == 0
                    })
                };
                let parents = index.parents(state.chunk, cells & !state.roots());
                let incomplete =
                    parents.filter(|&(parent, _)| !index.children(parent).all(is_loaded));
                let with_unloaded_siblings = incomplete.fold(0, |all, (_, cells)| all | cells);
                cells & (!state.sent.loaded() | with_unloaded_siblings)
            }
        }
    }
}
