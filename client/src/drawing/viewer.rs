//! The draw list of a viewer that streams for itself and cannot run Rust, such as a web page.

use std::collections::BTreeMap;

use openacre_mesh_core::stored::MeshView;
use openacre_worldpart::{AssetRef, Channel, Channels, World, unpack};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Camera, DrawError, DrawList, Settings};
use crate::{Asset, Cell, ContentHash};

/// What a [`Viewer`] has been sent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Holdings {
    /// The revision of each active cell, by id.
    pub cells: BTreeMap<String, ContentHash>,
    /// How many finer levels it has of each mesh that has any.
    pub levels: BTreeMap<ContentHash, usize>,
}

/// Reads the cells and meshes that a viewer holds from the world itself, and keeps a [`DrawList`] of them.
///
/// A viewer has no engine, so a prop that is an engine's asset is listed as its stand-in. If it has none, its
/// matrices take the cube from 0 to 1 to its bounds.
#[derive(Debug)]
pub struct Viewer {
    list: DrawList,
    most_bytes: u64,
    bytes: u64,
    cells: FxHashMap<String, Cell>,
    meshes: FxHashMap<ContentHash, Mesh>,
}

#[derive(Debug)]
struct Mesh {
    asset: Asset,
    /// Where its finer levels lie, by their numbers.
    stored: BTreeMap<u32, AssetRef>,
    /// From 1 up.
    levels: Vec<Asset>,
}

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

fn is_drawn_mesh(asset: &AssetRef) -> bool {
    asset.kind() == MeshView::TAG && asset.channel() == Channel::RENDER
}

impl Viewer {
    /// It never keeps more than `most_bytes` of cells and meshes, counted as in a budget.
    pub fn new(most_bytes: u64) -> Self {
        Self {
            list: DrawList {
                settings: Settings {
                    // Its updates hold up no frame, and come less often.
                    tufts_per_update: 100_000,
                    ..Settings::default()
                },
                uses_stand_ins: true,
                ..DrawList::default()
            },
            most_bytes,
            bytes: 0,
            cells: FxHashMap::default(),
            meshes: FxHashMap::default(),
        }
    }

    /// Reads what is new in `holdings`, and lets go of what is not there.
    ///
    /// A revision that `world` has already replaced cannot be read, so the one before it stays, if there
    /// was one. The viewer is about to be sent the latest.
    ///
    /// # Errors
    /// A sentence on the first cell or level that is damaged or does not fit. The rest is still read.
    pub fn hold(&mut self, world: &World, holdings: &Holdings) -> Result<(), String> {
        let wanted_levels = |mesh| holdings.levels.get(&mesh).copied().unwrap_or(0);
        self.cells.retain(|id, _| holdings.cells.contains_key(id));
        for (&hash, mesh) in &mut self.meshes {
            mesh.levels.truncate(wanted_levels(hash));
        }
        self.drop_unused_meshes();
        let mut outcome = Ok(());
        for (id, &hash) in &holdings.cells {
            if self.cells.get(id).is_none_or(|it| it.hash() != hash) {
                let read = self.read_cell(world, id, hash);
                outcome = outcome.and(read.map_err(|cause| format!("cell {id}: {cause}")));
            }
        }
        self.drop_unused_meshes();
        for (&hash, &count) in &holdings.levels {
            let read = self.read_levels(world, hash, count);
            outcome = outcome.and(read.map_err(|cause| format!("mesh {hash}: {cause}")));
        }
        outcome
    }

    /// As [`DrawList::update`].
    ///
    /// # Errors
    /// Once for a cell that is malformed. All else is listed all the same.
    pub fn update(&mut self, camera: &Camera, seconds: f32) -> Result<(), DrawError> {
        let levels_of = |mesh| self.meshes.get(&mesh).map_or(&[][..], |it| &it.levels);
        (self.list).choose(self.cells.values(), &levels_of, camera, seconds)
    }

    /// As of the last update.
    pub fn list(&self) -> &DrawList {
        &self.list
    }

    /// The cells that it has read, in no order. They have the channels `render` and `navigation`, and of
    /// their assets only the meshes.
    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.cells.values()
    }

    fn drop_unused_meshes(&mut self) {
        let assets = self.cells.values().flat_map(Cell::assets);
        let used: FxHashSet<_> = assets.map(Asset::hash).collect();
        self.meshes.retain(|hash, _| used.contains(hash));
        let meshes = (self.meshes.values()).flat_map(|it| it.levels.iter().chain([&it.asset]));
        let cells = self.cells.values().map(Cell::bytes);
        self.bytes = cells.chain(meshes.map(Asset::bytes)).sum();
    }

    fn count(&mut self, bytes: u64) -> Outcome<()> {
        if self.bytes + bytes > self.most_bytes {
            return Err(format!("a draw list holds at most {} bytes", self.most_bytes).into());
        }
        self.bytes += bytes;
        Ok(())
    }

    fn read_cell(&mut self, world: &World, id: &str, hash: ContentHash) -> Outcome<()> {
        let Some(key) = world.cell_key(id) else {
            return Ok(());
        };
        let block = world.find_block(key.block())?.map(|it| world.block(it));
        let block = block.transpose()?.unwrap_or_default();
        let Some(entry) = block.find(key).filter(|it| it.hash() == hash) else {
            return Ok(());
        };
        if let Some(replaced) = self.cells.remove(id) {
            self.bytes -= replaced.bytes();
        }
        for asset in entry.assets().filter(|it| is_drawn_mesh(it)) {
            if !self.meshes.contains_key(&asset.hash()) {
                let mesh = Mesh {
                    asset: self.read_mesh(world, asset, None)?,
                    stored: BTreeMap::new(),
                    levels: Vec::new(),
                };
                self.meshes.insert(asset.hash(), mesh);
            }
        }
        for level in entry.finer_levels() {
            if let Some(mesh) = self.meshes.get_mut(&level.of) {
                mesh.stored.insert(level.asset.level(), level.asset);
            }
        }
        let channels = Channels::from_iter([Channel::RENDER, Channel::NAVIGATION]);
        let cost = entry.bytes_in(channels);
        self.count(cost)?;
        let data = unpack(world.read(entry.extent())?, channels)?;
        let mesh = |hash| Some(self.meshes.get(&hash)?.asset.clone());
        let cell = Cell::new(id.to_owned(), hash, cost, data, is_drawn_mesh, mesh)?;
        self.cells.insert(id.to_owned(), cell);
        Ok(())
    }

    /// Passes over the levels that only cells which are not active list, since nothing is drawn with those.
    fn read_levels(&mut self, world: &World, hash: ContentHash, count: usize) -> Outcome<()> {
        while let Some(mesh) = self.meshes.get(&hash).filter(|it| it.levels.len() < count)
            && let Some(&stored) = mesh.stored.get(&(mesh.levels.len() as u32 + 1))
        {
            let level = self.read_mesh(world, &stored, Some(hash))?;
            (self.meshes.entry(hash)).and_modify(|it| it.levels.push(level));
        }
        Ok(())
    }

    fn read_mesh(
        &mut self,
        world: &World,
        stored: &AssetRef,
        level_of: Option<ContentHash>,
    ) -> Outcome<Asset> {
        self.count(stored.bytes())?;
        Ok(Asset {
            hash: stored.hash(),
            kind: stored.kind(),
            cost: stored.bytes(),
            data: world.read_asset(stored)?,
            level_of,
            level: stored.level(),
        })
    }
}
