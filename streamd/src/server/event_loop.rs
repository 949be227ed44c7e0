//! The event loop: read what came, plan once, write each batch once.

use std::{
    io,
    time::{Duration, Instant},
};

use mio::{Events, Interest, Token};
use openacre_protocol::Socket;
use openacre_worldpart::schedule::Totals;

use super::{Server, peers::Peers};
use crate::{ServerError, follower::Follower, handle::Vantage, peer::Peer};

/// How often timeouts are checked, and listeners that failed are tried again.
const SWEEP: Duration = Duration::from_millis(250);

/// Connections past the limit that are kept until they can be told why; further ones are just closed.
const MAX_TURNED_AWAY: usize = 64;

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
            let wake = self
                .service
                .next_wake()
                .map_or(next_sweep, |at| at.min(next_sweep));
            let timeout = if self.peers.listed.is_empty() {
                wake.saturating_sub(start.elapsed())
            } else {
                Duration::ZERO
            };
            match self.poll.poll(&mut events, Some(timeout)) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                polled => polled?,
            }
            let now = start.elapsed();
            for event in &events {
                if event.token().0 < self.listeners.len() {
                    self.accept(event.token().0, now);
                } else if let Some(peer) = self.peers.list(event.token()) {
                    peer.is_readable |=
                        event.is_readable() || event.is_read_closed() || event.is_error();
                }
            }
            if now >= next_sweep {
                self.sweep(now);
                next_sweep = now + SWEEP;
            }
            self.adopt(now);
            self.history.advance(now);
            self.read(now, &mut scratch);
            self.take_up_revision();
            self.plan(now);
            self.write(now);
            let time = start.elapsed() - now;
            self.pass_times.add(time);
            self.history.current.passes.add(time);
            self.answer_other_threads();
        }
        let totals = self.service.totals();
        self.say_goodbye(start.elapsed());
        Ok(totals)
    }

    fn accept(&mut self, listener: usize, now: Duration) {
        loop {
            let token = Token(self.last_token + 1);
            let socket = match self.listeners[listener].accept(self.poll.registry(), token) {
                Ok(socket) => socket,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(error) => return tracing::warn!(%error, "a connection was not accepted"),
            };
            self.admit(socket, token, now);
        }
    }

    /// Takes in the browsers that came through the inspector.
    fn adopt(&mut self, now: Duration) {
        for mut socket in self.handle.take_sockets() {
            let (token, both) = (
                Token(self.last_token + 1),
                Interest::READABLE | Interest::WRITABLE,
            );
            match self.poll.registry().register(&mut socket, token, both) {
                Ok(()) => self.admit(socket, token, now),
                Err(error) => tracing::warn!(%error, "a browser was not accepted"),
            }
        }
    }

    fn admit(&mut self, socket: Box<dyn Socket>, token: Token, now: Duration) {
        self.last_token = token.0;
        let (mut peer, most) = (Peer::new(socket, now), self.settings.max_connections);
        if self.peers.by_token.len() >= most.saturating_add(MAX_TURNED_AWAY) {
            return;
        } else if self.peers.by_token.len() >= most {
            peer.turn_away(format!("the daemon has its limit of {most} connections"));
        }
        self.peers.by_token.insert(token, peer);
        self.peers.list(token);
    }

    fn sweep(&mut self, now: Duration) {
        // After a failure such as running out of descriptors, mio does not report a listener again.
        (0..self.listeners.len()).for_each(|listener| self.accept(listener, now));
        for (&token, peer) in &mut self.peers.by_token {
            peer.check_timeouts(now, &self.settings);
            if peer.is_closing && !std::mem::replace(&mut peer.is_listed, true) {
                self.peers.listed.push(token);
            }
        }
    }

    fn read(&mut self, now: Duration, scratch: &mut [u8]) {
        for &token in &self.peers.listed {
            let peer = self
                .peers
                .by_token
                .get_mut(&token)
                .expect("listed peers are open");
            let was_greeted = peer.client.is_some();
            peer.take_turn(now, &mut self.service, &self.settings, scratch);
            peer.stopwatch.report(&mut self.history);
            self.peers.token_of.extend(
                peer.client
                    .filter(|_| !was_greeted)
                    .map(|client| (client, token)),
            );
        }
    }

    fn take_up_revision(&mut self) {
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
        self.handle.note_refusal(result.is_err());
    }

    fn plan(&mut self, now: Duration) {
        (self.service).poll(now, |client, message| self.peers.send(client, &message));
    }

    fn answer_other_threads(&mut self) {
        let old_revisions = self.service.old_revisions();
        if old_revisions < std::mem::replace(&mut self.old_revisions, old_revisions) {
            self.handle.note_garbage();
        }
        self.handle.answer_requests(&Vantage {
            service: &self.service,
            settings: &self.settings,
            connections: self.peers.by_token.len(),
            pass_times: &self.pass_times,
            history: &self.history,
            supplement: &self.supplement,
        });
    }

    /// Leaves listed only the peers that have more to be read.
    fn write(&mut self, now: Duration) {
        let Peers {
            by_token,
            token_of,
            listed,
        } = &mut self.peers;
        listed.retain(|token| {
            let peer = by_token.get_mut(token).expect("listed peers are open");
            peer.flush(now, &mut self.service);
            if !peer.is_closing {
                peer.is_listed = peer.wants_a_turn();
                return peer.is_listed;
            }
            if let Some(client) = by_token.remove(token).and_then(|peer| peer.client) {
                tracing::info!(client = client.number(), "disconnected");
                token_of.remove(&client);
                self.service.close(client);
            }
            false
        });
    }

    fn say_goodbye(&mut self, now: Duration) {
        for peer in self.peers.by_token.values_mut() {
            peer.say_goodbye();
            peer.flush(now, &mut self.service);
        }
    }
}
