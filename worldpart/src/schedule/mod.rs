//! The scheduler: observers and acks go in, decisions come out.
//!
//! It has no clock, thread or socket, and reads nothing but the index of the [`World`] that it is
//! given. The caller gives it the time, and a [`Host`] takes its decisions. Most programs want
//! [`Streamer`](crate::stream::Streamer), which is a scheduler with a host that reads and verifies.
//!
//! # Words
//!
//! | Word | Meaning |
//! |---|---|
//! | Observer | A point with a shape that loads cells: a streaming source, in Unreal |
//! | Proxy | An HLOD cell, which is shown instead of its children. It is *refined* when they are shown |
//! | Chunk | Up to 64 neighbouring cells. A set of them is one `u64`, so most rules are mask arithmetic |
//! | Block, page | 16 by 16 cells of one grid and level; the file of the index that lists them |
//! | Root | A cell with no proxy above it |
//! | View | One observer's range in one grid and level. Its *anchor* is where it was last scanned from |
//! | Margin | How far past its range a view requests cells, so that it need not scan until it has moved that far |
//! | Requested | In some observer's range or margin, or kept by hysteresis |
//! | Lingering | Held, no longer requested, and within its grid's unload delay |
//! | Needed | Requested or lingering |
//! | Wanted | Needed, or a sibling or an ancestor of a needed cell |
//! | Allowance, charged | A client's budget, or its share of an overall one; the bytes that count against that |
//! | Admitted | Wanted, available, and within the client's allowance of bytes |
//! | Held, active | Sent a load and no unload since; sent an activate and no deactivate since |
//! | Shown, covered | Active, or stood in for by its old revision; shown, or with shown descendants all over it |
//! | Finer level | More detail for an asset, such as a mip. It has a distance, and takes only room that no cell wants |
//! | Swap | Steps that a client applies together: a proxy for its children, or a cell's old revision for its new |
//! | Step | A load, activate, deactivate or unload. Only in `steps_per_pass` is it a unit of the scheduler's work |
//!
//! # A pass
//!
//! Inputs only mark observers as due and clients as dirty. [`Scheduler::plan`] then takes those
//! through these stages. The last four run together for each client, in `serve_dirty_clients`.
//!
//! | Stage | Work | Source |
//! |---|---|---|
//! | Scan | Each observer that has moved by its margin tests the chunks on the edge of its range | `scanning.rs`, `observers/` |
//! | Update wanted | Requests become needed cells, which bring their siblings and ancestors | `client/wanted.rs` |
//! | Divide | An overall budget is split between the clients, max-min fairly | `admission/shares.rs` |
//! | Admit | Wanted cells are ranked, those that fit are admitted, and those not held are queued | `admission/` |
//! | Update active | Proxies swap with their children, and cells that are not admitted are unloaded | `client/activation.rs` |
//! | Admit levels | Finer levels are ranked, those that fit are admitted, and the rest are dropped | `admission/levels.rs`, `client/levels.rs` |
//! | Offer | Loads leave the queue in order, within the limits in flight and per tick. Finer levels follow | `client/dispatch.rs` |

// Each folder uses only those later in this list: admission, observers, client, resident, interface, tables.
mod admission;
mod client;
mod explanation;
mod interface;
mod invariants;
mod observers;
mod planning;
mod resident;
mod revision;
mod scanning;
mod snapshot;
mod stalls;
mod status;
mod tables;

use std::{
    collections::{BTreeSet, VecDeque},
    num::NonZeroU32,
    sync::Arc,
};

pub(crate) use explanation::DISK_REMEDY;
pub use interface::{
    Availability, ClientId, Decision, Host, Limits, ObserverId, Part, Refusal, Settings, Step,
};
pub use snapshot::{CellSnapshot, CellState, Demand, Snapshot};
pub use status::{ObserverStatus, Status, StatusScan, Totals};

use crate::{
    CellRef, Channels, ContentHash, InputError, LayerState, NameId, Observer, World, observer,
};
use admission::Admission;
use client::{Account, Activation, Client, ClientCell, Released, SharedBudget};
use interface::{ClientSlot, Nanos, nanos};
use observers::{Motion, Observers, Scratch, View};
use resident::ResidentIndex;
use tables::{Counters, IdSlab};

