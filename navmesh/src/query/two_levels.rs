//! A search in two levels: over the borders of tiles, and then along that route.

use glam::DVec3;

use super::cones::Terms;
use super::reach::Rules;
use super::route::Route;
use super::{Budget, CLUSTER_STEPS, Filter, LOOKUP_STEPS, Outcome, Path, Scratch};
use crate::coarse::{Estimate, Field, Graph, Leg, TileGraph};
use crate::mesh::Key;
use crate::{Location, NavMesh};

pub(super) enum Status {
    Going,
    Found,
    /// There is no way, or patience has run out.
    Failed,
}

#[derive(Clone, Copy, Debug, Default)]
enum Stage {
    #[default]
    PlacingEnds,
    Searching,
    /// This many legs have been refined.
    Refining(usize),
}

#[derive(Debug, Default)]
pub(crate) struct TwoLevels {
    /// Whether the field serves the next search too, if that has the same goal.
    pub(crate) is_shared: bool,
    field: Field,
    /// The field's goal, and its filter's hash.
    goal: Option<((Key, DVec3), u64)>,
    /// The state of the mesh that the field was last checked against.
    revision: u64,
    stage: Stage,
    legs: Vec<Leg>,
    start_costs: Vec<f32>,
    /// The start's slot, with its stamp when the start was placed.
    start: (u32, u64),
}

impl TwoLevels {
    /// A field that is taken up again can lead another way than a new one, so a plain search never has one.
    pub(super) fn forget_unless_shared(&mut self) {
        self.goal = self.goal.filter(|_| self.is_shared);
    }

    pub(super) fn begin(&mut self) {
        self.stage = Stage::PlacingEnds;
    }

    pub(super) fn is_current(&self, graph: TileGraph<'_>) -> bool {
        matches!(self.stage, Stage::PlacingEnds)
            || (self.field.is_current(&graph) && graph.stamp(self.start.0) == self.start.1)
    }

    /// Works until the budget is spent, or `route` has the portals from `start` to the goal.
    pub(super) fn advance(
        &mut self,
        graph: TileGraph<'_>,
        terms: &Terms,
        start: (Key, DVec3),
        route: &mut Route,
        patience: &mut usize,
        budget: &mut Budget,
    ) -> Status {
        while !budget.is_spent() {
            match self.stage {
                Stage::PlacingEnds => {
                    let slots = [start.0.slot, terms.goal.0.slot];
                    if !slots.iter().any(|&slot| budget.pay_for(graph, slot, true)) {
                        self.place_ends(graph, terms, start, budget);
                    }
                }
                Stage::Searching => match self.field.upcoming() {
                    Some(_) if *patience == 0 => return Status::Failed,
                    Some(slot) if budget.pay_for(graph, slot, false) => {}
                    Some(_) => {
                        self.field.visit(&graph);
                        budget.spend(CLUSTER_STEPS);
                        *patience -= 1;
                    }
                    None if self.field.trace(&mut self.legs).is_none() => return Status::Failed,
                    None => {
                        route.begin_at(start);
                        self.stage = Stage::Refining(0);
                    }
                },
                Stage::Refining(done) => match self.legs.get(done) {
                    Some(leg) if budget.pay_for(graph, leg.cluster, true) => {}
                    Some(&leg) => {
                        route.add_leg(graph, leg, [start, terms.goal]);
                        budget.spend(CLUSTER_STEPS);
                        self.stage = Stage::Refining(done + 1);
                    }
                    None => {
                        route.end_at(terms.goal.1);
                        return Status::Found;
                    }
                },
            }
        }
        Status::Going
    }

    fn place_ends(
        &mut self,
        graph: TileGraph<'_>,
        terms: &Terms,
        start: (Key, DVec3),
        budget: &mut Budget,
    ) {
        let mesh = graph.mesh;
        let goal = Some((terms.goal, graph.filter_hash()));
        if self.goal != goal || (self.revision != mesh.revision && !self.field.is_current(&graph)) {
            self.field.clear();
            let fill = |costs: &mut [f32]| costs_from(graph, terms.goal, costs);
            self.field.add_goal(&graph, terms.goal.0.slot, fill);
        }
        (self.goal, self.revision) = (goal, mesh.revision);
        let (slot, costs) = (start.0.slot, &mut self.start_costs);
        costs.clear();
        costs.resize(graph.points(slot).len(), f32::INFINITY);
        costs_from(graph, start, costs);
        let estimate = Estimate {
            start: start.1,
            level: mesh.space.level_axes(),
            least_rate: terms.least_rate as f32,
            bearings: (graph.landmarks()).map(|it| (it.bearings_of(slot, costs), mesh.revision)),
        };
        budget.spend(LOOKUP_STEPS + self.field.aim(&graph, estimate));
        (self.field).add_start(&graph, slot, |own| own.copy_from_slice(costs));
        self.start = (start.0.slot, graph.stamp(start.0.slot));
        self.stage = Stage::Searching;
    }
}

fn costs_from(graph: TileGraph<'_>, (key, point): (Key, DVec3), costs: &mut [f32]) {
    let local = point - graph.mesh.slot(key.slot).origin;
    graph.flows(key.slot).costs_from(key.polygon, local, costs);
}

/// Working memory for [`NavMesh::first_leg`], apart from that of a search under way.
#[derive(Debug, Default)]
pub(crate) struct FirstLeg {
    costs: Vec<f32>,
    route: Route,
    path: Path,
}

impl NavMesh {
    /// The coarse search cut short after one tile: the way to the place on the start's border from
    /// which `target` looks cheapest. It takes a tenth of the time of a whole search.
    pub(crate) fn first_leg<'s>(
        &self,
        start: Location,
        target: [f64; 3],
        filter: &Filter,
        scratch: &'s mut Scratch,
    ) -> Option<&'s Path> {
        let (start, target) = (self.resolve(start).ok()?, self.space.to_mesh(target));
        let (slot, tables) = (start.0.slot, self.tables(filter));
        let graph = TileGraph::new(self, &tables);
        let is_far =
            self.space.distance(start.1, target) > self.space.width(&self.slot(slot).extent);
        scratch.budget.spend(1);
        let rate = graph
            .rate(start.0)
            .filter(|_| is_far && !tables.has_huge_tile)?;
        if scratch.budget.pay_for(graph, slot, true) && scratch.budget.pay_for(graph, slot, true) {
            return None;
        }
        scratch.budget.spend(5 * LOOKUP_STEPS);

        let FirstLeg { costs, route, path } = &mut scratch.first_leg;
        let points = graph.points(slot);
        costs.clear();
        costs.resize(points.len(), f32::INFINITY);
        costs_from(graph, start, costs);
        let to_go =
            |point: DVec3| rate * ((target - point) * self.space.level_axes()).length() as f32;
        let totals = (0..points.len())
            .filter(|&node| costs[node].is_finite() && graph.table(slot).links[node].is_none())
            .filter(|&node| to_go(points[node]) < to_go(start.1))
            .map(|node| (costs[node] + to_go(points[node]), node));
        let (_, exit) = totals.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let leg = Leg {
            cluster: slot,
            entry: None,
            exit: Some(exit),
        };
        route.begin_at(start);
        route.add_leg(graph, leg, [start; 2]);
        route.end_at(points[exit]);
        let rules = Rules {
            mesh: self,
            filter,
            links: true,
        };
        // A corridor pulls its own string, so the samples serve as they are.
        route.write(rules, &Terms::new(self, filter, start.1, start), path);
        path.outcome = Outcome::Partial;
        Some(path)
    }
}
