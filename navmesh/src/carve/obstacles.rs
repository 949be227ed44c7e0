//! Temporary obstacles and doors, kept cut out of a navmesh while its tiles come and go.

use std::collections::{BTreeMap, VecDeque};

use super::{Obstacle, carve, slack};
use crate::mesh::box_index::BoxIndex;
use crate::shape::{Prism, Shape};
use crate::space::{Extent, Space};
use crate::tile::{AREA_TYPES, Clearance};
use crate::{Gravity, NavError, NavMesh, Tile};

/// Names an obstacle or a door. Ids are never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObstacleId {
    serial: u64,
    entry: u32,
}

#[derive(Debug)]
struct Entry {
    serial: u64,
    shape: Shape,
    door: Option<(u8, u16)>,
    /// With a box round the floors that it can change, once an update has seen the navmesh.
    placed: Option<(Obstacle, Extent)>,
}

/// What is known of one slot of the navmesh.
#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    born: u64,
    is_stale: bool,
}

/// The temporary obstacles and doors of one navmesh. They are cut out of its polygons, so they work
/// on any tiles: built, read from a file, or streamed.
///
/// Adding and removing only take note. [`update`](Self::update) replaces as many tiles as a frame can
/// afford, and also cuts those that were attached since. There is no limit on an obstacle's size, or
/// on their number.
///
/// ```
/// # use openacre_navmesh::{NavMesh, Obstacles, Shape};
/// # let mut mesh = NavMesh::new();
/// let mut obstacles = Obstacles::default();
/// let barrel = obstacles.add(&Shape::Cylinder { base: [4.0, 0.0, 9.0], radius: 0.5, height: 1.2 })?;
/// obstacles.update(&mut mesh, 4)?;
/// assert!(obstacles.remove(barrel));
/// # Ok::<(), openacre_navmesh::NavError>(())
/// ```
#[derive(Debug, Default)]
pub struct Obstacles {
    entries: Vec<Option<Entry>>,
    vacant: Vec<u32>,
    next_serial: u64,
    /// Entries that may not be placed yet.
    added: Vec<u32>,
    /// Where obstacles have come or gone since the last update.
    changes: Vec<Extent>,
    /// What the entries were placed for, and where they are.
    frame: Option<(Gravity, Clearance)>,
    index: BoxIndex,
    /// The navmesh as the last update left it.
    revision: u64,
    slots: Vec<Slot>,
    /// By slot, each tile that is cut, as it was before, with the box round its surface.
    originals: BTreeMap<u32, (Tile, Extent)>,
    /// Longest waiting first.
    stale: VecDeque<u32>,
}

impl Obstacles {
    /// As [`Default`]. Nothing is kept of the builder or the geometry.
    ///
    /// # Errors
    /// None.
    #[cfg(feature = "build")]
    pub fn new(
        _: crate::build::Builder,
        _: crate::build::Geometry<'_>,
    ) -> Result<Self, crate::build::BuildError> {
        Ok(Self::default())
    }

    /// Adds an obstacle, which the agent will keep its radius from.
    ///
    /// # Errors
    /// If a size is out of range, or it lies past 10¹⁰ m.
    pub fn add(&mut self, shape: &Shape) -> Result<ObstacleId, NavError> {
        self.insert(shape, None)
    }

    /// Adds a door. The floor within the agent's radius of the shape stays, as polygons of its own with
    /// this area type and these flags, so that each [`Filter`](crate::Filter) decides who may pass.
    /// Where two doors overlap, the later one wins.
    ///
    /// # Errors
    /// As [`Self::add`], and if the area type is not below 64.
    pub fn add_door(
        &mut self,
        shape: &Shape,
        area: u8,
        flags: u16,
    ) -> Result<ObstacleId, NavError> {
        NavError::unless(usize::from(area) < AREA_TYPES, "an area type", "below 64")?;
        self.insert(shape, Some((area, flags)))
    }

