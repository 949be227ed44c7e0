//! A cell read back from a baked world, with errors that name it.

use std::fmt::Display;

use openacre_foliage::stored::{FoliageView, GrassView, TrunksView};
use openacre_mesh_core::stored::{ContentHash, Drawing, StoredError};
use openacre_navmesh::{CellTiles, CoarseGraph};
use openacre_textures::Mips;
use openacre_worldpart::{
    AssetRef, Blob, BlockId, CellKey, CellView, EntitiesView, Entity, Extent, FinerLevel, World,
};

use crate::error::Error;

/// A cell's bytes, decoded and checked.
#[derive(Debug)]
pub struct BakedCell {
    /// Such as `near.3.4`.
    pub id: String,
    bytes: Blob,
}

impl BakedCell {
    /// Reads the cell, and checks it against its hash.
    ///
    /// # Errors
    /// If it cannot be read, or is damaged.
    pub fn read(world: &World, key: CellKey, extent: Extent) -> Result<Self, Error> {
        let id = world.cell_id(key);
        let bytes = world
            .read_cell(extent)
            .map_err(|cause| Error::cell(&id, cause))?;
        Self::new(id, bytes)
    }

    /// From bytes that a client holds.
    ///
    /// # Errors
    /// If they are not a cell.
    pub fn new(id: String, bytes: Blob) -> Result<Self, Error> {
        CellView::new(&bytes).map_err(|cause| Error::cell(&id, cause))?;
        Ok(Self { id, bytes })
    }

    /// An error that names it.
    pub fn error(&self, cause: impl Display) -> Error {
        Error::cell(&self.id, cause)
    }

    /// Its decoded length.
    pub fn length(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// Its header and sections.
    pub fn view(&self) -> CellView<'_> {
        CellView::new(&self.bytes).expect("it was checked when it was read")
    }

    /// Its terrain, props and materials.
    ///
    /// # Errors
    /// If the section is malformed.
    pub fn drawing(&self) -> Result<Drawing<'_>, Error> {
        let view = self.view();
        Drawing::open(|tag| Some(view.section(tag)?.bytes)).map_err(|cause| self.error(cause))
    }

    /// Its plants.
    ///
    /// # Errors
    /// If the section is malformed.
    pub fn foliage(&self) -> Result<FoliageView<'_>, Error> {
        self.section(FoliageView::TAG, FoliageView::open)
    }

    /// Its grass.
    ///
    /// # Errors
    /// If the section is malformed.
    pub fn grass(&self) -> Result<GrassView<'_>, Error> {
        self.section(GrassView::TAG, GrassView::open)
    }

    /// The trunks of its plants.
    ///
    /// # Errors
    /// If the section is malformed.
    pub fn trunks(&self) -> Result<TrunksView<'_>, Error> {
        self.section(TrunksView::TAG, TrunksView::open)
    }

    /// Its navmesh tiles for one agent; on a data layer, their variants. They are copies, so the rest of
    /// the cell can go.
    ///
    /// # Errors
    /// If the section is malformed.
    pub fn tiles(&self, agent: usize) -> Result<CellTiles, Error> {
        let section = |tag| Some(Blob::from(self.view().section(tag)?.bytes.to_vec()));
        CellTiles::of_cell(agent, section).map_err(|cause| self.error(cause))
    }

    /// The section with an agent's part of the coarse graph, if it has one.
    pub fn coarse_graph(&self, agent: usize) -> Option<&[u8]> {
        let tag = *CoarseGraph::CELL_SECTIONS.get(agent)?;
        Some(self.view().section(tag)?.bytes)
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

    /// Its entities.
    ///
    /// # Errors
    /// If the section is malformed.
    pub fn entities(&self) -> Result<impl ExactSizeIterator<Item = Entity<'_>>, Error> {
        Ok(EntitiesView::of(&self.view())
            .map_err(|cause| self.error(cause))?
            .iter())
    }

    /// The asset with this hash, if the cell lists it.
    pub fn listed(&self, hash: ContentHash) -> Option<AssetRef> {
        let mut assets = self.view().assets().iter().copied();
        assets.find(|asset| asset.hash() == hash)
    }

    /// The bytes of one of the assets that the cell lists.
    ///
    /// # Errors
    /// If it is not listed, or cannot be read.
    pub fn asset(&self, world: &World, hash: ContentHash) -> Result<Blob, Error> {
        (world.read_asset(&self.required(hash)?)).map_err(|cause| self.error(cause))
    }

    /// As [`BakedCell::listed`], for an asset that the cell uses.
    ///
    /// # Errors
    /// If it is not listed.
    pub fn required(&self, hash: ContentHash) -> Result<AssetRef, Error> {
        (self.listed(hash)).ok_or_else(|| self.error(StoredError::unlisted_asset()))
    }

    /// The LOD of one of its meshes that a client holds at this `distance`. At 0 it is full detail.
    ///
    /// # Errors
    /// If the mesh is not listed, or the index cannot be read.
    pub fn lod_at(
        &self,
        world: &World,
        mesh: ContentHash,
        distance: f64,
    ) -> Result<AssetRef, Error> {
        let levels = self.levels_of(world, mesh)?.into_iter();
        let held = levels.filter(|it| f64::from(it.distance) > distance);
        (held.map(|it| it.asset).max_by_key(AssetRef::level))
            .map_or_else(|| self.required(mesh), Ok)
    }

    fn levels_of(&self, world: &World, hash: ContentHash) -> Result<Vec<FinerLevel>, Error> {
        let key = self.view().key();
        let block = world.find_block(key.block())?.map(|id| world.block(id));
        let block = block.transpose()?.unwrap_or_default();
        let levels = block.find(key).into_iter().flat_map(|it| it.finer_levels());
        Ok(levels.filter(|it| it.of == hash).collect())
    }

    /// The file of one of its images: the first level with a side of `least_side`, or else the finest.
    ///
    /// # Errors
    /// If it is not listed, or cannot be read.
    pub fn image(
        &self,
        world: &World,
        hash: ContentHash,
        least_side: usize,
    ) -> Result<Blob, Error> {
        let coarse = self.asset(world, hash)?;
        let Ok([width, height]) = Mips::open(&coarse).map(|it| it.size) else {
            return Ok(coarse);
        };
        let follows_too_small =
            |level: u32| width.max(height) < least_side.unbounded_shr(level - 1);
        let own = self.levels_of(world, hash)?.into_iter().map(|it| it.asset);
        match own
            .filter(|it| follows_too_small(it.level()))
            .max_by_key(AssetRef::level)
        {
            Some(level) => world.read_asset(&level).map_err(|cause| self.error(cause)),
            None => Ok(coarse),
        }
    }
}

/// The blocks of every grid at one HLOD level.
///
/// # Errors
/// If the index cannot be read.
pub fn blocks_at(world: &World, level: u16) -> Result<Vec<BlockId>, Error> {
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
///
/// # Errors
/// If the index cannot be read.
pub fn blocks_near(world: &World, point: [f64; 3], reach: f64) -> Result<Vec<BlockId>, Error> {
    let mut blocks = Vec::new();
    for grid in world.grids() {
        world.blocks_near(grid.id(), 0, point, reach, &mut blocks)?;
    }
    Ok(blocks)
}
