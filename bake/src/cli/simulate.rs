//! `openacre simulate`

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use indicatif::HumanBytes;
use openacre::World;
use openacre_worldpart::stream::{Flight, FlightReport, PopIn};
use openacre_worldpart::{Channel, LayerState, Shape};
use serde_json::json;

use super::Outcome;
use super::values::{point, size};
use super::wording::counted;

const MAX_POP_INS_SHOWN: usize = 20;

/// Fly a route through a baked world, and report each cell that comes into range late
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre simulate baked --from 0,50,0 --to 4000,50,0 --speed 80 --disk-rate 20MB
  openacre simulate baked --from 0,0,0 --to 900,0,0 --to 900,0,900 --resident-bytes 64MiB --fail-on-pop-in")]
pub(crate) struct Args {
    /// The baked world
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// Where the flight starts, in metres
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    from: [f64; 3],
    /// The next point of the route. May be repeated
    #[arg(long, required = true, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    to: Vec<[f64; 3]>,
    /// In metres a second
    #[arg(long, value_name = "N", default_value_t = 30.0)]
    speed: f64,
    /// What the disk reads in a second
    #[arg(long, value_name = "SIZE", default_value = "100MB", value_parser = size)]
    disk_rate: u64,
    /// What each read takes on top of that; about 8 for a hard disk
    #[arg(long, value_name = "MILLISECONDS", default_value = "0.1", value_parser = milliseconds)]
    seek_time: Duration,
    /// Fly as a game that gives no velocity, and so has no look-ahead
    #[arg(long)]
    no_velocity: bool,
    /// Seconds of travel that are loaded ahead
    #[arg(long, value_name = "SECONDS", default_value_t = 1.0)]
    look_ahead: f64,
    /// Seconds of travel by which every range grows
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
    range_growth: f64,
    #[command(flatten)]
    client: ClientFlags,
    /// Exit with 1 if anything pops in
    #[arg(long)]
    fail_on_pop_in: bool,
    /// Print every pop-in, and the cells held at the end, as JSON
    #[arg(long)]
    json: bool,
}

/// An imagined client and its observer.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct ClientFlags {
    /// The client's budget
    #[arg(long, value_name = "SIZE", value_parser = size)]
    resident_bytes: Option<u64>,
    /// Its limit on loads not yet acked [default: 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    loads_in_flight: Option<u64>,
    /// Its limit on loads in one frame
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    loads_per_tick: Option<u64>,
    /// The channels that it takes [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    channels: Vec<Channel>,
    /// A data layer that is active, or NAME=loaded or NAME=unloaded. May be repeated
    #[arg(long, value_name = "NAME")]
    layer: Vec<String>,
    /// Multiplies every grid's range [default: 1]
    #[arg(long, value_name = "N")]
    range_scale: Option<f64>,
    /// The observer's shape [default: cylinder]
    #[arg(long)]
    shape: Option<RoundShape>,
}

#[derive(Clone, Copy, ValueEnum)]
enum RoundShape {
    Cylinder,
    Sphere,
    Square,
}

fn milliseconds(text: &str) -> Result<Duration, &'static str> {
    let time = |number: f64| Duration::try_from_secs_f64(number / 1000.0).ok();
    (text.parse().ok().and_then(time)).ok_or("write a number of milliseconds, 0 or more")
}

impl ClientFlags {
    pub(super) fn flight(&self, route: Vec<[f64; 3]>) -> Flight {
        let mut flight = Flight::new(route);
        flight.limits.resident_bytes = self.resident_bytes;
        flight.limits.loads_in_flight = self.loads_in_flight.or(flight.limits.loads_in_flight);
        flight.limits.loads_per_tick = self.loads_per_tick;
        if !self.channels.is_empty() {
            flight.channels = self.channels.iter().copied().collect();
        }
        let layer = |text: &String| match text.rsplit_once('=') {
            Some((name, "unloaded")) => (name.to_owned(), LayerState::Unloaded),
            Some((name, "loaded")) => (name.to_owned(), LayerState::Loaded),
            Some((name, "active")) => (name.to_owned(), LayerState::Active),
            _ => (text.clone(), LayerState::Active),
        };
        flight.layers = self.layer.iter().map(layer).collect();
        flight.observer.range_scale = self.range_scale.unwrap_or(1.0);
        flight.observer.shape = match self.shape {
            Some(RoundShape::Cylinder) | None => Shape::Cylinder,
            Some(RoundShape::Sphere) => Shape::Sphere,
            Some(RoundShape::Square) => Shape::Square,
        };
        flight
    }
}

