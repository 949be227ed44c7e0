//! `openacre replay`

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::HumanBytes;
use openacre::World;
use openacre_worldpart::schedule::{ClientId, Decision};
use openacre_worldpart::stream::{Replay, Variation, replay};
use serde_json::json;

use super::Outcome;
use super::values::size;

const OTHER: &str = "Other settings to compare with";

/// Run what a daemon recorded through the scheduler again: exactly, or under other settings
#[derive(clap::Args)]
#[command(after_help = "\
Exits with 1 if the decisions are not the recorded ones.

Examples:
  streamd baked --record session.oar
  openacre replay session.oar --decisions
  openacre replay session.oar --client-resident-bytes 128MiB --look-ahead 3")]
pub(crate) struct Args {
    /// What `--record` wrote
    #[arg(value_name = "FILE")]
    recording: PathBuf,
    /// List every decision
    #[arg(long, conflicts_with = "json")]
    decisions: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// The budget of all clients together
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = OTHER)]
    resident_bytes: Option<u64>,
    /// Each client's budget
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = OTHER)]
    client_resident_bytes: Option<u64>,
    /// Each client's limit on loads not yet acked
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = OTHER)]
    client_loads_in_flight: Option<u64>,
    /// Each client's limit on bytes in one tick
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = OTHER)]
    client_bytes_per_tick: Option<u64>,
    /// Multiplies every observer's range
    #[arg(long, value_name = "N", value_parser = up_to::<128>, help_heading = OTHER)]
    range_scale: Option<f64>,
    /// Every observer's look-ahead
    #[arg(long, value_name = "SECONDS", value_parser = up_to::<60>, help_heading = OTHER)]
    look_ahead: Option<f64>,
}

fn up_to<const MOST: u32>(text: &str) -> Result<f64, String> {
    let number = text
        .parse()
        .ok()
        .filter(|it| (0.0..=f64::from(MOST)).contains(it));
    number.ok_or(format!("write a number from 0 to {MOST}"))
}

fn play(
    path: &Path,
    variation: Option<&Variation>,
    watch: impl FnMut(Duration, &World, ClientId, &Decision<'_>),
) -> Outcome<Replay> {
    let file = File::open(path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    let played = replay(BufReader::new(file), variation, watch);
    Ok(played.map_err(|error| format!("{}, {error}", path.display()))?)
}

fn describe(world: &World, decision: &Decision<'_>) -> String {
    match decision {
        Decision::Cell {
            step, cell, swap, ..
        } => {
            let swap = swap
                .map(|it| format!(" in swap {}", it.id))
                .unwrap_or_default();
            let step = format!("{step:?}").to_lowercase();
            format!("{step} {} {}{swap}", world.cell_id(cell.key()), cell.hash())
        }
        Decision::Asset(asset) => format!("asset {}", asset.hash()),
        Decision::DropAsset(asset) => format!("drop_asset {}", asset.hash()),
        Decision::Level(it) => format!("level {} of {}", it.asset.level(), it.of),
        Decision::DropLevel(it) => format!("drop_level {} of {}", it.asset.level(), it.of),
        Decision::LevelDamaged(it, why) => {
            format!("refuse level {} of {}: {why}", it.asset.level(), it.of)
        }
        Decision::Refused(cell, why) => format!("refuse {}: {why}", world.cell_id(cell.key())),
        other => format!("{other:?}"),
    }
}

pub(crate) fn run(args: Args) -> Outcome {
    let (mut out, mut listed) = (BufWriter::new(io::stdout().lock()), Ok(()));
    let exact = play(&args.recording, None, |at, world, client, decision| {
        if args.decisions && listed.is_ok() {
            let (seconds, client) = (at.as_secs_f64(), client.number());
            listed = writeln!(out, "{seconds:.6} {client} {}", describe(world, decision));
        }
    })?;
    listed?;
    if let Some(at) = exact.diverged_at {
        let (file, seconds) = (args.recording.display(), at.as_secs_f64());
        let cause = "it was recorded by another release, or an index page was damaged meanwhile";
        return Err(format!(
            "{file}: the decisions differ from the recorded ones at {seconds:.3} s; {cause}"
        )
        .into());
    }
    let mut columns = vec![("recorded", exact.clone())];
    let mut other = Variation::default();
    other.overall.resident_bytes = args.resident_bytes;
    other.per_client.resident_bytes = args.client_resident_bytes;
    other.per_client.loads_in_flight = args.client_loads_in_flight;
    other.per_client.bytes_per_tick = args.client_bytes_per_tick;
    (other.range_scale, other.look_ahead) = (args.range_scale, args.look_ahead);
    if other != Variation::default() {
        for (name, mut variation) in [("modelled", Variation::default()), ("changed", other)] {
            variation.ack_delay = exact.mean_ack_delay;
            columns.push((
                name,
                play(&args.recording, Some(&variation), |_, _, _, _| {})?,
            ));
        }
    }
    if args.json {
        writeln!(out, "{}", as_json(&columns))?
    } else {
        print(&columns, &mut out)?
    }
    Ok(out.flush()?)
}

fn as_json(columns: &[(&str, Replay)]) -> serde_json::Value {
    let exact = &columns[0].1;
    let mut report = json!({
        "seconds": exact.length.as_secs_f64(),
        "clients": exact.clients,
        "revisions": exact.revisions,
        "cut_short": exact.is_cut_short,
    });
    for (name, it) in columns {
        report[name] = json!({
            "decisions": it.decisions,
            "loads": it.loads,
            "levels": it.levels,
            "peak_resident_bytes": it.peak_resident_bytes,
            "unready_seconds": it.unready.as_secs_f64(),
        });
    }
    report
}

fn print(columns: &[(&str, Replay)], out: &mut impl Write) -> io::Result<()> {
    let exact = &columns[0].1;
    let (seconds, end) = (
        exact.length.as_secs_f64(),
        if exact.is_cut_short {
            ", where it is cut short"
        } else {
            ""
        },
    );
    writeln!(
        out,
        "Every decision was reproduced over {seconds:.1} s{end}."
    )?;
    writeln!(
        out,
        "Clients: {}. Revisions of the world: {}.\n",
        exact.clients, exact.revisions
    )?;
    writeln!(
        out,
        "{:<10}{:>12}{:>12}{:>14}{:>14}{:>12}",
        "", "decisions", "loads", "finer levels", "peak held", "not ready"
    )?;
    for (name, it) in columns {
        let (peak, unready) = (
            HumanBytes(it.peak_resident_bytes).to_string(),
            it.unready.as_secs_f64(),
        );
        writeln!(
            out,
            "{name:<10}{:>12}{:>12}{:>14}{peak:>14}{unready:>10.2} s",
            it.decisions, it.loads, it.levels
        )?;
    }
    if columns.len() > 1 {
        let delay = exact.mean_ack_delay.as_secs_f64() * 1000.0;
        writeln!(
            out,
            "\nCompare the last two: both have an instant disk, and clients that ack after {delay:.1} ms."
        )?;
    }
    Ok(())
}
