//! `openacre nav build`.

use std::io::{self, Write};
use std::path::PathBuf;

use openacre::navmesh::build::build;
use serde_json::json;

use super::input::{Inputs, Recipe};
use crate::cli::wording::counted;
use crate::cli::{Outcome, write_file};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre nav build level.glb -o level.nav --agent-radius 0.4 --area Water=unwalkable
  openacre nav build hills.png town.glb --spacing 2 --height-scale 0.01 -o valley.nav
  openacre nav build moon.obj --gravity-center 0,0,0 -o moon.nav")]
pub(super) struct Args {
    /// Models and heightmaps, in one space
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The navmesh file to write
    #[arg(short, long, value_name = "NAV")]
    output: PathBuf,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    recipe: Recipe,
}

pub(super) fn run(args: &Args) -> Outcome {
    let inputs = Inputs::read(&args.inputs, &args.recipe)?;
    let mesh = build(&inputs.geometry(&args.recipe)?, &args.recipe.flags.0)
        .map_err(|cause| inputs.blame(cause))?;
    let bytes = mesh.to_bytes()?;
    write_file(&args.output, &bytes)?;
    let (tiles, polygons) = (mesh.tile_count(), mesh.polygon_count());
    let report = if args.json {
        json!({ "tiles": tiles, "polygons": polygons, "bytes": bytes.len() }).to_string()
    } else {
        format!(
            "{}: {} in {}",
            args.output.display(),
            counted(polygons, "polygon"),
            counted(tiles, "tile")
        )
    };
    Ok(writeln!(io::stdout(), "{report}")?)
}
