//! Every row under criterion, for its statistics and its saved baselines. A row with several inputs
//! gives their sum.

use std::{cell::LazyCell, time::Duration};

use criterion::{Criterion, SamplingMode};
use openacre_benches::ROWS;

fn main() {
    // Some rows start this program again, to time a process's first use of something.
    if let [_, flag, role, path] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--subject"
    {
        return openacre_benches::memory::be_subject(role, path.as_ref());
    }
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .configure_from_args();
    for row in ROWS {
        let mut group = criterion.benchmark_group(row.name);
        group.sampling_mode(SamplingMode::Flat);
        // Inputs take seconds to build, so a row that the filter leaves out builds none.
        let mut inputs = LazyCell::new(row.prepare);
        for name in ["baseline", "ours"] {
            group.bench_function(name, |bencher| {
                let inputs = &mut *inputs;
                let mut round = || -> Duration {
                    let times = inputs.iter_mut().map(|sides| match name {
                        "ours" => (sides.ours)(),
                        _ => (sides.baseline)(),
                    });
                    times.sum()
                };
                bencher.iter_custom(|rounds| (0..rounds).map(|_| round()).sum());
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
