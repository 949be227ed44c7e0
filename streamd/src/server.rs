//! The event loop: read what came, plan once, write each batch once.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use mio::{Events, Poll, Token, Waker};
use openacre_protocol::{Address, Service};
use openacre_worldpart::{
    World,
    schedule::{ClientId, Totals},
};
use rustc_hash::FxHashMap;

use crate::{Settings, listener::Listener, peer::Peer};

const WAKER: Token = Token(usize::MAX);
/// How often timeouts are checked, and listeners that failed are tried again.
const SWEEP: Duration = Duration::from_millis(250);

/// Connections past the limit that are kept until they can be told why; further ones are just closed.
const MAX_TURNED_AWAY: usize = 64;

/// A server could not start, or could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// The address is taken, not this machine's, or not allowed.
    #[error("cannot listen on {address}: {cause}")]
    #[non_exhaustive]
    Listen {
        /// As it was given.
        address: Address,
        /// What the system said.
        cause: io::Error,
    },
    /// Other machines could connect, and no token is set.
    #[error(
        "{address} is not a loopback address, so it needs a token; set OPENACRE_TOKEN or pass --token-file"
    )]
    #[non_exhaustive]
    NeedsToken {
        /// As it was given.
        address: Address,
    },
    /// The system refused a thread, a poll or a signal handler.
    #[error("the server failed: {0}")]
    System(#[from] io::Error),
}

/// A daemon that is listening, and serves once it is run.
pub struct Server {
    poll: Poll,
    stopper: Stopper,
    settings: Settings,
    service: Service,
    /// Each listener's token is its place here. Peers' tokens follow, and are never used twice.
    listeners: Vec<Listener>,
    addresses: Vec<Address>,
    last_token: usize,
    peers: Peers,
}

#[derive(Default)]
struct Peers {
    by_token: FxHashMap<Token, Peer>,
    token_of: FxHashMap<ClientId, Token>,
    /// Those with something to read, write or close.
    listed: Vec<Token>,
}

impl Peers {
    fn list(&mut self, token: Token) -> Option<&mut Peer> {
        let peer = self.by_token.get_mut(&token)?;
        if !std::mem::replace(&mut peer.is_listed, true) {
            self.listed.push(token);
        }
        Some(peer)
    }
}

/// Stops a server from any thread.
#[derive(Clone, Debug)]
pub struct Stopper {
    is_stopping: Arc<AtomicBool>,
    waker: Arc<Waker>,
}

impl Stopper {
    /// Asks the server to tell its clients, close their connections and return.
    pub fn stop(&self) {
        self.is_stopping.store(true, Ordering::Release);
        // If this fails, the next sweep sees the flag.
        _ = self.waker.wake();
    }
}

impl Server {
    /// Starts listening. Clients can connect at once, and are answered when it runs.
    pub fn bind(
        world: World,
        addresses: &[Address],
        settings: &Settings,
    ) -> Result<Self, ServerError> {
        let poll = Poll::new()?;
        let has_token = settings
            .token
            .as_ref()
            .is_some_and(|token| !token.is_empty());
        let bind =
            |(place, address)| Listener::bind(address, has_token, poll.registry(), Token(place));
        let (listeners, addresses): (Vec<_>, _) = addresses
            .iter()
            .enumerate()
            .map(bind)
            .collect::<Result<_, _>>()?;
        let waker = Arc::new(Waker::new(poll.registry(), WAKER)?);
        let stopper = Stopper {
            is_stopping: Arc::default(),
            waker: waker.clone(),
        };
        let service = Service::new(world, &settings.stream, settings.per_client, move || {
            _ = waker.wake()
        })?;
        let (settings, last_token) = (settings.clone(), listeners.len());
        Ok(Self {
            poll,
            stopper,
            settings,
            service,
            listeners,
            addresses,
            last_token,
            peers: Peers::default(),
        })
    }

    /// Where it listens, with the true port in place of any 0.
    pub fn addresses(&self) -> &[Address] {
        &self.addresses
    }

    /// What ends [`Server::run`].
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Serves on a new thread.
    pub fn spawn(self) -> Result<Running, ServerError> {
        let stopper = self.stopper();
        let thread = thread::Builder::new()
            .name("openacre-serve".into())
            .spawn(|| self.run())?;
        Ok(Running {
            stopper,
            thread: Some(thread),
        })
    }

