//! A graph of the regions of tiles, which plans through tiles that are not loaded.

use std::ops::Range;
use std::sync::Arc;

use glam::DVec3;
use openacre_sections::Form;
use rustc_hash::FxHashMap;

use super::field::{Graph, row_length};
use super::summarise::hash_of;
use super::summary::TileSummary;
use crate::mesh::box_index::BoxIndex;
use crate::mesh::{Kinds, next_revision};
use crate::space::{Extent, Space};
use crate::tile::AREA_TYPES;
use crate::{Filter, Gravity, NavError, NavMesh, StoredError, TileId, shelf};

const FORM: Form = Form {
    name: "coarse navigation graph",
    tag: *b"NAVG",
    version: 1,
};

/// A way into a region's node.
#[derive(Clone, Debug)]
pub(super) struct Passage {
    pub(super) node: u32,
    /// The region and the node that it comes from.
    pub(super) from: [u32; 2],
    /// Metres walked in that region, and then in this one.
    pub(super) walks: [f32; 2],
    pub(super) link: Option<Box<LinkPassage>>,
}

#[derive(Clone, Debug)]
pub(super) struct LinkPassage {
    /// The tile that stores it, and its number there.
    pub(super) name: (TileId, u32),
    pub(super) length: f32,
    /// Area type and flags. A summary of version 1 does not say.
    pub(super) kind: Option<(u8, u16)>,
    /// Where an end lies on the line between regions, a filter must allow them all.
    pub(super) grounds: Kinds,
}

/// A connected part of a tile, of one kind. A vacant one is the default.
#[derive(Debug, Default)]
pub(super) struct Region {
    pub(super) tile: TileId,
    /// Its number in that tile.
    pub(super) number: u32,
    /// Area type and flags. A summary of version 1 does not say, and has no ground or detours either.
    pub(super) kind: Option<(u8, u16)>,
    pub(super) extent: Extent,
    pub(super) origin: DVec3,
    pub(super) climb: f64,
    pub(super) ground: (Arc<[u8]>, Range<usize>),
    /// The summary's nodes, then the ends of links.
    pub(super) points: Vec<DVec3>,
    /// Nodes that were the ends of links, and can serve for others.
    pub(super) spare_nodes: Vec<u32>,
    /// A square table between the first `measured` nodes.
    pub(super) detours: Box<[u8]>,
    pub(super) measured: usize,
    pub(super) detour_unit: f32,
    pub(super) passages: Vec<Passage>,
    pub(super) changed: u64,
}

/// What the graph has made of one summary.
#[derive(Debug, Default)]
pub(super) struct Joined {
    pub(super) regions: Vec<u32>,
    /// For each link, the regions and nodes that its ends have landed on.
    pub(super) landings: Vec<Vec<[u32; 2]>>,
    /// Its number in `link_ends`, and a box round all that its links could land on.
    pub(super) link_reach: Option<(u32, Extent)>,
    /// The state of the attached tile that it was last held against.
    seen: u64,
}

/// Says whether there is a way between two places, what it costs, and which tiles it needs, without
/// those tiles. It serves any [`Filter`], and takes changes one tile at a time.
#[derive(Debug)]
pub struct CoarseGraph {
    gravity: Gravity,
    pub(crate) space: Space,
    /// In the order of their ids.
    summaries: Vec<TileSummary>,
    pub(super) tiles: FxHashMap<TileId, Joined>,
    pub(super) regions: Vec<Region>,
    pub(super) vacant: Vec<u32>,
    pub(super) index: BoxIndex,
    pub(super) link_ends: BoxIndex,
    /// The tile that each number in `link_ends` stands for.
    pub(super) link_owners: Vec<TileId>,
    pub(super) vacant_owners: Vec<u32>,
    /// How many regions and links have each area type.
    pub(super) area_counts: [u32; AREA_TYPES],
    pub(crate) revision: u64,
    /// The state of the navmesh that it was last refreshed from.
    refreshed: u64,
}

impl CoarseGraph {
    /// Joins any set of summaries, in any order. Of two with one id, the later counts.
    ///
    /// # Errors
    /// If they differ in gravity.
    pub fn new(summaries: impl IntoIterator<Item = TileSummary>) -> Result<Self, NavError> {
        let mut summaries: Vec<_> = summaries.into_iter().collect();
        summaries.reverse();
        summaries.sort_by_key(TileSummary::id);
        summaries.dedup_by_key(|summary| summary.id());
        let gravity = summaries.first().map(|first| first.head.gravity());
        let mut graph = Self::with_gravity(gravity.unwrap_or_default());
        for summary in summaries {
            graph.check_gravity(&summary)?;
            graph.join(&summary);
            graph.summaries.push(summary);
        }
        for id in Vec::from_iter(graph.summaries.iter().map(TileSummary::id)) {
            graph.land_links_of(id, None);
        }
        Ok(graph)
    }

