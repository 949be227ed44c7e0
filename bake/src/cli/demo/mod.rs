//! `openacre demo`

mod flight;
mod map;
mod serve;
mod tunnel;

use std::io::{self, Write};
use std::path::PathBuf;
use std::thread;
use std::time::Instant;

use indicatif::HumanBytes;
use openacre::bench::Latency;
use openacre::{BakeSettings, demo};
use openacre_files::write_whole;
use openacre_streamd::{Server, Settings};

use flight::{Log, Pilot};

use super::Outcome;

/// Generate a world, bake it, serve it, fly clients through it, and dig a tunnel
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre demo
  openacre demo --serve
  openacre demo --seed 7 -o baked --map flown.png", mut_group("Flags", |it| it.requires("serve")))]
pub(crate) struct Args {
    /// Another seed gives another world
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Keep the baked world in this folder, and with --serve its edits too
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Where to write the map of what was loaded
    #[arg(long, value_name = "FILE.png", default_value = "demo-map.png")]
    map: PathBuf,
    /// Where to write the picture of the tunnel [default: demo-tunnel.png, beside the map]
    #[arg(long, value_name = "FILE.png")]
    tunnel: Option<PathBuf>,
    /// Keep serving, take edits, and serve the inspector at 127.0.0.1:7421 or --inspect
    #[arg(long, conflicts_with_all = ["map", "tunnel"])]
    serve: bool,
    #[command(flatten, next_help_heading = "With --serve")]
    daemon: openacre_streamd::Flags,
}

pub(crate) fn run(args: Args) -> Outcome {
    if args.serve {
        return serve::run(args);
    }
    let (mut out, scratch, start) = (io::stdout(), tempfile::tempdir()?, Instant::now());
    let mut source = demo::world(args.seed);
    // The flight takes no real time, so a delay in seconds would keep every cell.
    source
        .grids
        .iter_mut()
        .for_each(|grid| grid.unload_delay = 0.0);
    writeln!(
        out,
        "Generated {:.1} km² in {:.2} s",
        (demo::SIDE / 1000.0).powi(2),
        start.elapsed().as_secs_f64()
    )?;

    let (folder, start) = (
        args.output.as_deref().unwrap_or(scratch.path()),
        Instant::now(),
    );
    let baked = super::bake::with_progress(&source, folder, BakeSettings::default())?;
    let (world, seconds) = (baked.world, start.elapsed().as_secs_f64());
    let (cells, bytes) = (world.cell_count(), HumanBytes(world.cell_bytes()));
    writeln!(
        out,
        "Baked {cells} cells ({bytes}) with {} props in {seconds:.2} s",
        baked.props
    )?;

    let server = Server::bind(
        world.clone(),
        &["127.0.0.1:0".parse()?],
        &Settings::default(),
    )?;
    let (address, running) = (server.addresses()[0].clone(), server.spawn()?);
    writeln!(out, "Serving on {address}\n")?;
    let (pilots, start) = (Pilot::all(&world)?, Instant::now());
    let logs: Vec<Log> = thread::scope(|scope| {
        let flights: Vec<_> = pilots
            .iter()
            .map(|pilot| scope.spawn(|| pilot.fly(&address)))
            .collect();
        flights
            .into_iter()
            .map(|flight| flight.join().expect("flying does not panic"))
            .collect::<Result<_, _>>()
    })?;
    let seconds = start.elapsed().as_secs_f64();
    running.stop()?;
    report(&mut out, &pilots, &logs, seconds)?;

    let picture = map::draw(&world, &pilots, &logs)?;
    write_whole(&args.map, &picture).map_err(|cause| format!("{}: {cause}", args.map.display()))?;
    writeln!(
        out,
        "Wrote {}: loaded cells in colour, and those held at the end outlined",
        args.map.display()
    )?;
    let beside = || args.map.with_file_name("demo-tunnel.png");
    tunnel::dig(
        args.seed,
        &args.tunnel.clone().unwrap_or_else(beside),
        &mut out,
    )
}

fn report(out: &mut impl Write, pilots: &[Pilot], logs: &[Log], seconds: f64) -> io::Result<()> {
    let mut row = |cells: [&str; 9]| {
        let [name, km, loads, ready, median, p99, worst, peak, budget] = cells;
        writeln!(
            out,
            "{name:22}{km:>6}{loads:>7}{ready:>10}{median:>9}{p99:>9}{worst:>9}{peak:>12}{budget:>12}"
        )
    };
    row([
        "", "", "", "start-up", "load", "latency,", "µs   ", "resident", "",
    ])?;
    row([
        "client", "km", "loads", "ms", "median", "99th", "worst", "peak", "budget",
    ])?;
    for (pilot, log) in pilots.iter().zip(logs) {
        let latency = Latency::of(log.latencies.clone());
        let [median, p99, worst] =
            [latency.median_us, latency.p99_us, latency.worst_us].map(|time| format!("{time:.0}"));
        let [peak, budget] =
            [log.peak_bytes, pilot.budget].map(|bytes| HumanBytes(bytes).to_string());
        let (km, start_up) = (
            format!("{:.1}", log.metres / 1000.0),
            format!("{:.1}", log.start_up.as_secs_f64() * 1000.0),
        );
        row([
            pilot.name,
            &km,
            &log.loads.to_string(),
            &start_up,
            &median,
            &p99,
            &worst,
            &peak,
            &budget,
        ])?;
    }
    let (loads, bytes) = logs
        .iter()
        .fold((0, 0), |sum, log| (sum.0 + log.loads, sum.1 + log.bytes));
    writeln!(
        out,
        "\nLatency runs from an observer's move to the verified cell in the client's hands."
    )?;
    writeln!(
        out,
        "Flying as fast as cells came: {loads} loads in {seconds:.2} s, or {:.0} cells and {:.0} MB a second",
        loads as f64 / seconds,
        bytes as f64 / 1e6 / seconds,
    )
}
