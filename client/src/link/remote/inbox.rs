//! Holds the daemon's messages in order until the cells and assets that they offer have their bytes.
//!
//! Finer levels are large and no load needs them, so later messages pass those.

use std::collections::VecDeque;

use openacre_protocol::{self as wire, Ack, ClientMessage, ServerMessage};
use openacre_worldpart::{Blob, ContentHash};
use rustc_hash::FxHashMap;

use super::{downloads::Downloads, sources::Sources};
use crate::Settings;

/// The most that is kept, outside the budget, as bases for a revision's deltas.
const KEPT_BYTES: usize = 32 << 20;

pub(super) struct Inbox {
    downloads: Downloads,
    queue: VecDeque<ServerMessage>,
    /// Levels that the queue has passed, by their asset, from the coarsest.
    levels: FxHashMap<ContentHash, VecDeque<wire::Asset>>,
    /// Of each offer in those two that came with no bytes.
    states: FxHashMap<ContentHash, State>,
    /// What the game frees when a session or a revision begins, and may be offered again, or as a delta.
    /// It is kept until the client is idle.
    kept: Vec<Blob>,
    /// How many more bytes may be kept.
    room: usize,
}

enum State {
    Downloading { level_of: Option<ContentHash> },
    Ended(Option<Blob>),
}

impl Inbox {
    pub(super) fn new(settings: &Settings, sources: &mut Sources) -> Self {
        Self {
            downloads: Downloads::new(settings),
            queue: VecDeque::new(),
            levels: FxHashMap::default(),
            states: FxHashMap::default(),
            kept: sources.begin_session(),
            room: 0,
        }
    }

    pub(super) fn awaits_bytes(&self) -> bool {
        !self.downloads.is_idle()
    }

    /// What to send to the daemon.
    pub(super) fn requests(&mut self) -> impl Iterator<Item = ClientMessage> {
        self.downloads.requests.drain(..)
    }

    /// Takes a message, and gives `pass` those that are now ready.
    pub(super) fn push(
        &mut self,
        mut message: ServerMessage,
        sources: &mut Sources,
        mut pass: impl FnMut(ServerMessage),
    ) {
        let mut is_queued = true;
        match &mut message {
            ServerMessage::Load(load) if load.file.is_empty() => {
                load.data = self.downloads.offer_cell(load, sources);
                self.expect(load.hash, &load.data, None);
            }
            ServerMessage::Asset(asset) if asset.file.is_empty() => {
                asset.data = self.downloads.offer_asset(asset, sources);
                self.expect(asset.hash, &asset.data, asset.of);
            }
            ServerMessage::Unload(unload) => {
                if let Some(ServerMessage::Load(load)) = self.withdraw(unload.hash, sources) {
                    let acks =
                        [load.ticket, unload.ticket].map(|it| ClientMessage::Ack(Ack::new(it)));
                    self.downloads.requests.extend(acks);
                    is_queued = false;
                }
            }
            ServerMessage::DropAsset(asset) => {
                self.withdraw(asset.hash, sources);
                self.levels.retain(|_, levels| {
                    levels.retain(|it| it.hash != asset.hash);
                    !levels.is_empty()
                });
            }
            ServerMessage::World(_) => {
                // A client that is never idle keeps only the newest.
                while self.kept.iter().map(|it| it.len()).sum::<usize>() > KEPT_BYTES / 2 {
                    self.kept.drain(..self.kept.len().div_ceil(2));
                }
                self.room = KEPT_BYTES / 2;
            }
            _ => {}
        }
        match message {
            ServerMessage::Data(answer) => self.downloads.take_answer(answer, sources),
            // A player is waiting.
            ServerMessage::Proposal(_) => pass(message),
            _ => self.queue.extend(is_queued.then_some(message)),
        }
        (self.downloads.faults.drain(..)).for_each(|it| pass(ServerMessage::Error(it)));
        self.release(&mut |message| {
            match &message {
                ServerMessage::Load(it) if let Some(data) = &it.data => {
                    sources.note_cell(&it.cell, it.hash, data)
                }
                ServerMessage::Asset(it) if let Some(data) = &it.data => {
                    sources.note_asset(it.of.zip(it.level), it.hash, data);
                }
                _ => {}
            }
            pass(message);
        });
    }

    fn expect(&mut self, hash: ContentHash, data: &Option<Blob>, level_of: Option<ContentHash>) {
        if data.is_none() {
            self.states.insert(hash, State::Downloading { level_of });
        }
    }

    /// Takes back an offer, and returns it if it was still in the queue.
    fn withdraw(&mut self, hash: ContentHash, sources: &Sources) -> Option<ServerMessage> {
        if let Some(bytes) = sources.held(hash).filter(|it| it.len() <= self.room) {
            self.room -= bytes.len();
            self.kept.push(bytes);
        }
        self.downloads.withdraw(hash);
        self.states.remove(&hash);
        let at = self.queue.iter().rposition(|message| match message {
            ServerMessage::Load(it) => it.hash == hash,
            ServerMessage::Asset(it) => it.hash == hash,
            _ => false,
        });
        self.queue.remove(at?)
    }

    fn release(&mut self, pass: &mut impl FnMut(ServerMessage)) {
        for (hash, bytes) in std::mem::take(&mut self.downloads.finished) {
            if let Some(state) = self.states.get_mut(&hash)
                && let State::Downloading {
                    level_of: Some(asset),
                } = std::mem::replace(state, State::Ended(bytes))
            {
                self.release_levels(asset, pass);
            }
        }
        while let Some(mut message) = self.queue.pop_front() {
            let is_ready = match &mut message {
                ServerMessage::Asset(level) if let Some(asset) = level.of => {
                    (self.levels.entry(asset).or_default()).push_back(level.clone());
                    self.release_levels(asset, pass);
                    continue;
                }
                ServerMessage::Asset(it) => fill(&mut self.states, it.hash, &mut it.data),
                ServerMessage::Load(it) => fill(&mut self.states, it.hash, &mut it.data),
                ServerMessage::Synced(status) => {
                    if status.idle {
                        (self.kept, self.room) = Default::default();
                    }
                    status.idle &= self.levels.is_empty();
                    true
                }
                _ => true,
            };
            if !is_ready {
                return self.queue.push_front(message);
            }
            pass(message);
        }
    }

    fn release_levels(&mut self, asset: ContentHash, pass: &mut impl FnMut(ServerMessage)) {
        let Some(levels) = self.levels.get_mut(&asset) else {
            return;
        };
        while let Some(level) =
            levels.pop_front_if(|it| fill(&mut self.states, it.hash, &mut it.data))
        {
            pass(ServerMessage::Asset(level));
        }
        if levels.is_empty() {
            self.levels.remove(&asset);
        }
    }
}

/// Gives an offer what its download brought. Returns false while that is under way.
fn fill(
    states: &mut FxHashMap<ContentHash, State>,
    hash: ContentHash,
    data: &mut Option<Blob>,
) -> bool {
    if matches!(states.get(&hash), Some(State::Downloading { .. })) {
        return false;
    }
    if let Some(State::Ended(bytes)) = states.remove(&hash) {
        *data = bytes;
    }
    true
}
