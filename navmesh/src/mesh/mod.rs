//! A set of attached tiles, with the side table that joins them.

mod attached;
pub(crate) mod box_index;
mod file;
mod hops;
mod islands;
pub(crate) mod rim;
mod seams;

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::DVec3;

pub(crate) use attached::{Attached, Entry, Key, Kinds, Portal};
use box_index::BoxIndex;
pub(crate) use file::Excerpt;
pub(crate) use hops::Hop;
pub(crate) use islands::Islands;

use crate::coarse::TableCache;
use crate::space::Space;
use crate::tile::AREA_TYPES;
use crate::{Gravity, NavError, Tile, TileId};

/// Shared by all navmeshes, so that a reference into one is stale in any other.
static NEXT_REVISION: AtomicU64 = AtomicU64::new(1);

pub(crate) fn next_revision() -> u64 {
    NEXT_REVISION.fetch_add(1, Ordering::Relaxed)
}

/// Names a polygon for as long as its tile stays attached. After that it is stale, and queries
/// say so: it never comes to name another polygon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PolygonRef {
    pub(crate) key: Key,
    born: u64,
}

/// A point on a navmesh, as [`NavMesh::nearest`] finds it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Location {
    /// The polygon that it lies on.
    pub polygon: PolygonRef,
    /// The point, in world space.
    pub point: [f64; 3],
}

/// What a [`PolygonRef`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PolygonInfo {
    /// Its tile.
    pub tile: TileId,
    /// Its number in that tile.
    pub index: u32,
    /// Its area type.
    pub area: u8,
    /// Its bits for filters.
    pub flags: u16,
}

/// Tiles, joined along their borders and by their links.
///
/// Queries take `&self`, so any number of threads can run them at once. Answers depend on which
/// tiles are attached, never on the order in which they came.
#[derive(Debug)]
pub struct NavMesh {
    gravity: Gravity,
    pub(crate) space: Space,
    pub(crate) slots: Vec<Attached>,
    vacant: Vec<u32>,
    by_id: BTreeMap<TileId, u32>,
    pub(crate) surfaces: BoxIndex,
    link_ends: BoxIndex,
    islands: OnceLock<Islands>,
    pub(crate) table_cache: TableCache,
    pub(crate) revision: u64,
}

impl Default for NavMesh {
    fn default() -> Self {
        Self::new()
    }
}

impl NavMesh {
    /// A navmesh with no tiles. It takes its gravity from the first.
    pub fn new() -> Self {
        Self::with_gravity(Gravity::default())
    }

    fn with_gravity(gravity: Gravity) -> Self {
        let space = Space::new(gravity);
        Self {
            gravity,
            space,
            slots: Vec::new(),
            vacant: Vec::new(),
            by_id: BTreeMap::new(),
            surfaces: BoxIndex::new(space.planet),
            link_ends: BoxIndex::new(space.planet),
            islands: OnceLock::new(),
            table_cache: TableCache::default(),
            revision: 0,
        }
    }

    /// Attaches all the tiles, and labels the islands.
    ///
    /// # Errors
    /// If they differ in gravity.
    pub fn from_tiles(tiles: impl IntoIterator<Item = Tile>) -> Result<Self, NavError> {
        let mut mesh = Self::new();
        for tile in tiles {
            mesh.attach(tile)?;
        }
        mesh.label_islands();
        Ok(mesh)
    }

    /// Adds a tile, and returns the one with the same id that it replaces. The cost depends on the
    /// tile and its neighbours, not on how many others there are.
    ///
    /// # Errors
    /// If its gravity is not that of the tiles already there.
    pub fn attach(&mut self, tile: Tile) -> Result<Option<Tile>, NavError> {
        let (id, gravity) = (tile.id(), tile.view().gravity());
        if gravity != self.gravity {
            if !self.by_id.is_empty() {
                return Err(NavError::Gravity {
                    tile: id,
                    found: gravity,
                    expected: self.gravity,
                });
            }
            *self = Self::with_gravity(gravity);
        }
        let labelled = self.take_islands(id);
        self.begin_change();
        let slot = *self.by_id.entry(id).or_insert_with(|| {
            self.vacant.pop().unwrap_or_else(|| {
                self.slots.push(Attached::default());
                self.slots.len() as u32 - 1
            })
        });
        let replaced = self.exchange(slot, Attached::new(tile, slot, &self.space, self.revision));
        self.restore_islands(labelled, slot);
        Ok(replaced)
    }

    /// Removes a tile, if it is there, and returns it. References to its polygons become stale.
    pub fn detach(&mut self, id: TileId) -> Option<Tile> {
        let slot = self.by_id.remove(&id)?;
        self.begin_change();
        self.vacant.push(slot);
        self.exchange(slot, Attached::default())
    }

    /// Gives a slot other content, and returns its tile. Either may be vacant.
    fn exchange(&mut self, slot: u32, new: Attached) -> Option<Tile> {
        self.lift_links(slot);
        let gone = std::mem::replace(&mut self.slots[slot as usize], new);
        let tiles = [&gone, self.slot(slot)].map(|it| it.tile.is_some().then_some(it));
        let reaches = tiles.map(|it| it.map(Attached::reach));
        let link_reaches = tiles.map(|it| it.and_then(Attached::reach_of_links));
        self.surfaces.relocate(slot, reaches);
        self.link_ends.relocate(slot, link_reaches);
        self.sew(slot, &gone);
        if let Some(before) = reaches[0].filter(|&it| Some(it) != reaches[1]) {
            self.land_links(&before, None);
        }
        if let Some(after) = reaches[1] {
            self.land_links(&after, Some(slot));
        }
        gone.tile
    }

