//! Where a client, and the whole scheduler, stand.

use super::{
    ClientId, ObserverId, Scheduler, bits::places, client::Client, holding::Slot, ledger::Account,
    region::Region, tier::Tier,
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
    /// How many of those have come as far as they are to, with no ack owed.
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

    /// The part of one pass's [steps](super::Settings::steps_per_pass) that an observer's status takes.
    pub fn cost_of_status(&self, id: ObserverId) -> f64 {
        let steps = self.trackers.find(id).map_or(0, |(_, it)| it.steps());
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
        for (index, &place) in client.observers[..left].iter().enumerate().rev() {
            if steps == 0 {
                (scan.so_far, scan.observers_left) = (Some(status), index + 1);
                return None;
            }
            status.is_idle &= !self.trackers.is_due(place);
            let tracker = self.trackers.get(place);
            let can_block = tracker.observer.must_have.is_some() && !status.is_blocked;
            if tracker.observer.target == Target::Active && (status.is_ready || can_block) {
                let own = self.status_of(client, place);
                status.is_ready &= own.is_ready;
                status.is_blocked |= own.is_blocked;
                steps = steps.saturating_sub(tracker.steps());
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
            is_idle: !client.is_dirty
                && client.queue.is_empty()
                && client.next_timer().is_none()
                && client.tickets.owed() == 0,
            is_reading: client.is_reading,
            is_over_budget: client.binding.is_some(),
            resident_bytes: client.ledger.total(Account::Charged),
            ..Status::default()
        };
        for (_, holding) in client.holdings.iter() {
            let wanted = holding.wanted & !holding.void;
            let to_show = holding.exposed & !holding.descends;
            let done = holding.held & !holding.owing() & (holding.active | !to_show);
            status.wanted_cells += u64::from(wanted.count_ones());
            status.active_cells += u64::from((wanted & done).count_ones());
        }
        status
    }

    /// `None` if there is no such observer. It is not ready while a move awaits planning.
    pub fn observer_status(&self, id: ObserverId) -> Option<ObserverStatus> {
        let client = &self.clients[self.trackers.client_of(id)? as usize];
        Some(self.status_of(client, id.place))
    }

    /// The cells that keep an observer from being ready, as of the last planning pass.
    pub fn missing_cells(&self, id: ObserverId) -> Vec<CellKey> {
        let mut keys = Vec::new();
        if let Some(client) = self.trackers.client_of(id) {
            let client = &self.clients[client as usize];
            self.find_missing(client, id.place, |slot, _| {
                keys.push(client.cell(slot, &self.atlas).key());
                true
            });
        }
        keys
    }

    fn status_of(&self, client: &Client, place: u32) -> ObserverStatus {
        let tracker = self.trackers.get(place);
        let can_block = tracker.observer.must_have.is_some();
        let is_blind = tracker.views.iter().any(|view| view.is_blind);
        let mut status = ObserverStatus {
            is_ready: !is_blind && !self.trackers.is_due(place),
            is_blocked: is_blind && can_block,
        };
        self.find_missing(client, place, |slot, is_must_have| {
            // Its activation has been sent, and so comes before any word of this.
            let shown = client.shown_for(slot);
            let is_shown = client.holdings[shown.holding as usize].active & shown.bit() != 0;
            status.is_ready = false;
            status.is_blocked |= is_must_have && !is_shown;
            can_block && !status.is_blocked
        });
        status
    }

    /// What is in range of an observer where it truly is, so the margin never holds up a game.
    pub(super) fn exact_region(&self, place: u32, tier: &Tier) -> Region {
        let tracker = self.trackers.get(place);
        let observer = Observer {
            shape: tracker.shape,
            grids: None,
            ..tracker.observer
        };
        Region::new(&observer, tier, self.trackers.mover(place).motion.at_rest())
    }

    /// Tells `goes_on` of each cell in range that the observer lacks, and whether it must have it.
    fn find_missing(
        &self,
        client: &Client,
        place: u32,
        mut goes_on: impl FnMut(Slot, bool) -> bool,
    ) {
        let (tracker, atlas) = (self.trackers.get(place), &self.atlas);
        let target = tracker.observer.target;
        for (view, tier) in tracker.views.iter().zip(&atlas.tiers) {
            let region = self.exact_region(place, tier);
            for patch in view.patches.iter().filter(|patch| patch.mask != 0) {
                for place in places(client.lacking(patch.holding, patch.inner, target, atlas)) {
                    let slot = Slot {
                        holding: patch.holding,
                        place,
                    };
                    let bounds = client.cell(slot, atlas).bounds();
                    let is_in_range = tier.is_always_loaded || region.touches(&bounds, 0.0, 0.0);
                    let is_must_have =
                        tier.level == 0 && target == Target::Active && region.must_have(&bounds);
                    let shown = client.shown_for(slot);
                    let is_live = client.holdings[shown.holding as usize].live() & shown.bit() != 0;
                    if is_in_range && !is_live && !goes_on(slot, is_must_have) {
                        return;
                    }
                }
            }
        }
    }

    /// Takes time in proportion to the clients and the resident blocks.
    pub fn totals(&self) -> Totals {
        let owed = self.clients.iter().map(|(_, it)| it.tickets.owed());
        Totals {
            clients: self.clients.len(),
            observers: self.trackers.len() - self.clients.len(),
            resident_bytes: self.commons.charged,
            loads_in_flight: self.commons.flow.in_flight.loads,
            acks_owed: owed.sum(),
            blocks_in_use: self.atlas.blocks_in_use(),
            clients_waiting: self.line.len() + self.alarms.len(),
            old_revisions: self.old_revisions(),
        }
    }

    /// As in [`Totals`], at once.
    pub fn old_revisions(&self) -> usize {
        self.old_worlds.len()
    }

    pub(crate) fn resident_bytes(&self) -> u64 {
        self.commons.charged
    }
}

impl Client {
    /// Those of `cells` that have not come as far as `target` and their layer's state take them.
    fn lacking(&self, place: u32, cells: u64, target: Target, atlas: &super::Atlas) -> u64 {
        let holding = &self.holdings[place as usize];
        let cells = cells & !holding.void;
        match (target, holding.layer) {
            (Target::Active, LayerState::Active) => {
                cells & !(holding.live() | holding.descends & holding.whole)
            }
            (Target::Active, _) | (_, LayerState::Unloaded) => 0,
            (Target::Loaded, _) => {
                // A cell can be activated at once only if its siblings can.
                let is_loaded = |(chunk, cells): (u32, u64)| {
                    let part = self.holding_of(chunk).map(|it| &self.holdings[it as usize]);
                    part.is_some_and(|part| cells & !(part.loaded() | part.void) == 0)
                };
                let families = atlas.parents(holding.chunk, cells & !holding.roots);
                let short = families.filter(|&(parent, _)| !atlas.children(parent).all(is_loaded));
                cells & short.fold(!holding.loaded(), |all, (_, cells)| all | cells)
            }
        }
    }

    /// The earlier revision that is active in a cell's place, or else the cell itself.
    fn shown_for(&self, slot: Slot) -> Slot {
        let old = (self.revising.as_ref()).and_then(|it| it.predecessors.get(&slot));
        old.copied().unwrap_or(slot)
    }
}
