//! How a model is made: from a file, by a pipeline, or both; and how it collides.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use openacre_mesh_core::stored::PIXEL_ANGLE;
use openacre_mesh_core::{IndexedMesh, Scene, formats};
use openacre_ops::pipeline::{self, Arguments, Pipeline, Runner};
use openacre_worldpart::ContentHash;
use serde_json::{Map, Value};

use super::authored_lods::{LodGroup, keep_finest_lods, show_level};
use super::collision::{Body, authored};
use super::lod_chain::{AuthoredLod, Lods};
use super::model::{Model, materials_of};
use super::scene_encoding::is_kept_whole;
use super::{Material, node_names, parsed};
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
    usage: Usage<'a>,
}

/// What a model is for, which decides how it is drawn from afar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Usage<'a> {
    Prop(GivenLods<'a>),
    Plant,
    /// It gets no LODs.
    Single,
}

/// A prop's `lods`. Their distances hold at its scale.
#[derive(Clone, Copy, Debug)]
struct GivenLods<'a>(&'a Prop);

impl<'a> GivenLods<'a> {
    /// Each file, with the bits of its error in the model's own units if it has a distance.
    fn iter(self) -> impl Iterator<Item = (&'a Input<Scene>, Option<u64>)> {
        let scale = self.0.scale.iter().fold(0.0, |most, it| it.abs().max(most));
        let error = move |distance: f64| (distance * f64::from(PIXEL_ANGLE) / scale).to_bits();
        (self.0.lods.iter()).map(move |it| (&it.mesh, it.distance.map(error)))
    }
}

impl PartialEq for GivenLods<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for GivenLods<'_> {}

impl Hash for GivenLods<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.iter().for_each(|it| it.hash(state));
    }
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
            usage: Usage::Prop(GivenLods(prop)),
        })
    }

    pub(crate) fn of_stand_in(asset: &'a EngineAsset) -> Option<Self> {
        let mesh = Some(asset.stand_in.as_ref()?);
        Some(Self {
            mesh,
            pipeline: None,
            collision: asset.collision,
            collision_mesh: None,
            usage: Usage::Single,
        })
    }

    /// A plant collides by its trunk, not by its mesh. Grass gets no LODs, nor does a type with `lods`.
    pub(crate) fn of_plant(mesh: &'a Input<Scene>, gets_lods: bool) -> Self {
        Self {
            mesh: Some(mesh),
            pipeline: None,
            collision: Collision::None,
            collision_mesh: None,
            usage: if gets_lods {
                Usage::Plant
            } else {
                Usage::Single
            },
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
        let mut groups = keep_finest_lods(&mut scene);
        let mut blame: Box<dyn Fn(String) -> Fault> =
            Box::new(|cause| fault_in("mesh", self.mesh, folder, cause));
        if let Some((input, variables)) = self.pipeline {
            let result = run(input, variables, &drawn(&scene), reader, warnings);
            scene = Arc::new(result.map_err(|cause| Fault::new("pipeline", cause))?);
            // The file's own LODs are of what went in.
            groups = keep_finest_lods(&mut scene);
            blame = Box::new(|cause| fault_in("pipeline", Some(input), folder, cause));
        }
        let mut materials = materials_of(&scene, reader).map_err(&blame)?;
        let mut authored = self.given_lods(&mut materials, reader, warnings)?;
        if authored.is_empty() && self.usage != Usage::Single {
            authored = lods_within(&scene, &groups).map_err(&blame)?;
        }
        let model = self.model(&scene, &authored, &materials, reader);
        let mut model = model.map_err(blame)?;
        let mut solid = solid.unwrap_or(scene);
        keep_finest_lods(&mut solid);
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

    /// Adds their materials to `materials`.
    fn given_lods(
        self,
        materials: &mut Vec<Arc<Material>>,
        reader: &Reader<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<AuthoredLod>, Fault> {
        let Usage::Prop(given) = self.usage else {
            return Ok(Vec::new());
        };
        let read = |(index, (input, error)): (usize, (_, Option<u64>))| {
            let key = format!("lods[{index}].mesh");
            let blame = |cause| fault_in(&key, Some(input), &reader.source.folder, cause);
            let mut scene = read_scene(&key, input, reader, warnings)?;
            keep_finest_lods(&mut scene);
            let mut mesh = flattened(&scene).map_err(blame)?;
            (mesh.materials.iter_mut().flatten()).for_each(|it| *it += materials.len() as u32);
            materials.extend(materials_of(&scene, reader).map_err(blame)?);
            let error = error.map(f64::from_bits);
            Ok(AuthoredLod { mesh, error })
        };
        given.iter().enumerate().map(read).collect()
    }

    fn model(
        self,
        scene: &Scene,
        authored: &[AuthoredLod],
        materials: &[Arc<Material>],
        reader: &Reader<'_>,
    ) -> Result<Model, String> {
        let lods = match self.usage {
            Usage::Single => Lods::None,
            _ => Lods::new(authored, &reader.source.detail),
        };
        let model = Model::with_lods(&flattened(scene)?, lods, materials, &reader.cache)?;
        let model = model.expect("it has triangles");
        match self.usage {
            Usage::Prop(_) => model.with_impostor(reader),
            _ => Ok(model),
        }
    }
}

/// A model's scene, and all that it draws at its finest.
pub(crate) fn read_drawn(
    input: &Input<Scene>,
    reader: &Reader<'_>,
    warnings: &mut Vec<String>,
) -> Result<(Arc<Scene>, IndexedMesh), Fault> {
    let mut scene = read_scene("mesh", input, reader, warnings)?;
    keep_finest_lods(&mut scene);
    let mesh =
        flattened(&scene).map_err(|it| fault_in("mesh", Some(input), &reader.source.folder, it))?;
    Ok((scene, mesh))
}

/// All that a scene draws, which must be something.
fn flattened(scene: &Scene) -> Result<IndexedMesh, String> {
    let mesh = drawn(scene).flatten().map_err(|cause| cause.to_string())?;
    if mesh.triangles.is_empty() {
        return Err("it has no triangles".to_owned());
    }
    Ok(mesh)
}

/// The whole scene at each of its coarser levels.
fn lods_within(scene: &Scene, groups: &[LodGroup]) -> Result<Vec<AuthoredLod>, String> {
    let count = groups.iter().map(|it| it.levels.len()).max().unwrap_or(0);
    let at_level = |level: usize| {
        let mut scene = scene.clone();
        show_level(&mut scene, groups, level);
        let mesh = flattened(&scene)?;
        Ok(AuthoredLod { mesh, error: None })
    };
    (1..count).map(at_level).collect()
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
