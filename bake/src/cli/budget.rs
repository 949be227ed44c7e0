//! `openacre budget`

use std::io::{self, Write};
use std::path::PathBuf;

use indicatif::HumanBytes;
use openacre::budget::{self, AssetShare, Report};
use openacre::worldpart::Channel;

use super::Outcome;
use super::chart::{Chart, FAINT, INK, LINE, blend, extent, ramp};
use super::inputs::open_world;
use super::wording::counted;

/// Find the most bytes that a client can hold, where, and what is to blame
#[derive(clap::Args)]
#[command(after_help = "\
Each figure is an upper bound for a client with one observer, worked out from the bake alone.

Examples:
  openacre budget baked -o heat.png
  openacre budget baked --limit 256MiB --speed 40     # exits with 1 if any place needs more
  openacre budget baked --channels collision,navigation --layers ''")]
pub(crate) struct Args {
    /// The baked world
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// Write the heat map here
    #[arg(short, long, value_name = "FILE.png")]
    output: Option<PathBuf>,
    /// Fail if any place needs more, such as 50MB or 1.5GiB
    #[arg(long, value_name = "BYTES", value_parser = |text: &str| parse_size::parse_size(text))]
    limit: Option<u64>,
    /// The data layers that the client holds; '' is none [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    layers: Option<Vec<String>>,
    /// The channels that it takes: render, collision, navigation, game or numbers [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    channels: Option<Vec<Channel>>,
    /// The observer's top speed, in metres a second
    #[arg(long, value_name = "M/S", default_value_t = 0.0)]
    speed: f64,
    /// The side of a pixel, in metres; smaller is tighter [default: by the world's size]
    #[arg(long, value_name = "METRES")]
    resolution: Option<f64>,
    /// Leave out finer mips, to find the least budget at which no cell is missing
    #[arg(long)]
    coarsest: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Outcome {
    let (world, mut settings) = (open_world(&args.world)?, budget::Settings::default());
    settings.layers =
        (args.layers).map(|names| names.into_iter().filter(|it| !it.is_empty()).collect());
    settings.channels = args
        .channels
        .map(FromIterator::from_iter)
        .unwrap_or_default();
    (settings.speed, settings.resolution) = (args.speed, args.resolution);
    settings.coarsest = args.coarsest;
    let report = budget::survey(&world, &settings)?;
    if let Some(path) = &args.output {
        draw(&report, args.limit).save(path)?;
    }
    let out = &mut io::stdout().lock();
    let printed = if args.json {
        writeln!(out, "{}", serde_json::to_string(&report)?)
    } else {
        print(out, &report)
    };
    // A closed pipe must not hide a failure from CI.
    if let Some(limit) = args.limit.filter(|&limit| report.worst_bytes > limit) {
        let over = report.map.bytes.iter().filter(|&&it| it > limit).count();
        let share = 100.0 * over as f64 / report.map.bytes.len() as f64;
        let (folder, worst, limit) = (args.world.display(), worst(&report), HumanBytes(limit));
        return Err(format!(
            "{folder}: {worst} is over the limit of {limit}, as is {share:.1}% of the map"
        )
        .into());
    }
    Ok(printed?)
}

fn worst(report: &Report) -> String {
    let [x, y, z] = report.worst_at;
    format!("{} at {x:.0},{y:.0},{z:.0}", HumanBytes(report.worst_bytes))
}

fn print(out: &mut impl Write, report: &Report) -> io::Result<()> {
    writeln!(
        out,
        "worst   {}\nmedian  {}",
        worst(report),
        HumanBytes(report.median_bytes)
    )?;
    let mut row = |title: &str, bytes: u64, what: String| {
        writeln!(out, "{title}{:>12}  {what}", HumanBytes(bytes).to_string())
    };
    let title = |rank, text| if rank == 0 { text } else { "" };
    for (rank, share) in report.shares.iter().enumerate() {
        let layer = share
            .layer
            .as_ref()
            .map(|it| format!(", layer {it:?}"))
            .unwrap_or_default();
        let what = format!(
            "{} of {}, level {}{layer}",
            counted(share.cells, "cell"),
            share.grid,
            share.level
        );
        row(title(rank, "\nHeld there\n"), share.bytes, what)?;
    }
    let assets = &report.assets;
    let level_bytes: u64 = assets.iter().map(|it| it.level_bytes).sum();
    row(
        "",
        assets.iter().map(|it| it.bytes).sum::<u64>() - level_bytes,
        counted(assets.len(), "asset"),
    )?;
    if level_bytes > 0 {
        let what = "their finer levels, which go first when a budget binds";
        row("", level_bytes, what.into())?;
    }
    for (rank, asset) in assets.iter().take(10).enumerate() {
        row(
            title(rank, "\nLargest assets\n"),
            asset.bytes,
            describe(asset),
        )?;
    }
    for (rank, cell) in report.cells.iter().take(5).enumerate() {
        row(
            title(rank, "\nLargest cells\n"),
            cell.bytes,
            cell.id.clone(),
        )?;
    }
    Ok(())
}

/// Reads as: `MESH 3fa29c01, in 9 cells such as near.3.2, used by 40 props such as "barn", "mill"`.
fn describe(asset: &AssetShare) -> String {
    let name = match &asset.name {
        Some(name) => format!("{name:?}"),
        None => format!("{:.8}", asset.hash.to_string()),
    };
    let cells = match asset.cells {
        1 => asset.cell.clone(),
        count => format!("{count} cells such as {}", asset.cell),
    };
    let names: Vec<_> = asset.used_by.iter().map(|it| format!("{it:?}")).collect();
    let users = match (asset.props, names.join(", ")) {
        (0, names) if names.is_empty() => String::new(),
        (count, names) if names.is_empty() => format!(", used by {}", counted(count, "prop")),
        (0 | 1, names) => format!(", used by {names}"),
        (count, names) => format!(", used by {count} props such as {names}"),
    };
    format!("{} {name}, in {cells}{users}", asset.kind)
}

fn draw(report: &Report, limit: Option<u64>) -> Chart {
    const SIDE: f64 = 800.0;
    let (map, corner) = (&report.map, [LINE, 3.0 * LINE]);
    let zoom = SIDE / map.size[0].max(map.size[1]).max(1) as f64;
    let [width, height] = map.size.map(|it| it as f64 * zoom);
    let mut chart = Chart::new([width.max(600.0) + 2.0 * LINE, height + 6.0 * LINE]);
    let least = map.bytes.iter().copied().min().unwrap_or(0);
    // Where pixels share one of the picture's, the largest is drawn last.
    let mut order: Vec<_> = map.bytes.iter().copied().zip(0_usize..).collect();
    order.sort_unstable();
    for (bytes, place) in order {
        let mut color = ramp((bytes - least) as f64 / (report.worst_bytes - least).max(1) as f64);
        if limit.is_some_and(|limit| bytes > limit) {
            color = blend(color, [235, 45, 45], 0.7);
        }
        let pixel = [place % map.size[0], place / map.size[0]];
        let at = |step: usize| [0, 1].map(|axis| corner[axis] + (pixel[axis] + step) as f64 * zoom);
        chart.fill(at(0), at(1), color, 1.0);
    }
    let spot = [0, 1].map(|axis| {
        corner[axis] + (report.worst_at[2 * axis] - map.corner[axis]) / map.pixel * zoom
    });
    for (reach, color) in [(9.0, [0; 3]), (8.0, INK), (7.0, INK), (6.0, [0; 3])] {
        chart.outline(
            spot.map(|it| it - reach),
            spot.map(|it| it + reach),
            color,
            1.0,
        );
    }
    let over = limit
        .map(|it| format!("; red is over {}", HumanBytes(it)))
        .unwrap_or_default();
    chart.write(
        [LINE, 0.6 * LINE],
        &format!("Resident bytes: at most {}{over}", worst(report)),
        INK,
    );
    let end = [0, 1].map(|axis| map.corner[axis] + map.size[axis] as f64 * map.pixel);
    chart.write([LINE, 1.6 * LINE], &extent(map.corner, end), FAINT);
    let ends = [least, report.worst_bytes].map(|it| HumanBytes(it).to_string());
    chart.legend(
        [LINE, corner[1] + height + 0.7 * LINE],
        400.0,
        [&ends[0], &ends[1]],
    );
    chart
}
