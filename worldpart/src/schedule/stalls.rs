//! Drops a client that has stopped acking before its timeout, if it holds room that another needs.

use super::{Decision, Host, Nanos, Scheduler, client::Client, ledger::Account};

/// The part of the ack timeout that such a client gets: 5 s of the default 60.
const PATIENCE_DIVISOR: u64 = 12;

impl Client {
    /// Since when it has owed an ack and given none.
    fn silent_since(&self) -> Option<Nanos> {
        Some(self.tickets.oldest()?.max(self.last_ack))
    }
}

impl Scheduler {
    /// Call it when the clients in line wait for overall room. It drops at most one.
    pub(super) fn drop_a_stalled_client(&mut self, host: &mut impl Host) {
        let timeout = self.ack_timeout.filter(|_| !self.commons.is_version_1);
        let Some(patience) = timeout.map(|it| it / PATIENCE_DIVISOR) else {
            return;
        };
        let deadline = |client: &Client| Some(client.silent_since()?.saturating_add(patience));
        let is_stalled = |client: &Client| deadline(client).is_some_and(|at| at <= self.now);
        // Above 1, it has more in flight than an equal share.
        let load = |client: &Client| {
            self.commons.flow.fraction(client.flow.in_flight) * self.clients.len() as f64
        };
        let mut waiting = self.line.iter().map(|&it| &self.clients[it as usize]);
        if !waiting.any(|client| load(client) < 1.0 && !is_stalled(client)) {
            return;
        }
        let has_too_much = |client: &&Client| {
            load(client) > 1.0 || client.ledger.total(Account::Charged) > client.allowance
        };
        let holders = || self.clients.iter().map(|it| it.1).filter(has_too_much);
        let stalled = holders().filter(|it| is_stalled(it));
        if let Some(id) = stalled
            .max_by(|a, b| load(a).total_cmp(&load(b)))
            .map(|it| it.id)
        {
            self.remove_client(id);
            host.deliver(id, Decision::TimedOut);
        } else {
            self.line_alarm = holders().filter_map(deadline).chain(self.line_alarm).min();
        }
    }
}
