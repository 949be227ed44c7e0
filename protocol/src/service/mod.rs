//! Answers clients' messages from a world. The daemon and the in-process client both run one.

mod approval;
mod clients;
mod editing;
mod entity_search;
mod explaining;
mod messages;
mod observer_memory;
mod players;
mod session;
mod traffic;

use std::{io, sync::Arc, time::Duration};

use openacre_worldpart::{
    InputError, World, WorldError,
    delta::Signature,
    schedule::{ClientId, Limits, Totals},
    stream::{self, Streamer},
};
use rustc_hash::FxHashMap;

use crate::{
    ClientMessage, Data, Delivery, ErrorCode, Explain, Fault, Fetch, Hello, Observer,
    ServerMessage, VERSION, Welcome,
};
pub use clients::ClientInfo;
use entity_search::EntitySearch;
use players::{Players, unauthorized};
use session::{Session, folder_of};
pub use traffic::Traffic;
use traffic::{Router, mark_changed};

/// How long a sync waits for reads under way, so that it usually follows the loads that they allow.
const SYNC_WAIT: Duration = Duration::from_millis(100);
/// They are all answered in one pass.
const MAX_SYNCS_OWED: u64 = 1024;

type Waker = Arc<dyn Fn() + Send + Sync>;

/// The daemon's logic, with no socket and no clock.
pub struct Service {
    streamer: Streamer,
    search: EntitySearch,
    per_client: Limits,
    sessions: FxHashMap<ClientId, Session>,
    /// Clients that are owed a `synced`, and when to stop waiting for reads.
    syncing: Vec<(ClientId, Duration)>,
    /// Clients with observers to be told of, whose states may have changed.
    changed: Vec<ClientId>,
    /// At most one for each client; they are answered after the next pass.
    to_explain: Vec<(ClientId, Explain)>,
    /// The estimate for the observers of all sessions.
    observer_bytes: u64,
    /// The last pass left some answer unfinished, for want of steps.
    has_unfinished_answers: bool,
    traffic: Traffic,
    editing: Option<editing::Editing>,
    approvals: approval::Approvals,
    players: Players,
    /// Messages that one client's request has caused for another.
    notices: Vec<(ClientId, ServerMessage)>,
    waker: Waker,
}

impl Service {
    /// `per_client` limits every client. `waker` is called from other threads when there is a reason to poll.
    ///
    /// # Errors
    /// If a thread cannot be started.
    pub fn new(
        world: World,
        settings: &stream::Settings,
        per_client: Limits,
        waker: impl Fn() + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let waker = Arc::new(waker);
        let search = EntitySearch::start((settings.threads > 0).then(|| waker.clone()))?;
        let wake = waker.clone();
        let streamer = Streamer::new(world, settings, move || wake())?;
        Ok(Self {
            streamer,
            search,
            per_client,
            sessions: FxHashMap::default(),
            syncing: Vec::new(),
            changed: Vec::new(),
            to_explain: Vec::new(),
            observer_bytes: 0,
            has_unfinished_answers: false,
            traffic: Traffic::default(),
            editing: None,
            approvals: Default::default(),
            players: Players::default(),
            notices: Vec::new(),
            waker,
        })
    }

    /// As [`Streamer::record`].
    pub fn record(&mut self, out: impl io::Write + Send + 'static) -> io::Result<()> {
        self.streamer.record(out)
    }

    /// The current revision.
    pub fn world(&self) -> &World {
        self.streamer.world()
    }

