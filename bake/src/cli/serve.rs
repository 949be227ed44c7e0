//! `openacre serve`

use std::error::Error;
use std::path::PathBuf;

use openacre::{BakeSettings, WorldSource};

/// Bake a world file, then serve it as `streamd` does
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre serve world.toml -o baked
  openacre serve world.toml -o baked --listen 127.0.0.1:0 --client-resident-bytes 256MiB")]
pub(crate) struct Args {
    /// The world file
    #[arg(value_name = "WORLD.toml")]
    world: PathBuf,
    /// The folder to bake into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    daemon: openacre_streamd::Flags,
}

pub(crate) fn run(args: Args) -> Result<(), Box<dyn Error + Send + Sync>> {
    let source = WorldSource::read(&args.world)?;
    let world = super::bake::with_progress(&source, &args.output, BakeSettings::default())?.world;
    drop(source);
    args.daemon.serve(world)
}
