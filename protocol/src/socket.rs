//! Messages over a socket or pipe that never blocks.

use std::io::{self, Read, Write};

use mio::event::Source;

use crate::{Decoder, Form, Message, outbox::Outbox};

/// A non-blocking stream that mio can watch.
pub trait Socket: Read + Write + Source + Send {}

impl<T: Read + Write + Source + Send> Socket for T {}

/// One end of a session: a socket, what has arrived on it, and what waits to leave.
///
/// Register the socket with mio first. Whenever it is ready, call [`Connection::receive`] until that
/// returns false, take the messages from [`Connection::decoder`], and [`flush`](Connection::flush).
pub struct Connection {
    socket: Box<dyn Socket>,
    decoder: Decoder,
    outbox: Outbox,
}

impl Connection {
    /// The daemon's end. It speaks whichever form the client opens with.
    pub fn accepted(socket: Box<dyn Socket>) -> Self {
        Self {
            socket,
            decoder: Decoder::detecting(),
            outbox: Outbox::default(),
        }
    }

    /// The client's end, with the form's opening queued.
    pub fn connected(socket: Box<dyn Socket>, form: Form) -> Self {
        Self {
            socket,
            decoder: Decoder::new(form),
            outbox: Outbox::opening_with(form.opening()),
        }
    }

    /// Holds what [`Connection::receive`] has read.
    pub fn decoder(&mut self) -> &mut Decoder {
        &mut self.decoder
    }

    /// Reads once, through `scratch`, and returns whether anything had arrived.
    ///
    /// # Errors
    /// [`io::ErrorKind::UnexpectedEof`] once the other end has closed.
    pub fn receive(&mut self, scratch: &mut [u8]) -> io::Result<bool> {
        match without_blocking(|| self.socket.read(scratch))? {
            Some(0) => Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "the other end closed the connection",
            )),
            Some(count) => {
                self.decoder.push(&scratch[..count]);
                Ok(true)
            }
            None => Ok(false),
        }
    }

    /// Queues a message until [`Connection::flush`], so that a batch is written once.
    pub fn queue(&mut self, message: &impl Message) {
        // Whoever opened with neither form is most likely a person, who can read JSON.
        let form = self.decoder.form().unwrap_or(Form::Json);
        self.outbox.push(form, message);
    }

    /// Writes as much as the socket takes, up to `most` bytes, and returns how much that was.
    ///
    /// # Errors
    /// If the socket fails, or is closed.
    pub fn flush(&mut self, most: usize) -> io::Result<usize> {
        let mut written = 0;
        while self.backlog() > 0 && written < most {
            match without_blocking(|| self.outbox.write_some(&mut self.socket, most - written))? {
                Some(0) => return Err(io::ErrorKind::WriteZero.into()),
                Some(count) => written += count,
                None => break,
            }
        }
        self.outbox.compact();
        Ok(written)
    }

    /// The bytes that wait to be written.
    pub fn backlog(&self) -> usize {
        self.outbox.backlog()
    }

    /// Whether some of those are a cell's or an asset's, which other connections may share.
    pub fn holds_shared_data(&self) -> bool {
        self.outbox.holds_shared_data()
    }

    /// The memory of its own buffers, in bytes.
    pub fn buffer_bytes(&self) -> usize {
        self.decoder.capacity() + self.outbox.own_bytes()
    }
}

fn without_blocking(mut call: impl FnMut() -> io::Result<usize>) -> io::Result<Option<usize>> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            done => return done.map(Some),
        }
    }
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Connection")
            .field("backlog", &self.backlog())
            .finish_non_exhaustive()
    }
}
