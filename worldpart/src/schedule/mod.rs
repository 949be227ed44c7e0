//! The scheduler: observers and acks go in, decisions come out.
//!
//! It has no clock, thread or socket, and reads nothing but the index of the [`World`] that it is
//! given. The caller gives it the time, and a [`Host`] takes its decisions. Most programs want
//! [`Streamer`](crate::stream::Streamer), which is a scheduler with a host that reads and verifies.

mod admission;
mod atlas;
mod backlog;
mod bits;
mod cache;
mod census;
mod changes;
mod chunk;
mod client;
mod dispatch;
mod display;
mod explanation;
mod family;
mod flow;
mod footprints;
mod holding;
mod host;
mod ledger;
mod planning;
mod pool;
mod queue;
mod ranking;
mod region;
mod revision;
mod settings;
mod shares;
mod shelf;
mod stalls;
mod status;
mod tickets;
mod tier;
mod tracker;
mod view;
mod wants;

use std::{
    collections::{BTreeSet, VecDeque},
    num::NonZeroU32,
    sync::Arc,
    time::Duration,
};

use slab::Slab;

pub use census::{CellState, Census, Demand, Sighting};
pub(crate) use explanation::DISK_REMEDY;
pub use host::{Availability, ClientId, Decision, Host, ObserverId, Part, Refusal, Step};
pub use settings::{Limits, Settings};
pub use status::{ObserverStatus, Status, StatusScan, Totals};

use crate::{
    CellRef, Channels, ContentHash, InputError, LayerState, NameId, Observer, World, observer,
};
use admission::Admission;
use atlas::Atlas;
use client::Client;
use dispatch::Commons;
use display::Display;
use flow::Flow;
use holding::Slot;
use ledger::Account;
use region::Motion;
use tracker::Trackers;

/// Time since the caller started.
type Nanos = u64;

fn nanos(time: Duration) -> Nanos {
    time.as_nanos().try_into().unwrap_or(Nanos::MAX)
}

/// Decides what each client loads and unloads. The same inputs give the same decisions.
pub struct Scheduler {
    settings: Settings,
    tick_length: Nanos,
    ack_timeout: Option<Nanos>,
    max_observers: usize,
    steps_per_pass: usize,
    /// There is an overall limit, so clients must take turns.
    clients_compete: bool,

    now: Nanos,
    /// Counts passes.
    pass: u64,
    last_serial: u32,
    atlas: Atlas,
    /// Earlier revisions, each shared with the clients that still need its files.
    old_worlds: Vec<Arc<World>>,
    commons: Commons,
    clients: Slab<Client>,
    trackers: Trackers,
    /// Those of departed clients, which still hold blocks of the index.
    abandoned_views: VecDeque<Box<[view::View]>>,

    /// Clients with something to decide.
    dirty: Vec<u32>,
    /// Clients that wait their turn under the overall limits.
    line: VecDeque<u32>,
    line_alarm: Option<Nanos>,
    alarms: BTreeSet<(Nanos, u32)>,
    /// Observers near a part of the index that could not be read.
    blind: BTreeSet<ObserverId>,
    blind_alarm: Option<Nanos>,
    demands_changed: bool,
    /// Overall room, or an old revision, was freed since the last pass.
    is_due: bool,

    admission: Admission,
    display: Display,
    scratch: view::Scratch,
    spare_list: Vec<u32>,
    spare_dirty: Vec<u32>,
}

impl Scheduler {
    /// A scheduler with no clients.
    pub fn new(world: World, settings: &Settings) -> Self {
        let overall = &settings.overall;
        Self {
            tick_length: nanos(settings.tick).max(1),
            ack_timeout: settings.ack_timeout.map(nanos),
            settings: settings.clone(),
            max_observers: settings.max_observers.min(bits::Counters::MAX - 1),
            steps_per_pass: settings.steps_per_pass.unwrap_or(usize::MAX).max(1),
            clients_compete: *overall != Limits::default(),
            now: 0,
            pass: 0,
            last_serial: 0,
            atlas: Atlas::new(world),
            old_worlds: Vec::new(),
            commons: Commons {
                flow: Flow::new(overall),
                is_version_1: false,
                charged: 0,
                budget: overall.resident_bytes.unwrap_or(u64::MAX),
            },
            clients: Slab::new(),
            trackers: Trackers::default(),
            abandoned_views: VecDeque::new(),
            dirty: Vec::new(),
            line: VecDeque::new(),
            line_alarm: None,
            alarms: BTreeSet::new(),
            blind: BTreeSet::new(),
            blind_alarm: None,
            demands_changed: false,
            is_due: false,
            admission: Admission::new(settings.steps_per_pass.is_some()),
            display: Display::default(),
            scratch: view::Scratch::default(),
            spare_list: Vec::new(),
            spare_dirty: Vec::new(),
        }
    }

