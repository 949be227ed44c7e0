//! `openacre foliage edit`.

use std::io::{self, Write};
use std::path::PathBuf;

use openacre::foliage::{Area, Brush, Editor, Id, Instance, LayerKind, Region, Site};
use openacre_mesh_core::matrix;

use super::session::Session;
use crate::cli::Outcome;
use crate::cli::values::{Spots, spot, spots};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre foliage edit world.toml add oak --at 120,80 --scale 1.4
  openacre foliage edit world.toml find --at 120,80 --radius 10
  openacre foliage edit world.toml move i5f0c2a9e41d7b388 --at 124,78
  openacre foliage edit world.toml delete i5f0c2a9e41d7b388
  openacre foliage edit world.toml paint pine --along 0,50,200,90 --radius 12 --obey-rules
  openacre foliage edit world.toml erase --along 0,50,200,90 --radius 4 --type pine
  openacre foliage edit world.toml undo")]
pub(super) struct Args {
    /// The world file
    world: PathBuf,
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// List the plants near a point, nearest first: id, type, x, y and z
    Find {
        #[arg(long, value_name = "X,Z", allow_hyphen_values = true, value_parser = spot)]
        at: [f64; 2],
        #[arg(long, value_name = "METRES", default_value_t = 5.0)]
        radius: f64,
    },
    /// Add a plant, and print its id
    Add {
        /// The name of a [[foliage]]
        #[arg(value_name = "TYPE")]
        species: String,
        #[command(flatten)]
        pose: Pose,
    },
    /// Move, turn or scale a plant
    Move {
        #[arg(value_parser = id)]
        id: Id,
        #[command(flatten)]
        pose: Pose,
    },
    /// Delete plants, for good
    Delete {
        #[arg(required = true, value_name = "ID", value_parser = id)]
        ids: Vec<Id>,
    },
    /// Plant one type under a brush
    Paint {
        /// The name of a [[foliage]]
        #[arg(value_name = "TYPE")]
        species: String,
        #[command(flatten)]
        stroke: Stroke,
        /// Metres between plants [default: the type's spacing]
        #[arg(long, value_name = "METRES")]
        spacing: Option<f64>,
        /// Keep to the type's rules, and out of exclusions and props
        #[arg(long)]
        obey_rules: bool,
    },
    /// Delete the plants under a brush
    Erase {
        #[command(flatten)]
        stroke: Stroke,
        /// Only this foliage [default: all]
        #[arg(long = "type", value_name = "NAME")]
        species: Option<String>,
    },
    /// Take back the last edit, scatter or regeneration, up to 20 times
    Undo,
}

#[derive(clap::Args)]
struct Pose {
    /// Where its root is
    #[arg(long, value_name = "X,Z", allow_hyphen_values = true, value_parser = spot)]
    at: Option<[f64; 2]>,
    /// How far below the ground [default: as it was, or the type's]
    #[arg(long, value_name = "METRES", allow_hyphen_values = true)]
    sink: Option<f64>,
    /// Stand it upright, turned this far
    #[arg(long, value_name = "DEGREES", allow_hyphen_values = true)]
    turn: Option<f64>,
    /// Its size
    #[arg(long, value_name = "N")]
    scale: Option<f32>,
}

impl Pose {
    fn applied(
        &self,
        site: &Site<'_>,
        mut plant: Instance,
        sink: Option<f64>,
    ) -> Outcome<Instance> {
        let [x, z] = self.at.unwrap_or(plant.position_xz());
        plant.position = match self.sink.or(sink) {
            Some(sink) => [
                x,
                site.surface
                    .height([x, z])
                    .ok_or_else(|| format!("there is no terrain at x = {x}, z = {z}"))?
                    - sink,
                z,
            ],
            None => [x, plant.position[1], z],
        };
        plant.rotation = self.turn.map_or(plant.rotation, |turn| {
            matrix::quaternion([0.0, turn, 0.0]).map(|part| part as f32)
        });
        plant.scale = self.scale.map_or(plant.scale, |scale| [scale; 3]);
        Ok(plant)
    }
}

