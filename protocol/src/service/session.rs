//! One client's part of the service: its names for things, and the answers that it is owed.

use std::{collections::HashMap, fmt::Display, ops::Bound};

use openacre_worldpart::{
    Channels, World,
    schedule::{ClientId, ObserverId, ObserverStatus, Scheduler, StatusScan},
    stream::Streamer,
};

use super::observer_memory::{ClientMemory, Estimate};
use crate::{ErrorCode, Fault, Observer, ObserverState, VERSION, Welcome};

#[derive(Default)]
pub(super) struct Session {
    pub(super) name: Option<String>,
    pub(super) channels: Channels,
    pub(super) resident_bytes: Option<u64>,
    /// It finds the bytes in the world's folder.
    pub(super) is_located: bool,
    /// It asks for the bytes that it lacks, and so needs no file's name.
    pub(super) fetches: bool,
    /// Each observer, with the estimate of its memory. Clients choose the keys, so the map keeps the
    /// standard, seeded hasher.
    pub(super) observers: HashMap<String, (ObserverId, Estimate)>,
    pub(super) memory: ClientMemory,
    pub(super) is_operator: bool,
    /// If it came with a ticket.
    pub(super) player: Option<Box<super::players::Player>>,
    /// Those that asked to be told of their state, and what each was last told.
    pub(super) subscribed: std::collections::BTreeMap<ObserverId, Subscribed>,
    pub(super) observer_messages: u64,
    /// It is among those whose observers' states may have changed.
    pub(super) is_changed: bool,
    /// Where to go on, if telling of its observers' states has taken more than one pass.
    pub(super) notify_from: Option<ObserverId>,
    pub(super) syncs_owed: u64,
    /// If finding its status for those has taken more than one pass.
    pub(super) status_scan: Option<StatusScan>,
    pub(super) edit_quota: super::editing::EditQuota,
}

pub(super) struct Subscribed {
    id: String,
    last_sent: Option<ObserverStatus>,
    /// As it was last placed.
    placed: openacre_worldpart::Observer,
}

/// The absolute path of a world's folder, if other processes can be pointed to it.
pub(super) fn folder_of(world: &World) -> Option<String> {
    let folder = std::path::absolute(world.storage().folder()?).ok()?;
    folder.into_os_string().into_string().ok()
}

impl Session {
    pub(super) fn welcome(&self, client: ClientId, world: &World) -> Welcome {
        Welcome {
            version: VERSION,
            world: world.hash(),
            folder: folder_of(world).filter(|_| self.is_located),
            grids: world.grids().to_vec(),
            cells: world.cell_count(),
            bounds: world.bounds(),
            resident_bytes: self.resident_bytes,
            layers: world.layers().to_vec(),
            // The number tells how many have connected.
            client: self.player.as_ref().map_or(client.number(), |_| 0),
            may_edit: self.edit_quota.interval.is_some()
                && (self.player.as_ref()).is_none_or(|it| !it.ticket.ops.is_empty()),
        }
    }

    /// `total_bytes` is the estimate for the observers of all sessions.
    pub(super) fn set_observer(
        &mut self,
        client: ClientId,
        message: Observer,
        streamer: &mut Streamer,
        total_bytes: &mut u64,
    ) -> Result<(), Fault> {
        if message.id.len() > Observer::MAX_ID_BYTES {
            let most = Observer::MAX_ID_BYTES;
            return Err(Fault::new(
                ErrorCode::InvalidValue,
                format!("an observer's id may be at most {most} bytes"),
            ));
        }
        let refuse = |code, cause: &dyn Display| {
            Fault::new(code, format!("observer {:?}: {cause}", message.id))
        };
        let (settings, known) = (message.settings(), self.observers.get_mut(&message.id));
        let before = known.as_ref().map_or_else(Estimate::default, |it| it.1);
        let estimate = before.updated(&settings, streamer.world());
        let memory = self.memory.with(before, estimate, streamer.world());
        if !self.memory.may_become(memory, *total_bytes) {
            return Err(refuse(
                ErrorCode::LimitReached,
                &"the daemon has no memory for more observers of this range; use fewer, or a smaller range",
            ));
        }
        let observer = match known {
            Some(known) => {
                (streamer.set_observer(known.0, settings))
                    .map_err(|it| refuse((&it).into(), &it))?;
                known.1 = estimate;
                known.0
            }
            None => {
                let added = streamer.add_observer(client, settings);
                let observer = added.map_err(|it| refuse((&it).into(), &it))?;
                self.observers
                    .insert(message.id.clone(), (observer, estimate));
                observer
            }
        };
        self.memory.replace(memory, total_bytes);
        if !message.notifies() {
            self.subscribed.remove(&observer);
            return Ok(());
        }
        let placed = message.settings();
        let subscribed = self.subscribed.entry(observer).or_insert(Subscribed {
            id: message.id,
            last_sent: None,
            placed: placed.clone(),
        });
        // Whoever waits for a teleport is answered even if nothing had to be loaded for it.
        if !subscribed
            .placed
            .is_step_to(&placed, streamer.world().grids())
        {
            subscribed.last_sent = None;
        }
        subscribed.placed = placed;
        Ok(())
    }

    /// Tells of each observer whose state is not the one that was last told, as far as one pass goes.
    pub(super) fn notify(&mut self, scheduler: &Scheduler, mut send: impl FnMut(ObserverState)) {
        let start = self.notify_from.take();
        self.is_changed &= start.is_some();
        let (start, mut cost) = (start.map_or(Bound::Unbounded, Bound::Included), 0.0);
        for (&observer, subscribed) in self.subscribed.range_mut((start, Bound::Unbounded)) {
            if cost >= 1.0 {
                self.notify_from = Some(observer);
                return;
            }
            cost += scheduler.cost_of_status(observer);
            let status = scheduler.observer_status(observer).unwrap_or_default();
            if subscribed.last_sent.replace(status) != Some(status) {
                send(ObserverState {
                    id: subscribed.id.clone(),
                    ready: status.is_ready,
                    blocked: status.is_blocked,
                    seen: self.observer_messages,
                });
            }
        }
    }
}