    /// Goes on with another revision of the world, and tells every client so through `send`.
    ///
    /// # Errors
    /// If its index cannot be read, or clients are pointed to files and it has no folder. The old
    /// revision then stays.
    pub fn set_world(
        &mut self,
        world: World,
        mut send: impl FnMut(ClientId, ServerMessage),
    ) -> Result<(), WorldError> {
        let folder = folder_of(&world);
        if world.hash() == self.world().hash() && folder == folder_of(self.world()) {
            return Ok(());
        } else if folder.is_none() && self.sessions.values().any(|it| it.is_located) {
            let reason = "clients map this world's files, so its next revision needs a folder too";
            return Err(WorldError::Refused(reason.into()));
        }
        let mut router = Router {
            world: &world,
            sessions: &mut self.sessions,
            changed: &mut self.changed,
            traffic: &mut self.traffic,
            timed_out: &mut Vec::new(),
        };
        self.streamer
            .set_world(world.clone(), |client, decision, data| {
                send(client, router.route(client, decision, data));
            })?;
        self.traffic.revisions += 1;
        for (&client, session) in &mut self.sessions {
            mark_changed(client, session, &mut self.changed);
            send(
                client,
                ServerMessage::World(session.welcome(client, &world)),
            );
        }
        Ok(())
    }

    /// Starts a session with a client in another process. The caller has checked its token.
    ///
    /// # Errors
    /// If the hello has another version, or a value that is out of range.
    pub fn open(&mut self, hello: &Hello) -> Result<(ClientId, Welcome), Fault> {
        // With nowhere to point to, the bytes come inline all the same.
        if hello.delivery == Delivery::Mapped && folder_of(self.world()).is_some() {
            self.open_with(hello, stream::Delivery::Located)
        } else if hello.fetches {
            self.open_with(hello, stream::Delivery::Fetched)
        } else {
            self.open_with(hello, stream::Delivery::Copied)
        }
    }

    /// Starts a session with a client in this process. Mapped bytes come in `data`, with no copy, and
    /// the reading threads decode what is compressed.
    ///
    /// # Errors
    /// If the hello has another version, or a value that is out of range.
    pub fn open_in_process(&mut self, hello: &Hello) -> Result<(ClientId, Welcome), Fault> {
        let can_map = hello.delivery == Delivery::Mapped && self.streamer.world().can_map();
        let delivery = if can_map {
            stream::Delivery::Mapped
        } else {
            stream::Delivery::Copied
        };
        let (client, welcome) = self.open_with(hello, delivery)?;
        (self.streamer).set_compression(client, stream::Compression::Decoded);
        Ok((client, welcome))
    }

    fn open_with(
        &mut self,
        hello: &Hello,
        delivery: stream::Delivery,
    ) -> Result<(ClientId, Welcome), Fault> {
        if hello.version != VERSION {
            return Err(Fault::fatal(
                ErrorCode::Unsupported,
                format!(
                    "protocol version {} is not supported; this daemon speaks {VERSION}",
                    hello.version
                ),
            ));
        }
        let limits = limits_of(hello)?.tightest(self.per_client);
        if (hello.name.as_ref()).is_some_and(|name| name.len() > Observer::MAX_ID_BYTES) {
            let most = Observer::MAX_ID_BYTES;
            return Err(Fault::fatal(
                ErrorCode::InvalidValue,
                format!("a name may be at most {most} bytes"),
            ));
        }
        let id = self.streamer.add_client(&limits, hello.channels, delivery);
        let compression = match hello.compression {
            crate::Compression::Lz4 => stream::Compression::Decoded,
            crate::Compression::Stored => stream::Compression::AsStored,
            crate::Compression::Always => stream::Compression::Always,
        };
        self.streamer.set_compression(id, compression);
        let session = Session {
            name: hello.name.clone(),
            channels: hello.channels,
            resident_bytes: limits.resident_bytes,
            is_located: delivery == stream::Delivery::Located,
            fetches: delivery == stream::Delivery::Fetched,
            ..Session::default()
        };
        let welcome = session.welcome(id, self.world());
        self.sessions.insert(id, session);
        self.traffic.sessions += 1;
        Ok((id, welcome))
    }

    /// Ends a session, and frees all that it held or owed.
    pub fn close(&mut self, client: ClientId) {
        self.end_session(client);
        self.streamer.remove_client(client);
    }

