//! The finer levels of one client's assets: which fit in the room that its cells leave, and their
//! decisions.
//!
//! They have no acks. One is charged from when it is sent until it is dropped.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Account, Client, ClientCell, Ledger, Outcome, Pass, Rank, SharedBudget};
use crate::schedule::{
    interface::{Availability, Decision, Host, Part},
    resident::ResidentIndex,
    tables::bits,
};
use crate::{ContentHash, FinerLevel};

/// A held level counts as this much nearer, so that near-equals do not keep evicting each other.
const HELD_BONUS: f32 = 0.8;

/// A new level must leave room for the cells' bytes to grow by an eighth. They rise and fall by a few
/// cells as an observer walks, and each rise would otherwise drop a level that the next fall reloads.
const HEADROOM_DIVISOR: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LevelState {
    /// It, or a coarser level of its asset, has no room or cannot be sent.
    LeftOut,
    /// Admitted, and not yet sent.
    Waiting,
    Held,
    Damaged,
}

struct Entry {
    level: FinerLevel,
    state: LevelState,
}

/// The best rank that the observers so far have given each level that they are near.
#[derive(Default)]
pub(crate) struct LevelRanking {
    pub(crate) ranks: FxHashMap<ContentHash, (Rank, FinerLevel)>,
    /// They go from the last to the first, so that removing one skips no other.
    pub(crate) observers_left: usize,
}

#[derive(Default)]
pub(crate) struct Levels {
    /// Those that are wanted, best first. An asset's own go from coarse to fine.
    entries: Vec<Entry>,
    /// What is wanted, or where the observers are, has changed since a ranking last began.
    pub(crate) is_stale: bool,
    /// One that has run out of steps.
    pub(crate) ranking: Option<Box<LevelRanking>>,
    /// The next level needs the room of cells whose unloads are not acked.
    pub(super) waits_for_acks: bool,
    /// Any allowance from this up admits the same levels; `u64::MAX` if more would admit others.
    pub(crate) least_allowance: u64,
}

impl Levels {
    /// Each wanted level, best first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&FinerLevel, LevelState)> {
        self.entries.iter().map(|it| (&it.level, it.state))
    }

    /// Those that are admitted and whose assets are held, best first.
    pub(crate) fn to_send<'a>(&'a self, ledger: &Ledger) -> impl Iterator<Item = &'a FinerLevel> {
        let entries = self.entries.iter();
        (entries.filter(|it| it.is_to_send(ledger))).map(|it| &it.level)
    }

    /// For a new revision, which may no longer have their files.
    pub(super) fn forget_unsent(&mut self) {
        self.entries.retain(|it| it.state == LevelState::Held);
        (self.ranking, self.is_stale) = (None, true);
    }

    pub(super) fn mark_repaired(&mut self, hashes: &[ContentHash]) {
        for entry in &mut self.entries {
            if entry.state == LevelState::Damaged && hashes.contains(&entry.level.asset.hash) {
                entry.state = LevelState::LeftOut;
            }
        }
    }
}

impl Entry {
    fn is_to_send(&self, ledger: &Ledger) -> bool {
        self.state == LevelState::Waiting && ledger.has(Account::Held, self.level.of)
    }
}

impl Client {
    /// Takes a finished ranking as what is wanted, and drops the levels that it does not have.
    pub(crate) fn set_wanted_levels(
        &mut self,
        mut ranking: LevelRanking,
        shared: &mut SharedBudget,
        host: &mut impl Host,
    ) {
        let (mut ranked, mut unwanted) = (Vec::new(), Vec::new());
        for entry in std::mem::take(&mut self.levels.entries) {
            let hash = entry.level.asset.hash;
            match (entry.state, ranking.ranks.remove(&hash)) {
                (LevelState::Held, None) => unwanted.push(entry.level),
                (LevelState::Held, Some((rank, _))) => {
                    ranked.push((rank.scaled(HELD_BONUS), entry))
                }
                (_, Some((rank, _))) if !rank.is_kept() => ranked.push((rank, entry)),
                _ => {}
            }
        }
        self.drop_levels(unwanted, shared, host);
        let new = ranking.ranks.into_values().filter(|it| !it.0.is_kept());
        let state = LevelState::LeftOut;
        ranked.extend(new.map(|(rank, level)| (rank, Entry { level, state })));
        ranked
            .sort_unstable_by_key(|(rank, it)| (*rank, it.level.asset.level, it.level.asset.hash));
        self.levels.entries = ranked.into_iter().map(|it| it.1).collect();
    }

