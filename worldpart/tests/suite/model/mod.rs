//! Holds the scheduler to a brute-force model, over random worlds, observers, layers, channels and
//! budgets; with late, failed and lost acks, disconnects, damage and new bakes.
//!
//! The model sees only the decisions, and measures every distance to every cell. After each event
//! and each pass, the scheduler also checks its own invariants.

mod facts;
mod player;
mod referee;
mod worlds;

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;
use openacre_worldpart::{
    LayerState, Shape,
    schedule::{ClientId, Scheduler, Settings, Totals},
};

use facts::{Facts, channel_sets};
use player::Player;
use referee::Referee;
use worlds::{STATES, Source, vector};

struct Run {
    random: Rng,
    source: Source,
    /// What the source was before its last edit.
    earlier: Source,
    has_faults: bool,
    scheduler: Scheduler,
    referee: Referee,
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (source, mut settings) = (Source::new(&mut random), Settings::default());
        settings.tick = Duration::from_millis(20);
        settings.ack_timeout = random.bool().then_some(Duration::from_secs(1));
        if random.u8(..3) == 0 {
            settings.overall = worlds::limits(&mut random, 3);
        }
        settings.steps_per_pass = (seed % 4 == 1).then(|| random.usize(1..40));
        let (world, has_faults) = (source.bake(), seed.is_multiple_of(3));
        let facts = Facts::of(&world);
        let parts = facts.cells.values().flat_map(|cell| {
            let levels = cell.levels.iter().map(|it| it.asset.hash());
            levels.chain([cell.hash])
        });
        let damaged = parts.filter(|_| has_faults && random.u8(..50) == 0);
        Self {
            scheduler: Scheduler::new(world, &settings),
            referee: Referee {
                damaged: damaged.collect(),
                disk: random.bool().then(|| random.fork()),
                facts,
                settings,
                ..Referee::default()
            },
            earlier: source.clone(),
            source,
            has_faults,
            random,
        }
    }

    fn connect(&mut self) {
        let limits = worlds::limits(&mut self.random, 1);
        let channels = self.random.usize(..6).saturating_sub(3);
        let player = Player {
            limits,
            has_budget: limits
                .tightest(self.referee.settings.overall)
                .resident_bytes
                .is_some(),
            channels,
            layers: self
                .source
                .layers
                .iter()
                .map(|it| (it.id(), it.initial))
                .collect(),
            ..Player::default()
        };
        let client = self.scheduler.add_client(&limits, channel_sets()[channels]);
        self.referee.players.insert(client, player);
    }

    /// Edits the world, or undoes the last edit.
    fn rebake(&mut self) {
        let before = self.source.clone();
        match self.random.u8(..4) {
            0 => self.source = self.earlier.clone(),
            _ => self.source.edit(&mut self.random),
        }
        let world = self.source.bake();
        (self.earlier, self.referee.facts) = (before, Facts::of(&world));
        for player in self.referee.players.values_mut() {
            player.is_revised = true;
            player.last_in_range.clear();
            let unchosen =
                (self.source.layers.iter()).filter(|it| !player.chosen_layers.contains(&it.id()));
            player
                .layers
                .extend(unchosen.map(|it| (it.id(), it.initial)));
        }
        self.scheduler.set_world(world, &mut self.referee).unwrap();
        for (&client, player) in &mut self.referee.players {
            player.is_behind |= self.scheduler.is_behind(client);
        }
        self.referee.count("bakes");
    }

    fn do_something(&mut self) {
        self.referee.count("events");
        let clients: Vec<_> = self.referee.players.keys().copied().collect();
        let is_full = clients.len() >= 4 || self.random.u8(..12) != 0;
        let Some(client) = self.random.choice(clients).filter(|_| is_full) else {
            return self.connect();
        };
        let (random, scheduler) = (&mut self.random, &mut self.scheduler);
        let player = self.referee.players.get_mut(&client).unwrap();
        let ids: Vec<_> = player.observers.keys().copied().collect();
        match (random.u8(..200), random.choice(&ids).copied()) {
            (0, _) => {
                assert!(scheduler.remove_client(client));
                self.referee.players.remove(&client);
                self.referee.count("disconnects");
            }
            (1..4, _) => self.rebake(),
            (4..10, _) => {
                let (layer, state) = (
                    &self.source.layers[random.usize(..2)],
                    STATES[random.usize(..3)],
                );
                scheduler.set_layer(client, &layer.name, state).unwrap();
                player.layers.insert(layer.id(), state);
                player.chosen_layers.insert(layer.id());
                if state == LayerState::Unloaded {
                    player.last_in_range.clear();
                }
            }
            (10, _) if self.referee.settings.ack_timeout.is_some() => {
                player.lost = player.lost.or(player.owed.keys().next().copied());
            }
            (11, _) => self.mend(),
            (198.., _) if player.has_budget => {
                player.lowered = random.bool().then(|| random.u64(..120_000));
                scheduler.set_budget(client, player.lowered).unwrap();
                self.referee.count("budgets set");
            }
            (12..22, _) | (_, None) if ids.len() < 4 => {
                let observer = worlds::observer(random);
                let id = scheduler.add_observer(client, observer.clone()).unwrap();
                player.observers.insert(id, observer);
            }
            (22..28, Some(id)) => {
                player.observers.remove(&id);
                scheduler.remove_observer(id).unwrap();
                assert!(scheduler.move_observer(id, [0.0; 3], [0.0; 3]).is_err());
            }
            (roll @ 28..110, Some(id)) => {
                let observer = player.observers.get_mut(&id).unwrap();
                let stride = [1.0, 10.0, 70.0][random.usize(..3)];
                let (step, swerve) = (vector(random, stride), vector(random, stride / 50.0));
                let add = |a: [f64; 3], b: [f64; 3]| [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
                observer.position = add(observer.position, step);
                if observer.velocity != [0.0; 3] {
                    observer.velocity = add(observer.velocity, swerve);
                }
                match (roll, &mut observer.shape) {
                    (..42, _) => *observer = worlds::observer(random),
                    (..70, Shape::Sector { facing, .. }) => *facing = add(*facing, swerve),
                    _ => {
                        return (scheduler.move_observer(id, observer.position, observer.velocity))
                            .unwrap();
                    }
                }
                scheduler.set_observer(id, observer.clone()).unwrap();
            }
            _ => self.ack_some(client),
        }
    }

    fn ack_some(&mut self, client: ClientId) {
        let player = &self.referee.players[&client];
        let tickets = player.owed.keys().filter(|&&it| Some(it) != player.lost);
        let mut tickets: Vec<_> = tickets.copied().collect();
        if self.random.bool() {
            self.random.shuffle(&mut tickets);
        }
        tickets.truncate(self.random.usize(..=2 * tickets.len()));
        for ticket in tickets {
            let fails = self.has_faults && self.random.u8(..60) == 0;
            self.referee.ack(&mut self.scheduler, client, ticket, fails);
        }
    }

    fn mend(&mut self) {
        let mended: Vec<_> = self
            .referee
            .damaged
            .extract_if(.., |_| self.random.bool())
            .collect();
        for &client in self.referee.players.keys() {
            self.scheduler.mark_repaired(client, &mended);
        }
    }

    fn finish_reads(&mut self) {
        for client in std::mem::take(&mut self.referee.waiting_for_disk) {
            self.scheduler.wake(client);
        }
    }

    /// Acks everything, and plans only when the scheduler asks to, so a lost wake-up fails.
    fn settle(&mut self) {
        for _ in 0..20_000 {
            let owed = self.referee.players.iter().flat_map(|(&client, player)| {
                let tickets = player.owed.keys().filter(|&&it| Some(it) != player.lost);
                tickets.map(move |&ticket| (client, ticket))
            });
            for (client, ticket) in owed.collect::<Vec<_>>() {
                self.referee.ack(&mut self.scheduler, client, ticket, false);
            }
            self.finish_reads();
            let Some(wake) = self.scheduler.next_wake() else {
                return self.check_at_rest();
            };
            self.referee
                .plan(&mut self.scheduler, wake.max(self.referee.now));
        }
        panic!("it never settles");
    }

    fn check_at_rest(&mut self) {
        let (referee, scheduler) = (&mut self.referee, &mut self.scheduler);
        assert!(
            referee
                .players
                .keys()
                .all(|&it| scheduler.status(it).unwrap().is_idle),
            "stuck"
        );
        let decisions = referee.tally.get("decisions").copied();
        referee.plan(scheduler, referee.now + Duration::from_secs(100));
        assert_eq!(
            referee.tally.get("decisions").copied(),
            decisions,
            "idle, but more was sent"
        );
        assert_eq!(
            scheduler.totals().old_revisions,
            0,
            "an old revision is kept"
        );
        let overall = referee.settings.overall.resident_bytes;
        let clients = referee.players.len().max(1) as u64;
        let fair_share = overall.map(|all| all / clients);
        for (&client, player) in &mut referee.players {
            let assured = player
                .limits
                .resident_bytes
                .into_iter()
                .chain(fair_share)
                .chain(player.lowered)
                .min();
            let limits = player.limits.tightest(referee.settings.overall);
            let largest_load = limits
                .bytes_in_flight
                .into_iter()
                .chain(limits.bytes_per_tick)
                .min();
            // Levels get an equal share of what all the clients' cells leave, which may be nothing.
            let for_levels = if overall.is_some() && clients > 1 {
                0
            } else {
                assured.unwrap_or(u64::MAX)
            };
            player.check_levels_at_rest(
                &referee.facts,
                for_levels,
                largest_load.unwrap_or(u64::MAX),
            );
            player.check_at_rest(&referee.facts, assured.unwrap_or(u64::MAX), |key| {
                scheduler.explain(client, key).unwrap()
            });
            if !player.has_budget && player.refused.is_empty() {
                assert!(scheduler.status(client).unwrap().is_ready);
                let mut observers = player.observers.keys();
                assert!(observers.all(|&it| scheduler.observer_status(it).unwrap().is_ready));
            }
            for &key in referee.facts.cells.keys().step_by(7) {
                let state = scheduler.explain(client, key).unwrap().state;
                assert_eq!(
                    state == LayerState::Active,
                    player.active.contains_key(&key)
                );
            }
            player.is_revised = false;
            player.failed.clear();
        }
    }

    fn play(mut self) -> BTreeMap<&'static str, u64> {
        for _ in 0..3 {
            for _ in 0..40 {
                for _ in 0..self.random.u8(1..8) {
                    self.do_something();
                    self.scheduler.assert_well_formed();
                }
                if self.random.bool() {
                    self.finish_reads();
                }
                let later = self.referee.now + Duration::from_millis(self.random.u64(..30));
                self.referee.plan(&mut self.scheduler, later);
            }
            self.settle();
        }
        assert!(
            self.referee
                .players
                .keys()
                .all(|&it| self.scheduler.remove_client(it))
        );
        while self
            .scheduler
            .next_wake()
            .is_some_and(|it| it <= self.referee.now)
        {
            self.scheduler.plan(self.referee.now, &mut self.referee);
        }
        assert_eq!(
            self.scheduler.totals(),
            Totals::default(),
            "something leaked"
        );
        self.referee.tally
    }
}