    fn end_session(&mut self, client: ClientId) {
        if let Some(session) = self.sessions.remove(&client) {
            self.observer_bytes -= session.memory.charged;
            if let Some(player) = session.player {
                self.players.sessions.remove(&player.ticket.player);
            }
        }
        self.approvals.forget(client);
        self.search.forget(client);
    }

    /// Whether the client has asked something that is not answered yet.
    pub fn owes_answers(&self, client: ClientId) -> bool {
        self.sessions.get(&client).is_some_and(|session| {
            session.syncs_owed > 0
                || session.edit_quota.waiting > 0
                || session.is_changed
                || session.notify_from.is_some()
                || self.search.is_searching_for(client)
                || self.to_explain.iter().any(|it| it.0 == client)
        })
    }

    /// Whether the client's next messages should wait. They do while it is owed its state, and its
    /// planning has run out of [steps](openacre_worldpart::schedule::Settings::steps_per_pass), since it
    /// might otherwise never catch up. They also do while very many syncs are owed.
    pub fn is_catching_up(&self, client: ClientId) -> bool {
        let scheduler = self.streamer.scheduler();
        self.sessions.get(&client).is_some_and(|session| {
            session.notify_from.is_some()
                || session.status_scan.is_some()
                || session.syncs_owed >= MAX_SYNCS_OWED
                || (session.syncs_owed > 0 || session.is_changed)
                    && scheduler.is_behind(client)
                    // That may take long, and its acks must not time out unread.
                    && !scheduler.was_restarted(client)
        })
    }

    /// As [`Streamer::waits_for_memory`].
    pub fn waits_for_memory(&self) -> bool {
        self.streamer.waits_for_memory()
    }

    /// Takes in one message. Its answers come from [`Service::poll`].
    ///
    /// # Errors
    /// A fault to send to the client. The message has changed nothing.
    pub fn handle(
        &mut self,
        now: Duration,
        client: ClientId,
        message: ClientMessage,
    ) -> Result<(), Fault> {
        let session = self
            .sessions
            .get_mut(&client)
            .ok_or_else(|| Fault::fatal(ErrorCode::NoSuchClient, InputError::UnknownClient))?;
        match message {
            ClientMessage::Hello(_) => {
                return Err(Fault::new(ErrorCode::BadMessage, "hello was sent already"));
            }
            ClientMessage::Observer(it) => {
                session.observer_messages += 1;
                return self.place_observer(client, it);
            }
            ClientMessage::RemoveObserver(named) => {
                let unknown = || {
                    Fault::new(
                        ErrorCode::NoSuchObserver,
                        format!("there is no observer {:?}", named.id),
                    )
                };
                let (observer, estimate) =
                    session.observers.remove(&named.id).ok_or_else(unknown)?;
                let memory =
                    (session.memory).with(estimate, Default::default(), self.streamer.world());
                session.memory.replace(memory, &mut self.observer_bytes);
                session.subscribed.remove(&observer);
                if let Some(player) = &mut session.player {
                    player.asked.remove(&named.id);
                }
                self.streamer.remove_observer(observer)?;
            }
            ClientMessage::Ack(ack) => self.streamer.ack(client, ack.ticket)?,
            ClientMessage::Sync => {
                if session.syncs_owed == 0 {
                    self.syncing.push((client, now + SYNC_WAIT));
                }
                session.syncs_owed += 1;
            }
            ClientMessage::FindEntity(named)
                if (session.player.as_ref()).is_some_and(|it| !it.ticket.find_entities) =>
            {
                let (id, found) = (named.id, None);
                let fault = unauthorized("the ticket does not allow `find_entity`");
                let answers = [
                    ServerMessage::Error(fault),
                    ServerMessage::Entity(crate::EntityAnswer { id, found }),
                ];
                self.notices.extend(answers.map(|it| (client, it)));
            }
            ClientMessage::FindEntity(named) => {
                self.search.ask(client, self.streamer.world(), named.id)?;
            }
            ClientMessage::Layer(layer) => {
                self.streamer.set_layer(client, &layer.name, layer.state)?;
            }
            ClientMessage::Budget(budget) => {
                self.streamer.set_budget(client, budget.resident_bytes)?;
            }
            ClientMessage::Fail(failure) => {
                self.streamer.fail(client, failure.ticket)?;
                self.traffic.failed_loads += 1;
            }
            ClientMessage::Explain(_) if self.to_explain.iter().any(|it| it.0 == client) => {
                return Err(Fault::new(
                    ErrorCode::Busy,
                    "an earlier explain has not been answered yet",
                ));
            }
            ClientMessage::Explain(request) => self.to_explain.push((client, request)),
            ClientMessage::Edit(request) => return self.edit(now, client, request),
            ClientMessage::ListEdits(_) if session.player.is_some() => {
                return Err(unauthorized("a player may not list the world's edits"));
            }
            ClientMessage::ListEdits(request) => return self.list_edits(client, request),
            ClientMessage::Fetch(_) if !session.fetches => {
                let cause = "only a client whose bytes come inline, and whose hello has `fetches`, may fetch";
                return Err(Fault::new(ErrorCode::BadMessage, cause));
            }
            ClientMessage::Fetch(request) => return self.fetch(client, request),
            ClientMessage::Renew(_) => return Err(unauthorized("this session has no ticket")),
            ClientMessage::Pin(_) | ClientMessage::ReviewEdits | ClientMessage::Verdict(_)
                if !session.is_operator =>
            {
                return Err(unauthorized(
                    "only an operator may pin players or review edits",
                ));
            }
            ClientMessage::Pin(pin) => return self.pin(pin),
            ClientMessage::ReviewEdits => self.approvals.reviewer = Some(client),
            ClientMessage::Verdict(verdict) => return self.take_verdict(verdict),
        }
        mark_changed(client, session, &mut self.changed);
        Ok(())
    }

