//! Decodes large messages on a thread of its own. It takes one at a time, which bounds the memory that
//! decoding needs.

use std::{collections::VecDeque, io, sync::mpsc, thread};

use mio::Token;
use openacre_protocol::Decoder;

use crate::{Handle, peer::Decoded};

/// The thread ends when this is dropped.
pub(super) struct Parser {
    jobs: mpsc::Sender<(Token, Decoder)>,
    results: mpsc::Receiver<(Token, Decoder, Decoded)>,
    is_busy: bool,
    /// Peers whose next message is large, in the order in which those arrived.
    pub(super) waiting: VecDeque<Token>,
}

impl Parser {
    pub(super) fn start(server: Handle) -> io::Result<Self> {
        let ((jobs, taken), (finished, results)) = (mpsc::channel(), mpsc::channel());
        let work = move || {
            for (token, mut decoder) in taken {
                let decoded = Decoder::decode(&mut decoder);
                _ = finished.send((token, decoder, decoded));
                server.wake();
            }
        };
        (thread::Builder::new().name("openacre-parse".into())).spawn(work)?;
        Ok(Self {
            jobs,
            results,
            is_busy: false,
            waiting: VecDeque::new(),
        })
    }

    /// The peer whose turn it is, unless a message is being decoded.
    pub(super) fn next_waiting(&mut self) -> Option<Token> {
        self.waiting.pop_front_if(|_| !self.is_busy)
    }

    pub(super) fn submit(&mut self, token: Token, decoder: Decoder) {
        self.is_busy = self.jobs.send((token, decoder)).is_ok();
    }

    pub(super) fn take_result(&mut self) -> Option<(Token, Decoder, Decoded)> {
        let result = self.results.try_recv().ok()?;
        self.is_busy = false;
        Some(result)
    }
}
