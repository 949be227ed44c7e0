//! Writes a new revision of a world beside the old one, and swaps them in one step.

mod blocks;
mod collector;
mod disk;
mod garbage;
mod links;
mod listing;
mod pack;
mod patch;
mod staging;
mod target;

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use rustc_hash::FxHashMap;

use crate::{
    AssetRef, BlockKey, CellKey, CellView, Channel, Channels, ContentHash, FormatError, Grid,
    Layer, MemoryStorage, Tag, World, WorldError,
    index::{
        branch::{Child, write_tree},
        directory::{self, Listing},
        manifest::{Manifest, Tree},
    },
    packed_asset,
    storage::StoredFile,
};
pub use collector::Collector;
use listing::Draft;
pub use patch::{PatchSummary, apply_patch, write_patch};
use target::Target;

/// Writes a whole world, block by block and from any number of threads.
///
/// Readers see nothing until [`WorldWriter::commit`]. If the writer is dropped, or the process is
/// killed, the old world stays as it was.
///
/// # Writing a baker
///
/// 1. Group the cells by [`CellKey::block`], and hash all that each one's bytes depend on.
/// 2. Give every block to [`write_block`](Self::write_block). It asks you to build only the cells whose
///    hash has changed since the world that is there. A block that you leave out is removed.
/// 3. While building a cell, store its meshes and images with [`put_asset`](Self::put_asset). List
///    every entity with [`list_entity`](Self::list_entity), also those of cells that were kept.
/// 4. For HLOD, read the cells written so far from a [`draft`](Self::draft), and write the level above.
/// 5. [`commit`](Self::commit).
///
/// # Many revisions from one writer
///
/// An editor calls [`publish`](Self::publish) instead of `commit`. From then on a block stays unless it
/// is written again or [removed](Self::remove_block), so a revision costs only what changed.
///
/// ```
/// use openacre_worldpart::*;
///
/// let grid = Grid::new("near", 64.0, 256.0);
/// let [town, inn, far_fort] = [0, 1, 100].map(|x| CellKey::new(grid.id(), x, 0));
/// let mut writer = WorldWriter::in_memory(&MemoryStorage::new(), &[grid])?;
///
/// // Each of these cells is made from one text, so the text's hash is that of its inputs.
/// let write = |writer: &WorldWriter, signs: &[(CellKey, &str)]| {
///     let cells = Vec::from_iter(signs.iter().map(|(key, text)| (*key, ContentHash::of(text.as_bytes()))));
///     let build = |(key, text): (CellKey, &str)| {
///         let at = [f64::from(key.x) * 64.0, 0.0, 0.0];
///         let mut cell = CellBuilder::new(key, at, Bounds { min: at, max: at });
///         cell.section(*b"sign", 1, Channel::GAME, text.as_bytes().to_vec());
///         cell.finish()
///     };
///     writer.write_block(&cells, |stale| stale.iter().map(|&index| build(signs[index])).collect())
/// };
///
/// write(&writer, &[(town, "Town"), (inn, "Open")])?;
/// write(&writer, &[(far_fort, "Keep out")])?;
/// assert_eq!(writer.publish()?.rebuilt, 3);
///
/// // The inn closes. The town is kept, and the fort's block need not be mentioned.
/// write(&writer, &[(town, "Town"), (inn, "Closed")])?;
/// let second = writer.publish()?;
/// assert_eq!((second.rebuilt, second.world.cell_count()), (1, 3));
///
/// writer.remove_block(far_fort.block());
/// assert_eq!(writer.publish()?.world.cell_count(), 2);
///
/// // Now and then. In a folder, files stay while a `World` that was opened on them lives.
/// writer.remove_old_files();
/// # Ok::<(), WorldError>(())
/// ```
pub struct WorldWriter {
    // Dropped before the target, which then may collect what only this held.
    previous: Option<World>,
    target: Target,
    grids: Vec<Grid>,
    layers: Vec<Layer>,
    compressed_assets: Channels,
    written: Mutex<Written>,
    has_published: bool,
}

#[derive(Default)]
struct Written {
    blocks: BTreeMap<BlockKey, WrittenBlock>,
    assets: FxHashMap<ContentHash, AssetRef>,
    entities: BTreeMap<ContentHash, CellKey>,
    /// The root page that lists `entities`, once there is one.
    directory: Option<ContentHash>,
    rebuilt: u64,
    /// Files have been put since the last revision was published.
    is_ahead: bool,
}

