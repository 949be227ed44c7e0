//! Keeps what one connection is sent to a number of bytes a second.

use std::time::Duration;

/// A connection is written to this often, and may save up twice as long.
const STEP: Duration = Duration::from_millis(20);

pub(crate) struct Pace {
    pub(crate) bytes_per_second: u64,
    /// When the bytes that have been sent are paid for.
    paid_at: Duration,
}

impl Pace {
    /// Under this, the messages alone would come too late.
    pub(crate) const LEAST: u64 = 4000;

    pub(crate) fn new(bytes_per_second: u64) -> Self {
        Self {
            bytes_per_second,
            paid_at: Duration::ZERO,
        }
    }

    /// What may be sent now.
    pub(crate) fn allowance(&mut self, now: Duration) -> usize {
        self.paid_at = self.paid_at.max(now.saturating_sub(2 * STEP));
        (now.saturating_sub(self.paid_at).as_secs_f64() * self.bytes_per_second as f64) as usize
    }

    pub(crate) fn charge(&mut self, bytes: usize) {
        self.paid_at += Duration::from_secs_f64(bytes as f64 / self.bytes_per_second as f64);
    }

    /// When it is next worth writing.
    pub(crate) fn due(&self) -> Duration {
        self.paid_at + STEP
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rest_saves_up_little_and_a_backlog_leaves_at_the_rate() {
        let (mut pace, start) = (Pace::new(100_000), Duration::from_secs(60));
        let (mut now, mut sent) = (start, 0);
        assert!(pace.allowance(now) <= 4000);
        while now < start + Duration::from_secs(10) {
            let bytes = pace.allowance(now);
            pace.charge(bytes);
            (sent, now) = (sent + bytes, pace.due() + Duration::from_millis(3));
        }
        assert!((995_000..=1_004_000).contains(&sent), "{sent}");
    }
}
