//! Accepts HTTP connections and waits for their requests, all on one thread. A connection that says
//! nothing therefore takes no thread, and gives way to a newer one.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    net::SocketAddr,
    time::{Duration, Instant},
};

use mio::{
    Events, Interest, Poll, Token, Waker,
    net::{TcpListener, TcpStream},
};

use super::TIMEOUT;

const MAX_REQUEST_BYTES: usize = 16 << 10;
const LISTENER: Token = Token(0);
const STOP: Token = Token(1);
/// How often timeouts are checked, and a listener that failed is tried again.
const SWEEP: Duration = Duration::from_millis(250);

pub(crate) struct Acceptor {
    poll: Poll,
    listener: TcpListener,
    /// Tokens rise, so the first is the oldest.
    waiting: BTreeMap<Token, Waiting>,
    most_waiting: usize,
    last_token: usize,
}

struct Waiting {
    stream: TcpStream,
    head: Vec<u8>,
    accepted: Instant,
}

impl Waiting {
    /// Returns whether the whole head has arrived.
    fn read(&mut self) -> io::Result<bool> {
        let mut piece = [0; 2048];
        loop {
            match self.stream.read(&mut piece) {
                Ok(count) if count == 0 || self.head.len() > MAX_REQUEST_BYTES => {
                    return Err(io::ErrorKind::InvalidData.into());
                }
                Ok(count) => self.head.extend_from_slice(&piece[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(false),
                Err(error) => return Err(error),
            }
            let has = |end: &[u8]| self.head.windows(end.len()).any(|it| it == end);
            if has(b"\r\n\r\n") || has(b"\n\n") {
                return Ok(true);
            }
        }
    }
}

impl Acceptor {
    /// Also returns what stops it.
    pub(crate) fn new(mut listener: TcpListener, most_waiting: usize) -> io::Result<(Self, Waker)> {
        let poll = Poll::new()?;
        (poll.registry()).register(&mut listener, LISTENER, Interest::READABLE)?;
        let stop = Waker::new(poll.registry(), STOP)?;
        let acceptor = Self {
            poll,
            listener,
            waiting: BTreeMap::new(),
            most_waiting,
            last_token: STOP.0,
        };
        Ok((acceptor, stop))
    }

    pub(crate) fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Gives `answer` each connection, now blocking, with the head of its request.
    pub(crate) fn run(mut self, mut answer: impl FnMut(std::net::TcpStream, String)) {
        let (mut events, mut has_more) = (Events::with_capacity(256), false);
        loop {
            let timeout = if has_more { Duration::ZERO } else { SWEEP };
            _ = self.poll.poll(&mut events, Some(timeout));
            if events.iter().any(|event| event.token() == STOP) {
                return;
            }
            for event in &events {
                self.read(event.token(), &mut answer);
            }
            (self.waiting).retain(|_, it| it.accepted.elapsed() < TIMEOUT);
            // Few enough that each is looked at again before it can be pushed out.
            has_more = (0..self.most_waiting / 2).all(|_| self.accept(&mut answer).is_ok());
        }
    }

    fn accept(&mut self, answer: impl FnMut(std::net::TcpStream, String)) -> io::Result<()> {
        let (mut stream, _) = self.listener.accept()?;
        self.last_token += 1;
        let token = Token(self.last_token);
        (self.poll.registry()).register(&mut stream, token, Interest::READABLE)?;
        let (head, accepted) = (Vec::new(), Instant::now());
        self.waiting.insert(
            token,
            Waiting {
                stream,
                head,
                accepted,
            },
        );
        self.read(token, answer);
        if self.waiting.len() > self.most_waiting {
            self.waiting.pop_first();
        }
        Ok(())
    }

    fn read(&mut self, token: Token, mut answer: impl FnMut(std::net::TcpStream, String)) {
        let Some(mut waiting) = self.waiting.remove(&token) else {
            return;
        };
        match waiting.read() {
            Ok(true) => {
                _ = self.poll.registry().deregister(&mut waiting.stream);
                let stream = std::net::TcpStream::from(waiting.stream);
                if stream.set_nonblocking(false).is_ok() {
                    answer(stream, String::from_utf8_lossy(&waiting.head).into_owned());
                }
            }
            Ok(false) => _ = self.waiting.insert(token, waiting),
            Err(_) => {}
        }
    }
}
