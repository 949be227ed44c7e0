//! The game's side: it only ever touches queues, so it never waits.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use crossbeam::channel::{Receiver, Select};
use openacre_protocol::{
    Ack, ClientMessage, Fault, Named, Observer, ServerMessage, Synced, Welcome,
};

use crate::{
    Cell, Event,
    link::{Batch, Incoming, Link},
    mirror::Mirror,
    readiness::Readiness,
};

/// How long cells from an earlier session may wait to be offered again.
const INHERITANCE_LIMIT: Duration = Duration::from_secs(10);

pub(crate) type Observers = BTreeMap<String, [f64; 3]>;

/// An observer was not placed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ObserverError {
    /// A coordinate is NaN or infinite.
    #[error("position {0:?} is not finite")]
    NotFinite([f64; 3]),
    /// The id is too long.
    #[error("an observer's id may be at most {} bytes", Observer::MAX_ID_BYTES)]
    IdTooLong,
}

/// One game's view of a streamed world. Dropping it ends its session.
pub struct Client {
    link: Box<dyn Link>,
    incoming: Receiver<Incoming>,
    session: Option<Session>,
    /// How many sessions have begun. The link discards messages that were meant for an earlier one.
    sessions: u64,
    observers: Observers,
    /// Entities that were asked for, and not yet answered.
    searches: Vec<String>,
    unsent: Vec<ClientMessage>,
    mirror: Mirror,
    readiness: Readiness,
}

struct Session {
    welcome: Welcome,
    began: Instant,
}

impl Client {
    /// Connects to a daemon in the background, now and whenever the connection is lost. It is no
    /// error if the daemon is not running yet.
    ///
    /// # Errors
    /// If the client's thread cannot be started.
    #[cfg(feature = "remote")]
    pub fn connect(address: crate::Address, settings: &crate::Settings) -> std::io::Result<Self> {
        let (tell, incoming) = crossbeam::channel::unbounded();
        Ok(Self::new(
            crate::link::remote::start(address, settings, tell)?,
            incoming,
        ))
    }

    /// Streams `world` with no daemon.
    ///
    /// # Errors
    /// If a limit on loads is 0, or a thread cannot be started.
    #[cfg(feature = "in-process")]
    pub fn in_process(world: crate::World, settings: &crate::Settings) -> std::io::Result<Self> {
        let (tell, incoming) = crossbeam::channel::unbounded();
        let mut client = Self::new(
            crate::link::in_process::start(world, settings, tell)?,
            incoming,
        );
        client.take_in();
        Ok(client)
    }

    fn new(link: Box<dyn Link>, incoming: Receiver<Incoming>) -> Self {
        Self {
            link,
            incoming,
            session: None,
            sessions: 0,
            observers: Observers::new(),
            searches: Vec::new(),
            unsent: Vec::new(),
            mirror: Mirror::new(),
            readiness: Readiness::default(),
        }
    }

    /// Adds an observer or moves it, by a step or by a teleport. It is sent with the next poll.
    pub fn set_observer(&mut self, id: &str, position: [f64; 3]) -> Result<(), ObserverError> {
        if !position.iter().all(|at| at.is_finite()) {
            return Err(ObserverError::NotFinite(position));
        } else if id.len() > Observer::MAX_ID_BYTES {
            return Err(ObserverError::IdTooLong);
        }
        let before = match self.observers.get_mut(id) {
            Some(known) if *known == position => return Ok(()),
            Some(known) => Some(std::mem::replace(known, position)),
            None => self.observers.insert(id.to_owned(), position),
        };
        // The scheduler's margin is an eighth of a cell, so a longer stride can outrun it.
        let grids = self
            .welcome()
            .into_iter()
            .flat_map(|welcome| &welcome.grids);
        let stride = grids
            .map(|grid| (grid.cell_size / 8.0).max(2.0))
            .fold(f64::INFINITY, f64::min);
        if before.is_none_or(|[x, _, z]| (position[0] - x).hypot(position[2] - z) > stride) {
            self.readiness.note_jump();
        }
        self.say(ClientMessage::Observer(Observer::new(id, position)));
        Ok(())
    }

    /// Removes an observer, and returns whether there was one.
    pub fn remove_observer(&mut self, id: &str) -> bool {
        let was_there = self.observers.remove(id).is_some();
        if was_there {
            self.say(ClientMessage::RemoveObserver(Named::new(id)));
        }
        was_there
    }

    /// Asks for an entity by id, whether or not its cell is loaded. [`Event::Entity`] answers.
    pub fn find_entity(&mut self, id: &str) {
        self.searches.push(id.to_owned());
        self.say(ClientMessage::FindEntity(Named::new(id)));
    }

    /// Sends what has changed, and returns what has arrived. Call it once a frame.
    pub fn poll(&mut self) -> Vec<Event> {
        self.send();
        self.link.work();
        self.take_in();
        std::mem::take(&mut self.mirror.events)
    }

