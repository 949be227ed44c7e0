//! How a model is made: from a file, by a pipeline, or both; and how it collides.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use openacre_mesh_core::{Scene, formats};
use openacre_ops::pipeline::{self, Arguments, Pipeline, Runner};
use openacre_worldpart::ContentHash;
use serde_json::{Map, Value};

use super::collision::{Body, authored};
use super::model::Model;
use super::scene_encoding::is_kept_whole;
use super::{node_names, parsed};
use crate::cache::{Cached, Encoder};
use crate::error::Fault;
use crate::source::{Collision, EngineAsset, Input, Prop, Reader, WorldSource};

/// Props with equal recipes share one model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Recipe<'a> {
    mesh: Option<&'a Input<Scene>>,
    pipeline: Option<(&'a Input<Pipeline>, &'a Map<String, Value>)>,
    collision: Collision,
    collision_mesh: Option<&'a Input<Scene>>,
}

impl<'a> Recipe<'a> {
    /// `None` for an engine's asset.
    pub(crate) fn of_prop(prop: &'a Prop) -> Option<Self> {
        prop.asset.is_none().then(|| Self {
            mesh: prop.mesh.as_ref(),
            pipeline: prop
                .pipeline
                .as_ref()
                .map(|pipeline| (pipeline, &prop.variables)),
            collision: prop.collision,
            collision_mesh: prop.collision_mesh.as_ref(),
        })
    }

    pub(crate) fn of_stand_in(asset: &'a EngineAsset) -> Option<Self> {
        let mesh = Some(asset.stand_in.as_ref()?);
        Some(Self {
            mesh,
            pipeline: None,
            collision: asset.collision,
            collision_mesh: None,
        })
    }

    /// A plant collides by its trunk, not by its mesh.
    pub(crate) fn of_plant(mesh: &'a Input<Scene>) -> Self {
        Self {
            mesh: Some(mesh),
            pipeline: None,
            collision: Collision::None,
            collision_mesh: None,
        }
    }

    pub(crate) fn make(
        self,
        reader: &Reader<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Model, Fault> {
        let folder = &reader.source.folder;
        let _span = tracing::debug_span!("make_model", recipe = ?self).entered();
        let mut read = |key, input: Option<_>| {
            input
                .map(|it| read_scene(key, it, reader, warnings))
                .transpose()
        };
        let (mut scene, solid) = (
            read("mesh", self.mesh)?.unwrap_or_default(),
            read("collision_mesh", self.collision_mesh)?,
        );
        let mut blame: Box<dyn Fn(String) -> Fault> =
            Box::new(|cause| fault_in("mesh", self.mesh, folder, cause));
        if let Some((input, variables)) = self.pipeline {
            let result = run(input, variables, &drawn(&scene), reader, warnings);
            scene = Arc::new(result.map_err(|cause| Fault::new("pipeline", cause))?);
            blame = Box::new(|cause| fault_in("pipeline", Some(input), folder, cause));
        }
        let mut model = Model::whole(&drawn(&scene), reader).map_err(blame)?;
        let solid = solid.unwrap_or(scene);
        solid
            .check_flattened_size()
            .map_err(|cause| Fault::new("collision", cause))?;
        let shapes = authored::whole(&solid, self.collision, &reader.cache);
        model.body = Body::new(
            &shapes.map_err(|cause| Fault::new("collision", cause))?,
            &solid,
        )
        .map(Arc::new);
        Ok(model)
    }
}

/// Reads and validates a scene.
pub(crate) fn read_scene(
    key: &str,
    input: &Input<Scene>,
    reader: &Reader<'_>,
    warnings: &mut Vec<String>,
) -> Result<Arc<Scene>, Fault> {
    let folder = &reader.source.folder;
    let mut scene = reader
        .load(input, |path| {
            parsed::read(path, &read_settings(reader.source), &reader.cache)
        })
        .map_err(|cause| Fault::new(key, cause))?;
    scene
        .validate()
        .map_err(|cause| fault_in(key, Some(input), folder, cause.to_string()))?;
    warnings.extend_from_slice(&scene.warnings);
    if scene.has_motion() {
        let loss = "skins, morph targets and animations are left out; it keeps the pose that it was saved in";
        warnings.push(match input {
            Input::File(path) => format!("{}: {loss}", folder.join(path).display()),
            _ => format!("{key}: {loss}"),
        });
        Arc::make_mut(&mut scene).remove_motion();
    }
    Ok(node_names::without_ignored(&scene).map_or(scene, Arc::new))
}

/// Leaves the working directory out, so that a bake is the same wherever it is started.
fn read_settings(source: &WorldSource) -> formats::Settings {
    let named = source.asset_folders.iter().map(|it| source.folder.join(it));
    let mut settings = formats::Settings::default();
    settings.asset_folders = named.chain([source.folder.clone()]).collect();
    settings
}

pub(crate) fn fault_in<T>(
    key: &str,
    input: Option<&Input<T>>,
    folder: &Path,
    cause: String,
) -> Fault {
    match input {
        Some(Input::File(path)) => {
            Fault::new(key, format!("{}: {cause}", folder.join(path).display()))
        }
        _ => Fault::new(key, cause),
    }
}

/// Without helper meshes, such as collision shapes.
fn drawn(scene: &Scene) -> Cow<'_, Scene> {
    let mut drawn = Cow::Borrowed(scene);
    for (index, node) in scene.nodes.iter().enumerate() {
        if node.mesh.is_some() && !node_names::is_drawn(node) {
            drawn.to_mut().nodes[index].mesh = None;
        }
    }
    drawn
}

