//! Holds the scheduler to a brute-force model, over random worlds, moves, acks, disconnects and budgets.
//!
//! The model sees only the decisions, and measures every distance to every cell.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::Arc,
    time::Duration,
};

use fastrand::Rng;
use openacre_worldpart::{
    Block, BlockId, Bounds, CellKey, ContentHash, Extent, Grid, MemoryStorage, NameId, World,
    WorldError,
    schedule::{
        Availability, ClientId, Decision, Host, Limits, ObserverId, Part, Refusal, Scheduler,
        Settings, Step, Totals,
    },
};

use crate::fixture::{self, Sketch};

const TICK: Duration = Duration::from_millis(20);

struct Facts {
    grid: Grid,
    bounds: Bounds,
    bytes: u64,
    priority: i32,
    assets: Vec<(ContentHash, u64)>,
    is_damaged: bool,
}

#[derive(Default)]
struct Player {
    limits: Limits,
    observers: BTreeMap<ObserverId, [f64; 3]>,
    /// The last step of each cell that is still charged, or still owes an ack.
    last: BTreeMap<CellKey, Step>,
    charged: BTreeSet<CellKey>,
    assets: BTreeMap<ContentHash, u64>,
    /// Bytes of the assets that have come since the last load.
    fresh_asset_bytes: u64,
    owed: BTreeMap<u64, (Step, CellKey, u64)>,
    this_tick: [u64; 2],
    last_in_range: BTreeMap<CellKey, Duration>,
    refused: BTreeSet<CellKey>,
}

struct Model {
    world: World,
    cells: BTreeMap<CellKey, Facts>,
    overall: Limits,
    players: BTreeMap<ClientId, Player>,
    now: Duration,
    this_tick: [u64; 2],
    random: Rng,
    is_disk_slow: bool,
    waiting_for_disk: BTreeSet<ClientId>,
    decisions: u64,
}

impl Player {
    fn distance(&self, cell: &Facts) -> f64 {
        let gap = |at: &[f64; 3], axis: usize| {
            at[axis] - at[axis].clamp(cell.bounds.min[axis], cell.bounds.max[axis])
        };
        self.observers
            .values()
            .map(|at| gap(at, 0).hypot(gap(at, 2)))
            .fold(f64::INFINITY, f64::min)
    }

    fn has_in_range(&self, cell: &Facts) -> bool {
        self.distance(cell) <= cell.grid.loading_range
    }

    fn resident(&self, cells: &BTreeMap<CellKey, Facts>) -> u64 {
        self.charged
            .iter()
            .map(|key| cells[key].bytes)
            .chain(self.assets.values().copied())
            .sum()
    }

    fn in_flight(&self) -> [u64; 2] {
        let loads = self.owed.values().filter(|owed| owed.0 == Step::Load);
        [loads.clone().count() as u64, loads.map(|owed| owed.2).sum()]
    }

    fn owes(&self, step: Step, key: CellKey) -> bool {
        self.owed
            .values()
            .any(|owed| (owed.0, owed.1) == (step, key))
    }

    fn is_live(&self, key: CellKey) -> bool {
        self.last.get(&key) == Some(&Step::Activate) && !self.owes(Step::Activate, key)
    }
}

fn assert_within(limits: &Limits, resident: u64, in_flight: [u64; 2], this_tick: [u64; 2]) {
    for (name, used, limit) in [
        ("resident_bytes", resident, limits.resident_bytes),
        ("loads_in_flight", in_flight[0], limits.loads_in_flight),
        ("bytes_in_flight", in_flight[1], limits.bytes_in_flight),
        ("loads_per_tick", this_tick[0], limits.loads_per_tick),
        ("bytes_per_tick", this_tick[1], limits.bytes_per_tick),
    ] {
        assert!(
            limit.is_none_or(|limit| used <= limit),
            "{name} is {used}, over {limit:?}"
        );
    }
}

