//! Keeps a client's unacked loads to what its link carries in a moment.
//!
//! A client that fetches its bytes is offered loads faster than they can arrive. Without a bound, an
//! urgent cell would wait behind dozens of others.

use std::{collections::VecDeque, time::Duration};

const FIRST_BYTES: u64 = 1 << 20;
const LEAST_BYTES: u64 = 64 << 10;
/// The window shrinks while acks take this much longer than the quickest did.
const QUEUEING: Duration = Duration::from_millis(250);

pub(super) struct Window {
    /// The ticket, stored bytes and time of each.
    unacked: VecDeque<(u64, u64, Duration)>,
    /// Tickets that have been acked since the last pass.
    acked: Vec<u64>,
    /// Of the assets that the next load brings.
    asset_bytes: u64,
    bytes: u64,
    limit: u64,
    quickest: Duration,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            unacked: VecDeque::new(),
            acked: Vec::new(),
            asset_bytes: 0,
            bytes: 0,
            limit: FIRST_BYTES,
            quickest: Duration::MAX,
        }
    }
}

impl Window {
    pub(super) fn add_asset(&mut self, bytes: u32) {
        self.asset_bytes += u64::from(bytes);
    }

    pub(super) fn add_load(&mut self, ticket: u64, bytes: u32, now: Duration) {
        let bytes = u64::from(bytes) + std::mem::take(&mut self.asset_bytes);
        self.unacked.push_back((ticket, bytes, now));
        self.bytes += bytes;
    }

    /// Returns whether that was a load's ticket.
    pub(super) fn note_ack(&mut self, ticket: u64) -> bool {
        let is_load = (self.unacked.binary_search_by_key(&ticket, |it| it.0)).is_ok();
        self.acked.extend(is_load.then_some(ticket));
        is_load
    }

    /// Only a pass knows the time.
    pub(super) fn take_acks(&mut self, now: Duration) {
        for ticket in self.acked.drain(..) {
            let at = self.unacked.binary_search_by_key(&ticket, |it| it.0);
            let Some((_, bytes, sent)) = at.ok().and_then(|at| self.unacked.remove(at)) else {
                continue;
            };
            self.quickest = self.quickest.min(now - sent);
            if now - sent > self.quickest + QUEUEING {
                self.limit = self.limit.saturating_sub(bytes / 4).max(LEAST_BYTES);
            } else if 2 * self.bytes >= self.limit {
                self.limit += bytes;
            }
            self.bytes -= bytes;
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes >= self.limit
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The wait of the last of 600 loads of 100 KB, and the share of the link that they used.
    fn settle(bytes_per_second: f64, round_trip: f64) -> (f64, f64) {
        let (mut window, mut acks) = (Window::default(), VecDeque::new());
        let (mut now, mut link_is_free, mut wait) = (0.0_f64, 0.0_f64, 0.0);
        for ticket in 0..600 {
            while window.is_full() {
                let (ticket, at) = acks.pop_front().unwrap();
                now = now.max(at);
                window.note_ack(ticket);
                window.take_acks(Duration::from_secs_f64(now));
            }
            window.add_load(ticket, 100_000, Duration::from_secs_f64(now));
            link_is_free = link_is_free.max(now + round_trip) + 100_000.0 / bytes_per_second;
            acks.push_back((ticket, link_is_free + round_trip));
            wait = link_is_free - now;
        }
        (wait, 60e6 / bytes_per_second / link_is_free)
    }

    #[test]
    fn it_fills_a_link_and_keeps_the_queue_short() {
        for (rate, round_trip) in [(300e3, 0.03), (2e6, 0.3), (10e6, 0.05)] {
            let (wait, used) = settle(rate, round_trip);
            assert!(wait < round_trip + 1.0, "{wait} s at {rate}");
            assert!(used > 0.75, "{used} of {rate}");
        }
    }
}
