//! `openacre budget`

use std::io::{self, Write};
use std::path::PathBuf;

use indicatif::HumanBytes;
use openacre::budget::{self, AssetShare, Report};
use openacre::worldpart::Channel;

use super::Outcome;
use super::heat::{self, Heat};
use super::inputs::open_world;
use super::wording::counted;

/// Find the most bytes that a client can hold, or triangles that it draws, where, and what is to blame
#[derive(clap::Args)]
#[command(after_help = "\
Bytes are an upper bound for a client with one observer, worked out from the bake alone. Triangles are
counted all round an eye 2 m above the ground, at each point of a lattice.

Examples:
  openacre budget baked -o heat.png
  openacre budget baked --limit 256MiB --speed 40     # exits with 1 if any place needs more
  openacre budget baked --triangle-limit 3000000      # and if any place draws more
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
    /// Count triangles too, and map them beside the bytes
    #[arg(long)]
    triangles: bool,
    /// Do that, and fail if any place draws more
    #[arg(long, value_name = "N")]
    triangle_limit: Option<u64>,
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
    /// Leave out finer mips and LODs, to find the least budget at which no cell is missing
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
    let triangles = (args.triangles || args.triangle_limit.is_some())
        .then(|| budget::survey_triangles(&world, &settings))
        .transpose()?;
    let mut maps = vec![Heat::of_bytes(&report, args.limit)];
    maps.extend(
        triangles
            .iter()
            .map(|it| Heat::of_triangles(it, args.triangle_limit)),
    );
    if let Some(path) = &args.output {
        heat::draw(&maps).save(path)?;
    }
    let out = &mut io::stdout().lock();
    let printed = if args.json {
        let mut json = serde_json::to_value(&report)?;
        if let Some(triangles) = &triangles {
            json["triangles"] = serde_json::to_value(triangles)?;
        }
        writeln!(out, "{json}")
    } else {
        let summary =
            |it: &Heat<'_>| writeln!(out, "worst   {}\nmedian  {}", it.worst(), it.median());
        maps.iter()
            .try_for_each(summary)
            .and_then(|()| print(out, &report))
    };
    // A closed pipe must not hide a failure from CI.
    let excesses = Vec::from_iter(maps.iter().filter_map(Heat::excess));
    if !excesses.is_empty() {
        return Err(format!("{}: {}", args.world.display(), excesses.join("; ")).into());
    }
    Ok(printed?)
}

fn print(out: &mut impl Write, report: &Report) -> io::Result<()> {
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
