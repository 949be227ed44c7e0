//! A thread that keeps a session with a daemon going, and does all that could block: connecting,
//! reading and writing, mapping, and paging in.

mod cache;
mod downloads;
mod inbox;
mod installed;
mod sources;

use std::{
    io,
    net::ToSocketAddrs,
    thread,
    time::{Duration, Instant},
};

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, unbounded};
use mio::{Events, Interest, Poll, Token, Waker};
use openacre_protocol::{
    Address, Asset, ClientMessage, Connection, DecodeError, ErrorCode, Form, Load, ServerMessage,
    Socket, Welcome,
};
use openacre_worldpart::{Blob, ContentHash, Extent, FolderStorage, Storage, World, WorldError};

use self::{inbox::Inbox, sources::Sources};
use super::{Batch, Incoming, Link, fetch_data};
use crate::{Delivery, Settings};

const SOCKET: Token = Token(0);
const WAKER: Token = Token(1);
const FIRST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_RETRY: Duration = Duration::from_secs(1);

pub(crate) fn start(
    address: Address,
    settings: &Settings,
    to_client: Sender<Incoming>,
) -> io::Result<Box<dyn Link>> {
    let poll = Poll::new()?;
    let waker = Waker::new(poll.registry(), WAKER)?;
    let (batches, outgoing) = unbounded();
    let worker = Worker {
        address,
        settings: settings.clone(),
        sources: Sources::open(settings)?,
        poll,
        outgoing,
        to_client,
        sessions: 0,
    };
    thread::Builder::new()
        .name("openacre-client".into())
        .spawn(|| worker.run())?;
    Ok(Box::new(Remote { batches, waker }))
}

struct Remote {
    /// `None` ends the thread.
    batches: Sender<Option<Batch>>,
    waker: Waker,
}

impl Remote {
    fn pass(&self, batch: Option<Batch>) {
        _ = self.batches.send(batch);
        _ = self.waker.wake();
    }
}

impl Link for Remote {
    fn send(&mut self, batch: Batch) {
        self.pass(Some(batch));
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.pass(None);
    }
}

/// Why a session ended.
enum End {
    ClientDropped,
    /// The daemon's files cannot be read from here.
    NeedsInline(String),
    Lost(ErrorCode, String),
}

impl From<io::Error> for End {
    fn from(error: io::Error) -> Self {
        Self::Lost(ErrorCode::Disconnected, error.to_string())
    }
}

struct Worker {
    address: Address,
    settings: Settings,
    sources: Sources,
    poll: Poll,
    outgoing: Receiver<Option<Batch>>,
    to_client: Sender<Incoming>,
    sessions: u64,
}

struct Session {
    connection: Connection,
    is_welcomed: bool,
    /// Where the daemon says that the files are, and its world's hash.
    folder: Option<(FolderStorage, ContentHash)>,
    /// Unless there is such a folder.
    inbox: Option<Inbox>,
    /// Since when an answer has been due and nothing has come.
    silent_since: Option<Instant>,
    answers_due: u32,
}

impl Session {
    fn awaits_answer(&self) -> bool {
        self.answers_due > 0 || self.inbox.as_ref().is_some_and(Inbox::awaits_bytes)
    }
}

impl Worker {
    fn run(mut self) {
        let (mut retry, mut last_reason, mut is_inline) = (FIRST_RETRY, None, false);
        loop {
            let (sessions, began) = (self.sessions, Instant::now());
            let Err(end) = self.run_session(
                std::mem::take(&mut is_inline) || self.settings.delivery == Delivery::Inline,
            );
            let had_session = self.sessions != sessions;
            let (code, reason) = match end {
                End::ClientDropped => return,
                End::NeedsInline(reason) => {
                    is_inline = true;
                    (ErrorCode::Io, had_session.then_some(reason))
                }
                End::Lost(code, reason) => (code, Some(reason)),
            };
            // A daemon that stays away is reported once, not at every try.
            if let Some(reason) =
                reason.filter(|reason| had_session || last_reason.as_ref() != Some(reason))
            {
                _ = self
                    .to_client
                    .send(Incoming::Lost(code, format!("{}: {reason}", self.address)));
                last_reason = Some(reason);
            }
            if had_session && began.elapsed() > LONGEST_RETRY {
                retry = FIRST_RETRY;
            }
            if !is_inline && !self.sleep(retry) {
                return;
            }
            retry = LONGEST_RETRY.min(retry * 2);
        }
    }

