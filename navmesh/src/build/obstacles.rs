//! Temporary obstacles, which rebuild only the tiles that they touch.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::UNWALKABLE;
use super::bins::{Bins, influence};
use super::builder::Builder;
use super::error::BuildError;
use super::geometry::Geometry;
use super::stages::Scratch;
use super::volume::{Prism, Shape};
use crate::{NavMesh, TileId};

/// Names an obstacle. Ids are never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObstacleId(u64);

/// The temporary obstacles of a navmesh, and the input that its tiles are rebuilt from.
///
/// Adding and removing only note which tiles are out of date. [`update`](Self::update) rebuilds as
/// many as a frame can afford. There is no limit on an obstacle's size, or on their number.
#[derive(Debug)]
pub struct Obstacles<'a> {
    builder: Builder,
    geometry: Geometry<'a>,
    bins: Bins,
    scratch: Scratch,
    /// Each obstacle, with the tiles that it touches.
    obstacles: BTreeMap<ObstacleId, (Prism, Vec<TileId>)>,
    by_tile: BTreeMap<TileId, Vec<ObstacleId>>,
    next_id: u64,
    /// Longest waiting first.
    stale: Vec<TileId>,
}

impl<'a> Obstacles<'a> {
    /// Takes the builder and the geometry that the navmesh was built with.
    ///
    /// # Errors
    /// If the geometry is too large for the builder's settings.
    pub fn new(builder: Builder, geometry: Geometry<'a>) -> Result<Self, BuildError> {
        Ok(Self {
            bins: Bins::new(&builder.lattice, &builder.settings, &geometry)?,
            builder,
            geometry,
            scratch: Scratch::default(),
            obstacles: BTreeMap::new(),
            by_tile: BTreeMap::new(),
            next_id: 0,
            stale: Vec::new(),
        })
    }

    /// Adds an obstacle, which the agent will keep its radius from.
    ///
    /// # Errors
    /// If a size is out of range, or it lies past 10¹⁰ m or over too many tiles.
    pub fn add(&mut self, shape: &Shape) -> Result<ObstacleId, BuildError> {
        shape
            .check()
            .map_err(|cause| BuildError::input("the obstacle", cause))?;
        let (id, settings) = (ObstacleId(self.next_id), &self.builder.settings);
        let (prism, mut tiles) = (
            Prism::new(shape, UNWALKABLE, settings.gravity()),
            Vec::new(),
        );
        self.bins.for_each_near(
            &self.builder.lattice,
            &influence(&prism, settings),
            |tile, _| tiles.push(tile),
        );
        tiles.sort_unstable();
        tiles
            .iter()
            .for_each(|&tile| self.by_tile.entry(tile).or_default().push(id));
        self.mark_stale(&tiles);
        self.obstacles.insert(id, (prism, tiles));
        self.next_id += 1;
        Ok(id)
    }

    /// Removes an obstacle, and returns whether it was there.
    pub fn remove(&mut self, id: ObstacleId) -> bool {
        let Some((_, tiles)) = self.obstacles.remove(&id) else {
            return false;
        };
        for tile in &tiles {
            self.by_tile
                .entry(*tile)
                .or_default()
                .retain(|&other| other != id);
        }
        self.mark_stale(&tiles);
        true
    }

    fn mark_stale(&mut self, sorted: &[TileId]) {
        let mut is_new = vec![true; sorted.len()];
        self.stale
            .iter()
            .filter_map(|tile| sorted.binary_search(tile).ok())
            .for_each(|at| is_new[at] = false);
        self.stale.extend(
            sorted
                .iter()
                .zip(is_new)
                .filter(|&(_, is_new)| is_new)
                .map(|(&tile, _)| tile),
        );
    }

    /// The tiles that are out of date, in the order that they will be rebuilt.
    pub fn stale_tiles(&self) -> &[TileId] {
        &self.stale
    }

    /// Rebuilds up to `most_tiles` tiles, replaces them in the navmesh, and returns how many are still
    /// out of date. A tile that comes out the same is left alone, so paths across it hold.
    ///
    /// # Errors
    /// If a tile cannot be built or attached. That tile is then as it was, and is not tried again.
    pub fn update(&mut self, mesh: &mut NavMesh, most_tiles: usize) -> Result<usize, BuildError> {
        for _ in 0..most_tiles.min(self.stale.len()) {
            let tile = self.stale.remove(0);
            let near: Vec<_> = self.by_tile[&tile]
                .iter()
                .map(|id| self.obstacles[id].0.clone())
                .collect();
            let bin = Cow::Borrowed(&self.bins.by_tile[&tile]);
            let mut work = self
                .builder
                .begin_with(tile, &self.geometry, bin, &mut self.scratch)?;
            work.obstacles = &near;
            match work.finish()? {
                Some(built)
                    if mesh
                        .tile(tile)
                        .is_some_and(|old| old.bytes() == built.bytes()) => {}
                Some(built) => drop(mesh.attach(built)?),
                None => drop(mesh.detach(tile)),
            }
        }
        Ok(self.stale.len())
    }
}
