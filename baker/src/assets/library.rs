//! Reads every model, scene and material that a world names: each once, and all in parallel.

use std::sync::Arc;

use openacre_mesh_core::Scene;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::collision::{
    Body,
    authored::{self, NodeCollider},
};
use super::model::{Model, materials_of};
use super::recipe::{Recipe, fault_in, read_scene};
use super::{Material, node_names};
use crate::error::{Error, Fault};
use crate::parallel::in_order;
use crate::source::{self, Collision, Input, PlacementTable, Prop, Reader};

/// Every model, scene and material that a world names.
pub struct Library<'a> {
    materials: FxHashMap<&'a str, NamedMaterial<'a>>,
    models: Distinct<Recipe<'a>, Model>,
    scenes: Distinct<(&'a Input<Scene>, Collision), SplitScene>,
    engine_assets: FxHashMap<&'a str, Model>,
}

pub(crate) struct NamedMaterial<'a> {
    pub(crate) source: &'a source::Material,
    pub(crate) material: Arc<Material>,
}

/// A scene's nodes, a model for each of its meshes that is drawn, and a body for each node that is solid.
pub(crate) struct SplitScene {
    pub(crate) nodes: Vec<openacre_mesh_core::Node>,
    pub(crate) models: Vec<Option<Model>>,
    pub(crate) bodies: Vec<Option<Arc<Body>>>,
}

type CheckCancelled<'a> = dyn Fn() -> Result<(), Error> + Sync + 'a;

/// What was made of each distinct input.
struct Distinct<K, T> {
    indices: FxHashMap<K, usize>,
    /// Each with its reader's warnings.
    made: Vec<(T, Vec<String>)>,
}

/// The first place that names a model, for errors.
#[derive(Clone, Copy)]
enum Mention<'a> {
    Entry(&'static str, usize),
    Lod(&'static str, usize, usize),
    Row(&'a PlacementTable, usize),
}

impl<'a> Library<'a> {
    pub(crate) fn read(
        reader: &Reader<'a>,
        tables: &'a [PlacementTable],
        check_cancelled: &CheckCancelled<'_>,
    ) -> Result<Self, Error> {
        let source = reader.source;
        let _span = tracing::info_span!("read_models").entered();
        let stand_ins = (source.assets.iter().enumerate()).filter_map(|(index, asset)| {
            Some((Recipe::of_stand_in(asset)?, Mention::Entry("asset", index)))
        });
        let props =
            recipes_of(&source.props).map(|(index, it)| (it, Mention::Entry("prop", index)));
        let rows = tables.iter().flat_map(|table| {
            let kinds = table.kinds.iter();
            kinds.filter_map(move |(row, it)| {
                Some((Recipe::of_prop(it)?, Mention::Row(table, *row)))
            })
        });
        let scenes = (source.scenes.iter().enumerate()).map(|(index, placed)| {
            (
                (&placed.file, placed.collision),
                Mention::Entry("scene", index),
            )
        });
        let (models, scenes) = rayon::join(
            || {
                Distinct::read(
                    stand_ins
                        .chain(props)
                        .chain(rows)
                        .chain(plant_recipes("foliage", &source.foliage))
                        .chain(plant_recipes("grass", &source.grass)),
                    reader,
                    check_cancelled,
                    Recipe::make,
                )
            },
            || Distinct::read(scenes, reader, check_cancelled, SplitScene::read),
        );
        let (models, scenes) = (models?, scenes?);
        let engine_assets = source.assets.iter().map(|asset| {
            let stand_in = Recipe::of_stand_in(asset).map(|recipe| models.get(recipe));
            (asset.name.as_str(), Model::engine(asset, stand_in))
        });
        Ok(Self {
            materials: read_materials(reader).map_err(|fault| source.explain(fault))?,
            engine_assets: engine_assets.collect(),
            models,
            scenes,
        })
    }

    pub(crate) fn material(&self, name: &str) -> Result<&NamedMaterial<'a>, Fault> {
        let found = self.materials.get(name);
        found.ok_or_else(|| Fault::unknown_name("material", name, self.materials.keys().copied()))
    }

    pub(crate) fn model_of(&self, prop: &'a Prop) -> Result<&Model, Fault> {
        if let Some(recipe) = Recipe::of_prop(prop) {
            return Ok(self.models.get(recipe));
        }
        self.engine_asset(prop.asset.as_deref().unwrap_or_default())
    }

    /// One of the two is given.
    pub(crate) fn plant_model(
        &self,
        mesh: Option<&'a Input<Scene>>,
        asset: Option<&str>,
    ) -> Result<&Model, Fault> {
        match mesh {
            Some(mesh) => Ok(self.models.get(Recipe::of_plant(mesh))),
            None => self.engine_asset(asset.unwrap_or_default()),
        }
    }

    /// The model of an `[[asset]]`.
    ///
    /// # Errors
    /// If the world has none of this name.
    pub fn engine_asset(&self, name: &str) -> Result<&Model, Fault> {
        let found = self.engine_assets.get(name);
        found.ok_or_else(|| Fault::unknown_name("asset", name, self.engine_assets.keys().copied()))
    }

    pub(crate) fn scene_of(&self, placed: &'a source::PlacedScene) -> &SplitScene {
        self.scenes.get((&placed.file, placed.collision))
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = &String> {
        let models = self.models.made.iter().flat_map(|(_, warnings)| warnings);
        models.chain(self.scenes.made.iter().flat_map(|(_, warnings)| warnings))
    }
}

fn recipes_of(props: &[Prop]) -> impl Iterator<Item = (usize, Recipe<'_>)> {
    props
        .iter()
        .enumerate()
        .filter_map(|(index, prop)| Some((index, Recipe::of_prop(prop)?)))
}

fn plant_recipes<'a>(
    table: &'static str,
    types: &'a [source::Foliage],
) -> impl Iterator<Item = (Recipe<'a>, Mention<'a>)> {
    types
        .iter()
        .enumerate()
        .flat_map(move |(index, plant_type)| {
            let lods = plant_type
                .lods
                .iter()
                .enumerate()
                .map(move |(lod, it)| (&it.mesh, Mention::Lod(table, index, lod)));
            let meshes = [(&plant_type.mesh, Mention::Entry(table, index))]
                .into_iter()
                .chain(lods);
            meshes.filter_map(|(mesh, mention)| Some((Recipe::of_plant(mesh.as_ref()?), mention)))
        })
}

fn read_materials<'a>(reader: &Reader<'a>) -> Result<FxHashMap<&'a str, NamedMaterial<'a>>, Fault> {
    let read = |(index, source): (usize, &'a source::Material)| {
        let material = Material::read(source, reader)
            .map_err(|fault| fault.within(format!("material[{index}]")))?;
        Ok((source.name.as_str(), NamedMaterial { source, material }))
    };
    Ok(
        in_order::<_, Fault>(reader.source.materials.par_iter().enumerate().map(read))?
            .into_iter()
            .collect(),
    )
}

