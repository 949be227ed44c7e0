//! Handles what the link has received: sessions that begin and end, and their messages.

use std::time::{Duration, Instant};

use openacre_protocol::{
    Change, ClientMessage, Named, ServerMessage, SetBudget, SetLayer, Synced, Welcome, edit::Edit,
};
use openacre_worldpart::ContentHash;

use super::Client;
use crate::{Event, link::Incoming, readiness::Readiness};

/// How long cells from an earlier session may wait to be offered again.
const INHERITANCE_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Session {
    pub(super) welcome: Welcome,
    began: Instant,
}

impl Client {
    pub(super) fn receive(&mut self) {
        while let Ok(incoming) = self.incoming.try_recv() {
            match incoming {
                Incoming::Connected(welcome) => self.begin_session(welcome),
                Incoming::Lost(code, reason) => {
                    self.disconnect_code = Some(code);
                    (self.session, self.readiness) = (None, Readiness::default());
                    self.mirror.events.push(Event::Disconnected(reason));
                }
                Incoming::Message(message) => self.handle(message),
            }
        }
    }

    fn check_world(&mut self, found: ContentHash) {
        if let Some(expected) = self.expected_world.filter(|&it| it != found) {
            (self.mirror.events).push(Event::WorldMismatch { expected, found });
        }
    }

    fn begin_session(&mut self, welcome: Welcome) {
        self.mirror.events.push(Event::Connected);
        self.check_world(welcome.world);
        self.swap.clear();
        self.mirror
            .begin_session(welcome.resident_bytes, &self.observers);
        self.session = Some(Session {
            welcome,
            began: Instant::now(),
        });
        self.sessions += 1;
        self.readiness = Readiness::default();
        let layers =
            (self.layers.iter()).map(|(name, &it)| ClientMessage::Layer(SetLayer::new(name, it)));
        let observers = self.observers.begin_session();
        let searches = self
            .searches
            .iter()
            .map(|id| ClientMessage::FindEntity(Named::new(id)));
        let edits = self
            .edits
            .iter()
            .map(|it| ClientMessage::Edit(it.clone().into()));
        let budget =
            (self.lowered_budget).map(|it| ClientMessage::Budget(SetBudget::new(Some(it))));
        self.unsent = layers
            .chain(budget)
            .chain(self.players.begin_session())
            .chain(observers)
            .chain(searches)
            .chain(edits)
            .collect();
    }

    fn handle(&mut self, message: ServerMessage) {
        match message {
            ServerMessage::Synced(status) => return self.update_status(status),
            ServerMessage::Asset(asset) => self.mirror.take_asset(asset, &self.observers),
            ServerMessage::Load(load) => self.mirror.load(load, &self.observers),
            ServerMessage::Activate(change) => self.change(true, change),
            ServerMessage::Deactivate(change) => self.change(false, change),
            ServerMessage::ObserverState(state) => {
                let changed = self.observers.update(state);
                return self.mirror.events.extend(changed.map(Event::Observer));
            }
            ServerMessage::Explained(answer) => self.mirror.events.push(Event::Explained(answer)),
            ServerMessage::World(welcome) => {
                self.mirror.events.push(Event::Revised(welcome.world));
                self.check_world(welcome.world);
                if let Some(session) = &mut self.session {
                    session.welcome = welcome;
                }
            }
            ServerMessage::Unload(change) => self.mirror.unload(change.hash, Some(change.ticket)),
            ServerMessage::DropAsset(asset) => self.mirror.drop_asset(asset.hash),
            ServerMessage::Error(fault) => {
                fault.edit.iter().for_each(|id| self.forget_edit(id));
                self.mirror.events.push(Event::Error(fault));
            }
            ServerMessage::Edited(edited) => {
                self.forget_edit(&edited.id);
                self.mirror.events.push(Event::Edited(edited));
            }
            ServerMessage::Edits(list) => self.mirror.events.push(Event::Edits(list)),
            ServerMessage::Proposal(it) => {
                (self.mirror.events).push(Event::Proposal(self.players.number(it)));
            }
            ServerMessage::Entity(answer) => {
                if let Some(index) = self.searches.iter().position(|id| *id == answer.id) {
                    self.searches.remove(index);
                }
                self.mirror.events.push(Event::Entity(answer));
            }
            _ => {}
        }
        self.readiness.note_change();
    }

    fn forget_edit(&mut self, id: &str) {
        // A refusal cuts an overlong id short.
        let is_meant = |it: &Edit| it.id == id || id.len() > 128 && it.id.starts_with(id);
        if let Some(index) = self.edits.iter().position(is_meant) {
            self.edits.remove(index);
        }
    }

    /// A swap may arrive in pieces, but reaches the game whole.
    fn change(&mut self, shows: bool, change: Change) {
        let size = change.swap.map_or(1, |swap| swap.size);
        self.swap.push((shows, change));
        if self.swap.len() as u64 >= size {
            for (shows, change) in self.swap.drain(..) {
                if shows {
                    self.mirror.activate(&change)
                } else {
                    self.mirror
                        .hide(change.hash, Some(change.ticket), change.swap)
                }
            }
        }
    }

    fn update_status(&mut self, status: Synced) {
        self.readiness.update(status);
        let is_complete = status.idle || status.active_cells == status.wanted_cells;
        let is_overdue = || {
            self.session
                .as_ref()
                .is_some_and(|it| it.began.elapsed() > INHERITANCE_LIMIT)
        };
        if self.mirror.is_resuming() && (is_complete || is_overdue()) {
            self.mirror.finish_resuming();
        }
    }
}
