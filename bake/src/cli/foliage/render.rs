//! `openacre foliage render`.

use std::path::PathBuf;

use openacre::{BakeSettings, MemoryStorage, WorldSource, export};
use openacre_worldpart::Observer;

use crate::cli::Outcome;
use crate::cli::camera::{Camera, is_png};
use crate::cli::inputs::open_world;
use crate::cli::terminal::warn;
use crate::cli::values::corners;

#[derive(clap::Args)]
#[command(after_help = "\
With --eye and --target, plants are culled and take their LODs as in a game, and grass is drawn.

Examples:
  openacre foliage render world.toml --region 0,0,400,400 -o forest.png
  openacre foliage render baked --eye 90,42,60 --target 200,40,180 -o walk.png")]
pub(super) struct Args {
    /// A world file, or a baked world
    world: PathBuf,
    /// The PNG picture to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Draw only what touches this rectangle, in metres
    #[arg(long, value_name = "X0,Z0,X1,Z1", allow_hyphen_values = true, value_parser = corners)]
    region: Option<[f64; 4]>,
    /// Draw the proxies of this HLOD level
    #[arg(long, value_name = "N", default_value_t = 0)]
    level: u16,
    /// Refuse to draw more triangles than this
    #[arg(long, value_name = "N", default_value_t = 60_000_000)]
    max_triangles: u64,
    #[command(flatten)]
    camera: Camera,
}

pub(super) fn run(args: &Args) -> Outcome {
    if !is_png(&args.output) {
        return Err(format!(
            "{}: a picture is written as .png; for a model, use `openacre export`",
            args.output.display()
        )
        .into());
    }
    let world = if args.world.is_dir() {
        open_world(&args.world)?
    } else {
        let mut source = WorldSource::read(&args.world)?;
        source.navmesh = None;
        source
            .grids
            .iter_mut()
            .for_each(|grid| grid.hlod_levels = grid.hlod_levels.min(args.level));
        let baked =
            openacre::bake_in_memory(&source, &MemoryStorage::default(), &BakeSettings::default())?;
        warn(&baked.warnings);
        baked.world
    };
    let mut settings = export::Settings::default();
    (settings.region, settings.level, settings.max_triangles) =
        (args.region, args.level, args.max_triangles);
    settings.camera = args.camera.for_culling().filter(|_| args.level == 0);
    if world.grids().iter().all(|it| it.hlod_levels == 0) {
        // With no proxies, what is out of range would be missing from the picture.
        settings.range_scale = Observer::MAX_RANGE_SCALE;
    }
    let scene = export::to_scene(&world, &settings).map_err(|error| match error {
        openacre::Error::ExportTooLarge { .. } => format!(
            "{}: {error} with --region X0,Z0,X1,Z1, or raise --max-triangles",
            args.world.display()
        ),
        _ => error.to_string(),
    })?;
    args.camera.draw(&scene, &args.output)
}
