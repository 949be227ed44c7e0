//! The open connections, and which of them have work waiting.

use mio::Token;
use openacre_protocol::ServerMessage;
use openacre_worldpart::schedule::ClientId;
use rustc_hash::FxHashMap;

use crate::peer::Peer;

#[derive(Default)]
pub(super) struct Peers {
    pub(super) by_token: FxHashMap<Token, Peer>,
    pub(super) token_of: FxHashMap<ClientId, Token>,
    /// Those with something to read, write or close.
    pub(super) listed: Vec<Token>,
}

impl Peers {
    pub(super) fn list(&mut self, token: Token) -> Option<&mut Peer> {
        let peer = self.by_token.get_mut(&token)?;
        if !std::mem::replace(&mut peer.is_listed, true) {
            self.listed.push(token);
        }
        Some(peer)
    }

    pub(super) fn send(&mut self, client: ClientId, message: &ServerMessage) {
        let token = self.token_of.get(&client).copied();
        if let Some(peer) = token.and_then(|token| self.list(token)) {
            peer.send(message);
        }
    }
}
