//! The search over the coarse graph.

use glam::{DVec3, IVec3};
use rustc_hash::FxHashSet;

use super::{Budget, CLUSTER_STEPS, LOOKUP_STEPS, Scratch};
use crate::coarse::{CoarseGraph, Estimate, Field, Graph, Leg, RegionGraph};
use crate::{Filter, NavError, NavMesh, TileId};

/// What it counts as to find the region under a point.
const STANDING_STEPS: usize = 8 * LOOKUP_STEPS;

/// A way through tiles.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CoarseRoute {
    tiles: Vec<TileId>,
    points: Vec<[f64; 3]>,
    /// For each point, the tile that it is on, and the tile that must be there to get to it: the
    /// same, unless it is the end of a link that another stores.
    pub(crate) needs: Vec<[TileId; 2]>,
    length: f64,
    cost: f64,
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

    /// The start, where it leaves each tile or area, the ends of links, and the end.
    /// [`Corridor::set_route`](crate::Corridor::set_route) follows them as their tiles come.
    pub fn points(&self) -> &[[f64; 3]] {
        &self.points
    }

    /// Metres along those points. It leaves out detours inside tiles.
    pub fn length(&self) -> f64 {
        self.length
    }

    /// An estimate of what the path will cost. It counts area costs, and detours in all but the
    /// first and last tiles.
    pub fn cost(&self) -> f64 {
        self.cost
    }
}

/// What a route is asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Trip {
    pub(crate) start: [f64; 3],
    pub(crate) end: [f64; 3],
    pub(crate) reach: f64,
}

#[derive(Debug, Default)]
pub(crate) struct Planner {
    /// Whether the field serves the next search too, if that has the same end.
    pub(crate) is_shared: bool,
    field: Field,
    /// The field's end, the reach, and its filter's hash.
    goal: Option<([f64; 3], f64, u64)>,
    /// The state of the graph that the field was last checked against.
    revision: u64,
    trip: Trip,
    /// Whether the field has been turned towards the trip's start.
    is_aimed: bool,
    /// How often a change has sent this trip's search back to its beginning.
    restarts: u16,
    /// The regions that the start may be on, and the end.
    ends: [Vec<u32>; 2],
    vertices: Vec<IVec3>,
    legs: Vec<Leg>,
    listed: FxHashSet<TileId>,
    pub(crate) route: CoarseRoute,
}

impl CoarseGraph {
    /// [`Self::route_with`] the default filter.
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
        self.route_with(start, end, reach, &Filter::default(), loaded, scratch)
    }

    /// A cheap route between two points; `None` if there is no way that `filter` allows, or if an
    /// end is over `reach` metres from the navmesh.
    ///
    /// `loaded` may be empty. It matters only to summaries stored by release 0.1.0, which know no
    /// costs or flags, and only a box round each part of a tile: it settles which part an end is on.
    ///
    /// # Errors
    /// If an end is not finite, or `reach` is not 0 or more.
    pub fn route_with<'s>(
        &self,
        start: [f64; 3],
        end: [f64; 3],
        reach: f64,
        filter: &Filter,
        loaded: &NavMesh,
        scratch: &'s mut Scratch,
    ) -> Result<Option<&'s CoarseRoute>, NavError> {
        NavError::unless_point(start, "the start")?;
        NavError::unless_point(end, "the end")?;
        NavError::unless_radius(reach)?;
        let (planner, mut endless) = (&mut scratch.planner, Budget::default());
        endless.set(usize::MAX);
        planner.begin(Trip { start, end, reach });
        let graph = RegionGraph {
            graph: self,
            filter,
        };
        let is_found = planner.advance(graph, loaded, &mut endless) == Some(true);
        Ok(is_found.then_some(&planner.route))
    }
}

impl Planner {
    pub(crate) fn begin(&mut self, trip: Trip) {
        (self.trip, self.is_aimed, self.restarts) = (trip, false, 0);
        self.goal = self.goal.filter(|_| self.is_shared);
    }

