//! Openacre's benchmarks. Each row times a baseline and Openacre on the same work, after checking
//! that both give right results. A failed check is a panic.
//!
//! `cargo run --release -p openacre-benches` prints the ratios, and `cargo bench -p openacre-benches`
//! runs the same rows under criterion.

mod bare_client;
pub mod memory;
mod rows;
mod sizing;
mod solids;
mod worlds;

use std::time::{Duration, Instant};

use openacre_benches_recast::{levels, recast};
pub use rows::ROWS;

/// One comparison.
#[derive(Debug)]
pub struct Row {
    /// Such as `cell.cold`.
    pub name: &'static str,
    /// The least that the baseline's time divided by ours should be.
    pub target: f64,
    /// How many times each side is run.
    pub rounds: usize,
    /// Builds the inputs, and checks both sides' results.
    pub prepare: fn() -> Sides,
}

/// Does one round, and returns the time for one unit of work in it.
pub type Side = Box<dyn FnMut() -> Duration>;

/// The contenders of one row.
pub struct Sides {
    /// What a competent engineer would write without Openacre, or the hardware's limit.
    pub baseline: Side,
    /// Openacre.
    pub ours: Side,
    /// Further things to time and report beside them.
    pub asides: Vec<(&'static str, Side)>,
}

impl Sides {
    fn new(
        baseline: impl FnMut() -> Duration + 'static,
        ours: impl FnMut() -> Duration + 'static,
    ) -> Self {
        Self {
            baseline: Box::new(baseline),
            ours: Box::new(ours),
            asides: Vec::new(),
        }
    }

    fn beside(mut self, name: &'static str, side: impl FnMut() -> Duration + 'static) -> Self {
        self.asides.push((name, Box::new(side)));
        self
    }

    /// The baseline, ours, then the asides.
    pub fn into_named(self) -> Vec<(&'static str, Side)> {
        [("baseline", self.baseline), ("ours", self.ours)]
            .into_iter()
            .chain(self.asides)
            .collect()
    }
}

impl Row {
    /// Each side's median, with the sides taking turns so that noise falls on all alike.
    pub fn measure(&self) -> Vec<(&'static str, Duration)> {
        let mut sides = (self.prepare)().into_named();
        let mut times = vec![Vec::new(); sides.len()];
        for _ in 0..self.rounds {
            sides
                .iter_mut()
                .zip(&mut times)
                .for_each(|((_, side), times)| times.push(side()));
        }
        sides
            .iter()
            .zip(times)
            .map(|((name, _), times)| (*name, median(times)))
            .collect()
    }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

/// The result is dropped after the clock has stopped.
fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let _result = std::hint::black_box(work());
    start.elapsed()
}
