//! A server, and how it is set up before it runs.

mod event_loop;
mod parser;
mod peers;
mod running;

use std::{io, sync::Arc};

use mio::{Poll, Token, Waker};
use openacre_protocol::{Address, Service};
use openacre_worldpart::World;
use prometheus_client::metrics::histogram::Histogram;

pub use self::running::Running;
use self::{parser::Parser, peers::Peers};
use crate::{
    Handle, ServerError, Settings, Supplement, capacity::Capacity, history::History,
    listener::Listener, metrics::pass_histogram, site::Http,
};

const WAKER: Token = Token(usize::MAX);

/// A daemon that is listening, and serves once it is run.
pub struct Server {
    poll: Poll,
    handle: Handle,
    settings: Settings,
    service: Service,
    /// Each listener's token is its place here. Peers' tokens follow, and are never used twice.
    listeners: Vec<Listener>,
    addresses: Vec<Address>,
    last_token: usize,
    /// A listener had more connections waiting than one pass takes.
    has_more_to_accept: bool,
    capacity: Capacity,
    peers: Peers,
    parser: Parser,
    http: Option<Http>,
    supplement: Option<Arc<dyn Supplement>>,
    pass_times: Histogram,
    history: History,
    /// As of the last pass.
    old_revisions: usize,
}

impl Server {
    /// Starts listening. Clients can connect at once, and are answered when it runs.
    ///
    /// # Errors
    /// If an address cannot be listened on, or is not loopback and there is no token; or a token is empty.
    pub fn bind(
        world: World,
        addresses: &[Address],
        settings: &Settings,
    ) -> Result<Self, ServerError> {
        settings.validate()?;
        let poll = Poll::new()?;
        let has_token = settings.has_token();
        let bind =
            |(place, address)| Listener::bind(address, has_token, poll.registry(), Token(place));
        let (listeners, addresses): (Vec<_>, _) = addresses
            .iter()
            .enumerate()
            .map(bind)
            .collect::<Result<_, _>>()?;
        let handle = Handle::new(Waker::new(poll.registry(), WAKER)?);
        let waker = handle.clone();
        let service = Service::new(
            world,
            &settings.bounded_stream(),
            settings.per_client,
            move || waker.wake(),
        )?;
        let (settings, last_token) = (settings.clone(), listeners.len());
        Ok(Self {
            capacity: Capacity::new(settings.max_connections),
            parser: Parser::start(handle.clone())?,
            has_more_to_accept: false,
            poll,
            handle,
            settings,
            service,
            listeners,
            addresses,
            last_token,
            peers: Peers::default(),
            http: None,
            supplement: None,
            pass_times: pass_histogram(),
            history: History::default(),
            old_revisions: 0,
        })
    }

    /// The most clients that it takes: `max_connections`, or fewer if the process may open too few files.
    pub fn max_clients(&self) -> usize {
        self.capacity.clients
    }

    /// Where it listens, with the true port in place of any 0.
    pub fn addresses(&self) -> &[Address] {
        &self.addresses
    }

    /// Also answers HTTP on `address`, which is `HOST:PORT`: the inspector's page, `/metrics` for
    /// Prometheus, and `/health`. Returns the address with its true port.
    ///
    /// # Errors
    /// If an address cannot be listened on, or is not loopback and there is no token.
    pub fn inspect(&mut self, address: &str) -> Result<std::net::SocketAddr, ServerError> {
        let http = Http::start(address, &self.settings, self.capacity, self.handle())?;
        Ok(self.http.insert(http).address())
    }

    /// Passes clients' edits to `editor`, and serves its revisions in place of following the folder.
    pub fn allow_edits(&mut self, editor: std::sync::Arc<dyn openacre_protocol::edit::Editor>) {
        self.settings.follows_folder = false;
        self.service.set_editor(editor);
    }

    /// Gives the inspector what needs geometry, which the daemon does not know.
    pub fn set_supplement(&mut self, supplement: impl Supplement + 'static) {
        self.supplement = Some(Arc::new(supplement));
    }

    /// Writes all that the scheduler is told to `out`, for `openacre replay`.
    ///
    /// # Errors
    /// If the recording cannot be started.
    pub fn record(&mut self, out: impl io::Write + Send + 'static) -> io::Result<()> {
        self.service.record(out)
    }

    /// What other threads steer it with.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server")
            .field("addresses", &self.addresses)
            .finish_non_exhaustive()
    }
}
