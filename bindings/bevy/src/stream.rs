//! The client, and each frame's share of the work.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bevy::prelude::*;
use openacre_client::{Client, Event};

use crate::cells::Cells;
use crate::{Navigation, Wind, viewer};

/// The client that cells come from: of a daemon, or in-process.
#[derive(Resource, Debug)]
pub struct Stream {
    client: Mutex<Client>,
    is_new: bool,
    pub(crate) viewers: viewer::Reported,
}

impl Stream {
    /// Takes a client that has not been polled.
    pub fn new(client: Client) -> Self {
        Self {
            client: Mutex::new(client),
            is_new: true,
            viewers: default(),
        }
    }

    /// For layers, edits, entities and progress. Leave polling to the plugin.
    pub fn client(&self) -> MutexGuard<'_, Client> {
        self.client.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether there is a viewer and every cell in range is shown, so that a loading screen can go.
    pub fn is_ready(&self) -> bool {
        !self.viewers.is_empty() && self.client().is_ready()
    }
}

/// How much the plugin does. It may be changed at any time.
#[derive(Resource, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StreamSettings {
    /// Time for spawning and despawning in each frame. Unloading and loading each take one step
    /// even when it is spent, and showing and hiding never wait. Default 2 ms.
    pub frame_budget: Duration,
    /// Multiplies every LOD and cull distance. Default 1, for a screen 1,080 high at 60 degrees.
    pub lod_distance: f32,
    /// Multiplies those of plants and grass again. With 0 there are none. Default 1.
    pub foliage_distance: f32,
    /// What sways plants and grass. Default: a light breeze.
    pub wind: Wind,
    /// Props and plants further than this cast no shadows, in metres. Default 200.
    pub shadow_distance: f32,
    /// Those within this many metres of the view are drawn too, for their shadows. Default 25.
    pub shadow_length: f32,
}

impl Default for StreamSettings {
    fn default() -> Self {
        Self {
            frame_budget: Duration::from_millis(2),
            lod_distance: 1.0,
            foliage_distance: 1.0,
            wind: Wind::default(),
            shadow_distance: 200.0,
            shadow_length: 25.0,
        }
    }
}

/// An event of the client that is not about a cell or an asset: an answer, an error or a lost connection.
#[derive(Message, Debug, Deref)]
pub struct Notice(pub Event);

/// What is left of this frame's time.
pub(crate) struct Budget {
    began: Instant,
    length: Duration,
}

impl Budget {
    /// Calls `step` until it returns false or the time is spent, but at least once.
    pub(crate) fn spend(&self, mut step: impl FnMut() -> bool) {
        while step() && self.began.elapsed() < self.length {}
    }
}

pub(crate) fn advance(world: &mut World) {
    let budget = Budget {
        began: Instant::now(),
        length: world.resource::<StreamSettings>().frame_budget,
    };
    let (is_fresh, events) = match world.get_resource_mut::<Stream>() {
        Some(mut stream) => (std::mem::take(&mut stream.is_new), stream.client().poll()),
        None => (true, Vec::new()),
    };
    world.resource_scope(|world, mut cells: Mut<Cells>| {
        if is_fresh && cells.abandon(world) {
            world.resource_mut::<Navigation>().clear();
        }
        for event in events {
            if let Err(cause) = world.resource_mut::<Navigation>().follow(&event) {
                warn!("a cell's navmesh is left out: {cause}");
            }
            match event {
                Event::Load(cell, receipt) => cells.load(world, cell, receipt),
                Event::Activate(cell, _) => cells.show(world, &cell, true),
                Event::Deactivate(cell, _) => cells.show(world, &cell, false),
                Event::Unload(cell, receipt) => cells.unload(&cell, receipt),
                Event::Asset(it) | Event::Level(it) => cells.library.take_asset(world, it),
                Event::DropAsset(it) | Event::DropLevel(it) => cells.library.drop_asset(&it),
                other => {
                    match &other {
                        Event::Error(fault) => warn!("{fault}"),
                        Event::Disconnected(reason) => warn!("waiting for the daemon: {reason}"),
                        _ => {}
                    }
                    world.write_message(Notice(other));
                }
            }
        }
        let stream = world.get_resource::<Stream>();
        if let Some(limit) = stream.and_then(|it| Some(it.client().welcome()?.resident_bytes)) {
            cells.library.memory.budget = limit;
        }
        cells.work(world, &budget);
        if let Some(stream) = world.get_resource::<Stream>() {
            cells.library.steer(&mut stream.client());
        }
    });
}