    fn with_gravity(gravity: Gravity) -> Self {
        let space = Space::new(gravity);
        Self {
            gravity,
            space,
            summaries: Vec::new(),
            tiles: FxHashMap::default(),
            regions: Vec::new(),
            vacant: Vec::new(),
            index: BoxIndex::new(space.planet),
            link_ends: BoxIndex::new(space.planet),
            link_owners: Vec::new(),
            vacant_owners: Vec::new(),
            area_counts: [0; AREA_TYPES],
            revision: next_revision(),
            refreshed: 0,
        }
    }

    fn check_gravity(&self, summary: &TileSummary) -> Result<(), NavError> {
        let (tile, found, expected) = (summary.id(), summary.head.gravity(), self.gravity);
        if found == expected {
            return Ok(());
        }
        Err(NavError::Gravity {
            tile,
            found,
            expected,
        })
    }

    /// Adds a summary, in place of any with the same id. Only that tile and its neighbours are joined again.
    ///
    /// # Errors
    /// If its gravity is not that of the others.
    pub fn insert(&mut self, summary: TileSummary) -> Result<(), NavError> {
        if self.summaries.is_empty() {
            *self = Self::with_gravity(summary.head.gravity());
        }
        self.check_gravity(&summary)?;
        (self.revision, self.refreshed) = (next_revision(), 0);
        let id = summary.id();
        let before = self.unjoin(id);
        let after = self.join(&summary);
        match self.place_of(id) {
            Ok(place) => self.summaries[place] = summary,
            Err(place) => self.summaries.insert(place, summary),
        }
        self.land_links_of(id, None);
        self.land_links_near(before.into_iter().chain(after).reduce(Extent::union));
        Ok(())
    }

    /// Forgets a tile that the world no longer has, and returns its summary if it was there.
    pub fn remove(&mut self, id: TileId) -> Option<TileSummary> {
        let place = self.place_of(id).ok()?;
        (self.revision, self.refreshed) = (next_revision(), 0);
        let extent = self.unjoin(id);
        let summary = self.summaries.remove(place);
        self.land_links_near(extent);
        Some(summary)
    }

    /// Sums up again each attached tile that is not what the graph has, as after a dig, an obstacle
    /// or a [mark](NavMesh::mark), and tells how many there were. Tiles that are not attached stay
    /// as they were last seen. If `mesh` has not changed, it costs nothing.
    ///
    /// # Errors
    /// If the navmesh's gravity is not the graph's.
    pub fn refresh(&mut self, mesh: &NavMesh) -> Result<usize, NavError> {
        if self.refreshed == mesh.revision {
            return Ok(0);
        }
        let mut count = 0;
        for slot in mesh.slots_in_order() {
            let tile = mesh.slot(slot);
            if self
                .tiles
                .get(&tile.id)
                .is_some_and(|it| it.seen == tile.changed)
            {
                continue;
            }
            if self.summary(tile.id).and_then(|it| it.hash) != Some(hash_of(tile)) {
                self.insert(TileSummary::of_slot(mesh, slot))?;
                count += 1;
            }
            self.tiles
                .entry(tile.id)
                .and_modify(|it| it.seen = tile.changed);
        }
        self.refreshed = mesh.revision;
        Ok(count)
    }

    fn place_of(&self, id: TileId) -> Result<usize, usize> {
        self.summaries.binary_search_by_key(&id, TileSummary::id)
    }

    /// The summary of one tile.
    pub fn summary(&self, id: TileId) -> Option<&TileSummary> {
        Some(&self.summaries[self.place_of(id).ok()?])
    }

    /// The summaries, in the order of their ids.
    pub fn summaries(&self) -> &[TileSummary] {
        &self.summaries
    }

    /// The stored form.
    ///
    /// # Errors
    /// If it would pass 4 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>, StoredError> {
        Self::bytes_of_summaries(&self.summaries)
    }

    /// The stored form of the graph of these summaries, without the work of joining them.
    ///
    /// # Errors
    /// If it would pass 4 GiB.
    pub fn bytes_of_summaries<'a>(
        summaries: impl IntoIterator<Item = &'a TileSummary>,
    ) -> Result<Vec<u8>, StoredError> {
        let stored = summaries
            .into_iter()
            .map(|summary| Ok((summary.id(), summary.to_bytes()?)));
        let by_id = stored.collect::<Result<std::collections::BTreeMap<_, _>, StoredError>>()?;
        shelf::write(&FORM, by_id.values())
    }

    /// Reads the stored form, which must start at an address that is a multiple of 4.
    ///
    /// # Errors
    /// If the bytes are damaged, misaligned, or from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, NavError> {
        Self::new(Self::summaries_of_bytes(bytes)?)
    }

    pub(super) fn summaries_of_bytes(bytes: &[u8]) -> Result<Vec<TileSummary>, StoredError> {
        let spans = shelf::open(&FORM, bytes)?.into_iter();
        spans
            .map(|span| TileSummary::from_bytes(&bytes[span]))
            .collect()
    }
}