fn cost_together<'a>(cells: impl Iterator<Item = &'a Facts> + Clone) -> u64 {
    let assets: BTreeSet<_> = cells.clone().flat_map(|cell| &cell.assets).collect();
    cells
        .map(|cell| cell.bytes)
        .chain(assets.iter().map(|asset| asset.1))
        .sum()
}

impl Host for Model {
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

    fn availability(&mut self, client: ClientId, part: Part<'_>) -> Availability {
        match part {
            Part::Cell(cell) if self.cells[&cell.key()].is_damaged => {
                Availability::Damaged(some_error(cell.extent()))
            }
            _ if self.is_disk_slow && self.random.u8(..8) == 0 => {
                self.waiting_for_disk.insert(client);
                Availability::Pending
            }
            _ => Availability::Ready,
        }
    }

    fn deliver(&mut self, client: ClientId, decision: Decision<'_>) {
        self.decisions += 1;
        let player = self
            .players
            .get_mut(&client)
            .expect("a decision for a client that is gone");
        match decision {
            Decision::Cell {
                step, ticket, cell, ..
            } => self.step(client, step, ticket, cell.key()),
            Decision::Asset(asset) => {
                assert_eq!(
                    player.assets.insert(asset.hash(), asset.bytes()),
                    None,
                    "an asset came twice"
                );
                player.fresh_asset_bytes += asset.bytes();
            }
            Decision::DropAsset(asset) => {
                let needs_it = |key| {
                    self.cells[key]
                        .assets
                        .iter()
                        .any(|listed| listed.0 == asset.hash())
                };
                assert!(
                    !player.charged.iter().any(needs_it),
                    "an asset went before its last cell"
                );
                assert!(player.assets.remove(&asset.hash()).is_some());
            }
            Decision::Refused(cell, why) => {
                let (facts, limits) = (
                    &self.cells[&cell.key()],
                    player.limits.tightest(self.overall),
                );
                let is_too_large = [limits.bytes_in_flight, limits.bytes_per_tick]
                    .into_iter()
                    .flatten()
                    .any(|limit| cost_together([facts].into_iter()) > limit);
                assert!(if matches!(why, Refusal::Damaged(_)) {
                    facts.is_damaged
                } else {
                    is_too_large
                });
                player.refused.insert(cell.key());
            }
            other => panic!("unexpected {other:?}"),
        }
    }
}