/// Decides what each client loads and unloads. The same inputs give the same decisions.
pub struct Scheduler {
    settings: Settings,
    tick_length: Nanos,
    ack_timeout: Option<Nanos>,
    stall_timeout: Option<Nanos>,
    max_observers: usize,
    steps_per_pass: usize,
    /// There is an overall limit, so clients must take turns.
    clients_compete: bool,
    /// A revision scans all observers of an affected client, and not only those near a change.
    revisions_rescan_all: bool,

    now: Nanos,
    /// Counts passes.
    pass: u64,
    last_serial: u32,
    index: ResidentIndex,
    /// Earlier revisions, each shared with the clients that still need its files.
    old_worlds: Vec<Arc<World>>,
    shared: SharedBudget,
    clients: IdSlab<ClientSlot, Client>,
    observers: Observers,
    /// Those of removed clients' observers, which still refer to blocks of the index.
    abandoned_views: VecDeque<Box<[View]>>,

    /// Clients with something to decide.
    dirty: Vec<ClientSlot>,
    /// Clients that wait their turn under the overall limits.
    round_robin: VecDeque<ClientSlot>,
    retry_round_robin_at: Option<Nanos>,
    /// For each client with a timer running, when it is next due.
    wake_ups: BTreeSet<(Nanos, ClientSlot)>,
    /// Observers near a part of the index that could not be read.
    near_unread_pages: BTreeSet<ObserverId>,
    retry_pages_at: Option<Nanos>,
    /// The overall budget must be divided again.
    demands_changed: bool,
    /// Overall room, or an old revision, was freed since the last pass.
    needs_pass: bool,

    // Buffers, kept so that a pass need not allocate.
    admission: Admission,
    activation: Activation,
    scratch: Scratch,
    spare_list: Vec<ClientSlot>,
    spare_dirty: Vec<ClientSlot>,
}

