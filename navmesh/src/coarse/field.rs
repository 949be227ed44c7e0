//! The coarse search: a flow field of costs to one goal, over clusters of nodes.
//!
//! It is A* run from the goal back to the start, so a later start can take it up where it stopped
//! (Silver, "Cooperative Pathfinding", 2005). The queue holds clusters, not nodes: one visit relaxes
//! whole rows of costs, which vectorises.

use glam::{DVec3, Vec4};

use super::landmarks::Bearings;
use crate::query::Queue;
use crate::space::{higher, inlined, lower};

const NONE: u32 = u32::MAX;
/// In `Field::next`: a passage has lowered the cost since its cluster was last relaxed.
const UNRELAXED: u32 = 1 << 31;
/// In `Field::next`: the cost has fallen since its passages last carried it on.
const UNPASSED: u32 = 1 << 30;
/// In `Field::next`: the way on is a passage, not a walk within the cluster.
const PASSAGE: u32 = 1 << 29;
/// In `Field::next`: the way on is straight to the goal. Labels are below this.
const GOAL: u32 = PASSAGE - 1;
/// The search overrates the cost still to go by this much, which bounds what it loses.
const HASTE: f32 = 1.02;

/// Rows of costs are whole vectors long.
pub(super) fn row_length(nodes: usize) -> usize {
    nodes.next_multiple_of(4)
}

/// Clusters of nodes, with costs between the nodes of each, and passages from one to another.
pub(crate) trait Graph {
    /// If so, a cost that has come through a passage has nowhere to go but back.
    const HAS_ONE_PASSAGE_A_NODE: bool;

    fn cluster_count(&self) -> usize;
    /// Differs whenever the cluster's nodes, costs or passages do.
    fn stamp(&self, cluster: u32) -> u64;
    /// Where its nodes are, in mesh space.
    fn points(&self, cluster: u32) -> &[DVec3];
    /// The cost from each node of the cluster to `node`, and then infinities up to a [`row_length`].
    fn costs_to<'a>(&'a self, cluster: u32, node: usize, buffer: &'a mut Vec<f32>) -> &'a [f32];
    /// A lower bound on the cost from the start to a node, if the graph knows one.
    fn bound(&self, _: &Estimate, _: (u32, usize)) -> f32 {
        0.0
    }
    /// Calls `found` for each passage into one of `nodes`, which are in order: with that node, the
    /// cluster and node that it comes from, that node's point, and its cost.
    fn passages_into(
        &self,
        cluster: u32,
        nodes: &[u32],
        found: impl FnMut(usize, (u32, usize), DVec3, f32),
    );
}

/// Estimates the cost from the start to a point.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Estimate {
    pub(crate) start: DVec3,
    /// Multiplies away the axis that does not count.
    pub(crate) level: DVec3,
    pub(crate) least_rate: f32,
    /// The start's, with the state of the mesh that they hold for.
    pub(crate) bearings: Option<(Bearings, u64)>,
}

impl Estimate {
    #[inline]
    fn to(&self, graph: &impl Graph, node: (u32, usize), point: DVec3) -> f32 {
        let straight = self.least_rate * ((point - self.start) * self.level).as_vec3().length();
        HASTE * higher(graph.bound(self, node), straight)
    }
}

/// A cluster that has labels: one for each node, from `first` on.
#[derive(Clone, Copy, Debug)]
struct Reached {
    cluster: u32,
    stamp: u64,
    first: u32,
    count: u32,
    /// What it is queued under; infinite if it is not.
    key: f32,
}

impl Reached {
    fn labels(&self) -> std::ops::Range<usize> {
        self.first as usize..(self.first + self.count) as usize
    }
}

/// The part of a way that lies in one cluster.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leg {
    pub(crate) cluster: u32,
    /// The node that it comes in by, unless it starts here.
    pub(crate) entry: Option<usize>,
    /// The node that it leaves by, unless it ends here.
    pub(crate) exit: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Field {
    /// By cluster, its place in `reached`.
    places: Vec<u32>,
    reached: Vec<Reached>,
    /// By label: the cost to the goal, and the next label on the way there.
    costs: Vec<f32>,
    next: Vec<u32>,
    open: Queue,
    estimate: Estimate,
    /// The clusters that the start may be in, and where its costs to their nodes begin.
    starts: Vec<(u32, usize)>,
    start_costs: Vec<f32>,
    /// The cheapest way so far, and its first label.
    best: (f32, u32),
    row: Vec<f32>,
    nodes: Vec<u32>,
}

impl Field {
    /// Forgets the goal.
    pub(crate) fn clear(&mut self) {
        for reached in self.reached.drain(..) {
            self.places[reached.cluster as usize] = NONE;
        }
        self.costs.clear();
        self.next.clear();
        self.open.clear();
    }

