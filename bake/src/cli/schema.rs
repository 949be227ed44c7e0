//! `openacre schema`

use std::error::Error;
use std::io::{self, Write};

/// Print the world file's JSON Schema, for editors
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  openacre schema > world.schema.json

Then start a world file with the line `#:schema ./world.schema.json`.")]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> Result<(), Box<dyn Error + Send + Sync>> {
    Ok(io::stdout().write_all(openacre::WorldSource::json_schema().as_bytes())?)
}
