//! `openacre nav export`.

use std::io::{self, Write};
use std::path::PathBuf;

use openacre::navmesh::detour::DetourMesh;
use openacre::navmesh::{CoarseGraph, TileSummary};

use super::Stored;
use crate::cli::values::point;
use crate::cli::wording::counted;
use crate::cli::{Outcome, write_file};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre nav export level.nav --as detour -o all_tiles_navmesh.bin
  openacre nav export baked --as coarse -o world.coarse")]
pub(super) struct Args {
    #[command(flatten)]
    navmesh: Stored,
    /// What to write
    #[arg(long = "as", value_enum)]
    form: Form,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// For Detour: added to every point, to bring a distant level near the origin
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    shift: Option<[f64; 3]>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    /// Detour's tiles, in the file that Recast's demo loads
    Detour,
    /// One navmesh file
    Navmesh,
    /// The graph that plans through tiles that are not loaded
    Coarse,
}

pub(super) fn run(args: &Args) -> Outcome {
    if args.shift.is_some() && args.form != Form::Detour {
        return Err("--shift goes only with --as detour".into());
    }
    let mesh = args.navmesh.read()?;
    let bytes = match args.form {
        Form::Detour => DetourMesh::new(&mesh, args.shift.unwrap_or_default())
            .map_err(|cause| format!("{}: {cause}", args.navmesh.path.display()))?
            .to_bytes(),
        Form::Navmesh => mesh.to_bytes()?,
        Form::Coarse => {
            CoarseGraph::bytes_of_summaries(&mesh.tiles().map(TileSummary::of).collect::<Vec<_>>())?
        }
    };
    write_file(&args.output, &bytes)?;
    Ok(writeln!(
        io::stdout(),
        "{}: {}, {} bytes",
        args.output.display(),
        counted(mesh.tile_count(), "tile"),
        bytes.len()
    )?)
}
