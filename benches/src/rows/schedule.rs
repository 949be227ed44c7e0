//! One tick of 10,000 moving observers, acks included, over a million cells.

use std::time::Duration;

use openacre_worldpart::{
    Block, BlockId, ContentHash, NameId, World, WorldError,
    schedule::{ClientId, Decision, Host, Limits, ObserverId, Scheduler, Settings, Step},
};
use rustc_hash::FxHashSet;

use crate::{
    Sides, time,
    worlds::{self, CELL_SIZE, RANGE},
};

/// Cells along each side of the world.
pub(crate) const SIDE: i32 = 1000;
const CLIENTS: usize = 1000;
pub(crate) const OBSERVERS_EACH: usize = 10;
const TICK_RATE: u32 = 60;

pub(crate) struct Walker {
    pub(crate) position: [f64; 3],
    stride: [f64; 3],
}

/// Scattered over the whole world, so that they share as little as can be, at 5 to 30 m/s.
pub(crate) fn walkers() -> Vec<Walker> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut walker = |_| {
        let (sin, cos) = (random.f64() * std::f64::consts::TAU).sin_cos();
        let stride = (5.0 + 25.0 * random.f64()) / f64::from(TICK_RATE);
        let position = [0; 3].map(|_| random.f64() * f64::from(SIDE) * CELL_SIZE);
        Walker {
            position,
            stride: [stride * cos, 0.0, stride * sin],
        }
    };
    (0..CLIENTS * OBSERVERS_EACH).map(&mut walker).collect()
}

trait Planner {
    /// Takes the last tick's acks and this one's positions, and makes the decisions.
    fn tick(&mut self, walkers: &[Walker]);
    /// The cells that the first client has been told to activate.
    fn first_clients_cells(&self) -> FxHashSet<[i32; 2]>;
}

