//! What passes between the scheduler and its caller: settings, ids, time and decisions.

mod host;
mod settings;

use std::time::Duration;

pub use host::{Availability, ClientId, Decision, Host, ObserverId, Part, Refusal, Step};
pub(super) use host::{ClientSlot, ObserverSlot};
pub use settings::{Limits, Settings};

/// Time since the caller started.
pub(super) type Nanos = u64;

pub(super) fn nanos(time: Duration) -> Nanos {
    time.as_nanos().try_into().unwrap_or(Nanos::MAX)
}
