//! The event loop: read what came, plan once, write each batch once.

use std::{
    io,
    time::{Duration, Instant},
};

use mio::{Events, Interest, Token};
use openacre_protocol::{ErrorCode, Socket};
use openacre_worldpart::schedule::Totals;

use super::{Server, peers::Peers};
use crate::{
    ServerError,
    follower::Follower,
    handle::ServerView,
    http::SocketBuffers,
    peer::{Context, Peer},
};

/// How often timeouts are checked, and listeners that failed are tried again.
const SWEEP: Duration = Duration::from_millis(250);

/// A flood of connections delays the clients by at most this many from each listener in a pass.
const ACCEPTS_PER_PASS: usize = 64;

impl Server {
    /// Serves on this thread until it is stopped, and returns the totals as they then stood.
    ///
    /// # Errors
    /// If the system refuses a thread or a poll.
    pub fn run(mut self) -> Result<Totals, ServerError> {
        let (start, mut events, mut scratch) = (
            Instant::now(),
            Events::with_capacity(1024),
            vec![0; 64 << 10],
        );
        let mut next_sweep = Duration::ZERO;
        let follow = || Follower::start(self.service.world(), self.handle());
        let _follower = self.settings.follows_folder.then(follow).transpose()?;
        while !self.handle.is_stopping() {
            let wakes = [self.service.next_wake(), self.peers.paced_until];
            let wake = wakes.into_iter().flatten().fold(next_sweep, Duration::min);
            let timeout = if self.peers.listed.is_empty() && !self.has_more_to_accept {
                wake.saturating_sub(start.elapsed())
            } else {
                Duration::ZERO
            };
            match self.poll.poll(&mut events, Some(timeout)) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                polled => polled?,
            }
            let now = start.elapsed();
            let mut must_accept = self.has_more_to_accept;
            for event in &events {
                if event.token().0 < self.listeners.len() {
                    must_accept = true;
                } else if let Some(peer) = self.peers.list(event.token())
                    && (event.is_readable() || event.is_read_closed() || event.is_error())
                {
                    peer.note_readable();
                }
            }
            if now >= next_sweep {
                // After a failure such as running out of descriptors, mio does not report a listener again.
                must_accept = true;
                self.sweep(now);
                next_sweep = now + SWEEP;
            }
            if must_accept {
                self.has_more_to_accept = false;
                (0..self.listeners.len()).for_each(|listener| self.accept(listener, now));
            }
            self.adopt(now);
            self.peers.list_paced(now);
            self.history.advance(now);
            self.read(now, &mut scratch);
            self.parse_large_messages(now);
            self.apply_new_revision();
            self.plan(now);
            self.write(now, &mut scratch);
            self.peers.shed_buffers();
            let time = start.elapsed() - now;
            self.pass_times.observe(time.as_secs_f64());
            self.history.current.passes.add(time);
            self.answer_other_threads();
        }
        let totals = self.service.totals();
        for peer in self.peers.by_token.values_mut() {
            peer.send_final_error(ErrorCode::Stopping, "the daemon is stopping");
        }
        Ok(totals)
    }

    fn accept(&mut self, listener: usize, now: Duration) {
        // Few enough that each is read before a newer one can take its place.
        for _ in 0..ACCEPTS_PER_PASS.min(self.capacity.pending / 2) {
            let token = Token(self.last_token + 1);
            match self.listeners[listener].accept(self.poll.registry(), token) {
                Ok(socket) => self.admit(socket, SocketBuffers::default(), token, now),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(error) => return tracing::warn!(%error, "a connection was not accepted"),
            }
        }
        self.has_more_to_accept = true;
    }

    /// Takes in the browsers that came through the inspector.
    fn adopt(&mut self, now: Duration) {
        for (mut socket, buffers) in self.handle.take_sockets() {
            let (token, both) = (
                Token(self.last_token + 1),
                Interest::READABLE | Interest::WRITABLE,
            );
            match self.poll.registry().register(&mut socket, token, both) {
                Ok(()) => self.admit(socket, buffers, token, now),
                Err(error) => tracing::warn!(%error, "a browser was not accepted"),
            }
        }
    }

    fn admit(
        &mut self,
        socket: Box<dyn Socket>,
        buffers: SocketBuffers,
        token: Token,
        now: Duration,
    ) {
        self.last_token = token.0;
        if self.peers.pending.len() >= self.capacity.pending {
            self.peers.close_oldest_pending();
        }
        (self.peers.by_token).insert(token, Peer::new(socket, buffers, now));
        self.peers.pending.insert(token);
        self.peers.list(token);
    }

    fn sweep(&mut self, now: Duration) {
        for (&token, peer) in &mut self.peers.by_token {
            peer.check_timeouts(now, &self.settings, &self.service);
            if peer.is_closing && !std::mem::replace(&mut peer.is_listed, true) {
                self.peers.listed.push(token);
            }
        }
    }

    fn read(&mut self, now: Duration, scratch: &mut [u8]) {
        let (peers, most) = (&mut self.peers, self.capacity.clients);
        for &token in &peers.listed {
            let peer = (peers.by_token.get_mut(&token)).expect("listed peers are open");
            let mut context = Context {
                now,
                service: &mut self.service,
                settings: &self.settings,
                full_at: (peers.token_of.len() >= most).then_some(most),
            };
            let had_session = peer.client.is_some();
            if peer.take_turn(&mut context, scratch) {
                self.parser.waiting.push_back(token);
            }
            peer.stopwatch.report(&mut self.history);
            if let Some(client) = peer.client.filter(|_| !had_session) {
                peers.token_of.insert(client, token);
                peers.pending.remove(&token);
            }
        }
    }

    fn parse_large_messages(&mut self, now: Duration) {
        if let Some((token, decoder, decoded)) = self.parser.take_result()
            && let Some(peer) = self.peers.list(token)
        {
            let mut context = Context {
                now,
                service: &mut self.service,
                settings: &self.settings,
                full_at: None,
            };
            peer.return_decoder(decoder, decoded, &mut context);
        }
        while let Some(token) = self.parser.next_waiting() {
            if let Some(peer) = self.peers.list(token) {
                self.parser.submit(token, peer.lend_decoder());
            }
        }
    }

    fn apply_new_revision(&mut self) {
        let Some(world) = self.handle.take_world() else {
            return;
        };
        let (hash, before) = (world.hash(), self.service.world().hash());
        let result = (self.service).set_world(world, |client, it| self.peers.send(client, &it));
        match &result {
            Ok(()) if hash == before => {}
            Ok(()) => {
                tracing::info!(world = %hash, "serving a new revision");
                self.old_revisions += 1;
            }
            Err(error) => {
                tracing::warn!(%error, "a new revision cannot be served; the old one stays")
            }
        }
        if result.is_err() {
            self.handle.note_refusal(true);
        }
    }

    fn plan(&mut self, now: Duration) {
        (self.service).poll(now, |client, message| self.peers.send(client, &message));
    }

    fn answer_other_threads(&mut self) {
        let old_revisions = self.service.old_revisions();
        if old_revisions < std::mem::replace(&mut self.old_revisions, old_revisions) {
            self.handle.note_garbage();
        }
        self.handle.answer_requests(&ServerView {
            service: &self.service,
            settings: &self.settings,
            connections: self.peers.by_token.len(),
            pass_times: &self.pass_times,
            history: &self.history,
            supplement: &self.supplement,
        });
    }

    /// Leaves listed only the peers that have more to be read or written.
    fn write(&mut self, now: Duration, scratch: &mut [u8]) {
        let Peers {
            by_token,
            token_of,
            pending,
            listed,
            paced,
            paced_until,
            buffer_bytes,
        } = &mut self.peers;
        listed.retain(|token| {
            let peer = by_token.get_mut(token).expect("listed peers are open");
            peer.flush(now, &mut self.service);
            peer.finish_turn(scratch);
            *buffer_bytes -= peer.counted_bytes;
            if !peer.is_closing {
                peer.counted_bytes = peer.buffer_bytes();
                *buffer_bytes += peer.counted_bytes;
                if let Some(until) = peer.paced_until() {
                    paced.insert(*token);
                    *paced_until = Some(paced_until.map_or(until, |it| it.min(until)));
                }
                peer.is_listed = peer.wants_a_turn();
                return peer.is_listed;
            }
            pending.remove(token);
            if let Some(client) = by_token.remove(token).and_then(|peer| peer.client) {
                tracing::info!(client = client.number(), "disconnected");
                token_of.remove(&client);
                self.service.close(client);
            }
            false
        });
    }
}
