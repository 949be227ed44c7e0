//! Makes a WebSocket look like any other socket, so that a browser is a client like any other.
//!
//! The messages' bytes form one stream in each direction; where they are cut has no meaning.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use mio::{Interest, Registry, Token, event::Source};
use openacre_protocol::Socket;
use tungstenite::{
    Bytes, Error, Message, WebSocket,
    protocol::{CloseFrame, Role, WebSocketConfig, frame::coding::CloseCode},
};

use super::message::Request;

const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// In one burst. Each ping costs the planning thread a write.
const MAX_MESSAGES_WITHOUT_DATA: usize = 32;
/// The write buffer keeps the size of the largest message, so those that are sent are short.
const MAX_SENT_BYTES: usize = 32 << 10;

/// The memory that a socket has grown to hold messages in; none for a plain one.
#[derive(Clone, Default)]
pub(crate) struct SocketBuffers(Option<Arc<AtomicUsize>>);

impl SocketBuffers {
    pub(crate) fn bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |it| it.load(Ordering::Relaxed))
    }
}

/// `None` unless the request asks for a WebSocket.
pub(crate) fn key_of<'a>(request: &Request<'a>) -> Option<&'a str> {
    let is_upgrade = request.header("upgrade")?.eq_ignore_ascii_case("websocket")
        && request.header("sec-websocket-version")? == "13";
    request.header("sec-websocket-key").filter(|_| is_upgrade)
}

/// Answers the request. `protocol` is the one that is chosen of those it offered.
pub(crate) fn upgrade(stream: &mut TcpStream, key: &str, protocol: Option<&str>) -> io::Result<()> {
    // RFC 6455, section 4.2.2.
    let digest =
        sha1_smol::Sha1::from(format!("{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11")).digest();
    let proof = BASE64_STANDARD.encode(digest.bytes());
    let head = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade";
    let chosen = protocol.map_or(String::new(), |it| {
        format!("Sec-WebSocket-Protocol: {it}\r\n")
    });
    stream
        .write_all(format!("{head}\r\nSec-WebSocket-Accept: {proof}\r\n{chosen}\r\n").as_bytes())?;
    stream.set_nodelay(true)
}

/// A browser can give a WebSocket no header but its protocols, so one of those is `bearer.` and the token.
pub(crate) fn token_of(request: &Request<'_>) -> Option<String> {
    let mut protocols = request.header("sec-websocket-protocol")?.split(',');
    let encoded = protocols.find_map(|it| it.trim().strip_prefix("bearer."))?;
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
}

pub(crate) fn accept(
    mut stream: TcpStream,
    key: &str,
) -> io::Result<(Box<dyn Socket>, SocketBuffers)> {
    upgrade(&mut stream, key, None)?;
    stream.set_nonblocking(true)?;
    let config = WebSocketConfig::default()
        .read_buffer_size(16 << 10)
        .write_buffer_size(0)
        .max_write_buffer_size(2 * MAX_SENT_BYTES)
        .max_message_size(Some(MAX_MESSAGE_BYTES))
        .max_frame_size(Some(MAX_MESSAGE_BYTES));
    let longest = Arc::new(AtomicUsize::new(0));
    let stream = Rationed {
        stream: mio::net::TcpStream::from_std(stream),
        given: 0,
        ration: Rationed::BEFORE_WELCOME,
        longest: longest.clone(),
    };
    let socket = Unframed {
        socket: WebSocket::from_raw_socket(stream, Role::Server, Some(config)),
        unread: Bytes::new(),
        queued: None,
    };
    Ok((Box::new(socket), SocketBuffers(Some(longest))))
}

struct Unframed {
    socket: WebSocket<Rationed>,
    unread: Bytes,
    /// The length of a message that has not wholly left. The caller still has those bytes, and offers
    /// them again, so its measure of a slow reader's backlog stays true.
    queued: Option<usize>,
}

impl Drop for Unframed {
    /// Sends a close frame, or the answer to the browser's. Without one it reports a broken connection.
    fn drop(&mut self) {
        let frame = CloseFrame {
            code: CloseCode::Normal,
            reason: "".into(),
        };
        _ = self.socket.close(Some(frame));
    }
}

fn plain(error: Error) -> io::Error {
    match error {
        Error::Io(error) => error,
        other => io::Error::other(other),
    }
}

impl Read for Unframed {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let mut messages = 0..MAX_MESSAGES_WITHOUT_DATA;
        while self.unread.is_empty() {
            messages.next().ok_or(io::ErrorKind::InvalidData)?;
            match self.socket.read().map_err(plain)? {
                Message::Close(_) => return Ok(0),
                data @ (Message::Text(_) | Message::Binary(_)) => self.unread = data.into_data(),
                _ => {}
            }
        }
        self.socket.get_mut().given = 0;
        let count = into.len().min(self.unread.len());
        into[..count].copy_from_slice(&self.unread.split_to(count));
        Ok(count)
    }
}

impl Write for Unframed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // The daemon's first words are a welcome, or else its last.
        self.socket.get_mut().ration = Rationed::FULL;
        if self.queued.is_none() {
            let piece = &bytes[..bytes.len().min(MAX_SENT_BYTES)];
            self.queued = Some(piece.len());
            self.socket
                .write(Message::binary(piece.to_vec()))
                .map_err(plain)?;
        }
        self.flush()?;
        Ok(self.queued.take().unwrap_or(0))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush().map_err(plain)
    }
}

impl Source for Unframed {
    fn register(
        &mut self,
        registry: &Registry,
        token: Token,
        interests: Interest,
    ) -> io::Result<()> {
        self.socket
            .get_mut()
            .stream
            .register(registry, token, interests)
    }

    fn reregister(
        &mut self,
        registry: &Registry,
        token: Token,
        interests: Interest,
    ) -> io::Result<()> {
        self.socket
            .get_mut()
            .stream
            .reregister(registry, token, interests)
    }

    fn deregister(&mut self, registry: &Registry) -> io::Result<()> {
        self.socket.get_mut().stream.deregister(registry)
    }
}

/// Fails once it has given too much with no data in it. Otherwise a flood of empty
/// frames would keep one read, and so the planning thread, busy for ever.
struct Rationed {
    stream: mio::net::TcpStream,
    given: usize,
    ration: usize,
    /// The most that it has given for one message, which the read buffer has grown to.
    longest: Arc<AtomicUsize>,
}

impl Rationed {
    /// The longest hello, and what a read may bring beyond it.
    const BEFORE_WELCOME: usize = 96 << 10;
    const FULL: usize = MAX_MESSAGE_BYTES + (64 << 10);
}

impl Read for Rationed {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(into)?;
        self.given += count;
        if self.given > self.ration {
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.longest.fetch_max(self.given, Ordering::Relaxed);
        Ok(count)
    }
}

impl Write for Rationed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
