//! The game's side: it only ever touches queues, so it never waits.

mod players;
mod session;

use std::{collections::BTreeMap, time::Duration};

use crossbeam::channel::{Receiver, Select};
use openacre_protocol::{
    Change, ClientMessage, ErrorCode, Explain, Named, ObserverState, SetBudget, SetLayer, Synced,
    Welcome,
    edit::{Edit, ListEdits},
};
use openacre_worldpart::{ContentHash, LayerState, Observer, World};

use self::{players::Players, session::Session};
use crate::{
    Cell, Event, ObserverError, Settings,
    link::{Batch, Incoming, Link},
    mirror::Mirror,
    observers::Observers,
    readiness::Readiness,
};

type Callback = Box<dyn FnMut(&Event) + Send>;

/// One game's view of a streamed world. Dropping it ends its session.
pub struct Client {
    link: Box<dyn Link>,
    incoming: Receiver<Incoming>,
    session: Option<Session>,
    /// How many sessions have begun. The link discards messages that were meant for an earlier one.
    sessions: u64,
    disconnect_code: Option<ErrorCode>,
    observers: Observers,
    layers: BTreeMap<String, LayerState>,
    lowered_budget: Option<u64>,
    expected_world: Option<ContentHash>,
    callbacks: Vec<Callback>,
    /// The first decisions of a swap, which wait for its last.
    swap: Vec<(bool, Change)>,
    /// Entities that were asked for, and not yet answered.
    searches: Vec<String>,
    /// Edits that were sent, and not yet answered.
    edits: Vec<Edit>,
    players: Players,
    unsent: Vec<ClientMessage>,
    mirror: Mirror,
    readiness: Readiness,
}

impl Client {
    /// Connects to a daemon in the background, now and whenever the connection is lost. It is no
    /// error if the daemon is not running yet.
    ///
    /// # Errors
    /// If the installed world cannot be opened, the cache's folder cannot be made, or the client's thread
    /// cannot be started.
    #[cfg(feature = "remote")]
    pub fn connect(address: crate::Address, settings: &Settings) -> std::io::Result<Self> {
        let (to_client, incoming) = crossbeam::channel::unbounded();
        Ok(Self::new(
            crate::link::remote::start(address, settings, to_client)?,
            incoming,
            settings,
        ))
    }

    /// Streams `world` with no daemon.
    ///
    /// # Errors
    /// If a limit on loads is 0, or a thread cannot be started.
    #[cfg(feature = "in-process")]
    pub fn in_process(world: World, settings: &Settings) -> std::io::Result<Self> {
        Self::embedded(world, None, settings)
    }

    /// Streams and edits a live world with no daemon.
    ///
    /// # Errors
    /// As [`Client::in_process`].
    #[cfg(feature = "in-process")]
    pub fn in_process_live(
        editor: std::sync::Arc<dyn crate::edit::Editor>,
        settings: &Settings,
    ) -> std::io::Result<Self> {
        Self::embedded(editor.world(), Some(editor), settings)
    }

    #[cfg(feature = "in-process")]
    fn embedded(
        world: World,
        editor: Option<std::sync::Arc<dyn crate::edit::Editor>>,
        settings: &Settings,
    ) -> std::io::Result<Self> {
        let (to_client, incoming) = crossbeam::channel::unbounded();
        let mut client = Self::new(
            crate::link::in_process::start(world, editor, settings, to_client)?,
            incoming,
            settings,
        );
        client.receive();
        Ok(client)
    }

    fn new(link: Box<dyn Link>, incoming: Receiver<Incoming>, settings: &Settings) -> Self {
        Self {
            link,
            incoming,
            session: None,
            sessions: 0,
            disconnect_code: None,
            observers: Observers::default(),
            layers: BTreeMap::new(),
            lowered_budget: None,
            expected_world: settings.world,
            callbacks: Vec::new(),
            swap: Vec::new(),
            searches: Vec::new(),
            edits: Vec::new(),
            players: Players::default(),
            unsent: Vec::new(),
            mirror: Mirror::new(settings.channels),
            readiness: Readiness::default(),
        }
    }

    /// Adds an observer or changes it, given a position or an [`Observer`] with all its settings.
    /// It is sent with the next poll.
    ///
    /// # Errors
    /// If the id is too long, or the observer is not [valid](Observer::validate) in this world. Nothing
    /// then changes.
    pub fn set_observer(
        &mut self,
        id: &str,
        observer: impl Into<Observer>,
    ) -> Result<(), ObserverError> {
        let welcome = self.session.as_ref().map(|session| &session.welcome);
        if let Some((message, is_jump)) = self.observers.set(id, observer.into(), welcome)? {
            if is_jump {
                self.readiness.note_jump();
            }
            self.queue(message);
        }
        Ok(())
    }

    /// Where one observer stands, whatever the others wait for; `None` if there is no such observer.
    ///
    /// At once after a teleport it is not ready, and is blocked if it has a must-have radius.
    pub fn observer(&self, id: &str) -> Option<ObserverState> {
        self.observers.state(id)
    }

