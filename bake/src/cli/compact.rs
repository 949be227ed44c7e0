//! `openacre compact`

use std::io::{self, Write};
use std::path::PathBuf;

use openacre::WorldSource;
use openacre::live::{self, Compaction};

use super::Outcome;
use super::bake::BakeFlags;
use super::terminal::warn;

/// Fold a world's old edits into a snapshot, which gives the same cells but cannot be undone
#[derive(clap::Args)]
#[command(after_help = "\
Stop the server first.

Examples:
  openacre compact world.toml --baked baked
  openacre compact world.toml --keep 0
  openacre compact world.toml --journal match7/openacre.edits --baked match7")]
pub(crate) struct Args {
    /// The world file
    #[arg(value_name = "WORLD.toml")]
    world: PathBuf,
    /// How many of the latest edits stay, so that they can be undone
    #[arg(long, value_name = "N", default_value_t = Compaction::default().keep)]
    keep: u64,
    /// Drop edits that are stranded or switched off [default: stop before the first]
    #[arg(long)]
    drop_dormant: bool,
    /// The journal to compact [default: the world file's own]
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    /// A bake of the world, which is only read. It spares doing the old edits again
    #[arg(long, value_name = "DIR")]
    baked: Option<PathBuf>,
    #[command(flatten)]
    baking: BakeFlags,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Outcome {
    let (mut settings, mut wanted) = (live::Settings::default(), Compaction::default());
    (settings.bake, settings.journal) = (args.baking.settings(), args.journal);
    (wanted.keep, wanted.drop_dormant, wanted.baked) = (args.keep, args.drop_dormant, args.baked);
    let done = live::compact(&WorldSource::read(&args.world)?, &settings, &wanted)?;
    warn(&done.warnings);
    let mut out = io::stdout();
    if args.json {
        return Ok(writeln!(out, "{}", serde_json::json!(done))?);
    }
    writeln!(
        out,
        "folded {} more of {} edits; the journal went from {} to {} bytes",
        done.newly_folded, done.total, done.bytes_before, done.bytes_after
    )?;
    Ok(match done.oldest_kept {
        Some(id) => writeln!(
            out,
            "undo reaches back to edit {}, which is {id:?}",
            done.folded + 1
        ),
        None => writeln!(out, "undo reaches none of the edits so far"),
    }?)
}