    /// Admits the wanted levels in turn, passing over any that does not fit, and drops the rest.
    pub(crate) fn admit_levels(
        &mut self,
        shared: &mut SharedBudget,
        pass: &mut Pass<'_, impl Host>,
    ) {
        (self.levels.waits_for_acks, self.levels.least_allowance) = (false, 0);
        if self.levels.entries.is_empty() {
            return;
        }
        let mut total = self.bytes_for_cells(pass.index);
        let headroom = total / HEADROOM_DIVISOR;
        // A cell that is left out has the first claim on what room there is.
        let allowance = if self.budget.is_exceeded() {
            0
        } else {
            self.budget.allowance
        };
        let largest = self.largest_load(shared);
        // A level is of no use without the coarser ones of its asset.
        let mut incomplete = FxHashSet::default();
        let (mut dropped, mut lacks_room) = (Vec::new(), false);
        for Entry { level, state } in &mut self.levels.entries {
            let (bytes, is_held) = (level.asset.cost, *state == LevelState::Held);
            let needed = total.saturating_add(bytes + if is_held { 0 } else { headroom });
            lacks_room |= needed > allowance;
            let is_admitted = needed <= allowance
                && bytes <= largest
                && *state != LevelState::Damaged
                && !incomplete.contains(&level.of);
            if is_admitted {
                total += bytes;
            } else {
                incomplete.insert(level.of);
            }
            let stays = is_held && is_admitted && self.ledger.has(Account::Held, level.of);
            if is_held && !stays {
                dropped.push(*level);
            }
            *state = match *state {
                LevelState::Damaged => LevelState::Damaged,
                _ if stays => LevelState::Held,
                _ if is_admitted => LevelState::Waiting,
                _ => LevelState::LeftOut,
            };
        }
        self.levels.least_allowance = if lacks_room {
            u64::MAX
        } else {
            total.saturating_add(headroom)
        };
        self.drop_levels(dropped, shared, pass.host);
    }

    /// What is wanted, and what is no longer but is shown until its proxy has come.
    fn bytes_for_cells(&self, index: &ResidentIndex) -> u64 {
        let mut total = self.ledger.total(Account::Wanted);
        let mut counted = FxHashSet::default();
        for (state, chunk) in self.chunks.iter() {
            for bit in bits(chunk.sent.held() & !chunk.counted().wanted) {
                total += self.cost(ClientCell { state, bit }, index).bytes(|asset| {
                    !self.ledger.has(Account::Wanted, asset.hash) && counted.insert(asset.hash)
                });
            }
        }
        total
    }

    fn drop_levels(
        &mut self,
        mut levels: Vec<FinerLevel>,
        shared: &mut SharedBudget,
        host: &mut impl Host,
    ) {
        levels.sort_by_key(|it| it.asset.level);
        for level in levels.iter().rev() {
            self.ledger.uncharge_bytes(level.asset.cost);
            shared.charged -= level.asset.cost;
            host.deliver(self.id, Decision::DropLevel(level));
        }
    }

    /// Offers the next level, for a client with no cell to wait for.
    pub(super) fn offer_level(
        &mut self,
        shared: &mut SharedBudget,
        pass: &mut Pass<'_, impl Host>,
    ) -> Outcome {
        let mut entries = self.levels.entries.iter();
        let Some(next) = entries.position(|it| it.is_to_send(&self.ledger)) else {
            return Outcome::Stopped;
        };
        let level = self.levels.entries[next].level;
        let bytes = level.asset.cost;
        if self.ledger.total(Account::Charged).saturating_add(bytes) > self.budget.allowance {
            self.levels.waits_for_acks = true;
            return Outcome::Stopped;
        } else if !self.throttle.fits_this_tick(bytes) {
            return Outcome::OwnTickIsFull;
        } else if shared.charged.saturating_add(bytes) > shared.limit {
            return Outcome::SharedBudgetIsFull;
        } else if !shared.throttle.fits_this_tick(bytes) {
            return Outcome::SharedTickIsFull;
        }
        match pass.host.availability(self.id, Part::Asset(&level.asset)) {
            Availability::Pending => {
                self.read_ahead.is_waiting = true;
                return Outcome::Stopped;
            }
            Availability::Damaged(error) => {
                self.levels.entries[next].state = LevelState::Damaged;
                pass.host
                    .deliver(self.id, Decision::LevelDamaged(&level, error));
                // Its room, and that of the finer ones, can go to others.
                self.admit_levels(shared, pass);
            }
            Availability::Ready => {
                self.levels.entries[next].state = LevelState::Held;
                self.ledger.charge_bytes(bytes);
                shared.charged += bytes;
                self.throttle.count_in_tick(bytes);
                shared.throttle.count_in_tick(bytes);
                pass.host.deliver(self.id, Decision::Level(&level));
            }
        }
        Outcome::Advanced
    }
}
