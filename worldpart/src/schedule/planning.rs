//! One planning pass. It visits only the observers that strayed and the clients that changed.

use std::time::Duration;

use super::{
    Decision, Host, Nanos, Scheduler,
    cache::prefetch,
    client::{Client, Pass},
    dispatch::Outcome,
    ledger::Account,
    nanos,
    shares::Shares,
};

/// A [`Pass`] that borrows only the fields it names, so the others stay free.
macro_rules! pass {
    ($scheduler:ident, $host:ident) => {
        &mut Pass {
            now: $scheduler.now,
            atlas: &$scheduler.atlas,
            reaches: &$scheduler.reaches,
            host: &mut *$host,
        }
    };
}

impl Scheduler {
    /// Makes every decision that can be made now, and gives each to `host`.
    ///
    /// `now` is the time since the caller started. If it goes back, it is taken to stand still.
    pub fn plan(&mut self, now: Duration, host: &mut impl Host) {
        let _span = tracing::trace_span!("plan").entered();
        self.now = self.now.max(nanos(now));
        self.is_due = false;
        self.ring_alarms(host);
        self.follow_observers(host);
        self.take_stock(host);
        self.divide_budget();
        self.serve_dirty_clients(host);
        self.serve_line(host);
        self.atlas.trim(host);
    }

    /// When to plan again if no input comes first; `None` when no timer is running.
    pub fn next_wake(&self) -> Option<Duration> {
        let at_once =
            (self.is_due || !self.dirty.is_empty() || !self.strayed.is_empty()).then_some(self.now);
        let alarm = self.alarms.first().map(|&(at, _)| at);
        [at_once, alarm, self.line_alarm]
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

    fn follow_observers(&mut self, host: &mut impl Host) {
        for index in 0..self.strayed.len() {
            let id = self.strayed[index];
            // Each step of the way from an id to its patches is asked for one turn before the next.
            let coming = |turns: usize| {
                let id = self.strayed.get(index + turns)?;
                self.observers.get(id.place as usize)
            };
            if let Some(observer) = coming(2) {
                prefetch(&*observer.views);
            }
            if let Some(observer) = coming(1) {
                prefetch(&self.clients[observer.client as usize]);
                for view in &observer.views {
                    prefetch(&*view.patches);
                }
            }
            if let Some(place) = self.client_of(id) {
                let client = &mut self.clients[place as usize];
                self.observers[id.place as usize].refresh(
                    &self.reaches,
                    client,
                    &mut self.atlas,
                    &mut self.survey,
                    host,
                );
                self.mark_dirty(place);
            }
        }
        self.strayed.clear();
    }

    fn take_stock(&mut self, host: &mut impl Host) {
        for &place in &self.dirty {
            let client = &mut self.clients[place as usize];
            client.take_stock(pass!(self, host));
            client.sweep(&mut self.atlas);
            self.demands_changed |= client.wants_changed;
        }
    }

    fn divide_budget(&mut self) {
        if !std::mem::take(&mut self.demands_changed) || self.commons.budget == u64::MAX {
            return;
        }
        let demand = |client: &Client| client.ledger.total(Account::Wanted).min(client.budget);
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
            self.admission
                .admit(client, &self.observers, pass!(self, host));
            client.clear_lingering(0, pass!(self, host));
            client.activate(pass!(self, host));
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
        while let Some(place) = self.line.pop_front() {
            let outcome = self.offer_next(place, host);
            match outcome {
                Outcome::Advanced => {
                    self.line.push_back(place);
                    continue;
                }
                Outcome::CommonsAreFull => held_up.push(place),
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
        self.clients[place as usize].announce(self.read_ahead, pass!(self, host));
        let client = &self.clients[place as usize];
        let next_tick = (outcome == Outcome::OwnTickIsFull).then(|| self.next_tick());
        let wake = [
            next_tick,
            client.next_departure(),
            self.ack_deadline(client),
        ]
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
        if self.clients[place as usize].wants_changed {
            self.mark_dirty(place);
        }
    }
}