    /// The current revision.
    pub fn world(&self) -> &World {
        &self.atlas.world
    }

    /// So that a recording of that version replays exactly.
    pub(crate) fn decide_as_version_1(&mut self) {
        self.commons.is_version_1 = true;
    }

    pub(crate) fn settings_if_unused(&self) -> Option<&Settings> {
        (self.last_serial == 0).then_some(&self.settings)
    }

    /// Adds a client with no observers. It is offered, and charged for, only what is in `channels`.
    pub fn add_client(&mut self, limits: &Limits, channels: Channels) -> ClientId {
        let serial = self.next_serial();
        let id = ClientId {
            place: self.clients.vacant_key() as u32,
            serial: serial.get(),
        };
        let mut client = Client::new(id, limits, channels);
        let tiers = self.atlas.tiers.len();
        (self.trackers).insert([0.0; 3].into(), &mut client, serial, tiers);
        self.clients.insert(client);
        id
    }

    /// Frees all that a client holds or owes, with no decisions. Returns whether it was there.
    pub fn remove_client(&mut self, id: ClientId) -> bool {
        if self.client(id).is_err() {
            return false;
        }
        let client = self.clients.remove(id.place as usize);
        let views = client.observers.iter().map(|&it| self.trackers.take(it));
        self.abandoned_views.extend(views);
        self.release_abandoned_views();
        for (_, holding) in client.holdings.iter() {
            self.atlas.release(holding.chunk);
        }
        self.commons.flow.land(client.flow.in_flight);
        self.commons.charged -= client.ledger.total(Account::Charged);
        self.dirty.retain(|&place| place != id.place);
        self.line.retain(|&place| place != id.place);
        if let Some(at) = client.alarm {
            self.alarms.remove(&(at, id.place));
        }
        (self.demands_changed, self.is_due) = (true, true);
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
        let (layer, client) = (NameId::of(name), &mut self.clients[id.place as usize]);
        let before = client.layer_state(layer, &self.atlas.world);
        client.layers.insert(layer, state);
        if before != state {
            client.for_each_holding(|client, place| {
                let holding = &mut client.holdings[place as usize];
                if self.atlas.chunk(holding.chunk).layer == layer {
                    holding.layer = state;
                    client.touch(place);
                }
            });
            (client.observers.iter()).for_each(|&place| self.trackers.reset(place));
        }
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
        observer.validate_for(&self.atlas.tiers)?;
        if self.client(client)?.observers.len() > self.max_observers {
            return Err(InputError::TooManyObservers(self.max_observers));
        }
        let (serial, tiers) = (self.next_serial(), self.atlas.tiers.len());
        let client = &mut self.clients[client.place as usize];
        Ok(self.trackers.insert(observer, client, serial, tiers))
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
        match self.trackers.move_to(id, Motion { position, velocity }) {
            true => Ok(()),
            false => Err(InputError::UnknownObserver),
        }
    }

    /// Replaces all of an observer's settings. That is cheap if it has only moved or turned.
    ///
    /// # Errors
    /// If the observer is unknown, or the settings are not valid in this world.
    pub fn set_observer(&mut self, id: ObserverId, observer: Observer) -> Result<(), InputError> {
        let place = (self.trackers.client_of(id)).ok_or(InputError::UnknownObserver)?;
        observer.validate_for(&self.atlas.tiers)?;
        let client = &mut self.clients[place as usize];
        self.trackers.change(id, observer, client, &self.atlas);
        Ok(())
    }

