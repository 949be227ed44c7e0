//! What a navmesh is built from: files, and the builder's settings as flags.

use std::path::{Path, PathBuf};

use clap::{ArgMatches, Command, FromArgMatches};
use openacre::navmesh::build::{Geometry, Settings, Terrain, UNWALKABLE};
use openacre_baker::assets::solid_parts;
use openacre_mesh_core::{Heightfield, Scene, formats, heightmap};
use serde_json::{Map, Value};

use crate::cli::Outcome;
use crate::cli::flags::{assignment, flag, settings_of, value_of};
use crate::cli::inputs::AssetFolders;
use crate::cli::terminal::warn;

#[derive(clap::Args)]
#[command(next_help_heading = "Building")]
pub(super) struct Recipe {
    /// Give a material an area type from 0 to 63, or "unwalkable"; may be repeated
    #[arg(long = "area", value_name = "MATERIAL=TYPE", value_parser = area)]
    areas: Vec<(String, u8)>,
    /// Metres between a heightmap's samples [default: what the file says]
    #[arg(long, value_name = "N")]
    spacing: Option<f64>,
    /// Metres for each stored unit of a heightmap [default: what the file says, or 1]
    #[arg(long, value_name = "N")]
    height_scale: Option<f64>,
    #[command(flatten)]
    folders: AssetFolders,
    #[command(flatten)]
    pub(super) flags: Flags,
}

impl Recipe {
    pub(super) fn is_given(&self) -> bool {
        !self.areas.is_empty()
            || self.spacing.or(self.height_scale).is_some()
            || self.flags.0 != Settings::default()
    }
}

fn area(text: &str) -> Result<(String, u8), &'static str> {
    let (material, kind) = assignment(text)?;
    let number = if kind == "unwalkable" {
        Some(UNWALKABLE)
    } else {
        kind.parse().ok().filter(|&it| it < 64)
    };
    Ok((
        material,
        number.ok_or("expected an area type from 0 to 63, or unwalkable")?,
    ))
}

/// A flag for each of the builder's settings.
pub(super) struct Flags(pub(super) Settings);

fn schema() -> Value {
    let flat = schemars::generate::SchemaSettings::default().with(|it| it.inline_subschemas = true);
    flat.into_generator()
        .into_root_schema_for::<Settings>()
        .to_value()
}

impl clap::Args for Flags {
    fn augment_args(command: Command) -> Command {
        command.args(settings_of(&schema()).map(|(key, setting)| flag(key, setting)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |(key, setting): (&String, _)| {
            Some((
                key.clone(),
                value_of(matches.get_one::<String>(key)?, setting),
            ))
        };
        let keys: Map<_, _> = settings_of(&schema()).filter_map(given).collect();
        serde_path_to_error::deserialize(Value::from(keys))
            .map(Self)
            .map_err(|error| {
                let message = format!(
                    "--{}: {}",
                    error.path().to_string().replace('_', "-"),
                    error.inner()
                );
                clap::Error::raw(clap::error::ErrorKind::InvalidValue, message)
            })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

pub(super) enum Contents {
    /// What of it collides.
    Model(Scene),
    Ground(Heightfield),
}

/// Each file with its contents.
pub(super) struct Inputs(pub(super) Vec<(PathBuf, Contents)>);

impl Inputs {
    pub(super) fn read(paths: &[PathBuf], recipe: &Recipe) -> Outcome<Self> {
        let read = |path: &Path| -> Outcome<_> {
            if heightmap::Format::of(path).is_some() {
                return Ok(Contents::Ground(heightmap::read(
                    path,
                    &Default::default(),
                )?));
            }
            let scene = formats::read_with(path, &recipe.folders.settings())?;
            warn(&scene.warnings);
            let solid = solid_parts(scene).map_err(|cause| format!("{}: {cause}", path.display()));
            Ok(Contents::Model(solid?))
        };
        let inputs = paths.iter().map(|path| Ok((path.clone(), read(path)?)));
        inputs.collect::<Outcome<_>>().map(Self)
    }

    /// Puts the files' names before a cause.
    pub(super) fn blame(&self, cause: impl std::fmt::Display) -> String {
        let names: Vec<_> = self
            .0
            .iter()
            .map(|(path, _)| path.display().to_string())
            .collect();
        format!("{}: {cause}", names.join(", "))
    }

    pub(super) fn geometry(&self, recipe: &Recipe) -> Outcome<Geometry<'_>> {
        let (mut geometry, mut unused): (_, Vec<_>) = (
            Geometry::new(),
            recipe.areas.iter().map(|it| &it.0).collect(),
        );
        for (path, contents) in &self.0 {
            let added = match contents {
                Contents::Model(scene) => {
                    unused.retain(|name| scene.materials.iter().all(|it| it.name != **name));
                    let area = |name: &str| Some(recipe.areas.iter().rfind(|it| it.0 == name)?.1);
                    geometry.add_scene(scene, |material| {
                        material.and_then(|it| area(&it.name)).unwrap_or(0)
                    })
                }
                Contents::Ground(field) => {
                    let spacing = recipe.spacing.map(|it| [it; 2]).or(field.spacing);
                    let spacing = spacing.ok_or_else(|| {
                        format!(
                            "{}: the file gives no spacing; give --spacing",
                            path.display()
                        )
                    })?;
                    let mut terrain = Terrain::new(field, [0.0; 3], spacing);
                    let scale =
                        (recipe.height_scale).map_or_else(|| field.default_height_scale(), Ok);
                    terrain.height_scale = scale.map_err(|cause| {
                        format!("{}: {cause}; give --height-scale", path.display())
                    })?;
                    geometry.add_terrain(terrain)
                }
            };
            added.map_err(|cause| format!("{}: {cause}", path.display()))?;
        }
        match unused.first() {
            Some(name) => Err(self.blame(format!("no material is named {name:?}")).into()),
            None => Ok(geometry),
        }
    }
}