    fn fetch(&mut self, client: ClientId, request: Fetch) -> Result<(), Fault> {
        let signature = request.signature.map(|it| Signature::from_bytes(&it));
        let signature =
            (signature.transpose()).map_err(|it| Fault::new(ErrorCode::BadMessage, it))?;
        let base = (signature.map(stream::Base::Signed)).or(request.base.map(stream::Base::Held));
        self.streamer.fetch(client, request.hash, base);
        Ok(())
    }

    /// As [`Streamer::restart_ack_timeout`].
    pub fn restart_ack_timeout(&mut self, client: ClientId) {
        self.streamer.restart_ack_timeout(client);
    }

    /// Holds back a client's loads, say while its socket is full.
    pub fn set_paused(&mut self, client: ClientId, is_paused: bool) {
        self.streamer.set_paused(client, is_paused);
    }

    /// Plans, and gives `send` every message that is due. After a fatal fault, that session is closed.
    pub fn poll(&mut self, now: Duration, mut send: impl FnMut(ClientId, ServerMessage)) {
        self.notices
            .drain(..)
            .for_each(|(client, it)| send(client, it));
        self.approvals.refuse_overdue(now);
        self.poll_editor(&mut send);
        let (world, mut timed_out) = (self.streamer.world().clone(), Vec::new());
        let mut router = Router {
            world: &world,
            sessions: &mut self.sessions,
            changed: &mut self.changed,
            traffic: &mut self.traffic,
            timed_out: &mut timed_out,
        };
        self.streamer.poll(now, |client, decision, data| {
            send(client, router.route(client, decision, data));
        });
        for (client, hash, data) in self.streamer.fetched() {
            self.traffic.fetched_bytes += data.as_ref().map_or(0, |it| it.len() as u64);
            send(client, ServerMessage::Data(Data { hash, data }));
        }
        timed_out.into_iter().for_each(|it| self.end_session(it));
        self.has_unfinished_answers = false;
        self.notify(&mut send);
        for (client, request) in std::mem::take(&mut self.to_explain) {
            let answer = self.explain(Some(client), &request);
            send(
                client,
                answer.map_or_else(ServerMessage::Error, ServerMessage::Explained),
            );
        }
        while let Some((client, fault, answer)) = self.search.next_answer(&world) {
            if self.sessions.contains_key(&client) {
                fault
                    .into_iter()
                    .for_each(|fault| send(client, ServerMessage::Error(fault)));
                send(client, ServerMessage::Entity(answer));
            }
        }
        self.answer_syncs(now, send);
    }

