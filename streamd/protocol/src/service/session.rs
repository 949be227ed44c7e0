//! One client's part of the service: its names for things, and the answers that it is owed.

use std::collections::HashMap;

use openacre_worldpart::{
    Channels, World,
    schedule::{ClientId, ObserverId, ObserverStatus, Scheduler},
    stream::Streamer,
};

use crate::{Fault, Observer, ObserverState, VERSION, Welcome};

#[derive(Default)]
pub(super) struct Session {
    pub(super) name: Option<String>,
    pub(super) channels: Channels,
    pub(super) resident_bytes: Option<u64>,
    /// It finds the bytes in the world's folder.
    pub(super) is_located: bool,
    // Clients choose these keys, so the map keeps the standard, seeded hasher.
    pub(super) observers: HashMap<String, ObserverId>,
    /// Those that asked to be told of their state, and what each was last told.
    pub(super) notified: std::collections::BTreeMap<ObserverId, Notified>,
    pub(super) observer_messages: u64,
    /// It is among those whose observers' states may have changed.
    pub(super) is_stirred: bool,
    pub(super) syncs_owed: u64,
    pub(super) searches: u32,
    pub(super) allowance: super::editing::Allowance,
}

pub(super) struct Notified {
    id: String,
    told: Option<ObserverStatus>,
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
            client: client.number(),
            may_edit: self.allowance.interval.is_some(),
        }
    }

    pub(super) fn place(
        &mut self,
        client: ClientId,
        message: Observer,
        streamer: &mut Streamer,
    ) -> Result<(), Fault> {
        self.observer_messages += 1;
        let settings = message.settings();
        let observer = match self.observers.get(&message.id) {
            Some(&observer) => streamer.set_observer(observer, settings).map(|()| observer),
            None if message.id.len() > Observer::MAX_ID_BYTES => {
                let most = Observer::MAX_ID_BYTES;
                return Err(Fault::new(format!(
                    "an observer's id may be at most {most} bytes"
                )));
            }
            None => (streamer.add_observer(client, settings))
                .inspect(|&it| _ = self.observers.insert(message.id.clone(), it)),
        };
        let observer =
            observer.map_err(|it| Fault::new(format!("observer {:?}: {it}", message.id)))?;
        if !message.notifies() {
            self.notified.remove(&observer);
            return Ok(());
        }
        let placed = message.settings();
        let notified = self.notified.entry(observer).or_insert(Notified {
            id: message.id,
            told: None,
            placed: placed.clone(),
        });
        // Whoever waits for a teleport is answered even if nothing had to be loaded for it.
        if !notified
            .placed
            .is_step_to(&placed, streamer.world().grids())
        {
            notified.told = None;
        }
        notified.placed = placed;
        Ok(())
    }

    /// Tells of each observer whose state is not the one that was last told.
    pub(super) fn notify(&mut self, scheduler: &Scheduler, mut send: impl FnMut(ObserverState)) {
        for (&observer, notified) in &mut self.notified {
            let status = scheduler.observer_status(observer).unwrap_or_default();
            if notified.told.replace(status) != Some(status) {
                send(ObserverState {
                    id: notified.id.clone(),
                    ready: status.is_ready,
                    blocked: status.is_blocked,
                    seen: self.observer_messages,
                });
            }
        }
    }
}
