//! Drops a client that has stopped acking before its timeout, if it holds room that another needs.

use super::{
    Decision, Host, Scheduler,
    client::{Account, Client},
};

impl Scheduler {
    /// Call it when the clients in the round robin wait for overall room. It drops at most one.
    pub(super) fn drop_a_stalled_client(&mut self, host: &mut impl Host) {
        let Some(timeout) = self.stall_timeout else {
            return;
        };
        let deadline =
            |client: &Client| Some(client.tickets.silent_since()?.saturating_add(timeout));
        let is_stalled = |client: &Client| deadline(client).is_some_and(|at| at <= self.now);
        // What it has in flight, where 1 is an equal share.
        let shares = |client: &Client| {
            self.shared.throttle.fraction(client.throttle.in_flight()) * self.clients.len() as f64
        };
        let mut waiting = self.round_robin.iter().map(|&slot| &self.clients[slot]);
        if !waiting.any(|client| shares(client) < 1.0 && !is_stalled(client)) {
            return;
        }
        let has_too_much = |client: &&Client| {
            shares(client) > 1.0 || client.ledger.total(Account::Charged) > client.budget.allowance
        };
        let over_share = || self.clients.values().filter(has_too_much);
        let stalled = over_share().filter(|it| is_stalled(it));
        if let Some(id) = stalled
            .max_by(|a, b| shares(a).total_cmp(&shares(b)))
            .map(|it| it.id)
        {
            self.remove_client(id);
            host.deliver(id, Decision::TimedOut);
        } else {
            let deadlines = over_share().filter_map(deadline);
            self.retry_round_robin_at = deadlines.chain(self.retry_round_robin_at).min();
        }
    }
}
