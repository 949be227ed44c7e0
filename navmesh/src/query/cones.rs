//! The any-angle search under both kinds of path.
//!
//! After Cui, Harabor and Grastien, "Compromise-free Pathfinding on a Navigation Mesh" (2017): a
//! node is a *root*, where the path last turned, and the cone that it sees through a portal. Roots
//! are the start, the corners of walls, the ends of links, and points spaced along each portal
//! where the cost changes.

use std::collections::hash_map::Entry;

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::reach::{Queue, Rules};
use crate::mesh::{Attached, Key, Portal};
use crate::space::{Space, between};

pub(super) const NONE: u32 = u32::MAX;
/// Metres between the roots on a portal where the cost changes, and the most gaps on one portal.
const SAMPLE_SPACING: f64 = 0.75;
const MOST_GAPS: f64 = 16.0;
/// A vertex with more polygons round it than this is taken for a corner, which is always safe.
const WIDEST_FAN: usize = 64;

/// What stays the same throughout one search.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    pub(super) goal: (Key, DVec3),
    /// On a planet, the sphere that distances are measured on.
    pub(super) radius: f64,
    pub(super) haste: f64,
    /// The lowest cost of a metre anywhere.
    pub(super) least_rate: f64,
    pub(super) rates_differ: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// The root is outside the polygon, and sees this part of the portal.
    Cone([f64; 2]),
    /// The root is this end of the parent's portal, and sees what that end hides from the parent.
    Turn(usize),
    /// The root is in the polygon, and sees all of it.
    Source,
    /// A source on a portal where the cost changes.
    Refraction,
    /// A source at the end of this hop of the parent's tile.
    Landing(u32),
    Goal,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) polygon: Key,
    /// The polygon's own portal that the path comes in by, or [`NONE`].
    pub(super) portal: u32,
    pub(super) root: u32,
    pub(super) parent: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Root {
    pub(super) point: DVec3,
    /// Infinite once a cheaper way to the same place has been found.
    cost: f64,
}

pub(super) enum Progress {
    Going,
    Arrived(u32),
    Exhausted,
}

#[derive(Debug, Default)]
pub(super) struct Cones {
    pub(super) nodes: Vec<Node>,
    pub(super) roots: Vec<Root>,
    open: Queue,
    /// The cheapest root so far at each point of each polygon, with turns kept apart from sources.
    best_roots: FxHashMap<(Key, [u32; 3], bool), u32>,
    /// The lowest known costs of reaching the two ends of a portal, by slot and number.
    portal_costs: FxHashMap<[u32; 2], [f64; 2]>,
}

impl Cones {
    pub(super) fn begin(&mut self, (polygon, point): (Key, DVec3)) {
        self.nodes.clear();
        self.roots.clear();
        self.open.clear();
        self.best_roots.clear();
        self.portal_costs.clear();
        self.roots.push(Root { point, cost: 0.0 });
        let start = Node {
            kind: Kind::Source,
            polygon,
            portal: NONE,
            root: 0,
            parent: NONE,
        };
        self.push(start, 0.0);
    }

    pub(super) fn polygons(&self) -> impl Iterator<Item = Key> {
        self.nodes.iter().map(|node| node.polygon)
    }

    #[inline]
    fn push(&mut self, node: Node, estimate: f64) {
        self.open.push(estimate, self.nodes.len() as u32);
        self.nodes.push(node);
    }

    /// Expands the most promising node.
    pub(super) fn advance(&mut self, rules: Rules<'_>, terms: &Terms) -> Progress {
        let Some(index) = self.open.pop() else {
            return Progress::Exhausted;
        };
        let node = self.nodes[index as usize];
        let root = self.roots[node.root as usize];
        if node.kind == Kind::Goal {
            return Progress::Arrived(index);
        }
        if root.cost.is_finite() {
            let mut step = Step {
                cones: self,
                rules,
                terms,
                space: &rules.mesh.space,
                tile: rules.mesh.slot(node.polygon.slot),
                rate: rules.rate(node.polygon).unwrap_or(terms.least_rate),
                index,
                node,
                root,
            };
            match node.kind {
                Kind::Cone(span) => step.look_through(span),
                Kind::Turn(end) => step.turn(end),
                _ => step.spread(),
            }
        }
        Progress::Going
    }
}

impl Rules<'_> {
    /// The cost of a metre in a polygon, if it is allowed.
    #[inline]
    pub(super) fn rate(&self, key: Key) -> Option<f64> {
        let entry = self.mesh.entry(key);
        self.filter.cost(entry.area, entry.flags).map(f64::from)
    }
}

/// The expansion of one node.
struct Step<'a> {
    cones: &'a mut Cones,
    rules: Rules<'a>,
    terms: &'a Terms,
    space: &'a Space,
    tile: &'a Attached,
    rate: f64,
    index: u32,
    node: Node,
    root: Root,
}

