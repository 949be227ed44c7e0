//! `openacre nav`: builds, searches, draws and exports navmeshes.

mod build;
mod export;
mod input;
mod path;
mod render;

use std::path::PathBuf;

use openacre::navigation;
use openacre::navmesh::NavMesh;
use openacre::worldpart::Blob;
use openacre_files as files;

use super::Outcome;
use crate::cli::inputs::open_world;
pub(super) use path::{Found, Search};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Build a navmesh from models and heightmaps
    Build(Box<build::Args>),
    /// Find paths on a navmesh
    Path(path::Args),
    /// Draw a navmesh, or a stage of its build, as a picture or a model
    Render(Box<render::Args>),
    /// Write a navmesh for Detour, as one file, or as a coarse graph
    Export(export::Args),
}

pub(crate) fn run(args: Args) -> Outcome {
    match args.action {
        Action::Build(args) => build::run(&args),
        Action::Path(args) => path::run(&args),
        Action::Render(args) => render::run(&args),
        Action::Export(args) => export::run(&args),
    }
}

/// A navmesh that has been built.
#[derive(clap::Args)]
struct Stored {
    /// A navmesh file, or a baked world
    #[arg(value_name = "NAV")]
    path: PathBuf,
    /// In a baked world, which agent's navmesh
    #[arg(long, value_name = "N", default_value_t = 0)]
    agent: usize,
    #[command(flatten)]
    layers: Layers,
}

#[derive(Clone, clap::Args)]
struct Layers {
    /// In a baked world, the data layers that are active; '' is none [default: those that start active]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    layers: Option<Vec<String>>,
}

impl Stored {
    fn read(&self) -> Outcome<NavMesh> {
        let (path, agent) = (self.path.display(), self.agent);
        if !self.path.is_dir() {
            if agent != 0 {
                return Err(format!(
                    "{path}: a navmesh file is for one agent; --agent is for baked worlds"
                )
                .into());
            }
            if self.layers.layers.is_some() {
                return Err(format!(
                    "{path}: a navmesh file has no data layers; --layers is for baked worlds"
                )
                .into());
            }
            let bytes = files::read_ordinary(&self.path)
                .map_err(|cause| format!("{path}: cannot read the file: {cause}"))?;
            return NavMesh::from_bytes(Blob::from(bytes))
                .map_err(|cause| format!("{path}: {cause}").into());
        }
        let world = open_world(&self.path)?;
        let mesh = match &self.layers.layers {
            None => navigation::navmesh(&world, agent)?,
            Some(names) => {
                let known: Vec<_> = world.layers().iter().map(|it| &it.name).collect();
                if let Some(name) = names
                    .iter()
                    .find(|it| !it.is_empty() && !known.contains(it))
                {
                    return Err(format!(
                        "{path}: the world has no data layer {name:?}; it has {known:?}"
                    )
                    .into());
                }
                navigation::navmesh_with_layers(&world, agent, |it| names.contains(&it.name))?
            }
        };
        if mesh.tile_count() == 0 {
            return Err(format!(
                "{path}: the world has no tiles for agent {agent}: it was baked without [navmesh] or that agent, or nothing in its region is walkable"
            )
            .into());
        }
        Ok(mesh)
    }
}
