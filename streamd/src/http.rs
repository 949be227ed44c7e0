//! A small HTTP endpoint on threads of its own, so that it answers even when the server is stuck.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crate::{Address, Handle, ServerError, Settings, listener::resolve};

const MAX_CONNECTIONS: usize = 32;
const MAX_REQUEST_BYTES: usize = 16 << 10;
/// For a whole request to arrive, for the server to answer, and for each write.
const PATIENCE: Duration = Duration::from_secs(3);

const TEXT: &str = "text/plain; charset=utf-8";

/// Dropping it stops listening.
pub(crate) struct Http {
    address: SocketAddr,
    is_stopping: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

struct Site {
    server: Handle,
    settings: Settings,
}

struct Request<'a> {
    method: &'a str,
    path: &'a str,
    token: Option<&'a str>,
}

/// A status line's end, a content type and a body.
type Response = (&'static str, &'static str, String);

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
        let site = Arc::new(Site { server, settings });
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
        let request = parse(&head);
        let (status, kind, body) = match &request {
            Some(request) => self.respond(request),
            None => (
                "400 Bad Request",
                TEXT,
                "this is not an HTTP request\n".into(),
            ),
        };
        let length = body.len();
        let body = if request.is_some_and(|it| it.method == "HEAD") {
            ""
        } else {
            &body
        };
        let head =
            format!("HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n");
        stream.set_write_timeout(Some(PATIENCE))?;
        stream.write_all(format!("{head}Connection: close\r\n\r\n{body}").as_bytes())
    }

    fn respond(&self, request: &Request<'_>) -> Response {
        let snapshot = || self.server.snapshot(PATIENCE);
        let found = match request.path {
            _ if !matches!(request.method, "GET" | "HEAD") => {
                return (
                    "405 Method Not Allowed",
                    TEXT,
                    "only GET and HEAD are allowed\n".into(),
                );
            }
            // Load balancers seldom have a token to give.
            "/health" => {
                snapshot().map(|it| ("application/json", it.health(self.server.was_refused())))
            }
            _ if !self.settings.admits(request.token) => {
                let advice = "send the daemon's token as `Authorization: Bearer TOKEN`\n";
                return (
                    "401 Unauthorized\r\nWWW-Authenticate: Bearer",
                    TEXT,
                    advice.into(),
                );
            }
            "/metrics" => snapshot().map(|it| ("text/plain; version=0.0.4", it.metrics())),
            "/" => Some((TEXT, "Openacre streamd: see /metrics and /health\n".into())),
            _ => return ("404 Not Found", TEXT, "there is no such page\n".into()),
        };
        match found {
            Some((kind, body)) => ("200 OK", kind, body),
            None => (
                "503 Service Unavailable",
                TEXT,
                "the planning thread does not answer\n".into(),
            ),
        }
    }
}

fn read_head(stream: &mut TcpStream) -> io::Result<String> {
    let (deadline, mut head, mut piece) = (Instant::now() + PATIENCE, String::new(), [0; 2048]);
    while !head.contains("\r\n\r\n") && !head.contains("\n\n") {
        // A timeout of zero is an error, which ends the connection.
        stream.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        match stream.read(&mut piece)? {
            count if count == 0 || head.len() > MAX_REQUEST_BYTES => {
                return Err(io::ErrorKind::InvalidData.into());
            }
            count => head.push_str(&String::from_utf8_lossy(&piece[..count])),
        }
    }
    Ok(head)
}

fn parse(head: &str) -> Option<Request<'_>> {
    let mut words = head.lines().next()?.split(' ');
    let (method, target) = (words.next()?, words.next()?);
    words
        .next()
        .filter(|version| version.starts_with("HTTP/1."))?;
    let mut headers = head.lines().skip(1).filter_map(|line| line.split_once(':'));
    let authorization = headers.find(|(name, _)| name.eq_ignore_ascii_case("authorization"));
    let credentials = authorization.and_then(|(_, value)| value.trim().split_once(' '));
    Some(Request {
        method,
        path: target.split('?').next()?,
        token: credentials
            .filter(|it| it.0.eq_ignore_ascii_case("bearer"))
            .map(|it| it.1.trim()),
    })
}
