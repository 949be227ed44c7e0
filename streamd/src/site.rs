//! A small HTTP endpoint on threads of its own, so that it answers even when the server is stuck.

use std::{
    io,
    net::{SocketAddr, TcpStream},
    sync::Arc,
    thread::{self, JoinHandle},
};

use mio::{Waker, net::TcpListener};

use crate::{
    Address, Handle, ServerError, Settings,
    capacity::Capacity,
    http::{Acceptor, Request, Response, TIMEOUT, websocket},
    inspector::{self, Inspector},
    listener::resolve,
    settings::Role,
};

/// Dropping it stops listening.
pub(crate) struct Http {
    address: SocketAddr,
    stop: Waker,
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
        capacity: Capacity,
        server: Handle,
    ) -> Result<Self, ServerError> {
        let listener = TcpListener::bind(resolve(name, settings.has_token())?);
        let listener = listener.map_err(|cause| ServerError::Listen {
            address: Address::Tcp(name.to_owned()),
            cause,
        })?;
        let (acceptor, stop) = Acceptor::new(listener, capacity.pending_http)?;
        let address = acceptor.address()?;
        let site = Arc::new(Site {
            inspector: Inspector::new(server.clone(), capacity.draw_lists()),
            server,
            settings: settings.clone(),
        });
        // Each thread holds one of these, which counts it. Slow requests then leave room for `/health`.
        let (health_threads, other_threads) = (Arc::new(()), Arc::new(()));
        let answer = move |mut stream: TcpStream, head: String| {
            let is_health = Request::parse(&head).is_some_and(|it| it.path == "/health");
            let threads = if is_health {
                &health_threads
            } else {
                &other_threads
            };
            if Arc::strong_count(threads) > capacity.http_requests {
                // It is short enough for any socket to take at once.
                _ = Response::text(503, "too many requests are under way").send(&mut stream, true);
                return;
            }
            let (site, counted) = (site.clone(), threads.clone());
            _ = thread::Builder::new().spawn(move || {
                _ = site.converse(stream, &head);
                drop(counted);
            });
        };
        let thread = thread::Builder::new()
            .name("openacre-http".into())
            .spawn(|| acceptor.run(answer))?;
        Ok(Self {
            address,
            stop,
            thread: Some(thread),
        })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Http {
    fn drop(&mut self) {
        if self.stop.wake().is_ok() {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

impl Site {
    fn converse(&self, mut stream: TcpStream, head: &str) -> io::Result<()> {
        stream.set_write_timeout(Some(TIMEOUT))?;
        let Some(request) = Request::parse(head) else {
            return Response::text(400, "this is not an HTTP request").send(&mut stream, true);
        };
        let response = match (self.refusal(&request), websocket::key_of(&request)) {
            (Some(refusal), _) => refusal,
            // As on any other socket, its hello must carry the token.
            (None, Some(key)) if request.path == "/stream" => {
                let (socket, buffers) = websocket::accept(stream, key)?;
                self.server.adopt(socket, buffers);
                return Ok(());
            }
            (None, Some(key)) if request.path == "/draws" => {
                match self.settings.role(websocket::token_of(&request).as_deref()) {
                    Some(Role::Operator) => return self.inspector.serve_draws(stream, key),
                    _ => Response::text(403, "a draw list needs the daemon's operator token"),
                }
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
        let metrics = || self.server.ask(TIMEOUT, |view| view.metrics());
        // The page holds nothing of the world, and is where a person types the token.
        if let Some(file) = inspector::file(request.path) {
            return file;
        }
        let role = self.settings.role(request.token());
        let found = match request.path {
            // Load balancers seldom have a token to give.
            "/health" => metrics().map(|it| {
                Response::ok(
                    "application/json",
                    it.health(self.server.was_refused(), self.server.lacks_files())
                        .into_bytes(),
                )
            }),
            _ if role.is_none() => {
                return Response::text(
                    401,
                    "send the daemon's token as `Authorization: Bearer TOKEN`",
                );
            }
            "/metrics" => metrics()
                .map(|it| Response::ok("text/plain; version=0.0.4", it.metrics().into_bytes())),
            "/stream" | "/draws" => {
                return Response::text(400, "this is a WebSocket, of version 13");
            }
            path => match path.strip_prefix("/api/") {
                Some(topic) if inspector::shows_clients(topic) && role != Some(Role::Operator) => {
                    return Response::text(
                        403,
                        "this shows where the clients are, so it needs the daemon's operator token",
                    );
                }
                Some(topic) => self.inspector.answer(topic, request.query),
                None => return Response::text(404, "there is no such page"),
            },
        };
        found.unwrap_or_else(|| Response::text(503, "the planning thread does not answer"))
    }
}
