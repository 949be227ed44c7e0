//! A proxy's foliage: each of its children's plants that can be seen from as far, where it stands.

use std::collections::BTreeMap;

use openacre_foliage::stored::{Appearance, FoliageView, Lod, LodModel, write_foliage};
use openacre_worldpart::{AssetRef, CellBuilder, CellKey, Channel};

use super::materials::Materials;
use super::{Child, Level};
use crate::assets::ENGINE_ASSET;
use crate::error::Error;

impl Level<'_> {
    /// Leaves out the types that are culled, and the LODs that have given way, before the proxy is first seen.
    pub(super) fn add_foliage<'a>(
        &self,
        key: CellKey,
        children: &[Child<'a>],
        origin: [f64; 3],
        materials: &mut Materials<'a>,
        proxy: &mut CellBuilder,
    ) -> Result<(), Error> {
        let nearest = self.nearest_view(key) as f32;
        let (mut numbers, mut types, mut plants) = (BTreeMap::new(), Vec::new(), Vec::new());
        for child in children {
            for batch in child.cell.foliage()?.batches() {
                let batch = batch.map_err(|cause| child.cell.error(cause))?;
                let appearance = batch.appearance();
                if appearance.fade()[1] <= nearest {
                    continue;
                }
                let species = *numbers.entry(appearance.name()).or_insert(types.len());
                if species == types.len() {
                    let passed = appearance
                        .lods()
                        .skip(1)
                        .filter(|it| it.distance <= nearest);
                    let lods = appearance.lods().skip(passed.count()).map(|lod| {
                        let asset = self.asset_of(&lod, child)?;
                        Ok((lod, materials.take_model(child, asset, lod.materials)?))
                    });
                    types.push((appearance, lods.collect::<Result<Vec<_>, Error>>()?));
                }
                let own = batch.instances(child.cell.view().origin());
                plants.extend(own.into_iter().map(|mut plant| {
                    plant.species = species as u32;
                    plant
                }));
            }
        }
        if types.is_empty() {
            return Ok(());
        }
        let lods = types.iter().map(|(_, lods)| {
            let own = lods.iter().enumerate().map(|(index, (lod, numbers))| {
                let mut lod: Lod<'_> = *lod;
                (lod.distance, lod.materials) =
                    (if index == 0 { 0.0 } else { lod.distance }, numbers);
                lod
            });
            Vec::from_iter(own)
        });
        let lods: Vec<_> = lods.collect();
        let appearances = types.iter().zip(&lods).map(|((appearance, _), lods)| {
            let [fade, cull] = appearance.fade();
            let mut own = Appearance::new(appearance.name(), lods, appearance.bounds(), cull);
            own.fade_distance = fade;
            own
        });
        let bytes = write_foliage(&Vec::from_iter(appearances), &plants, origin)
            .map_err(|cause| Error::cell(self.world.cell_id(key), cause))?;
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