#[derive(clap::Args)]
struct Stroke {
    /// One point, or the points that the brush passes through
    #[arg(long, value_name = "X,Z,...", allow_hyphen_values = true, value_parser = spots)]
    along: Spots,
    /// The brush's radius
    #[arg(long, value_name = "METRES")]
    radius: f64,
    /// The share of plants that are placed or removed
    #[arg(long, value_name = "0..1", default_value_t = 1.0)]
    strength: f32,
    /// Another seed chooses other places
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Stroke {
    fn brush(&self) -> Outcome<Brush> {
        if !(0.0..=1.0).contains(&self.strength) || !(0.0..=1e6).contains(&self.radius) {
            return Err("--strength must be from 0 to 1, and --radius from 0 to 1000000".into());
        }
        let mut brush = Brush::new(Region::path(&self.along.0, 2.0 * self.radius)?);
        (brush.strength, brush.seed) = (self.strength, self.seed);
        Ok(brush)
    }
}

fn id(text: &str) -> Result<Id, &'static str> {
    Id::parse(text).ok_or("expected `i` and 16 hexadecimal digits, as `find` lists them")
}

pub(super) fn run(args: &Args) -> Outcome {
    let session = Session::open(&args.world)?;
    match args.step {
        Step::Undo => session.undo(),
        Step::Find { at, radius } => Ok(io::stdout().write_all(
            session
                .look(|site, editor| find(site, &editor, at, radius))?
                .as_bytes(),
        )?),
        ref step => session
            .require(LayerKind::Hand)
            .and_then(|()| session.change(|site, editor| change(step, site, editor))),
    }
}

fn find(site: &Site<'_>, editor: &Editor, at: [f64; 2], radius: f64) -> Outcome<String> {
    let (point, mut lines) = (Area::new(at, at), String::new());
    let mut plants = editor.layers().plants(site, point.grown(radius + 0.001))?;
    plants.retain(|plant| point.distance(plant.position_xz()) <= radius);
    plants.sort_by(|a, b| {
        point
            .distance(a.position_xz())
            .total_cmp(&point.distance(b.position_xz()))
    });
    for Instance {
        id,
        species,
        position: [x, y, z],
        ..
    } in plants
    {
        lines += &format!(
            "{id}\t{}\t{x:.3}\t{y:.3}\t{z:.3}\n",
            site.species[species as usize].name
        );
    }
    Ok(lines)
}

fn change(step: &Step, site: &Site<'_>, editor: &mut Editor) -> Outcome<String> {
    Ok(match step {
        Step::Add { species, pose } => {
            let (species, [x, z]) = (
                site.species_named(species)?,
                pose.at.ok_or("say where to add it with --at X,Z")?,
            );
            let plant = pose.applied(
                site,
                Instance::new(Id(0), species, [x, 0.0, z]),
                Some(site.species[species as usize].sink),
            )?;
            editor.add(site, &plant)?.to_string()
        }
        Step::Move { id, pose } => {
            let plant = editor
                .layers()
                .plant(site, *id)?
                .ok_or_else(|| format!("no plant is named {id}"))?;
            let sink = site
                .surface
                .height(plant.position_xz())
                .map(|height| height - plant.position[1]);
            editor.place(site, &[pose.applied(site, plant, sink)?])?;
            format!("moved {id}")
        }
        Step::Delete { ids } => editor
            .delete(site, ids)
            .map(|()| format!("deleted {}", ids.len()))?,
        Step::Paint {
            species,
            stroke,
            spacing,
            obey_rules,
        } => {
            let mut brush = stroke.brush()?;
            (brush.spacing, brush.obeys_rules) = (*spacing, *obey_rules);
            format!(
                "painted {}",
                editor.paint(site, site.species_named(species)?, &brush)?
            )
        }
        Step::Erase { stroke, species } => {
            let species = species
                .as_ref()
                .map(|name| site.species_named(name))
                .transpose()?;
            format!("erased {}", editor.erase(site, species, &stroke.brush()?)?)
        }
        Step::Find { .. } | Step::Undo => unreachable!("`run` takes these"),
    })
}
