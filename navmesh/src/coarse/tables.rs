//! The attached tiles as a coarse graph, for each filter in use.
//!
//! A table is made when a search first needs it, from its tile and that tile's neighbours alone. So
//! which are kept decides how soon an answer comes, and never what it is.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use glam::DVec3;
#[cfg(feature = "threads")]
use rayon::prelude::*;

use super::field::{Estimate, Graph, row_length};
use super::landmarks::Landmarks;
use super::table::{Flows, Table, Way};
use crate::mesh::Key;
use crate::{Filter, NavMesh};

/// Tables are kept for this many filters, those used last.
const MOST_FILTERS: usize = 16;
/// A tile with more portals and ends of links than this could have too many samples to number in 16 bits.
const MOST_PORTALS: usize = 4096;
/// In a navmesh of more tiles than this, flows are kept only where a path has needed them.
const FEW_TILES: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct TableCache(Mutex<Vec<Arc<Tables>>>);

#[derive(Debug)]
pub(crate) struct Tables {
    filter: Filter,
    filter_hash: u64,
    /// The state of the mesh that the rest holds for.
    revision: Option<u64>,
    /// By slot.
    tables: Vec<OnceLock<Table>>,
    stamps: Vec<u64>,
    /// Each tile that a link leads into, with the tile that it leaves.
    arrivals: Vec<[u32; 2]>,
    /// Only [`NavMesh::prepare`] makes them, and any change drops them.
    landmarks: OnceLock<Landmarks>,
    pub(crate) has_huge_tile: bool,
}

impl Tables {
    /// Drops the tables that changes have outdated.
    fn follow(&mut self, mesh: &NavMesh) {
        self.revision = Some(mesh.revision);
        self.landmarks.take();
        let mut stamps: Vec<_> = mesh.slots.iter().map(|tile| tile.changed).collect();
        let mut sizes =
            Vec::from_iter(mesh.slots.iter().map(|it| it.portals.len() + it.hops.len()));
        self.arrivals.clear();
        for (tile, slot) in mesh.slots.iter().zip(0..) {
            for hop in &tile.hops {
                self.arrivals.push([hop.to.slot, slot]);
                sizes[hop.to.slot as usize] += 1;
            }
        }
        (self.arrivals).sort_unstable_by_key(|&[to, from]| (to, mesh.slot(from).id));
        self.arrivals.dedup();
        for &[to, from] in &self.arrivals {
            let stamp = &mut stamps[to as usize];
            *stamp = stamp.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ mesh.slot(from).changed;
        }
        self.has_huge_tile = sizes.iter().any(|&size| size > MOST_PORTALS);
        self.tables.resize_with(stamps.len(), OnceLock::new);
        for ((table, old), new) in self.tables.iter_mut().zip(&self.stamps).zip(&stamps) {
            if old != new {
                table.take();
            }
        }
        self.stamps = stamps;
    }
}

impl NavMesh {
    /// Callers must let go of it before the mesh can change.
    pub(crate) fn tables(&self, filter: &Filter) -> Arc<Tables> {
        let mut kept = (self.table_cache.0.lock()).unwrap_or_else(PoisonError::into_inner);
        if let Some(place) = kept.iter().position(|it| it.filter == *filter) {
            kept[..=place].rotate_right(1);
        } else {
            kept.truncate(MOST_FILTERS - 1);
            let tables = Tables {
                filter: filter.clone(),
                filter_hash: filter.hash(),
                revision: None,
                tables: Vec::new(),
                stamps: Vec::new(),
                arrivals: Vec::new(),
                landmarks: OnceLock::new(),
                has_huge_tile: false,
            };
            kept.insert(0, Arc::new(tables));
        }
        if kept[0].revision != Some(self.revision) {
            let tables = Arc::get_mut(&mut kept[0]).expect("no query outlasts a change");
            tables.follow(self);
        }
        kept[0].clone()
    }

    /// Works out now, for every tile, the costs that searches in two levels use under `filter`.
    /// Otherwise each search works out those that it is the first to need. With the `threads`
    /// feature it runs on the current rayon pool.
    ///
    /// It also measures the costs to a few landmarks, which guide those searches until the navmesh
    /// next changes. They are then quicker, and may find another path within the same bound.
    pub fn prepare(&self, filter: &Filter) {
        let tables = self.tables(filter);
        if tables.has_huge_tile {
            return;
        }
        let graph = TileGraph::new(self, &tables);
        let prepare = |slot: u32| {
            if self.slot(slot).tile.is_some() {
                graph.costs(slot);
            }
        };
        let slots = 0..self.slots.len() as u32;
        #[cfg(feature = "threads")]
        slots.into_par_iter().for_each(prepare);
        #[cfg(not(feature = "threads"))]
        slots.for_each(prepare);
        tables.landmarks.get_or_init(|| Landmarks::new(graph));
    }
}