struct WrittenBlock {
    child: Child,
    cells: u64,
    bytes: u64,
}

/// What a commit published.
#[derive(Debug)]
#[non_exhaustive]
pub struct Commit {
    /// The new revision.
    pub world: World,
    /// How many of its cells were built, and not kept from the revision before.
    pub rebuilt: u64,
}

impl WorldWriter {
    /// Locks `folder`, creating it if need be. Cells of the world already there can be kept.
    ///
    /// # Errors
    /// If a grid is invalid, another writer holds the folder, or a later release baked it.
    pub fn open(folder: impl AsRef<Path>, grids: &[Grid]) -> Result<Self, WorldError> {
        Grid::validate_all(grids)?;
        Self::new(Target::folder(folder.as_ref())?, grids)
    }

    /// Writes into `storage`, with no file system.
    ///
    /// # Errors
    /// As [`Grid::validate_all`].
    pub fn in_memory(storage: &MemoryStorage, grids: &[Grid]) -> Result<Self, WorldError> {
        Grid::validate_all(grids)?;
        Self::new(Target::Memory(storage.clone()), grids)
    }

    fn new(target: Target, grids: &[Grid]) -> Result<Self, WorldError> {
        let previous = match target.open_world() {
            Ok(world) => Some(world),
            Err(WorldError::NotAWorld { .. }) => None,
            Err(WorldError::Damaged { file, cause, .. })
                if !matches!(cause, FormatError::Version { .. }) =>
            {
                tracing::warn!(file, %cause, "the old manifest is damaged, so every cell is rebuilt");
                None
            }
            Err(error) => return Err(error),
        };
        Ok(Self {
            previous,
            target,
            grids: grids.to_vec(),
            layers: Vec::new(),
            compressed_assets: Channels::NONE,
            written: Mutex::default(),
            has_published: false,
        })
    }

    /// Makes `folder` a world that shares the files of the one in `base`, which is only read. A folder
    /// that holds a world already is left as it is.
    ///
    /// Files are hard links where that is allowed, and copies elsewhere, so `folder` outlives any later
    /// bake of `base`. No file of a world is ever changed in place, so writing into `folder` leaves `base`
    /// alone. Returns the base.
    ///
    /// # Errors
    /// If `base` cannot be read as a world, or `folder` cannot be written.
    pub fn link_into(
        base: impl AsRef<Path>,
        folder: impl AsRef<Path>,
    ) -> Result<World, WorldError> {
        links::link_into(base.as_ref(), folder.as_ref())
    }

    /// Declares the world's data layers. Every cell's layer must be one of them.
    ///
    /// # Errors
    /// As [`Layer::validate_all`].
    pub fn set_layers(&mut self, layers: &[Layer]) -> Result<(), WorldError> {
        Layer::validate_all(layers)?;
        self.layers = layers.to_vec();
        Ok(())
    }

    /// Compresses the assets of these channels, where that saves an eighth. By default none is. Call it
    /// before any is stored, and add it to the hash of every cell's inputs.
    pub fn compress_assets(&mut self, channels: Channels) {
        self.compressed_assets = channels;
    }

    /// What [`compress_assets`](Self::compress_assets) was given.
    pub fn compressed_assets(&self) -> Channels {
        self.compressed_assets
    }

    /// Lets the files of every old revision in the folder go, also of one that was copied in and never
    /// served. It is for a folder into which nothing is being deployed.
    pub fn retire_old_revisions(&mut self) {
        self.target.retire_all();
        self.remove_old_files();
    }

    /// Keeps no cell of the previous revision, and [retires](WorldWriter::retire_old_revisions) all
    /// others. That also mends damage that only a checksum shows.
    pub fn rebuild_everything(&mut self) {
        self.retire_old_revisions();
        self.previous = None;
    }