    /// Serves on this thread until it is stopped, and returns the totals as they then stood.
    pub fn run(mut self) -> Result<Totals, ServerError> {
        let (start, mut events, mut scratch) = (
            Instant::now(),
            Events::with_capacity(1024),
            vec![0; 64 << 10],
        );
        let mut next_sweep = Duration::ZERO;
        while !self.stopper.is_stopping.load(Ordering::Acquire) {
            let wake = self
                .service
                .next_wake()
                .map_or(next_sweep, |at| at.min(next_sweep));
            let timeout = if self.peers.listed.is_empty() {
                wake.saturating_sub(start.elapsed())
            } else {
                Duration::ZERO
            };
            match self.poll.poll(&mut events, Some(timeout)) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                polled => polled?,
            }
            let now = start.elapsed();
            for event in &events {
                if event.token().0 < self.listeners.len() {
                    self.accept(event.token().0, now);
                } else if let Some(peer) = self.peers.list(event.token()) {
                    peer.is_readable |=
                        event.is_readable() || event.is_read_closed() || event.is_error();
                }
            }
            if now >= next_sweep {
                self.sweep(now);
                next_sweep = now + SWEEP;
            }
            self.read(now, &mut scratch);
            self.plan(now);
            self.write(now);
        }
        let totals = self.service.totals();
        self.say_goodbye(start.elapsed());
        Ok(totals)
    }

    fn accept(&mut self, listener: usize, now: Duration) {
        loop {
            let token = Token(self.last_token + 1);
            let socket = match self.listeners[listener].accept(self.poll.registry(), token) {
                Ok(socket) => socket,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(error) => return tracing::warn!(%error, "a connection was not accepted"),
            };
            self.last_token = token.0;
            let (mut peer, most) = (Peer::new(socket, now), self.settings.max_connections);
            if self.peers.by_token.len() >= most.saturating_add(MAX_TURNED_AWAY) {
                continue;
            } else if self.peers.by_token.len() >= most {
                peer.turn_away(format!("the daemon has its limit of {most} connections"));
            }
            self.peers.by_token.insert(token, peer);
            self.peers.list(token);
        }
    }

    fn sweep(&mut self, now: Duration) {
        // After a failure such as running out of descriptors, mio does not report a listener again.
        (0..self.listeners.len()).for_each(|listener| self.accept(listener, now));
        for (&token, peer) in &mut self.peers.by_token {
            peer.check_timeouts(now, &self.settings);
            if peer.is_closing && !std::mem::replace(&mut peer.is_listed, true) {
                self.peers.listed.push(token);
            }
        }
    }

    fn read(&mut self, now: Duration, scratch: &mut [u8]) {
        for &token in &self.peers.listed {
            let peer = self
                .peers
                .by_token
                .get_mut(&token)
                .expect("listed peers are open");
            let was_greeted = peer.client.is_some();
            peer.take_turn(now, &mut self.service, &self.settings, scratch);
            self.peers.token_of.extend(
                peer.client
                    .filter(|_| !was_greeted)
                    .map(|client| (client, token)),
            );
        }
    }

    fn plan(&mut self, now: Duration) {
        self.service.poll(now, |client, message| {
            let token = self.peers.token_of.get(&client).copied();
            if let Some(peer) = token.and_then(|token| self.peers.list(token)) {
                peer.send(&message);
            }
        });
    }

    /// Leaves listed only the peers that have more to be read.
    fn write(&mut self, now: Duration) {
        let Peers {
            by_token,
            token_of,
            listed,
        } = &mut self.peers;
        listed.retain(|token| {
            let peer = by_token.get_mut(token).expect("listed peers are open");
            peer.flush(now, &mut self.service);
            if !peer.is_closing {
                peer.is_listed = peer.wants_a_turn();
                return peer.is_listed;
            }
            if let Some(client) = by_token.remove(token).and_then(|peer| peer.client) {
                tracing::info!(?client, "disconnected");
                token_of.remove(&client);
                self.service.close(client);
            }
            false
        });
    }

    fn say_goodbye(&mut self, now: Duration) {
        for peer in self.peers.by_token.values_mut() {
            peer.say_goodbye();
            peer.flush(now, &mut self.service);
        }
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server")
            .field("addresses", &self.addresses)
            .finish_non_exhaustive()
    }
}

/// A server on its own thread. Dropping this stops it.
#[derive(Debug)]
pub struct Running {
    stopper: Stopper,
    thread: Option<JoinHandle<Result<Totals, ServerError>>>,
}

impl Running {
    /// Stops the server, waits for it, and returns what [`Server::run`] did.
    pub fn stop(mut self) -> Result<Totals, ServerError> {
        self.stopper.stop();
        let thread = self.thread.take().expect("only stopping takes the thread");
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stopper.stop();
        _ = self.thread.take().map(JoinHandle::join);
    }
}
