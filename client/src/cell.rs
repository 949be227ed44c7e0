//! Loaded cells and assets. Their bytes stay valid for as long as any clone lives.

use std::{fmt, sync::Arc};

#[cfg(feature = "foliage")]
use openacre_foliage::{
    grass::Lawn,
    stored::{FoliageView, GrassView, TrunksView},
};
#[cfg(feature = "mesh")]
use openacre_mesh_core::stored::{CollisionView, Drawing, MeshView, ShapesView, StoredError};
#[cfg(feature = "mesh")]
use openacre_textures::Mips;
use openacre_worldpart::{AssetRef, Blob, CellView, ContentHash, EntitiesView, FormatError};

/// One revision of a cell, with the assets that it needs. It is cheap to clone, and can be sent to
/// another thread.
#[derive(Clone)]
pub struct Cell(Arc<Contents>);

struct Contents {
    id: String,
    hash: ContentHash,
    cost: u64,
    data: Blob,
    /// In order of hash.
    assets: Vec<Asset>,
}

impl Cell {
    /// `asset` finds each asset that the cell lists and that passes `takes`.
    pub(crate) fn new(
        id: String,
        hash: ContentHash,
        cost: u64,
        data: Blob,
        takes: impl Fn(&AssetRef) -> bool,
        mut asset: impl FnMut(ContentHash) -> Option<Asset>,
    ) -> Result<Self, String> {
        let listed = CellView::new(&data)
            .map_err(|cause| format!("cell {id} cannot be read: {cause}"))?
            .assets();
        let assets = listed
            .iter()
            .filter(|listed| takes(listed))
            .map(|listed| asset(listed.hash()))
            .collect::<Option<_>>();
        let assets = assets.ok_or_else(|| format!("cell {id} lacks one of its assets"))?;
        Ok(Self(Arc::new(Contents {
            id,
            hash,
            cost,
            data,
            assets,
        })))
    }

    /// Such as `near.3.-4`; the same in every bake.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Its revision.
    pub fn hash(&self) -> ContentHash {
        self.0.hash
    }

    /// What it counts for in the budget, its assets aside.
    pub fn bytes(&self) -> u64 {
        self.0.cost
    }

    /// Its bytes, decoded if they were compressed. Channels that the client does not take may be missing.
    pub fn data(&self) -> &Blob {
        &self.0.data
    }

