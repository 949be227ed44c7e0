//! Reads every model, scene and material that a world names: each once, and all in parallel.

use std::path::Path;
use std::sync::Arc;

use openacre_mesh_core::{Scene, formats};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::look::Look;
use super::model::{Model, looks_of};
use super::{BakeSettings, Progress, in_order};
use crate::error::{Error, Fault};
use crate::placements::Table;
use crate::source::{self, Input, Prop, WorldSource};

pub(super) struct Library<'a> {
    materials: FxHashMap<&'a str, NamedLook<'a>>,
    models: Distinct<'a, Model>,
    levels: Distinct<'a, SplitScene>,
    engine_assets: FxHashMap<&'a str, Model>,
}

pub(super) struct NamedLook<'a> {
    pub(super) source: &'a source::Material,
    pub(super) look: Arc<Look>,
}

/// A scene's nodes, and a model for each of its meshes that has triangles.
pub(super) struct SplitScene {
    pub(super) nodes: Vec<openacre_mesh_core::Node>,
    pub(super) models: Vec<Option<Model>>,
}

/// What was made of each distinct input.
struct Distinct<'a, T> {
    places: FxHashMap<&'a Input<Scene>, usize>,
    /// Each with its reader's warnings.
    made: Vec<(T, Vec<String>)>,
}

/// The first place that names a model, for errors.
#[derive(Clone, Copy)]
enum Mention<'a> {
    Key {
        table: &'static str,
        index: usize,
        key: &'static str,
    },
    Row(&'a Table, usize),
}

impl<'a> Library<'a> {
    pub(super) fn read(
        source: &'a WorldSource,
        tables: &'a [Table],
        settings: &BakeSettings,
    ) -> Result<Self, Error> {
        let _span = tracing::info_span!("read_models").entered();
        let key = |table, index, key| Mention::Key { table, index, key };
        let stand_ins = (source.assets.iter().enumerate()).filter_map(|(index, asset)| {
            Some((asset.stand_in.as_ref()?, key("asset", index, "stand_in")))
        });
        let props =
            meshes_of(&source.props).map(|(index, mesh)| (mesh, key("prop", index, "mesh")));
        let rows = tables.iter().flat_map(|table| {
            meshes_of(&table.props).map(move |(row, mesh)| (mesh, Mention::Row(table, row)))
        });
        let levels = (source.scenes.iter().enumerate())
            .map(|(index, level)| (&level.file, key("scene", index, "file")));
        let (models, levels) = rayon::join(
            || {
                Distinct::read(
                    stand_ins.chain(props).chain(rows),
                    source,
                    settings,
                    Model::whole,
                )
            },
            || Distinct::read(levels, source, settings, SplitScene::new),
        );
        let (models, levels) = (models?, levels?);
        let engine_assets = source.assets.iter().map(|asset| {
            let stand_in = asset.stand_in.as_ref().map(|input| models.get(input));
            (asset.name.as_str(), Model::engine(asset, stand_in))
        });
        Ok(Self {
            materials: read_materials(&source.materials, &source.folder)
                .map_err(|fault| source.explain(fault))?,
            engine_assets: engine_assets.collect(),
            models,
            levels,
        })
    }

    pub(super) fn material(&self, name: &str) -> Result<&NamedLook<'a>, Fault> {
        let found = self.materials.get(name);
        found.ok_or_else(|| Fault::unknown_name("material", name, self.materials.keys().copied()))
    }

    pub(super) fn model_of(&self, prop: &Prop) -> Result<&Model, Fault> {
        if let Some(mesh) = &prop.mesh {
            return Ok(self.models.get(mesh));
        }
        let name = prop.asset.as_deref().unwrap_or_default();
        let found = self.engine_assets.get(name);
        found.ok_or_else(|| Fault::unknown_name("asset", name, self.engine_assets.keys().copied()))
    }

    pub(super) fn scene_of(&self, level: &source::Level) -> &SplitScene {
        self.levels.get(&level.file)
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = &String> {
        let models = self.models.made.iter().flat_map(|(_, warnings)| warnings);
        models.chain(self.levels.made.iter().flat_map(|(_, warnings)| warnings))
    }
}

