//! The open connections, which of them have work waiting, and what they take in all.

use std::{collections::BTreeSet, time::Duration};

use mio::Token;
use openacre_protocol::{ErrorCode, Fault, ServerMessage};
use openacre_worldpart::schedule::ClientId;
use rustc_hash::FxHashMap;

use crate::peer::Peer;

/// For all unfinished messages and unread answers. Cells and assets have a limit of their own.
const MAX_BUFFER_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(super) struct Peers {
    pub(super) by_token: FxHashMap<Token, Peer>,
    pub(super) token_of: FxHashMap<ClientId, Token>,
    /// Those that have not been welcomed. Tokens rise, so the first is the oldest.
    pub(super) pending: BTreeSet<Token>,
    /// Those with something to read, write or close.
    pub(super) listed: Vec<Token>,
    /// Those that wait for their rate to allow more, and when the first of them may go on.
    pub(super) paced: BTreeSet<Token>,
    pub(super) paced_until: Option<Duration>,
    /// The sum of each one's `counted_bytes`.
    pub(super) buffer_bytes: usize,
}

impl Peers {
    pub(super) fn list(&mut self, token: Token) -> Option<&mut Peer> {
        let peer = self.by_token.get_mut(&token)?;
        if !std::mem::replace(&mut peer.is_listed, true) {
            self.listed.push(token);
        }
        Some(peer)
    }

    pub(super) fn list_paced(&mut self, now: Duration) {
        if self.paced_until.take_if(|until| *until <= now).is_some() {
            for token in std::mem::take(&mut self.paced) {
                self.list(token);
            }
        }
    }

    pub(super) fn send(&mut self, client: ClientId, message: &ServerMessage) {
        let token = self.token_of.get(&client).copied();
        if let Some(peer) = token.and_then(|token| self.list(token)) {
            peer.send(message);
        }
    }

    /// Closes the connection that has waited longest to say hello.
    pub(super) fn close_oldest_pending(&mut self) {
        if let Some(token) = self.pending.pop_first()
            && let Some(mut peer) = self.by_token.remove(&token)
        {
            self.buffer_bytes -= peer.counted_bytes;
            peer.send_final_error(
                ErrorCode::LimitReached,
                "no hello came before newer connections needed the room",
            );
            if peer.is_listed {
                self.listed.retain(|&it| it != token);
            }
        }
    }

    /// While the buffers are over their limit, starts closing the connection that has the most; those with no session first.
    pub(super) fn shed_buffers(&mut self) {
        let mut excess = self.buffer_bytes.saturating_sub(MAX_BUFFER_BYTES);
        if excess == 0 {
            return;
        }
        let sizes = (self.by_token.iter())
            .map(|(&token, it)| (it.client.is_none(), it.counted_bytes, token));
        let mut sizes: Vec<_> = sizes.filter(|it| it.1 > 0).collect();
        sizes.sort_unstable();
        while let Some((_, bytes, token)) = sizes.pop().filter(|_| excess > 0) {
            excess = excess.saturating_sub(bytes);
            let peer = self.list(token).expect("it was just seen");
            peer.send(&ServerMessage::Error(Fault::fatal(ErrorCode::LimitReached, format!(
                "the daemon's buffers are full, and this connection has the most: {bytes} bytes of unfinished messages and unread answers"
            ))));
        }
    }
}
