//! The last two minutes of latencies, second by second, for the inspector's plots.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use openacre_protocol::{ClientMessage, ServerMessage};

const SECONDS_KEPT: usize = 120;
/// Buckets for each doubling of a time, so a quantile is within 10% of the truth.
const STEPS: f64 = 4.0;
/// From a microsecond to a minute.
const BUCKETS: usize = 104;

#[derive(Clone)]
pub(crate) struct Times {
    buckets: [u32; BUCKETS],
    count: u32,
    longest: Duration,
}

impl Default for Times {
    fn default() -> Self {
        Self {
            buckets: [0; BUCKETS],
            count: 0,
            longest: Duration::ZERO,
        }
    }
}

impl Times {
    pub(crate) fn add(&mut self, time: Duration) {
        let bucket = (time.as_secs_f64() * 1e6).log2() * STEPS;
        self.buckets[(bucket as usize).min(BUCKETS - 1)] += 1;
        (self.count, self.longest) = (self.count + 1, self.longest.max(time));
    }

    /// The count; then the median, the 99th percentile and the longest, in seconds.
    fn summary(&self) -> [f64; 4] {
        let longest = self.longest.as_secs_f64();
        let quantile = |share: f64| {
            let mut seen = 0;
            let below = self.buckets.iter().take_while(|&&count| {
                seen += count;
                f64::from(seen) < share * f64::from(self.count)
            });
            (((below.count() as f64 + 0.5) / STEPS).exp2() / 1e6).min(longest)
        };
        [self.count.into(), quantile(0.5), quantile(0.99), longest]
    }
}

#[derive(Clone, Default)]
pub(crate) struct Second {
    /// Turns of reading, planning and writing.
    pub(crate) passes: Times,
    /// From a load's leaving until its ack.
    loads: Times,
}

#[derive(Default)]
pub(crate) struct History {
    pub(crate) current: Second,
    number: u64,
    /// The summaries of passes and of loads in each whole second, oldest first.
    pub(crate) past: VecDeque<[[f64; 4]; 2]>,
}

impl History {
    pub(crate) fn advance(&mut self, now: Duration) {
        let ended = now.as_secs() - std::mem::replace(&mut self.number, now.as_secs());
        for _ in 0..ended.min(SECONDS_KEPT as u64) {
            let Second { passes, loads } = std::mem::take(&mut self.current);
            if self.past.len() == SECONDS_KEPT {
                self.past.pop_front();
            }
            self.past.push_back([passes.summary(), loads.summary()]);
        }
    }
}

/// Times one client's loads.
#[derive(Default)]
pub(crate) struct Stopwatch {
    /// By ticket, which rises.
    running: VecDeque<(u64, Instant)>,
    stopped: Vec<Duration>,
}

impl Stopwatch {
    /// Loads past this many at once are not timed, so that an ack stays cheap.
    const MOST: usize = 256;

    pub(crate) fn start(&mut self, message: &ServerMessage) {
        if let ServerMessage::Load(load) = message
            && self.running.len() < Self::MOST
        {
            self.running.push_back((load.ticket, Instant::now()));
        }
    }

    pub(crate) fn stop(&mut self, message: &ClientMessage) {
        let ticket = match message {
            ClientMessage::Ack(ack) => ack.ticket,
            ClientMessage::Fail(failure) => failure.ticket,
            _ => return,
        };
        if let Ok(place) = self.running.binary_search_by_key(&ticket, |it| it.0) {
            self.stopped
                .extend(self.running.remove(place).map(|it| it.1.elapsed()));
        }
    }

    pub(crate) fn report(&mut self, history: &mut History) {
        (self.stopped.drain(..)).for_each(|time| history.current.loads.add(time));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_gives_its_quantiles_to_a_tenth_and_old_seconds_go() {
        let mut history = History::default();
        (1..=1000).for_each(|it| history.current.passes.add(Duration::from_micros(10 * it)));
        history.advance(Duration::from_secs(2));
        let [count, median, high, longest] = history.past[0][0];
        assert_eq!(
            (count, longest, history.past[1]),
            (1000.0, 0.01, [[0.0; 4]; 2])
        );
        assert!((median / 0.005 - 1.0).abs() < 0.1 && (high / 0.0099 - 1.0).abs() < 0.1);
        history.advance(Duration::from_secs(1_000_000));
        assert_eq!(
            (history.past.len(), history.past[0][0][0]),
            (SECONDS_KEPT, 0.0)
        );
    }
}