fn meshes_of(props: &[Prop]) -> impl Iterator<Item = (usize, &Input<Scene>)> {
    props
        .iter()
        .enumerate()
        .filter_map(|(index, prop)| Some((index, prop.mesh.as_ref()?)))
}

fn read_materials<'a>(
    materials: &'a [source::Material],
    folder: &Path,
) -> Result<FxHashMap<&'a str, NamedLook<'a>>, Fault> {
    let read = |(index, source): (usize, &'a source::Material)| {
        let look = Look::read(source, folder)
            .map_err(|fault| fault.within(format!("material[{index}]")))?;
        Ok((source.name.as_str(), NamedLook { source, look }))
    };
    Ok(
        in_order::<_, Fault>(materials.par_iter().enumerate().map(read))?
            .into_iter()
            .collect(),
    )
}

impl SplitScene {
    fn new(scene: &Scene) -> Result<Self, String> {
        scene.validate().map_err(|cause| cause.to_string())?;
        let palette = looks_of(scene);
        let mut is_placed = vec![false; scene.meshes.len()];
        scene
            .nodes
            .iter()
            .filter_map(|node| node.mesh)
            .for_each(|mesh| is_placed[mesh] = true);
        let models = scene
            .meshes
            .par_iter()
            .zip(is_placed)
            .map(|(mesh, is_placed)| {
                let model = if is_placed {
                    Model::new(mesh, &palette)
                } else {
                    Ok(None)
                };
                model.map_err(|cause| format!("mesh {:?}: {cause}", mesh.name))
            });
        Ok(Self {
            nodes: scene.nodes.clone(),
            models: in_order(models)?,
        })
    }
}

impl<'a, T: Send> Distinct<'a, T> {
    fn read(
        mentions: impl Iterator<Item = (&'a Input<Scene>, Mention<'a>)>,
        source: &WorldSource,
        settings: &BakeSettings,
        make: fn(&Scene) -> Result<T, String>,
    ) -> Result<Self, Error> {
        let (mut places, mut firsts) = (FxHashMap::default(), Vec::new());
        for (input, mention) in mentions {
            places.entry(input).or_insert_with(|| {
                firsts.push((input, mention));
                firsts.len() - 1
            });
        }
        let attempts: Vec<_> = (firsts.par_iter())
            .map(|(input, _)| {
                settings
                    .report(Progress::default())
                    .map(|()| read_one(input, &source.folder, make))
            })
            .collect::<Result<_, _>>()?;
        let made = attempts
            .into_iter()
            .zip(firsts)
            .map(|(attempt, (_, mention))| {
                attempt.map_err(|cause| match mention {
                    Mention::Key { table, index, key } => {
                        source.explain(Fault::new(format!("{table}[{index}].{key}"), cause))
                    }
                    Mention::Row(table, row) => table.explain(row, Fault::new("mesh", cause)),
                })
            });
        Ok(Self {
            made: made.collect::<Result<_, _>>()?,
            places,
        })
    }

    fn get(&self, input: &Input<Scene>) -> &T {
        &self.made[self.places[input]].0
    }
}

fn read_one<T>(
    input: &Input<Scene>,
    folder: &Path,
    make: fn(&Scene) -> Result<T, String>,
) -> Result<(T, Vec<String>), String> {
    let _span = tracing::debug_span!("read_model", ?input).entered();
    let scene = input
        .load(folder, |path| formats::read(path))
        .map_err(|cause| cause.to_string())?;
    let made = make(&scene).map_err(|cause| match input {
        Input::File(path) => format!("{}: {cause}", folder.join(path).display()),
        Input::Memory(_) => cause,
    })?;
    Ok((made, scene.warnings.clone()))
}