    /// Removes an observer. Cells that only it wanted go after their grid's delay.
    ///
    /// # Errors
    /// If the observer is unknown.
    pub fn remove_observer(&mut self, id: ObserverId) -> Result<(), InputError> {
        let place = (self.trackers.client_of(id)).ok_or(InputError::UnknownObserver)?;
        let client = &mut self.clients[place as usize];
        client.observers.retain(|&observer| observer != id.place);
        self.trackers.remove(id.place, client, &self.atlas);
        self.mark_dirty(place);
        Ok(())
    }

    /// The client has carried out the decision with this ticket. Acks may come in any order.
    ///
    /// # Errors
    /// If the client is unknown, or owes no ack for the ticket.
    #[inline]
    pub fn ack(&mut self, id: ClientId, ticket: u64) -> Result<(), InputError> {
        let client = self.clients.get_mut(id.place as usize);
        let client = (client.filter(|it| it.id == id)).ok_or(InputError::UnknownClient)?;
        let (landed, freed) =
            (client.ack(ticket, &self.atlas)).ok_or(InputError::UnknownTicket(ticket))?;
        client.last_ack = self.now;
        self.commons.flow.land(landed);
        self.commons.charged -= freed;
        self.is_due |= !self.line.is_empty();
        if client.has_work() {
            self.mark_dirty(id.place);
        }
        Ok(())
    }

    /// In place of an ack: the client could not carry out this load. The cell is unloaded, and
    /// offered again after a wait that doubles with each failure, from 0.25 s to 32 s.
    ///
    /// # Errors
    /// If the client is unknown, or the ticket is not that of a load which it owes.
    pub fn fail(&mut self, id: ClientId, ticket: u64) -> Result<(), InputError> {
        let slot = self.slot_of_load(id, ticket)?;
        self.clients[id.place as usize].note_failure(slot, self.now);
        self.ack(id, ticket)
    }

    pub(crate) fn cell_of_load(
        &self,
        id: ClientId,
        ticket: u64,
    ) -> Result<CellRef<'_>, InputError> {
        let slot = self.slot_of_load(id, ticket)?;
        Ok(self.client(id)?.cell(slot, &self.atlas))
    }

    fn slot_of_load(&self, id: ClientId, ticket: u64) -> Result<Slot, InputError> {
        match self.client(id)?.tickets.get(ticket) {
            Some(owed) if owed.step == Step::Load => Ok(owed.slot),
            Some(_) => Err(InputError::NotALoad(ticket)),
            None => Err(InputError::UnknownTicket(ticket)),
        }
    }

    /// A part that the host called [`Availability::Pending`] may be ready now.
    pub fn wake(&mut self, id: ClientId) {
        if self.client(id).is_ok() {
            self.mark_dirty(id.place);
        }
    }

    /// Cells and assets with these hashes, which the host called damaged, are whole again.
    pub fn mend(&mut self, id: ClientId, hashes: &[ContentHash]) {
        let client = self.clients.get_mut(id.place as usize);
        let Some(client) = client.filter(|it| it.id == id) else {
            return;
        };
        client.for_each_holding(|client, holding| {
            for place in bits::places(client.holdings[holding as usize].refused) {
                let cell = client.cell(Slot { holding, place }, &self.atlas);
                let mut parts = cell.assets().map(|it| it.hash()).chain([cell.hash()]);
                if parts.any(|hash| hashes.contains(&hash)) {
                    client.holdings[holding as usize].refused &= !(1 << place);
                    client.queue.is_stale = true;
                    client.touch(holding);
                }
            }
        });
        self.mark_dirty(id.place);
    }

    fn client(&self, id: ClientId) -> Result<&Client, InputError> {
        let client = self.clients.get(id.place as usize);
        (client.filter(|it| it.id == id)).ok_or(InputError::UnknownClient)
    }

    fn next_serial(&mut self) -> NonZeroU32 {
        let serial = NonZeroU32::new(self.last_serial.wrapping_add(1)).unwrap_or(NonZeroU32::MIN);
        self.last_serial = serial.get();
        serial
    }

    #[inline]
    fn mark_dirty(&mut self, place: u32) {
        if !std::mem::replace(&mut self.clients[place as usize].is_dirty, true) {
            self.dirty.push(place);
        }
    }
}

impl std::fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Scheduler").field(&self.totals()).finish()
    }
}