pub(crate) fn run(args: Args) -> Outcome {
    let route = [args.from].into_iter().chain(args.to).collect();
    let (world, mut flight) = (World::open(&args.world)?, args.client.flight(route));
    (flight.speed, flight.gives_velocity) = (args.speed, !args.no_velocity);
    (flight.bytes_per_second, flight.seek_time) = (args.disk_rate, args.seek_time);
    flight.observer.look_ahead = args.look_ahead;
    flight.observer.range_growth = args.range_growth;
    let report = flight.fly(world.clone())?;
    let printed = if args.json {
        writeln!(io::stdout(), "{}", as_json(&report, &world))
    } else {
        print(&report, &mut io::stdout().lock())
    };
    match report.pop_ins.len() {
        count @ 1.. if args.fail_on_pop_in => {
            Err(format!("{} popped in", counted(count, "cell")).into())
        }
        _ => Ok(printed?),
    }
}

fn as_json(report: &FlightReport, world: &World) -> serde_json::Value {
    let pop_in = |it: &PopIn| {
        json!({
            "cell": it.explanation.cell,
            "seconds": it.at.as_secs_f64(),
            "position": it.position,
            "late_by": it.late_by.map(|late| late.as_secs_f64()),
            "had_proxy": it.had_proxy,
            "cause": it.explanation.cause,
            "reason": it.explanation.reason,
            "remedy": it.explanation.remedy,
        })
    };
    let held = |only_active: bool| {
        let cells = report
            .held
            .iter()
            .filter(|(_, is_active)| **is_active || !only_active);
        cells
            .map(|(&key, _)| world.cell_id(key))
            .collect::<Vec<_>>()
    };
    json!({
        "start_up_seconds": report.start_up.as_secs_f64(),
        "seconds": report.length.as_secs_f64(),
        "loads": report.loads,
        "levels": report.levels,
        "bytes_read": report.bytes_read,
        "peak_resident_bytes": report.peak_resident_bytes,
        "pop_ins": report.pop_ins.iter().map(pop_in).collect::<Vec<_>>(),
        "held": held(false),
        "active": held(true),
    })
}

fn print(report: &FlightReport, out: &mut impl Write) -> io::Result<()> {
    let (start_up, length) = (report.start_up.as_secs_f64(), report.length.as_secs_f64());
    let (read, peak) = (
        HumanBytes(report.bytes_read),
        HumanBytes(report.peak_resident_bytes),
    );
    writeln!(
        out,
        "Start-up took {start_up:.2} s, and the flight {length:.1} s."
    )?;
    let levels = match report.levels {
        0 => String::new(),
        count => format!(" and {}", counted(count, "finer level")),
    };
    writeln!(
        out,
        "{}{levels} read {read}; at most {peak} was held.",
        counted(report.loads, "load")
    )?;
    if report.pop_ins.is_empty() {
        return writeln!(out, "Nothing popped in.");
    }
    writeln!(
        out,
        "\n{:>8}  {:>17}  {:>8}  {:<6} cell, and why",
        "time", "x, z", "late by", "shown"
    )?;
    for it in report.pop_ins.iter().take(MAX_POP_INS_SHOWN) {
        let late = it
            .late_by
            .map_or("for good".into(), |it| format!("{:.2} s", it.as_secs_f64()));
        let (time, place) = (
            it.at.as_secs_f64(),
            format!("{:.0}, {:.0}", it.position[0], it.position[2]),
        );
        let (shown, why) = (if it.had_proxy { "proxy" } else { "hole" }, &it.explanation);
        writeln!(
            out,
            "{time:>6.2} s  {place:>17}  {late:>8}  {shown:<6} {}: {}",
            why.cell, why.reason
        )?;
    }
    if let Some(more @ 1..) = report.pop_ins.len().checked_sub(MAX_POP_INS_SHOWN) {
        writeln!(out, "and {more} more, which --json lists")?;
    }
    let mut by_cause = BTreeMap::new();
    for why in report.pop_ins.iter().map(|it| &it.explanation) {
        by_cause.entry(why.cause).or_insert((0_u64, &why.remedy)).0 += 1;
    }
    writeln!(out)?;
    (by_cause.iter()).try_for_each(|(cause, (count, remedy))| {
        writeln!(out, "{cause:?}: {}; {remedy}", counted(*count, "pop-in"))
    })
}