    /// Sends what has changed, then sleeps until there may be a reason to poll, or for `timeout`.
    /// It is for tools and loading screens, which have no frame to keep.
    pub fn wait(&mut self, timeout: Duration) {
        self.send();
        let sync_due = self.session.as_ref().and_then(|_| self.readiness.due_in());
        let timeout = [sync_due, self.link.work_due_in()]
            .into_iter()
            .flatten()
            .fold(timeout, Duration::min);
        if self.mirror.events.is_empty() {
            let mut select = Select::new();
            select.recv(&self.incoming);
            select.recv(self.mirror.dropped_receipts());
            _ = select.ready_timeout(timeout);
        }
    }

    /// Whether every cell in range is active, so that a loading screen can go.
    ///
    /// It turns false at once when an observer is added or teleports, and while there is no session.
    pub fn is_ready(&self) -> bool {
        self.status().ready
    }

    /// The daemon's latest word on this client, for a progress bar. `ready` and `idle` are cleared if
    /// the game has since done something that may undo them.
    pub fn status(&self) -> Synced {
        self.readiness.status()
    }

    /// The world's grids, bounds and hash; `None` while there is no session.
    pub fn welcome(&self) -> Option<&Welcome> {
        self.session.as_ref().map(|session| &session.welcome)
    }

    /// The cells between their `Activate` and their `Deactivate`, in no order.
    pub fn active_cells(&self) -> impl Iterator<Item = &Cell> {
        self.mirror.active_cells()
    }

    /// What the loaded cells and assets count for in the budget.
    pub fn resident_bytes(&self) -> u64 {
        self.mirror.bytes()
    }

    /// With no session it is dropped: the next one starts with all that still matters.
    fn say(&mut self, message: ClientMessage) {
        if self.session.is_some() {
            self.unsent.push(message);
        }
        self.readiness.note_change();
    }

    fn send(&mut self) {
        self.mirror.collect_receipts();
        for ticket in std::mem::take(&mut self.mirror.acks) {
            self.say(ClientMessage::Ack(Ack::new(ticket)));
        }
        if self.session.is_some() && self.readiness.asks() {
            self.unsent.push(ClientMessage::Sync);
        }
        if !self.unsent.is_empty() {
            self.link.send(Batch {
                session: self.sessions,
                messages: std::mem::take(&mut self.unsent),
            });
        }
    }

    fn take_in(&mut self) {
        while let Ok(incoming) = self.incoming.try_recv() {
            match incoming {
                Incoming::Connected(welcome) => self.begin_session(welcome),
                Incoming::Lost(reason) => {
                    (self.session, self.readiness) = (None, Readiness::default());
                    self.mirror.events.push(Event::Disconnected(reason));
                }
                Incoming::Message(message) => {
                    if let Err(problem) = self.obey(message) {
                        self.mirror.events.push(Event::Error(Fault::new(problem)));
                    }
                }
            }
        }
    }

    fn begin_session(&mut self, welcome: Welcome) {
        self.mirror.events.push(Event::Connected);
        self.mirror
            .begin_session(welcome.resident_bytes, &self.observers);
        self.session = Some(Session {
            welcome,
            began: Instant::now(),
        });
        self.sessions += 1;
        self.readiness = Readiness::default();
        let observers = self
            .observers
            .iter()
            .map(|(id, &at)| ClientMessage::Observer(Observer::new(id, at)));
        let searches = self
            .searches
            .iter()
            .map(|id| ClientMessage::FindEntity(Named::new(id)));
        self.unsent = observers.chain(searches).collect();
    }

    fn obey(&mut self, message: ServerMessage) -> Result<(), String> {
        match message {
            ServerMessage::Synced(status) => {
                self.hear_status(status);
                return Ok(());
            }
            ServerMessage::Asset(asset) => self.mirror.take_asset(asset, &self.observers)?,
            ServerMessage::Load(load) => self.mirror.load(load, &self.observers)?,
            ServerMessage::Activate(change) => self.mirror.activate(&change),
            ServerMessage::Deactivate(change) => {
                self.mirror.deactivate(change.hash, Some(change.ticket))
            }
            ServerMessage::Unload(change) => self.mirror.unload(change.hash, Some(change.ticket)),
            ServerMessage::DropAsset(asset) => self.mirror.drop_asset(asset.hash),
            ServerMessage::Error(fault) => self.mirror.events.push(Event::Error(fault)),
            ServerMessage::Entity(answer) => {
                if let Some(place) = self.searches.iter().position(|id| *id == answer.id) {
                    self.searches.remove(place);
                }
                self.mirror.events.push(Event::Entity(answer));
            }
            _ => {}
        }
        self.readiness.note_change();
        Ok(())
    }

    fn hear_status(&mut self, status: Synced) {
        self.readiness.hear(status);
        let is_complete = status.idle || status.active_cells == status.wanted_cells;
        let is_overdue = || {
            self.session
                .as_ref()
                .is_some_and(|it| it.began.elapsed() > INHERITANCE_LIMIT)
        };
        if self.mirror.has_inherited() && (is_complete || is_overdue()) {
            self.mirror.drop_inherited();
        }
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client")
            .field("status", &self.status())
            .finish_non_exhaustive()
    }
}