    fn insert(&mut self, shape: &Shape, door: Option<(u8, u16)>) -> Result<ObstacleId, NavError> {
        shape
            .check()
            .map_err(|cause| NavError::Obstacle { cause })?;
        let entry = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() as u32 - 1
        });
        let serial = self.next_serial;
        self.next_serial += 1;
        self.entries[entry as usize] = Some(Entry {
            serial,
            shape: shape.clone(),
            door,
            placed: None,
        });
        self.added.push(entry);
        Ok(ObstacleId { serial, entry })
    }

    /// Removes an obstacle or a door, and returns whether it was there.
    pub fn remove(&mut self, id: ObstacleId) -> bool {
        let entry = self.entries.get_mut(id.entry as usize);
        let Some(entry) = entry.and_then(|it| it.take_if(|it| it.serial == id.serial)) else {
            return false;
        };
        if let Some((_, extent)) = entry.placed {
            self.index.remove(id.entry, extent);
            self.changes.push(extent);
        }
        self.vacant.push(id.entry);
        true
    }

    /// Brings up to `most_tiles` tiles up to date, and returns how many are still out of date. Call it
    /// each frame, after attaching tiles. A tile that comes out the same is left alone, so paths across
    /// it hold; one with no obstacle left gets its own bytes back.
    ///
    /// # Errors
    /// If a tile cannot be stored once cut. That tile is then as it was, and is not tried again.
    pub fn update(&mut self, mesh: &mut NavMesh, most_tiles: usize) -> Result<usize, NavError> {
        self.notice_tiles(mesh);
        self.place(mesh);
        for window in std::mem::take(&mut self.changes) {
            // What is cut away no longer counts towards a tile's box.
            let cut = self.originals.iter().filter(|(_, it)| it.1.meets(&window));
            let mut slots: Vec<_> = cut.map(|(&slot, _)| slot).collect();
            mesh.surfaces.search(&window, |slot| slots.push(slot));
            slots.sort_unstable_by_key(|&slot| mesh.slot(slot).id);
            slots.into_iter().for_each(|slot| self.mark_stale(slot));
        }
        for _ in 0..most_tiles {
            let Some(slot) = self.stale.pop_front() else {
                break;
            };
            self.slots[slot as usize].is_stale = false;
            self.cut(mesh, slot)?;
        }
        Ok(self.stale.len())
    }

    fn mark_stale(&mut self, slot: u32) {
        if !std::mem::replace(&mut self.slots[slot as usize].is_stale, true) {
            self.stale.push_back(slot);
        }
    }

    /// Forgets the tiles that someone else has detached, and queues those attached under an obstacle.
    fn notice_tiles(&mut self, mesh: &NavMesh) {
        if std::mem::replace(&mut self.revision, mesh.revision) == mesh.revision {
            return;
        }
        self.slots
            .resize(self.slots.len().max(mesh.slots.len()), Slot::default());
        for slot in 0..self.slots.len() as u32 {
            let tile = mesh.slots.get(slot as usize).filter(|it| it.tile.is_some());
            let born = tile.map_or(0, |tile| tile.born);
            if std::mem::replace(&mut self.slots[slot as usize].born, born) != born {
                self.originals.remove(&slot);
                if tile.is_some_and(|tile| !self.index.meeting(&tile.extent).is_empty()) {
                    self.mark_stale(slot);
                }
            }
        }
    }

    /// Places the new entries. That takes a tile, which says which way is up and how large the agent is.
    fn place(&mut self, mesh: &NavMesh) {
        let Some(tile) = mesh.tiles().next() else {
            return;
        };
        let (gravity, agent) = (mesh.gravity(), tile.view().clearance());
        let space = Space::new(gravity);
        if self.frame.replace((gravity, agent)) != Some((gravity, agent)) {
            self.index = BoxIndex::new(space.planet);
            (self.entries.iter_mut().flatten()).for_each(|entry| entry.placed = None);
            self.added = (0..self.entries.len() as u32).collect();
        }
        for number in self.added.drain(..) {
            let entry = self.entries[number as usize].as_mut();
            let Some(entry) = entry.filter(|entry| entry.placed.is_none()) else {
                continue;
            };
            let prism = Prism::new(&entry.shape, gravity);
            let across = prism.most_growth(agent.radius.into());
            let corners = prism.corners(across, [agent.height.into(), slack(agent)]);
            let corners = corners.map(|at| Extent::of([space.to_mesh(at.into()); 2]));
            let extent = corners.into_iter().fold(corners[0], Extent::union);
            let door = entry.door;
            entry.placed = Some((Obstacle { prism, door }, extent));
            self.index.insert(number, extent);
            self.changes.push(extent);
        }
    }

    fn cut(&mut self, mesh: &mut NavMesh, slot: u32) -> Result<(), NavError> {
        let attached = mesh.slots.get(slot as usize);
        let Some((shown, extent)) = attached.and_then(|it| Some((it.tile.as_ref()?, it.extent)))
        else {
            return Ok(());
        };
        let known = self.originals.get(&slot).cloned();
        let (original, extent) = known.unwrap_or_else(|| (shown.clone(), extent));
        let near = self.index.meeting(&extent).into_iter();
        let mut near: Vec<_> = near
            .filter_map(|it| self.entries[it as usize].as_ref())
            .collect();
        near.sort_unstable_by_key(|entry| entry.serial);
        let near: Vec<_> = near
            .iter()
            .filter_map(|it| Some(&it.placed.as_ref()?.0))
            .collect();
        let cut = if near.is_empty() {
            None
        } else {
            carve(&original, &near)?
        };
        let wanted = cut.as_ref().unwrap_or(&original);
        if wanted.bytes() != shown.bytes() {
            // A tile takes the slot of the one that it replaces.
            mesh.attach(wanted.clone())?;
            self.slots[slot as usize].born = mesh.slot(slot).born;
            self.revision = mesh.revision;
        }
        match cut {
            Some(_) => self.originals.insert(slot, (original, extent)),
            None => self.originals.remove(&slot),
        };
        Ok(())
    }
}