/// A graph whose clusters are the attached tiles, by slot.
#[derive(Clone, Copy)]
pub(crate) struct TileGraph<'a> {
    pub(crate) mesh: &'a NavMesh,
    tables: &'a Tables,
}

impl<'a> TileGraph<'a> {
    pub(crate) fn new(mesh: &'a NavMesh, tables: &'a Tables) -> Self {
        Self { mesh, tables }
    }

    #[inline]
    pub(crate) fn table(&self, slot: u32) -> &'a Table {
        self.tables.tables[slot as usize].get_or_init(|| {
            let arrivals = &self.tables.arrivals;
            let own = arrivals[arrivals.partition_point(|it| it[0] < slot)..].iter();
            let sources = Vec::from_iter(own.take_while(|it| it[0] == slot).map(|it| it[1]));
            Table::new(self.mesh, &self.tables.filter, slot, &sources)
        })
    }

    /// Whether a tile's flows come with its costs.
    pub(crate) fn keeps_flows(&self) -> bool {
        self.mesh.tile_count() <= FEW_TILES
    }

    #[inline]
    pub(crate) fn landmarks(&self) -> Option<&'a Landmarks> {
        self.tables.landmarks.get()
    }

    pub(crate) fn filter_hash(&self) -> u64 {
        self.tables.filter_hash
    }

    #[inline]
    pub(crate) fn rate(&self, key: Key) -> Option<f32> {
        let entry = self.mesh.entry(key);
        self.tables.filter.cost(entry.area, entry.flags)
    }

    #[inline]
    pub(crate) fn costs(&self, slot: u32) -> &'a [f32] {
        (self.table(slot)).costs((self.mesh, &self.tables.filter, slot), self.keeps_flows())
    }

    #[inline]
    pub(crate) fn flows(&self, slot: u32) -> &'a Flows {
        (self.table(slot)).flows((self.mesh, &self.tables.filter, slot))
    }
}

impl Graph for TileGraph<'_> {
    const HAS_ONE_PASSAGE_A_NODE: bool = true;

    fn cluster_count(&self) -> usize {
        self.tables.stamps.len()
    }

    #[inline]
    fn bound(&self, estimate: &Estimate, (slot, node): (u32, usize)) -> f32 {
        match (&estimate.bearings, self.landmarks()) {
            (Some((start, revision)), Some(landmarks)) if *revision == self.mesh.revision => {
                landmarks.bound(start, slot, node)
            }
            _ => 0.0,
        }
    }

    fn stamp(&self, slot: u32) -> u64 {
        self.tables.stamps[slot as usize]
    }

    #[inline]
    fn points(&self, slot: u32) -> &[DVec3] {
        &self.table(slot).points
    }

    #[inline]
    fn costs_to<'b>(&'b self, slot: u32, node: usize, _: &'b mut Vec<f32>) -> &'b [f32] {
        let length = row_length(self.points(slot).len());
        &self.costs(slot)[node * length..][..length]
    }

    #[inline]
    fn passages_into(
        &self,
        slot: u32,
        mut nodes: &[u32],
        mut found: impl FnMut(usize, (u32, usize), DVec3, f32),
    ) {
        let table = self.table(slot);
        for run in &table.runs {
            let is_own = |node: &&u32| **node < run.first + run.count;
            if nodes.first().is_none_or(|node| !is_own(&node)) {
                continue;
            }
            let own;
            (own, nodes) = nodes.split_at(nodes.iter().take_while(is_own).count());
            if run.way == Way::Takeoffs {
                continue;
            }
            let (far, is_seam) = (self.table(run.slot), run.way == Way::Seam);
            let way = if is_seam { Way::Seam } else { Way::Takeoffs };
            let twin = far.runs.iter().find(|it| it.slot == slot && it.way == way);
            let far_first = twin.expect("runs are made in pairs").first;
            for &node in own {
                let (node, far_node) = (node as usize, (node - run.first + far_first) as usize);
                let (point, cost) = if is_seam {
                    (table.points[node], 0.0)
                } else {
                    (
                        far.points[far_node],
                        table.links[node].map_or(0.0, |it| it.cost),
                    )
                };
                found(node, (run.slot, far_node), point, cost);
            }
        }
    }
}