impl Scheduler {
    /// A scheduler with no clients.
    pub fn new(world: World, settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            tick_length: nanos(settings.tick).max(1),
            ack_timeout: settings.ack_timeout.map(nanos),
            stall_timeout: settings.stall_timeout().map(nanos),
            // Request counters are 16 bits, and the built-in observer uses one.
            max_observers: settings.max_observers.min(Counters::MAX - 1),
            steps_per_pass: settings.steps_per_pass.unwrap_or(usize::MAX).max(1),
            clients_compete: settings.overall != Limits::default(),
            revisions_rescan_all: false,
            now: 0,
            pass: 0,
            last_serial: 0,
            index: ResidentIndex::new(world),
            old_worlds: Vec::new(),
            shared: SharedBudget::new(&settings.overall),
            clients: IdSlab::default(),
            observers: Observers::default(),
            abandoned_views: VecDeque::new(),
            dirty: Vec::new(),
            round_robin: VecDeque::new(),
            retry_round_robin_at: None,
            wake_ups: BTreeSet::new(),
            near_unread_pages: BTreeSet::new(),
            retry_pages_at: None,
            demands_changed: false,
            needs_pass: false,
            admission: Admission::new(settings.steps_per_pass.is_some()),
            activation: Activation::default(),
            scratch: Scratch::default(),
            spare_list: Vec::new(),
            spare_dirty: Vec::new(),
        }
    }

    /// The current revision.
    pub fn world(&self) -> &World {
        &self.index.world
    }

    /// Leaves out the rules that came later, so that a recording of that version replays exactly.
    pub(crate) fn decide_as_version_1(&mut self) {
        self.shared.keeps_reserve = false;
        self.stall_timeout = None;
        self.revisions_rescan_all = true;
        self.observers.are_unstaggered = true;
    }

    pub(crate) fn settings_if_unused(&self) -> Option<&Settings> {
        (self.last_serial == 0).then_some(&self.settings)
    }

    /// Adds a client with no observers. It is offered, and charged for, only what is in `channels`.
    pub fn add_client(&mut self, limits: &Limits, channels: Channels) -> ClientId {
        let serial = self.next_serial();
        let id = ClientId {
            slot: self.clients.next_id(),
            serial: serial.get(),
        };
        let mut client = Client::new(id, limits, channels);
        self.observers
            .insert([0.0; 3].into(), &mut client, serial, &self.index);
        self.clients.insert(client);
        id
    }

    /// Frees all that a client holds or owes, with no decisions. Returns whether it was there.
    pub fn remove_client(&mut self, id: ClientId) -> bool {
        if self.client(id).is_err() {
            return false;
        }
        let client = self.clients.remove(id.slot);
        let views = client
            .observers
            .iter()
            .map(|&it| self.observers.take_views(it));
        self.abandoned_views.extend(views);
        self.release_abandoned_views();
        for state in client.chunks.values() {
            self.index.release(state.chunk);
        }
        self.shared.release(Released {
            in_flight: client.throttle.in_flight(),
            resident_bytes: client.ledger.total(Account::Charged),
        });
        self.dirty.retain(|&slot| slot != id.slot);
        self.round_robin.retain(|&slot| slot != id.slot);
        if let Some(at) = client.listed.to_wake_at {
            self.wake_ups.remove(&(at, id.slot));
        }
        self.demands_changed = true;
        self.needs_pass = true;
        true
    }

    /// Sets how far one client takes a data layer's cells. They leave with no delay.
    ///
    /// # Errors
    /// If the client or the layer is unknown.
    pub fn set_layer(
        &mut self,
        id: ClientId,
        name: &str,
        state: LayerState,
    ) -> Result<(), InputError> {
        self.client(id)?;
        if self.world().layers().iter().all(|layer| layer.name != name) {
            return Err(InputError::UnknownLayer(name.to_owned()));
        }
        let client = &mut self.clients[id.slot];
        if client.set_layer(NameId::of(name), state, &self.index) {
            (client.observers.iter()).for_each(|&slot| self.observers.force_full_scan(slot));
        }
        Ok(())
    }

    /// Lowers a client's budget from the one that it joined with, or with `None` restores that. What no
    /// longer fits is unloaded, the worst first.
    ///
    /// # Errors
    /// If the client is unknown.
    pub fn set_budget(&mut self, id: ClientId, bytes: Option<u64>) -> Result<(), InputError> {
        self.client(id)?;
        let budget = &mut self.clients[id.slot].budget;
        budget.set_limit(bytes);
        if self.shared.limit == u64::MAX {
            budget.allowance = budget.limit();
        }
        self.demands_changed = true;
        self.mark_dirty(id.slot);
        Ok(())
    }

    /// Adds an observer: a position, or an [`Observer`]. A client's observers share its cells.
    ///
    /// # Errors
    /// If the client is unknown or has its most observers, or the observer is not valid in this world.
    pub fn add_observer(
        &mut self,
        client: ClientId,
        observer: impl Into<Observer>,
    ) -> Result<ObserverId, InputError> {
        let observer = observer.into();
        observer.validate_for(&self.index.grid_levels)?;
        if self.client(client)?.observers.len() > self.max_observers {
            return Err(InputError::TooManyObservers(self.max_observers));
        }
        let serial = self.next_serial();
        let client = &mut self.clients[client.slot];
        Ok(self.observers.insert(observer, client, serial, &self.index))
    }

    /// Moves an observer, by a step or by a teleport. Its other settings stay.
    ///
    /// # Errors
    /// If the observer is unknown, or a number is not finite.
    #[inline]
    pub fn move_observer(
        &mut self,
        id: ObserverId,
        position: [f64; 3],
        velocity: [f64; 3],
    ) -> Result<(), InputError> {
        // A sum is finite only if its terms are, and one test is quicker than six.
        let sum = |[x, y, z]: [f64; 3]| x + y + z;
        if !(sum(position) + sum(velocity)).is_finite() {
            observer::check_finite(position)?;
            observer::check_finite(velocity)?;
        }
        if self.observers.move_to(id, Motion { position, velocity }) {
            Ok(())
        } else {
            Err(InputError::UnknownObserver)
        }
    }

    /// Replaces all of an observer's settings. That is cheap if it has only moved or turned.
    ///
    /// # Errors
    /// If the observer is unknown, or the settings are not valid in this world.
    pub fn set_observer(&mut self, id: ObserverId, observer: Observer) -> Result<(), InputError> {
        let slot = (self.observers.client_of(id)).ok_or(InputError::UnknownObserver)?;
        observer.validate_for(&self.index.grid_levels)?;
        let client = &mut self.clients[slot];
        self.observers.change(id, observer, client, &self.index);
        Ok(())
    }

    /// Removes an observer. Cells that only it wanted go after their grid's delay.
    ///
    /// # Errors
    /// If the observer is unknown.
    pub fn remove_observer(&mut self, id: ObserverId) -> Result<(), InputError> {
        let slot = (self.observers.client_of(id)).ok_or(InputError::UnknownObserver)?;
        let client = &mut self.clients[slot];
        self.observers.remove(id.slot, client, &self.index);
        self.mark_dirty(slot);
        Ok(())
    }

    /// The client has carried out the decision with this ticket. Acks may come in any order.
    ///
    /// # Errors
    /// If the client is unknown, or owes no ack for the ticket.
    #[inline]
    pub fn ack(&mut self, id: ClientId, ticket: u64) -> Result<(), InputError> {
        let client = self.clients.get_mut(id.slot);
        let client = (client.filter(|it| it.id == id)).ok_or(InputError::UnknownClient)?;
        let released = client.ack(ticket, self.now, &self.index);
        self.shared
            .release(released.ok_or(InputError::UnknownTicket(ticket))?);
        self.needs_pass |= !self.round_robin.is_empty();
        if client.needs_planning() {
            self.mark_dirty(id.slot);
        }
        Ok(())
    }

    /// Instead of an ack: the client could not carry out this load. The cell is unloaded, and
    /// offered again after a wait that doubles with each failure, from 0.25 s to 32 s.
    ///
    /// # Errors
    /// If the client is unknown, or the ticket is not that of a load which it owes.
    pub fn fail(&mut self, id: ClientId, ticket: u64) -> Result<(), InputError> {
        let cell = self.cell_of_load(id, ticket)?;
        self.clients[id.slot].fail_load(cell, self.now);
        self.ack(id, ticket)
    }

    pub(crate) fn entry_of_load(
        &self,
        id: ClientId,
        ticket: u64,
    ) -> Result<CellRef<'_>, InputError> {
        let cell = self.cell_of_load(id, ticket)?;
        Ok(self.client(id)?.entry(cell, &self.index))
    }

    fn cell_of_load(&self, id: ClientId, ticket: u64) -> Result<ClientCell, InputError> {
        match self.client(id)?.tickets.get(ticket) {
            Some(unacked) if unacked.step == Step::Load => Ok(unacked.cell),
            Some(_) => Err(InputError::NotALoad(ticket)),
            None => Err(InputError::UnknownTicket(ticket)),
        }
    }

    /// Counts the client's ack timeout from the last pass, as when its loads are still on their way.
    pub fn restart_ack_timeout(&mut self, id: ClientId) {
        if self.client(id).is_ok() {
            self.clients[id.slot].tickets.timeout_restarted_at = self.now;
        }
    }

    /// A part that the host called [`Availability::Pending`] may be ready now.
    pub fn wake(&mut self, id: ClientId) {
        if self.client(id).is_ok() {
            self.mark_dirty(id.slot);
        }
    }

    /// Cells and assets with these hashes, which the host called damaged, have been repaired.
    pub fn mark_repaired(&mut self, id: ClientId, hashes: &[ContentHash]) {
        let client = self.clients.get_mut(id.slot);
        let Some(client) = client.filter(|it| it.id == id) else {
            return;
        };
        client.mark_repaired(hashes, &self.index);
        self.mark_dirty(id.slot);
    }

    fn client(&self, id: ClientId) -> Result<&Client, InputError> {
        let client = self.clients.get(id.slot);
        (client.filter(|it| it.id == id)).ok_or(InputError::UnknownClient)
    }

    fn next_serial(&mut self) -> NonZeroU32 {
        let serial = NonZeroU32::new(self.last_serial.wrapping_add(1)).unwrap_or(NonZeroU32::MIN);
        self.last_serial = serial.get();
        serial
    }

    #[inline]
    fn mark_dirty(&mut self, slot: ClientSlot) {
        if !std::mem::replace(&mut self.clients[slot].listed.as_dirty, true) {
            self.dirty.push(slot);
        }
    }
}

impl std::fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Scheduler").field(&self.totals()).finish()
    }
}
