//! Reads every model, scene and material that a world names: each once, and all in parallel.

use std::sync::Arc;

use openacre_mesh_core::Scene;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::recipe::{Recipe, fault_in};
use super::split_scene::SplitScene;
use super::{BakedImpostor, Material, Model};
use crate::error::{Error, Fault};
use crate::navigation::CutModels;
use crate::parallel::in_order;
use crate::source::{self, Collision, Input, PlacementTable, Prop, Reader};

/// Every model, scene and material that a world names.
pub struct Library<'a> {
    materials: FxHashMap<&'a str, NamedMaterial<'a>>,
    models: Distinct<Recipe<'a>, Model>,
    scenes: Distinct<(&'a Input<Scene>, Collision), SplitScene>,
    engine_assets: FxHashMap<&'a str, Model>,
    /// By the name of a type of foliage.
    impostors: FxHashMap<&'a str, BakedImpostor>,
    pub(crate) cut_nav_models: CutModels,
}

pub(crate) struct NamedMaterial<'a> {
    pub(crate) source: &'a source::Material,
    pub(crate) material: Arc<Material>,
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
    Key(&'a str),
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
        let mut library = Self {
            materials: read_materials(reader).map_err(|fault| source.explain(fault))?,
            engine_assets: engine_assets.collect(),
            models,
            scenes,
            impostors: FxHashMap::default(),
            cut_nav_models: CutModels::default(),
        };
        let types = source.foliage.par_iter().enumerate();
        let impostors = in_order(types.map(|(index, plant_type)| {
            check_cancelled()?;
            (library.make_impostor(plant_type, reader))
                .map_err(|fault| source.explain(fault.within(format!("foliage[{index}]"))))
        }))?;
        let named = source.foliage.iter().zip(impostors);
        (library.impostors).extend(named.filter_map(|(it, made)| Some((&*it.species.name, made?))));
        Ok(library)
    }

    /// Reads the models of more props. Each list has the key of the table that it is from.
    pub(crate) fn add(
        &mut self,
        lists: &'a [(String, Vec<Prop>)],
        reader: &Reader<'_>,
        check_cancelled: &CheckCancelled<'_>,
    ) -> Result<(), Error> {
        let mentions = lists
            .iter()
            .flat_map(|(key, props)| recipes_of(props).map(|it| (it.1, Mention::Key(key))));
        let unknown = mentions.filter(|it| !self.models.indices.contains_key(&it.0));
        let Distinct { indices, made } =
            Distinct::read(unknown, reader, check_cancelled, Recipe::make)?;
        let known = self.models.made.len();
        (self.models.indices).extend(indices.into_iter().map(|(key, index)| (key, known + index)));
        self.models.made.extend(made);
        Ok(())
    }

    fn make_impostor(
        &self,
        plant_type: &'a source::Foliage,
        reader: &Reader<'_>,
    ) -> Result<Option<BakedImpostor>, Fault> {
        let Some(mesh) = plant_type
            .mesh
            .as_ref()
            .filter(|_| plant_type.lods.is_empty())
        else {
            return Ok(None);
        };
        let material = plant_type.material.as_deref().map(|it| self.material(it));
        let material = material.transpose()?.map(|it| &*it.material);
        BakedImpostor::of_plant(
            self.models.get(Recipe::of_plant(mesh, true)),
            material,
            reader,
        )
        .map_err(|cause| fault_in("mesh", Some(mesh), &reader.source.folder, cause))
    }

    pub(crate) fn impostor_of(&self, foliage: &str) -> Option<&BakedImpostor> {
        self.impostors.get(foliage)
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
        gets_lods: bool,
    ) -> Result<&Model, Fault> {
        match mesh {
            Some(mesh) => Ok(self.models.get(Recipe::of_plant(mesh, gets_lods))),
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
            let gets_lods = table == "foliage" && plant_type.lods.is_empty();
            meshes.filter_map(move |(mesh, mention)| {
                Some((Recipe::of_plant(mesh.as_ref()?, gets_lods), mention))
            })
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
                (Err(fault), Mention::Key(key)) => Err(source.explain(fault.within(key))),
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
