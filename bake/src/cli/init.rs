//! `openacre init`

use std::io::{self, Write};
use std::path::PathBuf;

use super::Outcome;

/// Write a small world to start from
#[derive(clap::Args)]
#[command(after_help = "\
No file is ever overwritten.

Examples:
  openacre init valley
  openacre bake valley/world.toml -o valley/baked")]
pub(crate) struct Args {
    /// The folder to write into, which is created if need be
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub(crate) fn run(args: Args) -> Outcome {
    let world = openacre::write_starter(&args.folder)?;
    let (world, baked) = (world.display(), args.folder.join("baked"));
    let mut out = io::stdout().lock();
    writeln!(out, "Wrote {world} and the files that it names. Next:")?;
    writeln!(
        out,
        "  openacre bake \"{world}\" -o \"{}\"",
        baked.display()
    )?;
    Ok(())
}