fn some_error(extent: Extent) -> Arc<WorldError> {
    let error = extent.read(&MemoryStorage::new()).unwrap_err();
    assert!(
        matches!(&error, WorldError::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    );
    Arc::new(error)
}

impl Model {
    fn step(&mut self, client: ClientId, step: Step, ticket: u64, key: CellKey) {
        let (player, cell) = (self.players.get_mut(&client).unwrap(), &self.cells[&key]);
        let before = player.last.insert(key, step);
        let mut bytes = 0;
        match step {
            Step::Load => {
                assert!(
                    matches!(before, None | Some(Step::Unload)) && player.charged.insert(key),
                    "loaded twice"
                );
                assert!(!cell.is_damaged, "a damaged cell was offered");
                assert!(
                    cell.assets
                        .iter()
                        .all(|asset| player.assets.contains_key(&asset.0)),
                    "an asset is missing"
                );
                assert!(
                    player.distance(cell) <= cell.grid.loading_range + cell.grid.cell_size,
                    "a far cell was loaded"
                );
                bytes = cell.bytes + std::mem::take(&mut player.fresh_asset_bytes);
                for tick in [&mut player.this_tick, &mut self.this_tick] {
                    *tick = [tick[0] + 1, tick[1] + bytes];
                }
            }
            Step::Activate => assert!(
                before == Some(Step::Load) && !player.owes(Step::Load, key),
                "activated early"
            ),
            Step::Deactivate => assert_eq!(before, Some(Step::Activate)),
            Step::Unload => {
                assert!(matches!(before, Some(Step::Load | Step::Deactivate)));
                if player
                    .limits
                    .tightest(self.overall)
                    .resident_bytes
                    .is_none()
                {
                    let delay = Duration::from_secs_f64(cell.grid.unload_delay);
                    assert!(!player.has_in_range(cell), "a cell in range was unloaded");
                    assert!(
                        player
                            .last_in_range
                            .get(&key)
                            .is_none_or(|&left| self.now >= left + delay),
                        "unloaded early"
                    );
                }
            }
        }
        assert_eq!(
            player.owed.insert(ticket, (step, key, bytes)),
            None,
            "a ticket was used twice"
        );
        if step == Step::Load {
            assert_within(
                &player.limits,
                player.resident(&self.cells),
                player.in_flight(),
                player.this_tick,
            );
            let in_flight =
                [0, 1].map(|part| self.players.values().map(|it| it.in_flight()[part]).sum());
            assert_within(&self.overall, self.resident(), in_flight, self.this_tick);
        }
    }

    fn resident(&self) -> u64 {
        self.players
            .values()
            .map(|player| player.resident(&self.cells))
            .sum()
    }

    fn plan(&mut self, scheduler: &mut Scheduler, now: Duration) {
        if now.as_nanos() / TICK.as_nanos() != self.now.as_nanos() / TICK.as_nanos() {
            self.this_tick = [0; 2];
            self.players
                .values_mut()
                .for_each(|player| player.this_tick = [0; 2]);
        }
        self.now = now;
        scheduler.plan(now, self);
        assert_eq!(scheduler.totals().resident_bytes, self.resident());
        for (&client, player) in &mut self.players {
            let in_range: Vec<_> = self
                .cells
                .iter()
                .filter(|(_, cell)| player.has_in_range(cell))
                .map(|(&key, _)| key)
                .collect();
            player
                .last_in_range
                .extend(in_range.iter().map(|&key| (key, now)));
            let status = scheduler.status(client).unwrap();
            assert_eq!(
                status.is_ready,
                in_range.iter().all(|&key| player.is_live(key)),
                "readiness is wrong"
            );
            assert!(
                !status.is_idle || player.owed.is_empty(),
                "idle while acks are owed"
            );
        }
    }

    fn ack(&mut self, scheduler: &mut Scheduler, client: ClientId, ticket: u64) {
        let player = self.players.get_mut(&client).unwrap();
        let (step, key, _) = player.owed.remove(&ticket).unwrap();
        if step == Step::Unload {
            player.charged.remove(&key);
        }
        scheduler.ack(client, ticket).unwrap();
        assert!(
            scheduler.ack(client, ticket).is_err(),
            "a ticket was taken twice"
        );
    }

    fn place(&mut self) -> [f64; 3] {
        [0; 3].map(|_| self.random.f64() * 900.0 - 450.0)
    }

    fn do_something(&mut self, scheduler: &mut Scheduler) {
        let clients: Vec<_> = self.players.keys().copied().collect();
        let Some(client) = self
            .random
            .choice(clients)
            .filter(|_| self.players.len() >= 5 || self.random.u8(..12) != 0)
        else {
            let limits = random_limits(&mut self.random, 1);
            self.players.insert(
                scheduler.add_client(&limits),
                Player {
                    limits,
                    ..Player::default()
                },
            );
            return;
        };
        let (place, stride) = (self.place(), [0.003, 0.03, 0.2][self.random.usize(..3)]);
        let observers = &mut self.players.get_mut(&client).unwrap().observers;
        match (
            self.random.u8(..100),
            self.random
                .choice(observers.keys().copied().collect::<Vec<_>>()),
        ) {
            (0, _) => {
                assert!(scheduler.remove_client(client) && self.players.remove(&client).is_some())
            }
            (1..7, _) | (_, None) => {
                _ = observers.insert(scheduler.add_observer(client, place).unwrap(), place)
            }
            (7..12, Some(observer)) => {
                observers.remove(&observer);
                scheduler.remove_observer(observer).unwrap();
                assert!(scheduler.move_observer(observer, place).is_err());
            }
            (roll @ 12..55, Some(observer)) => {
                let stepped =
                    [0, 1, 2].map(|axis| observers[&observer][axis] + place[axis] * stride);
                observers.insert(observer, if roll < 17 { place } else { stepped });
                scheduler
                    .move_observer(observer, observers[&observer])
                    .unwrap();
            }
            _ => {
                let mut tickets: Vec<_> = self.players[&client].owed.keys().copied().collect();
                if self.random.bool() {
                    self.random.shuffle(&mut tickets);
                }
                tickets.truncate(self.random.usize(..=2 * tickets.len()));
                tickets
                    .into_iter()
                    .for_each(|ticket| self.ack(scheduler, client, ticket));
            }
        }
    }

    fn finish_reads(&mut self, scheduler: &mut Scheduler) {
        std::mem::take(&mut self.waiting_for_disk)
            .into_iter()
            .for_each(|client| scheduler.wake(client));
    }

    /// Acks everything, and plans only when the scheduler asks to, so a lost wake-up fails.
    fn settle(&mut self, scheduler: &mut Scheduler) {
        self.plan(scheduler, self.now);
        for _ in 0..20_000 {
            let owed = self.players.iter().flat_map(|(&client, player)| {
                player.owed.keys().map(move |&ticket| (client, ticket))
            });
            for (client, ticket) in owed.collect::<Vec<_>>() {
                self.ack(scheduler, client, ticket);
            }
            self.finish_reads(scheduler);
            let Some(wake) = scheduler.next_wake() else {
                assert!(
                    self.players
                        .keys()
                        .all(|&client| scheduler.status(client).unwrap().is_idle),
                    "stuck"
                );
                let decisions = self.decisions;
                self.plan(scheduler, self.now + Duration::from_secs(100));
                return assert_eq!(self.decisions, decisions, "idle, but more was sent");
            };
            self.plan(scheduler, wake.max(self.now));
        }
        panic!("it never settles");
    }

    fn check_at_rest(&self, player: &Player) {
        let held = || player.charged.iter().map(|key| &self.cells[key]);
        assert!(player.charged.iter().all(|&key| player.is_live(key)));
        assert!(
            held()
                .all(|cell| player.distance(cell) <= cell.grid.loading_range + cell.grid.cell_size)
        );
        assert_eq!(
            player.resident(&self.cells),
            cost_together(held()),
            "an asset was left behind"
        );

        let fair_share = self
            .overall
            .resident_bytes
            .map(|all| all / self.players.len() as u64);
        let assured = player
            .limits
            .resident_bytes
            .into_iter()
            .chain(fair_share)
            .min()
            .unwrap_or(u64::MAX);
        for (key, missing) in self
            .cells
            .iter()
            .filter(|(key, cell)| player.has_in_range(cell) && !player.charged.contains(key))
        {
            // Ranks use anchors, and favour held cells; a cell of the coarser grid bounds both.
            let is_clearly_worse = |cell: &Facts| {
                cell.priority < missing.priority
                    || cell.priority == missing.priority
                        && player.distance(cell) > player.distance(missing) + 100.0
            };
            let with_it = cost_together(
                held()
                    .filter(|cell| !is_clearly_worse(cell))
                    .chain([missing]),
            );
            assert!(
                player.refused.contains(key) || with_it > assured,
                "{key:?} would fit, in place of worse cells"
            );
        }
    }
}

fn random_limits(random: &mut Rng, scale: u64) -> Limits {
    let mut maybe =
        |one_in: u8, most: u64| (random.u8(..one_in) == 0).then(|| random.u64(1..most * scale));
    let mut limits = Limits::default();
    limits.resident_bytes = maybe(2, 60_000);
    limits.loads_in_flight = maybe(3, 12);
    limits.bytes_in_flight = maybe(5, 20_000);
    limits.loads_per_tick = maybe(4, 12);
    limits.bytes_per_tick = maybe(5, 20_000);
    limits
}

/// Two grids, with holes, small props, props that reach out of their squares, and shared assets.
fn random_world(random: &mut Rng) -> World {
    let mut grids = [
        Grid::new("near", 32.0, random.f64() * 120.0),
        Grid::new("far", 100.0, random.f64() * 300.0),
    ];
    let mut sketches: Vec<Sketch> = Vec::new();
    for (grid, half) in grids.iter_mut().zip([11, 4]) {
        grid.unload_delay = [0.0, 0.3][random.usize(..2)];
        for (x, z) in (-half..half).flat_map(|x| (-half..half).map(move |z| (x, z))) {
            let mut sketch = fixture::square(grid, x, z, random.usize(..1500));
            match random.u8(..10) {
                0 | 1 => continue,
                2 => sketch.bounds.min = sketch.bounds.max.map(|at| at - 1.0),
                3 => sketch.bounds.max[0] += random.f64() * 200.0,
                4 => sketch.priority = random.i32(-2..3),
                _ => {}
            }
            sketch.assets.extend(
                (0..6)
                    .filter(|_| random.u8(..20) == 0)
                    .map(|asset| (asset, 900 * u64::from(asset))),
            );
            sketches.push(sketch);
        }
    }
    fixture::in_memory(&grids, &sketches)
}

fn run(seed: u64) -> u64 {
    let mut random = Rng::with_seed(seed);
    let (world, mut cells, has_damage) = (
        random_world(&mut random),
        BTreeMap::new(),
        seed.is_multiple_of(3),
    );
    for id in world.blocks().unwrap() {
        for cell in world.block(id).unwrap().cells() {
            let facts = Facts {
                grid: world.grid(cell.key().grid).unwrap().clone(),
                bounds: cell.bounds(),
                bytes: cell.bytes(),
                priority: cell.priority(),
                assets: cell
                    .assets()
                    .map(|asset| (asset.hash(), asset.bytes()))
                    .collect(),
                is_damaged: has_damage && random.u8(..50) == 0,
            };
            cells.insert(cell.key(), facts);
        }
    }
    let mut settings = Settings::default();
    (settings.tick, settings.ack_timeout) = (TICK, None);
    settings.overall = if random.bool() {
        random_limits(&mut random, 3)
    } else {
        Limits::default()
    };
    let mut scheduler = Scheduler::new(world.grids(), &settings);
    let mut model = Model {
        world,
        cells,
        overall: settings.overall,
        players: BTreeMap::new(),
        now: Duration::ZERO,
        this_tick: [0; 2],
        is_disk_slow: random.bool(),
        random,
        waiting_for_disk: BTreeSet::new(),
        decisions: 0,
    };
    for _ in 0..3 {
        for _ in 0..50 {
            (0..model.random.u8(1..5)).for_each(|_| model.do_something(&mut scheduler));
            if model.random.bool() {
                model.finish_reads(&mut scheduler);
            }
            let later = model.now + Duration::from_millis(model.random.u64(..30));
            model.plan(&mut scheduler, later);
        }
        model.settle(&mut scheduler);
        model
            .players
            .values()
            .for_each(|player| model.check_at_rest(player));
    }
    assert!(
        model
            .players
            .keys()
            .all(|&client| scheduler.remove_client(client))
    );
    assert_eq!(scheduler.totals(), Totals::default(), "something leaked");
    model.decisions
}

/// `OPENACRE_MODEL_SEEDS` asks for a longer run.
#[test]
fn no_budget_is_ever_exceeded_and_the_scheduler_always_settles_on_the_best_cells() {
    let seeds = std::env::var("OPENACRE_MODEL_SEEDS").map_or(60, |count| count.parse().unwrap());
    let decisions: u64 = (0..seeds)
        .map(|seed| {
            std::panic::catch_unwind(|| run(seed)).unwrap_or_else(|_| panic!("seed {seed}"))
        })
        .sum();
    println!("{decisions} decisions");
    assert!(
        decisions > 500 * seeds,
        "only {decisions} decisions were checked"
    );
}