/// Runs `ticks` in each round, and returns the mean of one.
fn side(mut planner: impl Planner + 'static, ticks: u32) -> impl FnMut() -> Duration {
    let mut walkers = walkers();
    let mut step = move |is_checked: bool| {
        for walker in &mut walkers {
            walker.position = [0, 1, 2].map(|axis| walker.position[axis] + walker.stride[axis]);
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
    move || (0..ticks).map(|_| step(false)).sum::<Duration>() / ticks
}

/// Brute force over the whole world: all in range is active, and nothing a cell further.
fn check(active: &FxHashSet<[i32; 2]>, walkers: &[Walker]) {
    for (x, z) in (0..SIDE).flat_map(|x| (0..SIDE).map(move |z| (x, z))) {
        let distances = walkers
            .iter()
            .map(|walker| worlds::square_bounds(x, z).horizontal_distance(walker.position));
        let distance = distances.fold(f64::INFINITY, f64::min);
        assert!(if active.contains(&[x, z]) {
            distance <= RANGE + CELL_SIZE
        } else {
            distance > RANGE
        });
    }
}

/// Rebuilds each client's wanted set every tick, row span by row span, and diffs it with the last.
struct Rebuilder {
    hashes: Vec<ContentHash>,
    held: Vec<FxHashSet<u32>>,
    wanted: FxHashSet<u32>,
    sent: Vec<(usize, Step, u32, ContentHash)>,
}

impl Planner for Rebuilder {
    fn tick(&mut self, walkers: &[Walker]) {
        self.sent
            .retain_mut(|(_, step, ..)| std::mem::replace(step, Step::Activate) == Step::Load);
        let span = |centre: f64, half: f64| {
            let [first, last] =
                [centre - half, centre + half].map(|at| (at / CELL_SIZE).floor() as i32);
            first.max(0)..last.min(SIDE - 1) + 1
        };
        for (client, (held, walkers)) in self
            .held
            .iter_mut()
            .zip(walkers.chunks(OBSERVERS_EACH))
            .enumerate()
        {
            self.wanted.clear();
            for &Walker {
                position: [x, _, z],
                ..
            } in walkers
            {
                for row in span(z, RANGE) {
                    let gap =
                        z - z.clamp(f64::from(row) * CELL_SIZE, f64::from(row + 1) * CELL_SIZE);
                    let half = (RANGE * RANGE - gap * gap).max(0.0).sqrt();
                    self.wanted
                        .extend(span(x, half).map(|column| (row * SIDE + column) as u32));
                }
            }
            let mut send = |step, cell: u32| {
                self.sent
                    .push((client, step, cell, self.hashes[cell as usize]))
            };
            for &cell in held.difference(&self.wanted) {
                send(Step::Deactivate, cell);
                send(Step::Unload, cell);
            }
            self.wanted
                .difference(held)
                .for_each(|&cell| send(Step::Load, cell));
            std::mem::swap(held, &mut self.wanted);
        }
    }

    fn first_clients_cells(&self) -> FxHashSet<[i32; 2]> {
        self.held[0]
            .iter()
            .map(|&cell| [cell as i32 % SIDE, cell as i32 / SIDE])
            .collect()
    }
}

struct Ours {
    scheduler: Scheduler,
    observers: Vec<ObserverId>,
    outbox: Outbox,
    ticks: u32,
}

struct Outbox {
    world: World,
    _folder: tempfile::TempDir,
    sent: Vec<(ClientId, u64, Step, ContentHash)>,
    first_client: ClientId,
    first_clients_cells: FxHashSet<[i32; 2]>,
}

impl Host for Outbox {
    fn blocks_near(
        &mut self,
        grid: NameId,
        point: [f64; 3],
        reach: f64,
        found: &mut Vec<BlockId>,
    ) -> Result<(), WorldError> {
        self.world.blocks_near(grid, 0, point, reach, found)
    }

    fn block(&mut self, id: BlockId) -> Result<Block, WorldError> {
        self.world.block(id)
    }

    fn deliver(&mut self, client: ClientId, decision: Decision<'_>) {
        let Decision::Cell {
            step, ticket, cell, ..
        } = decision
        else {
            panic!("{decision:?}")
        };
        self.sent.push((client, ticket, step, cell.hash()));
        match step {
            Step::Activate if client == self.first_client => assert!(
                self.first_clients_cells
                    .insert([cell.key().x, cell.key().z])
            ),
            Step::Deactivate if client == self.first_client => assert!(
                self.first_clients_cells
                    .remove(&[cell.key().x, cell.key().z])
            ),
            _ => {}
        }
    }
}

impl Planner for Ours {
    fn tick(&mut self, walkers: &[Walker]) {
        for (client, ticket, ..) in self.outbox.sent.drain(..) {
            self.scheduler.ack(client, ticket).unwrap();
        }
        for (&observer, walker) in self.observers.iter().zip(walkers) {
            self.scheduler
                .move_observer(observer, walker.position)
                .unwrap();
        }
        self.ticks += 1;
        self.scheduler.plan(
            Duration::from_secs(1) * self.ticks / TICK_RATE,
            &mut self.outbox,
        );
    }

    fn first_clients_cells(&self) -> FxHashSet<[i32; 2]> {
        self.outbox.first_clients_cells.clone()
    }
}

pub(super) fn tick() -> Sides {
    let rebuilder = Rebuilder {
        hashes: (0..SIDE * SIDE)
            .map(|cell| ContentHash::of(&cell.to_le_bytes()))
            .collect(),
        held: vec![FxHashSet::default(); CLIENTS],
        wanted: FxHashSet::default(),
        sent: Vec::new(),
    };

    let folder = worlds::small_cells(SIDE);
    let world = World::open(folder.path()).unwrap();
    let mut scheduler = Scheduler::new(world.grids(), &Settings::default());
    let clients: Vec<_> = (0..CLIENTS)
        .map(|_| scheduler.add_client(&Limits::default()))
        .collect();
    let add = |(place, walker): (usize, Walker)| {
        scheduler
            .add_observer(clients[place / OBSERVERS_EACH], walker.position)
            .unwrap()
    };
    let observers = walkers().into_iter().enumerate().map(add).collect();
    let outbox = Outbox {
        world,
        _folder: folder,
        sent: Vec::new(),
        first_client: clients[0],
        first_clients_cells: FxHashSet::default(),
    };

    // Our work comes in waves, as observers use up their slack, so a round of ours is ten seconds long.
    Sides::new(
        side(rebuilder, 5),
        side(
            Ours {
                scheduler,
                observers,
                outbox,
                ticks: 0,
            },
            10 * TICK_RATE,
        ),
    )
}
