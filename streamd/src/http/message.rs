//! Requests and responses.

use std::{
    borrow::Cow,
    io::{self, Write},
    net::{IpAddr, TcpStream},
};

const MAX_HEADERS: usize = 128;

/// The page runs only its own files, cannot be framed, and cannot turn text into markup.
const GUARDS: &str = "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'\r\n\
    X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nConnection: close\r\n";

pub(crate) struct Request<'a> {
    pub(crate) method: &'a str,
    pub(crate) path: &'a str,
    pub(crate) query: &'a str,
    headers: Vec<httparse::Header<'a>>,
}

impl<'a> Request<'a> {
    pub(crate) fn parse(head: &'a str) -> Option<Self> {
        let mut room = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut room);
        (parsed.parse(head.as_bytes()).ok()).filter(httparse::Status::is_complete)?;
        let (method, target) = (parsed.method?, parsed.path?);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Some(Self {
            method,
            path,
            query,
            headers: parsed.headers.to_vec(),
        })
    }

    pub(crate) fn header(&self, wanted: &str) -> Option<&'a str> {
        let header = (self.headers.iter()).find(|it| it.name.eq_ignore_ascii_case(wanted))?;
        str::from_utf8(header.value).ok()
    }

    pub(crate) fn token(&self) -> Option<&'a str> {
        let (scheme, token) = self.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
    }

    /// Any other name could be one that its owner has pointed at loopback. Browsers always give one.
    pub(crate) fn names_loopback(&self) -> bool {
        self.header("host").is_none_or(|host| {
            let name = match host.rsplit_once(':') {
                Some((name, port)) if port.bytes().all(|it| it.is_ascii_digit()) => name,
                _ => host,
            };
            let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
            name.eq_ignore_ascii_case("localhost")
                || address.is_ok_and(|it| it.to_canonical().is_loopback())
        })
    }

    pub(crate) fn has_foreign_origin(&self) -> bool {
        self.header("origin").is_some_and(|origin| {
            // A TLS proxy changes the scheme.
            let site = origin
                .strip_prefix("http://")
                .or(origin.strip_prefix("https://"));
            !(site.zip(self.header("host")))
                .is_some_and(|(site, host)| site.eq_ignore_ascii_case(host))
        })
    }
}

pub(crate) struct Response {
    status: u16,
    kind: &'static str,
    body: Cow<'static, [u8]>,
}

impl Response {
    pub(crate) fn ok(kind: &'static str, body: impl Into<Cow<'static, [u8]>>) -> Self {
        Self {
            status: 200,
            kind,
            body: body.into(),
        }
    }

    pub(crate) fn text(status: u16, line: impl std::fmt::Display) -> Self {
        let body = format!("{line}\n").into_bytes();
        Self {
            status,
            ..Self::ok("text/plain; charset=utf-8", body)
        }
    }

    pub(crate) fn send(&self, stream: &mut TcpStream, with_body: bool) -> io::Result<()> {
        let Self { status, kind, body } = self;
        let reason = match status {
            200 => "OK",
            400 => "Bad Request",
            401 => "Unauthorized\r\nWWW-Authenticate: Bearer",
            403 => "Forbidden",
            404 => "Not Found",
            405 => "Method Not Allowed",
            _ => "Service Unavailable",
        };
        let length = body.len();
        let head = format!(
            "HTTP/1.1 {status} {reason}\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n{GUARDS}\r\n"
        );
        stream.write_all(&[head.as_bytes(), if with_body { body } else { &[] }].concat())
    }
}
