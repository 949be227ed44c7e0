//! The model's side of the wire: it checks each decision as it comes, and each pass as it ends.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fastrand::Rng;
use openacre_worldpart::{
    CellRef, ContentHash, FinerLevel, LayerState, Swap, Target,
    schedule::{
        Availability, ClientId, Decision, Host, Limits, Part, Refusal, Scheduler, Settings, Step,
    },
};

use super::{
    facts::Facts,
    player::{Held, Player},
    worlds::ground,
};
use crate::rig::damage;

#[derive(Default)]
pub(super) struct Referee {
    pub(super) facts: Facts,
    pub(super) settings: Settings,
    pub(super) players: BTreeMap<ClientId, Player>,
    pub(super) damaged: BTreeSet<ContentHash>,
    pub(super) now: Duration,
    pub(super) this_tick: [u64; 2],
    /// Decides when a read is pending, if the disk is slow.
    pub(super) disk: Option<Rng>,
    pub(super) waiting_for_disk: BTreeSet<ClientId>,
    /// How often each kind of thing happened, to show that the run did test it.
    pub(super) tally: BTreeMap<&'static str, u64>,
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

impl Host for Referee {
    fn availability(&mut self, client: ClientId, part: Part<'_>) -> Availability {
        let hash = match part {
            Part::Cell(cell) => cell.hash(),
            Part::Asset(asset) => asset.hash(),
        };
        if self.damaged.contains(&hash) {
            damage()
        } else if self.disk.as_mut().is_some_and(|it| it.u8(..8) == 0) {
            self.waiting_for_disk.insert(client);
            Availability::Pending
        } else {
            Availability::Ready
        }
    }

    fn deliver(&mut self, client: ClientId, decision: Decision<'_>) {
        self.count("decisions");
        let player = self
            .players
            .get_mut(&client)
            .expect("a decision for a client that is gone");
        match decision {
            Decision::Cell {
                step,
                ticket,
                cell,
                swap,
                ..
            } => {
                self.check_swap(client, step, swap);
                self.step(client, step, ticket, cell);
            }
            Decision::Asset(asset) => {
                let before = player.assets.insert(asset.hash(), asset.bytes());
                assert_eq!(before, None, "an asset came twice");
                player.fresh_asset_bytes += asset.bytes();
                player.resident += asset.bytes();
            }
            Decision::DropAsset(asset) => {
                let is_charged =
                    |it: &&Held| it.last != Step::Unload || it.owes[Step::Unload as usize];
                let charged = player.held.values().filter(is_charged);
                let mut needed = charged.flat_map(|held| player.assets_of(&held.cell));
                assert!(
                    needed.all(|it| it.0 != asset.hash()),
                    "an asset went before its last cell"
                );
                drop(needed);
                assert!(
                    !player.has_level(asset.hash(), 1),
                    "an asset went before its levels"
                );
                player.resident -= player.assets.remove(&asset.hash()).unwrap();
            }
            Decision::Level(level) => self.take_level(client, level),
            Decision::DropLevel(level) => {
                let is_finest = !player.has_level(level.of, level.asset.level() + 1);
                assert!(is_finest, "a level went before a finer one");
                player.resident -= player
                    .levels
                    .remove(&level.asset.hash())
                    .unwrap()
                    .asset
                    .bytes();
            }
            Decision::LevelDamaged(level, _) => {
                assert!(self.damaged.contains(&level.asset.hash()));
                player.damaged_levels.insert(level.asset.hash());
                self.count("damaged levels");
            }
            Decision::Refused(cell, why) => {
                let limits = player.limits.tightest(self.settings.overall);
                let bytes = player.cost([&*self.facts.cells[&cell.key()]].into_iter());
                let mut sizes = [limits.bytes_in_flight, limits.bytes_per_tick]
                    .into_iter()
                    .flatten();
                assert!(match why {
                    Refusal::Damaged(_) => self.damaged.contains(&cell.hash()),
                    _ => sizes.any(|limit| bytes > limit),
                });
                player.refused.insert(cell.hash());
                self.count("refusals");
            }
            Decision::TimedOut => {
                let sent = player.owed.values().next().unwrap().3;
                let is_shared = self.settings.overall != Limits::default();
                let patience = self.settings.ack_timeout.unwrap() / if is_shared { 12 } else { 1 };
                assert!(self.now >= sent + patience, "dropped early");
                self.players.remove(&client);
                self.count("time-outs");
            }
            other => panic!("unexpected {other:?}"),
        }
    }
}

impl Referee {
    pub(super) fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    fn check_swap(&mut self, client: ClientId, step: Step, swap: Option<Swap>) {
        let under_way = &mut self.players.get_mut(&client).unwrap().swap;
        let Some(swap) = swap else {
            return assert!(under_way.is_none(), "a swap was interrupted");
        };
        let (first, count) = under_way.get_or_insert((swap, 0));
        *count += 1;
        assert!(*first == swap && (*count > 1 || step == Step::Deactivate));
        if *count == swap.size {
            assert_eq!(step, Step::Activate);
            *under_way = None;
            self.count("swaps");
        }
    }

