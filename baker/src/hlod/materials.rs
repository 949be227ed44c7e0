//! A proxy's material table, gathered from its children's, with the assets and impostors that use it.

use openacre_mesh_core::stored::{
    Impostor, ImpostorEntry, ImpostorsView, MaterialEntry, MaterialsView, StoredError,
    write_impostors, write_materials,
};
use openacre_worldpart::{AssetRef, CellBuilder, CellRef, Channel, ContentHash};
use rustc_hash::FxHashSet;

use super::Child;
use crate::error::Error;

#[derive(Default)]
pub(super) struct Materials<'a> {
    entries: Vec<MaterialEntry<'a>>,
    assets: Vec<AssetRef>,
    /// Each with its mesh, its materials and its atlas.
    impostors: Vec<(Impostor, ContentHash, Vec<u32>, u32)>,
}

impl<'a> Materials<'a> {
    /// The proxy's number for an entry of a child's table.
    pub(super) fn take(&mut self, child: &Child<'a>, number: u32) -> Result<u32, StoredError> {
        let entry = child.drawing.materials.get(number)?;
        let textures = entry.textures.iter().flatten();
        (self.assets).extend(textures.filter_map(|it| child.cell.listed(it.image)));
        Ok(self.add(entry))
    }

    /// The proxy's number for `entry`, whose images it must list by itself.
    pub(super) fn add(&mut self, entry: MaterialEntry<'a>) -> u32 {
        let known = self.entries.iter().position(|it| *it == entry);
        known.unwrap_or_else(|| {
            self.entries.push(entry);
            self.entries.len() - 1
        }) as u32
    }

    /// Takes a child's model with its impostor, and gives the proxy's numbers for its materials.
    pub(super) fn take_model(
        &mut self,
        child: &Child<'a>,
        asset: AssetRef,
        numbers: &[u32],
    ) -> Result<Vec<u32>, Error> {
        let malformed = |cause| child.cell.error(cause);
        let own = numbers.iter().map(|&it| self.take(child, it));
        let own: Vec<_> = own.collect::<Result<_, _>>().map_err(malformed)?;
        let found = child.drawing.impostors.find(asset.hash(), numbers);
        if let Some(entry) = found.map_err(malformed)? {
            let atlas = self.take(child, entry.atlas).map_err(malformed)?;
            (self.impostors).push((entry.impostor, entry.mesh, own.clone(), atlas));
        }
        self.list(asset);
        Ok(own)
    }

    pub(super) fn list(&mut self, asset: AssetRef) {
        self.assets.push(asset);
    }

    /// `children` have the finer levels of its assets.
    pub(super) fn add_to(
        self,
        proxy: &mut CellBuilder,
        children: &[CellRef<'_>],
    ) -> Result<(), StoredError> {
        if !self.impostors.is_empty() {
            let entries = (self.impostors.iter()).map(|(impostor, mesh, numbers, atlas)| {
                ImpostorEntry::new(*mesh, numbers, *impostor, *atlas)
            });
            let bytes = write_impostors(&Vec::from_iter(entries))?;
            proxy.section(
                ImpostorsView::TAG,
                ImpostorsView::VERSION,
                Channel::RENDER,
                bytes,
            );
        }
        if !self.entries.is_empty() {
            let bytes = write_materials(&self.entries)?;
            proxy.section(
                MaterialsView::TAG,
                MaterialsView::VERSION,
                Channel::RENDER,
                bytes,
            );
        }
        let listed: FxHashSet<_> = self.assets.iter().map(AssetRef::hash).collect();
        let levels = children.iter().flat_map(CellRef::finer_levels);
        (levels.filter(|it| listed.contains(&it.of))).for_each(|it| _ = proxy.finer_level(it));
        self.assets.into_iter().for_each(|it| _ = proxy.asset(it));
        Ok(())
    }
}