    /// Returns false if the client is dropped meanwhile.
    fn sleep(&mut self, time: Duration) -> bool {
        let deadline = Instant::now() + time;
        loop {
            match self.outgoing.recv_deadline(deadline) {
                Ok(Some(batch)) => self.note_ticket(&batch),
                other => return other.is_err_and(|error| error == RecvTimeoutError::Timeout),
            }
        }
    }

    /// The next session starts with the newest ticket.
    fn note_ticket(&mut self, batch: &Batch) {
        if let [ClientMessage::Renew(renew)] = &batch.messages[..] {
            self.settings.token = Some(renew.token.clone());
        }
    }

    fn run_session(&mut self, is_inline: bool) -> Result<std::convert::Infallible, End> {
        let mut socket = dial(&self.address, self.settings.silence_timeout)?;
        self.poll.registry().register(
            &mut socket,
            SOCKET,
            Interest::READABLE | Interest::WRITABLE,
        )?;
        let mut connection = Connection::connected(socket, Form::Binary);
        let mut hello = self.settings.hello(is_inline);
        (hello.fetches, hello.bytes_per_second) = (true, self.settings.bytes_per_second);
        connection.queue(&ClientMessage::Hello(hello));
        let silent_since = Some(Instant::now());
        let mut session = Session {
            connection,
            is_welcomed: false,
            folder: None,
            inbox: None,
            silent_since,
            answers_due: 1,
        };
        let (mut events, mut scratch) = (Events::with_capacity(4), vec![0; 256 << 10]);
        loop {
            self.queue_outgoing(&mut session)?;
            let flushed = session.connection.flush(usize::MAX);
            // The daemon's final error says more than a failed write does, so it is read first.
            if session.connection.receive(&mut scratch)? {
                self.deliver(&mut session)?;
                session.silent_since = session.awaits_answer().then(Instant::now);
                continue;
            }
            flushed?;
            let timeout = session.silent_since.map(|since| {
                self.settings
                    .silence_timeout
                    .saturating_sub(since.elapsed())
            });
            if timeout == Some(Duration::ZERO) {
                return Err(End::Lost(
                    ErrorCode::TimedOut,
                    "the daemon does not answer".into(),
                ));
            }
            match self.poll.poll(&mut events, timeout) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => {
                    return Err(error.into());
                }
                _ => {}
            }
        }
    }

    fn queue_outgoing(&mut self, session: &mut Session) -> Result<(), End> {
        loop {
            let batch = match self.outgoing.try_recv() {
                Ok(Some(batch)) => batch,
                Err(TryRecvError::Empty) => return Ok(()),
                Ok(None) | Err(TryRecvError::Disconnected) => return Err(End::ClientDropped),
            };
            self.note_ticket(&batch);
            for message in batch
                .messages
                .iter()
                .filter(|_| session.is_welcomed && batch.session == self.sessions)
            {
                session.connection.queue(message);
                if *message == ClientMessage::Sync {
                    session.answers_due += 1;
                    session.silent_since.get_or_insert_with(Instant::now);
                }
            }
        }
    }

    fn deliver(&mut self, session: &mut Session) -> Result<(), End> {
        loop {
            let mut message = match session.connection.decoder().decode() {
                Ok(Some(message)) => message,
                Ok(None) => return Ok(()),
                Err(DecodeError::UnknownType(_)) => continue,
                Err(error) => return Err(End::Lost((&error).into(), error.to_string())),
            };
            match &mut message {
                ServerMessage::Error(fault) if fault.fatal => {
                    return Err(End::Lost(fault.code, fault.message.clone()));
                }
                ServerMessage::World(welcome) => session.folder = folder_of(welcome),
                ServerMessage::Synced(_) | ServerMessage::Welcome(_) => {
                    session.answers_due = session.answers_due.saturating_sub(1)
                }
                _ => {}
            }
            let fetch = |extent| self.fetch(session, extent);
            if (session.inbox.is_none() || names_file(&message))
                && let Err(fault) = fetch_data(&mut message, self.settings.channels, fetch)
            {
                if session
                    .folder
                    .as_ref()
                    .is_some_and(|(folder, hash)| !holds(folder, *hash))
                {
                    return Err(End::NeedsInline(fault.message));
                }
                _ = (self.to_client).send(Incoming::Message(ServerMessage::Error(fault)));
            }
            // If the client is gone, its queue of messages says so.
            let pass = |incoming| _ = self.to_client.send(incoming);
            match (message, &mut session.inbox) {
                (ServerMessage::Welcome(welcome), inbox) => {
                    match &welcome.folder {
                        Some(folder) => {
                            World::open(folder).map_err(|it| End::NeedsInline(it.to_string()))?;
                        }
                        None => *inbox = Some(Inbox::new(&self.settings, &mut self.sources)),
                    }
                    (session.is_welcomed, session.folder) = (true, folder_of(&welcome));
                    self.sessions += 1;
                    pass(Incoming::Connected(welcome));
                }
                (message, Some(inbox)) => {
                    inbox.push(message, &mut self.sources, |it| pass(Incoming::Message(it)));
                    (inbox.requests()).for_each(|it| session.connection.queue(&it));
                }
                (message, None) => pass(Incoming::Message(message)),
            }
        }
    }

    fn fetch(&self, session: &Session, extent: Extent) -> Result<Blob, WorldError> {
        let Some((folder, _)) = &session.folder else {
            return Err(WorldError::Refused(
                "the daemon sent neither bytes nor a folder".into(),
            ));
        };
        let is_mapped = self.settings.delivery == Delivery::Mapped;
        match is_mapped.then(|| extent.map(folder)).flatten() {
            // A file that was cut short fails here, where touching it would have killed the game.
            Some(bytes) if bytes.page_in() => Ok(bytes),
            _ => extent
                .read(folder)
                .inspect_err(|_| folder.forget(&extent.file())),
        }
    }
}

