//! The scheduler: observers and acks go in, decisions come out.
//!
//! It has no clock, thread or I/O of its own. The caller gives it the time, and a [`Host`] gives it
//! the index and takes its decisions. Most programs want [`Streamer`](crate::stream::Streamer),
//! which is a scheduler with a host that reads and verifies a [`World`](crate::World).

mod admission;
mod atlas;
mod bits;
mod cache;
mod chunk;
mod client;
mod dispatch;
mod flow;
mod holding;
mod host;
mod ledger;
mod observer;
mod planning;
mod queue;
mod settings;
mod shares;
mod status;
mod tickets;
#[allow(dead_code)]
mod tier;

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use slab::Slab;

pub use host::{Availability, ClientId, Decision, Host, ObserverId, Part, Refusal, Step};
pub use settings::{Limits, Settings};
pub use status::{Status, Totals};

use crate::Grid;
use admission::Admission;
use atlas::Atlas;
use client::Client;
use dispatch::Commons;
use flow::Flow;
use ledger::Account;
use observer::{Observer, Reach, SurveyScratch};

/// Time since the caller started.
type Nanos = u64;

fn nanos(time: Duration) -> Nanos {
    time.as_nanos().try_into().unwrap_or(Nanos::MAX)
}

/// An input that the scheduler refused. It changed nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// The client was removed, or belongs to another scheduler.
    #[error("there is no such client")]
    UnknownClient,
    /// The observer was removed, or belongs to another scheduler.
    #[error("there is no such observer")]
    UnknownObserver,
    /// The ticket was never issued, or has been acked.
    #[error("ticket {0} is not owed an ack")]
    UnknownTicket(u64),
    /// A coordinate is NaN or infinite.
    #[error("position {0:?} is not finite")]
    NotFinite([f64; 3]),
    /// The client has [`Settings::max_observers`] already.
    #[error("a client may have at most {0} observers")]
    TooManyObservers(usize),
}

/// Decides what each client loads and unloads. The same inputs give the same decisions.
pub struct Scheduler {
    reaches: Vec<Reach>,
    tick_length: Nanos,
    ack_timeout: Option<Nanos>,
    read_ahead: usize,
    max_observers: usize,
    /// There is an overall limit, so clients must take turns.
    clients_compete: bool,

    now: Nanos,
    last_serial: u32,
    atlas: Atlas,
    commons: Commons,
    clients: Slab<Client>,
    observers: Slab<Observer>,

    /// Observers that have used up their slack. Some may have been removed since.
    strayed: Vec<ObserverId>,
    /// Clients with something to decide.
    dirty: Vec<u32>,
    /// Clients that wait their turn under the overall limits.
    line: VecDeque<u32>,
    line_alarm: Option<Nanos>,
    alarms: BTreeSet<(Nanos, u32)>,
    demands_changed: bool,
    /// Overall room was freed since the last pass.
    is_due: bool,

    admission: Admission,
    survey: SurveyScratch,
    spare_list: Vec<u32>,
}

impl Scheduler {
    /// A scheduler with no clients, for a world with these grids.
    pub fn new(grids: &[Grid], settings: &Settings) -> Self {
        let overall = &settings.overall;
        Self {
            reaches: grids.iter().map(Reach::new).collect(),
            tick_length: nanos(settings.tick).max(1),
            ack_timeout: settings.ack_timeout.map(nanos),
            read_ahead: settings.read_ahead,
            max_observers: settings.max_observers.min(bits::Counters::MAX),
            clients_compete: *overall != Limits::default(),
            now: 0,
            last_serial: 0,
            atlas: Atlas::default(),
            commons: Commons {
                flow: Flow::new(overall),
                charged: 0,
                budget: overall.resident_bytes.unwrap_or(u64::MAX),
            },
            clients: Slab::new(),
            observers: Slab::new(),
            strayed: Vec::new(),
            dirty: Vec::new(),
            line: VecDeque::new(),
            line_alarm: None,
            alarms: BTreeSet::new(),
            demands_changed: false,
            is_due: false,
            admission: Admission::default(),
            survey: SurveyScratch::default(),
            spare_list: Vec::new(),
        }
    }

    /// Adds a client with no observers.
    pub fn add_client(&mut self, limits: &Limits) -> ClientId {
        let id = ClientId {
            place: self.clients.vacant_key() as u32,
            serial: self.next_serial(),
        };
        self.clients.insert(Client::new(id, limits));
        id
    }

