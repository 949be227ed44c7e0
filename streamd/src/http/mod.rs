//! A small HTTP endpoint on threads of its own, so that it answers even when the server is stuck.

mod message;
mod websocket;

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use crate::{
    Address, Handle, ServerError, Settings,
    inspector::{self, Inspector},
    listener::resolve,
    metrics::Snapshot,
};
pub(crate) use message::Response;
use message::{Request, read_head};

const MAX_CONNECTIONS: usize = 32;
/// For a whole request to arrive, for the server to answer, and for each write.
pub(crate) const PATIENCE: Duration = Duration::from_secs(3);

/// Dropping it stops listening.
pub(crate) struct Http {
    address: SocketAddr,
    is_stopping: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

struct Site {
    server: Handle,
    settings: Settings,
    inspector: Inspector,
}

impl Http {
    pub(crate) fn start(
        name: &str,
        settings: &Settings,
        server: Handle,
    ) -> Result<Self, ServerError> {
        let listener = TcpListener::bind(resolve(name, settings.has_token())?);
        let listener = listener.map_err(|cause| ServerError::Listen {
            address: Address::Tcp(name.to_owned()),
            cause,
        })?;
        let (address, is_stopping) = (listener.local_addr()?, Arc::<AtomicBool>::default());
        let (settings, stops) = (settings.clone(), is_stopping.clone());
        let site = Arc::new(Site {
            inspector: Inspector::new(server.clone()),
            server,
            settings,
        });
        let accept = move || {
            for stream in listener
                .incoming()
                .take_while(|_| !stops.load(Ordering::Acquire))
            {
                match stream {
                    Ok(stream) if Arc::strong_count(&site) <= MAX_CONNECTIONS => {
                        let site = site.clone();
                        _ = thread::Builder::new().spawn(move || site.converse(stream));
                    }
                    Ok(_) => {}
                    Err(_) => thread::sleep(Duration::from_millis(100)),
                }
            }
        };
        let thread = thread::Builder::new()
            .name("openacre-http".into())
            .spawn(accept)?;
        Ok(Self {
            address,
            is_stopping,
            thread: Some(thread),
        })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Http {
    fn drop(&mut self) {
        self.is_stopping.store(true, Ordering::Release);
        // Only a connection wakes a thread that waits for one.
        let mut own = self.address;
        match own {
            _ if !own.ip().is_unspecified() => {}
            SocketAddr::V4(_) => own.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => own.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        if TcpStream::connect_timeout(&own, PATIENCE).is_ok() {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

impl Site {
    fn converse(&self, mut stream: TcpStream) -> io::Result<()> {
        let head = read_head(&mut stream)?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let Some(request) = Request::parse(&head) else {
            return Response::text(400, "this is not an HTTP request").send(&mut stream, true);
        };
        let response = match (self.refusal(&request), websocket::key_of(&request)) {
            (Some(refusal), _) => refusal,
            // As on any other socket, its hello must carry the token.
            (None, Some(key)) if request.path == "/stream" => {
                return websocket::accept(stream, key).map(|socket| self.server.adopt(socket));
            }
            (None, _) => self.respond(&request),
        };
        response.send(&mut stream, request.method != "HEAD")
    }

    /// Keeps out the pages of other sites, which a browser on this machine would let reach loopback.
    fn refusal(&self, request: &Request<'_>) -> Option<Response> {
        let is_embedded = request
            .header("sec-fetch-site")
            .is_some_and(|it| it.ends_with("-site"))
            && request.path != "/";
        Some(if !matches!(request.method, "GET" | "HEAD") {
            Response::text(405, "only GET and HEAD are allowed")
        } else if !self.settings.has_token() && !request.names_loopback() {
            Response::text(
                403,
                "without a token, Host must be localhost or a loopback address",
            )
        } else if request.has_foreign_origin() || is_embedded {
            Response::text(403, "pages from other origins may not use this daemon")
        } else {
            return None;
        })
    }

    fn respond(&self, request: &Request<'_>) -> Response {
        let snapshot = || self.server.ask(PATIENCE, Snapshot::of);
        // The page holds nothing of the world, and is where a person types the token.
        if let Some(file) = inspector::file(request.path) {
            return file;
        }
        let found = match request.path {
            // Load balancers seldom have a token to give.
            "/health" => snapshot().map(|it| {
                Response::ok(
                    "application/json",
                    it.health(self.server.was_refused()).into_bytes(),
                )
            }),
            _ if !self.settings.admits(request.token()) => {
                return Response::text(
                    401,
                    "send the daemon's token as `Authorization: Bearer TOKEN`",
                );
            }
            "/metrics" => snapshot()
                .map(|it| Response::ok("text/plain; version=0.0.4", it.metrics().into_bytes())),
            "/stream" => return Response::text(400, "this is a WebSocket, of version 13"),
            path => match path.strip_prefix("/api/") {
                Some(topic) => self.inspector.answer(topic, request.query),
                None => return Response::text(404, "there is no such page"),
            },
        };
        found.unwrap_or_else(|| Response::text(503, "the planning thread does not answer"))
    }
}