    /// Its key, origin, bounds and sections, your own included.
    pub fn view(&self) -> CellView<'_> {
        CellView::new(&self.0.data).expect("it was checked on arrival")
    }

    /// Where a section lies in [`Cell::data`], for what outlives a view.
    #[cfg(any(feature = "foliage", feature = "navigation"))]
    pub(crate) fn section_range(&self, tag: [u8; 4]) -> Option<std::ops::Range<usize>> {
        let bytes = self.view().section(tag)?.bytes;
        let start = bytes.as_ptr().addr() - self.data().as_ptr().addr();
        Some(start..start + bytes.len())
    }

    /// Its terrain, props and materials, relative to [`CellView::origin`].
    ///
    /// # Errors
    /// If its section is malformed, or from a later release.
    #[cfg(feature = "mesh")]
    pub fn drawing(&self) -> Result<Drawing<'_>, StoredError> {
        let view = self.view();
        Drawing::open(|tag| view.section(tag).map(|section| section.bytes))
    }

    /// Its heightfield and bodies, relative to [`CellView::origin`].
    ///
    /// # Errors
    /// If its section is malformed, or from a later release.
    #[cfg(feature = "mesh")]
    pub fn collision(&self) -> Result<CollisionView<'_>, StoredError> {
        let section = self.view().section(CollisionView::TAG);
        section.map_or(Ok(CollisionView::default()), |it| {
            CollisionView::open(it.bytes)
        })
    }

    /// Its plants, in a batch for each type.
    ///
    /// # Errors
    /// If its section is malformed, or from a later release.
    #[cfg(feature = "foliage")]
    pub fn foliage(&self) -> Result<FoliageView<'_>, StoredError> {
        let section = self.view().section(FoliageView::TAG);
        section.map_or(Ok(FoliageView::default()), |it| FoliageView::open(it.bytes))
    }

    /// Its grass and its ground, for a [`Meadow`](openacre_foliage::grass::Meadow); `None` if it has no grass.
    ///
    /// # Errors
    /// If its section is malformed, or from a later release.
    #[cfg(feature = "foliage")]
    pub fn lawn(&self) -> Result<Option<Lawn<'_>>, StoredError> {
        let Some((section, terrain)) = self
            .view()
            .section(GrassView::TAG)
            .zip(self.drawing()?.terrain)
        else {
            return Ok(None);
        };
        Ok(Some(Lawn::new(
            u128::from_le_bytes(self.hash().to_bytes()) as u64,
            self.view().origin(),
            GrassView::open(section.bytes)?,
            terrain,
        )))
    }

    /// The trunks of its plants, to collide with.
    ///
    /// # Errors
    /// If its section is malformed, or from a later release.
    #[cfg(feature = "foliage")]
    pub fn trunks(&self) -> Result<TrunksView<'_>, StoredError> {
        let section = self.view().section(TrunksView::TAG);
        section.map_or(Ok(TrunksView::default()), |it| TrunksView::open(it.bytes))
    }

    /// Its spawn points, triggers and other things with no mesh.
    ///
    /// # Errors
    /// If its section is malformed, or from a later release.
    pub fn entities(&self) -> Result<EntitiesView<'_>, FormatError> {
        EntitiesView::of(&self.view())
    }

    /// The meshes and images that it needs.
    pub fn assets(&self) -> &[Asset] {
        &self.0.assets
    }

    /// The one of those with this hash: an [`Asset`]'s own, or as a prop or a material has it.
    pub fn asset(&self, hash: ContentHash) -> Option<&Asset> {
        let index = self.assets().binary_search_by_key(&hash, Asset::hash);
        Some(&self.assets()[index.ok()?])
    }
}

impl fmt::Debug for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cell({}, {})", self.id(), self.hash())
    }
}

/// A mesh or image that cells share, or a finer level of one. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Asset {
    pub(crate) hash: ContentHash,
    pub(crate) kind: [u8; 4],
    pub(crate) cost: u64,
    pub(crate) data: Blob,
    pub(crate) level_of: Option<ContentHash>,
    pub(crate) level: u32,
}

impl Asset {
    /// Its name in cells.
    pub fn hash(&self) -> ContentHash {
        self.hash
    }

    /// Four letters that say what its bytes are, such as `MESH`.
    pub fn kind(&self) -> [u8; 4] {
        self.kind
    }

    /// What it counts for in the budget.
    pub fn bytes(&self) -> u64 {
        self.cost
    }

    /// For a finer level, the asset that it adds to.
    pub fn level_of(&self) -> Option<ContentHash> {
        self.level_of
    }

    /// 0 for an asset that cells need. Its finer levels count up from 1.
    pub fn level(&self) -> u32 {
        self.level
    }

    /// Its mips, ready to upload: an image's small ones, or the one of a finer level.
    ///
    /// # Errors
    /// If it is not a texture in a GPU format, as when the world keeps its original files.
    #[cfg(feature = "mesh")]
    pub fn mips(&self) -> Result<Mips<'_>, openacre_textures::Error> {
        Mips::open(&self.data)
    }

    /// Its stored bytes. An image's are those of a file: KTX2, unless the world keeps the originals.
    pub fn data(&self) -> &Blob {
        &self.data
    }

    /// Its vertices and triangles.
    ///
    /// # Errors
    /// If it is not a mesh, or is from a later release.
    #[cfg(feature = "mesh")]
    pub fn mesh(&self) -> Result<MeshView<'_>, StoredError> {
        MeshView::open(&self.data)
    }

    /// Its collision shapes.
    ///
    /// # Errors
    /// If it is not a body's shapes, or is from a later release.
    #[cfg(feature = "mesh")]
    pub fn shapes(&self) -> Result<ShapesView<'_>, StoredError> {
        ShapesView::open(&self.data)
    }
}