    /// Frees all that a client holds or owes, with no decisions. Returns whether it was there.
    pub fn remove_client(&mut self, id: ClientId) -> bool {
        if self.client_mut(id).is_err() {
            return false;
        }
        let mut client = self.clients.remove(id.place as usize);
        for place in std::mem::take(&mut client.observers) {
            self.observers
                .remove(place as usize)
                .withdraw(&mut client, &mut self.atlas);
        }
        for (_, holding) in &client.holdings {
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

    /// Adds an observer. A client's observers share its cells.
    pub fn add_observer(
        &mut self,
        client: ClientId,
        position: [f64; 3],
    ) -> Result<ObserverId, InputError> {
        let (point, most) = (horizontal(position)?, self.max_observers);
        let id = ObserverId {
            place: self.observers.vacant_key() as u32,
            serial: self.next_serial(),
        };
        let observers = &mut self.client_mut(client)?.observers;
        if observers.len() >= most {
            return Err(InputError::TooManyObservers(most));
        }
        observers.push(id.place);
        self.observers.insert(Observer::new(
            point,
            client.place,
            id.serial,
            self.reaches.len(),
        ));
        self.strayed.push(id);
        Ok(id)
    }

    /// Moves an observer, by a step or by a teleport.
    #[inline]
    pub fn move_observer(&mut self, id: ObserverId, position: [f64; 3]) -> Result<(), InputError> {
        let observer = self
            .observers
            .get_mut(id.place as usize)
            .filter(|it| it.serial == id.serial);
        if observer
            .ok_or(InputError::UnknownObserver)?
            .move_to(horizontal(position)?)
        {
            self.strayed.push(id);
        }
        Ok(())
    }

    /// Removes an observer. Cells that only it wanted go after their grid's delay.
    pub fn remove_observer(&mut self, id: ObserverId) -> Result<(), InputError> {
        let place = self.client_of(id).ok_or(InputError::UnknownObserver)?;
        let client = &mut self.clients[place as usize];
        client.observers.retain(|&observer| observer != id.place);
        client.note_movement();
        self.observers
            .remove(id.place as usize)
            .withdraw(client, &mut self.atlas);
        self.mark_dirty(place);
        Ok(())
    }

    /// The client has carried out the decision with this ticket. Acks may come in any order.
    #[inline]
    pub fn ack(&mut self, id: ClientId, ticket: u64) -> Result<(), InputError> {
        let client = self
            .clients
            .get_mut(id.place as usize)
            .filter(|client| client.id == id);
        let client = client.ok_or(InputError::UnknownClient)?;
        let (landed, freed) = client
            .ack(ticket, &mut self.atlas)
            .ok_or(InputError::UnknownTicket(ticket))?;
        self.commons.flow.land(landed);
        self.commons.charged -= freed;
        self.is_due |= !self.line.is_empty();
        if client.has_work() {
            self.mark_dirty(id.place);
        }
        Ok(())
    }

    /// A part that the host called [`Availability::Pending`] may be ready now.
    pub fn wake(&mut self, id: ClientId) {
        if self.client_mut(id).is_ok() {
            self.mark_dirty(id.place);
        }
    }

    fn client_mut(&mut self, id: ClientId) -> Result<&mut Client, InputError> {
        self.clients
            .get_mut(id.place as usize)
            .filter(|client| client.id == id)
            .ok_or(InputError::UnknownClient)
    }

    #[inline]
    fn client_of(&self, id: ObserverId) -> Option<u32> {
        self.observers
            .get(id.place as usize)
            .filter(|it| it.serial == id.serial)
            .map(|it| it.client)
    }

    fn next_serial(&mut self) -> u32 {
        self.last_serial = self.last_serial.wrapping_add(1);
        self.last_serial
    }

    #[inline]
    fn mark_dirty(&mut self, place: u32) {
        if !std::mem::replace(&mut self.clients[place as usize].is_dirty, true) {
            self.dirty.push(place);
        }
    }
}

#[inline]
fn horizontal(position: [f64; 3]) -> Result<chunk::Point, InputError> {
    if position.iter().all(|at| at.is_finite()) {
        Ok([position[0], position[2]])
    } else {
        Err(InputError::NotFinite(position))
    }
}

impl std::fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Scheduler").field(&self.totals()).finish()
    }
}
