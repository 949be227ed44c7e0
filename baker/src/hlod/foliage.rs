//! A proxy's foliage: a share of its children's plants, a little larger, each with only its coarsest
//! model. They stay instances, so they keep their materials and textures.

use std::collections::BTreeMap;

use openacre_foliage::Instance;
use openacre_foliage::stored::{
    Appearance, AppearanceView, FoliageView, Lod, LodModel, write_foliage,
};
use openacre_worldpart::{AssetRef, Bounds, CellBuilder, CellKey, Channel};

use super::materials::Materials;
use super::{Child, Level};
use crate::assets::ENGINE_ASSET;
use crate::error::Error;
use crate::foliage::bounds_of;

/// The share of plants that the first level keeps, and that each further one keeps of those.
const KEPT: [f32; 2] = [0.5, 0.35];
/// Larger plants make up for some of the lost cover.
const GROWTH: f32 = 1.25;

#[derive(Default)]
pub(super) struct Thinned<'a> {
    /// Each type, with the first child that has it.
    types: Vec<(AppearanceView<'a>, &'a Child<'a>)>,
    plants: Vec<Instance>,
    pub(super) bounds: Option<Bounds>,
}

impl Level<'_> {
    /// Leaves out the types that are culled before the proxy is first seen.
    pub(super) fn thin_foliage<'a>(
        &self,
        key: CellKey,
        children: &'a [Child<'a>],
    ) -> Result<Thinned<'a>, Error> {
        let share = (1..key.level).fold(KEPT[0], |share, _| share * KEPT[1]);
        let (mut thinned, mut numbers) = (Thinned::default(), BTreeMap::new());
        for child in children {
            for batch in child.cell.foliage()?.batches() {
                let batch = batch.map_err(|cause| child.cell.error(cause))?;
                let (appearance, mut plants) = (
                    batch.appearance(),
                    batch.instances(child.cell.view().origin()),
                );
                plants.retain(|plant| plant.id.rank() < share);
                if plants.is_empty()
                    || f64::from(appearance.fade()[1]) <= self.grid.range_at(key.level - 1)
                {
                    continue;
                }
                let species = *numbers.entry(appearance.name()).or_insert_with(|| {
                    thinned.types.push((appearance, child));
                    thinned.types.len() as u32 - 1
                });
                let [min, max] = appearance.bounds().map(|corner| corner.map(f64::from));
                for mut plant in plants {
                    (plant.species, plant.scale) =
                        (species, plant.scale.map(|factor| factor * GROWTH));
                    let bounds = bounds_of(&plant, &openacre_mesh_core::Bounds { min, max });
                    thinned.bounds = Some(thinned.bounds.map_or(bounds, |all| all.union(bounds)));
                    thinned.plants.push(plant);
                }
            }
        }
        Ok(thinned)
    }

    pub(super) fn add_foliage<'a>(
        &self,
        thinned: &Thinned<'a>,
        origin: [f64; 3],
        materials: &mut Materials<'a>,
        proxy: &mut CellBuilder,
    ) -> Result<(), Error> {
        let Some((_, first)) = thinned.types.first() else {
            return Ok(());
        };
        let mut coarsest = Vec::new();
        for (appearance, child) in &thinned.types {
            let lod = appearance.lods().last().expect("a type has a LOD");
            let numbers: Result<Vec<_>, _> = lod
                .materials
                .iter()
                .map(|&number| materials.take(child, number))
                .collect();
            proxy.asset(self.asset_of(&lod, child)?);
            coarsest.push((lod, numbers.map_err(|cause| child.cell.error(cause))?));
        }
        let lods = coarsest.iter().map(|(lod, numbers)| {
            let mut lod: Lod<'_> = *lod;
            (lod.distance, lod.materials) = (0.0, numbers);
            [lod]
        });
        let lods: Vec<_> = lods.collect();
        let appearances = thinned
            .types
            .iter()
            .zip(&lods)
            .map(|((appearance, _), lods)| {
                let mut own = Appearance::new(
                    appearance.name(),
                    lods,
                    appearance.bounds(),
                    appearance.fade()[1],
                );
                own.fade_distance = appearance.fade()[0];
                own
            });
        let bytes = write_foliage(&appearances.collect::<Vec<_>>(), &thinned.plants, origin)
            .map_err(|cause| first.cell.error(cause))?;
        proxy.section(
            FoliageView::TAG,
            FoliageView::VERSION,
            Channel::RENDER,
            bytes,
        );
        Ok(())
    }

    fn asset_of(&self, lod: &Lod<'_>, child: &Child<'_>) -> Result<AssetRef, Error> {
        for asset in child.cell.view().assets() {
            let hash = asset.hash();
            if match lod.model {
                LodModel::Mesh(mesh) => mesh == hash,
                // Its bytes are its cost, and then its name.
                LodModel::Engine(name) => {
                    asset.kind() == ENGINE_ASSET
                        && child.cell.asset(self.world, hash)?.get(8..) == Some(name.as_bytes())
                }
            } {
                return Ok(*asset);
            }
        }
        Err(child.cell.error("it uses an asset that it does not list"))
    }
}
