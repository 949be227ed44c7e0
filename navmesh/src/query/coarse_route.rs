//! The search over the coarse graph.

use glam::DVec3;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Scratch;
use super::reach::Queue;
use crate::coarse::CoarseGraph;
use crate::space::{Extent, between};
use crate::{Filter, NavError, NavMesh, TileId};

/// Stands for "none" among passages and visits.
const NONE: u32 = u32::MAX;

/// A way through tiles.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CoarseRoute {
    tiles: Vec<TileId>,
    points: Vec<[f64; 3]>,
    length: f64,
}

impl CoarseRoute {
    /// The tiles that it passes through, each once, in order. With these attached, there is a path.
    pub fn tiles(&self) -> &[TileId] {
        &self.tiles
    }

    /// Those of its tiles that `mesh` lacks, the first needed first.
    pub fn missing(&self, mesh: &NavMesh) -> impl Iterator<Item = TileId> {
        self.tiles
            .iter()
            .copied()
            .filter(|&id| mesh.tile(id).is_none())
    }

    /// The start, where it crosses each border, the ends of links, and the end. The last that is
    /// on a loaded tile makes a good target until more have come.
    pub fn points(&self) -> &[[f64; 3]] {
        &self.points
    }

    /// Metres along those points. It leaves out detours inside tiles.
    pub fn length(&self) -> f64 {
        self.length
    }
}

#[derive(Clone, Copy, Debug)]
struct Visit {
    /// [`NONE`] at the goal.
    part: u32,
    passage: u32,
    parent: u32,
    point: DVec3,
    length: f64,
}

#[derive(Debug, Default)]
pub(super) struct Planner {
    visits: Vec<Visit>,
    open: Queue,
    /// The lowest estimate so far by way of each passage; minus infinity once it has been taken.
    estimates: FxHashMap<u32, f64>,
    /// The parts that the start may be on, and the end.
    ends: [Vec<u32>; 2],
    listed: FxHashSet<TileId>,
    route: CoarseRoute,
}

impl CoarseGraph {
    /// A route between two points that are within `reach` metres of the navmesh; `None` if there is
    /// no way.
    ///
    /// `loaded` settles which part of its tile an end stands on. Where it lacks that tile, any part
    /// whose box is within reach will do, so a route may turn out not to exist: ask again once its
    /// tiles are attached. An empty navmesh is fine.
    ///
    /// # Errors
    /// If an end is not finite, or `reach` is not 0 or more.
    pub fn route<'s>(
        &self,
        start: [f64; 3],
        end: [f64; 3],
        reach: f64,
        loaded: &NavMesh,
        scratch: &'s mut Scratch,
    ) -> Result<Option<&'s CoarseRoute>, NavError> {
        NavError::unless_point(start, "the start")?;
        NavError::unless_point(end, "the end")?;
        NavError::unless_radius(reach)?;
        let planner = &mut scratch.planner;
        for (point, parts) in [start, end].into_iter().zip(&mut planner.ends) {
            self.find_parts(point, reach.min(1e12), loaded, parts);
        }
        let last = planner.search(self, [start, end].map(|point| self.space.to_mesh(point)));
        Ok(last.map(|last| planner.write_route(self, last)))
    }

    fn tile_of(&self, part: u32) -> TileId {
        self.summaries[self.parts[part as usize].0 as usize].id()
    }

    fn find_parts(&self, point: [f64; 3], reach: f64, loaded: &NavMesh, parts: &mut Vec<u32>) {
        let center = self.space.to_mesh(point);
        let standing = loaded.nearest(point, reach, &Filter::default());
        // A tile that is not loaded matters only if it might come nearer than those that are.
        let gap = standing.map_or(reach, |at| {
            DVec3::from(at.point).distance(point.into()) - 1e-3
        });
        let standing = standing.map(|at| {
            (
                loaded.slot(at.polygon.key.slot).id,
                loaded.entry(at.polygon.key).part,
            )
        });
        parts.clear();
        self.index
            .search(&Extent::of([center; 2]).grown(reach + 1e-3), |part| {
                let ((tile, extent), id) = (self.parts[part as usize], self.tile_of(part));
                if standing == Some((id, part - self.first_parts[tile as usize]))
                    || (loaded.tile(id).is_none() && extent.distance_squared(center).sqrt() <= gap)
                {
                    parts.push(part);
                }
            });
        parts.sort_unstable();
    }
}

impl Planner {
    /// Gives the visit that reaches the goal.
    fn search(&mut self, graph: &CoarseGraph, [start, goal]: [DVec3; 2]) -> Option<u32> {
        let distance = |from, to| graph.space.distance_at(start.length(), from, to);
        self.visits.clear();
        self.open.clear();
        self.estimates.clear();
        self.ends[1].first()?;
        for &part in &self.ends[0] {
            self.open.push(0.0, self.visits.len() as u32);
            self.visits.push(Visit {
                part,
                passage: NONE,
                parent: NONE,
                point: start,
                length: 0.0,
            });
        }
        loop {
            let parent = self.open.pop()?;
            let here = self.visits[parent as usize];
            if here.part == NONE {
                return Some(parent);
            }
            let taken = f64::NEG_INFINITY;
            if here.passage != NONE && self.estimates.insert(here.passage, taken) == Some(taken) {
                continue;
            }
            let mut offer = |part, passage, point, metres: f64| {
                let length = here.length + metres;
                // Slight haste keeps a long route from filling a wide ellipse.
                let estimate = length + 1.02 * distance(point, goal);
                let best = self.estimates.entry(passage).or_insert(f64::INFINITY);
                if estimate < *best {
                    *best = estimate;
                    self.open.push(estimate, self.visits.len() as u32);
                    self.visits.push(Visit {
                        part,
                        passage,
                        parent,
                        point,
                        length,
                    });
                }
            };
            if self.ends[1].binary_search(&here.part).is_ok() {
                offer(NONE, NONE, goal, distance(here.point, goal));
            }
            let first = graph
                .passages
                .partition_point(|passage| passage.from < here.part);
            let ways = graph.passages[first..]
                .iter()
                .take_while(|way| way.from == here.part);
            for (way, number) in ways.zip(first as u32..) {
                let [from, to] = way.ends;
                if way.link_owner.is_some() {
                    offer(
                        way.to,
                        number,
                        to,
                        distance(here.point, from) + from.distance(to),
                    );
                } else {
                    let along = graph.space.crossing(way.ends, here.point, goal);
                    let point = between(way.ends, along.clamp(0.0, 1.0));
                    offer(way.to, number, point, distance(here.point, point));
                }
            }
        }
    }

    fn write_route(&mut self, graph: &CoarseGraph, mut index: u32) -> &CoarseRoute {
        let route = &mut self.route;
        route.tiles.clear();
        route.points.clear();
        route.length = self.visits[index as usize].length;
        while let Some(visit) = self.visits.get(index as usize) {
            route.points.push(graph.space.to_world(visit.point));
            let link = graph
                .passages
                .get(visit.passage as usize)
                .filter(|way| way.link_owner.is_some());
            route
                .points
                .extend(link.map(|link| graph.space.to_world(link.ends[0])));
            route
                .tiles
                .extend((visit.part != NONE).then(|| graph.tile_of(visit.part)));
            // A link is there only while the tile that stores it is, though neither end be on it.
            route.tiles.extend(
                link.and_then(|link| Some(graph.summaries[link.link_owner? as usize].id())),
            );
            index = visit.parent;
        }
        route.points.reverse();
        route.tiles.reverse();
        self.listed.clear();
        route.tiles.retain(|&id| self.listed.insert(id));
        route
    }
}
