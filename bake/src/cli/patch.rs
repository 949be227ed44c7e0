//! `openacre diff` and `openacre apply`

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use indicatif::HumanBytes;
use openacre::worldpart::{PatchSummary, apply_patch, write_patch};
use openacre_files::write_whole_with;

use super::Outcome;
use super::inputs::open_world;
use super::wording::counted;

/// Make a patch that turns one baked world into another
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre diff shipped baked -o update.patch
  openacre apply shipped update.patch")]
pub(crate) struct DiffArgs {
    /// The world that players have
    #[arg(value_name = "OLD")]
    old: PathBuf,
    /// The world that they should get
    #[arg(value_name = "NEW")]
    new: PathBuf,
    /// The patch to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// Check a patch, and install it in one step
#[derive(clap::Args)]
#[command(after_help = "\
A daemon that serves the folder follows, and resends only what changed. If this fails or is killed, the
old world stays as it was.

Example:
  openacre apply shipped update.patch")]
pub(crate) struct ApplyArgs {
    /// The baked world to change
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// A patch from `openacre diff`
    #[arg(value_name = "PATCH")]
    patch: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn diff(args: DiffArgs) -> Outcome {
    let (old, new) = (open_world(&args.old)?, open_world(&args.new)?);
    let written = write_whole_with(&args.output, |file| {
        write_patch(&old, &new, BufWriter::new(file)).map_err(io::Error::other)
    });
    let summary =
        written.map_err(|cause| format!("{} was not written: {cause}", args.output.display()))?;
    print(&args.output, summary, args.json)
}

pub(crate) fn apply(args: ApplyArgs) -> Outcome {
    let before = open_world(&args.world)?.hash();
    let summary = apply_patch(&args.world, &args.patch)?;
    if before == summary.to && !args.json {
        let folder = args.world.display();
        return Ok(writeln!(io::stdout(), "{folder}: holds {before} already")?);
    }
    print(&args.world, summary, args.json)
}

fn print(path: &Path, summary: PatchSummary, json: bool) -> Outcome {
    let PatchSummary {
        from,
        to,
        files,
        bytes,
        ..
    } = summary;
    let line = if json {
        serde_json::to_string(&summary)?
    } else {
        format!(
            "{}: from {from} to {to}, {} in {}",
            path.display(),
            counted(files, "new file"),
            HumanBytes(bytes)
        )
    };
    Ok(writeln!(io::stdout(), "{line}")?)
}
