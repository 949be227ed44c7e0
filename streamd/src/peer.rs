//! One connection: its handshake, its turn at being read, and what happens when it stops reading.

use std::time::Duration;

use openacre_protocol::{
    ClientMessage, Connection, DecodeError, Fault, ServerMessage, Service, Socket,
};
use openacre_worldpart::schedule::ClientId;

use crate::{Settings, history::Stopwatch};

/// Before its hello, a peer gets no large buffer.
const MAX_HELLO_BYTES: usize = 64 << 10;
/// A flood from one peer delays the others by at most this many messages, or reads, a pass.
const MESSAGES_PER_TURN: usize = 1024;
const READS_PER_TURN: usize = 4;
/// With this much unwritten, a peer gets no more loads.
const PAUSE_BACKLOG: usize = 1 << 20;
/// With this much, its messages wait as well, so their answers cannot pile up.
const DEAF_BACKLOG: usize = 4 << 20;

pub(crate) struct Peer {
    connection: Connection,
    pub(crate) client: Option<ClientId>,
    /// There may be more to read. mio says so only once, so it is remembered.
    pub(crate) is_readable: bool,
    /// It is closed after the next flush.
    pub(crate) is_closing: bool,
    /// It is in the server's list of peers to visit.
    pub(crate) is_listed: bool,
    pub(crate) stopwatch: Stopwatch,
    refusal: Option<Fault>,
    accepted: Duration,
    /// Since when it has had a backlog, and taken none of it.
    stalled: Option<Duration>,
}

impl Peer {
    pub(crate) fn new(socket: Box<dyn Socket>, now: Duration) -> Self {
        let mut connection = Connection::accepted(socket);
        connection.decoder().limit_frames(Some(MAX_HELLO_BYTES));
        Self {
            connection,
            client: None,
            is_readable: true,
            is_closing: false,
            is_listed: false,
            stopwatch: Stopwatch::default(),
            refusal: None,
            accepted: now,
            stalled: None,
        }
    }

    pub(crate) fn send(&mut self, message: &ServerMessage) {
        if self.is_closing {
            return;
        }
        if let ServerMessage::Error(fault) = message {
            self.is_closing = fault.fatal;
            let client = self.client.map(ClientId::number);
            match fault.fatal || fault.cell.is_some() {
                true => tracing::warn!(client, "{}", fault.message.escape_debug()),
                false => tracing::debug!(client, "{}", fault.message.escape_debug()),
            }
        }
        self.stopwatch.start(message);
        self.connection.queue(message);
    }

    /// Refuses its first message, once that has shown which form to refuse it in.
    pub(crate) fn turn_away(&mut self, reason: String) {
        self.refusal = Some(Fault::fatal(reason));
    }

    /// Tells it that the daemon is stopping, which is no cause for a warning.
    pub(crate) fn say_goodbye(&mut self) {
        self.connection.queue(&ServerMessage::Error(Fault::fatal(
            "the daemon is stopping",
        )));
    }

    pub(crate) fn wants_a_turn(&self) -> bool {
        self.is_readable && !self.is_closing && self.connection.backlog() < DEAF_BACKLOG
    }

    /// Reads and handles messages, up to a fair share.
    pub(crate) fn take_turn(
        &mut self,
        now: Duration,
        service: &mut Service,
        settings: &Settings,
        scratch: &mut [u8],
    ) {
        let (mut messages, mut reads) = (0, 0);
        while self.wants_a_turn() && messages < MESSAGES_PER_TURN && reads < READS_PER_TURN {
            let handled = match self.connection.decoder().decode() {
                Ok(Some(message)) => self.handle(now, message, service, settings),
                Ok(None) => {
                    reads += 1;
                    match self.connection.receive(scratch) {
                        Ok(has_arrived) => self.is_readable = has_arrived,
                        Err(_) => self.is_closing = true,
                    }
                    continue;
                }
                Err(error)
                    if self.client.is_none() || matches!(error, DecodeError::BrokenFrame(_)) =>
                {
                    Err(Fault::fatal(error))
                }
                Err(error) => Err(Fault::new(error)),
            };
            messages += 1;
            if let Err(fault) = handled {
                self.send(&ServerMessage::Error(fault));
            }
        }
    }

    fn handle(
        &mut self,
        now: Duration,
        message: ClientMessage,
        service: &mut Service,
        settings: &Settings,
    ) -> Result<(), Fault> {
        self.refusal.take().map_or(Ok(()), Err)?;
        match (self.client, message) {
            (Some(client), message) => {
                self.stopwatch.stop(&message);
                if let ClientMessage::Fail(failure) = &message {
                    let reason =
                        Fault::new(failure.reason.as_deref().unwrap_or("no reason")).message;
                    tracing::info!(
                        client = client.number(),
                        "a load failed: {}",
                        reason.escape_debug()
                    );
                }
                service.handle(now, client, message)
            }
            (None, ClientMessage::Hello(hello)) => {
                if !settings.admits(hello.token.as_deref()) {
                    return Err(Fault::fatal("the token is missing or wrong"));
                }
                let (client, mut welcome) = service.open(&hello)?;
                let interval = settings.edit_interval(hello.edit_token.as_deref());
                welcome.may_edit = interval.is_some_and(|it| service.grant_edits(client, it));
                let (name, delivery) = (&hello.name, hello.delivery);
                tracing::info!(client = client.number(), ?name, ?delivery, "connected");
                self.client = Some(client);
                self.connection.decoder().limit_frames(None);
                self.send(&ServerMessage::Welcome(welcome));
                Ok(())
            }
            (None, _) => Err(Fault::fatal("the first message must be hello")),
        }
    }

    pub(crate) fn flush(&mut self, now: Duration, service: &mut Service) {
        let written = self.connection.flush();
        self.is_closing |= written.is_err();
        let backlog = self.connection.backlog();
        self.stalled = match written {
            _ if backlog == 0 => None,
            Ok(0) => self.stalled.or(Some(now)),
            _ => Some(now),
        };
        if let Some(client) = self.client {
            service.set_paused(client, backlog >= PAUSE_BACKLOG);
        }
    }

    /// Starts closing it if it never said hello, or has stopped reading.
    pub(crate) fn check_timeouts(&mut self, now: Duration, settings: &Settings) {
        let patience = settings.stream.schedule.ack_timeout;
        if self.client.is_none() && now - self.accepted >= settings.hello_timeout {
            self.send(&ServerMessage::Error(Fault::fatal("no hello came in time")));
        } else if self
            .stalled
            .zip(patience)
            .is_some_and(|(since, patience)| now - since >= patience)
        {
            self.send(&ServerMessage::Error(Fault::fatal(
                "the client has stopped reading",
            )));
        }
    }
}
