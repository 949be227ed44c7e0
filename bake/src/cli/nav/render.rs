//! `openacre nav render`.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use openacre::navmesh::build::{Builder, Stage};
use openacre::navmesh::draw::Drawing;
use openacre_mesh_core::formats;

use super::input::{Contents, Inputs, Recipe};
use super::path::Search;
use super::{Layers, Stored};
use crate::cli::Outcome;
use crate::cli::camera::{Camera, is_png};
use crate::cli::terminal::warn;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre nav render level.nav level.glb --from 0,0,0 --to 40,3,-12 -o path.png
  openacre nav render baked -o navmesh.glb
  openacre nav render level.glb --stage regions --agent-radius 0.4 -o regions.png")]
pub(super) struct Args {
    /// A navmesh file or a baked world, then models to show under it; with --stage, what to build from
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A PNG picture, or a model such as a GLB
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Build up to this stage, and draw that
    #[arg(long, value_parser = PossibleValuesParser::new(Stage::ALL.iter().map(|it| it.name())))]
    stage: Option<String>,
    /// In a baked world, which agent's navmesh
    #[arg(long, value_name = "N", default_value_t = 0)]
    agent: usize,
    #[command(flatten)]
    layers: Layers,
    #[command(flatten)]
    camera: Camera,
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    recipe: Recipe,
}

pub(super) fn run(args: &Args) -> Outcome {
    if !is_png(&args.output) {
        formats::encode(&Default::default(), &args.output)?;
    }
    let stage = Stage::ALL
        .iter()
        .find(|stage| Some(stage.name()) == args.stage.as_deref());
    let inputs = Inputs::read(&args.files[usize::from(stage.is_none())..], &args.recipe)?;
    let (mut drawing, mesh) = if let Some(&stage) = stage {
        let (geometry, settings) = (inputs.geometry(&args.recipe)?, &args.recipe.flags.0);
        let mut drawing = Drawing::new(settings.gravity());
        let builder = Builder::fitted(settings, &geometry).map_err(|cause| inputs.blame(cause))?;
        drawing
            .add_stage(&builder, &geometry, stage)
            .map_err(|cause| inputs.blame(cause))?;
        let mesh = args
            .search
            .is_asked()
            .then(|| builder.build(&geometry))
            .transpose();
        (
            drawing,
            mesh.map_err(|cause| inputs.blame(cause))?
                .unwrap_or_default(),
        )
    } else {
        if args.recipe.is_given() {
            return Err(
                "the flags for building go only with --stage: a navmesh is drawn as it was built"
                    .into(),
            );
        }
        let mesh = Stored {
            path: args.files[0].clone(),
            agent: args.agent,
            layers: args.layers.clone(),
        }
        .read()?;
        let mut drawing = Drawing::new(mesh.gravity());
        // Lines stay about a pixel wide in a picture of it all.
        let bounds = mesh
            .tiles()
            .filter_map(|tile| tile.view().bounds())
            .reduce(|a, b| a.union(b));
        if let Some(bounds) =
            bounds.filter(|_| args.camera.sees_everything() && is_png(&args.output))
        {
            drawing.line_width = bounds
                .size()
                .into_iter()
                .fold(drawing.line_width, |width, side| width.max(side / 1500.0));
        }
        drawing.add_navmesh(&mesh);
        (drawing, mesh)
    };
    for path in args.search.run(&mesh)? {
        drawing.add_path(&path.points);
    }
    // Solid voxels take the input's place.
    for (path, contents) in inputs.0.iter().filter(|_| stage != Some(&Stage::Solid)) {
        if let Contents::Model(scene) = contents {
            drawing.add_input(&scene.flatten().map_err(|error| error.in_file(path))?);
        }
    }
    if is_png(&args.output) {
        return args.camera.draw(&drawing.into_scene(), &args.output);
    }
    warn(&formats::write(&drawing.into_scene(), &args.output)?);
    Ok(())
}
