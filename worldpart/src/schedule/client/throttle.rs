//! Limits on loads in flight and per tick, for one client or for all.

use crate::schedule::interface::Limits;

/// A number of loads, and their bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Loads {
    pub(crate) count: u64,
    pub(crate) bytes: u64,
}

impl Loads {
    fn limit(count: Option<u64>, bytes: Option<u64>) -> Self {
        Self {
            count: count.unwrap_or(u64::MAX),
            bytes: bytes.unwrap_or(u64::MAX),
        }
    }

    /// Whether one more load of `bytes` stays within `limit`.
    #[inline]
    fn has_room(self, limit: Self, bytes: u64) -> bool {
        self.count < limit.count && bytes <= limit.bytes - self.bytes
    }
}

pub(crate) struct Throttle {
    in_flight: Loads,
    max_in_flight: Loads,
    tick: u64,
    this_tick: Loads,
    max_per_tick: Loads,
}

impl Throttle {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            in_flight: Loads::default(),
            max_in_flight: Loads::limit(limits.loads_in_flight, limits.bytes_in_flight),
            tick: 0,
            this_tick: Loads::default(),
            max_per_tick: Loads::limit(limits.loads_per_tick, limits.bytes_per_tick),
        }
    }

    /// Sent, and not acked.
    #[inline]
    pub(crate) fn in_flight(&self) -> Loads {
        self.in_flight
    }

    #[inline]
    pub(super) fn tick(&self) -> u64 {
        self.tick
    }

    #[inline]
    pub(crate) fn enter_tick(&mut self, tick: u64) {
        if self.tick != tick {
            self.tick = tick;
            self.this_tick = Loads::default();
        }
    }

    #[inline]
    pub(super) fn largest_load(&self) -> u64 {
        self.max_in_flight.bytes.min(self.max_per_tick.bytes)
    }

    #[inline]
    pub(super) fn fits_in_flight(&self, bytes: u64) -> bool {
        self.in_flight.has_room(self.max_in_flight, bytes)
    }

    #[inline]
    pub(super) fn fits_this_tick(&self, bytes: u64) -> bool {
        self.this_tick.has_room(self.max_per_tick, bytes)
    }

    /// Whether a client with `share` in flight may add to it: only while more than that is still free.
    /// So one that stops acking takes about half of what is left, and never all.
    #[inline]
    pub(super) fn has_more_free_than(&self, share: Loads) -> bool {
        share.count < self.max_in_flight.count - self.in_flight.count
            && share.bytes < self.max_in_flight.bytes - self.in_flight.bytes
    }

    /// The last quarter is for clients with nothing in flight, so it takes many that stop acking to
    /// use it all.
    #[inline]
    pub(super) fn is_down_to_reserve(&self) -> bool {
        let (used, max) = (self.in_flight, self.max_in_flight);
        max.count - used.count <= max.count / 4 || max.bytes - used.bytes <= max.bytes / 4
    }

    /// How much of the in-flight limits `loads` take: by count or by bytes, whichever is more.
    pub(crate) fn fraction(&self, loads: Loads) -> f64 {
        let max = self.max_in_flight;
        f64::max(
            loads.count as f64 / max.count as f64,
            loads.bytes as f64 / max.bytes as f64,
        )
    }

    #[inline]
    pub(super) fn start(&mut self, bytes: u64) {
        for loads in [&mut self.in_flight, &mut self.this_tick] {
            loads.count += 1;
            loads.bytes += bytes;
        }
    }

    /// For what has no ack, and so is never in flight.
    pub(super) fn count_in_tick(&mut self, bytes: u64) {
        self.this_tick.count += 1;
        self.this_tick.bytes += bytes;
    }

    #[inline]
    pub(super) fn finish(&mut self, loads: Loads) {
        self.in_flight.count -= loads.count;
        self.in_flight.bytes -= loads.bytes;
    }
}
