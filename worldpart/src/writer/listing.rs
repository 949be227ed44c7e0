//! Lists the files of revisions. A page that two revisions share is entered once, so listing a second
//! revision costs only what differs.

use std::{collections::hash_map::Entry, io};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    BlockId, ContentHash, World, WorldError,
    index::{branch::Child, directory},
    storage::StoredFile,
};

/// The packs and assets that each block's page names, so that a later listing need not read it again.
#[derive(Default)]
pub(super) struct BlockCache(FxHashMap<ContentHash, Box<[StoredFile]>>);

/// What to do about a page that is missing or damaged.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gaps {
    Fail,
    /// No reader can reach what lies under it either.
    Skip,
}

#[derive(Clone, Copy)]
enum Page {
    Branch,
    Block,
    EntityRoot,
    EntityBucket,
}

pub(super) struct Listing<'a> {
    cache: &'a mut BlockCache,
    pub(super) files: FxHashSet<StoredFile>,
}

/// Every file that `world` refers to.
pub(super) fn files_of(world: &World) -> Result<FxHashSet<StoredFile>, WorldError> {
    let mut cache = BlockCache::default();
    let mut listing = Listing::new(&mut cache);
    listing.add(world, Gaps::Fail)?;
    Ok(listing.files)
}

/// Whether the file is gone or wrong, as opposed to unreadable for now.
pub(super) fn is_gap(error: &WorldError) -> bool {
    match error {
        WorldError::Io { cause, .. } => cause.kind() == io::ErrorKind::NotFound,
        WorldError::NotAWorld { .. } | WorldError::Damaged { .. } => true,
        _ => false,
    }
}

impl<'a> Listing<'a> {
    pub(super) fn new(cache: &'a mut BlockCache) -> Self {
        Self {
            cache,
            files: FxHashSet::default(),
        }
    }

    /// Returns the files that were not listed yet, each after the page that names it.
    pub(super) fn add(&mut self, world: &World, gaps: Gaps) -> Result<Vec<StoredFile>, WorldError> {
        let manifest = world.manifest();
        let trees = manifest.trees.iter().map(|it| (it.root, Page::Branch));
        let entities = manifest.entities.map(|root| (root, Page::EntityRoot));
        let mut added = Vec::new();
        self.note(StoredFile::Revision(world.hash()), &mut added);
        self.enter(world, trees.chain(entities).collect(), gaps, &mut added)?;
        Ok(added)
    }

    /// Adds blocks, and an entity directory, that are in `world`'s storage but in no revision yet.
    pub(super) fn add_draft(&mut self, world: &World, draft: &Draft) -> Result<(), WorldError> {
        let blocks = draft.blocks.iter().map(|&page| (page, Page::Block));
        let entities = draft.entities.map(|root| (root, Page::EntityRoot));
        let pages = blocks.chain(entities).collect();
        self.enter(world, pages, Gaps::Skip, &mut Vec::new())
    }

    /// Drops from the cache the blocks that are not listed so far.
    pub(super) fn trim_cache(&mut self) {
        let files = &self.files;
        (self.cache.0).retain(|&page, _| files.contains(&StoredFile::Page(page)));
    }

    fn note(&mut self, file: StoredFile, added: &mut Vec<StoredFile>) -> bool {
        let is_new = self.files.insert(file);
        added.extend(is_new.then_some(file));
        is_new
    }

    fn enter(
        &mut self,
        world: &World,
        mut pages: Vec<(ContentHash, Page)>,
        gaps: Gaps,
        added: &mut Vec<StoredFile>,
    ) -> Result<(), WorldError> {
        while let Some((page, kind)) = pages.pop() {
            if !self.note(StoredFile::Page(page), added) {
                continue;
            }
            let read = match kind {
                Page::Branch => {
                    let mut push = |child: &Child, height| {
                        let kind = if height == 0 {
                            Page::Block
                        } else {
                            Page::Branch
                        };
                        pages.push((child.page, kind));
                        false
                    };
                    world.walk(page, &mut push, &mut Vec::new())
                }
                Page::Block => self.enter_block(world, page, added),
                Page::EntityRoot => directory::buckets(world.storage(), page).map(|buckets| {
                    pages.extend(buckets.into_iter().map(|it| (it, Page::EntityBucket)));
                }),
                Page::EntityBucket => Ok(()),
            };
            match read {
                Err(error) if gaps == Gaps::Skip && is_gap(&error) => {}
                read => read?,
            }
        }
        Ok(())
    }

    fn enter_block(
        &mut self,
        world: &World,
        page: ContentHash,
        added: &mut Vec<StoredFile>,
    ) -> Result<(), WorldError> {
        if let Entry::Vacant(entry) = self.cache.0.entry(page) {
            let block = world.block(BlockId(page))?;
            entry.insert(block.files().map(|(file, _)| file).collect());
        }
        let files = self.cache.0[&page].iter();
        added.extend(files.filter(|&&file| self.files.insert(file)));
        Ok(())
    }
}

/// The pages that a writer's next revision will have, as far as it has come.
#[derive(Default)]
pub(super) struct Draft {
    pub(super) blocks: Vec<ContentHash>,
    pub(super) entities: Option<ContentHash>,
}

impl World {
    /// The length of each page of its index, in no order.
    ///
    /// # Errors
    /// If a page is unreadable or damaged.
    pub fn page_lengths(&self) -> Result<Vec<u64>, WorldError> {
        let length = |file| match file {
            StoredFile::Page(hash) => Some(crate::index::page_extent(self.storage(), hash)),
            _ => None,
        };
        let pages = files_of(self)?.into_iter().filter_map(length);
        pages.map(|page| Ok(page?.length.into())).collect()
    }
}