    /// Whether the work so far still holds for `graph`.
    pub(crate) fn is_current(&self, graph: &impl Graph) -> bool {
        (self.reached.iter()).all(|it| {
            (it.cluster as usize) < graph.cluster_count() && graph.stamp(it.cluster) == it.stamp
        })
    }

    #[inline]
    fn place_of(&self, cluster: u32) -> Option<usize> {
        let place = *self.places.get(cluster as usize)?;
        (place != NONE).then_some(place as usize)
    }

    #[inline]
    fn reach(&mut self, graph: &impl Graph, cluster: u32) -> usize {
        (self.place_of(cluster)).unwrap_or_else(|| self.add_labels(graph, cluster))
    }

    fn add_labels(&mut self, graph: &impl Graph, cluster: u32) -> usize {
        let (first, count) = (self.costs.len(), graph.points(cluster).len());
        let end = first + row_length(count);
        self.costs.resize(end, f32::INFINITY);
        self.next.resize(end, GOAL);
        if self.places.len() < graph.cluster_count() {
            self.places.resize(graph.cluster_count(), NONE);
        }
        self.places[cluster as usize] = self.reached.len() as u32;
        self.reached.push(Reached {
            cluster,
            stamp: graph.stamp(cluster),
            first: first as u32,
            count: count as u32,
            key: f32::INFINITY,
        });
        self.reached.len() - 1
    }

    /// Puts the goal in a cluster. `fill` lowers the infinite cost from each node to the goal.
    pub(crate) fn add_goal(
        &mut self,
        graph: &impl Graph,
        cluster: u32,
        fill: impl FnOnce(&mut [f32]),
    ) {
        let place = self.reach(graph, cluster);
        let labels = self.reached[place].labels();
        fill(&mut self.costs[labels.clone()]);
        for label in labels.filter(|&it| self.costs[it] < f32::INFINITY) {
            self.next[label] |= UNPASSED;
        }
        self.queue(place, 0.0);
    }

    /// Turns the search towards a new start, which [`Self::add_start`] then places. Gives the
    /// number of clusters that had to be ranked again.
    pub(crate) fn aim(&mut self, graph: &impl Graph, estimate: Estimate) -> usize {
        self.estimate = estimate;
        self.starts.clear();
        self.start_costs.clear();
        self.best = (f32::INFINITY, GOAL);
        self.open.clear();
        let mut ranked = 0;
        for (reached, place) in self.reached.iter_mut().zip(0..) {
            if reached.key == f32::INFINITY {
                continue;
            }
            // A cluster of the goal's that has not been visited stays first.
            let mut least = if reached.key == 0.0 { 0.0 } else { f32::MAX };
            for (label, &point) in reached.labels().zip(graph.points(reached.cluster)) {
                if self.next[label] & UNRELAXED != 0 {
                    let node = (reached.cluster, label - reached.first as usize);
                    least = least.min(self.costs[label] + estimate.to(graph, node, point));
                }
            }
            reached.key = least;
            self.open.push(least.into(), place);
            ranked += 1;
        }
        ranked
    }

    /// Puts the start in a cluster. `fill` lowers the infinite cost from the start to each node.
    pub(crate) fn add_start(
        &mut self,
        graph: &impl Graph,
        cluster: u32,
        fill: impl FnOnce(&mut [f32]),
    ) {
        let first = self.start_costs.len();
        (self.start_costs).resize(first + graph.points(cluster).len(), f32::INFINITY);
        fill(&mut self.start_costs[first..]);
        self.starts.push((cluster, first));
        if let Some(place) = self.place_of(cluster) {
            self.try_start(place, first);
        }
    }

    /// Offers a way from the start to the goal that passes no node.
    pub(crate) fn add_direct_way(&mut self, cost: f32) {
        if cost <= self.best.0 {
            self.best = (cost, GOAL);
        }
    }

    fn try_start(&mut self, place: usize, first: usize) {
        for (label, to_node) in self.reached[place].labels().zip(&self.start_costs[first..]) {
            if to_node + self.costs[label] < self.best.0 {
                self.best = (to_node + self.costs[label], label as u32);
            }
        }
    }

    #[inline]
    fn queue(&mut self, place: usize, key: f32) {
        if key < self.reached[place].key {
            self.reached[place].key = key;
            self.open.push(key.into(), place as u32);
        }
    }

    /// The cluster to [visit](Self::visit) next; `None` once the search is over.
    #[inline]
    pub(crate) fn upcoming(&mut self) -> Option<u32> {
        loop {
            let (key, place) = self.open.peek()?;
            let reached = &self.reached[place as usize];
            if key == reached.key {
                return (reached.key < self.best.0).then_some(reached.cluster);
            }
            self.open.pop();
        }
    }

