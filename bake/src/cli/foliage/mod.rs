//! `openacre foliage`: scatters, regenerates, edits, converts and draws plants.

mod convert;
mod edit;
mod regenerate;
mod render;
mod session;

pub(super) use convert::write as write_points;

use super::Outcome;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Scatter a world's foliage into its procedural layer, or into a file of points
    Scatter(regenerate::ScatterArgs),
    /// Scatter one part of the procedural layer afresh
    Regenerate(regenerate::Args),
    /// Add, move, delete, paint or erase plants in the hand layer, or undo that
    Edit(edit::Args),
    /// Convert points between Houdini geometry, CSV, PLY and glTF
    Convert(convert::Args),
    /// Draw a world with its plants and grass, as a game would
    Render(render::Args),
}

impl Args {
    pub(super) fn edits_layers(&self) -> bool {
        match &self.action {
            Action::Scatter(args) => args.output.is_none(),
            Action::Regenerate(_) | Action::Edit(_) => true,
            Action::Convert(_) | Action::Render(_) => false,
        }
    }
}

pub(crate) fn run(args: Args) -> Outcome {
    match args.action {
        Action::Scatter(args) => regenerate::scatter(&args),
        Action::Regenerate(args) => regenerate::run(&args),
        Action::Edit(args) => edit::run(&args),
        Action::Convert(args) => convert::run(&args),
        Action::Render(args) => render::run(&args),
    }
}

fn area_of([x0, z0, x1, z1]: [f64; 4]) -> openacre::foliage::Area {
    openacre::foliage::Area::new([x0, z0], [x1, z1])
}