    fn written(&self) -> MutexGuard<'_, Written> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stores a shared mesh or image, unless it is stored already.
    ///
    /// It counts for its decoded length in budgets, or for `declared_cost` if that is more. Equal bytes are
    /// one asset, so they must be given with one kind, channel and cost. One that no cell lists is not kept.
    ///
    /// # Errors
    /// If it passes 1 GiB stored or 1 TiB declared, differs from an earlier use of its bytes, or cannot
    /// be written.
    pub fn put_asset(
        &self,
        kind: Tag,
        channel: Channel,
        bytes: &[u8],
        declared_cost: Option<u64>,
    ) -> Result<AssetRef, WorldError> {
        self.put_level(kind, channel, bytes, declared_cost, 0)
    }

    /// As [`WorldWriter::put_asset`], for a [`FinerLevel`](crate::FinerLevel). `level` counts up from 1
    /// as detail grows. Give each asset's levels bytes that no other's have.
    ///
    /// # Errors
    /// As [`WorldWriter::put_asset`].
    pub fn put_level(
        &self,
        kind: Tag,
        channel: Channel,
        bytes: &[u8],
        declared_cost: Option<u64>,
        level: u32,
    ) -> Result<AssetRef, WorldError> {
        let (length, hash) = (bytes.len(), ContentHash::of(bytes));
        let cost = declared_cost.unwrap_or(0).max(length as u64);
        if length > CellView::MAX_BYTES || cost > AssetRef::MAX_COST {
            return Err(WorldError::Refused(format!(
                "an asset of {length} bytes that costs {cost} passes the limit of 1 GiB stored or 1 TiB declared"
            )));
        }
        if channel > Channel::LAST {
            return Err(WorldError::Refused("an asset's channel is above 31".into()));
        }
        let known = self.asset(hash);
        let is_compressed = known.is_none() && self.compressed_assets.contains(channel);
        let packed = is_compressed
            .then(|| packed_asset::pack(bytes, hash))
            .flatten();
        let asset = AssetRef {
            hash,
            cost,
            length: match (known, &packed) {
                (Some(known), _) => known.length,
                (None, Some(packed)) => packed.len() as u32 | AssetRef::COMPRESSED,
                (None, None) => length as u32,
            },
            kind,
            channel: channel.0.into(),
            level,
        };
        let earlier = self.written().assets.insert(hash, asset);
        self.written().is_ahead = true;
        match earlier {
            None => (self
                .target
                .put(asset.file(), packed.unwrap_or_else(|| bytes.to_vec())))
            .inspect_err(|_| _ = self.written().assets.remove(&hash))?,
            Some(earlier) if earlier == asset => {}
            Some(_) => {
                return Err(WorldError::Refused(format!(
                    "asset {hash} was given two kinds, channels, levels or costs"
                )));
            }
        }
        Ok(asset)
    }

    /// The asset with this hash, if [`WorldWriter::put_asset`] has stored it.
    pub fn asset(&self, hash: ContentHash) -> Option<AssetRef> {
        self.written().assets.get(&hash).copied()
    }

    /// Records which cell holds the entity `id`. Call it for every entity, in kept cells too.
    ///
    /// # Errors
    /// If the id has been listed already.
    pub fn list_entity(&self, id: &str, cell: CellKey) -> Result<(), WorldError> {
        let mut written = self.written();
        written.directory = None;
        match written
            .entities
            .insert(ContentHash::of(id.as_bytes()), cell)
        {
            None => Ok(()),
            Some(_) => Err(WorldError::Refused(format!(
                "two entities have the id {id:?}"
            ))),
        }
    }

    /// Records that the entity `id` is now in this cell, or with `None` is gone. It is for revisions
    /// after the first.
    pub fn relist_entity(&self, id: &str, cell: Option<CellKey>) {
        let (mut written, id) = (self.written(), ContentHash::of(id.as_bytes()));
        let before = match cell {
            Some(cell) => written.entities.insert(id, cell),
            None => written.entities.remove(&id),
        };
        if before != cell {
            written.directory = None;
        }
    }

    fn put_page(&self, bytes: Vec<u8>) -> Result<ContentHash, WorldError> {
        let hash = ContentHash::of(&bytes);
        self.target.put(StoredFile::Page(hash), bytes)?;
        Ok(hash)
    }

    /// The blocks written so far, as a world that no reader has seen: for building cells, such as
    /// proxies, out of other cells. It finds no entities, and is good only until the writer ends.
    ///
    /// # Errors
    /// If a file cannot be written.
    pub fn draft(&mut self) -> Result<World, WorldError> {
        let manifest = self.write_trees(&self.written())?;
        let hash = manifest.encode().1;
        let storage = self
            .target
            .flush()
            .inspect_err(|_| self.written().assets.clear())?;
        Ok(World::new(storage, manifest, hash, None))
    }

