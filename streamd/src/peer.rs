//! One connection: its handshake, its turn at being read and written, and how it ends.

use std::{
    io,
    time::{Duration, Instant, SystemTime},
};

use openacre_protocol::{
    ClientMessage, Connection, DecodeError, Decoder, ErrorCode, Fault, Form, Hello, ServerMessage,
    Service, Socket,
};
use openacre_worldpart::schedule::ClientId;

use crate::{Settings, history::Stopwatch, http::SocketBuffers, pace::Pace, settings::Role};

pub(crate) type Decoded = Result<Option<ClientMessage>, DecodeError>;

/// Before its hello, a peer gets no large buffer.
const MAX_HELLO_BYTES: usize = 64 << 10;
/// A longer message is decoded on another thread.
const MAX_SMALL_MESSAGE_BYTES: usize = 64 << 10;
/// One peer delays the others by at most this much reading, and writing, in a pass.
const TIME_PER_TURN: Duration = Duration::from_micros(500);
const READS_PER_TURN: usize = 4;
const WRITTEN_PER_TURN: usize = 256 << 10;
/// Reading the clock costs about as much as an ack.
const MESSAGES_PER_CLOCK_CHECK: usize = 16;
/// With this much unwritten, a peer gets no more loads.
const PAUSE_BACKLOG: usize = 1 << 20;
/// With this much, its messages wait as well, so their answers cannot pile up.
const STOP_READING_BACKLOG: usize = 4 << 20;
/// What the buffers of an idle connection keep. The limit on connections bounds that.
const RESTING_BYTES: usize = 40 << 10;
/// Of what a client has written.
const MAX_LOGGED_BYTES: usize = 1024;

/// What a peer's messages act on.
pub(crate) struct Context<'a> {
    pub(crate) now: Duration,
    pub(crate) service: &'a mut Service,
    pub(crate) settings: &'a Settings,
    /// The limit on clients, if it has been reached.
    pub(crate) full_at: Option<usize>,
}

#[derive(PartialEq)]
enum Input {
    /// There may be more to read. mio says so only once, so it is remembered.
    Readable,
    Drained,
    /// Its next message is large, and waits for the thread that decodes those.
    Parsing,
    /// It has said all that it will. It stays until it has been answered.
    Ended,
}

pub(crate) struct Peer {
    connection: Connection,
    socket_buffers: SocketBuffers,
    pub(crate) client: Option<ClientId>,
    input: Input,
    /// Its end has been read, though messages before that may still wait.
    has_hung_up: bool,
    /// Its turn ended before the read that most likely finds nothing, so that its answers go out sooner.
    owes_read: bool,
    /// Its socket would take more than its turn allowed.
    is_writable: bool,
    /// It came with a ticket, and so is told of no folder.
    is_player: bool,
    pace: Option<Pace>,
    /// Its socket would take more than its rate allowed.
    is_paced: bool,
    /// It is closed after the next flush.
    pub(crate) is_closing: bool,
    /// It is in the server's list of peers to visit.
    pub(crate) is_listed: bool,
    /// Its part of the total of all buffers.
    pub(crate) counted_bytes: usize,
    pub(crate) stopwatch: Stopwatch,
    accepted: Duration,
    /// Since when it has had a backlog, and taken none of it.
    stalled: Option<Duration>,
}

impl Peer {
    pub(crate) fn new(
        socket: Box<dyn Socket>,
        socket_buffers: SocketBuffers,
        now: Duration,
    ) -> Self {
        let mut connection = Connection::accepted(socket);
        connection.decoder().limit_frames(Some(MAX_HELLO_BYTES));
        Self {
            connection,
            socket_buffers,
            client: None,
            input: Input::Readable,
            has_hung_up: false,
            owes_read: false,
            is_writable: false,
            is_player: false,
            pace: None,
            is_paced: false,
            is_closing: false,
            is_listed: false,
            counted_bytes: 0,
            stopwatch: Stopwatch::default(),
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
            if fault.fatal || fault.cell.is_some() {
                tracing::warn!(client, "{}", fault.message.escape_debug())
            } else {
                tracing::debug!(client, "{}", fault.message.escape_debug())
            }
        }
        self.stopwatch.start(message);
        match self.is_player.then(|| message.without_paths()).flatten() {
            Some(shown) if shown != *message => {
                tracing::info!(?message, "a player is told less than this");
                self.connection.queue(&shown);
            }
            _ => self.connection.queue(message),
        }
    }

    /// Tells it why it is about to be dropped, which is no cause for a warning.
    pub(crate) fn send_final_error(&mut self, code: ErrorCode, reason: &str) {
        (self.connection).queue(&ServerMessage::Error(Fault::fatal(code, reason)));
        _ = self.connection.flush(STOP_READING_BACKLOG);
    }

    pub(crate) fn note_readable(&mut self) {
        if self.input == Input::Drained {
            self.input = Input::Readable;
        }
    }

