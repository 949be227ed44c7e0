//! `openacre schema`

use std::io::{self, Write};

use super::Outcome;

/// Print the world file's JSON Schema, for editors
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  openacre schema > world.schema.json

Then start a world file with the line `#:schema ./world.schema.json`.")]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> Outcome {
    Ok(io::stdout().write_all(openacre::WorldSource::json_schema().as_bytes())?)
}
