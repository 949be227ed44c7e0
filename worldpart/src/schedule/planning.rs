//! One planning pass. It visits only the observers that are due and the clients that changed.

use std::{sync::Arc, time::Duration};

use super::{
    Decision, Host, ObserverId, Scheduler,
    admission::{Shares, rank_levels},
    client::{Account, Client, Outcome, Pass},
    interface::{ClientSlot, Nanos, nanos},
    tables::Id,
};

/// How many neighbouring slots of clients are planned together. What one stage reads of so many
/// is still in the cache for the next, and there are enough for prefetches to run ahead.
const CLIENTS_PER_BATCH: usize = 64;

/// A [`Pass`] that borrows only the fields it names, so the others stay free.
macro_rules! pass {
    ($scheduler:ident, $host:ident) => {
        &mut Pass {
            now: $scheduler.now,
            index: &$scheduler.index,
            host: &mut *$host,
        }
    };
}

impl Scheduler {
    /// Makes every decision that can be made now, within each client's
    /// [steps](super::Settings::steps_per_pass), and gives each to `host`.
    ///
    /// `now` is the time since the caller started. If it goes back, it is taken to stand still.
    pub fn plan(&mut self, now: Duration, host: &mut impl Host) {
        let _span = tracing::trace_span!("plan").entered();
        self.now = self.now.max(nanos(now));
        self.pass += 1;
        self.needs_pass = false;
        self.wake_clients(host);
        self.retry_unread_pages();
        let mut due = std::mem::take(&mut self.observers.due);
        if self.clients_compete {
            self.run_stages(&due, host);
        } else {
            self.run_stages_in_batches(&mut due, host);
        }
        // Those that came due meanwhile wait for the next pass, in the buffer that has grown.
        due.clear();
        due.append(&mut self.observers.due);
        self.observers.due = due;
        self.release_abandoned_views();
        self.index.trim();
        self.report_released_blocks(host);
        self.old_worlds.retain(|world| Arc::strong_count(world) > 1);
    }

    /// Runs every stage, for the clients of `due` and the dirty clients.
    fn run_stages(&mut self, due: &[ObserverId], host: &mut impl Host) {
        self.scan_due_observers(due, host);
        self.scan_deferred_observers(host);
        self.update_wanted(host);
        self.divide_shared_budget();
        self.serve_dirty_clients(host);
        self.serve_round_robin(host);
    }

    /// Clients that share no limit do not depend on each other, so they can go a batch at a time.
    fn run_stages_in_batches(&mut self, due: &mut [ObserverId], host: &mut impl Host) {
        let client_of =
            |it: &Self, id: &ObserverId| it.observers.client_of(*id).unwrap_or_default();
        due.sort_by_key(|id| client_of(self, id));
        let spare = std::mem::take(&mut self.spare_dirty);
        let mut dirty = std::mem::replace(&mut self.dirty, spare);
        dirty.sort_unstable();
        let mut due = &*due;
        let mut next = 0;
        let count = dirty.len();
        loop {
            let firsts = [
                due.first().map(|id| client_of(self, id)),
                dirty[next..count].first().copied(),
            ];
            let Some(first) = firsts.into_iter().flatten().min() else {
                break;
            };
            let is_in_batch = |slot: ClientSlot| slot.index() - first.index() < CLIENTS_PER_BATCH;
            let length = due
                .iter()
                .take_while(|id| is_in_batch(client_of(self, id)))
                .count();
            let slots = dirty[next..count].iter();
            self.dirty.extend(slots.take_while(|&&it| is_in_batch(it)));
            next += self.dirty.len();
            self.run_stages(&due[..length], host);
            due = &due[length..];
            // Those that are dirty again wait for the next pass.
            dirty.append(&mut self.dirty);
        }
        self.dirty.extend(dirty.drain(..).skip(count));
        self.spare_dirty = dirty;
    }

    pub(super) fn report_released_blocks(&mut self, host: &mut impl Host) {
        (self.index.released.drain(..)).for_each(|id| host.block_released(id));
    }

