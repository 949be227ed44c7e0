//! The images that materials use, each with as many of its finer mips as have come and fit.

use bevy::image::{CompressedImageFormatSupport, CompressedImageFormats};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::tasks::futures::check_ready;
use bevy::tasks::{AsyncComputeTaskPool, Task};
use openacre_client::{Asset, ContentHash};

use crate::images::{self, Usage};
use crate::library::is_used;
use crate::memory::Memory;

/// Finer mips leave a sixteenth of the budget free, so that each new cell does not evict one.
const HEADROOM_DIVISOR: u64 = 16;

#[derive(Default)]
pub(crate) struct Textures {
    images: HashMap<(ContentHash, Usage), Texture>,
    /// Those that have come of each asset, from 1 up.
    levels: HashMap<ContentHash, Vec<Asset>>,
    /// Images that have been replaced since materials were last told.
    pub(crate) replaced: Vec<AssetId<Image>>,
}

struct Texture {
    handle: Handle<Image>,
    asset: Asset,
    usage: Usage,
    /// The finer levels that the image has.
    shown: Vec<Asset>,
    /// The image with these further levels.
    growing: Option<(Vec<Asset>, Task<Image>)>,
}

fn bytes_of(levels: &[Asset]) -> u64 {
    levels.iter().map(Asset::bytes).sum()
}

/// With no renderer, nothing is uploaded, so any format will do.
pub(crate) fn gpu_has_bc(world: &World) -> bool {
    let support = world.get_resource::<CompressedImageFormatSupport>();
    support.is_none_or(|it| it.0.contains(CompressedImageFormats::BC))
}

impl Texture {
    /// At once, since its room may be needed. The copy is at most a quarter of what it had.
    fn shrink(&mut self, count: usize, world: &mut World, memory: &mut Memory) {
        self.shown.truncate(count);
        self.growing = None;
        let image = images::of(&self.asset, &self.shown, self.usage, gpu_has_bc(world));
        memory.set_image(world, &self.handle, image);
    }
}

impl Textures {
    pub(crate) fn get(&self, asset: ContentHash, usage: Usage) -> Option<Handle<Image>> {
        Some(self.images.get(&(asset, usage))?.handle.clone())
    }

    /// `handle` is to have the image with no finer level.
    pub(crate) fn insert(&mut self, asset: Asset, usage: Usage, handle: Handle<Image>) {
        let key = (asset.hash(), usage);
        let texture = Texture {
            handle,
            asset,
            usage,
            shown: Vec::new(),
            growing: None,
        };
        self.images.insert(key, texture);
    }

    pub(crate) fn take_level(&mut self, level: Asset) {
        if let Some(owner) = level.level_of() {
            self.levels.entry(owner).or_default().push(level);
        }
    }

    pub(crate) fn drop_level(&mut self, level: &Asset) {
        let owner = level.level_of().unwrap_or_default();
        let levels = self.levels.entry(owner).or_default();
        levels.pop();
        if levels.is_empty() {
            self.levels.remove(&owner);
        }
    }

    pub(crate) fn forget_levels(&mut self) {
        self.levels.clear();
    }

    /// The bytes of the finer levels that have come, and of those that images have.
    pub(crate) fn level_bytes(&self) -> [u64; 2] {
        let shown = self.images.values().map(|it| bytes_of(&it.shown));
        [
            self.levels.values().map(|it| bytes_of(it)).sum(),
            shown.sum(),
        ]
    }

    /// Takes the levels that have gone out of their images.
    pub(crate) fn shrink(&mut self, world: &mut World, memory: &mut Memory) {
        for (&(hash, _), texture) in &mut self.images {
            let count = self.levels.get(&hash).map_or(0, Vec::len);
            (texture.growing).take_if(|(more, _)| texture.shown.len() + more.len() > count);
            if texture.shown.len() > count {
                texture.shrink(count, world, memory);
                self.replaced.push(texture.handle.id());
            }
        }
    }

    /// Takes the largest levels out until `bytes` more fit. Returns whether they do.
    pub(crate) fn make_room(&mut self, bytes: u64, world: &mut World, memory: &mut Memory) -> bool {
        while !memory.fits(bytes) {
            let finer = self.images.values_mut().filter(|it| !it.shown.is_empty());
            let Some(largest) = finer.max_by_key(|it| bytes_of(&it.shown)) else {
                return false;
            };
            largest.shrink(largest.shown.len() - 1, world, memory);
            self.replaced.push(largest.handle.id());
        }
        true
    }

    /// Gives images the levels that have come, on other threads, as far as they fit.
    pub(crate) fn grow(&mut self, world: &mut World, memory: &mut Memory) {
        let mut promised = memory.budget.unwrap_or(0) / HEADROOM_DIVISOR;
        for texture in self.images.values_mut() {
            let Some((mut more, mut task)) = texture.growing.take() else {
                continue;
            };
            match check_ready(&mut task) {
                Some(image) if memory.fits(bytes_of(&more)) => {
                    texture.shown.append(&mut more);
                    memory.set_image(world, &texture.handle, image);
                    self.replaced.push(texture.handle.id());
                }
                Some(_) => {}
                None => {
                    promised += bytes_of(&more);
                    texture.growing = Some((more, task));
                }
            }
        }
        let (added, has_bc) = (world.resource::<Assets<Image>>(), gpu_has_bc(world));
        for (&(hash, usage), texture) in &mut self.images {
            if texture.growing.is_some() || !added.contains(&texture.handle) {
                continue;
            }
            let lacking = self.levels.get(&hash).into_iter().flatten();
            let mut more = Vec::new();
            for level in lacking.skip(texture.shown.len()) {
                if !memory.fits(promised + level.bytes()) {
                    break;
                }
                promised += level.bytes();
                more.push(level.clone());
            }
            if !more.is_empty() {
                let (asset, all) = (texture.asset.clone(), [&texture.shown[..], &more].concat());
                let make = async move { images::of(&asset, &all, usage, has_bc) };
                texture.growing = Some((more, AsyncComputeTaskPool::get().spawn(make)));
            }
        }
    }

    pub(crate) fn drop_unused(&mut self) {
        self.images.retain(|_, it| is_used(&it.handle));
    }
}