#[test]
fn two_hundred_thousand_random_events_break_no_promise() {
    simulate(0, 200_000);
}

/// `OPENACRE_MODEL_SEED` asks for another start, and `OPENACRE_MODEL_EVENTS` for another length.
#[test]
#[ignore = "takes a minute: cargo test -p openacre-worldpart --test suite million -- --ignored"]
fn a_million_random_events_break_no_promise() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    simulate(
        setting("OPENACRE_MODEL_SEED", 1000),
        setting("OPENACRE_MODEL_EVENTS", 1_000_000),
    );
}

fn simulate(first: u64, events: u64) {
    let (mut tally, mut broken) = (BTreeMap::from([("events", 0)]), Vec::new());
    for seed in first.. {
        let run = std::panic::catch_unwind(|| Run::new(seed).play());
        broken.extend(run.is_err().then_some(seed));
        for (what, count) in run.unwrap_or_default() {
            *tally.entry(what).or_default() += count;
        }
        if tally["events"] >= events || broken.len() == 8 {
            break;
        }
    }
    assert!(broken.is_empty(), "seeds {broken:?}");
    println!("{tally:?}");
    for what in [
        "swaps",
        "bakes",
        "disconnects",
        "time-outs",
        "refusals",
        "failed loads",
        "passes behind",
        "levels",
        "damaged levels",
        "budgets set",
    ] {
        assert!(
            tally.get(what).unwrap_or(&0) * 100_000 >= events,
            "too few {what}: {tally:?}"
        );
    }
}