    fn step(&mut self, client: ClientId, step: Step, ticket: u64, cell: CellRef<'_>) {
        let (player, now) = (self.players.get_mut(&client).unwrap(), self.now);
        let (key, hash, mut bytes) = (cell.key(), cell.hash(), 0);
        let before = player.held.get(&hash).map(|it| (it.last, it.owes));
        let current = self.facts.cells.get(&key).filter(|it| it.hash == hash);
        match step {
            Step::Load => {
                let cell = current.expect("an old revision was offered");
                assert!(before.is_none(), "{key:?} was loaded twice");
                assert!(!self.damaged.contains(&hash), "a damaged cell was offered");
                assert!(
                    player.takes(cell) || player.is_behind,
                    "{key:?} is not for this client"
                );
                assert!(
                    player
                        .assets_of(cell)
                        .all(|it| player.assets.contains_key(&it.0))
                );
                // A cell that lingers keeps its family wanted.
                let may_linger = cell.grid.unload_delay > 0.0 && cell.grid.hlod_levels > 0;
                assert!(
                    may_linger || player.is_behind || player.may_want(cell, &self.facts, None),
                    "{key:?} is far away"
                );
                let own = cell.bytes[player.channels].unwrap();
                bytes = own + std::mem::take(&mut player.fresh_asset_bytes);
                player.resident += own;
                for sum in [
                    &mut player.this_tick,
                    &mut self.this_tick,
                    &mut player.in_flight,
                ] {
                    *sum = [sum[0] + 1, sum[1] + bytes];
                }
                let (cell, owes) = (cell.clone(), [false; 4]);
                player.held.insert(
                    hash,
                    Held {
                        cell,
                        last: step,
                        owes,
                    },
                );
                player.refused.remove(&hash);
            }
            Step::Activate => {
                let cell = current.expect("an old revision was activated");
                assert!(
                    matches!(before, Some((Step::Load | Step::Deactivate, [false, ..]))),
                    "activated early"
                );
                assert!(
                    player.layer(cell) == LayerState::Active || player.is_behind,
                    "a layer that is off shows"
                );
                player.draw(cell);
            }
            Step::Deactivate => {
                assert_eq!(player.active.remove(&key), Some(hash));
                assert!(player.drawn.remove(&ground(&player.held[&hash].cell)));
            }
            Step::Unload => {
                assert!(matches!(before, Some((Step::Load | Step::Deactivate, _))));
                let is_free =
                    !player.has_budget && !player.is_behind && !player.failed.contains_key(&hash);
                if let Some(cell) = current.filter(|it| is_free && player.takes(it)) {
                    assert!(
                        !player.has_in_range(cell),
                        "{key:?} is in range, and was unloaded"
                    );
                    let left = player.last_in_range.get(&hash);
                    let delay = Duration::from_secs_f64(cell.grid.unload_delay);
                    assert!(
                        left.is_none_or(|&left| now >= left + delay),
                        "{key:?} went early"
                    );
                }
                player.last_in_range.remove(&hash);
            }
        }
        let held = player.held.get_mut(&hash).unwrap();
        assert!(
            !std::mem::replace(&mut held.owes[step as usize], true),
            "a step is owed twice"
        );
        held.last = step;
        assert!(
            player
                .owed
                .insert(ticket, (step, hash, bytes, now))
                .is_none()
        );
        if step == Step::Load {
            self.check_limits(client);
        }
    }

    fn take_level(&mut self, client: ClientId, level: &FinerLevel) {
        let (player, asset) = (self.players.get_mut(&client).unwrap(), level.asset);
        let mut listed = self.facts.cells.values().flat_map(|it| &it.levels);
        assert!(
            listed.any(|it| it.asset == asset),
            "an old revision's level was offered"
        );
        assert!(
            !self.damaged.contains(&asset.hash()),
            "a damaged level was offered"
        );
        assert!(
            player.assets.contains_key(&level.of),
            "a level came before its asset"
        );
        assert!(
            asset.level() == 1 || player.has_level(level.of, asset.level() - 1),
            "a level came before a coarser one"
        );
        assert!(
            player.levels.insert(asset.hash(), *level).is_none(),
            "a level came twice"
        );
        player.damaged_levels.remove(&asset.hash());
        player.resident += asset.bytes();
        for sum in [&mut player.this_tick, &mut self.this_tick] {
            *sum = [sum[0] + 1, sum[1] + asset.bytes()];
        }
        self.check_limits(client);
        self.count("levels");
    }

