//! Reads cells and assets from the baked world that came with the game.

use std::{cell::OnceCell, path::Path};

use openacre_worldpart::{
    AssetRef, Blob, Channels, ContentHash, Extent, World, WorldError, select_channels, unpack,
    unpack_asset,
};
use rustc_hash::FxHashMap;

/// A part that is damaged is taken to be missing, and so is downloaded.
pub(super) struct Installed {
    world: World,
    is_mapped: bool,
    /// Read on first use, which is not on the game's thread.
    assets: OnceCell<Assets>,
}

#[derive(Default)]
struct Assets {
    by_hash: FxHashMap<ContentHash, AssetRef>,
    /// Finer levels, by their asset and their number.
    levels: FxHashMap<(ContentHash, u32), ContentHash>,
}

impl Installed {
    pub(super) fn open(folder: &Path, is_mapped: bool) -> Result<Self, WorldError> {
        Ok(Self {
            world: World::open(folder)?,
            is_mapped,
            assets: OnceCell::new(),
        })
    }

    /// Where this world's revision of a cell lies.
    pub(super) fn find_cell(&self, id: &str) -> Option<Extent> {
        self.world.find_cell(self.world.cell_key(id)?).ok()?
    }

    pub(super) fn cell(&self, extent: Extent, channels: Channels) -> Option<Blob> {
        unpack(
            select_channels(&self.read(extent)?, channels).ok()?,
            channels,
        )
        .ok()
    }

    pub(super) fn asset(&self, hash: ContentHash) -> Option<Blob> {
        unpack_asset(self.read(self.assets().by_hash.get(&hash)?.extent())?, hash).ok()
    }

    pub(super) fn level(&self, asset: ContentHash, level: u32) -> Option<ContentHash> {
        self.assets().levels.get(&(asset, level)).copied()
    }

    fn read(&self, extent: Extent) -> Option<Blob> {
        if self.is_mapped {
            extent.load(self.world.storage(), &mut Vec::new()).ok()
        } else {
            self.world.read(extent).ok()
        }
    }

    fn assets(&self) -> &Assets {
        self.assets.get_or_init(|| {
            let mut all = Assets::default();
            let ids = self.world.blocks().unwrap_or_default();
            for block in ids.into_iter().flat_map(|id| self.world.block(id)) {
                (all.by_hash).extend(block.assets().iter().map(|it| (it.hash(), *it)));
                for it in block.cells().flat_map(|cell| cell.finer_levels()) {
                    all.levels
                        .insert((it.of, it.asset.level()), it.asset.hash());
                }
            }
            all
        })
    }
}
