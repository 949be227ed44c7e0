//! A type of foliage or grass, with its models found.

use std::sync::Arc;

use openacre_foliage::stored::{Appearance, Lod};
use openacre_mesh_core::stored::PropModel;
use openacre_mesh_core::{Bounds, matrix};
use openacre_worldpart::ContentHash;

use crate::assets::{Asset, BakedImpostor, Library, Material, Model};
use crate::cell::{CellWriter, MaterialTable};
use crate::error::Fault;
use crate::fingerprint::Fingerprint;
use crate::source::Foliage;

/// At this many times its size, a plant is a pixel and a half high on a 1080p screen.
const CULL_IN_SIZES: f64 = 600.0;
/// Some 70,000 tufts of grass are then in range.
const CULL_IN_SPACINGS: f64 = 150.0;

pub(super) struct FoliageType<'a> {
    pub(super) source: &'a Foliage,
    /// Each with the distance that it is drawn from.
    models: Vec<(&'a Model, f64)>,
    material: Option<&'a Material>,
    impostor: Option<&'a BakedImpostor>,
    /// Round all the models, from the root.
    pub(super) bounds: Bounds,
    fade: [f64; 2],
    /// Covers all that decides where it grows, and its trunks.
    pub(super) rules_hash: ContentHash,
    /// Covers that, and how it looks.
    pub(super) hash: ContentHash,
}

impl<'a> FoliageType<'a> {
    pub(super) fn new(
        source: &'a Foliage,
        is_grass: bool,
        library: &'a Library<'a>,
    ) -> Result<Self, Fault> {
        let gets_lods = !is_grass && source.lods.is_empty();
        let mut models = vec![(
            library.plant_model(source.mesh.as_ref(), source.asset.as_deref(), gets_lods)?,
            0.0,
        )];
        for (index, lod) in source.lods.iter().enumerate() {
            let model = library.plant_model(lod.mesh.as_ref(), lod.asset.as_deref(), false);
            models.push((
                model.map_err(|fault| fault.within(format!("lods[{index}]")))?,
                lod.distance,
            ));
        }
        let material = source
            .material
            .as_deref()
            .map(|name| library.material(name))
            .transpose()?
            .map(|named| &*named.material);
        let boxes = models.iter().map(|(model, _)| {
            model
                .points
                .bounds(&model.stored_transform(&matrix::IDENTITY))
        });
        // Adding zero turns -0 into 0, which `min` and `max` do not tell apart.
        let corners = boxes
            .flat_map(|it| [it.min, it.max])
            .map(|corner| corner.map(|at| at + 0.0));
        let bounds = Bounds::of_points(corners).expect("there is a model");
        let size = bounds.size().into_iter().fold(0.0, f64::max) * source.species.scale.max;
        let cull = source
            .cull_distance
            .unwrap_or(match source.species.least_distance() {
                Some(spacing) if is_grass => spacing * CULL_IN_SPACINGS,
                _ => size * CULL_IN_SIZES,
            });
        let impostor = (library.impostor_of(&source.species.name)).filter(|_| !is_grass);
        let fade = [
            source
                .fade_distance
                .map_or(cull * 0.75, |fade| fade.min(cull)),
            cull,
        ];

        let mut print = Fingerprint::new();
        print
            .text(&format!("{:?} {:?}", source.species, source.resolution))
            .value([bounds.min, bounds.max]);
        let rules_hash = print.finish();
        print
            .value(fade)
            .value(impostor.map(BakedImpostor::hash).unwrap_or_default());
        print.value(material.map(|material| material.hash).unwrap_or_default());
        models.iter().for_each(|(model, distance)| {
            _ = print
                .value(model.hash)
                .value(*distance)
                .value(model.stored_transform(&matrix::IDENTITY))
        });
        Ok(Self {
            source,
            models,
            material,
            impostor,
            bounds,
            fade,
            rules_hash,
            hash: print.finish(),
        })
    }

    /// Gives a cell its models and materials. Returns each LOD's entries of the material table.
    pub(super) fn add_to(&self, cell: &mut CellWriter<'a>, scale: f32) -> Vec<Vec<u32>> {
        let numbers = self.materials(&mut cell.materials, scale.into());
        let drawn = (self.models[0].0, self.impostor);
        (cell.models).add(drawn, scale, &numbers[0], &mut cell.materials);
        numbers
    }

    fn materials(&self, table: &mut MaterialTable<'a>, scale: f64) -> Vec<Vec<u32>> {
        let of_model = |&(model, _): &(&'a Model, f64)| match model.stored() {
            PropModel::Mesh(_) => (model.parts(scale as f32))
                .map(|(own, scale)| table.number_of(self.material.unwrap_or(own), None, scale))
                .collect(),
            PropModel::Engine { .. } => {
                // Its UVs are not known, so they are taken to span it once.
                let size = self.bounds.size().into_iter().fold(0.0, f64::max) * scale;
                Vec::from_iter(
                    self.material
                        .map(|it| table.number_of(it, None, [size as f32; 2])),
                )
            }
        };
        self.models.iter().map(of_model).collect()
    }

    pub(super) fn lods<'b>(&'b self, materials: &'b [Vec<u32>]) -> Vec<Lod<'b>> {
        let lod = |(&(model, distance), materials): (&(&'a Model, f64), &'b Vec<u32>)| {
            let mut lod = match model.stored() {
                PropModel::Mesh(mesh) => Lod::mesh(mesh, materials, distance as f32),
                PropModel::Engine { asset, .. } => Lod::engine(asset, distance as f32),
            };
            lod.materials = materials;
            lod.offset = matrix::apply(&model.stored_transform(&matrix::IDENTITY), [0.0; 3])
                .map(|at| at as f32);
            lod
        };
        self.models.iter().zip(materials).map(lod).collect()
    }

    pub(super) fn appearance<'b>(&'b self, lods: &'b [Lod<'b>]) -> Appearance<'b> {
        let bounds = [self.bounds.min, self.bounds.max].map(|corner| corner.map(|at| at as f32));
        let mut appearance =
            Appearance::new(&self.source.species.name, lods, bounds, self.fade[1] as f32);
        appearance.fade_distance = self.fade[0] as f32;
        appearance
    }

    /// Its meshes, or the declared costs of its engine assets. A stand-in is of no use to a plant.
    pub(super) fn assets(&self) -> impl Iterator<Item = &'a Arc<Asset>> {
        self.models
            .iter()
            .filter_map(|(model, _)| model.assets().next())
    }
}