    /// When to plan again if no input comes first; `None` when no timer is running.
    pub fn next_wake(&self) -> Option<Duration> {
        let has_work = self.needs_pass
            || !self.dirty.is_empty()
            || !self.observers.due.is_empty()
            || !self.abandoned_views.is_empty();
        let at_once = has_work.then_some(self.now);
        let wake_up = self.wake_ups.first().map(|&(at, _)| at);
        [
            at_once,
            wake_up,
            self.retry_round_robin_at,
            self.retry_pages_at,
        ]
        .into_iter()
        .flatten()
        .min()
        .map(Duration::from_nanos)
    }

    fn tick(&self) -> u64 {
        self.now / self.tick_length
    }

    fn next_tick(&self) -> Nanos {
        (self.tick() + 1).saturating_mul(self.tick_length)
    }

    fn ack_deadline(&self, client: &Client) -> Option<Nanos> {
        let since = (client.tickets.oldest()?).max(client.tickets.timeout_restarted_at);
        Some(since.saturating_add(self.ack_timeout?))
    }

    /// Marks the clients whose wake-up has come as dirty, or drops them if an ack is overdue.
    fn wake_clients(&mut self, host: &mut impl Host) {
        while let Some(&(_, slot)) = self.wake_ups.first().filter(|(at, _)| *at <= self.now) {
            self.wake_ups.pop_first();
            self.clients[slot].listed.to_wake_at = None;
            let client = &self.clients[slot];
            if self
                .ack_deadline(client)
                .is_some_and(|deadline| deadline <= self.now)
            {
                let id = client.id;
                self.remove_client(id);
                host.deliver(id, Decision::TimedOut);
            } else {
                self.mark_dirty(slot);
            }
        }
    }

    fn update_wanted(&mut self, host: &mut impl Host) {
        for &slot in &self.dirty {
            let client = &mut self.clients[slot];
            if client.work.is_unfinished() {
                client.drop_unused_assets(host);
                continue;
            }
            client.prefetch_acked(&self.index);
            client.update_wanted(pass!(self, host));
            if let Some(since) = client.work.take_deferred_revision() {
                client.add_new_cells_to_swap(since, &self.index);
            }
            self.demands_changed |= client.budget.is_admission_stale;
        }
    }

    /// Gives each client its allowance, and marks as dirty those for which that changes anything.
    fn divide_shared_budget(&mut self) {
        if !std::mem::take(&mut self.demands_changed) || self.shared.limit == u64::MAX {
            return;
        }
        let demand = |client: &Client| client.ledger.demand().min(client.budget.limit());
        let mut demands: Vec<_> = self.clients.values().map(demand).collect();
        let shares = Shares::divide(self.shared.limit, &mut demands);
        for client in self.clients.values_mut() {
            let allowance = shares.allowance(demand(client)).min(client.budget.limit());
            if std::mem::replace(&mut client.budget.allowance, allowance) == allowance {
                continue;
            }
            let admits_the_same = if client.budget.is_exceeded() {
                client.budget.leaves_out_the_same()
            } else {
                client.ledger.total(Account::Wanted) <= allowance
            };
            let is_unaffected = admits_the_same
                && client.ledger.total(Account::Held) <= allowance
                && client.queue.is_empty()
                && client.levels.least_allowance <= allowance;
            if !is_unaffected && !std::mem::replace(&mut client.listed.as_dirty, true) {
                self.dirty.push(client.id.slot);
            }
        }
    }

