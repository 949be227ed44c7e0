//! `openacre merge`

use std::path::PathBuf;
use std::time::Instant;

use super::{Outcome, bake};

/// Join the shards of a bake into one world, and build its proxies
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre bake world.toml --shard 1/2 -o shards/1
  openacre bake world.toml --shard 2/2 -o shards/2
  openacre merge shards/1 shards/2 -o baked")]
pub(crate) struct Args {
    /// Every shard's folder, in any order
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// The folder to write the world into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    baking: bake::BakeFlags,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Outcome {
    let started = Instant::now();
    let merged = openacre::merge(&args.shards, &args.output, &args.baking.settings())?;
    bake::report(&merged, &args.output, started, args.json)
}
