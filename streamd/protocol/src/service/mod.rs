//! Answers clients' messages from a world. The daemon and the in-process client both run one.

mod entity_search;
mod wording;

use std::{io, sync::Arc, time::Duration};

use openacre_worldpart::{
    World,
    schedule::{ClientId, InputError, Limits, ObserverId, Totals},
    stream::{self, Streamer},
};
use rustc_hash::FxHashMap;

use crate::{ClientMessage, Delivery, Fault, Hello, Observer, ServerMessage, VERSION, Welcome};
use entity_search::EntitySearch;

/// How long a sync waits for reads under way, so that it usually follows the loads that they allow.
const SYNC_PATIENCE: Duration = Duration::from_millis(100);
const MAX_SEARCHES_PER_CLIENT: u32 = 1024;

/// The daemon's logic, with no socket and no clock.
pub struct Service {
    streamer: Streamer,
    search: EntitySearch,
    per_client: Limits,
    sessions: FxHashMap<ClientId, Session>,
    /// Clients that are owed a `synced`, and when to stop waiting for reads.
    syncing: Vec<(ClientId, Duration)>,
}

#[derive(Default)]
struct Session {
    // Clients choose these keys, so the map keeps the standard, seeded hasher.
    observers: std::collections::HashMap<String, ObserverId>,
    syncs_owed: u64,
    searches: u32,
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
        let search =
            EntitySearch::start(world.clone(), (settings.threads > 0).then(|| waker.clone()))?;
        let streamer = Streamer::new(world, settings, move || waker())?;
        Ok(Self {
            streamer,
            search,
            per_client,
            sessions: FxHashMap::default(),
            syncing: Vec::new(),
        })
    }

    /// Starts a session with a client in another process. The caller has checked its token.
    pub fn open(&mut self, hello: &Hello) -> Result<(ClientId, Welcome), Fault> {
        if hello.delivery == Delivery::Inline {
            return self.open_with(hello, stream::Delivery::Copied, None);
        }
        let folder = self
            .streamer
            .world()
            .storage()
            .folder()
            .and_then(|folder| std::path::absolute(folder).ok());
        match folder.and_then(|folder| folder.into_os_string().into_string().ok()) {
            Some(folder) => self.open_with(hello, stream::Delivery::Located, Some(folder)),
            // There is nowhere to point to, so the bytes come inline all the same.
            None => self.open_with(hello, stream::Delivery::Copied, None),
        }
    }

    /// Starts a session with a client in this process. Mapped bytes come in `data`, with no copy.
    pub fn open_in_process(&mut self, hello: &Hello) -> Result<(ClientId, Welcome), Fault> {
        let can_map = hello.delivery == Delivery::Mapped && self.streamer.world().can_map();
        self.open_with(
            hello,
            if can_map {
                stream::Delivery::Mapped
            } else {
                stream::Delivery::Copied
            },
            None,
        )
    }

    fn open_with(
        &mut self,
        hello: &Hello,
        delivery: stream::Delivery,
        folder: Option<String>,
    ) -> Result<(ClientId, Welcome), Fault> {
        if hello.version != VERSION {
            return Err(Fault::fatal(format!(
                "protocol version {} is not supported; this daemon speaks {VERSION}",
                hello.version
            )));
        }
        let limits = limits_of(hello)?.tightest(self.per_client);
        let id = self.streamer.add_client(&limits, delivery);
        self.sessions.insert(id, Session::default());
        let world = self.streamer.world();
        let welcome = Welcome {
            version: VERSION,
            world: world.hash(),
            folder,
            grids: world.grids().to_vec(),
            cells: world.cell_count(),
            bounds: world.bounds(),
            resident_bytes: limits.resident_bytes,
        };
        Ok((id, welcome))
    }

    /// Ends a session, and frees all that it held or owed.
    pub fn close(&mut self, client: ClientId) {
        self.sessions.remove(&client);
        self.streamer.remove_client(client);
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
            .ok_or_else(|| Fault::fatal(InputError::UnknownClient))?;
        match message {
            ClientMessage::Hello(_) => return Err(Fault::new("hello was sent already")),
            ClientMessage::Observer(Observer { id, position }) => {
                match session.observers.get(&id) {
                    Some(&observer) => self
                        .streamer
                        .move_observer(observer, position)
                        .map_err(Fault::new)?,
                    None if id.len() > Observer::MAX_ID_BYTES => {
                        return Err(Fault::new(format!(
                            "an observer's id may be at most {} bytes",
                            Observer::MAX_ID_BYTES
                        )));
                    }
                    None => {
                        let observer = self
                            .streamer
                            .add_observer(client, position)
                            .map_err(Fault::new)?;
                        session.observers.insert(id, observer);
                    }
                }
            }
            ClientMessage::RemoveObserver(named) => {
                let unknown = || Fault::new(format!("there is no observer {:?}", named.id));
                let observer = session.observers.remove(&named.id).ok_or_else(unknown)?;
                self.streamer
                    .remove_observer(observer)
                    .map_err(Fault::new)?;
            }
            ClientMessage::Ack(ack) => self.streamer.ack(client, ack.ticket).map_err(Fault::new)?,
            ClientMessage::Sync => {
                if session.syncs_owed == 0 {
                    self.syncing.push((client, now + SYNC_PATIENCE));
                }
                session.syncs_owed += 1;
            }
            ClientMessage::FindEntity(named) => {
                if session.searches >= MAX_SEARCHES_PER_CLIENT || named.id.len() > 4096 {
                    return Err(Fault::new(
                        "at most 1024 searches may be under way, for ids of at most 4096 bytes",
                    ));
                }
                session.searches += 1;
                self.search.ask(client, named.id);
            }
        }
        Ok(())
    }

    /// Holds back a client's loads, say while its socket is full.
    pub fn set_paused(&mut self, client: ClientId, is_paused: bool) {
        self.streamer.set_paused(client, is_paused);
    }

    /// Plans, and gives `send` every message that is due. After a fatal fault, that session is closed.
    pub fn poll(&mut self, now: Duration, mut send: impl FnMut(ClientId, ServerMessage)) {
        let world = self.streamer.world().clone();
        self.streamer.poll(now, |client, decision, data| {
            let message = wording::decision(&world, decision, data);
            if matches!(message, ServerMessage::Error(Fault { fatal: true, .. })) {
                self.sessions.remove(&client);
            }
            send(client, message);
        });
        while let Some((client, fault, answer)) = self.search.next_answer() {
            if let Some(session) = self.sessions.get_mut(&client) {
                session.searches -= 1;
                fault
                    .into_iter()
                    .for_each(|fault| send(client, ServerMessage::Error(fault)));
                send(client, ServerMessage::Entity(answer));
            }
        }
        self.syncing.retain(|&(client, deadline)| {
            let (Some(session), Some(status)) = (
                self.sessions.get_mut(&client),
                self.streamer.scheduler().status(client),
            ) else {
                return false;
            };
            let waits = status.is_reading && now < deadline;
            if !waits {
                for _ in 0..std::mem::take(&mut session.syncs_owed) {
                    send(client, wording::status(status));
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
            .chain(self.search.has_work_for_caller().then_some(Duration::ZERO))
            .min()
    }

    /// Sums over all sessions.
    pub fn totals(&self) -> Totals {
        self.streamer.scheduler().totals()
    }
}

fn limits_of(hello: &Hello) -> Result<Limits, Fault> {
    if hello.loads_in_flight == Some(0) || hello.loads_per_tick == Some(0) {
        return Err(Fault::fatal(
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