    fn begin_change(&mut self) {
        self.revision = next_revision();
        self.islands.take();
    }

    /// Labels the islands now. Otherwise the first path or reachability query after a change does
    /// it, which allocates, and takes time in proportion to the number of tiles.
    pub fn label_islands(&self) {
        self.islands();
    }

    /// Which way is up.
    pub fn gravity(&self) -> Gravity {
        self.gravity
    }

    /// The attached tile with this id.
    pub fn tile(&self, id: TileId) -> Option<&Tile> {
        self.slot(*self.by_id.get(&id)?).tile.as_ref()
    }

    /// The attached tiles, in the order of their ids.
    pub fn tiles(&self) -> impl Iterator<Item = &Tile> {
        (self.slots_in_order()).filter_map(|slot| self.slot(slot).tile.as_ref())
    }

    /// How many tiles are attached.
    pub fn tile_count(&self) -> usize {
        self.by_id.len()
    }

    /// How many polygons they have.
    pub fn polygon_count(&self) -> usize {
        self.slots.iter().map(|tile| tile.polygons.len()).sum()
    }

    /// What a reference names.
    ///
    /// # Errors
    /// If the reference is stale.
    pub fn polygon(&self, polygon: PolygonRef) -> Result<PolygonInfo, NavError> {
        let key = self.key(polygon)?;
        Ok(PolygonInfo {
            tile: self.slot(key.slot).id,
            index: key.polygon,
            area: self.entry(key).area,
            flags: self.entry(key).flags,
        })
    }

    /// Changes a polygon's area type and flags until its tile is detached: to lock a door, say.
    ///
    /// # Errors
    /// If the polygon is stale, or the area type is not below 64.
    pub fn mark(&mut self, polygon: PolygonRef, area: u8, flags: u16) -> Result<(), NavError> {
        NavError::unless(usize::from(area) < AREA_TYPES, "an area type", "below 64")?;
        let key = self.key(polygon)?;
        self.begin_change();
        let tile = &mut self.slots[key.slot as usize];
        let entry = &mut tile.polygons[key.polygon as usize];
        (entry.area, entry.flags) = (area, flags);
        tile.find_kinds();
        tile.changed = self.revision;
        // A search that has only looked in from next door must notice too.
        for touch in 0..tile.touches.len() {
            let neighbor = self.slot(key.slot).touches[touch][1];
            self.slots[neighbor as usize].changed = self.revision;
        }
        Ok(())
    }

    pub(crate) fn slots_in_order(&self) -> impl Iterator<Item = u32> {
        self.by_id.values().copied()
    }

    pub(crate) fn islands(&self) -> &Islands {
        self.islands.get_or_init(|| Islands::new(self))
    }

    #[inline]
    pub(crate) fn slot(&self, slot: u32) -> &Attached {
        &self.slots[slot as usize]
    }

    #[inline]
    pub(crate) fn entry(&self, key: Key) -> &Entry {
        &self.slot(key.slot).polygons[key.polygon as usize]
    }

    #[inline]
    pub(crate) fn exits(&self, key: Key) -> &[Portal] {
        self.slot(key.slot).exits(key.polygon)
    }

    /// The place in its own tile's list of the portal that leads back through `portal`, which is
    /// in the tile at `slot`.
    #[inline(always)]
    pub(crate) fn twin(&self, slot: u32, portal: &Portal) -> u32 {
        let home = Key {
            slot,
            polygon: portal.from,
        };
        let is_twin = |back: &Portal| {
            back.to == home
                && (back.edge, back.piece) == (portal.far_edge, portal.piece)
                && (back.far_edge == portal.edge || slot == portal.to.slot)
        };
        let beyond = self.entry(portal.to);
        let place = if slot == portal.to.slot && !beyond.has_seams {
            portal.far_rank.into()
        } else {
            let place = self.exits(portal.to).iter().position(is_twin);
            place.expect("portals are made in pairs") as u32
        };
        beyond.portals[0] + place
    }

    pub(crate) fn key(&self, polygon: PolygonRef) -> Result<Key, NavError> {
        match self.slots.get(polygon.key.slot as usize) {
            Some(tile) if tile.born == polygon.born => Ok(polygon.key),
            _ => Err(NavError::Stale),
        }
    }

    pub(crate) fn reference(&self, key: Key) -> PolygonRef {
        let born = self.slot(key.slot).born;
        PolygonRef { key, born }
    }

    pub(crate) fn location(&self, (key, point): (Key, DVec3)) -> Location {
        Location {
            polygon: self.reference(key),
            point: self.space.to_world(point),
        }
    }

    /// The polygon, and the point in mesh space.
    pub(crate) fn resolve(&self, location: Location) -> Result<(Key, DVec3), NavError> {
        NavError::unless_point(location.point, "a location")?;
        let key = self.key(location.polygon)?;
        Ok((key, self.space.to_mesh(location.point)))
    }
}
