//! `openacre bench`

use std::io::{self, Write};
use std::path::PathBuf;

use clap::value_parser;
use indicatif::HumanBytes;
use openacre::bench::{self, Case, Report};
use openacre_files::{protect, write_whole};
use serde_json::json;

use super::Outcome;
use super::inputs::protect_world;
use super::terminal::warn;
use super::wording::counted;

/// Measure cold and warm loads, and teleports, on a baked world
#[derive(clap::Args)]
#[command(after_help = "\
A load runs from the request to usable bytes: read, checksum, map, page in, decode and open.
A teleport runs from nothing loaded until all the cells in range, and their assets, are usable.

Examples:
  openacre bench baked --save before.json
  openacre bench baked --against before.json")]
pub(crate) struct Args {
    /// The baked world
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// How many cells or assets to load in each case
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    cells: u32,
    /// Loads at once in the concurrent cases
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=256))]
    concurrency: u16,
    /// Save this run
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Compare with a saved run
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Outcome {
    protect_world(&args.world);
    args.against.iter().for_each(|file| protect(file));
    let earlier = args.against.map(Report::read).transpose()?;
    let mut settings = bench::Settings::default();
    (settings.cells, settings.concurrency) = (args.cells as usize, args.concurrency.into());
    let report = bench::run(&args.world, &settings)?;
    if let Some(file) = &args.save {
        let text = format!("{:#}\n", json!(report));
        write_whole(file, text.as_bytes())
            .map_err(|cause| format!("{}: {cause}", file.display()))?;
    }
    warn(&cautions(&report, earlier.as_ref()));

    let mut out = io::stdout().lock();
    if !args.json {
        return Ok(write_table(&mut out, &report, earlier.as_ref())?);
    }
    let mut document = json!(report);
    for (place, case) in report.cases.iter().enumerate() {
        if let Some([median, p99, worst]) = change(case, earlier.as_ref()) {
            document["cases"][place]["change"] =
                json!({"median": median, "p99": p99, "worst": worst});
        }
    }
    Ok(writeln!(out, "{document}")?)
}

fn cautions(report: &Report, earlier: Option<&Report>) -> Vec<String> {
    let mut cautions = Vec::new();
    for case in report
        .cases
        .iter()
        .filter(|case| case.name.starts_with("cold") && case.shown_cold < case.count)
    {
        cautions.push(format!(
            "{}: only {} of {} loads were shown to be cold; that needs Linux, a disk, your own files, and no \
             daemon or game that has them mapped",
            case.name, case.shown_cold, case.count
        ));
    }
    if earlier.is_some_and(|earlier| (earlier.world, earlier.cells) != (report.world, report.cells))
    {
        cautions.push("the saved run loaded other cells than this one".into());
    }
    cautions
}

fn times(case: &Case) -> [f64; 3] {
    [
        case.latency.median_us,
        case.latency.p99_us,
        case.latency.worst_us,
    ]
}

/// Each time over the saved run's, so below 1 is faster.
fn change(case: &Case, earlier: Option<&Report>) -> Option<[f64; 3]> {
    let before = earlier?
        .cases
        .iter()
        .find(|before| before.name == case.name)?;
    Some([0, 1, 2].map(|column| times(case)[column] / times(before)[column]))
}

fn write_table(out: &mut impl Write, report: &Report, earlier: Option<&Report>) -> io::Result<()> {
    writeln!(
        out,
        "{}, of {} on average\n",
        counted(report.cells, "cell"),
        HumanBytes(report.mean_bytes)
    )?;
    writeln!(
        out,
        "{:18}{:>8}{:>12}{:>12}{:>12}{:>10}",
        "", "threads", "median µs", "99th µs", "worst µs", "MB/s"
    )?;
    for case in &report.cases {
        let ([median, p99, worst], name) = (times(case), case.name.replace('_', ", "));
        writeln!(
            out,
            "{name:18}{:>8}{median:>12.1}{p99:>12.1}{worst:>12.1}{:>10.0}",
            case.threads, case.megabytes_per_second
        )?;
        if let Some(ratios) = change(case, earlier) {
            let [median, p99, worst] =
                ratios.map(|ratio| format!("{:+.0}%", 100.0 * (ratio - 1.0)));
            writeln!(
                out,
                "{:26}{median:>12}{p99:>12}{worst:>12}",
                "  against the saved run"
            )?;
        }
    }
    Ok(())
}
