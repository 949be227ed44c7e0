//! Budgets and timing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Hard limits, for one client or for all together. `None`, the default, is no limit.
///
/// Bytes are those of cells and of the assets that come with them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes held, from a cell's load until its unload is acked.
    pub resident_bytes: Option<u64>,
    /// Loads that are not yet acked.
    pub loads_in_flight: Option<u64>,
    /// Bytes of those loads. A cell that alone is larger is refused.
    pub bytes_in_flight: Option<u64>,
    /// Loads in one tick.
    pub loads_per_tick: Option<u64>,
    /// Bytes of those loads. A cell that alone is larger is refused.
    pub bytes_per_tick: Option<u64>,
}

impl Limits {
    /// The tighter of each pair of limits.
    #[must_use]
    pub fn tightest(self, other: Self) -> Self {
        let least = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).min();
        Self {
            resident_bytes: least(self.resident_bytes, other.resident_bytes),
            loads_in_flight: least(self.loads_in_flight, other.loads_in_flight),
            bytes_in_flight: least(self.bytes_in_flight, other.bytes_in_flight),
            loads_per_tick: least(self.loads_per_tick, other.loads_per_tick),
            bytes_per_tick: least(self.bytes_per_tick, other.bytes_per_tick),
        }
    }
}

/// How a [`Scheduler`](crate::schedule::Scheduler) treats all its clients.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// Limits on the sum over all clients. A cell that two clients hold counts twice. Default none.
    pub overall: Limits,
    /// The period of the per-tick limits. Default 1/60 s.
    pub tick: Duration,
    /// A client that owes an ack for this long is dropped, and its share freed. One that acks nothing,
    /// and has more than its share of an overall limit while another waits, gets only the
    /// [`stall_timeout`](Self::stall_timeout). Default 60 s.
    pub ack_timeout: Option<Duration>,
    /// Cells of each client's queue that the host is told to read ahead. More keeps a disk busier; fewer
    /// lets an urgent cell overtake sooner. Default 32.
    pub read_ahead: usize,
    /// The most observers of one client; at most 65,534. Default 16,384.
    pub max_observers: usize,
    /// The work that one client gets in a pass. The rest waits for the next, so a client with very many
    /// observers cannot stall the others. A step is one observer's test of up to 64 cells, and takes
    /// about 0.1 µs. Default none: each pass makes every decision that it can.
    #[serde(default)]
    pub steps_per_pass: Option<usize>,
}

impl Settings {
    /// How long a client may ack nothing while it holds room that another waits for: a twelfth of
    /// [`ack_timeout`](Self::ack_timeout). The default's 5 s outlast a hitch in a game, but not a hang.
    pub fn stall_timeout(&self) -> Option<Duration> {
        self.ack_timeout.map(|timeout| timeout / 12)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            overall: Limits::default(),
            tick: Duration::from_secs(1) / 60,
            ack_timeout: Some(Duration::from_secs(60)),
            read_ahead: 32,
            max_observers: 16_384,
            steps_per_pass: None,
        }
    }
}