    /// Sets a data layer's state. An unknown name comes back as an [`Event::Error`].
    pub fn set_layer(&mut self, name: &str, state: LayerState) {
        if self.layers.insert(name.to_owned(), state) != Some(state) {
            self.readiness.note_jump();
            self.queue(ClientMessage::Layer(SetLayer::new(name, state)));
        }
    }

    /// Lowers the budget from the one in the settings, as when memory runs short; or with `None` restores
    /// that. What no longer fits is unloaded: finer levels first, and then the worst cells.
    pub fn set_budget(&mut self, bytes: Option<u64>) {
        if std::mem::replace(&mut self.lowered_budget, bytes) != bytes {
            self.readiness.note_change();
            self.queue(ClientMessage::Budget(SetBudget::new(bytes)));
        }
    }

    /// In-process only: goes on with another revision of the world. Only the cells that changed are
    /// loaded, and they swap in one poll. Returns false for a client of a daemon.
    pub fn set_world(&mut self, world: World) -> bool {
        self.readiness.note_change();
        self.link.set_world(world)
    }

    /// Asks why cells are, or are not, loaded. [`Event::Explained`] answers, if there is a session.
    pub fn explain(&mut self, request: Explain) {
        self.queue(ClientMessage::Explain(request));
    }

    /// Has each later poll show every event to `callback`, before it returns them.
    pub fn on_event(&mut self, callback: impl FnMut(&Event) + Send + 'static) {
        self.callbacks.push(Box::new(callback));
    }

    /// Removes an observer, and returns whether there was one.
    pub fn remove_observer(&mut self, id: &str) -> bool {
        let was_there = self.observers.remove(id);
        if was_there {
            self.queue(ClientMessage::RemoveObserver(Named::new(id)));
        }
        was_there
    }

    /// Asks for an entity by id, whether or not its cell is loaded. [`Event::Entity`] answers.
    pub fn find_entity(&mut self, id: &str) {
        self.searches.push(id.to_owned());
        self.queue(ClientMessage::FindEntity(Named::new(id)));
    }

    /// Changes the world for every client. [`Event::Edited`] answers, or an [`Event::Error`] that names
    /// it. Until then it is sent again in each new session; its id keeps it from being applied twice.
    pub fn edit(&mut self, edit: Edit) {
        self.edits.push(edit.clone());
        self.queue(ClientMessage::Edit(edit.into()));
    }

    /// Asks for the edits after number `after`. [`Event::Edits`] answers, if there is a session.
    pub fn list_edits(&mut self, after: u64) {
        self.queue(ClientMessage::ListEdits(ListEdits::after(after)));
    }

    /// Sends what has changed, and returns what has arrived. Call it once a frame.
    pub fn poll(&mut self) -> Vec<Event> {
        self.send();
        self.link.work();
        self.receive();
        let events = std::mem::take(&mut self.mirror.events);
        for event in &events {
            self.callbacks
                .iter_mut()
                .for_each(|callback| callback(event));
        }
        events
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

    /// Whether a cell within some observer's must-have radius is missing, so that the game should wait.
    pub fn is_blocked(&self) -> bool {
        self.observers.any_is_blocked()
    }

    /// The daemon's latest status for this client, for a progress bar. `ready` and `idle` are cleared if
    /// the game has since done something that may undo them.
    pub fn status(&self) -> Synced {
        let mut status = self.readiness.status();
        status.ready &= !self.mirror.is_behind();
        status.blocked = self.is_blocked();
        status
    }

    /// The mesh or image with this hash, between its [`Event::Asset`] and its [`Event::DropAsset`].
    pub fn asset(&self, hash: ContentHash) -> Option<&crate::Asset> {
        self.mirror.asset(hash)
    }

    /// The finer levels that the game has been given of an asset, from 1 up.
    pub fn levels_of(&self, asset: ContentHash) -> &[crate::Asset] {
        self.mirror.levels_of(asset)
    }

    /// The world's grids, bounds and hash; `None` while there is no session.
    pub fn welcome(&self) -> Option<&Welcome> {
        self.session.as_ref().map(|session| &session.welcome)
    }

    /// The reason for the latest [`Event::Disconnected`], such as [`ErrorCode::Unauthorized`] for a
    /// wrong token; `None` if there has been none.
    pub fn disconnect_code(&self) -> Option<ErrorCode> {
        self.disconnect_code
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
    fn queue(&mut self, message: ClientMessage) {
        if self.session.is_some() {
            self.unsent.push(message);
        }
        self.readiness.note_change();
    }

    fn send(&mut self) {
        self.mirror.collect_receipts();
        for answer in std::mem::take(&mut self.mirror.acks) {
            self.queue(answer);
        }
        if self.session.is_some() && self.readiness.start_sync_if_due() {
            self.unsent.push(ClientMessage::Sync);
        }
        if !self.unsent.is_empty() {
            self.link.send(Batch {
                session: self.sessions,
                messages: std::mem::take(&mut self.unsent),
            });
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