impl<'a> Step<'a> {
    #[inline]
    fn distance(&self, from: DVec3, to: DVec3) -> f64 {
        self.space.distance_at(self.terms.radius, from, to)
    }

    #[inline]
    fn cost_to(&self, point: DVec3) -> f64 {
        self.root.cost + self.rate * self.distance(self.root.point, point)
    }

    /// The allowed ways out, with their numbers and the cost of a metre beyond.
    #[inline]
    fn exits(&self) -> impl Iterator<Item = (u32, &'a Portal, f64)> + use<'a> {
        let (rules, polygon) = (self.rules, self.node.polygon.polygon);
        let first = self.tile.polygons[polygon as usize].portals[0];
        ((first..).zip(self.tile.exits(polygon)))
            .filter_map(move |(number, exit)| Some((number, exit, rules.rate(exit.to)?)))
    }

    fn look_through(&mut self, span: [f64; 2]) {
        let (space, root) = (self.space, self.root.point);
        let entrance = self
            .tile
            .gate(&self.tile.portals[self.node.portal as usize]);
        let rims = span.map(|along| between(entrance, along));
        // Both point out of the cone: one to its left, and one to its right.
        let outward = [space.left_of(root, rims[0]), -space.left_of(root, rims[1])];
        let grazing = outward.map(|normal| self.tile.tolerance * normal.abs().element_sum());
        let mut hides = self.seek_targets(Some((entrance, span)));
        for (number, exit, rate) in self.exits() {
            if number == self.node.portal {
                continue;
            }
            let gate = self.tile.gate(exit);
            let [right, left] = [gate[0] - root, gate[1] - root];
            // How far out of each side of the cone the end nearer that side lies, then the other.
            let past_left = [outward[0].dot(left), outward[0].dot(right)];
            let past_right = [outward[1].dot(right), outward[1].dot(left)];
            hides[0] |= past_left[0].max(past_left[1]) > 0.0;
            hides[1] |= past_right[0].max(past_right[1]) > 0.0;
            let grazes = |past: [f64; 2], width| past[0].abs().max(past[1].abs()) <= width;
            if grazes(past_left, grazing[0]) || grazes(past_right, grazing[1]) {
                self.slide(exit, gate, rate);
            }
            if past_left[1] < 0.0
                && past_right[1] < 0.0
                && space.left_of(gate[0], gate[1]).dot(right) < 0.0
            {
                let seen = [hidden_share(past_right), 1.0 - hidden_share(past_left)];
                self.cross(exit, gate, seen, rate);
            }
        }
        for end in 0..2 {
            if hides[end] && span[end] == end as f64 {
                let (polygon, portal, point) = (self.node.polygon, self.node.portal, rims[end]);
                self.add_root(
                    Kind::Turn(end),
                    polygon,
                    portal,
                    point,
                    self.cost_to(point),
                    1.0,
                );
            }
        }
    }

    fn turn(&mut self, end: usize) {
        let Some((polygon, vertex)) = self.corner(self.node.polygon, self.node.portal, end) else {
            return;
        };
        if self.claim((polygon, vertex.map(f32::to_bits), true)) {
            let parent = self.cones.nodes[self.node.parent as usize];
            let behind = self.cones.roots[parent.root as usize].point;
            let left = self.space.left_of(behind, self.root.point);
            self.shine(if end == 0 { left } else { -left }, end);
        }
    }

    fn spread(&mut self) {
        // Rounded to a millimetre or so, which absorbs the drift of going round a vertex.
        let point = ((self.root.point - self.tile.origin) * 1024.0)
            .round()
            .as_ivec3();
        if self.claim((self.node.polygon, point.as_uvec3().into(), false)) {
            self.shine(DVec3::ZERO, 0);
        }
    }

    /// Whether this node's root is the cheapest so far at `place`.
    fn claim(&mut self, place: (Key, [u32; 3], bool)) -> bool {
        match self.cones.best_roots.entry(place) {
            Entry::Vacant(vacant) => {
                vacant.insert(self.node.root);
            }
            Entry::Occupied(mut holder) => {
                let rival = &mut self.cones.roots[*holder.get() as usize];
                if rival.cost <= self.root.cost + 1e-6 {
                    return false;
                }
                rival.cost = f64::INFINITY;
                holder.insert(self.node.root);
            }
        }
        true
    }

    /// Goes round the vertex at one end of a portal, away from that portal. If something stops the
    /// way, the vertex is a corner, and the last polygon and its copy of the vertex name it.
    fn corner(&self, first: Key, mut portal: u32, end: usize) -> Option<(Key, [f32; 3])> {
        let (mesh, mut polygon) = (self.rules.mesh, first);
        let mut vertex = [0.0; 3];
        for _ in 0..WIDEST_FAN {
            vertex = mesh.slot(polygon.slot).portals[portal as usize].ends[end];
            let next = (mesh.exits(polygon).iter()).find(|exit| exit.ends[1 - end] == vertex);
            let Some(next) = next.filter(|next| self.rules.rate(next.to) == Some(self.rate)) else {
                break;
            };
            if next.to == first {
                return None;
            }
            (portal, polygon) = (mesh.twin(polygon.slot, next), next.to);
        }
        Some((polygon, vertex))
    }

    /// Expands a root that lies in the polygon, over the side that `toward` points to; all of it
    /// if that is zero. `end` is the end of each portal that may stick out of that side.
    fn shine(&mut self, toward: DVec3, end: usize) {
        let (space, root, tolerance) = (self.space, self.root.point, self.tile.tolerance);
        self.seek_targets(None);
        for (number, exit, rate) in self.exits() {
            // Only a change of cost makes it worth going back, further along the same portal.
            if number == self.node.portal && rate == self.rate {
                continue;
            }
            let gate = self.tile.gate(exit);
            let inward = space.left_of(gate[0], gate[1]);
            let depth = inward.dot(root - gate[0]);
            let behind = [gate[end], gate[1 - end]].map(|point| -toward.dot(point - root));
            if depth > 0.0 && depth * depth > tolerance * tolerance * inward.length_squared() {
                if behind[0] <= 0.0 || behind[1] < 0.0 {
                    let mut seen = [0.0, 1.0];
                    seen[end] = (end as f64 - hidden_share(behind)).abs();
                    self.cross(exit, gate, seen, rate);
                }
            } else {
                self.slide(exit, gate, rate);
            }
        }
    }

    /// Enters a portal that lies in line with the root, at its nearest point.
    fn slide(&mut self, exit: &Portal, gate: [DVec3; 2], rate: f64) {
        if rate != self.rate {
            return self.refract(exit, gate, [0.0, 1.0]);
        }
        let along = self.space.along(gate, self.root.point);
        let nearest = along.clamp(0.0, 1.0);
        let twin = self.rules.mesh.twin(self.node.polygon.slot, exit);
        // Away from the root and with no corner there, other cones see past this portal.
        if (along - nearest).abs() <= 2.0 * f64::from(exit.slack)
            || self
                .corner(exit.to, twin, usize::from(along < 0.0))
                .is_some()
        {
            let point = between(gate, nearest);
            self.add_root(Kind::Source, exit.to, twin, point, self.cost_to(point), 1.0);
        }
    }

    /// Carries the root's view through the part `seen` of a portal.
    #[inline]
    fn cross(&mut self, exit: &Portal, gate: [DVec3; 2], seen: [f64; 2], rate: f64) {
        let slack = f64::from(exit.slack);
        let [from, to] = seen.map(|along| match along {
            _ if along < slack => 0.0,
            _ if along > 1.0 - slack => 1.0,
            _ => along,
        });
        if from.partial_cmp(&to).is_none_or(|order| order.is_ge()) {
            return;
        }
        if rate != self.rate {
            return self.refract(exit, gate, [from, to]);
        }
        let (mesh, terms, root) = (self.rules.mesh, self.terms, self.root.point);
        let beyond = mesh.entry(exit.to);
        let is_dead_end = beyond.portals[1] - beyond.portals[0] == 1 && !beyond.has_hops;
        if is_dead_end && exit.to != terms.goal.0 {
            return;
        }
        let portal = mesh.twin(self.node.polygon.slot, exit);
        let via = self.space.crossing(gate, root, terms.goal.1);
        let via = between(gate, via.max(from).min(to));
        let metres = self.distance(root, via) + terms.haste * self.distance(via, terms.goal.1);
        let mut estimate = self.root.cost + terms.least_rate * metres;
        if terms.rates_differ {
            if self.is_outdone([exit.to.slot, portal], gate, [from, to]) {
                return;
            }
            let nearest = between(gate, self.space.along(gate, root).max(from).min(to));
            estimate += (self.rate - terms.least_rate).max(0.0) * self.distance(root, nearest);
        }
        let node = Node {
            kind: Kind::Cone([1.0 - to, 1.0 - from]),
            polygon: exit.to,
            portal,
            root: self.node.root,
            parent: self.index,
        };
        self.cones.push(node, estimate);
    }

    /// Whether all of a cone is reached more cheaply by way of an end of its portal. Rows of roots
    /// would otherwise each sweep the same ground (Xin and Wang, "Improving Chen and Han's
    /// algorithm on the discrete geodesic problem", 2009).
    fn is_outdone(&mut self, portal: [u32; 2], gate: [DVec3; 2], seen: [f64; 2]) -> bool {
        let rims = seen.map(|along| between(gate, along));
        let direct = rims.map(|rim| self.cost_to(rim));
        let walk = |end: usize, rim: usize| self.rate * self.distance(gate[end], rims[rim]);
        let (near, far) = ([walk(0, 0), walk(1, 1)], [walk(0, 1), walk(1, 0)]);
        let margin = self.rate * self.tile.tolerance;
        let known = (self.cones.portal_costs.entry(portal)).or_insert([f64::INFINITY; 2]);
        let outdone = (0..2).any(|end| known[end] + far[end] + margin < direct[1 - end]);
        (0..2).for_each(|end| known[end] = known[end].min(direct[end] + near[end]));
        outdone
    }

    /// Puts roots along the part `seen` of a portal where the cost changes.
    fn refract(&mut self, exit: &Portal, gate: [DVec3; 2], seen: [f64; 2]) {
        let twin = self.rules.mesh.twin(self.node.polygon.slot, exit);
        let gaps = (self.distance(gate[0], gate[1]) / SAMPLE_SPACING).ceil();
        let gaps = gaps.clamp(2.0, MOST_GAPS);
        let slack = f64::from(exit.slack);
        let samples = ((seen[0] - slack) * gaps).ceil() as u32..=((seen[1] + slack) * gaps) as u32;
        for sample in samples {
            let point = between(gate, (f64::from(sample) / gaps).min(1.0));
            self.add_root(
                Kind::Refraction,
                exit.to,
                twin,
                point,
                self.cost_to(point),
                1.0,
            );
        }
    }

    fn add_root(
        &mut self,
        kind: Kind,
        polygon: Key,
        portal: u32,
        point: DVec3,
        cost: f64,
        delay: f64,
    ) {
        let to_go = self.terms.least_rate * self.distance(point, self.terms.goal.1);
        let node = Node {
            kind,
            polygon,
            portal,
            root: self.cones.roots.len() as u32,
            parent: self.index,
        };
        self.cones.roots.push(Root { point, cost });
        self.cones
            .push(node, delay * (cost + self.terms.haste * to_go));
    }

    /// Heads for the goal and for links, if the polygon has them. Tells which sides of the window
    /// hide one.
    #[inline]
    fn seek_targets(&mut self, window: Option<([DVec3; 2], [f64; 2])>) -> [bool; 2] {
        let mut hides = [false; 2];
        let (polygon, goal) = self.terms.goal;
        if polygon == self.node.polygon {
            let (cost, delay) = self.approach(goal, window, &mut hides);
            self.add_root(Kind::Goal, polygon, NONE, goal, cost, delay);
        }
        for number in self.tile.hops_from(self.node.polygon.polygon) {
            let hop = &self.tile.hops[number];
            if self.rules.links
                && self.rules.rate(hop.to).is_some()
                && let Some(rate) = self.rules.filter.cost(hop.link.area, hop.link.flags)
            {
                let (cost, delay) = self.approach(hop.ends[0], window, &mut hides);
                let cost = cost + f64::from(rate) * self.terms.link_length(self.space, hop.ends);
                self.add_root(
                    Kind::Landing(number as u32),
                    hop.to,
                    NONE,
                    hop.ends[1],
                    cost,
                    delay,
                );
            }
        }
        hides
    }

    /// The cost of reaching a point of the polygon, and a factor that puts the attempt off.
    ///
    /// A hidden point is reached by bending at the window's rim. That is a true path, and catches
    /// a point in the hairline between two cones, but a taut path must get there first.
    fn approach(
        &self,
        point: DVec3,
        window: Option<([DVec3; 2], [f64; 2])>,
        hides: &mut [bool; 2],
    ) -> (f64, f64) {
        if let Some((gate, span)) = window {
            let along = self.space.crossing(gate, self.root.point, point);
            let slack = f64::from(self.tile.portals[self.node.portal as usize].slack);
            if along < span[0] - slack || along > span[1] + slack {
                let end = usize::from(along > span[1]);
                hides[end] = true;
                let rim = between(gate, span[end]);
                let cost = self.cost_to(rim) + self.rate * self.distance(rim, point);
                return (cost, self.terms.haste + 1e-6);
            }
        }
        (self.cost_to(point), 1.0)
    }
}

impl Terms {
    /// Never less than the level distance, so that the estimate of the way to go stays low enough.
    pub(super) fn link_length(&self, space: &Space, [from, to]: [DVec3; 2]) -> f64 {
        from.distance(to)
            .max(space.distance_at(self.radius, from, to))
    }
}

/// The share of a portal, from one end, that lies past a line. Takes how far past it each end is.
#[inline]
fn hidden_share([near, far]: [f64; 2]) -> f64 {
    if near > 0.0 { near / (near - far) } else { 0.0 }
}