    /// Works until the budget is spent. Once it is known, tells whether there is a route.
    pub(crate) fn advance(
        &mut self,
        graph: RegionGraph<'_>,
        loaded: &NavMesh,
        budget: &mut Budget,
    ) -> Option<bool> {
        if std::mem::replace(&mut self.revision, graph.graph.revision) != self.revision {
            let was_under_way = std::mem::take(&mut self.is_aimed);
            // An end that stood nowhere has no labels to outdate.
            let holds = !self.ends[1].is_empty() && self.field.is_current(&graph);
            self.goal = self.goal.filter(|_| holds);
            self.restarts = self
                .restarts
                .saturating_add((was_under_way && !holds).into());
        }
        if !std::mem::replace(&mut self.is_aimed, true) {
            self.place_ends(graph, loaded, budget);
        }
        while !self.ends[0].is_empty() && self.field.upcoming().is_some() {
            if budget.is_spent() {
                return None;
            }
            self.field.visit(&graph);
            budget.spend(2 * CLUSTER_STEPS);
        }
        let cost = self.field.trace(&mut self.legs);
        budget.spend(self.legs.len());
        Some(cost.map(|cost| self.write_route(graph, cost)).is_some())
    }

    fn place_ends(&mut self, graph: RegionGraph<'_>, loaded: &NavMesh, budget: &mut Budget) {
        let (Trip { start, end, reach }, space) = (self.trip, &graph.graph.space);
        let [from, to] = [start, end].map(|point| space.to_mesh(point));
        let fill = |region, point, costs: &mut [f32]| {
            for (cost, &node) in costs.iter_mut().zip(graph.points(region)) {
                *cost = graph.straight_cost(region, point, node);
            }
        };
        let goal = Some((end, reach, graph.filter.hash()));
        if std::mem::replace(&mut self.goal, goal) != goal {
            graph.find_regions((end, reach), loaded, &mut self.vertices, &mut self.ends[1]);
            self.field.clear();
            for &region in &self.ends[1] {
                (self.field).add_goal(&graph, region, |costs| fill(region, to, costs));
            }
            budget.spend(STANDING_STEPS);
        }
        let estimate = Estimate {
            start: from,
            level: space.level_axes(),
            // A greedier search is shorter, so edits cannot keep a sliced one from ever ending.
            least_rate: graph.least_rate() * (1.0 + 0.25 * f32::from(self.restarts)),
            bearings: None,
        };
        budget.spend(STANDING_STEPS + self.field.aim(&graph, estimate));
        graph.find_regions(
            (start, reach),
            loaded,
            &mut self.vertices,
            &mut self.ends[0],
        );
        for &region in &self.ends[0] {
            (self.field).add_start(&graph, region, |costs| fill(region, from, costs));
            if self.ends[1].contains(&region) {
                (self.field).add_direct_way(graph.straight_cost(region, from, to));
            }
        }
    }

    fn write_route(&mut self, graph: RegionGraph<'_>, cost: f32) {
        if self.legs.is_empty() {
            let shared = self.ends[0].iter().find(|it| self.ends[1].contains(it));
            self.legs.extend(shared.map(|&cluster| Leg {
                cluster,
                entry: None,
                exit: None,
            }));
        }
        let (route, space) = (&mut self.route, &graph.graph.space);
        route.points.clear();
        route.needs.clear();
        let mut left = None;
        for leg in &self.legs {
            let (tile, points) = (graph.tile_of(leg.cluster), graph.points(leg.cluster));
            let mut add = |point, owner| {
                route.points.push(point);
                route.needs.push([tile, owner]);
            };
            match left.zip(leg.entry) {
                None => add(self.trip.start, tile),
                Some((from, entry)) => {
                    if let Some(owner) = graph.link_between(from, [leg.cluster, entry as u32]) {
                        add(space.to_world(points[entry]), owner);
                    }
                }
            }
            add(
                leg.exit
                    .map_or(self.trip.end, |exit| space.to_world(points[exit])),
                tile,
            );
            left = leg.exit.map(|exit| [leg.cluster, exit as u32]);
        }
        self.listed.clear();
        route.tiles.clear();
        let needed = route.needs.iter().flat_map(|&[tile, owner]| [owner, tile]);
        route
            .tiles
            .extend(needed.filter(|&id| self.listed.insert(id)));
        let radius = space.to_mesh(self.trip.start).length();
        let metres = |pair: &[[f64; 3]]| -> f64 {
            let [from, to]: [DVec3; 2] = [pair[0], pair[1]].map(|it| space.to_mesh(it));
            space.distance_at(radius, from, to)
        };
        (route.length, route.cost) = (route.points.windows(2).map(metres).sum(), cost.into());
    }
}