/// The graph under one filter. Its clusters are the regions.
#[derive(Clone, Copy)]
pub(crate) struct RegionGraph<'a> {
    pub(crate) graph: &'a CoarseGraph,
    pub(crate) filter: &'a Filter,
}

impl RegionGraph<'_> {
    #[inline]
    pub(super) fn region(&self, region: u32) -> &Region {
        &self.graph.regions[region as usize]
    }

    /// Infinite if the filter shuts it.
    #[inline]
    fn price(&self, kind: Option<(u8, u16)>) -> f32 {
        kind.map_or(1.0, |(area, flags)| {
            self.filter.cost(area, flags).unwrap_or(f32::INFINITY)
        })
    }

    #[inline]
    pub(crate) fn rate(&self, region: u32) -> f32 {
        self.price(self.region(region).kind)
    }

    pub(crate) fn least_rate(&self) -> f32 {
        let used = (0..AREA_TYPES).filter(|&area| self.graph.area_counts[area] > 0);
        (self.filter)
            .least_cost_of(used.fold(0, |areas, area| areas | 1 << area))
            .0
    }

    pub(crate) fn tile_of(&self, region: u32) -> TileId {
        self.region(region).tile
    }

    /// The cost of the straight line between two points of a region.
    #[inline]
    pub(crate) fn straight_cost(&self, region: u32, from: DVec3, to: DVec3) -> f32 {
        self.rate(region)
            * ((to - from) * self.graph.space.level_axes())
                .as_vec3()
                .length()
    }

    /// The tile that stores the link between two nodes, if it is a link that joins them.
    pub(crate) fn link_between(&self, from: [u32; 2], [region, node]: [u32; 2]) -> Option<TileId> {
        let mut passages = self.region(region).passages.iter();
        let passage = passages.find(|it| it.node == node && it.from == from)?;
        Some(passage.link.as_ref()?.name.0)
    }
}

impl Graph for RegionGraph<'_> {
    const HAS_ONE_PASSAGE_A_NODE: bool = false;

    fn cluster_count(&self) -> usize {
        self.graph.regions.len()
    }

    fn stamp(&self, region: u32) -> u64 {
        self.region(region).changed
    }

    #[inline]
    fn points(&self, region: u32) -> &[DVec3] {
        &self.region(region).points
    }

    fn costs_to<'b>(&'b self, region: u32, node: usize, buffer: &'b mut Vec<f32>) -> &'b [f32] {
        let (own, rate) = (self.region(region), self.rate(region));
        let (level, to) = (self.graph.space.level_axes(), own.points[node]);
        buffer.clear();
        let squared = |&from: &DVec3| ((to - from) * level).length_squared() as f32;
        buffer.extend(own.points.iter().map(squared));
        buffer
            .iter_mut()
            .for_each(|cost| *cost = rate * cost.sqrt());
        if node < own.measured {
            let row = &own.detours[node * own.measured..][..own.measured];
            for (cost, &root) in buffer.iter_mut().zip(row) {
                *cost += rate * own.detour_unit * f32::from(root) * f32::from(root);
            }
        }
        buffer.resize(row_length(own.points.len()), f32::INFINITY);
        buffer
    }

    #[inline]
    fn passages_into(
        &self,
        region: u32,
        nodes: &[u32],
        mut found: impl FnMut(usize, (u32, usize), DVec3, f32),
    ) {
        let (own, rate) = (self.region(region), self.rate(region));
        let is_wanted = |it: &&Passage| nodes.binary_search(&it.node).is_ok();
        for passage in own.passages.iter().filter(is_wanted) {
            let [from, node] = passage.from;
            let mut cost = self.rate(from) * passage.walks[0] + rate * passage.walks[1];
            let mut point = own.points[passage.node as usize];
            if let Some(link) = &passage.link {
                if !self.filter.allows_all(link.grounds) {
                    continue;
                }
                cost += self.price(link.kind) * link.length;
                point = self.region(from).points[node as usize];
            }
            // Where a rate is infinite, this is that or not a number.
            if cost < f32::INFINITY {
                found(passage.node as usize, (from, node as usize), point, cost);
            }
        }
    }
}