    fn notify(&mut self, mut send: impl FnMut(ClientId, ServerMessage)) {
        let scheduler = self.streamer.scheduler();
        self.changed.retain(|&client| {
            let Some(session) = self.sessions.get_mut(&client) else {
                return false;
            };
            if !scheduler.is_behind(client) {
                session.notify(scheduler, |it| {
                    send(client, ServerMessage::ObserverState(it))
                });
            }
            session.is_changed || session.notify_from.is_some()
        });
        self.has_unfinished_answers |= !self.changed.is_empty();
    }

    fn answer_syncs(&mut self, now: Duration, mut send: impl FnMut(ClientId, ServerMessage)) {
        let scheduler = self.streamer.scheduler();
        self.syncing.retain(|&(client, deadline)| {
            let Some(session) = self.sessions.get_mut(&client) else {
                return false;
            };
            // The states of its observers come first, as they do within one pass.
            if scheduler.is_behind(client) || session.notify_from.is_some() {
                self.has_unfinished_answers = true;
                return true;
            }
            let scan = session.status_scan.get_or_insert_default();
            let Some(status) = scheduler.status_in_steps(client, scan) else {
                self.has_unfinished_answers = true;
                return true;
            };
            session.status_scan = None;
            let waits = status.is_reading && now < deadline;
            if !waits {
                for _ in 0..std::mem::take(&mut session.syncs_owed) {
                    send(client, messages::status(status));
                }
            }
            waits
        });
    }

    /// When to poll again if neither a message nor the waker comes first.
    pub fn next_wake(&self) -> Option<Duration> {
        let syncs = self.syncing.iter().map(|&(_, deadline)| deadline);
        syncs
            .chain(self.streamer.next_wake())
            .chain(self.approvals.next_deadline())
            .chain(self.notices.first().map(|_| Duration::ZERO))
            .chain(self.search.has_work_for_caller().then_some(Duration::ZERO))
            .chain(self.has_unfinished_answers.then_some(Duration::ZERO))
            .chain(self.has_editor_events().then_some(Duration::ZERO))
            .min()
    }

    /// Sums over all sessions.
    pub fn totals(&self) -> Totals {
        self.streamer.scheduler().totals()
    }

    /// As in [`Totals`], at once.
    pub fn old_revisions(&self) -> usize {
        self.streamer.scheduler().old_revisions()
    }

    /// As [`Streamer::damaged_parts`].
    pub fn damaged_parts(&self) -> usize {
        self.streamer.damaged_parts()
    }

    /// Counts since it started.
    pub fn traffic(&self) -> Traffic {
        self.traffic
    }
}

fn limits_of(hello: &Hello) -> Result<Limits, Fault> {
    if hello.loads_in_flight == Some(0) || hello.loads_per_tick == Some(0) {
        return Err(Fault::fatal(
            ErrorCode::InvalidValue,
            "loads_in_flight and loads_per_tick must be 1 or more; leave them out for no limit",
        ));
    }
    let mut limits = Limits::default();
    limits.resident_bytes = hello.resident_bytes;
    limits.loads_in_flight = hello.loads_in_flight;
    limits.bytes_in_flight = hello.bytes_in_flight;
    limits.loads_per_tick = hello.loads_per_tick;
    limits.bytes_per_tick = hello.bytes_per_tick;
    Ok(limits)
}

impl std::fmt::Debug for Service {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Service").field(&self.streamer).finish()
    }
}