impl SplitScene {
    fn read(
        (input, collision): (&Input<Scene>, Collision),
        reader: &Reader<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Fault> {
        let scene = read_scene("file", input, reader, warnings)?;
        Self::new(&scene, collision, reader)
            .map_err(|cause| fault_in("file", Some(input), &reader.source.folder, cause))
    }

    fn new(scene: &Scene, collision: Collision, reader: &Reader<'_>) -> Result<Self, String> {
        let (materials, cache) = (materials_of(scene, reader)?, &reader.cache);
        let mut is_drawn = vec![false; scene.meshes.len()];
        let drawn = scene.nodes.iter().filter(|node| node_names::is_drawn(node));
        drawn
            .filter_map(|node| node.mesh)
            .for_each(|mesh| is_drawn[mesh] = true);
        let models = scene
            .meshes
            .par_iter()
            .zip(is_drawn)
            .map(|(mesh, is_drawn)| {
                let model = if is_drawn {
                    Model::with_cache(mesh, &materials, cache)
                } else {
                    Ok(None)
                };
                model.map_err(|cause| format!("mesh {:?}: {cause}", mesh.name))
            });
        let models = in_order(models)?;

        // Nodes that share a mesh share its body.
        let (mut indices, mut firsts) = (FxHashMap::default(), Vec::new());
        let mut index_of = |part: NodeCollider, node: usize| {
            let key = match part {
                NodeCollider::Fitted(kind, mesh) => Ok((kind, mesh)),
                NodeCollider::Given(collider) => Err(format!("{collider:?}")),
            };
            *indices.entry(key).or_insert_with(|| {
                firsts.push((part, node));
                firsts.len() - 1
            })
        };
        let parts = authored::parts(scene, collision).into_iter().enumerate();
        let indices: Vec<_> = parts
            .map(|(node, part)| Some(index_of(part?, node)))
            .collect();
        let bodies = in_order(firsts.par_iter().map(
            |&(part, node)| match part.shapes(scene, cache) {
                Ok(shapes) => Ok(Body::new(&shapes, scene).map(Arc::new)),
                Err(cause) => Err(format!("node {:?}: {cause}", scene.nodes[node].name)),
            },
        ))?;
        Ok(Self {
            nodes: scene.nodes.clone(),
            models,
            bodies: indices
                .into_iter()
                .map(|index| bodies[index?].clone())
                .collect(),
        })
    }
}

impl<K: Copy + Eq + std::hash::Hash + Sync, T: Send> Distinct<K, T> {
    fn read<'a>(
        mentions: impl Iterator<Item = (K, Mention<'a>)>,
        reader: &Reader<'_>,
        check_cancelled: &CheckCancelled<'_>,
        make: fn(K, &Reader<'_>, &mut Vec<String>) -> Result<T, Fault>,
    ) -> Result<Self, Error> {
        let source = reader.source;
        let (mut indices, mut firsts) = (FxHashMap::default(), Vec::new());
        for (key, mention) in mentions {
            indices.entry(key).or_insert_with(|| {
                firsts.push((key, mention));
                firsts.len() - 1
            });
        }
        let made = in_order(firsts.par_iter().map(|&(key, mention)| {
            check_cancelled()?;
            let mut warnings = Vec::new();
            match (make(key, reader, &mut warnings), mention) {
                (Ok(made), _) => Ok((made, warnings)),
                (Err(fault), Mention::Row(table, row)) => Err(table.explain(row, fault)),
                (Err(fault), Mention::Lod(table, index, lod)) => {
                    Err(source.explain(fault.within(format!("{table}[{index}].lods[{lod}]"))))
                }
                (Err(mut fault), Mention::Entry(table, index)) => {
                    if table == "asset" && fault.key == "mesh" {
                        fault.key = "stand_in".to_owned();
                    }
                    Err(source.explain(fault.within(format!("{table}[{index}]"))))
                }
            }
        }))?;
        Ok(Self { indices, made })
    }

    fn get(&self, key: K) -> &T {
        &self.made[self.indices[&key]].0
    }
}
