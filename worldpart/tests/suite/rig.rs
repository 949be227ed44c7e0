//! A scheduler whose decisions are logged, and worlds with proxies and layers for it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use openacre_worldpart::{
    CellKey, Channel, Channels, ContentHash, Grid, Layer, MemoryStorage, Observer, Swap, World,
    WorldError, WorldWriter,
    schedule::{
        Availability, ClientId, Decision, Host, Limits, ObserverId, Part, Scheduler, Settings, Step,
    },
};

use crate::fixture::{Sketch, commit, field, in_memory, near};

/// `cells` of `grid`, and a proxy of `bytes` for each family at each level.
pub(crate) fn with_proxies(grid: &Grid, mut cells: Vec<Sketch>, bytes: usize) -> Vec<Sketch> {
    for level in 0..grid.hlod_levels {
        let mut parents = BTreeMap::new();
        for cell in cells.iter().filter(|cell| cell.key.level == level) {
            let parent = parents.entry(cell.key.parent()).or_insert_with(|| Sketch {
                key: cell.key.parent(),
                priority: 0,
                payload: vec![9; bytes],
                channels: vec![Channel::RENDER],
                assets: Vec::new(),
                ..*cell
            });
            parent.bounds = parent.bounds.union(cell.bounds);
        }
        cells.extend(parents.into_values());
    }
    cells
}

pub(crate) fn layered(grids: &[Grid], layers: &[Layer], sketches: &[Sketch]) -> World {
    let mut writer = WorldWriter::in_memory(&MemoryStorage::new(), grids).unwrap();
    writer.set_layers(layers).unwrap();
    commit(Ok(writer), sketches).world
}

pub(crate) fn damage() -> Availability {
    Availability::Damaged(Arc::new(WorldError::Refused("damaged".into())))
}

pub(crate) fn limits(set: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    set(&mut limits);
    limits
}

pub(crate) fn observer(position: [f64; 3], set: impl FnOnce(&mut Observer)) -> Observer {
    let mut observer = position.into();
    set(&mut observer);
    observer
}

pub(crate) type Sent = (ClientId, u64, Step, CellKey);

#[derive(Default)]
pub(crate) struct Log {
    sent: Vec<Sent>,
    pub(crate) timed_out: Vec<ClientId>,
    pub(crate) damaged: BTreeSet<CellKey>,
    pub(crate) refused: Vec<CellKey>,
    /// These take no notice of which client it is.
    pub(crate) loads: Vec<CellKey>,
    pub(crate) held: BTreeSet<(CellKey, ContentHash)>,
    pub(crate) active: BTreeMap<CellKey, ContentHash>,
    pub(crate) swaps: Vec<(Swap, Step, CellKey)>,
    /// The costs of the finer levels that are held, in the order in which they came.
    pub(crate) levels: Vec<u64>,
    pub(crate) levels_sent: usize,
}

impl Host for Log {
    fn availability(&mut self, _: ClientId, part: Part<'_>) -> Availability {
        match part {
            Part::Cell(cell) if self.damaged.contains(&cell.key()) => damage(),
            _ => Availability::Ready,
        }
    }

    fn deliver(&mut self, client: ClientId, decision: Decision<'_>) {
        match decision {
            Decision::Cell {
                step,
                ticket,
                cell,
                swap,
                ..
            } => {
                let (key, hash) = (cell.key(), cell.hash());
                self.sent.push((client, ticket, step, key));
                self.swaps.extend(swap.map(|swap| (swap, step, key)));
                self.loads.extend((step == Step::Load).then_some(key));
                match step {
                    Step::Load => _ = self.held.insert((key, hash)),
                    Step::Activate => _ = self.active.insert(key, hash),
                    Step::Deactivate => _ = self.active.remove(&key),
                    Step::Unload => _ = self.held.remove(&(key, hash)),
                }
            }
            Decision::Refused(cell, _) => self.refused.push(cell.key()),
            Decision::TimedOut => self.timed_out.push(client),
            Decision::Level(level) => {
                self.levels.push(level.asset.bytes());
                self.levels_sent += 1;
            }
            Decision::DropLevel(level) => self.levels.retain(|&it| it != level.asset.bytes()),
            Decision::Asset(_) | Decision::DropAsset(_) => {}
            other => panic!("unexpected {other:?}"),
        }
    }
}

pub(crate) struct Rig {
    pub(crate) scheduler: Scheduler,
    pub(crate) log: Log,
}

impl Rig {
    pub(crate) fn new(world: World, overall: Limits) -> Self {
        let mut settings = Settings::default();
        (settings.overall, settings.max_observers) = (overall, 3);
        Self {
            scheduler: Scheduler::new(world, &settings),
            log: Log::default(),
        }
    }

    pub(crate) fn on_a_field(overall: Limits) -> Self {
        Self::new(in_memory(&[near()], &field(&near(), 80, 20, 800)), overall)
    }

    /// One client with one observer, at rest.
    pub(crate) fn settled(
        world: World,
        limits: Limits,
        observer: impl Into<Observer>,
    ) -> (Self, ClientId, ObserverId) {
        let mut rig = Self::new(world, Limits::default());
        let client = rig.scheduler.add_client(&limits, Channels::ALL);
        let observer = rig.scheduler.add_observer(client, observer).unwrap();
        rig.drain(0);
        (rig, client, observer)
    }

    pub(crate) fn go(&mut self, observer: ObserverId, position: [f64; 3]) {
        (self.scheduler.move_observer(observer, position, [0.0; 3])).unwrap();
    }

    pub(crate) fn revise(&mut self, world: World) {
        self.scheduler.set_world(world, &mut self.log).unwrap();
    }

    pub(crate) fn plan(&mut self, millis: u64) -> Vec<Sent> {
        (self.scheduler).plan(Duration::from_millis(millis), &mut self.log);
        self.scheduler.assert_well_formed();
        std::mem::take(&mut self.log.sent)
    }

    /// Plans and acks until nothing is left, and calls `watch` after each pass. `stuck` never acks.
    pub(crate) fn drain_with(
        &mut self,
        millis: u64,
        stuck: Option<ClientId>,
        mut watch: impl FnMut(&Log),
    ) -> Vec<Step> {
        let mut steps = Vec::new();
        loop {
            let sent = self.plan(millis);
            watch(&self.log);
            let is_due = self.scheduler.next_wake() == Some(Duration::from_millis(millis));
            if sent.is_empty() && !is_due {
                return steps;
            }
            for (client, ticket, step, _) in sent.into_iter().filter(|sent| Some(sent.0) != stuck) {
                self.scheduler.ack(client, ticket).unwrap();
                steps.push(step);
            }
        }
    }

    pub(crate) fn drain(&mut self, millis: u64) -> Vec<Step> {
        self.drain_with(millis, None, |_| {})
    }
}
