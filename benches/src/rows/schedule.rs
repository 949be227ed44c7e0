//! One tick of 10,000 moving observers, acks included, over a million cells.

use std::{cell::Cell, rc::Rc, time::Duration};

use openacre_worldpart::{
    CellKey, Channels, ContentHash, LayerState, World,
    schedule::{ClientId, Decision, Host, Limits, ObserverId, Scheduler, Settings, Step},
};
use rustc_hash::FxHashSet;

use super::incremental_scheduler::Incremental;
use crate::{
    Sides, time,
    worlds::{self, CELL_SIZE, RANGE},
};

/// Cells along each side of the world.
pub(crate) const SIDE: i32 = 1000;
pub(super) const CLIENTS: usize = 1000;
pub(crate) const OBSERVERS_EACH: usize = 10;
pub(super) const TICK_RATE: u32 = 60;

pub(crate) struct Walker {
    pub(crate) position: [f64; 3],
    pub(crate) velocity: [f64; 3],
}

/// Scattered over the whole world, so that they share as little as can be, at 5 to 30 m/s.
pub(crate) fn walkers() -> Vec<Walker> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut walker = |_| {
        let (sin, cos) = (random.f64() * std::f64::consts::TAU).sin_cos();
        let speed = 5.0 + 25.0 * random.f64();
        let position = [0; 3].map(|_| random.f64() * f64::from(SIDE) * CELL_SIZE);
        Walker {
            position,
            velocity: [speed * cos, 0.0, speed * sin],
        }
    };
    (0..CLIENTS * OBSERVERS_EACH).map(&mut walker).collect()
}

pub(super) trait Planner {
    /// Takes the last tick's acks and this one's positions, and makes the decisions.
    fn tick(&mut self, walkers: &[Walker]);
    /// The cells that the first client has been told to activate.
    fn first_clients_cells(&self) -> FxHashSet<CellKey>;
}

/// Runs `ticks` in each round. Returns the side that gives the mean of one, and what then gives the longest.
pub(super) fn side(
    mut planner: impl Planner + 'static,
    ticks: u32,
    check: fn(&FxHashSet<CellKey>, &[Walker]),
) -> (impl FnMut() -> Duration, impl FnMut() -> Duration) {
    let mut walkers = walkers();
    let mut step = move |is_checked: bool| {
        for walker in &mut walkers {
            let stride = walker.velocity.map(|it| it / f64::from(TICK_RATE));
            walker.position = [0, 1, 2].map(|axis| walker.position[axis] + stride[axis]);
        }
        let took = time(|| planner.tick(&walkers));
        if is_checked {
            planner.tick(&walkers);
            check(&planner.first_clients_cells(), &walkers[..OBSERVERS_EACH]);
        }
        took
    };
    // Past the first loads, which are no part of a steady tick.
    (0..ticks).for_each(|tick| _ = step(tick + 1 == ticks));
    let longest = Rc::new(Cell::new(Duration::ZERO));
    let noted = longest.clone();
    let mean = move || {
        let times: Vec<_> = (0..ticks).map(|_| step(false)).collect();
        noted.set(*times.iter().max().unwrap());
        times.iter().sum::<Duration>() / ticks
    };
    (mean, move || longest.get())
}

pub(super) fn key(x: i32, z: i32) -> CellKey {
    CellKey::new(openacre_worldpart::NameId::of("near"), x, z)
}

/// Brute force over the whole world: all in range is active, and nothing a cell further.
fn check(active: &FxHashSet<CellKey>, walkers: &[Walker]) {
    for (x, z) in (0..SIDE).flat_map(|x| (0..SIDE).map(move |z| (x, z))) {
        let distances = walkers
            .iter()
            .map(|walker| worlds::square_bounds(x, z).horizontal_distance(walker.position));
        let distance = distances.fold(f64::INFINITY, f64::min);
        assert!(if active.contains(&key(x, z)) {
            distance <= RANGE + CELL_SIZE
        } else {
            distance > RANGE
        });
    }
}

pub(super) struct Ours {
    scheduler: Scheduler,
    observers: Vec<ObserverId>,
    looks_ahead: bool,
    outbox: Outbox,
    ticks: u32,
    _folder: tempfile::TempDir,
}

struct Outbox {
    sent: Vec<(ClientId, u64, Step, ContentHash)>,
    first_client: ClientId,
    first_clients_cells: FxHashSet<CellKey>,
}

impl Host for Outbox {
    #[inline]
    fn deliver(&mut self, client: ClientId, decision: Decision<'_>) {
        let Decision::Cell {
            step, ticket, cell, ..
        } = decision
        else {
            panic!("{decision:?}")
        };
        self.sent.push((client, ticket, step, cell.hash()));
        match step {
            _ if client != self.first_client => {}
            Step::Activate => assert!(self.first_clients_cells.insert(cell.key())),
            Step::Deactivate => assert!(self.first_clients_cells.remove(&cell.key())),
            _ => {}
        }
    }
}

impl Ours {
    /// With a budget, observers also give their velocity, and every other client has all layers on.
    pub(super) fn new(folder: tempfile::TempDir, budget: Option<u64>) -> Self {
        let world = World::open(folder.path()).unwrap();
        let mut scheduler = Scheduler::new(world.clone(), &Settings::default());
        let mut limits = Limits::default();
        limits.resident_bytes = budget;
        let clients: Vec<_> = (0..CLIENTS)
            .map(|_| scheduler.add_client(&limits, Channels::ALL))
            .collect();
        for &client in clients.iter().step_by(2) {
            for layer in world.layers() {
                (scheduler.set_layer(client, &layer.name, LayerState::Active)).unwrap();
            }
        }
        let add = |(place, walker): (usize, Walker)| {
            let client = clients[place / OBSERVERS_EACH];
            scheduler.add_observer(client, walker.position).unwrap()
        };
        Self {
            observers: walkers().into_iter().enumerate().map(add).collect(),
            scheduler,
            looks_ahead: budget.is_some(),
            outbox: Outbox {
                sent: Vec::new(),
                first_client: clients[0],
                first_clients_cells: FxHashSet::default(),
            },
            ticks: 0,
            _folder: folder,
        }
    }
}

impl Planner for Ours {
    fn tick(&mut self, walkers: &[Walker]) {
        for (client, ticket, ..) in self.outbox.sent.drain(..) {
            self.scheduler.ack(client, ticket).unwrap();
        }
        for (&observer, walker) in self.observers.iter().zip(walkers) {
            let velocity = if self.looks_ahead {
                walker.velocity
            } else {
                [0.0; 3]
            };
            (self
                .scheduler
                .move_observer(observer, walker.position, velocity))
            .unwrap();
        }
        self.ticks += 1;
        let now = Duration::from_secs(1) * self.ticks / TICK_RATE;
        self.scheduler.plan(now, &mut self.outbox);
    }

    fn first_clients_cells(&self) -> FxHashSet<CellKey> {
        self.outbox.first_clients_cells.clone()
    }
}

pub(super) fn tick() -> Sides {
    // The work comes in waves, as observers use up their slack, so a round is ten seconds long.
    let (baseline, its_longest) = side(Incremental::new(), 10 * TICK_RATE, check);
    let (ours, our_longest) = side(
        Ours::new(worlds::small_cells(SIDE), None),
        10 * TICK_RATE,
        check,
    );
    Sides::new(baseline, ours)
        .beside("its worst tick", its_longest)
        .beside("our worst tick", our_longest)
}
