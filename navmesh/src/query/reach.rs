//! Whether there is a way at all: from island labels where they settle it, or else by a flood.

use glam::DVec3;
use rustc_hash::FxHashSet;

use super::{Filter, Queue, Scratch};
use crate::mesh::Key;
use crate::{Location, NavError, NavMesh};

/// What a query may walk on.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub(crate) mesh: &'a NavMesh,
    pub(crate) filter: &'a Filter,
    pub(crate) links: bool,
}

/// Visits each polygon that can be reached once, the nearest to a point first.
#[derive(Debug, Default)]
pub(crate) struct Flood {
    pub(crate) seen: FxHashSet<Key>,
    pub(crate) polygons: Vec<Key>,
    /// For each of `polygons`, the place of the one that it was entered from.
    parents: Vec<u32>,
    /// The place of the polygon being visited.
    pub(crate) current: u32,
    queue: Queue,
    pub(crate) islands: FxHashSet<u32>,
    pending_islands: Vec<u32>,
}

impl Flood {
    /// Fills `islands` with those that links lead to, until `goal`'s is among them.
    pub(crate) fn islands_lead_to(
        &mut self,
        rules: Rules<'_>,
        start: Key,
        goal: Option<Key>,
    ) -> bool {
        let islands = rules.mesh.islands();
        let goal = goal.map(|goal| islands.of(rules.mesh, goal));
        self.islands.clear();
        self.pending_islands.clear();
        self.pending_islands.push(islands.of(rules.mesh, start));
        while let Some(island) = self.pending_islands.pop() {
            if Some(island) == goal {
                return true;
            }
            if self.islands.insert(island) && rules.links {
                let open = (islands.ferries_from(island))
                    .filter(|ferry| rules.filter.cost(ferry.area, ferry.flags).is_some());
                self.pending_islands.extend(open.map(|ferry| ferry.to));
            }
        }
        false
    }

    pub(crate) fn begin(&mut self, start: Key) {
        self.seen.clear();
        self.polygons.clear();
        self.parents.clear();
        self.current = u32::MAX;
        self.queue.clear();
        self.add(start, 0.0);
    }

    pub(crate) fn add(&mut self, key: Key, gap: f64) {
        if self.seen.insert(key) {
            self.queue.push(gap, self.polygons.len() as u32);
            self.polygons.push(key);
            self.parents.push(self.current);
        }
    }

    pub(crate) fn next(&mut self) -> Option<Key> {
        self.current = self.queue.pop()?;
        Some(self.polygons[self.current as usize])
    }

    /// Goes on through each allowed portal of `key` to which `gap` gives a rank.
    pub(crate) fn spill(
        &mut self,
        mesh: &NavMesh,
        filter: &Filter,
        key: Key,
        gap: impl Fn([DVec3; 2]) -> Option<f64>,
    ) {
        for exit in mesh.exits(key) {
            if let Some(gap) = gap(mesh.slot(key.slot).gate(exit))
                && filter.allows(mesh.entry(exit.to))
            {
                self.add(exit.to, gap);
            }
        }
    }

    /// The polygons from the one at `place` back to the start.
    pub(crate) fn trail(&self, place: u32) -> impl Iterator<Item = Key> {
        std::iter::successors(Some(place), |&place| {
            self.parents.get(place as usize).copied()
        })
        .filter_map(|place| self.polygons.get(place as usize).copied())
    }

    /// Takes one step. Once it is known, tells whether the goal can be reached.
    pub(crate) fn advance(&mut self, rules: Rules<'_>, goal: (Key, DVec3)) -> Option<bool> {
        let Some(key) = self.next() else {
            return Some(false);
        };
        let tile = rules.mesh.slot(key.slot);
        let walks =
            (tile.exits(key.polygon).iter()).map(|exit| (exit.to, tile.place(exit.ends[0])));
        let hops = (tile.hops[tile.hops_from(key.polygon)].iter())
            .filter(|hop| rules.links && rules.filter.cost(hop.link.area, hop.link.flags).is_some())
            .map(|hop| (hop.to, hop.ends[1]));
        for (to, point) in walks.chain(hops) {
            if rules.filter.allows(rules.mesh.entry(to)) {
                self.add(to, point.distance_squared(goal.1));
            }
        }
        self.seen.contains(&goal.0).then_some(true)
    }
}

impl Rules<'_> {
    /// Whether island labels tell all: they know nothing of polygons that the filter shuts.
    pub(crate) fn labels_suffice(&self) -> bool {
        self.filter.allows_all(self.mesh.islands().polygon_kinds)
    }
}

impl NavMesh {
    /// Whether there is a way from `start` to `end`, links included.
    ///
    /// Island labels answer at once. Only when they say yes, and the filter shuts some polygons,
    /// does it walk the mesh to be sure.
    ///
    /// # Errors
    /// If an end is stale.
    pub fn is_reachable(
        &self,
        start: Location,
        end: Location,
        filter: &Filter,
        scratch: &mut Scratch,
    ) -> Result<bool, NavError> {
        let (start, end) = (self.resolve(start)?.0, self.resolve(end)?);
        let rules = Rules {
            mesh: self,
            filter,
            links: true,
        };
        let flood = &mut scratch.flood;
        let labels_agree = flood.islands_lead_to(rules, start, Some(end.0));
        if !labels_agree || rules.labels_suffice() {
            return Ok(labels_agree);
        }
        flood.begin(start);
        loop {
            if let Some(answer) = flood.advance(rules, end) {
                return Ok(answer);
            }
        }
    }
}
