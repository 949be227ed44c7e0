//! Limits on loads in flight and per tick, for one client or for all.

use super::Limits;

#[derive(Clone, Copy, Default)]
pub(super) struct Amount {
    pub(super) loads: u64,
    pub(super) bytes: u64,
}

impl Amount {
    fn limit(loads: Option<u64>, bytes: Option<u64>) -> Self {
        Self {
            loads: loads.unwrap_or(u64::MAX),
            bytes: bytes.unwrap_or(u64::MAX),
        }
    }

    #[inline]
    fn has_room(self, limit: Self, bytes: u64) -> bool {
        self.loads < limit.loads && bytes <= limit.bytes - self.bytes
    }
}

pub(super) struct Flow {
    pub(super) in_flight: Amount,
    most_in_flight: Amount,
    tick: u64,
    this_tick: Amount,
    most_per_tick: Amount,
}

impl Flow {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            in_flight: Amount::default(),
            most_in_flight: Amount::limit(limits.loads_in_flight, limits.bytes_in_flight),
            tick: 0,
            this_tick: Amount::default(),
            most_per_tick: Amount::limit(limits.loads_per_tick, limits.bytes_per_tick),
        }
    }

    pub(super) fn tick(&self) -> u64 {
        self.tick
    }

    #[inline]
    pub(super) fn enter_tick(&mut self, tick: u64) {
        if self.tick != tick {
            (self.tick, self.this_tick) = (tick, Amount::default());
        }
    }

    #[inline]
    pub(super) fn largest_load(&self) -> u64 {
        self.most_in_flight.bytes.min(self.most_per_tick.bytes)
    }

    #[inline]
    pub(super) fn fits_in_flight(&self, bytes: u64) -> bool {
        self.in_flight.has_room(self.most_in_flight, bytes)
    }

    #[inline]
    pub(super) fn fits_this_tick(&self, bytes: u64) -> bool {
        self.this_tick.has_room(self.most_per_tick, bytes)
    }

    /// Whether one who has `share` in flight may add to it: only while more than that is still free.
    /// So a client that stops acking takes about half of what is left, and never all.
    #[inline]
    pub(super) fn has_spare_for(&self, share: Amount) -> bool {
        share.loads < self.most_in_flight.loads - self.in_flight.loads
            && share.bytes < self.most_in_flight.bytes - self.in_flight.bytes
    }

    /// The last quarter is for clients with nothing in flight, so it takes many that stop acking to
    /// use it all.
    #[inline]
    pub(super) fn is_down_to_reserve(&self) -> bool {
        let (used, most) = (self.in_flight, self.most_in_flight);
        most.loads - used.loads <= most.loads / 4 || most.bytes - used.bytes <= most.bytes / 4
    }

    /// The larger of the parts of the two limits that `amount` is.
    pub(super) fn fraction(&self, amount: Amount) -> f64 {
        let most = self.most_in_flight;
        f64::max(
            amount.loads as f64 / most.loads as f64,
            amount.bytes as f64 / most.bytes as f64,
        )
    }

    #[inline]
    pub(super) fn send(&mut self, bytes: u64) {
        for amount in [&mut self.in_flight, &mut self.this_tick] {
            amount.loads += 1;
            amount.bytes += bytes;
        }
    }

    #[inline]
    pub(super) fn land(&mut self, landed: Amount) {
        self.in_flight.loads -= landed.loads;
        self.in_flight.bytes -= landed.bytes;
    }
}
