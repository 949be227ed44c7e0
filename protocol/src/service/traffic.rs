//! Carries decisions to their sessions, and counts them.

use openacre_worldpart::{
    Blob, World,
    schedule::{ClientId, Decision},
};
use rustc_hash::FxHashMap;

use super::{messages, session::Session};
use crate::ServerMessage;

/// What a [`Service`](super::Service) has done since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Sessions that were opened.
    pub sessions: u64,
    /// Cells that were offered.
    pub loads: u64,
    /// What those and their assets count for in budgets.
    pub loaded_bytes: u64,
    /// The bytes of the answers to fetches.
    pub fetched_bytes: u64,
    /// Cells that were taken back.
    pub unloads: u64,
    /// Loads that a client reported as failed.
    pub failed_loads: u64,
    /// Wanted cells that were not offered, being damaged or too large.
    pub refusals: u64,
    /// Clients that were dropped for owing an ack too long.
    pub ack_timeouts: u64,
    /// Later revisions of the world that were taken up.
    pub revisions: u64,
}

impl Traffic {
    fn count(&mut self, message: &ServerMessage) {
        match message {
            ServerMessage::Load(load) => {
                self.loads += 1;
                self.loaded_bytes = self.loaded_bytes.wrapping_add(load.bytes);
            }
            ServerMessage::Asset(it) => {
                self.loaded_bytes = self.loaded_bytes.wrapping_add(it.bytes)
            }
            ServerMessage::Unload(_) => self.unloads += 1,
            ServerMessage::Error(fault) => {
                self.refusals += u64::from(fault.cell.is_some());
                self.ack_timeouts += u64::from(fault.fatal);
            }
            _ => {}
        }
    }
}

/// Puts decisions into messages, and notes whom they concern.
pub(super) struct Router<'a> {
    pub(super) world: &'a World,
    pub(super) sessions: &'a mut FxHashMap<ClientId, Session>,
    pub(super) changed: &'a mut Vec<ClientId>,
    pub(super) traffic: &'a mut Traffic,
    pub(super) timed_out: &'a mut Vec<ClientId>,
}

impl Router<'_> {
    pub(super) fn route(
        &mut self,
        client: ClientId,
        decision: Decision<'_>,
        data: Option<Blob>,
    ) -> ServerMessage {
        let session = self.sessions.get_mut(&client);
        let channels = session.as_ref().map(|it| it.channels).unwrap_or_default();
        let fetches = session.as_ref().is_some_and(|it| it.fetches);
        if let Some(session) = session {
            mark_changed(client, session, self.changed);
        }
        if matches!(decision, Decision::TimedOut) {
            self.timed_out.push(client);
        }
        let message = messages::decision(self.world, decision, channels, !fetches, data);
        self.traffic.count(&message);
        message
    }
}

/// Has the states of its observers checked after the next pass, if it asked to be told of any.
pub(super) fn mark_changed(client: ClientId, session: &mut Session, changed: &mut Vec<ClientId>) {
    let has_observers = !session.subscribed.is_empty();
    if has_observers
        && !std::mem::replace(&mut session.is_changed, true)
        && session.notify_from.is_none()
    {
        changed.push(client);
    }
}
