//! Finds what uses an asset. Assets are stored once for all their users, and so have no names.

use std::collections::{BTreeMap, BTreeSet};

use openacre_baker::cell::BakedCell;
use openacre_foliage::stored::LodModel;
use openacre_mesh_core::stored::{CollisionView, Drawing, PropModel};
use openacre_worldpart::ContentHash;

use crate::Error;

/// For each traced asset: how many props use it, and the names of all its users.
pub(super) struct Users(BTreeMap<ContentHash, (u64, BTreeSet<String>)>);

impl Users {
    pub(super) fn of(assets: impl Iterator<Item = ContentHash>) -> Self {
        Self(assets.map(|it| (it, Default::default())).collect())
    }

    pub(super) fn traces(&self, asset: ContentHash) -> bool {
        self.0.contains_key(&asset)
    }

    pub(super) fn take(&mut self, asset: ContentHash) -> (u64, BTreeSet<String>) {
        self.0.remove(&asset).unwrap_or_default()
    }

    pub(super) fn add(&mut self, cell: &BakedCell) -> Result<(), Error> {
        let drawing = cell.drawing()?;
        // A proxy's props are copies of others.
        if cell.view().key().level == 0 {
            for prop in drawing.props.iter().flatten() {
                if let PropModel::Mesh(mesh)
                | PropModel::Engine {
                    stand_in: Some(mesh),
                    ..
                } = prop.model
                {
                    self.note(mesh, 1, prop.name);
                }
            }
        }
        for prop in drawing.props.iter().flatten() {
            if let PropModel::Mesh(mesh) = prop.model {
                self.note_impostor(&drawing, mesh, prop.materials, prop.name);
            }
        }
        if let Some(section) = cell.view().section(CollisionView::TAG) {
            let collision =
                CollisionView::open(section.bytes).map_err(|cause| cell.error(cause))?;
            for body in collision.bodies().flatten() {
                self.note(body.shapes, 1, body.name);
            }
        }
        for material in drawing.materials.iter().flatten() {
            for texture in material.textures.iter().flatten() {
                self.note(texture.image, 0, material.name);
            }
        }
        let (foliage, grass) = (cell.foliage()?, cell.grass()?);
        let plants = foliage.batches().flatten().map(|it| it.appearance());
        for plant in plants.chain(grass.layers().flatten().map(|it| it.appearance())) {
            for lod in plant.lods() {
                if let LodModel::Mesh(mesh) = lod.model {
                    self.note(mesh, 0, plant.name());
                    self.note_impostor(&drawing, mesh, lod.materials, plant.name());
                }
            }
        }
        Ok(())
    }

    /// Every atlas's material has the same name, so it also takes that of what it stands for.
    fn note_impostor(
        &mut self,
        drawing: &Drawing<'_>,
        mesh: ContentHash,
        materials: &[u32],
        name: &str,
    ) {
        if let Ok(Some(entry)) = drawing.impostors.find(mesh, materials)
            && let Ok(atlas) = drawing.materials.get(entry.atlas)
        {
            for texture in atlas.textures.iter().flatten() {
                self.note(texture.image, 0, name);
            }
        }
    }

    fn note(&mut self, asset: ContentHash, props: u64, name: &str) {
        if let Some((count, names)) = self.0.get_mut(&asset) {
            *count += props;
            if !name.is_empty() && !names.contains(name) {
                names.insert(name.to_owned());
            }
        }
    }
}
