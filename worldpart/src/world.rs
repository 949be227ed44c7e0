//! Reads one revision of a baked world. Opening costs the same at any size.

use std::{
    fmt,
    fs::File,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use rustc_hash::FxHashMap;

use crate::{
    Blob, Block, BlockId, BlockKey, Bounds, CellKey, CellView, Channels, ContentHash, EntitiesView,
    Entity, Extent, FolderStorage, FormatError, Grid, HeldLock, Layer, NameId, Storage, WorldError,
    file_names,
    index::{
        branch::{Branch, Child, STEP},
        directory,
        manifest::Manifest,
        page_extent, read_page,
    },
    storage::StoredFile,
};

/// Enough for the branches over four million cells.
const MAX_CACHED_BRANCHES: usize = 64;

/// A baked world as it was when opened. Clones are cheap, and share it.
///
/// While one that was opened from a folder lives, later bakes leave its files in place.
#[derive(Clone)]
pub struct World(Arc<Revision>);

struct Revision {
    storage: Box<dyn Storage>,
    manifest: Manifest,
    hash: ContentHash,
    grid_ids: Vec<NameId>,
    branches: Mutex<FxHashMap<ContentHash, Arc<Branch>>>,
    _lease: Option<HeldLock>,
}

impl World {
    /// Opens the world in `folder`, which may be read-only.
    ///
    /// # Errors
    /// If the manifest is missing, damaged, or from a later release.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, WorldError> {
        let storage = FolderStorage::new(folder.as_ref());
        let mut last_seen = None;
        for attempts_left in (0..8).rev() {
            let (manifest, hash) = match Manifest::read(&storage, file_names::MANIFEST) {
                // A bake may have replaced it between finding its length and reading it.
                Err(WorldError::Damaged { .. } | WorldError::Io { .. }) if attempts_left > 0 => {
                    continue;
                }
                read => read?,
            };
            let lease = lease(&folder.as_ref().join(StoredFile::Revision(hash).to_string()));
            // With no lease, either a bake has just retired this revision, or leases cannot be had.
            if lease.is_some() || last_seen.replace(hash) == Some(hash) || attempts_left == 0 {
                return Ok(Self::new(Box::new(storage), manifest, hash, lease));
            }
        }
        unreachable!("the last attempt returns")
    }

    /// Opens a world whose files come from the caller, or from a [`MemoryStorage`](crate::MemoryStorage).
    ///
    /// # Errors
    /// If the manifest is missing, damaged, or from a later release.
    pub fn from_storage(storage: impl Storage + 'static) -> Result<Self, WorldError> {
        Self::from_manifest_file(Box::new(storage), file_names::MANIFEST)
    }

    pub(crate) fn from_manifest_file(
        storage: Box<dyn Storage>,
        file: &str,
    ) -> Result<Self, WorldError> {
        let (manifest, hash) = Manifest::read(&*storage, file)?;
        Ok(Self::new(storage, manifest, hash, None))
    }

    pub(crate) fn new(
        storage: Box<dyn Storage>,
        manifest: Manifest,
        hash: ContentHash,
        lease: Option<HeldLock>,
    ) -> Self {
        let grid_ids = manifest.grids.iter().map(Grid::id).collect();
        Self(Arc::new(Revision {
            storage,
            manifest,
            hash,
            grid_ids,
            branches: Mutex::default(),
            _lease: lease,
        }))
    }

    /// Changes whenever anything in the world does.
    pub fn hash(&self) -> ContentHash {
        self.0.hash
    }

    /// The hash that a world opened from `storage` now would have, if it has one. This reads a
    /// single line, so it is cheap to poll.
    pub fn latest_hash(storage: &dyn Storage) -> Option<ContentHash> {
        Manifest::peek_hash(storage)
    }

    /// Its grids, in the order in which they were declared.
    pub fn grids(&self) -> &[Grid] {
        &self.0.manifest.grids
    }

    /// The grid that a key names.
    pub fn grid(&self, id: NameId) -> Option<&Grid> {
        self.0
            .grid_ids
            .iter()
            .position(|&it| it == id)
            .map(|index| &self.grids()[index])
    }

    /// Its data layers.
    pub fn layers(&self) -> &[Layer] {
        &self.0.manifest.layers
    }

    /// The number of cells.
    pub fn cell_count(&self) -> u64 {
        self.0.manifest.cells
    }

    /// The sum of all cells' bytes, assets aside.
    pub fn cell_bytes(&self) -> u64 {
        self.0.manifest.bytes
    }

    /// The box round all content; `None` in an empty world.
    pub fn bounds(&self) -> Option<Bounds> {
        self.0
            .manifest
            .trees
            .iter()
            .map(|tree| tree.bounds)
            .reduce(Bounds::union)
    }

    /// Where its files come from.
    pub fn storage(&self) -> &dyn Storage {
        &*self.0.storage
    }

    /// Whether its storage can hand out bytes with no copy.
    pub fn can_map(&self) -> bool {
        self.storage().map(file_names::MANIFEST, 0, 1).is_some()
    }

    /// A cell's id on the wire and in reports, such as `near.3.-4`. It is safe in a file name.
    pub fn cell_id(&self, key: CellKey) -> String {
        key.id(self.grid(key.grid).map_or("", |grid| &grid.name))
    }

    /// The key that [`World::cell_id`] turns into `id`, whether or not there is such a cell.
    pub fn cell_key(&self, id: &str) -> Option<CellKey> {
        CellKey::from_id(id).filter(|key| self.grid(key.grid).is_some())
    }

    /// Every block, in an order that depends only on the world's contents.
    ///
    /// # Errors
    /// If a page of the index is unreadable or damaged.
    pub fn blocks(&self) -> Result<Vec<BlockId>, WorldError> {
        let mut found = Vec::new();
        for tree in &self.0.manifest.trees {
            self.walk(tree.root, &mut |_, _| true, &mut found)?;
        }
        Ok(found)
    }

    /// The blocks of one grid at one HLOD level.
    ///
    /// # Errors
    /// If a page of the index is unreadable or damaged.
    pub fn blocks_of(
        &self,
        grid: NameId,
        level: u16,
    ) -> Result<Vec<(BlockKey, BlockId)>, WorldError> {
        let (mut keys, mut ids) = (Vec::new(), Vec::new());
        let mut note = |&Child { at: [x, z], .. }: &Child, height| {
            keys.extend((height == 0).then_some(BlockKey { grid, level, x, z }));
            true
        };
        if let Some(root) = self.root(grid, level) {
            self.walk(root, &mut note, &mut ids)?;
        }
        Ok(keys.into_iter().zip(ids).collect())
    }

    /// The blocks that hold the children of this one's cells; none at full detail.
    ///
    /// # Errors
    /// If a page of the index is unreadable or damaged.
    pub fn blocks_under(&self, key: BlockKey) -> Result<Vec<Block>, WorldError> {
        let ids = key.children().into_iter().flatten();
        let ids = ids.filter_map(|child| self.find_block(child).transpose());
        ids.map(|id| self.block(id?)).collect()
    }

    /// Adds to `found` each block of `grid`, at an HLOD `level`, with content within `reach` of
    /// `point`, horizontally.
    ///
    /// # Errors
    /// If a page of the index is unreadable or damaged.
    pub fn blocks_near(
        &self,
        grid: NameId,
        level: u16,
        point: [f64; 3],
        reach: f64,
        found: &mut Vec<BlockId>,
    ) -> Result<(), WorldError> {
        let mut is_near = |child: &Child, _| child.bounds.horizontal_distance(point) <= reach;
        self.root(grid, level)
            .map_or(Ok(()), |root| self.walk(root, &mut is_near, found))
    }

    /// The block with this key, unless it has no cells.
    ///
    /// # Errors
    /// If a page of the index is unreadable or damaged.
    pub fn find_block(&self, key: BlockKey) -> Result<Option<BlockId>, WorldError> {
        let mut found = Vec::new();
        let mut covers =
            |child: &Child, height| child.at == [key.x, key.z].map(|at| at >> (STEP * height));
        if let Some(root) = self.root(key.grid, key.level) {
            self.walk(root, &mut covers, &mut found)?;
        }
        Ok(found.pop())
    }

    /// Reads a block's index entries.
    ///
    /// # Errors
    /// If a page of the index is unreadable or damaged.
    pub fn block(&self, id: BlockId) -> Result<Block, WorldError> {
        read_page(self.storage(), id.0, |bytes| {
            Ok(Block {
                id,
                ..Block::decode(bytes)?.0
            })
        })
    }

    /// Where the cell with this key lies, if there is one.
    ///
    /// # Errors
    /// If a page of the index is unreadable or damaged.
    pub fn find_cell(&self, key: CellKey) -> Result<Option<Extent>, WorldError> {
        let Some(id) = self.find_block(key.block())? else {
            return Ok(None);
        };
        Ok(self.block(id)?.find(key).map(|cell| cell.extent()))
    }

    /// Copies out the stored bytes of a cell or an asset, and checks them against their hash.
    ///
    /// # Errors
    /// If the bytes are unreadable or damaged.
    pub fn read(&self, extent: Extent) -> Result<Blob, WorldError> {
        extent.read(self.storage())
    }

    /// Copies out a cell, checks it and decodes it, so that a [`CellView`] can read it.
    ///
    /// # Errors
    /// If the bytes are unreadable or damaged.
    pub fn read_cell(&self, extent: Extent) -> Result<Blob, WorldError> {
        crate::unpack(self.read(extent)?, Channels::ALL)
            .map_err(|cause| extent.damaged(self.storage(), cause))
    }

    /// Copies out an asset, checks it, and decodes it if it is compressed.
    ///
    /// # Errors
    /// If the bytes are unreadable or damaged.
    pub fn read_asset(&self, asset: &crate::AssetRef) -> Result<Blob, WorldError> {
        let extent = asset.extent();
        crate::unpack_asset(self.read(extent)?, asset.hash)
            .map_err(|cause| extent.damaged(self.storage(), cause))
    }

    /// The entity with this id and the cell that holds it, whether or not anyone has that loaded.
    ///
    /// # Errors
    /// If a page of the index, or the entity's cell, is unreadable or damaged.
    pub fn find_entity(&self, id: &str) -> Result<Option<(Entity<'static>, CellKey)>, WorldError> {
        let Some(root) = self.0.manifest.entities else {
            return Ok(None);
        };
        let Some(key) = directory::find(self.storage(), root, id)? else {
            return Ok(None);
        };
        let Some(extent) = self.find_cell(key)? else {
            return Ok(None);
        };
        let bytes = self.read_cell(extent)?;
        let entities = CellView::new(&bytes)
            .and_then(|cell| EntitiesView::of(&cell))
            .map_err(|cause| extent.damaged(self.storage(), cause))?;
        Ok(entities
            .iter()
            .find(|entity| entity.id == id)
            .map(|entity| (entity.into_owned(), key)))
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    fn root(&self, grid: NameId, level: u16) -> Option<ContentHash> {
        let name = &self.grid(grid)?.name;
        let mut trees = self.0.manifest.trees.iter();
        trees
            .find(|tree| tree.level == level && tree.grid == *name)
            .map(|tree| tree.root)
    }

    /// Collects the blocks below `page`. `enters` is asked of each child, with its height.
    pub(crate) fn walk(
        &self,
        page: ContentHash,
        enters: &mut impl FnMut(&Child, u32) -> bool,
        found: &mut Vec<BlockId>,
    ) -> Result<(), WorldError> {
        self.walk_branch(&*self.branch(page)?, enters, found)
    }

    fn walk_branch(
        &self,
        branch: &Branch,
        enters: &mut impl FnMut(&Child, u32) -> bool,
        found: &mut Vec<BlockId>,
    ) -> Result<(), WorldError> {
        for child in &branch.children {
            match branch.height {
                height if !enters(child, height) => {}
                0 => found.push(BlockId(child.page)),
                height => {
                    // A page then fits in one place only, so a few cannot make a vast or deep tree.
                    let below = self.branch(child.page)?;
                    if below.height != height - 1 || !below.lies_under(child) {
                        let cause =
                            FormatError::malformed("the page does not fit under its parent");
                        return Err(
                            page_extent(self.storage(), child.page)?.damaged(self.storage(), cause)
                        );
                    }
                    self.walk_branch(&below, enters, found)?;
                }
            }
        }
        Ok(())
    }

    fn branch(&self, page: ContentHash) -> Result<Arc<Branch>, WorldError> {
        let cache = || {
            self.0
                .branches
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if let Some(branch) = cache().get(&page) {
            return Ok(branch.clone());
        }
        let branch = Arc::new(read_page(self.storage(), page, Branch::decode)?);
        let mut cache = cache();
        if cache.len() >= MAX_CACHED_BRANCHES {
            cache.clear();
        }
        cache.insert(page, branch.clone());
        Ok(branch)
    }
}

/// A shared lock on a revision's copy of the manifest, which tells bakes to keep its files.
fn lease(path: &Path) -> Option<HeldLock> {
    let file = File::open(path).ok()?;
    file.lock_shared().ok()?;
    let lease = HeldLock(file);
    // A bake removes the copy while it holds the lock, so one that is still there is safe.
    path.exists().then_some(lease)
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "World({}, {} cells)", self.hash(), self.cell_count())
    }
}
