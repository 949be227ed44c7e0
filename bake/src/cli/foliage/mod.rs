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

pub(crate) fn run(args: Args) -> Outcome {
    match args.action {
        Action::Scatter(args) => regenerate::scatter(&args),
        Action::Regenerate(args) => regenerate::run(&args),
        Action::Edit(args) => edit::run(&args),
        Action::Convert(args) => convert::run(&args),
        Action::Render(args) => render::run(&args),
    }
}

/// Finite numbers with commas between them.
fn numbers(text: &str) -> Option<Vec<f64>> {
    text.split(',')
        .map(|word| {
            word.trim()
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
        })
        .collect()
}

fn spot(text: &str) -> Result<[f64; 2], &'static str> {
    numbers(text)
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or("expected x and z, such as 120,-40.5")
}

/// Points in the plane.
#[derive(Clone)]
struct Spots(Vec<[f64; 2]>);

fn spots(text: &str) -> Result<Spots, &'static str> {
    match numbers(text).as_deref().map(<[f64]>::as_chunks) {
        Some((pairs, [])) => Ok(Spots(pairs.to_vec())),
        _ => Err("expected x and z for each point, such as 0,0,50,0,50,30"),
    }
}

fn area_of([x0, z0, x1, z1]: [f64; 4]) -> openacre::foliage::Area {
    openacre::foliage::Area::new([x0, z0], [x1, z1])
}
