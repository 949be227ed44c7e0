//! `openacre foliage scatter` and `openacre foliage regenerate`.

use std::path::PathBuf;
use std::sync::Arc;

use openacre::foliage::formats::Points;
use openacre::foliage::{Area, HandEdits, LayerKind, Mask, Region, Site};
use openacre_mesh_core::heightmap::{Channel, read_raster};

use super::session::Session;
use super::{area_of, convert};
use crate::cli::Outcome;
use crate::cli::values::{Spots, corners, spot, spots};
use crate::cli::wording::counted;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre foliage scatter world.toml
  openacre foliage scatter world.toml --region 0,0,500,500 -o trees.geo")]
pub(super) struct ScatterArgs {
    /// The world file
    world: PathBuf,
    /// Write the plants as they stand, hand work included, to a .csv, .geo, .gltf or .glb file, and change no layer
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Only within this rectangle, in metres
    #[arg(long, value_name = "X0,Z0,X1,Z1", allow_hyphen_values = true, value_parser = corners)]
    region: Option<[f64; 4]>,
}

pub(super) fn scatter(args: &ScatterArgs) -> Outcome {
    let (session, area) = (
        Session::open(&args.world)?,
        args.region.map_or(Area::ALL, area_of),
    );
    if let Some(output) = &args.output {
        let names = |site: &Site<'_>| {
            site.species
                .iter()
                .map(|species| species.name.clone())
                .collect()
        };
        let points = session.look(|site, editor| {
            Ok(Points::new(
                names(site),
                editor.layers().plants(site, area)?,
            ))
        })?;
        return convert::write(&points, output);
    }
    session
        .require(LayerKind::Procedural)
        .map_err(|cause| format!("{cause}, or write points with -o"))?;
    session.change(|site, editor| {
        let changed = editor.regenerate(site, &area.into(), None, HandEdits::Keep)?;
        let count = editor
            .layers()
            .procedural
            .as_ref()
            .map_or(0, |layer| layer.entries.len());
        Ok(format!(
            "the procedural layer has {}; {} changed",
            counted(count, "plant"),
            counted(changed, "entry")
        ))
    })
}

#[derive(clap::Args)]
#[command(after_help = "\
Nothing outside the region changes.

Examples:
  openacre foliage regenerate world.toml --box 0,0,200,150 --type pine
  openacre foliage regenerate world.toml --mask valley.png --discard-hand-work")]
pub(super) struct Args {
    /// The world file
    world: PathBuf,
    #[command(flatten)]
    place: Place,
    /// The side of that tile, in metres [default: the terrain's cell size, or 64]
    #[arg(long, value_name = "METRES", requires = "tile")]
    tile_size: Option<f64>,
    /// Only this foliage [default: all]
    #[arg(long = "type", value_name = "NAME")]
    species: Option<String>,
    /// Also drop the additions, moves and deletions inside the region
    #[arg(long)]
    discard_hand_work: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Place {
    /// A rectangle
    #[arg(long = "box", value_name = "X0,Z0,X1,Z1", allow_hyphen_values = true, value_parser = corners)]
    rectangle: Option<[f64; 4]>,
    /// A square of the grid, as in the cell id near.3.-4
    #[arg(long, value_name = "COLUMN,ROW", allow_hyphen_values = true, value_parser = spot)]
    tile: Option<[f64; 2]>,
    /// Three or more corners
    #[arg(long, value_name = "X,Z,X,Z,...", allow_hyphen_values = true, value_parser = spots)]
    polygon: Option<Spots>,
    /// Where a [[mask]], a paint layer or an image stretched over the terrain is mid-grey or lighter
    #[arg(long, value_name = "NAME|FILE")]
    mask: Option<String>,
}

impl Place {
    fn region(&self, site: &Site<'_>, tile_size: f64) -> Outcome<Region> {
        Ok(match self {
            Self {
                rectangle: Some(corners),
                ..
            } => area_of(*corners).into(),
            Self {
                tile: Some(tile), ..
            } if tile.iter().all(|at| at.fract() == 0.0) && tile_size > 0.0 => {
                Area::tile(tile.map(|at| at as i32), tile_size).into()
            }
            Self {
                polygon: Some(Spots(corners)),
                ..
            } => Region::polygon(corners).map_err(|cause| format!("--polygon: {cause}"))?,
            Self {
                mask: Some(name), ..
            } => match site.masks.iter().find(|mask| mask.name == *name) {
                Some(mask) => mask.clone().into(),
                None => Mask::new(
                    name,
                    Arc::new(read_raster(name, Channel::Grey)?),
                    site.surface.extent(),
                )
                .into(),
            },
            _ => return Err("--tile takes two whole numbers, and --tile-size one above 0".into()),
        })
    }
}

pub(super) fn run(args: &Args) -> Outcome {
    let session = Session::open(&args.world)?;
    if !args.discard_hand_work {
        session
            .require(LayerKind::Procedural)
            .map_err(|cause| format!("{cause}; without one, every bake scatters afresh"))?;
    }
    let (source, hand_work) = (
        &session.source,
        if args.discard_hand_work {
            HandEdits::Discard
        } else {
            HandEdits::Keep
        },
    );
    let named = source
        .terrain
        .as_ref()
        .and_then(|terrain| terrain.grid.as_ref());
    let grid = source
        .grids
        .iter()
        .find(|grid| named.is_none_or(|name| *name == grid.name));
    let tile_size = args
        .tile_size
        .or(grid.map(|grid| grid.cell_size))
        .unwrap_or(64.0);
    session.change(|site, editor| {
        let species = args
            .species
            .as_ref()
            .map(|name| site.species_named(name))
            .transpose()?;
        let changed = editor.regenerate(
            site,
            &args.place.region(site, tile_size)?,
            species,
            hand_work,
        )?;
        Ok(format!("{} changed", counted(changed, "entry")))
    })
}