    fn check_limits(&self, client: ClientId) {
        let player = &self.players[&client];
        assert_within(
            &player.limits,
            player.resident,
            player.in_flight,
            player.this_tick,
        );
        let in_flight = [0, 1].map(|part| self.players.values().map(|it| it.in_flight[part]).sum());
        assert_within(
            &self.settings.overall,
            self.resident(),
            in_flight,
            self.this_tick,
        );
    }

    fn resident(&self) -> u64 {
        self.players.values().map(|player| player.resident).sum()
    }

    pub(super) fn ack(
        &mut self,
        scheduler: &mut Scheduler,
        client: ClientId,
        ticket: u64,
        fails: bool,
    ) {
        let player = self.players.get_mut(&client).unwrap();
        let (step, hash, bytes, _) = player.owed.remove(&ticket).unwrap();
        let held = player.held.get_mut(&hash).unwrap();
        held.owes[step as usize] = false;
        match step {
            Step::Load => player.in_flight = [player.in_flight[0] - 1, player.in_flight[1] - bytes],
            Step::Unload => player.resident -= held.cell.bytes[player.channels].unwrap(),
            _ => {}
        }
        if held.last == Step::Unload && held.owes == [false; 4] {
            player.held.remove(&hash);
        }
        if fails && step == Step::Load {
            player.failed.insert(hash, self.now);
            scheduler.fail(client, ticket).unwrap();
            self.count("failed loads");
        } else {
            scheduler.ack(client, ticket).unwrap();
        }
        assert!(
            scheduler.ack(client, ticket).is_err(),
            "a ticket was taken twice"
        );
        self.count("events");
    }

    pub(super) fn plan(&mut self, scheduler: &mut Scheduler, now: Duration) {
        let tick = |time: Duration| time.as_nanos() / self.settings.tick.as_nanos();
        if tick(now) != tick(self.now) {
            self.this_tick = [0; 2];
            self.players
                .values_mut()
                .for_each(|it| it.this_tick = [0; 2]);
        }
        self.now = now;
        scheduler.plan(now, self);
        scheduler.assert_well_formed();
        assert_eq!(scheduler.totals().resident_bytes, self.resident());
        let facts = &self.facts;
        for (&client, player) in &mut self.players {
            assert!(player.swap.is_none(), "a swap was left unfinished");
            let was_behind = std::mem::replace(&mut player.is_behind, scheduler.is_behind(client));
            if was_behind || player.is_behind {
                *self.tally.entry("passes behind").or_default() += 1;
                player.last_in_range.clear();
                player.covered.clear();
            }
            if player.is_behind {
                continue;
            }
            let overdue = |timeout| {
                player
                    .owed
                    .values()
                    .next()
                    .is_some_and(|it| now >= it.3 + timeout)
            };
            assert!(
                was_behind || !self.settings.ack_timeout.is_some_and(overdue),
                "it should have timed out"
            );
            if was_behind {
                // It may have been planned for its inputs as they were some passes ago.
                continue;
            }
            let held = player.held.values().filter(|it| it.last != Step::Unload);
            let in_range = held
                .filter(|_| !player.has_budget)
                .filter_map(|it| facts.cells.get(&it.cell.key));
            let in_range =
                in_range.filter(|it| player.held.contains_key(&it.hash) && player.has_in_range(it));
            let in_range: Vec<_> = in_range.map(|it| (it.hash, now)).collect();
            player.last_in_range.extend(in_range);
            player.check_for_holes(facts);

            let (status, mut all_are_ready) = (scheduler.status(client).unwrap(), true);
            assert!(
                !status.is_idle || player.owed.is_empty(),
                "idle while acks are owed"
            );
            for (&id, observer) in &player.observers {
                let own = scheduler.observer_status(id).unwrap();
                let (is_exact, is_active) =
                    (player.is_exact(observer), observer.target == Target::Active);
                // A proxy whose children have nothing to draw looks replaced to the model.
                let is_plain = player.failed.is_empty() && player.channels != 2;
                if own.is_ready || is_exact && is_active && is_plain {
                    assert_eq!(
                        own.is_ready,
                        player.satisfies(observer, facts),
                        "readiness is wrong"
                    );
                }
                if !own.is_blocked || is_exact {
                    assert_eq!(
                        own.is_blocked,
                        player.is_blocked(observer, facts),
                        "blocking is wrong"
                    );
                }
                all_are_ready &= own.is_ready || !is_active;
            }
            assert!(all_are_ready || !status.is_ready);
        }
    }
}
