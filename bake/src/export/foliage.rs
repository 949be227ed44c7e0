//! Exports plants as points, or as nodes that share their meshes.

use openacre_baker::cell::BakedCell;
use openacre_foliage::Instance;
use openacre_foliage::formats::Points;
use openacre_foliage::stored::{AppearanceView, Lod, LodModel};
use openacre_mesh_core::matrix;

use super::props::unit_box;
use super::{Draft, Region};
use crate::Error;

/// The plants so far.
#[derive(Default)]
pub(super) struct Plants {
    pub(super) points: Points,
    /// The scene's mesh for each of those types.
    type_meshes: Vec<Option<usize>>,
}

impl Plants {
    /// Adds a cell's plants to `points`, and with a draft also makes their meshes.
    pub(super) fn gather(
        &mut self,
        cell: &BakedCell,
        region: &Region,
        mut draft: Option<&mut Draft<'_>>,
    ) -> Result<(), Error> {
        for batch in cell.foliage()?.batches() {
            let batch = batch.map_err(|cause| cell.error(cause))?;
            let (look, types, before) = (
                batch.appearance(),
                &mut self.points.types,
                self.points.instances.len(),
            );
            let species = types
                .iter()
                .position(|name| name == look.name())
                .unwrap_or_else(|| {
                    types.push(look.name().to_owned());
                    types.len() - 1
                });
            // Stored positions are good to a millimetre, so further digits would only be noise.
            let tidy = |mut plant: Instance| {
                plant.species = species as u32;
                plant.position = plant.position.map(|at| (at * 1e4).round() / 1e4 + 0.0);
                plant
            };
            let plants = batch.instances(cell.view().origin()).into_iter().map(tidy);
            self.points
                .instances
                .extend(plants.filter(|plant| region.holds(plant.position)));
            if let Some(draft) = draft.as_deref_mut() {
                self.type_meshes.resize(self.points.types.len(), None);
                let mesh = match self.type_meshes[species] {
                    Some(known) => known,
                    None => *self.type_meshes[species].insert(add_mesh(cell, &look, draft)?),
                };
                let added = self.points.instances.len() - before;
                draft.count(draft.scene.meshes[mesh].triangles.len() * added)?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(&self, draft: &mut Draft<'_>) {
        self.points.add_to(&mut draft.scene, &self.type_meshes);
    }
}

/// With its root at the origin. An engine's asset shows as a box.
fn add_mesh(
    cell: &BakedCell,
    look: &AppearanceView<'_>,
    draft: &mut Draft<'_>,
) -> Result<usize, Error> {
    let lod: Lod<'_> = look.lods().next().expect("a type has a LOD");
    let table = cell.drawing()?.materials;
    let materials = lod.materials.iter().map(|&number| {
        draft.material(cell, &table.get(number).map_err(|cause| cell.error(cause))?)
    });
    let (materials, [min, max]) = (materials.collect::<Result<Vec<_>, _>>()?, look.bounds());
    let (mut mesh, shift, scale) = match lod.model {
        LodModel::Mesh(hash) => (draft.mesh(cell, hash, &materials)?, lod.offset, [1.0; 3]),
        LodModel::Engine(_) => (
            unit_box(materials.first().copied()),
            min,
            [0, 1, 2].map(|axis| max[axis] - min[axis]),
        ),
    };
    mesh.transform(&matrix::compose(
        shift.map(f64::from),
        [0.0; 4],
        scale.map(f64::from),
    ));
    look.name().clone_into(&mut mesh.name);
    draft.scene.meshes.push(mesh);
    Ok(draft.scene.meshes.len() - 1)
}
