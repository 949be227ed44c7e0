//! `openacre export`

use std::io::{self, Write};
use std::path::PathBuf;

use openacre::{World, export};
use openacre_foliage::Camera;

use super::Outcome;
use super::inputs::open_world;
use super::terminal::warn;
use super::values::{corners, point};
use super::wording::counted;

/// Write a baked world, or a part of it, as one model or as a model for each cell
#[derive(clap::Args)]
#[command(after_help = "\
The model is at full detail and in world coordinates. Paint layers are blended into one texture.

Examples:
  openacre export baked -o world.glb
  openacre export baked --only foliage -o trees.csv
  openacre export baked --only terrain --region -500,-500,500,500 -o ground.obj
  openacre export baked --eye 120,35,80 -o seen.glb
  openacre export baked --cells -o game/cells")]
pub(crate) struct Args {
    /// The baked world
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// The file to write: .obj, .gltf, .glb, .ply or .stl; for foliage alone, also .csv or .geo. With --cells, a folder
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Export only this [default: terrain,props,foliage]
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Content>,
    /// Export only what touches this rectangle, in metres
    #[arg(long, value_name = "X0,Z0,X1,Z1", allow_hyphen_values = true, value_parser = corners)]
    region: Option<[f64; 4]>,
    /// Export the proxies of this HLOD level instead
    #[arg(long, value_name = "N", default_value_t = 0)]
    level: u16,
    /// Export what a client at rest here draws: proxies, LODs and impostors, but no grass
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point, conflicts_with_all = ["level", "cells"])]
    eye: Option<[f64; 3]>,
    /// Refuse to export more triangles than this
    #[arg(long, value_name = "N", default_value_t = export::Settings::default().max_triangles)]
    max_triangles: u64,
    /// Write each cell and proxy whole as ID.HASH.glb, unless it is there already
    #[arg(long, conflicts_with = "level")]
    cells: bool,
    /// Store a cell's plants as EXT_mesh_gpu_instancing, which not every loader reads
    #[arg(long, requires = "cells")]
    instanced: bool,
    /// Remove the models of cells and revisions that the world no longer has
    #[arg(long, requires = "cells")]
    prune: bool,
    /// Copy meshes and images into each model that uses them, and not once into the folder `shared`
    #[arg(long, requires = "cells")]
    self_contained: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Content {
    Terrain,
    Props,
    Foliage,
    Collision,
}

pub(crate) fn run(args: Args) -> Outcome {
    let world = open_world(&args.world)?;
    let wants = |content| args.only.is_empty() || args.only.contains(&content);
    let mut settings = export::Settings::default();
    (settings.terrain, settings.props) = (wants(Content::Terrain), wants(Content::Props));
    settings.collision = args.only.contains(&Content::Collision);
    (settings.region, settings.max_triangles) = (args.region, args.max_triangles);
    settings.level = args.level;
    (settings.camera, settings.grass) = (args.eye.map(Camera::all_round), false);
    settings.foliage = wants(Content::Foliage);
    if settings.collision && args.eye.is_some() {
        return Err(
            "collision is not drawn; leave out --eye, or give --region in its place".into(),
        );
    }
    if args.cells {
        return write_cells(&world, &settings, &args);
    }
    let is_points = |extension: &std::ffi::OsStr| {
        ["csv", "geo"]
            .iter()
            .any(|it| extension.eq_ignore_ascii_case(it))
    };
    if args.output.extension().is_some_and(is_points) {
        if args.only != [Content::Foliage] {
            return Err(format!(
                "{}: this format holds only points; add --only foliage",
                args.output.display()
            )
            .into());
        }
        if args.eye.is_some() {
            let file = args.output.display();
            return Err(format!("{file}: points have no LODs; leave out --eye").into());
        }
        return super::foliage::write_points(&export::to_points(&world, &settings)?, &args.output);
    }
    let exported = match export::to_file(&world, &settings, &args.output) {
        Err(error @ openacre::Error::ExportTooLarge { .. }) => {
            let folder = args.world.display();
            return Err(format!(
                "{folder}: {error} with --region X0,Z0,X1,Z1, or raise --max-triangles"
            )
            .into());
        }
        exported => exported?,
    };
    warn(&exported.warnings);
    if exported.triangles == 0 {
        warn(&["there was nothing to export; `openacre inspect` shows the world's bounds".into()]);
    }
    Ok(writeln!(
        io::stdout(),
        "{}: {}",
        args.output.display(),
        counted(exported.triangles, "triangle")
    )?)
}

fn write_cells(world: &World, settings: &export::Settings, args: &Args) -> Outcome {
    let mut files = export::CellFiles::default();
    (files.instanced, files.prune) = (args.instanced, args.prune);
    files.self_contained = args.self_contained;
    let done = export::to_cell_files(world, settings, &files, &args.output)?;
    warn(&done.warnings);
    let (folder, written, kept, removed) =
        (args.output.display(), done.written, done.kept, done.removed);
    Ok(writeln!(
        io::stdout(),
        "{folder}: {} written, {kept} up to date, {removed} removed",
        counted(written, "cell")
    )?)
}