fn run(
    input: &Input<Pipeline>,
    variables: &Map<String, Value>,
    scene: &Scene,
    reader: &Reader<'_>,
    warnings: &mut Vec<String>,
) -> Result<Scene, pipeline::Cause> {
    let (pipeline, mut arguments) = (
        reader.load(input, |path| Pipeline::read(path))?,
        Arguments::default(),
    );
    arguments.variables.extend(variables.clone());
    let settings = read_settings(reader.source);
    warnings.extend(reader.listing(|| pipeline.read_inputs_with(&mut arguments, &settings))?);
    // A prop is drawn as one mesh, and collides as the pipeline's result does.
    (arguments.inputs.values_mut()).for_each(|it| Arc::make_mut(it).flatten());
    let cache = &reader.cache;
    let key = cache
        .is_on()
        .then(|| hash_of_run(&pipeline, &arguments, scene));
    let key = key.flatten();
    if let Some(known) = key.and_then(|key| cache.load("pipelines", key)) {
        return Ok(known);
    }
    let mut model = pipeline::Model::from_scene(scene)?;
    model.flatten();
    Runner::with_cache_limit(0).run(&pipeline, &mut model, &arguments)?;
    let result = model.to_scene()?;
    if let Some(key) = key.filter(|_| is_kept_whole(&result)) {
        cache.store("pipelines", key, &result);
    }
    Ok(result)
}

/// Covers all that a pipeline's result depends on; `None` if that cannot be hashed.
fn hash_of_run(pipeline: &Pipeline, arguments: &Arguments, scene: &Scene) -> Option<ContentHash> {
    let mut inputs = Encoder::default();
    inputs.text(&format!("{pipeline:?} {:?}", arguments.variables));
    scene.encode(&mut inputs);
    for (name, it) in &arguments.inputs {
        let rest = (&it.materials, it.shading, &it.metadata);
        inputs.text(&format!("{name:?} {rest:?}"));
        inputs.list(&it.mesh.to_bytes().ok()?);
        inputs.each(&it.images, |it, out| _ = out.text(&it.name).list(&it.bytes));
    }
    Some(inputs.hash())
}