    fn can_be_read(&self) -> bool {
        self.input == Input::Readable
            && !self.is_closing
            && self.connection.backlog() < STOP_READING_BACKLOG
    }

    pub(crate) fn wants_a_turn(&self) -> bool {
        self.can_be_read() || self.is_writable
    }

    /// Reads and handles messages, up to a fair share. Returns true if it has come to a large one, which
    /// the caller is to have decoded.
    pub(crate) fn take_turn(&mut self, context: &mut Context<'_>, scratch: &mut [u8]) -> bool {
        let is_catching_up = |client| context.service.is_catching_up(client);
        if !self.can_be_read() || self.client.is_some_and(is_catching_up) {
            return false;
        }
        let (start, mut messages, mut reads) = (Instant::now(), 0, 0);
        while self.can_be_read() && reads < READS_PER_TURN {
            let length = self.connection.decoder().next_length();
            if self.client.is_some() && length.is_some_and(|it| it > MAX_SMALL_MESSAGE_BYTES) {
                self.input = Input::Parsing;
                return true;
            }
            match self.connection.decoder().decode() {
                Ok(None) if reads == 1 && messages > 0 => {
                    self.owes_read = true;
                    break;
                }
                Ok(None) => {
                    reads += 1;
                    self.receive(scratch);
                    // A WebSocket's read can take long, and the message that it brings is handled at once.
                    messages += MESSAGES_PER_CLOCK_CHECK * usize::from(reads > 1);
                }
                decoded => {
                    self.take_message(decoded, context);
                    messages += 1 + length.unwrap_or(0) / 256;
                }
            }
            if messages >= MESSAGES_PER_CLOCK_CHECK {
                if start.elapsed() >= TIME_PER_TURN {
                    break;
                }
                messages = 0;
            }
        }
        false
    }

    /// Call it after the flush. Whatever it brings is handled in the next turn.
    pub(crate) fn finish_turn(&mut self, scratch: &mut [u8]) {
        if std::mem::take(&mut self.owes_read) && self.can_be_read() && !self.has_hung_up {
            self.receive(scratch);
        }
    }

