//! The models that a cell draws, for their LODs and their impostors.

use openacre_mesh_core::stored::{Impostor, ImpostorEntry, PropModel};
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashMap;

use super::MaterialTable;
use crate::assets::{BakedImpostor, Model};

#[derive(Default)]
pub(crate) struct ModelTable<'a> {
    /// By mesh, each with the largest scale at which the cell draws it.
    models: FxHashMap<ContentHash, (&'a Model, f32)>,
    /// By mesh and materials, each with its atlas.
    impostors: FxHashMap<(ContentHash, Vec<u32>), (Impostor, u32)>,
}

impl<'a> ModelTable<'a> {
    /// `numbers` are the entries of `materials` that it is drawn with.
    pub(crate) fn add(
        &mut self,
        (model, impostor): (&'a Model, Option<&'a BakedImpostor>),
        scale: f32,
        numbers: &[u32],
        materials: &mut MaterialTable<'a>,
    ) {
        let PropModel::Mesh(mesh) = model.stored() else {
            return;
        };
        let largest = &mut self.models.entry(mesh).or_insert((model, scale)).1;
        *largest = largest.max(scale);
        if let Some(baked) = impostor {
            let atlas = materials.number_of(&baked.atlas, None, baked.uv_scale(scale));
            (self.impostors).insert((mesh, numbers.to_vec()), (baked.impostor, atlas));
        }
    }

    pub(super) fn models(&self) -> impl Iterator<Item = (&'a Model, f32)> {
        self.models.values().copied()
    }

    pub(super) fn impostors(&self) -> Vec<ImpostorEntry<'_>> {
        let entries = self
            .impostors
            .iter()
            .map(|((mesh, numbers), &(impostor, atlas))| {
                ImpostorEntry::new(*mesh, numbers, impostor, atlas)
            });
        entries.collect()
    }
}
