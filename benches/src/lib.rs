//! Openacre's benchmarks. Each row times a baseline and Openacre on the same work, after checking
//! that both give right results. A failed check is a panic.
//!
//! `cargo run --release -p openacre-benches` prints the ratios, and `cargo bench -p openacre-benches`
//! runs the same rows under criterion.

mod bare_client;
pub mod memory;
mod python_peer;
mod rows;
mod sizing;
mod solids;
mod subject;
mod worlds;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use openacre_benches_recast::{crowd, levels, recast, town};
pub use rows::{ROWS, TIMINGS};

/// One comparison, on one input or several.
#[derive(Debug)]
pub struct Row {
    /// Such as `nav.build`.
    pub name: &'static str,
    /// The least that the baseline's time divided by ours should be; over several inputs, the geometric mean.
    pub target: f64,
    /// The name and the target of the lowest input's ratio, if that is a row too.
    pub worst: Option<(&'static str, f64)>,
    /// How many times each side is run.
    pub rounds: usize,
    /// Builds the inputs, and checks both sides' results.
    pub prepare: fn() -> Vec<Sides>,
}

/// Work that is timed alone, since nothing else does the same.
#[derive(Debug)]
pub struct Timing {
    /// Such as `live.edit`.
    pub name: &'static str,
    /// How many times each part is run.
    pub rounds: usize,
    /// Builds the inputs, and checks the results.
    pub prepare: fn() -> Vec<Named>,
}

/// Does one round, and returns the time for one unit of work in it.
pub type Side = Box<dyn FnMut() -> Duration>;
/// With what to call it.
pub type Named = (&'static str, Side);

/// The contenders on one input.
pub struct Sides {
    /// Empty if the row has only one.
    pub input: String,
    /// The fastest thing that a competent engineer would use or write in an afternoon, or the hardware's limit.
    pub baseline: Side,
    /// Openacre.
    pub ours: Side,
    /// Further things to time and report beside them.
    pub asides: Vec<Named>,
}

fn named(name: &'static str, side: impl FnMut() -> Duration + 'static) -> Named {
    (name, Box::new(side))
}

impl Sides {
    fn new(
        baseline: impl FnMut() -> Duration + 'static,
        ours: impl FnMut() -> Duration + 'static,
    ) -> Self {
        Self {
            input: String::new(),
            baseline: Box::new(baseline),
            ours: Box::new(ours),
            asides: Vec::new(),
        }
    }

    fn on(self, input: impl Into<String>) -> Self {
        let input = input.into();
        Self { input, ..self }
    }

    fn beside(mut self, name: &'static str, side: impl FnMut() -> Duration + 'static) -> Self {
        self.asides.push(named(name, side));
        self
    }

    /// The baseline, ours, then the asides.
    pub fn into_named(self) -> Vec<Named> {
        [("baseline", self.baseline), ("ours", self.ours)]
            .into_iter()
            .chain(self.asides)
            .collect()
    }
}

/// Each side's median, with the sides taking turns so that noise falls on all alike.
pub fn measure(mut sides: Vec<Named>, rounds: usize) -> Vec<(&'static str, Duration)> {
    let mut times = vec![Vec::new(); sides.len()];
    for _ in 0..rounds {
        for ((_, side), times) in sides.iter_mut().zip(&mut times) {
            times.push(side());
        }
    }
    let names = sides.iter().map(|(name, _)| *name);
    names.zip(times.into_iter().map(median)).collect()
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

/// Holds work that would use every core to one.
fn on_one_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap()
    });
    POOL.install(work)
}
