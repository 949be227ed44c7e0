//! A cell read back from a baked world, with errors that name it.

use std::fmt::Display;

use openacre_foliage::stored::{FoliageView, GrassView, TrunksView};
use openacre_mesh_core::stored::{AssetHash, Drawing, StoredError};
use openacre_worldpart::{
    AssetRef, Blob, BlockId, CellKey, CellView, EntitiesView, Entity, Extent, World,
};

use crate::Error;

pub(crate) struct BakedCell {
    pub(crate) id: String,
    bytes: Blob,
}

impl BakedCell {
    /// Reads the cell, and checks it against its hash.
    pub(crate) fn read(world: &World, key: CellKey, extent: Extent) -> Result<Self, Error> {
        let id = world.cell_id(key);
        let bytes = world
            .read_cell(extent)
            .map_err(|cause| Error::cell(&id, cause))?;
        CellView::new(&bytes).map_err(|cause| Error::cell(&id, cause))?;
        Ok(Self { id, bytes })
    }

    pub(crate) fn error(&self, cause: impl Display) -> Error {
        Error::cell(&self.id, cause)
    }

    /// Its decoded length.
    pub(crate) fn length(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub(crate) fn view(&self) -> CellView<'_> {
        CellView::new(&self.bytes).expect("it was checked when it was read")
    }

    pub(crate) fn drawing(&self) -> Result<Drawing<'_>, Error> {
        let view = self.view();
        Drawing::open(|tag| Some(view.section(tag)?.bytes)).map_err(|cause| self.error(cause))
    }

    pub(crate) fn foliage(&self) -> Result<FoliageView<'_>, Error> {
        self.section(FoliageView::TAG, FoliageView::open)
    }

    pub(crate) fn grass(&self) -> Result<GrassView<'_>, Error> {
        self.section(GrassView::TAG, GrassView::open)
    }

    pub(crate) fn trunks(&self) -> Result<TrunksView<'_>, Error> {
        self.section(TrunksView::TAG, TrunksView::open)
    }

    /// The empty view if the cell has no such section.
    fn section<'a, T: Default>(
        &'a self,
        tag: [u8; 4],
        open: fn(&'a [u8]) -> Result<T, StoredError>,
    ) -> Result<T, Error> {
        let opened = self.view().section(tag).map(|section| open(section.bytes));
        opened
            .unwrap_or(Ok(T::default()))
            .map_err(|cause| self.error(cause))
    }

    pub(crate) fn entities(&self) -> Result<impl ExactSizeIterator<Item = Entity<'_>>, Error> {
        Ok(EntitiesView::of(&self.view())
            .map_err(|cause| self.error(cause))?
            .iter())
    }

    pub(crate) fn listed(&self, hash: AssetHash) -> Option<AssetRef> {
        let mut assets = self.view().assets().iter().copied();
        assets.find(|asset| asset.hash().to_bytes() == hash)
    }

    /// The bytes of one of the assets that the cell lists.
    pub(crate) fn asset(&self, world: &World, hash: AssetHash) -> Result<Blob, Error> {
        let listed = self.listed(hash);
        let asset = listed.ok_or_else(|| self.error("it uses an asset that it does not list"))?;
        world
            .read(asset.extent())
            .map_err(|cause| self.error(cause))
    }
}

/// The blocks of every grid at one HLOD level.
pub(crate) fn blocks_at(world: &World, level: u16) -> Result<Vec<BlockId>, Error> {
    let mut blocks = Vec::new();
    for grid in world.grids() {
        blocks.extend(
            world
                .blocks_of(grid.id(), level)?
                .into_iter()
                .map(|(_, id)| id),
        );
    }
    Ok(blocks)
}

/// The full-detail blocks of every grid with content within `reach` of `point`, horizontally.
pub(crate) fn blocks_near(
    world: &World,
    point: [f64; 3],
    reach: f64,
) -> Result<Vec<BlockId>, Error> {
    let mut blocks = Vec::new();
    for grid in world.grids() {
        world.blocks_near(grid.id(), 0, point, reach, &mut blocks)?;
    }
    Ok(blocks)
}