    fn receive(&mut self, scratch: &mut [u8]) {
        if self.has_hung_up {
            self.input = Input::Ended;
            return;
        }
        match self.connection.receive(scratch) {
            Ok(true) => {}
            Ok(false) => self.input = Input::Drained,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.has_hung_up = true;
                self.connection.decoder().finish();
            }
            Err(_) => self.is_closing = true,
        }
    }

    pub(crate) fn lend_decoder(&mut self) -> Decoder {
        let decoder = self.connection.decoder();
        std::mem::replace(decoder, Decoder::new(decoder.form().unwrap_or(Form::Json)))
    }

    pub(crate) fn return_decoder(
        &mut self,
        decoder: Decoder,
        decoded: Decoded,
        context: &mut Context<'_>,
    ) {
        (*self.connection.decoder(), self.input) = (decoder, Input::Readable);
        if !self.is_closing {
            self.take_message(decoded, context);
        }
    }

    fn take_message(&mut self, decoded: Decoded, context: &mut Context<'_>) {
        let handled = match (decoded, self.client) {
            (Ok(None), _) => Ok(()),
            (Ok(Some(message)), Some(client)) => self.handle(client, message, context),
            (Ok(Some(ClientMessage::Hello(hello))), None) => self.handle_hello(&hello, context),
            (Ok(Some(_)), None) => Err(Fault::fatal(
                ErrorCode::BadMessage,
                "the first message must be hello",
            )),
            (Err(error @ DecodeError::BrokenFrame(_)), _) | (Err(error), None) => {
                Err(Fault::fatal((&error).into(), error))
            }
            (Err(error), Some(_)) => Err(Fault::new((&error).into(), error)),
        };
        if let Err(fault) = handled {
            self.send(&ServerMessage::Error(fault));
        }
    }

    fn handle(
        &mut self,
        client: ClientId,
        message: ClientMessage,
        context: &mut Context<'_>,
    ) -> Result<(), Fault> {
        self.stopwatch.stop(&message);
        if let ClientMessage::Fail(failure) = &message {
            let reason = failure.reason.as_deref().unwrap_or("no reason");
            let reason = &reason[..reason.floor_char_boundary(MAX_LOGGED_BYTES)];
            tracing::info!(
                client = client.number(),
                "a load failed: {}",
                reason.escape_debug()
            );
        }
        match (message, &context.settings.ticket_key) {
            (ClientMessage::Renew(renew), Some(key)) => {
                let ticket = key.verify(&renew.token, unix_time())?;
                context.service.renew_ticket(client, ticket)
            }
            (message, _) => context.service.handle(context.now, client, message),
        }
    }

    fn handle_hello(&mut self, hello: &Hello, context: &mut Context<'_>) -> Result<(), Fault> {
        let Context {
            service, settings, ..
        } = context;
        let role = settings.role(hello.token.as_deref());
        let ticket = match (role, &settings.ticket_key, &hello.token) {
            (Some(_), ..) => None,
            (None, Some(key), Some(token)) if token.contains('.') => {
                let verified = key.verify(token, unix_time());
                Some(verified.map_err(|it| Fault::fatal(it.code, it))?)
            }
            _ => {
                let cause = "the token is missing or wrong";
                return Err(Fault::fatal(ErrorCode::Unauthorized, cause));
            }
        };
        if let Some(most) = context.full_at {
            return Err(Fault::fatal(
                ErrorCode::LimitReached,
                format!("the daemon has its limit of {most} connections"),
            ));
        }
        let rate = ticket.as_ref().and_then(|it| it.bytes_per_second);
        let has_ops = ticket.as_ref().is_none_or(|it| !it.ops.is_empty());
        let ((client, mut welcome), interval) = match ticket {
            Some(ticket) => (
                service.open_for_player(hello, ticket)?,
                settings.any_edit_interval(),
            ),
            None => (
                service.open(hello)?,
                settings.edit_interval(hello.edit_token.as_deref()),
            ),
        };
        if role == Some(Role::Operator) {
            service.grant_operator(client);
        }
        welcome.may_edit = interval.is_some_and(|it| service.grant_edits(client, it)) && has_ops;
        (self.is_player, self.pace) = (
            role.is_none(),
            settings.pace([hello.bytes_per_second, rate]),
        );
        let name = service.ticket(client).map(|it| &it.player);
        let (name, delivery) = (name.or(hello.name.as_ref()), hello.delivery);
        tracing::info!(client = client.number(), ?name, ?delivery, "connected");
        self.client = Some(client);
        self.connection.decoder().limit_frames(None);
        self.send(&ServerMessage::Welcome(welcome));
        Ok(())
    }

    pub(crate) fn flush(&mut self, now: Duration, service: &mut Service) {
        let most = if self.is_closing {
            STOP_READING_BACKLOG
        } else {
            WRITTEN_PER_TURN
        };
        let pace = self.pace.as_mut().filter(|_| !self.is_closing);
        let allowed = pace.map_or(most, |it| it.allowance(now).min(most));
        let written = self.connection.flush(allowed);
        let backlog = self.connection.backlog();
        self.is_closing |= written.is_err() || self.is_done(service);
        let written = written.unwrap_or(0);
        self.is_writable = backlog > 0 && written >= most;
        self.is_paced = backlog > 0 && written >= allowed && !self.is_writable;
        self.stalled = match written {
            _ if backlog == 0 => None,
            0 if !self.is_paced => self.stalled.or(Some(now)),
            _ => Some(now),
        };
        let mut pause_backlog = PAUSE_BACKLOG;
        if let Some(pace) = &mut self.pace {
            pace.charge(written);
            pause_backlog = (pace.bytes_per_second / 4).min(PAUSE_BACKLOG as u64) as usize;
        }
        if let Some(client) = self.client {
            service.set_paused(client, backlog >= pause_backlog);
            // It cannot ack what its rate holds back.
            if self.is_paced && written > 0 {
                service.restart_ack_timeout(client);
            }
        }
    }

    /// When to write again, if only its rate holds it back.
    pub(crate) fn paced_until(&self) -> Option<Duration> {
        Some(self.pace.as_ref().filter(|_| self.is_paced)?.due())
    }

    /// It has closed its half of the connection, and has had all its answers.
    fn is_done(&self, service: &Service) -> bool {
        self.input == Input::Ended
            && self.connection.backlog() == 0
            && self.client.is_none_or(|it| !service.owes_answers(it))
    }

    /// The memory of its buffers, beyond what any connection has.
    pub(crate) fn buffer_bytes(&self) -> usize {
        (self.connection.buffer_bytes() + self.socket_buffers.bytes()).saturating_sub(RESTING_BYTES)
    }

    /// Starts closing it if it never said hello, its ticket has expired, or it has stopped reading.
    pub(crate) fn check_timeouts(&mut self, now: Duration, settings: &Settings, service: &Service) {
        let schedule = &settings.stream.schedule;
        let holds_up_others = service.waits_for_memory() && self.connection.holds_shared_data();
        let timeout = if holds_up_others {
            schedule.stall_timeout()
        } else {
            schedule.ack_timeout
        };
        let has_stalled = |(since, timeout)| now - since >= timeout;
        if self.client.is_none() && now - self.accepted >= settings.hello_timeout {
            self.send(&ServerMessage::Error(Fault::fatal(
                ErrorCode::TimedOut,
                "no hello came in time",
            )));
        } else if let Some(ticket) = self.client.and_then(|it| service.ticket(it))
            && let Err(fault) = ticket.validate(unix_time())
        {
            self.send(&ServerMessage::Error(Fault::fatal(fault.code, fault)));
        } else if self.stalled.zip(timeout).is_some_and(has_stalled) {
            self.send(&ServerMessage::Error(Fault::fatal(
                ErrorCode::TimedOut,
                "the client has stopped reading",
            )));
        }
        self.is_closing |= self.is_done(service);
    }
}

fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |it| it.as_secs())
}
