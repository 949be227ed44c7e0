//! One planning pass. It visits only the observers that strayed and the clients that changed.

use std::{sync::Arc, time::Duration};

use super::{
    Decision, Host, Nanos, ObserverId, Scheduler,
    cache::prefetch,
    client::{Client, Pass},
    dispatch::Outcome,
    ledger::Account,
    nanos,
    shares::Shares,
};

/// How often an index page that cannot be read is tried again.
const BLIND_RETRY: Duration = Duration::from_secs(1);

/// How many neighbouring places in the table of clients make a group.
const GROUP: u32 = 64;

/// A [`Pass`] that borrows only the fields it names, so the others stay free.
macro_rules! pass {
    ($scheduler:ident, $host:ident) => {
        &mut Pass {
            now: $scheduler.now,
            atlas: &$scheduler.atlas,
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
        self.is_due = false;
        self.ring_alarms(host);
        self.retry_the_blind();
        let mut strayed = std::mem::take(&mut self.trackers.strayed);
        match self.clients_compete {
            true => self.plan_together(&strayed, host),
            false => self.plan_in_groups(&mut strayed, host),
        }
        strayed.clear();
        strayed.append(&mut self.trackers.strayed);
        self.trackers.strayed = strayed;
        self.release_abandoned_views();
        self.atlas.trim();
        self.report_released_blocks(host);
        self.old_worlds.retain(|world| Arc::strong_count(world) > 1);
    }

    /// For these observers, their clients and the dirty ones.
    fn plan_together(&mut self, strayed: &[ObserverId], host: &mut impl Host) {
        self.follow_observers(strayed, host);
        self.resume_following(host);
        self.take_stock(host);
        self.divide_budget();
        self.serve_dirty_clients(host);
        self.serve_line(host);
    }

    /// Clients that share no limit are planned a few at a time, so that what one stage has read is
    /// still in the cache for the next.
    fn plan_in_groups(&mut self, strayed: &mut [ObserverId], host: &mut impl Host) {
        let client_of = |it: &Self, id: &ObserverId| it.trackers.client_of(*id).unwrap_or(0);
        strayed.sort_by_key(|id| client_of(self, id));
        let spare = std::mem::take(&mut self.spare_dirty);
        let mut dirty = std::mem::replace(&mut self.dirty, spare);
        dirty.sort_unstable();
        let (mut strayed, mut next, count) = (&*strayed, 0, dirty.len());
        loop {
            let firsts = [
                strayed.first().map(|id| client_of(self, id)),
                dirty[next..count].first().copied(),
            ];
            let Some(first) = firsts.into_iter().flatten().min() else {
                break;
            };
            let is_in_group = |place: u32| place - first < GROUP;
            let ids = strayed.iter();
            let length = ids
                .take_while(|id| is_in_group(client_of(self, id)))
                .count();
            let places = dirty[next..count].iter();
            self.dirty.extend(places.take_while(|&&it| is_in_group(it)));
            next += self.dirty.len();
            self.plan_together(&strayed[..length], host);
            strayed = &strayed[length..];
            // Those that are dirty again wait for the next pass.
            dirty.append(&mut self.dirty);
        }
        self.dirty.extend(dirty.drain(..).skip(count));
        self.spare_dirty = dirty;
    }

    pub(super) fn report_released_blocks(&mut self, host: &mut impl Host) {
        (self.atlas.released.drain(..)).for_each(|id| host.block_released(id));
    }

    /// When to plan again if no input comes first; `None` when no timer is running.
    pub fn next_wake(&self) -> Option<Duration> {
        let is_due = self.is_due
            || !self.dirty.is_empty()
            || !self.trackers.strayed.is_empty()
            || !self.abandoned_views.is_empty();
        let at_once = is_due.then_some(self.now);
        let alarm = self.alarms.first().map(|&(at, _)| at);
        [at_once, alarm, self.line_alarm, self.blind_alarm]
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
        Some(client.tickets.oldest()?.saturating_add(self.ack_timeout?))
    }

    fn ring_alarms(&mut self, host: &mut impl Host) {
        while let Some(&(_, place)) = self.alarms.first().filter(|(at, _)| *at <= self.now) {
            self.alarms.pop_first();
            self.clients[place as usize].alarm = None;
            let client = &self.clients[place as usize];
            if self
                .ack_deadline(client)
                .is_some_and(|deadline| deadline <= self.now)
            {
                let id = client.id;
                self.remove_client(id);
                host.deliver(id, Decision::TimedOut);
            } else {
                self.mark_dirty(place);
            }
        }
    }

    fn retry_the_blind(&mut self) {
        if self.blind_alarm.take_if(|at| *at <= self.now).is_some() {
            for id in std::mem::take(&mut self.blind) {
                if self.trackers.client_of(id).is_some() {
                    self.trackers.reset(id.place);
                }
            }
        }
    }

    fn follow_observers(&mut self, strayed: &[ObserverId], host: &mut impl Host) {
        for (index, &id) in strayed.iter().enumerate() {
            // Each step of the way from an id to its patches is asked for one turn before the next.
            let coming = |turns: usize| self.trackers.find(*strayed.get(index + turns)?);
            if let Some((_, tracker)) = coming(3) {
                prefetch(tracker);
            }
            if let Some((_, tracker)) = coming(2) {
                prefetch(&*tracker.views);
            }
            if let Some((mover, tracker)) = coming(1) {
                prefetch(&self.clients[mover.client as usize]);
                (tracker.views.iter()).for_each(|view| prefetch(&*view.patches));
            }
            let client = self.trackers.client_of(id);
            if let Some(place) = client.filter(|_| self.trackers.is_due(id.place)) {
                self.follow(id, place, host);
            }
        }
    }

    /// Scans the views that have used more than `share` of their slack; returns whether any had.
    pub(super) fn refresh(&mut self, observer: u32, share: f64, host: &mut impl Host) -> bool {
        let place = self.trackers.mover(observer).client;
        let (client, atlas) = (&mut self.clients[place as usize], &mut self.atlas);
        let (has_moved, is_blind) =
            (self.trackers).refresh(observer, share, client, atlas, &mut self.scratch, host);
        if client.wants_changed {
            self.mark_dirty(place);
        }
        if is_blind {
            self.blind.insert(self.trackers.id(observer));
            (self.blind_alarm).get_or_insert(self.now.saturating_add(nanos(BLIND_RETRY)));
        }
        has_moved
    }

    fn take_stock(&mut self, host: &mut impl Host) {
        for &place in &self.dirty {
            let client = &mut self.clients[place as usize];
            if client.is_following() || client.is_ranking() {
                client.drop_unneeded_assets(host);
                continue;
            }
            client.prefetch_acked(&self.atlas);
            client.take_stock(pass!(self, host));
            if let Some(since) = (client.backlog.as_mut()).and_then(|it| it.revised_since.take()) {
                client.stand_new_cells(since, &self.atlas);
            }
            self.demands_changed |= client.wants_changed;
        }
    }

    fn divide_budget(&mut self) {
        if !std::mem::take(&mut self.demands_changed) || self.commons.budget == u64::MAX {
            return;
        }
        let demand = |client: &Client| {
            (client.ledger.total(Account::Wanted) - client.spare_bytes).min(client.budget)
        };
        let mut demands: Vec<_> = self
            .clients
            .iter()
            .map(|(_, client)| demand(client))
            .collect();
        let shares = Shares::divide(self.commons.budget, &mut demands);
        for (place, client) in &mut self.clients {
            let allowance = shares.allowance(demand(client)).min(client.budget);
            if std::mem::replace(&mut client.allowance, allowance) == allowance {
                continue;
            }
            let admits_the_same = match &client.binding {
                Some(same) => same.contains(&allowance),
                None => client.ledger.total(Account::Wanted) <= allowance,
            };
            let is_content = admits_the_same
                && client.ledger.total(Account::Held) <= allowance
                && client.queue.is_empty();
            if !is_content && !std::mem::replace(&mut client.is_dirty, true) {
                self.dirty.push(place as u32);
            }
        }
    }

    fn serve_dirty_clients(&mut self, host: &mut impl Host) {
        self.commons.flow.enter_tick(self.tick());
        let mut dirty = std::mem::replace(&mut self.dirty, std::mem::take(&mut self.spare_list));
        for place in dirty.drain(..) {
            let client = &mut self.clients[place as usize];
            client.is_dirty = false;
            let steps = client.steps.left_in(self.pass, self.steps_per_pass);
            if !client.is_following()
                && let Some(ranking) =
                    (self.admission).admit(client, &self.trackers, steps, pass!(self, host))
            {
                client.backlog(self.pass).ranking = Some(ranking);
            }
            if client.is_following() || client.is_ranking() {
                self.mark_dirty(place);
                continue;
            }
            self.end_backlog(place);
            let client = &mut self.clients[place as usize];
            self.display.show(client, pass!(self, host));
            if client.ledger.total(Account::Held) > client.allowance {
                client.doom_stand_ins(&self.atlas);
            }
            if !self.clients_compete {
                let mut outcome = Outcome::Advanced;
                while outcome == Outcome::Advanced {
                    outcome = self.offer_next(place, host);
                }
                self.rest(place, outcome, host);
            } else if !std::mem::replace(&mut client.is_in_line, true) {
                self.line.push_back(place);
            }
        }
        self.spare_list = dirty;
    }

    /// Under overall limits clients take turns, a load at a time. Those that were held up go first
    /// in the next pass, in the order in which they stopped.
    fn serve_line(&mut self, host: &mut impl Host) {
        self.line_alarm = None;
        let mut held_up = std::mem::take(&mut self.spare_list);
        let mut lacks_room = false;
        while let Some(place) = self.line.pop_front() {
            let client = &mut self.clients[place as usize];
            if client.backlog.is_some() {
                // It joins the line again once it has been planned.
                client.is_in_line = false;
                continue;
            }
            let outcome = self.offer_next(place, host);
            match outcome {
                Outcome::Advanced => {
                    self.line.push_back(place);
                    continue;
                }
                Outcome::CommonsAreFull => {
                    lacks_room = true;
                    held_up.push(place);
                }
                Outcome::CommonTickIsFull => {
                    self.line_alarm = Some(self.next_tick());
                    held_up.push(place);
                }
                Outcome::Stopped | Outcome::OwnTickIsFull => {
                    self.clients[place as usize].is_in_line = false
                }
            }
            self.rest(place, outcome, host);
        }
        self.line.extend(held_up.drain(..));
        self.spare_list = held_up;
        if lacks_room {
            self.drop_a_stalled_client(host);
        }
    }

    #[inline]
    fn offer_next(&mut self, place: u32, host: &mut impl Host) -> Outcome {
        let client = &mut self.clients[place as usize];
        client.flow.enter_tick(self.commons.flow.tick());
        client.offer_next(&mut self.commons, pass!(self, host))
    }

    /// Ends a client's part in this pass, and arranges its next.
    #[inline]
    fn rest(&mut self, place: u32, outcome: Outcome, host: &mut impl Host) {
        let client = &mut self.clients[place as usize];
        client.announce(self.settings.read_ahead, pass!(self, host));
        client.expire_lingering(self.now);
        if client.revising.is_some() {
            client.finish_revising(&self.atlas);
        }
        let client = &self.clients[place as usize];
        let next_tick = (outcome == Outcome::OwnTickIsFull).then(|| self.next_tick());
        let wake = [next_tick, client.next_timer(), self.ack_deadline(client)]
            .into_iter()
            .flatten()
            .min();
        // An alarm that rings too early costs less than moving it after every ack.
        if let Some(at) = wake.filter(|&at| client.alarm.is_none_or(|set| at < set)) {
            if let Some(set) = self.clients[place as usize].alarm.replace(at) {
                self.alarms.remove(&(set, place));
            }
            self.alarms.insert((at, place));
        }
        let client = &self.clients[place as usize];
        if client.wants_changed
            || client.queue.needs_refill()
            || !client.touched.is_empty()
            || !client.unshown.is_empty()
        {
            self.mark_dirty(place);
        }
    }
}