    /// For each: admits cells, updates what is active, and offers loads or joins the round robin.
    fn serve_dirty_clients(&mut self, host: &mut impl Host) {
        self.shared.throttle.enter_tick(self.tick());
        let mut dirty = std::mem::replace(&mut self.dirty, std::mem::take(&mut self.spare_list));
        for slot in dirty.drain(..) {
            let client = &mut self.clients[slot];
            client.listed.as_dirty = false;
            let steps = client.work.steps_left(self.pass, self.steps_per_pass);
            if self.index.has_levels {
                client.levels.is_stale |= client.budget.is_admission_stale;
            }
            if !client.work.has_deferred_scans()
                && let Some(unfinished) =
                    (self.admission).admit(client, &self.observers, steps, pass!(self, host))
            {
                client.work.defer_ranking(unfinished, self.pass);
            }
            if client.work.is_unfinished() {
                self.mark_dirty(slot);
                continue;
            }
            client.work.finish(self.pass, &mut self.observers.due);
            self.activation.update_active(client, pass!(self, host));
            if client.ledger.total(Account::Held) > client.budget.allowance {
                client.evict_fallbacks(&self.index);
            }
            if self.index.has_levels {
                if let Some(ranking) = rank_levels(client, &self.observers, &self.index, steps) {
                    client.set_wanted_levels(ranking, &mut self.shared, host);
                }
                client.admit_levels(&mut self.shared, pass!(self, host));
            }
            if !self.clients_compete {
                let mut outcome = Outcome::Advanced;
                while outcome == Outcome::Advanced {
                    outcome = client.offer_next(&mut self.shared, pass!(self, host));
                }
                self.end_turn(slot, outcome, host);
            } else if !std::mem::replace(&mut client.listed.in_round_robin, true) {
                self.round_robin.push_back(slot);
            }
        }
        self.spare_list = dirty;
    }

    /// Under overall limits clients take turns, a load at a time. Those that were held up go first
    /// in the next pass, in the order in which they stopped.
    fn serve_round_robin(&mut self, host: &mut impl Host) {
        self.retry_round_robin_at = None;
        let mut held_up = std::mem::take(&mut self.spare_list);
        let mut lacks_room = false;
        while let Some(slot) = self.round_robin.pop_front() {
            let client = &mut self.clients[slot];
            if client.work.has_backlog() {
                // It joins again once it has been planned.
                client.listed.in_round_robin = false;
                continue;
            }
            let outcome = client.offer_next(&mut self.shared, pass!(self, host));
            match outcome {
                Outcome::Advanced => {
                    self.round_robin.push_back(slot);
                    continue;
                }
                Outcome::SharedBudgetIsFull => {
                    lacks_room = true;
                    held_up.push(slot);
                }
                Outcome::SharedTickIsFull => {
                    self.retry_round_robin_at = Some(self.next_tick());
                    held_up.push(slot);
                }
                Outcome::Stopped | Outcome::OwnTickIsFull => client.listed.in_round_robin = false,
            }
            self.end_turn(slot, outcome, host);
        }
        self.round_robin.extend(held_up.drain(..));
        self.spare_list = held_up;
        if lacks_room {
            self.drop_a_stalled_client(host);
        }
    }

    /// Ends a client's part in this pass, and arranges its next.
    #[inline]
    fn end_turn(&mut self, slot: ClientSlot, outcome: Outcome, host: &mut impl Host) {
        let client = &mut self.clients[slot];
        client.request_read_ahead(self.settings.read_ahead, pass!(self, host));
        client
            .timers
            .expire_unload_delays(self.now, &mut client.chunks);
        if client.migration.is_some() {
            client.release_old_revisions(&self.index);
        }
        let client = &self.clients[slot];
        let next_tick = (outcome == Outcome::OwnTickIsFull).then(|| self.next_tick());
        let wake = [
            next_tick,
            client.timers.next_due(),
            self.ack_deadline(client),
        ]
        .into_iter()
        .flatten()
        .min();
        // A wake-up that comes too early costs less than moving it after every ack.
        if let Some(at) = wake.filter(|&at| client.listed.to_wake_at.is_none_or(|set| at < set)) {
            if let Some(set) = self.clients[slot].listed.to_wake_at.replace(at) {
                self.wake_ups.remove(&(set, slot));
            }
            self.wake_ups.insert((at, slot));
        }
        let client = &self.clients[slot];
        if client.budget.is_admission_stale
            || client.queue.needs_refill()
            || client.chunks.any_is_dirty()
            || self.index.has_levels && (client.levels.is_stale || client.levels.ranking.is_some())
        {
            self.mark_dirty(slot);
        }
    }
}
