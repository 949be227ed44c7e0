//! A player's ticket, and what a game's server does about players as the daemon's operator.

use std::collections::BTreeMap;

use openacre_protocol::{ClientMessage, Pin, Proposal, Renew, Verdict};

use super::Client;
use crate::link::Batch;

#[derive(Default)]
pub(super) struct Players {
    pins: BTreeMap<String, [f64; 3]>,
    reviews_edits: bool,
    /// The daemon's number for each open proposal, by ours. A restarted daemon counts from 1 again, and
    /// a late verdict must not go to another edit.
    proposals: BTreeMap<u64, u64>,
    last_proposal: u64,
}

impl Players {
    /// Older proposals have timed out long since.
    const MOST_OPEN: usize = 1 << 16;

    pub(super) fn begin_session(&mut self) -> impl Iterator<Item = ClientMessage> {
        self.proposals.clear();
        let pins = self.pins.iter();
        pins.map(|(player, &at)| ClientMessage::Pin(Pin::new(player, Some(at))))
            .chain(self.reviews_edits.then_some(ClientMessage::ReviewEdits))
    }

    pub(super) fn number(&mut self, mut proposal: Proposal) -> Proposal {
        if self.proposals.len() >= Self::MOST_OPEN {
            self.proposals.pop_first();
        }
        self.last_proposal += 1;
        let theirs = std::mem::replace(&mut proposal.request, self.last_proposal);
        self.proposals.insert(self.last_proposal, theirs);
        proposal
    }
}

impl Client {
    /// Gives a player a newer ticket, for this session and any later one.
    pub fn renew_ticket(&mut self, token: &str) {
        self.link.send(Batch {
            session: self.sessions,
            messages: vec![ClientMessage::Renew(Renew::new(token))],
        });
    }

    /// For an operator: keeps a player's observers near `position`, or with `None` frees them.
    pub fn pin(&mut self, player: &str, position: Option<[f64; 3]>) {
        let before = match position {
            Some(position) => self.players.pins.insert(player.to_owned(), position),
            None => self.players.pins.remove(player),
        };
        if before != position || position.is_none() {
            self.queue(ClientMessage::Pin(Pin::new(player, position)));
        }
    }

    /// For an operator: asks for an [`Event::Proposal`](crate::Event::Proposal) of each edit by a player
    /// whose ticket has `approve`.
    pub fn review_edits(&mut self) {
        self.players.reviews_edits = true;
        self.queue(ClientMessage::ReviewEdits);
    }

    /// Approves the proposal with this `request`, unless there is a `refusal` to tell the player.
    pub fn give_verdict(&mut self, request: u64, refusal: Option<&str>) {
        if let Some(request) = self.players.proposals.remove(&request) {
            self.queue(ClientMessage::Verdict(Verdict::new(request, refusal)));
        }
    }
}
