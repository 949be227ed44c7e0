//! Every row under criterion, for its statistics and its saved baselines.

use std::{cell::LazyCell, time::Duration};

use criterion::{Criterion, SamplingMode};
use openacre_benches::{ROWS, Side};

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .configure_from_args();
    for row in ROWS {
        let mut group = criterion.benchmark_group(row.name);
        group.sampling_mode(SamplingMode::Flat);
        // Inputs take seconds to build, so a row that the filter leaves out builds none.
        let mut sides = LazyCell::new(row.prepare);
        for name in ["baseline", "ours"] {
            group.bench_function(name, |bencher| {
                let sides = &mut *sides;
                let side: &mut Side = if name == "ours" {
                    &mut sides.ours
                } else {
                    &mut sides.baseline
                };
                bencher.iter_custom(|rounds| (0..rounds).map(|_| side()).sum());
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