/// A daemon of the first release names files, and sends their bytes unasked.
fn names_file(message: &ServerMessage) -> bool {
    matches!(message, ServerMessage::Load(Load { file, .. }) | ServerMessage::Asset(Asset { file, .. }) if !file.is_empty())
}

/// Starting afresh at each revision closes the old one's files.
fn folder_of(welcome: &Welcome) -> Option<(FolderStorage, ContentHash)> {
    Some((FolderStorage::new(welcome.folder.as_ref()?), welcome.world))
}

/// Whether this machine's folder of that name has the daemon's world, and not merely some world.
fn holds(folder: &FolderStorage, hash: ContentHash) -> bool {
    (folder.folder()).is_some_and(|path| World::open(path).is_ok_and(|world| world.hash() == hash))
}

fn dial(address: &Address, timeout: Duration) -> io::Result<Box<dyn Socket>> {
    match address {
        Address::Tcp(name) => {
            let mut stream = Err(io::ErrorKind::AddrNotAvailable.into());
            for resolved in name.to_socket_addrs()? {
                stream = stream.or_else(|_: io::Error| {
                    std::net::TcpStream::connect_timeout(&resolved, timeout)
                });
            }
            let stream = stream?;
            stream.set_nodelay(true)?;
            stream.set_nonblocking(true)?;
            Ok(Box::new(mio::net::TcpStream::from_std(stream)))
        }
        #[cfg(unix)]
        Address::Local(path) => Ok(Box::new(mio::net::UnixStream::connect(path)?)),
        #[cfg(windows)]
        Address::Local(name) => {
            use std::os::windows::{
                fs::OpenOptionsExt,
                io::{FromRawHandle, IntoRawHandle},
            };

            const FILE_FLAG_OVERLAPPED: u32 = 0x4000_0000;
            let pipe = std::fs::File::options()
                .read(true)
                .write(true)
                .custom_flags(FILE_FLAG_OVERLAPPED)
                .open(name)?;
            // SAFETY: the handle was just opened for overlapped I/O, and its only owner gives it up here.
            Ok(Box::new(unsafe {
                mio::windows::NamedPipe::from_raw_handle(pipe.into_raw_handle())
            }))
        }
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}
