//! A proxy's material table, gathered from its children's.

use openacre_mesh_core::stored::{MaterialEntry, MaterialsView, StoredError, write_materials};
use openacre_worldpart::{AssetRef, CellBuilder, CellRef, Channel};
use rustc_hash::FxHashSet;

use super::Child;

#[derive(Default)]
pub(super) struct Materials<'a> {
    entries: Vec<MaterialEntry<'a>>,
    images: Vec<AssetRef>,
}

impl<'a> Materials<'a> {
    /// The proxy's number for an entry of a child's table.
    pub(super) fn take(&mut self, child: &Child<'a>, number: u32) -> Result<u32, StoredError> {
        let entry = child.drawing.materials.get(number)?;
        let textures = entry.textures.iter().flatten();
        (self.images).extend(textures.filter_map(|it| child.cell.listed(it.image)));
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

    /// `children` have the finer levels of its images.
    pub(super) fn add_to(
        self,
        proxy: &mut CellBuilder,
        children: &[CellRef<'_>],
    ) -> Result<(), StoredError> {
        if !self.entries.is_empty() {
            let bytes = write_materials(&self.entries)?;
            proxy.section(
                MaterialsView::TAG,
                MaterialsView::VERSION,
                Channel::RENDER,
                bytes,
            );
        }
        let listed: FxHashSet<_> = self.images.iter().map(AssetRef::hash).collect();
        let levels = children.iter().flat_map(CellRef::finer_levels);
        (levels.filter(|it| listed.contains(&it.of))).for_each(|it| _ = proxy.finer_level(it));
        self.images.into_iter().for_each(|it| _ = proxy.asset(it));
        Ok(())
    }
}