    /// Relaxes the upcoming cluster, and carries what that lowers through its passages.
    pub(crate) fn visit<G: Graph>(&mut self, graph: &G) {
        let Some(place) = self.open.pop().map(|place| place as usize) else {
            return;
        };
        self.reached[place].key = f32::INFINITY;
        let reached = self.reached[place];
        let mut nodes = std::mem::take(&mut self.nodes);
        self.relax(graph, &reached, &mut nodes);
        for index in 0..self.starts.len() {
            if self.starts[index].0 == reached.cluster {
                self.try_start(place, self.starts[index].1);
            }
        }

        take_marked(&mut self.next[reached.labels()], UNPASSED, &mut nodes);
        // Passages from one cluster come together, and it is queued once for them all.
        let (mut last, mut least) = ((reached.cluster, place), f32::INFINITY);
        let pass = inlined(
            #[inline(always)]
            |node: usize, (cluster, far): (u32, usize), point, price: f32| {
                if cluster != last.0 {
                    self.queue(last.1, std::mem::replace(&mut least, f32::INFINITY));
                    last = (cluster, self.reach(graph, cluster));
                }
                let from = reached.first + node as u32;
                let cost = self.costs[from as usize] + price;
                let label = self.reached[last.1].first as usize + far;
                if cost < self.costs[label] {
                    let unpassed = if G::HAS_ONE_PASSAGE_A_NODE {
                        0
                    } else {
                        UNPASSED
                    };
                    self.costs[label] = cost;
                    self.next[label] = UNRELAXED | unpassed | PASSAGE | from;
                    least = lower(cost + self.estimate.to(graph, (cluster, far), point), least);
                }
            },
        );
        graph.passages_into(reached.cluster, &nodes, pass);
        self.queue(last.1, least);
        self.nodes = nodes;
    }

    fn relax(&mut self, graph: &impl Graph, reached: &Reached, nodes: &mut Vec<u32>) {
        take_marked(&mut self.next[reached.labels()], UNRELAXED, nodes);
        let (first, length) = (reached.first as usize, row_length(reached.count as usize));
        let (costs, next) = (
            &mut self.costs[first..][..length],
            &mut self.next[first..][..length],
        );
        for &node in &*nodes {
            // Costs within a cluster are shortest already, so a node that a row has lowered adds nothing.
            if next[node as usize] & PASSAGE == 0 {
                continue;
            }
            let (base, label) = (
                costs[node as usize],
                f32::from_bits(UNPASSED | (reached.first + node)),
            );
            let row = graph.costs_to(reached.cluster, node as usize, &mut self.row);
            let labels = (costs.as_chunks_mut().0.iter_mut()).zip(next.as_chunks_mut().0);
            for ((costs, next), &walks) in labels.zip(row.as_chunks().0) {
                let (known, offers) = (Vec4::from_array(*costs), Vec4::from_array(walks) + base);
                let old = Vec4::from_array(bytemuck::cast::<[u32; 4], _>(*next));
                let new = Vec4::select(offers.cmplt(known), Vec4::splat(label), old);
                (*costs, *next) = (offers.min(known).into(), bytemuck::cast(new.to_array()));
            }
        }
    }

    /// Each cluster that has been reached, with its nodes' costs to the goal.
    pub(super) fn costs(&self) -> impl Iterator<Item = (u32, &[f32])> {
        (self.reached.iter()).map(|it| (it.cluster, &self.costs[it.labels()]))
    }

    /// Once the search is over: fills `legs` with the way from the start, and gives its cost.
    /// `legs` stays empty for a direct way.
    pub(crate) fn trace(&self, legs: &mut Vec<Leg>) -> Option<f32> {
        legs.clear();
        let (cost, mut label) = self.best;
        let mut is_first = true;
        while label != GOAL {
            let reached = &self.reached[self.reached.partition_point(|it| it.first <= label) - 1];
            let node = |label: u32| (label - reached.first) as usize;
            let entry = (!std::mem::take(&mut is_first)).then(|| node(label));
            let after = |label: u32| self.next[label as usize] & (PASSAGE | GOAL);
            while after(label) < GOAL {
                label = after(label);
            }
            let next = after(label);
            legs.push(Leg {
                cluster: reached.cluster,
                entry,
                exit: (next != GOAL).then(|| node(label)),
            });
            label = next & !PASSAGE;
        }
        (cost < f32::INFINITY).then_some(cost)
    }
}

/// Clears a mark, and fills `nodes` with those that had it. It has no branch on the marks, which are
/// hard to predict.
#[inline(always)]
fn take_marked(next: &mut [u32], mark: u32, nodes: &mut Vec<u32>) {
    nodes.resize(next.len(), 0);
    let mut count = 0;
    for (next, node) in next.iter_mut().zip(0..) {
        nodes[count] = node;
        count += usize::from(*next & mark != 0);
        *next &= !mark;
    }
    nodes.truncate(count);
}