    /// Makes the new world durable, swaps it in, and removes the files that no reader holds.
    ///
    /// # Errors
    /// If a file cannot be written.
    pub fn commit(mut self) -> Result<Commit, WorldError> {
        let commit = self.publish();
        self.previous = None;
        commit
    }

    /// As [`WorldWriter::commit`], but removes no files, and keeps the lock for another revision.
    /// That one starts as a copy of this one: write only the blocks that change.
    ///
    /// # Errors
    /// If a file cannot be written.
    pub fn publish(&mut self) -> Result<Commit, WorldError> {
        let _span = tracing::info_span!("commit").entered();
        self.written().is_ahead = true;
        let entities = self.write_entities()?;
        let manifest = Manifest {
            entities,
            ..self.write_trees(&self.written())?
        };
        let (bytes, hash) = manifest.encode();
        self.target.put(StoredFile::Revision(hash), bytes.clone())?;
        // After a failure, any file that was put may be missing.
        (self.target.publish(bytes)).inspect_err(|_| self.written().assets.clear())?;
        let world = self.target.open_world()?;
        (self.previous, self.has_published) = (Some(world.clone()), true);
        self.written().is_ahead = false;
        let rebuilt = std::mem::take(&mut self.written().rebuilt);
        Ok(Commit { world, rebuilt })
    }

    /// Removes the files that neither the last revision, the next one so far, nor a reader needs. The
    /// first call reads the whole index, and later ones what has changed. Returns false if some files
    /// have to wait, as for a reader, so that it is worth calling again.
    pub fn remove_old_files(&mut self) -> bool {
        let _span = tracing::debug_span!("collect").entered();
        let written = (self.written.get_mut()).unwrap_or_else(PoisonError::into_inner);
        let draft = written.is_ahead.then(|| Draft {
            blocks: written.blocks.values().map(|it| it.child.page).collect(),
            entities: written.directory,
        });
        let mut removed = rustc_hash::FxHashSet::default();
        let forget = |file| removed.extend(matches!(file, StoredFile::Asset(_)).then_some(file));
        let collected = self.target.collect(draft.as_ref(), forget);
        if !removed.is_empty() {
            written.assets.retain(|_, it| !removed.contains(&it.file()));
        }
        collected.unwrap_or_else(|error| {
            tracing::debug!(%error, "old files were not removed yet");
            false
        })
    }

    /// The root of the entity directory, which is written again only if it has changed.
    fn write_entities(&self) -> Result<Option<ContentHash>, WorldError> {
        let mut written = self.written();
        if written.directory.is_none() && !written.entities.is_empty() {
            let listings: Vec<_> = (written.entities.iter())
                .map(|(&id, &cell)| Listing { id, cell })
                .collect();
            written.directory = Some(directory::write(&listings, |page| self.put_page(page))?);
        }
        Ok(written.directory)
    }

    fn write_trees(&self, written: &Written) -> Result<Manifest, WorldError> {
        let mut trees = Vec::new();
        for grid in &self.grids {
            let id = grid.id();
            let blocks: Vec<_> = written
                .blocks
                .iter()
                .filter(|(key, _)| key.grid == id)
                .collect();
            for blocks in blocks.chunk_by(|a, b| a.0.level == b.0.level) {
                let children = blocks.iter().map(|(_, block)| block.child).collect();
                let Child {
                    page: root, bounds, ..
                } = write_tree(children, |page| self.put_page(page))?;
                trees.push(Tree {
                    grid: grid.name.clone(),
                    level: blocks[0].0.level,
                    root,
                    bounds,
                });
            }
        }
        Ok(Manifest {
            grids: self.grids.clone(),
            layers: self.layers.clone(),
            trees,
            entities: None,
            cells: written.blocks.values().map(|it| it.cells).sum(),
            bytes: written.blocks.values().map(|it| it.bytes).sum(),
        })
    }
}

impl std::fmt::Debug for WorldWriter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WorldWriter")
            .field("previous", &self.previous)
            .finish_non_exhaustive()
    }
}
